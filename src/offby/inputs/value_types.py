"""Infer a column's value type from its first rows, and the kind of prediction from types."""

import re
from collections.abc import Collection, Iterable, Mapping
from enum import Enum, auto
from numbers import Real
from typing import Any

import numpy as np

from offby.arrays import as_array
from offby.batch import PredictionKind
from offby.errors import InputError
from offby.inputs.request import Reading
from offby.keys.labels import is_missing

NUMBER = r"^[^\p{L}\d]{0,3}\d[\d.,'\s]*([eE][+-]?\d+)?[^\p{L}\d]{0,3}$"  # in Polars' syntax
_NUMBER = re.compile(NUMBER.replace(r"[^\p{L}\d]", r"[\W_]"))
_MAX_ROWS = 2000
_MAX_PARSED_CELLS = 200


class ValueType(Enum):
    TEXT = auto()
    BOOLEAN = auto()
    BINARY = auto()  # 0 and 1
    INTEGER = auto()
    PROBABILITY = auto()  # fractions from 0 to 1
    OTHER = auto()
    PER_CLASS = auto()  # a column for each class


def infer_value_type(values: Any, reading: Reading = "any") -> ValueType:
    """Return the type of a list, an array or a column of any library; OTHER if it is unreadable."""
    if isinstance(values, Mapping):
        return ValueType.PER_CLASS
    try:
        head = values[:_MAX_ROWS]
        array = np.array(head, object) if isinstance(head, list | tuple) else as_array(head, "")
    except (TypeError, ValueError, LookupError, NotImplementedError):
        return ValueType.OTHER
    if array.dtype.kind in "fiub":
        return _infer_numeric_type(array, reading)

    cells = [cell for cell in array.ravel()[:_MAX_ROWS].tolist() if not _is_blank(cell)]
    parsed_cells = cells[:_MAX_PARSED_CELLS]
    strings = [cell for cell in parsed_cells if isinstance(cell, str)]
    if 2 * sum(not _NUMBER.match(string) for string in strings) > len(parsed_cells):
        return ValueType.TEXT
    if not cells or not all(isinstance(cell, Real | np.bool_) for cell in cells):
        return ValueType.INTEGER if strings and reading != "any" else ValueType.OTHER
    numbers = np.array(cells)
    if array.shape[1:] > (1,):
        numbers = np.column_stack([numbers, numbers])  # the blanks' removal lost the shape
    return _infer_numeric_type(numbers, reading)


def _is_blank(cell: object) -> bool:
    return isinstance(cell, Collection) == isinstance(cell, str) and is_missing(cell)


def _infer_numeric_type(array: Any, reading: Reading) -> ValueType:
    if array.dtype.kind not in "fiub":
        return ValueType.OTHER
    in_unit_interval = not ((array < 0) | (array > 1)).any()
    if array.shape[1:] > (1,):
        return ValueType.PER_CLASS if in_unit_interval or reading != "any" else ValueType.OTHER
    if array.dtype.kind == "b":
        return ValueType.BOOLEAN
    if (array > np.floor(array)).any():
        return ValueType.PROBABILITY if in_unit_interval else ValueType.OTHER
    return ValueType.BINARY if in_unit_interval else ValueType.INTEGER


def may_be_classes(reading: Reading, actual_type: ValueType) -> bool:
    if reading == "any":
        return actual_type not in (ValueType.PROBABILITY, ValueType.OTHER, ValueType.PER_CLASS)
    return reading != "number"


def decide_kind(
    reading: Reading, actual_type: ValueType, predicted_types: Iterable[ValueType]
) -> PredictionKind:
    """Outcomes of 0 and 1 beside plain numbers are read as numbers: only all rows can tell."""
    if not may_be_classes(reading, actual_type):
        return "number"
    if reading == "label":
        return "label"
    types = set(predicted_types)
    has_probabilities = reading in ("probability", "score") or bool(
        types & {ValueType.PROBABILITY, ValueType.PER_CLASS}
    )
    has_text_actual = actual_type is ValueType.TEXT
    if ValueType.TEXT in types and (reading != "any" or has_text_actual or len(types) == 1):
        if has_probabilities:
            raise InputError(
                "Some predictions are labels, which have no probabilities to score. Choose the "
                "models of one kind with --model, or convert the others' probabilities to labels."
            )
        return "label"
    if reading == "any" and ValueType.PER_CLASS not in types:
        if actual_type in (ValueType.TEXT, ValueType.BOOLEAN):
            class_types = {ValueType.PROBABILITY, ValueType.BINARY, ValueType.BOOLEAN}
        else:
            class_types = {ValueType.BOOLEAN} if actual_type is ValueType.BINARY else set()
        if not types or not types <= class_types:
            return "number"
    is_certain = has_text_actual and types == {ValueType.BINARY} and reading == "any"
    return "probability" if has_probabilities or ValueType.OTHER in types or is_certain else "label"
