"""The fewest rows without which the MAE leader would also beat the RMSE leader on RMSE."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal, localcontext

import numpy as np

from offby.comparison.findings.facts import Facts
from offby.comparison.findings.rankings_disagree import rival_ranks
from offby.comparison.record import ScoreTable
from offby.engine.numbers import ModelSums
from offby.engine.tally import JobTally
from offby.engine.top_rows import Ranking, TopRow, TopRows, fewest_deciding_rows
from offby.finding import Finding
from offby.metrics.metric import WIDE, Metric
from offby.metrics.terms import SQUARED_ERROR
from offby.wording import count, percent


def rivals_to_examine(
    tally: JobTally, metrics: Sequence[Metric], overall: ScoreTable
) -> Ranking | None:
    """The ranking that would show those rows, unless the first pass rules out that they are few."""
    if (ranks := rival_ranks(metrics, overall)) is None:
        return None
    by_mae, by_rmse = ranks
    a, b = int(np.lexsort((by_rmse, by_mae))[0]), int(np.lexsort((by_mae, by_rmse))[0])
    # No row's excess is above its own squared error, which often saves a second pass.
    worst = tally[TopRows].by_ranking[Ranking(a)]
    return Ranking(a, b) if by_mae[b] != 1 and count_deciding(tally, Ranking(a, b), worst) else None


def count_deciding(tally: JobTally, pair: Ranking, excess: Sequence[TopRow]) -> int | None:
    sums, sizes = tally[ModelSums], np.array([Decimal(top.size) for top in excess])
    assert pair.other is not None
    with localcontext(WIDE):
        own, other = (
            Decimal(sums.by_model[m][SQUARED_ERROR]) * sums.weight for m in (pair.model, pair.other)
        )
        return fewest_deciding_rows(sizes, own - other - sizes.sum(), other)


def find(facts: Facts) -> Iterator[Finding]:
    rivals, models = facts.rivals, facts.roles.models
    if rivals is None or rivals.rows == []:
        return
    a, b, found = rivals.model, rivals.other, rivals.rows
    if found is None:
        message = (
            f"The rows that decide between {models[a]} and {models[b]} on RMSE were not "
            "sought, because a stream with this many models cannot be read twice."
        )
        yield Finding("not_examined", message)
        return
    needed = len(found)
    share = math.fsum(row.share_of_squared_error for row in found)
    numbers = [row.row for row in found]
    message = (
        f"Without {needed:,} of the {count(facts.tally.used, 'row')} "
        f"({facts.name_rows(found, 10)}), "
        f"{models[a]} would beat {models[b]} on RMSE too. "
        f"{'It holds' if needed == 1 else 'They hold'} {percent(share)} of its squared error and "
        f"{'stays' if needed == 1 else 'stay'} in every score."
    )
    details = {"rows": needed, "model": models[a], "other": models[b], "row_numbers": numbers}
    yield Finding("few_rows_decide", message, details)
