"""Corrections for a few rows or clusters that have most of the weight.

The effective count (Σs²)² / Σs⁴ of weight fractions s is that of Carter, Schnepel and Steigerwald
(2017) for perfectly correlated rows. That is the worst case, so offby doubles it. The corrections
apply only to severe imbalance, and are labelled `Adjustment.IMBALANCE`.
"""

from typing import NamedTuple

import numpy as np

from offby.batch import Floats, Integers
from offby.inference.estimates import Clusters
from offby.inference.results import Mask

_MAX_EFFECTIVE_FRACTION = 1 / 3
_MAX_EFFECTIVE_COUNT = 30  # above this, the critical value changes by under 2%
_MAX_BIAS_FACTOR = 1.25


class Imbalance(NamedTuple):
    """Arrays with one element for each segment."""

    is_severe: Mask
    df: Integers
    variance_factor: Floats  # 1 unless the bias is large


def compute_effective_df(counts: Integers, square_sums: Floats, fourth_sums: Floats) -> Integers:
    """Return `counts` - 1, or less, from the sums of the weights' second and fourth powers."""
    effective = square_sums / fourth_sums * square_sums
    is_severe = effective < np.minimum(_MAX_EFFECTIVE_FRACTION * counts, _MAX_EFFECTIVE_COUNT)
    # The offset keeps rounding error from raising an integer to the next one.
    df: Integers = np.where(is_severe, np.ceil(2 * effective - 1e-6), counts).astype(int) - 1
    return df


def measure_imbalance(clusters: Clusters) -> Imbalance:
    """A large cluster pulls the mean towards itself, so its residual understates its variance.

    Where that bias is large, the variance factor removes it as if each cluster's rows were
    perfectly correlated, but is at most twice the factor for independent rows.
    """
    squares = clusters.weight_fractions**2
    square_sums = clusters.sum_by_segment(squares)
    df = compute_effective_df(clusters.counts, square_sums, clusters.sum_by_segment(squares**2))

    def compute_factor(variances: Floats) -> Floats:
        """`variances` are proportional to those of the clusters' contributions to the mean."""
        covariance = clusters.sum_by_segment(clusters.weight_fractions * variances)
        retained = 1 + square_sums - 2 * covariance / clusters.sum_by_segment(variances)
        factor: Floats = (1 - 1 / clusters.counts) / np.maximum(retained, np.finfo(float).eps)
        return factor

    if_independent = compute_factor(clusters.variance_fractions)
    is_biased = if_independent > _MAX_BIAS_FACTOR
    factor = np.ones(len(df))
    if is_biased.any():
        bounded = np.clip(compute_factor(squares), if_independent, 2 * if_independent)
        factor = np.where(is_biased, bounded, 1)
    return Imbalance(is_biased | (df < clusters.counts - 1), df, factor)
