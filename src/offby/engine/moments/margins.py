"""Sum the segments of many columns at once: by their combinations, and then across the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from offby.batch import Floats
from offby.engine.moments.layout import Layout
from offby.engine.moments.products import add_products
from offby.engine.moments.segments import Segments, check_size, number_worst_rows
from offby.engine.moments.targets import Target
from offby.engine.rows import Rows
from offby.keys.codes import Codes, JointCodes

if TYPE_CHECKING:
    import polars as pl

_MOST_SUMS = 2**15  # of one set of combinations, so that they stay in cache
_FEWEST_ROWS = 16  # for each combination


def segments_of_each(
    layout: Layout, rows: Rows, columns: Sequence[tuple[Codes, pl.DataFrame]]
) -> list[Segments]:
    """Each column's segments, with no cells. The layout must have only plain sums and products."""
    assert not layout.centred and layout.largest is None
    check_size(layout, max(len(codes) for codes, _ in columns))
    most = min(_MOST_SUMS // len(layout.slots), len(rows) // _FEWEST_ROWS)
    joints = list(_pack([codes for codes, _ in columns], most))
    targets = [Target(joint, len(layout.slots)) for joint in joints]
    targets += [Target(codes, 0, has_worst=True) for codes, _ in columns]
    found = add_products(layout, rows, np.empty((0, 1)), targets)
    sums = (own for at, joint in enumerate(joints) for own in _margins(joint, found[at].sums))
    return [
        Segments(
            labels=labels,
            sums=own,
            pivots=np.empty((0, len(labels))),
            largest=None,
            worst=alone.worst,
            worst_rows=number_worst_rows(rows, alone.worst_places),
            cells={},
            unit=rows.unit,
            weight_unit=rows.weight_unit,
        )
        for own, alone, (_, labels) in zip(sums, found[len(joints) :], columns, strict=True)
    ]


def _pack(columns: Sequence[Codes], most: int) -> Iterator[JointCodes]:
    joint = JointCodes(columns[:1])
    for codes in columns[1:]:
        if len(joint) * len(codes) > most:
            yield joint
            joint = JointCodes([])
        joint = JointCodes([*joint.parts, codes])
    yield joint


def _margins(joint: JointCodes, sums: Floats) -> Iterator[Floats]:
    for codes in joint.parts:
        table = sums.reshape(len(sums), len(codes), -1)
        yield table.sum(axis=2)
        sums = table.sum(axis=1)
