"""Most of a model's gap to the leader comes from a few series or rows, which stand out."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from offby.blocks import NUMPY_ROWS
from offby.comparison.findings.facts import Facts
from offby.comparison.findings.series import SeriesSums, sums_by_series
from offby.engine.accumulator import Totals
from offby.engine.numbers import ModelSums
from offby.engine.rows import Rows
from offby.engine.sample import SpacedRows
from offby.engine.sums.lanes import as_floats, row_losses
from offby.engine.top_rows import KEPT
from offby.finding import Finding
from offby.metrics import from_means
from offby.metrics.metric import Metric
from offby.metrics.terms import ABSOLUTE_ERROR, SQUARED_ERROR, Term
from offby.threads import in_parallel, spans
from offby.wording import count, listed, percent, segment_name

_MOST_FINDINGS, _MOST_SERIES = 3, 10
_MOST, _LEAST_GAP = 0.5, 0.1  # of the gap; of the leader's loss
_FALSE_ALARMS = 0.01  # for series and again for rows, over all models
_LEAST_RATIO = 2  # of an error that stands out to the leader's
_SURELY = 5  # doublings of the errors, which stand out even among a few erratic series
_FEWEST_ROWS, _FEW_ROWS, _TAIL, _FEW_SEEN = 20, 0.02, 20, 5

Place = tuple[str, float, dict[str, Any]]  # in words; its share of the gap; as data


def find(facts: Facts) -> Iterator[Finding]:
    if len(facts.roles.models) < 2 or facts.testing.dependence is None:
        return
    series = sums_by_series(facts)
    found: dict[int, Finding] = {}
    for metric in dict.fromkeys(filter(None, (facts.row_metric, facts.worst_metric))):
        if metric.low == 0 and not metric.is_bounded:
            found = dict(islice(_examine(facts, metric, series), _MOST_FINDINGS)) | found
    yield from islice(found.values(), _MOST_FINDINGS)


def _examine(
    facts: Facts, metric: Metric, series: SeriesSums | None
) -> Iterator[tuple[int, Finding]]:
    assert metric.loss is not None
    pooled, models = facts.tables.pooled, facts.roles.models
    if metric.is_worked_out and pooled:
        scores = pooled.values(metric)[:, 0]
    else:
        scores = facts.tally[ModelSums].values(metric)[:, 0]
    leader, *others = np.argsort(scores, kind="stable").tolist()
    losses = (scores / scores[leader]) ** (2 if metric.from_means is from_means.root else 1)
    for model in others:
        if not 1 + _LEAST_GAP <= losses[model] < math.inf or facts.misscaled[model]:
            continue
        pair = model, leader
        place = series and _in_a_few_series(facts, metric, series, *pair)
        if not (place := place or _in_a_few_rows(facts, metric, losses[model], *pair)):
            continue
        where, share, details = place
        amount = "All" if share >= 0.995 else f"Most ({percent(share, 2)})"
        message = (
            f"{amount} of {models[model]}'s gap to {models[leader]} ({metric.label} "
            f"{metric.write(scores[model])} against {metric.write(scores[leader])}) comes from "
            f"{where}."
        )
        named = {"model": models[model], "other": models[leader], "metric": metric.name}
        yield model, Finding("concentrated_gap", message, named | details | {"share": share})


def _least_ratio(metric: Metric) -> float:
    """On the scale of the loss."""
    is_squared = metric.loss is not None and (metric.loss.second or metric.unit == "squared")
    return _LEAST_RATIO ** (2 if is_squared else 1)


def _in_a_few_series(
    facts: Facts, metric: Metric, series: SeriesSums, model: int, leader: int
) -> Place | None:
    """On each, the ratio of the two models' losses must be far from those on the other series."""
    from scipy.special import stdtrit

    if metric.loss is None or metric.loss not in series.layout.columns or len(series.weights) < 3:
        return None
    own, best = series.of(metric.loss)[[model, leader]]
    order, least = np.argsort(best - own, kind="stable"), math.log(_least_ratio(metric))
    ratios = np.log(own / best)[order]
    chance = _FALSE_ALARMS / (len(facts.roles.models) - 1) / len(ratios)

    def stand_out(few: int) -> bool:
        rest, reach = ratios[few:][np.isfinite(ratios[few:])], _SURELY * least
        if len(rest) > 1:
            spread = rest.std(ddof=1) * math.sqrt(1 + 1 / len(rest))
            reach = max(rest.mean(), 0) + np.clip(
                -stdtrit(len(rest) - 1, chance) * spread, least, reach
            )
        return bool(len(rest) and ratios[:few].min() > reach)

    most = min(max(len(ratios) // 10, 1), _MOST_SERIES)
    few = next((n for n in range(most, 0, -1) if ratios[n - 1] > least and stand_out(n)), 0)
    if (share := float((own - best)[order[:few]].sum() / (own - best).sum())) < _MOST:
        return None
    named = series.labels(facts, order[: min(few, 3)].tolist())
    names = listed(list(map(segment_name, named)))
    where = f"{'one' if few == 1 else few} of the {len(own):,} series"
    where += f"{', such as' if len(named) < few else ':'} {names}" * bool(named)
    return where, min(share, 1), {"series": named}


def _in_a_few_rows(
    facts: Facts, metric: Metric, loss: float, model: int, leader: int
) -> Place | None:
    """They must be far worse than the leader's worst row, given how heavy its own tail is.

    `loss` is the model's, with the leader's as the unit.
    """
    usual = {ABSOLUTE_ERROR: "share_of_absolute_error", SQUARED_ERROR: "share_of_squared_error"}
    name = usual.get(metric.loss) if metric.loss else None
    if facts.tally.used < _FEWEST_ROWS or not (name or metric == facts.worst_metric):
        return None
    own, best = (
        {row.row: getattr(row, name or "share_of_loss") * size for row in facts.worst_rows[at]}
        for at, size in ((model, loss), (leader, 1))
    )
    tail = np.sort(list(best.values()))[::-1][: min(_TAIL, facts.tally.used // 4)]
    # Hill's estimate. One of two like models has a worst row r times the other's about
    # 2 / r ** (1 / heaviness) of the time.
    heaviness = float(np.log(tail[:-1] / tail[-1]).mean()) if len(tail) > 1 else 1.0
    odds = 2 * (len(facts.roles.models) - 1) / _FALSE_ALARMS
    bar = tail[0] * max(_least_ratio(metric), np.power(odds, heaviness))
    rows = [row for row, size in own.items() if size > bar]
    excess = math.fsum(own[row] - best.get(row, tail[0]) for row in rows)
    found, needed = len(rows), max(_MOST * (loss - 1), _LEAST_GAP)
    if found == KEPT and metric.loss in usual:  # there may be more than were kept
        more = _count_beyond(
            facts, metric, (model, leader), bar, min(own.values()), needed - excess
        )
        found, excess = more or (found, excess)
    if found > max(1, _FEW_ROWS * facts.tally.used) or excess < needed:
        return None
    worst = [row for row in facts.worst_rows[model] if row.row in rows]
    named = (
        facts.name_rows(worst, 6)
        if found == len(rows)
        else f"such as {facts.name_rows(worst[:3], 12)}"
    )
    where = f"{found:,} of the {count(facts.tally.used, 'row')} ({named})"
    return where, min(excess / (loss - 1), 1), {"row_numbers": rows}


def _count_beyond(
    facts: Facts, metric: Metric, pair: tuple[int, int], bar: float, cap: float, lacking: float
) -> tuple[int, float] | None:
    """All rows above the bar and their excess, unless a sample shows that they would not do.

    Those that were not kept are below `cap`. The unit is the second model's total loss.
    """
    assert metric.loss is not None
    sums, sample = facts.tally[ModelSums], facts.tally[SpacedRows]
    unit = float(sums.by_model[pair[1]][metric.loss]) * float(sums.weight)
    w, y, p = sample.values[[0, 1, 2 + pair[0]]]
    sizes = w * row_losses(metric.loss, y, p, {}) / unit
    seen = sizes[(sizes > bar) & (sizes < cap)]
    unseen = _FEW_SEEN if len(seen) < _FEW_SEEN and sample.step > 1 else 0  # by chance
    if (
        len(seen) * sample.step + KEPT > _FEW_ROWS * facts.tally.used
        or (seen.sum() + unseen * cap) * sample.step < lacking
        or not (0 < unit < math.inf and facts.rereader.run.source.replayable)
    ):
        return None
    beyond = partial(_sum_beyond, metric.loss, pair, bar * unit)
    rows, excess = facts.rereader.collect([beyond])[0].sums
    return (int(rows), excess / unit) if rows > KEPT else None


def _sum_beyond(loss: Term, pair: tuple[int, int], bar: float, rows: Rows, before: Any) -> Totals:
    """The rows on which the first model's weighted loss passes the bar: their count and its lag."""

    def add(some: slice) -> list[float]:
        y, weights = as_floats(rows.y[some]), 1 if rows.w is None else rows.w[some]
        own, best = (
            row_losses(loss, y, as_floats(rows.predicted[m][some]), {}) * weights for m in pair
        )
        return [int(np.count_nonzero(own > bar)), (own - best)[own > bar].sum()]

    return Totals(np.sum(in_parallel(add, spans(len(rows), NUMPY_ROWS)), axis=0))
