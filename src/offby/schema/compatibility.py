"""Test whether a column's values could be predictions of the actual values."""

from collections.abc import Collection

import numpy as np
import polars as pl

from offby.batch import Floats
from offby.keys.labels import Label
from offby.schema.sample import to_finite_floats, to_labels

_MAX_SIZE_RATIO = 3
_MIN_CONVERTED_SKILL = 0.1
_MIN_CORRELATION = 0.5
# One bad cell must not hide a model: scoring rejects that cell and gives its location.
_MIN_VALID_FRACTION = 0.75


def select_finite_pairs(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    is_finite = np.isfinite(first) & np.isfinite(second)
    return first[is_finite], second[is_finite]


@np.errstate(all="ignore")
def compute_correlation(first: Floats, second: Floats) -> float:
    """Return Pearson's correlation over the rows that have both values, or 0 if it is undefined."""
    first, second = select_finite_pairs(first, second)
    if len(first) < 2 or first.min() == first.max() or second.min() == second.max():
        return 0.0
    # Scaling keeps the squares in range.
    return float(np.corrcoef(first / np.abs(first).max(), second / np.abs(second).max())[0, 1])


@np.errstate(all="ignore")
def has_same_scale(actual: Floats, values: Floats) -> bool:
    """Return whether the mean or the median size is within a factor of 3 of that of `actual`."""
    actual, values = select_finite_pairs(actual, values)
    if not actual.any():
        return True
    for average in (np.mean, np.median):
        if (
            1 / _MAX_SIZE_RATIO
            <= average(np.abs(values)) / average(np.abs(actual))
            <= _MAX_SIZE_RATIO
        ):
            return True
    # Good forecasts are smaller than values that are around zero (returns) or skewed (claims).
    size = np.abs(actual).mean()
    if abs(actual.mean()) < actual.std() / 2 and np.mean(actual < 0) > 0.1:
        return bool(np.abs(values).mean() < size)
    is_skewed = np.median(np.abs(actual)) < size / _MAX_SIZE_RATIO
    return bool(is_skewed and size / _MAX_SIZE_RATIO**2 < np.abs(values).mean() < size)


@np.errstate(all="ignore")
def has_converted_scale(actual: Floats, values: Floats) -> bool:
    """Return whether `values` follow `actual` up to a power of ten, or a logarithm of either."""
    actual, values = select_finite_pairs(actual, values)
    if not values.any():
        return False
    exponent = np.round(np.log10(np.abs(values).mean() / np.abs(actual).mean()))
    pairs = [(actual, values / 10**exponent)]
    for logarithm in (np.log, np.log1p, np.log10):
        for pair in (logarithm(actual), values), (actual, logarithm(values)):
            if 2 * len(select_finite_pairs(*pair)[0]) > len(actual):
                pairs.append(pair)
    # Every size is within a factor of 3.2 of some power of ten, so the errors must be small too.
    return any(compute_skill(*pair) > _MIN_CONVERTED_SKILL for pair in pairs)


@np.errstate(all="ignore")
def compute_skill(actual: Floats, values: Floats) -> float:
    """Return 1 minus the ratio of the MAE of `values` to that of the median, or 0 if negative."""
    actual, values = select_finite_pairs(actual, values)
    if not len(actual):
        return 0.0
    skill = 1 - np.abs(actual - values).mean() / np.abs(actual - np.median(actual)).mean()
    return float(skill) if skill > 0 else 0.0


def tracks_actual(actual: Floats, values: Floats) -> bool:
    """Return whether `values` have the scale of `actual` and correlate with it."""
    return compute_correlation(actual, values) >= _MIN_CORRELATION and has_same_scale(
        actual, values
    )


def has_probabilities(column: pl.Series) -> bool:
    """Return whether `column` has fractions, and nearly all of its values are from 0 to 1."""
    if not column.dtype.is_float():
        return False
    values = to_finite_floats(column)
    valid = values[(values >= 0) & (values <= 1)]
    return bool((valid % 1).any()) and len(valid) >= _MIN_VALID_FRACTION * len(values)


def compute_label_overlap(column: pl.Series, classes: Collection[Label | None]) -> float:
    """Return the fraction of the non-missing cells of `column` that are among `classes`."""
    normalized_classes = set(map(normalize_label, classes))
    if column.dtype == pl.Object or column.dtype.is_nested():
        return 0.0
    values, counts = column.drop_nulls().alias("value").value_counts()
    is_known = [normalize_label(label) in normalized_classes for label in to_labels(values)]
    return float(counts.to_numpy() @ np.array(is_known, int)) / max(1, column.count())


def normalize_label(label: Label | None) -> Label | None:
    return label.casefold() if isinstance(label, str) else label
