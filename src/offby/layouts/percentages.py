"""Beside actual classes, read 38.7% as the probability 0.387."""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from offby.batch import ReadingNotes
from offby.files.base import BaseTable
from offby.files.numbers import describe_percentages
from offby.files.table import Chunk, Table
from offby.inputs.request import Request
from offby.inputs.value_types import ValueType, infer_value_type
from offby.layouts.views import TableView
from offby.schema.keywords import find_actual_classes


def convert_percentages(table: Table, original: Table, truth: Table, request: Request) -> Table:
    """`original` is `table` before any column was added, and `truth` has the actual values."""
    if not isinstance(original, BaseTable):
        return table
    sample = original.sample()
    columns = [c.name for c in sample if c.dtype.is_numeric() and original.is_percent(c.name)]
    actual = find_actual_classes(truth, request) if columns else None
    if actual is None or (table is truth and actual in columns):
        return table
    is_count = (
        request.kind == "any" and infer_value_type(truth.sample()[actual]) is ValueType.INTEGER
    )
    return table if is_count else _FractionTable(table, columns)


class _FractionTable(TableView):
    """A table with the percentages in `columns` divided by 100."""

    def __init__(self, table: Table, columns: Collection[str]) -> None:
        super().__init__(table)
        self._percentages = columns

    def _divide_percentages(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(
            column / 100 for column in rows if column.name in self._percentages
        )

    def sample(self) -> pl.DataFrame:
        return self._divide_percentages(self.inner.sample())

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        rows = self.inner.spread(columns)
        return rows if rows is None else self._divide_percentages(rows)

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        for chunk in self.inner.read(numbers, keys):
            yield Chunk(self._divide_percentages(chunk.numbers), chunk.raw_keys, chunk.rows)

    def reading_notes(self) -> ReadingNotes:
        sentences, skipped = self.inner.reading_notes()
        replacements = {
            describe_percentages(
                name
            ): f"Percentages in column {name!r} are probabilities: 12% is 0.12."
            for name in self._percentages
        }
        return ReadingNotes([replacements.get(note, note) for note in sentences], skipped)
