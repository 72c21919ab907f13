"""Test estimates across every dimension along which rows depend on each other.

Each dimension gives a test of its own, and the most conservative one is reported whole. A
difference is thus significant only if every test rejects, as in an intersection-union test (Berger,
1982).
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from offby.batch import ROW_BUCKETS, Floats, Integers
from offby.inference.dependence import Dependence
from offby.inference.estimates import Estimates
from offby.inference.methods import DimensionKind
from offby.inference.paired_tests.bootstrap import BootstrapTest
from offby.inference.paired_tests.mcnemar import McNemarTest
from offby.inference.paired_tests.t_test import TTest
from offby.inference.pooling import get_pooling_alpha, run_f_test
from offby.inference.results import Mask, PairedTest, TestResult, VarianceEstimate, expand_array
from offby.inference.variance.estimator import VarianceEstimator
from offby.inference.variance.multiway import combine_variances
from offby.inference.variance.rare_events import correct_for_rare_events
from offby.threads import in_parallel, spans

# The most conservative test has the largest p-value or, for a bound, the widest interval.
Criterion = Literal["p_value", "width"]

_MAX_CHUNK_CELLS = 2**17  # estimates times clusters
_BOOTSTRAP_WIDTH = 8192
# Far in the tail, a test with few df has the largest p-value even if it misses most of the
# variance. Its interval would then be too narrow, so it must be nearly the widest to be reported.
_MIN_RELATIVE_WIDTH = 0.8
# These allow for any dependence within a cluster, so rows need no test beside them.
_REPLACES_ROWS = ("cluster", "entity", "time", "date")


class SelectedTest(NamedTuple):
    result: TestResult
    dimension_kinds: Integers  # the `DimensionKind` flags of all tests that were run
    largest_p_value: Floats  # among those tests, which is what multiplicity adjustments need


@dataclass(frozen=True)
class ConservativeTest:
    dependence: Dependence
    row_estimator: VarianceEstimator
    estimators: tuple[VarianceEstimator, ...]  # of the other dimensions
    bootstrap: BootstrapTest | None = None
    pools_dates: bool = True  # whether the pooling rule applies to a column of dates too

    def get_estimators(self, kinds: DimensionKind) -> list[VarianceEstimator]:
        return [estimator for estimator in self.estimators if estimator.kind & kinds]

    def exclude_dimensions(self, kinds: DimensionKind) -> "ConservativeTest":
        return replace(self, estimators=tuple(self.get_estimators(~kinds)))

    def count_independent_units(self) -> Integers:
        """Return, by segment, the smallest df + 1 among the dimensions that are never pooled."""
        counts = self.row_estimator.df + 1
        for estimator in self.estimators:
            is_always_tested = np.isnan(get_pooling_alpha(estimator.dimension, estimator.counts))
            is_counted = estimator.applies & is_always_tested
            counts = np.where(is_counted, np.minimum(counts, estimator.df + 1), counts)
        return counts

    def run_tests(
        self, estimates: Estimates, confidence_level: float, criterion: Criterion = "p_value"
    ) -> SelectedTest:
        return self._run_in_chunks(estimates, confidence_level, criterion, TTest())

    def compute_margins(self, estimates: Estimates, confidence_level: float) -> Floats:
        """Return the half-width of the widest interval, [estimate, segment]."""
        t_test = TTest(with_p_values=False)
        return self._run_in_chunks(estimates, confidence_level, "width", t_test).result.upper_margin

    def resample_estimates(self, estimates: Estimates) -> dict[int, Floats]:
        """Return, by segment, the estimates [estimate, resample] of the most variable dimension."""
        assert self.bootstrap is not None
        deviations: dict[int, Floats] = {}
        for variance in self._estimate_variances(estimates)[0]:
            if variance.clusters is None:
                continue
            for segment, values in self.bootstrap.resample_deviations(variance):
                previous = deviations.get(segment)
                if previous is None or _measure_spread(values) > _measure_spread(previous):
                    deviations[segment] = values
        return {key: estimates.values[:, [key]] + values for key, values in deviations.items()}

    def _run_in_chunks(
        self, estimates: Estimates, confidence_level: float, criterion: Criterion, t_test: TTest
    ) -> SelectedTest:
        """A few estimates at a time, so that their influence values stay small."""
        widths = [int(estimator.counts.sum()) for estimator in self.estimators]
        widths.append(len(self.row_estimator.counts))
        if self.bootstrap and self.row_estimator.clusters:
            widths += [_BOOTSTRAP_WIDTH, len(self.row_estimator.clusters.weight_fractions)]
        chunks = spans(len(estimates.values), max(1, _MAX_CHUNK_CELLS // max(widths)))
        run_chunk = partial(self._run_chunk, confidence_level, criterion, t_test)
        if len(chunks) == 1:
            return run_chunk(estimates)
        selected = in_parallel(run_chunk, [estimates[chunk] for chunk in chunks])
        results, kinds, p_values = zip(*selected, strict=True)
        result = TestResult._make(map(np.concatenate, zip(*results, strict=True)))
        return SelectedTest(result, np.concatenate(kinds), np.concatenate(p_values))

    @np.errstate(all="ignore")
    def _run_chunk(
        self, confidence_level: float, criterion: Criterion, t_test: TTest, estimates: Estimates
    ) -> SelectedTest:
        variances, kinds = self._estimate_variances(estimates)
        results = []
        for variance in variances:
            test: PairedTest = self.bootstrap or t_test
            if _has_exact_test(estimates, variance):
                test = McNemarTest()
            elif estimates.events:
                variance = correct_for_rare_events(variance, estimates.events)
            results.append(test.run_test(estimates, variance, confidence_level))
        if len(results) == 1 and variances[0].applies.all():
            return SelectedTest(results[0], kinds, results[0].p_value)
        applies = [variance.applies for variance in variances]
        selected, largest_p_value = _select_result(results, applies, criterion, kinds.shape)
        return SelectedTest(selected, kinds, largest_p_value)

    def _estimate_variances(self, estimates: Estimates) -> tuple[list[VarianceEstimate], Integers]:
        """Return the variances that apply to any estimate, and the flags of their dimensions."""
        variances = []
        needs_rows = self.row_estimator.applies
        kinds = np.zeros(1, np.uint8)
        for estimator in self.estimators:
            variance = self._apply_pooling(estimator, estimates)
            if not variance.applies.any():
                continue
            variances.append(variance)
            kinds = kinds | variance.applies * np.uint8(estimator.kind)
            if estimator.dimension.kind in _REPLACES_ROWS:
                needs_rows = needs_rows & ~variance.applies
        if len(variances) > 1 and self.dependence.crossed_pairs:
            row_variance = estimates.compute_row_variance()
            if multiway := combine_variances(
                variances, row_variance, self.dependence.crossed_pairs
            ):
                variances.append(multiway)
        if needs_rows.any():
            variance = self.row_estimator.estimate_variance(estimates)
            variances.append(replace(variance, applies=needs_rows))
            kinds = kinds | needs_rows * np.uint8(DimensionKind.ROWS)
        return variances, expand_array(kinds, estimates.values.shape, np.uint8)

    def _apply_pooling(
        self, estimator: VarianceEstimator, estimates: Estimates
    ) -> VarianceEstimate:
        variance = estimator.estimate_variance(estimates)
        alpha = get_pooling_alpha(estimator.dimension, estimator.counts)
        is_exempt = not self.pools_dates and estimator.dimension.kind in ("time", "date")
        if is_exempt or np.isnan(alpha).all():
            return variance
        assert estimator.clusters is not None
        p_values = run_f_test(
            estimates.compute_influence(estimator.dimension),
            estimator.clusters,
            estimates.compute_row_variance(),
            self.row_estimator.counts,
        )
        is_pooled = p_values >= alpha
        return replace(variance, applies=variance.applies & ~is_pooled)


def _has_exact_test(estimates: Estimates, variance: VarianceEstimate) -> bool:
    if estimates.events is None or not estimates.events.is_binary_loss:
        return False
    return variance.dimension == ROW_BUCKETS and bool(np.all(variance.replication_count == 1))


def _select_result(
    results: list[TestResult], applies: list[Mask], criterion: Criterion, shape: tuple[int, ...]
) -> tuple[TestResult, Floats]:
    """Return the most conservative result, and the largest p-value."""
    selected = TestResult.create_empty(shape)
    widest = largest_p_value = selected.p_value
    for result, mask in zip(results, applies, strict=True):
        widest = np.fmax(widest, np.where(mask, result.width, np.nan))
        largest_p_value = np.fmax(largest_p_value, np.where(mask, result.p_value, np.nan))
    for result, mask in zip(results, applies, strict=True):
        is_wider = result.width > selected.width
        if criterion == "width":
            is_better = is_wider | np.isnan(selected.width)
        else:
            is_tied = result.p_value == selected.p_value  # as when both underflow to 0
            is_better = (result.p_value > selected.p_value) | (is_tied & is_wider)
            is_better |= np.isnan(selected.p_value)
            is_better &= ~(result.width < _MIN_RELATIVE_WIDTH * widest)
        selected = selected.replace_where(mask & is_better, result)
    return selected, largest_p_value


def _measure_spread(deviations: Floats) -> float:
    """Return the variance of the differences between estimates, which is what decides ranks."""
    return float((deviations - deviations.mean(axis=0)).var(axis=1).sum())
