"""The confidence interval of each model's own score."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from offby.batch import ROW_BUCKETS, Floats
from offby.comparison.scores import contrasts
from offby.comparison.scores.events import compute_leverages, create_score_events
from offby.comparison.scores.influences import Contrasts
from offby.comparison.scores.means import SegmentMeans, mask_non_finite
from offby.inference.conservative_test import ConservativeTest
from offby.inference.intervals.gamma import compute_mean_loss_interval
from offby.inference.intervals.wilson import compute_wilson_interval
from offby.inference.methods import DimensionKind
from offby.inference.ranking import compute_first_rank_probability
from offby.metrics.metric import Metric
from offby.metrics.terms import Term

Limits = tuple[Floats, Floats]


def has_wilson_interval(metric: Metric) -> bool:
    return metric.takes != "number" and metric.is_bounded


def has_gamma_interval(metric: Metric) -> bool:
    is_mean_loss = metric.terms == (metric.loss,) and metric.testable and metric.low == 0
    return is_mean_loss and not has_wilson_interval(metric)


@dataclass
class ScoreIntervals:
    """Arrays are [model, segment]. Each metric must be a smooth function of means."""

    means: SegmentMeans
    test: ConservativeTest
    confidence_level: float
    statistics: Mapping[str, Floats]  # the order statistics that some metrics need
    _loss_limits: dict[Term, Limits] = field(default_factory=dict, init=False)

    def compute_limits(self, metric: Metric, scores: Floats) -> Limits:
        if has_wilson_interval(metric):
            low, high = self._compute_wilson_limits(metric, scores)
        elif has_gamma_interval(metric):
            low, high = self._compute_gamma_limits(metric)
        else:
            margin = self.test.compute_margins(
                self._linearize_scores(metric), self.confidence_level
            )
            margin = mask_non_finite(self.means.in_data_units(metric, margin))
            low = scores - margin
            high = scores + margin
        low = mask_non_finite(np.maximum(np.minimum(low, scores), metric.low))
        high = mask_non_finite(np.minimum(np.maximum(high, scores), metric.high))
        if metric.for_classes:  # a log loss of 0 has no upper limit
            high = np.where(high > low, high, np.nan)
        return low, high

    def compute_first_rank_probability(self, metric: Metric, scores: Floats) -> Floats:
        """Return the fraction of bootstrap resamples in which each model is best."""
        uses_loss = metric.testable and not self.means.averaged and metric.loss is not None
        if uses_loss and metric.loss:
            estimates = contrasts.of_means(self.means, metric.loss)
        else:
            estimates = self._linearize_scores(metric)
        probability = np.full(scores.shape, np.nan)
        for segment, resampled in self.test.resample_estimates(estimates).items():
            losses = resampled if uses_loss else metric.badness(resampled)
            probability[:, segment] = compute_first_rank_probability(losses)
        return np.where(np.isnan(scores), np.nan, probability)

    def _linearize_scores(self, metric: Metric) -> Contrasts:
        statistics = self.statistics.get(metric.name)
        return contrasts.of_scores(self.means, *self.means.linearize_metric(metric, statistics))

    def _compute_wilson_limits(self, metric: Metric, scores: Floats) -> Limits:
        leverages = compute_leverages(metric, self.means, self.test)
        estimates = self._linearize_scores(metric)
        if metric.leverage:
            estimates = replace(estimates, events=create_score_events(leverages))
        score_range = metric.high - metric.low
        margin = self.test.compute_margins(estimates, self.confidence_level) / score_range

        rows = self.test.row_estimator
        sample_size = leverages.effective_counts[ROW_BUCKETS] / rows.replication_count
        for estimator in self.test.get_estimators(DimensionKind.CLUSTER):
            # A perfect score is no better established than its number of clusters allows.
            cluster_count = leverages.effective_counts.get(estimator.dimension, estimator.counts)
            is_perfect = estimator.applies & (margin < 1e-12)
            sample_size = np.where(is_perfect, np.fmin(sample_size, cluster_count), sample_size)
        sample_size = np.where(np.isnan(sample_size), rows.counts, sample_size)

        proportion = np.clip((scores - metric.low) / score_range, 0, 1)
        low, high = compute_wilson_interval(proportion, margin, sample_size, self.confidence_level)
        return metric.low + score_range * low, metric.low + score_range * high

    def _compute_gamma_limits(self, metric: Metric) -> Limits:
        assert metric.loss is not None
        if self.means.averaged:
            low, high = self._compute_mean_loss_limits(self._linearize_scores(metric))
        else:
            if metric.loss not in self._loss_limits:
                estimates = contrasts.of_means(self.means, metric.loss)
                self._loss_limits[metric.loss] = self._compute_mean_loss_limits(estimates)
            low, high = map(metric.from_means, self._loss_limits[metric.loss])
        return self.means.in_data_units(metric, low), self.means.in_data_units(metric, high)

    def _compute_mean_loss_limits(self, estimates: Contrasts) -> Limits:
        # The gamma interval allows for skew. With the bootstrap's allowance too, it covers less.
        test = replace(self.test, bootstrap=None) if self.test.bootstrap else self.test
        margin = mask_non_finite(test.compute_margins(estimates, self.confidence_level))
        replication_count = test.row_estimator.replication_count
        worst = estimates.find_worst_losses(estimates.parts[0].column).worst * replication_count
        row_counts = self.means.rows / replication_count
        return compute_mean_loss_interval(
            estimates.values, worst, margin, row_counts, self.confidence_level
        )
