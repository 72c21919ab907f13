"""Sort long columns of numbers, and find their order and their ties."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Floats, Integers
from offby.blocks import BLOCK, STRIPE
from offby.forking import polars_runs
from offby.settings import thread_limit
from offby.threads import in_parallel, spans

_GRID = 2**14


def sort_values(values: NDArray[Any]) -> NDArray[Any]:
    """The values in order. The array that is given may be changed.

    NumPy sorts on one core, and with AVX-512 on some AMD processors five times slower than without.
    """
    repays_import = len(values) > (BLOCK if "polars" in sys.modules else 8 * STRIPE)
    if not (repays_import and polars_runs()):
        values.sort()
        return values
    import polars as pl

    return pl.Series(values).sort(multithreaded=thread_limit() > 1).to_numpy()


def sortable_bits(values: Floats) -> Integers:
    """Whole numbers in the same order."""
    bits = (values + 0.0).view(np.int64)  # adding 0 turns -0 into 0
    bits ^= (bits >> 63) & (2**63 - 1)
    return bits


def order_and_ties(key: Floats) -> tuple[Integers, NDArray[np.bool_]]:
    """The flat indexes that sort each line, and whether each sorted key equals the next."""
    if len(key) > 1 or key.size < BLOCK:
        order = np.argsort(key) + key.shape[1] * np.arange(len(key))[:, None]
        ordered = key.take(order)
        return order, ordered[:, 1:] == ordered[:, :-1]

    # Sorting integers is several times faster than finding an order. So each key's leading bits
    # share an integer with its index, and only keys with the same leading bits need a second look.
    index_bits = key.size.bit_length()
    mask, packed = 2**index_bits - 1, np.empty(key.size, np.int64)

    def pack(rows: slice) -> None:
        packed[rows] = sortable_bits(key[0, rows]) & ~mask | np.arange(rows.start, rows.stop)

    in_parallel(pack, spans(key.size, BLOCK))
    packed = sort_values(packed)
    tied = (packed[1:] ^ packed[:-1]).view(np.uint64) <= mask
    packed = packed & mask
    alike = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
    values = key.take(packed[alike])
    if (values[1:] < values[:-1]).any():
        again = np.argsort(values, kind="stable")
        packed[alike], values = packed[alike[again]], values[again]
    tied[alike[:-1]] = values[1:] == values[:-1]
    return packed[None], tied[None]


def searcher_of(edges: Floats) -> Callable[[Floats], Integers]:
    """`np.searchsorted` among these edges. An even grid settles most values without a search."""
    low, span = edges[0], edges[-1] - edges[0]
    if not 1e-300 < span < 1e300:
        return edges.searchsorted

    def cells_of(values: Floats) -> Integers:
        cells: Floats = ((values - low) * (_GRID / span)).clip(-1, _GRID + 1) + 1
        return cells.astype(np.intp)

    taken = cells_of(edges)
    table = np.searchsorted(taken, np.arange(_GRID + 3))
    table[taken] = -1

    def search(values: Floats) -> Integers:
        places: Integers = table.take(cells_of(values))
        unsettled = np.flatnonzero(places < 0)
        places[unsettled] = edges.searchsorted(values[unsettled])
        return places

    return search
