"""Actual against predicted values in bins of equal weight: calibration, lift and double lift."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from offby.batch import VALUE, Floats
from offby.comparison.diagnosis.bias import worst_errors
from offby.comparison.diagnosis.profiles import (
    Profile,
    by_prediction,
    by_ratio,
    check_has_scores,
    profile_models,
    profile_ratio,
)
from offby.comparison.diagnosis.subject import Study, Subject
from offby.comparison.scores import contrasts
from offby.comparison.scores.means import SegmentMeans
from offby.engine.accumulator import Bundle
from offby.engine.moments.accumulator import Moments, MomentsWanted
from offby.engine.rows import Rows
from offby.errors import InputError
from offby.inference.conservative_test import ConservativeTest
from offby.inference.intervals.gamma import compute_fay_feuer_interval
from offby.inference.intervals.wilson import compute_wilson_interval
from offby.keys.codes import encode_integers
from offby.metrics.catalogue import ACTUAL_TO_EXPECTED, MAE, MEAN_ERROR
from offby.metrics.terms import ACTUAL, ERROR, PREDICTED

_SUMMED = (MAE, MEAN_ERROR, ACTUAL_TO_EXPECTED)


@dataclass(frozen=True)
class BinMeans:
    """From the lowest bin up. Tied rows may leave fewer bins than were asked for."""

    weight: Floats
    predicted: Floats  # model by bin
    actual: Floats
    low: Floats  # of the mean actual value, given the bin's predictions
    high: Floats


def calibrate_models(subject: Subject) -> Study[list[BinMeans]]:
    check_has_level(subject)
    wanted, profiles = subject.overview.testing.moments(_SUMMED, 1), subject.answer(profile_models)
    return Study(
        partial(_sum_by_prediction, wanted, profiles),
        lambda found: [_bin_means(subject, own) for own in found.parts],
        wanted.seconds_per_row * len(profiles),
    )


def lift_pair(subject: Subject, model: int, other: int) -> Study[BinMeans]:
    check_has_level(subject)
    (profile,) = subject.answer(profile_ratio, model, other)
    wanted = subject.overview.testing.moments(_SUMMED, 2)
    return Study(
        partial(_sum_by_ratio, wanted, profile, (model, other)),
        partial(_bin_means, subject),
        wanted.seconds_per_row,
    )


def check_has_level(subject: Subject) -> None:
    check_has_scores(subject)
    if not subject.record.has_level:
        raise InputError(
            "That needs chances, and these were read as scores that only rank the rows. Add a "
            "metric such as brier."
        )


def _sum_by_prediction(
    wanted: MomentsWanted, profiles: list[Profile], rows: Rows, before: Bundle | None
) -> Bundle:
    parts = []
    for model, profile in enumerate(profiles):
        y, scores = by_prediction(model, rows)
        own = rows.with_outputs([{VALUE: scores}])
        own.y = y.view(np.uint8) if y.dtype == bool else y
        parts.append(_sum_in_bins(wanted, own, profile, scores))
    return Bundle(tuple(parts))


def _sum_by_ratio(
    wanted: MomentsWanted, profile: Profile, pair: tuple[int, int], rows: Rows, before: Moments
) -> Moments:
    own = rows.with_outputs([rows.outputs[model] for model in pair])
    return _sum_in_bins(wanted, own, profile, by_ratio(*pair, rows)[1])


def _sum_in_bins(wanted: MomentsWanted, rows: Rows, profile: Profile, scores: Floats) -> Moments:
    bins = profile.bins_of(scores)
    codes = encode_integers(bins)
    return wanted.in_segments(rows, (codes, pl.DataFrame({"bin": bins[codes.example]})))


@np.errstate(all="ignore")
def _bin_means(subject: Subject, moments: Moments) -> BinMeans:
    means, test = subject.overview.testing.prepare(moments)
    ends = np.full((2, len(means.segments)), np.nan)
    if test:
        ends = np.array([end[0] for end in _interval(subject, means, test)]) * means.unit
    predicted, actual = (means.of(term) * means.unit for term in (PREDICTED, ACTUAL))
    return BinMeans(means.weight * means.segments.weight_unit, predicted, actual[0], *ends)


def _interval(
    subject: Subject, means: SegmentMeans, test: ConservativeTest
) -> tuple[Floats, Floats]:
    """From the errors, since predictions that vary within a bin are no noise."""
    testing, actual = subject.overview.testing, means.of(ACTUAL)
    own, level = contrasts.of_means(means, ERROR), testing.choices.level
    margin = test.compute_margins(own, level)
    if subject.record.classes:
        rows = (
            means.weight**2 / means.segments.sums[means.layout.product(*[means.layout.weight] * 2)]
        )
        return compute_wilson_interval(np.clip(actual, 0, 1), np.nan_to_num(margin), rows, level)
    if not testing.extremes.is_never_negative:
        return actual - margin, actual + margin
    if not testing.extremes.are_rare:
        return np.maximum(actual - margin, 0), actual + margin
    # A bin may lack the large claim that most bins have.
    worst = worst_errors(means)
    worst = np.maximum(worst, np.median(worst, axis=1, keepdims=True)) / means.weight
    low, high = compute_fay_feuer_interval(actual, margin, worst, level)
    return np.where(actual > 0, low, 0), high


def calibration_frame(subject: Subject) -> pl.DataFrame:
    frames = [
        pl.DataFrame(
            {
                "model": [name] * len(own.weight),
                "bin": np.arange(1, len(own.weight) + 1),
                "weight": own.weight,
                "predicted": own.predicted[0],
                "actual": own.actual,
                "low": own.low,
                "high": own.high,
            },
            nan_to_null=True,
        )
        for name, own in zip(subject.record.models, subject.answer(calibrate_models), strict=True)
    ]
    return pl.concat(frames)
