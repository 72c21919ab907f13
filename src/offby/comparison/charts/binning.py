"""Count rows into the bins that the charts draw."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offby.batch import Floats, Integers
from offby.comparison.charts.bins import (
    ERROR_SHIFT,
    MOST_ROWS_KEPT,
    ErrorSizes,
    Grid,
    ModelBins,
    Scale,
)
from offby.comparison.diagnosis.subject import Study, Subject
from offby.engine.accumulator import Accumulator
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.threads import in_parallel, spans

_BLOCK = 2**15
_HEAVY, _HEAVY_UNIT = 1e280, 2.0**100  # weights whose sums could overflow, and their unit

# Actual values, predictions and weights.
Block = tuple[Floats, Floats, Floats | float]


@dataclass(frozen=True)
class Bins(Accumulator):
    models: list[ModelBins]
    rows: Floats | None  # if there are few: the weights, the actual values, each model's values
    unit: float = 1.0  # of the weights. Charts show only their shares.

    def misses(self, model: int) -> ErrorSizes:
        """Row by row where the rows were kept."""
        if self.rows is None:
            return self.models[model].misses
        with np.errstate(over="ignore"):
            errors = np.abs(self.rows[1] - self.rows[2 + model])
        sizes, place = np.unique(errors, return_inverse=True)
        return ErrorSizes(sizes, sizes, np.bincount(place, self.rows[0]).astype(np.float64))

    def in_unit(self, unit: float) -> "Bins":
        factor, rows = self.unit / unit, self.rows
        parts = ((model.misses, model.even, model.logarithmic) for model in self.models)
        scaled: Any = ([replace(p, weights=p.weights * factor) for p in part] for part in parts)
        if rows is not None:
            rows = np.vstack([rows[0] * factor, rows[1:]])
        return Bins([ModelBins(*part) for part in scaled], rows, unit)

    def merged(self, other: "Bins") -> "Bins":
        """The bins of both sets of rows, whichever comes first. Neither changes."""
        if self.unit != other.unit:
            return self.in_unit(_HEAVY_UNIT).merged(other.in_unit(_HEAVY_UNIT))
        models = [
            ModelBins(
                _merge_misses(mine.misses, theirs.misses),
                _merge_grids(mine.even, theirs.even),
                _merge_grids(mine.logarithmic, theirs.logarithmic),
            )
            for mine, theirs in zip(self.models, other.models, strict=True)
        ]
        if self.rows is None or other.rows is None:
            return Bins(models, None, self.unit)
        rows = np.hstack([self.rows, other.rows])
        return Bins(models, rows if rows.shape[1] <= MOST_ROWS_KEPT else None, self.unit)


def bin_rows(subject: Subject) -> Study[Bins]:
    if subject.record.roles.kind != "number" or subject.record.is_pairwise:
        raise InputError("That chart is for predictions of numbers, on the same rows.")
    return Study(bins_of, lambda bins: bins)


def bins_of(rows: Rows, before: Bins | None = None) -> Bins:
    """The bins of at least one row."""
    unit = 1.0
    if rows.w is not None and float(rows.w.max()) > _HEAVY:
        unit = _HEAVY_UNIT
        rows = replace(rows, w=rows.w / unit)
    lowest, highest = float(rows.y.min()), float(rows.y.max())

    def bin_model(model: int) -> ModelBins:
        predicted = rows.predicted[model]
        low, high = min(lowest, float(predicted.min())), max(highest, float(predicted.max()))
        even = _count_cells(Scale(low, high, logarithmic=False), _cut_blocks(rows, model))
        logarithmic = _count_cells(Scale(low, high, logarithmic=True), _cut_blocks(rows, model))
        return ModelBins(_count_misses(_cut_blocks(rows, model)), even, logarithmic)

    models = in_parallel(bin_model, range(len(rows.predicted)))
    if len(rows) > MOST_ROWS_KEPT:
        return Bins(models, None, unit)
    weights = np.ones(len(rows)) if rows.w is None else rows.w
    return Bins(models, np.array([weights, rows.y, *rows.predicted], dtype=np.float64), unit)


def _cut_blocks(rows: Rows, model: int) -> Iterator[Block]:
    for span in spans(len(rows), _BLOCK):
        weights = 1.0 if rows.w is None else as_floats(rows.w[span])
        yield as_floats(rows.y[span]), as_floats(rows.predicted[model][span]), weights


def _count_cells(scale: Scale, blocks: Iterable[Block]) -> Grid:
    centres = scale.centres
    totals = np.zeros(len(centres) ** 2)
    for actual, predicted, weights in blocks:
        cells = scale.cell_of(actual)
        cells *= len(centres)
        cells += scale.cell_of(predicted)
        np.add.at(totals, cells, weights)
    occupied = np.flatnonzero(totals > 0)
    across, up = np.divmod(occupied, len(centres))
    return Grid(scale, centres[across], centres[up], totals[occupied])


def _merge_grids(*grids: Grid) -> Grid:
    low, high = min(g.scale.low for g in grids), max(g.scale.high for g in grids)
    blocks = [(grid.actual, grid.predicted, grid.weights) for grid in grids]
    return _count_cells(replace(grids[0].scale, low=low, high=high), blocks)


def _count_misses(blocks: Iterable[Block]) -> ErrorSizes:
    totals = np.zeros(2 ** (63 - ERROR_SHIFT))
    for actual, predicted, weights in blocks:
        errors = actual - predicted
        bits = np.abs(errors, out=errors).view(np.int64)
        bits += 2**ERROR_SHIFT - 1  # round up: a miss of exactly 2 is not "more than 2"
        bits >>= ERROR_SHIFT
        np.add.at(totals, bits, weights)
    occupied = np.flatnonzero(totals > 0)
    return ErrorSizes(_edge(np.maximum(occupied - 1, 0)), _edge(occupied), totals[occupied])


def _edge(bins: Integers) -> Floats:
    return (bins.astype(np.int64) << ERROR_SHIFT).view(np.float64)


def _merge_misses(*parts: ErrorSizes) -> ErrorSizes:
    return _count_misses((part.up_to, np.zeros(1), part.weights) for part in parts)
