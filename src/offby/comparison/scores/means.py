"""Each metric's scores, from the sums of all rows or of each segment."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from offby.batch import Floats, Integers
from offby.comparison.scores.contrasts import slopes
from offby.comparison.scores.influences import Basis
from offby.engine.numbers import ModelSums
from offby.inference.ranking import compute_relative_tolerance, rank_scores
from offby.metrics.metric import Metric
from offby.metrics.terms import ABSOLUTE_ACTUAL, ABSOLUTE_ERROR, Term


class SegmentMeans(Basis):
    """Means by model and segment, in the tally's own unit."""

    @property
    def unit(self) -> float:
        return self.segments.unit

    def of(self, term: Term, unit: float = 1.0) -> Floats:
        if term.largest:
            assert self.segments.largest is not None
            return self.segments.largest / self.unit
        means: Floats = self.means[self.layout.columns[term]]
        return means

    def inputs(self, metric: Metric, terms: tuple[Term, ...], statistics: Floats | None) -> Any:
        means = [self.of(term) for term in terms]
        if statistics is None or metric.order is None:
            return means
        return [*means, statistics if metric.order.kind == "gini" else statistics / self.unit]

    def linearize_metric(
        self, metric: Metric, statistics: Floats | None
    ) -> tuple[Floats, dict[Term, Floats]]:
        """Return the scores in the tally's unit, and their gradient in the mean of each term."""
        inputs = self.inputs(metric, metric.terms, statistics)
        return metric.from_means(*inputs), slopes(metric, inputs)

    def in_data_units(self, metric: Metric, values: Floats) -> Floats:
        for _ in range(metric.degree if self.unit != 1 else 0):
            values = values * self.unit
        return values

    def values(self, metric: Metric, statistics: Floats | None = None) -> Floats:
        return self.in_data_units(
            metric, metric.values(self.inputs(metric, metric.needs, statistics))
        )


@dataclass(frozen=True)
class Standing:
    """One metric's scores by model and segment, and their ranks."""

    values: Floats
    ranks: Integers


def mask_non_finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def rounding_of(means: ModelSums | SegmentMeans, unit: float) -> Floats:
    return compute_relative_tolerance(
        means.of(ABSOLUTE_ERROR, unit), means.of(ABSOLUTE_ACTUAL, unit)
    )


def pooled_standing(
    metric: Metric,
    values: Floats,
    means: ModelSums | SegmentMeans,
    unit: float,
    rounding: Floats,
) -> Standing:
    if metric.loss is None or not metric.testable or metric.is_worked_out:
        errors = means.of(ABSOLUTE_ERROR, unit) * unit
        return standing(metric, values, errors, rounding)
    # By the loss, so that MSE, RMSE and R² can never rank differently through rounding.
    loss = np.where(np.isnan(values), np.nan, means.of(metric.loss, unit))
    return Standing(values, rank_scores(loss, rounding * np.abs(loss)))


def standing(metric: Metric, values: Floats, errors: Floats, rounding: Floats) -> Standing:
    """`errors` are the MAEs, which bound the rounding of a mean error."""
    size = np.abs(values)
    if metric.best != "lowest":
        size = errors if metric.unit == "data" else np.maximum(size, 1)
    size = np.where(np.isinf(values), 0, size) if metric.is_worked_out else size
    return Standing(values, rank_scores(metric.badness(values), rounding * size))
