"""McNemar's (1947) exact test of two accuracies, with the interval of Bonett and Price (2012)."""

import numpy as np

from offby.batch import Floats, Integers
from offby.inference.estimates import Estimates
from offby.inference.methods import Method
from offby.inference.results import TestResult, VarianceEstimate, expand_array


class McNemarTest:
    def run_test(
        self, estimates: Estimates, variance: VarianceEstimate, confidence_level: float
    ) -> TestResult:
        """`variance` must be that of independent, unweighted rows with losses of 0 and 1."""
        from scipy.special import bdtr

        difference = estimates.values
        row_count = variance.sample_size
        # The sum and the sum of squares of the row differences give the two discordant counts.
        net_count = np.round(difference * row_count)
        squared_deviations = np.nan_to_num(variance.value) * row_count * (row_count - 1)
        discordant_count = np.round(squared_deviations + net_count**2 / row_count)
        smaller_count = (discordant_count - np.abs(net_count)) // 2
        p_value = np.minimum(2 * bdtr(smaller_count, discordant_count.astype(int), 0.5), 1)
        p_value = np.where(discordant_count > 0, p_value, 1)

        low, high = compute_bonett_price_interval(
            net_count, discordant_count, row_count, confidence_level
        )
        # The exact test is the more conservative, and the interval must not contradict it.
        includes_zero = p_value >= 1 - confidence_level
        low = np.where(includes_zero, np.minimum(low, 0), low)
        high = np.where(includes_zero, np.maximum(high, 0), high)
        return TestResult(
            np.sqrt(variance.value),
            np.maximum(difference - low, 0),
            np.maximum(high - difference, 0),
            p_value,
            expand_array(np.nan, difference.shape),
            expand_array(row_count, difference.shape),
            expand_array(Method.MCNEMAR.value, difference.shape, np.uint16),
        )


def compute_bonett_price_interval(
    net_count: Floats, discordant_count: Floats, row_count: Integers, confidence_level: float
) -> tuple[Floats, Floats]:
    """Return the Wald interval after adding one row to each of the two discordant counts.

    `net_count` is the difference of those counts, and `discordant_count` their sum.
    """
    from scipy.special import ndtri

    adjusted_count = row_count + 2
    center = net_count / adjusted_count
    variance = ((discordant_count + 2) / adjusted_count - center**2) / adjusted_count
    margin = ndtri((1 + confidence_level) / 2) * np.sqrt(variance)
    return center - margin, center + margin
