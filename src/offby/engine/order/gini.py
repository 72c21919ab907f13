"""The normalised Gini coefficient of each line of a matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Floats, Numbers
from offby.blocks import BLOCK, STRIPE
from offby.engine.order.sorting import order_and_ties, sort_values
from offby.threads import in_parallel, spans


def gini(y: Numbers, p: Floats, w: Floats | None) -> Any:
    """`w` is at most 1. Outcomes of 0 and 1 are quickest as bytes."""
    if y.dtype == np.uint8 and len(y) == 1 and w is None and y.max() <= 1:
        return np.array([_gini_of_two_classes(y[0].view(bool), p[0])])
    y = np.asarray(y, np.float64)
    keys: list[Floats | None] = [p, None]
    if y.size < STRIPE:
        model, perfect = (_concordance(y, key, w) for key in keys)
    else:
        model, perfect = in_parallel(lambda key: _concordance(y, key, w), keys)
    return model / perfect


def sort_classes(is_positive: NDArray[np.bool_], p: Floats) -> list[Floats]:
    """The positive rows' scores in order, and the others': far quicker than the order of all."""
    classes = [is_positive, ~is_positive]
    if len(p) < BLOCK:
        return [sort_values(p.compress(rows)) for rows in classes]
    return in_parallel(lambda rows: sort_values(p.compress(rows)), classes)


def _gini_of_two_classes(is_positive: NDArray[np.bool_], p: Floats) -> float:
    positives, negatives = sort_classes(is_positive, p)
    few, many = sorted((positives, negatives), key=len)
    if not len(few):
        return np.nan

    def count_below(rows: slice) -> int:
        """Twice the pairs in which the rarer class has the higher score, with a tie as half."""
        own = few[rows]
        first, last = np.searchsorted(many, own[0]), np.searchsorted(many, own[-1], "right")
        below = np.searchsorted(many[first:last], own)
        tied = np.flatnonzero(many.take(first + below, mode="clip") == own)
        level = np.searchsorted(many[first:last], own[tied], "right") - below[tied]
        return int(2 * (below.sum() + first * len(own)) + level.sum())

    pairs = len(few) * len(many)
    lead = sum(in_parallel(count_below, spans(len(few), BLOCK // 4))) - pairs
    return (lead if few is positives else -lead) / pairs


def _concordance(y: Floats, key: Floats | None, w: Floats | None) -> Any:
    """The weighted sum of y times the centred rank of the key, or else of y itself."""
    tied, first = None, y[:, :1]
    if key is None and w is None:
        # Among equal values of y, it does not matter which gets which rank.
        y = np.sort(y) if len(y) > 1 else sort_values(y[0].copy())[None]
    else:
        order, tied = order_and_ties(y if key is None else key)
        y, w = y.take(order), w if w is None else w.take(order)
    y = y - first  # exactly 0 where the actual values are constant
    length = y.shape[1]
    if w is None and (tied is None or not tied.any()):
        return np.einsum("ij,j->i", y, np.arange(1.0 - length, length, 2))
    after = np.cumsum(np.ones_like(y) if w is None else w, axis=1)
    before, total = after - (1 if w is None else w), after[:, -1:].copy()
    if key is not None and tied is not None and tied.any():
        # Each row takes the weight before the first row of its tie, and after the last.
        before[:, 1:][tied], after[:, :-1][tied] = 0, np.inf
        before = np.maximum.accumulate(before, axis=1)
        after = np.minimum.accumulate(after[:, ::-1], axis=1)[:, ::-1]
    before += after
    before -= total
    if w is not None:
        y *= w
    return np.einsum("ij,ij->i", y, before)
