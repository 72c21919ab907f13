"""The sign test (Dixon and Mood, 1946), for differences that do not vary and so have no t test."""

import numpy as np

from offby.batch import Floats
from offby.inference.methods import Method
from offby.inference.results import Mask, TestResult, expand_array


def run_sign_test(is_zero: Mask, sample_size: Floats, confidence_level: float) -> TestResult:
    """Test `sample_size` equal differences, which are all 0 where `is_zero` is true.

    The interval is the difference itself, or undefined if the sample is too small for the level.
    """
    shape = sample_size.shape
    p_value = np.where(is_zero, 1, 2 * 0.5**sample_size)
    margin = np.where(is_zero | (p_value < 1 - confidence_level), 0, np.nan)
    return TestResult(
        expand_array(0, shape),
        margin,
        margin,
        p_value,
        expand_array(np.nan, shape),
        sample_size,
        expand_array(Method.SIGN.value, shape, np.uint16),
    )
