"""Flatten two-dimensional actual values and predictions, so that each column is a segment."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from offby.alignment import column_labels
from offby.arrays import check_aligned, numbers
from offby.errors import InputError
from offby.inputs.request import Request, is_off
from offby.keys import names


def is_multioutput(data: Any, request: Request) -> bool:
    """Return whether `data` is a matrix of actual values, and not a table with roles."""
    shape = _get_shape(data)
    if len(shape) != 2 or shape[1] < 2 or request.kind not in ("any", "number"):
        return False
    names_columns = any(value is not None for value in (request.actual, request.id, request.long))
    if request.levels == "needed" or names_columns or request.models is None:
        return False
    predictions = list(_get_models(request).values())
    if not predictions:
        return False
    if not hasattr(type(data), "columns"):
        return True
    are_frames = any(hasattr(type(values), "columns") for values in predictions)
    have_same_shape = all(_get_shape(values) == shape for values in predictions)
    return have_same_shape and _has_only_outputs(data, are_frames)


def _get_models(request: Request) -> Mapping[Any, Any]:
    return request.models if isinstance(request.models, Mapping) else {"model": request.models}


def _get_shape(values: Any) -> tuple[int, ...]:
    """Return the shape of nested lists or of an array in memory, and otherwise ()."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], list | tuple):
        return len(values), len(values[0])
    is_in_memory = hasattr(type(values), "__array__") and "duckdb" not in type(values).__module__
    shape = getattr(values, "shape", ()) if is_in_memory else ()
    return shape if all(isinstance(size, int) for size in shape) else ()


def _has_only_outputs(frame: Any, is_beside_frames: bool) -> bool:
    """With an id or a column of actual values among its columns, a frame is a table."""
    labels = column_labels(frame)
    column_names = list(map(str, labels))
    has_id = any(map(names.is_obvious_id, column_names))
    if has_id or names.named_like(names.ACTUAL_NAMES, column_names):
        return False
    dtype_kinds = {np.asarray(frame[label]).dtype.kind for label in labels}
    return dtype_kinds <= set("f" if is_beside_frames else "fiu")


def flatten_outputs(data: Any, request: Request) -> tuple[Any, Request]:
    """Return one row for each cell of `data`. The cells of one row are a cluster."""
    models = _get_models(request)
    arguments = {"the actual values": data} | {f"model {name!r}": models[name] for name in models}
    y, *matrices = (numbers(values, name) for name, values in arguments.items())
    check_aligned(arguments)
    predictions = dict(zip(models, matrices, strict=True))
    for name, matrix in predictions.items():
        if matrix.shape != y.shape:
            raise InputError(
                f"The actual values have shape {y.shape}, and model {name!r} {matrix.shape}."
            )
    if request.kind == "any" and np.isin(y, (0, 1)).all():
        raise InputError(
            "The actual values are columns of 0 and 1. Several labels at once are not scored: "
            "compare one column at a time."
        )
    if request.train is not None:
        raise InputError(
            "--train does not go with actual values in two dimensions. Use a table of series."
        )
    row_count, column_count = y.shape

    def repeat_for_cells(values: Any) -> Any:
        if isinstance(values, Mapping):
            return {name: repeat_for_cells(item) for name, item in values.items()}
        if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != row_count:
            return values
        array = np.asarray(values)
        return array.ravel() if array.shape == y.shape else array.repeat(column_count)

    segments = {}
    if isinstance(request.by, Mapping):
        segments = repeat_for_cells(request.by)
    elif request.by is not None and not is_off(request.by):
        segments["segment"] = repeat_for_cells(request.by)
    labels = np.array(column_labels(data) or range(1, column_count + 1))
    cluster = {"row": np.arange(1, row_count + 1)} if request.cluster is None else request.cluster
    return y.ravel(), replace(
        request,
        kind="number",
        models={name: matrix.ravel() for name, matrix in predictions.items()},
        by=segments | {"column": np.tile(labels, row_count)},
        cluster=repeat_for_cells(cluster),
        weight=repeat_for_cells(request.weight),
        time=repeat_for_cells(request.time),
    )
