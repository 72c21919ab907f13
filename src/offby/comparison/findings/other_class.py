"""Chances that fall where their class occurs, as those of another class would."""

import math
from collections.abc import Iterator

import numpy as np

from offby.comparison.findings.facts import Facts
from offby.finding import Finding
from offby.wording import quoted

_LEAST_GAP = 0.35  # in standard deviations, which is an AUC of about 0.4
_FALSE_ALARMS = 0.005  # for a model with no skill at all


def find(facts: Facts) -> Iterator[Finding]:
    from scipy.special import ndtri

    classes = facts.classes
    if classes is None or classes.tracking is None:
        return
    gap, correlation, _ = classes.tracking
    bar = ndtri(_FALSE_ALARMS / gap.shape[1]) / math.sqrt(facts.tally.used)
    labels = classes.labels[-gap.shape[1] :]
    for model, falls in zip(
        facts.roles.models, (gap < -_LEAST_GAP) & (correlation < bar), strict=True
    ):
        if named := [labels[at] for at in np.flatnonzero(falls)]:
            advice = "Check the order of its columns"
            if len(labels) == 1:
                advice = f"They look like those of {classes.labels[0]!r}: check the column"
            message = (
                f"The chances that {model} gives to {quoted(named)} are lower where that is the "
                f"class. {advice}."
            )
            yield Finding("other_class", message, {"model": model, "labels": named})
