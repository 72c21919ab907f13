"""The answer in a few plain sentences: which model is better, by how much, and how surely."""

import math

import numpy as np

from offby.comparison.record import ComparisonRecord
from offby.comparison.views.contest import Contest
from offby.comparison.views.method import describe_scope, format_levels
from offby.comparison.views.sensitivity import describe_outliers, describe_p_values, suggest_option
from offby.inference.methods import DimensionKind
from offby.metrics.catalogue import MAE, RMSE
from offby.metrics.metric import Metric
from offby.metrics.plain_names import full_name
from offby.wording import count, digits_to_tell_apart, format_p_value, number, percent

_POWER = 0.8  # the chance that the data that are called for would show the lead
_MOST_TIMES, _USUAL_LEVEL = 100, 0.9
_LEVEL_NOUNS = {
    DimensionKind.TIME: "dates",
    DimensionKind.FOLD: "folds",
    DimensionKind.REPEAT: "repeats",
}


@np.errstate(all="ignore")
def summarise(record: ComparisonRecord) -> list[str]:
    """The summary's sentences and then, if they left no room for it, one on what is still open."""
    contest = Contest(record, record.main_metric)
    if not contest.order:
        why = contest.metric.undefined or "the errors are too large"
        return [f"There is no {full_name(contest.metric)} to go by, because {why}."]
    if len(contest.order) == 1:
        return _describe_alone(contest)
    second = _second_opinion(contest)
    sentences = [
        _verdict(contest, second) + _in_place_of_the_first(record) + ".",
        _evidence(contest),
    ]
    sentences += [_dissent(contest, second)] if second else []
    outlook = _outlook(contest)
    return sentences + [outlook] * bool(outlook and not (contest.is_won and second))


def ruled_out(record: ComparisonRecord) -> list[str]:
    """Where there is no winner, the models that are not in the running."""
    contest = Contest(record, record.main_metric)
    rest = [model for model in contest.order if model not in contest.contenders]
    if contest.is_won or not rest:
        return []
    names = (
        contest.names(rest)
        if len(rest) <= (1 if record.has_long_names else 3)
        else f"The other {len(rest):,} models"
    )
    return [f"{names} {'is' if len(rest) == 1 else 'are'} clearly behind."]


def suggest_options(record: ComparisonRecord) -> list[str]:
    """Name the option that switches off an inferred dimension, if that alone removed the winner."""
    contest = Contest(record, record.main_metric)
    decisive = contest.decisive_dimension if len(contest.order) > 1 else None
    if decisive is None or decisive.dimension.is_named:
        return []
    return [suggest_option(decisive)]


def _amount(contest: Contest, value: float, digits: int = 3) -> str:
    """With the data's unit, where the score is in it."""
    unit = contest.record.unit if contest.metric.unit == "data" else None
    return contest.metric.write(value, digits) + f" {unit}" * bool(unit)


def _has_score(contest: Contest, value: float, digits: int = 3) -> str:
    record, amount = contest.record, _amount(contest, value, digits)
    name = full_name(contest.metric)
    usual = "" if contest.metric.is_own else contest.metric.name
    if record.choices.average == "groups" and record.segments:
        segments = count(len(record.segments.counts), "segment")
        return f"averages, over {segments} that count equally, {_with_article(name)} of {amount}"
    if usual in ("mae", "mape"):
        return f"is off by {amount} on average"
    if usual == "accuracy":
        return f"is right on {amount} of the {'weight' if record.roles.weight else 'rows'}"
    return f"has {_with_article(name)} of {amount}"


def _with_article(name: str) -> str:
    return f"{'an' if name.startswith((*'aeiou8', 'F1')) else 'a'} {name}"


def _describe_alone(contest: Contest) -> list[str]:
    record, (model,) = contest.record, contest.order
    scores, name = record.overall.scores[contest.metric.name], record.models[model]
    value, low, high = (float(own[model, 0]) for own in (scores.values, scores.low, scores.high))
    digits = digits_to_tell_apart([value, low, high], 3)
    sentences = [
        f"{'The model' if name == 'model' else name} {_has_score(contest, value, digits)}."
    ]
    if low < high:
        sentences.append(
            f"On more rows like these, that would likely be {contest.metric.write(low, digits)} to "
            f"{_amount(contest, high, digits)} ({_confidence(record)})."
        )
    if len(record.models) > 1:
        sentences.append("No other model has a score to set against it.")
    return sentences


def _confidence(record: ComparisonRecord) -> str:
    return f"{percent(record.choices.level, 4)} confidence"


def _in_place_of_the_first(record: ComparisonRecord) -> str:
    first = record.metrics[0]
    if np.isfinite(record.overall.scores[first.name].values).any() or first == record.main_metric:
        return ""
    return f" (by {full_name(record.main_metric)}, as no model has a finite {full_name(first)})"


def _is_overturned(contest: Contest, second: Contest) -> bool:
    """Whether a leader is shown to be beaten on the other metric."""
    return not {*contest.leaders} <= {*second.contenders}


