"""From a tally to the scores, ranks and tests of all rows together and of each segment."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from offby.batch import ROW_BUCKETS, Floats
from offby.comparison.record import Scores, ScoreTable
from offby.comparison.scores.candidates import CandidateSample
from offby.comparison.scores.dependence import detect_dependence
from offby.comparison.scores.differences import DifferenceTests
from offby.comparison.scores.means import (
    SegmentMeans,
    Standing,
    mask_non_finite,
    pooled_standing,
    rounding_of,
    standing,
)
from offby.comparison.scores.ordering import sort_segments
from offby.comparison.scores.score_intervals import ScoreIntervals
from offby.engine.moments.accumulator import Moments
from offby.engine.moments.segments import pool_segments
from offby.engine.numbers import ModelSums
from offby.engine.order.kept_rows import KeptRows
from offby.engine.sample import SpacedRows
from offby.engine.scaling import unit_for
from offby.engine.segment_index import SegmentIndex
from offby.engine.tally import JobTally
from offby.inference.conservative_test import ConservativeTest, Criterion
from offby.inference.dependence import Dependence
from offby.inference.options import TestOptions
from offby.inference.planning import plan_test
from offby.metrics.catalogue import MAE
from offby.metrics.metric import Metric

if TYPE_CHECKING:
    import polars as pl

_FEW_MODELS, _MOST_SEGMENT_TESTS = 10, 2 * 10**6


@dataclass(frozen=True)
class KnownScores:
    """By metric: model by segment."""

    overall: dict[str, Floats] = field(default_factory=dict)
    by_segment: dict[str, Floats] = field(default_factory=dict)
    index: SegmentIndex | None = None

    def in_segments(self, labels: pl.DataFrame) -> dict[str, Floats]:
        places = self.index.places_of(labels) if self.index else slice(None)
        return {name: values[:, places] for name, values in self.by_segment.items()}


@dataclass(frozen=True)
class Tables:
    pairs: list[tuple[int, int]]
    overall: ScoreTable
    segments: ScoreTable | None
    test: ConservativeTest | None  # of the overall scores
    pooled: SegmentMeans | None  # of all rows, even where the scores are means over segments


def list_pairs(models: int, baseline: int | None) -> list[tuple[int, int]]:
    """Every pair once, with the baseline second."""
    return [(b, a) if a == baseline else (a, b) for a, b in combinations(range(models), 2)]


def most_tested_segments(models: int) -> float:
    """Past this many, the tests of every pair in every segment would outgrow the rows by far."""
    return math.inf if models <= _FEW_MODELS else _MOST_SEGMENT_TESTS // math.comb(models, 2)


@np.errstate(all="ignore")  # undefined scores are NaN, and findings say why
def build_tables(
    tally: JobTally,
    models: tuple[str, ...],
    metrics: tuple[Metric, ...],
    choices: TestOptions,
    known: KnownScores,
    criterion: Criterion,
) -> Tables:
    """`known` has the scores of the metrics that sums of row formulas do not give."""
    baseline = None if choices.baseline is None else models.index(choices.baseline)
    pairs = list_pairs(len(models), baseline)
    create_tests = partial(
        DifferenceTests, pairs=pairs, confidence_level=choices.level, criterion=criterion
    )
    ordered = {metric.name: metric.order for metric in metrics if metric.order}
    summed = [metric for metric in metrics if not metric.is_worked_out]
    of_quantiles = [metric for metric in metrics if metric.takes == "quantile"]

    means = whole = dependence = by_segment = None
    if moments := tally.every(Moments):
        means = whole = SegmentMeans(moments[0].layout, sort_segments(moments[0].segments))
        if (choices.interval != "none" or of_quantiles) and means.segments.labels is not None:
            # Row values differ within segments, and then all rows have sums of their own.
            pooled = (
                pool_segments(means.layout, means.segments)
                if len(moments) == 1
                else sort_segments(moments[1].segments)
            )
            whole = SegmentMeans(moments[-1].layout, pooled)
        if choices.interval != "none":
            within = means if means.layout.has_second_moments else whole
            rejected = [key for s in tally.every(CandidateSample) for key in s.rejected]
            dependence = detect_dependence(
                whole, within, moments[-1].repeats, tally[SpacedRows], rejected
            )
    if means is not None and (labels := means.segments.labels) is not None:
        statistics = {n: tally[KeptRows].by_segment(own, labels) for n, own in ordered.items()}
        rounding = rounding_of(means, means.unit)
        values = known.in_segments(labels)
        values |= {m.name: means.values(m, statistics.get(m.name)) for m in summed + of_quantiles}
        standings = {
            m.name: pooled_standing(m, values[m.name], means, means.unit, rounding) for m in metrics
        }
        has_pairs = len(labels) <= most_tested_segments(len(models))
        test = create_test(means, dependence, choices) if has_pairs else None
        tests = create_tests(standings, statistics=statistics, means=means, test=test)
        scores = _compute_scores(metrics, tests, baseline)
        by_segment = ScoreTable(labels, means.rows.astype(int), scores, metrics, tests, has_pairs)

    of_all_rows = whole if whole and whole.segments.labels is None else None
    if choices.average == "groups":
        assert means is not None
        errors, rounding = _across(means.values(MAE)), _across(rounding[None])[0]
        standings = {
            m.name: standing(m, _across(values[m.name]), errors, rounding) for m in metrics
        }
        whole = SegmentMeans(means.layout, means.segments, averaged=True)
    else:
        sums = tally[ModelSums]
        statistics = {name: tally[KeptRows].overall(own) for name, own in ordered.items()}
        unit = unit_for(min(filter(None, sums.values(MAE)[:, 0]), default=0))
        rounding = rounding_of(sums, unit)
        values = known.overall | {m.name: sums.values(m, statistics.get(m.name)) for m in summed}
        values |= {m.name: whole.values(m) for m in of_quantiles if whole}
        standings = {
            m.name: pooled_standing(m, values[m.name], sums, unit, rounding) for m in metrics
        }
    test = create_test(whole, dependence, choices) if whole else None
    tests = create_tests(standings, statistics=statistics, means=whole, test=test)
    scores = _compute_scores(metrics, tests, baseline)
    overall = ScoreTable(None, np.array([tally.used]), scores, metrics, tests)
    return Tables(pairs, overall, by_segment, test, of_all_rows)


def create_test(
    means: SegmentMeans, dependence: Dependence | None, options: TestOptions
) -> ConservativeTest | None:
    if dependence is None:
        return None
    dimensions = list(dependence.tested)
    if options.interval == "bootstrap":
        dimensions.append(ROW_BUCKETS)
    clusters = {dimension: means.cells(dimension).clusters for dimension in dimensions}
    return plan_test(means.summarize_rows(), clusters, dependence, options)


def _across(by_segment: Floats) -> Floats:
    mean: Floats = by_segment.mean(axis=1, keepdims=True)
    return mean


def _compute_scores(
    metrics: tuple[Metric, ...], tests: DifferenceTests, baseline: int | None
) -> dict[str, Scores]:
    intervals = None
    if tests.means and tests.test:
        intervals = ScoreIntervals(
            tests.means, tests.test, tests.confidence_level, tests.statistics
        )
    return {
        metric.name: _describe_scores(metric, tests.standings[metric.name], intervals, baseline)
        for metric in metrics
    }


def _describe_scores(
    metric: Metric, standing: Standing, intervals: ScoreIntervals | None, baseline: int | None
) -> Scores:
    values = standing.values
    low = high = relative = first_rank_probability = np.broadcast_to(np.nan, values.shape)
    if baseline is not None and metric.best == "lowest":
        relative = mask_non_finite(values / values[baseline])
    if intervals and metric.smooth:
        low, high = intervals.compute_limits(metric, values)
        if intervals.test.bootstrap:
            first_rank_probability = intervals.compute_first_rank_probability(metric, values)
    return Scores(values, standing.ranks, low, high, relative, first_rank_probability)
