"""Resolve the keywords that name columns, such as `by` and `models`."""

from __future__ import annotations

from collections.abc import Mapping

from offby.batch import VALUE
from offby.errors import InputError, option
from offby.files.headers import key_text
from offby.files.table import Table, refusal
from offby.inputs.levels import read_levels
from offby.inputs.request import Request, names_in
from offby.inputs.value_types import infer_value_type, may_be_classes
from offby.keys import names
from offby.schema.actual_column import find_named_actuals
from offby.schema.probability_columns import Outputs, ProbabilityColumns
from offby.schema.quantile_columns import QuantileColumns
from offby.wording import listed


def resolve_columns(value: object, flag: str, table: Table) -> tuple[str, ...]:
    """Return the columns that the value of the option `flag` names, each once."""
    columns = (_resolve_name(name, flag, table) for name in _require_names(value, flag))
    return tuple(dict.fromkeys(columns))


def resolve_column(value: object, flag: str, table: Table) -> str | None:
    columns = resolve_columns(value, flag, table)
    if len(columns) > 1:
        raise refusal(f"{flag} takes one column, but got {listed(columns)}.")
    return columns[0] if columns else None


def is_disabled(value: object, table: Table) -> bool:
    """Return whether `value` is False, or is `none` where no column has that name."""
    is_none = [name.strip().lower() for name in names_in(value) or ()] == ["none"]
    return value is False or (is_none and not names.matching_names("none", table.columns))


def _resolve_name(name: str, flag: str, table: Table) -> str:
    # A saved index may match rows. In any other role, no output could say which column it was.
    if not name.strip() and not (flag == "--id" and "" in table.columns):
        fix = "Give the unnamed column a header." if "" in table.columns else "Name a column."
        raise InputError(f"{flag} got an empty name. {fix}")
    return names.resolve_name(name, table.columns, flag, table.name)


def _require_names(value: object, flag: str) -> tuple[str, ...]:
    column_names = names_in(value)
    if column_names is None:
        raise refusal(
            f"{flag} must name columns here, but is of type {type(value).__name__}. "
            "Arrays go only with arrays or a frame in memory; otherwise add them as columns."
        )
    return column_names


def find_actual_classes(table: Table, request: Request) -> str | None:
    """Return the actual column if the predictions may be probabilities of its values."""
    if request.kind in ("number", "label"):
        return None
    actual = resolve_column(request.actual, "--actual", table)
    matches = [actual] if actual else find_named_actuals(table, table.columns)
    if len(matches) != 1:
        return None
    actual_type = infer_value_type(table.sample()[matches[0]])
    return matches[0] if may_be_classes(request.kind, actual_type) else None


def find_probability_columns(table: Table, request: Request) -> ProbabilityColumns | None:
    actual = find_actual_classes(table, request)
    if actual is None:
        return None
    return ProbabilityColumns(table, [n for n in table.columns if n != actual], table, actual)


def resolve_models(table: Table, request: Request) -> dict[str, Outputs]:
    """Return the outputs of each model in `request.models`."""
    specs = request.models
    if not isinstance(specs, Mapping):
        specs = {name: name for name in _require_names(specs, "--model")}
    if not specs:
        return {}
    probability_columns = find_probability_columns(table, request)
    quantile_columns = QuantileColumns(table, table.columns, request)
    models = {}
    for model, spec in specs.items():
        if request.levels == "needed" and not isinstance(spec, str):
            outputs = _resolve_quantiles(spec, table, request)
        else:
            outputs = quantile_columns.find_model(spec) or resolve_outputs(
                spec, table, probability_columns
            )
        is_column = spec is model and names.matching_names(model, table.columns)
        models[next(iter(outputs.values())) if is_column else str(model)] = outputs
    if probability_columns and not isinstance(request.models, Mapping):
        # The columns of all classes, listed one by one, are one model.
        for model, outputs in probability_columns.get_models().items():
            if models.keys() >= set(outputs.values()):
                for column in outputs.values():
                    del models[column]
                models[model] = outputs
    return models


def resolve_outputs(
    spec: object, table: Table, probability_columns: ProbabilityColumns | None
) -> Outputs:
    """Return one model's outputs, from a name, a list of names or a mapping from class to name."""
    if probability_columns is None:
        if isinstance(spec, Mapping):
            raise InputError(
                "A column for each class goes with probabilities, and with actual labels."
            )
        return {VALUE: _resolve_model_column(spec, table)}
    if isinstance(spec, Mapping):
        return {label: _resolve_output(name, table) for label, name in spec.items()}
    if len(columns := names_in(spec) or ()) > 1:
        return probability_columns.get_list_outputs([_resolve_output(n, table) for n in columns])
    is_alias = isinstance(spec, str) and not names.matching_names(spec, table.columns)
    if is_alias and (outputs := probability_columns.find_model(str(spec))):
        return outputs
    return probability_columns.get_column_outputs(_resolve_model_column(spec, table))


def _resolve_quantiles(spec: object, table: Table, request: Request) -> Outputs:
    """`spec` maps levels to columns, or lists the columns in the order of `request.quantiles`."""
    if isinstance(spec, Mapping):
        columns = [_resolve_output(name, table) for name in spec.values()]
        return dict(zip(read_levels(list(spec), "--model"), columns, strict=True))
    assert isinstance(spec, list | tuple)
    columns = [_resolve_output(name, table) for name in spec]
    levels = read_levels(request.quantiles)
    if len(levels) != len(columns):
        raise InputError(
            f"There are {len(levels)} levels, but {len(columns)} columns: {listed(columns)}."
        )
    return dict(zip(levels, columns, strict=True))


def _resolve_output(name: object, table: Table) -> str:
    if not isinstance(name, str):
        raise InputError(f"Beside a table, name a column for each class; got {name!r:.60}.")
    return names.resolve_name(name, table.columns, "--model", table.name)


def _resolve_model_column(spec: object, table: Table) -> str:
    (name,) = _require_names(spec, "--model") or ("",)
    if label_column := find_column_with_model(table, name):
        raise refusal(
            f"{name!r} is no column of {table.name}, but a value in its column {label_column!r}. "
            f"For one row per model, pass {option('long', label_column, 'PREDICTION')} with the "
            "name of the column of predictions."
        )
    return _resolve_name(name, "--model", table)


def find_column_with_model(table: Table, model: str) -> str | None:
    """Return the column of model names that contains `model`, unless `model` is a column."""
    if names.matching_names(model, table.columns):
        return None
    label_columns = filter(names.is_model_label_name, table.columns)
    return next((name for name in label_columns if model in key_text(table.sample()[name])), None)
