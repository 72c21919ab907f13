"""The record of a comparison. Arrays have a column for each segment, and NaN for no value."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from offby.batch import Floats, Grouping, Integers, Roles, RowCounts
from offby.comparison.differences import Differences, PairTests
from offby.engine.classes.sums import Tracking
from offby.engine.segment_index import SegmentIndex
from offby.finding import Finding
from offby.inference.conservative_test import ConservativeTest
from offby.inference.options import TestOptions
from offby.keys.labels import Label
from offby.keys.names import ColumnKind, kind_of
from offby.metrics.class_measures import ClassTotals
from offby.metrics.metric import Metric

if TYPE_CHECKING:
    import polars as pl

WORST_ROWS_LISTED, MOST_CHARTED = 10, 12
MAX_SCAN_FINDINGS = 5
_LONG_NAME = 30


@dataclass(frozen=True)
class Scores:
    """One metric, with a row for each model."""

    values: Floats
    ranks: Integers  # 0 where the score is undefined
    low: Floats
    high: Floats
    relative: Floats  # to the baseline
    chance_first: Floats  # from the bootstrap
    pairwise: Pairwise | None = None

    @property
    def leading(self) -> Integers:
        """The ranks that the verdict goes by."""
        return self.ranks if self.pairwise is None else self.pairwise.head_to_head


class Pairwise(NamedTuple):
    """Where each pair is compared on its own rows. `Scores.ranks` are then by relative skill."""

    counts: Integers  # each model's own rows
    relative_skill: Floats
    win_rate: Floats
    head_to_head: Integers  # ranks by the pairs that a model loses


@dataclass(frozen=True)
class ScoreTable:
    """The results for all rows together, or for each segment."""

    labels: pl.DataFrame | None
    counts: Integers
    scores: dict[str, Scores]
    metrics: tuple[Metric, ...]
    tests: PairTests
    has_pairs: bool = True  # too many segments and models get no differences, and no intervals
    _differences: dict[str, Differences] = field(default_factory=dict, init=False)

    def differences_on(self, metric: Metric) -> Differences:
        if metric.name not in self._differences:
            self._differences[metric.name] = self.tests.compute_differences(metric)
        return self._differences[metric.name]

    @cached_property
    def differences(self) -> dict[str, Differences]:
        ranked = (m for m in self.metrics if isinstance(m.best, str) and self.has_pairs)
        return {metric.name: self.differences_on(metric) for metric in ranked}

    @cached_property
    def groups(self) -> list[dict[str, Any]]:
        return [{}] if self.labels is None else self.labels.to_dicts()


class WorstRow(NamedTuple):
    row: int
    keys: dict[str, Any]
    actual: Any  # a number or a class
    predicted: float
    error: float
    weight: float
    share_of_absolute_error: float
    share_of_squared_error: float
    share_of_loss: float  # that by which the rows are ranked
    other_predicted: float  # for a deciding row, by the other model

    @property
    def chance(self) -> float:
        """That which a classifier gave to the actual class."""
        return self.predicted


@dataclass(frozen=True)
class SegmentSummary:
    """How the main metric's overall leader fares in the segments."""

    metric: Metric
    leader: int
    wins: dict[str, list[int]]  # by metric: the segments in which each model is first
    behind: int  # the segments in which it is not first, whether or not that is shown
    order: Integers  # the segments, from where it is furthest behind, or else does worst


@dataclass(frozen=True)
class ClassFacts:
    """What is known of classifiers besides their scores. Arrays have a row for each model."""

    labels: tuple[Label, ...]
    positive: int | None  # its place among them
    threshold: float | None
    totals: ClassTotals
    tracking: Tracking | None = None  # for chances or scores
    brier: Floats | None = None  # for chances
    certain_and_wrong: Floats | None = None  # how many rows
    segment_totals: tuple[SegmentIndex, Floats] | None = None  # those of `ClassCounts`


class Shortfall(NamedTuple):
    """A segment where a model is shown to lose to another or, if there is none, to be biased."""

    column: str
    value: str
    rows: int
    other: int | None
    difference: float  # its score minus the other's, or its mean error
    p_adjusted: float
    size: str  # in words


@dataclass(frozen=True)
class ScanRecord:
    metric: Metric
    model: int
    rivals: list[int]
    columns: list[str]
    skipped: dict[str, str]  # column -> why
    segments: int  # that were tested
    shortfalls: list[Shortfall]  # the surest first


