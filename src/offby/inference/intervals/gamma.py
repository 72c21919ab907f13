"""The gamma interval of Fay and Feuer (1997), for a positive and skewed mean."""

from functools import cache

import numpy as np

from offby.batch import Floats

_MAX_VARIATION = 6.0  # coefficient of variation, above which gamma quantiles are uninformative


def compute_fay_feuer_interval(
    mean: Floats, margin: Floats, added: Floats, confidence_level: float
) -> tuple[Floats, Floats]:
    """Return the limits. The upper one allows for one more row, which adds `added` to `mean`.

    `margin` is the half-width of the symmetric interval, so it carries any dependence between rows.
    """
    from scipy.special import ndtri

    upper_probability = (1 + confidence_level) / 2
    error = margin / ndtri(upper_probability)
    low = _compute_quantile(mean, error, (1 - confidence_level) / 2)
    high = _compute_quantile(mean + added, np.hypot(error, added), upper_probability)
    return low, high


def compute_mean_loss_interval(
    mean: Floats, worst: Floats, margin: Floats, row_counts: Floats, confidence_level: float
) -> tuple[Floats, Floats]:
    """Return the limits for a mean loss to which the largest loss contributes `worst`.

    The size of the added row is offby's own: it grows with the worst row's part of the variance.
    """
    from scipy.special import ndtri

    error = margin / ndtri((1 + confidence_level) / 2)
    variance_fraction = np.minimum(((worst - mean / row_counts) / error) ** 2, 1)
    added = (0.5 + 8 * variance_fraction**1.5) * worst
    low, high = compute_fay_feuer_interval(mean, margin, added, confidence_level)
    high = np.maximum(high, mean + margin)
    return np.where(margin == 0, mean, low), np.where(margin == 0, mean, high)


def compute_upper_tail(mean: Floats, error: Floats, value: Floats) -> Floats:
    """Return P(X > value) for a gamma variable X with this `mean` and standard deviation."""
    from scipy.special import gammaincc

    probability: Floats = gammaincc((mean / error) ** 2, np.maximum(value, 0) * mean / error**2)
    return probability


def _compute_quantile(mean: Floats, error: Floats, probability: float) -> Floats:
    variation = np.minimum(error / mean, _MAX_VARIATION)
    slope = np.interp(variation, *_tabulate_quantiles(probability))
    quantile: Floats = mean * np.exp(variation * slope)
    return quantile


@cache
def _tabulate_quantiles(probability: float) -> tuple[Floats, Floats]:
    """Tabulate log(quantile / mean) / variation, since SciPy takes microseconds for each value."""
    from scipy.special import gammaincinv

    variation = np.linspace(0.02, np.sqrt(_MAX_VARIATION), 256) ** 2
    quantiles = gammaincinv(variation**-2, probability) * variation**2
    return variation, np.log(np.maximum(quantiles, 1e-300)) / variation
