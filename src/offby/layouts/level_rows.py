"""Tables with a row for each quantile: find their levels, their models and their ids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from offby.batch import Floats, Integers
from offby.errors import InputError, option
from offby.files.base import SAMPLE_ROWS
from offby.files.headers import key_text
from offby.files.table import Table
from offby.inputs.levels import read_levels
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES
from offby.keys.codes import encode_keys
from offby.layouts.in_memory import RewrittenTable, read_frame
from offby.layouts.reshaped import ReshapedTable
from offby.layouts.whole_table import WholeTable
from offby.schema.sample import is_label, to_floats
from offby.wording import listed

_LEVEL_NAMES = ("quantile_level", "quantile", "output_type_id")
_MAX_LEVEL_COUNT = 200
_MODEL_COLUMN = "model"
_PREDICTION_COLUMN = "prediction"


def find_level_column(table: Table, request: Request) -> str | None:
    """Return the column that holds each row's quantile level, or None."""
    if isinstance(request.quantiles, str) and not request.quantiles.lstrip()[:1].isdigit():
        return names.resolve_name(request.quantiles, table.columns, "--quantiles", table.name)
    if request.levels == "none":
        return None
    for name in names.named_like(_LEVEL_NAMES, table.columns):
        values = to_floats(table.sample()[name].cast(pl.String).str.replace(",", "."))
        values = values[np.isfinite(values)]
        if request.levels == "needed" or (len(values) and _are_levels(table, name, values)):
            return name
    return None


def _are_levels(table: Table, name: str, values: Floats) -> bool:
    distinct_count = len(set(values))
    are_fractions = bool(((values > 0) & (values < 1)).all()) and distinct_count < _MAX_LEVEL_COUNT
    if names.simplify_name(name) != "quantile":
        return are_fractions or 2 * distinct_count <= len(values)
    # `quantile` may be a feature, such as an income's. With levels, each actual value repeats.
    sample = table.sample()
    actual_columns = names.named_like(names.ACTUAL_NAMES, table.columns)[:1]
    if are_fractions and actual_columns and sample.height < SAMPLE_ROWS:
        return 2 * sample[actual_columns].n_unique() <= sample.height
    return are_fractions


def assign_long_columns(reshaped: ReshapedTable) -> ReshapedTable:
    """Return a table with a row for each quantile as a long table, with `request.long` set."""
    table = reshaped.table
    request = replace(reshaped.request, kind="number")
    if request.long is not None:
        return replace(reshaped, request=request)
    model_column = next(filter(names.is_model_label_name, table.columns), None)
    used_columns = (reshaped.level_column, request.actual, request.weight)
    unused_columns = [name for name in table.columns if name not in used_columns]
    numeric_columns = [
        name
        for name in unused_columns
        if table.sample()[name].dtype.is_numeric()
        and not (names.kind_of(name) or names.suggests_actual(name))
        and name not in (names_in(request.id) or ())
    ]
    prediction_columns = find_prediction_columns(numeric_columns)
    if model_column and len(prediction_columns) == 1:
        return replace(reshaped, request=replace(request, long=(model_column, *prediction_columns)))
    if model_column or not (numeric_columns or request.models):
        example = option("long", model_column or "model", "value")
        raise InputError(
            f"{table.name} has a row for each quantile, with its level in "
            f"{reshaped.level_column!r}. Name the columns of models and predictions, as in "
            f"{example}."
        )
    named_columns = [
        names.resolve_name(name, unused_columns, "--model", table.name)
        for name in names_in(request.models) or ()
    ]
    melted = _melt_models(table, named_columns or prediction_columns or numeric_columns)
    request = replace(request, models=None, long=(_MODEL_COLUMN, _PREDICTION_COLUMN))
    return replace(reshaped, table=melted, request=request)


def find_prediction_columns(columns: Sequence[str]) -> list[str]:
    """Return the columns that are named like predictions, or else `value`."""
    predictions = [n for n in columns if names.is_prediction_name(n) and not names.kind_of(n)]
    return predictions or names.named_like(["value"], columns)


def _melt_models(table: Table, model_columns: Sequence[str]) -> Table:
    """Return `table` with a row for each model in place of a column for each."""
    frame, rows = read_frame(table, model_columns)
    keys = frame.drop(model_columns)
    blocks = [
        keys.with_columns(frame[name].alias(_PREDICTION_COLUMN), pl.lit(name).alias(_MODEL_COLUMN))
        for name in model_columns
    ]
    return RewrittenTable(table, pl.concat(blocks), np.tile(rows, len(blocks)))


def encode_levels(data: WholeTable, column: str) -> tuple[list[float], Integers]:
    """Return the levels in `column` in ascending order, and each row's index among them."""
    codes = encode_keys(data.keys[[column]])
    texts = key_text(data.keys[column][codes.example])
    distinct_levels = []
    for row_index, text in zip(codes.example.tolist(), texts, strict=True):
        try:
            level = float((text or "").replace(",", "."))
        except ValueError:
            raise InputError(
                f"{data.locate_cell(row_index, column)} is "
                f"{'empty' if text is None else repr(text)}, which is no level. Keep only the rows "
                "of quantiles, as with --where."
            ) from None
        if not 0 < level < 1:  # locating a cell may read a file again
            read_levels(level, data.locate_cell(row_index, column))
        distinct_levels += read_levels(level)
    levels, indices = np.unique(distinct_levels, return_inverse=True)
    return levels.tolist(), indices[codes.of_row]


def list_id_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Return the ids among `columns`, where each label or code says what is forecast."""
    sample = table.sample()

    def is_id(column: pl.Series) -> bool:
        if names.is_obvious_id(column.name) or column.dtype in TEXT_TYPES:
            return True
        has_role = names.kind_of(column.name) or names.is_measure_name(column.name)
        return not has_role and is_label(column) and 2 * column.n_unique() <= sample.height

    return [name for name in columns if is_id(sample[name])]


def select_usual_levels(levels: Sequence[float], rows: Integers) -> dict[float, Integers]:
    """Return a model's row indices at each level that over half of its forecasts have.

    `rows` has the shape [level, forecast], with -1 where there is no row.
    """
    forecast_count = np.count_nonzero(rows.max(axis=0) >= 0)
    return {
        level: level_rows
        for level, level_rows in zip(levels, rows, strict=True)
        if 2 * np.count_nonzero(level_rows >= 0) > forecast_count
    }


def describe_uneven_levels(levels: Sequence[float], rows: Integers) -> list[str]:
    """Return a note if some forecasts lack a level. `rows` is [model, level, forecast]."""
    is_present = rows >= 0
    level_counts = is_present.sum(axis=2)
    forecast_counts = is_present.any(axis=1).sum(axis=1)
    is_uneven = ((level_counts > 0) & (level_counts < forecast_counts[:, None])).any(axis=0)
    if not is_uneven.any():
        return []
    uneven_levels = listed(np.array(levels)[is_uneven].tolist(), 5, "or")
    return [f"Only some of a model's forecasts have the level {uneven_levels}."]
