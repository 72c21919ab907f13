"""The rows themselves, held for the few metrics that sums cannot give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from offby.batch import Floats, Integers, Numbers
from offby.engine.accumulator import Accumulator
from offby.engine.order.statistics import order_statistic, order_statistic_by_segment
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.keys.codes import Codes, unite_labels
from offby.metrics.metric import OrderStatistic

if TYPE_CHECKING:
    import polars as pl

MOST_VALUES = 2 * 10**8  # gathered from several batches; one batch is in memory already


class _Piece(NamedTuple):
    y: Numbers
    predicted: Sequence[Numbers]
    w: Numbers | None
    segments: tuple[Codes, pl.DataFrame] | None
    source: Rows | None  # for the rows' numbers and keys, where those are wanted


@dataclass(frozen=True)
class KeptRows(Accumulator):
    pieces: list[_Piece]
    wanted_for: str

    @classmethod
    def from_rows(cls, wanted_for: str, named: bool, rows: Rows, before: Self | None) -> KeptRows:
        """With `named`, each row's number and keys are kept too."""
        segments = rows.coded(rows.roles.by) if rows.roles.by else None
        piece = _Piece(rows.y, rows.predicted, rows.w, segments, rows if named else None)
        return cls([piece], wanted_for)

    def merged(self, other: KeptRows) -> KeptRows:
        pieces = self.pieces + other.pieces
        if sum(len(own.y) * (len(own.predicted) + 1) for own in pieces) > MOST_VALUES:
            raise InputError(
                f"{self.wanted_for} cannot come from sums, and this input has more than the "
                f"{MOST_VALUES:,} values that offby will hold. Use other metrics, or fewer rows."
            )
        return KeptRows(pieces, self.wanted_for)

    def joined(self) -> tuple[Numbers, Sequence[Numbers], Numbers | None]:
        """The actual values, each model's predictions, and the weights."""
        pieces = self.pieces
        if len(pieces) == 1:
            return pieces[0].y, pieces[0].predicted, pieces[0].w
        y, *predicted = map(
            np.concatenate, zip(*([k.y, *k.predicted] for k in pieces), strict=True)
        )
        weights = [own.w for own in pieces if own.w is not None]
        return y, predicted, np.concatenate(weights) if weights else None

    def numbers(self) -> Integers:
        sources = [own.source for own in self.pieces if own.source is not None]
        return np.concatenate([rows.numbers(np.arange(len(rows))) for rows in sources])

    def keys(self, columns: Sequence[str], place: int) -> tuple[Any, ...]:
        """Of the row at this place among all that were kept."""
        for own in self.pieces:
            if place < len(own.y):
                break
            place -= len(own.y)
        assert own.source is not None
        return own.source.keys(columns, np.array([place])).row(0)

    def overall(self, statistic: OrderStatistic) -> Floats:
        """The statistic for each model, as a column."""
        y, predicted, w = self.joined()
        return np.array([[order_statistic(statistic, y, p, w)] for p in predicted])

    def by_segment(self, statistic: OrderStatistic, labels: pl.DataFrame) -> Floats:
        """The statistic for each model and each of these segments."""
        coded = [own.segments for own in self.pieces if own.segments]
        _, (wanted, *places) = unite_labels([labels, *(own for _, own in coded)])
        position = np.argsort(wanted).astype(np.min_scalar_type(len(labels)))
        segment = np.concatenate(
            [position[at][codes.of_row] for at, (codes, _) in zip(places, coded, strict=True)]
        )
        order, sizes = np.argsort(segment, kind="stable"), np.bincount(segment)
        y, predicted, w = self.joined()
        y, w = as_floats(y[order]), w if w is None else as_floats(w[order])
        by_model = (as_floats(p[order]) for p in predicted)
        return np.array([order_statistic_by_segment(statistic, y, p, w, sizes) for p in by_model])
