"""Find totals that no label marks, as in a pivot table, from arithmetic alone.

Such rows are never skipped. The table is rejected if its rows divide, without remainder, into
blocks that each start or end with their own sum, and a coincidence is improbable.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from offby.batch import Floats

_MAX_COINCIDENCE_PROBABILITY = 0.004
_MAX_LEVELS = 3  # under n levels of subtotals, the rows of a block add up to n times its total
_MAX_ROUNDING_FRACTION = 0.005
_MAX_DECIMALS = 6
_MAX_COMPARED_COLUMNS = 20
_MAX_UNINFORMATIVE_BLOCKS = 20


@dataclass(frozen=True)
class Block:
    total_index: int
    member_indices: NDArray[np.intp]
    is_informative: bool = True  # false for rows that merely equal their neighbours


def find_unlabelled_total(numbers: Floats, is_complete: bool) -> Block | None:
    """Return a block whose total is the sum of its members in two columns, if all rows are in one.

    The first column of `numbers` holds the actual values. Unless `is_complete`, more rows follow.
    """
    numbers = np.where(np.isfinite(numbers), numbers, 0)
    with np.errstate(all="ignore"):
        if not _may_start_with_block(numbers[:, 0]):
            return None
        for column in range(1, min(numbers.shape[1], _MAX_COMPARED_COLUMNS)):
            indices = np.flatnonzero((numbers[:, 0] != 0) | (numbers[:, column] != 0))
            if len(indices) < 4:
                continue
            rows = numbers[:, [0, column]][indices]
            sums = _CumulativeSums(rows)
            for blocks in sums.list_partitions(is_complete):
                if _estimate_coincidence(sums, blocks) < _MAX_COINCIDENCE_PROBABILITY:
                    block = next(block for block in blocks if block.is_informative)
                    return Block(int(indices[block.total_index]), indices[block.member_indices])
    return None


def _may_start_with_block(actual: Floats) -> bool:
    """Rule out most tables from their actual values alone."""
    values = actual[actual != 0]
    if len(values) < 3 or values.min() == values.max():
        return False
    sums = values.cumsum()
    level_counts = np.arange(1, _MAX_LEVELS + 1)[:, None]
    ratios = np.concatenate([(sums[1:] - values[0]) / values[0], sums[:-1] / values[1:]])
    return bool((np.abs(ratios / level_counts - 1) < 1.1 * _MAX_ROUNDING_FRACTION).any())


class _CumulativeSums:
    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self._sums = np.vstack([np.zeros(2), rows.cumsum(axis=0)])
        self.rounding_unit = _find_rounding_unit(rows)

    def list_partitions(self, is_complete: bool) -> Iterator[list[Block]]:
        for is_total_first in (True, False):
            for level_count in range(1, _MAX_LEVELS + 1):
                blocks = []
                start = 0
                while block := self._find_block(start, is_total_first, level_count):
                    blocks.append(block)
                    start += len(block.member_indices) + 1
                    if len(blocks) == _MAX_UNINFORMATIVE_BLOCKS and not any(
                        block.is_informative for block in blocks
                    ):
                        break
                # The last block of an incomplete table may be cut off.
                if start == len(self.rows) or (not is_complete and 2 * start > len(self.rows)):
                    yield blocks

    def compute_tolerance(self, totals: Floats, member_counts: Floats | int) -> Floats:
        rounding = 0.5 * self.rounding_unit * np.sqrt(member_counts + 1)
        size = np.abs(totals)
        return np.asarray(np.minimum(rounding, _MAX_ROUNDING_FRACTION * size) + 1e-9 * size)

    def _find_block(self, start: int, is_total_first: bool, level_count: int) -> Block | None:
        """Return the shortest block that begins at row `start`."""
        if start + 1 >= len(self.rows):
            return None
        if is_total_first:
            totals = self.rows[start : start + 1]
            member_sums = self._sums[start + 2 :] - self._sums[start + 1]
        else:
            totals = self.rows[start + 1 :]
            member_sums = self._sums[start + 1 : -1] - self._sums[start]
        member_counts = np.arange(1.0, len(member_sums) + 1)[:, None]
        tolerance = self.compute_tolerance(totals, member_counts)
        is_equal = np.abs(member_sums / level_count - totals) <= tolerance
        matches = np.flatnonzero(is_equal[:, 0] & is_equal[:, 1])
        if not len(matches):
            return None
        last = start + int(matches[0]) + 1
        if level_count > 1:  # then the members must start with a block of their own
            inner = self._find_block(start + is_total_first, is_total_first, level_count - 1)
            if inner is None or len(inner.member_indices) >= last - start:
                return None
        total_index = start if is_total_first else last
        members = np.arange(start + 1, last + 1) if is_total_first else np.arange(start, last)
        # The smallest of several terms is at most half their sum.
        has_small_member = np.abs(self.rows[members, 0]).min() < 0.6 * abs(
            self.rows[total_index, 0]
        )
        return Block(total_index, members, len(members) > level_count and bool(has_small_member))


def _find_rounding_unit(rows: Floats) -> float:
    """Return the place value of the last decimal that any value has."""
    for decimals in range(_MAX_DECIMALS):
        if np.array_equal(np.round(rows, decimals), rows):
            return 0.1**decimals
    return 0.1**_MAX_DECIMALS


def _estimate_coincidence(sums: _CumulativeSums, blocks: list[Block]) -> float:
    """Estimate the probability that ordinary rows add up as these blocks do.

    The actual value must hit its sum, and so must the error, each among the multiples of the step
    that the values show. A row also outweighs k others of one sign about once in 2**k times.
    """
    if len(blocks) == 1 and len(blocks[0].member_indices) < 3:
        return 1
    series = np.array([sums.rows[:, 0], sums.rows[:, 1] - sums.rows[:, 0]])
    multiples = np.round(np.abs(series) / sums.rounding_unit).clip(max=2**62).astype(np.int64)
    steps = np.maximum(np.gcd.reduce(multiples, axis=1), 1) * sums.rounding_unit
    probability = 1.0
    # Equal blocks are one piece of evidence.
    for block in {tuple(sums.rows[block.total_index]): block for block in blocks}.values():
        if not block.is_informative:
            continue
        members = sums.rows[block.member_indices]
        total = sums.rows[block.total_index]
        tolerance = sums.compute_tolerance(total[:1], len(members))
        spans = np.ptp(series[:, [block.total_index, *block.member_indices]], axis=1)
        probability *= np.prod(1 / (1 + spans / np.maximum(steps, 2 * tolerance)))
        if (members[:, 0] * total[0] >= 0).all():
            probability *= 0.5 ** np.count_nonzero(members[:, 0])
        else:  # values of both signs cancel, so a sum that is as small as one row is no surprise
            probability = min(1.0, probability * 10)
    return float(probability)
