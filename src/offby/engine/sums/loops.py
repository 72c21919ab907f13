"""Compile row formulas into loops, and the loop for plain sums. Importing this loads Numba."""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from offby.blocks import BLOCK, LANES, STRIPE
from offby.compiling.loops import INLINE, Loop, compile_loop, readonly_array
from offby.metrics import terms


@cache
def compiled_formula(name: str) -> Any:
    return register_jitable(**INLINE)(getattr(terms, name))


def row_terms(recipe: str, e: float, y: float, p: float, settings: Any) -> Any:
    """One row's terms as a tuple. It exists only in compiled form, built from the recipe."""


@overload(row_terms, prefer_literal=True, jit_options=INLINE, strict=False)
def _build_row_terms(recipe: Any, e: Any, y: Any, p: Any, settings: Any) -> Any:
    # The recipe is text because Numba cannot cache a closure over compiled functions.
    if not isinstance(recipe, types.StringLiteral):
        return None
    term, _, rest = recipe.literal_value.partition(" ")
    if not term:
        return lambda recipe, e, y, p, settings: ()
    factors = [factor.split("@") for factor in term.split("*")]
    first, second = compiled_formula(factors[0][0]), compiled_formula(factors[-1][0])
    i, j = 2 * int(factors[0][1]), 2 * int(factors[-1][1])
    product = len(factors) == 2

    def first_and_rest(recipe: Any, e: Any, y: Any, p: Any, settings: Any) -> Any:
        value = first(e, y, p, settings[i]) - settings[i + 1]
        if product:
            value *= second(e, y, p, settings[j]) - settings[j + 1]
        return (value,) + row_terms(rest, e, y, p, settings)  # noqa: RUF005

    return first_and_rest


@cache
def lane_loop(
    recipe: str,
    summed: int,
    factors: int,
    contiguous: bool,
    skipping: bool,
    peaked: bool,
    *dtypes: Any,
) -> Loop:
    """The loop that gives each stripe's totals as `lanes` does on NumPy, in the same order.

    The first `summed` terms of the recipe are added up, and the others keep their maximum.
    """
    count = len(recipe.split())
    weighted = len(dtypes) == 3
    width = (count + 1 + peaked) * LANES

    def add_up(y: Any, p: Any, w: Any, settings: Any, peaks: Any) -> Any:
        totals = np.empty((-(-len(y) // STRIPE), count + 1))
        space = np.zeros(2 * width + 8)
        aligned = (-space.ctypes.data % 64) // 8  # so that no vector straddles two cache lines
        lanes, block = space[aligned : aligned + width], space[aligned + width :]
        real: Any = np.float64
        start = 0
        while start < len(y):
            rows = min(BLOCK, (len(y) - start) // LANES * LANES) or len(y) - start
            for first in range(start, start + rows, LANES):
                for lane in range(min(LANES, rows)):
                    row = np.uint64(first + lane)
                    actual, predicted, weight = real(y[row]), real(p[row]), 1.0
                    if weighted:
                        weight = real(w[row]) if w[row] >= 0 else np.nan
                    if skipping:
                        finite = (abs(actual) != np.inf) & (abs(predicted) != np.inf)
                        if np.isnan(actual - predicted) & finite:
                            actual, predicted, weight = 1.0, 1.0, 0 * weight
                    if weighted or skipping:
                        block[count * LANES + lane] += weight
                    values = row_terms(recipe, actual - predicted, actual, predicted, settings)
                    for k in range(summed):
                        block[k * LANES + lane] += weight * values[k]
                    for k in range(summed, count):
                        value, best = values[k] * (weight > 0), block[k * LANES + lane]
                        block[k * LANES + lane] = value if value > best or value != value else best
                    if peaked:
                        size = weight * (actual - predicted) ** 2
                        block[width - LANES + lane] = max(block[width - LANES + lane], size)
            if peaks is not None:
                line = peaks[start // BLOCK]
                for lane in range(LANES):
                    line[lane] = max(line[lane], block[width - LANES + lane])
            for slot in range(width):
                if summed * LANES <= slot < count * LANES:
                    lanes[slot] = np.maximum(lanes[slot], block[slot])
                else:
                    lanes[slot] += block[slot]
                block[slot] = 0
            start += rows
            if start % STRIPE and start < len(y):
                continue
            for k in range(count + 1):
                s = lanes[k * LANES : (k + 1) * LANES]
                if summed <= k < count:
                    total = s.max()
                else:
                    for lane in range(8, LANES):  # NumPy's order for 128 values
                        s[lane % 8] += s[lane]
                    total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
                totals[(start - 1) // STRIPE, k] = total
                s[:] = 0
        return totals

    arrays = [readonly_array(dtype, contiguous=contiguous) for dtype in dtypes]
    settings = numba.typeof((0.0,) * 2 * factors)
    lines = types.float64[:, ::1] if peaked else types.none
    arguments = (*arrays, *[types.none] * (not weighted), settings, lines)
    return compile_loop(add_up, arguments, f"{recipe} {summed} {skipping}")
