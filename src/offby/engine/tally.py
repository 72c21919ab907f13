"""Fold batches into a tally. Two tallies merge into the tally of their rows together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from offby.batch import Batch, Roles, RowCounts
from offby.compiling.switch import Meter
from offby.engine.accumulator import Accumulator, Renumbering
from offby.engine.left_out import LeftOut
from offby.engine.presence import presence_of
from offby.engine.rows import Rows, all_rows
from offby.engine.screen import Screen, screen_rows

_meters: defaultdict[float, Meter] = defaultdict(Meter)  # like jobs cost the same


A = TypeVar("A", bound=Accumulator)
# Makes the accumulator of some screened rows. It also gets that of the rows before, or None.
Collector = Callable[[Any, Any], Accumulator]


@dataclass(frozen=True)
class Job:
    """What a pass over the rows is to collect."""

    roles: Roles
    screen: Screen
    collectors: tuple[Collector, ...]
    followed: tuple[tuple[str, ...], ...] = ()  # columns whose values may lose all of their rows
    seconds_per_row: float = 0.0  # roughly what NumPy takes beyond the compiled loops
    holds_rows_for: str = ""  # what needs the rows themselves, which a cluster does not send
    needs_row_numbers: bool = False  # the final ones, which a partition does not know unasked


@dataclass(frozen=True)
class JobTally:
    read: int = 0
    used: int = 0
    left_out: LeftOut = field(default_factory=LeftOut)
    parts: tuple[Accumulator, ...] = ()  # one for each collector, once a row counts

    def __getitem__(self, kind: type[A]) -> A:
        return self.every(kind)[0]

    def every(self, kind: type[A]) -> list[A]:
        """The accumulators of this kind, in the order of their collectors."""
        return [part for part in self.parts if isinstance(part, kind)]

    def merged(self, other: JobTally) -> JobTally:
        parts = self.parts or other.parts
        if self.parts and other.parts:
            with np.errstate(all="ignore"):
                parts = tuple(a.merged(b) for a, b in zip(self.parts, other.parts, strict=True))
        left_out = self.left_out.merged(other.left_out)
        return JobTally(self.read + other.read, self.used + other.used, left_out, parts)

    def renumbered(self, number: Renumbering) -> JobTally:
        left_out = replace(self.left_out, examples=list(map(number, self.left_out.examples)))
        parts = tuple(part.renumbered(number) for part in self.parts)
        return replace(self, left_out=left_out, parts=parts)

    def compacted(self) -> JobTally:
        return replace(self, parts=tuple(part.compacted() for part in self.parts))

    def row_counts(self, skipped: dict[str, int]) -> RowCounts:
        left = self.left_out
        return RowCounts(self.read, self.used, left.dropped, left.zero_weight, skipped)


def repays_compiling(seconds_per_row: float, rows: int) -> bool:
    seconds = rows * seconds_per_row
    return seconds > 0 and _meters[seconds_per_row].repays(seconds)


def fold(job: Job, batches: Iterable[Batch], expected_rows: int | None = None) -> JobTally:
    """The tally of all the batches, in one pass."""
    compiles = partial(repays_compiling, job.seconds_per_row)
    compiled, tally = compiles(expected_rows or 0), JobTally()
    for batch in batches:
        if size := len(batch.actual):
            compiled = compiles(size) if expected_rows is None else compiled
            own = _tally_of(
                job, all_rows(batch, job.roles, tally.used, compiled), tally, expected_rows
            )
            tally = tally.merged(own) if tally.read else own
    return tally


@np.errstate(all="ignore")
def _tally_of(job: Job, read: Rows, before: JobTally, expected_rows: int | None) -> JobTally:
    rows, left_out = screen_rows(job.screen, read)
    if job.followed:
        whole = len(rows) == expected_rows
        presence = {columns: presence_of(rows, columns, whole) for columns in job.followed}
        left_out = replace(left_out, presence=presence)
    earlier = before.parts or [None] * len(job.collectors)
    collectors = zip(job.collectors, earlier, strict=True) if len(rows) else ()
    parts = tuple(collect(rows, part) for collect, part in collectors)
    return JobTally(len(read), len(rows), left_out, parts)
