"""Scores that have no value, overall or in some segments."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from offby import advice
from offby.batch import Integers
from offby.comparison.findings.facts import Facts
from offby.comparison.record import ClassFacts, ScoreTable
from offby.finding import Finding
from offby.metrics.class_measures import (
    ClassTotals,
    compute_measure,
    get_class_weights,
    scale_totals,
)
from offby.metrics.classifiers import describe_zero_division
from offby.metrics.metric import Metric
from offby.wording import count, listed, segment_name

if TYPE_CHECKING:
    import polars as pl


def find(facts: Facts) -> Iterator[Finding]:
    for metric in facts.metrics:
        yield from _undefined(metric, facts.roles.models, facts.overall, facts.segments)
        if metric.is_zero_if_undefined and facts.classes:
            yield from _check_zero_division(metric, facts, facts.classes)


@np.errstate(all="ignore")
def _find_zero_divisions(
    metric: Metric, totals: ClassTotals, positive_index: int | None
) -> NDArray[np.bool_]:
    """Return where 0/0 counted as 0. The axes are those of `totals`; MCC's last has length 1."""
    if metric.takes == "score":  # a mean over classes skips those that never occur
        class_weights = get_class_weights(totals, positive_index)
        return np.asarray((totals.actual == 0) & (class_weights > 0) & (positive_index is not None))
    return np.asarray(compute_measure(metric, totals, positive_index).is_zero_division)


def _check_zero_division(metric: Metric, facts: Facts, classes: ClassFacts) -> Iterator[Finding]:
    """Report the scores in which 0/0 counts as 0, overall or else in some segments."""
    details: dict[str, object] = {"metric": metric.name}
    is_undefined = _find_zero_divisions(metric, classes.totals, classes.positive)
    is_overall = is_undefined.any()
    scope = ""
    if classes.segment_totals and facts.segments and facts.segments.labels is not None:
        index, totals = classes.segment_totals
        labels = facts.segments.labels
        ordered_totals = scale_totals(totals[:, :, index.places_of(labels)])
        by_segment = _find_zero_divisions(metric, ordered_totals, classes.positive)
        if len(segment_indices := np.flatnonzero(by_segment.any(axis=(0, 2)))):
            details["segments"] = len(segment_indices)
            scope = " overall and" if is_overall else ""
            scope += _format_segments(labels, segment_indices)
            is_undefined = is_undefined | by_segment.any(axis=1)
    models = list(compress(facts.roles.models, map(np.any, is_undefined)))
    if not models:
        return
    if len(models) < len(facts.roles.models):
        scope = f" for {listed(models)}{scope}"
    details["models"] = models
    undefined_labels = []
    if is_undefined.shape[1] > 1:
        undefined_labels = list(compress(classes.labels, map(np.any, is_undefined.T)))
        details["labels"] = undefined_labels
    message = describe_zero_division(metric, undefined_labels, scope)
    yield Finding("undefined", message, details)


def _format_segments(labels: pl.DataFrame, indices: Integers) -> str:
    names = [segment_name(group) for group in labels[indices[:3]].to_dicts()]
    ellipsis = ", ..." if len(indices) > 3 else ""
    return f" in {count(len(indices), 'segment')} ({'; '.join(names)}{ellipsis})"


def _undefined(
    metric: Metric, models: tuple[str, ...], overall: ScoreTable, segments: ScoreTable | None
) -> Iterator[Finding]:
    values = overall.scores[metric.name].values[:, 0]
    lacking = ~np.isfinite(values)
    where = np.array([], dtype=int)
    if segments is not None:
        where = np.flatnonzero(np.isnan(segments.scores[metric.name].values).any(axis=0))
    if not lacking.any() and not len(where):
        return
    too_large = np.isinf(overall.scores[metric.name].values).any()
    reason = (
        "it is too large for float64" if too_large or not metric.undefined else metric.undefined
    )
    scope = ""
    if lacking.any() and not lacking.all():
        scope = " for " + listed([models[model] for model in np.flatnonzero(lacking)])
    details: dict[str, object] = {"metric": metric.name}
    if segments is not None and segments.labels is not None and len(where):
        scope += _format_segments(segments.labels, where)
        details["segments"] = len(where)
    message = f"{metric.label} is undefined{scope} because {reason}."
    if len(where) and lacking.any():
        message += " So is the overall score, since no row is skipped for one metric."
        if segments is not None and len(where) < len(segments.counts):
            message += " The other segments keep theirs."
    elif lacking.any() and metric.needs_history:
        message += " No row is skipped for one metric." + advice.BY_SERIES
    elif metric.name == "mape":
        message += " The weighted absolute percentage error (WAPE) allows zeros."
    yield Finding("undefined", message, details)
