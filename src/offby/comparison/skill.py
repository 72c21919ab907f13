"""Whether the challenger, model 1, does any better than one prediction for every row."""

import math

import numpy as np

from offby.comparison.record import ComparisonRecord
from offby.engine.numbers import Likeness, ModelSums
from offby.engine.sample import SpacedRows
from offby.engine.sums.lanes import row_losses
from offby.engine.tally import JobTally
from offby.metrics.catalogue import R2
from offby.metrics.metric import Metric
from offby.metrics.terms import ABSOLUTE_ERROR, SQUARED_ERROR
from offby.wording import number


def lone_constant(metric: Metric, tally: JobTally, record: ComparisonRecord) -> str | None:
    """What the challenger predicts for every row, if the champion varies and it is not perfect."""
    if (classes := record.classes) is None:
        old, new = tally[Likeness].constants
        misses = tally[ModelSums].sums[1].total(ABSOLUTE_ERROR)
        return number(new) if math.isnan(old) and not math.isnan(new) and misses else None
    if classes.tracking is not None and metric.takes != "label":
        old_is, new_is = classes.tracking.is_constant.all(axis=1)
        return "the same chances" if new_is and not old_is else None
    before, after = map(np.flatnonzero, classes.totals.predicted)
    is_constant = len(after) == 1 < len(before) and classes.totals.misses[1].any()
    return repr(classes.labels[after[0]]) if is_constant else None


def beats_guessing(metric: Metric, tally: JobTally, record: ComparisonRecord) -> bool:
    if (classes := record.classes) is None:
        if metric.is_worked_out:
            return metric.takes == "quantile" or bool(
                record.overall.scores[metric.name].values[1, 0] > 0
            )
        return _beats_the_mean(metric, tally)
    if metric.takes == "label" or classes.tracking is None:
        return bool(classes.totals.covariance[1, 0] > 0)
    if metric.takes == "score" or classes.brier is None:
        return bool(np.nansum(classes.tracking.correlation[1]) > 0)
    shares = classes.totals.actual[1] / classes.totals.total[1]
    return bool(classes.brier[1] < (1 - shares @ shares) / (2 if len(shares) == 2 else 1))


def _beats_the_mean(metric: Metric, tally: JobTally) -> bool:
    """On squared error, or on the metric's loss: a good quantile trails the mean on the first."""
    if not tally[ModelSums].value(R2, 1) <= 0:
        return True
    loss = metric.loss
    if loss is None or loss == SQUARED_ERROR:
        return False
    loss = ABSOLUTE_ERROR if metric.needs_history else loss  # the sample has no scales
    w, y, _, p = tally[SpacedRows].values
    own, of_mean = (
        w * row_losses(loss, y, guess, {})
        for guess in (p, np.full_like(y, np.average(y, weights=w)))
    )
    gains = of_mean - own
    return bool(gains.mean() > 2 * gains.std() / math.sqrt(len(y)))
