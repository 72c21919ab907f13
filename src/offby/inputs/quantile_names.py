"""Parse the column names of quantiles and interval bounds, such as `ETS-lo-80` or `gbm_p10`."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from offby.batch import Floats
from offby.metrics.quantiles import as_level, ends_of

_NUMBER = r"\d+(?:\.\d+)?"
_SIDE = r"(?:(?P<lower>lo|lower|lwr)|hi|upper|upr)"
_BOUND_PATTERNS = (
    # sktime: the coverage comes before the side.
    r"(?:(?P<stem>.*?)[\W_]+)??(?P<coverage>0\.\d+)[ _](?:(?P<lower>lower)|upper)",
    rf"(?:(?P<stem>.+?)[\W_]+)?{_SIDE}(?:[\W_]*(?P<coverage>{_NUMBER})%?)?(?:_bound|_ci)?",
    r"(?:(?P<stem>.+?)[\W_]+)?(?:(?P<lower>low)|high)",
    rf"(?:(?P<lower>lower)|upper)[ _-](?:(?P<coverage>{_NUMBER})[ _-])?(?P<stem>.+)",
)
_TRUNCATED_PERCENT = rf"(?P<stem>.+)-q-(?P<number>{_NUMBER})"  # Nixtla writes int(100 * level)
_EXPLICIT_LEVEL = r"(?P<stem>.+)_(?:ql(?=0\.)|q(?=0\.\d{3}$))(?P<number>0\.\d+)"  # Nixtla; darts
_MEDIAN = r"(?P<stem>.+?)[\W_]+median"
_MARKED_LEVEL = (
    r"(?:(?P<stem>.*?)[\W_]+)?(?:p|q|quantile)[ _-]?(?P<number>\d\d?(?:\.\d+)?|\d{3})"
    r"|(?P<fraction>0\.\d+)"
)
_UNMARKED_LEVEL = rf"(?:(?P<stem>.*?)[ _-]+)?(?:(?P<fraction>0\.\d+)|(?P<percent>{_NUMBER})%)"
_MIN_ORDERED_FRACTION = 0.9


class Notation(Enum):
    """How a name states its level, which decides what else must hold for it to be a quantile."""

    BOUND = auto()  # A-lo-80, yhat_lower
    EXPLICIT = auto()  # A_ql0.1, y_q0.100
    TRUNCATED = auto()  # A-q-10
    MEDIAN = auto()  # A-median
    MARKED = auto()  # A_p10, q025, 0.1: may also be the tenth model
    UNMARKED = auto()  # A_0.1, A_10%: may also be a hyperparameter


class QuantileName(NamedTuple):
    stem: str  # the model's name, or "" if the name has none
    level: float | None  # None for a bound that states no coverage
    notation: Notation
    is_lower: bool = False  # only for bounds


@lru_cache(maxsize=4096)
def parse_quantile_name(name: str) -> QuantileName | None:
    """Return what `name` would mean if it named a quantile or a bound, or None."""
    for pattern in _BOUND_PATTERNS:
        if match := re.fullmatch(pattern, name, re.IGNORECASE):
            return _parse_bound(match.groupdict())
    if match := re.fullmatch(_MEDIAN, name, re.IGNORECASE):
        return QuantileName(match["stem"], 0.5, Notation.MEDIAN)
    if match := re.fullmatch(_TRUNCATED_PERCENT, name):
        level = as_level(float(match["number"]) / 100)
        return QuantileName(match["stem"], level, Notation.TRUNCATED) if level < 1 else None
    if match := re.fullmatch(_EXPLICIT_LEVEL, name):
        return _create_name(match["stem"], float(match["number"]), Notation.EXPLICIT)
    if match := re.fullmatch(_MARKED_LEVEL, name, re.IGNORECASE):
        level = _parse_level(match["number"] or match["fraction"])
        return _create_name(match["stem"], level, Notation.MARKED)
    if match := re.fullmatch(_UNMARKED_LEVEL, name):
        level = float(match["fraction"] or float(match["percent"]) / 100)
        return _create_name(match["stem"], level, Notation.UNMARKED)
    return None


def is_median_name(name: str) -> bool:
    parsed = parse_quantile_name(name)
    return parsed is not None and parsed.level == 0.5


def _create_name(stem: str | None, level: float, notation: Notation) -> QuantileName | None:
    return QuantileName(stem or "", as_level(level), notation) if 0 < level < 1 else None


def _parse_level(number: str) -> float:
    """`0.025`, `2.5` and `025` are all the level 0.025."""
    if number.startswith("0."):
        return float(number)
    return float(number) / (1000 if re.fullmatch(r"\d{3}", number) else 100)


def _parse_bound(groups: Mapping[str, str | None]) -> QuantileName | None:
    stem = groups["stem"] or ""
    is_lower = groups["lower"] is not None
    if (coverage := groups.get("coverage")) is None:
        return QuantileName(stem, None, Notation.BOUND, is_lower)
    percentage = float(coverage) * (100 if coverage.startswith("0.") else 1)
    if not 10 <= percentage < 100:
        return None
    lower_level, upper_level = ends_of(percentage)
    return QuantileName(stem, lower_level if is_lower else upper_level, Notation.BOUND, is_lower)


def find_quantile_names(
    columns: Sequence[str],
    get_values: Callable[[str], Floats],
    all_columns: Collection[str] = (),
    are_required: bool = False,
) -> dict[str, QuantileName]:
    """Return those of `columns` that hold quantiles or bounds, with their parsed names.

    `get_values` returns a column's first rows. `all_columns` may hold the point predictions. With
    `are_required`, the user asked for quantiles, so a name with a level needs no other evidence.
    """
    names_by_stem: dict[str, dict[str, QuantileName]] = {}
    for column in columns:
        if parsed := parse_quantile_name(column):
            names_by_stem.setdefault(parsed.stem, {})[column] = parsed
    quantile_names: dict[str, QuantileName] = {}
    for stem, stem_names in names_by_stem.items():
        # `ses_0.1` beside `ses_0.1-lo-80` is a point prediction.
        names = {column: stem_names[column] for column in stem_names if column not in names_by_stem}
        has_point = stem in all_columns
        quantile_names |= _select_quantiles(names, get_values, has_point, are_required)
    return quantile_names


def _select_quantiles(
    names: Mapping[str, QuantileName],
    get_values: Callable[[str], Floats],
    has_point: bool,
    are_required: bool,
) -> dict[str, QuantileName]:
    """Return the quantiles among `names`, which share one stem."""
    selected: dict[str, QuantileName] = {}
    for notation in Notation:
        group = {column: name for column, name in names.items() if name.notation is notation}
        levels = {name.level: column for column, name in group.items() if name.level is not None}
        if notation is Notation.TRUNCATED:
            # `MA-q-1` beside `MA-q-2` are the orders of two moving averages.
            is_quantile = has_point or are_required or max(levels, default=0) >= 0.1
        elif notation is Notation.MARKED:
            is_quantile = are_required or _has_symmetric_pair(levels, allow_consecutive=False)
            is_quantile = is_quantile or _are_ordered_quantiles(levels, get_values)
        elif notation is Notation.UNMARKED:
            is_quantile = are_required or _are_ordered_quantiles(levels, get_values)
        else:
            is_quantile = notation is not Notation.MEDIAN
        if is_quantile:
            selected |= group
    selected_levels = {name.level for name in selected.values()} - {None}
    if selected_levels and 0.5 not in selected_levels:
        medians = [column for column, name in names.items() if name.notation is Notation.MEDIAN]
        selected |= {column: names[column] for column in medians[:1]}
    return selected


def _has_symmetric_pair(levels: Collection[float], allow_consecutive: bool) -> bool:
    """`p10` beside `p90` is a quantile. Beside `p11` it may be the tenth model."""
    for level in levels:
        has_neighbor = as_level(level - 0.01) in levels or as_level(level + 0.01) in levels
        is_paired = level != 0.5 and as_level(1 - level) in levels
        if is_paired and (allow_consecutive or not has_neighbor):
            return True
    return False


def _are_ordered_quantiles(
    column_by_level: Mapping[float, str], get_values: Callable[[str], Floats]
) -> bool:
    """Return whether the levels are symmetric and the values rise with them in nearly all rows."""
    if not _has_symmetric_pair(column_by_level, allow_consecutive=True):
        return False
    values = np.array([get_values(column_by_level[level]) for level in sorted(column_by_level)])
    values = values[:, np.isfinite(values).all(axis=0)]
    if not values.size:
        return False
    is_ordered = values[1:] >= values[:-1]
    return bool(is_ordered.mean() >= _MIN_ORDERED_FRACTION)
