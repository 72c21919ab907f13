"""Rows in the order of a score: what AUC, Gini and average precision and their tests need.

A ladder has a rung for each distinct score in each segment. Where the rows come in batches, there
may be too many, and then scores that differ only in their last binary digits share a rung.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from offby.batch import Floats, Integers, Numbers
from offby.blocks import BLOCK
from offby.engine.accumulator import Accumulator
from offby.engine.order.gini import sort_classes
from offby.engine.order.sorting import order_and_ties, sortable_bits
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.keys.codes import encode_integers
from offby.threads import in_parallel, spans, take_in_parallel

MOST_RUNGS = 2**17
_FRACTION_BITS = 51  # of a key
_RUNGS_A_SEGMENT, _MOST_RUNGS_HELD = 2048, 2**24


class Placements(NamedTuple):
    """Row i differs from the rows below it, less those above, by (y − mean) × rank − outcomes."""

    mean: Floats  # by segment
    rank: Floats  # by rung: the share of weight below it less that above
    outcomes: Floats  # by rung: the same for the outcomes, measured from their mean
    concordance: Floats  # by segment: the mean of that difference


@dataclass(frozen=True)
class Ladder(Accumulator):
    segments: int
    segment: Integers  # of each rung, ascending
    key: Integers  # ascending within a segment; empty where the ladder is not to be merged
    weight: Floats
    outcome: Floats  # the weighted sum of the actual values
    shift: int = 0  # binary digits dropped from the keys

    def _by_segment(self, values: Floats) -> Floats:
        if self.segments == 1:
            return np.array([values.sum()])
        return np.asarray(np.bincount(self.segment, values, self.segments), np.float64)

    def _of_rungs(self, by_segment: Floats) -> Floats:
        return by_segment if self.segments == 1 else by_segment[self.segment]

    def _below(self, shares: Floats) -> Floats:
        """The sum of those before each in its segment."""
        below = np.cumsum(shares)
        below -= shares
        if self.segments > 1:
            below -= below[np.searchsorted(self.segment, np.arange(self.segments))[self.segment]]
        return below

    @cached_property
    def placements(self) -> Placements:
        total = self._by_segment(self.weight)
        shares, mean = self.weight / self._of_rungs(total), self._by_segment(self.outcome) / total
        centred = self.outcome / self._of_rungs(total) - shares * self._of_rungs(mean)
        rank, outcomes = 2 * self._below(shares) + shares - 1, 2 * self._below(centred) + centred
        concordance = 2 * self._by_segment(centred * rank)
        if self.segments > 1:  # exactly 0 where all rows tie, whatever the rounding of the sums
            concordance[np.bincount(self.segment, minlength=self.segments) == 1] = 0
        return Placements(mean, rank, outcomes, concordance)

    def differences(self, y: Numbers, rung: Integers, segment: Integers | None) -> Floats:
        """Each row's mean difference from the others, signed by their order: DeLong's placement."""
        mean, rank, outcomes, _ = self.placements
        both = np.stack([rank, outcomes], axis=1)  # so that a row costs one cache miss
        found = np.empty(len(y))

        def fill(rows: slice) -> None:
            placed = both.take(rung[rows], axis=0)
            centred = y[rows] - mean[0 if segment is None else segment[rows]]
            np.subtract(centred * placed[:, 0], placed[:, 1], out=found[rows])

        in_parallel(fill, spans(len(y), BLOCK))
        return found

    def average_precision(self) -> Floats:
        """By segment, for outcomes of 0 and 1."""
        flipped = (
            self
            if self.segments == 1
            else replace(self, segment=self.segments - 1 - self.segment[::-1])
        )
        total = self._of_rungs(self._by_segment(self.weight))
        hits, weight = (self.outcome / total)[::-1], (self.weight / total)[::-1]
        precision = (flipped._below(hits) + hits) / (flipped._below(weight) + weight)
        return self._by_segment(self.outcome * precision[::-1]) / self._by_segment(self.outcome)

    def rungs_of(self, scores: Numbers, segment: Integers | None) -> Integers:
        """The rung of each of some rows that went into this ladder."""
        distinct, places = self._places
        wanted = np.searchsorted(distinct, keys_of(scores) >> self.shift)
        if segment is not None:
            wanted = np.searchsorted(places, segment * len(distinct) + wanted)
        return np.minimum(wanted, len(places) - 1)

    @cached_property
    def _places(self) -> tuple[Integers, Integers]:
        distinct, places = np.unique(self.key, return_inverse=True)
        return distinct, self.segment * len(distinct) + places

    def merged(self, other: Ladder) -> Ladder:
        shift = max(self.shift, other.shift)
        parts = [(o.segment, o.key >> shift - o.shift, o.weight, o.outcome) for o in (self, other)]
        segment, key, weight, outcome = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort([key, segment]) if self.segments > 1 else np.argsort(key, kind="stable")
        return Ladder(
            self.segments, segment[order], key[order], weight[order], outcome[order], shift
        ).limited()

    def limited(self) -> Ladder:
        """With equal keys joined, and as few binary digits dropped as leave few enough rungs."""
        most = MOST_RUNGS + _RUNGS_A_SEGMENT * (self.segments - 1)
        changes = (self.key[1:] ^ self.key[:-1]).view(np.uint64)
        changes[self.segment[1:] != self.segment[:-1]] = 2**64 - 1
        further = 0
        if np.count_nonzero(changes) >= most:
            further = int(np.partition(changes, -most)[-most]).bit_length()
        starts = np.flatnonzero(np.append(True, changes >> np.uint64(further) > 0))
        if len(starts) > _MOST_RUNGS_HELD:
            raise InputError(
                f"AUC or Gini in {self.segments:,} segments needs more than {_MOST_RUNGS_HELD:,} "
                "bins on this many rows, which is the limit. Use a coarser --by."
            )
        weight, outcome = (np.add.reduceat(own, starts) for own in (self.weight, self.outcome))
        key = self.key[starts] >> further
        return Ladder(
            self.segments, self.segment[starts], key, weight, outcome, self.shift + further
        )


def build_ladder(
    y: Numbers,
    scores: Numbers,
    w: Numbers | None,
    segment: Integers | None,
    segments: int,
    purpose: Literal["rungs", "keys", "precision"] = "rungs",
) -> tuple[Ladder, Integers]:
    """The exact ladder of some rows, with each one's rung if those are its purpose."""
    if purpose == "precision" and w is None and segment is None and y.dtype == np.uint8 and y.any():
        return _ladder_of_positives(y.view(bool), as_floats(scores)), np.empty(0, np.intp)
    (order,), (tied,) = order_and_ties(as_floats(scores)[None])
    ordered = np.broadcast_to(0, len(y))
    if segment is not None:
        ranks = np.append(0, np.cumsum(~tied))
        again = np.argsort(segment[order].astype(np.min_scalar_type(segments)), kind="stable")
        order, ranks = order[again], ranks[again]
        ordered = segment[order]
        tied = (ranks[1:] == ranks[:-1]) & (ordered[1:] == ordered[:-1])
    outcome = as_floats(take_in_parallel(y, order))
    weight = np.ones(len(y)) if w is None else as_floats(take_in_parallel(w, order))
    if w is not None:
        outcome *= weight
    rungs, firsts = np.arange(len(y)), order
    if tied.any():
        starts, rungs = np.flatnonzero(np.append(True, ~tied)), np.append(0, np.cumsum(~tied))
        weight, outcome = np.add.reduceat(weight, starts), np.add.reduceat(outcome, starts)
        ordered, firsts = ordered[starts], order[starts]
    if purpose == "keys":
        keys = keys_of(take_in_parallel(scores, firsts))
        return Ladder(segments, ordered, keys, weight, outcome), rungs[:0]
    rung_of_row: Integers = np.empty(
        len(y) if purpose == "rungs" else 0, np.int32 if len(y) < 2**31 else np.intp
    )
    if purpose == "rungs":
        rung_of_row[order] = rungs
    return Ladder(segments, ordered, rungs[:0], weight, outcome), rung_of_row


