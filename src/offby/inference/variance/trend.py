"""Remove the part of a loss difference that grows in proportion to the losses.

Forecast errors grow with the horizon, and so does a constant relative difference. That growth is
not sampling noise. The adjustment is offby's own, and is labelled `Adjustment.TREND`.
"""

import numpy as np

from offby.batch import Floats
from offby.inference.estimates import Clusters
from offby.inference.results import Mask
from offby.keys.codes import runs_of_equal_size

_MIN_TIME_COUNT = 4
_TREND_ALPHA = 0.01


def detrend_influence(
    influence: Floats, estimates: Floats, losses: Floats, clusters: Clusters
) -> tuple[Floats, Mask]:
    """Return the adjusted `influence`, and a mask [estimate, segment] of where it changed.

    `influence` and `losses` are [estimate, time point]. A series changes only if `losses` have a
    significant linear trend, and removing it lowers the sum of squares.
    """
    from scipy.special import stdtrit

    detrended = influence.copy()
    is_detrended = np.zeros(estimates.shape, bool)
    for segments, time_indices in runs_of_equal_size(clusters.counts):
        time_count = time_indices.shape[1]
        if time_count < _MIN_TIME_COUNT:
            continue
        series = losses[:, time_indices]
        steps = np.linspace(-1, 1, time_count)
        slope = series @ steps / (steps @ steps)
        correlation = slope * steps.std() / series.std(axis=-1)
        critical_value = stdtrit(time_count - 2, 1 - _TREND_ALPHA / 2)
        has_trend = correlation**2 > critical_value**2 / (critical_value**2 + time_count - 2)

        fractions = clusters.weight_fractions[time_indices]
        fitted = np.maximum(series.mean(axis=-1, keepdims=True) + slope[..., None] * steps, 0)
        growth = fractions * (fitted / (fractions * fitted).sum(axis=-1, keepdims=True) - 1)
        original = influence[:, time_indices]
        residuals = original - estimates[:, segments, None] * growth
        is_changed = has_trend & ((residuals**2).sum(axis=-1) < (original**2).sum(axis=-1))
        detrended[:, time_indices] = np.where(is_changed[..., None], residuals, original)
        is_detrended[:, segments] = is_changed
    return detrended, is_detrended
