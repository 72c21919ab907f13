"""Reshape the input to one table: melt, stack, filter and join it, and apply its known layout."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from offby.errors import InputError
from offby.files.base import BaseTable
from offby.files.opening import is_path, is_table, open_table
from offby.files.table import Table
from offby.inputs.model_files import (
    ModelFiles,
    create_unknown_model_error,
    list_round_files,
    model_names,
)
from offby.inputs.observed import Observed
from offby.inputs.request import Request, names_in
from offby.keys.names import matching_names
from offby.layouts.horizons import add_horizon
from offby.layouts.hub import match_hub, reshape_hub
from offby.layouts.in_memory import read_frame
from offby.layouts.joined import ObservedValues, list_target_columns, validate_single_target
from offby.layouts.known import apply_layout, apply_truth_layout
from offby.layouts.level_rows import assign_long_columns, find_level_column, find_prediction_columns
from offby.layouts.reshaped import ReshapedTable
from offby.layouts.separate import has_model_tables, open_model_tables
from offby.layouts.stacked import Part, StackedTable, format_stack_name, list_parts
from offby.layouts.steps import find_step_columns, melt_steps
from offby.layouts.views import FilteredTable, validate_where


def open_first_table(data: Any, request: Request) -> BaseTable:
    """Open `data`. A hub's directory becomes one table with a column of model names."""
    round_files = list_round_files(data)
    if not round_files or not match_hub(open_table(round_files[0], request.options)):
        return open_table(data, request.options)
    name = os.fsdecode(data)
    return StackedTable(
        name, list_parts(ModelFiles({name: data}), request.options, are_rounds=True)
    )


def reshape_input(table: Table, request: Request, observed: Observed | None) -> ReshapedTable:
    """Return the one table to score, or the table of actual values beside the models' tables."""
    if request.long is None and _are_all_tables(table, request.models):
        table, request, observed = _combine_model_tables(table, request, observed)
    conditions = validate_where(request.where)
    notes: tuple[str, ...] = ()
    if observed is not None:
        table, observed = _open_observed(table, observed, request)
        # A condition on a column of the observed values alone, such as `as_of`, filters those.
        observed_conditions = {
            name: values
            for name, values in conditions.items()
            if matching_names(name, observed.table.columns)
            and not matching_names(name, table.columns)
        }
        if observed_conditions:
            filtered = FilteredTable(observed.table, observed_conditions)
            observed = observed._replace(table=filtered)
            notes = (f"Only rows of {filtered.name} with {filtered.format_conditions()} count.",)
            conditions = {n: conditions[n] for n in conditions if n not in observed_conditions}
    if conditions:
        table = FilteredTable(table, conditions)

    if request.long is None and has_model_tables(table, request.models):
        if observed is not None:
            raise InputError("--actual is a table, so the models must be in one long table.")
        reshaped = apply_truth_layout(table, request)
    elif hub_match := match_hub(table):
        reshaped = reshape_hub(table, hub_match, request, observed)
    else:
        reshaped = _reshape_table(table, request, observed)
    table = add_horizon(reshaped.table, reshaped.request)
    return replace(reshaped, table=table, notes=reshaped.notes + notes)


def _are_all_tables(first_table: Table, models: Any) -> bool:
    if not isinstance(models, Mapping) or not models:
        return False
    return all(
        is_table(data) and has_model_tables(first_table, {name: data})
        for name, data in models.items()
    )


def _combine_model_tables(
    table: Table, request: Request, observed: Observed | None
) -> tuple[Table, Request, Observed | None]:
    """Stack long model tables or melt tables of steps. Others are opened, and matched later."""
    models = request.models
    first_name, first_data = next(iter(models.items()))
    first_part = list_parts({first_name: first_data}, request.options, are_rounds=True)[0]
    first_table = first_part.open_table()
    is_hub = match_hub(first_table) is not None
    selected_models = models.selected_models if isinstance(models, ModelFiles) else ()
    if is_hub or find_level_column(first_table, request):
        parts = list_parts(models, request.options, are_rounds=is_hub)
        parts[0] = parts[0]._replace(open_table=lambda: first_table)
        if isinstance(models, ModelFiles) and _has_same_columns(table, first_table):
            # The first file is one more model's, and the files hold the actual values.
            parts.insert(0, _create_first_part(table, request, is_hub))
        else:
            observed = Observed(table, request.actual)
        stacked = StackedTable(format_stack_name(models, first_table), parts)
        return stacked, replace(request, models=list(selected_models) or None), observed
    if selected_models:
        raise create_unknown_model_error(models, table.name)

    opened = {} if list_round_files(first_data) else {first_name: first_table}
    tables = open_model_tables({**models, **opened}, request)
    if step_columns := find_step_columns(table, request.actual):
        return *melt_steps(table, step_columns, tables, request), observed
    tables = ModelFiles(tables) if isinstance(models, ModelFiles) else tables
    return table, replace(request, models=tables), observed


def _has_same_columns(first: Table, second: Table) -> bool:
    return set(first.columns) == set(second.columns) and bool(
        find_prediction_columns(first.columns)
    )


def _create_first_part(table: Table, request: Request, is_hub: bool) -> Part:
    name = model_names([table.name, *map(str, request.models.values())])[0]
    part = list_parts(ModelFiles({name: table.name}), request.options, are_rounds=is_hub)[0]
    return part._replace(open_table=lambda: table)


def _open_observed(table: Table, observed: Observed, request: Request) -> tuple[Table, Observed]:
    """Return the forecasts and the open table of observed values, given in either order."""
    observed_table = observed.table
    if is_table(observed_table):  # otherwise it is a view, which is open already
        name = None if is_path(observed_table) else "the table of observed values"
        is_directory = bool(list_round_files(observed_table))
        observed_table = (
            open_first_table(observed_table, request)
            if is_directory
            else open_table(observed_table, request.options, name)
        )
    model_column = next(iter(names_in(request.long) or ()), None)
    if model_column and not matching_names(model_column, table.columns):
        return observed_table, observed._replace(table=table)
    return table, observed._replace(table=observed_table)


def _reshape_table(table: Table, request: Request, observed: Observed | None) -> ReshapedTable:
    level_column = find_level_column(table, request)
    unmatched_targets = []
    if observed is not None:
        excluded = [*(names_in(request.long) or ()), "value"]
        values = ObservedValues(table, observed.table, observed.column, excluded)
        unmatched_targets = [
            name for name in list_target_columns(table.columns) if name not in values.key_columns
        ]
        table = values.join_to(table)
        request = replace(request, actual=values.column)
    reshaped = apply_layout(table, request, level_column)
    if level_column:
        reshaped = assign_long_columns(reshaped)
    for column in unmatched_targets:
        _validate_joined_target(reshaped, column)
    return reshaped


def _validate_joined_target(reshaped: ReshapedTable, target_column: str) -> None:
    """Raise the question if several targets were joined to the same observed values."""
    table, request = reshaped.table, reshaped.request
    long_names = names_in(request.long)
    prediction_columns = matching_names(long_names[-1], table.columns) if long_names else []
    if prediction_columns and table.replayable and target_column in table.columns:
        rows = read_frame(table, [prediction_columns[0], request.actual], [target_column])[0]
        validate_single_target(rows, table.name, request, shares_actual_values=True)
