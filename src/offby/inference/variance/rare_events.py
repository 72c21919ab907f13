"""A small-sample correction for scores that few rows determine, such as F1 with few positives.

The correction is offby's own, and is labelled `Adjustment.RARE_EVENTS`.
"""

from dataclasses import replace

import numpy as np

from offby.inference.estimates import EventStatistics
from offby.inference.methods import Adjustment
from offby.inference.results import VarianceEstimate

_MAX_EFFECTIVE_COUNT = 100
_MAX_EFFECTIVE_FRACTION = 0.5
_MIN_DISCORDANT_COUNT = 30  # from here on, one more row changes the standard error by under 2%
_MIN_DF = 2


def correct_for_rare_events(
    variance: VarianceEstimate, events: EventStatistics
) -> VarianceEstimate:
    """Use the effective number of clusters in place of their count, and add one pseudo-event."""
    value = variance.value
    df = variance.df
    is_sparse = value < _MIN_DISCORDANT_COUNT * events.pseudo_row_variance
    is_constant = value <= 1e-18 * events.minimum_variance
    if variance.dimension is not None and variance.dimension in events.effective_counts:
        count = variance.sample_size / variance.replication_count
        effective = events.effective_counts[variance.dimension] / variance.replication_count
        is_rare = effective < np.minimum(_MAX_EFFECTIVE_FRACTION * count, _MAX_EFFECTIVE_COUNT)
        effective = np.where(is_rare, np.maximum(effective, 2), count)
        bessel_ratio = np.maximum((1 - 1 / count) / (1 - 1 / effective), 1)
        pseudo_cluster = events.pseudo_cluster_variances.get(variance.dimension, 0)
        value = np.where(is_rare, value * bessel_ratio + pseudo_cluster, value)
        effective_df = np.maximum(np.round(effective).astype(int) - 1, _MIN_DF)
        df = np.where(is_rare, np.minimum(df, effective_df), df)
        is_sparse = is_sparse | is_rare
    added = np.where(is_sparse, events.pseudo_row_variance, 0)
    value = value + np.where(is_constant, events.minimum_variance, added)
    is_changed = (value > variance.value) | (df < variance.df)
    method = variance.method | np.where(is_changed, Adjustment.RARE_EVENTS.value, 0)
    if variance.uncorrected_value is None:
        variance = replace(variance, uncorrected_value=variance.value)
    return replace(variance, value=value, df=df, method=method)
