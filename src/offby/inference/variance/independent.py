"""The variance of a mean over independent rows.

Without weights it is that of the paired t test (Student, 1908). With weights it is the HC1
estimator (MacKinnon and White, 1985) for a weighted regression on a constant.
"""

from dataclasses import dataclass

import numpy as np

from offby.inference.estimates import Estimates
from offby.inference.methods import Adjustment, Method
from offby.inference.results import VarianceEstimate
from offby.inference.variance.estimator import VarianceEstimator


@dataclass(frozen=True)
class IndependentRows(VarianceEstimator):
    is_weighted: bool = False

    def estimate_variance(self, estimates: Estimates) -> VarianceEstimate:
        influence = None
        if self.clusters is not None:
            influence = estimates.compute_influence(self.dimension)
        value = estimates.compute_row_variance()
        if not self.is_weighted:
            return self._create_estimate(value, self.df, Method.PAIRED_T.value, influence)
        is_reduced = self.df < self.counts // self.replication_count - 1
        method = Method.WEIGHTED_T.value | np.where(is_reduced, Adjustment.IMBALANCE.value, 0)
        return self._create_estimate(value, self.df, method, influence)
