"""Find each row's code in a table, from its hash.

A hash's last bits choose its slot. The entry there XOR the hash is the code, or else too large.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Integers
from offby.compiling.switch import Meter

Words = NDArray[np.uint64]
# Writes the codes of some hashes, and returns the largest before it was cut to the codes' type.
LookUp = Callable[[Words, Words, Integers], int]

_SECONDS_A_ROW = 2e-9
_meter = Meter()


def slots_of(hashes: Any, slots: int) -> Any:
    return np.uint64(hashes & np.uint64(slots - 1)).view(np.int64)


def codes_in(table: Words, hashes: Any) -> Any:
    return table[slots_of(hashes, len(table))] ^ hashes


def build_table(known: Words, slots: int) -> Words:
    """For hashes that fall in different slots, and fill at most half."""
    table = ~np.arange(slots, dtype=np.uint64)
    table[slots_of(known, slots)] = known ^ np.arange(len(known), dtype=np.uint64)
    return table


def choose_look_up(rows: int, dtype: np.dtype[Any]) -> LookUp:
    return _compile(dtype) if _meter.repays(rows * _SECONDS_A_ROW) else _on_numpy


def _on_numpy(table: Words, hashes: Words, codes: Integers) -> int:
    codes[:] = found = codes_in(table, hashes)
    return int(found.max())


def _row_by_row(table: Words, hashes: Words, codes: Integers) -> Any:
    largest = np.uint64(0)
    for row in range(len(hashes)):
        codes[row] = found = codes_in(table, hashes[row])
        largest = max(largest, found)
    return largest


@cache
def _compile(dtype: np.dtype[Any]) -> LookUp:
    import numba
    from numba.extending import register_jitable

    from offby.compiling.loops import INLINE, compile_loop, readonly_array

    for formula in (slots_of, codes_in):
        register_jitable(**INLINE)(formula)
    words = readonly_array(np.uint64)
    return compile_loop(_row_by_row, (words, words, numba.from_dtype(dtype)[::1]))
