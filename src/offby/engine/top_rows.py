"""The rows on which a model's loss, or its excess over another model's, is largest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from offby.batch import Floats, Integers
from offby.blocks import BLOCK, LANES, NUMPY_ROWS, STRIPE
from offby.engine.accumulator import Accumulator, Renumbering
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats
from offby.metrics.metric import WIDE
from offby.metrics.terms import SQUARED_ERROR, Term
from offby.threads import in_parallel, spans

KEPT = 100

Candidates = tuple[Integers, Floats]  # places in the batch, ascending among equals, and sizes


@dataclass(frozen=True)
class Ranking:
    model: int
    other: int | None = None
    loss: Term = SQUARED_ERROR


class TopRow(NamedTuple):
    size: Any  # the weighted loss or excess: a float, or a Decimal where that would not hold it
    row: int
    actual: float
    predicted: float
    weight: float
    other_predicted: float  # by the ranking's other model, or again by its own
    keys: tuple[Any, ...]


@dataclass(frozen=True)
class TopRows(Accumulator):
    by_ranking: dict[Ranking, list[TopRow]]  # largest first

    @classmethod
    def from_rows(cls, rankings: Sequence[Ranking], rows: Rows, before: TopRows | None) -> TopRows:
        return cls(_top_rows(rows, rankings, before.by_ranking if before else {}))

    def merged(self, other: TopRows) -> TopRows:
        return TopRows(
            {key: _merged(own, other.by_ranking[key]) for key, own in self.by_ranking.items()}
        )

    def renumbered(self, number: Renumbering) -> TopRows:
        rankings = self.by_ranking.items()
        return TopRows({key: [t._replace(row=number(t.row)) for t in own] for key, own in rankings})


def fewest_deciding_rows(excess: Any, rest: Any, other: Any) -> int | None:
    """How many rows a model must be spared to have less squared error than another.

    `excess` holds its largest excesses over the other, largest first, and `rest` is the sum of its
    excess on all further rows. `other` is the other's squared error. Floats or Decimals will do.
    """
    # Summed from the small end, since the total less a huge row would lose the small ones.
    left = np.append(np.cumsum(excess[:0:-1])[::-1], 0) + rest
    beating = np.flatnonzero(left < -other / 10**12)  # to beat it, not to tie by rounding
    return int(beating[0]) + 1 if len(beating) else None


def _top_rows(
    rows: Rows, rankings: Sequence[Ranking], so_far: Mapping[Ranking, list[TopRow]]
) -> dict[Ranking, list[TopRow]]:
    """The batch's rows that may belong among those `so_far`."""
    if not rankings:
        return {}
    peaks = {Ranking(m): own for m, own in rows.found.peaks.items() if Ranking(m) in rankings}
    keys = rows.roles.keys
    plain = (rows.unit, rows.weight_unit) == (1, 1)
    bars = {
        ranking: float(top[-1].size) if plain and len(top) == KEPT else -np.inf
        for ranking in rankings
        for top in [so_far.get(ranking, [])]
    }
    peaked = list(peaks) if plain else []
    under_peaks = in_parallel(lambda r: [_under_peaks(rows, r, peaks[r], bars[r])], peaked)
    found = dict(zip(peaked, under_peaks, strict=True))
    rest = {ranking: bar for ranking, bar in bars.items() if ranking not in found}
    if rest:
        size = max(NUMPY_ROWS, min(4 * STRIPE, len(rows) // 2 + 1))
        stripes = in_parallel(lambda own: _candidates(rows, rest, own), spans(len(rows), size))
        found |= {ranking: [stripe[ranking] for stripe in stripes] for ranking in rest}
    chosen = [_largest(found[ranking]) for ranking in rankings]
    everywhere = np.concatenate([places for places, _ in chosen])
    labels = iter(
        rows.keys(keys, everywhere).rows() if keys and len(everywhere) else [()] * len(everywhere)
    )
    tops = {}
    for ranking, (places, values) in zip(rankings, chosen, strict=True):
        sizes: list[Any] = values.tolist()
        if not plain:
            with localcontext(WIDE):
                unit = Decimal(rows.unit) ** ranking.loss.degree * Decimal(rows.weight_unit)
                sizes = [Decimal(size) * unit for size in sizes]
        columns = [rows.y[places], rows.predicted[ranking.model][places]]
        columns.append(np.ones(len(places)) if rows.w is None else rows.w[places])
        columns.append(
            columns[1] if ranking.other is None else rows.predicted[ranking.other][places]
        )
        numbers = (as_floats(column).tolist() for column in columns)
        tops[ranking] = list(map(TopRow, sizes, rows.numbers(places).tolist(), *numbers, labels))
    return tops


def _merged(first: list[TopRow], second: list[TopRow]) -> list[TopRow]:
    if not second:
        return first
    by_row = sorted(first + second, key=attrgetter("row"))
    return sorted(by_row, key=attrgetter("size"), reverse=True)[:KEPT]


def _under_peaks(rows: Rows, ranking: Ranking, peaks: Floats, bar: float) -> Candidates:
    """Look only at the lanes of blocks whose largest loss is among the largest."""
    peaks = peaks.ravel()
    if np.count_nonzero(peaks > bar) > KEPT:
        bar = max(bar, np.partition(peaks, -KEPT)[-KEPT])
    tied = np.flatnonzero(peaks == bar)
    if len(tied) > KEPT:  # earlier rows win ties, so later blocks do not matter
        tied = tied[tied // LANES <= tied[KEPT] // LANES]
    blocks, lanes = np.divmod(np.concatenate([np.flatnonzero(peaks > bar), tied]), LANES)
    places = ((blocks * BLOCK + lanes)[:, None] + np.arange(0, BLOCK, LANES)).ravel()
    places = places[places < len(rows)]
    if not len(places):
        return places, np.empty(0)
    sizes = _sizes(rows, ranking, places)
    reaching = np.flatnonzero(sizes >= bar)
    reaching = reaching[np.argsort(places[reaching])]
    return places[reaching], sizes[reaching]


def _candidates(rows: Rows, bars: dict[Ranking, float], stripe: slice) -> dict[Ranking, Candidates]:
    found = {}
    for ranking, bar in bars.items():
        pieces = []
        for start in range(stripe.start, stripe.stop, NUMPY_ROWS):
            sizes = _sizes(rows, ranking, slice(start, min(start + NUMPY_ROWS, stripe.stop)))
            beating = sizes > bar
            if np.count_nonzero(beating) > 2 * KEPT:
                bar = np.partition(sizes, -KEPT)[-KEPT]
                beating = sizes >= bar
            places = np.flatnonzero(beating)
            pieces.append((places + start, sizes[places]))
        found[ranking] = _largest(pieces)
    return found


def _sizes(rows: Rows, ranking: Ranking, some: Any) -> Floats:
    sizes = rows.losses(ranking.loss, ranking.model, some)
    if ranking.other is not None:
        sizes -= rows.losses(ranking.loss, ranking.other, some)
    if (weights := rows.weights(some)) is not None:
        sizes *= weights
    return sizes


def _largest(pieces: Sequence[Candidates]) -> Candidates:
    """The largest candidates, in order. Among equals the earlier row comes first."""
    places, sizes = (np.concatenate(part) for part in zip(*pieces, strict=True))
    order = largest_places(sizes, KEPT)
    return places[order], sizes[order]


def largest_places(values: Floats, amount: int) -> Integers:
    """Of the largest values, largest first, and the earliest first among equals."""
    if len(values) <= 4 * amount:
        return np.argsort(-values, kind="stable")[:amount]
    bar = np.partition(values, -amount)[-amount]
    above = np.flatnonzero(values > bar)
    chosen = np.concatenate([above, np.flatnonzero(values == bar)[: amount - len(above)]])
    return chosen[np.argsort(-values[chosen], kind="stable")]
