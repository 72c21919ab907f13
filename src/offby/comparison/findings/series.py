"""The sums of each series, for the findings that name one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from offby.batch import Floats, Grouping
from offby.comparison.findings.facts import Facts
from offby.engine.moments.cells import Cells, sum_cells
from offby.engine.moments.layout import Layout
from offby.keys.hashing import hash_keys
from offby.metrics.terms import Term


@dataclass(frozen=True)
class SeriesSums:
    grouping: Grouping
    layout: Layout
    cells: Cells

    @property
    def weights(self) -> Floats:
        weights: Floats = self.cells.sums[self.layout.weight]
        return weights

    def of(self, term: Term) -> Floats:
        """By model and series, in the tally's own unit."""
        return self.cells.sums[self.layout.columns[term]]

    def labels(self, facts: Facts, places: list[int]) -> list[dict[str, Any]]:
        """A series is summed under its hash. One that matters is among some model's worst rows."""
        import polars as pl

        columns = self.grouping.columns
        known = list({tuple(r.keys[n] for n in columns) for rows in facts.worst_rows for r in rows})
        frame = pl.DataFrame(known, list(columns), orient="row", infer_schema_length=None)
        by_hash = dict(zip(hash_keys(frame).tolist(), known, strict=True))
        found = (by_hash.get(int(self.cells.unit[at])) for at in places)
        return [dict(zip(columns, own, strict=True)) for own in found if own]


def sums_by_series(facts: Facts) -> SeriesSums | None:
    """None without series, or with so many that they were summed in buckets."""
    pooled, dependence = facts.tables.pooled, facts.testing.dependence
    if pooled is None or dependence is None:
        return None
    for grouping in (*dependence.tested, *dependence.conditioned):
        cells = pooled.segments.cells[grouping]
        if grouping.kind in ("cluster", "entity") and cells.shift is None:
            series = SeriesSums(grouping, pooled.layout, sum_cells(cells))
            return series if np.isfinite(series.cells.sums).all() else None
    return None
