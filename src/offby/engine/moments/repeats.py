"""Count rows by the bucket of their key, to learn in flat memory how often keys repeat."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from zlib import crc32

import numpy as np

from offby.batch import SAME_ACTUAL, TIMES, Grouping, Integers
from offby.engine.moments.cells import UnitCodes, hashes_of_rows
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats
from offby.keys.hashing import TO_BUCKET, count_buckets, hash_keys, scramble

# For one grouping, or for the rows that two have in common: the rows in each bucket.
Repeats = dict[tuple[Grouping, ...], Integers]

# The kinds whose effects add up where they cross, as a store's and a date's do.
CROSSING = ("cluster", "entity", "repeat", *TIMES)


def count_repeats(
    rows: Rows, watched: Sequence[Grouping], units: Mapping[Grouping, UnitCodes]
) -> Repeats:
    repeats: Repeats = {
        (own,): count_buckets(hashes_of_rows(own, rows) >> TO_BUCKET) for own in watched
    }
    crossing = [own for own in units if own.kind in CROSSING]
    if len(crossing) > 1:
        buckets = {own: _buckets(own, rows, units[own]) for own in crossing}
        repeats |= {
            (a, b): count_buckets(buckets[a] + buckets[b]) for a, b in combinations(buckets, 2)
        }
    if fits := [own for own in units if own.kind in ("fold", "repeat")]:
        actual = _bits((as_floats(rows.y) + 0.0).view(np.int64))  # adding 0 turns -0 into 0
        repeats[SAME_ACTUAL,] = count_buckets(actual)
        for own in fits:
            repeats[SAME_ACTUAL, own] = count_buckets(actual + _buckets(own, rows, units[own]))
    return repeats


def _buckets(grouping: Grouping, rows: Rows, units: UnitCodes) -> Integers:
    salt = crc32(repr(grouping.columns).encode())  # store 1 on day 2 is not store 2 on day 1
    if units.shift is not None:  # joined units would differ from batch to batch
        return _bits(hashes_of_rows(grouping, rows) ^ salt)
    hashes = units.unit if units.labels is None else hash_keys(units.labels)
    return _bits(hashes ^ salt)[units.codes.of_row]


def _bits(keys: Integers) -> Integers:
    """Sixteen for each key, so that the sum of two wraps round to a bucket."""
    return (scramble(keys) >> np.uint64(48)).astype(np.uint16)
