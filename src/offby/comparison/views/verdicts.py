"""Who leads on each metric, in plain words."""

import numpy as np

from offby.comparison.record import ComparisonRecord
from offby.comparison.views.contest import Contest
from offby.comparison.views.sensitivity import describe_dimension, describe_outliers
from offby.metrics.metric import Metric
from offby.wording import count, listed


def sharing_a_test(record: ComparisonRecord) -> list[list[Metric]]:
    """The metrics that can name a winner, with those of one loss (MSE, RMSE, R²) together."""
    groups: dict[object, list[Metric]] = {}
    for metric in record.metrics:
        if isinstance(metric.best, str) and record.overall.scores[metric.name].ranks.any():
            pooled = record.choices.average == "rows"
            groups.setdefault((pooled and metric.loss) or metric.name, []).append(metric)
    return list(groups.values())


def verdicts(record: ComparisonRecord) -> list[str]:
    if len(record.models) == 1:
        return []
    groups = sharing_a_test(record)
    if not groups:
        groups = [[m] for m in record.metrics if record.overall.scores[m.name].ranks.any()]
    return [_verdict(record, own) + on_relative_skill(record, own[0]) for own in groups]


def _verdict(record: ComparisonRecord, metrics: list[Metric]) -> str:
    metric, models = metrics[0], record.models
    contest = Contest(record, metric)
    order, leaders = contest.order, [models[model] for model in contest.leaders]
    others = order[len(leaders) :]
    lead = f"{leaders[0]} leads" if len(leaders) == 1 else f"{listed(leaders)} tie for the lead"
    lead += " head to head" * record.is_pairwise
    opening = f"{listed([one.label for one in metrics])}: {lead}"
    if len(order) == 1:
        return f"{metric.label}: only {leaders[0]} has a score."
    if not others or record.choices.interval == "none":
        return f"{opening}."
    if not contest.is_tested:
        reason = "these rows allow" if metric.testable else "this metric has"
        return f"{opening}; {reason} no interval or test to say if that is real."
    open_to = [model for model in others if model in contest.contenders]
    if not open_to:
        rest = models[others[0]] if len(others) == 1 else "all the others"
        text = f"{opening}, and {'is' if len(leaders) == 1 else 'are'} shown to beat {rest}"
        if weakest := contest.find_outlier_sensitive_rival():
            text += f", though {describe_outliers(weakest[1])} would change that"
        return f"{text}."
    beaten = [models[model] for model in others if model not in open_to]
    shown = f" {listed(beaten, 4)} {'is' if len(beaten) == 1 else 'are'} beaten." if beaten else ""
    return (
        f"{opening}, but {'has' if len(leaders) == 1 else 'have'} not been shown to beat "
        f"{listed([models[model] for model in open_to], 6, 'or')}: "
        f"{_why_not(contest, open_to)}.{shown}"
    )


def on_relative_skill(record: ComparisonRecord, metric: Metric) -> str:
    """Where it has another leader than the pairs do."""
    scores = record.overall.scores[metric.name]
    first, leader = (int((ranks[:, 0] == 1).argmax()) for ranks in (scores.ranks, scores.leading))
    if scores.ranks[leader, 0] <= 1 or not metric.testable:
        return ""
    pair = record.pair_of(first, leader)
    behind = record.overall.differences_on(metric).difference[pair, 0]
    behind *= 1 if record.pairs[pair][0] == first else -1
    sentence = (
        f" Relative skill puts {record.models[first]} first, as it met its rivals on other rows"
    )
    if behind > 0:
        sentence += f"; on those that both have, it is behind {record.models[leader]}"
    return f"{sentence}."


def _why_not(contest: Contest, rivals: list[int]) -> str:
    record = contest.record
    leader = contest.order[0]
    p = record.overall.differences_on(contest.metric).p_checked[:, 0]
    alpha = 1 - record.choices.level
    # Their intervals leave out 0, which would otherwise seem to contradict this sentence.
    alone = [rival for rival in rivals if p[record.pair_of(leader, rival)] < alpha]
    close = [rival for rival in rivals if rival not in alone] or rivals
    lead = (
        f"the lead over {listed([record.models[at] for at in close], 4)}" if alone else "the lead"
    )
    sensitivities = [s for s in map(contest.check_outliers, close) if s and s.is_withheld]
    if len(sensitivities) == len(close):
        reason = f"{lead} would not be significant with {describe_outliers(sensitivities[0])}"
    elif decisive := record.overall.tests.find_decisive_dimension(contest.metric, leader, close, 0):
        reason = describe_dimension(decisive, lead)
    else:
        reason = f"{lead} could be chance"
    if record.is_pairwise and np.isnan(p[[record.pair_of(leader, at) for at in close]]).all():
        reason = "they share too few rows"
    if not alone:
        return reason
    return (
        f"{reason}. That over {listed([record.models[at] for at in alone], 4)} would be clear by "
        f"itself, but not as one of {count(len(record.pairs), 'pair')}"
    )


def adjustment(record: ComparisonRecord) -> str:
    """How the intervals of several pairs go with the verdict."""
    if len(record.pairs) < 2 or record.choices.interval == "none":
        return ""
    return (
        f"Adjusted p-values allow for there being {len(record.pairs):,} pairs (Holm's method). The "
        "intervals do not, so one can leave out 0 though its lead is not shown. A leader that "
        "beats every rival needs no adjustment."
    )
