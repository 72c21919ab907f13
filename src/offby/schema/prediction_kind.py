"""Decide whether the chosen models predict numbers, quantiles, labels or probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from offby.batch import VALUE, PredictionKind, Roles, levels_among
from offby.errors import InputError, option
from offby.files.table import Table
from offby.inputs.request import Reading, Request
from offby.inputs.value_types import ValueType, decide_kind, infer_value_type
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES
from offby.schema.compatibility import has_probabilities
from offby.schema.probability_columns import Outputs
from offby.wording import listed

DURATION_ADVICE = "Convert them to numbers in one unit, as with .dt.total_seconds()."
_CLASS_NAME = r"(.+_)?(class|category|digit)(_.+)?|(pred|predicted|prediction)_label"


def resolve_kind(
    roles: Roles, truth: Table, request: Request, models: Sequence[tuple[Table, Outputs]]
) -> Roles:
    """Return `roles` with the kind of `models`, each of which is a table and its outputs."""
    kind = roles.kind
    if any(levels_among(outputs) for _, outputs in models):
        kind = "number" if all(VALUE in outputs for _, outputs in models) else "quantile"
    elif request.kind not in ("number", "label"):
        kind = _infer_kind(truth.sample()[roles.actual], request.kind, models)
    if kind in ("number", "quantile"):
        validate_numeric(truth, roles.actual, "actual values")
    if kind != "label":
        for table, outputs in models:
            for column in outputs.values():
                validate_numeric(table, column, "predictions")
    return replace(roles, kind=kind)


def _infer_kind(
    actual: pl.Series, reading: Reading, models: Sequence[tuple[Table, Outputs]]
) -> PredictionKind:
    actual_type = infer_value_type(actual, reading)
    if reading == "any" and actual_type in (ValueType.OTHER, ValueType.PROBABILITY):
        return "number"
    types = {_infer_output_type(table, outputs, reading) for table, outputs in models}
    integer_types = {ValueType.INTEGER, ValueType.BINARY}
    if reading == "any" and actual_type is ValueType.INTEGER and types <= integer_types:
        columns = [column for _, outputs in models for column in outputs.values()]
        # `prediction_label` is also what PyCaret calls a regression's predictions.
        has_class_names = all(names.fits(_CLASS_NAME, name) for name in columns)
        if columns and has_class_names and 2 * actual.n_unique() <= len(actual):
            return "label"
    label_types = {ValueType.BINARY, ValueType.BOOLEAN, ValueType.TEXT}
    if (
        reading == "any"
        and actual_type is ValueType.BINARY
        and {ValueType.BINARY} < types <= label_types
    ):
        return "label"
    return decide_kind(reading, actual_type, types)


def _infer_output_type(table: Table, outputs: Outputs, reading: Reading) -> ValueType:
    if list(outputs) != [VALUE]:
        return ValueType.PER_CLASS
    column = table.sample()[outputs[VALUE]]
    return ValueType.PROBABILITY if has_probabilities(column) else infer_value_type(column, reading)


def validate_numeric(table: Table, column: str, role: str) -> None:
    """Raise `InputError` if `column`, which holds `role`, has durations or only words."""
    values = table.sample()[column]
    if values.dtype == pl.Duration:
        raise InputError(
            f"The {role} in column {column!r} of {table.name} are durations. {DURATION_ADVICE}"
        )
    if values.dtype not in TEXT_TYPES:
        return
    text = values.drop_nulls().cast(pl.String)
    # Where any cell starts like a number, the reader can say which cell is wrong.
    if len(text) and not text.str.contains(r"^[^\p{L}]*\d").any():
        examples = listed([repr(label) for label in text.unique(maintain_order=True)[:3]])
        raise InputError(
            f"The {role} in column {column!r} of {table.name} are text, such as {examples}. "
            "Classes go with predicted labels or with probabilities from 0 to 1, and with other "
            f"scores under {option('metric', 'auc')}."
        )
