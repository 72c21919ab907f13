"""Detect autocorrelation in row order, for a time series that has no time column."""

import numpy as np

from offby.batch import Floats

MIN_BLOCK_COUNT = 8
AUTOCORRELATION_ALPHA = 0.01  # for each loss


def is_autocorrelated(
    influence: Floats,
    block_length: int,
    row_variance: Floats,
    between_variance: Floats,
    pair_count: int,
) -> bool:
    """Test `influence` [estimate, block], with a Bonferroni adjustment for `pair_count` pairs.

    The lag-1 autocorrelation of the blocks is compared with its null standard error, 1 / √n.
    Correlation within longer blocks shows as a variance above `row_variance`. `between_variance`
    is the part, for each row, that is due to groups by which the rows may merely be sorted.
    """
    from scipy.special import ndtri

    block_count = influence.shape[1]
    square_sums = np.einsum("ij,ij->i", influence, influence)
    lagged_sums = np.einsum("ij,ij->i", influence[:, 1:], influence[:, :-1])
    autocorrelation = (lagged_sums - block_length * between_variance) / square_sums
    z_scores = [autocorrelation * np.sqrt(block_count)]
    if block_length > 1:
        variance_ratio = (square_sums - (block_length - 1) * between_variance) / row_variance
        z_scores.append((variance_ratio - 1) / np.sqrt(2 * (1 - 1 / block_length) / block_count))
    critical_value = -ndtri(AUTOCORRELATION_ALPHA / pair_count / len(z_scores))
    return bool((np.array(z_scores) > critical_value).any())
