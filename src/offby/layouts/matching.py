"""Read each model's table, and align its predictions with the rows of the actual values."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from offby.batch import VALUE, Integers, Roles
from offby.errors import InputError
from offby.files.table import Table, notes_of
from offby.inputs import ids as identity
from offby.keys.spelling import by_value
from offby.layouts.whole_table import (
    WholeTable,
    create_disagreement_error,
    find_disagreements,
    gather_values,
    is_missing,
    read_rows,
    select_label_columns,
)
from offby.layouts.wide import validate_currency
from offby.schema.probability_columns import Outputs
from offby.wording import count, quoted

_MAX_CONCURRENT_TABLES = 3  # each one being read holds its ids in memory


@dataclass(frozen=True)
class ModelTable:
    """The columns to read from one model's table."""

    table: Table
    ids: list[str]
    outputs: Outputs
    copies: dict[str, str]  # a column of the truth -> this table's copy of it
    alternatives: tuple[str, ...] = ()  # if `prediction` proves to be a copy of the actual values
    keys: tuple[str, ...] = ()  # that group the rows, and that the truth lacks
    has_labels: bool = False  # according to its known layout
    notes: tuple[str, ...] = ()

    @property
    def prediction(self) -> str:
        """The prediction column, or the first of several."""
        return next(iter(self.outputs.values()))


@dataclass(frozen=True)
class MatchedModel:
    """One model's columns, in the order of the truth's rows."""

    predictions: dict[Any, pl.Series]  # by output
    locate_prediction: Callable[[int], str]  # from the index of the truth's row
    notes: list[str]
    skipped: dict[str, int]
    keys: list[pl.Series]


class _Truth(NamedTuple):
    data: WholeTable
    ids: pl.DataFrame  # compacted
    is_positional: bool  # no id is unique, so rows are paired by position


def match_tables(
    truth_table: Table,
    roles: Roles,
    prediction_columns: list[str],
    models: dict[str, ModelTable],
    allows_position: bool,
) -> tuple[WholeTable, dict[str, MatchedModel], bool]:
    """Return the truth's rows, each model matched to them, and whether that was by position.

    `prediction_columns` are those of the models inside `truth_table`.
    """
    cancelled = Event()

    def read_truth() -> _Truth:
        label_columns = select_label_columns(roles, [roles.actual], prediction_columns)
        value_columns = [roles.actual, *prediction_columns]
        data = read_rows(
            truth_table,
            value_columns,
            roles.carried,
            roles.weight,
            label_columns,
            cancelled=cancelled,
        )
        identity.refuse_missing(truth_table, data.keys[list(roles.id)], data.rows)
        ids = identity.compact_ids(data.keys[list(roles.id)])
        is_positional = not roles.id or identity.has_repeats(ids)
        if is_positional and not allows_position:
            raise identity.repeats_error(truth_table, ids, data.rows)
        return _Truth(data, ids, is_positional)

    def read_model(model: ModelTable) -> MatchedModel:
        weight_column = model.copies.get(roles.weight) if roles.weight else None
        output_columns = list(model.outputs.values())
        actual_columns = [name for name in model.copies.values() if name != weight_column]
        data = read_rows(
            model.table,
            output_columns + actual_columns,
            model.ids,
            weight_column,
            select_label_columns(roles, actual_columns, output_columns),
            cancelled=cancelled,
            should_compact=True,
            passthrough_columns=model.keys,
        )
        identity.refuse_missing(model.table, data.keys, data.rows)
        return _match_model(model, data, truth_future.result(), roles)

    # Streams may share one connection, so they are read in turn.
    thread_count = 1
    if truth_table.replayable and all(model.table.replayable for model in models.values()):
        thread_count = min(_MAX_CONCURRENT_TABLES, pl.thread_pool_size() + 1)
    pool = ThreadPoolExecutor(thread_count)
    try:
        truth_future = pool.submit(read_truth)
        futures = {name: pool.submit(read_model, model) for name, model in models.items()}
        truth = truth_future.result()
        matches = {name: future.result() for name, future in futures.items()}
        return truth.data, matches, truth.is_positional
    finally:
        cancelled.set()  # after an error or Ctrl-C, the other readers stop at their next chunk
        pool.shutdown(cancel_futures=True)


