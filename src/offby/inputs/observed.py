"""Recognise a table of observed values that is passed beside a long table of forecasts."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

from offby.inputs.model_files import ModelFiles, list_round_files, model_names
from offby.inputs.request import is_file


class Observed(NamedTuple):
    """The value of `Request.actual` when the actual values are in a table of their own."""

    table: Any
    column: str | None = None


def split_observed(data: Any, models: Any, actual: Any, long: Any) -> tuple[Any, Any, Any]:
    """Return `data`, `models` and `actual`, with a table of observed values moved to `actual`."""
    if list_round_files(models):
        models = ModelFiles({model_names([str(models)])[0]: models})
    if isinstance(actual, Observed):
        return data, models, actual
    if _is_table(actual) and getattr(actual, "shape", ())[1:] != (1,):
        return data, models, Observed(actual)
    if _is_table(actual) or long is not None:
        tables = list(models.values()) if isinstance(models, Mapping) else [models]
        if len(tables) == 1 and _is_table(tables[0]):
            return tables[0], None, Observed(data, actual)
    return data, models, actual


def _is_table(value: Any) -> bool:
    if isinstance(value, str):
        return ("." in value or "/" in value) and is_file(value)
    return isinstance(value, PathLike) or hasattr(type(value), "columns")
