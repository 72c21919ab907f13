"""Intervals that are shown to hold more or fewer of the actual values than they should."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from offby.comparison.findings.facts import Facts
from offby.comparison.scores.differences import DifferenceTests
from offby.comparison.scores.score_intervals import ScoreIntervals
from offby.engine.quantiles import Cutoffs, IntervalCounts
from offby.finding import Finding
from offby.inference.methods import DimensionKind
from offby.metrics.quantiles import intervals_of
from offby.wording import listed, percent

_FALSE_ALARMS = 0.05  # over all models and intervals
_LEAST_GAP = 0.2  # as a share of the rows that should fall outside, or inside if those are fewer


def find(facts: Facts) -> Iterator[Finding]:
    coverages = [m for m in facts.metrics if m.takes == "quantile" and isinstance(m.best, float)]
    if not coverages:
        return
    models, counts = facts.roles.models, facts.tally[IntervalCounts]
    tests = facts.overall.tests
    assert isinstance(tests, DifferenceTests)
    if tests.test is None or tests.means is None:
        return
    level = 1 - _FALSE_ALARMS / len(models) / len(coverages)
    intervals = ScoreIntervals(tests.means, replace(tests.test, pools_dates=False), level, {})
    # A calm stretch says little of rare shocks, so imagine one more date that goes the other way.
    dates = [estimator.counts[0] for estimator in tests.test.get_estimators(DimensionKind.TIME)]
    unseen = 1 / (dates[0] + 1) if dates else 0
    # All steps from one cutoff may share a shock that a few calm cutoffs do not show.
    cutoffs = max((len(own.seen) for own in facts.tally.every(Cutoffs)), default=0)
    unseen_miss = max(unseen, 1 / (cutoffs + 1)) if cutoffs > 1 else unseen
    for metric in coverages:
        nominal = float(metric.best)
        scores = facts.overall.scores[metric.name].values
        held, low, high = (own[:, 0] for own in (scores, *intervals.compute_limits(metric, scores)))
        low, high = low * (1 - unseen_miss), high + (1 - high) * unseen
        gap = _LEAST_GAP * min(nominal, 1 - nominal)
        # Counts often fall on a bound, and then no narrower interval would hold enough.
        place = intervals_of(facts.levels).index(round(100 * nominal, 5))
        on_a_bound = counts.on_a_bound[:, place] / counts.weight
        for how, is_off in (
            ("narrow", (high < nominal) & (held < nominal - gap)),
            ("wide", (low - on_a_bound > nominal) & (held - on_a_bound > nominal + gap)),
        ):
            if shares := {models[at]: float(held[at]) for at in np.flatnonzero(is_off)}:
                each = [f"{percent(share)} for {model}" for model, share in shares.items()]
                message = (
                    f"The {100 * nominal:g}% intervals of {listed(list(shares), 4)} are too {how}: "
                    f"they hold {listed(each, 4) if len(each) > 1 else percent(held[is_off][0])}."
                )
                details = {"models": list(shares), "metric": metric.name, "too": how}
                yield Finding("miscovered", message, details | {"coverage": shares})
