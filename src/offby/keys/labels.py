"""Class labels: when two values are the same label, and their order."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

Label = bool | int | float | str  # True equals 1, so the two are one label

NO_BREAK_SPACE = "\xa0"
MAX_CLASSES = 2000  # a matrix grows with the square
MAX_CELLS = 100_000_000  # in the matrices of all models together
# Pairs of classes, in lower case, of which the second is the positive one.
BINARY_PAIRS = (
    (0, 1), (-1, 1), ("0", "1"), ("no", "yes"), ("n", "y"), ("false", "true"),
    ("negative", "positive"), ("neg", "pos"),
)  # fmt: skip

# Codes such as 007 and 1E3 stay text, and so does 1,000, whose comma could mean either thing.
_NUMBER = re.compile(
    r"(?!.*,\d{3}$)[-+]?(?:(?:0|[1-9]\d{0,99})(?:[.,]\d*)?|\.\d+)(?:[eE][-+]\d{1,3})?", re.ASCII
)
_TRUTHS = {"true": True, "false": False}


def as_label(value: Any, parse: bool = False) -> Label | None:
    """One form for each label, and None for a missing one. With `parse`, "1.0" is the number 1."""
    if type(value) is int:
        return value
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip()).replace(NO_BREAK_SPACE, " ")
        if parse and _NUMBER.fullmatch(text):
            return _number(Decimal(text.replace(",", ".")))
        return _TRUTHS.get(text.lower(), text or None) if parse else text or None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if is_missing(value):
        return None
    is_number = isinstance(value, Real | Decimal) and not isinstance(value, np.timedelta64)
    return _number(value) if is_number else str(value)


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _number(value: Any) -> int | float:
    if abs(value) != np.inf and value == int(value):
        return int(value)
    # Through its text, so that a float32's 0.1 is the 0.1 that the user lists.
    return float(str(value) if isinstance(value, np.floating) else value)


def has_numbers(values: Iterable[Any]) -> bool:
    return any(isinstance(v, Real | Decimal | np.bool_) and not is_missing(v) for v in values)


def sort_labels(labels: Sequence[Label]) -> list[Label]:
    """Numbers by size, then text by code point. Beside numbers, codes such as 07 go by size too."""
    numeric = has_numbers(labels)

    def place(label: Label) -> tuple[bool, float, str]:
        if not isinstance(label, str):
            return False, label, ""
        return (False, float(label), label) if numeric and label.isdecimal() else (True, 0, label)

    return sorted(labels, key=place)


def sort_by_raw_value(raw_values: Mapping[Label, Any]) -> list[Label]:
    """Sort labels as scikit-learn sorts `classes_`: text goes by its value before normalization."""
    if all(isinstance(label, str) and isinstance(raw, str) for label, raw in raw_values.items()):
        return sorted(raw_values, key=raw_values.__getitem__)
    return sort_labels(list(raw_values))
