"""What a worker does, whatever the engine and the kind of tally: fold a partition, or merge."""

from __future__ import annotations

import io
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Generic, TypeVar

import polars as pl

from offby.distributed.partition import PartitionTable, SuspectError
from offby.errors import InputError
from offby.inputs.hash_store import Hashes
from offby.settings import configure, thread_limit

T = TypeVar("T")
# From the index and the rows of a partition to the hashes of its keys.
HashPartition = Callable[[int, Iterable[list[pl.Series]]], Iterator[Hashes]]


@dataclass(frozen=True)
class PartitionFold(Generic[T]):
    """One kind of tally: how a partition gives it, and how two of them merge."""

    fold: Callable[[PartitionTable], T]
    merge: Callable[[T, T], T]
    compact: Callable[[T], T] | None = None  # to the form in which it is cheapest to send
    # Objects that every task has, and that therefore travel by reference. Two copies of a user's
    # loss function would not be equal, and their sums would not merge.
    shared: Sequence[object] = ()


@dataclass
class Outcome(Generic[T]):
    """The outcome of some consecutive partitions."""

    tally: T | None = None  # None while there is no row
    heights: dict[int, int] = field(default_factory=dict)  # of the partitions that have rows
    notes: list[str] = field(default_factory=list)
    formats: dict[tuple[str, str], Any] = field(default_factory=dict)
    # Carried, not raised: an engine would retry the task and bury the message in its own trace.
    refusal: str | None = None
    has_suspects: bool = False  # then the pass was given up


class Work(Generic[T]):
    """Outcomes pass between tasks as bytes, so that a retried task cannot have changed one."""

    # Not a dataclass, which Dask would take apart in search of collections.
    def __init__(
        self, name: str, open_partition: Callable[..., PartitionTable], counter: PartitionFold[T]
    ) -> None:
        self.name, self.open_partition, self.counter = name, open_partition, counter

    def fold(self, index: int, pieces: Iterable[list[pl.Series]]) -> bytes:
        def count() -> Outcome[T]:
            table = self.open_partition(index, pieces)
            if table.is_empty():
                return Outcome()
            tally = self.counter.fold(table)
            return Outcome(tally, {index: table.height}, table.notes, table.formats())

        return self._run_task(count)

    def merge(self, outcomes: Iterable[bytes]) -> bytes:
        return self._run_task(lambda: self.total(outcomes))

    def _run_task(self, task: Callable[[], Outcome[T]]) -> bytes:
        try:
            with _one_thread():
                return self._pack(task())
        except SuspectError:
            return self._pack(Outcome(has_suspects=True))
        except InputError as error:
            return self._pack(Outcome(refusal=error.args[0]))

    def total(self, outcomes: Iterable[bytes]) -> Outcome[T]:
        """The outcomes, which are in partition order, as one. The first refusal is raised."""
        return reduce(self._merge_pair, map(self._unpack, outcomes), Outcome())

    def _merge_pair(self, first: Outcome[T], second: Outcome[T]) -> Outcome[T]:
        if first.has_suspects or second.has_suspects:
            return Outcome(has_suspects=True)
        if second.refusal is not None:
            raise InputError(second.refusal)
        if first.tally is None or second.tally is None:
            return second if first.tally is None else first
        for key, value in second.formats.items():
            if first.formats.get(key, value) != value:
                raise InputError(
                    f"Column {key[0]!r} of {self.name} is text, and its numbers are written in "
                    f"another format from partition {min(second.heights)} on. Cast it to a "
                    "number type first."
                )
        return Outcome(
            self.counter.merge(first.tally, second.tally),
            first.heights | second.heights,
            first.notes or second.notes,
            first.formats | second.formats,
        )

    def _pack(self, outcome: Outcome[T]) -> bytes:
        if outcome.tally is not None and self.counter.compact:
            outcome.tally = self.counter.compact(outcome.tally)
        places = {id(shared): place for place, shared in enumerate(self.counter.shared)}

        class Packer(pickle.Pickler):
            def persistent_id(self, value: object) -> int | None:
                return places.get(id(value))

        Packer(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(outcome)
        return file.getvalue()

    def _unpack(self, packed: bytes) -> Outcome[T]:
        shared = self.counter.shared

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, place: int) -> object:
                return shared[place]

        outcome: Outcome[T] = Unpacker(io.BytesIO(packed)).load()
        return outcome


_lock = threading.Lock()
_limits: list[int] = []  # the process's own limit first, then one entry for each further task


@contextmanager
def _one_thread() -> Iterator[None]:
    """The engine already runs a task on each core. Tasks may share a process, even the user's."""
    with _lock:
        _limits.append(thread_limit())
        configure(threads=1)
    try:
        yield
    finally:
        with _lock:
            configure(threads=_limits.pop())
