"""Reject rows that repeat a unique key, at any size and in bounded memory.

The pass that scores the rows finds the hashes that repeat. Only if there are any are the keys
read again, because different keys can share a hash.
"""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import polars as pl

from offby.files.frames import reading
from offby.files.table import Chunk, Table
from offby.files.temporary import DISK_SPACE_ADVICE
from offby.inputs.hash_store import HashStore
from offby.layouts.unique_key import KeyRows, UniqueKey, select_candidates

_SLICE_ROWS = 500_000
_MAX_BUFFERED_KEY_BYTES = 32 << 20


@dataclass(frozen=True)
class KeyOrder:
    """Whether the first key column of consecutive rows strictly increases, so that none repeats."""

    is_increasing: bool = True
    first: int | None = None
    last: int | None = None

    @classmethod
    def from_chunk(cls, chunk: Chunk, key: UniqueKey) -> KeyOrder:
        column = chunk.raw_keys[key.columns[0]]
        if column.is_empty():
            return cls()
        # A missing named id is an error, which is raised where the keys are hashed.
        has_nulls = any(chunk.raw_keys[name].has_nulls() for name in key.columns)
        is_composite_id = key.kind == "named id" and len(key.columns) > 1
        if has_nulls or is_composite_id or column.dtype not in (pl.Int32, pl.Int64, pl.UInt32):
            return cls(False)
        values = column.to_numpy()
        return cls(bool((values[1:] > values[:-1]).all()), int(values[0]), int(values[-1]))

    def merge_with(self, later: KeyOrder) -> KeyOrder:
        if not (self.is_increasing and later.is_increasing):
            return KeyOrder(False)
        if self.last is None or later.first is None:
            return later if self.last is None else self
        return KeyOrder(self.last < later.first, self.first, later.last)


def check_unique(table: Table, chunks: Iterable[Chunk], key: UniqueKey) -> Iterator[Chunk]:
    """Yield `chunks`, which hold the columns of `key`, then raise `InputError` for duplicates."""
    # A stream cannot be read again, so its keys are spooled.
    is_stream = not table.replayable
    order = KeyOrder(is_increasing=not is_stream)
    has_unhashed_rows = False
    with HashStore() as store, tempfile.SpooledTemporaryFile(_MAX_BUFFERED_KEY_BYTES) as spool:
        for chunk in chunks:
            if order.is_increasing:
                order = order.merge_with(KeyOrder.from_chunk(chunk, key))
                has_unhashed_rows |= order.is_increasing
            if not has_unhashed_rows:
                for part in split_keys(table, [chunk], key, hash_values=is_stream):
                    _store_keys(table, part, store, spool if is_stream else None)
            yield chunk
        if order.is_increasing:
            return
        if has_unhashed_rows:
            for part in split_keys(table, table.read([], key.columns), key):
                _store_keys(table, part, store)
        with reading(table.name, DISK_SPACE_ADVICE):
            repeated = store.find_repeated()
        if len(repeated):
            parts = _replay_keys(spool) if is_stream else read_keys_and_values(table, key)
            key.validate_candidates(table, select_candidates(parts, repeated))


def read_keys_and_values(table: Table, key: UniqueKey) -> Iterator[KeyRows]:
    return split_keys(table, table.read([], key.all_columns), key, hash_values=True)


def split_keys(
    table: Table, chunks: Iterable[Chunk], key: UniqueKey, hash_values: bool = False
) -> Iterator[KeyRows]:
    """Yield the keys of `chunks` in slices, since a frame in memory is one chunk of any size."""
    for chunk in chunks:
        for start in range(0, chunk.raw_keys.height, _SLICE_ROWS):
            rows = slice(start, start + _SLICE_ROWS)
            row_numbers = chunk.rows + start if isinstance(chunk.rows, int) else chunk.rows[rows]
            part = Chunk(chunk.numbers[rows], chunk.raw_keys[rows], row_numbers)
            yield key.extract_keys(table, part, hash_values)


def _store_keys(
    table: Table, part: KeyRows, store: HashStore, spool: IO[bytes] | None = None
) -> None:
    with reading(table.name, DISK_SPACE_ADVICE):
        store.add_hashes(part.hash_keys())
        if spool is not None:
            keys = part.keys.write_ipc_stream(None, compression="lz4").getvalue()
            pickle.dump((keys, part.row_numbers, part.value_hashes), spool)


def _replay_keys(spool: IO[bytes]) -> Iterator[KeyRows]:
    size = spool.tell()
    spool.seek(0)
    while spool.tell() < size:
        keys, row_numbers, value_hashes = pickle.load(spool)
        yield KeyRows(pl.read_ipc_stream(keys), row_numbers, value_hashes)
