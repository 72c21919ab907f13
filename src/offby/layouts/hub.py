"""Reduce a forecast hub's rows to one output type and one target, with their actual values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from offby.batch import Integers
from offby.errors import InputError, create_question
from offby.files.headers import key_text
from offby.files.table import Table, no_rows_error
from offby.inputs.ids import row_numbers
from offby.inputs.model_files import get_round_model
from offby.inputs.observed import Observed
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.layouts.in_memory import RewrittenTable
from offby.layouts.joined import (
    ObservedValues,
    list_target_columns,
    replace_na,
    validate_single_target,
)
from offby.layouts.registry import LayoutMatch, Role, match_layout
from offby.layouts.reshaped import ReshapedTable
from offby.layouts.sample_error import create_samples_error
from offby.schema.keywords import resolve_column
from offby.wording import listed, quoted

_POINT_TYPES = ("mean", "median", "point")
_SCORED_TYPES = ("quantile", *_POINT_TYPES)
_TARGET_FILES = ("oracle-output", "time-series")


@dataclass(frozen=True)
class _HubRows:
    frame: pl.DataFrame
    row_numbers: Integers
    skipped: dict[str, int]  # reason -> row count

    def filter(self, mask: pl.Series, reason: str) -> _HubRows:
        """Return the rows in `mask`, and count the others as skipped for `reason`."""
        if mask.all():
            return self
        skipped = self.skipped | {reason: int((~mask).sum())}
        return _HubRows(self.frame.filter(mask), self.row_numbers[mask.to_numpy()], skipped)


def match_hub(table: Table) -> LayoutMatch | None:
    """Return the layout of `table` if it is a forecast hub's."""
    match = match_layout(table.columns)
    return match if match and match.get_column(Role.OUTPUT_TYPE) else None


def reshape_hub(
    table: Table, match: LayoutMatch, request: Request, observed: Observed | None
) -> ReshapedTable:
    """Return the rows to score as a long table. `observed` holds an open table, if any."""
    model_column, prediction_column = _resolve_long_columns(table, match, request)
    type_column = match.get_columns(Role.OUTPUT_TYPE)[0]
    level_column = match.get_columns(Role.LEVEL)[0]
    actual_column = None if observed else _resolve_actual_column(table, match, request)
    value_columns = [prediction_column, *filter(None, [actual_column])]
    rows = _read_scored_types(table, type_column, value_columns)
    if model_column not in table.columns:
        model_name = get_round_model(table.name) or prediction_column
        rows = replace(rows, frame=rows.frame.with_columns(pl.lit(model_name).alias(model_column)))
    all_rows = rows.frame
    output_type = _choose_output_type(table, rows.frame[type_column], request)
    rows = rows.filter(
        rows.frame[type_column] == output_type, f"an output type other than {output_type}"
    )

    notes = [match.note]
    target_columns = list_target_columns(table.columns)
    shared_columns: list[str] = []  # whose values are all joined to the same observed values
    if observed:
        forecasts = RewrittenTable(table, rows.frame, rows.row_numbers)
        excluded = [model_column, prediction_column, type_column]
        values = ObservedValues(forecasts, observed.table, observed.column, excluded, output_type)
        actual = values.look_up(rows.frame[values.key_columns])
        if not actual.count():
            raise InputError(
                f"No {output_type} forecast in {table.name} has an observed value. {values.note} "
                "Check that both tables spell these alike."
            )
        rows = replace(rows, frame=rows.frame.with_columns(actual))
        actual_column = actual.name
        notes.append(values.note)
        shared_columns = [name for name in target_columns if name not in values.key_columns]
    assert actual_column is not None
    for column in target_columns:
        if _is_constant(rows.frame[column]):
            continue
        is_observed = pl.col(actual_column).is_not_null().any().over(column)
        mask = rows.frame.select(is_observed).to_series()
        rows = rows.filter(mask, f"a value of {column} that has no observed values")
        summary = rows.frame[[column, prediction_column, actual_column]]
        validate_single_target(summary, table.name, request, column in shared_columns)
    if rows.frame.height < all_rows.height:
        all_models = all_rows[model_column].drop_nulls().unique(maintain_order=True)
        remaining_models = set(rows.frame[model_column].unique())
        if absent := [name for name in all_models if name not in remaining_models]:
            notes.append(f"No {output_type} forecast of {quoted(absent)} can be scored.")

    is_quantile = output_type == "quantile"
    frame = rows.frame.drop(type_column, *([] if is_quantile else [level_column]))
    non_id_columns = (model_column, actual_column, request.weight, *value_columns)
    id_columns = [
        name for name in match.other_columns if name not in non_id_columns and frame[name].count()
    ]
    return ReshapedTable(
        RewrittenTable(table, frame, rows.row_numbers, rows.skipped),
        replace(
            request, actual=actual_column, long=(model_column, prediction_column), kind="number"
        ),
        level_column if is_quantile else None,
        id_columns=tuple(id_columns),
        allows_null_ids=True,
        notes=tuple(notes),
    )


