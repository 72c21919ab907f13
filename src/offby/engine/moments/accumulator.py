"""The sums and second moments of a layout, by segment and by each of several groupings."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from offby.batch import ROW_ORDER, Grouping
from offby.engine.accumulator import Accumulator
from offby.engine.moments.cells import units_of
from offby.engine.moments.layout import Layout
from offby.engine.moments.margins import segments_of_each
from offby.engine.moments.repeats import Repeats, count_repeats
from offby.engine.moments.segments import Segments, merge_segments, move_runs, segments_of
from offby.engine.rows import Rows
from offby.keys.codes import Codes

if TYPE_CHECKING:
    import polars as pl


class TooManySegments(Exception):
    """There are more than a `MomentsWanted` allows."""


@dataclass(frozen=True)
class MomentsWanted:
    """A job may hold several of these, each with segments and groupings of its own."""

    layout: Layout
    by: tuple[str, ...] = ()
    groupings: tuple[Grouping, ...] = ()  # each gets cells
    watched: tuple[Grouping, ...] = ()  # of these, only whether their values repeat is wanted
    most_segments: float = math.inf

    def __call__(self, rows: Rows, before: Moments | None) -> Moments:
        by = rows.coded(self.by) if self.by else None
        if by and max(len(by[0]), len(before.pieces[0]) if before else 0) > self.most_segments:
            raise TooManySegments
        if by and rows.segment_outputs:
            rows = rows.with_outputs(rows.segment_outputs)
        return self.in_segments(rows, by)

    def in_segments(self, rows: Rows, by: tuple[Codes, pl.DataFrame] | None) -> Moments:
        """For segments of the caller's own: each row's code, and each code's label."""
        units = {
            grouping: units_of(grouping, rows, 1 if by is None else len(by[0]))
            for grouping in self.groupings
            if grouping != ROW_ORDER
        }
        piece = segments_of(self.layout, rows, by, units, ROW_ORDER in self.groupings)
        repeats = count_repeats(rows, self.watched, units)
        return Moments(self.layout, [piece], repeats, rows.before, len(rows))

    def in_each(self, rows: Rows, columns: Sequence[tuple[Codes, pl.DataFrame]]) -> list[Moments]:
        """As `in_segments` for each of several columns, and sooner."""
        if self.groupings or self.layout.centred or self.layout.largest:
            return [self.in_segments(rows, by) for by in columns]
        pieces = segments_of_each(self.layout, rows, columns)
        return [Moments(self.layout, [piece], {}, rows.before, len(rows)) for piece in pieces]

    @property
    def seconds_per_row(self) -> float:
        passes = sum(grouping != ROW_ORDER for grouping in self.groupings)
        slots = len(self.layout.slots) * (2e-9 if self.by else 4e-10)
        return slots + passes * self.layout.width * 1.5e-9


@dataclass(frozen=True)
class Moments(Accumulator):
    layout: Layout
    pieces: list[Segments]
    repeats: Repeats
    first_row: int  # the index, among the scored rows, from which its runs are counted
    row_count: int

    def merged(self, other: Moments) -> Moments:
        repeats: Repeats = {
            key: counts + other.repeats[key] for key, counts in self.repeats.items()
        }
        pieces = other.pieces
        # Each partition of a distributed frame counts its rows from 0.
        if offset := self.first_row + self.row_count - other.first_row:
            pieces = [move_runs(piece, offset) for piece in pieces]
        row_count = self.row_count + other.row_count
        both = Moments(self.layout, self.pieces + pieces, repeats, self.first_row, row_count)
        # Merging only when the newer pieces outgrow the first keeps the total work linear.
        first, *newer = (piece.size for piece in both.pieces)
        return both.compacted() if sum(newer) >= 4 * first else both

    def compacted(self) -> Moments:
        return replace(self, pieces=[merge_segments(self.layout, self.pieces)])

    @property
    def segments(self) -> Segments:
        return self.compacted().pieces[0]
