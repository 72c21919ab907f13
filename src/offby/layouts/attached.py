"""Attach the arrays that are passed beside a frame to it, as more columns."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from offby.errors import InputError
from offby.files import spread
from offby.files.opening import is_path, is_table
from offby.files.table import Chunk, Table
from offby.inputs.label_arrays import chance_outputs
from offby.inputs.levels import parse_quantile_frame, quantile_outputs
from offby.inputs.model_files import ModelFiles, model_names
from offby.inputs.models import get_series_name, is_probability_matrix, name_models
from offby.inputs.request import KEY_ROLES, Request, is_file, names_columns, names_in
from offby.inputs.value_types import ValueType, infer_value_type
from offby.keys.names import matching_names
from offby.layouts.array_columns import ArrayColumns
from offby.layouts.views import TableView


def attach_arrays(table: Table, data: Any, request: Request) -> tuple[Table, Request]:
    """Return `table` with the arrays of `request` as columns, and a request that names them.

    `data` is what `table` was opened from.
    """
    request = _name_numbered_columns(table, request)
    is_dict = isinstance(data, Mapping)
    arguments = {f"column {name!r}": data[name] for name in data} if is_dict else {table.name: data}
    columns = ArrayColumns(table.columns, arguments)
    keywords: dict[str, Any] = {}
    if names_in(request.actual) is None:
        name = get_series_name(request.actual) or "actual"
        keywords["actual"] = _add_values(columns, name, request.actual, request)
    if names_in(request.weight) is None:
        name = get_series_name(request.weight) or "weight"
        keywords["weight"] = columns.add_numbers(name, request.weight)
    for role in KEY_ROLES:
        value = getattr(request, role)
        if names_in(value) is None or _is_label_list(value, table):
            keywords[role] = columns.add_keys(role, value)
    models = normalize_models(request.models, table)
    if names_in(models) is None and not isinstance(models, ModelFiles):
        models = {
            name: _add_model(columns, table, name, values, request)
            for name, values in name_models(models).items()
        }
    request = replace(request, models=models, **keywords)
    if not columns.series:
        return table, request
    if not is_dict and type(data).__name__ not in ("DataFrame", "Table", "RecordBatch"):
        raise InputError(
            f"{next(iter(columns.series))!r} is an array, which cannot be paired with the rows of "
            f"{table.name}. Name a column instead, or read the table into a frame first."
        )
    return _ExtendedTable(table, columns.to_table(table.name)), request


def _add_values(columns: ArrayColumns, name: str, values: object, request: Request) -> str:
    are_labels = request.kind == "label" or (
        request.kind != "number" and infer_value_type(values) in (ValueType.TEXT, ValueType.BOOLEAN)
    )
    return columns.add_labels(name, values) if are_labels else columns.add_numbers(name, values)


def _add_model(
    columns: ArrayColumns, table: Table, name: str, values: Any, request: Request
) -> Any:
    """Return the model's column, or one for each output. A name, path or table is unchanged."""
    if names_columns(values) or is_path(values) or _is_column_list(values, table):
        return values
    if request.levels == "needed" and (
        isinstance(values, Mapping | np.ndarray | list) or parse_quantile_frame(values)
    ):
        quantiles = quantile_outputs(values, request.quantiles, repr(name))
        return {q: columns.add_numbers(f"{name} {q}", quantiles[q]) for q in quantiles}
    if _has_class_columns(values, request):
        columns.arguments[f"model {name!r}"] = values
        probabilities = chance_outputs(values, repr(name))
        return {
            label: columns.add_numbers(f"{name} {index}", column)
            for index, (label, column) in enumerate(probabilities.items())
        }
    # A frame can hold ids, unless it has a single column.
    is_model_table = is_table(values) and tuple(getattr(values, "shape", ()))[1:] != (1,)
    return values if is_model_table else _add_values(columns, name, values, request)