def _match_model(model: ModelTable, data: WholeTable, truth: _Truth, roles: Roles) -> MatchedModel:
    table = model.table
    truth_table = truth.data.table
    validate_currency(truth_table, roles.actual, table, model.prediction)
    notes = [*notes_of(table), describe_predictions(table, model.outputs)]
    skipped = {
        f"{reason} in {table.name}": row_count
        for reason, row_count in table.reading_notes().skipped.items()
    }
    ids = truth.ids
    indices = None  # of each of the truth's rows in `data`; None if their order is the same
    if truth.is_positional:
        _validate_same_order(data, model.copies[roles.actual], truth.data, roles)
        ids = pl.DataFrame({"row": truth.data.rows})
    else:
        indices = identity.locate(ids, among=data.keys)
    # The truth has no duplicate ids, so if every row was found, this table has none either.
    if indices is not None and np.count_nonzero(indices >= 0) < len(data.rows):
        unknown_ids = _find_unknown_ids(data, indices, truth)
        skipped[f"an id that is in {table.name} but has no actual value"] = unknown_ids.height
        notes.append(
            f"Left out of {table.name}: {count(unknown_ids.height, 'id')} that {truth_table.name} "
            f"lacks, such as {identity.list_examples(unknown_ids)}."
        )

    def align_column(column: str) -> pl.Series:
        values = data.values[column]
        return values if indices is None else gather_values(values, indices)

    def locate_cell(truth_index: int, column: str = model.prediction) -> str:
        row_index = truth_index if indices is None else int(indices[truth_index])
        return data.locate_cell(row_index, column) if row_index >= 0 else table.name

    for original, copy in model.copies.items():
        expected = truth.data.values[original]
        copied = align_column(copy)
        if len(wrong := find_disagreements(expected, copied)):
            locations = [truth.data.locate_cell(wrong[0], original), locate_cell(wrong[0], copy)]
            description = "actual values" if original == roles.actual else "weights"
            raise create_disagreement_error(
                description, ids[wrong], expected[wrong], copied[wrong], locations
            )
    predictions = {output: align_column(name) for output, name in model.outputs.items()}
    actual = truth.data.values[roles.actual]
    if model.alternatives and not len(find_disagreements(actual, predictions[VALUE])):
        raise InputError(
            f"Column {model.prediction!r} of {table.name} repeats the actual values, so the "
            f"predictions may be in {' or '.join(map(repr, model.alternatives[:8]))}. Call their "
            "column 'prediction' in every table."
        )
    keys = list(map(align_column, model.keys))
    return MatchedModel(predictions, locate_cell, notes, skipped, keys)


def describe_predictions(table: Table, outputs: Outputs) -> str:
    noun = "columns" if len(outputs) > 1 else "column"
    return f"The predictions in {table.name} are its {noun} {quoted(outputs.values())}."


def _validate_same_order(
    data: WholeTable, actual_copy: str, truth: WholeTable, roles: Roles
) -> None:
    """To be paired by position, two tables must agree in every row on all shared columns."""
    if len(data.rows) != len(truth.rows):
        problem = f"they have {len(truth.rows):,} and {count(len(data.rows), 'row')}"
    else:
        pairs = [(truth.values[roles.actual], data.values[actual_copy])]
        pairs += zip(truth.keys[list(roles.id)], data.keys, strict=True)
        locations = [
            truth.locate_cell(index, original.name)
            for original, copy in pairs
            for index in _find_differences(original, copy)[:1]
        ]
        if not locations:
            return
        problem = f"they differ at {locations[0]}"
    raise InputError(
        f"No id tells the rows of {truth.table.name} and {data.table.name} apart, and they cannot "
        f"be paired by position: {problem}. Give every table a column that identifies an "
        "observation, and pass it with --id."
    )


def _find_differences(first: pl.Series, second: pl.Series) -> Integers:
    """Return the indices at which the values disagree, or only one is missing."""
    if not (first.dtype.is_numeric() and second.dtype.is_numeric()):
        first, second = by_value(*identity.comparable(first, second))
    one_missing = np.flatnonzero((is_missing(first) != is_missing(second)).to_numpy())
    return np.union1d(one_missing, find_disagreements(first, second))


def _find_unknown_ids(data: WholeTable, indices: Integers, truth: _Truth) -> pl.DataFrame:
    """Return the ids that only the model has. Duplicates, or no shared id, raise InputError."""
    ids = data.keys
    if identity.has_repeats(ids):
        raise identity.repeats_error(data.table, ids, data.rows)
    is_unknown = np.ones(ids.height, bool)
    is_unknown[indices[indices >= 0]] = False
    if is_unknown.all():
        raise InputError(
            f"No id in {data.table.name} ({identity.list_examples(ids)}) is in "
            f"{truth.data.table.name} ({identity.list_examples(truth.ids)}). Write them the same "
            "way in both, with or without leading zeros and time zones, or pass other columns "
            "with --id."
        )
    return ids.filter(is_unknown)
