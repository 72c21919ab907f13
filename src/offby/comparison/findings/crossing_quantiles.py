"""Rows on which a model's quantiles are out of order."""

from collections.abc import Iterator

import numpy as np

from offby.comparison.findings.facts import Facts
from offby.engine.quantiles import IntervalCounts
from offby.finding import Finding
from offby.wording import count


def find(facts: Facts) -> Iterator[Finding]:
    for counts in facts.tally.every(IntervalCounts):
        for at in np.flatnonzero(counts.crossing):
            model, rows = facts.roles.models[at], int(counts.crossing[at])
            message = (
                f"The quantiles of {model} are out of order on {rows:,} of "
                f"{count(facts.tally.used, 'row')}. They were scored as given."
            )
            yield Finding("crossing_quantiles", message, {"model": model, "rows": rows})
