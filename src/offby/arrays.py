"""Lists, NumPy arrays and pandas, Polars or Arrow columns as arrays of numbers."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from offby.alignment import check_labels
from offby.batch import Numbers
from offby.errors import InputError


def numbers(values: Any, name: str) -> Numbers:
    """An array of a real dtype, without a copy where possible. Missing values become NaN."""
    if type(values) is np.ndarray and values.dtype.kind in "fiub" and values.ndim:
        return values
    if isinstance(values, str | bytes | Mapping | set):
        raise InputError(f"{name} must be a sequence of numbers, not a {type(values).__name__}.")
    if "numpy.ma" in sys.modules and isinstance(values, list | tuple):
        values = _fill_masked_rows(values, name)
    array = as_array(values, name)
    if array.ndim == 0:
        raise InputError(f"{name} must be a sequence of numbers, such as a list; got {values!r}.")
    if array.dtype.kind in "cmM":
        raise InputError(f"{name} holds {array.dtype} values. Convert them to real numbers.")
    # Looking in sys.modules spares plain arrays the import of numpy.ma.
    if "numpy.ma" in sys.modules and np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    if array.dtype.kind in "fiub":
        return array
    return _from_objects(array if array.dtype == object else np.asarray(values, object), name)


def _fill_masked_rows(rows: Sequence[Any], name: str) -> Sequence[Any]:
    """Replace masked elements of `rows` with NaN, since `np.asarray` discards their masks."""
    if not rows or np.isscalar(rows[0]):
        return rows
    if not any(issubclass(row_type, np.ma.MaskedArray) for row_type in set(map(type, rows))):
        return rows
    return [numbers(row, name) if np.ma.is_masked(row) and row.ndim else row for row in rows]


def as_array(values: Any, name: str) -> Numbers:
    """What NumPy makes of any library's array. A tensor is read without its gradients."""
    if hasattr(type(values), "detach"):
        values = values.detach()
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of unequal length. Give one value per row.") from None
    except (TypeError, RuntimeError) as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{name} cannot be read: {reason}. Pass a NumPy array.") from None


def _from_objects(objects: Numbers, name: str) -> Numbers:
    converted = np.empty(objects.shape)
    cells = converted.reshape(-1)
    for index, value in enumerate(objects.flat):
        if value is None or type(value).__name__ in ("NAType", "NaTType"):
            cells[index] = np.nan
            continue
        place = f"{name}, row {index * len(objects) // objects.size + 1}"
        if isinstance(value, str | bytes):
            raise InputError(
                f"{place}: {value!r} is text, not a number. Convert the values to numbers, or "
                "pass kind='label' to offby.compare if they are classes."
            )
        try:
            cells[index] = value
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{place}: {value!r} is not a real number. Correct it.") from None
    return converted


def vector(values: Any, name: str) -> Numbers:
    """As `numbers`, for one value per row. A single column counts as that."""
    array = numbers(values, name)
    if array.ndim == 1:
        return array
    if array.shape[1:] == (1,):
        return array[:, 0]
    raise InputError(f"{name} has shape {array.shape}. Give one value per row.")


def check_aligned(named: Mapping[str, Any]) -> None:
    """Refuse inputs whose rows cannot be paired by position."""
    (first, length), *others = ((name, len(values)) for name, values in named.items())
    for name, other in others:
        if other != length:
            raise InputError(
                f"{first} and {name} differ in length: {length:,} and {other:,}. "
                "Give one value for each observation in both."
            )
    if length == 0:
        raise InputError(f"{first} has no rows. Give at least one observation.")
    check_labels(named)
