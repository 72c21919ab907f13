"""The rows of a batch that still count, and the way back to their numbers and keys."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from offby.batch import LABEL, VALUE, Batch, Column, Floats, Integers, Numbers, Roles
from offby.engine.sums.lanes import Scales, as_floats, cut_scales, row_losses
from offby.keys.codes import Codes, cross_codes, encode_integers, encode_keys, join_equal_labels
from offby.metrics.terms import Term
from offby.threads import take_in_parallel

if TYPE_CHECKING:
    import polars as pl


@dataclass
class Rows:
    batch: Batch
    roles: Roles
    y: Column
    outputs: Sequence[Mapping[Any, Column]]  # of each model
    w: Numbers | None
    scales: Scales
    before: int  # how many rows counted in earlier batches
    compiled: bool  # whether the job repays compiled loops
    kept: Integers | None = None  # their places in the batch, if some rows were left out
    incomplete: Integers | None = None  # the places of those left out for a missing value
    # Powers of two that bring extreme data near 1, so that squares of squares fit a float.
    unit: float = 1.0
    weight_unit: float = 1.0
    # The outputs for scores within segments, where those differ, as a row's influence on F1 does.
    segment_outputs: Sequence[Mapping[Any, Column]] | None = None
    quantiles: Sequence[OnDemand] = ()  # of each model, with a line for each level that is scored
    worked_out: Any = None  # the scores behind those outputs
    found: Any = None  # what the screen worked out on its way, for the accumulators
    _coded: dict[tuple[str, ...], tuple[Codes, pl.DataFrame]] = field(
        default_factory=dict, init=False
    )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def predicted(self) -> list[Column]:
        """The one output of each model."""
        return [own[VALUE if VALUE in own else LABEL] for own in self.outputs]

    def losses(self, term: Term, model: int, rows: slice | Integers) -> Floats:
        """A model's term on some rows, without weights, in the unit of these rows."""
        if output := term.first.output:
            return np.array(self.outputs[model][output][rows], np.float64)
        y, p = as_floats(self.y[rows]), as_floats(self.outputs[model][VALUE][rows])
        return row_losses(term, y, p, cut_scales(self.scales, rows), self.unit)

    def with_outputs(self, outputs: Sequence[Mapping[Any, Column]]) -> Self:
        """The same rows for other models. The codes of their keys are shared."""
        rows = copy(self)
        rows.outputs = outputs
        return rows

    def take(self, places: Integers) -> Self:
        columns = [self.y, *(values for own in self.outputs for values in own.values())]
        taken = (take_in_parallel(values, places) for values in columns)
        return replace(
            self,
            y=next(taken),
            outputs=[{output: next(taken) for output in own} for own in self.outputs],
            w=None if self.w is None else self.w[places],
            scales=cut_scales(self.scales, places),
            kept=self.in_batch(places),
        )

    def in_batch(self, rows: Integers) -> Integers:
        return rows if self.kept is None else self.kept[rows]

    def numbers(self, rows: Any) -> Any:
        """The row numbers that the user knows these rows by."""
        places, first = self.in_batch(rows), self.batch.rows
        return first[places] if isinstance(first, np.ndarray) else places + first

    def locate(self, row: int, column: int) -> str:
        """Name a cell. Column 0 is the actual value, then come the models, and -1 is the weight."""
        names = (self.roles.actual, *self.roles.models, self.roles.weight or "weight")
        return self.batch.where(int(self.numbers(row)), names[column])

    def keys(self, columns: Sequence[str], rows: Integers) -> pl.DataFrame:
        from offby.keys.cleaning import clean_keys, take_rows

        assert self.batch.keys is not None
        return clean_keys(take_rows(self.batch.keys, columns, self.in_batch(rows)))

    def raw_keys(self, columns: Sequence[str]) -> pl.DataFrame:
        assert self.batch.keys is not None
        keys = self.batch.keys[list(columns)]
        return keys if self.kept is None else keys[self.kept]

    def coded(self, columns: tuple[str, ...]) -> tuple[Codes, pl.DataFrame]:
        """Each row's code for these key columns, and each code's labels."""
        if columns not in self._coded:
            self._coded[columns] = self._encode(columns)
        return self._coded[columns]

    def _encode(self, columns: tuple[str, ...]) -> tuple[Codes, pl.DataFrame]:
        assert self.batch.keys is not None
        keys, known = self.batch.keys, self.batch.key_codes
        codes = reduce(cross_codes, (known.get(n) or encode_keys(keys[[n]]) for n in columns))
        if self.kept is not None:
            codes = encode_integers(codes.stored[self.kept])
        labels = self.keys(columns, codes.example)
        if all(dtype.is_integer() or dtype.is_temporal() for dtype in labels.dtypes):
            return codes, labels
        return join_equal_labels(codes, labels)  # cleaning may have made some equal

    def weights(self, rows: slice | Integers) -> Floats | None:
        if self.w is None:
            return None
        weights = as_floats(self.w[rows])
        return weights if self.weight_unit == 1 else weights / self.weight_unit


@dataclass(frozen=True)
class OnDemand:
    """An output that is worked out for the rows that are asked for, and never held whole."""

    work: Callable[[Any], Any]

    def __getitem__(self, rows: Any) -> Any:
        return self.work(rows)


def all_rows(batch: Batch, roles: Roles, before: int = 0, compiled: bool = False) -> Rows:
    naive = {"naive_mae": batch.naive_mae, "naive_rmse": batch.naive_rmse}
    scales = {name: scale for name, scale in naive.items() if scale is not None}
    return Rows(batch, roles, batch.actual, batch.predicted, batch.weight, scales, before, compiled)
