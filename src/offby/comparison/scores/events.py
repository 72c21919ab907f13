"""How many rows or clusters effectively determine a classifier's score."""

from typing import NamedTuple

import numpy as np

from offby.batch import ROW_BUCKETS, Floats, Grouping, Integers
from offby.comparison.scores.influences import Basis
from offby.engine.moments.layout import ONES, SQUARED_WEIGHT
from offby.inference.conservative_test import ConservativeTest
from offby.inference.estimates import EventStatistics
from offby.metrics.metric import Metric

_PSEUDO_ROWS_IF_CONSTANT = 2  # one in favor of each model, as in the Bonett-Price interval


class Leverages(NamedTuple):
    """Arrays [model, segment] by dimension, from each cluster's fraction s of the leverage."""

    effective_counts: dict[Grouping, Floats]  # (Σs²)² / Σs⁴
    typical_fractions: dict[Grouping, Floats]  # √(Σs⁴ / Σs²)


def compute_leverages(metric: Metric, basis: Basis, test: ConservativeTest) -> Leverages:
    layout = basis.layout
    sums = basis.segments.sums
    if metric.leverage:
        size_columns = layout.columns[metric.leverage.size]
        square_columns = layout.columns[metric.leverage.square]
    else:
        size_columns = [layout.weight] * layout.models
        square_columns = [SQUARED_WEIGHT if layout.weight else ONES] * layout.models
    total = sums[size_columns] * (len(basis.segments) if basis.averaged else 1)
    second = sums[square_columns] / total**2
    fourth = sums[[layout.product(column, column) for column in square_columns]] / total**4
    if basis.averaged:
        second = second.sum(axis=1, keepdims=True)
        fourth = fourth.sum(axis=1, keepdims=True)
    power_sums = {ROW_BUCKETS: (second, fourth)}
    for estimator in test.estimators if metric.leverage else ():
        cells = basis.cells(estimator.dimension)
        fractions = cells.sums[size_columns] / total[:, cells.segment]
        if cells.pool is not None:
            fractions = cells.pooled(fractions)
        second = cells.clusters.sum_by_segment(fractions**2)
        power_sums[estimator.dimension] = second, cells.clusters.sum_by_segment(fractions**4)
    leverages = Leverages({}, {})
    for dimension, (second, fourth) in power_sums.items():
        leverages.effective_counts[dimension] = second**2 / fourth
        leverages.typical_fractions[dimension] = np.nan_to_num(np.sqrt(fourth / second))
    return leverages


def create_pair_events(
    metric: Metric, basis: Basis, leverages: Leverages, first: Integers, second: Integers
) -> EventStatistics:
    """`first` and `second` are the model indices of each pair."""
    counts = {
        dimension: np.fmin(values[first], values[second])
        for dimension, values in leverages.effective_counts.items()
    }
    fractions = {
        dimension: np.maximum(values[first], values[second])
        for dimension, values in leverages.typical_fractions.items()
    }
    row_fraction = fractions.pop(ROW_BUCKETS)
    if metric.takes == "probability":  # a row's loss may be far below what its leverage allows
        minimum_variance = np.broadcast_to(metric.is_bounded / basis.rows**2, row_fraction.shape)
        return EventStatistics(counts, np.zeros_like(row_fraction), minimum_variance)

    score_range = metric.high - metric.low
    row_variance = (row_fraction * score_range) ** 2
    minimum_variance = _PSEUDO_ROWS_IF_CONSTANT * row_variance
    if not metric.leverage:
        is_binary_loss = not (basis.layout.weight or basis.averaged)
        return EventStatistics({}, row_variance, minimum_variance, is_binary_loss=is_binary_loss)
    cluster_variances = {
        dimension: np.nan_to_num(fraction * score_range / counts[dimension]) ** 2
        for dimension, fraction in fractions.items()
    }
    if metric.takes == "score":  # one row changes only a part of its placement
        pseudo_row_variance = np.nan_to_num(row_variance / counts[ROW_BUCKETS])
        return EventStatistics(counts, pseudo_row_variance, row_variance, cluster_variances)
    return EventStatistics(counts, row_variance, minimum_variance, cluster_variances)


def create_score_events(leverages: Leverages) -> EventStatistics:
    """A score's own interval needs no pseudo-event, since Wilson's formula has one."""
    zeros = np.zeros_like(leverages.typical_fractions[ROW_BUCKETS])
    return EventStatistics(leverages.effective_counts, zeros, zeros)
