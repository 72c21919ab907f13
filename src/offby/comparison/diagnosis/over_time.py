"""Each model's loss at each time, in order."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from offby.batch import ROW_ORDER, Floats, Grouping
from offby.comparison.diagnosis.subject import Study, Subject
from offby.comparison.scores.ordering import time_ranks
from offby.engine.moments.accumulator import Moments, MomentsWanted
from offby.engine.moments.cells import sum_cells
from offby.engine.moments.layout import ONES, layout_for
from offby.errors import InputError
from offby.metrics.metric import Metric
from offby.wording import label

_MOST_POINTS = 600


@dataclass(frozen=True)
class Timeline:
    """Neighbouring times are joined where there are many."""

    metric: Metric
    axis: str  # what the times are called
    starts: list[str]  # the first time of each point
    shares: Floats  # of the weight
    losses: Floats  # model by point: what it adds to the mean loss


def follow_losses(subject: Subject) -> Study[Timeline]:
    record, time = subject.record, subject.overview.time
    if (metric := record.row_metric) is None:
        raise InputError("Loss over time needs a loss for each row. Add a metric such as brier.")
    if time is None:
        raise InputError("Loss over time needs the rows' times. Name their column with --time.")
    layout = layout_for((metric,), len(record.models), record.roles.weight is not None, False)
    wanted = MomentsWanted(layout, (), (time,))
    return Study(wanted, partial(_in_order, metric, time), wanted.seconds_per_row)


@np.errstate(all="ignore")
def _in_order(metric: Metric, time: Grouping, moments: Moments) -> Timeline:
    layout, segments = moments.layout, moments.segments
    cells = sum_cells(segments.cells[time])
    ranks = cells.unit if cells.labels is None else time_ranks(time, cells.labels)[cells.unit]
    order = np.argsort(ranks, kind="stable")
    distinct = np.flatnonzero(np.append(True, np.diff(ranks[order])))
    firsts = distinct[:: -(-len(distinct) // _MOST_POINTS)]
    sums = np.add.reduceat(cells.sums[:, order], firsts, axis=1)
    if cells.labels is None:
        starts = [f"{row:,.0f}" for row in np.cumsum(sums[ONES]) - sums[ONES] + 1]
    else:
        starts = [
            " ".join(map(label, own)) for own in cells.labels[cells.unit[order[firsts]]].rows()
        ]
    assert metric.loss is not None
    total, scale = sums[layout.weight].sum(), np.float64(segments.unit) ** metric.loss.degree
    return Timeline(
        metric,
        "Row" if time == ROW_ORDER else " and ".join(time.columns),
        starts,
        sums[layout.weight] / total,
        sums[layout.columns[metric.loss]] / total * scale,
    )
