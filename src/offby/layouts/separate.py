"""Open a table of actual values and one more table for each model, matched by id."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from offby.batch import ReadingNotes, Roles, Source
from offby.errors import InputError, option
from offby.files.opening import is_path, is_table, open_table
from offby.files.table import Table
from offby.inputs import ids as identity
from offby.inputs.model_files import ModelFiles, model_names
from offby.inputs.request import Request, check_model_count, is_file, names_columns, names_in
from offby.keys import names
from offby.layouts.matching import ModelTable, describe_predictions, match_tables
from offby.layouts.percentages import convert_percentages
from offby.layouts.prediction_columns import find_model_in_truth, plan_model_table
from offby.layouts.reshaped import ReshapedTable
from offby.layouts.whole_table import build_source
from offby.schema.dependence import add_cluster_candidates, guess_beside
from offby.schema.keywords import resolve_columns, resolve_models
from offby.schema.prediction_kind import resolve_kind
from offby.schema.probability_columns import Outputs, get_output_columns
from offby.schema.row_roles import choose_row_roles
from offby.schema.scan_columns import choose_scanned
from offby.wording import listed


def has_model_tables(truth: Table, models: Any) -> bool:
    """Return whether some of `models` are tables of their own, and not columns of `truth`."""
    return isinstance(models, Mapping) and not all(_is_column(v, truth) for v in models.values())


def open_model_tables(models: Mapping[Any, Any], request: Request) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    for model, data in models.items():
        table_name = None if is_path(data) else f"the table of {model!r}"
        tables[str(model)] = open_table(data, request.options, table_name)
    return tables


def open_separate(reshaped: ReshapedTable) -> Source:
    """Return the observations in the order of `reshaped.table`, which has the actual values."""
    truth, request = reshaped.table, reshaped.request
    specs = {str(model): spec for model, spec in request.models.items()}
    check_model_count(len(specs), "Compare them in several runs.")
    column_specs = {model: spec for model, spec in specs.items() if _is_column(spec, truth)}
    truth_models = resolve_models(truth, replace(request, models=column_specs))
    table_specs = {model: spec for model, spec in specs.items() if model not in truth_models}
    tables = open_model_tables(table_specs, request)
    roles, plans = _infer_roles(reshaped, truth_models, tables)
    allows_position = not names_in(request.id) and _may_pair_by_position(roles, plans)
    if not roles.id and not allows_position:
        raise _create_no_ids_error(truth, list(tables.values()))

    model_order = list(specs)
    notes = []
    table_names = [table.name for table in tables.values()]
    if isinstance(request.models, ModelFiles) and not _is_same_file(truth.name, table_names):
        first_name, *other_names = model_names([truth.name, *table_names])
        if outputs := find_model_in_truth(truth, first_name, roles, plans):
            truth_models = {first_name: outputs}
            plans = dict(zip(other_names, plans.values(), strict=True))
            model_order = [first_name, *other_names]
            notes.append(describe_predictions(truth, outputs))
    truth_columns = get_output_columns(truth_models)
    roles = add_cluster_candidates(roles, truth, request, truth_columns)
    truth_roles = roles = choose_scanned(truth, roles, request, truth_columns)
    for model, plan in plans.items():
        roles, plans[model] = _add_model_keys(roles, plan, truth, request)
    data, matches, is_positional = match_tables(
        truth, truth_roles, truth_columns, plans, allows_position
    )

    truth_notes, skipped = truth.reading_notes()
    layout_notes = dict.fromkeys(note for plan in plans.values() for note in plan.notes)
    notes = [*(note for note in layout_notes if note not in reshaped.notes), *truth_notes, *notes]
    if is_positional:
        notes.append(
            "No id tells the rows apart. They were paired by position, since the tables' actual "
            "values agree row by row."
        )
    elif not names_in(request.id):
        notes.append(f"Rows were matched on {listed([repr(name) for name in roles.id])}.")
    predictions = {
        model: {output: data.values[column] for output, column in outputs.items()}
        for model, outputs in truth_models.items()
    }
    for model, match in matches.items():
        predictions[model] = match.predictions
        notes += match.notes
        skipped |= match.skipped

    def format_location(row: int, name: str) -> str:
        if name in matches:
            return matches[name].locate_prediction(int(np.searchsorted(data.rows, row)))
        column = next(iter(truth_models[name].values())) if name in truth_models else name
        return truth.where(row, column)

    keys = data.keys.with_columns(key for match in matches.values() for key in match.keys)
    return build_source(
        replace(data, keys=keys),
        roles,
        {model: predictions[model] for model in model_order},
        truth_columns,
        format_location,
        ReadingNotes(notes, skipped),
    )


def _infer_roles(
    reshaped: ReshapedTable, truth_models: Mapping[str, Outputs], tables: Mapping[str, Table]
) -> tuple[Roles, dict[str, ModelTable]]:
    """Return the roles in the table of actual values, and the columns to read from each model's."""
    truth, request = reshaped.table, reshaped.request
    model_tables = list(tables.values())
    truth_columns = get_output_columns(truth_models)
    ids = resolve_columns(request.id, "--id", truth) or _infer_ids(reshaped, model_tables)
    if not ids and not all(_has_actual_column(table, truth, request) for table in model_tables):
        raise _create_no_ids_error(truth, model_tables)
    if not names_in(request.actual) and not names.named_like(names.ACTUAL_NAMES, truth.columns):
        actual_column = _find_only_value_column(truth, request, [*ids, *truth_columns], tables)
        request = replace(request, actual=actual_column)
    roles = replace(choose_row_roles(truth, replace(request, id=ids), truth_columns), id=ids)
    request = replace(request, actual=roles.actual)
    plans = {
        model: plan_model_table(
            model, convert_percentages(table, table, truth, request), truth, roles, request
        )
        for model, table in tables.items()
    }
    if not truth_models and all(plan.has_labels for plan in plans.values()):
        return replace(roles, kind="label"), plans
    models = [(truth, outputs) for outputs in truth_models.values()]
    models += [(plan.table, plan.outputs) for plan in plans.values()]
    return resolve_kind(roles, truth, request, models), plans


