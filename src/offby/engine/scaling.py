"""Rescaling that loses no digit."""

import math
from typing import Any


def power_of_two_below(size: float) -> float:
    """The largest that is not above a positive size. Dividing by it is exact."""
    return math.ldexp(0.5, math.frexp(size)[1])


def unit_for(size: Any) -> float:
    """1 for ordinary sizes, else the power of two next below."""
    size = float(size)
    if size == 0 or 1e-30 < size < 1e30 or not math.isfinite(size):
        return 1.0
    return power_of_two_below(size)
