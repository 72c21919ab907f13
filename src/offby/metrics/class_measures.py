"""The measures of predicted labels, from each class's hits, misses and false alarms.

Arrays have the classes on their last axis. 0/0 gives NaN, so NumPy's warnings must be off.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offby.batch import Floats
from offby.errors import InputError
from offby.metrics.metric import Metric


@dataclass(frozen=True)
class ClassTotals:
    """Rows or weights, scaled so that their products stay in range."""

    hits: Floats
    misses: Floats
    false_alarms: Floats

    @cached_property
    def actual(self) -> Floats:
        return self.hits + self.misses

    @cached_property
    def predicted(self) -> Floats:
        return self.hits + self.false_alarms

    @cached_property
    def occurs(self) -> NDArray[np.bool_]:
        """Whether each class is among the actual or the predicted labels."""
        return self.actual + self.predicted > 0

    @cached_property
    def total(self) -> Floats:
        return _over_classes(self.actual)

    @cached_property
    def not_actual(self) -> Floats:
        return _sum_of_others(self.actual)

    @cached_property
    def rejections(self) -> Floats:
        return np.maximum(self.not_actual - self.false_alarms, 0)

    @cached_property
    def covariance(self) -> Floats:
        return _over_classes(self.hits * self.rejections - self.misses * self.false_alarms)


def totals_of(matrices: Any) -> Floats:
    """The hits, misses and false alarms of confusion matrices whose rows are actual."""
    wrong, diagonal = np.array(matrices, float), np.arange(matrices.shape[-1])
    hits = wrong[..., diagonal, diagonal].copy()
    wrong[..., diagonal, diagonal] = 0
    return np.array([hits, wrong.sum(axis=-1), wrong.sum(axis=-2)])


def validate_weighted_sums(sums: Floats) -> None:
    if np.isinf(sums).any():
        raise InputError("The weights add up to more than a float holds. Divide them all by 1e20.")


def scale_totals(totals: Floats) -> ClassTotals:
    """By a power of two, which rounds nothing."""
    total = _over_classes(totals[0] + totals[1])
    validate_weighted_sums(total)
    exponent = np.frexp(total)[1]
    return ClassTotals(*np.ldexp(totals, np.minimum(-exponent, 1000)))


class Measured(NamedTuple):
    """A score, and its slopes in each class's share of hits, of actual and of predicted labels."""

    value: Floats  # with a last axis of length 1
    by_hit: Any = 0.0
    by_actual: Any = 0.0
    by_predicted: Any = 0.0
    # True where 0/0 was replaced by 0: for each class, or once for a score such as MCC.
    is_zero_division: Any = False


def accuracy(totals: ClassTotals, classes: Floats) -> Measured:
    return Measured(_over_classes(totals.hits) / totals.total, by_hit=1.0)


def precision(totals: ClassTotals, classes: Floats) -> Measured:
    value, by_hit, by_base, is_zero_division = _mean_ratio(totals, totals.predicted, classes)
    return Measured(value, by_hit, 0.0, by_base, is_zero_division)


def recall(totals: ClassTotals, classes: Floats) -> Measured:
    value, by_hit, by_base, is_zero_division = _mean_ratio(totals, totals.actual, classes)
    return Measured(value, by_hit, by_base, 0.0, is_zero_division)


def balanced_accuracy(totals: ClassTotals, classes: Floats) -> Measured:
    return recall(totals, (totals.actual > 0).astype(float))


def f1(totals: ClassTotals, classes: Floats) -> Measured:
    base = (totals.actual + totals.predicted) / 2
    value, by_hit, by_base, is_zero_division = _mean_ratio(totals, base, classes)
    return Measured(value, by_hit, by_base / 2, by_base / 2, is_zero_division)


def kappa(totals: ClassTotals, classes: Floats) -> Measured:
    disagreement = _over_classes(totals.actual * _sum_of_others(totals.predicted))  # by chance
    value = np.clip(totals.covariance / disagreement, -1, 1)
    by_hit = totals.total**2 / disagreement
    by_chance = (value - 1) * by_hit / totals.total
    return Measured(value, by_hit, by_chance * totals.predicted, by_chance * totals.actual)


