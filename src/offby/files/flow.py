"""Pace a stream of blocks or frames."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 2
CHUNK_ROWS = 250_000
_LARGE_ENOUGH = 100_000  # copying such a frame into a larger one costs more than it saves


def map_ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on threads, never more than a few items ahead of whoever takes the results."""
    coming: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_AHEAD) as pool:
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) > _AHEAD:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def in_chunks(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Gather small frames, and pass large ones on as they are."""
    waiting: list[pl.DataFrame] = []
    rows = 0
    for frame in frames:
        if waiting and (rows >= CHUNK_ROWS or frame.height >= _LARGE_ENOUGH):
            yield pl.concat(waiting)
            waiting, rows = [], 0
        if frame.height >= _LARGE_ENOUGH:
            yield frame
        elif frame.height:
            waiting.append(frame)
            rows += frame.height
    if waiting:
        yield pl.concat(waiting)