def _is_constant(column: pl.Series) -> bool:
    return bool(column.eq_missing(column[:1]).all())


def _resolve_long_columns(table: Table, match: LayoutMatch, request: Request) -> tuple[str, str]:
    """Return the columns of model names and of predictions. The first may not exist yet."""
    long_names = names_in(request.long) or ()
    if len(long_names) == 2:
        model_column, prediction_column = (
            names.resolve_name(name, table.columns, "--long", table.name) for name in long_names
        )
        return model_column, prediction_column
    prediction_columns = match.get_columns(Role.PREDICTION)
    if len(prediction_columns) != 1 or request.long is not None:
        raise InputError(
            f"{table.name} has the {match.layout.name} layout, which needs one column 'value'. "
            "Name the columns of models and of predictions with --long."
        )
    return match.get_column(Role.MODEL) or "model", prediction_columns[0]


def _resolve_actual_column(table: Table, match: LayoutMatch, request: Request) -> str:
    """Return the column of actual values in a table that was joined to them already."""
    actual_column = resolve_column(request.actual, "--actual", table)
    actual_column = actual_column or match.get_column(Role.ACTUAL)
    if actual_column is not None:
        return actual_column
    problem = f"{table.name} has forecasts in the {match.layout.name} layout, and no actual values."
    directory = Path(table.name)
    for hub_directory in (directory, directory.parent):
        for stem in _TARGET_FILES:
            for path in sorted(hub_directory.glob(f"target-data/{stem}*")):
                raise create_question(f"{problem} They may be in {path}.", {"actual": str(path)})
    raise InputError(f"{problem} Pass the file of observed values with --actual.")


def _read_scored_types(table: Table, type_column: str, number_columns: list[str]) -> _HubRows:
    """Read the rows of quantiles and points. Other output types are counted and not kept."""
    key_columns = [name for name in table.columns if name not in number_columns]
    frames = []
    row_arrays = []
    other_counts: Counter[str] = Counter()
    for chunk in table.read(number_columns, key_columns):
        output_types = key_text(chunk.keys[type_column])
        numbers = chunk.numbers.cast(pl.Float64).fill_nan(None)
        frame = chunk.keys.with_columns(output_types, *numbers)
        rows = row_numbers([chunk])
        is_scored = output_types.eq_missing("quantile")  # faster than `is_in`, and often enough
        if not is_scored.all():
            is_scored = output_types.is_in(_SCORED_TYPES).fill_null(False)
        if not is_scored.all():
            other_types = output_types.filter(~is_scored).fill_null("empty")
            other_counts.update(dict(other_types.value_counts().iter_rows()))
            frame = frame.filter(is_scored)
            rows = rows[is_scored.to_numpy()]
        frames.append(replace_na(frame))
        row_arrays.append(rows)
    if not frames:
        raise no_rows_error(table)
    if not any(map(len, frames)):
        if "sample" in other_counts:
            raise create_samples_error(table.name, f"column {type_column!r} is 'sample'")
        raise InputError(
            f"Column {type_column!r} of {table.name} is {quoted(sorted(other_counts))}. Only the "
            "output types quantile, mean and median can be scored."
        )
    skipped = {f"the output type {name}": other_counts[name] for name in sorted(other_counts)}
    return _HubRows(pl.concat(frames, how="vertical_relaxed"), np.concatenate(row_arrays), skipped)


def _choose_output_type(table: Table, output_types: pl.Series, request: Request) -> str:
    """Return `quantile` if there are any and the request allows them, else the type of points."""
    if request.levels != "none" and (output_types == "quantile").any():
        return "quantile"
    point_types = [
        name for name in output_types.unique(maintain_order=True) if name in _POINT_TYPES
    ]
    if not point_types:
        raise InputError(
            f"{table.name} has only quantiles, and point predictions are required here. Use "
            "`compare` without --kind, which scores the median as the point."
        )
    if len(point_types) > 1:
        where = request.where if isinstance(request.where, Mapping) else {}
        raise create_question(
            f"{table.name} has {listed(point_types)} forecasts, which cannot be scored together.",
            {"where": {**where, output_types.name: point_types[0]}},
        )
    return str(point_types[0])
