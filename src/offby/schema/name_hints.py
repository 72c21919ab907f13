"""Classify a column's name relative to the name of the actual values."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import product

from offby.keys import names

_GENERIC_WORD = rf"y|p|values?|label|class|{names.ACTUAL_WORD}"
_PROBABILITY_WORD = r"(.+_)?y?prob(s|as?|ability|abilities)?(_?\d+|_.+)?|(y_)?score"


class NameHint(Enum):
    PREDICTION = auto()  # pred_gbm, forecast
    METHOD = auto()  # gbm, naive
    CODE = auto()  # A, m2
    FEATURE = auto()
    ERROR = auto()
    STATISTIC = auto()  # std, entropy, mse
    ACTUAL = auto()
    NONE = auto()


@lru_cache(maxsize=4096)
def get_stem(name: str) -> frozenset[str]:
    """Return the words that say what is predicted or by which model: `price` in `pred_price`."""
    words = names.simplify_name(name).split("_")
    pattern = rf"|{names.PREDICTION_WORD}|{_GENERIC_WORD}"
    return frozenset(word for word in words if not re.fullmatch(pattern, word))


def predicts_column(name: str, actual: str) -> bool:
    """Return whether `name` is to `actual` as `predicted_price` is to `price` or `true_price`."""
    return (
        bool(get_stem(actual))
        and get_stem(name) == get_stem(actual)
        and (names.is_prediction_name(name))
    )


def is_probability_name(name: str) -> bool:
    return names.fits(_PROBABILITY_WORD, name)


@lru_cache(maxsize=4096)
def classify_name(name: str, actual: str) -> NameHint:
    """Words of `actual` are skipped: beside `actual_loss`, `predicted_loss` is no statistic."""
    words = names.simplify_name(name).split("_")
    remainder = "_".join(word for word in words if word not in get_stem(actual))
    if names.is_error_name(remainder):
        return NameHint.ERROR
    if names.is_measure_name(remainder):
        return NameHint.STATISTIC
    if names.is_feature_name(name) and not names.is_prediction_name(remainder):
        return NameHint.FEATURE
    if names.is_prediction_name(remainder):
        return NameHint.PREDICTION
    if names.suggests_actual(name):
        return NameHint.ACTUAL
    if names.is_method_name(remainder):
        return NameHint.METHOD
    return NameHint.CODE if names.fits(r"[a-w]|m\d+", name) else NameHint.NONE


def find_other_targets(columns: Sequence[str], actual: str) -> dict[str, str]:
    """Map each prediction of a column other than `actual` to that column.

    `Revenue_Forecast` predicts `Revenue_Actual`, and `pred_paid` predicts `paid`.
    """
    hints = {name: classify_name(name, actual) for name in columns if name != actual}
    models = [n for n, hint in hints.items() if hint in (NameHint.PREDICTION, NameHint.METHOD)]
    targets = [
        name
        for name, hint in hints.items()
        if hint in (NameHint.ACTUAL, NameHint.FEATURE, NameHint.NONE)
        and not get_stem(name) <= get_stem(actual)
    ]
    other_targets = {}
    for target, model in product(targets, models):
        if get_stem(target) <= get_stem(model):
            # What remains is the method, as in `paid_xgb`.
            remainder = "_".join(sorted(get_stem(model) - get_stem(target)))
            if not remainder or names.is_method_name(remainder) or hints[target] is NameHint.ACTUAL:
                other_targets[model] = target
    return other_targets
