"""Exclude the columns whose name or dtype gives them another role than that of a model."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from offby.batch import Floats
from offby.files.table import Table
from offby.keys import names
from offby.keys.names import ColumnKind
from offby.schema.compatibility import compute_skill, tracks_actual
from offby.schema.name_hints import (
    NameHint,
    classify_name,
    find_other_targets,
    predicts_column,
)
from offby.schema.quantile_columns import find_bound_columns
from offby.schema.sample import has_vectors, to_floats

DURATIONS = "durations"
MEASURE = "named like errors or a score"
VECTORS = "vectors"
_ANOTHER_ACTUAL = "named like actual values"
_FEATURE = "looks like a feature"
_RUNNER_UP = (
    r"(.+_)?(top_?[2-9]|runner_?up)(_.+)?|(second|third)_(pred.*|best.*|class|label|choice)"
)
_BOUND_SUFFIX = r"(.+)_(low|high|min|max|lb|ub)(_?\d+)?"
_END_WORDS = (("lo", "hi"), ("low", "high"), ("lower", "upper"))
# From which a column stays a candidate despite a name such as `lgbm_mse` or `x1`.
_MIN_MODEL_SKILL = 0.2


def exclude_columns(table: Table, columns: Sequence[str], actual: str) -> dict[str, str]:
    """Map each of `columns` that is no model of `actual` to the reason."""
    sample = table.sample()
    actual_values = to_floats(sample[actual])
    reasons = find_role_columns(table, [n for n in columns if not predicts_column(n, actual)])
    for name in columns:
        if name not in reasons and (
            reason := _get_dtype_reason(sample[name])
            or _compare_with_actual(sample[name], actual, actual_values)
        ):
            reasons[name] = reason

    other_targets = find_other_targets(table.columns, actual)
    remaining = [name for name in columns if name not in reasons and name not in other_targets]
    if any(classify_name(name, actual) is NameHint.PREDICTION for name in remaining):
        for name, target in other_targets.items():
            # Without such a name, the target may be a feature that a model is named after.
            if name in columns and names.suggests_actual(target):
                reasons.setdefault(name, f"predicts {target}")
    return reasons


def find_role_columns(table: Table, columns: Sequence[str]) -> dict[str, str]:
    """Map each of `columns` that has a role by its name, such as a fold or a bound, to that."""
    bound_columns = find_bound_columns(table)
    roles = {}
    for name in columns:
        if kind := names.kind_of(name):
            roles[name] = str(kind)
        elif names.is_sample_number_name(name):
            roles[name] = "a sample number"
        elif names.fits(_RUNNER_UP, name):
            roles[name] = "a runner-up class"
        elif name in bound_columns or _is_range_end(name, table) or _has_other_end(name, table):
            roles[name] = str(ColumnKind.BOUND)
    return roles


def _is_range_end(name: str, table: Table) -> bool:
    """Return whether `name` is like `pred_max` beside `pred` or `pred_mean`."""
    match = re.fullmatch(_BOUND_SUFFIX, names.simplify_name(name))
    if match is None or not names.is_prediction_name(name):
        return False
    centers = [match[1], *(f"{match[1]}_{word}" for word in ("mean", "median", "mid"))]
    return bool(names.named_like(centers, table.columns))


def _has_other_end(name: str, table: Table) -> bool:
    """Return whether `name` is like `pi_lo_log` beside `pi_hi_log`, which is never below it."""
    words = names.simplify_name(name).split("_")
    for pair in _END_WORDS:
        if sum(word in pair for word in words) != 1:
            continue
        ends = ["_".join(end if word in pair else word for word in words) for end in pair]
        columns = names.named_like(ends, table.columns)
        if len(columns) == 2:
            lower, upper = (to_floats(table.sample()[column]) for column in columns)
            return bool((lower < upper).any() and not (lower > upper).any())
    return False


def _get_dtype_reason(column: pl.Series) -> str | None:
    if column.dtype.is_temporal():
        return DURATIONS if column.dtype == pl.Duration else str(ColumnKind.TIME)
    return VECTORS if has_vectors(column) else None


def _compare_with_actual(column: pl.Series, actual: str, actual_values: Floats) -> str | None:
    hint = classify_name(column.name, actual)
    if hint is NameHint.ERROR:
        return MEASURE
    if hint is NameHint.ACTUAL:
        return _ANOTHER_ACTUAL
    if hint in (NameHint.STATISTIC, NameHint.FEATURE):
        values = to_floats(column)
        has_skill = compute_skill(actual_values, values) > _MIN_MODEL_SKILL
        if has_skill and tracks_actual(actual_values, values):
            return None
        return MEASURE if hint is NameHint.STATISTIC else _FEATURE
    if hint is NameHint.NONE and column.dtype.is_numeric():
        values = to_floats(column)
        is_counter = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
        if is_counter and not compute_skill(actual_values, values):
            return str(ColumnKind.ROW_NUMBER)
    return None
