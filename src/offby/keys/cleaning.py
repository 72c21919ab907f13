"""Make labels that differ only in spacing or Unicode form equal."""

import math
from collections.abc import Sequence

import polars as pl

from offby.batch import Integers
from offby.keys.labels import NO_BREAK_SPACE

TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
_FEW, _LONG = 100, 100_000


def take_rows(keys: pl.DataFrame, columns: Sequence[str], places: Integers) -> pl.DataFrame:
    """Column by column, since for a few rows a frame's threads cost more than they save."""
    indexes = pl.Series(places).cast(pl.get_index_type())
    return pl.DataFrame({name: keys.get_column(name)[indexes] for name in columns})


def clean_keys(keys: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({column.name: clean_key(column) for column in keys})


def clean_key(series: pl.Series) -> pl.Series:
    """Text trimmed, in NFC and null where empty. The dtype never depends on the rows at hand."""
    dtype = series.dtype
    if dtype == pl.String:
        return _clean_text(series)
    if isinstance(dtype, pl.Enum):
        labels = dtype.categories
    elif dtype == pl.Categorical:
        labels = series.unique().cast(pl.String)
    else:
        # A sum is far quicker than a query, and is NaN if any value is.
        has_nan = dtype.is_float() and math.isnan(series.sum())
        return series.fill_nan(None) if has_nan else series
    tidy = _clean_text(labels)
    if tidy.equals(labels):
        return series
    if isinstance(dtype, pl.Enum):
        dtype = pl.Enum(tidy.drop_nulls().unique(maintain_order=True))
    return _clean_text(series.cast(pl.String)).cast(dtype)


def parse_plain(text: pl.Series) -> pl.Series | None:
    """The text as integers, or else as floats. None unless Polars reads every cell as it stands."""
    for dtype in (pl.Int64, pl.Float64):
        numbers = text.cast(dtype, strict=False)
        if numbers.null_count() == text.null_count():
            return numbers
    return None


def first_values(cells: pl.Series, most: int) -> pl.Series:
    return (cells.drop_nulls() if cells.has_nulls() else cells).head(most)


def few_texts(text: pl.Series) -> list[str] | None:
    """A column's values, if they are so few that Python judges them sooner than Polars does."""
    if _FEW < len(text) <= _LONG and text.head(2 * _FEW).n_unique() <= _FEW:
        text = text.unique()
    return [own for own in text.to_list() if own is not None] if len(text) <= _FEW else None


def _clean_text(text: pl.Series) -> pl.Series:
    few = few_texts(text)
    if few and all(own and own.isascii() and own == own.strip() for own in few):
        return text
    if len(text) > _LONG and _is_trimmed_ascii(text):
        return text
    text = text.str.strip_chars()
    sizes = text.str.len_bytes()
    if sizes.min() == 0:
        text = text.set(sizes == 0, None)
    if not (sizes != text.str.len_chars()).any():
        return text
    # Normalising is slow, and characters below U+0300 never need it.
    labels = text.filter(text.str.contains(r"[^\x00-\u02ff]|\xa0")).unique()
    normal = labels.str.normalize("NFC").str.replace_all(NO_BREAK_SPACE, " ", literal=True)
    return text if normal.equals(labels) else text.replace(labels, normal)


def _is_trimmed_ascii(text: pl.Series) -> bool:
    """Streamed, so that it runs on all cores and copies no column."""
    cell = pl.first()
    size = cell.str.len_bytes()
    clean = (size > 0) & (size == cell.str.strip_chars().str.len_chars())
    return bool(text.to_frame("key").lazy().select(clean.all()).collect(engine="streaming").item())
