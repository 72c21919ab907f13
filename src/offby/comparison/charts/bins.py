"""What the charts know about the rows: weighted counts on grids that do not depend on row order."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from offby.batch import Floats, Integers

MOST_ROWS_KEPT = 2000  # up to here the rows themselves are drawn

# Dropping a float's last bits leaves the number of a bin that is narrow in proportion to its size.
ERROR_SHIFT = 47  # 32 bins for each doubling
_LOG_SHIFT = 49  # 8 bins for each doubling
_LOG_DOUBLINGS = 28  # anything further below the largest value shares the cell around 0
_MOST_EVEN_CELLS = 160
_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True)
class Scale:
    """Cells that cover a range. Each cell of a wider range is a union of cells of a narrower."""

    low: float
    high: float
    logarithmic: bool

    @property
    def edges(self) -> Floats:
        if self.logarithmic:
            return _log_cells(self.low, self.high)[0]
        first, last = np.floor(np.array([self.low, self.high]) / self._width)
        with np.errstate(over="ignore"):
            return np.clip(np.arange(first, last + 2) * self._width, -_LARGEST, _LARGEST)

    @property
    def centres(self) -> Floats:
        halves = self.edges / 2
        return halves[:-1] + halves[1:]

    def cell_of(self, values: Floats) -> Integers:
        if self.logarithmic:
            return _log_cells(self.low, self.high)[1].take(values.view(np.int64) >> _LOG_SHIFT)
        scaled = values * (1 / self._width)
        cells = np.floor(scaled, out=scaled).astype(np.int64)
        cells -= math.floor(self.low / self._width)
        return cells

    @property
    def _width(self) -> float:
        """A power of two, so that no value is rounded into the next cell."""
        even = (self.high / 2 - self.low / 2) / (_MOST_EVEN_CELLS / 2)
        least = max(4 * math.ulp(max(-self.low, self.high)), 1e-307)
        return math.ldexp(1, math.frexp(max(even, least))[1])


@lru_cache(maxsize=128)
def _log_cells(low: float, high: float) -> tuple[Floats, Integers]:
    """The edges, and the cell of each pattern of a float's leading bits."""
    floor = math.ldexp(1, max(math.frexp(max(-low, high, 1e-307))[1] - _LOG_DOUBLINGS, -1022))
    sizes = (np.arange(2 ** (63 - _LOG_SHIFT)) << _LOG_SHIFT).view(np.float64)
    small = int(np.float64(floor).view(np.int64)) >> _LOG_SHIFT
    steps = np.maximum(np.arange(len(sizes)) - small + 1, 0)
    cells = np.concatenate([steps, -steps])
    first, last = cells[np.array([low, high]).view(np.int64) >> _LOG_SHIFT]
    outer = np.minimum(sizes[small : small + max(-first, last) + 1], _LARGEST)
    edges = np.concatenate([-outer[::-1], outer])[len(outer) - 1 + first : len(outer) + last + 1]
    return edges, (cells - first).astype(np.int32)


@dataclass(frozen=True)
class Grid:
    """The occupied cells of predicted against actual. Both axes have the same scale."""

    scale: Scale
    actual: Floats  # the centre of each cell
    predicted: Floats
    weights: Floats


@dataclass(frozen=True)
class ErrorSizes:
    """The weight of the rows at each size of miss, from the smallest size up."""

    above: Floats  # a bin holds the sizes above this,
    up_to: Floats  # up to and including this
    weights: Floats

    def exceeding(self) -> tuple[Floats, Floats]:
        """Tolerances, and the share of the weight missed by more. Exact at each one."""
        remaining = np.append(np.cumsum(self.weights[::-1])[::-1], 0)
        shares = np.repeat(remaining / remaining[0], 2)[:-1]
        start = 2 if self.up_to[0] == 0 else 0  # exact hits exceed no tolerance
        return np.append(0, np.column_stack([self.above, self.up_to]))[start:], shares[start:]

    def size_at(self, share: float) -> float:
        """The smallest bin edge that at least this share of the weight is within."""
        within = np.cumsum(self.weights)
        return float(self.up_to[np.searchsorted(within, share * within[-1])])


@dataclass(frozen=True)
class ModelBins:
    misses: ErrorSizes
    even: Grid
    logarithmic: Grid
