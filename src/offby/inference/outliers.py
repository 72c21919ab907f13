"""A sensitivity check: would a difference stay significant if the sample held more outliers?

A model with rare large errors looks best exactly when the sample holds few of them. The check adds
one more such row, as Fay and Feuer (1997) do. It never changes a reported p-value or interval.
"""

import math
from typing import NamedTuple

import numpy as np

from offby.batch import Floats, Integers
from offby.inference.paired_tests.t_test import compute_p_values
from offby.inference.results import Mask

_ORDINARY_WORST_RATIO = 1.5
# The stress test adds 8 √(200 / n) outliers, from 2 to 8. benchmarks/calibration.py measures it.
_MAX_STRESS_COUNT = 8
_MIN_STRESS_COUNT = 2
_REFERENCE_SAMPLE_SIZE = 200
_MAX_STRESS_FRACTION = 0.2  # so that a few rows are not outnumbered


class WorstLosses(NamedTuple):
    """One model's losses, [estimate, segment]."""

    mean: Floats
    worst: Floats  # the contribution of the largest loss to `mean`
    row: Integers  # which row or cluster has it; one common value if several are tied


class Outliers(NamedTuple):
    """The effect on a score difference of one model's outlying loss, [estimate, segment]."""

    excess: Floats  # from one more row with that loss
    deviation: Floats  # that row's influence, whose square it adds to the variance
    shift: Floats  # from the part of that loss which is unusual; 0 where there is no outlier
    stress_shift: Floats  # from the number of such losses in the stress test
    is_cluster: Mask  # whether the outlier is a whole cluster, and not a row

    def rescale(self, factor: Floats) -> "Outliers":
        *sizes, is_cluster = self
        return Outliers._make([*(size * factor for size in sizes), is_cluster])

    def select_larger(self, other: "Outliers") -> "Outliers":
        is_larger = other.shift > self.shift
        return Outliers(
            np.where(is_larger, other.excess, self.excess),
            np.where(is_larger, other.deviation, self.deviation),
            np.fmax(self.shift, other.shift),
            np.fmax(self.stress_shift, other.stress_shift),
            np.where(is_larger, other.is_cluster, self.is_cluster),
        )


def measure_outliers(
    losses: WorstLosses, other: WorstLosses, sample_size: Floats, is_cluster: bool
) -> Outliers:
    """Measure how far the worst of `losses` stands out, relative to the `other` model's worst."""
    unusual = losses.worst - _ORDINARY_WORST_RATIO * other.worst * losses.mean / other.mean
    # An error that both models make is no evidence against one, and nor is a loss at its bound.
    is_shared = (losses.row == other.row) | (losses.worst == other.worst)
    excess = losses.worst - np.where(is_shared, other.worst, other.mean / sample_size)
    shift = np.maximum(np.minimum(unusual, excess), 0)
    shift = np.where((losses.mean > 0) & (other.mean > 0), shift, 0)
    count = _MAX_STRESS_COUNT * np.sqrt(_REFERENCE_SAMPLE_SIZE / sample_size)
    count = np.minimum(np.maximum(count, _MIN_STRESS_COUNT), _MAX_STRESS_COUNT)
    count = np.maximum(np.minimum(count, _MAX_STRESS_FRACTION * sample_size), 1)
    deviation = excess - (losses.mean - other.mean) / sample_size
    return Outliers(excess, deviation, shift, shift * count, np.full(shift.shape, is_cluster))


def compute_shifted_p_values(
    distance: Floats, standard_error: Floats, df: Floats | Integers, shift: Floats
) -> Floats:
    """Return the t test's p-value after `shift` moves the estimate towards the null value.

    `distance` is from the null value to the estimate, and the variance grows by `shift` squared.
    """
    statistics = np.maximum(distance - shift, 0) / np.hypot(standard_error, shift)
    return compute_p_values(statistics, df)


def count_outliers_to_lose_significance(
    distance: float, standard_error: float, df: float, excess: float, deviation: float, alpha: float
) -> int:
    """Return the smallest m with distance - m excess <= t √(standard_error² + m deviation²)."""
    from scipy.special import stdtrit

    critical_value = stdtrit(df, 1 - alpha / 2)
    # The smaller root of the quadratic in m, in units of `excess`.
    ratio = distance / excess
    half_slope = (critical_value * deviation / excess) ** 2 / 2
    margin = critical_value * standard_error / excess
    root = ratio + half_slope - math.sqrt(2 * half_slope * ratio + half_slope**2 + margin**2)
    return max(math.ceil(root), 1)
