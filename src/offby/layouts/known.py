"""Apply a known layout: its roles become the defaults of the keywords that the user omits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from offby.batch import VALUE
from offby.errors import create_question
from offby.files.headers import key_text
from offby.files.table import Table
from offby.inputs.request import Request
from offby.keys import names
from offby.keys.cleaning import clean_key
from offby.layouts.in_memory import RewrittenTable, read_frame
from offby.layouts.level_rows import list_id_columns
from offby.layouts.recognition import (
    KnownTable,
    has_named_model_columns,
    list_named_columns,
    recognize_table,
)
from offby.layouts.registry import HIDDEN_ROLES, Role
from offby.layouts.reshaped import ReshapedTable
from offby.layouts.views import DerivedColumnTable, ProjectedTable
from offby.schema.actual_column import assign_actual_labels, find_named_actuals
from offby.schema.keywords import resolve_columns
from offby.schema.probability_columns import Outputs
from offby.schema.quantile_columns import find_bound_columns
from offby.schema.sample import is_sample_complete

_CONFIGURATION = "configuration"  # the derived column that names each combination


def apply_layout(
    table: Table, request: Request, level_column: str | None = None, can_read_rows: bool = True
) -> ReshapedTable:
    """Return `table` and `request` with the roles of their known layout, if there is one.

    `can_read_rows` is False for a distributed table, of which only a sample is available.
    """
    known = recognize_table(table, request)
    if known is None:
        return ReshapedTable(table, assign_actual_labels(table, request), level_column)
    if request.models is None:
        known.match.validate_no_sample_columns(table.name)
    if known.match.get_column(Role.ROW):
        known, request = _resolve_resamples(known, request, can_read_rows)
    request = replace(request, actual=_resolve_actual(known, request))
    series_column = known.match.get_column(Role.SERIES)
    if series_column and request.cluster is None:
        request = replace(request, cluster=series_column, is_cluster_inferred=True)

    reshaped = ReshapedTable(known.table, request, level_column, notes=(known.match.note,))
    if level_column is None:
        reshaped = _assign_predictions(known, reshaped)
    ignored = {column: str(role) for column, role in known.match.roles.items()}
    if known.match.layout.other_role is Role.FEATURE:
        features = [name for name in known.match.other_columns if not names.kind_of(name)]
        if reshaped.request.models is not None or reshaped.request.long is not None:
            ignored |= dict.fromkeys(features, str(Role.FEATURE))
    hidden_columns = set(known.match.get_columns(*HIDDEN_ROLES))
    hidden_columns -= list_named_columns(known.table, reshaped.request)
    # `schema` gives a more specific reason for a bound, such as its missing level.
    for column in known.match.get_columns(Role.QUANTILE, Role.PREDICTION, Role.ACTUAL):
        del ignored[column]
    if known.is_classifier:
        ignored |= dict.fromkeys(known.match.get_columns(Role.PREDICTION), str(Role.LABEL))
    table = ProjectedTable(reshaped.table, hidden_columns) if hidden_columns else reshaped.table
    return replace(reshaped, table=table, ignored=ignored)


def apply_truth_layout(table: Table, request: Request) -> ReshapedTable:
    """Return the table of actual values, with its layout's ids for matching the models' tables."""
    known = recognize_table(table, request)
    if known is None:
        return ReshapedTable(table, assign_actual_labels(table, request))
    id_columns = known.match.get_columns(Role.ROW)
    if id_columns:
        known, default_request = _resolve_resamples(known, replace(request, cluster=None), True)
        if default_request.cluster:  # rows repeat, so their folds tell them apart
            id_columns += known.match.get_columns(Role.FOLD)
        request = default_request if request.cluster is None else request
    request = replace(request, actual=_resolve_actual(known, request))
    notes = (known.match.note,)
    return ReshapedTable(known.table, request, id_columns=tuple(id_columns), notes=notes)


def _resolve_actual(known: KnownTable, request: Request) -> Any:
    """Return the user's `actual`, else the layout's, else None to leave it to `schema`."""
    if request.actual is not None:
        return request.actual
    if actual_column := known.find_actual_column():
        return actual_column
    table = ProjectedTable(known.table, known.match.get_columns(Role.LABEL))
    actual_column = assign_actual_labels(table, request).actual
    if not known.match.layout.actual_precedes_predictions:
        return actual_column
    prediction_column = known.match.get_columns(Role.PREDICTION, Role.LABEL)[0]
    preceding_columns = known.table.columns[: known.table.columns.index(prediction_column)]
    named_columns = [actual_column] if actual_column else find_named_actuals(table, table.columns)
    # Elsewhere than before the predictions, `y` may be a feature, such as a coordinate.
    is_feature = named_columns == ["y"] and preceding_columns[-1:] != ["y"]
    if not preceding_columns or (named_columns and not is_feature):
        return actual_column
    # Predictions for unlabelled rows follow the last feature, so the position is no proof.
    raise create_question(
        f"{known.table.name} has the {known.match.layout.name} layout, which keeps the target's "
        f"name and puts it before {prediction_column!r}.",
        {"actual": preceding_columns[-1]},
        {preceding_columns[-1]: "the actual values?", prediction_column: "the predictions"},
    )


def _resolve_resamples(
    known: KnownTable, request: Request, can_read_rows: bool
) -> tuple[KnownTable, Request]:
    """Find the models, the actual column and the repeated rows in the output of resampling.

    Only the values tell a hyperparameter, which is constant for a model, from the outcome.
    """
    table, match = known.table, known.match
    row_column = match.get_columns(Role.ROW)[0]
    observation_columns = match.get_columns(Role.ROW, Role.FOLD, Role.ID)
    model_columns = match.get_columns(Role.MODEL)
    other_columns = list(match.other_columns) if match.layout.other_role else []
    columns = [*observation_columns, *model_columns, *other_columns]
    if not can_read_rows:
        drawn = table.spread(columns)
        rows = table.sample()[columns] if drawn is None else drawn
    else:
        if not table.replayable:
            table = RewrittenTable(table, *read_frame(table, []))
        rows = read_frame(table, [], columns)[0]

    roles = dict(match.roles)
    if match.layout.other_role is Role.HYPERPARAMETER:
        model_columns = _find_tuned_columns(rows, observation_columns, other_columns)
        constant_columns = [name for name in other_columns if rows[name].n_unique() == 1]
        roles |= dict.fromkeys(constant_columns, Role.HYPERPARAMETER)
    elif model_columns:
        model_count = rows.n_unique(model_columns)
        varying = [n for n in other_columns if rows.n_unique([*model_columns, n]) > model_count]
        roles |= {name: Role.HYPERPARAMETER for name in other_columns if name not in varying}
        if len(varying) == 1:
            roles[varying[0]] = Role.ACTUAL
    roles |= dict.fromkeys(model_columns, Role.METADATA)
    model_columns = _select_distinguishing_columns(rows, model_columns)
    roles |= dict.fromkeys(model_columns, Role.MODEL)

    if request.cluster is None and rows.n_unique([*model_columns, row_column]) < rows.height:
        request = replace(request, cluster=row_column)  # each row is scored in several resamples
    remaining_columns = tuple(name for name in match.other_columns if name not in roles)
    match = replace(match, roles=roles, other_columns=remaining_columns)
    return replace(known, table=table, match=match), request


def _find_tuned_columns(
    rows: pl.DataFrame, observation_columns: list[str], columns: Sequence[str]
) -> list[str]:
    """Return the columns that differ between an observation's rows, and have few enough values."""
    row_counts = rows.select(pl.struct(observation_columns).unique_counts()).to_series()
    return [
        name
        for name in columns
        if rows[name].n_unique() <= row_counts.to_numpy().max()
        and rows.n_unique([*observation_columns, name]) > len(row_counts)
    ]


