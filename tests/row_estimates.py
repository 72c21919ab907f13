"""Inputs for the unit tests of `offby.inference`, computed directly from row values."""

from dataclasses import dataclass

import numpy as np

from offby.batch import ROW_BUCKETS, Grouping
from offby.inference.estimates import Clusters, EventStatistics
from offby.inference.variance.independent import IndependentRows

STORE = Grouping("entity", ("store",))
ITEM = Grouping("entity", ("item",))
TIME = Grouping("time", ("date",))


@dataclass(frozen=True)
class RowEstimates:
    """The mean of `rows` as `Estimates`. `codes` has each row's level in each dimension."""

    rows: np.ndarray
    codes: dict
    events: EventStatistics | None = None

    @property
    def values(self):
        return np.array([[self.rows.mean()]])

    def compute_row_variance(self):
        return np.array([[self.rows.var(ddof=1) / len(self.rows)]])

    def compute_influence(self, dimension):
        return np.bincount(self.codes[dimension], self.rows - self.rows.mean())[None] / len(
            self.rows
        )

    def create_clusters(self, dimension):
        fractions = np.bincount(self.codes[dimension]) / len(self.rows)
        return Clusters(np.array([len(fractions)]), fractions, fractions, dimension == TIME)

    def estimate_variance(self, estimator_class=IndependentRows, dimension=ROW_BUCKETS):
        clusters = self.create_clusters(dimension) if dimension in self.codes else None
        counts = clusters.counts if clusters else np.array([len(self.rows)])
        estimator = estimator_class(dimension, clusters, counts, counts - 1, np.array([True]))
        return estimator.estimate_variance(self)
