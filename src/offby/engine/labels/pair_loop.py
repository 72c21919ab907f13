"""The compiled form of `pairs._on_numpy`. Importing this module loads Numba."""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from offby.compiling.loops import Loop, compile_loop, readonly_array


@cache
def pair_loop(actual: np.dtype[Any], predicted: np.dtype[Any], weighted: bool) -> Loop:
    def add_pairs(y: Any, p: Any, w: Any, y_low: int, p_low: int, cells: Any) -> bool:
        # Unsigned, so that one comparison catches codes on either side of the range.
        height, width = np.uint64(cells.shape[0]), np.uint64(cells.shape[1])
        for row in range(len(y)):
            down, across = np.uint64(np.int64(y[row]) - y_low), np.uint64(np.int64(p[row]) - p_low)
            if down >= height or across >= width:
                return False
            if w is None:
                cells[down, across] += 1
            else:
                cells[down, across] += w[row]
        return True

    weight, cell = (readonly_array(float), types.float64) if weighted else (types.none, types.int32)
    columns = readonly_array(actual), readonly_array(predicted), weight
    return compile_loop(add_pairs, (*columns, types.int64, types.int64, cell[:, ::1]))
