"""Predictions that are shown to be too low or too high, by enough to matter."""

import math
from collections.abc import Iterator

import numpy as np

from offby.comparison.diagnosis.bias import (
    describe_size,
    is_large,
    p_values_of_bias,
    predicted_share,
)
from offby.comparison.findings.facts import Facts
from offby.engine.numbers import ModelSums
from offby.finding import Finding
from offby.inference.multiplicity import adjust_holm
from offby.metrics.catalogue import MEAN_ERROR, RMSE
from offby.metrics.terms import ERROR
from offby.wording import listed

_FALSE_ALARMS = 0.05  # over all models
_MOST_NAMED = 4


def find(facts: Facts) -> Iterator[Finding]:
    sums, models = facts.tally[ModelSums], facts.roles.models
    if not facts.predicts_means or facts.testing.dependence is None:
        return
    errors, shares = sums.of(ERROR)[:, 0], predicted_share(sums)[:, 0]
    # Under one standard error of independent rows, it is not worth a pass to test it.
    may_show = np.abs(errors) * math.sqrt(facts.tally.used) > sums.values(RMSE)[:, 0]
    matters = is_large(sums)[:, 0] & may_show & ~np.array(facts.misscaled)
    told = [own["model"] for own in facts.findings if own.kind == "median_rewarded"]
    if not (matters & ~np.isin(models, told)).any():
        return
    means, test = facts.pooled_with(MEAN_ERROR)
    assert test is not None
    p = p_values_of_bias(means, test, facts.testing.extremes)[:, 0]
    for how, side in (("low", errors > 0), ("high", errors < 0)):
        # That every model is off needs no adjustment, since each has passed its own test.
        is_shown = (
            matters & side & ((adjust_holm(p) < _FALSE_ALARMS) | (side & (p < _FALSE_ALARMS)).all())
        )
        if not (places := np.flatnonzero(is_shown).tolist()):
            continue
        names = [models[at] for at in places]
        sizes = [describe_size(errors[at], shares[at]) for at in places]
        message = f"{names[0]} predicts too {how}, {sizes[0]}."
        if len(places) > 1:
            who = "Every model predicts" if is_shown.all() else f"{len(places):,} models predict"
            each = [f"{name} {size}" for name, size in zip(names, sizes, strict=True)]
            message = f"{who} too {how}: {listed(_say_once(each), _MOST_NAMED)}."
        mean_errors = {models[at]: float(errors[at]) for at in places}
        yield Finding("biased", message, {"models": names, "too": how, "mean_error": mean_errors})


def _say_once(phrases: list[str]) -> list[str]:
    """Without the endings that the first has given."""
    ending = " on average" if phrases[0].endswith(" on average") else " of the actual total"
    return [phrases[0], *(phrase.removesuffix(ending) for phrase in phrases[1:])]