def _select_distinguishing_columns(rows: pl.DataFrame, columns: Sequence[str]) -> list[str]:
    """Return those of `columns` that each tell apart more models than the ones before them."""
    selected: list[str] = []
    model_count = 1
    for name in columns:
        if (extended_count := rows.n_unique([*selected, name])) > model_count:
            selected.append(name)
            model_count = extended_count
    return selected


def _assign_predictions(known: KnownTable, reshaped: ReshapedTable) -> ReshapedTable:
    """Return `reshaped` with `long` and the ids, or with `models`, unless the user gave them."""
    table, request, match = known.table, reshaped.request, known.match
    id_columns = _find_id_columns(known, request)
    class_column = match.get_column(Role.CLASS)
    if class_column and table.sample()[match.get_columns(Role.PREDICTION)[0]].dtype.is_float():
        reshaped = replace(reshaped, class_column=class_column)
    if request.long is not None:
        return replace(reshaped, id_columns=id_columns or ())
    if has_named_model_columns(table, request):
        return replace(reshaped, class_column=None)
    outputs = known.select_outputs(request)
    if not outputs:
        return reshaped
    is_labels = known.is_classifier and VALUE in outputs and request.kind != "number"
    typed_request = replace(request, kind="label") if is_labels else request
    prediction: str | Outputs = outputs.get(VALUE, outputs)

    key_columns = list_named_columns(table, replace(request, models=None))
    model_columns = [name for name in match.get_columns(Role.MODEL) if name not in key_columns]
    if (model_columns or reshaped.class_column) and id_columns is not None:
        table, model_column = _add_model_column(known, model_columns)
        typed_request = replace(typed_request, long=(model_column, prediction))
        return replace(reshaped, table=table, request=typed_request, id_columns=id_columns)
    reshaped = replace(reshaped, class_column=None)
    if model_columns or request.models is not None or _has_other_models(known, request):
        return reshaped
    models = [prediction] if isinstance(prediction, str) else {"model": prediction}
    return replace(reshaped, request=replace(typed_request, models=models))


