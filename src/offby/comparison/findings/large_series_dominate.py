"""A few large series hold much of the error, so a pooled score says little about the others."""

from collections.abc import Iterator

import numpy as np

from offby.comparison.findings.facts import Facts
from offby.comparison.findings.series import sums_by_series
from offby.finding import Finding
from offby.metrics.terms import ABSOLUTE_ACTUAL, ABSOLUTE_ERROR
from offby.wording import label, listed, percent

_MUCH = 1 / 3  # of the leader's absolute error
_FEWEST_SERIES, _FEW = 5, 0.1  # and the most of the weight that the few may have, or one's own
_LARGER = 3  # times the others' mean actual value


def find(facts: Facts) -> Iterator[Finding]:
    metric = facts.main_metric
    is_in_data_units = metric.unit in ("data", "squared") or metric.name == "wape"
    if not is_in_data_units or facts.testing.choices.average != "rows":
        return
    if (series := sums_by_series(facts)) is None or len(series.weights) < _FEWEST_SERIES:
        return
    leader = int((facts.overall.scores[metric.name].ranks[:, 0] == 1).argmax())
    errors, sizes = series.of(ABSOLUTE_ERROR)[leader], series.of(ABSOLUTE_ACTUAL)[0]
    order, weights = np.argsort(-errors, kind="stable"), series.weights / series.weights.sum()
    few = order[: np.searchsorted(np.cumsum(errors[order]), _MUCH * errors.sum()) + 1]
    share, weight, size = errors[few].sum() / errors.sum(), weights[few].sum(), sizes[few].sum()
    is_few = (weight <= _FEW or len(few) == 1) and share >= _LARGER * weight
    # A large claim also makes a large error, but there the error is as large as the value.
    is_large = size / weight >= _LARGER * (sizes.sum() - size) / (1 - weight)
    if not (is_few and is_large and size >= 2 * errors[few].sum()):
        return
    named = series.labels(facts, few[:3].tolist())
    names = [", ".join(map(label, own.values())) for own in named]
    examples = f" ({'such as ' * (len(names) < len(few))}{listed(names)})" * bool(names)
    message = (
        f"{len(few):,} of the {len(errors):,} series{examples} "
        f"{'is large and holds' if len(few) == 1 else 'are large and hold'} {percent(share, 2)} of "
        f"{facts.roles.models[leader]}'s error. To give each series an equal say, use a scaled "
        "metric such as the mean absolute scaled error (MASE)."
    )
    details = {"model": facts.roles.models[leader], "count": len(few), "share": float(share)}
    yield Finding("large_series_dominate", message, details | {"series": named})
