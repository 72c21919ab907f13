"""Where each point of a series falls on its regular grid, so that a gap cannot shift a lag."""

from __future__ import annotations

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ticks = NDArray[np.int64]


def ticks(points: pl.Series) -> Ticks:
    """Times as whole numbers in a unit in which regular steps are equal.

    That is months for monthly, quarterly and yearly dates, working days for dates that never
    fall on a weekend, days for daily ones, and otherwise the times' own unit.
    """
    if points.dtype.is_float():
        values = points.to_numpy()
        smallest = np.diff(np.unique(values)).min(initial=np.ptp(values) or 1.0)
        steps = (values - values.min()) / smallest
        if steps.max() < 2**53 and np.abs(steps - np.rint(steps)).max() < 0.01:
            return np.asarray(np.rint(steps), np.int64)
        return points.rank("dense").cast(pl.Int64).to_numpy()
    if points.dtype.is_integer():
        points = _read_as_dates(points)
    if isinstance(points.dtype, pl.Datetime):
        local = points.dt.replace_time_zone(None)
        if (local.dt.time() == local.head(1).dt.time()).all():
            points = local.dt.date()
    if points.dtype != pl.Date:
        return points.to_physical().cast(pl.Int64).to_numpy()
    day = points.dt.day()
    if (day == day[0]).all() or ((day >= 28).all() and (points == points.dt.month_end()).all()):
        return (points.dt.year().cast(pl.Int64) * 12 + points.dt.month()).to_numpy()
    days = points.to_physical().cast(pl.Int64).to_numpy()
    weeks, weekday = np.divmod(days + 3, 7)  # 1970 began on a Thursday
    return weeks * 5 + weekday if weekday.max() < 5 else days


def _read_as_dates(points: pl.Series) -> pl.Series:
    """Integers such as 20240131 and 202401 as the dates they stand for."""
    low, high = points.min(), points.max()
    assert isinstance(low, int) and isinstance(high, int)
    for scale in (10_000, 100):
        if 1900 * scale <= low and high < 2200 * scale:
            text = points.cast(pl.String) + ("01" if scale == 100 else "")
            dates = text.str.to_date("%Y%m%d", strict=False)
            return points if dates.has_nulls() else dates
    return points


def grid_positions(
    times: Ticks, starts: Ticks
) -> tuple[Ticks | None, NDArray[np.bool_], NDArray[np.bool_]]:
    """For series laid end to end in time order: positions, and which have gaps or no grid.

    Positions rise by one for each step within a series. They are None if they would be the
    rows' own, as they are for a series whose times follow no grid.
    """
    lengths = np.diff(starts, append=len(times))
    steps = np.empty_like(times)
    np.subtract(times[1:], times[:-1], out=steps[1:])
    steps[starts] = 0
    longest = np.maximum.reduceat(steps, starts)
    steps[starts] = np.iinfo(np.int64).max
    shortest = np.minimum.reduceat(steps, starts)
    uneven = longest > shortest
    if not uneven.any():
        return None, uneven, uneven
    steps[starts] = shortest
    multiples, remainders = np.divmod(steps, np.repeat(shortest, lengths))
    single = np.add.reduceat(multiples == 1, starts, dtype=np.int64) - 1
    regular = ~np.logical_or.reduceat(remainders != 0, starts) & (2 * single >= lengths - 1)
    multiples[np.repeat(~regular, lengths)] = 1
    return np.cumsum(np.minimum(multiples, 2**31)), uneven & regular, uneven & ~regular