def _add_model_keys(
    roles: Roles, plan: ModelTable, truth: Table, request: Request
) -> tuple[Roles, ModelTable]:
    """Add the clusters, folds and dates that only the model's table has."""
    used = [*truth.columns, *roles.keys, *plan.outputs.values(), *plan.copies.values()]
    unused = [name for name in plan.table.columns if not names.matching_names(name, used)]
    if not unused:
        return roles, plan
    roles = guess_beside(roles, plan.table.sample(), request, unused)
    taken = [name for name in plan.table.columns if name not in unused]
    roles = add_cluster_candidates(roles, plan.table, request, taken)
    return roles, replace(plan, keys=tuple(name for name in roles.keys if name in unused))


def _is_column(spec: object, truth: Table) -> bool:
    """Text names a column unless it looks like a file, so that each typo gets the right message."""
    if not isinstance(spec, str):
        return names_columns(spec) or (bool(names_in(spec)) and not is_table(spec))
    if names.matching_names(spec, truth.columns):
        return True
    return not (spec == "-" or "/" in spec or "." in spec or is_file(spec))


def _has_actual_column(table: Table, truth: Table, request: Request) -> bool:
    actual_columns = resolve_columns(request.actual, "--actual", truth)
    return bool(
        names.named_like(names.ACTUAL_NAMES, table.columns)
        or (actual_columns and names.matching_names(actual_columns[0], table.columns))
    )


def _is_same_file(path: str, other_paths: Sequence[str]) -> bool:
    return Path(path).resolve() in (Path(other).resolve() for other in other_paths)


def _list_shared_columns(truth: Table, tables: Sequence[Table]) -> list[str]:
    return [
        name
        for name in truth.columns
        if all(names.matching_names(name, table.columns) for table in tables)
    ]


def _infer_ids(reshaped: ReshapedTable, tables: Sequence[Table]) -> tuple[str, ...]:
    shared_columns = _list_shared_columns(reshaped.table, tables)
    if reshaped.id_columns and set(reshaped.id_columns) <= set(shared_columns):
        return reshaped.id_columns
    id_columns = tuple(filter(names.is_obvious_id, shared_columns))
    # Beside a unique `id`, a fold or the date of the run may differ between the tables.
    for name in names.named_like(["id"], id_columns)[:1]:
        if reshaped.table.sample()[name].is_unique().all():
            return (name,)
    return id_columns


def _may_pair_by_position(roles: Roles, plans: Mapping[str, ModelTable]) -> bool:
    """Folds and dates may repeat, but not an id, or a series at one time."""
    kinds = set(map(names.kind_of, roles.id))
    if names.ColumnKind.ID in kinds or {names.ColumnKind.SERIES, names.ColumnKind.TIME} <= kinds:
        return False
    return all(roles.actual in plan.copies for plan in plans.values())


def _create_no_ids_error(truth: Table, tables: Sequence[Table]) -> InputError:
    candidates = [
        name
        for name in _list_shared_columns(truth, tables)
        if name and names.simplify_name(name) not in names.ACTUAL_NAMES
    ]
    advice = "Give every table a column that identifies an observation, and pass it with --id."
    if candidates:
        options = identity.id_options(candidates)
        advice = f"Pass the columns that identify an observation, from {options}."
    return InputError(
        f"Rows are matched across tables by id, never by position alone, and {truth.name} "
        f"shares no obvious id column with the models' tables. {advice}"
    )


def _find_only_value_column(
    truth: Table, request: Request, used_columns: Sequence[str], tables: Mapping[str, Table]
) -> str | None:
    """Return the column of actual values if `truth` has only one column without a role."""
    used = set(used_columns)
    for value in (request.weight, request.by, request.cluster, request.time):
        for name in names_in(value) or ():
            used.update(names.matching_names(name, truth.columns))
    candidates = [name for name in truth.columns if name not in used and not names.kind_of(name)]
    if len(candidates) != 1:
        return None
    (column,) = candidates
    is_named_after_file = column == Path(truth.name).stem and any(
        names.matching_names(model, table.columns) for model, table in tables.items()
    )
    if names.is_prediction_name(column) or is_named_after_file:
        raise InputError(
            f"The first table must hold the actual values, but column {column!r} of {truth.name} "
            "is named like predictions. Put the table of actual values first, or pass "
            f"{option('actual', column)} if these are the actual values."
        )
    return column
