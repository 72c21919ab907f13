"""AUC, Gini and average precision of one classifier, and their averages over classes."""

import numpy as np

from offby.batch import Floats, Numbers
from offby.engine.classes.screen import CHANCES, class_against_rest
from offby.engine.classes.settling import Classes
from offby.engine.order.gini import gini
from offby.engine.order.ladders import build_ladder
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.metrics.class_measures import mean_over_classes
from offby.metrics.classifiers import AVERAGE_PRECISION, describe_zero_division
from offby.metrics.metric import Metric
from offby.scoring.parameters import Score
from offby.scoring.plan import warn_undefined

_AVERAGES = {"ovr": ("macro", "weighted", "micro", None), "ovo": ("macro", "weighted")}


def validate_averaging(average: str | None, multi_class: str) -> None:
    if multi_class not in tuple(_AVERAGES):
        raise InputError(f"multi_class must be 'ovr' or 'ovo'; got {multi_class!r}.")
    if average not in _AVERAGES[multi_class]:
        condition = " with multi_class='ovo'" if multi_class == "ovo" else ""
        raise InputError(
            f"average must be one of {_AVERAGES[multi_class]}{condition}; got {average!r}."
        )


def score_ranking(
    metric: Metric, rows: Rows, classes: Classes, average: str | None, multi_class: str
) -> Score:
    """`average` and `multi_class` apply to more than two classes without a positive one."""
    class_count = len(classes.ranked)
    score: Score
    if class_count == 1:
        score = _score_binary(metric, *class_against_rest(0, classes.ranked[0], rows), rows.w)
    elif multi_class == "ovo":
        score = _score_one_vs_one(metric, rows, class_count, average == "weighted")
    elif average == "micro":
        outcomes = (rows.y[:, None] == np.arange(class_count)).view(np.uint8)
        weights = None if rows.w is None else np.repeat(rows.w, class_count)
        score = _score_binary(metric, outcomes.ravel(), rows.outputs[0][CHANCES].ravel(), weights)
    else:
        score = np.array(
            [
                _score_binary(metric, *class_against_rest(0, index, rows), rows.w)
                for index in range(class_count)
            ]
        )
        if average == "macro":
            score = mean_over_classes(score, np.ones(1)).item()
        elif average == "weighted":
            score = mean_over_classes(score, _compute_proportions(rows, class_count)).item()
    if not np.isnan(score).any():
        return score
    if not metric.is_zero_if_undefined:
        warn_undefined(metric)
        return score
    warn_undefined(metric, describe_zero_division(metric))
    return np.nan_to_num(score) if isinstance(score, np.ndarray) else 0.0


def _compute_proportions(rows: Rows, class_count: int) -> Floats:
    weights = None if rows.w is None else as_floats(rows.w) / rows.w.max()
    totals = np.bincount(rows.y.astype(np.intp), weights, class_count)
    return np.asarray(totals / totals.sum())


def _score_one_vs_one(metric: Metric, rows: Rows, class_count: int, is_weighted: bool) -> float:
    """Hand and Till's mean over pairs of classes, from one sort for each class.

    A class's AUC against the rest is the mean of its pairwise AUCs, weighted by the other classes'
    totals. So it suffices to rescale each class's rows to the weight that its pair should have.
    """
    proportions = _compute_proportions(rows, class_count)
    occurs = proportions > 0
    row_weights = 1.0 if rows.w is None else as_floats(rows.w) / rows.w.max()
    scores, totals = np.full(class_count, np.nan), np.zeros(class_count)
    for index in np.flatnonzero(occurs).tolist():
        pair_weights = occurs * (proportions + proportions[index] if is_weighted else 1.0)
        weights = row_weights * (pair_weights / proportions)[rows.y]
        scores[index] = _score_binary(metric, *class_against_rest(0, index, rows), weights)
        totals[index] = pair_weights.sum() - pair_weights[index]
    return float(mean_over_classes(scores, totals).item())


def _score_binary(metric: Metric, y: Numbers, scores: Numbers, w: Numbers | None) -> float:
    if not y.any():
        return np.nan
    weights = None if w is None else as_floats(w) / w.max()  # so that no sum overflows
    if metric is AVERAGE_PRECISION:
        histogram = build_ladder(y, scores, weights, None, 1, "precision")[0]
        return min(float(histogram.average_precision().item()), 1.0)
    if weights is None:
        value = gini(y[None], as_floats(scores)[None], None)[0]
    else:
        # Scaling a class's weights leaves AUC unchanged, and equal totals prevent cancellation.
        weights /= np.bincount(y, weights, 2).take(y)
        histogram = build_ladder(y, scores, weights, None, 1, "precision")[0]
        value = np.nan if y.all() else 2 * histogram.placements.concordance[0]
    value = float(np.clip(value, -1, 1))
    return value if metric.name == "gini" else (1 + value) / 2
