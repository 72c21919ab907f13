"""Class labels in lists, arrays and columns of any library."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from offby.alignment import column_labels
from offby.arrays import as_array, check_aligned, numbers, vector
from offby.batch import VALUE, Matrix, Numbers, Unnamed
from offby.errors import InputError
from offby.keys.labels import MAX_CLASSES


def label_column(values: Any, name: str) -> Any:
    """A NumPy array or a Polars series, without a copy where possible."""
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__len__"):
        raise InputError(f"Pass {name} as a list or an array, not as {type(values).__name__}.")
    library = type(values).__module__.partition(".")[0]
    if library == "pandas" and values.ndim == 1 and not isinstance(values.dtype, np.dtype):
        from offby.files.conversion import from_pandas_column

        column = sys.modules["pandas"].Series(values, copy=False)
        # As an Enum, whose codes can be counted as they are.
        return from_pandas_column(column.cat.as_ordered() if column.dtype == "category" else column)
    if library in ("polars", "pyarrow") and not hasattr(values, "columns"):
        import polars as pl

        return values if library == "polars" else pl.Series(values)
    array = _from_list(values) if isinstance(values, list | tuple) else as_array(values, name)
    if "numpy.ma" in sys.modules and np.ma.is_masked(values):
        array = np.where(values.mask, np.array(None), array)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(
            f"The shape of {name} is {array.shape}. Give one label per row: several at once are "
            "not scored. For probabilities or one-hot columns, that is .argmax(axis=1)."
        )
    return array.reshape(-1) if array.dtype.isnative else array.ravel().astype(array.dtype.name)


def chance_outputs(values: Any, name: str) -> Mapping[Any, Numbers]:
    """One model's chances by class: from a column, a 2-D array, a frame or a dict of columns."""
    if isinstance(values, Mapping):
        if not values:
            raise InputError(f"{name} is empty. Give a column of chances for each class.")
        check_aligned({f"{label!r} of {name}": own for label, own in values.items()})
        return {label: vector(own, name) for label, own in values.items()}
    array = numbers(values, name)
    if array.shape[1:] in ((), (1,)) or array.ndim > 2:
        return {VALUE: vector(array, name)}
    classes = column_labels(values)
    if classes in ([], list(range(array.shape[1])), [f"column_{n}" for n in range(len(classes))]):
        classes = list(map(Unnamed, range(array.shape[1])))
    if len(set(classes)) < len(classes):
        raise InputError(f"{name} has two columns of one name. Give one for each class.")
    return Matrix(array, classes)


def _from_list(values: list[Any] | tuple[Any, ...]) -> Any:
    # Left to itself, NumPy would turn a NaN beside text into "nan", and round large integers.
    kinds = set(map(type, values))
    small = kinds == {int} and max(max(values), -min(values)) < 2**63
    return np.array(values, None if small or kinds in ({bool}, {float}) else object)


def categories_in(columns: Iterable[Any]) -> tuple[Any, ...]:
    """The classes that pandas categoricals, Polars enums and Arrow dictionaries declare."""
    declared: list[Any] = []
    for column in columns:
        categories = getattr(getattr(column, "dtype", None), "categories", None)
        if hasattr(categories, "to_list"):
            declared += categories.to_list()  # type: ignore[union-attr]
        elif type(column).__module__.startswith("pyarrow"):
            for part in getattr(column, "chunks", [column]):
                declared += part.dictionary.to_pylist() if hasattr(part, "dictionary") else []
    distinct = tuple(dict.fromkeys(declared))
    # A slice of a large frame keeps all of its categories, and may use few of them.
    return distinct if len(distinct) <= MAX_CLASSES else ()
