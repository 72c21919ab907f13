"""Linear combinations of mean terms, as estimates whose influences come from a tally's moments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from offby.batch import TIMES, Floats, Grouping, Integers
from offby.engine.moments.cells import Cells, sum_cells
from offby.engine.moments.layout import ONES, SQUARED_WEIGHT, Layout
from offby.engine.moments.segments import Segments
from offby.engine.moments.targets import TIED_ROW
from offby.inference.estimates import Clusters, EventStatistics, RowSample
from offby.inference.outliers import WorstLosses
from offby.inference.variance.imbalance import compute_effective_df
from offby.keys.codes import encode_integers


@dataclass(frozen=True)
class Slope:
    """For each contrast, a slope times a column, or times the difference of two columns."""

    slope: Floats  # contrast by segment
    column: Integers
    minus: Integers | None = None

    def of(self, by_column: Floats) -> Floats:
        own: Floats = by_column[self.column]
        return own if self.minus is None else own - by_column[self.minus]


class Basis:
    """The moments of some segments. With `averaged`, the one result is the plain mean of theirs."""

    def __init__(self, layout: Layout, segments: Segments, averaged: bool = False) -> None:
        self.layout, self.segments, self.averaged = layout, segments, averaged
        self.weight = segments.sums[layout.weight]
        self.means = segments.sums[: layout.width] / self.weight
        rows = segments.sums[ONES]
        self.rows: Floats = rows.sum(keepdims=True) if averaged else rows
        self._cells: dict[Grouping, _CellSums] = {}

    def summarize_rows(self) -> RowSample:
        sums = self.segments.sums
        df: Integers = sums[ONES].astype(int) - 1
        if self.layout.weight:
            fourth_sums = sums[self.layout.product(SQUARED_WEIGHT, SQUARED_WEIGHT)]
            df = compute_effective_df(df + 1, sums[SQUARED_WEIGHT], fourth_sums)
        if self.averaged:
            df = (df + 1).sum(keepdims=True) - 1
        return RowSample(self.rows.astype(int), df, bool(self.layout.weight) or self.averaged)

    def cells(self, grouping: Grouping) -> _CellSums:
        if grouping not in self._cells:
            self._cells[grouping] = _CellSums(
                self, grouping, sum_cells(self.segments.cells[grouping])
            )
        return self._cells[grouping]


class _CellSums:
    """The sums of one grouping's units within segments, measured from each segment's means."""

    def __init__(self, basis: Basis, grouping: Grouping, cells: Cells) -> None:
        segments = len(basis.segments)
        self.segment = cells.segment if segments > 1 else slice(None)
        self.sums, self.weights = cells.sums, cells.sums[basis.layout.weight]
        self.within = self.weights / basis.weight[self.segment]  # each cell's share of its segment
        self.deviations = cells.sums / basis.weight[self.segment]
        self.deviations -= self.within * basis.means[:, self.segment]
        counts = self._sizes = np.bincount(cells.segment)
        weight_fractions = variance_fractions = self.within
        if basis.layout.weight or basis.averaged:
            squares = SQUARED_WEIGHT if basis.layout.weight else ONES
            # For a mean over segments, each row's weight is relative to its segment's.
            totals = basis.weight**2 if basis.averaged else basis.segments.sums[squares]
            variance_fractions = cells.sums[squares] / totals[self.segment]
        self.pool = encode_integers(cells.unit).of_row if basis.averaged else None
        if self.pool is not None:
            weight_fractions = np.bincount(self.pool, self.within) / segments
            variance_fractions = np.bincount(self.pool, variance_fractions)
            variance_fractions = variance_fractions / variance_fractions.sum()
            counts = np.array([len(weight_fractions)])
        is_ordered = grouping.kind in (*TIMES, "order") and cells.labels is None
        is_binned = bool(cells.shift) if grouping.kind == "order" else cells.shift is not None
        self.clusters = Clusters(
            counts, weight_fractions, variance_fractions, is_ordered, is_binned
        )

    def find_largest_sums(self, columns: Sequence[int]) -> tuple[Floats, Integers]:
        """Return the largest cluster sum [column, segment], and its cell's index or `TIED_ROW`."""
        sums = self.sums[columns]
        starts = np.cumsum(self._sizes) - self._sizes
        largest = np.maximum.reduceat(sums, starts, axis=1)
        is_largest = sums == largest[:, self.segment]
        indices = np.maximum.reduceat(is_largest * np.arange(sums.shape[1]), starts, axis=1)
        is_tied = np.add.reduceat(is_largest, starts, axis=1, dtype=np.intp) > 1
        return largest, np.where(is_tied, TIED_ROW, indices)

    def pooled(self, by_cell: Floats) -> Floats:
        assert self.pool is not None
        return np.array([np.bincount(self.pool, line) for line in by_cell])


