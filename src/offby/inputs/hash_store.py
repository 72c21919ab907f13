"""Find the repeated values among any number of 64-bit hashes, in bounded memory."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack
from functools import cached_property
from itertools import pairwise
from typing import IO

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

MAX_BUFFERED_HASHES = 4_000_000
MAX_REPEATED_HASHES = 10_000  # that are reported; this is enough to give examples
_BUCKET_BITS = 12
_BUCKET_STARTS = np.arange(1 << _BUCKET_BITS, dtype=np.uint64) << np.uint64(64 - _BUCKET_BITS)
_HASH_BYTES = 8


def find_repeated(hashes: Hashes) -> Hashes:
    """Return up to `MAX_REPEATED_HASHES` values that occur more than once. Sorts `hashes`."""
    hashes.sort()
    return np.unique(hashes[1:].compress(hashes[1:] == hashes[:-1]))[:MAX_REPEATED_HASHES]


class HashStore(ExitStack):
    """An external sort: full buffers go to an unlinked temporary file as sorted runs."""

    def __init__(self) -> None:
        super().__init__()
        self._buffer: list[Hashes] = []
        self._buffered_count = 0
        self._run_offsets: list[NDArray[np.int64]] = []  # of each bucket in the file, in hashes
        self._spilled_count = 0
        self._repeated: Hashes = np.empty(0, np.uint64)

    def add_hashes(self, hashes: Hashes) -> None:
        if self._buffered_count + len(hashes) > MAX_BUFFERED_HASHES and self._buffer:
            self._spill_buffer()
        self._buffer.append(hashes)
        self._buffered_count += len(hashes)

    def find_repeated(self) -> Hashes:
        """Return up to `MAX_REPEATED_HASHES` of the hashes that were added more than once."""
        if not self._run_offsets:
            return find_repeated(self._drain_buffer())
        self._spill_buffer()
        bucket_count = len(_BUCKET_STARTS)
        step = max(1, bucket_count * MAX_BUFFERED_HASHES // (2 * self._spilled_count))
        for start, stop in pairwise([*range(0, bucket_count, step), bucket_count]):
            if len(self._repeated) == MAX_REPEATED_HASHES:
                break
            self._record_repeated(find_repeated(self._read_buckets(start, stop)))
        return self._repeated

    @cached_property
    def _file(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile())

    def _drain_buffer(self) -> Hashes:
        hashes = np.concatenate([np.empty(0, np.uint64), *self._buffer])
        self._buffer.clear()
        self._buffered_count = 0
        return hashes

    def _record_repeated(self, repeated: Hashes) -> None:
        self._repeated = np.union1d(self._repeated, repeated)[:MAX_REPEATED_HASHES]

    def _spill_buffer(self) -> None:
        run = self._drain_buffer()
        if len(repeated := find_repeated(run)):
            self._record_repeated(repeated)
            run = np.unique(run)  # or one frequent key would make its bucket too large to read
        offsets = np.append(run.searchsorted(_BUCKET_STARTS), len(run))
        self._run_offsets.append(offsets + self._spilled_count)
        self._file.write(run.data)
        self._spilled_count += len(run)

    def _read_buckets(self, start: int, stop: int) -> Hashes:
        parts = []
        for offsets in self._run_offsets:
            self._file.seek(offsets[start] * _HASH_BYTES)
            content = self._file.read((offsets[stop] - offsets[start]) * _HASH_BYTES)
            parts.append(np.frombuffer(content, np.uint64))
        return np.concatenate(parts)
