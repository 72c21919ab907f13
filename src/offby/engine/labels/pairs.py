"""Count the rows, or add up their weights, for each pair of an actual and a predicted code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Numbers
from offby.blocks import BLOCK
from offby.compiling.switch import Meter
from offby.engine.labels.coding import Coded
from offby.threads import in_parallel, spans

_SECONDS_A_ROW = 3e-9
_meter = Meter()


class OutOfRange(Exception):
    """A code lies outside the range that was guessed for its column."""


def count_pairs(actual: Coded, predicted: Coded, weight: Numbers | None) -> NDArray[Any]:
    """The same bits on NumPy and compiled, and on any number of threads."""
    rows, height, width = len(actual.codes), len(actual.values), len(predicted.values)
    add = _on_numpy
    if _meter.repays(rows * _SECONDS_A_ROW):
        from offby.engine.labels.pair_loop import pair_loop

        add = pair_loop(actual.codes.dtype, predicted.codes.dtype, weight is not None)

    def count(piece: slice) -> NDArray[Any]:
        cells = np.zeros((height, width), np.int32 if weight is None else np.float64)
        y, p = (np.ascontiguousarray(column.codes[piece]) for column in (actual, predicted))
        w = None if weight is None else np.ascontiguousarray(weight[piece], np.float64)
        if not add(y, p, w, actual.low, predicted.low, cells):
            raise OutOfRange
        return cells

    # Few enough rows for 32-bit counts, which halve the cache that a large matrix takes.
    first, *others = in_parallel(count, spans(rows, max(4 * BLOCK, 2 * height * width)))
    total = first.astype(np.int64 if weight is None else np.float64)
    with np.errstate(over="ignore"):
        for cells in others:
            total += cells
    return total


def _on_numpy(y: Any, p: Any, w: Any, y_low: int, p_low: int, cells: Any) -> bool:
    for codes, low, size in zip((y, p), (y_low, p_low), cells.shape, strict=True):
        if int(codes.min()) < low or int(codes.max()) >= low + size:
            return False
    places = np.subtract(y, y_low, dtype=np.intp, casting="unsafe")
    places *= cells.shape[1]
    np.add(places, p, out=places, dtype=np.intp, casting="unsafe")
    if p_low:
        places -= p_low
    cells += np.bincount(places, w, cells.size).reshape(cells.shape)
    return True
