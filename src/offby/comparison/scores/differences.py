"""Paired tests of the score differences between models."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from offby.batch import Floats, Integers
from offby.comparison.differences import DecisiveDimension, Differences, check_p_values
from offby.comparison.scores import contrasts
from offby.comparison.scores.events import compute_leverages, create_pair_events
from offby.comparison.scores.influences import Contrasts
from offby.comparison.scores.means import SegmentMeans, Standing, mask_non_finite, rounding_of
from offby.inference.conservative_test import ConservativeTest, Criterion
from offby.inference.methods import DimensionKind
from offby.inference.multiplicity import adjust_holm, find_non_rejected
from offby.inference.outliers import Outliers, measure_outliers
from offby.inference.paired_tests.sign_test import run_sign_test
from offby.inference.planning import is_panel
from offby.inference.results import TestResult, expand_array
from offby.metrics.metric import Metric
from offby.metrics.terms import Term

# The groups of dimensions that may be reported as the reason for an inconclusive test.
_REPORTED_KINDS = (
    DimensionKind.TIME | DimensionKind.ORDER,
    DimensionKind.FOLD | DimensionKind.REPEAT,
    DimensionKind.CLUSTER,
)


class _PairResults(NamedTuple):
    result: TestResult
    dimension_kinds: Integers
    p_largest: Floats
    outliers: tuple[Outliers, Outliers] | None = None  # of each pair's first and second model

    def rescale(self, factor: Floats) -> "_PairResults":
        outliers = self.outliers
        if outliers:
            outliers = outliers[0].rescale(factor), outliers[1].rescale(factor)
        return self._replace(result=self.result.rescale(factor), outliers=outliers)


@dataclass
class DifferenceTests:
    """Tests for all rows together, for each segment, or for the mean over segments."""

    standings: Mapping[str, Standing]
    pairs: list[tuple[int, int]]
    confidence_level: float
    means: SegmentMeans | None
    test: ConservativeTest | None
    statistics: Mapping[str, Floats] = field(default_factory=dict)  # order statistics, by metric
    criterion: Criterion = "p_value"
    _loss_results: dict[tuple[Term, float], _PairResults] = field(default_factory=dict, init=False)

    @cached_property
    def _pair_indices(self) -> Integers:
        """[2, pair]."""
        return np.fromiter(chain.from_iterable(self.pairs), int).reshape(-1, 2).T

    @np.errstate(all="ignore")
    def compute_differences(self, metric: Metric, level: float | None = None) -> Differences:
        """Test every pair, by default at the comparison's confidence level."""
        level = level or self.confidence_level
        standing = self.standings[metric.name]
        first, second = self._pair_indices
        difference = standing.values[first] - standing.values[second]
        empty = TestResult.create_empty(difference.shape)
        if self.test and self.means and metric.testable and self.pairs:
            result, dimension_kinds, p_largest, outliers = self._test_metric(metric, level)
            is_undefined = np.isnan(difference) | np.isnan(result.p_value)
            if is_undefined.any():
                result = result.replace_where(is_undefined, empty)
                p_largest = np.where(is_undefined, np.nan, p_largest)
        else:
            result, dimension_kinds, p_largest, outliers = _PairResults(
                empty, empty.method, empty.p_value
            )

        p_adjusted = adjust_holm(p_largest)
        p_checked = check_p_values(metric, difference, result, p_largest, outliers)
        checked_adjusted = p_adjusted if p_checked is p_largest else adjust_holm(p_checked)
        score_range = metric.high - metric.low
        low = np.maximum(mask_non_finite(difference - result.lower_margin), -score_range)
        high = np.minimum(mask_non_finite(difference + result.upper_margin), score_range)
        # Rounding must not move a limit of exactly 0 to the side that contradicts the p-value.
        includes_zero = result.p_value >= 1 - level
        np.minimum(low, 0, out=low, where=includes_zero)
        np.maximum(high, 0, out=high, where=includes_zero)
        return Differences(
            difference=difference,
            standard_error=mask_non_finite(result.standard_error),
            low=low,
            high=high,
            p_value=result.p_value,
            p_largest=p_largest,
            p_adjusted=p_adjusted,
            p_checked=p_checked,
            df=result.df,
            sample_size=result.sample_size,
            method=result.method,
            dimension_kinds=dimension_kinds,
            outliers=outliers,
            not_beaten=find_non_rejected(
                standing.ranks, self._pair_indices.T, p_checked, checked_adjusted, 1 - level
            ),
        )

    def find_decisive_dimension(
        self, metric: Metric, model: int, others: list[int], margin: float
    ) -> DecisiveDimension | None:
        """Find the dimension without which `model` is non-inferior to all `others` at `margin`.

        Return None if there is none, or if it is a cluster that the caller named.
        """
        if not (self.test and self.test.estimators and metric.testable):
            return None
        subset = replace(self, pairs=[(model, other) for other in others])
        full = subset.compute_differences(metric)
        if full.is_non_inferior(metric, margin, 1 - self.confidence_level).all():
            return None
        weakest = int(np.nan_to_num(full.p_value[:, 0], nan=1).argmax())
        for kinds in _REPORTED_KINDS:
            estimators = self.test.get_estimators(kinds)
            if not estimators or not (full.dimension_kinds & kinds).any():
                continue
            # Of several dimensions of one kind, the one whose test was reported.
            estimator = max(estimators, key=lambda e: e.counts[0] == full.sample_size[weakest, 0])
            has_wide_levels = estimator.kind != DimensionKind.ORDER and is_panel(
                self.test.row_estimator.counts, estimator.counts
            )
            is_time_panel = estimator.kind == DimensionKind.TIME and has_wide_levels
            if estimator.dimension.is_named and not is_time_panel:
                continue
            test = self.test.exclude_dimensions(kinds)
            reduced = replace(subset, test=test).compute_differences(metric)
            if reduced.is_non_inferior(metric, margin, 1 - self.confidence_level).all():
                clusters = test.get_estimators(DimensionKind.CLUSTER)
                return DecisiveDimension(
                    dimension=estimator.dimension,
                    kind=estimator.kind,
                    level_count=int(estimator.counts[0]),
                    is_panel=has_wide_levels,
                    cluster_count=int(clusters[0].counts[0]) if clusters else 0,
                    p_value=float(full.p_value[weakest, 0]),
                    p_value_without=float(reduced.p_value[weakest, 0]),
                )
        return None

    def _test_metric(self, metric: Metric, level: float) -> _PairResults:
        """Return the results on the metric's scale."""
        assert self.means is not None
        first, second = self._pair_indices
        scores, gradients = self.means.linearize_metric(metric, self.statistics.get(metric.name))
        scale = np.ones(1)
        if metric.loss is None:
            estimates = contrasts.of_pairs(self.means, scores, gradients, first, second)
            results = self._run_tests(estimates, scale, level)
        elif self.means.averaged:
            secant = contrasts.secant(gradients[metric.loss], first, second)
            secant[np.isnan(secant)] = 0  # two perfect scores in a segment
            difference = scores[first] - scores[second]
            estimates = contrasts.of_losses(
                self.means, metric.loss, difference, secant, first, second
            )
            results = self._test_losses(metric, estimates, np.abs(scores[first]), level)
        else:
            results = self._test_mean_losses(metric, metric.loss, level)
            scale = np.abs(contrasts.secant(gradients[metric.loss], first, second))
            if metric.best == "highest":
                results = results._replace(result=results.result.negate())
        return results.rescale(self.means.in_data_units(metric, scale))

    def _test_mean_losses(self, metric: Metric, loss: Term, level: float) -> _PairResults:
        """Metrics of one loss differ exactly when the mean losses do, so they share one test."""
        assert self.means is not None
        if (loss, level) not in self._loss_results:
            first, second = self._pair_indices
            losses = self.means.of(loss)
            difference = losses[first] - losses[second]
            gradient = np.ones_like(difference)
            estimates = contrasts.of_losses(self.means, loss, difference, gradient, first, second)
            results = self._test_losses(metric, estimates, np.abs(losses[first]), level)
            self._loss_results[loss, level] = results
        return self._loss_results[loss, level]

    def _test_losses(
        self, metric: Metric, estimates: Contrasts, magnitude: Floats, level: float
    ) -> _PairResults:
        assert self.test is not None
        if metric.for_classes:
            leverages = compute_leverages(metric, estimates.basis, self.test)
            events = create_pair_events(metric, estimates.basis, leverages, *self._pair_indices)
            estimates = replace(estimates, events=events)
        results = self._run_tests(estimates, magnitude, level)
        if metric.is_bounded:
            return results
        return results._replace(outliers=self._measure_outliers(estimates))

    def _measure_outliers(self, estimates: Contrasts) -> tuple[Outliers, Outliers] | None:
        """Each row, with its replications, is a candidate, and so is each whole cluster."""
        assert self.test is not None
        (part,) = estimates.parts
        assert part.minus is not None
        rows = self.test.row_estimator
        outliers = None
        for estimator in (rows, *self.test.get_estimators(DimensionKind.CLUSTER)):
            is_cluster = estimator is not rows
            dimension = estimator.dimension if is_cluster else None
            first = estimates.find_worst_losses(part.column, dimension, estimator.replication_count)
            second = estimates.find_worst_losses(part.minus, dimension, estimator.replication_count)
            sample_size = estimator.counts / estimator.replication_count
            of_first = measure_outliers(first, second, sample_size, is_cluster)
            of_second = measure_outliers(second, first, sample_size, is_cluster)
            if outliers:
                of_first = outliers[0].select_larger(of_first)
                of_second = outliers[1].select_larger(of_second)
            outliers = of_first, of_second
        return outliers

    def _run_tests(self, estimates: Contrasts, magnitude: Floats, level: float) -> _PairResults:
        """`magnitude` is the size of the scores, which bounds their rounding error."""
        assert self.test is not None and self.means is not None
        result, dimension_kinds, p_largest = self.test.run_tests(estimates, level, self.criterion)
        tolerance = self._relative_tolerance * magnitude
        if self.means.averaged:
            tolerance = tolerance.mean(axis=-1, keepdims=True)
        is_constant = result.standard_error * np.sqrt(result.df) <= tolerance
        if estimates.events:
            is_constant &= estimates.events.minimum_variance == 0
        if is_constant.any():
            is_zero = np.abs(estimates.values) <= tolerance
            # Not the selected test's sample size, since rounding error selects among equal tests.
            sample_size = expand_array(self.test.count_independent_units(), is_zero.shape)
            result = result.replace_where(is_constant, run_sign_test(is_zero, sample_size, level))
            p_largest = np.where(is_constant, result.p_value, p_largest)
        return _PairResults(result, dimension_kinds, p_largest)

    @cached_property
    def _relative_tolerance(self) -> Floats:
        assert self.means is not None
        return rounding_of(self.means, self.means.unit)
