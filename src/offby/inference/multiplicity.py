"""Adjust for multiple comparisons, and find the models that are not significantly worse."""

import numpy as np
from numpy.typing import ArrayLike

from offby.batch import Floats, Integers
from offby.inference.results import Mask


def adjust_holm(p_values: Floats) -> Floats:
    """Return Holm's (1979) adjusted p-values. A NaN is not counted as a test."""
    flat = p_values.ravel()
    test_count = np.count_nonzero(~np.isnan(flat))
    adjusted = np.where(np.isnan(flat), np.nan, 1.0)
    # With many tests nearly all are adjusted to 1, and those need no sorting.
    small = np.flatnonzero(flat < 0.5)
    order = small[flat[small] * (test_count - len(small)) < 1]
    order = order[np.argsort(flat[order])]
    if len(order) >= test_count - 1:
        order = np.argsort(flat)[:test_count]
    steps = np.maximum.accumulate(flat[order] * (test_count - np.arange(len(order))))
    adjusted[order] = np.minimum(steps, 1)
    return adjusted.reshape(p_values.shape)


def find_non_rejected(
    ranks: Integers, pairs: ArrayLike, p_values: Floats, adjusted: Floats, alpha: float
) -> Mask:
    """Return a mask [model, segment] of the models that are not significantly worse than the best.

    `p_values` and `adjusted` are [pair, segment]. A best model that wins all of its tests needs no
    adjustment for the pairs (Gutmann and Maymin, 1987), only for the segments.
    """
    first, second = np.array(pairs, dtype=int).reshape(-1, 2).T
    p_against_best = np.ones(ranks.shape)
    adjusted_against_best = np.ones(ranks.shape)
    for best, other in ((first, second), (second, first)):
        pair, segment = np.nonzero((ranks[best] == 1) & (ranks[other] > 1))
        np.fmin.at(p_against_best, (other[pair], segment), p_values[pair, segment])
        np.fmin.at(adjusted_against_best, (other[pair], segment), adjusted[pair, segment])
    largest_p = np.where(ranks > 1, p_against_best, 0).max(axis=0)
    largest_p[np.isnan(p_values).all(axis=0)] = np.nan
    is_rejected = (adjust_holm(largest_p) < alpha) | (adjusted_against_best < alpha)
    is_not_rejected: Mask = (ranks == 1) | ((ranks > 1) & ~is_rejected)
    return is_not_rejected
