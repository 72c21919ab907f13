"""Convert pandas columns whose index holds the ids to tables that are matched on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from offby.alignment import column_labels, is_pandas
from offby.errors import InputError
from offby.inputs.models import get_series_name
from offby.inputs.request import Request, names_in
from offby.keys.names import matching_names


def convert_indexed(data: Any, request: Request) -> tuple[Any, Request]:
    """A Series or one-column frame is a table if `id` names its index, and else an array."""
    ids = names_in(request.id) or ()
    if _is_indexed_by(data, ids):
        data = data.to_frame(get_series_name(data) or "actual") if data.ndim == 1 else data
        if request.actual is None:
            request = replace(request, actual=str(data.columns[0]))

    def convert_to_table(values: Any) -> Any:
        if not _is_indexed_by(values, ids) or (is_pandas(data) and data.index.equals(values.index)):
            _validate_index_order(data, values)
            return values
        frame = values.to_frame() if values.ndim == 1 else values
        return frame.set_axis(["prediction"], axis=1).reset_index()

    for values in (request.actual, request.weight, request.by, request.cluster, request.time):
        _validate_index_order(data, values)
    models = request.models
    if isinstance(models, Mapping):
        if any(map(is_pandas, models.values())):
            models = {name: convert_to_table(values) for name, values in models.items()}
    elif is_pandas(models) and models.shape[1:] > (1,):
        if _has_levels(models, ids):
            models = {name: convert_to_table(models[name]) for name in models.columns}
        else:
            _validate_index_order(data, models)
    elif (table := convert_to_table(models)) is not models:
        name = get_series_name(models) if models.ndim == 1 else str(models.columns[0])
        models = {name or "model": table}
    return data, replace(request, models=models)


def _is_indexed_by(values: Any, ids: tuple[str, ...]) -> bool:
    return is_pandas(values) and values.shape[1:] in ((), (1,)) and _has_levels(values, ids)


def _has_levels(values: Any, ids: tuple[str, ...]) -> bool:
    levels = [str(name) for name in values.index.names if name is not None]
    return bool(ids) and all(matching_names(name, levels) for name in ids)


def _validate_index_order(data: Any, values: Any) -> None:
    """An index that is named after a column of the frame must not contradict that column."""
    if not is_pandas(values) or getattr(data, "shape", ())[:1] != (len(values),):
        return
    if is_pandas(data) and data.index.equals(values.index):
        return
    for name in values.index.names:
        if name in column_labels(data):
            labels = values.index.get_level_values(name)
            if not np.array_equal(labels.to_numpy(), np.asarray(data[name])):
                raise InputError(
                    f"The index {name!r} of a pandas input differs from the frame's column "
                    f"{name!r}, so their rows may not be the same observations. Match predictions "
                    f"on it with id={name!r} and others with .reindex(), or go by position with "
                    ".to_numpy()."
                )
