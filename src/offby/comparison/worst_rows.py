"""Each model's worst rows, with their shares of its loss."""

import math
from collections.abc import Sequence
from decimal import Decimal, localcontext

import numpy as np

from offby.batch import Roles
from offby.comparison.record import ClassFacts, WorstRow
from offby.comparison.scores.tables import Tables
from offby.engine.numbers import ModelSums
from offby.engine.tally import JobTally
from offby.engine.top_rows import Ranking, TopRow, TopRows
from offby.metrics.catalogue import MAE, RMSE
from offby.metrics.metric import WIDE, Metric
from offby.metrics.terms import ABSOLUTE_ERROR, SQUARED_ERROR, Term, row_values


def rankings_for(roles: Roles, metric: Metric, classes: ClassFacts | None) -> list[Ranking]:
    """Numbers are always ranked by squared error too, since findings need that."""
    losses = [SQUARED_ERROR, _ranking_loss(roles, metric)]
    if classes:
        loss = SQUARED_ERROR if len(classes.labels) == 2 else row_values("log_loss")
        losses = [loss] * (classes.brier is not None)
    models = range(len(roles.models))
    return [Ranking(model, None, loss) for loss in dict.fromkeys(losses) for model in models]


def _ranking_loss(roles: Roles, metric: Metric) -> Term:
    """Without weights, absolute and squared errors have one order."""
    assert metric.loss is not None
    return SQUARED_ERROR if metric.loss == ABSOLUTE_ERROR and not roles.weight else metric.loss


def list_worst_rows(
    tally: JobTally, roles: Roles, metric: Metric, tables: Tables, classes: ClassFacts | None
) -> tuple[Metric, list[list[WorstRow]]]:
    """The rows, and the metric that they follow: RMSE, if the given one has no score."""
    tops, sums, models = tally[TopRows].by_ranking, tally[ModelSums], range(len(roles.models))
    if classes:
        ranked = {own.model: rows for own, rows in tops.items()}
        return metric, [_of_classes(ranked.get(m, []), classes, roles.keys) for m in models]
    assert metric.loss is not None
    if metric.takes == "quantile":
        assert tables.pooled is not None
        means = tables.pooled.of(metric.loss)[:, 0].tolist()
    else:
        means = [own[metric.loss] for own in sums.by_model]
    if not all(Decimal(mean).is_finite() for mean in means):
        metric = RMSE
    loss = _ranking_loss(roles, metric)
    return metric, [
        with_shares(tops[Ranking(model, None, loss)], model, sums, roles.keys, metric, means[model])
        for model in models
    ]


def with_shares(
    tops: Sequence[TopRow],
    model: int,
    sums: ModelSums,
    keys: Sequence[str],
    metric: Metric = RMSE,
    mean_loss: float = math.nan,
) -> list[WorstRow]:
    mae, rmse, total = sums.value(MAE, model), sums.value(RMSE, model), float(sums.weight)
    usual = {ABSOLUTE_ERROR: 0, SQUARED_ERROR: 1}.get(metric.loss or SQUARED_ERROR)
    if not (
        tops := [t for t in tops if (t.size if usual is None else mae and t.actual != t.predicted)]
    ):
        return []
    _, numbers, actual, predicted, weights, others, labels = zip(*tops, strict=True)
    with np.errstate(all="ignore"):
        errors, weight = np.subtract(actual, predicted), np.divide(weights, total)
        shares = [weight * np.abs(errors) / mae, weight * (errors / rmse) * (errors / rmse)]
    shares = shares if mae else [0 * weight] * 2
    own = (
        [_share_of(top, metric, mean_loss, sums) for top in tops]
        if usual is None
        else shares[usual]
    )
    named = (dict(zip(keys, values, strict=True)) if keys else {} for values in labels)
    columns = numbers, named, actual, predicted, errors.tolist(), weights
    return list(map(WorstRow, *columns, *np.minimum([*shares, own], 1.0).tolist(), others))


def _share_of(top: TopRow, metric: Metric, mean_loss: float, sums: ModelSums) -> float:
    if top.size < 0 or (metric.low < 0 and top.size > float(mean_loss) * float(sums.weight)):
        return math.nan  # a user's own loss may be negative on some rows
    with localcontext(WIDE):
        return float(Decimal(top.size) / Decimal(mean_loss) / sums.weight)


def _of_classes(tops: Sequence[TopRow], classes: ClassFacts, keys: Sequence[str]) -> list[WorstRow]:
    def as_row(top: TopRow) -> WorstRow:
        is_other = len(classes.labels) == 2 and not top.actual
        chance, named = (
            1 - top.predicted if is_other else top.predicted,
            zip(keys, top.keys, strict=True),
        )
        values = chance, 1 - chance, top.weight, *[math.nan] * 4
        return WorstRow(top.row, dict(named), classes.labels[int(top.actual)], *values)

    return [as_row(top) for top in tops if top.size]
