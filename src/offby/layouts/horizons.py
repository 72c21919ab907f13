"""Derive each row's horizon: the number of steps from its cutoff to its time."""

from typing import Literal

import numpy as np
import polars as pl

from offby.batch import Floats
from offby.errors import InputError
from offby.files.table import Table
from offby.inputs.ids import comparable
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.keys.cleaning import clean_key
from offby.keys.codes import encode_keys
from offby.keys.times import time_points
from offby.layouts.views import DerivedColumnTable
from offby.schema.times import find_origin, guess_time

_HORIZON = "horizon"

TimeUnit = Literal["physical", "days", "working days", "months"]


def add_horizon(table: Table, request: Request) -> Table:
    """Return `table` with a column `horizon`, if `request.by` names one and it has none."""
    is_requested = names.matching_names(_HORIZON, names_in(request.by) or ())
    if not is_requested or names.matching_names(_HORIZON, table.columns):
        return table
    cutoff_column, time_column = _find_time_columns(table, request)
    cutoffs, times = _read_distinct_pairs(table, [cutoff_column, time_column])
    unit = _infer_unit(cutoffs, times)
    step_size = _infer_step_size(_compute_distances(cutoffs, times, unit))

    def count_steps(cutoffs: pl.Series, times: pl.Series) -> pl.Series:
        steps = np.ceil(_compute_distances(cutoffs, times, unit) / step_size - 1e-6)
        return pl.Series(steps, nan_to_null=True).cast(pl.Int64)

    # On an uneven calendar, as with holidays, the steps are the times that each cutoff has.
    ranks = _to_frame(cutoffs, times).drop_nulls().unique()
    ranks = ranks.with_columns(rank=pl.col("time").rank("dense").over("cutoff").cast(pl.Int64))
    is_uneven = count_steps(cutoffs, times).drop_nulls().n_unique() > ranks["rank"].n_unique()
    if is_uneven and not table.replayable:
        raise InputError(
            f"The times in {table.name} are not evenly spaced. Add a column {_HORIZON!r}."
        )

    def compute_horizons(keys: pl.DataFrame) -> pl.Series:
        codes = encode_keys(keys)
        pairs = _parse_times(keys[codes.example])
        if not is_uneven:
            return count_steps(*pairs).gather(codes.of_row)
        ranked = _to_frame(*pairs).join(ranks, ["cutoff", "time"], "left", maintain_order="left")
        return ranked["rank"].gather(codes.of_row)

    note = f"The horizon counts the steps from {cutoff_column!r} to {time_column!r}."
    return DerivedColumnTable(table, _HORIZON, [cutoff_column, time_column], compute_horizons, note)


def _find_time_columns(table: Table, request: Request) -> tuple[str, str]:
    """Return the columns of cutoffs and of times."""
    sample = table.sample()
    cutoff_column = find_origin(sample, table.columns)
    time_column = None
    if isinstance(request.time, str):
        time_column = next(iter(names.matching_names(request.time, table.columns)), None)
    if time_column is None:
        other_columns = [name for name in table.columns if name != cutoff_column]
        time_column = guess_time(sample, other_columns, True)[0]
    if cutoff_column is None or time_column is None:
        missing = "column of times" if cutoff_column else "column such as cutoff or forecast_date"
        raise InputError(
            f"{table.name} has no column {_HORIZON!r}, and no {missing} to derive it from."
        )
    return cutoff_column, time_column


def _read_distinct_pairs(table: Table, columns: list[str]) -> tuple[pl.Series, pl.Series]:
    """For a stream, only the rows that can be read ahead are included."""
    if table.replayable:
        frames = [chunk.raw_keys.unique() for chunk in table.read([], columns)]
    else:
        rows = table.spread(columns)
        frames = [] if rows is None else [rows]
    return _parse_times(pl.concat(frames or [table.sample()])[columns].unique())


def _to_frame(cutoffs: pl.Series, times: pl.Series) -> pl.DataFrame:
    frame = pl.DataFrame({"cutoff": cutoffs.to_physical(), "time": times.to_physical()})
    return frame.cast(pl.Float64)


def _parse_times(keys: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Return the cutoffs and the times. They are parsed together, so that both get one format."""
    points = time_points(pl.concat(comparable(*map(clean_key, keys))), keys.columns[1])
    if points.dtype.is_integer() and points.is_between(19_000_101, 22_000_000).all():
        points = points.cast(pl.String).str.to_date("%Y%m%d", strict=False)
    if points.dtype == pl.Date:
        points = points.cast(pl.Datetime("us"))
    elif points.dtype == pl.Datetime:
        points = points.dt.cast_time_unit("us")
    return points.head(keys.height), points.tail(keys.height)


def _compute_distances(cutoffs: pl.Series, times: pl.Series, unit: TimeUnit) -> Floats:
    return (_count_units(times, unit) - _count_units(cutoffs, unit)).cast(pl.Float64).to_numpy()


def _count_units(times: pl.Series, unit: TimeUnit) -> pl.Series:
    """Return the number of `unit` from a fixed origin to each of `times`."""
    if unit == "physical":
        return times.to_physical()
    if unit == "months":
        return times.dt.year() * 12 + times.dt.month()
    days = times.dt.date().to_physical()
    if unit == "days":
        return days
    days_from_monday = days + 3  # 1970 began on a Thursday
    return days_from_monday // 7 * 5 + (days_from_monday % 7).clip(0, 4)


def _infer_unit(cutoffs: pl.Series, times: pl.Series) -> TimeUnit:
    """Return the unit in which `times` are evenly spaced."""
    times = times.drop_nulls()
    if times.dtype != pl.Datetime or times.dt.time().n_unique() != 1:
        return "physical"
    is_monthly = times.dt.day().n_unique() == 1 or (times == times.dt.month_end()).all()
    if is_monthly and (times.n_unique() > 1 or (cutoffs.dt.day() == times[0].day).all()):
        return "months"
    weekdays = times.dt.weekday()
    return "working days" if (weekdays < 6).all() and weekdays.n_unique() > 3 else "days"


def _infer_step_size(distances: Floats) -> float:
    distinct = np.unique(distances[np.isfinite(distances)].round(9))
    differences = np.diff(distinct) if len(distinct) > 1 else np.abs(distinct)
    return float(differences.min()) if differences.any() else 1.0
