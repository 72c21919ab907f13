"""The errors of the naive forecast, whose size MASE and RMSSE divide by."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Floats, Integers
from offby.errors import InputError


def season_of(season: Any) -> int:
    if season is None:
        return 1
    is_number = isinstance(season, Real) and not isinstance(season, bool)
    if is_number and (lag := float(season)) >= 1 and lag.is_integer():
        return int(min(lag, 2**31 - 1))
    raise InputError(
        "--season must be a whole number of at least 1, such as 12 for monthly data with a "
        f"yearly pattern. It got {season!r}."
    )


@np.errstate(over="ignore")
def naive_errors(
    values: Floats, starts: Integers, positions: Integers | None, season: int
) -> tuple[Floats, NDArray[np.bool_], float]:
    """For series laid end to end: each value's distance from the one a season before it.

    Also where there is no such pair, which has a distance of 0, and the unit of the distances.
    `positions` place the values on a grid of times that may have gaps.
    """
    differences = _differences(values, starts, positions, season)
    unknown = np.isnan(differences)
    np.abs(differences, out=differences)
    differences[unknown] = 0
    largest = float(differences.max())
    if largest == np.inf and not np.isinf(values).any():  # the halves' differences cannot overflow
        differences, unknown, unit = naive_errors(values / 2, starts, positions, season)
        return 2 * differences, unknown, unit
    unit = 1.0 if largest == 0 or 1e-100 < largest < 1e100 else largest
    if unit != 1:  # or their squares would leave the range of floats
        differences /= unit
    return differences, unknown, unit


@np.errstate(over="ignore")
def naive_scales(sums: Floats, unit: float) -> tuple[Floats, Floats]:
    """The naive MAE and RMSE, from the sums of the errors, of their squares, and of pairs."""
    pairs = np.where(sums[2] > 0, sums[2], np.nan)
    return sums[0] / pairs * unit, np.sqrt(sums[1] / pairs) * unit


def _differences(
    values: Floats, starts: Integers, positions: Integers | None, season: int
) -> Floats:
    """Each value minus the one a season before it in its series, or NaN."""
    lengths = np.diff(starts, append=len(values))
    if positions is None:
        differences = np.empty(len(values))
        np.subtract(values[season:], values[:-season], out=differences[season:])
        heads = np.minimum(lengths, season)
        offsets = np.arange(heads.sum()) - np.repeat(np.cumsum(heads) - heads, heads)
        differences[np.repeat(starts, heads) + offsets] = np.nan
        return differences
    earlier = np.searchsorted(positions, positions - season)
    paired = (positions[earlier] == positions - season) & (earlier >= np.repeat(starts, lengths))
    return np.where(paired, values - values[earlier], np.nan)
