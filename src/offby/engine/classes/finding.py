"""The first pass over a classifier's rows, which finds the classes."""

from collections.abc import Callable, Sequence

import numpy as np

from offby.batch import Source
from offby.engine.classes.settling import Classes, ClassOptions, settle_classes
from offby.engine.labels.counts import ConfusionCounts
from offby.engine.labels.doubts import mismatches
from offby.engine.labels.screen import ActualLabels, ActualLabelScreen, LabelScreen
from offby.engine.segment_index import SegmentIndex
from offby.engine.tally import Collector, Job, JobTally
from offby.errors import InputError
from offby.finding import Finding
from offby.keys.labels import Label, sort_by_raw_value, sort_labels
from offby.metrics.metric import Metric


def find_classes(
    source: Source,
    fold: Callable[[Job], JobTally],
    options: ClassOptions,
    metrics: Sequence[Metric],
) -> tuple[Classes, JobTally, list[Finding]]:
    """The classes, the tally of that pass, and any doubts about the labels."""
    labels, tally, doubts = find_labels(source, fold, options)
    classes = settle_classes(labels, source.roles.models, source.classes, options, metrics)
    return classes, tally, doubts


def find_labels(
    source: Source, fold: Callable[[Job], JobTally], options: ClassOptions
) -> tuple[list[Label], JobTally, list[Finding]]:
    """Return the sorted labels that occur, the tally of that pass, and any findings about them."""
    roles, declared, doubts = source.roles, source.classes, []
    segments: list[Collector] = [SegmentIndex.from_rows] * bool(roles.by)
    if roles.has_labels:
        screen = LabelScreen(options.labels, declared)
        tally = fold(Job(roles, screen, (ConfusionCounts.from_rows, *segments)))
        counts = tally[ConfusionCounts]
        occurs = np.any([own.any(axis=0) | own.any(axis=1) for own in counts.matrices], axis=0)
        found = sort_labels([counts.labels[at] for at in np.flatnonzero(occurs)])
        if options.labels is None:
            doubts = list(mismatches(counts, roles.models))
    else:
        screen = ActualLabelScreen(options.labels, declared)
        tally = fold(Job(roles, screen, (ActualLabels.from_rows, *segments)))
        if not (found := sort_by_raw_value(tally[ActualLabels].labels)):
            raise InputError(f"No row of {source.name} has an actual label. Give at least one.")
    return found, tally, doubts
