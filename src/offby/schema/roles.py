"""Infer the roles of one table's columns. Return them only if the table has one reading."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from offby.batch import LABEL, VALUE, Roles
from offby.errors import InputError, option
from offby.files.table import Table, no_rows_error, refusal
from offby.inputs.quantile_names import is_median_name
from offby.inputs.request import Request, check_model_count, names_in
from offby.keys import names
from offby.keys.names import ColumnKind
from offby.schema.actual_column import infer_actual
from offby.schema.candidates import TEXT
from offby.schema.dependence import add_cluster_candidates
from offby.schema.exclusions import DURATIONS
from offby.schema.keywords import (
    find_column_with_model,
    find_probability_columns,
    resolve_column,
    resolve_models,
)
from offby.schema.long_format import LongFormat, find_stacked_columns, infer_long_format
from offby.schema.model_columns import ModelSelection, select_models
from offby.schema.name_hints import is_probability_name, predicts_column
from offby.schema.positive_class import suggest_positive
from offby.schema.prediction_kind import DURATION_ADVICE, resolve_kind
from offby.schema.probability_columns import Outputs, get_output_columns
from offby.schema.quantile_columns import QuantileColumns
from offby.schema.question import Ambiguities
from offby.schema.row_roles import (
    choose_row_roles,
    explain_unused,
    list_actual_candidates,
    list_unused_columns,
)
from offby.schema.sample import to_floats
from offby.schema.scan_columns import choose_scanned
from offby.wording import listed, quoted


class _Reading(NamedTuple):
    roles: Roles
    selection: ModelSelection
    quantile_columns: QuantileColumns


def infer_schema(table: Table, request: Request, can_read_rows: bool = True) -> Roles | LongFormat:
    """Return the roles of a wide table, or the keywords with which to read it as a long one.

    If there are several readings, raise `InputError` with the likeliest as its suggestion.
    `can_read_rows` is False for a distributed table, whose rows stay on the workers.
    """
    if table.sample().is_empty():
        raise no_rows_error(table)
    ambiguities = Ambiguities()
    request = _assign_actual(table, request, ambiguities)
    # `models` may name values of a long table's column, which are chosen after reshaping.
    names_values = any(find_column_with_model(table, n) for n in names_in(request.models) or ())
    wide_request = replace(request, models=None) if names_values else request
    reading = _infer_reading(table, wide_request)
    stackings = find_stacked_columns(
        table, wide_request, reading.roles, reading.selection, can_read_rows
    )
    if stackings:  # whose columns were candidates too
        reading = _infer_reading(table, wide_request, [stacking.column for stacking in stackings])
    roles, selection, quantile_columns = reading
    # A suggested actual column that no model fits is no reading at all.
    if not selection.models or (ambiguities.problems and not selection.are_compatible):
        raise _create_no_models_error(table, roles, selection.ignored, ambiguities)

    long_format = infer_long_format(table, wide_request, roles, selection, stackings, can_read_rows)
    if long_format is not None:
        long_format.add_ambiguities(ambiguities, table)
        selection.models = {name: selection.models[name] for name in long_format.models}
    elif names_values:
        resolve_models(table, request)  # raises, with the column that holds the name
    if selection.ambiguities:
        problem = f"More than one set of columns of {table.name} could be the models."
        ambiguities.add(problem, selection.ambiguities | ambiguities.columns)
    roles = resolve_kind(roles, table, request, [(table, o) for o in selection.models.values()])
    if wide_request.models is None or ambiguities.problems:
        _add_positive(table, request, roles, selection.models, ambiguities)
    if not ambiguities.problems:
        return long_format or _complete_roles(
            table, request, _Reading(roles, selection, quantile_columns)
        )

    if "long" in ambiguities.keywords:
        if wide_request.models is not None:
            ambiguities.keywords["models"] = None  # it named the column that `long` now names
    elif request.models is None:
        ambiguities.keywords["models"] = _format_models(table, request, selection.models)
        for name in selection.models:
            ambiguities.columns.setdefault(name, "a model")
    if request.kind == "any" and roles.kind == "probability" and _has_scores(table, selection):
        ambiguities.keywords["metrics"] = ["auc"]
    raise ambiguities.create_error()


def infer_wide_roles(table: Table, request: Request) -> Roles:
    """Return the roles of a distributed table, which cannot be reshaped."""
    long = request.long  # from a known layout
    if long is None:
        schema = infer_schema(table, request, can_read_rows=False)
        if isinstance(schema, Roles):
            return schema
        long = schema.long
    raise refusal(
        f"{table.name} has a row for each model and observation, with the model in column "
        f"{long[0]!r}. Pivot it to one column per model first."
    )


def _assign_actual(table: Table, request: Request, ambiguities: Ambiguities) -> Request:
    if resolve_column(request.actual, "--actual", table) is not None:
        return request
    specs = request.models.values() if isinstance(request.models, Mapping) else [request.models]
    model_columns = [
        column
        for spec in specs
        for name in (spec.values() if isinstance(spec, Mapping) else names_in(spec) or ())
        for column in names.matching_names(str(name), table.columns)
    ]
    actual, problem = infer_actual(table, list_actual_candidates(table, request, model_columns))
    if problem:
        ambiguities.add(problem, {actual: "the actual values?"}, actual=actual)
    return replace(request, actual=actual)


def _infer_reading(table: Table, request: Request, block_columns: Sequence[str] = ()) -> _Reading:
    named_models = resolve_models(table, request)
    check_model_count(len(named_models))
    model_columns = get_output_columns(named_models)
    roles = choose_row_roles(table, request, model_columns)
    columns = list_unused_columns(table, roles, [*model_columns, *block_columns])
    if request.models is not None:
        medians = filter(is_median_name, model_columns)
        ignored = explain_unused(columns, "not among the chosen models")
        quantile_columns = QuantileColumns(table, [*columns, *medians], request)
        return _Reading(roles, ModelSelection(named_models, ignored), quantile_columns)

    if request.id is None:  # `predicted_class_id` is no id beside `true_class_id`
        columns += [name for name in roles.id if predicts_column(name, roles.actual)]
    quantile_columns = QuantileColumns(table, columns, request)
    selection = _select_points_and_quantiles(
        table, columns, roles.actual, request, quantile_columns
    )
    check_model_count(len(selection.models))
    model_columns = get_output_columns(selection.models)
    if set(roles.keys).intersection(model_columns):
        roles = choose_row_roles(table, request, model_columns)
    return _Reading(roles, selection, quantile_columns)


def _select_points_and_quantiles(
    table: Table,
    columns: Sequence[str],
    actual: str,
    request: Request,
    quantile_columns: QuantileColumns,
) -> ModelSelection:
    """Select among the points and medians. The other quantiles go with their model."""
    bounds = set(quantile_columns.columns) - quantile_columns.medians.keys()
    reading = "number" if quantile_columns.groups else request.kind
    selection = select_models(table, [n for n in columns if n not in bounds], actual, reading)
    if quantile_columns.groups:
        points = selection.models
        selection.models = quantile_columns.select_models(points)
        selection.ignored |= {
            name: "no quantiles" for name in points if name not in selection.models
        }
    return selection


def _add_positive(
    table: Table,
    request: Request,
    roles: Roles,
    models: Mapping[str, Outputs],
    ambiguities: Ambiguities,
) -> None:
    if request.positive_status == "given":
        return
    positive = suggest_positive(table, roles, models, request.positive_status == "needed")
    if positive is not None:
        ambiguities.add(
            f"Scoring needs the positive class of {roles.actual!r}, and the names of its two "
            "classes do not give it.",
            {roles.actual: f"the actual labels, with {positive!r} as the positive class?"},
            positive=positive,
        )
    elif ambiguities.problems:
        # A class that only the predicted labels revealed is lost once the models are named.
        for outputs in models.values():
            (output, column), *others = outputs.items()
            if not others and output != VALUE and str(output).casefold() not in column.casefold():
                ambiguities.keywords["positive"] = output


def _has_scores(table: Table, selection: ModelSelection) -> bool:
    """Return whether a column that is not named like probabilities leaves the range 0 to 1."""
    for name in get_output_columns(selection.models):
        values = to_floats(table.sample()[name])
        if ((values < 0) | (values > 1)).any() and not is_probability_name(name):
            return True
    return False


def _format_models(table: Table, request: Request, models: Mapping[str, Outputs]) -> Any:
    """Return the value of the keyword `models` that selects `models`."""
    probability_columns = find_probability_columns(table, request)
    model_names = []
    for name, outputs in models.items():
        if len(outputs) == 1 or probability_columns is None:
            model_names.append(name)
        elif outputs not in probability_columns.groups.values():
            return dict(models)
        elif names.matching_names(name, table.columns):
            model_names += outputs.values()
        else:
            model_names.append(name)
    return model_names


def _complete_roles(table: Table, request: Request, reading: _Reading) -> Roles:
    """Return the roles with the models, their bounds, the ignored columns and the scan."""
    roles, selection, quantile_columns = reading
    models = selection.models
    ignored = selection.ignored
    if not roles.has_classes and request.levels in ("any", "needed"):
        kind, models = quantile_columns.add_bounds(models)
        roles = replace(roles, kind=kind)
        ignored |= dict.fromkeys(quantile_columns.columns, str(ColumnKind.BOUND))
        ignored |= quantile_columns.ignored
    used = {*get_output_columns(models), *roles.keys}
    ignored = {name: reason for name, reason in ignored.items() if name not in used}
    columns = [
        {LABEL: next(iter(outputs.values()))} if roles.has_labels else outputs
        for outputs in models.values()
    ]
    roles = replace(
        roles, models=tuple(models), columns=tuple(columns), ignored=roles.ignored | ignored
    )
    roles = add_cluster_candidates(roles, table, request, roles.model_columns)
    return choose_scanned(table, roles, request, roles.model_columns)


def _create_no_models_error(
    table: Table, roles: Roles, ignored: Mapping[str, str], ambiguities: Ambiguities
) -> InputError:
    if ambiguities.problems:
        return InputError(
            f"{ambiguities.problems[0]} Name one with --actual, and the predictions with --model. "
            f"The columns are {quoted(table.columns)}."
        )
    role = "predicted labels" if roles.has_labels else "predictions"
    sentences = [f"No column of {role} was found in {table.name}."]
    if reasons := [
        f"{name!r} ({reason})" for name, reason in (roles.ignored | dict(ignored)).items()
    ]:
        sentences.append(f"Left out: {listed(reasons)}.")
    sentences.append("Name one with --model, or give one more file for each model.")
    if TEXT in ignored.values():
        sentences.append(f"For class labels, pass {option('kind', 'label')}.")
    if DURATIONS in ignored.values():
        sentences.append(f"Durations are not scored. {DURATION_ADVICE}")
    return InputError(" ".join(sentences))
