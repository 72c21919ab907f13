"""Put segments, clusters and time points in an order that the rows' order cannot affect."""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from offby.batch import Grouping, Integers
from offby.engine.moments.cells import Cells, points_in_time, sum_cells
from offby.engine.moments.segments import Segments
from offby.errors import InputError
from offby.keys.codes import Indexes

if TYPE_CHECKING:
    import polars as pl


def sort_segments(segments: Segments) -> Segments:
    """Segments sorted by label, with each time cell's unit being its rank in time.

    Times within a day also get cells for their calendar days.
    Guessed dates that cannot be put in order keep their labels, and are tested as clusters.
    """
    cells = dict(segments.cells)
    for grouping, own in segments.cells.items():
        if own.labels is not None:
            try:
                points = [points_in_time(grouping, column) for column in own.labels]
                ranks = _rank_points(points)[own.unit]
            except InputError:
                if grouping.kind == "time":
                    raise
                continue
            cells[grouping] = sum_cells(Cells(own.segment, ranks, None, own.sums))
            if grouping.kind != "period" and (days := _rank_days(points[0])) is not None:
                day_cells = Cells(own.segment, days[own.unit], None, own.sums)
                cells[Grouping("day", grouping.columns)] = sum_cells(day_cells)
    if segments.labels is None:
        return replace(segments, cells=cells)
    order = order_of(segments.labels)
    if (np.diff(order) > 0).all():
        return replace(segments, cells=cells)
    place = np.argsort(order)
    return replace(
        segments,
        labels=segments.labels[order],
        sums=segments.sums[:, order],
        pivots=segments.pivots[:, order],
        largest=None if segments.largest is None else segments.largest[:, order],
        worst=segments.worst[:, order],
        worst_rows=segments.worst_rows[:, order],
        cells={kind: replace(own, segment=place[own.segment]) for kind, own in cells.items()},
    )


def time_ranks(grouping: Grouping, labels: pl.DataFrame) -> Indexes:
    """Of a column of times, or of a year and a month. Rows with none come first, together."""
    return _rank_points([points_in_time(grouping, column) for column in labels])


def _rank_points(columns: list[pl.Series]) -> Indexes:
    from offby.keys.times import time_order

    ranks = [time_order(points, points.name) + 1 for points in columns]
    return ranks[0] if len(ranks) == 1 else np.argsort(np.lexsort(ranks[::-1]))


def _rank_days(points: pl.Series) -> Indexes | None:
    """Rank the calendar days. Return None unless times share a day, and span 24 hours or more."""
    import polars as pl

    if points.dtype != pl.Datetime or not points.count():
        return None
    days = points.dt.date()
    span: Any = points.max() - points.min()  # type: ignore[operator]
    if span < timedelta(days=1) or days.n_unique() == points.n_unique():
        return None
    return _rank_points([days])


def order_of(labels: pl.DataFrame) -> Integers:
    """Numbers that were read as text sort as numbers, and a missing label comes last."""
    import polars as pl

    keys = []
    for column in labels:
        if column.dtype == pl.String:
            keys.append(column.cast(pl.Float64, strict=False))
        keys.append(column)
    frame = pl.DataFrame({str(index): key for index, key in enumerate(keys)})
    order = frame.select(pl.arg_sort_by(frame.columns, nulls_last=True))
    return order.to_series().to_numpy().astype(np.intp)
