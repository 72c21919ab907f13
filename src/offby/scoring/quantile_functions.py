"""One function for each metric of quantiles. Each takes a column for each level."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import ArrayLike

from offby.docstrings import described
from offby.scoring.parameters import PERCENTAGE, QUANTILES, Missing
from offby.scoring.quantiles import quantile_score


@described(QUANTILES)
def wis(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    quantiles: Sequence[float] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> float:
    """The weighted interval score: twice the mean pinball loss over the levels.

    >>> wis([8], [[2, 4, 6]], quantiles=[0.25, 0.5, 0.75])  # 2 (1.5 + 2 + 1.5) / 3
    3.3333333333333335
    """
    return quantile_score("wis", y_true, y_pred, quantiles, sample_weight, missing)


@described(QUANTILES)
def wql(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    quantiles: Sequence[float] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> float:
    """The weighted quantile loss: WIS over the mean size of the actual values.

    >>> wql([8], [[2, 4, 6]], quantiles=[0.25, 0.5, 0.75])  # 10 / 24
    0.41666666666666...
    """
    return quantile_score("wql", y_true, y_pred, quantiles, sample_weight, missing)


@described(QUANTILES)
def dispersion(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    quantiles: Sequence[float] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> float:
    """The part of WIS that comes from the width of the intervals.

    >>> dispersion([8], [[2, 4, 6]], quantiles=[0.25, 0.5, 0.75])  # 2 × 0.25 × 4 / 3
    0.66666666666666...
    """
    return quantile_score("dispersion", y_true, y_pred, quantiles, sample_weight, missing)


@described(QUANTILES)
def overprediction(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    quantiles: Sequence[float] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> float:
    """The part of WIS that comes from actual values below the intervals.

    >>> overprediction([8], [[2, 4, 6]], quantiles=[0.25, 0.5, 0.75])
    0.0
    """
    return quantile_score("overprediction", y_true, y_pred, quantiles, sample_weight, missing)


@described(QUANTILES)
def underprediction(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    quantiles: Sequence[float] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> float:
    """The part of WIS that comes from actual values above the intervals.

    >>> underprediction([8], [[2, 4, 6]], quantiles=[0.25, 0.5, 0.75])  # (2 × 2 + 4) / 3
    2.66666666666666...
    """
    return quantile_score("underprediction", y_true, y_pred, quantiles, sample_weight, missing)


@described(QUANTILES + PERCENTAGE)
def coverage(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    quantiles: Sequence[float] | None = None,
    *,
    percentage: float | None = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> float:
    """The share of actual values inside a central interval, its bounds included.

    >>> coverage([8], [[2, 4, 6]], quantiles=[0.25, 0.5, 0.75])
    0.0
    """
    return quantile_score("coverage", y_true, y_pred, quantiles, sample_weight, missing, percentage)


@described(QUANTILES + PERCENTAGE)
def width(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    quantiles: Sequence[float] | None = None,
    *,
    percentage: float | None = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> float:
    """The mean width of a central interval.

    >>> width([8], [[2, 4, 6]], quantiles=[0.25, 0.5, 0.75])
    4.0
    """
    return quantile_score("width", y_true, y_pred, quantiles, sample_weight, missing, percentage)


@described(QUANTILES + PERCENTAGE)
def interval_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    quantiles: Sequence[float] | None = None,
    *,
    percentage: float | None = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> float:
    """An interval's width, plus 2 / (1 − its level) times how far the actual value lies outside.

    >>> interval_score([8], [[2, 4, 6]], quantiles=[0.25, 0.5, 0.75])  # 4 + 4 × 2
    12.0
    """
    return quantile_score(
        "interval_score", y_true, y_pred, quantiles, sample_weight, missing, percentage
    )
