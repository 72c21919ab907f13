"""Put the values of a time column in order, or say why that would take a guess."""

from __future__ import annotations

import re
from datetime import date
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from offby.errors import InputError, option
from offby.keys.cleaning import first_values, parse_plain
from offby.keys.dates import (
    CLOCK,
    MONTHS,
    READINGS,
    date_tokens,
    day_number,
    doubt_about_years,
    is_date_with_year,
    likely_readings,
)
from offby.keys.digit_dates import is_misordered_as_numbers, list_digit_readings

_FIX = (
    "Write the times year first, as in 2024-02-01 or 2024-02-01 13:30, or as numbers; "
    f"or pass {option('time', 'none', python=False)} if the order of the rows does not matter."
)
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "est": -5}
_ZONES |= {"edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = (
    r"^(?<day>.*?)(?:(?:^|[\s,t_]+)(?<hour>[01]?\d|2[0-4]):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-6]\d(?:[.,]\d+)?))?\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>[a-z]{1,4})?"
    r"\s*(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?)?$"
)
_ISO_BY_LENGTH = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}
_EPOCH = date(1970, 1, 1).toordinal()


def time_order(values: pl.Series, column: str) -> NDArray[np.int64]:
    """Dense ranks in time order, from 0. Two spellings of one instant share a rank; null is -1."""
    return _rank(time_points(values, column))


def time_points(values: pl.Series, column: str) -> pl.Series:
    """The values as numbers or as a temporal dtype, either of which sorts in time order."""
    if isinstance(values.dtype, pl.Enum):
        # Dates in their own order say more than positions do: they show the gaps.
        points, declared = points_or_none(values.cast(pl.String)), values.to_physical()
        agree = points is not None and np.array_equal(_rank(points), _rank(declared))
        return points if points is not None and agree else declared
    if values.dtype.is_decimal() or values.dtype in (pl.Int128, pl.UInt128, pl.UInt64):
        return _narrow(values)
    if values.dtype.is_numeric():
        _reject_year_last_digits(values, column)
    if values.dtype.is_float():
        return values.fill_nan(None)
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values
    if values.null_count() == len(values):
        return pl.Series(values.name, [None] * len(values), pl.Int64)
    if values.dtype.is_nested() or values.dtype == pl.Object:
        raise InputError(f"The time column {column!r} holds {values.dtype}, not times. {_FIX}")
    text = values.cast(pl.String)
    for quick in (_from_iso, _from_year_last, _from_numbers):
        if (points := quick(text)) is not None:
            if points.dtype.is_numeric():
                _reject_year_last_digits(points, column)
            return points
    return _from_dates(text, column)


def _reject_year_last_digits(numbers: pl.Series, column: str) -> None:
    """Raise `InputError` for dates such as 122023 and 12024, which sort wrongly as numbers."""
    # The first values rule out nearly every column, without a pass over all of it.
    if not list_digit_readings(first_values(numbers, 20).to_numpy()):
        return
    distinct = numbers.drop_nulls().unique().sort()
    if is_misordered_as_numbers(distinct.to_numpy()):
        value = str(distinct[-1]).removesuffix(".0")
        raise _refusal(column, value, "which may be a date with its year last")


def guessed_time_points(values: pl.Series, column: str) -> pl.Series:
    """As `time_points`, for a column that nobody called a time. A stray `unknown` is missing."""
    try:
        return time_points(values, column)
    except InputError:
        if values.dtype not in (pl.String, pl.Categorical):
            raise
        text = values.cast(pl.String)
        days = text.str.to_lowercase().str.replace(CLOCK, "")
        dates = list(filter(is_date_with_year, days.drop_nulls().unique()))
        if not dates:
            raise
        return time_points(text.set(~days.is_in(dates).fill_null(False), None), column)


def _narrow(values: pl.Series) -> pl.Series:
    """Wide numbers in 64 bits: as they are if that keeps them apart, and else as ranks."""
    floats = values.cast(pl.Float64)
    whole = values.cast(pl.Int64, strict=False)
    for points in (whole, floats) if (floats == floats.floor()).all() else (floats,):
        if points.null_count() == values.null_count() and points.n_unique() == values.n_unique():
            return points
    return values.rank("dense")


def points_or_none(values: pl.Series) -> pl.Series | None:
    """As `time_points`, for values that may be anything. The first few rule most text out."""
    if not may_be_time(values):
        return None
    if values.dtype in (pl.String, pl.Categorical):
        first = values.drop_nulls().head(20).cast(pl.String)
        if _from_numbers(first) is None and not _try_dates(first):
            return None
    try:
        return time_points(values, values.name)
    except InputError:
        return None