def _second_opinion(contest: Contest) -> Contest | None:
    """Another metric with other leaders: first of all one where that is shown."""
    record = contest.record
    others = [Contest(record, m) for m in record.metrics if m.testable and m != contest.metric]
    others = [own for own in others if own.order and not {*contest.leaders} <= {*own.leaders}]
    return max(others, key=lambda own: _is_overturned(contest, own), default=None)


def _aspect(metric: Metric) -> str:
    usual = {MAE.name: "the average miss", RMSE.name: "large misses"}
    name = full_name(metric)
    is_noun = name.endswith(("index", "score", "curve", "correlation"))
    return usual.get(metric.name, f"the {name}" if is_noun else name)


def _verdict(contest: Contest, second: Contest | None) -> str:
    record, leaders, total = contest.record, contest.names(contest.leaders), len(contest.order)
    is_tie, best = len(contest.leaders) > 1, contest.metric.best
    if not isinstance(best, str):
        how = (
            "is closest"
            if not is_tie
            else "are equally close"
            if contest.is_level
            else "are closest"
        )
        return f"{leaders} {how} to the ideal of {contest.metric.write(best)}"
    if contest.is_level:
        everyone = leaders if total <= 4 else f"All {total:,} models"
        return f"{everyone} do equally well" + f" on {_aspect(contest.metric)}" * bool(second)
    if not contest.is_tested:
        return f"{leaders} {'tie for' if is_tie else 'has'} the best score on these rows"
    if not contest.is_won:
        among = "between" if len(contest.contenders) == 2 else "among"
        return f"No clear winner {among} {contest.names(contest.contenders, len(contest.named))}"
    claim = f"{leaders} is better than {record.models[contest.rival]}"
    if is_tie:
        others = [model for model in contest.order if model not in contest.leaders]
        claim = f"{leaders} tie, and are better than {contest.names(others, 2)}"
    elif total > 2:
        claim = f"{leaders} is the best of the {total:,} models"
        claim += " head to head" * record.is_pairwise
    scope = describe_scope(record)
    if second is None or not _is_overturned(contest, second):
        return claim + scope
    but = "" if is_tie else f", but not on {_aspect(second.metric)}"
    return f"{claim} on {_aspect(contest.metric)}{scope}{but}"


def _evidence(contest: Contest) -> str:
    record, metric, rival = contest.record, contest.metric, contest.rival
    (own, other), name = contest.scores(rival), contest.refer_to(rival)
    has_target = not isinstance(metric.best, str)
    if contest.is_level and (not has_target or math.isclose(own, other, abs_tol=1e-300)):
        return f"Each {_has_score(contest, own)}."
    subject, digits = contest.subject, digits_to_tell_apart([own, other], 3)
    if len(contest.leaders) == 1 and (contest.is_won or not contest.is_tested):
        subject = "It"
    text = f"{subject} {_has_score(contest, own, digits)}"
    text += f" against {metric.write(other, digits)}"
    if len(contest.order) > 2 and (contest.is_won or len(contest.contenders) > 2):
        text += f" for {name}"
    if record.is_pairwise and metric.testable:
        if math.isnan(contest.against(rival)[0]):
            return f"{subject} shares no rows with {name}, so they cannot be compared."
        text += " on the rows that both have"
    if has_target:
        return f"{text}; no test says whether that could be chance."
    text += f" ({_gap(contest, own, other)})"
    if not contest.is_tested:
        why = "no test was asked for"
        if record.choices.interval != "none":
            why = "these rows allow no test" if metric.testable else "this metric has no test"
        return f"{text}; that could be chance, as {why}."
    if not contest.is_won:
        return f"{text}, a gap that {_why_open(contest)}."
    claim = "is unlikely to be chance"
    if record.choices.level < _USUAL_LEVEL:
        claim = f"is shown at {_confidence(record)}"
    return f"{text}, a gap that {claim}{_qualify_winner(contest)}."


def _qualify_winner(contest: Contest) -> str:
    if (weakest := contest.find_outlier_sensitive_rival()) is None:
        return ""
    rival, sensitivity = weakest
    subject = "it" if rival == contest.rival else f"its lead over {contest.record.models[rival]}"
    return f", though {describe_outliers(sensitivity)} would make {subject} not significant"


def _why_open(contest: Contest) -> str:
    alpha = 1 - contest.record.choices.level
    sensitivity = contest.check_outliers(contest.rival)
    if sensitivity and sensitivity.is_withheld:
        return (
            f"is significant ({format_p_value(sensitivity.p_value, alpha)}) but would not be with "
            f"{describe_outliers(sensitivity)}"
        )
    if (decisive := contest.decisive_dimension) is None:
        return "could be chance"
    p_values = describe_p_values(decisive, alpha)
    if decisive.kind == DimensionKind.CLUSTER or not decisive.is_panel:
        return f"could be chance ({p_values})"
    levels = format_levels(decisive.dimension, decisive.level_count)
    goal = "last" if decisive.kind == DimensionKind.TIME else "hold for another fit"
    return f"is clear on these {levels} but may not {goal} ({p_values})"


