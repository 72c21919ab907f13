"""Numbers that stand for keys in every batch and process, and what they tell about repeats."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Floats, Integers
from offby.blocks import NUMPY_ROWS, STRIPE
from offby.threads import in_parallel, spans

if TYPE_CHECKING:
    import polars as pl

Hashes = NDArray[np.int64]  # of 63 bits. The lowest is set only where a key is missing.

BUCKETS = 1024  # that the bootstrap resamples
BUCKET_BITS = 16
TO_BUCKET = 63 - BUCKET_BITS  # the shift from a hash to its bucket


def scramble(numbers: Integers) -> NDArray[np.uint64]:
    mixed: NDArray[np.uint64] = numbers.astype(np.uint64)
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed


def hash_keys(keys: pl.DataFrame) -> Hashes:
    """One hash for each row. The integer 7 and the text `7` share theirs, and `007` does not."""
    hashes = np.empty(keys.height, np.int64)

    def fill(rows: slice) -> None:
        mixed: Any = 0
        missing: Any = False
        for column in keys[rows]:
            numbers, absent = _as_integers(column)
            mixed, missing = scramble(numbers.view(np.uint64) + mixed), missing | absent
        hashes[rows] = mixed >> np.uint64(2) << np.uint64(1) | missing

    in_parallel(fill, spans(keys.height, 2 * NUMPY_ROWS))
    return hashes


def _as_integers(column: pl.Series) -> tuple[NDArray[np.int64], Any]:
    """Whole numbers as themselves and other values as Polars' hashes, with where there is none."""
    import polars as pl

    from offby.keys.cleaning import clean_key

    whole = None
    if column.dtype in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    if column.dtype == pl.String:
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() > column.null_count():
            whole = (column := clean_key(column)).cast(pl.Int64, strict=False)
        if whole.count():
            padded = (column.str.starts_with("0") & (column != "0")) | column.str.starts_with("+")
            whole = whole.set(padded.fill_null(False), None) if padded.any() else whole
    elif column.dtype.is_numeric():
        whole = (column := clean_key(column)).cast(pl.Int64, strict=False)
        if not column.dtype.is_integer():
            whole = whole.set((whole != column).fill_null(False), None)
    if whole is None or whole.has_nulls():
        hashed = column.hash().reinterpret(signed=True)
        whole = hashed if whole is None else whole.zip_with(whole.is_not_null(), hashed)
    return whole.to_numpy(), column.is_null().to_numpy() if column.has_nulls() else False


def count_buckets(buckets: Integers) -> Integers:
    pieces = spans(len(buckets), STRIPE)
    counts = in_parallel(lambda rows: np.bincount(buckets[rows], minlength=2**BUCKET_BITS), pieces)
    total: Integers = np.sum(counts, axis=0)
    return total


def rows_alike(counts: Integers | Floats, buckets: int | None = None) -> float:
    """How many other rows share the average row's key, from the rows of each key or bucket.

    For buckets, those that fell together by chance are taken off (Alon, Matias and Szegedy, 1996).
    """
    sizes = counts.astype(np.float64)
    rows = float(sizes.sum())
    alike = float(sizes @ sizes) / rows - 1
    return alike if buckets is None else (alike * buckets - (rows - 1)) / (buckets - 1)


def keys_repeat(counts: Integers | Floats, buckets: int) -> bool:
    """Whether the rows of these buckets are more uneven than distinct keys would leave them."""
    return bool(rows_alike(counts, buckets) > 4 * np.sqrt(2 / buckets))