def _has_class_columns(values: Any, request: Request) -> bool:
    if request.kind in ("number", "label") or isinstance(values, Mapping):
        return False
    if is_table(values):
        return is_probability_matrix(values)
    return infer_value_type(values, request.kind) is ValueType.PER_CLASS


def _name_numbered_columns(table: Table, request: Request) -> Request:
    """pandas allows integers as column names, as in `actual=0, models=[1, 2]`."""

    def convert_to_names(value: Any) -> Any:
        if type(value) is int:
            return str(value)
        if not isinstance(value, list) or len(value) == table.expected_rows:
            return value
        are_names = all(type(item) is int and str(item) in table.columns for item in value)
        return list(map(str, value)) if are_names else value

    roles = ("actual", "models", "weight", *KEY_ROLES)
    return replace(request, **{role: convert_to_names(getattr(request, role)) for role in roles})


def normalize_models(models: Any, table: Table) -> Any:
    """Return names in any collection, such as `frame.columns[2:]`, as a list, and files by name."""
    if is_path(models) and not isinstance(models, str):
        models = [models]
    if isinstance(models, str | Mapping) or not isinstance(models, Collection) or not len(models):
        return models
    if hasattr(type(models), "columns") or not all(map(is_path, models)):
        return models
    if any(matching_names(str(name), table.columns) or not is_file(name) for name in models):
        return [str(name) for name in models]
    return ModelFiles(zip(model_names(list(map(str, models))), models, strict=True))


def _is_column_list(value: object, table: Table) -> bool:
    """Return whether `value` lists the columns of one model's outputs, and not its labels."""
    items = names_in(value) or ()
    return (
        1 < len(items) == len(set(items))
        and all(matching_names(item, table.columns) for item in items)
        and len(items) != table.expected_rows
    )


def _is_label_list(value: object, table: Table) -> bool:
    """Return whether the list of text `value` has a label for each row, and not column names."""
    return (
        isinstance(value, list | tuple)
        and len(value) == table.expected_rows
        and not any(matching_names(name, table.columns) for name in value[:8])
    )


class _ExtendedTable(TableView):
    """A frame with the columns of `extra`, which has as many rows."""

    def __init__(self, table: Table, extra: Table) -> None:
        super().__init__(table)
        self._extra = extra
        self.columns += extra.columns
        height = min(table.sample().height, extra.sample().height)
        self._sample = table.sample().head(height).hstack(extra.sample().head(height))

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        if not set(columns) & set(self._extra.columns):
            return self.inner.spread(columns)
        return spread.draw_rows(chunk.raw_keys for chunk in self.read([], columns))

    def sample(self) -> pl.DataFrame:
        return self._sample

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        def select_names(table: Table, names: Sequence[str]) -> list[str]:
            return [name for name in names if name in table.columns]

        extra = self._extra
        extra_chunks = list(extra.read(select_names(extra, numbers), select_names(extra, keys)))
        extra_numbers = pl.concat([chunk.numbers for chunk in extra_chunks])
        extra_keys = pl.concat([chunk.raw_keys for chunk in extra_chunks])
        inner_numbers = select_names(self.inner, numbers)
        inner_keys = select_names(self.inner, keys)
        if not (inner_numbers or inner_keys):
            yield Chunk(extra_numbers, extra_keys, 1)
            return
        for chunk in self.inner.read(inner_numbers, inner_keys):
            height = max(chunk.numbers.height, chunk.raw_keys.height)
            rows = chunk.rows
            indices = slice(rows - 1, rows - 1 + height) if isinstance(rows, int) else rows - 1
            yield Chunk(
                pl.DataFrame([*chunk.numbers, *(column[indices] for column in extra_numbers)]),
                pl.DataFrame([*chunk.raw_keys, *(column[indices] for column in extra_keys)]),
                rows,
            )

    def where(self, row: int, column: str) -> str:
        return (self._extra if column in self._extra.columns else self.inner).where(row, column)
