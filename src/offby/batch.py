"""What inputs hand to the engine: batches of rows, and the part each column plays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
# Any real dtype and any stride: the engine converts a block at a time, never the whole input.
Numbers = NDArray[Any]
Column = Any  # numbers; or class labels, as a NumPy array or a Polars series of any dtype

PredictionKind = Literal["number", "quantile", "label", "probability"]
VALUE, LABEL = "value", "label"  # names of a model's one output. Several go by class or by level.


class Matrix(Mapping[Any, Column]):
    """A model's outputs as the columns of one array, which need not be stacked again."""

    def __init__(self, values: Numbers, names: Sequence[Any]) -> None:
        self.values_by_row, self._places = values, {name: at for at, name in enumerate(names)}

    def __getitem__(self, name: Any) -> Column:
        return self.values_by_row[:, self._places[name]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def stack_outputs(outputs: Mapping[Any, Column], names: Sequence[Any]) -> Numbers:
    """These outputs as a matrix, with a row for each observation."""
    if isinstance(outputs, Matrix) and list(outputs) == list(names):
        return outputs.values_by_row
    return np.array([outputs[name] for name in names]).T


@dataclass(frozen=True)
class Grouping:
    """Rows that may err alike, because they share these columns' values or lie close together."""

    kind: Literal[
        "cluster",  # named by the user, or a series
        "entity",  # a guess, such as a patient or a store
        "time",
        "date",  # a guess at the time, from a column of dates under any name
        "period",  # a weaker guess, from numbers such as a week
        "day",  # the calendar days of a time column that is finer than a day
        "fold",
        "repeat",  # of a cross-validation, or a seed
        "order",  # runs of neighbouring rows
        "bucket",  # rows dealt at random, for the bootstrap
        "actual",  # rows with one actual value, which may be one row scored again
    ]
    columns: tuple[str, ...] = ()
    is_named: bool = field(default=False, compare=False)  # by the caller, and not inferred
    # The sample has no duplicates, so cluster sums are computed only if the full pass finds one.
    is_unconfirmed: bool = field(default=False, compare=False)
    # An unused text column, which is a cluster only if the losses differ between its values.
    is_candidate: bool = field(default=False, compare=False)


ROW_ORDER, ROW_BUCKETS, SAME_ACTUAL = Grouping("order"), Grouping("bucket"), Grouping("actual")
TIMES = ("time", "date", "period")
MIN_CANDIDATE_LEVELS = 20  # repeated values, for an unused text column to be a cluster


@dataclass(frozen=True)
class Roles:
    """Which column plays which part."""

    actual: str
    models: tuple[str, ...]
    weight: str | None = None
    id: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    cluster: tuple[str, ...] = ()
    time: str | None = None
    cutoff: str | None = None
    ignored: dict[str, str] = field(default_factory=dict)  # column -> why, in a few words
    groupings: tuple[Grouping, ...] | None = None  # guessed from a table's other columns
    kind: PredictionKind = "number"
    columns: tuple[Mapping[Any, str], ...] = ()  # in a wide table: each model's, by output
    scan: tuple[str, ...] = ()  # the columns to look for segments in
    not_scanned: dict[str, str] = field(default_factory=dict)  # column -> why

    @property
    def has_labels(self) -> bool:
        return self.kind == "label"

    @property
    def has_classes(self) -> bool:
        """Whether the actual values are read as labels."""
        return self.kind in ("label", "probability")

    @property
    def output(self) -> str:
        """The name of the output of a model that has just one."""
        return LABEL if self.has_labels else VALUE

    @property
    def model_columns(self) -> list[str]:
        return [column for outputs in self.columns for column in outputs.values()]

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that label a row, each once."""
        guessed = (name for grouping in self.groupings or () for name in grouping.columns)
        named = (*self.id, *self.by, *self.cluster, self.time, self.cutoff, *guessed)
        return tuple(dict.fromkeys(name for name in named if name is not None))

    @property
    def carried(self) -> tuple[str, ...]:
        """The columns that batches hold besides the values."""
        return tuple(dict.fromkeys((*self.keys, *self.scan)))


@dataclass(frozen=True)
class RowCounts:
    read: int
    used: int
    dropped: int  # for a missing actual value or prediction
    zero_weight: int
    skipped: dict[str, int]  # lines that are no observations, by reason


@dataclass(frozen=True)
class Batch:
    """Consecutive observations. NaN is a missing number; the engine deals with those rows."""

    actual: Column
    predicted: Sequence[Mapping[Any, Column]]  # each model's outputs, in the order of Roles.models
    # Names a cell for an error message, from its row number and its column or model name.
    where: Callable[[int, str], str]
    weight: Numbers | None = None
    # Roles.carried, with the same dtypes in every batch. The engine cleans the few labels it keeps.
    keys: pl.DataFrame | None = None
    # Row numbers count data rows from 1: the first row's, or one for each row, ascending.
    rows: int | Integers = 1
    # Each row's naive in-sample MAE and RMSE, for MASE and RMSSE. NaN without history.
    naive_mae: Floats | None = None
    naive_rmse: Floats | None = None
    coded: dict[int, Any] = field(default_factory=dict)  # labels by column, kept for later passes
    key_codes: Mapping[str, Any] = field(default_factory=dict)  # `Codes` of text, if known already


def levels_among(outputs: Iterable[Any]) -> list[float]:
    """The outputs that are quantiles. A class is never a fraction."""
    return sorted(output for output in outputs if isinstance(output, float) and 0 < output < 1)


class ReadingNotes(NamedTuple):
    """How an input was read."""

    sentences: list[str]
    skipped: dict[str, int]  # "a totals row" -> rows left unread


@dataclass(frozen=True)
class DeclaredClasses:
    """What the columns say about class labels, apart from the values in them."""

    categories: tuple[Any, ...] = ()  # in their order
    # For a file without types, the pattern of cells that mean "missing". Its text may be numbers.
    blank: str | None = None
    # For each model, the class that each of its outputs is the chance of. VALUE is the positive
    # class's, and `Unnamed` columns follow the classes in their order.
    outputs: tuple[tuple[Any, ...], ...] = ()


class Unnamed(NamedTuple):
    """A column of an array of chances."""

    place: int


@dataclass(frozen=True)
class Source:
    """Observations that can be read a batch at a time, in bounded memory where they allow it."""

    name: str
    roles: Roles
    batches: Callable[[], Iterator[Batch]]
    notes: Callable[[], ReadingNotes]  # complete once batches() is exhausted
    replayable: bool = True  # whether batches() may be called again
    expected_rows: int | None = None  # exact or estimated, for progress and for choosing loops
    classes: DeclaredClasses = DeclaredClasses()
    is_one_batch: bool = False
    # Some first rows of numbers, which may rule out that they are classes: y, then each model's.
    first_rows: Callable[[], Sequence[Numbers]] = tuple

    @property
    def levels(self) -> list[list[float]]:
        """Of each model's quantiles."""
        return [[] if self.roles.has_classes else levels_among(own) for own in self.classes.outputs]


def single_batch(name: str, roles: Roles, batch: Batch, notes: ReadingNotes) -> Source:
    def first_rows() -> list[Numbers]:
        return [values[:500] for values in (batch.actual, *(p[VALUE] for p in batch.predicted))]

    classes = DeclaredClasses(outputs=tuple(map(tuple, batch.predicted)))
    source = Source(name, roles, lambda: iter([batch]), lambda: notes, True, len(batch.actual))
    return replace(source, classes=classes, is_one_batch=True, first_rows=first_rows)
