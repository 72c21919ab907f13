"""A random sample of all rows, which merges across pieces and partitions."""

from collections.abc import Iterable

import numpy as np
import polars as pl

ROWS = 20_000
LOT = "\0lot"  # the column of random numbers: the rows with the lowest are kept


def draw_rows(pieces: Iterable[pl.DataFrame], seed: int = 0) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    kept: list[pl.DataFrame] = []
    for piece in pieces:
        size = min(ROWS, piece.height)
        # The lowest lots of a piece, without drawing one for each of its rows.
        lots = random.exponential(size=size).cumsum() / max(1, piece.height)
        rows = piece[random.choice(piece.height, size, replace=False)]
        kept = [merge_samples([*kept, rows.with_columns(pl.Series(LOT, lots))])]
    return kept[0]


def merge_samples(samples: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(samples, how="vertical_relaxed").bottom_k(ROWS, by=LOT)
