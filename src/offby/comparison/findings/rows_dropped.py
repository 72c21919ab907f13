"""Rows that were left out for every model, and whether they were harder than the rest."""

from collections.abc import Iterator

import numpy as np

from offby import advice
from offby.batch import Floats
from offby.comparison.findings.facts import Facts
from offby.engine.labels.doubts import blanks
from offby.engine.left_out import rows_dropped
from offby.engine.numbers import ModelSums
from offby.finding import Finding
from offby.metrics.catalogue import MAE
from offby.wording import number

_MANY = 0.05


def find(facts: Facts) -> Iterator[Finding]:
    left, models = facts.tally.left_out, facts.roles.models
    if not left.dropped:
        return
    if facts.classes:
        yield from rows_dropped(left, facts.roles, facts.tally.read, blanks(left))
        return
    more = [advice.PAIRWISE.strip()] * (
        len(models) > 2 and left.no_prediction > _MANY * facts.tally.read
    )
    if not np.any(left.had_weight):
        yield from rows_dropped(left, facts.roles, facts.tally.read, more, mae_on_dropped_rows={})
        return
    there, used = left.had_error / left.had_weight, facts.tally[ModelSums].values(MAE)[:, 0]
    had = np.flatnonzero(left.had_weight > 0)
    more.insert(0, _difficulty([models[m] for m in had], there[had], used[had]))
    maes = {models[m]: float(there[m]) for m in had}
    yield from rows_dropped(left, facts.roles, facts.tally.read, more, mae_on_dropped_rows=maes)


def _difficulty(models: list[str], there: Floats, used: Floats) -> str:
    harder, easier = there > 1.25 * used, there < 0.8 * used
    example = int(np.nan_to_num(used / there if easier.all() else there / used).argmax())
    if harder.any():
        verdict = "harder rows" if harder.all() else "harder rows for some"
    else:
        verdict = "easier rows" if easier.all() else "no harder than the rest"
    return (
        f"They were {verdict}: {models[example]} is off by {number(there[example])} on average "
        f"there, against {number(used[example])} on the rows used."
    )
