"""Keep the rows that count and that no model lacks. Every task drops rows here."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from offby.engine.bad_cells import Mask, counting_rows
from offby.engine.left_out import EXAMPLES, LeftOut
from offby.engine.rows import Rows


class Gaps(NamedTuple):
    no_actual: Mask
    lacking: list[Mask]  # for each model, the rows that lack any of its outputs
    remarks: LeftOut  # what else the screen can tell about those rows


class Screen(ABC):
    """Knows one kind of prediction: which of its values are missing, and which are refused."""

    @abstractmethod
    def examine(self, rows: Rows) -> tuple[Rows, Gaps | None]:
        """The rows, ready for the accumulators if they have no gaps."""

    def functions(self) -> list[object]:
        """The user's own functions in it. Two copies of one would not be equal."""
        return []


def screen_rows(screen: Screen, rows: Rows) -> tuple[Rows, LeftOut]:
    read = len(rows)
    if (counting := counting_rows(rows.w, rows.locate)) is not None:
        rows = rows.take(np.flatnonzero(counting))
    zero_weight = read - len(rows)
    rows, gaps = screen.examine(rows) if len(rows) else (rows, None)
    if gaps is None:
        return rows, LeftOut(zero_weight)

    is_incomplete = gaps.no_actual.copy()
    for mask in gaps.lacking:
        is_incomplete |= mask
    incomplete = np.flatnonzero(is_incomplete)
    lost = incomplete[~gaps.no_actual[incomplete]]
    left_out = replace(
        gaps.remarks,
        zero_weight=zero_weight,
        no_actual=len(incomplete) - len(lost),
        no_prediction=len(lost),
        lacked=np.array([np.count_nonzero(mask[lost]) for mask in gaps.lacking]),
        examples=rows.numbers(incomplete[:EXAMPLES]).tolist(),
    )
    rows = replace(rows.take(np.flatnonzero(~is_incomplete)), incomplete=rows.in_batch(incomplete))
    return screen.examine(rows)[0] if len(rows) else rows, left_out
