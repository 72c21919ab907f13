"""Reject rows that repeat a unique key, in whichever partitions they are."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from offby.distributed.partition import PartitionTable, final_numbering, provisional_start
from offby.distributed.table import ClusterTable
from offby.distributed.work import PartitionFold
from offby.files.table import Chunk, Table
from offby.inputs.hash_store import Hashes, find_repeated
from offby.layouts.repeats import KeyOrder, read_keys_and_values, split_keys
from offby.layouts.unique_key import KeyRows, UniqueKey, limit_candidates, select_candidates

MAX_TALLY_HASHES = 100_000


@dataclass
class KeySummary:
    """What the scoring pass learns about keys. For a small or sorted frame it spares a shuffle."""

    order: KeyOrder = field(default_factory=KeyOrder)
    hashes: list[Hashes] | None = field(default_factory=list)  # None past MAX_TALLY_HASHES

    def observe_chunks(
        self, table: Table, chunks: Iterable[Chunk], key: UniqueKey
    ) -> Iterator[Chunk]:
        for chunk in chunks:
            self.order = self.order.merge_with(KeyOrder.from_chunk(chunk, key))
            for part in split_keys(table, [chunk], key):  # which rejects missing ids
                if self.hashes is not None:
                    self.hashes = _limit_hashes([*self.hashes, part.hash_keys()])
            yield chunk

    def merge_with(self, later: KeySummary) -> KeySummary:
        order = self.order.merge_with(later.order)
        if self.hashes is None or later.hashes is None:
            return KeySummary(order, None)
        return KeySummary(order, _limit_hashes(self.hashes + later.hashes))


def validate_unique(table: ClusterTable, key: UniqueKey, summary: KeySummary) -> None:
    if summary.order.is_increasing:
        return
    if summary.hashes is None:
        repeated = table.find_repeated_hashes(key.columns, partial(_hash_partition, key))
    else:
        repeated = find_repeated(np.concatenate([np.empty(0, np.uint64), *summary.hashes]))
    if len(repeated):
        collector = PartitionFold(partial(_collect_candidates, key, repeated), _merge_candidates)
        candidates = table.count(key.all_columns, collector, key.columns).tally or []
        renumber = np.vectorize(final_numbering(table.heights), otypes=[np.int64])
        parts = [replace(part, row_numbers=renumber(part.row_numbers)) for part in candidates]
        key.validate_candidates(table, parts)


def _limit_hashes(hashes: list[Hashes]) -> list[Hashes] | None:
    return hashes if sum(map(len, hashes)) <= MAX_TALLY_HASHES else None


def _hash_partition(key: UniqueKey, table: PartitionTable) -> Iterator[Hashes]:
    return (part.hash_keys() for part in split_keys(table, table.read([], key.columns), key))


def _collect_candidates(key: UniqueKey, repeated: Hashes, table: PartitionTable) -> list[KeyRows]:
    start = provisional_start(table.index)
    parts = read_keys_and_values(table, key)
    candidates = select_candidates(parts, repeated)
    deque(parts, maxlen=0)  # row numbers need the height of the whole partition
    return [replace(part, row_numbers=part.row_numbers + start) for part in candidates]


def _merge_candidates(first: list[KeyRows], second: list[KeyRows]) -> list[KeyRows]:
    return limit_candidates(first + second)
