"""Labels, ids and column names, made comparable."""

import unicodedata
from collections.abc import Iterable, Sequence

import polars as pl

from offby.files import limits
from offby.files.table import refusal
from offby.keys.labels import NO_BREAK_SPACE


def column_names(raw: Iterable[object], table: str) -> list[str]:
    """Trimmed, distinct names.

    An unnamed first column is "". A later one, or a repeated name, gets its position.
    """
    names = [unicodedata.normalize("NFC", " ".join(str(n).splitlines()).strip()) for n in raw]
    check_width(len(names), table)
    names = [
        n.replace(NO_BREAK_SPACE, " ") or (f"column {i + 1}" if i else "")
        for i, n in enumerate(names)
    ]
    seen: set[str] = set()
    for index, name in enumerate(names):
        if name in seen:
            names[index] = f"{name}{_format_position(index)}"
        seen.add(names[index])
    return names


def find_ambiguous_names(columns: Sequence[str]) -> dict[str, str]:
    """Map each of the `column_names` that shared a header to that header."""
    known = set(columns)
    ambiguous: dict[str, str] = {}
    for index, name in enumerate(columns):
        header = name.removesuffix(_format_position(index))
        if header != name and header in known:
            ambiguous |= {header: header, name: header}
    return ambiguous


def _format_position(index: int) -> str:
    return f" (column {index + 1})"


def check_width(width: int, table: str) -> None:
    if width > limits.COLUMNS:
        raise refusal(
            f"{table} has {width:,} columns, and the limit is {limits.COLUMNS:,}. "
            "Keep one observation in each row, and only the columns you need."
        )


def key_text(series: pl.Series) -> pl.Series:
    """A key as the text that it has in a CSV file, so that ids match across formats.

    Datetimes that all fall on midnight are written as dates, so pass a whole column at once.
    """
    dtype = series.dtype
    if dtype.is_float():
        series = series.fill_nan(None)
        whole = series.cast(pl.Int128, strict=False)
        is_whole = (whole.is_not_null() & (series == series.floor())).fill_null(False)
        return whole.cast(pl.String).zip_with(is_whole, series.cast(pl.String))
    if dtype.is_decimal():
        return series.cast(pl.String).str.replace(r"\.0*$|(\.\d*[1-9])0+$", "${1}")
    if isinstance(dtype, pl.Datetime):
        if dtype.time_zone:
            return series.dt.to_string("%Y-%m-%d %H:%M:%S%.f%:z")
        if (series.dt.truncate("1d") == series).all():
            return series.dt.date().cast(pl.String)
        return series.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    if dtype == pl.Duration:
        return series.dt.to_string("iso")
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        cells = [v.hex() if isinstance(v, bytes) else v for v in series.to_list()]
        return pl.Series(series.name, [None if v is None else str(v) for v in cells], pl.String)
    return series.cast(pl.String)
