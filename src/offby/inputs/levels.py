"""Parse quantile levels, and read arrays and frames that have a column for each level."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from offby.alignment import column_labels
from offby.arrays import check_aligned, numbers, vector
from offby.batch import Floats, Matrix, Numbers
from offby.errors import InputError
from offby.inputs.quantile_names import Notation, find_quantile_names
from offby.metrics.quantiles import as_level
from offby.wording import listed

_SAMPLE_ROW_COUNT = 2000


class QuantileFrame(NamedTuple):
    """The column labels of a frame that holds one model's quantiles."""

    label_by_level: dict[float, Any]
    point_label: Any = None  # such as AutoGluon's `mean`


def read_levels(levels: Any, location: str = "--quantiles") -> list[float]:
    """Return `levels`, given as numbers or as text such as `0.1,0.9`. Errors name `location`."""
    items: Any = levels.split(",") if isinstance(levels, str) else levels
    try:
        parsed = list(map(as_level, items if isinstance(items, Iterable) else [items]))
    except (TypeError, ValueError):
        raise InputError(
            f"{location} must hold levels, such as 0.1 and 0.9; got {levels!r:.80}."
        ) from None
    if invalid := [level for level in parsed if not 0 < level < 1]:
        raise InputError(
            f"A level lies between 0 and 1, such as 0.9 for 90%, but {location} has {invalid[0]:g}."
        )
    if len(set(parsed)) < len(parsed) or not parsed:
        raise InputError(f"{location} must have each level once; got {parsed}.")
    return parsed


def validate_requested_levels(
    requested_levels: Iterable[float], column_levels: Collection[float], name: str
) -> None:
    """Raise InputError if the user passed a level that the column names of `name` do not state."""
    if missing := [level for level in requested_levels if level not in column_levels]:
        raise InputError(
            f"--quantiles has the level {listed(missing, 5)}, but the column names of {name} "
            f"state the levels {listed(sorted(column_levels), 12)}. Correct one of the two."
        )


def quantile_outputs(values: Any, quantiles: Any, name: str) -> Mapping[float, Numbers]:
    """Return one model's quantiles by level, from a dict, a frame or a rows-by-levels array."""
    if isinstance(values, Mapping):
        levels = read_levels(list(values), name)
        check_aligned({f"{level} of {name}": column for level, column in values.items()})
        columns = zip(levels, values.values(), strict=True)
        return {level: vector(column, name) for level, column in columns}
    if frame := parse_quantile_frame(values, quantiles):
        if quantiles is not None:
            validate_requested_levels(read_levels(quantiles), frame.label_by_level, name)
        return {level: vector(values[label], name) for level, label in frame.label_by_level.items()}
    if quantiles is None:
        raise InputError(
            f"What are the levels of {name}? Give one for each column with --quantiles."
        )
    array = numbers(values, name)
    levels = read_levels(quantiles)
    if array.ndim == 1:
        array = array[:, None]
    if array.shape[1:] != (len(levels),):
        raise InputError(
            f"{name} has shape {array.shape}, and there are {len(levels)} levels. Give a row for "
            "each forecast and a column for each level."
        )
    return Matrix(array, levels)


def parse_quantile_frame(values: Any, quantiles: Any = None) -> QuantileFrame | None:
    """Return the levels of a frame whose columns are one model's quantiles and perhaps its point.

    The labels are like `0.1`, `p10` or `ETS-lo-80`, or are sktime's tuples.
    """
    label_by_name = {format_label(label): label for label in column_labels(values)}
    if not label_by_name:
        return None

    def get_values(name: str) -> Floats:
        return np.asarray(vector(values[label_by_name[name]], name)[:_SAMPLE_ROW_COUNT], float)

    has_tuples = all(isinstance(label, tuple) for label in label_by_name.values())
    is_declared = has_tuples or all(name.startswith("0.") for name in label_by_name)
    names = find_quantile_names(
        list(label_by_name), get_values, label_by_name, is_declared or quantiles is not None
    )
    stems = {name.stem for name in names.values()}
    if has_tuples and len(stems) > 1:
        raise InputError(
            f"The frame has quantiles of several variables: {listed(sorted(map(repr, stems)), 5)}. "
            f"Select the columns of one, as in frame[[{next(iter(label_by_name.values()))[0]!r}]]."
        )
    other_names = [name for name in label_by_name if name not in names]
    if len(stems) != 1 or len(other_names) > 1 or not set(other_names) <= {"mean", *stems}:
        return None
    label_by_level = {
        parsed.level: label_by_name[name] for name, parsed in names.items() if parsed.level
    }
    if len(label_by_level) < len(names) or set(label_by_level) == {0.5}:
        return None
    is_numbered = any(
        name.notation in (Notation.MARKED, Notation.TRUNCATED) for name in names.values()
    )
    if quantiles is not None and is_numbered and not is_declared:
        # Names such as q1, q2, q3 only number the columns, whose levels `quantiles` gives.
        are_levels_equal = set(read_levels(quantiles)) == set(label_by_level)
        if not are_levels_equal and parse_quantile_frame(values) is None:
            return None
    return QuantileFrame(label_by_level, label_by_name[other_names[0]] if other_names else None)


def format_label(label: object) -> str:
    """Return a column label as text. The parts of a pandas MultiIndex label are joined."""
    if isinstance(label, tuple):
        return " ".join(str(part) for part in label if part != "")
    return str(label)
