"""MAE and RMSE rank the models differently."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from offby.batch import Integers
from offby.comparison.findings.facts import Facts
from offby.comparison.record import ScoreTable
from offby.finding import Finding
from offby.metrics.catalogue import MAE, MSE, RMSE
from offby.metrics.metric import Metric
from offby.wording import listed, ordinal


def rival_ranks(metrics: Sequence[Metric], overall: ScoreTable) -> tuple[Integers, Integers] | None:
    """The ranks on MAE and on RMSE, where both were asked for and are defined."""
    squared = next((m for m in (RMSE, MSE) if m in metrics), None)
    if MAE not in metrics or squared is None:
        return None
    by_mae, by_rmse = (overall.scores[m.name].ranks[:, 0] for m in (MAE, squared))
    return (by_mae, by_rmse) if by_mae.all() and by_rmse.all() else None


def find(facts: Facts) -> Iterator[Finding]:
    ranks, models = rival_ranks(facts.metrics, facts.overall), facts.roles.models
    if ranks is None or (ranks[0] == ranks[1]).all():
        return
    by_mae, by_rmse = ranks

    def place(ranks: Integers, model: int) -> str:
        last = ranks[model] == len(models) > 2
        return "last" if last else ordinal(int(ranks[model]))

    on_mae, on_rmse = ([models[m] for m in np.flatnonzero(r == 1)] for r in (by_mae, by_rmse))
    if on_mae == on_rmse:
        a, b = next(
            (a, b)
            for a, b in permutations(np.argsort(by_mae, kind="stable"), 2)
            if np.sign(by_mae[b] - by_mae[a]) > np.sign(by_rmse[b] - by_rmse[a])
        )
        first = "is ahead of" if by_mae[a] < by_mae[b] else "ties with"
        second = "behind it" if by_rmse[a] > by_rmse[b] else "ties with it"
        message = (
            f"MAE and RMSE agree on the leader but not further down: {models[a]} {first} "
            f"{models[b]} on MAE and {second} on RMSE."
        )
    elif len(on_mae) > 1 or len(on_rmse) > 1:
        stances = [
            f"{listed(names)} tie on {label}" if len(names) > 1 else f"{label} favours {names[0]}"
            for label, names in (("MAE", on_mae), ("RMSE", on_rmse))
        ]
        message = f"{stances[0]}, but {stances[1]}."
    else:
        a, b = int(by_mae.argmin()), int(by_rmse.argmin())
        message = (
            f"MAE and RMSE disagree: {models[a]} is first on MAE and {place(by_rmse, a)} on RMSE; "
            f"{models[b]} is first on RMSE and {place(by_mae, b)} on MAE."
        )
    if on_mae != on_rmse:
        message += (
            " Go by MAE if a miss twice as large costs twice as much, and by RMSE if large misses "
            "cost more than that or the totals must be right."
        )
    yield Finding("rankings_disagree", message, {"mae_leaders": on_mae, "rmse_leaders": on_rmse})
