"""Decide whether a challenger is shown to be no worse than the champion, within a margin.

The champion is model 0 and the challenger model 1.
"""

import math
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from offby.batch import Floats
from offby.comparison import skill
from offby.comparison.differences import Differences
from offby.comparison.gate_record import GateCheck, GateRecord, Status
from offby.comparison.record import ComparisonRecord
from offby.comparison.views.method import describe_limits
from offby.comparison.views.sensitivity import describe_dimension, describe_outliers
from offby.engine.numbers import Likeness
from offby.engine.tally import JobTally
from offby.metrics.metric import Metric
from offby.wording import count, digits_to_tell_apart, listed, number, percent, segment_name

_SEGMENTS_NAMED = 5


@dataclass(frozen=True)
class Margin:
    size: float
    relative: bool  # to the champion's score

    def beside(self, champion: Floats) -> Floats:
        return self.size * np.abs(champion) if self.relative else np.full_like(champion, self.size)

    def amount(self, metric: Metric, value: float, champion: float) -> str:
        """A distance in the margin's own terms."""
        if self.relative and champion:
            return percent(value / abs(champion))
        if metric.unit == "percent":
            return f"{number(100 * value, 3)} percentage points"
        return number(value)


@np.errstate(all="ignore")
def decide_gate(tally: JobTally, record: ComparisonRecord, margin: Margin) -> GateRecord:
    champion, challenger = record.models
    left = tally.left_out
    if lacking := left.no_prediction and left.no_prediction - int(left.lacked[0]):
        reason = f"{challenger} lacks {count(lacking, 'row')} that {champion} has."
        return GateRecord("missing_rows", f"{reason} Predict every row and gate again.", [])
    for finding in record.findings:
        if finding.kind in ("scale_mismatch", "other_class"):
            return GateRecord("scale_mismatch", finding.message, [])
    checks = [_check(metric, tally, record, margin) for metric in record.metrics]
    status = min((check.status for check in checks), key=get_args(Status).index)
    sentences = list(dict.fromkeys(check.reason for check in checks if check.status == status))
    if record.rows.dropped:
        sentences.append(
            f"This leaves out {record.rows.dropped:,} of {count(record.rows.read, 'row')}: "
            f"{left.causes(record.roles)}."
        )
    sentences += [f.message for f in record.findings if f.details.get("equals_actual")]
    lost = left.lost_groups(tally.used).values()
    return GateRecord(status, " ".join([*sentences, *lost, *describe_limits(record)]), checks)


def _find_zero_division(metric: Metric, record: ComparisonRecord) -> str | None:
    """Return the message of the finding that 0/0 counted as 0 in `metric`, if there is one."""
    for finding in record.findings if metric.is_zero_if_undefined else ():
        if finding.kind == "undefined" and finding["metric"] == metric.name:
            return finding.message
    return None


