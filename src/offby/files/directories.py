"""List the files that are the parts of a directory's table, and the columns in their paths."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from offby.errors import InputError
from offby.files.frames import reading
from offby.wording import listed

PARQUET, ARROW, ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
COLUMNAR = (PARQUET, ARROW, ARROW_STREAM)
COLUMNAR_SUFFIXES = (".parquet", ".pq", ".arrow", ".feather", ".ipc")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PART = re.compile(r"(?:part|data)[-._]?\d|\d+\.part")  # as Spark, DuckDB and Dask name them
_DATA = re.compile(r"(?i).*\.(?:[ct]sv|jsonl|ndjson|orc|avro|xlsx|gz|bz2|zst|xz)")
# In these tables a log says which files are current, and the others stay beside them.
_LOGS = {
    "_delta_log": ("a Delta", "polars.scan_delta"),
    "metadata/*.metadata.json*": ("an Iceberg", "polars.scan_iceberg"),
    ".hoodie": ("a Hudi", "Spark"),
    "snapshot/snapshot-*": ("a Paimon", "Spark"),
    "_spark_metadata": ("a Spark streaming", "Spark"),
    "ducklake-*.parquet": ("a DuckLake", "DuckDB"),
}


@dataclass(frozen=True)
class DirectoryListing:
    parts: list[Path]  # with part-2 before part-10
    is_text: bool
    others: list[str]  # files that hold no table, such as a README


def list_directory(directory: Path, name: str) -> DirectoryListing:
    with reading(name, "Make every part readable, or remove it."):
        ancestor = directory.resolve()
        while "=" in ancestor.name or (
            ancestor.name == "data" and (ancestor.parent / "metadata").is_dir()
        ):
            ancestor = ancestor.parent
            _validate_no_log(ancestor, name)
        files = sorted(_walk_files(directory, name, set()), key=_get_natural_sort_key)
        columnar = [file for file in files if _is_columnar(file)]
    other_files = sorted(set(files).difference(columnar), key=_get_natural_sort_key)
    tables = [file for file in other_files if _PART.match(file.name) or _DATA.fullmatch(file.name)]
    others = sorted(
        str(file.relative_to(directory)) for file in set(other_files).difference(tables)
    )
    if columnar and tables:
        raise InputError(
            f"{name} holds {tables[0].relative_to(directory)} beside its Parquet or Arrow parts. "
            "Save it in their format, or move it out of the directory."
        )
    if columnar:
        return DirectoryListing(columnar, False, others)
    if not tables:
        raise InputError(f"{name} is a directory with no table in it. Name a file.")
    # Text files with names of their own are more often one for each model than parts of a whole.
    if unnumbered := [file.name for file in tables if not _PART.match(file.name)]:
        raise InputError(
            f"{name} is a directory of files that are not named as parts of one table, such as "
            f"part-0.csv: {listed(unnumbered, 5)}. Name the files to read."
        )
    return DirectoryListing(tables, True, others)


def _walk_files(directory: Path, name: str, visited: set[Path]) -> Iterator[Path]:
    """Links are followed. Markers such as _SUCCESS are left out."""
    _validate_no_log(directory, name)
    if (directory / "_temporary").is_dir() and not (directory / "_SUCCESS").exists():
        raise InputError(
            f"{name} holds _temporary and no _SUCCESS, so the job that writes it has not "
            "finished. Wait for it, or run it again."
        )
    for entry in directory.iterdir():
        if entry.name.startswith(("_", ".")) and not ("=" in entry.name and entry.is_dir()):
            continue
        entry.stat()  # raises for a broken link
        if (real := entry.resolve()) in visited:
            raise InputError(f"{name} reaches {real} twice, through a link. Remove the link.")
        visited.add(real)
        if entry.is_dir():
            yield from _walk_files(entry, name, visited)
        elif entry.is_file():
            yield entry
        else:
            raise InputError(f"{entry} is not a regular file. Move it out of {name}.")


def _validate_no_log(directory: Path, name: str) -> None:
    for pattern, (kind, reader) in _LOGS.items():
        if any(directory.glob(pattern)):
            raise InputError(
                f"{name} holds files of {kind} table, which may include old versions and deleted "
                f"rows. Open the table with {reader} and pass that, or export it as Parquet."
            )


def _get_natural_sort_key(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _is_columnar(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8).startswith(COLUMNAR) or path.suffix.lower() in COLUMNAR_SUFFIXES


def read_partitions(parts: Sequence[Path], root: Path) -> list[dict[str, pl.Expr]]:
    """Return the columns that directories named `key=value` below `root` give each part."""
    partitions = []
    for part in parts:
        pairs = (f.split("=", 1) for f in Path(os.path.relpath(part, root)).parts[:-1] if "=" in f)
        partitions.append(
            {unquote(k): None if v == _NO_PARTITION else unquote(v) for k, v in pairs}
        )
    # A key stays text unless its every value would be written back the same: 007 is not 7.
    integer_pattern = re.compile(r"0|-?[1-9][0-9]{0,17}")
    text = {
        key
        for keys in partitions
        for key, v in keys.items()
        if v and not integer_pattern.fullmatch(v)
    }
    return [
        {
            key: pl.lit(value, pl.String).cast(pl.String if key in text else pl.Int64, strict=False)
            for key, value in keys.items()
        }
        for keys in partitions
    ]


def check_columns(
    part: object, names: Sequence[str], first: object, expected: Sequence[str]
) -> None:
    if unshared := sorted(map(repr, set(names) ^ set(expected))):
        raise InputError(
            f"{part} and {first} have different columns: only one has {listed(unshared)}. "
            "Parts of one table need the same columns."
        )
