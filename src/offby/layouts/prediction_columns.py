"""Find the prediction columns in a table that holds one model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from offby.batch import VALUE, Roles
from offby.errors import InputError
from offby.files.table import Table
from offby.inputs.request import Request
from offby.inputs.value_types import ValueType, infer_value_type, may_be_classes
from offby.keys import names
from offby.layouts.matching import ModelTable
from offby.layouts.recognition import recognize_table
from offby.layouts.registry import HIDDEN_ROLES
from offby.schema.candidates import find_numeric_columns
from offby.schema.probability_columns import Outputs, ProbabilityColumns
from offby.schema.quantile_columns import QuantileColumns
from offby.schema.row_roles import list_unused_columns
from offby.schema.sample import to_finite_floats
from offby.wording import listed

_MAX_SIZE_RATIO = 5
_MAX_LISTED_COLUMNS = 8


def plan_model_table(
    model: str, table: Table, truth: Table, roles: Roles, request: Request
) -> ModelTable:
    """Return the columns to read from the table of `model`. `roles` are those of `truth`."""
    known = recognize_table(table, request)
    if known:
        table = known.table
    actual_type = infer_value_type(truth.sample()[roles.actual], request.kind)
    are_labels = request.kind == "label" or (
        request.kind != "number" and actual_type in (ValueType.TEXT, ValueType.BOOLEAN)
    )
    ids = [names.resolve_name(name, table.columns, "--id", table.name) for name in roles.id]
    hidden_columns = known.match.get_columns(*HIDDEN_ROLES) if known else []
    columns = [name for name in table.columns if name not in ids and name not in hidden_columns]
    copies = _find_copies(table, columns, roles, are_labels)
    columns = [name for name in columns if name not in copies.values()]
    plan = ModelTable(table, ids, {}, copies, notes=(known.match.note,) if known else ())
    quantile_columns = QuantileColumns(table, columns, request)
    is_named = bool(names.matching_names(model, columns))

    if known and not is_named and (outputs := known.select_outputs(request)):
        has_labels = known.is_classifier and VALUE in outputs and request.kind != "number"
        plan = replace(plan, outputs=outputs, has_labels=has_labels)
    elif outputs := _find_quantile_outputs(quantile_columns, columns, request):
        return replace(plan, outputs=outputs)
    else:
        probability_columns = None
        if request.kind != "label" and may_be_classes(request.kind, actual_type):
            probability_columns = ProbabilityColumns(table, columns, truth, roles.actual)
        if probability_columns and not is_named:
            outputs = _find_probability_outputs(
                model, table, columns, probability_columns, actual_type
            )
        if outputs:
            plan = replace(plan, outputs=outputs)
        else:
            plan = _choose_column(model, plan, columns, truth, roles, are_labels)
            if probability_columns:
                plan = replace(
                    plan, outputs=probability_columns.get_column_outputs(plan.prediction)
                )
    if request.levels in ("any", "needed") and list(plan.outputs) == [VALUE]:
        plan = replace(plan, outputs=quantile_columns.add_bounds({model: plan.outputs})[1][model])
    return plan


def _find_copies(
    table: Table, columns: list[str], roles: Roles, are_labels: bool
) -> dict[str, str]:
    """Map the actual and weight columns of the truth to their copies among `columns`."""
    copies: dict[str, str] = {}
    actual_columns = names.matching_names(roles.actual, columns) or names.named_like(
        names.ACTUAL_NAMES, columns
    )
    for name in actual_columns:
        if are_labels or table.sample()[name].dtype.is_numeric():
            copies.setdefault(roles.actual, name)
    if roles.weight:
        for name in names.matching_names(roles.weight, columns)[:1]:
            copies[roles.weight] = name
    return copies


def _find_quantile_outputs(
    quantile_columns: QuantileColumns, columns: list[str], request: Request
) -> Outputs:
    """Return the only group of quantiles, unless it is an optional addition to a point column."""
    if len(quantile_columns.groups) != 1:
        return {}
    ((stem, quantiles),) = quantile_columns.groups.items()
    if stem:
        point_columns = [name for name in columns if name == stem]
    else:
        others = [name for name in columns if name not in quantiles.values()]
        point_columns = [name for name in others if _is_prediction_column(name, "")]
    if not point_columns:
        return dict(quantiles)
    return {VALUE: point_columns[0], **quantiles} if request.levels == "needed" else {}


def _find_probability_outputs(
    model: str,
    table: Table,
    columns: list[str],
    probability_columns: ProbabilityColumns,
    actual_type: ValueType,
) -> Outputs:
    """Return the model's probabilities, which take precedence over labels beside them."""
    if outputs := probability_columns.find_model(model):
        return outputs
    if len(probability_columns.groups) == 1:
        return next(iter(probability_columns.groups.values()))
    candidates = [
        name
        for name in columns
        if (names.is_prediction_name(name) or name in probability_columns.single_classes)
        and infer_value_type(table.sample()[name]) is ValueType.PROBABILITY
    ]
    if len(candidates) == 1 and actual_type is not ValueType.INTEGER:
        return probability_columns.get_column_outputs(candidates[0])
    return {}