def _find_id_columns(known: KnownTable, request: Request) -> tuple[str, ...] | None:
    """Return the ids for reading the table as long, or None if only `schema` can decide that."""
    table, match = known.table, known.match
    if match.get_column(Role.ROW):
        return tuple(match.get_columns(Role.ROW, Role.FOLD, Role.ID))
    if match.layout.other_role is not Role.ID:
        return None
    id_columns = resolve_columns(request.id, "--id", table) or list_id_columns(
        table, [name for name in match.other_columns if name != request.weight]
    )
    row_columns = match.get_columns(Role.MODEL, Role.CLASS)
    if not id_columns or not row_columns or not set(id_columns).isdisjoint(row_columns):
        return None
    rows = table.sample()[[*row_columns, *id_columns]].drop_nulls(row_columns)
    if rows.is_duplicated().any() or any(rows[name].has_nulls() for name in id_columns):
        return None
    # A column `model` whose values share no observation may be a feature, such as a car's model.
    is_paired = rows.n_unique(list(id_columns)) < rows.height
    is_first_block = rows.n_unique(row_columns) == 1 and not is_sample_complete(table)
    return tuple(id_columns) if is_paired or is_first_block else None


def _add_model_column(known: KnownTable, columns: Sequence[str]) -> tuple[Table, str]:
    """Return a table in which one column names the models, and the name of that column."""
    are_hyperparameters = known.match.layout.other_role is Role.HYPERPARAMETER
    if len(columns) == 1 and not are_hyperparameters:
        return known.table, columns[0]

    def name_models(keys: pl.DataFrame) -> pl.Series:
        if not columns:
            return pl.repeat("model", keys.height, eager=True)
        parts = [key_text(clean_key(keys[name])).fill_null("NA") for name in columns]
        if are_hyperparameters:
            parts = [f"{name}=" + part for name, part in zip(columns, parts, strict=True)]
        return pl.select(pl.concat_str(parts, separator=" ")).to_series()

    name = _CONFIGURATION
    while name in known.table.columns:
        name += "_"
    source_columns = columns or known.match.get_columns(Role.CLASS)
    return DerivedColumnTable(known.table, name, source_columns, name_models), name


def _has_other_models(known: KnownTable, request: Request) -> bool:
    """Return whether a column outside the layout may be one more model, for `schema` to decide."""
    table, match = known.table, known.match
    excluded = list_named_columns(table, request) | find_bound_columns(table)
    columns = [
        name for name in match.other_columns if name not in excluded and not names.kind_of(name)
    ]
    if match.layout.other_role is Role.FEATURE:
        return any(map(names.is_model_name, columns))
    return any(known.is_classifier or table.sample()[n].dtype.is_numeric() for n in columns)