@dataclass(frozen=True)
class Contrasts:
    """Scores or differences that are sums of `parts`, up to a constant. They are `Estimates`."""

    basis: Basis
    by_segment: Floats  # contrast by segment
    parts: Sequence[Slope]
    events: EventStatistics | None = None

    @cached_property
    def values(self) -> Floats:
        own = self.by_segment
        return own.mean(axis=1, keepdims=True) if self.basis.averaged else own

    def __getitem__(self, some: slice) -> Contrasts:
        parts = [
            Slope(part.slope[some], part.column[some], m if (m := part.minus) is None else m[some])
            for part in self.parts
        ]
        events = self.events and self.events[some]
        return Contrasts(self.basis, self.by_segment[some], parts, events)

    def compute_influence(self, grouping: Grouping) -> Floats:
        cells = self.basis.cells(grouping)
        parts = (p.slope[:, cells.segment] * p.of(cells.deviations) for p in self.parts)
        by_cell = sum(parts, start=np.zeros(1))
        if cells.pool is None:
            return by_cell
        # A segment may be one series or one date, and then its own gap from the mean is the noise.
        by_cell += cells.within * (self.by_segment - self.values)[:, cells.segment]
        return cells.pooled(by_cell) / len(self.basis.segments)

    def compute_smaller_loss(self, grouping: Grouping) -> Floats | None:
        part, cells = self.parts[0], self.basis.cells(grouping)
        if part.minus is None:
            return None
        common: Floats = np.minimum(cells.sums[part.column], cells.sums[part.minus]) / cells.weights
        if cells.pool is None:
            return common
        common = cells.pooled(common * part.slope[:, cells.segment] * cells.within)
        return np.abs(common) / cells.clusters.weight_fractions

    def find_worst_losses(
        self,
        columns: Integers,
        dimension: Grouping | None = None,
        replication_count: int | Integers = 1,
    ) -> WorstLosses:
        """Describe the losses in `columns`, one for each contrast, on that contrast's scale.

        With a `dimension`, each of its clusters counts as one row.
        """
        basis = self.basis
        if dimension is None:
            largest, rows = basis.segments.worst, basis.segments.worst_rows
        else:
            largest, rows = basis.cells(dimension).find_largest_sums(basis.layout.losses)
        loss_indices = np.searchsorted(basis.layout.losses, columns)
        gradient = np.abs(self.parts[0].slope)
        mean = gradient * basis.means[columns]
        worst = gradient * largest[loss_indices] / basis.weight * replication_count
        rows = rows[loss_indices]
        if not basis.averaged:
            return WorstLosses(mean, worst, rows)
        segment = np.nan_to_num(worst).argmax(axis=1, keepdims=True)
        return WorstLosses(
            mean.mean(axis=1, keepdims=True),
            np.take_along_axis(worst, segment, 1) / worst.shape[1],
            np.take_along_axis(rows, segment, 1),
        )

    def compute_row_variance(self) -> Floats:
        """As in a weighted paired t test."""
        layout, segments, means = self.basis.layout, self.basis.segments, self.basis.means
        sums, w = segments.sums, layout.weight
        used = sorted({*np.concatenate([p.column for p in self.parts]).tolist()})
        used += [c for p in self.parts if p.minus is not None for c in set(p.minus.tolist())]
        with_weight = np.empty_like(means)  # each column's sum of w² x
        with_weight[used] = sums[[layout.product(w, column) for column in used]]
        weight_squares = sums[layout.product(w, w)]

        variance, size = np.zeros((2, *self.by_segment.shape))
        for a, b in product(self.parts, repeat=2):
            if a.minus is None:
                raw = sums[list(map(layout.product, a.column.tolist(), b.column.tolist()))]
            else:
                pairs = map(sorted, zip(a.column.tolist(), a.minus.tolist(), strict=True))
                raw = sums[[layout.index[first, second, first] for first, second in pairs]]
            mean_a, mean_b, slope = a.of(means), b.of(means), a.slope * b.slope
            central = (
                raw
                - mean_a * b.of(with_weight)
                - mean_b * (a.of(with_weight) - mean_a * weight_squares)
            )
            variance += slope * central
            size += np.abs(slope * raw)
        variance[variance < 1e-13 * size] = 0  # all that is left is rounding error
        rows, weight = sums[ONES], sums[w]
        if self.basis.averaged:
            variance = (
                (variance + weight_squares * (self.by_segment - self.values) ** 2) / weight**2
            ).sum(axis=1)
            variance, rows, weight = variance[:, None], rows.sum(), len(segments)
        scaled: Floats = variance * (rows / (rows - 1) / weight**2)
        return scaled
