"""Reject predictive samples, whose draws would otherwise be scored as point predictions."""

from collections.abc import Sequence

import polars as pl

from offby.files.table import Table
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.layouts.sample_error import create_samples_error
from offby.schema.actual_column import find_named_actuals
from offby.schema.keywords import resolve_column
from offby.schema.stacking import select_key_columns


def validate_no_samples(table: Table, request: Request) -> None:
    """Raise InputError if a column numbers several draws of each observation.

    `sample_id` often identifies an observation instead, so the values decide. A column that the
    user passes as `id` is not checked.
    """
    long = request.long if isinstance(request.long, list | tuple) else ()
    model_columns = names.matching_names(str(long[0]), table.columns) if long else []
    model_columns = model_columns or list(filter(names.is_model_label_name, table.columns))
    draw_columns = list(filter(names.is_draw_name, table.columns))
    if model_columns:  # in a wide table, a column `sample` numbers repeated runs
        draw_columns += names.named_like(["sample"], table.columns)
    if not draw_columns or request.kind not in ("any", "number"):
        return
    named_actual = resolve_column(request.actual, "--actual", table)
    actual_columns = [named_actual] if named_actual else find_named_actuals(table, table.columns)
    sample = table.sample()
    if len(actual_columns) != 1 or not sample[actual_columns[0]].dtype.is_numeric():
        return
    named_columns = [*actual_columns, *model_columns, *(names_in(request.id) or ())]
    for column in draw_columns:
        if names.matching_names(column, named_columns) or sample[column].is_unique().all():
            continue
        id_columns = select_key_columns(table, [column, *actual_columns, *model_columns])
        rows = _read_keys(table, [column, *actual_columns, *model_columns, *id_columns])
        if _is_draw_index(rows, column, actual_columns[0], model_columns, id_columns):
            raise create_samples_error(
                table.name,
                f"column {column!r} numbers several draws for each observation",
                f" If each row is an observation of its own, include {column!r} in --id.",
            )


def _read_keys(table: Table, columns: list[str]) -> pl.DataFrame:
    """Return `columns` for all rows, or for the first rows if `table` can be read only once."""
    if not table.replayable:
        return table.sample()[columns]
    return pl.concat([chunk.raw_keys for chunk in table.read([], columns)], how="vertical_relaxed")


def _is_draw_index(
    rows: pl.DataFrame,
    column: str,
    actual_column: str,
    model_columns: Sequence[str],
    id_columns: Sequence[str],
) -> bool:
    """Return whether the values of `column` recur across observations and repeat each of them."""
    rows = rows.drop_nulls([column, actual_column])
    if rows.is_empty() or rows[actual_column].n_unique() <= 2:
        return False  # two actual values are classes, which repeat anyway
    if rows.n_unique([column, actual_column]) < 2 * rows[column].n_unique():
        return False  # the column determines the actual value, so it is an id
    group_columns = list(dict.fromkeys([*model_columns, *id_columns, actual_column]))
    draw_count = pl.col(column).n_unique()
    groups = rows.group_by(group_columns).agg(counts=pl.struct(draws=draw_count, rows=pl.len()))
    counts = groups["counts"].struct.unnest()
    if 2 * (counts["draws"] > 1).sum() <= counts.height:
        return False
    if id_columns and rows.n_unique([*model_columns, *id_columns]) == groups.height:
        return True
    # Without complete ids, observations with equal actual values form one group.
    has_all_draws = counts["draws"] == rows[column].n_unique()
    return bool(has_all_draws.any() and (counts["rows"] % counts["draws"] == 0).all())
