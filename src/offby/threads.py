"""Run fixed pieces of work on several threads. The pieces never depend on the thread count."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

from offby import forking  # noqa: F401  (it must be watching before any fork)
from offby.batch import Column, Integers
from offby.blocks import NUMPY_ROWS
from offby.settings import thread_limit

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")

_pool: ThreadPoolExecutor
_are_all_busy = ContextVar("are_all_busy", default=False)  # then a piece's own pieces get no thread


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="offby")  # started on demand


_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # a child inherits the pool but not its threads

# Freeing one large block raises glibc's thresholds, so that the temporaries of each block of rows
# are reused and not fetched from the kernel again. Its pages are never touched.
np.empty(2**19)


def spans(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def in_parallel(work: Callable[[Piece], Outcome], pieces: Sequence[Piece]) -> list[Outcome]:
    """The outcome of each piece, in order. Sums that are not finite raise no NumPy warning."""
    outcomes: dict[int, Outcome] = {}
    waiting = iter(range(len(pieces)))

    threads = 1 if len(pieces) < 2 or _are_all_busy.get() else thread_limit()

    def drain() -> None:
        before = _are_all_busy.set(_are_all_busy.get() or len(pieces) >= 2 * threads)
        try:
            with np.errstate(all="ignore"):
                for index in waiting:
                    outcomes[index] = work(pieces[index])
        finally:
            _are_all_busy.reset(before)
            for _ in waiting:  # after an error or Ctrl-C, leave the other threads nothing to start
                pass

    helpers = []
    if threads > 1:
        with suppress(RuntimeError):  # no new threads while Python shuts down
            for _ in range(min(threads, len(pieces)) - 1):
                helpers.append(_pool.submit(drain))
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [outcomes[index] for index in range(len(pieces))]


def take_in_parallel(values: Column, places: Integers) -> Column:
    """`values[places]`, for places that are in range."""
    if not isinstance(values, np.ndarray) or not values.flags.c_contiguous:
        return values[places]  # `take` would first copy a strided array whole
    taken = np.empty(len(places), values.dtype)
    pieces = spans(len(places), NUMPY_ROWS)
    in_parallel(lambda some: values.take(places[some], out=taken[some], mode="wrap"), pieces)
    return taken