def _try_dates(text: pl.Series) -> list[pl.Series]:
    """As `_read_dates`, with none for text that is no dates."""
    try:
        return _read_dates(text, text.name)
    except InputError:
        return []


def is_declared_order(labels: pl.Series) -> bool:
    """False for categories that are merely alphabetical, or are times out of their order."""
    if labels.is_sorted():
        return False
    points = points_or_none(labels)
    return points is None or points.is_sorted()


def holds_dates(values: pl.Series) -> bool:
    """Whether a sample is of dates, whatever its column is called."""
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return values.dtype in (pl.Date, pl.Datetime)
    text = first_values(values.head(1000), 20).cast(pl.String)
    if not may_be_time(text) or _label_before_number(text[0].strip()):
        return False
    return _from_numbers(text) is None and bool(_try_dates(text))


def instants(text: pl.Series) -> pl.Series | None:
    """Text as datetimes, in UTC if it names zones. None unless it has years and one reading."""
    if not text.head(1).str.contains(r"\d{4}").any():
        return None
    if (points := _from_iso(text)) is not None:
        return points
    readings = _try_dates(text)
    return readings[0] if len(readings) == 1 else None


def may_be_time(values: pl.Series) -> bool:
    """False for a sample that is plainly something else, such as Lunch and Dinner."""
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return True
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return False
    first = first_values(values, 20)
    return any(re.search(r"\d", value) or value.lower() in MONTHS for value in first)


