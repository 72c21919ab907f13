"""The passes that classifiers and Gini need before their row values can be summed and tested."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from offby.batch import Floats, Roles
from offby.comparison.record import ClassFacts
from offby.engine.classes.finding import find_classes
from offby.engine.classes.screen import ClassScreen
from offby.engine.classes.settling import Classes, ClassOptions
from offby.engine.classes.sums import ChanceMoments, ClassCounts, LossSums
from offby.engine.labels.counts import ConfusionCounts
from offby.engine.numbers import NumberScreen, number_screen
from offby.engine.quantiles import QuantileScreen
from offby.engine.row_values import Ladders, RowValueScreen, validate_testable
from offby.engine.segment_index import SegmentIndex
from offby.engine.tally import Collector, Job
from offby.finding import Finding
from offby.metrics.class_measures import scale_totals
from offby.metrics.metric import Metric
from offby.pipeline import HELD_VALUES, Run
from offby.wording import count, listed, number

_RANKED_VALUES = 10**8  # up to which rows are held, and ranked exactly
_LOSSES = ("log_loss", "brier")


@dataclass(frozen=True)
class Groundwork:
    run: Run
    screen: NumberScreen | RowValueScreen | QuantileScreen  # for the main pass
    facts: ClassFacts | None = None
    losses: dict[str, Floats] = field(
        default_factory=dict
    )  # by name: model by segment, then overall
    notes: list[str] = field(default_factory=list)
    doubts: list[Finding] = field(default_factory=list)


@np.errstate(all="ignore")
def lay_groundwork(
    run: Run, roles: Roles, metrics: tuple[Metric, ...], options: ClassOptions, are_chances: bool
) -> Groundwork:
    numbers = number_screen(metrics, len(roles.models))
    if not any(metric.is_worked_out for metric in metrics):
        return Groundwork(run, numbers)
    ranked = [metric.label for metric in metrics if metric.takes == "score"]
    run = run.held(_RANKED_VALUES if ranked else HELD_VALUES)
    first, screen = None, None
    doubts: list[Finding] = []
    if roles.has_classes:
        classes, first, doubts = find_classes(
            replace(run.source, roles=roles), run.fold, options, metrics
        )
        validate_testable(metrics, classes)
        screen = ClassScreen(classes, are_chances)
    elif roles.by:
        first = run.fold(Job(roles, numbers, (SegmentIndex.from_rows,)))
    index = first[SegmentIndex] if first and roles.by else None

    collectors: list[Collector] = []
    if ranked and not run.source.is_one_batch:
        collectors.append(partial(Ladders.from_rows, screen, index))
    if screen and (index or not roles.has_labels):
        collectors.append(partial(ClassCounts.from_rows, len(classes.labels), index))
    if screen and not roles.has_labels:
        collectors.append(partial(ChanceMoments.from_rows, len(classes.labels)))
        collectors += [partial(LossSums.from_rows, _LOSSES, index)] * are_chances
    second = run.fold(Job(roles, screen or numbers, (*collectors,))) if collectors else first
    ladders = second[Ladders] if second and second.every(Ladders) else None
    notes = [
        f"{listed(ranked)} {'comes' if len(ranked) == 1 else 'come'} from bins of the scores, to "
        "within 0.0001, since the rows are not held in memory."
    ] * bool(ladders and ladders.are_binned)
    if screen is None or second is None:
        return Groundwork(
            run, RowValueScreen(numbers, None, metrics, index, None, ladders), notes=notes
        )

    if second.every(ClassCounts):
        totals = second[ClassCounts].totals
    else:
        totals = second[ConfusionCounts].totals(classes.labels)[:, :, None]
    facts = ClassFacts(
        classes.labels, classes.positive, options.threshold, scale_totals(totals.sum(axis=2))
    )
    if index:
        facts = replace(facts, segment_totals=(index, totals))
    losses = {}
    for moments in second.every(ChanceMoments):
        facts = replace(facts, tracking=moments.tracking())
    for own in second.every(LossSums):
        overall = own.compute_overall_means()[..., None]
        losses = dict(zip(_LOSSES, np.append(own.sums / own.weight, overall, 2), strict=True))
        facts = replace(facts, brier=losses["brier"][:, -1], certain_and_wrong=own.clipped_counts)
    notes.insert(0, _describe(roles, classes, metrics, are_chances))
    main = RowValueScreen(numbers, screen, metrics, index, totals, ladders)
    return Groundwork(run, main, facts, losses, notes, doubts)


def _describe(
    roles: Roles, classes: Classes, metrics: tuple[Metric, ...], are_chances: bool
) -> str:
    labels, threshold = classes.labels, classes.options.threshold
    what = "labels" if roles.has_labels else "chances" if are_chances else "scores"
    text = f"Predictions are {what}, for {count(len(labels), 'class', 'classes')}"
    if classes.positive is not None:
        text += f"; the positive one is {labels[classes.positive]!r}"
    if others := [m for m, is_so in zip(roles.models, classes.is_of_other, strict=True) if is_so]:
        text += f". Going by the name, {listed(others)} must be the chance of {labels[0]!r}"
    if not roles.has_labels and any(metric.takes == "label" for metric in metrics):
        text += (
            ". The likeliest class is the label"
            if threshold is None
            else f". That is the label from {number(threshold)} up"
        )
    return f"{text}."
