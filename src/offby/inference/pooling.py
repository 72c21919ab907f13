"""Bancroft's pooling rule: ignore a dimension unless its F test has p < 0.25.

A test across a few levels has little power. The rule keeps the power of the test on rows where the
levels do not differ, and the high threshold keeps the false positive rate near its nominal value.
"""

import numpy as np

from offby.batch import Floats, Grouping, Integers
from offby.inference.estimates import Clusters
from offby.inference.results import Mask, VarianceEstimate

POOLING_ALPHA = 0.25
_MIN_POOLED_LEVELS = 3  # with two, the rule would miss too many effects
_MAX_POOLED_LEVELS = 9
_TWO_PERIODS_ALPHA = 0.05  # a test set often spans two years by coincidence


def get_pooling_alpha(dimension: Grouping, level_counts: Integers) -> Floats:
    """Return, by segment, the F test's p-value from which `dimension` is ignored.

    It is NaN where the dimension is always tested.
    """
    alpha = np.full(len(level_counts), np.nan)
    if dimension.is_named or dimension.kind == "order":
        return alpha
    alpha[(level_counts >= _MIN_POOLED_LEVELS) & (level_counts <= _MAX_POOLED_LEVELS)] = (
        POOLING_ALPHA
    )
    if dimension.kind == "period":
        alpha[level_counts == 2] = _TWO_PERIODS_ALPHA
    return alpha


def run_f_test(
    influence: Floats, clusters: Clusters, row_variance: Floats, row_counts: Integers
) -> Floats:
    """Return the p-value [estimate, segment] of a one-way ANOVA between the clusters.

    It is NaN where every cluster has one row, or where the rows do not vary.
    """
    from scipy.special import fdtrc

    between = clusters.sum_by_segment(influence**2 / clusters.variance_fractions)
    within = np.maximum(row_variance * (row_counts - 1) - between, 0)
    between_df = clusters.counts - 1
    within_df = row_counts - clusters.counts
    p_values: Floats = fdtrc(between_df, within_df, between / between_df / (within / within_df))
    return np.where(within_df > 0, p_values, np.nan)


def exceeds_row_variance(variance: VarianceEstimate, row_variance: Floats) -> Mask:
    """The same rule for any variance estimate, with `row_variance` taken as known."""
    from scipy.special import chdtrc

    is_larger: Mask = (
        chdtrc(variance.df, variance.df * variance.value / row_variance) < POOLING_ALPHA
    )
    return is_larger
