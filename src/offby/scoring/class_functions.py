"""One function for each metric of classifiers, with scikit-learn's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from offby.docstrings import described
from offby.metrics.choosing import find_metric
from offby.scoring.parameters import (
    LABEL_SUBSET,
    LABELS,
    PER_CLASS,
    PROBABILITIES,
    RANKING,
    Missing,
    Score,
    ZeroDivision,
)


def _score_labels(name: str, *arguments: Any) -> Score:
    from offby.scoring.labels import score_labels  # `import offby` is quicker without it

    return score_labels(find_metric(name), *arguments)


def _score_probabilities(name: str, *arguments: Any) -> Score:
    from offby.scoring.probabilities import score_probabilities

    return score_probabilities(find_metric(name), *arguments)


@described(LABELS)
def accuracy(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> Score:
    """The share of rows whose label is right.

    >>> accuracy([1, 1, 1, 0, 0], [1, 0, 0, 1, 0])
    0.4
    """
    return _score_labels("accuracy", y_true, y_pred, sample_weight, missing, labels)


@described(LABELS)
def balanced_accuracy(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> Score:
    """The mean recall of the classes that occur.

    >>> balanced_accuracy([1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0])
    0.75
    """
    return _score_labels("balanced_accuracy", y_true, y_pred, sample_weight, missing, labels)


@described(PER_CLASS)
def precision(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    pos_label: Any = None,
    average: str | None = "auto",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
    missing: Missing = "raise",
) -> Score:
    """The share of positive predictions that are right.

    >>> precision([1, 1, 1, 0, 0], [1, 0, 0, 1, 0])
    0.5
    """
    return _score_labels(
        "precision",
        y_true,
        y_pred,
        sample_weight,
        missing,
        labels,
        pos_label,
        average,
        zero_division,
    )


@described(PER_CLASS)
def recall(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    pos_label: Any = None,
    average: str | None = "auto",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
    missing: Missing = "raise",
) -> Score:
    """The share of positive rows that are found.

    >>> recall([1, 1, 0], [1, 0, 0])
    0.5
    """
    return _score_labels(
        "recall", y_true, y_pred, sample_weight, missing, labels, pos_label, average, zero_division
    )


@described(PER_CLASS)
def f1(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    pos_label: Any = None,
    average: str | None = "auto",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
    missing: Missing = "raise",
) -> Score:
    """The harmonic mean of precision and recall.

    >>> f1([1, 1, 1, 0, 0], [1, 0, 0, 1, 0])
    0.4
    """
    return _score_labels(
        "f1", y_true, y_pred, sample_weight, missing, labels, pos_label, average, zero_division
    )


@described(LABEL_SUBSET)
def kappa(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> Score:
    """Cohen's kappa: 0 for the accuracy of guessing, and 1 for no mistakes.

    >>> kappa([1, 1, 0, 0], [1, 0, 0, 0])
    0.5
    """
    return _score_labels("kappa", y_true, y_pred, sample_weight, missing, labels)


@described(LABELS)
def mcc(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> Score:
    """The Matthews correlation coefficient, from −1 to 1.

    >>> mcc([1, 1, 0, 0], [0, 0, 1, 1])
    -1.0
    """
    return _score_labels("mcc", y_true, y_pred, sample_weight, missing, labels)


@described(PROBABILITIES)
def log_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> Score:
    """Mean −ln of the probability of the actual class, which is clipped at 2.2e-16.

    >>> round(log_loss([1, 0], [0.5, 0.5]), 4)  # ln 2
    0.6931
    """
    return _score_probabilities(
        "log_loss", y_true, y_pred, sample_weight, missing, labels, pos_label
    )


@described(PROBABILITIES)
def brier(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> Score:
    """Mean (y − p)², summed over the classes if there are more than two.

    >>> brier([1, 0], [0.5, 0])
    0.125
    """
    return _score_probabilities("brier", y_true, y_pred, sample_weight, missing, labels, pos_label)


@described(RANKING)
def auc(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    pos_label: Any = None,
    average: str | None = "macro",
    multi_class: str = "ovr",
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> Score:
    """The area under the ROC curve, for probabilities or any other scores.

    Parameters
    ----------
    multi_class : "ovr" or "ovo"
        With more than two classes: each class against the rest, or each pair (Hand and Till).

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    return _score_probabilities(
        "auc", y_true, y_pred, sample_weight, missing, labels, pos_label, average, multi_class
    )


@described(RANKING)
def average_precision(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    pos_label: Any = None,
    average: str | None = "macro",
    sample_weight: ArrayLike | None = None,
    missing: Missing = "raise",
) -> Score:
    """The mean precision at the score of each positive row.

    >>> average_precision([1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6])
    0.75
    """
    return _score_probabilities(
        "average_precision", y_true, y_pred, sample_weight, missing, labels, pos_label, average
    )
