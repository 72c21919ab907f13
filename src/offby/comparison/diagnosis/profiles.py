"""Put the rows in the order of each model's predictions, and keep what that shows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from offby.batch import LABEL, VALUE, Floats, Integers, Numbers
from offby.blocks import NUMPY_ROWS
from offby.comparison.diagnosis.subject import Study, Subject, Weighing
from offby.engine.accumulator import Bundle
from offby.engine.classes.screen import CHANCES, class_against_rest
from offby.engine.order.ladders import Ladder, build_ladder, count_rungs, keys_of
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.threads import in_parallel, spans

_CURVE_POINTS = 300
_FEW_EDGES = 30  # which are quicker to compare with than to search

# From screened rows to outcomes, and the scores that put them in order.
Ordering = Callable[[Rows], tuple[Numbers, Numbers]]


@dataclass(frozen=True)
class Profile:
    """Rows with equal scores stay together throughout, so their order changes nothing."""

    edges: Integers  # the keys at which bins of equal weight start, after the first
    shift: int  # binary digits dropped from those keys
    weight_below: Floats  # a curve from the lowest score up: the share of the weight so far,
    outcome_below: Floats  # and the weighted outcomes so far, over all the weight
    # The isotonic regression of the outcomes on the scores: each block's mean and share of weight.
    block_means: Floats
    block_shares: Floats

    def bins_of(self, scores: Numbers) -> Integers:
        def find(some: slice) -> Integers:
            keys = keys_of(scores[some]) >> self.shift
            if len(self.edges) > _FEW_EDGES:
                return np.searchsorted(self.edges, keys, side="right")
            return np.asarray((keys >= self.edges[:, None]).sum(axis=0, dtype=np.int8))

        return np.concatenate(in_parallel(find, spans(len(scores), NUMPY_ROWS)), dtype=np.intp)


def by_prediction(model: int, rows: Rows) -> tuple[Numbers, Numbers]:
    """With more than two classes, the chance of the likeliest, and whether that was right."""
    outputs = rows.outputs[model]
    if CHANCES in outputs and outputs[CHANCES].shape[1] > 2:
        return rows.y == outputs[LABEL][:], outputs[CHANCES].max(axis=1)
    return rows.y, outputs[VALUE]


def by_ratio(model: int, other: int, rows: Rows) -> tuple[Numbers, Numbers]:
    """(a − b) / (|a| + |b|) rises with a / b, and also has a value at 0 and below."""
    a, b = (as_floats(rows.predicted[own]) / 2 for own in (model, other))
    # Rounded, so that a constant ratio is not sorted by its rounding error.
    return rows.y, np.nan_to_num((a - b) / (np.abs(a) + np.abs(b))).round(12)


def profile_models(subject: Subject) -> Study[list[Profile]]:
    check_has_scores(subject)
    return _study(subject, [partial(by_prediction, m) for m in range(len(subject.record.models))])


def profile_ratio(subject: Subject, model: int, other: int) -> Study[list[Profile]]:
    return _study(subject, [partial(by_ratio, model, other)])


def profile_classes(subject: Subject) -> Study[list[Profile]]:
    """Of more than two classes, each against the rest: all of one model's, then the next's."""
    check_has_scores(subject)
    record = subject.record
    assert record.classes is not None
    models, places = range(len(record.models)), range(len(record.classes.labels))
    return _study(subject, [partial(class_against_rest, m, at) for m in models for at in places])


def check_has_scores(subject: Subject) -> None:
    if (kind := subject.record.roles.kind) in ("label", "quantile"):
        instead = "offby.confusion" if kind == "label" else "the chart 'coverage'"
        raise InputError(f"That is for numbers or chances, and these are {kind}s. See {instead}.")


def _study(subject: Subject, orderings: list[Ordering]) -> Study[list[Profile]]:
    condense = partial(_condense, subject.overview.bins)
    climb = partial(_climb, orderings, subject.overview.weighing)
    if subject.is_one_batch:  # then a ladder is exact, and as long as the rows: it must not be kept
        return Study(partial(climb, condense), lambda own: list(own.parts))
    return Study(partial(climb, Ladder.limited), lambda own: list(map(condense, own.parts)))


def _climb(
    orderings: list[Ordering],
    weighing: Weighing,
    reduce: Callable[[Ladder], Any],
    rows: Rows,
    before: Bundle | None,
) -> Bundle:
    def build(at: int) -> Any:
        own = *orderings[at](rows), weighing.of(rows)
        if before and (shift := before.parts[at].shift):
            return count_rungs(*own, shift)
        return reduce(build_ladder(*own, None, 1, "keys")[0])

    return Bundle(tuple(in_parallel(build, range(len(orderings)))))


@np.errstate(all="ignore")
def _condense(bins: int, ladder: Ladder) -> Profile:
    from scipy.optimize import isotonic_regression

    below = np.cumsum(ladder.weight)
    total = below[-1]
    # A rung goes to the bin that holds its middle.
    starts = np.searchsorted(below - ladder.weight / 2, (np.arange(1, bins) / bins - 1e-12) * total)
    starts = np.unique(starts[(starts > 0) & (starts < len(below))])

    outcomes = np.cumsum(ladder.outcome)
    steps = np.linspace(0, 1, _CURVE_POINTS)
    points = [np.searchsorted(own, steps * own[-1]) for own in (below, outcomes)]
    kept = np.unique(np.minimum(np.concatenate([*points, [len(below)]]), len(below) - 1))
    kept = kept if len(below) > 2 * _CURVE_POINTS else np.arange(len(below))

    weights = np.maximum(ladder.weight, np.finfo(float).tiny)  # one may vanish beside huge ones
    fit = isotonic_regression(ladder.outcome / weights, weights=weights)
    means, shares = fit.x[fit.blocks[:-1]], fit.weights / total
    return Profile(
        ladder.key[starts],
        ladder.shift,
        np.append(0, below[kept] / total),
        np.append(0, outcomes[kept] / total),
        means,
        shares,
    )
