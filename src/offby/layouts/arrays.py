"""Open actual values and predictions that are given as arrays and paired by position."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from offby.alignment import column_labels, telling_index
from offby.arrays import check_aligned, vector
from offby.batch import (
    LABEL,
    VALUE,
    Batch,
    Column,
    PredictionKind,
    ReadingNotes,
    Roles,
    Source,
    single_batch,
)
from offby.errors import InputError
from offby.forking import check_polars_runs, polars_runs
from offby.inputs.label_arrays import categories_in, chance_outputs, label_column
from offby.inputs.levels import format_label, parse_quantile_frame, quantile_outputs
from offby.inputs.models import is_probability_matrix, name_models
from offby.inputs.request import ARRAYS, KEY_ROLES, Request, is_off
from offby.inputs.value_types import ValueType, decide_kind, infer_value_type, may_be_classes
from offby.layouts.registry import LayoutMatch, match_layout


def open_arrays(actual: Any, request: Request) -> Source:
    """Return a source with one batch that views the arrays. Only keys require Polars."""
    _validate_no_column_options(request)
    actual_type = (
        ValueType.OTHER if request.kind == "number" else infer_value_type(actual, request.kind)
    )
    models = _collect_models(actual, actual_type, request)
    if actual_type is ValueType.OTHER and request.kind == "any" and _has_class_columns(models):
        # Beside a column for each class, text such as "0" is a label.
        actual_type = infer_value_type(actual, "classes")
    kind, has_quantiles = _infer_kind(actual_type, models, request)
    has_classes = kind in ("label", "probability")
    actual_name = "the actual labels" if has_classes else "the actual values"
    predictions = {f"model {name!r}": values for name, values in models.items()}
    y = label_column(actual, actual_name) if has_classes else vector(actual, actual_name)
    predicted = [
        _read_quantiles(kind, values, name, request)
        if has_quantiles
        else _read_outputs(kind, values, name)
        for name, values in predictions.items()
    ]
    arguments = {actual_name: actual} | predictions
    categories = categories_in(arguments.values()) if has_classes else ()
    arguments = {name: _get_first_column(values) for name, values in arguments.items()}
    weight = None
    if request.weight is not None:
        arguments["the weights"] = _require_array(request.weight, "weight")
        weight = vector(request.weight, "the weights")
    roles = Roles("actual", tuple(models), None if weight is None else "weight", kind=kind)
    roles, keys = _read_keys(roles, arguments, request)
    batch = Batch(y, predicted, _format_location, weight, keys)
    source = single_batch(
        ARRAYS, roles, batch, ReadingNotes(_describe_layouts(models) if has_quantiles else [], {})
    )
    return replace(source, classes=replace(source.classes, categories=categories))


def _validate_no_column_options(request: Request) -> None:
    for keyword in ("actual", "long", "where"):
        if getattr(request, keyword) is not None:
            raise InputError(
                f"`{keyword}` names columns of a table, but the first argument is an array. "
                "Pass the predictions as arrays too, or pass a frame or a file."
            )
    if request.scans_all:
        raise InputError(
            "scan=True looks in a table's other columns, but the first argument is an array. "
            "Pass the columns too, as in scan={'region': regions}."
        )


def _collect_models(actual: Any, actual_type: ValueType, request: Request) -> dict[str, Any]:
    """Return the predictions by model. A frame of probabilities or quantiles is one model."""
    has_probabilities = (
        may_be_classes(request.kind, actual_type)
        and hasattr(actual, "__len__")
        and is_probability_matrix(request.models, len(actual))
    )
    has_quantiles = request.levels != "none" and (
        parse_quantile_frame(request.models) is not None
        or (request.quantiles is not None and not isinstance(request.models, Mapping))
    )
    if has_probabilities or has_quantiles:
        return {"model": request.models}
    if match := _match_frame(request.models):
        match.validate_no_sample_columns("the frame")
    models = name_models(request.models)
    for name, values in models.items():
        if isinstance(values, str):
            raise InputError(
                f"The predictions of model {name!r} are the text {values!r}, but the actual values "
                "are an array. Pass arrays for both, or a frame or file of actual values and --id."
            )
    return models


def _infer_kind(
    actual_type: ValueType, models: Mapping[str, Any], request: Request
) -> tuple[PredictionKind, bool]:
    """Return the prediction type, and whether the models have quantiles (beside points or not)."""
    frames = [parse_quantile_frame(values, request.quantiles) for values in models.values()]
    if request.kind in ("any", "number") and all(frames):
        if all(frame and frame.point_label is not None for frame in frames):
            return "number", True
        if request.levels != "none":
            return "quantile", True
    if request.levels == "needed":
        return "quantile", True
    value_types = (infer_value_type(values, request.kind) for values in models.values())
    return decide_kind(request.kind, actual_type, value_types), False


def _has_class_columns(models: dict[str, Any]) -> bool:
    return any(
        getattr(values, "ndim", 2) == 2 and infer_value_type(values) is ValueType.PER_CLASS
        for values in models.values()
    )


def _describe_layouts(models: Mapping[str, Any]) -> list[str]:
    """Return a note for each known layout that the models' frames have."""
    matches = [_match_frame(values) for values in models.values()]
    return list(dict.fromkeys(match.note for match in matches if match))


def _match_frame(values: Any) -> LayoutMatch | None:
    labels = column_labels(values)
    return match_layout(list(map(format_label, labels))) if labels else None


def _read_quantiles(
    kind: PredictionKind, values: Any, name: str, request: Request
) -> Mapping[Any, Column]:
    if kind == "quantile":
        return quantile_outputs(values, request.quantiles, name)
    frame = parse_quantile_frame(values, request.quantiles)
    assert frame is not None
    outputs: dict[Any, Column] = {VALUE: vector(values[frame.point_label], name)}
    if request.levels in ("any", "needed"):
        outputs.update(quantile_outputs(values, request.quantiles, name))
    return outputs


def _read_outputs(kind: PredictionKind, values: object, name: str) -> Mapping[Any, Column]:
    if kind == "probability":
        return chance_outputs(values, name)
    if kind == "label":
        return {LABEL: label_column(values, name)}
    return {VALUE: vector(values, name)}


def _read_keys(roles: Roles, arguments: dict[str, object], request: Request) -> tuple[Roles, Any]:
    """Check that all `arguments` align, and return the roles with their frame of keys, or None."""
    key_arrays = {
        role: _require_array(value, role)
        for role in KEY_ROLES
        if (value := getattr(request, role)) is not None and not is_off(value)
    }
    keys = None
    if key_arrays:
        check_polars_runs()
        from offby.layouts.array_keys import read_keys

        roles, keys = read_keys(roles, key_arrays, arguments)
    else:
        check_aligned(arguments)
    index = telling_index(arguments.values())
    if index is not None and polars_runs():
        from offby.layouts.array_keys import add_index_keys

        roles, keys = add_index_keys(index, roles, keys, request)
    return roles, keys


def _get_first_column(values: Any) -> Any:
    """Outputs are matched by name, so one column suffices to check the alignment of rows."""
    if isinstance(values, Mapping):
        return next(iter(values.values()))
    labels = column_labels(values)
    return values[labels[0]] if len(labels) > 1 and hasattr(type(values), "columns") else values


def _require_array(value: object, keyword: str) -> object:
    if isinstance(value, str):
        raise InputError(
            f"`{keyword}` is the column name {value!r}, but the actual values are an array, "
            f"not a table. Pass `{keyword}` as an array of the same length."
        )
    return value


def _format_location(row: int, name: str) -> str:
    return f"row {row:,} of {name!r} (position {row - 1})"
