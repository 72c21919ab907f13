"""Score one classifier's predicted labels, with scikit-learn's arguments."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from offby.batch import DeclaredClasses, Floats
from offby.engine.classes.settling import ClassOptions, class_options, settle_classes
from offby.engine.labels.counts import ConfusionCounts, select_cells
from offby.engine.labels.doubts import mismatches
from offby.engine.labels.reading import LabelReader
from offby.engine.labels.screen import LabelScreen
from offby.engine.tally import Job
from offby.errors import InputError
from offby.keys.labels import Label, has_numbers
from offby.metrics.class_measures import (
    compute_measure,
    mean_over_classes,
    per_class,
    scale_totals,
    totals_of,
    validate_weighted_sums,
)
from offby.metrics.classifiers import KAPPA, describe_zero_division
from offby.metrics.metric import Metric
from offby.scoring.class_arrays import ClassArrays, read_class_arrays
from offby.scoring.parameters import Score, ZeroDivision
from offby.scoring.plan import warn_undefined

_AVERAGES = ("auto", "binary", "macro", "weighted", "micro", None)
_PER_CLASS_METRICS = ("precision", "recall", "f1")


def score_labels(
    metric: Metric,
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    missing: str,
    labels: Any,
    pos_label: Any = None,
    average: str | None = "auto",
    zero_division: ZeroDivision = "warn",
) -> Score:
    _validate_averaging(average, zero_division)
    options = class_options(labels, pos_label, positive_keyword="pos_label")
    is_per_class = metric.name in _PER_CLASS_METRICS
    with np.errstate(all="ignore"):
        arrays = read_class_arrays(y_true, y_pred, sample_weight, missing, has_labels=True)
        counts = _count_labels(arrays, options.labels, is_per_class or metric is KAPPA)
        selected = counts.declared or counts.ordered_labels()
        if not is_per_class:
            indices = counts.places_of(selected)
            totals = totals_of(select_cells(counts.matrices[0], indices, indices))
            return score_totals(metric, totals, selected, None)
        if average in ("auto", "binary"):
            positive = _find_positive(metric, counts, arrays.source.classes, options)
            if positive is not None:
                selected = [positive]
            elif average == "binary":
                raise InputError(
                    f"average='binary' needs a positive class, and there are "
                    f"{len(counts.labels):,} classes. Pass pos_label, or average='macro'."
                )
        return _compute_class_average(
            metric, counts.totals(selected), selected, average, zero_division
        )


def score_totals(
    metric: Metric, totals: Floats, labels: Sequence[Label], positive_index: int | None
) -> float:
    """Score `totals`: the true positives, false negatives and false positives of `labels`."""
    measured = compute_measure(metric, scale_totals(totals.reshape(3, -1)), positive_index)
    value = float(measured.value.item())
    if np.any(measured.is_zero_division):
        is_per_class = metric.base_name in _PER_CLASS_METRICS
        undefined = list(compress(labels, measured.is_zero_division)) if is_per_class else []
        warn_undefined(metric, describe_zero_division(metric, undefined))
    elif np.isnan(value):
        warn_undefined(metric)
    return value


def _validate_averaging(average: object, zero_division: object) -> None:
    if average not in _AVERAGES:
        raise InputError(f"average must be one of {_AVERAGES}; got {average!r}.")
    if isinstance(zero_division, Real):
        is_valid = zero_division in (0, 1) or zero_division != zero_division
    else:
        is_valid = isinstance(zero_division, str) and zero_division == "warn"
    if not is_valid:
        raise InputError(f"zero_division must be 'warn', 0, 1 or nan; got {zero_division!r}.")


def _count_labels(
    arrays: ClassArrays, labels: tuple[Any, ...] | None, allows_subset: bool
) -> ConfusionCounts:
    """Count the confusion matrix. A label outside `labels` is rejected unless `allows_subset`."""
    source = arrays.source
    screen = LabelScreen(labels, source.classes)
    if labels is not None and allows_subset:
        LabelReader(labels, source.classes, ())  # rejects an empty or a repeated label
        screen = LabelScreen(None, replace(source.classes, categories=labels))
    job = Job(source.roles, screen, (ConfusionCounts.from_rows,))
    counts = arrays.run_job(job)[ConfusionCounts]
    if len(counts.labels) > len(counts.declared):
        list(mismatches(counts, source.roles.models))  # rejects two spellings of one class
    return counts


def _find_positive(
    metric: Metric, counts: ConfusionCounts, declared: DeclaredClasses, options: ClassOptions
) -> Label | None:
    """Return the positive class, or None for more than two classes without `pos_label`."""
    labels, positive = counts.ordered_labels(), options.positive
    if positive is None and len(labels) == 1 and has_numbers(labels):
        positive = 1  # as in scikit-learn, so that a fold with only the class 2 is scored
    options = replace(options, labels=None, positive=positive)
    classes = settle_classes(labels, ("y_pred",), declared, options, [metric])
    return None if classes.positive is None else classes.labels[classes.positive]


def _compute_class_average(
    metric: Metric,
    class_totals: Floats,
    labels: Sequence[Label],
    average: str | None,
    zero_division: ZeroDivision,
) -> Score:
    class_totals = class_totals.reshape(3, -1)
    validate_weighted_sums(class_totals.sum(keepdims=True))
    if average == "micro":
        class_totals = class_totals.sum(axis=1, keepdims=True)
    totals = scale_totals(class_totals)
    scores = per_class(totals)[metric.name]
    is_undefined = np.isnan(scores)
    scores[is_undefined] = 0 if zero_division == "warn" else zero_division
    weights = np.ones(len(scores))
    if average == "weighted" and totals.actual[~np.isnan(scores)].any():
        weights = totals.actual
    if zero_division == "warn" and weights[is_undefined].any():
        undefined = list(labels if average == "micro" else compress(labels, is_undefined))
        warn_undefined(metric, describe_zero_division(metric, undefined))
    return scores if average is None else mean_over_classes(scores, weights).item()
