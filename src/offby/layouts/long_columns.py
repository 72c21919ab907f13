"""Resolve the columns of a long table and infer its roles, before any row is pivoted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from offby.batch import VALUE, Roles
from offby.errors import InputError, option
from offby.files.table import Table
from offby.inputs.ids import id_options
from offby.inputs.request import Request, names_in
from offby.keys.names import is_obvious_id, matching_names, resolve_name
from offby.layouts.level_rows import list_id_columns
from offby.layouts.reshaped import ReshapedTable
from offby.schema.dependence import add_cluster_candidates
from offby.schema.keywords import find_probability_columns, resolve_outputs
from offby.schema.prediction_kind import resolve_kind
from offby.schema.probability_columns import Outputs
from offby.schema.quantile_columns import QuantileColumns
from offby.schema.row_roles import choose_row_roles
from offby.schema.scan_columns import choose_scanned


@dataclass(frozen=True)
class LongColumns:
    """The columns of a long table that are pivoted to one column per model and output."""

    model: str
    outputs: Outputs
    output_key: str | None  # holds each row's quantile level or class

    @property
    def predictions(self) -> list[str]:
        return list(self.outputs.values())

    @property
    def keys(self) -> list[str]:
        return [self.model] if self.output_key is None else [self.model, self.output_key]

    @property
    def all(self) -> list[str]:
        return [*self.keys, *self.predictions]


def infer_long_roles(reshaped: ReshapedTable) -> tuple[LongColumns, Roles]:
    """Return the columns to pivot, and the roles of the others."""
    table, request = reshaped.table, reshaped.request
    model_column, outputs = _resolve_long(table, request)
    output_key = reshaped.level_column or reshaped.class_column
    if output_key is None and list(outputs) == [VALUE] and request.levels in ("any", "needed"):
        quantile_columns = QuantileColumns(table, table.columns, request)
        outputs = quantile_columns.add_bounds({model_column: outputs})[1][model_column]
    columns = LongColumns(model_column, outputs, output_key)
    roles = choose_row_roles(table, request, columns.all)
    if reshaped.class_column:
        roles = replace(roles, kind="probability")
    else:
        roles = resolve_kind(roles, table, request, [(table, outputs)])
    if not names_in(request.id):
        roles = replace(roles, id=_infer_ids(reshaped, _list_other_columns(table, columns, roles)))
    if not roles.id:
        raise InputError(
            f"Which rows of {table.name} are the same observation? "
            f"{format_id_advice(table, columns, roles)}"
        )
    if model_column in roles.keys:
        raise InputError(
            f"Column {model_column!r} names the models, so it cannot play another role too."
        )
    if reshaped.level_column:
        roles = replace(roles, kind="quantile")
    roles = add_cluster_candidates(roles, table, request, columns.all)
    return columns, choose_scanned(table, roles, request, columns.all)


def _list_other_columns(table: Table, columns: LongColumns, roles: Roles) -> list[str]:
    used_columns = (*columns.all, roles.actual, roles.weight)
    return [name for name in table.columns if name not in used_columns]


def _infer_ids(reshaped: ReshapedTable, columns: Sequence[str]) -> tuple[str, ...]:
    if reshaped.id_columns:
        return tuple(name for name in reshaped.id_columns if name in columns)
    sample = reshaped.table.sample()
    columns = [name for name in columns if sample[name].dtype != pl.Null]
    if reshaped.level_column:
        return tuple(list_id_columns(reshaped.table, columns))
    return tuple(filter(is_obvious_id, columns))


def _resolve_long(table: Table, request: Request) -> tuple[str, Outputs]:
    """Return the column of model names, and the prediction column or one for each class."""
    long = request.long
    probability_columns = find_probability_columns(table, request)
    is_pair = isinstance(long, list | tuple) and len(long) == 2 and isinstance(long[0], str)
    if probability_columns and is_pair:
        model_name, prediction = long
        if (
            not isinstance(prediction, str)
            or probability_columns.find_model(prediction)
            or matching_names(prediction, table.columns)
        ):
            model_column = resolve_name(model_name, table.columns, "--long", table.name)
            return model_column, resolve_outputs(prediction, table, probability_columns)
    columns = [resolve_name(n, table.columns, "--long", table.name) for n in names_in(long) or ()]
    if len(columns) != 2 or columns[0] == columns[1]:
        raise InputError(
            "--long takes two columns: the one that names the model, then the one with its "
            f"predictions, as in {option('long', 'model', 'predicted')}. It got {long!r}."
        )
    return columns[0], {VALUE: columns[1]}


def format_id_advice(table: Table, columns: LongColumns, roles: Roles) -> str:
    unused = [name for name in _list_other_columns(table, columns, roles) if name not in roles.id]
    if not unused:
        return "Each model needs one row for each observation, and a column that identifies it."
    return (
        "Each model needs one row for each observation. Pass every column that identifies one, "
        f"choosing from {id_options([*roles.id, *unused])}."
    )
