"""Name models after their files, and find the files in a forecast hub's directories."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from offby.errors import InputError, closest

_COMPRESSED_SUFFIXES = (".gz", ".zst", ".bz2", ".xz", ".zip")
_ROUND_SUFFIXES = (".csv", ".parquet", ".arrow", ".gz")


class ModelFiles(dict[str, Any]):
    """Files by model name, given without a choice, so the first table's predictions count too."""

    # Models that no file is named after. Only a long table or a hub's directory can hold them.
    selected_models: Sequence[str] = ()


def choose_files(
    first_file: str, model_files: ModelFiles, selected_models: Sequence[str]
) -> dict[str, Any]:
    """Return the files of `selected_models`. `first_file`, with the actual values, may hold one."""
    files = [first_file, *model_files.values()]
    file_by_model = dict(zip(model_names(list(map(str, files))), files, strict=True))
    if first_file == "-":  # standard input can be read only once
        del file_by_model[next(iter(file_by_model))]
    file_by_model |= model_files
    if all(name in file_by_model for name in selected_models):
        return {name: file_by_model[name] for name in selected_models}
    all_files = ModelFiles(model_files)
    all_files.selected_models = selected_models
    return all_files


def create_unknown_model_error(model_files: ModelFiles, first_file: str) -> InputError:
    """Return the error for a selected model when each file holds one model."""
    known_names = {*model_files, *_list_file_names(PurePath(first_file))}
    unknown = [name for name in model_files.selected_models if name not in known_names]
    name = (unknown or model_files.selected_models)[0]
    return InputError(
        f"No model is named {name!r}. With several files, each model is named after its "
        f"file: {closest(name, model_files)}."
    )


def model_names(files: Sequence[str]) -> list[str]:
    """Return, for each file, the shortest of its names that no other file has."""
    candidates = [_list_file_names(PurePath(file)) for file in files]
    counts = Counter(name for names in candidates for name in set(names))
    return [
        next((name for name in names if counts[name] == 1), file)
        for names, file in zip(candidates, files, strict=True)
    ]


def _list_file_names(path: PurePath) -> list[str]:
    """`runs/a/p.csv.gz` has the names `p`, `a/p`, `runs/a/p` and `p.csv.gz`."""
    if str(path) == "-":
        return ["stdin"]
    directories = path.parent.parts[bool(path.anchor) :]
    starts = range(len(directories), -1, -1)
    return [*("/".join([*directories[start:], _get_stem(path)]) for start in starts), path.name]


def _get_stem(path: PurePath) -> str:
    is_compressed = path.suffix.lower() in _COMPRESSED_SUFFIXES
    return PurePath(path.stem).stem if is_compressed else path.stem


def get_round_model(file: str | os.PathLike[str]) -> str | None:
    """Return MODEL for a hub's file `MODEL/ROUND-MODEL.csv` or `2025-01-04-MODEL.csv`, or None."""
    path = PurePath(file)
    stem = re.sub(r"\.(gz|snappy|zstd)$", "", _get_stem(path))  # as in .gz.parquet
    if path.parent.name and stem.endswith(f"-{path.parent.name}"):
        return path.parent.name
    match = re.fullmatch(r"\d{4}-\d\d-\d\d-(.+)", stem)
    return match[1] if match else None


def list_round_files(data: object) -> list[str]:
    """Return the round files if `data` is a hub, its `model-output` or one model's directory."""
    if not isinstance(data, str | os.PathLike):
        return []
    path = os.path.expanduser(os.fsdecode(data))  # noqa: PTH111 - Path raises on ~unknown
    if not os.path.isdir(path):  # noqa: PTH112 - Path raises on text that is too long for a path
        return []
    directory = Path(path)
    if (directory / "model-output").is_dir():
        directory /= "model-output"
    for pattern in ("*/*-*", "*-*"):
        files = [
            file
            for file in sorted(directory.glob(pattern))
            if file.suffix.lower() in _ROUND_SUFFIXES and not file.name.startswith(".")
        ]
        if any(get_round_model(file) == file.absolute().parent.name for file in files):
            return list(map(str, files))
    return []
