"""Score one classifier's probabilities or ranking scores, with scikit-learn's arguments."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from offby.batch import VALUE, Unnamed
from offby.blocks import NUMPY_ROWS
from offby.engine.classes.finding import find_labels
from offby.engine.classes.screen import ClassScreen, chance_of_outcome
from offby.engine.classes.settling import Classes, ClassOptions, class_options, settle_classes
from offby.engine.classes.sums import LossSums
from offby.engine.labels.reading import LabelReader
from offby.engine.rows import Rows
from offby.errors import InputError
from offby.keys.labels import Label, sort_by_raw_value
from offby.metrics.classifiers import AUC, LOG_LOSS, MIN_PROBABILITY
from offby.metrics.metric import Metric
from offby.scoring.class_arrays import ClassArrays, read_class_arrays
from offby.scoring.parameters import Score
from offby.scoring.plan import check_missing
from offby.scoring.ranking import score_ranking, validate_averaging
from offby.threads import in_parallel, spans


def score_probabilities(
    metric: Metric,
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    missing: str,
    labels: Any,
    pos_label: Any,
    average: str | None = "macro",
    multi_class: str = "ovr",
) -> Score:
    check_missing(missing)
    validate_averaging(average, multi_class)
    options = class_options(labels, pos_label, positive_keyword="pos_label")
    with np.errstate(all="ignore"):
        is_plain = metric is LOG_LOSS and sample_weight is None and not options.are_given
        if is_plain and (loss := compute_binary_log_loss(y_true, y_pred)) is not None:
            return loss
        arrays = read_class_arrays(y_true, y_pred, sample_weight, missing, has_labels=False)
        classes = _resolve_classes(metric, arrays, options)
        rows = arrays.select_rows(ClassScreen(classes, metric.takes == "probability"))
        if metric.takes == "probability":
            return compute_mean_loss(metric, rows)
        return score_ranking(metric, rows, classes, average, multi_class)


def compute_mean_loss(metric: Metric, rows: Rows) -> float:
    sums = LossSums.from_rows([metric.name], None, rows, None, counts_clipped=False)
    return float(sums.compute_overall_means().item())


def compute_binary_log_loss(y: Any, p: Any) -> float | None:
    """Validate and sum in one pass. Return None unless the arrays hold 0 or 1 and probabilities."""
    are_arrays = type(y) is type(p) is np.ndarray and y.shape == p.shape == (y.size,)
    if not (are_arrays and y.size and y.dtype.kind in "biuf" and p.dtype.kind == "f"):
        return None

    def sum_logarithms(rows: slice) -> float:
        outcomes, probabilities = y[rows], p[rows]
        if y.dtype.kind == "f":
            are_outcomes = np.count_nonzero(outcomes == 1) == np.count_nonzero(outcomes != 0)
        else:
            are_outcomes = np.bitwise_or.reduce(outcomes) in (0, 1)
        minimum, maximum = float(probabilities.min()), float(probabilities.max())
        if not (are_outcomes and minimum >= 0 and maximum <= 1):
            return np.nan
        values = chance_of_outcome(outcomes, probabilities)
        if min(minimum, 1 - maximum) < MIN_PROBABILITY:
            np.maximum(values, MIN_PROBABILITY, out=values)
        return float(np.log(values, out=values).sum())

    total = sum(in_parallel(sum_logarithms, spans(len(y), NUMPY_ROWS)))
    return None if np.isnan(total) else abs(total) / len(y)


def find_column_labels(arrays: ClassArrays, options: ClassOptions) -> list[Label]:
    """Return the sorted actual labels, with those of zero-weight rows if columns need them."""
    labels, tally, _ = find_labels(arrays.source, arrays.run_job, options)
    (outputs,) = arrays.source.classes.outputs
    class_count = max(len(outputs), 2)
    is_unnamed = outputs == (VALUE,) or isinstance(outputs[0], Unnamed)
    if is_unnamed and len(labels) < class_count and tally.left_out.zero_weight:
        unweighted = replace(arrays, batch=replace(arrays.batch, weight=None))
        with suppress(InputError):  # a row of weight 0 may hold any value
            all_labels = find_labels(unweighted.source, unweighted.run_job, options)[0]
            if len(all_labels) == class_count:
                return all_labels
    return labels


def _resolve_classes(metric: Metric, arrays: ClassArrays, options: ClassOptions) -> Classes:
    """One column without `pos_label` is the greater label's, which is what a scorer passes."""
    declared = arrays.source.classes
    labels = find_column_labels(arrays, options)
    if options.positive is None and declared.outputs == ((VALUE,),):
        candidates = labels
        if options.labels is not None:
            listed = LabelReader(options.labels, declared, labels).declared
            candidates = sort_by_raw_value(dict(zip(listed, options.labels, strict=True)))
        # The AUC of one class is undefined, whichever class the column is for.
        if len(candidates) == 2 or (len(candidates) == 1 and metric is AUC):
            options = replace(options, positive=candidates[-1])
        elif len(candidates) == 1 and isinstance(candidates[0], str):
            raise InputError(
                f"y_true has only the class {candidates[0]!r}, so the class of y_pred's column is "
                "unknown. Pass pos_label, or both classes as labels."
            )
    return settle_classes(labels, arrays.source.roles.models, declared, options, [metric])
