"""A sample of the scored rows, with the columns that are to be scanned."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from offby.batch import Floats, Integers, Numbers
from offby.blocks import NUMPY_ROWS
from offby.engine.accumulator import Accumulator
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats
from offby.engine.top_rows import largest_places
from offby.keys.codes import Codes, encode_integers
from offby.threads import in_parallel, spans

_MOST, _MOST_EXTREME = 10_000, 200
_MOST_MODELS = 12
_GOLDEN = np.uint32(0x9E3779B9)  # its multiples spread evenly, and follow no calendar


class Draw(NamedTuple):
    """The rows with the lowest lots, in the order of those: the table's own order is lost."""

    lots: Numbers
    values: Floats  # the weights, the actual values, then the first models' predictions
    columns: pl.DataFrame

    def take(self, places: Integers) -> Draw:
        return Draw(self.lots[places], self.values[:, places], self.columns[places])


def join_draws(*draws: Draw) -> Draw:
    lots, values, columns = zip(*draws, strict=True)
    return Draw(np.hstack(lots), np.hstack(values), pl.concat(columns, how="vertical_relaxed"))


@dataclass(frozen=True)
class ScanSample(Accumulator):
    random: Draw
    extreme: Draw  # the largest misses, which show a rare column to follow the actual values
    whole: Rows | None = None  # all rows, if they are in memory and need no other screen
    codes: Mapping[str, Codes] = field(default_factory=dict)  # of both draws, where they are known

    @classmethod
    def from_rows(cls, is_whole: bool, rows: Rows, before: ScanSample | None) -> ScanSample:
        lots = np.arange(len(rows), dtype=np.uint32)
        lots += np.uint32(rows.before % 2**32)
        lots *= _GOLDEN
        random = np.flatnonzero(lots <= min(int(1.1 * 2**32 * _MOST / len(rows)), 2**32 - 1))
        random = random[np.argsort(lots[random])[:_MOST]]
        extreme, misses = _largest_misses(rows, random)
        places = np.append(random, extreme)
        weights = np.broadcast_to(1, len(rows)) if rows.w is None else rows.w
        given = (weights, rows.y, *rows.predicted[:_MOST_MODELS])
        values = np.array([own[places] for own in given], np.float64)

        coded = {
            name: rows.coded((name,)) for name in rows.roles.scan if name in rows.batch.key_codes
        }
        drawn = {name: codes.stored.take(places) for name, (codes, _) in coded.items()}
        cells = rows.keys([name for name in rows.roles.scan if name not in coded], places).to_dict()
        for name, (_, labels) in coded.items():  # which are clean already
            cells[name] = labels.to_series()[drawn[name].astype(np.uint32)]
        columns = pl.DataFrame({column: cells[column] for column in rows.roles.scan})
        first, rest = slice(len(random)), slice(len(random), None)
        return cls(
            Draw(lots[random], values[:, first], columns[first]),
            Draw(-misses, values[:, rest], columns[rest]),
            rows if is_whole else None,
            {name: encode_integers(own) for name, own in drawn.items()},
        )

    def merged(self, other: ScanSample) -> ScanSample:
        def lowest(most: int, *draws: Draw) -> Draw:
            both = join_draws(*draws)
            return both.take(np.argsort(both.lots, kind="stable")[:most])

        return ScanSample(
            lowest(_MOST, self.random, other.random),
            lowest(_MOST_EXTREME, self.extreme, other.extreme),
        )

    def with_extremes(self, rows: int) -> Draw:
        """For so many rows in all."""
        return join_draws(self.random, self.extreme) if rows > _MOST or self.codes else self.random


def _largest_misses(rows: Rows, sample: Integers) -> tuple[Integers, Floats]:
    """The places of the first model's largest weighted misses, and their sizes."""

    def sizes(some: slice | Integers) -> Floats:
        errors: Floats = as_floats(rows.y[some]) - rows.predicted[0][some]
        np.abs(errors, out=errors)
        return errors if rows.w is None else errors * rows.w[some]

    # Very likely, enough rows reach this.
    above = min(4 * _MOST_EXTREME * len(sample) // len(rows) + 8, len(sample))
    bar = np.partition(sizes(sample), -above)[-above]
    pieces = spans(len(rows), 2 * NUMPY_ROWS)
    found = np.concatenate(in_parallel(lambda s: np.flatnonzero(sizes(s) >= bar) + s.start, pieces))
    found = found[largest_places(sizes(found), _MOST_EXTREME)]
    return found, sizes(found)
