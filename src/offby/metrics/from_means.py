"""How the means of a metric's terms combine into its score."""

import math
from typing import Any

import numpy as np

from offby.metrics.terms import tweedie_potential


def same(mean: Any) -> Any:
    return mean


def complement(shortfall: Any) -> Any:
    return 1 - shortfall


def root(mean: Any) -> Any:
    return math.sqrt(mean) if type(mean) is float else np.sqrt(mean)


def ratio(top: Any, bottom: Any) -> Any:
    return top / bottom


def variance(mean: Any, mean_square: Any) -> Any:
    return mean_square - mean * mean


def skill(loss: Any, constant_loss: Any) -> Any:
    return 1 - loss / constant_loss


def r2(squared_error: Any, y: Any, yy: Any) -> Any:
    return skill(squared_error, variance(y, yy))


def explained_variance(e: Any, ee: Any, y: Any, yy: Any) -> Any:
    return skill(variance(e, ee), variance(y, yy))


def correlation(yp: Any, p: Any, pp: Any, y: Any, yy: Any) -> Any:
    return (yp - y * p) / (root(variance(y, yy)) * root(variance(p, pp)))


def tweedie_skill(power: float, deviance: Any, potential: Any, mean: Any, y: Any, yy: Any) -> Any:
    """The mean is the best constant, and its deviance is the Jensen gap of the potential."""
    if not isinstance(deviance, float | np.ndarray):  # Decimals have no NumPy logarithm
        floats = map(float, (deviance, potential, mean, y, yy))
        return type(deviance)(tweedie_skill(power, *floats))
    with np.errstate(all="ignore"):
        gap = potential - tweedie_potential(None, np.asarray(mean), None, power)
        # Where the actual values hardly vary, that difference is rounding, and the gap a parabola.
        spread = variance(y, yy)
        is_flat = np.abs(spread) <= (2e-5 * np.abs(mean)) ** 2
        return skill(deviance, np.where(is_flat, spread / np.asarray(mean) ** power, gap)[()])


def half_skill(absolute_error: Any, median_pinball: Any) -> Any:
    return skill(absolute_error, 2 * median_pinball)