def _choose_column(
    model: str, plan: ModelTable, columns: list[str], truth: Table, roles: Roles, are_labels: bool
) -> ModelTable:
    """Return `plan` with the one column of `columns` that holds the predictions."""
    table = plan.table
    chosen = names.matching_names(model, columns)
    # Columns that the truth has too are features or labels, unless they are named as predictions.
    new_columns = [name for name in columns if not names.matching_names(name, truth.columns)]
    new_columns += [n for n in columns if n not in new_columns and names.is_prediction_name(n)]
    if not chosen:
        candidates = _find_candidates(table, new_columns, are_labels)
        chosen = _select_likeliest(table, candidates, truth, roles.actual, are_labels)
    if not chosen and roles.actual in plan.copies:  # a submission repeats the truth's header
        copies = dict(plan.copies)
        chosen = [copies.pop(roles.actual)]
        non_keys = [name for name in columns if name not in roles.keys]
        alternatives = tuple(_find_candidates(table, non_keys, are_labels))
        plan = replace(plan, copies=copies, alternatives=alternatives)
    if not chosen and len(new_columns) == 1:
        chosen = [n for n in new_columns if names.kind_of(n) is not names.ColumnKind.NO_HEADER]
    if len(chosen) == 1:
        return replace(plan, outputs={VALUE: chosen[0]})
    problem = f"are in none of the columns ({listed([repr(name) for name in table.columns])})"
    if chosen:
        problem = f"could be in {' or '.join(map(repr, chosen[:_MAX_LISTED_COLUMNS]))}"
    raise InputError(
        f"The predictions of model {model!r} in {table.name} {problem}. "
        f"Call their column 'prediction' or {model!r}, or leave just that one beside the ids."
    )


def _find_candidates(table: Table, columns: list[str], are_labels: bool) -> list[str]:
    if are_labels:
        candidates = [name for name in columns if not names.kind_of(name)]
        # Probabilities beside the labels are no rival. Alone, they get the error for fractions.
        label_columns = [
            name
            for name in candidates
            if infer_value_type(table.sample()[name]) is not ValueType.PROBABILITY
        ]
        return label_columns or candidates
    return find_numeric_columns(table, columns)


def _select_likeliest(
    table: Table, candidates: list[str], truth: Table, actual_column: str, are_labels: bool
) -> list[str]:
    """A name that ends in a word for predictions decides. `prediction_time` only contains one."""
    if certain := [name for name in candidates if _is_prediction_column(name, actual_column)]:
        return certain
    hinted = list(filter(names.is_prediction_name, candidates))
    if are_labels or len(candidates) < 2:
        return hinted or candidates
    actual_size = _compute_mean_size(truth, actual_column)
    min_size = actual_size / _MAX_SIZE_RATIO
    max_size = actual_size * _MAX_SIZE_RATIO
    on_scale = [n for n in candidates if min_size <= _compute_mean_size(table, n) <= max_size]
    return on_scale if len(on_scale) == 1 and on_scale[0] in hinted else candidates


def _is_prediction_column(column: str, actual_column: str) -> bool:
    name = names.simplify_name(column).removesuffix(f"_{names.simplify_name(actual_column)}")
    words = name.rstrip("0123456789_").split("_")
    return words[-1] == "hat" or names.is_prediction_name(words[-1]) or words[0] == "predicted"


def _compute_mean_size(table: Table, column: str) -> float:
    values = to_finite_floats(table.sample()[column])
    return float(np.abs(values).mean()) if len(values) else np.nan


def find_model_in_truth(
    truth: Table, model: str, roles: Roles, plans: Mapping[str, ModelTable]
) -> Outputs | None:
    """Return the prediction columns of `truth`, if it is laid out like the models' tables."""
    for plan in plans.values():
        if list(plan.outputs) != [VALUE] and set(plan.outputs.values()) <= set(truth.columns):
            return plan.outputs
    prediction_names = [plan.prediction for plan in plans.values() if len(plan.outputs) == 1]
    candidates = _find_candidates(truth, list_unused_columns(truth, roles), roles.has_labels)
    columns = names.matching_names(model, candidates) or [
        name for name in candidates if names.matching_names(name, prediction_names)
    ]
    if not columns and all(plan.copies for plan in plans.values()):
        columns = [name for name in candidates if _is_prediction_column(name, "")]
    if len(columns) > 1:
        raise InputError(
            f"{truth.name} seems to hold a model too, in "
            f"{' or '.join(map(repr, columns[:_MAX_LISTED_COLUMNS]))}. Call its column {model!r}, "
            "or choose among the other files with --model."
        )
    return {VALUE: columns[0]} if columns else None
