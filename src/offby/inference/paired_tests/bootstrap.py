"""The symmetric bootstrap-t test (Hall, 1988), which resamples rows, clusters or blocks of time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offby.batch import ROW_BUCKETS, Floats
from offby.inference.estimates import Estimates
from offby.inference.methods import Adjustment, Method
from offby.inference.paired_tests.t_test import TTest
from offby.inference.results import TestResult, VarianceEstimate
from offby.inference.variance.cosine import count_cosine_terms
from offby.keys.hashing import BUCKETS
from offby.threads import spans

MIN_RESAMPLED_CLUSTERS = 10  # with fewer, resampling is less accurate than the t distribution
# Resampling replaces the others.
_KEPT_ADJUSTMENTS = (Adjustment.REPLICATION | Adjustment.TREND | Adjustment.BINNING).value
_CHUNK_SIZE = 32  # resamples, whose counts fit the cache and whose indices fit 16 bits


class _SegmentSample(NamedTuple):
    segment: int
    influence: Floats  # [estimate, cluster]
    weight_fractions: Floats


class BootstrapTest:
    """All estimates share the same draws, so their results come from the same resamples."""

    def __init__(self, resample_count: int, seed: int) -> None:
        self._resample_count = resample_count
        self._seed = seed
        self._draw_counts: NDArray[np.uint16] = np.empty((0, 0), np.uint16)

    def __reduce__(self) -> tuple[Any, ...]:
        return BootstrapTest, (self._resample_count, self._seed)

    def run_test(
        self, estimates: Estimates, variance: VarianceEstimate, confidence_level: float
    ) -> TestResult:
        """Estimates with too few clusters or degrees of freedom to resample keep their t test."""
        result = TTest().run_test(estimates, variance, confidence_level)
        if variance.clusters is None:
            return result
        margin = result.upper_margin.copy()
        p_value = result.p_value.copy()
        method = result.method.copy()
        statistics = np.abs(estimates.values) / result.standard_error
        # A persistent series has fewer cosine terms than blocks, and rare events add variance.
        is_resampled = (method & Adjustment.RARE_EVENTS.value) == 0
        code = (
            Method.BOOTSTRAP_T if variance.dimension == ROW_BUCKETS else Method.CLUSTER_BOOTSTRAP_T
        )
        if variance.clusters.is_ordered:
            is_resampled &= result.df == count_cosine_terms(variance.clusters.counts)
            code = Method.BLOCK_BOOTSTRAP_T
        for segment, influence, fractions in self._split_by_segment(variance):
            indices = np.flatnonzero(is_resampled[:, segment])
            if not len(indices) or len(fractions) < MIN_RESAMPLED_CLUSTERS:
                continue
            cells = indices, segment
            resampled = self._resample_statistics(influence[indices], fractions)
            # Counting the data as one more resample keeps the p-value and the interval consistent.
            extreme_counts = 1 + (resampled >= statistics[cells][:, None]).sum(axis=1)
            p_value[cells] = extreme_counts / (self._resample_count + 1)
            rank = int(confidence_level * (self._resample_count + 1) + 1e-9)
            rank = min(rank, self._resample_count - 1)
            critical_values = np.partition(resampled, rank, axis=1)[:, rank]
            errors = result.standard_error[cells]
            margin[cells] = np.where(errors == 0, 0, critical_values * errors)
            method[cells] = (method[cells] & _KEPT_ADJUSTMENTS) | code.value
        return result._replace(
            lower_margin=margin, upper_margin=margin, p_value=p_value, method=method
        )

    def resample_deviations(self, variance: VarianceEstimate) -> Iterator[tuple[int, Floats]]:
        """Yield each segment's index and the deviations of its estimates, [estimate, resample]."""
        replication_counts = np.broadcast_to(variance.replication_count, variance.sample_size.shape)
        for segment, influence, fractions in self._split_by_segment(variance):
            sums = self._resample_sums(np.vstack([influence, fractions]))
            yield segment, sums[:-1] / sums[-1] * np.sqrt(replication_counts[segment])

    def _split_by_segment(self, variance: VarianceEstimate) -> Iterator[_SegmentSample]:
        clusters = variance.clusters
        assert clusters is not None and variance.influence is not None
        stacked = np.vstack([variance.influence, clusters.weight_fractions])
        block_counts = count_cosine_terms(clusters.counts) + 1
        applies = np.asarray(np.atleast_2d(variance.applies).any(axis=0))
        for segment, values in enumerate(np.split(stacked, np.cumsum(clusters.counts)[:-1], 1)):
            cluster_count = values.shape[1]
            if not applies[segment] or cluster_count < 2:
                continue
            if clusters.is_ordered:
                values = _sum_in_blocks(values, int(block_counts[segment]))
            elif cluster_count > BUCKETS:
                order = np.random.default_rng([self._seed, 1]).permutation(cluster_count)
                values = _sum_in_blocks(values[:, order], BUCKETS)
            yield _SegmentSample(segment, values[:-1], values[-1])

    def _resample_statistics(self, influence: Floats, fractions: Floats) -> Floats:
        """Return the absolute t statistics, [estimate, resample]."""
        terms = [influence, influence**2, influence * fractions, fractions, fractions**2]
        resampled = self._resample_sums(np.vstack(terms))
        sums, square_sums, product_sums = np.split(resampled[:-2], 3)
        deviations = sums / resampled[-2]
        variances = square_sums - 2 * deviations * product_sums + deviations**2 * resampled[-1]
        variances[variances < 1e-13 * square_sums] = 0  # only rounding error is left
        correction = len(fractions) / (len(fractions) - 1)
        statistics: Floats = np.abs(sums) / np.sqrt(correction * variances)
        statistics[sums == 0] = 0
        return statistics

    def _resample_sums(self, values: Floats) -> Floats:
        draw_counts = self._get_draw_counts(values.shape[1])
        chunks = spans(self._resample_count, _CHUNK_SIZE)
        return np.hstack([values @ draw_counts[chunk].astype(np.float64).T for chunk in chunks])

    def _get_draw_counts(self, cluster_count: int) -> NDArray[np.uint16]:
        """Return how often each cluster is drawn, [resample, cluster]."""
        draw_counts = self._draw_counts  # read once, since another thread may replace it
        if draw_counts.shape[1] == cluster_count:
            return draw_counts
        generator = np.random.default_rng(self._seed)
        draw_counts = np.empty((self._resample_count, cluster_count), np.uint16)
        offsets = (cluster_count * np.arange(_CHUNK_SIZE, dtype=np.uint16))[:, None]
        for chunk in spans(self._resample_count, _CHUNK_SIZE):
            counts = draw_counts[chunk]
            if cluster_count == BUCKETS:  # a power of two, so raw bits serve and are much cheaper
                bits = generator.bit_generator.random_raw(counts.size // 4).view(np.uint16)
                draws = bits.reshape(counts.shape) & (cluster_count - 1)
            else:
                draws = generator.integers(cluster_count, size=counts.shape, dtype=np.uint16)
            draws += offsets[: len(counts)]
            counts[:] = np.bincount(draws.ravel(), minlength=counts.size).reshape(counts.shape)
        self._draw_counts = draw_counts
        return draw_counts


def _sum_in_blocks(values: Floats, block_count: int) -> Floats:
    starts = np.arange(block_count) * values.shape[1] // block_count
    return np.add.reduceat(values, starts, axis=1)
