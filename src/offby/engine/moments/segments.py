"""Sums for each segment, and within it for each cluster, time point or run of rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from offby.batch import ROW_ORDER, Floats, Grouping, Integers
from offby.engine.moments.cells import (
    Cells,
    UnitCodes,
    cross_with_segments,
    limit_units,
    merge_cells,
    run_shift,
)
from offby.engine.moments.layout import ONES, Layout
from offby.engine.moments.products import add_products, pivots_of
from offby.engine.moments.targets import ONE_RUN, TIED_ROW, Target
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats, evaluate_factor
from offby.errors import InputError, option
from offby.keys.codes import Codes, Indexes, unite_labels

if TYPE_CHECKING:
    import polars as pl

MOST_SEGMENT_SUMS = 10**8


@dataclass(frozen=True)
class Segments:
    labels: pl.DataFrame | None  # None for the one segment of all rows
    sums: Floats  # slot by segment
    pivots: Floats  # centred column by segment
    largest: Floats | None  # model by segment
    worst: Floats  # the largest value of each of the layout's losses, by segment
    worst_rows: Integers  # and its row's number, or TIED_ROW
    cells: dict[Grouping, Cells]
    unit: float
    weight_unit: float

    def __len__(self) -> int:
        return int(self.sums.shape[1])

    @property
    def size(self) -> int:
        return len(self) + sum(len(cells.unit) for cells in self.cells.values())


def segments_of(
    layout: Layout,
    rows: Rows,
    segments: tuple[Codes, pl.DataFrame | None] | None,
    units: Mapping[Grouping, UnitCodes],
    with_runs: bool,
) -> Segments:
    """One batch's sums. `with_runs` gives runs of neighbouring rows cells too."""
    by, segment_labels = segments or (None, None)
    count = 1 if by is None else len(by)
    check_size(layout, count)
    shift = run_shift(rows.before + len(rows), count, _in_blocks(by)) if with_runs else ONE_RUN
    crossings = [cross_with_segments(own, by) for own in units.values()]
    targets = [Target(by, len(layout.slots), True, shift, rows.before if with_runs else 0)]
    targets += [Target(codes, layout.width) for codes, _, _ in crossings]

    pivots = pivots_of(layout, rows, _middle_row(rows) if by is None else by.example)
    whole, *by_cell = add_products(layout, rows, pivots, targets)
    cells = {
        grouping: Cells(segment, unit, own.labels, products.sums, own.shift)
        for (grouping, own), (_, segment, unit), products in zip(
            units.items(), crossings, by_cell, strict=True
        )
    }
    if whole.runs is not None:
        segment, run = np.nonzero(whole.runs[ONES].T)
        sums = whole.runs[:, run, segment] if count > 1 else whole.runs[..., 0]
        cells[ROW_ORDER] = Cells(segment, run + (rows.before >> shift), None, sums, shift)
    return Segments(
        labels=segment_labels,
        sums=whole.sums,
        pivots=pivots,
        largest=None if by is None else _largest(layout, rows, by),
        worst=whole.worst,
        worst_rows=number_worst_rows(rows, whole.worst_places),
        cells=cells,
        unit=rows.unit,
        weight_unit=rows.weight_unit,
    )


def number_worst_rows(rows: Rows, indices: Indexes) -> Integers:
    """Return the row numbers for these `indices` into `rows`, and keep `TIED_ROW`."""
    return np.where(indices == TIED_ROW, TIED_ROW, rows.numbers(indices))


def _in_blocks(by: Codes | None) -> bool:
    """Whether each segment's rows lie together, judged from a few thousand pairs of neighbours."""
    if by is None:
        return True
    step = len(by.stored) // 4096 + 1
    return bool(
        4 * np.count_nonzero(by.stored[1::step] != by.stored[:-1:step]) < len(by.stored) / step
    )


def check_size(layout: Layout, segments: int) -> None:
    if segments * len(layout.slots) > MOST_SEGMENT_SUMS:
        raise InputError(
            f"{segments:,} segments with {layout.models} models need more than "
            f"{MOST_SEGMENT_SUMS:,} sums. Use a coarser --by, fewer models, or "
            f"{option('interval', 'none')}."
        )


