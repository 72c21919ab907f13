"""Pair the rows of a long table that has no id by their position within each model's block."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl

from offby.batch import ReadingNotes
from offby.errors import create_question
from offby.files.headers import key_text
from offby.files.table import Chunk, Table
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.layouts.views import TableView
from offby.schema.actual_column import find_named_actuals
from offby.schema.keywords import resolve_column
from offby.schema.sample import is_sample_complete
from offby.schema.stacking import find_stackings, select_key_columns

_POSITION = "row in model"


def add_block_positions(table: Table, request: Request) -> tuple[Table, Request]:
    """Return `table` with the positions as its id, if only they pair the rows of `request.long`."""
    label = request.long[0] if isinstance(request.long, list | tuple) and request.long else None
    label_columns = names.matching_names(label, table.columns) if isinstance(label, str) else []
    if names_in(request.id) or len(label_columns) != 1 or _POSITION in table.columns:
        return table, request
    actual = resolve_column(request.actual, "--actual", table)
    actuals = [actual] if actual else find_named_actuals(table, table.columns)
    if len(actuals) != 1 or actuals == label_columns:
        return table, request
    sample = table.sample()
    ids = [
        name
        for name in table.columns
        if names.is_obvious_id(name) and name not in (*actuals, *label_columns)
    ]
    has_valid_ids = ids and not sample[list({*label_columns, *ids})].is_duplicated().any()
    if has_valid_ids and (not is_sample_complete(table) or sample[ids].is_duplicated().any()):
        return table, request
    if any(sample[name].has_nulls() for name in ids) and len(ids) == 1:
        return table, request  # reshaping locates the missing id
    values = [name for name in request.long if isinstance(name, str)]
    key_columns = select_key_columns(table, [*values, *actuals])
    read_ahead_columns = label_columns if table.replayable else []
    stackings = find_stackings(table, label_columns, actuals[0], key_columns, read_ahead_columns)
    stacking = stackings[0] if stackings else None
    if stacking and stacking.id_keyword:
        raise create_question(
            f"Which rows of {table.name} are the same observation? The likeliest reading is:",
            {"id": list(stacking.id)},
            dict.fromkeys(stacking.id, "identifies an observation?"),
        )
    if stacking is None:
        # A stream may show only its first block. Reshaping verifies the actual values later.
        is_unread = not (table.replayable or is_sample_complete(table))
        is_positional = is_unread and not ids
    else:
        is_positional = stacking.is_pairable and not stacking.id
    if not is_positional:
        return table, request
    return _WithPositions(table, label_columns[0]), replace(request, id=[_POSITION])


class _WithPositions(TableView):
    """With a column that numbers each model's rows from 1."""

    def __init__(self, table: Table, label_column: str) -> None:
        super().__init__(table)
        self.columns.append(_POSITION)
        self._label_column = label_column

    def _add_positions(
        self, rows: pl.DataFrame, labels: pl.Series, counts: dict[str, int]
    ) -> pl.DataFrame:
        """`counts` holds each model's number of earlier rows, and is updated."""
        models = key_text(labels).fill_null("").alias("model").to_frame()
        offset = pl.col("model").replace_strict(counts, default=0, return_dtype=pl.Int64)
        positions = models.select(pl.int_range(1, pl.len() + 1).over("model") + offset)
        for model, row_count in models["model"].value_counts().iter_rows():
            counts[model] = counts.get(model, 0) + row_count
        return rows.with_columns(positions.to_series().alias(_POSITION))

    @cached_property
    def _sample(self) -> pl.DataFrame:
        rows = self.inner.sample()
        return self._add_positions(rows, rows[self._label_column], {})

    def sample(self) -> pl.DataFrame:
        return self._sample

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        return None if _POSITION in columns else self.inner.spread(columns)

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        counts: dict[str, int] = {}
        inner_keys = [n for n in dict.fromkeys([*keys, self._label_column]) if n != _POSITION]
        for chunk in self.inner.read(numbers, inner_keys):
            rows = self._add_positions(chunk.raw_keys, chunk.keys[self._label_column], counts)
            yield Chunk(chunk.numbers, rows[list(dict.fromkeys(keys))], chunk.rows)

    def reading_notes(self) -> ReadingNotes:
        sentences, skipped = self.inner.reading_notes()
        note = (
            "No id tells the observations apart. Each model's rows were paired by position, "
            "since their actual values agree row by row."
        )
        return ReadingNotes([*sentences, note], skipped)
