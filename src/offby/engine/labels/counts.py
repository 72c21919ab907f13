"""Confusion matrices that merge by label value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Floats
from offby.engine.accumulator import Accumulator
from offby.engine.labels.reading import TOO_MANY
from offby.engine.rows import Rows
from offby.errors import InputError
from offby.keys.labels import MAX_CELLS, MAX_CLASSES, Label, sort_labels
from offby.metrics.class_measures import totals_of

Matrix = NDArray[Any]
Block = tuple[Sequence[Label], Sequence[Label], Matrix]  # its rows' labels, its columns', its cells


@dataclass(frozen=True)
class ConfusionCounts(Accumulator):
    """A matrix for each model. Its size does not grow with the rows."""

    labels: list[Label]  # in the order of the matrices, which means nothing
    declared: list[Label]
    matrices: list[Matrix]

    @classmethod
    def from_rows(cls, rows: Rows, before: ConfusionCounts | None) -> ConfusionCounts:
        pairs, (actual, *predicted), declared = rows.found
        blocks = [
            [([*actual.values()], [*own.values()], select_cells(pair, [*actual], [*own]))]
            for pair, own in zip(pairs, predicted, strict=True)
        ]
        return _assemble(declared, blocks)

    def merged(self, other: ConfusionCounts) -> ConfusionCounts:
        blocks = [
            [(self.labels, self.labels, mine), (other.labels, other.labels, theirs)]
            for mine, theirs in zip(self.matrices, other.matrices, strict=True)
        ]
        return _assemble(list(dict.fromkeys(self.declared + other.declared)), blocks)

    def ordered_labels(self) -> list[Label]:
        declared = set(self.declared)
        return [*self.declared, *sort_labels([v for v in self.labels if v not in declared])]

    def places_of(self, labels: Sequence[Label]) -> list[int]:
        """-1 for a label that is not here."""
        places = {label: at for at, label in enumerate(self.labels)}
        return [places.get(label, -1) for label in labels]

    def totals(self, labels: Sequence[Label]) -> Floats:
        """Hits, misses and false alarms; by model, and for these classes."""
        totals = np.stack(list(map(totals_of, self.matrices)), axis=1)
        return np.append(totals, np.zeros((3, len(self.matrices), 1)), 2)[
            ..., self.places_of(labels)
        ]


def _assemble(declared: list[Label], by_model: Sequence[Sequence[Block]]) -> ConfusionCounts:
    """Add up each model's blocks. Two of a block's rows or columns may have one label."""
    met = declared + [v for own in by_model for down, across, _ in own for v in (*down, *across)]
    spelt = {label: label for label in met} | {v: v for v in met if type(v) is int}  # 1, not True
    places, size = {label: at for at, label in enumerate(spelt)}, len(spelt)
    if size > MAX_CLASSES:
        raise InputError(f"There are {TOO_MANY}")
    if len(by_model) * size**2 > MAX_CELLS:
        raise InputError(
            f"{len(by_model)} models with {size:,} classes need more than {MAX_CELLS:,} cells, "
            "which is the limit. Choose fewer models with --model."
        )
    matrices = [np.zeros((size, size), blocks[0][2].dtype) for blocks in by_model]
    for matrix, blocks in zip(matrices, by_model, strict=True):
        for *labels, cells in blocks:
            down, across = ([places[label] for label in own] for own in labels)
            if down == across == list(range(size)):
                matrix += cells
            else:
                flat = np.array(down)[:, None] * size + across
                np.add.at(matrix.reshape(-1), flat.ravel(), cells.ravel())
    return ConfusionCounts(list(spelt.values()), declared, matrices)


def select_cells(matrix: Matrix, rows: list[int], columns: list[int]) -> Matrix:
    """These rows and columns in this order, without a copy where that is the matrix as it is."""
    for axis, wanted in enumerate((rows, columns)):
        if wanted != list(range(matrix.shape[axis])):
            matrix = matrix.take(wanted, axis)
    return matrix
