"""Make a source fit for several passes: one batch if it is small enough, and replayable."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from offby.batch import Batch, Roles, Source

_LARGE_BATCH = 3 * 10**6  # values


def hold_source(source: Source, batches: Iterator[Batch], most_values: int) -> Source:
    """`batches` are the source's. A stream of more than `most_values` goes to a temporary file."""
    width = _width(source.roles)
    if source.is_one_batch or (
        source.replayable and (source.expected_rows or 0) * width > most_values
    ):
        return source
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        if (rows := rows + len(batch.actual)) * width > most_values:
            return source if source.replayable else _spool(source, chain(held, batches))
    held = held and [_join(held)]
    return replace(
        source, batches=lambda: iter(held), replayable=True, expected_rows=rows, is_one_batch=True
    )


def in_large_batches(source: Source) -> Source:
    """For accumulators that cost as much to merge as a small batch does to add."""

    def batches() -> Iterator[Batch]:
        waiting: list[Batch] = []
        for batch in source.batches():
            waiting.append(batch)
            if sum(len(own.actual) for own in waiting) * _width(source.roles) >= _LARGE_BATCH:
                yield _join(waiting)
                waiting = []
        if waiting:
            yield _join(waiting)

    return source if source.is_one_batch else replace(source, batches=batches)


def _join(batches: list[Batch]) -> Batch:
    def joined(parts: Iterable[Any]) -> Any:
        first, *others = parts
        if first is None or isinstance(first, np.ndarray):
            return first if first is None else np.concatenate([first, *others])
        import polars as pl

        return pl.concat(
            [first, *others], how="vertical" if hasattr(first, "dtype") else "vertical_relaxed"
        )

    if len(batches) == 1:
        return batches[0]
    first = batches[0]
    predicted = [
        {output: joined(batch.predicted[model][output] for batch in batches) for output in outputs}
        for model, outputs in enumerate(first.predicted)
    ]
    numbers = joined(
        own.rows + np.arange(len(own.actual)) if isinstance(own.rows, int) else own.rows
        for own in batches
    )
    names = ("actual", "weight", "keys", "naive_mae", "naive_rmse")
    fields = {name: joined(getattr(batch, name) for batch in batches) for name in names}
    rows = 1 if not len(numbers) or numbers[-1] == len(numbers) else numbers
    return Batch(predicted=predicted, where=first.where, rows=rows, **fields)


def _spool(source: Source, batches: Iterator[Batch]) -> Source:
    """The file has no name, and goes when the source does."""
    file, places, rows = tempfile.TemporaryFile(), [], 0  # noqa: SIM115
    for batch in batches:
        places.append(file.tell())
        pickle.dump(vars(batch) | {"where": None}, file, pickle.HIGHEST_PROTOCOL)
        rows, where = rows + len(batch.actual), batch.where

    def replay() -> Iterator[Batch]:
        for place in places:
            file.seek(place)
            yield Batch(**pickle.load(file) | {"where": where})

    weakref.finalize(replay, file.close)
    return replace(source, batches=replay, replayable=True, expected_rows=rows)


def keep_if_small(source: Source, most_values: int) -> tuple[Source, list[Batch]]:
    """A stream, and a list that holds all its batches once it has been read, or else none."""
    kept: list[Batch] = []

    def batches() -> Iterator[Batch]:
        rows = 0
        for batch in source.batches():
            kept.append(batch)
            if (rows := rows + len(batch.actual)) * _width(source.roles) > most_values:
                kept.clear()
            yield batch

    return replace(source, batches=batches), kept


def _width(roles: Roles) -> int:
    return 1 + max(len(roles.models), len(roles.model_columns)) + len(roles.carried)
