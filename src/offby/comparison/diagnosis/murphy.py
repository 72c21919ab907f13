"""Murphy diagrams (Ehm, Gneiting, Jordan and Krüger, 2016): the loss at each threshold.

Every loss that rewards the mean, or a quantile, is a mixture of these elementary ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from offby.arrays import vector
from offby.batch import Floats, Integers
from offby.blocks import NUMPY_ROWS
from offby.comparison.diagnosis.calibration import check_has_level
from offby.comparison.diagnosis.subject import Study, Subject, Weighing
from offby.comparison.record import ComparisonRecord
from offby.engine.accumulator import Totals
from offby.engine.order.sorting import searcher_of
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.metrics import terms
from offby.threads import in_parallel, spans
from offby.wording import count, listed, number

_MOST_KNOTS, _THRESHOLDS = 600, 100
_NEARLY = 0.02  # the share of the area between two curves that may lie on the other side
_FEW_PREDICTIONS = 0.05
_STRETCHES_NAMED = 3


@dataclass(frozen=True)
class MurphyCurves:
    models: tuple[int, ...]
    thresholds: Floats
    scores: Floats  # model by threshold
    shares: Floats  # of the predictions, from each threshold up to the next
    is_exact: bool  # the curves are straight between these thresholds, and 0 beyond them
    target: str  # what the family of losses rewards


def trace_curves(
    subject: Subject, models: tuple[int, ...], given: tuple[float, ...] = ()
) -> Study[MurphyCurves]:
    record, overview = subject.record, subject.overview
    if not (levels := _levels(record)):
        check_has_level(subject)
    if record.classes and len(record.classes.labels) > 2:
        raise InputError("A Murphy diagram is for numbers, quantiles or two classes.")
    thresholds, is_exact = np.array(given), False
    if not given:
        thresholds, is_exact = _choose_thresholds(subject, models)
    target = "the mean" if not levels else "these quantiles" if len(levels) > 1 else "this quantile"

    def finish(found: Totals) -> MurphyCurves:
        scores = np.maximum(found.sums / overview.weighing.total, 0)
        predicted = overview.sample.values[2:][list(models[:2])].ravel()
        places = np.maximum(np.searchsorted(thresholds, predicted, "right") - 1, 0)
        shares = np.bincount(places, minlength=len(thresholds)) / len(places)
        return MurphyCurves(models, thresholds, scores, shares, is_exact, target)

    return Study(partial(_sum_losses, models, thresholds, levels, overview.weighing), finish)


def _levels(record: ComparisonRecord) -> tuple[float, ...]:
    """Those of the quantiles that are forecast, or none for the mean."""
    if record.roles.kind == "quantile":
        return record.quantiles
    loss = record.main_metric.loss
    return (float(loss.first.parameter),) if loss and loss.first.formula is terms.pinball else ()


def _choose_thresholds(subject: Subject, models: tuple[int, ...]) -> tuple[Floats, bool]:
    sample, has_points = subject.overview.sample, subject.record.roles.kind != "quantile"
    y, predicted = sample.values[1], sample.values[2:][list(models)]
    knots = np.unique(np.append(y, predicted))
    if has_points and sample.step == 1 and len(knots) <= _MOST_KNOTS:
        return np.union1d(knots, np.nextafter(predicted, -np.inf)), True  # each side of a jump
    # Beyond all predictions, the models' curves are the same.
    values = predicted if has_points and np.ptp(predicted) else knots
    steps = np.linspace(0, 1, _THRESHOLDS)
    # The sample may lack a model's few wild predictions, which its worst rows have.
    wild = [row.predicted for model in models for row in subject.record.worst_rows[model]]
    spread = [np.quantile(values, steps, method="nearest")]
    for own in (values.ravel(), np.append(values, wild)):
        spread.append(own.min() * (1 - steps) + own.max() * steps)
    return np.unique(np.concatenate(spread)), False


def _sum_losses(
    models: tuple[int, ...],
    thresholds: Floats,
    levels: tuple[float, ...],
    weighing: Weighing,
    rows: Rows,
    before: Totals,
) -> Totals:
    """A row loses at the thresholds from the lesser of y and p up to, but not at, the greater."""
    pivot, size = thresholds[len(thresholds) // 2], len(thresholds) + 1
    search = searcher_of(thresholds)

    def add(some: slice) -> Floats:
        y = as_floats(rows.y[some])
        w = np.ones(len(y)) if (weights := weighing.of(rows, some)) is None else weights
        of_actual = search(y)

        def between(places: Integers, amounts: Floats) -> Floats:
            """The sum over rows with p ≤ θ < y, less that over rows with y ≤ θ < p."""
            amounts = amounts * (places != of_actual)
            changes = np.bincount(places, amounts, size) - np.bincount(of_actual, amounts, size)
            return np.cumsum(changes[:-1], dtype=np.float64)

        def curve(model: int) -> Floats:
            p = as_floats(rows.predicted[model][some])
            if not levels:
                at = search(p)
                own: Floats = between(at, w * (y - pivot)) - (thresholds - pivot) * between(at, w)
                return own / 2
            lines = rows.quantiles[model][some] if rows.roles.kind == "quantile" else [p]
            each = [
                between(search(as_floats(q)), w * (level - (y < q)))
                for level, q in zip(levels, lines, strict=True)
            ]
            return np.asarray(np.mean(each, axis=0))

        return np.array(list(map(curve, models)))

    return Totals(np.sum(in_parallel(add, spans(len(rows), NUMPY_ROWS)), axis=0))


def murphy_frame(subject: Subject, thresholds: Sequence[float] | None) -> pl.DataFrame:
    models, given = subject.record.models, []
    if thresholds is not None:
        given = np.unique(vector(thresholds, "the thresholds").astype(float)).tolist()
        if not given or not np.isfinite(given).all():
            raise InputError("The thresholds must be one or more finite numbers.")
    every = tuple(subject.record.standing)
    curves = subject.answer(trace_curves, every, *[tuple(given)] * bool(given))
    names = pl.Series(models).gather(np.arange(len(models)).repeat(len(curves.thresholds)))
    scores = curves.scores[np.argsort(curves.models)].ravel()
    return pl.DataFrame(
        {"model": names, "threshold": np.tile(curves.thresholds, len(models)), "score": scores}
    )


def describe_crossings(curves: MurphyCurves, names: tuple[str, str]) -> str:
    """Where the first model is ahead of the second on these rows, and where behind."""
    thresholds, lead = curves.thresholds, curves.scores[1] - curves.scores[0]
    sides = np.sign(lead) * (np.abs(lead) > 1e-9 * curves.scores[:2].max())
    if not sides.any():
        return f"{names[0]} and {names[1]} do equally well at every threshold."
    widths = np.gradient(thresholds / np.abs(thresholds).max())
    areas = [float((np.abs(lead) * widths)[sides == side].sum()) for side in (1, -1)]
    better, worse = names if areas[0] >= areas[1] else names[::-1]
    if abs(sides.sum()) == np.count_nonzero(sides):
        every = (
            "every threshold" if curves.is_exact else f"all {count(len(lead), 'threshold')} tried"
        )
        return (
            f"On these rows {better} is at least as good as {worse} at {every}, so no metric that "
            f"rewards {curves.target} {'would' if curves.is_exact else 'is likely to'} disagree."
        )
    # The area goes by squared error, which makes little of small values however many they are.
    behind = curves.shares[sides == (-1 if areas[0] >= areas[1] else 1)].sum()
    if min(areas) < _NEARLY * sum(areas) and behind < _FEW_PREDICTIONS:
        return f"On these rows {better} is better than {worse} at nearly every threshold."
    places = np.flatnonzero(sides)
    stretches = np.split(places, np.flatnonzero(np.diff(sides[places])) + 1)
    stretches.sort(key=lambda own: -(np.abs(lead) * curves.shares)[own].sum())

    def where(side: int) -> str:
        own = [stretch for stretch in stretches if sides[stretch[0]] == side]
        spans_named = [
            f"from {number(thresholds[stretch[0]], 3)} to "
            f"{number(thresholds[min(stretch[-1] + 1, len(lead) - 1)], 3)}"
            for stretch in sorted(own[: 1 if len(own) > _STRETCHES_NAMED else None], key=min)
        ]
        return "chiefly " * (len(own) > _STRETCHES_NAMED) + listed(spans_named)

    return (
        f"The curves cross, so metrics that reward {curves.target} can disagree. On these rows "
        f"{names[0]} is better {where(1)}, and {names[1]} {where(-1)}."
    )