def _distance(contest: Contest, size: float) -> str:
    if contest.metric.unit == "percent":
        return f"{number(100 * size, 2)} percentage points"
    return _amount(contest, size, 2)


def _gap(contest: Contest, own: float, other: float) -> str:
    """Such as "lower by 0.11 EUR/MWh, or 2.9%"."""
    metric, size = contest.metric, abs(own - other)
    text = f"{'lower' if own < other else 'higher'} by {_distance(contest, size)}"
    is_pooled = contest.record.choices.average == "rows"
    if metric.name == "accuracy" and other < 1 and is_pooled and not metric.is_own:
        return f"{text}, or {percent(size / (1 - other), 2)} fewer mistakes"
    if not other > 0 or own < 0 or size > other or math.isinf(size):
        return text
    return f"{text}, or {percent(size / other, 2 if size / other < 0.99 else 4)}"


def _dissent(contest: Contest, second: Contest) -> str:
    record = contest.record
    name = record.models[second.order[0]]
    for finding in record.findings:
        if finding.kind == "median_rewarded" and (second.metric, finding["model"]) == (MAE, name):
            return (
                f"{name} has the smaller average miss, but its predictions add up to "
                f"{percent(finding['predicted_to_actual'], 2)} of the actual total."
            )
    usual = {MAE.name: "has the smaller average miss", RMSE.name: "has the smaller large misses"}
    text = f"{name} {usual.get(second.metric.name, f'is ahead on {_aspect(second.metric)}')}"
    if not second.is_tested:
        return f"{text}."
    rival = next(model for model in contest.leaders if model not in second.leaders)
    sensitivity = second.check_outliers(rival)
    if _is_overturned(contest, second):
        text += ", and that is unlikely to be chance"
        if sensitivity:
            text += f", though {describe_outliers(sensitivity)} would make it not significant"
        return f"{text}."
    if sensitivity and sensitivity.is_withheld:
        return f"{text}, but that would not be significant with {describe_outliers(sensitivity)}."
    is_open = contest.is_tested and not (contest.is_won or contest.is_level)
    is_open = is_open and not (contest.decisive_dimension or contest.check_outliers(contest.rival))
    return f"{text}, {'and that could be chance too' if is_open else 'but that could be chance'}."


def _outlook(contest: Contest) -> str:
    """How far apart the two could be and, with no winner, what would settle it."""
    if not contest.is_tested or contest.is_level:
        return ""
    record, rival = contest.record, contest.rival
    difference, low, high, *_ = contest.against(rival)
    lead, least, most = (
        (-difference, -high, -low) if contest.metric.best == "lowest" else (difference, low, high)
    )
    if not least < most or math.isinf(most - least):
        return ""
    if contest.is_won:
        if least <= 0:
            return ""
        ends = _distance(contest, least).partition(" ")[0], _distance(contest, most)
        return (
            ""
            if ends[1].partition(" ")[0] == ends[0]
            else f"The true gap is likely {ends[0]} to {ends[1]} ({_confidence(record)})."
        )
    if least >= 0 or lead <= 0:
        return ""
    times, name = _times_the_data(contest, lead, least), contest.subject
    if contest.metric.best == "lowest" and contest.metric.low == 0 and not record.is_pairwise:
        # Neither can be behind by more than all of its own score.
        highs = record.overall.scores[contest.metric.name].high[:, 0]
        least = -float(np.fmin(-least, highs[contest.order[0]]))
        most = float(np.fmin(most, highs[rival]))
    than = f" than {contest.refer_to(rival)}" * (len(contest.contenders) > 2)
    reach = f"anywhere from {_distance(contest, most)} better to {_distance(contest, -least)} worse"
    if -least < min(most, abs(contest.scores(rival)[0])) / 100:
        reach = f"level, or up to {_distance(contest, most)} better"
    return f"{name} could really be {reach}{than}, and {_what_would_settle(contest, times)}."


def _times_the_data(contest: Contest, lead: float, least: float) -> float:
    """For a true lead of this size to be shown four times in five."""
    from scipy.special import ndtri

    record = contest.record
    pair = record.pair_of(contest.order[0], contest.rival)
    error = float(record.overall.differences_on(contest.metric).standard_error[pair, 0])
    usual = (ndtri((1 + record.choices.level) / 2) + ndtri(_POWER)) * error
    # The interval may be wider than its standard error says, where there are few clusters.
    return max(float(np.fmax(usual, lead - least) / lead) ** 2, 2)


def _what_would_settle(contest: Contest, times: float) -> str:
    decisive = contest.decisive_dimension
    more = "as much data"
    if decisive and decisive.is_panel and decisive.kind in _LEVEL_NOUNS:
        more = f"as many {_LEVEL_NOUNS[decisive.kind]}"
    step = 1 if times < 10 else 5 if times < 30 else 10
    amount = f"over {_MOST_TIMES} times"
    if times <= _MOST_TIMES:
        amount = f"about {round(times / step) * step} times".replace("about 2 times", "about twice")
    return f"it would take {amount} {more} to settle a lead of this size"
