"""Rows whose log loss was clipped, because the actual class had a probability of about 0."""

from collections.abc import Iterator

import numpy as np

from offby.comparison.findings.facts import Facts
from offby.finding import Finding
from offby.metrics.classifiers import LOG_LOSS, MAX_LOG_LOSS, MIN_PROBABILITY
from offby.wording import count


def find(facts: Facts) -> Iterator[Finding]:
    counts = facts.classes.certain_and_wrong if facts.classes else None
    if counts is None or LOG_LOSS not in facts.metrics:
        return
    for at in np.flatnonzero(counts):
        model, rows = facts.roles.models[at], int(counts[at])
        message = (
            f"{model} gave the actual class a probability of 0 (at most {MIN_PROBABILITY:.2g}) on "
            f"{count(rows, 'row')}. Log loss is clipped at {MAX_LOG_LOSS:.0f} for each such row, "
            "as in scikit-learn, so its value depends on that limit; Brier and AUC do not. If the "
            "probabilities were rounded, save more digits."
        )
        yield Finding("certain_and_wrong", message, {"model": model, "rows": rows})
