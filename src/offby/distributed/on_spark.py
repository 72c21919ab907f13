"""Spark: `mapInArrow` over the partitions, then over groups of their outcomes. No RDD is used.

Polars is imported late, so that a worker can first tell it to keep to the task's one core.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import functions, types

from offby.errors import InputError
from offby.inputs.hash_store import MAX_REPEATED_HASHES, Hashes

if TYPE_CHECKING:
    import polars as pl

    from offby.distributed.work import HashPartition, Work

# The number of partitions is not known before the job runs, so the tree has a fixed depth.
# The driver gets one outcome for every 1,024 partitions.
_FAN_IN, _LEVELS = 32, 2
_OUTCOMES = "parent long, place long, outcome binary"
_TIME_TYPES = (types.DateType, types.TimestampType, types.TimestampNTZType)
_AS_STORED = (
    types.NumericType,
    types.StringType,
    types.BooleanType,
    types.BinaryType,
    types.NullType,
    *_TIME_TYPES,
    types.DayTimeIntervalType,
)


class SparkAdapter:
    template = None

    def __init__(self, frame: Any) -> None:
        if hasattr(type(frame), "to_spark"):  # the pandas API on Spark
            frame = _with_index(frame)
        if frame.isStreaming:
            raise InputError(
                "The Spark DataFrame is a stream without an end. Compare each micro-batch inside "
                "foreachBatch, or read what the stream has written."
            )
        names = frame.columns
        # By position, so that no dot, space or backtick in a name needs quoting.
        self._frame = frame.toDF(*(f"c{column}" for column in range(len(names))))
        self.names: list[str] = []
        self._columns: list[Any] = []
        for name, field in zip(names, self._frame.schema, strict=True):
            column = functions.col(field.name)
            if probabilities := _split_probabilities(self._frame, field, name):
                self.names += [f"{name}_{label}" for label in range(len(probabilities))]
                self._columns += probabilities
            else:
                self.names.append(name)
                is_supported = isinstance(field.dataType, _AS_STORED)
                self._columns.append(column if is_supported else column.cast("string"))

    def head(self, rows: int) -> list[pl.Series]:
        from offby.files.conversion import from_objects

        # take() stops once it has enough. limit().toArrow() would start on every partition.
        frame = self._frame.select(self._columns).toDF(*map("c{}".format, range(len(self.names))))
        first = frame.select([_clip_times(field) for field in frame.schema]).take(rows)
        return [from_objects([row[column] for row in first]) for column in range(len(self.names))]

    def run(self, columns: list[int], work: Work[Any]) -> list[bytes]:
        packed = cloudpickle.dumps(work)  # type: ignore[no-untyped-call]
        needed = self._frame.select([self._columns[column] for column in columns])
        level = needed.mapInArrow(partial(_fold, packed), _OUTCOMES)
        for _ in range(_LEVELS):
            grouped = level.repartition("parent").sortWithinPartitions("place")
            level = grouped.mapInArrow(partial(_merge, packed), _OUTCOMES)
        return [bytes(row.outcome) for row in sorted(level.collect(), key=lambda row: row.place)]

    def find_repeated(self, columns: list[int], hash_partition: HashPartition) -> Hashes:
        packed = cloudpickle.dumps(hash_partition)  # type: ignore[no-untyped-call]
        keys = self._frame.select([self._columns[column] for column in columns])
        counts = keys.mapInArrow(partial(_hash_rows, packed), "hash long").groupBy("hash").count()
        repeated = counts.filter("count > 1").orderBy("hash").limit(MAX_REPEATED_HASHES).collect()
        return np.array([row.hash for row in repeated], np.int64).view(np.uint64)


def _split_probabilities(frame: Any, field: Any, name: str) -> list[Any]:
    """Return a column for each class if `field` is a Spark ML vector of probabilities."""
    from offby.keys.names import is_prediction_name

    is_vector = type(field.dataType).__name__ == "VectorUDT"
    if not is_vector or not is_prediction_name(name) or "raw" in name.lower():
        return []
    from pyspark.ml.functions import vector_to_array

    vector = functions.col(field.name)
    array = functions.when(vector.isNotNull(), vector_to_array(vector))
    first = frame.filter(vector.isNotNull()).select(array).first()
    if first is None or not np.isclose(sum(first[0]), 1):
        return []
    return [array[label] for label in range(len(first[0]))]


def _clip_times(field: Any) -> Any:
    """Clip dates to years that Python can convert in any time zone. Passes read them unclipped."""
    column = functions.col(field.name)
    if not isinstance(field.dataType, _TIME_TYPES):
        return column
    low, high = (functions.lit(day).cast(field.dataType) for day in ("0002-01-01", "9998-12-31"))
    return functions.when(column < low, low).when(column > high, high).otherwise(column)


def _with_index(frame: Any) -> Any:
    """As in memory, a named index is a column, and so is one of times."""
    index = frame.index
    names = list(index.names)
    if names == [None] and type(index).__name__ == "DatetimeIndex":
        names = ["time"]
    taken = {str(name) for name in frame.columns}
    kept = [name is not None and str(name) not in taken for name in names]
    labels = [str(name) if kept[i] else f"__index_{i}__" for i, name in enumerate(names)]
    spare = (label for label, is_kept in zip(labels, kept, strict=True) if not is_kept)
    return frame.to_spark(index_col=labels).drop(*spare)


def _convert_columns(batch: Any) -> list[pl.Series]:
    import polars as pl

    return [pl.Series(_in_known_zone(column)) for column in batch.columns]


def _in_known_zone(column: Any) -> Any:
    """Java has names for time zones, such as GMT+8, that Polars lacks. The instants are kept."""
    zone = getattr(column.type, "tz", None)
    if zone is None or "/" in zone:
        return column
    return column.cast(pa.timestamp(column.type.unit, "UTC"))


def _unpack(packed: bytes) -> Any:
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    return pickle.loads(packed)


def _hash_rows(packed: bytes, batches: Iterator[Any]) -> Iterator[Any]:
    context = TaskContext.get()
    assert context is not None
    for hashes in _unpack(packed)(context.partitionId(), map(_convert_columns, batches)):
        yield pa.record_batch({"hash": hashes.view(np.int64)})


def _fold(packed: bytes, batches: Iterator[Any]) -> Iterator[Any]:
    context = TaskContext.get()
    assert context is not None
    place = context.partitionId()
    outcome = _unpack(packed).fold(place, map(_convert_columns, batches))
    for _ in batches:  # after a refusal; Spark expects its input to be read to the end
        pass
    yield _pack_row(place, outcome)


def _merge(packed: bytes, batches: Iterator[Any]) -> Iterator[Any]:
    work = _unpack(packed)
    rows = (row for batch in batches for row in batch.to_pylist())
    for parent, children in groupby(rows, lambda row: row["parent"]):
        yield _pack_row(parent, work.merge(row["outcome"] for row in children))


def _pack_row(place: int, outcome: bytes) -> Any:
    return pa.record_batch({"parent": [place // _FAN_IN], "place": [place], "outcome": [outcome]})
