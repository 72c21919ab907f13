"""Screen forecasts of quantiles, give their rows' losses, and count what their intervals hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from offby.batch import VALUE, Column, Floats, Matrix
from offby.blocks import BLOCK, NUMPY_ROWS
from offby.compiling.switch import Meter
from offby.engine.accumulator import Accumulator
from offby.engine.bad_cells import missing_cells
from offby.engine.left_out import LeftOut
from offby.engine.numbers import NumberScreen
from offby.engine.rows import OnDemand, Rows
from offby.engine.screen import Gaps, Screen
from offby.engine.sums.lanes import as_floats
from offby.metrics.metric import Metric
from offby.metrics.quantiles import Formula, ends_of, formula_of, intervals_of, wis_of_rows
from offby.threads import in_parallel, spans

_WIS_METER, _SECONDS_PER_QUANTILE = Meter(), 2.5e-9
_MOST_CUTOFFS = 1000


def quantiles_at(outputs: Mapping[Any, Column], levels: Sequence[float], rows: Any) -> Floats:
    """With a line for each level."""
    if isinstance(outputs, Matrix) and list(outputs) == list(levels):
        return np.asarray(outputs.values_by_row[rows], np.float64).T
    return np.array([outputs[level][rows] for level in levels], np.float64)


def apply_formula(
    formula: Formula, levels: Sequence[float], y: Column, outputs: Mapping[Any, Column], rows: Any
) -> Floats:
    """On a few rows at a time, so that all their quantiles stay in the cache."""
    if not isinstance(rows, slice):
        return np.asarray(
            formula(as_floats(y[rows]), quantiles_at(outputs, levels, rows), np.array(levels))
        )
    start, stop, _ = rows.indices(len(y))
    values, wanted = np.empty(stop - start), np.array(levels)
    if formula is wis_of_rows and isinstance(outputs, Matrix) and list(outputs) == list(levels):
        matrix = outputs.values_by_row[rows]
        is_plain = matrix.dtype == np.float64 and matrix.flags.c_contiguous
        if is_plain and _WIS_METER.repays(matrix.size * _SECONDS_PER_QUANTILE):
            from offby.engine.wis_loop import wis_loop

            wis_loop()(np.ascontiguousarray(y[rows], np.float64), matrix, wanted, values)
            return values
    for some in spans(len(values), NUMPY_ROWS // len(levels) + 1):
        own = slice(start + some.start, start + some.stop)
        values[some] = formula(as_floats(y[own]), quantiles_at(outputs, levels, own), wanted)
    return values


@dataclass(frozen=True)
class QuantileScreen(Screen):
    """A model without a point gets its median as one, or else the middle of its middle levels."""

    numbers: NumberScreen
    levels: tuple[float, ...]
    metrics: tuple[Metric, ...]
    drops_rows: bool  # or else a missing bound leaves these metrics undefined, and the others whole

    def examine(self, rows: Rows) -> tuple[Rows, Gaps | None]:
        given, levels = rows.outputs, self.levels
        if self.drops_rows and (gaps := self._find_gaps(rows)):
            return rows, gaps
        middle = levels[(len(levels) - 1) // 2], levels[len(levels) // 2]

        def point(own: Mapping[Any, Column]) -> Column:
            if VALUE in own or 0.5 in levels:
                return own[VALUE] if VALUE in own else as_floats(own[0.5])
            return as_floats(own[middle[0]]) / 2 + own[middle[1]] / 2

        points = [{VALUE: point(own)} for own in given]
        screened, gaps = self.numbers.examine(replace(rows, outputs=points))
        if gaps:
            return rows, gaps
        for own, quantiles in zip(points, given, strict=True):
            for metric in self.metrics:
                work = partial(apply_formula, *formula_of(metric, levels), rows.y, quantiles)
                own[str(metric.terms[0].first.output)] = OnDemand(work)
        screened.quantiles = [OnDemand(partial(quantiles_at, own, levels)) for own in given]
        return screened, None

    def _find_gaps(self, rows: Rows) -> Gaps | None:
        def is_whole(outputs: Mapping[Any, Column]) -> bool:
            if isinstance(outputs, Matrix):
                return bool(np.isfinite(outputs.values_by_row.sum()))
            return all(np.isfinite(outputs[level].sum()) for level in self.levels)

        if all(in_parallel(is_whole, rows.outputs)):
            return None
        (no_actual,), lacking = missing_cells([rows.y], None, rows.locate), []
        for model, own in enumerate(rows.outputs, 1):
            columns = [own[output] for output in (*self.levels, VALUE) if output in own]
            masks = missing_cells(columns, None, lambda row, _, at=model: rows.locate(row, at))  # type: ignore[misc]
            lacking.append(np.logical_or.reduce(masks))
        return Gaps(no_actual, lacking, LeftOut()) if np.any(lacking) else None

    @property
    def seconds_per_row(self) -> float:
        return self.numbers.seconds_per_row

    def functions(self) -> list[object]:
        return self.numbers.functions()


@dataclass(frozen=True)
class IntervalCounts(Accumulator):
    """By model and central interval, the widest first."""

    inside: Floats  # the weight of the rows that it holds
    on_a_bound: Floats
    weight: float
    crossing: Floats  # by model: the rows whose quantiles are out of order

    @classmethod
    def from_rows(
        cls, levels: Sequence[float], rows: Rows, before: IntervalCounts | None
    ) -> IntervalCounts:
        ends = np.searchsorted(
            levels, np.reshape(list(map(ends_of, intervals_of(levels))), (-1, 2))
        )

        def count(some: slice) -> IntervalCounts:
            y = as_floats(rows.y[some])
            w = np.ones(len(y)) if rows.w is None else as_floats(rows.w[some])
            inside, on_a_bound, crossing = [], [], []
            for q in (own[some] for own in rows.quantiles):
                low, high = q[ends[:, 0]], q[ends[:, 1]]
                holds = (low <= y) & (y <= high)
                inside.append(holds @ w)
                on_a_bound.append((holds & ((low == y) | (y == high))) @ w)
                crossing.append(np.count_nonzero((q[1:] < q[:-1]).any(axis=0)))
            return cls(np.array(inside), np.array(on_a_bound), float(w.sum()), np.array(crossing))

        return reduce(
            cls.merged, in_parallel(count, spans(len(rows), 4 * BLOCK // len(levels) + 1))
        )

    def merged(self, other: IntervalCounts) -> IntervalCounts:
        return IntervalCounts(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Cutoffs(Accumulator):
    """The distinct ones, up to as many as make no more difference."""

    seen: frozenset[Any]

    @classmethod
    def from_rows(cls, column: str, rows: Rows, before: Cutoffs | None) -> Cutoffs:
        return cls(frozenset(rows.coded((column,))[1][column].head(_MOST_CUTOFFS)))

    def merged(self, other: Cutoffs) -> Cutoffs:
        return self if len(self.seen) >= _MOST_CUTOFFS else Cutoffs(self.seen | other.seen)
