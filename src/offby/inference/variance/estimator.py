"""The base class of the variance estimators."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from offby.batch import Floats, Grouping, Integers
from offby.inference.estimates import Clusters, Estimates
from offby.inference.methods import Adjustment, DimensionKind
from offby.inference.results import Mask, VarianceEstimate
from offby.inference.variance.imbalance import Imbalance

_DIMENSION_KINDS = {
    "bucket": DimensionKind.ROWS,
    "cluster": DimensionKind.CLUSTER,
    "entity": DimensionKind.CLUSTER,
    "time": DimensionKind.TIME,
    "date": DimensionKind.TIME,
    "period": DimensionKind.TIME,
    "day": DimensionKind.TIME,
    "fold": DimensionKind.FOLD,
    "repeat": DimensionKind.REPEAT,
    "order": DimensionKind.ORDER,
}


@dataclass(frozen=True)
class VarianceEstimator(ABC):
    """Estimates variances across one dimension. Arrays have one element for each segment."""

    dimension: Grouping
    clusters: Clusters | None  # None for rows, unless they are bootstrapped
    counts: Integers  # of rows, clusters or time points
    df: Integers
    applies: Mask
    # Scoring the same rows again adds no information, so the variance is multiplied by this.
    replication_count: int | Integers = 1
    imbalance: Imbalance | None = None

    @property
    def kind(self) -> DimensionKind:
        return _DIMENSION_KINDS[self.dimension.kind]

    @abstractmethod
    def estimate_variance(self, estimates: Estimates) -> VarianceEstimate: ...

    def _create_estimate(
        self, value: Floats, df: Integers, method: Any, influence: Floats | None
    ) -> VarianceEstimate:
        if np.ndim(self.replication_count):
            value = value * self.replication_count
            method = method | np.where(self.replication_count > 1, Adjustment.REPLICATION.value, 0)
        uncorrected_value = None
        if self.imbalance and self.imbalance.is_severe.any():
            uncorrected_value = value
            value = value * self.imbalance.variance_factor
            df = np.minimum(df, self.imbalance.df)
            method = method | np.where(self.imbalance.is_severe, Adjustment.IMBALANCE.value, 0)
        return VarianceEstimate(
            value,
            df,
            self.counts,
            method,
            self.applies,
            self.dimension,
            self.replication_count,
            self.clusters,
            influence,
            uncorrected_value,
        )
