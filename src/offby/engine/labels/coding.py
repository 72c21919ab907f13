"""Turn a column of labels into small whole numbers, so that pairs of them can be counted."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.blocks import BLOCK, STRIPE
from offby.keys.codes import encode_keys, encode_text
from offby.keys.labels import MAX_CLASSES, is_missing
from offby.threads import in_parallel, spans

Piece = tuple[list[Any], NDArray[Any]]  # distinct values, and each row's place among them

_SAMPLE = 2048
_MOST_SPELLINGS = 2 * MAX_CLASSES  # several values, such as "1" and "1.0", can be one label


class TooManyValues(Exception):
    """Raised as soon as it is plain that a column holds no labels."""


@dataclass(frozen=True)
class Coded:
    """A row's value is `values[code - low]`. Some values may be in no row."""

    codes: NDArray[Any]
    values: Sequence[Any]
    low: int = 0

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.values, self.low)

    def rows_with(self, places: Sequence[int]) -> NDArray[np.bool_]:
        wanted = np.zeros(len(self.values), bool)
        wanted[places] = True
        mask: NDArray[np.bool_] = wanted[self.codes.astype(np.intp) - self.low]
        return mask


def code_labels(column: Any, guess: bool = False) -> Coded:
    """With `guess`, the range of whole numbers comes from a sample, and may miss some rows."""
    if isinstance(column, Coded):
        return column
    if not isinstance(column, np.ndarray):
        return _from_series(column, guess)
    if column.dtype.kind == "b":
        return Coded(column.view(np.uint8), (False, True))
    if column.dtype.kind in "iu":
        # An odd step, so that labels that take turns are all seen.
        part = column[:: len(column) // (8 * MAX_CLASSES) | 1] if guess else column
        ends = in_parallel(lambda s: (part[s].min(), part[s].max()), spans(len(part), STRIPE))
        low, high = int(min(end[0] for end in ends)), int(max(end[1] for end in ends))
        if (high - low) ** 2 < min(max(4 * len(column), 1024), MAX_CLASSES**2) and high < 2**62:
            return Coded(column, range(low, high + 1), low)
    if column.dtype.kind in "OT":
        return _in_pieces(column, _objects, STRIPE)
    return _in_pieces(column, _floats if column.dtype.kind == "f" else _fixed_width, 2 * BLOCK)


def _from_series(column: Any, guess: bool) -> Coded:
    import polars as pl

    dtype = column.dtype
    if dtype == pl.String:
        return _text(column)
    if isinstance(dtype, pl.Enum) and len(dtype.categories) <= MAX_CLASSES:
        values = [*dtype.categories, None]
        return Coded(column.to_physical().fill_null(len(values) - 1).to_numpy(), values)
    if dtype == pl.Categorical and len(column) and not column.has_nulls():
        used = column.unique()
        labels = dict(zip(used.to_physical(), used, strict=True))
        low, high = min(labels), max(labels)
        if high - low + 1 == len(labels) <= MAX_CLASSES:  # other columns share these codes
            values = [labels[code] for code in range(low, high + 1)]
            return Coded(column.to_physical().to_numpy(), values, low)
    in_numpy = dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)
    if dtype.is_float() or ((in_numpy or dtype == pl.Boolean) and not column.has_nulls()):
        return code_labels(column.to_numpy(), guess)
    if dtype == pl.Object or dtype.is_nested():
        return code_labels(np.fromiter(column.to_list(), object), guess)
    return _in_pieces(column, _any_series, STRIPE)


def _in_pieces(column: Any, find: Callable[[Any], Piece], size: int) -> Coded:
    pieces = spans(len(column), size)

    def find_in(rows: slice) -> Piece:
        values, codes = find(column[rows])
        values = [None if is_missing(value) else value for value in values]
        if len(values) > _MOST_SPELLINGS:  # each NaN object was a value of its own
            values, places = _numbered(values)
            codes = places[codes]
        return _checked(values), codes.astype(np.int16)

    found = in_parallel(find_in, pieces)
    values, places = _numbered([value for piece in found for value in piece[0]])
    _checked(values)
    renumbered = np.split(places.astype(np.int16), np.cumsum([len(own) for own, _ in found])[:-1])
    codes = np.empty(len(column), np.int16)
    in_parallel(
        lambda at: renumbered[at].take(found[at][1], out=codes[pieces[at]], mode="clip"),
        range(len(pieces)),
    )
    return Coded(codes, values)


def _numbered(items: list[Any]) -> Piece:
    places: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(places.__getitem__, items), np.int32, len(items))
    return list(places), codes


def _objects(piece: NDArray[Any]) -> Piece:
    return _numbered(piece.tolist())


def _floats(piece: NDArray[Any]) -> Piece:
    whole = piece.astype(np.int16)
    low, high = int(whole.min()), int(whole.max())
    if high - low < 64 and (whole == piece).all():
        return list(range(low, high + 1)), whole - low
    return _fixed_width(piece)


def _fixed_width(piece: NDArray[Any]) -> Piece:
    """Look rows up by a hash of their bytes among a sample's values, and sort only the rest."""
    if len(piece) <= _SAMPLE:
        values, codes = np.unique(piece, return_inverse=True)
        return list(values), codes
    piece = np.ascontiguousarray(piece)
    word = np.dtype(f"u{np.gcd(piece.itemsize, 8)}")
    words = piece.view(word).reshape(len(piece), -1)
    slots = (np.einsum("ij,j->i", words, _multipliers(words.shape[1])) >> 48).view(np.int64)
    example = np.zeros(2**16, np.int32)
    example[slots[:_SAMPLE]] = np.arange(_SAMPLE)
    known = np.unique(example[slots[:_SAMPLE]])
    places = np.zeros(2**16, np.int32)
    places[slots[known]] = np.arange(len(known))
    codes = places.take(slots)
    differs = words[known].take(codes, axis=0) != words
    if not differs.any():
        return list(piece[known]), codes
    missed = np.flatnonzero(differs.any(axis=1))
    others, their_codes = np.unique(piece[missed], return_inverse=True)
    codes[missed] = len(known) + their_codes
    return [*piece[known], *others], codes


@cache
def _multipliers(width: int) -> NDArray[np.uint64]:
    return np.full(width, 0x9E3779B97F4A7C15, np.uint64).cumprod()


def _text(column: Any) -> Coded:
    _checked(column.head(4 * _MOST_SPELLINGS).unique().to_list())  # before all rows are read
    codes = encode_text(column)
    values = _checked(column.gather(codes.example[: _MOST_SPELLINGS + 1]).to_list())
    return Coded(codes.stored, values)


def _checked(values: list[Any]) -> list[Any]:
    if len(values) > _MOST_SPELLINGS:
        raise TooManyValues
    return values


def _any_series(piece: Any) -> Piece:
    codes = encode_keys(piece.to_frame())
    return piece.gather(codes.example).to_list(), codes.of_row
