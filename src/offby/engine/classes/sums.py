"""What the rows of each class and segment add up to, from which most scores follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from offby.batch import LABEL, VALUE, Floats
from offby.blocks import NUMPY_ROWS
from offby.engine.accumulator import Accumulator
from offby.engine.classes.screen import CHANCES
from offby.engine.labels.coding import Coded
from offby.engine.labels.pairs import count_pairs
from offby.engine.rows import Rows
from offby.engine.segment_index import SegmentIndex
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.keys.labels import MAX_CELLS
from offby.metrics.class_measures import totals_of, validate_weighted_sums
from offby.metrics.classifiers import LOG_LOSS, MAX_LOG_LOSS
from offby.threads import in_parallel, spans

_CLIPPED_LOSS = MAX_LOG_LOSS - 1e-12  # allows for the rounding of a vectorised logarithm


@dataclass(frozen=True)
class ClassCounts(Accumulator):
    totals: Floats  # hits, misses and false alarms; by model, segment and class

    @classmethod
    def from_rows(
        cls, classes: int, index: SegmentIndex | None, rows: Rows, before: ClassCounts | None
    ) -> ClassCounts:
        segments = len(index) if index else 1
        if segments * classes * max(classes, 3 * len(rows.outputs)) > MAX_CELLS:
            raise InputError(
                f"{segments:,} segments with {classes:,} classes need more than {MAX_CELLS:,} "
                "counts, which is the limit. Use a coarser --by."
            )
        codes = index.of_rows(rows) * classes + rows.y if index else rows.y
        actual, weights = Coded(codes, range(segments * classes)), rows.w
        pairs = (
            count_pairs(actual, Coded(own[LABEL][:], range(classes)), weights)
            for own in rows.outputs
        )
        by_model = [totals_of(own.reshape(segments, classes, classes)) for own in pairs]
        return cls(np.stack(by_model, axis=1))

    def merged(self, other: ClassCounts) -> ClassCounts:
        return ClassCounts(self.totals + other.totals)


@dataclass(frozen=True)
class LossSums(Accumulator):
    """Of outputs that hold a loss for each row."""

    sums: Floats  # by output, model and segment
    weight: Floats  # by segment
    clipped_counts: Floats  # the rows whose log loss was clipped, by model

    @classmethod
    def from_rows(
        cls,
        names: Sequence[str],
        index: SegmentIndex | None,
        rows: Rows,
        before: LossSums | None,
        counts_clipped: bool = True,
    ) -> LossSums:
        segment = index.of_rows(rows) if index else None
        size = max(NUMPY_ROWS, 4 * len(index)) if index else NUMPY_ROWS

        def add(some: slice) -> LossSums:
            weights = None if rows.w is None else as_floats(rows.w[some])

            def total(values: Floats) -> Any:
                if index and segment is not None:
                    weighted = values if weights is None else values * weights
                    return np.bincount(segment[some], weighted, len(index))
                return [values.sum() if weights is None else np.einsum("i,i", values, weights)]

            losses = [[own[name][some] for own in rows.outputs] for name in names]
            sums = np.array([list(map(total, own)) for own in losses])
            clipped_counts = np.zeros(len(rows.outputs))
            if counts_clipped:
                log_losses = losses[names.index(LOG_LOSS.name)]
                clipped_counts += [np.count_nonzero(loss > _CLIPPED_LOSS) for loss in log_losses]
            length = some.stop - some.start
            weight = [length] if weights is None and not index else total(np.ones(length))
            return cls(sums, np.array(weight, float), clipped_counts)

        return reduce(cls.merged, in_parallel(add, spans(len(rows), size)))

    def compute_overall_means(self) -> Floats:
        """Return the mean losses of all segments together, by output and model."""
        sums, weight = self.sums.sum(axis=2), self.weight.sum()
        validate_weighted_sums(np.append(sums, weight))
        return np.asarray(sums / weight)

    def merged(self, other: LossSums) -> LossSums:
        clipped_counts = self.clipped_counts + other.clipped_counts
        return LossSums(self.sums + other.sums, self.weight + other.weight, clipped_counts)


class Tracking(NamedTuple):
    """How each class's chance goes with that class's occurring; by model and class."""

    gap: Floats  # the mean chance on its rows less that on the others, in standard deviations
    correlation: Floats
    is_constant: Any


@dataclass(frozen=True)
class ChanceMoments(Accumulator):
    """Of two classes, only the positive one's."""

    sums: Floats  # of 1, p, p², y and y p, each times the weight; by model and class
    least: Floats  # by model and class
    most: Floats

    @classmethod
    def from_rows(cls, classes: int, rows: Rows, before: ChanceMoments | None) -> ChanceMoments:
        wanted = np.arange(classes) if classes > 2 else np.ones(1, int)

        def add(some: slice) -> ChanceMoments:
            y = (rows.y[some] == wanted[:, None]).astype(float)
            w = np.ones(y.shape[1]) if rows.w is None else as_floats(rows.w[some])
            given = [own[CHANCES if classes > 2 else VALUE][some].T for own in rows.outputs]
            p = np.array(given, float).reshape(len(given), *y.shape)
            y *= w
            parts = w.sum(), np.einsum("mkn,n->mk", p, w), np.einsum("mkn,mkn->mk", p * w, p)
            sums = np.broadcast_arrays(*parts, y.sum(axis=1), np.einsum("mkn,kn->mk", p, y))
            return cls(np.array(sums), p.min(axis=2), p.max(axis=2))

        size = NUMPY_ROWS // len(wanted) // len(rows.outputs) + 64
        return reduce(cls.merged, in_parallel(add, spans(len(rows), size)))

    def merged(self, other: ChanceMoments) -> ChanceMoments:
        ends = np.minimum(self.least, other.least), np.maximum(self.most, other.most)
        return ChanceMoments(self.sums + other.sums, *ends)

    def tracking(self) -> Tracking:
        _, p, pp, y, yp = self.sums / self.sums[0]
        is_constant = self.least == self.most
        slope = np.where(is_constant, 0, (yp - y * p) / np.sqrt(pp - p * p))
        return Tracking(slope / (y * (1 - y)), slope / np.sqrt(y * (1 - y)), is_constant)
