"""Choose a variance estimator for each dimension, and the segments that it applies to."""

from collections.abc import Mapping

import numpy as np

from offby.batch import ROW_BUCKETS, ROW_ORDER, TIMES, Grouping, Integers
from offby.inference.conservative_test import ConservativeTest
from offby.inference.dependence import Dependence
from offby.inference.estimates import Clusters, RowSample
from offby.inference.options import TestOptions
from offby.inference.paired_tests.bootstrap import BootstrapTest
from offby.inference.variance.cluster_robust import ClusterRobust
from offby.inference.variance.cosine import EqualWeightedCosine, count_cosine_terms
from offby.inference.variance.estimator import VarianceEstimator
from offby.inference.variance.imbalance import measure_imbalance
from offby.inference.variance.independent import IndependentRows

MAX_BOOTSTRAPPED_SEGMENTS = 200
_MIN_BLOCK_COUNT = 4  # of consecutive rows, for a test in row order
_MIN_PANEL_WIDTH = 3  # rows for each time point


def plan_test(
    rows: RowSample,
    clusters: Mapping[Grouping, Clusters],
    dependence: Dependence,
    options: TestOptions,
) -> ConservativeTest:
    """`clusters` has each tested dimension and, for a bootstrap, `ROW_BUCKETS`."""
    replication_count: int | Integers = 1
    repeat_columns: set[str] = set()
    has_dimension = np.zeros(len(rows.counts), bool)
    estimators: list[VarianceEstimator] = []
    for dimension in dependence.tested:  # repeats come before folds, and row order is last
        levels = clusters[dimension]
        applies = levels.counts >= 2
        if dimension == ROW_ORDER:
            applies = levels.counts >= _MIN_BLOCK_COUNT
            if not dependence.order_adds_variance:
                applies &= ~has_dimension
        has_dimension |= applies
        if dimension.kind == "repeat":
            repeat_columns = set(dimension.columns)
        if dimension.kind == "repeat" or (dimension.kind == "fold" and not repeat_columns):
            replication_count = np.minimum(levels.counts, dependence.replication_count)
        if not applies.any():
            continue
        imbalance = measure_imbalance(levels)
        if levels.is_ordered:
            df = count_cosine_terms(levels.counts)
            may_detrend = dimension.kind in TIMES and is_panel(rows.counts, levels.counts)
            estimators.append(
                EqualWeightedCosine(
                    dimension, levels, levels.counts, df, applies, 1, imbalance, may_detrend
                )
            )
            continue
        # The fits of all repeats hold each row several times.
        is_replicated = dimension.kind == "fold" and repeat_columns <= set(dimension.columns)
        factor = replication_count if is_replicated else 1
        estimators.append(
            ClusterRobust(
                dimension, levels, levels.counts, imbalance.df, applies, factor, imbalance
            )
        )

    bootstrap = None
    if options.interval == "bootstrap" and len(rows.counts) <= MAX_BOOTSTRAPPED_SEGMENTS:
        bootstrap = BootstrapTest(options.resamples, options.seed)
    row_estimator = IndependentRows(
        ROW_BUCKETS,
        clusters[ROW_BUCKETS] if bootstrap else None,
        rows.counts,
        np.maximum((rows.df + 1) // replication_count - 1, 1),
        rows.counts >= 2,
        replication_count,
        is_weighted=rows.is_weighted,
    )
    return ConservativeTest(dependence, row_estimator, tuple(estimators), bootstrap)


def is_panel(row_counts: Integers, level_counts: Integers) -> bool:
    """Return whether a dimension's levels hold several rows each, as the dates of a panel do."""
    return bool(row_counts.sum() >= _MIN_PANEL_WIDTH * level_counts.sum())
