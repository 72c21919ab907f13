"""What findings are made from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from offby.batch import Roles
from offby.comparison.diagnosis.rereading import Rereader
from offby.comparison.diagnosis.subject import Testing
from offby.comparison.record import ClassFacts, ScoreTable, WorstRow
from offby.comparison.scores.means import SegmentMeans
from offby.comparison.scores.tables import Tables
from offby.engine.tally import JobTally
from offby.finding import Finding
from offby.inference.conservative_test import ConservativeTest
from offby.metrics.catalogue import RMSE
from offby.metrics.choosing import row_metric_of
from offby.metrics.classifiers import BRIER
from offby.metrics.metric import Metric
from offby.metrics.terms import pinball
from offby.wording import label, listed


@dataclass(frozen=True)
class Rivals:
    """The leaders on MAE and on RMSE, where a few rows may decide between them."""

    model: int
    other: int
    rows: list[WorstRow] | None = None  # those that do; None if they could not be sought


@dataclass(frozen=True)
class Facts:
    tally: JobTally
    roles: Roles
    metrics: tuple[Metric, ...]
    are_metrics_named: bool
    tables: Tables
    testing: Testing
    # All rows' means and their test, with the terms of this metric. It may take another pass.
    pooled_with: Callable[[Metric], tuple[SegmentMeans, ConservativeTest | None]]
    rereader: Rereader
    rivals: Rivals | None
    worst_metric: Metric
    worst_rows: list[list[WorstRow]]
    classes: ClassFacts | None = None
    levels: tuple[float, ...] = ()  # of the quantiles that are scored
    findings: list[Finding] = field(default_factory=list)  # those made so far

    @property
    def overall(self) -> ScoreTable:
        return self.tables.overall

    @property
    def segments(self) -> ScoreTable | None:
        return self.tables.segments

    def name_rows(self, rows: list[WorstRow], most: int) -> str:
        """By their ids, or series and times, if those tell them apart. Else by their numbers."""
        roles = self.roles
        columns = roles.id or ((*roles.cluster, roles.time) if roles.time else ())
        values = [" / ".join(label(row.keys[name]) for name in columns) for row in rows]
        if 0 < len(columns) <= 2 and len(set(values)) == len(values):
            return f"{' / '.join(columns)} {listed(values, most // 2 // len(columns))}"
        return f"{'row' if len(rows) == 1 else 'rows'} {listed([row.row for row in rows], most)}"

    @property
    def misscaled(self) -> list[bool]:
        names = {f["model"] for f in self.findings if f.kind == "scale_mismatch"}
        return [model in names for model in self.roles.models]

    @property
    def _defined(self) -> list[Metric]:
        return [m for m in self.metrics if np.isfinite(self.overall.scores[m.name].values).any()]

    @property
    def main_metric(self) -> Metric:
        """The first that has a score. Unless it was named, it gives way where it would mislead."""
        if not self.are_metrics_named and any(f.kind == "median_rewarded" for f in self.findings):
            return RMSE
        return next(iter(self._defined), self.metrics[0])

    @property
    def row_metric(self) -> Metric | None:
        finite = [
            m for m in self._defined if not np.isinf(self.overall.scores[m.name].values).any()
        ]
        finite.sort(key=lambda metric: metric != self.main_metric)
        if self.classes is None:
            usual: Metric | None = RMSE
        else:
            usual = None if self.classes.brier is None else BRIER
        return next(filter(None, map(row_metric_of, finite)), usual)

    @property
    def predicts_means(self) -> bool:
        if self.classes:
            return self.classes.brier is not None and len(self.classes.labels) == 2
        return self.roles.kind == "number" and not self.pinball_levels

    @property
    def pinball_levels(self) -> set[float]:
        """The quantiles that points are scored as, other than the median."""
        factors = (term.first for metric in self.metrics for term in metric.terms)
        return {float(own.parameter) for own in factors if own.formula is pinball} - {0.5}
