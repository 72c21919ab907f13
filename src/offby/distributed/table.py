"""A frame on a cluster as the driver sees it: a few first rows, and passes that return tallies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import Any, NoReturn, Protocol, TypeVar

import polars as pl

from offby.distributed.engines import engine_of, is_distributed_frame
from offby.distributed.partition import PartitionTable, rows_before
from offby.distributed.work import HashPartition, Outcome, PartitionFold, Work
from offby.errors import InputError
from offby.files import spread
from offby.files.base import SAMPLE_ROWS, BaseTable
from offby.files.headers import column_names
from offby.files.table import Chunk
from offby.files.totals.arithmetic import TotalsRows
from offby.files.totals.survey import Search, Survey
from offby.inputs.hash_store import Hashes
from offby.inputs.request import KEY_ROLES, Request, names_columns
from offby.layouts.attached import normalize_models
from offby.layouts.level_rows import find_level_column
from offby.layouts.tables import prepare_table

T = TypeVar("T")

_EXAMPLES = 100
_JOIN = {
    "Dask": "truth.merge(predictions, on='id', how='left')",
    "Spark": "truth.join(predictions, 'id', 'left')",
}
_PIVOT = {
    "Dask": "rows[rows.model == 'A'], with its predictions renamed 'A', merged with the other "
    "models' rows on the id",
    "Spark": "rows.groupBy('id', 'y').pivot('model').agg(first('predicted'))",
}


class Adapter(Protocol):
    """All that differs between engines."""

    names: list[Any]
    template: Any  # a frame without rows, whose columns declare their categories; or None

    def head(self, rows: int) -> list[pl.Series]:
        """The first rows of every column, from as many partitions as that takes."""

    def run(self, columns: list[int], work: Work[Any]) -> list[bytes]:
        """Fold these columns of each partition, and merge until a few outcomes remain, in order."""

    def find_repeated(self, columns: list[int], hash_partition: HashPartition) -> Hashes:
        """Shuffle the hashes of all partitions, and return up to MAX_REPEATED_HASHES repeats."""


class ClusterTable(BaseTable):
    def __init__(self, engine: str, adapter: Adapter, decimal: str | None) -> None:
        name = f"the {engine} DataFrame"
        super().__init__(name, column_names(adapter.names, name), decimal)
        self._reject_ambiguous_names(self.columns)  # Dask selects columns by name
        self._adapter, self._decimal, self.template = adapter, decimal, adapter.template
        self._key_types: dict[str, pl.DataType] = {}
        self.heights: dict[int, int] = {}  # of the partitions that had rows in the last pass

    def place(self, row: int) -> str:
        for index, row_offset in rows_before(self.heights).items():
            if 0 < row - row_offset <= self.heights[index]:
                return f"{self.name}, partition {index}, row {row - row_offset}"
        return super().place(row)

    def count(
        self, columns: Sequence[str], counter: PartitionFold[T], keys: Sequence[str] = ()
    ) -> Outcome[T]:
        """One pass over these columns. A row that may be a total takes two more."""
        self._key_types = {name: self._head.schema[name] for name in keys}
        search = self._search if self._totals is None else None
        if search is None:
            labels = [column for column, _ in self._totals or ()]
            return self._run([*columns, *labels], counter, self._totals or {})
        total = self._run([*columns, *search.labels, *search.codes], counter, search)
        if not total.has_suspects:
            self._totals = {}
            return total
        self._settle(search, self._surveyed(search))
        return self.count(columns, counter, keys)

    def fold_partitions(
        self,
        columns: Sequence[str],
        fold: Callable[[PartitionTable], T],
        merge: Callable[[T, T], T],
    ) -> T | None:
        return self.count(columns, PartitionFold(fold, merge)).tally

    def find_repeated_hashes(
        self, keys: Sequence[str], hash_keys: Callable[[PartitionTable], Iterator[Hashes]]
    ) -> Hashes:
        """Return repeats among the hashes of `keys`. An earlier pass must have found any totals."""
        totals = self._totals or {}
        columns = list(dict.fromkeys([*keys, *(column for column, _ in totals)]))
        key_types = {name: self._head.schema[name] for name in keys}
        opener = partial(PartitionTable, self.name, columns, self._decimal, totals, key_types)
        column_indices = [self.columns.index(name) for name in columns]
        return self._adapter.find_repeated(column_indices, partial(_hash_rows, opener, hash_keys))

    def _surveyed(self, search: Search) -> Survey:
        surveys = PartitionFold(partial(_survey_partition, search), Survey.merged)
        survey = self._run(search.columns, surveys, {}).tally
        assert survey is not None
        return survey

    def _run(
        self, columns: list[str], counter: PartitionFold[T], totals: TotalsRows | Search
    ) -> Outcome[T]:
        columns = list(dict.fromkeys(columns))
        opener = partial(PartitionTable, self.name, columns, self._decimal, totals, self._key_types)
        work = Work(self.name, opener, counter)
        total = work.total(self._adapter.run([*map(self.columns.index, columns)], work))
        self.heights = total.heights
        for note in total.notes:
            self._note(note)
        return total

    def _first_rows(self) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(self.columns, self._adapter.head(SAMPLE_ROWS), strict=True)))

    def _drawn(self, columns: Sequence[str]) -> pl.DataFrame | None:
        if self._is_short():
            return self._sample
        return self.fold_partitions(columns, partial(_draw_rows, columns), _merge_draws)

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        """A few distinct values of each key, which tell the part of a column that starts empty."""
        assert not numbers
        examples = PartitionFold(partial(_find_examples, keys), _merge_examples)
        found = self.count(keys, examples).tally if keys else None
        for values in found or ():
            yield Chunk(pl.DataFrame(), values, 1)

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> NoReturn:
        refuse_rows()


def refuse_rows() -> NoReturn:
    raise AssertionError("the rows of a distributed frame never come to the driver")


def _hash_rows(
    open_partition: Callable[..., PartitionTable],
    hash_keys: Callable[[PartitionTable], Iterator[Hashes]],
    index: int,
    pieces: Iterable[list[pl.Series]],
) -> Iterator[Hashes]:
    table = open_partition(index, pieces)
    return iter(()) if table.is_empty() else hash_keys(table)


def _survey_partition(search: Search, table: PartitionTable) -> Survey:
    pieces = (chunk.raw_keys for chunk in table.read([], table.columns))
    return reduce(Survey.merged, map(search.survey, pieces))


def _draw_rows(columns: Sequence[str], table: PartitionTable) -> pl.DataFrame:
    nothing = pl.DataFrame(schema=dict.fromkeys(columns, pl.Null))  # if all rows are totals
    pieces = (chunk.raw_keys for chunk in table.read([], columns))
    return spread.draw_rows(chain([nothing], pieces), table.index)


def _merge_draws(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    return spread.merge_samples([first, second])


def _find_examples(columns: Sequence[str], table: PartitionTable) -> list[pl.DataFrame]:
    found = [pl.DataFrame(schema={name: pl.Null}) for name in columns]
    for chunk in table.read([], columns):
        found = _merge_examples(found, [values.to_frame() for values in chunk.keys])
    return found


def _merge_examples(first: list[pl.DataFrame], second: list[pl.DataFrame]) -> list[pl.DataFrame]:
    both = (pl.concat(pair, how="vertical_relaxed") for pair in zip(first, second, strict=True))
    return [frame.drop_nulls().unique(maintain_order=True).head(_EXAMPLES) for frame in both]


def open_cluster_table(data: Any, request: Request) -> tuple[ClusterTable, Request]:
    """Refuses the shapes of input whose rows would have to meet those of other partitions."""
    if engine_of(request.train):
        raise InputError(
            "The history (train) must be in memory or in a file. Collect its series, time and "
            "value columns first, with .compute() in Dask or .toArrow() in Spark."
        )
    engine = engine_of(data) or engine_of(request.models)
    assert engine is not None
    models = request.models.values() if isinstance(request.models, Mapping) else ()
    roles = [getattr(request, role) for role in ("actual", "models", "weight", *KEY_ROLES)]
    has_arrays = any(map(engine_of, roles)) or not all(map(names_columns, models))
    if has_arrays or not is_distributed_frame(data):
        raise InputError(
            f"On {engine}, pass one DataFrame and name its columns: matching by id or by position "
            f"is not done there. Join the predictions to the actual values first: {_JOIN[engine]}."
        )
    if request.long is not None:
        raise InputError(
            f"Long format (long=) is not read on {engine}, where the rows of one observation may "
            f"lie in different partitions. Pivot to one column per model first: {_PIVOT[engine]}."
        )
    if request.where is not None:
        raise InputError(f"--where is not applied on {engine}. Filter the frame first.")
    table = ClusterTable(engine, _open_adapter(engine, data), request.options.decimal)
    request = prepare_table(table, request)
    if level := find_level_column(table, request):
        raise InputError(
            f"A row for each quantile (column {level!r}) is not read on {engine}. "
            "Pivot to a column "
            "for each model and level first, named like A_p10."
        )
    return table, replace(request, models=normalize_models(request.models, table))


def _open_adapter(engine: str, frame: Any) -> Adapter:
    if engine == "Dask":
        from offby.distributed.on_dask import DaskAdapter

        return DaskAdapter(frame)
    from offby.distributed.on_spark import SparkAdapter

    return SparkAdapter(frame)