def count_rungs(y: Numbers, scores: Numbers, w: Numbers | None, shift: int) -> Ladder:
    """With this many binary digits dropped, rows are counted into rungs and need no sorting."""
    keys = np.empty(len(y), np.int64)
    for some in spans(len(y), BLOCK):
        np.right_shift(keys_of(scores[some]), shift, out=keys[some])
    # Keys lie close within each power of two, and those that occur are far apart.
    fine = min(max(_FRACTION_BITS - shift, 0), 16)
    codes = encode_integers(encode_integers(keys >> fine).of_row << fine | keys & 2**fine - 1)
    weight = np.bincount(codes.of_row, w).astype(np.float64, copy=False)
    outcome = np.asarray(np.bincount(codes.of_row, y if w is None else y * w), np.float64)
    return Ladder(1, np.zeros(len(codes), np.intp), keys[codes.example], weight, outcome, shift)


def _ladder_of_positives(is_positive: Any, scores: Floats) -> Ladder:
    """For average precision alone: the other rows join the next positive score below theirs."""
    positives, negatives = sort_classes(is_positive, scores)
    starts = np.flatnonzero(np.append(True, positives[1:] != positives[:-1]))
    hits = np.diff(starts, append=len(positives)).astype(float)
    others = np.diff(np.searchsorted(negatives, positives[starts]), append=len(negatives))
    return Ladder(1, np.broadcast_to(0, len(hits)), starts[:0], hits + others, hits)


def keys_of(scores: Numbers) -> Integers:
    """Whole numbers in the scores' order, as finely spaced just below 1 as just above 0."""
    values = as_floats(scores)
    is_low = values < 0.5
    bits = sortable_bits(np.where(is_low, values, 1 - values)) >> 1
    half = int(sortable_bits(np.array([0.5]))[0])
    return np.where(is_low, bits, half - bits)
