"""Recognize numbers that may be dates with the year last, such as 12024 for January 2024."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Dates = NDArray[np.datetime64]

_MIN_EVEN_DATES = 4


def list_digit_readings(numbers: NDArray[Any]) -> list[tuple[Dates, int]]:
    """Return the dates, with the digit count of their year, for each format that fits all values.

    The formats are MY, DMY and MDY, with a year of four or two digits, and M.YYYY.
    """
    if numbers.dtype.kind == "f":
        numbers = numbers[~np.isnan(numbers)]
    if not len(numbers) or not 1 < numbers.min() <= numbers.max() < 10**8:
        return []
    if numbers.dtype.kind == "f" and (numbers % 1).any():
        if not np.array_equal(np.round(numbers, 4), numbers):
            return []
        numbers = np.round(numbers * 10**4)
    readings = []
    for year_digits in (4, 2):
        prefix, year = np.divmod(numbers.astype(np.int64), 10**year_digits)
        if year_digits == 2:
            year += np.where(year < 69, 2000, 1900)
        if year.min() < 1900 or year.max() > 2099:
            continue
        first, second = np.divmod(prefix, 100)
        for month, day in ((prefix, None), (second, first), (first, second)):
            if month.min() < 1 or month.max() > 12:
                continue
            months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
            dates = months if day is None else months.astype("datetime64[D]") + (day - 1)
            if np.array_equal(dates.astype("datetime64[M]"), months):
                readings.append((dates, year_digits))
    return readings


def is_misordered_as_numbers(distinct_sorted: NDArray[Any]) -> bool:
    for dates, year_digits in list_digit_readings(distinct_sorted):
        if (dates[1:] > dates[:-1]).all():
            continue
        # Many counters and YYMMDD dates fit a two-digit year, so that also takes even spacing.
        if year_digits == 4 or _is_evenly_spaced(dates):
            return True
    return False


def _is_evenly_spaced(dates: Dates) -> bool:
    """Return whether the dates are consecutive days, weeks, months or quarters."""
    months = dates.astype("datetime64[M]")
    steps = [
        np.unique(np.diff(np.sort(unit)).astype(np.int64)).tolist() for unit in (dates, months)
    ]
    return len(dates) >= _MIN_EVEN_DATES and (steps[0] in ([1], [7]) or steps[1] in ([1], [3]))
