"""What a pass over a batch is to add up, and the tables that each stripe of rows adds to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offby.batch import Floats
from offby.blocks import SIDE_BY_SIDE
from offby.engine.moments.layout import Layout
from offby.keys.codes import Codes, Indexes, JointCodes

ONE_RUN = 62  # a shift that leaves every row in the first run
# Replaces the index of the worst row where several tie, so that row order does not matter.
TIED_ROW = -1


@dataclass(frozen=True)
class Target:
    """What to add up for each code, or for all rows together."""

    codes: Codes | JointCodes | None
    slots: int  # how many of the layout's slots, from the first
    has_worst: bool = False  # whether the worst row on each of the layout's losses is wanted
    shift: int = ONE_RUN  # plain sums are also kept for each run of 2 ** shift rows
    rows_before: int = 0  # in earlier batches, since runs go on across them

    def __len__(self) -> int:
        return 1 if self.codes is None else len(self.codes)


class StripeTotals:
    """A target's sums over a stripe of rows. Each table has a line for each code."""

    def __init__(self, layout: Layout, target: Target, stripe: slice, compiled: bool) -> None:
        self.slots, self.width, self.shift = (
            layout.slots[: target.slots],
            layout.width,
            target.shift,
        )
        self.first_run = (target.rows_before + stripe.start) >> target.shift
        runs = ((target.rows_before + stripe.stop - 1) >> target.shift) - self.first_run + 1
        # A row's place in the batch, plus this, is its position from the start of the first run.
        self.offset = target.rows_before - (self.first_run << target.shift)
        zeros = _padded_zeros if compiled else _zeros_by_slot
        self.sums = zeros(len(target), target.slots)
        plain = self.sums if target.shift == ONE_RUN else zeros(runs * len(target), layout.width)
        self.runs = plain.reshape(runs, len(target), plain.shape[1])
        self.losses = np.array(layout.losses if target.has_worst else (), np.intp)
        self.worst = np.zeros((len(target), len(self.losses)))
        self.places = np.full(self.worst.shape, TIED_ROW, np.intp)

    def get_worst_indices(self) -> Indexes:
        """Return the index in the batch of each worst row, or `TIED_ROW`."""
        return np.where(self.places == TIED_ROW, TIED_ROW, self.places - self.offset)


@dataclass(frozen=True)
class Products:
    sums: Floats  # slot by code
    runs: Floats | None  # column by run by code
    worst: Floats  # loss by code
    worst_places: Indexes  # in the batch, or TIED_ROW


def join_stripes(stripes: Sequence[StripeTotals]) -> Products:
    first, last, runs = stripes[0], stripes[-1], None
    sums, worst, places = first.sums, first.worst, first.get_worst_indices()
    for own in stripes[1:]:
        sums += own.sums
        np.copyto(places, own.get_worst_indices(), where=own.worst > worst)
        np.copyto(places, TIED_ROW, where=own.worst == worst)
        np.maximum(worst, own.worst, out=worst)
    if first.shift != ONE_RUN:
        runs = np.zeros((last.first_run + len(last.runs) - first.first_run, *first.runs.shape[1:]))
        for own in stripes:
            runs[own.first_run - first.first_run :][: len(own.runs)] += own.runs
        sums[:, : runs.shape[2]] += runs.sum(axis=0)
        runs = runs[..., : first.width].transpose(2, 0, 1)
    return Products(np.ascontiguousarray(sums.T[: len(first.slots)]), runs, worst.T, places.T)


def _zeros_by_slot(codes: int, slots: int) -> Floats:
    """NumPy adds to one slot at a time, so each slot's codes lie together."""
    return np.zeros((slots, codes)).T


def _padded_zeros(codes: int, slots: int) -> Floats:
    """Each code's slots, padded and aligned for the compiled loop's vectors."""
    width = -(-slots // SIDE_BY_SIDE) * SIDE_BY_SIDE
    return aligned_zeros(codes * width).reshape(codes, width)


def aligned_zeros(count: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    space = np.zeros(count + 8)
    return space[-space.ctypes.data % 64 // 8 :][:count]
