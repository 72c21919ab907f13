"""Wilson's (1927) interval, on the effective sample size that a score's variance implies."""

import numpy as np

from offby.batch import Floats


def compute_wilson_interval(
    proportion: Floats, margin: Floats, sample_size: Floats, confidence_level: float
) -> tuple[Floats, Floats]:
    """Return the limits for a score from 0 to 1, whose symmetric half-width is `margin`.

    Near 0 and 1 the margin vanishes, and `sample_size` takes over, so a perfect score has limits.
    """
    from scipy.special import ndtri

    bernoulli_variance = proportion * (1 - proportion)
    critical_value = ndtri((1 + confidence_level) / 2)
    # Wilson's z² / n. Both terms have half an observation added.
    ratio = margin**2 + critical_value**2 / (2 * sample_size**2)
    ratio = ratio / (bernoulli_variance + 1 / (2 * sample_size))
    offset = ratio / 2 + np.sqrt(ratio * bernoulli_variance + ratio**2 / 4)
    low = proportion**2 / (proportion + offset)
    high = 1 - (1 - proportion) ** 2 / (1 - proportion + offset)
    return low, high