def mcc(totals: ClassTotals, classes: Floats) -> Measured:
    actual, predicted, total = totals.actual, totals.predicted, totals.total
    actual_spread = _over_classes(actual * totals.not_actual)
    predicted_spread = _over_classes(predicted * _sum_of_others(predicted))
    spread = np.sqrt(actual_spread * predicted_spread)
    value = np.clip(totals.covariance / spread, -1, 1)
    by_actual = total * (value * actual / actual_spread - predicted / spread)
    by_predicted = total * (value * predicted / predicted_spread - actual / spread)
    parts = value, total**2 / spread, by_actual, by_predicted
    value, by_hit, by_actual, by_predicted = (np.where(spread > 0, part, 0) for part in parts)
    return Measured(value, by_hit, by_actual, by_predicted, spread == 0)


# Each also takes `classes`, the weight of each class in a mean over them.
MEASURES = {f.__name__: f for f in (accuracy, balanced_accuracy, precision, recall, f1, kappa, mcc)}


def get_class_weights(totals: ClassTotals, positive_index: int | None) -> Floats:
    """1 for the positive class or, without one, for each class that is actual or predicted."""
    if positive_index is None:
        return totals.occurs.astype(float)
    weights = np.zeros(totals.hits.shape[-1])
    weights[positive_index] = 1
    return weights


def compute_measure(metric: Metric, totals: ClassTotals, positive_index: int | None) -> Measured:
    """Compute a metric of labels, with the class weights that its name or `positive_index` sets."""
    measure = MEASURES[metric.base_name]
    if metric.averaging is None:
        return measure(totals, get_class_weights(totals, positive_index))
    if metric.averaging.average == "macro":
        return measure(totals, get_class_weights(totals, None))
    measured = measure(totals, totals.actual)
    # The weights are estimates too: a row moves the mean toward the score of its actual class.
    deviations = np.nan_to_num(per_class(totals)[metric.base_name]) - measured.value
    return measured._replace(by_actual=measured.by_actual + deviations)


def per_class(totals: ClassTotals) -> dict[str, Floats]:
    return {
        "precision": totals.hits / totals.predicted,
        "recall": totals.hits / totals.actual,
        "specificity": totals.rejections / totals.not_actual,
        "f1": 2 * totals.hits / (totals.actual + totals.predicted),
    }


def mean_over_classes(values: Floats, classes: Floats) -> Floats:
    """Of the classes that have a value."""
    weights = ~np.isnan(values) * classes
    return _over_classes(np.where(weights > 0, values * weights, 0)) / _over_classes(weights)


def _mean_ratio(
    totals: ClassTotals, base: Floats, classes: Floats
) -> tuple[Floats, Floats, Floats, NDArray[np.bool_]]:
    """The mean of hits over `base` with 0/0 as 0, its gradients in the two, and where 0/0 was."""
    is_defined = base > 0
    ratios = np.where(is_defined, totals.hits / base, 0)
    by_hit = np.where(is_defined, classes / _over_classes(classes) * totals.total / base, 0)
    mean = mean_over_classes(ratios, classes)
    # A class of one row equals its own ratio, so it would add no variance. Where more than two
    # classes have a weight of 1, rows are therefore centered on the mean, which is conservative.
    centers = np.where(np.count_nonzero(classes == 1, axis=-1, keepdims=True) > 2, mean, ratios)
    return mean, by_hit, -by_hit * centers, ~is_defined & (classes > 0)


def _over_classes(values: Floats) -> Floats:
    total: Floats = values.sum(axis=-1, keepdims=True)
    return total


def _sum_of_others(values: Floats) -> Floats:
    """The total less each value, without a subtraction that one large class would swamp."""
    others = np.zeros(values.shape)
    others[..., 1:] += values[..., :-1].cumsum(axis=-1)
    others[..., :-1] += values[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return others
