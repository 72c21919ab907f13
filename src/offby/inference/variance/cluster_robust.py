"""The cluster-robust variance of Liang and Zeger (1986), with the factor G / (G - 1).

This is CR1, as in Stata and statsmodels. Its t test has G - 1 degrees of freedom for G clusters.
"""

from offby.batch import Floats
from offby.inference.estimates import Clusters, Estimates
from offby.inference.methods import Adjustment, Method
from offby.inference.results import VarianceEstimate
from offby.inference.variance.estimator import VarianceEstimator


class ClusterRobust(VarianceEstimator):
    def estimate_variance(self, estimates: Estimates) -> VarianceEstimate:
        assert self.clusters is not None
        influence = estimates.compute_influence(self.dimension)
        method = Method.CLUSTER_ROBUST_T.value
        if self.clusters.is_binned:
            method |= Adjustment.BINNING.value
        value = compute_cluster_variance(influence, self.clusters)
        return self._create_estimate(value, self.df, method, influence)


def compute_cluster_variance(influence: Floats, clusters: Clusters) -> Floats:
    """Return the variance [estimate, segment] from `influence` [estimate, cluster]."""
    correction = clusters.counts / (clusters.counts - 1)
    variance: Floats = clusters.sum_by_segment(influence**2) * correction
    return variance
