"""Stack long tables, such as a hub's file for each model and round, into one table."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl

from offby.batch import Integers
from offby.errors import InputError
from offby.files.frames import ArrayTable
from offby.files.headers import key_text
from offby.files.opening import is_path, open_table
from offby.files.table import FileOptions, Table, notes_of
from offby.inputs.model_files import ModelFiles, get_round_model, list_round_files
from offby.keys import names
from offby.layouts.in_memory import read_frame
from offby.layouts.level_rows import find_prediction_columns
from offby.wording import listed

_MODEL_COLUMN = "model"


class Part(NamedTuple):
    """One of the tables to stack. It is opened when needed, since a hub has thousands."""

    model: str
    open_table: Callable[[], Table]
    is_round: bool = False  # so other parts may hold the same model


def list_parts(models: Mapping[str, Any], options: FileOptions, are_rounds: bool) -> list[Part]:
    """Return a part for each table in `models`.

    With `are_rounds`, they are a hub's. A directory then gives a part for each of its files, and
    files give their names to the models, unless the user named the one model that they hold.
    """
    parts = []
    for model, data in models.items():
        if not (are_rounds and is_path(data)):
            name = None if is_path(data) else f"the table of {model!r}"
            parts.append(Part(model, partial(open_table, data, options, name)))
            continue
        paths = list_round_files(data) or [os.fsdecode(data)]
        round_models = [get_round_model(path) for path in paths]
        is_named = not isinstance(models, ModelFiles) and len(set(round_models)) == 1
        for path, round_model in zip(paths, round_models, strict=True):
            part_model = model if is_named else round_model or model
            parts.append(Part(part_model, partial(open_table, path, options), bool(round_model)))
    return parts


class StackedTable(ArrayTable):
    """The rows of all parts, with a column that names the model."""

    def __init__(self, name: str, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._part_rows: list[Integers] = []
        self._prediction_column: str | None = None
        self._seen_models: set[str] = set()
        frames = []
        notes: dict[str, None] = {}
        for part in parts:
            table = part.open_table()
            frames.append(self._read_part(part, table))
            notes |= dict.fromkeys(notes_of(table))
        self._starts = list(accumulate(map(len, frames), initial=0))
        super().__init__(name, _concatenate(frames))
        self.notes += notes

    def _read_part(self, part: Part, table: Table) -> pl.DataFrame:
        prediction_columns = find_prediction_columns(table.columns)
        if len(prediction_columns) != 1:
            raise InputError(f"{table.name} needs one column called 'value' or 'prediction'.")
        frame, rows = read_frame(table, prediction_columns)
        self._part_rows.append(rows)
        self._prediction_column = self._prediction_column or prediction_columns[0]
        frame = frame.rename({prediction_columns[0]: self._prediction_column})
        label_columns = list(filter(names.is_model_label_name, frame.columns))
        models = pl.repeat(part.model, frame.height, eager=True)
        if label_columns and frame[label_columns[0]].n_unique() > 1:
            models = key_text(frame[label_columns[0]])
        part_models = set(models.drop_nulls().unique())
        if not part.is_round and (repeated := sorted(part_models & self._seen_models)):
            raise InputError(f"Model {repeated[0]!r} is in {table.name}, and in another table too.")
        self._seen_models |= part_models
        frame = frame.drop(label_columns).with_columns(models.alias(_MODEL_COLUMN))
        return frame.cast({pl.String: pl.Categorical})  # a quarter of the memory

    def _first_rows(self) -> pl.DataFrame:
        return super()._first_rows().cast({pl.Categorical: pl.String})

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        for piece in super()._pieces(numbers, keys):
            yield piece.cast({pl.Categorical: pl.String})

    def place(self, row: int) -> str:
        index = bisect_right(self._starts, row - 1) - 1
        part_row = self._part_rows[index][row - 1 - self._starts[index]]
        return self._parts[index].open_table().place(int(part_row))


def _concatenate(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """A column whose type differs between parts, as between CSV and Parquet, becomes text."""
    dtypes: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            dtypes.setdefault(name, set()).add(dtype)
    mixed_columns = {name for name in dtypes if len(dtypes[name]) > 1}
    unified_frames = [
        frame.with_columns(
            key_text(column).cast(pl.Categorical)
            for column in frame
            if column.name in mixed_columns and column.dtype != pl.Categorical
        )
        for frame in frames
    ]
    return pl.concat(unified_frames, how="diagonal")


def format_stack_name(models: Mapping[str, Any], first_table: Table) -> str:
    """Return the name of the stacked tables, for messages."""
    if len(models) == 1 and not is_path(next(iter(models.values()))):
        return first_table.name
    table_names = [
        os.fsdecode(data) if is_path(data) else f"the table of {model!r}"
        for model, data in models.items()
    ]
    return listed(table_names, 3)
