"""The compiled loop for WIS of a matrix of quantiles. Importing this loads Numba."""

from functools import cache
from typing import Any

import numba
import numpy as np

from offby.compiling.loops import Loop, compile_loop, readonly_array
from offby.engine.sums.loops import compiled_formula

_pinball = compiled_formula("pinball")


def _fill_wis(y: Any, q: Any, levels: Any, values: Any) -> None:
    for row in range(len(y)):
        total, actual, own = 0.0, y[row], q[row]
        for at in range(len(levels)):
            total += _pinball(actual - own[at], 0.0, 0.0, levels[at])
        values[row] = 2 * total / len(levels)


@cache
def wis_loop() -> Loop:
    line = readonly_array(np.float64)
    arguments = line, readonly_array(np.float64, 2), line, numba.float64[::1]
    return compile_loop(_fill_wis, arguments, fastmath={"reassoc", "contract"})
