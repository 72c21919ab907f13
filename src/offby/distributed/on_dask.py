"""Dask: a task for each partition, and a tree of merges above them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from dask.dataframe import from_delayed
from dask.dataframe.utils import UNKNOWN_CATEGORIES
from dask.delayed import delayed

from offby.distributed.work import HashPartition, Work
from offby.files.conversion import from_pandas_column
from offby.inputs.hash_store import MAX_REPEATED_HASHES, Hashes, find_repeated

_FAN_IN = 8


class DaskAdapter:
    def __init__(self, frame: Any) -> None:
        # As in memory, a named index is a column, and so is one of times.
        index = frame._meta.index
        if index.nlevels == 1 and index.name is None and "time" not in frame.columns:
            if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
                frame = frame.rename_axis("time").reset_index()
            elif index.dtype.kind == "O" and "" not in frame.columns:  # it may label a total
                frame = frame.rename_axis("").reset_index()
        elif all(name is not None and name not in frame.columns for name in index.names):
            frame = frame.reset_index()
        self._frame, self.names = frame, list(frame.columns)
        # Categories that each partition finds for itself have no order in common.
        self._loose = {
            name
            for name, cells in frame._meta.items()
            if cells.dtype == "category" and UNKNOWN_CATEGORIES in cells.cat.categories
        }
        self.template = frame._meta.drop(columns=list(self._loose))

    def head(self, rows: int) -> list[pl.Series]:
        heads: list[Any] = []
        partitions, start = _split_frame(self._frame), 0
        while start < len(partitions) and sum(map(len, heads)) < rows:
            stop = 4 * start + 1
            firsts = [delayed(_first_rows)([part], rows) for part in partitions[start:stop]]
            heads.append(delayed(_first_rows)(firsts, rows).compute())
            start = stop
        return _convert_columns(_first_rows(heads, rows), self._loose)

    def run(self, columns: list[int], work: Work[Any]) -> list[bytes]:
        partitions = _split_frame(self._frame[[self.names[column] for column in columns]])
        shared = delayed(work, traverse=False)  # in the graph once, history and all
        level = [delayed(_fold)(shared, *task, self._loose) for task in enumerate(partitions)]
        while len(level) > _FAN_IN:
            groups = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
            level = [delayed(Work.merge)(shared, group) for group in groups]
        return list(delayed(level).compute())

    def find_repeated(self, columns: list[int], hash_partition: HashPartition) -> Hashes:
        partitions = _split_frame(self._frame[[self.names[column] for column in columns]])
        hashed = [
            delayed(_hash_rows)(hash_partition, index, partition, self._loose)
            for index, partition in enumerate(partitions)
        ]
        meta = pd.DataFrame({"hash": np.empty(0, np.uint64)})
        shuffled = from_delayed(hashed, meta=meta).shuffle("hash", ignore_index=True)
        repeated = shuffled.map_partitions(_select_repeated, meta=meta)["hash"]
        return np.asarray(repeated.nsmallest(MAX_REPEATED_HASHES).compute())


def _hash_rows(
    hash_partition: HashPartition, index: int, partition: Any, loose: set[object]
) -> pd.DataFrame:
    hashes = hash_partition(index, [_convert_columns(partition, loose)])
    return pd.DataFrame({"hash": np.concatenate([np.empty(0, np.uint64), *hashes])})


def _select_repeated(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"hash": find_repeated(frame["hash"].to_numpy(copy=True))})


def _split_frame(frame: Any) -> list[Any]:
    """With projections pushed into the reader, but without the step that fuses small files.

    Partition 7 in a message is then the user's `frame.partitions[7]`.
    """
    return list(frame.simplify().to_delayed(optimize_graph=False))


def _first_rows(frames: list[Any], rows: int) -> Any:
    heads = [frame.head(rows) for frame in frames if len(frame)] or frames[:1]
    return pd.concat(heads).head(rows)


def _convert_columns(frame: Any, loose: set[object]) -> list[pl.Series]:
    columns = [(name in loose, from_pandas_column(cells)) for name, cells in frame.items()]
    return [c.cast(pl.String) if is_loose and c.dtype == pl.Enum else c for is_loose, c in columns]


def _fold(work: Work[Any], index: int, partition: Any, loose: set[object]) -> bytes:
    return work.fold(index, [_convert_columns(partition, loose)])
