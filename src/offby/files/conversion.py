"""Columns of Polars, pandas, PyArrow, NumPy and plain Python, as tables in memory."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from offby.alignment import check_labels, is_xarray
from offby.arrays import as_array
from offby.errors import InputError
from offby.files.frames import MemoryTable, reading
from offby.files.table import refusal
from offby.files.totals.claims import count_claims
from offby.keys.times import is_declared_order


def from_polars(name: str, frame: pl.DataFrame, decimal: str | None) -> MemoryTable:
    def fetch(column: int, rows: slice) -> pl.Series:
        cells = frame.to_series(column)[rows]
        return from_objects(cells.to_list()) if cells.dtype == pl.Object else cells

    return MemoryTable(name, frame.columns, frame.height, fetch, decimal)


def from_arrow(name: str, table: Any, decimal: str | None) -> MemoryTable:
    def fetch(column: int, rows: slice) -> pl.Series:
        whole = table.column(column)
        with reading(name):
            cells = pl.Series(whole[rows])
        if getattr(whole.type, "ordered", False) and cells.dtype == pl.Categorical:
            parts = getattr(whole, "chunks", [whole])
            labels = dict.fromkeys(label for p in parts for label in p.dictionary.to_pylist())
            return cells.cast(pl.String).cast(pl.Enum(list(labels)))
        return cells

    return MemoryTable(name, table.schema.names, table.num_rows, fetch, decimal)


def from_columns(name: str, columns: Mapping[Any, Any], decimal: str | None) -> MemoryTable:
    series = [to_series(cells, f"{name}, column {key!r}") for key, cells in columns.items()]
    if len({len(cells) for cells in series}) > 1:
        sizes = ", ".join(f"{key!r} has {len(s):,}" for key, s in zip(columns, series, strict=True))
        raise InputError(f"The columns of {name} differ in length: {sizes}. Give each every row.")
    check_labels({f"column {key!r}": cells for key, cells in columns.items()})
    height = len(series[0]) if series else 0
    return MemoryTable(name, list(columns), height, lambda c, rows: series[c][rows], decimal)


def to_series(cells: Any, place: str) -> pl.Series:
    """One column of any library."""
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, str | Mapping) or not hasattr(cells, "__len__"):
        raise refusal(f"{place} is a {type(cells).__name__}. Pass a list or an array of values.")
    if getattr(cells, "ndim", 1) != 1:
        raise refusal(f"{place} has shape {cells.shape}. Pass one value for each row.")
    if hasattr(cells, "iloc"):
        return from_pandas_column(cells)
    if type(cells).__module__.partition(".")[0] == "pandas":  # an index or an extension array
        cells = cells.map(str) if getattr(cells, "nlevels", 1) > 1 else cells
        return from_pandas_column(sys.modules["pandas"].Series(cells, copy=False))
    if isinstance(cells, np.ma.MaskedArray):
        return from_numpy(cells.data).set(pl.Series(np.ma.getmaskarray(cells)), None)
    is_arrow = hasattr(cells, "__arrow_c_stream__") or hasattr(cells, "__arrow_c_array__")
    if is_arrow and not is_xarray(cells):  # whose stream is a table with its coordinates
        return pl.Series(cells)
    if hasattr(cells, "__array__"):
        return from_numpy(as_array(cells, place))
    return from_objects(list(cells))


def from_numpy(cells: Any) -> pl.Series:
    if cells.dtype.kind in "Mm" and not cells.dtype.str.endswith(("M8[D]", "ms]", "us]", "ns]")):
        cells = cells.astype(f"{cells.dtype.kind}8[us]")
    if cells.dtype.kind in "OcT":
        return from_objects(cells.tolist())
    if cells.dtype.kind == "f" and cells.dtype.itemsize > 8:
        cells = cells.astype(np.float64)
    return pl.Series(cells.astype(cells.dtype.newbyteorder("="), copy=False))


def from_objects(cells: list[Any]) -> pl.Series:
    """Values of one type keep it. A mixture becomes text, in which a stray word is refused."""
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) > 1:
        cells = [None if _is_absent(cell) else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) > 1 and all(issubclass(k, int | float | np.integer | np.floating) for k in kinds):
        whole = not any(issubclass(kind, float | np.floating) for kind in kinds)
        cells = [v if v is None else int(v) if whole else float(v) for v in cells]
        kinds = set()
    if len(kinds) <= 1:
        series = pl.Series(cells, strict=False)
        if series.dtype != pl.Object and series.null_count() == sum(v is None for v in cells):
            return series
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _is_absent(cell: object) -> bool:
    return cell != cell if isinstance(cell, float) else type(cell).__name__ in ("NAType", "NaTType")


def from_pandas(name: str, frame: Any, decimal: str | None) -> MemoryTable:
    names = [
        " ".join(str(part) for part in label if part != "") if isinstance(label, tuple) else label
        for label in frame.columns
    ]
    index, levels = frame.index, []
    for level, label in enumerate(index.names):
        if label is None and index.nlevels == 1:
            label = {"DatetimeIndex": "time", "PeriodIndex": "time"}.get(type(index).__name__)
            if label is None and index.dtype.kind == "O":  # as after frame.loc["Total"] = ...
                label = "" if any(count_claims(from_pandas_column(index))) else None
        if label is not None and label not in names:
            levels.append((label, index.get_level_values(level)))

    def fetch(column: int, rows: slice) -> pl.Series:
        if column < len(levels):
            return from_pandas_column(levels[column][1][rows])
        return from_pandas_column(frame.iloc[rows, column - len(levels)])

    return MemoryTable(name, [label for label, _ in levels] + names, len(frame), fetch, decimal)


def from_pandas_column(cells: Any) -> pl.Series:
    """A Series or an Index, without PyArrow unless pandas itself holds the column in it."""
    array, dtype = cells.array, cells.dtype
    if dtype.name == "category":
        labels = from_pandas_column(array.categories)
        if labels.dtype == pl.String:
            in_order = dtype.ordered or is_declared_order(labels)
            labels = labels.cast(pl.Enum(labels) if in_order else pl.Categorical)
        codes = pl.Series(array.codes)
        return labels.gather(codes.set(codes < 0, None))
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(array.__arrow_array__())
    if getattr(dtype, "tz", None) is not None:
        moments = from_numpy(array.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        return moments.dt.convert_time_zone(_zone_name(dtype.tz))
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_numpy(cells.to_numpy())
    if hasattr(dtype, "numpy_dtype") and dtype.kind in "iufb":
        filled = from_numpy(array.to_numpy(dtype.numpy_dtype, na_value=0))
        return filled.set(pl.Series(array.isna()), None)
    objects = cells.to_numpy(object, copy=True)
    objects[np.asarray(cells.isna())] = None
    return from_objects(objects.tolist())


def _zone_name(zone: Any) -> str:
    """Of a zoneinfo or pytz zone, or of an offset in whole hours. Others keep only the instant."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    offset = zone.utcoffset(None)
    hours = offset.total_seconds() / 3600 if offset else 0
    return f"Etc/GMT{-hours:+.0f}" if hours and hours in range(-12, 15) else "UTC"
