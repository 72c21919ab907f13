"""The multiway cluster-robust variance of Cameron, Gelbach and Miller (2011).

For two crossed dimensions, such as stores and items, it is V(store) + V(item) - V(rows). A time
dimension contributes its HAC variance, as in Thompson (2011). V(rows) is the intersection term if
each combination has one row, and otherwise makes the sum conservative. The degrees of freedom are
Satterthwaite's (1946), with V(rows) taken as known: V² / Σ (V(dimension)² / df), rounded down.
"""

from collections.abc import Collection, Sequence

import numpy as np

from offby.batch import Floats, Grouping
from offby.inference.methods import METHOD_MASK, Method
from offby.inference.pooling import exceeds_row_variance
from offby.inference.results import VarianceEstimate


def combine_variances(
    variances: Sequence[VarianceEstimate],
    row_variance: Floats,
    crossed_pairs: Collection[frozenset[Grouping]],
) -> VarianceEstimate | None:
    """Sum the dimensions that cross and that each exceed `row_variance`.

    Return None if no estimate has two such dimensions.
    """
    crossed = [v for v in variances if any(v.dimension in pair for pair in crossed_pairs)]
    if len(crossed) < 2:
        return None
    shape = row_variance.shape
    are_crossed = np.array(
        [[{a.dimension, b.dimension} in crossed_pairs for a in crossed] for b in crossed]
    )
    values = np.array(
        [np.where(v.applies & exceeds_row_variance(v, row_variance), v.value, 0) for v in crossed]
    )
    # From the largest variance down, so that of two nested dimensions only the larger counts.
    is_included = np.zeros(values.shape, bool)
    for indices in np.argsort(-values, axis=0)[:, None]:
        has_conflict = (is_included & ~are_crossed[:, indices[0]]).any(axis=0)
        is_added = (np.take_along_axis(values, indices, 0) > 0) & ~has_conflict
        np.put_along_axis(is_included, indices, is_added, 0)
    applies = is_included.sum(axis=0) > 1
    if not applies.any():
        return None

    terms = np.where(is_included, values, 0)
    total = terms.sum(axis=0) - (is_included.sum(axis=0) - 1) * row_variance
    dfs = np.array([np.broadcast_to(np.maximum(v.df, 1), shape) for v in crossed])
    df = np.nan_to_num(1 / ((terms / total) ** 2 / dfs).sum(axis=0), nan=1, posinf=1)
    method = np.full(shape, Method.MULTIWAY_T.value)
    sample_size = np.full(shape, np.iinfo(np.int64).max)
    for variance, is_used in zip(crossed, is_included, strict=True):
        method |= np.where(is_used, variance.method & ~METHOD_MASK, 0)
        sample_size = np.where(is_used, np.minimum(sample_size, variance.sample_size), sample_size)
    return VarianceEstimate(total, np.maximum(df.astype(int), 1), sample_size, method, applies)
