"""The equal-weighted cosine (EWC) variance of Lazarus, Lewis, Stock and Watson (2018).

It is robust to heteroskedasticity and autocorrelation (HAC). With B cosine terms, the statistic has
a t distribution with B degrees of freedom.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from offby.batch import Floats, Integers
from offby.inference.estimates import Estimates
from offby.inference.methods import Adjustment, Method
from offby.inference.results import VarianceEstimate
from offby.inference.variance.estimator import VarianceEstimator
from offby.inference.variance.trend import detrend_influence
from offby.keys.codes import runs_of_equal_size

_MIN_TERM_COUNT = 6
# The spectrum of an AR(1) series is about flat up to T (1 - r) / (15 r) terms.
_PERSISTENCE_FACTOR = 15


@dataclass(frozen=True)
class EqualWeightedCosine(VarianceEstimator):
    may_detrend: bool = False

    def estimate_variance(self, estimates: Estimates) -> VarianceEstimate:
        assert self.clusters is not None
        influence = estimates.compute_influence(self.dimension)
        method: Any = Method.HAC_T.value
        if self.clusters.is_binned:
            method |= Adjustment.BINNING.value
        losses = estimates.compute_smaller_loss(self.dimension) if self.may_detrend else None
        if losses is not None:
            influence, is_detrended = detrend_influence(
                influence, estimates.values, losses, self.clusters
            )
            method |= np.where(is_detrended, Adjustment.TREND.value, 0)
        value, df = compute_cosine_variance(influence, self.counts)
        return self._create_estimate(value, df, method, influence)


def count_cosine_terms(time_counts: Integers) -> Integers:
    """Return the published 0.4 T^(2/3), but at least 6 and at most T - 1."""
    recommended = np.floor(0.4 * time_counts ** (2 / 3) + 1e-9).astype(int)
    term_counts: Integers = np.minimum(np.maximum(recommended, _MIN_TERM_COUNT), time_counts - 1)
    return term_counts


def compute_cosine_variance(influence: Floats, time_counts: Integers) -> tuple[Floats, Integers]:
    """Return the variance and its number of terms, both [estimate, segment].

    `influence` is [estimate, time point], with each segment's `time_counts` points in order.
    """
    variance = np.full((len(influence), len(time_counts)), np.nan)
    df = np.zeros(variance.shape, int)
    for segments, time_indices in runs_of_equal_size(time_counts):
        time_count = time_indices.shape[1]
        max_terms = int(count_cosine_terms(time_counts[segments[:1]])[0])
        if not max_terms:
            continue
        series = influence[:, time_indices]
        term_counts = _limit_terms(series, max_terms)
        # A type II discrete cosine transform, from the FFT of the zero-padded series.
        phases = np.exp(-0.5j * np.pi * np.arange(1, max_terms + 1) / time_count)
        coefficients = (np.fft.rfft(series, 2 * time_count)[..., 1 : max_terms + 1] * phases).real
        square_sums = np.cumsum(coefficients**2, axis=-1)
        totals = np.take_along_axis(square_sums, term_counts[..., None] - 1, -1)[..., 0]
        variance[:, segments] = 2 * totals / term_counts
        df[:, segments] = term_counts
    return variance, df


def _limit_terms(series: Floats, max_terms: int) -> Integers:
    """A persistent series has its variance at the lowest frequencies, so it gets fewer terms."""
    time_count = series.shape[-1]
    lagged_sums = (series[..., 1:] * series[..., :-1]).sum(axis=-1)
    autocorrelation = lagged_sums / (series**2).sum(axis=-1)
    limit = time_count * (1 - autocorrelation) / (_PERSISTENCE_FACTOR * autocorrelation)
    limit = np.where(autocorrelation > 0, limit, max_terms)
    min_terms = min(4 if time_count > 7 else 3, max_terms)
    term_counts: Integers = np.clip(limit, min_terms, max_terms).astype(int)
    return term_counts
