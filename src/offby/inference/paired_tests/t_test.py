"""Student's (1908) t test, with the variance and degrees of freedom of any estimator."""

from dataclasses import dataclass

import numpy as np

from offby.batch import Floats, Integers
from offby.inference.estimates import Estimates
from offby.inference.results import TestResult, VarianceEstimate, expand_array
from offby.keys.codes import encode_integers

_MAX_DIRECT_SIZE = 16


@dataclass(frozen=True)
class TTest:
    with_p_values: bool = True  # they take most of the time where only intervals are needed

    def run_test(
        self, estimates: Estimates, variance: VarianceEstimate, confidence_level: float
    ) -> TestResult:
        shape = estimates.values.shape
        standard_error = np.sqrt(variance.value)
        critical_values = compute_critical_values(variance.df, confidence_level)
        margin = np.where(standard_error == 0, 0, critical_values * standard_error)
        if self.with_p_values:
            p_value = compute_p_values(estimates.values / standard_error, variance.df)
        else:
            p_value = expand_array(np.nan, shape)
        if variance.uncorrected_value is not None:
            standard_error = np.sqrt(variance.uncorrected_value)
        return TestResult(
            standard_error,
            margin,
            margin,
            p_value,
            expand_array(variance.df, shape),
            expand_array(variance.sample_size, shape),
            expand_array(variance.method, shape, np.uint16),
        )


def compute_p_values(statistics: Floats, df: Floats | Integers) -> Floats:
    """Return two-sided p-values."""
    from scipy.special import stdtr

    p_values: Floats = 2 * stdtr(df, -np.abs(statistics))
    return p_values


def compute_critical_values(df: Integers, confidence_level: float) -> Floats:
    """Return two-sided critical values."""
    from scipy.special import stdtrit

    probability = (1 + confidence_level) / 2
    if df.size <= _MAX_DIRECT_SIZE:
        return np.asarray(stdtrit(df, probability))
    # Each quantile takes microseconds, and many segments share their degrees of freedom.
    codes = encode_integers(df.ravel())
    distinct_values = stdtrit(df.ravel()[codes.example], probability)
    return np.asarray(distinct_values[codes.of_row].reshape(df.shape))
