"""The statistics that need rows in order: for all rows, or for each segment."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from offby.batch import Floats, Integers, Numbers
from offby.blocks import STRIPE
from offby.engine.order.gini import gini
from offby.engine.sums.lanes import as_floats, term_set
from offby.engine.sums.totals import sums_of
from offby.keys.codes import runs_of_equal_size
from offby.metrics import terms
from offby.metrics.metric import OrderStatistic
from offby.threads import in_parallel, spans

_SAMPLE = 2**15


@np.errstate(all="ignore")
def long_median_error(y: Numbers, p: Numbers, w: Numbers | None, screened: bool = True) -> float:
    """Rows that are not `screened` give NaN if an error is not finite."""

    def sizes(rows: Any) -> Floats:
        errors: Floats = as_floats(y[rows]) - p[rows]
        np.abs(errors, out=errors)
        if not (screened or errors.max() < np.inf):
            raise FloatingPointError
        return errors

    try:
        return _large_quantile(sizes, len(y), w, 0.5)
    except FloatingPointError:
        return math.nan


def order_statistic(statistic: OrderStatistic, y: Numbers, p: Numbers, w: Numbers | None) -> float:
    """The statistic over all rows, which have passed screening."""
    if len(y) > STRIPE and statistic.kind == "median_error":
        return long_median_error(y, p, w)
    if len(y) > STRIPE and statistic.kind == "constant_pinball":
        best = _large_quantile(lambda rows: as_floats(y[rows]), len(y), w, statistic.parameter)
        loss = term_set([terms.Term(terms.Factor(terms.pinball, statistic.parameter))])
        return float(sums_of(loss, y, np.broadcast_to(best, len(y)), w, {}).means()[0])
    weights = None if w is None else as_floats(w)[None]
    return float(_of_each_line(statistic, as_floats(y)[None], as_floats(p)[None], weights)[0])


def order_statistic_by_segment(
    statistic: OrderStatistic, y: Floats, p: Floats, w: Floats | None, sizes: Integers
) -> Floats:
    """The statistic of each segment, for rows that are sorted by segment."""
    values = np.empty(len(sizes))
    for segments, rows in runs_of_equal_size(sizes):
        values[segments] = _of_each_line(statistic, y[rows], p[rows], w if w is None else w[rows])
    return values


def _of_each_line(statistic: OrderStatistic, y: Floats, p: Floats, w: Floats | None) -> Any:
    with np.errstate(all="ignore"):
        if w is not None:
            w = w / w.max(axis=1, keepdims=True)
        if statistic.kind == "median_error":
            return _quantile(np.abs(y - p), w, 0.5)
        if statistic.kind == "gini":
            return gini(y, p, w)
        alpha = statistic.parameter
        losses = terms.pinball(y - _quantile(y, w, alpha)[:, None], None, None, alpha)
        return np.average(losses, axis=1, weights=w)


def _quantile(
    values: Floats, w: Floats | None, share: float, below: float = 0, above: float = 0
) -> Floats:
    """Each line's weighted quantile. Where the share falls between two values, it is their mean.

    `below` and `above` are the weights of smaller and larger values that are not in the line.
    """
    if w is None:
        return _plain_quantile(values, share, below, above)
    order = np.argsort(values, axis=1)
    values = np.take_along_axis(values, order, axis=1)
    reached = _running_total(np.take_along_axis(w, order, axis=1))
    total = below + reached[:, -1:] + above
    target, slack = share * total - below, 1e-14 * total
    last, lines = values.shape[1] - 1, np.arange(len(values))
    low = values[lines, np.minimum((reached < target - slack).sum(axis=1), last)]
    high = values[lines, np.minimum((reached <= target + slack).sum(axis=1), last)]
    middle: Floats = low / 2 + high / 2
    return middle


def _plain_quantile(values: Floats, share: float, below: float, above: float) -> Floats:
    """Without weights, the two places are known, and the values need no sorting."""
    last = values.shape[1] - 1
    total = below + last + 1 + above
    target, slack = share * total - below, 1e-14 * total
    low, high = np.clip([math.ceil(target - slack) - 1, math.floor(target + slack)], 0, last)
    values = np.partition(values, high, axis=1)
    lower = values[:, high] if low == high else values[:, :high].max(axis=1)
    middle: Floats = lower / 2 + values[:, high] / 2
    return middle


def _running_total(w: Floats) -> Floats:
    """Cumulative sums of weights up to 1, without the drift that would move a median."""
    coarse = np.round(w * 2.0**20) / 2.0**20  # these add up exactly
    return np.cumsum(coarse, axis=1) + np.cumsum(w - coarse, axis=1)


def _large_quantile(
    values_at: Callable[[Any], Floats], length: int, w: Numbers | None, share: float
) -> float:
    """An exact quantile without a full sort: a sample brackets it, and one pass checks that."""
    # One row from each of equal stretches, at an offset that no period in the data will match.
    steps = np.arange(_SAMPLE)
    picks = (steps * 1024 + (steps * 633 & 1023)) * length // (1024 * _SAMPLE)
    sample = values_at(picks)[None]
    heaviest = 1.0 if w is None else float(w.max())
    weights = None if w is None else as_floats(w[picks])[None] / heaviest

    for reach in (0.009, 0.1, np.inf):
        low = _quantile(sample, weights, share - reach)[0] if share > reach else -np.inf
        high = _quantile(sample, weights, share + reach)[0] if share + reach < 1 else np.inf

        def split(rows: slice, low: float = low, high: float = high) -> tuple[Any, ...]:
            values = values_at(rows)
            reaches = values >= low
            inside = np.flatnonzero(reaches & (values <= high))
            if w is None:
                return len(values) - np.count_nonzero(reaches), len(values), values[inside], None
            weight = as_floats(w[rows]) / heaviest
            return (weight * ~reaches).sum(), weight.sum(), values[inside], weight[inside]

        pieces = in_parallel(split, spans(length, STRIPE))
        belows, totals, kept, kept_weights = zip(*pieces, strict=True)
        values = np.concatenate(kept)[None]
        inside_weights = None if w is None else np.concatenate(kept_weights)[None]
        below, total = float(np.sum(belows)), float(np.sum(totals))
        inside = values.size if inside_weights is None else float(inside_weights.sum())
        margin = 1e-12 * total
        if (low == -np.inf or below + margin < share * total) and (
            high == np.inf or share * total < below + inside - margin
        ):
            break
    return float(_quantile(values, inside_weights, share, below, total - below - inside)[0])
