"""Convert the roles that are given as arrays to named columns."""

import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from offby.alignment import column_labels
from offby.arrays import as_array, check_aligned, vector
from offby.errors import InputError
from offby.files.conversion import to_series
from offby.files.frames import ArrayTable
from offby.files.headers import key_text
from offby.files.table import Table
from offby.inputs.label_arrays import label_column
from offby.inputs.models import get_series_name


class ArrayColumns:
    """Collects arrays under names that clash with no other column."""

    def __init__(self, reserved_names: Collection[str], arguments: dict[str, object]) -> None:
        """`arguments` maps a description to each input whose rows must align, and is extended."""
        self.reserved_names = set(reserved_names)
        self.arguments = arguments
        self.series: dict[str, pl.Series] = {}

    def _add_series(self, name: str, series: pl.Series, original: object) -> str:
        name = unicodedata.normalize("NFC", name).strip()  # as a table names its columns
        if name in self.series and self.series[name].equals(series):
            self.arguments[f"the other {name!r}"] = original
            return name
        while name in self.reserved_names or name in self.series:
            name += " (array)"
        self.series[name] = series
        self.arguments[repr(name)] = original
        return name

    def add_numbers(self, name: str, values: object) -> str:
        return self._add_series(name, pl.Series(vector(values, repr(name))), values)

    def add_labels(self, name: str, values: object) -> str:
        return self._add_series(
            name, to_series(label_column(values, repr(name)), repr(name)), values
        )

    def add_keys(self, role: str, value: Any) -> tuple[str, ...]:
        """Add `value`: an array, or a dict, frame or list of arrays and column names."""
        default_name = "segment" if role == "by" else role
        if isinstance(value, Mapping):
            items = [(str(name), values) for name, values in value.items()]
        elif hasattr(type(value), "columns"):
            items = [(str(n), value[n]) for n in column_labels(value)]
        elif isinstance(value, list | tuple) and any(map(_is_sequence, value[:8])):
            items = [
                (get_series_name(v) or f"{default_name} {n}", v) for n, v in enumerate(value, 1)
            ]
        else:
            items = [(get_series_name(value) or default_name, value)]
        if role == "time" and len(items) != 1:
            raise InputError(f"`time` takes one array, but got {len(items)}.")
        return tuple(
            values
            if isinstance(values, str)
            else self._add_series(name, to_key_column(values, role), values)
            for name, values in items
        )

    def to_table(self, name: str) -> Table:
        check_aligned(self.arguments)
        return ArrayTable(name, pl.DataFrame(self.series))


def _is_sequence(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | tuple)


def to_key_column(values: Any, role: str) -> pl.Series:
    if not hasattr(values, "__len__"):
        raise InputError(f"`{role}` must be an array or a column name, but is {values!r}.")
    shape = tuple(getattr(values, "shape", ()))
    if shape[1:] == (1,):
        values = (values if isinstance(values, np.ndarray) else as_array(values, f"`{role}`"))[:, 0]
    elif shape[1:]:
        raise InputError(
            f"`{role}` has shape {shape}. Pass one value for each row, "
            "or a dict with one array for each column."
        )
    if isinstance(values, list | tuple) and values and isinstance(values[0], tuple):
        values = list(map(str, values))
    series = to_series(values, f"`{role}`")
    return key_text(series) if series.dtype.is_nested() else series
