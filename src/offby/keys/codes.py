"""Number the distinct values of key columns, so that rows can be added up by code."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from offby.batch import Integers
from offby.blocks import NUMPY_ROWS, STRIPE
from offby.keys.look_up import build_table, choose_look_up, codes_in, slots_of
from offby.threads import in_parallel, spans

if TYPE_CHECKING:
    import polars as pl

Indexes = NDArray[np.intp]

_SAMPLE, _FEW = 4096, 64


@dataclass(frozen=True)
class Codes:
    """Codes run from 0 with none unused. They mean nothing outside their batch."""

    stored: Integers  # each row's, in as narrow a type as was convenient
    example: Indexes  # a row that has each code

    def __len__(self) -> int:
        return len(self.example)

    @cached_property
    def of_row(self) -> Indexes:
        return self.stored.astype(np.intp, copy=False)

    def of_span(self, rows: slice) -> Integers:
        return _for_loops(self.stored[rows])

    def joined(self, same: Codes) -> Codes:
        """`same` gives each of these codes its new one."""
        return Codes(same.stored[self.stored], self.example[same.example])


@dataclass(frozen=True)
class JointCodes:
    """A code for each combination of several columns' codes, whether or not a row has it."""

    parts: Sequence[Codes]

    def __len__(self) -> int:
        return math.prod(map(len, self.parts))

    def of_span(self, rows: slice) -> Integers:
        narrow = np.min_scalar_type(len(self))
        joint = self.parts[0].stored[rows].astype(narrow)
        for part in self.parts[1:]:
            joint *= len(part)
            np.add(joint, part.stored[rows], out=joint, dtype=narrow, casting="unsafe")
        return _for_loops(joint)


def _for_loops(codes: Integers) -> Integers:
    """In one piece, and of one, two or eight bytes each."""
    return np.ascontiguousarray(codes, np.intp if codes.itemsize == 4 else None)


def encode_keys(keys: pl.DataFrame) -> Codes:
    """One code for each distinct row. A missing value is a value like any other."""
    return reduce(cross_codes, map(_encode_column, keys))


def _encode_column(column: pl.Series) -> Codes:
    import polars as pl

    return (
        encode_text(column) if column.dtype == pl.String else encode_integers(_as_integers(column))
    )


def encode_text(column: pl.Series) -> Codes:
    """Texts go by their 64-bit hashes, which is several times as fast as comparing them.

    Among a million distinct texts, two share a hash about once in 37 million tables.
    """
    if len(column) <= NUMPY_ROWS:
        return _encode_hashes(len(column), column.hash().to_numpy().__getitem__)
    return _encode_hashes(len(column), lambda rows: column[rows].hash().to_numpy())


def _encode_hashes(length: int, hashes_of: Callable[[Any], NDArray[np.uint64]]) -> Codes:
    """Look each row up among the hashes of a sample, and then the others among theirs."""
    import polars as pl

    if length <= _SAMPLE:
        return _encode_by_sorting(hashes_of(slice(None)))
    step = length // _SAMPLE | 1  # odd, so that values that take turns are all seen
    while True:
        sample = hashes_of(np.arange(0, length, step) if step > 1 else slice(None))
        firsts = pl.Series(sample).arg_unique().to_numpy().astype(np.intp)
        if step == 1 or 4 * len(firsts) < len(sample):
            break
        step = step // 8 | 1
    bits = max(min(14, length.bit_length() - 4), (4 * len(firsts)).bit_length())
    # Of those that fall in one slot, one stays. The others are left for the next round.
    slots, owners = slots_of(sample[firsts], 2**bits), np.zeros(2**bits, np.intp)
    owners[slots] = firsts
    firsts = firsts[owners[slots] == firsts]
    known, stored = len(firsts), np.empty(length, np.min_scalar_type(len(firsts)))
    table, fill = build_table(sample[firsts], 2**bits), choose_look_up(length, stored.dtype)

    def look_up(rows: slice) -> tuple[Indexes, NDArray[np.uint64]]:
        hashes = hashes_of(rows)
        are_known = fill(table, hashes, stored[rows]) < known
        missed = np.flatnonzero([] if are_known else codes_in(table, hashes) >= known)
        return missed + rows.start, hashes[missed]

    found = in_parallel(look_up, spans(length, STRIPE))
    missed, hashes = map(np.concatenate, zip(*found, strict=True))
    if not len(missed):
        return Codes(stored, firsts * step)
    turned = hashes >> np.uint64(bits) | hashes << np.uint64(64 - bits)  # other bits pick the slot
    others = _encode_hashes(len(missed), turned.__getitem__)
    stored = stored.astype(np.min_scalar_type(known + len(others)), copy=False)
    stored[missed] = others.of_row + known
    return Codes(stored, np.concatenate([firsts * step, missed[others.example]]))


