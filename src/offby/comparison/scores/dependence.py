"""What the aggregated sums show about dependence between rows."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import combinations

import numpy as np

from offby.batch import ROW_ORDER, Floats, Grouping, Integers
from offby.comparison.scores.influences import Basis, Contrasts, Slope
from offby.engine.moments.layout import ONES
from offby.engine.moments.repeats import Repeats
from offby.engine.sample import SpacedRows
from offby.inference.autocorrelation import (
    AUTOCORRELATION_ALPHA,
    MIN_BLOCK_COUNT,
    is_autocorrelated,
)
from offby.inference.dependence import Dependence, LevelSizes, find_dependence
from offby.inference.variance.cluster_robust import compute_cluster_variance
from offby.inference.variance.cosine import compute_cosine_variance

_MAX_PAIR_COUNT = 32


def detect_dependence(
    overall: Basis,
    segments: Basis,
    buckets: Repeats,
    sample: SpacedRows,
    rejected: Collection[Grouping],
) -> Dependence:
    """Key columns give the dimensions. Row order counts only if the losses are autocorrelated.

    `rejected` are candidate columns that were aggregated, but are not clusters.
    """
    cells = overall.segments.cells
    levels = {
        dimension: LevelSizes(
            sums.sums[ONES], sums.unit, sums.shift if sums.labels is None else None
        )
        for dimension, sums in cells.items()
        if dimension not in rejected
    }
    dependence = find_dependence(levels, buckets)
    block_count = len(cells[ROW_ORDER].unit) if ROW_ORDER in cells else 0
    has_structure = any(dimension.kind in ("cluster", "time") for dimension in dependence.tested)
    if block_count < MIN_BLOCK_COUNT or (has_structure and segments is overall):
        return dependence
    estimates, pair_count = _select_loss_contrasts(overall)
    if not pair_count or not _has_autocorrelation(estimates, pair_count, segments, dependence):
        return dependence
    fold_counts = [count for key, count in dependence.tested.items() if key.kind == "fold"]
    if _is_sorted(sample, len(segments.segments) * max(fold_counts, default=1)):
        return dependence

    alpha = AUTOCORRELATION_ALPHA / pair_count
    dependence.order_adds_variance = not dependence.tested or (
        not has_structure
        and _has_excess_variance(estimates, ROW_ORDER, dependence.tested, alpha)
        and not any(_has_excess_variance(estimates, key, (), alpha) for key in dependence.tested)
    )
    dependence.tested[ROW_ORDER] = block_count
    return dependence


def _has_excess_variance(
    estimates: Contrasts, dimension: Grouping, others: Iterable[Grouping], alpha: float
) -> bool:
    """Return whether an estimate varies more across `dimension` than across rows and `others`."""
    from scipy.special import chdtri

    variances = [_estimate_variance(estimates, other)[0] for other in others]
    reference = np.max([estimates.compute_row_variance(), *variances], axis=0)
    variance, df = _estimate_variance(estimates, dimension)
    return bool(((variance > reference * chdtri(df, alpha) / df) & (reference > 0)).any())


def _estimate_variance(estimates: Contrasts, dimension: Grouping) -> tuple[Floats, Integers]:
    influence = estimates.compute_influence(dimension)
    clusters = estimates.basis.cells(dimension).clusters
    if clusters.is_ordered:
        return compute_cosine_variance(influence, clusters.counts)
    return compute_cluster_variance(influence, clusters), clusters.counts - 1


def _has_autocorrelation(
    estimates: Contrasts, pair_count: int, segments: Basis, dependence: Dependence
) -> bool:
    """Test within segments, since a table that is sorted by segment has runs for that reason."""
    overall = estimates.basis
    part = estimates.parts[0]
    cells = segments.segments.cells[ROW_ORDER]
    if segments is overall:
        influence = estimates.compute_influence(ROW_ORDER)
    else:
        weighted = replace(part, slope=part.slope * segments.weight / overall.weight)
        by_cell = replace(estimates, basis=segments, parts=[weighted]).compute_influence(ROW_ORDER)
        influence = np.array([np.bincount(cells.unit, values) for values in by_cell])
    # The same holds for a table that is sorted by a few stores.
    between_variance = np.zeros(len(influence))
    for dimension in dependence.conditioned:
        squares = estimates.compute_influence(dimension) ** 2 / overall.cells(dimension).sums[ONES]
        between_variance = np.maximum(between_variance, squares.sum(axis=1))
    # Differences that are only rounding error have patterns of their own.
    tolerance = 1e-9 * overall.means[part.column, 0]
    varies = (influence**2).sum(axis=1) * influence.shape[1] > tolerance**2
    block_length = 2 ** (cells.shift or 0)
    row_variance = between_variance  # unused for blocks of one row
    if block_length > 1:
        row_variance = estimates.compute_row_variance()[:, 0] * (1 - 1 / overall.rows)
    return is_autocorrelated(
        influence[varies], block_length, row_variance[varies], between_variance[varies], pair_count
    )


def _select_loss_contrasts(basis: Basis) -> tuple[Contrasts, int]:
    """Return some pairs' loss differences, and the number of pairs.

    With one model, or with no loss, return each model's terms and their number.
    """
    layout = basis.layout
    losses = [columns for columns in layout.columns.values() if columns[0] in layout.losses]
    pairs = list(combinations(range(layout.models), 2)) if losses else []
    pairs = pairs[:: len(pairs) // _MAX_PAIR_COUNT + 1]
    if pairs:
        column, minus = np.array([[loss[a], loss[b]] for loss in losses for a, b in pairs]).T
    else:
        terms = [
            c for term in layout.own for c in layout.columns[term] if (c, -1, c) in layout.index
        ]
        column = np.array(layout.losses or terms[:_MAX_PAIR_COUNT], np.intp)
        minus = None
    ones = np.ones((len(column), 1))
    estimates = Contrasts(basis, np.zeros_like(ones), [Slope(ones, column, minus)])
    return estimates, len(pairs) or len(column)


def _is_sorted(sample: SpacedRows, block_count: int) -> bool:
    """Return whether rows are sorted by the actual value, a prediction, an error or a difference.

    Classes may be in any order, and sorted separately in each of `block_count` folds or segments.
    """
    weights = sample.values[0]
    actual = sample.values[1]
    predicted = sample.values[2:]
    run_count = np.count_nonzero(np.diff(actual)) + 1
    distinct_count = len(np.unique(actual))
    if distinct_count > 1 and run_count <= min(distinct_count * block_count, len(actual) / 4):
        return True
    errors = actual - predicted
    sizes = np.abs(errors)
    losses = [predicted, sizes, np.sign(sizes), sizes**2, sizes / np.abs(actual), weights * sizes]
    if any(map(_has_monotonic_row, [actual[None], errors, errors / actual, *losses])):
        return True
    for values in losses:
        for model in range(min(len(values) - 1, _MAX_PAIR_COUNT)):
            differences = values[model + 1 :] - values[model]
            if _has_monotonic_row(differences) or _has_monotonic_row(np.abs(differences)):
                return True
    return False


def _has_monotonic_row(values: Floats) -> bool:
    """A sorted column that was saved with rounding may step back slightly."""
    ranges = values[:, -1] - values[:, 0]
    backward_steps = np.maximum(-np.diff(values) * np.sign(ranges)[:, None], 0).sum(axis=1)
    return bool((backward_steps < 0.01 * np.abs(ranges)).any())
