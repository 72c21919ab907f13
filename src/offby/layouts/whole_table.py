"""Columns of whole tables in memory, for the layouts whose rows are matched before scoring."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import cache, partial
from threading import Event
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from offby.batch import LABEL, VALUE, Batch, Integers, ReadingNotes, Roles, Source, single_batch
from offby.errors import InputError
from offby.files.headers import key_text
from offby.files.table import Chunk, Table, no_rows_error
from offby.inputs.ids import EXAMPLES, compact_ids, comparable, describe, row_numbers
from offby.keys.labels import as_label
from offby.layouts.wide import to_numbers
from offby.schema.row_roles import explain_unused, list_unused_columns
from offby.wording import count


@dataclass(frozen=True)
class WholeTable:
    """Some columns of every row of `table`."""

    table: Table
    values: pl.DataFrame  # numbers, or class labels
    keys: pl.DataFrame
    rows: Integers  # the row numbers in `table`

    def locate_cell(self, row_index: int, column: str) -> str:
        return self.table.where(int(self.rows[row_index]), column)

    def filter(self, mask: pl.Series) -> WholeTable:
        rows = self.rows[mask.to_numpy()]
        return WholeTable(self.table, self.values.filter(mask), self.keys.filter(mask), rows)


def read_rows(
    table: Table,
    value_columns: Sequence[str],
    key_columns: Sequence[str],
    weight_column: str | None = None,
    label_columns: Sequence[str] = (),
    *,
    cancelled: Event | None = None,
    should_compact: bool = False,
    passthrough_columns: Sequence[str] = (),
) -> WholeTable:
    """Read all rows. `values` gets the value, weight and passthrough columns.

    Value columns are read as numbers, except those in `label_columns`. With `should_compact`, keys
    are converted to integers chunk by chunk where possible, so that their text is not kept.
    """
    key_columns = list(dict.fromkeys(key_columns))
    label_columns = list(dict.fromkeys(label_columns))
    number_columns = [name for name in dict.fromkeys(value_columns) if name not in label_columns]
    if weight_column is not None and weight_column not in value_columns:
        number_columns.append(weight_column)
    text_columns = list(dict.fromkeys([*label_columns, *key_columns, *passthrough_columns]))
    chunks = []
    for chunk in table.read(number_columns, text_columns):
        if cancelled and cancelled.is_set():
            raise CancelledError
        if chunk.keys.height or chunk.numbers.height:
            labels = [chunk.keys[name] for name in [*label_columns, *passthrough_columns]]
            keys = chunk.keys[key_columns]
            values = pl.DataFrame([*labels, *chunk.numbers])
            chunks.append(Chunk(values, compact_ids(keys) if should_compact else keys, chunk.rows))
    if not chunks:
        raise no_rows_error(table)
    # "Relaxed" turns compacted ids back into text where another chunk's could not be compacted.
    return WholeTable(
        table,
        pl.concat([chunk.numbers for chunk in chunks], how="vertical_relaxed", rechunk=False),
        pl.concat([chunk.keys for chunk in chunks], how="vertical_relaxed", rechunk=False),
        row_numbers(chunks),
    )


def select_label_columns(
    roles: Roles, actual_columns: Sequence[str], prediction_columns: Sequence[str]
) -> list[str]:
    """Return those of the columns that are read as labels, and not as numbers."""
    if roles.has_labels:
        return [*actual_columns, *prediction_columns]
    return list(actual_columns) if roles.has_classes else []


def build_source(
    observations: WholeTable,
    roles: Roles,
    predictions: Mapping[str, Mapping[Any, pl.Series]],
    model_columns: Collection[str],
    format_location: Callable[[int, str], str],
    notes: ReadingNotes,
) -> Source:
    """Return a source from one row per observation, and each model's outputs aligned with them.

    Columns of the table that have no role and are not in `model_columns` are listed as ignored.
    """
    table = observations.table
    unused = explain_unused(list_unused_columns(table, roles, model_columns), "not needed")
    roles = replace(roles, models=tuple(predictions), ignored=roles.ignored | unused)
    actual = observations.values[roles.actual]
    predicted = [
        {LABEL: outputs[VALUE]}
        if roles.has_labels
        else {output: to_numbers(column) for output, column in outputs.items()}
        for outputs in predictions.values()
    ]
    is_consecutive = observations.rows[-1] == len(observations.rows)
    batch = Batch(
        actual if roles.has_classes else to_numbers(actual),
        predicted,
        format_location,
        None if roles.weight is None else to_numbers(observations.values[roles.weight]),
        observations.keys[list(roles.carried)] if roles.carried else None,
        1 if is_consecutive else observations.rows,
    )
    return single_batch(table.name, roles, batch, notes)


def gather_values(values: pl.Series, indices: Integers) -> pl.Series:
    """Return `values` at `indices`, with null for the index -1."""
    index_series = pl.Series(indices)
    if indices.min(initial=0) < 0:
        index_series = index_series.set(index_series < 0, None)
    return values.rechunk().gather(index_series)


def is_missing(values: pl.Series) -> pl.Series:
    return values.is_nan().fill_null(True) if values.dtype.is_float() else values.is_null()


def find_disagreements(first: pl.Series, second: pl.Series) -> NDArray[np.intp]:
    """Return the indices at which both have a value and differ by more than rounding."""
    if not (first.dtype.is_numeric() and second.dtype.is_numeric()):
        first, second = comparable(first, second)
        unequal = np.flatnonzero((first != second).fill_null(False).to_numpy())
        parse_label = cache(partial(as_label, parse=True))  # 1 and 1.0 are one class
        pairs = zip(key_text(first[unequal]), key_text(second[unequal]), strict=True)
        return unequal.compress([parse_label(a) != parse_label(b) for a, b in pairs])
    first_values = to_numbers(first)
    second_values = to_numbers(second)
    unequal = np.flatnonzero(first_values != second_values)
    a = first_values[unequal].astype(np.float64)
    b = second_values[unequal].astype(np.float64)
    tolerance = 2e-7 if pl.Float32 in (first.dtype, second.dtype) else 1e-12
    is_equal = np.isclose(a, b, rtol=tolerance, atol=0) | np.isnan(a) | np.isnan(b)
    return unequal.compress(~is_equal)


def create_disagreement_error(
    description: str,
    ids: pl.DataFrame,
    first: pl.Series,
    second: pl.Series,
    locations: Sequence[str],
) -> InputError:
    """`ids`, `first` and `second` hold the rows that disagree. `locations` are the first row's."""
    examples = [
        f"{describe(ids, index)} has {first[index]!r} and {second[index]!r}"
        for index in range(min(EXAMPLES, ids.height))
    ]
    return InputError(
        f"The {description} disagree for {count(ids.n_unique(), 'id')}: {'; '.join(examples)}. See "
        f"{locations[0]} and {locations[1]}. Models can be compared only on the same observations: "
        "correct the values, or pass every column that identifies an observation with --id."
    )
