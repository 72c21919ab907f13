"""A few thousand evenly spaced rows, for judging whether a model is on the wrong scale."""

from dataclasses import dataclass

import numpy as np

from offby.batch import Floats
from offby.engine.accumulator import Accumulator
from offby.engine.rows import Rows

_MOST = 6000
_THINNING = 3  # odd, so that series of an even length are not all met at the same step


@dataclass(frozen=True)
class SpacedRows(Accumulator):
    values: Floats  # the weights, the actual values, then each model's predictions
    step: int

    @classmethod
    def from_rows(cls, rows: Rows, before: "SpacedRows | None") -> "SpacedRows":
        step = _step_for(len(rows))
        weights = np.broadcast_to(1, len(rows)) if rows.w is None else rows.w
        columns = [column[::step] for column in (weights, rows.y, *rows.predicted)]
        return cls(np.array(columns, dtype=np.float64), step)

    def merged(self, other: "SpacedRows") -> "SpacedRows":
        step = max(self.step, other.step)
        values = np.hstack([part.values[:, :: step // part.step] for part in (self, other)])
        further = _step_for(values.shape[1])
        return SpacedRows(values[:, ::further], step * further)


def _step_for(length: int) -> int:
    step = 1
    while length > _MOST * step:
        step *= _THINNING
    return step
