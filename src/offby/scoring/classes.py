"""Score one classifier on several metrics at once, with the options of `compare`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offby.engine.classes.finding import find_classes
from offby.engine.classes.screen import ClassScreen
from offby.engine.classes.settling import Classes, ClassOptions, settle_classes
from offby.engine.classes.sums import ClassCounts
from offby.engine.labels.counts import ConfusionCounts
from offby.engine.rows import Rows
from offby.metrics.classifiers import LOG_LOSS
from offby.metrics.metric import Metric
from offby.scoring.class_arrays import read_class_arrays
from offby.scoring.labels import score_totals
from offby.scoring.parameters import Score
from offby.scoring.plan import check_missing
from offby.scoring.probabilities import (
    compute_binary_log_loss,
    compute_mean_loss,
    find_column_labels,
)
from offby.scoring.ranking import score_ranking


def score_classes(
    metrics: Sequence[Metric],
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    missing: str,
    options: ClassOptions,
) -> list[Score]:
    """`y_pred` holds labels unless a metric or a threshold needs probabilities."""
    check_missing(missing)
    has_labels = options.threshold is None and all(metric.takes == "label" for metric in metrics)
    with np.errstate(all="ignore"):
        is_plain = list(metrics) == [LOG_LOSS] and sample_weight is None and not options.are_given
        if is_plain and (loss := compute_binary_log_loss(y_true, y_pred)) is not None:
            return [loss]
        arrays = read_class_arrays(y_true, y_pred, sample_weight, missing, has_labels)
        source = arrays.source
        if has_labels:
            classes, tally, _ = find_classes(source, arrays.run_job, options, metrics)
            totals = tally[ConfusionCounts].totals(classes.labels)
            return [
                score_totals(metric, totals, classes.labels, classes.positive) for metric in metrics
            ]
        labels = find_column_labels(arrays, options)
        classes = settle_classes(labels, source.roles.models, source.classes, options, metrics)
        rows = arrays.select_rows(ClassScreen(classes, options.need_chances(metrics)))
        return [_score_rows(metric, rows, classes) for metric in metrics]


def _score_rows(metric: Metric, rows: Rows, classes: Classes) -> Score:
    if metric.takes == "label":
        counts = ClassCounts.from_rows(len(classes.labels), None, rows, None)
        return score_totals(metric, counts.totals, classes.labels, classes.positive)
    if metric.takes == "probability":
        return compute_mean_loss(metric, rows)
    if metric.averaging is None:
        return score_ranking(metric, rows, classes, "macro", "ovr")
    _, average, multi_class = metric.averaging
    return score_ranking(metric, rows, classes, average, multi_class)
