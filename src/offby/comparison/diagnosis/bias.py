"""Test whether predictions are too low or too high, allowing for rare large values."""

from dataclasses import dataclass, replace

import numpy as np

from offby.batch import Floats
from offby.comparison.scores import contrasts
from offby.comparison.scores.means import SegmentMeans
from offby.engine.bad_cells import Mask
from offby.engine.numbers import ModelSums
from offby.engine.sample import SpacedRows
from offby.engine.tally import JobTally
from offby.engine.top_rows import Ranking, TopRows
from offby.inference.conservative_test import ConservativeTest
from offby.inference.intervals.gamma import compute_upper_tail
from offby.inference.methods import DimensionKind
from offby.inference.outliers import compute_shifted_p_values
from offby.inference.paired_tests.t_test import compute_critical_values
from offby.metrics.catalogue import RMSE
from offby.metrics.terms import ABSOLUTE_ACTUAL, ABSOLUTE_ERROR, ACTUAL, ERROR
from offby.wording import number, percent

_SHARE_OF_TOTAL, _SHARE_OF_MAE = 0.05, 0.5  # either makes a bias large enough to matter
_LEVEL, _FEW_DATES = 0.95, 15
_ONE_SIGN = 0.8  # where positive and negative values cancel, a share of their total means nothing


@dataclass(frozen=True)
class Extremes:
    """The largest weighted misses of all rows, by model. A segment may lack them by chance."""

    too_low: Floats
    too_high: Floats
    are_rare: bool  # most of the total lies in a few rows, as with claims
    is_never_negative: bool  # the actual value


def find_extremes(tally: JobTally, are_chances: bool) -> Extremes:
    sums = tally[ModelSums]
    models = range(len(sums.sums))
    if are_chances:
        heaviest = np.full((len(models), 1), tally[SpacedRows].values[0].max())
        return Extremes(heaviest, heaviest, True, True)
    misses = [
        [0, *(top.weight * (top.actual - top.predicted) for top in tally[TopRows].by_ranking[own])]
        for own in map(Ranking, models)
    ]
    mean, size = (float(sums.by_model[0][term]) for term in (ACTUAL, ABSOLUTE_ACTUAL))
    return Extremes(
        np.array([[max(own)] for own in misses]),
        np.array([[-min(own)] for own in misses]),
        min(sums.value(RMSE, model) for model in models) > size,
        mean >= size * (1 - 1e-12),
    )


@np.errstate(all="ignore")
def p_values_of_bias(means: SegmentMeans, test: ConservativeTest, extremes: Extremes) -> Floats:
    """A t test of the mean error, with one more of the largest misses imagined against it."""
    from scipy.special import ndtri

    errors, scale = means.of(ERROR), means.unit * means.segments.weight_unit
    rise, fall = extremes.too_low / scale, extremes.too_high / scale
    if len(means.segments) > 1 and not extremes.are_rare:  # segments may differ in their scale
        rise, fall = (np.minimum(own, worst_errors(means)) for own in (rise, fall))
    rise, fall = rise / means.weight, fall / means.weight
    estimates = contrasts.of_means(means, ERROR)
    shift = np.where(errors < 0, rise, fall)
    test = replace(test, pools_dates=False)
    result, _, largest_p_value = test.run_tests(estimates, _LEVEL)
    p = compute_shifted_p_values(np.abs(errors), result.standard_error, result.df, shift)
    p = np.fmax(p, largest_p_value)
    p = np.maximum(p, 0.5 ** (means.rows - 1))  # no more than the rows' signs could show
    for estimator in test.get_estimators(DimensionKind.TIME):
        # Errors carry over from date to date far more than losses do, and a few dates hide that.
        variance = estimator.estimate_variance(estimates)
        across = compute_shifted_p_values(
            np.abs(errors), np.sqrt(variance.value), variance.df, shift
        )
        across *= 1 + (_FEW_DATES / estimator.counts) ** 2
        p = np.where(estimator.applies & (across >= 0), np.maximum(p, across), p)
    if extremes.is_never_negative:
        # With few claims the sample's variance is too small just when its mean is.
        actual = means.of(ABSOLUTE_ACTUAL)
        critical_values = compute_critical_values(np.nan_to_num(result.df).astype(int), _LEVEL)
        margin = critical_values * np.hypot(result.standard_error, rise)
        spread = margin / ndtri((1 + _LEVEL) / 2)
        skewed = 2 * compute_upper_tail(actual + rise, spread, actual - errors)
        p = np.where((errors < 0) & (skewed > p), skewed, p)
    return np.minimum(p, 1)


def worst_errors(means: SegmentMeans) -> Floats:
    """The largest weighted miss, by model and segment. MAE must be among the metrics summed."""
    lines = np.searchsorted(means.layout.losses, means.layout.columns[ABSOLUTE_ERROR])
    return means.segments.worst[lines]


def is_large(means: ModelSums | SegmentMeans) -> Mask:
    """By model and segment, whether the bias would matter."""
    error, has_total = np.abs(means.of(ERROR)), np.isfinite(predicted_share(means))
    is_share_large = has_total & (error >= _SHARE_OF_TOTAL * np.abs(means.of(ACTUAL)))
    found: Mask = (error > 0) & (
        is_share_large | (error >= _SHARE_OF_MAE * means.of(ABSOLUTE_ERROR))
    )
    return found


@np.errstate(all="ignore")
def predicted_share(means: ModelSums | SegmentMeans) -> Floats:
    """The predictions' total over the actual total, or NaN where that means nothing."""
    actual = means.of(ACTUAL)
    has_total = np.abs(actual) > _ONE_SIGN * means.of(ABSOLUTE_ACTUAL)
    return np.where(has_total, 1 - means.of(ERROR) / actual, np.nan)


def describe_size(mean_error: float, share: float) -> str:
    """Such as "by 12% of the actual total" or "by 3.1 on average"."""
    if abs(1 - share) >= _SHARE_OF_TOTAL:
        return f"by {percent(abs(1 - share), 2)} of the actual total"
    return f"by {number(abs(mean_error), 3)} on average"
