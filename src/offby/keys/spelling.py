"""Write ids so that two spellings of one number or instant are the same text."""

from __future__ import annotations

from decimal import Decimal

import polars as pl

from offby.keys.times import holds_dates, instants

# A leading zero or plus sign marks a code, such as 007, which stays as it is.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,99})"
_POWER = r"[eE][-+]?[0-9]{1,2}"
_OTHER_SPELLING = (
    rf"^(?:(?:{_WHOLE}\.[0-9]{{0,99}}|-?\.[0-9]{{1,99}})(?:{_POWER})?|{_WHOLE}{_POWER}"
    r"|True|TRUE|False|FALSE)$"
)


def by_value(*columns: pl.Series) -> tuple[pl.Series, ...]:
    """Columns of one dtype that are to be matched. They come back as they are if none changes."""
    if columns[0].dtype != pl.String:
        return columns
    if all(map(holds_dates, columns)):
        written = [column.drop_nulls().unique(maintain_order=True) for column in columns]
        times = [points for text in written if (points := instants(text)) is not None]
        if len(times) == len(columns):
            return tuple(map(pl.Series.replace, columns, written, map(_write_times, times)))
    written = [text.filter(text.str.contains(_OTHER_SPELLING)).unique() for text in columns]
    if not any(map(len, written)):
        return columns
    return tuple(map(pl.Series.replace, columns, written, map(_respell, written)))


def _write_times(times: pl.Series) -> pl.Series:
    # A time without a zone is no instant, so it never matches one that has a zone.
    return times.dt.to_string("%F %T%.f" + "Z" * bool(getattr(times.dtype, "time_zone", None)))


def _respell(text: pl.Series) -> pl.Series:
    """`1.0` as `1`, `1e+05` as `100000`, and `TRUE` as `true`."""
    text = text.str.to_lowercase().str.replace(r"([0-9])\.0*$", "${1}")
    rest = text.filter(text.str.contains(r"\.|[0-9]e"))
    return text.replace({number: _write_number(Decimal(number)) for number in rest})


def _write_number(number: Decimal) -> str:
    # Whole numbers stay exact: as floats, long ids would run together.
    if number == int(number):
        return str(int(number))
    return f"{float(number):.15g}"  # R and Excel write 15 significant digits
