"""Stream a table with one column per model, a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import polars as pl

from offby.batch import Batch, DeclaredClasses, Numbers, Roles, Source
from offby.errors import InputError
from offby.files.notation import currencies_differ
from offby.files.table import Chunk, Table
from offby.inputs.request import Request
from offby.layouts.repeats import check_unique
from offby.layouts.unique_key import UniqueKey, choose_unique_key
from offby.schema.candidates import UNVERIFIED_REASONS
from offby.schema.sample import has_any_number, to_floats


def open_wide(table: Table, roles: Roles, request: Request) -> Source:
    unique_key = choose_unique_key(table, roles, request)

    def read_batches() -> Iterator[Batch]:
        nonlocal unique_key
        yield from read_wide_batches(table, roles, unique_key)
        unique_key = None  # a replay has the same rows

    return Source(
        table.name,
        roles,
        read_batches,
        table.reading_notes,
        table.replayable,
        table.expected_rows,
        DeclaredClasses(outputs=tuple(map(tuple, roles.columns))),
        first_rows=partial(get_first_rows, table, roles),
    )


def get_first_rows(table: Table, roles: Roles) -> list[Numbers]:
    return [to_floats(table.sample()[name]) for name in (roles.actual, *roles.model_columns)]


def validate_currency(truth: Table, actual: str, table: Table, prediction: str) -> None:
    actual_currency = truth.currency(actual)
    predicted_currency = table.currency(prediction)
    if currencies_differ(actual_currency, predicted_currency):
        raise InputError(
            f"The actual values are in {actual_currency}, but the predictions in column "
            f"{prediction!r} of {table.name} are in {predicted_currency}. Convert them to one "
            "currency."
        )


def read_wide_batches(
    table: Table,
    roles: Roles,
    unique_key: UniqueKey | None = None,
    check_keys: Callable[[Table, Iterable[Chunk], UniqueKey], Iterator[Chunk]] = check_unique,
) -> Iterator[Batch]:
    """Yield the rows of a table, or of one partition of it, under `roles`.

    The chunks pass through `check_keys` if there is a `unique_key`.
    """
    value_columns = list(dict.fromkeys([roles.actual, *roles.model_columns]))
    label_columns = []
    unverified_columns = []  # ignored because their first rows have no number
    if roles.has_classes:
        label_columns = value_columns if roles.has_labels else [roles.actual]
    else:
        unverified_columns = [n for n in roles.ignored if roles.ignored[n] in UNVERIFIED_REASONS]
    number_columns = [name for name in value_columns if name not in label_columns]
    if roles.weight:
        number_columns.append(roles.weight)
    keys = list(roles.carried)
    unique_columns = unique_key.columns if unique_key else ()
    key_columns = dict.fromkeys([*label_columns, *keys, *unverified_columns, *unique_columns])
    column_by_model = {
        model: next(iter(outputs.values()))
        for model, outputs in zip(roles.models, roles.columns, strict=True)
        if len(outputs) == 1
    }

    def format_location(row: int, name: str) -> str:
        if name in roles.models and name not in column_by_model:
            return f"{table.place(row)} (model {name!r})"
        return table.where(row, column_by_model.get(name, name))

    chunks = table.read(number_columns, list(key_columns))
    for chunk in check_keys(table, chunks, unique_key) if unique_key else chunks:
        _validate_no_numbers(table, chunk, unverified_columns)
        for column in roles.model_columns:
            validate_currency(table, roles.actual, table, column)
        parts = [(0, chunk.raw_keys)] if roles.has_labels else _split_contiguous(chunk.numbers)
        for start, part in parts:
            rows = slice(start, start + part.height)
            columns = {
                n: chunk.raw_keys[n][rows] if n in label_columns else to_numbers(part[n])
                for n in value_columns
            }
            yield Batch(
                columns[roles.actual],
                [
                    {output: columns[name] for output, name in outputs.items()}
                    for outputs in roles.columns
                ],
                format_location,
                to_numbers(chunk.numbers[roles.weight][rows]) if roles.weight else None,
                chunk.raw_keys[keys][rows] if keys else None,
                chunk.rows + start if isinstance(chunk.rows, int) else chunk.rows[rows],
                key_codes=chunk.codes if part.height == chunk.raw_keys.height else {},
            )


def to_numbers(values: pl.Series) -> Numbers:
    """Return a NumPy view of `values` if it has no nulls, else a copy with NaN."""
    is_too_wide = values.dtype in (pl.Int128, pl.UInt128) or values.dtype.is_decimal()
    if is_too_wide or not values.dtype.is_numeric() or values.has_nulls():
        values = values.cast(pl.Float64)
    if values.has_nulls():  # four times as fast as leaving it to `to_numpy`
        values = values.fill_null(np.nan)
    return np.asarray(values.to_numpy())


def _split_contiguous(frame: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    """Split `frame` between its large Arrow chunks, so that NumPy can view each."""
    lengths = frame.to_series().chunk_lengths()
    if len(lengths) == 1 or frame.height < 100_000 * len(lengths):
        lengths = [frame.height]
    start = 0
    for length in filter(None, lengths):
        yield start, frame if length == frame.height else frame.slice(start, length)
        start += length


def _validate_no_numbers(table: Table, chunk: Chunk, columns: list[str]) -> None:
    for column in columns:
        if has_any_number(chunk.keys[column]):
            raise InputError(
                f"Column {column!r} of {table.name} has no number in its first rows, but some "
                "further down. Name the models with --model, with or without this one."
            )