def join_equal_labels(codes: Codes, labels: pl.DataFrame) -> tuple[Codes, pl.DataFrame]:
    """Where several codes have come to have one label, they become one code."""
    import polars as pl

    are_distinct = labels.dtypes == [pl.String] and labels.to_series().n_unique() == len(codes)
    if are_distinct or len(same := encode_keys(labels)) == len(codes):
        return codes, labels
    return codes.joined(same), labels[same.example]


def unite_labels(labels: Sequence[pl.DataFrame]) -> tuple[pl.DataFrame, list[Indexes]]:
    """The distinct rows of several frames, and where each frame's rows are among them."""
    import polars as pl

    if len(labels) == 1:
        return labels[0], [np.arange(len(labels[0]))]
    stacked = pl.concat(labels, how="vertical_relaxed", rechunk=True)
    codes = encode_keys(stacked)
    ends = np.cumsum([len(frame) for frame in labels])
    return stacked[codes.example], np.split(codes.of_row, ends[:-1])


def cross_codes(first: Codes, second: Codes) -> Codes:
    """One code for each pair of codes that occurs."""
    fine, coarse = sorted((first, second), key=len, reverse=True)
    if len(coarse) == 1:
        return fine
    if len(fine) * len(coarse) > len(fine.stored) and np.array_equal(
        coarse.stored[fine.example][fine.stored], coarse.stored
    ):
        return fine  # as with series that each lie within one segment
    return encode_integers(JointCodes([first, second]).of_span(slice(None)))


def encode_integers(values: NDArray[np.integer]) -> Codes:
    """Codes for whole numbers, in the numbers' order."""
    if (length := len(values)) <= _FEW:
        return _encode_by_sorting(values)
    small = np.empty(length if values.itemsize > 1 else 0, np.uint8)

    def ends_of(rows: slice) -> tuple[int, int]:
        some = values[rows]
        # Most keys fit a byte, and then whatever reads them has an eighth as much to do.
        if len(small) and 0 <= np.bitwise_or.reduce(some) < 256:
            small[rows] = some
            some = small[rows]
        return int(some.min()), int(some.max())

    ends = in_parallel(ends_of, spans(length, 2 * NUMPY_ROWS))
    low, high = min(end[0] for end in ends), max(end[1] for end in ends)
    if high - low > max(4 * length, 1024) or high >= 2**63:
        return _encode_by_sorting(values)
    narrow = np.min_scalar_type(high - low)
    offsets = small if len(small) and low >= 0 and high < 256 else values
    if low:  # both wrap round alike
        offsets = offsets.astype(narrow)
        offsets -= np.array(low).astype(narrow)
    example, start = np.full(high - low + 1, -1), 0
    while start < length:  # most often the first rows have every value
        stop = min(start + max(min(4 * start, STRIPE), 16 * len(example)), length)
        example[offsets[start:stop]] = np.arange(start, stop)
        if example.min() >= 0:
            return Codes(offsets, example)
        start = stop
    present = example >= 0
    return Codes((np.cumsum(present) - 1).astype(narrow).take(offsets), example[present])


def _encode_by_sorting(values: NDArray[np.integer]) -> Codes:
    if len(values) <= _SAMPLE:
        _, example, of_row = np.unique(values, return_index=True, return_inverse=True)
        return Codes(of_row, example)
    if (values[1:] >= values[:-1]).all():
        starts = np.concatenate([[True], values[1:] != values[:-1]])
        return Codes(np.cumsum(starts) - 1, np.flatnonzero(starts))
    import polars as pl

    column = pl.Series(values)
    distinct = column.unique().sort()
    ranks = column.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64)
    return encode_integers(ranks.to_numpy())


def _as_integers(column: pl.Series) -> NDArray[np.integer]:
    """Whole numbers that are equal exactly where the column's values are."""
    import polars as pl

    column = column if column.dtype.is_integer() else column.to_physical()
    if column.dtype in (pl.Boolean, pl.Null):
        column = column.cast(pl.UInt8)
    if not column.dtype.is_integer() or column.dtype in (pl.Int128, pl.UInt128):
        column = column.rank("dense")
    if not column.null_count():
        return column.to_numpy()
    if column.dtype in (pl.Int64, pl.UInt64):
        column = column.rank("dense")  # to leave a number free
    return column.cast(pl.Int64).fill_null(cast(int, column.max() or 0) + 1).to_numpy()


def runs_of_equal_size(sizes: Integers) -> Iterator[tuple[Integers, Integers]]:
    """For consecutive runs of these sizes: the runs of each size, and their rows as a matrix."""
    starts = np.cumsum(sizes) - sizes
    order = np.argsort(sizes, kind="stable")
    for runs in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        yield runs, starts[runs, None] + np.arange(sizes[runs[0]])
