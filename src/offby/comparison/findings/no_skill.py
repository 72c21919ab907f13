"""Models that are shown to do worse on squared error than the mean of the actual values would."""

from collections.abc import Iterator

import numpy as np

from offby.comparison.findings.facts import Facts
from offby.comparison.scores import contrasts
from offby.engine.numbers import ModelSums
from offby.finding import Finding
from offby.inference.multiplicity import adjust_holm
from offby.metrics.catalogue import R2
from offby.metrics.terms import SQUARED_ERROR
from offby.wording import listed, number, percent

_FALSE_ALARMS = 0.05  # over all models
_LEAST_EXCESS = 0.01  # of the mean's squared error
_FEWEST_ROWS = 8


def find(facts: Facts) -> Iterator[Finding]:
    if not facts.predicts_means or facts.testing.dependence is None:
        return
    excess = -facts.tally[ModelSums].values(R2)[:, 0]
    matters = (excess > _LEAST_EXCESS) & ~np.array(facts.misscaled)
    if not matters.any() or facts.tally.used < _FEWEST_ROWS:
        return
    means, test = facts.pooled_with(R2)
    assert test is not None
    # The difference of the two losses, whose test behaves better than that of their ratio.
    squares, first, second = R2.terms
    centre, ones = means.of(first), np.ones((len(excess), 1))
    difference = means.of(SQUARED_ERROR) - (means.of(second) - centre**2)
    slopes = {squares: ones, first: 2 * centre, second: -ones}
    estimates = contrasts.of_scores(means, difference, slopes)
    p = test.run_tests(estimates, 1 - _FALSE_ALARMS).largest_p_value[:, 0]
    if not (places := np.flatnonzero(matters & (adjust_holm(p) < _FALSE_ALARMS)).tolist()):
        return
    names, worst = [facts.roles.models[at] for at in places], float(excess[places].max())
    size = f"{number(1 + worst, 2)} times as large" if worst >= 1 else f"{percent(worst, 2)} larger"
    guess = "the overall rate" if facts.classes else "the mean of these actual values"
    does = "does" if len(names) == 1 else "do"
    message = (
        f"{listed(names, 4)} {does} worse than predicting {guess} on every row: "
        f"{'its squared error is' if len(names) == 1 else 'squared errors are up to'} {size}."
    )
    r2 = {facts.roles.models[at]: -float(excess[at]) for at in places}
    yield Finding("no_skill", message, {"models": names, "r2": r2})
