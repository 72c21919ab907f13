"""The tested differences between models, and what their conclusions are sensitive to."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from offby.batch import Floats, Grouping, Integers
from offby.inference.methods import DimensionKind
from offby.inference.outliers import (
    Outliers,
    compute_shifted_p_values,
    count_outliers_to_lose_significance,
)
from offby.inference.results import Mask, TestResult
from offby.metrics.metric import Metric


@dataclass(frozen=True)
class OutlierSensitivity:
    """A significant result that more outliers of the favored model would overturn."""

    added_count: int  # the fewest copies of its worst loss that would do so
    is_withheld: bool  # whether the result fails the check, and so is not claimed
    is_cluster: bool  # whether an outlier is a whole cluster, and not a row
    p_value: float  # of the difference as observed


@dataclass(frozen=True)
class DecisiveDimension:
    """The one dimension without which an inconclusive test would be significant."""

    dimension: Grouping
    kind: DimensionKind
    level_count: int
    is_panel: bool  # whether each level holds several rows
    cluster_count: int  # of the test that remains without it; 0 for a test on rows
    p_value: float
    p_value_without: float


@dataclass(frozen=True)
class Differences:
    """One metric's first score minus its second. Arrays are [pair, segment]."""

    difference: Floats
    standard_error: Floats
    low: Floats
    high: Floats
    p_value: Floats
    p_largest: Floats  # among the tests of all dimensions; nearly always `p_value`
    p_adjusted: Floats
    p_checked: Floats  # after one more outlier of the better model; verdicts use this
    df: Floats
    sample_size: Floats
    method: Integers  # codes of `offby.inference.methods`
    dimension_kinds: Integers  # `DimensionKind` flags
    outliers: tuple[Outliers, Outliers] | None  # of the first and of the second model
    not_beaten: Mask  # [model, segment]
    first: Floats | None = None  # if each pair has rows of its own: the first score on those

    def get_shared_scores(self, pair: int) -> tuple[float, float]:
        assert self.first is not None
        return float(self.first[pair, 0]), float(self.first[pair, 0] - self.difference[pair, 0])

    def get_excess(self, metric: Metric, side: int) -> tuple[Floats, Floats]:
        """Return by how much each pair's model `side` (0 or 1) is worse, and the upper limit."""
        if (metric.best == "lowest") == (side == 0):
            return self.difference, self.high
        return -self.difference, -self.low

    @np.errstate(all="ignore")
    def is_non_inferior(
        self, metric: Metric, margin: Floats | float, alpha: float, side: int = 0
    ) -> Mask:
        """Return where model `side` is worse by less than `margin`, even with one more outlier."""
        excess, limit = self.get_excess(metric, side)
        is_within: Mask = limit < margin
        if self.outliers is None:
            return is_within
        shift = self.outliers[side].shift
        p_values = compute_shifted_p_values(margin - excess, self.standard_error, self.df, shift)
        return is_within & ~((shift > 0) & (p_values >= alpha))

    @np.errstate(all="ignore")
    def check_outliers(
        self, metric: Metric, pair: int, side: int, margin: float, alpha: float
    ) -> OutlierSensitivity | None:
        """Stress test the claim that model `side` of `pair` is worse by less than `margin`.

        Return None if the claim survives, or does not hold in the first place.
        """
        cell = pair, 0
        if self.outliers is None or not self.outliers[side].shift[cell] > 0:
            return None
        outliers = self.outliers[side]
        excess, limit = self.get_excess(metric, side)
        test = margin - excess[cell], self.standard_error[cell], self.df[cell]
        p_stressed = compute_shifted_p_values(*test, outliers.stress_shift[cell])
        if not (limit[cell] < margin and p_stressed >= alpha):
            return None
        added_count = count_outliers_to_lose_significance(
            *test, outliers.excess[cell], outliers.deviation[cell], alpha
        )
        is_withheld = bool(compute_shifted_p_values(*test, outliers.shift[cell]) >= alpha)
        is_cluster = bool(outliers.is_cluster[cell])
        return OutlierSensitivity(added_count, is_withheld, is_cluster, float(self.p_value[cell]))


class PairTests(Protocol):
    """Tests run on demand, since many segments and models make millions of them."""

    def compute_differences(self, metric: Metric, level: float | None = None) -> Differences: ...

    def find_decisive_dimension(
        self, metric: Metric, model: int, others: list[int], margin: float
    ) -> DecisiveDimension | None: ...


def check_p_values(
    metric: Metric,
    difference: Floats,
    result: TestResult,
    p_values: Floats,
    outliers: tuple[Outliers, Outliers] | None,
) -> Floats:
    """Return `p_values` after one more outlier of each pair's better model.

    Where no better model has one, that is `p_values` itself.
    """
    if outliers is None:
        return p_values
    is_first_better = (difference < 0) == (metric.best == "lowest")
    shift = np.where(is_first_better, outliers[0].shift, outliers[1].shift)
    cells = np.nonzero((shift > 0) & (result.df > 0))
    if not len(cells[0]):
        return p_values
    shifted = compute_shifted_p_values(
        np.abs(difference[cells]), result.standard_error[cells], result.df[cells], shift[cells]
    )
    p_values = p_values.copy()
    p_values[cells] = np.fmax(p_values[cells], shifted)
    return p_values
