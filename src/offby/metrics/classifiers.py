"""The catalogue's metrics of predicted labels and chances.

Each is tested as the mean of a row value. For a score that is no mean, such as F1 or AUC, that is
its shortfall from 1 less the row's influence on it, which an earlier pass over the rows provides.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from offby.metrics import from_means, terms
from offby.metrics.catalogue import GINI
from offby.metrics.metric import Averaging, Leverage, Metric, leverage_of
from offby.metrics.terms import Factor, Term, row_values
from offby.wording import quoted

# Log loss clips the probability of the actual class at float64 epsilon, as scikit-learn does.
MIN_PROBABILITY = sys.float_info.epsilon
MAX_LOG_LOSS = -math.log(MIN_PROBABILITY)

BY_RARITY = leverage_of("1 / the share of its class")
BY_POSITIVE_RARITY = leverage_of("the same, for the classes that count")
BY_PREDICTED_RARITY = leverage_of("1 / the share of its predicted class", shared=False)
BY_PREDICTED_RARITY_MACRO = leverage_of("1 / the predicted share, for all classes", shared=False)
BY_PREDICTED_RARITY_WEIGHTED = leverage_of("actual share / predicted share", shared=False)
BY_DIFFERENCE = leverage_of("its mean difference from the other rows")
BY_BOTH_DIFFERENCES = leverage_of("the same, in actual and in predicted class", shared=False)

_MACRO = "of the positive class, or with more classes their mean"
_ONE_CLASS = "only one class occurs"


def _share(name: str, label: str, **facts: Any) -> Metric:
    """A score whose best is 1."""
    usual: dict[str, Any] = {"unit": "percent", "best": "highest", "high": 1, "takes": "label"}
    return Metric(name, label, (row_values(name),), from_means.complement, **usual | facts)


ACCURACY = _share(
    "accuracy",
    "Accuracy",
    formula="the share of rows that are right",
    rewards="the likeliest class",
)
KAPPA = _share(
    "kappa", "Kappa", formula="(accuracy − that of chance) / (1 − that of chance)",
    rewards="agreement beyond chance", unit="none", low=-1, leverage=BY_DIFFERENCE,
    undefined="the actual and predicted labels are all one class",
)  # fmt: skip
MCC = _share(
    "mcc", "MCC", unit="none", low=-1, leverage=BY_BOTH_DIFFERENCES,
    formula="the correlation of the predicted with the actual class",
    rewards="agreement beyond chance",
    undefined="the actual or the predicted labels are all one class", is_zero_if_undefined=True,
)  # fmt: skip
LOG_LOSS = Metric(
    "log_loss", "Log loss", (row_values("log_loss"),), from_means.same,
    formula="mean −ln(probability of the actual class, clipped at 2.2e-16)",
    rewards="the true probabilities", unit="none", takes="probability", leverage=BY_DIFFERENCE,
    versus_sklearn="scikit-learn clips float32 input at 1.2e-7; here every dtype is clipped alike.",
)  # fmt: skip
BRIER = Metric(
    "brier", "Brier", (row_values("brier"),), from_means.same,
    formula="mean (y − p)², summed over the classes if there are more than two",
    rewards="the true chances", unit="none", high=2, takes="probability", leverage=BY_DIFFERENCE,
)  # fmt: skip
AUC = _share(
    "auc", "AUC", unit="none", takes="score", leverage=BY_RARITY, undefined=_ONE_CLASS,
    formula="the chance that a positive row outranks a negative, ties counting half; with more "
    "classes, the mean of each against the rest",
    rewards="the right order",
)  # fmt: skip
AVERAGE_PRECISION = Metric(
    "average_precision", "Average precision", (), from_means.same,
    formula=f"the mean precision at each positive row's score, {_MACRO}",
    rewards="the right order at the top", unit="none", best="highest", high=1, takes="score",
    undefined="no row is positive", is_zero_if_undefined=True,
)  # fmt: skip

OF_CLASSES = (
    ACCURACY,
    _share(
        "balanced_accuracy", "Balanced accuracy", leverage=BY_RARITY,
        formula="the mean recall of the classes that occur",
        rewards="the class that is likeliest for its size",
    ),
    _share(
        "precision", "Precision", leverage=BY_PREDICTED_RARITY,
        formula=f"hits / predictions, {_MACRO}", rewards="few false alarms",
        undefined="a class is never predicted", is_zero_if_undefined=True,
    ),
    _share(
        "recall", "Recall", leverage=BY_POSITIVE_RARITY,
        formula=f"hits / actual rows, {_MACRO}", rewards="few misses",
        undefined="a class is never the actual class", is_zero_if_undefined=True,
    ),
    _share(
        "f1", "F1", leverage=BY_POSITIVE_RARITY,
        formula=f"2 hits / (predictions + actual rows), {_MACRO}",
        rewards="both precision and recall",
        undefined="a class is neither actual nor predicted", is_zero_if_undefined=True,
    ),
    KAPPA,
    MCC,
    LOG_LOSS,
    BRIER,
    AUC,
    AVERAGE_PRECISION,
)  # fmt: skip


def _create_variant(name: str, label: str, averaging: Averaging, leverage: Leverage) -> Metric:
    base = next(metric for metric in OF_CLASSES if metric.name == averaging.base_name)
    row_terms = (row_values(name),)
    return replace(
        base, name=name, label=label, terms=row_terms, averaging=averaging, leverage=leverage
    )


WEIGHTED_AUC = _create_variant(
    "roc_auc_ovr_weighted", "Weighted AUC", Averaging("auc", "weighted"), BY_DIFFERENCE
)
# scikit-learn's scorers that name an average. They do not depend on a positive class.
AVERAGED = (
    _create_variant(
        "precision_macro", "Macro precision", Averaging("precision", "macro"),
        BY_PREDICTED_RARITY_MACRO,
    ),
    _create_variant(
        "precision_weighted", "Weighted precision", Averaging("precision", "weighted"),
        BY_PREDICTED_RARITY_WEIGHTED,
    ),
    _create_variant("recall_macro", "Macro recall", Averaging("recall", "macro"), BY_RARITY),
    _create_variant("f1_macro", "Macro F1", Averaging("f1", "macro"), BY_RARITY),
    _create_variant("f1_weighted", "Weighted F1", Averaging("f1", "weighted"), BY_DIFFERENCE),
    WEIGHTED_AUC,
    _create_variant("roc_auc_ovo", "One-vs-one AUC", Averaging("auc", "macro", "ovo"), BY_RARITY),
    _create_variant(
        "roc_auc_ovo_weighted", "Weighted one-vs-one AUC", Averaging("auc", "weighted", "ovo"),
        BY_RARITY,
    ),
)  # fmt: skip

# Two entries as a comparison scores them: Gini by AUC's method, and accuracy beside quantities.
TESTED_GINI = replace(
    GINI,
    terms=(row_values("gini"),),
    from_means=from_means.complement,
    order=None,
    leverage=BY_DIFFERENCE,
    takes="score",
)
ACCURACY_OF_NUMBERS = replace(ACCURACY, terms=(Term(Factor(terms.is_wrong, linear=False)),))


def describe_zero_division(metric: Metric, labels: Sequence[Any] = (), scope: str = "") -> str:
    """Say that 0/0 counts as 0. `labels` are the classes affected, and `scope` says where."""
    reason = metric.undefined
    if labels:
        subject = "class {} is" if len(labels) == 1 else "classes {} are"
        reason = reason.replace("a class is", subject.format(quoted(labels)))
    return (
        f"{metric.label} is undefined{scope} because {reason}. That counts as 0, as in "
        "scikit-learn."
    )
