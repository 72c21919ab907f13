"""The leader on MAE predicts a total that is far from the actual one."""

import math
from collections.abc import Iterator

import numpy as np

from offby.comparison.diagnosis.bias import predicted_share
from offby.comparison.findings.facts import Facts
from offby.engine.numbers import ModelSums
from offby.finding import Finding
from offby.metrics.catalogue import RMSE
from offby.metrics.choosing import resolve_metrics
from offby.metrics.terms import ACTUAL
from offby.wording import number, percent


def find(facts: Facts) -> Iterator[Finding]:
    models, means = facts.roles.models, facts.tally[ModelSums]
    if facts.roles.kind == "quantile":
        return  # their median is meant as one
    metric = next((m for m in facts.metrics if m in resolve_metrics("mae,wape,mase")), None)
    actual, shortfall = float(means.of(ACTUAL)[0, 0]), 1 - predicted_share(means)[:, 0]
    if metric is None or len(models) < 2 or np.isnan(shortfall).any():
        return
    leaders = np.flatnonzero(facts.overall.scores[metric.name].ranks[:, 0] == 1)
    if not len(leaders):
        return
    leader = int(leaders[np.abs(shortfall[leaders]).argmin()])
    gap = abs(shortfall[leader])
    chance = 2 * means.value(RMSE, leader) / abs(actual) / math.sqrt(facts.tally.used)
    clear = gap > chance or (gap > 0.3 and facts.tally.used >= 30)
    if gap < 0.1 or not clear or facts.misscaled[leader]:
        return
    if np.ptp(shortfall) < 0.25 * gap:
        return  # the metric did not choose a miss that all models share
    message = (
        f"{models[leader]} leads on {metric.label}, but its predictions add up to "
        f"{percent(1 - shortfall[leader])} of the actual total"
    )
    closest = int(np.abs(shortfall).argmin())
    if closest != leader:
        message += f" ({models[closest]}: {percent(1 - shortfall[closest])})"
    message += (
        f". {metric.label} rewards the median, not the mean ({number(actual)} here). To set "
        "prices or budgets, go by RMSE or a Tweedie deviance."
    )
    details = {"model": models[leader], "predicted_to_actual": float(1 - shortfall[leader])}
    yield Finding("median_rewarded", message, details)