def _rank(points: pl.Series) -> NDArray[np.int64]:
    stored = points.to_physical()
    if stored.has_nulls() or not stored.is_sorted():
        return stored.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
    ordered, ranks = stored.to_numpy(), np.zeros(len(stored), np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
    return ranks


def _from_iso(text: pl.Series) -> pl.Series | None:
    """The quick way, for a column all in the ISO form of its first value."""
    first = text.drop_nulls()[0]
    if not re.match(r"\d{4}-\d\d-\d\d", first):
        return None
    if re.search(r":\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)$", first):
        form = "%Y-%m-%d %H:%M:%S%.f%#z"
    else:
        form = _ISO_BY_LENGTH.get(len(first), "%Y-%m-%d %H:%M:%S%.f")
    if "T" in first:
        form = form.replace(" ", "T")
    return _parse_datetimes(text, form, "ns" if re.search(r"\.\d{7}", first) else "us")


def _from_year_last(text: pl.Series) -> pl.Series | None:
    """The quick way for 31/01/2024 13:30, where only one order of day and month fits."""
    first = text.drop_nulls()[0]
    found = re.fullmatch(r"\d\d?([/.-])\d\d?\1\d{4}( \d\d?:\d\d)?(:\d\d)?", first)
    if not found:
        return None
    clock = (" %H:%M" if found[2] else "") + (":%S" if found[3] else "")
    forms = [found[1].join([*order, "%Y"]) + clock for order in (("%d", "%m"), ("%m", "%d"))]
    probe = text.gather_every(len(text) // 1000 + 1)
    forms = [form for form in forms if _parse_datetimes(probe, form) is not None]
    return _parse_datetimes(text, forms[0]) if len(forms) == 1 else None


def _parse_datetimes(
    text: pl.Series, form: str, unit: Literal["ns", "us"] = "us"
) -> pl.Series | None:
    points = text.str.to_datetime(form, time_unit=unit, strict=False, cache=False)
    # The parser would take the 01 of 01-02-03 for a year.
    if points.null_count() > text.null_count() or (points.dt.year() < 1000).any():
        return None
    return points


def _from_numbers(text: pl.Series) -> pl.Series | None:
    """Plain numbers, and numbers after one label, such as `week 9` or `d_1913`."""
    text = text.str.strip_chars()
    first = text.drop_nulls()[0]
    if _is_dated_number(text, first):
        return None
    if label := _label_before_number(first):
        if not text.str.starts_with(label).all():
            return None
        text = text.str.strip_prefix(label)
    points = parse_plain(text)
    return points.fill_nan(None) if points is not None and points.dtype.is_float() else points


def _label_before_number(cell: str) -> str | None:
    found = re.fullmatch(r"([^\W\d]+[\s_.#-]*)\d+", cell)
    return found[1] if found and found[1].strip(" _.-").lower() not in MONTHS else None


def _is_dated_number(text: pl.Series, first: str) -> bool:
    """Dates that parse as numbers and would sort wrongly so: 01.2024, 2024.10 and 31012024."""
    month, year = r"(0?[1-9]|1[0-2])", r"(19|20)\d\d"

    def all_are(form: str) -> bool:
        return bool(re.fullmatch(form, first) and text.str.contains(f"^{form}$").all())

    if all_are(rf"{year}\.{month}"):
        return bool(text.str.ends_with(".10").any())
    return all_are(rf"{month}\.{year}") or (
        all_are(rf"[0-3]\d[0-3]\d{year}") and not all_are(rf"{year}[01]\d[0-3]\d")
    )


def _from_dates(text: pl.Series, column: str) -> pl.Series:
    """The readings that fit every value must agree on the order."""
    first, *others = _read_dates(text, column)
    for other in others:
        if (differs := _rank(first) != _rank(other)).any():
            problem = "which can be read day first or month first, and the order depends on which"
            if (first.dt.year() != other.dt.year()).any():
                problem = "whose year can be first or last, and the order depends on which"
            raise _refusal(column, text.filter((first != other) & pl.Series(differs))[0], problem)
    return first


def _refusal(column: str, value: str, problem: str) -> InputError:
    return InputError(f"The time column {column!r} holds {value!r}, {problem}. {_FIX}")


def _read_dates(text: pl.Series, column: str) -> list[pl.Series]:
    """The datetimes under each likely order of day, month and year that fits every value."""

    def refuse(rows: pl.Series, problem: str) -> InputError:
        return _refusal(column, text.filter(rows)[0], problem)

    clean = text.str.strip_chars().str.to_lowercase()
    clean = clean.str.replace(r"(^|\s)(\d\d?)\s*([ap]m)$", "${1}${2}:00${3}")
    parts = clean.str.extract_groups(_CLOCK).struct.unnest()
    days = parts["day"]
    clock, zoned = _read_clock(parts)
    if (unknown := text.is_not_null() & (days.is_null() | clock.is_null())).any():
        raise refuse(unknown, "which is no time that can be put in order")
    if zoned.any() and (bare := ~zoned & text.is_not_null()).any():
        raise refuse(bare, "which has no time zone while other values have one")

    distinct = days.drop_nulls().unique(maintain_order=True)
    tokens = [date_tokens(day) for day in distinct]
    read = {order: [day_number(words, order) for words in tokens] for order in READINGS}
    fitting = [order for order in READINGS if None not in read[order]]
    if not fitting:
        best = min(read.values(), key=lambda found: found.count(None))
        unread = best.index(None)
        alone = any(found[unread] for found in read.values())
        problem = "whose day and month are in another order than in other values"
        raise refuse(days == distinct[unread], problem if alone else "which is no date or number")

    choices = []
    for ordinals in likely_readings({order: tuple(filter(None, read[order])) for order in fitting}):
        if doubt := doubt_about_years(ordinals, tokens):
            raise refuse(days == distinct[ordinals.index(max(ordinals))], doubt)
        day = days.replace_strict(distinct, pl.Series(ordinals), return_dtype=pl.Int64)
        choices.append(((day - _EPOCH) * 86_400_000_000 + clock).cast(pl.Datetime("us")))
    if zoned.any() and parts["zone"].is_in(list(_ZONES)).all():
        return [points.dt.replace_time_zone("UTC") for points in choices]
    return choices


def _read_clock(parts: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Microseconds from midnight UTC (null in an unknown zone), and which values name a zone."""

    def field(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half, zone, sign = pl.col("half"), pl.col("zone"), pl.col("sign")
    hour = pl.when(half.is_null()).then(field("hour")).otherwise(field("hour") % 12)
    hour += 12 * half.eq_missing("p")
    # One zone throughout cannot change the order, so its offset need not be known.
    default = 0 if parts["zone"].drop_nulls().n_unique() == 1 else None
    named = zone.fill_null("z").replace_strict(_ZONES, default=default, return_dtype=pl.Int64)
    offset = (field("hours") * 60 + field("minutes")) * (1 - 2 * sign.eq_missing("-"))
    seconds = ((hour - named) * 60 + field("minute") - offset) * 60 + field("second")
    found = parts.select(
        clock=(seconds * 1e6).round().cast(pl.Int64), zoned=zone.is_not_null() | sign.is_not_null()
    )
    return found["clock"], found["zoned"]
