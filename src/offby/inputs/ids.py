"""Ids: refuse missing and repeated ones, and find one table's ids in another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from offby.batch import Integers
from offby.errors import InputError, option
from offby.files.headers import key_text
from offby.files.table import Chunk, Table, refusal
from offby.inputs.hash_store import MAX_REPEATED_HASHES, find_repeated
from offby.keys.spelling import by_value
from offby.wording import count

EXAMPLES = 3
_FIX = "Remove the repeats. If it takes more columns to tell rows apart, pass each with --id."
_DENSE = 4  # integer ids index an array directly when they fill one in this many of its slots


def row_numbers(chunks: Sequence[Chunk]) -> Integers:
    """The row numbers of these chunks, end to end."""
    parts = [
        range(c.rows, c.rows + max(c.keys.height, c.numbers.height))
        if isinstance(c.rows, int)
        else c.rows
        for c in chunks
    ]
    total = sum(map(len, parts))
    if total < 2**31 and len(parts[-1]) and parts[-1][-1] == total:  # no row was skipped
        return np.arange(1, total + 1, dtype=np.int32)
    return np.concatenate(
        [np.arange(p.start, p.stop) if isinstance(p, range) else p for p in parts]
    )


def row_number(rows: Integers | int, position: int) -> int:
    """From the `rows` of a chunk or a batch."""
    return rows + position if isinstance(rows, int) else int(rows[position])


def describe(ids: pl.DataFrame, position: int) -> str:
    """One row's id, as `store='a', day=3`."""
    values = zip(ids.columns, ids.row(position), strict=True)
    return ", ".join(f"{n}={v!r}" if isinstance(v, str) else f"{n}={v}" for n, v in values)


def list_examples(ids: pl.DataFrame) -> str:
    return "; ".join(describe(ids, i) for i in range(min(EXAMPLES, ids.height)))


def compact(values: pl.Series) -> pl.Series:
    """Ids as Int64 where that loses nothing, since integers match many times faster than text."""
    if values.dtype in (pl.Categorical, pl.Enum):
        values = values.cast(pl.String)
    if values.dtype != pl.String and not values.dtype.is_integer():
        return values
    if values.dtype == pl.String and values.head(1).cast(pl.Int64, strict=False).has_nulls():
        return values
    whole = values.cast(pl.Int64, strict=False)
    if whole.has_nulls() or whole.is_empty():
        return values
    if values.dtype.is_integer():
        return whole
    # 007, +7 and -0 sort before "1". Of the plain spellings, only 0 and negative numbers do.
    return whole if (values.filter(values < "1") == "0").all() else values