def _check(metric: Metric, tally: JobTally, record: ComparisonRecord, margin: Margin) -> GateCheck:
    champion, challenger = record.models
    values = record.overall.scores[metric.name].values
    (old, new), allowed = values[:, 0].tolist(), float(margin.beside(values[0])[0])
    behind = metric.badness(new) - metric.badness(old)
    differences = record.overall.differences_on(metric)
    least, most = (float(end[0]) for end in _behind(metric, record, differences))
    side = record.pairs[0].index(1)
    alpha = 1 - record.choices.level
    sensitivity = differences.check_outliers(metric, 0, side, allowed, alpha)
    check = GateCheck(metric.name, "passed", old, new, behind, most, allowed, "")
    is_identical = tally[Likeness].identical_to[1] == 0
    # Two different classifiers often agree on a few rows, so equal labels still need a bound.
    has_labels = metric.takes == "label" and record.roles.kind != "probability"
    if is_identical and not has_labels:
        return replace(
            check, bound=0.0, reason=f"{challenger} predicts exactly as {champion} does."
        )

    write = percent if metric.unit == "percent" else number
    digits = digits_to_tell_apart([old, new])
    scores = f"{metric.label} ({write(new, digits)} against {write(old, digits)})"
    limit = f"the margin of {margin.amount(metric, allowed, old)}"
    confidence = f"at {percent((1 + record.choices.level) / 2, 4)} confidence"
    status: Status
    if math.isfinite(behind) and least > allowed:
        status = "worse"
        reason = (
            f"{challenger} is worse than {champion} on {scores}: by at least "
            f"{margin.amount(metric, least, old)} {confidence}, beyond {limit}."
        )
    elif constant := skill.lone_constant(metric, tally, record):
        status = "no_skill"
        reason = (
            f"{challenger} predicts {constant} for every row, so unlike {champion} it tells no row "
            "from another."
        )
    elif old == new == 0 and (zero_division := _find_zero_division(metric, record)):
        status = "undefined"
        reason = f"{zero_division} Both scores are 0, so the gate cannot compare them."
    elif not math.isfinite(behind):
        status = "undefined"
        reason = f"{metric.label} is undefined: {metric.undefined or 'the errors are too large'}."
    elif math.isnan(most) and _too_far_apart(record):
        status = "undefined"
        reason = f"The scores on {scores} are too far apart for a test. Check the predictions."
    elif least > 0 and not skill.beats_guessing(metric, tally, record):
        status = "no_skill"
        reason = (
            f"{challenger} is shown to be worse than {champion} on {scores}, and does no better "
            f"than predicting the {'same' if record.classes else 'mean'} for every row."
        )
    elif segments := _worse_segments(metric, record, margin):
        status, reason = "worse_in_segment", segments
    elif sensitivity and sensitivity.is_withheld:
        status = "not_enough_data"
        reason = (
            f"There is not enough data to show that {challenger} is within {limit} of {champion} "
            f"on {scores}: it is within it {confidence}, but would not be with "
            f"{describe_outliers(sensitivity)}."
        )
    elif most <= allowed:
        status = "passed"
        if differences.is_non_inferior(metric, 0, alpha, side).item():
            reason = (
                f"{challenger} is better than {champion} on {scores}: by at least "
                f"{margin.amount(metric, -most, old)} {confidence}."
            )
        elif most < 0:  # one more outlier would overturn the claim that it is better
            reason = (
                f"{challenger} scores better than {champion} on {scores}, and {confidence} is "
                f"within {limit}."
            )
        else:
            how = "scores better than" if behind < 0 else "is close to"
            reason = (
                f"{challenger} {how} {champion} on {scores}, and {confidence} is at most "
                f"{margin.amount(metric, most, old)} worse, within {limit}."
            )
        if sensitivity:
            reason += f" It would not pass with {describe_outliers(sensitivity)}."
    else:
        status = "not_enough_data"
        doubt = f"it could be {margin.amount(metric, most, old)} behind"
        if math.isnan(most):
            doubt = "these rows give no bound"
        elif is_identical:
            rows = count(record.rows.used, "row")
            doubt = f"their labels are identical, but on only {rows}, and {doubt}"
        elif decisive := record.overall.tests.find_decisive_dimension(metric, 1, [0], allowed):
            doubt = f"{describe_dimension(decisive, 'that')}, and {doubt}"
        reason = (
            f"There is not enough data to show that {challenger} is within {limit} of {champion} "
            f"on {scores}: {doubt}."
        )
    return replace(check, status=status, reason=reason)


def _behind(metric: Metric, record: ComparisonRecord, table: Differences) -> tuple[Floats, Floats]:
    """The least and the most that the challenger is behind, in each segment."""
    champion_limit = table.get_excess(metric, record.pairs[0].index(0))[1]
    challenger_limit = table.get_excess(metric, record.pairs[0].index(1))[1]
    return -champion_limit[0], challenger_limit[0]


def _too_far_apart(record: ComparisonRecord) -> bool:
    """A test takes fourth powers of both models' errors, in one unit."""
    smaller, larger = sorted(rmse for _, rmse in record.mae_and_rmse)
    return larger > 1e70 * smaller


def _worse_segments(metric: Metric, record: ComparisonRecord, margin: Margin) -> str:
    """The sentence on the segments that are shown to be beyond the margin, if there are any."""
    segments = record.segments
    if segments is None or segments.labels is None:
        return ""
    tests = int((segments.counts > 1).sum()) * len({m.loss or m for m in record.metrics})
    alpha = (1 - record.choices.level) / max(tests, 1)
    table = segments.tests.compute_differences(metric, 1 - alpha)
    old, least = segments.scores[metric.name].values[0], _behind(metric, record, table)[0]
    allowed = margin.beside(old)
    worse = np.flatnonzero(least > allowed)
    if not len(worse):
        return ""
    worse = worse[np.argsort(-(least / (np.abs(old) if margin.relative else 1))[worse])]
    named = [
        f"{segment_name(segments.labels.row(at, named=True))} (by at least "
        f"{margin.amount(metric, least[at], old[at])})"
        for at in worse[:_SEGMENTS_NAMED].tolist()
    ]
    named += [f"{len(worse) - len(named):,} more"] * (len(worse) > len(named))
    champion, challenger = record.models
    limit = percent(margin.size) if margin.relative else margin.amount(metric, margin.size, 0)
    return (
        f"{challenger} is worse than {champion} on {metric.label}, beyond the margin of {limit}, "
        f"in {len(worse):,} of {count(len(old), 'segment')}: {listed(named)}. That is at "
        f"{percent((1 + record.choices.level) / 2, 4)} confidence, allowing for their number."
    )
