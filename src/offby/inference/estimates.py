"""The input of every test: estimates, and the influence of each cluster on them.

A cluster is a group of rows: an entity, a time point, a fold or a block of consecutive rows. Its
influence is its contribution to the error of an estimate, so a segment's influences sum to 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np

from offby.batch import Floats, Grouping, Integers


class RowSample(NamedTuple):
    """The rows of each segment."""

    counts: Integers
    df: Integers  # below counts - 1 where a few rows have most of the weight
    is_weighted: bool


@dataclass(frozen=True)
class Clusters:
    """The clusters of one dimension, in segment order."""

    counts: Integers  # [segment]
    weight_fractions: Floats  # [cluster], of its segment's weight
    variance_fractions: Floats  # [cluster], of its segment's sum of squared weights
    is_ordered: bool = False  # in time or row order
    is_binned: bool = False  # several clusters were merged into each, to limit memory

    def sum_by_segment(self, values: Floats) -> Floats:
        """Reduce the last axis of `values` from clusters to segments."""
        sums: Floats = np.add.reduceat(values, np.cumsum(self.counts) - self.counts, axis=-1)
        return sums


@dataclass(frozen=True)
class EventStatistics:
    """How few rows determine a classifier's score. Arrays are [estimate, segment]."""

    effective_counts: Mapping[Grouping, Floats]  # of the clusters of each dimension
    pseudo_row_variance: Floats  # the variance that one more event would add
    minimum_variance: Floats  # replaces a sample variance of 0
    pseudo_cluster_variances: Mapping[Grouping, Floats] = field(default_factory=dict)
    is_binary_loss: bool = False  # unweighted accuracy, which has an exact test

    def __getitem__(self, indices: slice) -> "EventStatistics":
        return EventStatistics(
            {dimension: counts[indices] for dimension, counts in self.effective_counts.items()},
            self.pseudo_row_variance[indices],
            self.minimum_variance[indices],
            {key: values[indices] for key, values in self.pseudo_cluster_variances.items()},
            self.is_binary_loss,
        )


class Estimates(Protocol):
    """Scores or score differences, each with a value in every segment."""

    @property
    def values(self) -> Floats:
        """[estimate, segment]."""

    @property
    def events(self) -> EventStatistics | None:
        """None unless the metric is a classifier's."""

    def __getitem__(self, indices: slice) -> Self: ...

    def compute_row_variance(self) -> Floats:
        """Return the variance for independent rows, [estimate, segment]."""

    def compute_influence(self, dimension: Grouping) -> Floats:
        """Return the influence values, [estimate, cluster]."""

    def compute_smaller_loss(self, dimension: Grouping) -> Floats | None:
        """Return the smaller of two models' mean losses, [estimate, cluster].

        The result is None unless the estimates are loss differences.
        """