def compact_ids(ids: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([compact(column) for column in ids])


def comparable(first: pl.Series, second: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Two columns in one dtype: their own if they share it, else as a CSV file would have them."""
    if getattr(first.dtype, "time_zone", None) and getattr(second.dtype, "time_zone", None):
        first, second = first.dt.convert_time_zone("UTC"), second.dt.convert_time_zone("UTC")
    return (first, second) if first.dtype == second.dtype else (key_text(first), key_text(second))


def locate(ids: pl.DataFrame, among: pl.DataFrame) -> Integers | None:
    """Each id's position in `among`, or -1. None if the two are the same.

    Columns are paired by position. Pass both through `compact_ids` first. Ids match by value,
    unless that would make one id of two in the same table, such as 1.1 and 1.10.
    """
    pairs = [comparable(*pair) for pair in zip(ids, among, strict=True)]
    if all(a.head(16).equals(b.head(16)) and a.equals(b) for a, b in pairs):
        return None
    positions = _find_positions(pairs)
    if positions.min(initial=0) >= 0 or not among.height:
        return positions
    taken = np.zeros(among.height + 1, bool)
    taken[positions] = True
    if taken[:-1].all():
        return positions
    # Only where both tables have ids left over can the spelling be to blame.
    texts = [map(key_text, pair) if pair[0].dtype.is_float() else pair for pair in pairs]
    values = [by_value(*pair) for pair in texts]
    if all(new[0] is old[0] for new, old in zip(values, pairs, strict=True)):
        return positions
    mine, theirs = map(_side_by_side, zip(*values, strict=True))
    if has_repeats(theirs) or (has_repeats(mine) and mine.n_unique() < ids.n_unique()):
        return positions
    return _find_positions(values)


def _side_by_side(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(i): column for i, column in enumerate(columns)})


def _find_positions(pairs: Sequence[Sequence[pl.Series]]) -> Integers:
    height = len(pairs[0][1])
    if slots := _encode_dense(pairs):
        (wanted, present), size = slots
        positions: Integers = np.full(size, -1, np.int32 if height < 2**31 else np.int64)
        positions[present] = np.arange(height, dtype=positions.dtype)
        return pl.Series(positions).gather(pl.Series(wanted)).to_numpy()  # faster than NumPy's
    first = _first_by_hash(_side_by_side(pl.concat([theirs, mine]) for mine, theirs in pairs))[
        height:
    ]
    first[first >= height] = -1
    return first


def first_positions(ids: pl.DataFrame) -> NDArray[np.int64]:
    """For each row, the position of the first row with the same id."""
    if slots := _encode_dense([[column] for column in ids]):
        (codes,), size = slots
        first = np.full(size, ids.height)
        np.minimum.at(first, codes, np.arange(ids.height))
        return first[codes]
    return _first_by_hash(_side_by_side(ids))


def number_by_first(first: Integers) -> tuple[Integers, Integers]:
    """From `first_positions`: where each distinct id first occurs, and each row's id among them."""
    is_first = first == np.arange(len(first))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]


def _first_by_hash(ids: pl.DataFrame) -> NDArray[np.int64]:
    """Sorts hashes that carry their position in the low bits: several times faster than a join."""
    low_bits = np.uint64((1 << ids.height.bit_length()) - 1)
    packed = _hashes(ids)
    packed &= ~low_bits
    packed |= np.arange(ids.height, dtype=np.uint64)
    packed.sort()
    order = (packed & low_bits).view(np.int64)
    packed &= ~low_bits
    starts = np.flatnonzero(np.append(ids.height > 0, packed[1:] != packed[:-1]))
    first = np.empty(ids.height, np.int64)
    first[order] = np.repeat(order[starts], np.diff(starts, append=ids.height))

    # A few different ids share what is left of a hash. Find those, and group them exactly.
    later = np.flatnonzero(first != np.arange(ids.height))
    differs = np.zeros(len(later), bool)
    for column in ids.rechunk():
        differs |= column.gather(later).ne_missing(column.gather(first[later])).to_numpy()
    if len(clashed := later[differs]):
        group = ids[clashed].with_columns(row=clashed).select(pl.first("row").over(ids.columns))
        first[clashed] = group["row"].to_numpy()
    return first


def _encode_dense(
    columns: Sequence[Sequence[pl.Series]],
) -> tuple[list[NDArray[np.int64]], int] | None:
    """Small codes for the rows of several tables, given by column, if ids are dense integers."""
    heights = [len(part) for part in columns[0]]
    if not all(heights) or any(
        part.has_nulls() or part.dtype not in (pl.Int64, pl.Date)
        for parts in columns
        for part in parts
    ):
        return None
    codes: list[NDArray[np.int64]] = []
    size = 1
    for parts in columns:
        arrays = [part.to_physical().cast(pl.Int64).to_numpy() for part in parts]
        low = min(int(array.min()) for array in arrays)
        low = 0 if low == 1 else low  # spares a subtraction for ids that start at 1
        span = max(int(array.max()) for array in arrays) - low + 1
        size *= span
        if size > _DENSE * max(heights) + 1024:
            return None
        arrays = [array - low if low else array for array in arrays]
        codes = [c * span + a for c, a in zip(codes, arrays, strict=True)] if codes else arrays
    return codes, size


def run_starts(keys: pl.DataFrame) -> NDArray[np.int64]:
    """The positions at which a row differs from the one before."""
    changed = np.zeros(keys.height, bool)
    changed[:1] = True
    for column in keys:
        changed[1:] |= column[1:].ne_missing(column[:-1]).to_numpy()
    return np.flatnonzero(changed)


def refuse_missing(table: Table, ids: pl.DataFrame, rows: Integers | int) -> None:
    """`ids` are cleaned keys, with these row numbers."""
    for column in ids:
        if column.has_nulls():
            row = row_number(rows, column.is_null().arg_true()[0])
            raise InputError(
                f"The id is missing in {table.where(row, column.name)}. Every row needs one: "
                "fill it in, remove the row, or pass other columns with --id."
            )


def has_repeats(ids: pl.DataFrame) -> bool:
    if slots := _encode_dense([[column] for column in ids]):
        (codes,), size = slots
        seen = np.zeros(size, bool)
        seen[codes] = True
        return int(np.count_nonzero(seen)) < ids.height
    return len(find_repeated(_hashes(ids))) > 0 and bool(ids.is_duplicated().any())


def repeats_error(
    table: Table, ids: pl.DataFrame, rows: Integers, fix: str = _FIX, noun: str = "id"
) -> InputError:
    """The refusal for ids that are known to have repeats."""
    first = first_positions(ids)
    later = np.flatnonzero(first != np.arange(ids.height))
    distinct = later[np.sort(np.unique(first[later], return_index=True)[1])]
    shown = [
        f"{describe(ids, int(i))} in rows {rows[first[i]]:,} and {rows[i]:,}"
        for i in distinct[:EXAMPLES]
    ]
    bound = "at least " if len(distinct) == MAX_REPEATED_HASHES else ""
    return refusal(
        f"{table.name} has {bound}{count(len(distinct), 'repeated ' + noun)}: {'; '.join(shown)}. "
        f"The first repeat is in {table.where(int(rows[later[0]]), ids.columns[-1])}. {fix}"
    )


def _hashes(ids: pl.DataFrame) -> NDArray[np.uint64]:
    # A category's code may differ from chunk to chunk; its text does not.
    text = [c.cast(pl.String) if c.dtype == pl.Categorical else c for c in ids]
    hashes = text[0].hash() if len(text) == 1 else pl.DataFrame(text).hash_rows()
    return hashes.to_numpy(writable=True)


def id_options(columns: Sequence[str]) -> str:
    return option("id", *columns[:8], python=list(columns[:8]))
