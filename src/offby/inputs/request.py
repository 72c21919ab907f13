"""What the user said about the input."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from offby.batch import PredictionKind
from offby.errors import InputError
from offby.files.table import FileOptions

ARRAYS = "the arrays"  # their name in messages
KEY_ROLES = ("id", "by", "cluster", "time", "scan")
MAX_MODELS = 500  # pairs of models, and so the work, grow with the square

# A kind of prediction; scores that need only rank the rows; labels or chances; the same, but
# saved labels before the chances that they were cut from; or any kind.
Reading = PredictionKind | Literal["score", "classes", "labels first", "any"]
# Quantiles are not read; only from a column of levels; also from columns of bounds; or must be.
LevelReading = Literal["none", "rows", "any", "needed"]


@dataclass(frozen=True)
class Request:
    """The input keywords of `compare`. A role is a column's name or, in memory, an array."""

    actual: Any = None
    models: Any = None  # a name, names, or a dict of name -> array, file, frame or column name
    id: Any = None
    long: Any = None  # the model-name column and the prediction column
    weight: Any = None
    by: Any = None
    cluster: Any = None  # False or "none" switches the guess off
    time: Any = None  # likewise
    is_cluster_inferred: bool = field(default=False, kw_only=True)  # a layout supplied `cluster`
    train: Any = None
    season: Any = None
    options: FileOptions = field(default_factory=FileOptions)
    kind: Reading = "number"
    quantiles: Any = None  # levels, or the column that holds them
    levels: LevelReading = "none"
    where: Any = None
    scan: Any = None
    # Whether `positive` was given, and otherwise whether the metrics of labels need it.
    positive_status: Literal["given", "needed", "optional"] = "given"
    scans_all: bool = False  # every column that has no part in the scores


def names_in(value: object) -> tuple[str, ...] | None:
    """The names that a keyword holds, or None if it holds something else, such as an array."""
    if value is None or value is False:
        return ()
    if isinstance(value, str):
        return (value,)
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return tuple(value)
    return None


@contextmanager
def complete_suggestion(request: Request) -> Iterator[None]:
    """Add the caller's keywords to the suggestion of an `InputError`, so that it runs alone."""
    try:
        yield
    except InputError as error:
        if error.suggestion is not None:
            error.suggestion = _get_table_keywords(request) | error.suggestion
        raise


def _get_table_keywords(request: Request) -> dict[str, Any]:
    """Return the keywords of `request` that say how to read a table, except those with arrays."""
    keywords = {
        name: value
        for name in ("actual", "models", "long", "id", "weight", "by", "cluster", "time")
        if (value := getattr(request, name)) is False or names_in(value)
    }
    others = {"quantiles": request.quantiles, "where": request.where, **vars(request.options)}
    return keywords | {name: value for name, value in others.items() if value is not None}


def names_columns(value: object) -> bool:
    """Whether a model is given as a column's name, or as a mapping from class to column."""
    names = value.values() if isinstance(value, Mapping) else [value]
    return all(isinstance(name, str) for name in names)


def check_season(request: Request) -> None:
    if request.train is None and request.season is not None:
        raise InputError("--season is the lag within the history, so it needs --train as well.")


def is_file(name: str | os.PathLike[str]) -> bool:
    return os.path.exists(name)  # noqa: PTH110 - Path raises on text that is too long for a path


def check_model_count(models: int, hint: str = "Choose some with --model.") -> None:
    if models > MAX_MODELS:
        raise InputError(f"There are {models:,} models, and the limit is {MAX_MODELS}. {hint}")


def is_off(value: object) -> bool:
    """Whether a keyword switches a guess off, or names nothing."""
    if isinstance(value, str):
        return value.lower() == "none"
    return value is False or (isinstance(value, list | tuple | dict) and not value)


def either(name: str, value: Any, other_name: str, other: Any) -> Any:
    if value is not None and other is not None:
        raise InputError(f"`{name}` and `{other_name}` are two names for one thing. Pass one.")
    return other if value is None else value
