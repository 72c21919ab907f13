"""Test segments: the leader against each rival, or one model for bias."""

from typing import NamedTuple

import numpy as np

from offby.batch import Floats, Integers
from offby.comparison.diagnosis.bias import (
    describe_size,
    is_large,
    p_values_of_bias,
    predicted_share,
)
from offby.comparison.diagnosis.decomposition import divergence
from offby.comparison.diagnosis.subject import Testing
from offby.comparison.record import ScanRecord
from offby.comparison.scores.differences import DifferenceTests
from offby.comparison.scores.means import SegmentMeans, pooled_standing, rounding_of
from offby.engine.bad_cells import Mask
from offby.inference.conservative_test import ConservativeTest
from offby.metrics.metric import Metric
from offby.metrics.terms import ACTUAL, ERROR, PREDICTED

_LEAST_GAP = 0.01  # of the rival's mean loss


class SegmentTests(NamedTuple):
    """A line for each rival, or one for the bias, by segment."""

    difference: Floats
    p_value: Floats
    p_checked: Floats  # after the sensitivity checks, which a finding must pass too
    matters: Mask
    rows: Integers
    score: Floats  # the leader's, or the mean error
    beside: Floats  # the rival's, or the predicted share of the total


def describe(scan: ScanRecord, score: float, beside: float) -> str:
    if not scan.rivals:
        return describe_size(score, beside)
    label, both = (
        scan.metric.label,
        f"{scan.metric.write(score)} against {scan.metric.write(beside)}",
    )
    return f"{both} on {label}" if label[-1].isdigit() else f"{label} {both}"


def compare_losses(
    testing: Testing, scan: ScanRecord, means: SegmentMeans, test: ConservativeTest
) -> SegmentTests:
    metric, rounding = scan.metric, rounding_of(means, means.unit)
    assert metric.loss is not None
    values, losses = means.values(metric), means.of(metric.loss)
    standings = {metric.name: pooled_standing(metric, values, means, means.unit, rounding)}
    pairs = [(0, rival) for rival in range(1, len(values))]
    tests = DifferenceTests(standings, pairs, testing.choices.level, means, test)
    tested = tests.compute_differences(metric)
    matters = losses[0] - losses[1:] > _LEAST_GAP * np.abs(losses[1:])
    p = tested.p_checked
    if may_lack_events(testing, metric) and means.unit == 1:
        from scipy.special import ndtr

        gaps = losses[0] - losses[1:]
        variance = (tested.standard_error * gaps / tested.difference) ** 2
        variance += _variance_of_lacking_events(metric, means)
        p = np.where(np.isnan(p), p, np.fmax(p, 2 * ndtr(-np.abs(gaps) / np.sqrt(variance))))
    own = np.broadcast_to(values[0], p.shape)
    row_counts = means.rows.astype(int)
    return SegmentTests(
        tested.difference, tested.p_largest, p, matters, row_counts, own, values[1:]
    )


def may_lack_events(testing: Testing, metric: Metric) -> bool:
    has_formula = metric.takes == "number" and not metric.needs_history
    is_of_events = testing.extremes.are_rare and testing.extremes.is_never_negative
    return is_of_events and (
        has_formula or (metric.takes == "probability" and testing.has_two_classes)
    )


def _variance_of_lacking_events(metric: Metric, means: SegmentMeans) -> Floats:
    """A segment with fewer claims than two models expect shows too little of their variance."""
    layout, actual, predicted = means.layout, means.of(ACTUAL)[:1], means.of(PREDICTED)
    column, sums = layout.columns[ACTUAL][0], means.segments.sums
    event = np.nan_to_num(sums[layout.product(column, column)].sum() / sums[column].sum())
    lacking = (predicted[0] + predicted[1:]) / 2 - actual
    without, with_event = 0 * actual, 1 + 0 * actual
    if metric.for_classes:  # where nearly all are positive, the negatives are the events
        lacking, event = np.abs(lacking), means.weight / means.rows
    else:
        without = np.minimum(predicted[:1], predicted[1:]) / 2
        with_event = without + event * means.rows / means.weight

    def gap_at(y: Floats) -> Floats:
        y = y + 0 * lacking
        return divergence(metric, y, predicted[0]) - divergence(metric, y, predicted[1:])

    slope = (gap_at(with_event) - gap_at(without)) / (with_event - without)
    variance: Floats = np.nan_to_num(slope**2 * event * np.maximum(lacking, 0) / means.weight)
    return variance


def look_for_bias(
    testing: Testing, scan: ScanRecord, means: SegmentMeans, test: ConservativeTest
) -> SegmentTests:
    errors, p = means.of(ERROR) * means.unit, p_values_of_bias(means, test, testing.extremes)
    rows = means.rows.astype(int)
    return SegmentTests(errors, p, p, is_large(means), rows, errors, predicted_share(means))
