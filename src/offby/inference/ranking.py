"""Ranks that ignore rounding error."""

import numpy as np

from offby.batch import Floats, Integers

RELATIVE_TOLERANCE = 2e-13  # bounds the rounding error of a score's sums


def compute_relative_tolerance(absolute_error: Floats, absolute_actual: Floats) -> Floats:
    """Return each segment's relative rounding error, from means of shape [model, segment].

    Besides the rounding of the sums, an error is no more precise than the values that it came from.
    """
    smallest = np.where(absolute_error > 0, absolute_error, np.inf).min(axis=0)
    tolerance: Floats = RELATIVE_TOLERANCE + np.fmin(1e-7, 2.0**-50 * absolute_actual[0] / smallest)
    return tolerance


def rank_scores(losses: Floats, tolerance: Floats) -> Integers:
    """Rank each column from 1 for the lowest. Values within `tolerance` tie, and NaN gets 0."""
    ranks = np.ones(losses.shape, dtype=np.int64)
    for model_losses, model_tolerance in zip(losses, tolerance, strict=True):
        ranks += losses > model_losses + model_tolerance
    ranks[np.isnan(losses)] = 0
    return ranks


def compute_first_rank_probability(losses: Floats) -> Floats:
    """Return how often each model is best in `losses` [model, resample]. A tie is split."""
    best = np.fmin.reduce(losses, axis=0)
    is_first = losses <= best + 1e-12 * np.abs(best)
    probability: Floats = (is_first / is_first.sum(axis=0)).mean(axis=1)
    return probability
