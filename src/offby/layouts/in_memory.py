"""Read a whole table into a frame, and present a rearranged frame as a table again."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl

from offby.batch import Integers, ReadingNotes
from offby.files.frames import ArrayTable
from offby.files.table import Chunk, Table, no_rows_error
from offby.inputs.ids import row_numbers


def read_frame(
    table: Table, number_columns: Sequence[str], key_columns: Sequence[str] | None = None
) -> tuple[pl.DataFrame, Integers]:
    """Return all rows and their row numbers. `key_columns` defaults to all other columns."""
    if key_columns is None:
        key_columns = [name for name in table.columns if name not in number_columns]
    chunks = list(table.read(number_columns, key_columns))
    frames = [
        pl.DataFrame([*chunk.keys, *(column.cast(pl.Float64) for column in chunk.numbers)])
        for chunk in chunks
    ]
    if not any(map(len, frames)):
        raise no_rows_error(table)
    return pl.concat(frames, how="vertical_relaxed"), row_numbers(chunks)


class _CleanChunk(Chunk):
    """A chunk whose keys were cleaned when they were first read."""

    @cached_property
    def keys(self) -> pl.DataFrame:
        return self.raw_keys


class RewrittenTable(ArrayTable):
    """A frame that was computed from `source`, whose row numbers and locations it keeps."""

    def __init__(
        self,
        source: Table,
        frame: pl.DataFrame,
        rows: Integers,
        skipped: Mapping[str, int] | None = None,
    ) -> None:
        """`frame` has clean keys. `rows` holds the number in `source` of each of its rows."""
        super().__init__(source.name, frame)
        self._source = source
        self._rows = rows
        self.skipped.update(skipped or {})

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        for chunk in super().read(numbers, keys):
            start = int(chunk.rows) - 1
            height = max(chunk.numbers.height, chunk.raw_keys.height)
            yield _CleanChunk(chunk.numbers, chunk.raw_keys, self._rows[start : start + height])

    def place(self, row: int) -> str:
        return self._source.place(row)

    def where(self, row: int, column: str) -> str:
        if column in self._source.columns:
            return self._source.where(row, column)
        return self.place(row)

    def currency(self, column: str) -> str | None:
        return self._source.currency(column) if column in self._source.columns else None

    def reading_notes(self) -> ReadingNotes:
        sentences, skipped = self._source.reading_notes()
        return ReadingNotes([*sentences, *self.notes], skipped | self.skipped)