@dataclass(frozen=True)
class ComparisonRecord:
    source: str
    roles: Roles
    metrics: tuple[Metric, ...]
    choices: TestOptions
    unit: str | None
    rows: RowCounts
    notes: list[str]
    pairs: list[tuple[int, int]]  # (model, other)
    overall: ScoreTable
    segments: ScoreTable | None
    segment_summary: SegmentSummary | None
    test: ConservativeTest | None  # of the overall scores; None with interval="none"
    mae_and_rmse: list[tuple[float, float]]  # whether or not they are among the metrics
    worst_rows: list[list[WorstRow]]  # up to 100 for each model, worst first
    deciding_rows: list[WorstRow]  # those of the `few_rows_decide` finding
    findings: list[Finding]
    main_metric: Metric  # that the answer follows
    row_metric: Metric | None  # the nearest to it that is a mean of row losses
    worst_metric: Metric  # whose loss ranks the worst rows
    predicts_means: bool  # of numbers, or chances of two classes
    classes: ClassFacts | None = None
    quantiles: tuple[float, ...] = ()  # the levels that are scored
    coverage: Floats | None = None  # by model and central interval, the widest first
    season: int | None = None
    scan: ScanRecord | None = None

    @property
    def tested(self) -> tuple[Grouping, ...]:
        """The dimensions that the tests allow for."""
        return tuple(self.test.dependence.tested) if self.test else ()

    @property
    def has_level(self) -> bool:
        """Whether predictions are numbers or chances, and not labels, quantiles or mere ranks."""
        return self.roles.kind == "number" or bool(self.classes and self.classes.brier is not None)

    def identify(self, row: WorstRow) -> dict[str, Any]:
        """The row's ids, series and times."""
        roles = self.roles
        columns = {*roles.id, *roles.cluster, roles.time, roles.cutoff}
        columns |= {name for grouping in self.tested for name in grouping.columns}
        return {name: value for name, value in row.keys.items() if name in columns}

    @cached_property
    def standing(self) -> list[int]:
        """The models by the main metric, then the others, with undefined scores last."""
        scores = self.overall.scores
        ranks = [own.ranks[:, 0] for own in (scores[self.main_metric.name], *scores.values())]
        order = np.lexsort([np.where(own == 0, len(own) + 1, own) for own in reversed(ranks)])
        return [int(model) for model in order]

    def listed(self, most: int) -> list[int]:
        """So many, in that order: the baseline, the two best, and the best on anything."""
        order, baseline = self.standing, self.choices.baseline
        ranks = [self.overall.scores[m.name].leading[:, 0] for m in self.metrics if m.testable]
        best = np.min([np.where(r, r, len(order)) for r in ranks] or [np.ones(len(order))], 0)
        chosen = sorted(
            order, key=lambda m: (self.models[m] != baseline, m not in order[:2], best[m])
        )
        return [model for model in order if model in chosen[:most]]

    @property
    def charted(self) -> tuple[int, ...]:
        return tuple(self.listed(MOST_CHARTED))

    @property
    def has_long_names(self) -> bool:
        return max(map(len, self.models)) > _LONG_NAME

    @property
    def is_pairwise(self) -> bool:
        return any(scores.pairwise for scores in self.overall.scores.values())

    @property
    def has_ordered_segments(self) -> bool:
        """As horizons and dates are."""
        labels = self.segments.labels if self.segments else None
        if labels is None or labels.width > 1:
            return False
        name, dtype = labels.columns[0], labels.dtypes[0]
        is_numbered = dtype.is_numeric() or labels[name].cast(str).str.contains(r"^-?\d").all()
        return dtype.is_temporal() or (
            is_numbered and kind_of(name) in (ColumnKind.HORIZON, ColumnKind.TIME)
        )

    @property
    def models(self) -> tuple[str, ...]:
        return self.roles.models

    @property
    def rmse_to_mae(self) -> list[float]:
        return [rmse / mae if mae else np.nan for mae, rmse in self.mae_and_rmse]

    def pair_of(self, model: int, other: int) -> int:
        """The place in `pairs` of these two, in either order."""
        first, second = sorted((model, other))
        return first * (2 * len(self.models) - first - 3) // 2 + second - 1

    @property
    def tests_segments(self) -> bool:
        """On the metric of the segment summary."""
        if self.segments is None or self.segment_summary is None or self.choices.interval == "none":
            return False
        return self.segments.has_pairs and self.segment_summary.metric.testable

    @property
    def segments_lost(self) -> list[int]:
        """Where the summary's leader is shown to be beaten, furthest behind first."""
        summary = self.segment_summary
        if not (self.segments and summary and summary.behind and self.tests_segments):
            return []
        scored = self.segments.scores[summary.metric.name].ranks[summary.leader] > 0
        lost = scored & ~self.segments.differences_on(summary.metric).not_beaten[summary.leader]
        return [int(segment) for segment in summary.order[lost[summary.order]]]

    @property
    def levels(self) -> list[ScoreTable]:
        return [self.overall] if self.segments is None else [self.overall, self.segments]
