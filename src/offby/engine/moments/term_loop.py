"""The compiled loop that works out every model's terms on a tile of rows.

It is apart from `product_loop`, so that a new set of metrics has little to compile.
"""

from functools import cache
from typing import Any

from numba import carray
from numba.np.unsafe.ndarray import to_fixed_tuple

from offby.blocks import TILE
from offby.compiling.addresses import at, floats_at, integers_at, prefetch
from offby.compiling.loops import compile_callback
from offby.engine.sums.loops import row_terms


@cache
def term_loop(first_recipe: str, recipe: str, parameters: int) -> Any:
    """The first model's recipe includes the shared terms."""
    first_count, count = len(first_recipe.split()), len(recipe.split())

    def fill(inputs: int, models: int, given: int, start: int, rows: int, columns: int) -> None:
        """All but the counts are addresses."""
        addresses, tile = integers_at(inputs), floats_at(columns)
        settings = to_fixed_tuple(carray(floats_at(given), parameters), parameters)
        y = floats_at(addresses[0] + 8 * start)
        for model in range(models):
            p = floats_at(addresses[1 + model] + 8 * start)
            for row in range(start + TILE, start + 2 * TILE, 8):
                prefetch(addresses[1 + model] + 8 * row)
                if model == 0:
                    prefetch(addresses[0] + 8 * row)
            if model == 0:
                for row in range(rows):
                    every = row_terms(first_recipe, y[row] - p[row], y[row], p[row], settings)
                    for k in range(first_count):
                        tile[at(k * TILE + row)] = every[k]
            else:
                column = first_count + count * (model - 1)
                for row in range(rows):
                    own = row_terms(recipe, y[row] - p[row], y[row], p[row], settings)
                    for k in range(count):
                        tile[at((column + k) * TILE + row)] = own[k]

    return compile_callback(fill, 6, f"{first_recipe}/{recipe}/{parameters}")