def _middle_row(rows: Rows) -> Indexes:
    picks = np.arange(0, len(rows), len(rows) // 32 + 1)
    return picks[np.argsort(rows.y[picks])[[len(picks) // 2]]]


def _largest(layout: Layout, rows: Rows, by: Codes) -> Floats | None:
    if layout.largest is None:
        return None
    largest, y = np.zeros((layout.models, len(by))), as_floats(rows.y)
    for own, p in zip(largest, map(as_floats, rows.predicted), strict=True):
        np.maximum.at(own, by.of_row, evaluate_factor(layout.largest.first, y - p, y, p, {}))
    return largest


def merge_segments(layout: Layout, pieces: Sequence[Segments]) -> Segments:
    """The sums of all the pieces' rows. Segments and units are matched by value."""
    if len(pieces) == 1:
        return pieces[0]
    if pieces[0].labels is None:
        return _regrouped(layout, pieces, [np.zeros(1, np.intp)] * len(pieces), None)
    labels, places = unite_labels([piece.labels for piece in pieces if piece.labels is not None])
    check_size(layout, len(labels))
    return _regrouped(layout, pieces, places, labels)


def pool_segments(layout: Layout, segments: Segments) -> Segments:
    """All the segments as one."""
    if segments.labels is None:
        return segments
    return _regrouped(layout, [segments], [np.zeros(len(segments), np.intp)], None)


def _regrouped(
    layout: Layout, pieces: Sequence[Segments], places: list[Indexes], labels: pl.DataFrame | None
) -> Segments:
    count = 1 if labels is None else len(labels)
    unit, weight_unit = max(p.unit for p in pieces), max(p.weight_unit for p in pieces)
    # The heaviest piece lends its pivots: those of a small, far-off one would cost precision.
    pivots = np.empty((len(layout.centred), count))
    for piece, place in sorted(zip(pieces, places, strict=True), key=lambda p: p[0].sums[0].sum()):
        if labels is None:
            pivots[:, 0] = piece.pivots[:, piece.sums[layout.weight].argmax()]
        else:
            pivots[:, place] = piece.pivots

    def rescaled(piece: Segments, sums: Floats, slots: Any) -> Floats:
        if (piece.unit, piece.weight_unit) == (unit, weight_unit):
            return sums
        factor = (piece.unit / unit) ** layout.degrees
        factor *= (piece.weight_unit / weight_unit) ** layout.weight_degrees
        scaled: Floats = sums * factor[slots, None]
        return scaled

    def aligned(piece: Segments, place: Indexes, sums: Floats, segment: Any) -> Floats:
        sums = rescaled(piece, sums, slice(len(sums)))
        shifts = (piece.pivots - pivots[:, place]) / unit
        return layout.moved(sums, shifts[:, segment]) if shifts.any() else sums

    sums = np.zeros((len(layout.slots), count))
    largest = None if pieces[0].largest is None else np.zeros((layout.models, count))
    worst = np.zeros((len(layout.losses), count))
    worst_rows, cells = np.full(worst.shape, TIED_ROW, np.int64), {}
    with np.errstate(all="ignore"):
        for piece, place in zip(pieces, places, strict=True):
            own = aligned(piece, place, piece.sums, slice(None))
            if labels is None:
                sums[:, 0] += own.sum(axis=1)
            else:
                sums[:, place] += own
            if largest is not None and piece.largest is not None:
                np.maximum.at(largest.T, place, piece.largest.T)
            own, numbers = rescaled(piece, piece.worst, layout.losses), piece.worst_rows
            if labels is None:
                first = own.argmax(axis=1, keepdims=True)
                maximum = np.take_along_axis(own, first, 1)
                is_tied = (own == maximum).sum(axis=1, keepdims=True) > 1
                numbers = np.where(is_tied, TIED_ROW, np.take_along_axis(numbers, first, 1))
                own = maximum
                place = place[:1]
            numbers = np.where(own == worst[:, place], TIED_ROW, numbers)
            worst_rows[:, place] = np.where(own >= worst[:, place], numbers, worst_rows[:, place])
            worst[:, place] = np.maximum(worst[:, place], own)
        for grouping in pieces[0].cells:
            parts = []
            for piece, place in zip(pieces, places, strict=True):
                part = piece.cells[grouping]
                own = aligned(piece, place, part.sums, part.segment)
                parts.append(replace(part, segment=place[part.segment], sums=own))
            cells[grouping] = merge_cells(parts)
            if len(pieces) > 1:
                cells[grouping] = limit_units(grouping, cells[grouping], count, sums[ONES].sum())
    return Segments(labels, sums, pivots, largest, worst, worst_rows, cells, unit, weight_unit)


def move_runs(segments: Segments, offset: int) -> Segments:
    """Return `segments` with its runs of rows `offset` rows later, to the nearest whole run."""
    if ROW_ORDER not in segments.cells:
        return segments
    runs = segments.cells[ROW_ORDER]
    moved = replace(runs, unit=runs.unit + round(offset / 2 ** (runs.shift or 0)))
    return replace(segments, cells=segments.cells | {ROW_ORDER: moved})


def line_up(pieces: Sequence[Segments]) -> Segments:
    """The segments of several columns one after another, without labels. None may have cells."""
    fields = ("sums", "pivots", "worst", "worst_rows")
    joined: Any = {name: np.hstack([getattr(own, name) for own in pieces]) for name in fields}
    return replace(pieces[0], labels=None, **joined)
