"""Inspect the columns of a table's sample, which is its first rows."""

import numpy as np
import polars as pl

from offby.batch import Floats
from offby.files.table import Table
from offby.inputs.value_types import NUMBER
from offby.keys.labels import Label, as_label

MIN_SAMPLE_ROWS = 500  # a sample with fewer rows is the whole table


def is_sample_complete(table: Table) -> bool:
    """Return whether the sample is known to hold every row of `table`."""
    row_count = table.sample().height
    return row_count < MIN_SAMPLE_ROWS or row_count == table.expected_rows


def has_any_number(keys: pl.Series) -> bool:
    """Return whether a column that was read as a key contains a number."""
    if keys.dtype == pl.String:
        return bool(keys.unique().str.contains(NUMBER).any())
    return keys.dtype.is_numeric() and bool(keys.cast(pl.Float64).is_not_nan().any())


def is_label(values: pl.Series) -> bool:
    """Return whether `values` could label rows, as opposed to measuring them."""
    if values.dtype.is_float():
        return bool((values.drop_nans() % 1 == 0).all())
    return values.dtype not in (pl.Null, pl.Boolean, pl.Object) and not values.dtype.is_nested()


def to_floats(values: pl.Series) -> Floats:
    """Return `values` in NumPy, with NaN for each cell that is not a number."""
    if not (values.dtype.is_numeric() or values.dtype in (pl.String, pl.Boolean)):
        return np.full(len(values), np.nan)
    if values.dtype != pl.Float64:
        values = values.cast(pl.Float64, strict=False)
    return values.to_numpy()


def to_finite_floats(values: pl.Series) -> Floats:
    numbers = to_floats(values)
    return numbers[np.isfinite(numbers)]


def to_labels(values: pl.Series) -> list[Label | None]:
    """Return each cell as a class label, with text such as `1.0` or `TRUE` parsed."""
    if values.dtype.is_nested() or values.dtype == pl.Object:
        return [None] * len(values)
    cells = values.to_list()
    labels = {cell: as_label(cell, parse=True) for cell in set(cells)}
    return [labels.get(cell) for cell in cells]


def has_vectors(values: pl.Series) -> bool:
    """Return whether the cells are lists of numbers, stored as such or as text."""
    if values.dtype == pl.String:
        return bool(values.str.contains(r"^\[[-\d.].*[, ].*\d\.?\s*\]$").any())
    return values.dtype.is_nested()
