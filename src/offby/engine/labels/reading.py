"""Which label each distinct value of a batch stands for, and which values are refused."""

import math
import re
from collections.abc import Iterable
from typing import Any

from offby.batch import DeclaredClasses
from offby.errors import InputError, closest
from offby.keys.labels import MAX_CLASSES, Label, as_label, has_numbers

TOO_MANY = (
    f"more than {MAX_CLASSES:,} different labels, which is the limit. If the values are "
    "quantities, score them as numbers with `offby compare` (offby.compare in Python); if they are "
    "ids, choose another column."
)


class LabelReader:
    """Text is read as numbers in a file without types, and wherever it stands beside numbers."""

    def __init__(
        self, listed: tuple[Any, ...] | None, classes: DeclaredClasses, values: Iterable[Any]
    ) -> None:
        self._is_closed, self._blank = listed is not None, classes.blank
        declared = classes.categories if listed is None else listed
        self._parse = classes.blank is not None or has_numbers(values) or has_numbers(declared)
        labels = [as_label(value, self._parse) for value in declared]
        self.declared = {label: label for label in labels if label is not None}
        if self._is_closed and len(self.declared) < len(labels):
            odd = next(at for at, v in enumerate(labels) if v is None or v in labels[:at])
            problem = "is empty" if labels[odd] is None else "repeats an earlier one"
            raise InputError(f"The listed label {declared[odd]!r} {problem}. List each class once.")

    def label(self, value: Any) -> Label | None:
        label = as_label(value, self._parse)
        if self._blank and isinstance(label, str) and re.match(self._blank, label):
            return self.declared.get(label)
        return label

    def problem(self, label: Label | None) -> str | None:
        """What is wrong with a label, as the rest of a sentence that names its cell."""
        if isinstance(label, float) and math.isinf(label):
            return f"is {label}. Infinity is no class: correct the value, or leave it empty."
        if label is None or label in self.declared:
            return None
        if self._is_closed:
            return (
                f"is {label!r}, which is not among the listed labels; the closest are "
                f"{closest(str(label), map(str, self.declared))}. Correct the value, or add it to "
                "the list (--label, which names every class)."
            )
        if isinstance(label, float):
            return (
                f"is {label!r}, which looks like a continuous value and not a class. Correct "
                "the value or, if such values are the classes, list them (--label). Quantities "
                "need a metric such as mae, and predicted probabilities one such as brier."
            )
        return None
