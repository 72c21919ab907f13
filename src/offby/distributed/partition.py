"""One partition as a table, and the numbering of its rows among those of the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any, NoReturn

import polars as pl

from offby.batch import Batch, Integers
from offby.files.base import SAMPLE_ROWS, BaseTable
from offby.files.flow import in_chunks
from offby.files.headers import key_text
from offby.files.table import Chunk, refusal
from offby.files.totals.arithmetic import TotalsRows
from offby.files.totals.survey import Search
from offby.keys.cleaning import TEXT_TYPES

# A worker does not know how many rows come before its own. Until the driver does, the partition
# rides in the high bits of a row number, which keeps the numbers in order.
_ROW_BITS = 40


class SuspectError(Exception):
    """A row may be a total, which only the rows of all partitions can show."""


class PartitionTable(BaseTable):
    """Frames that are read once. Rows count from 1."""

    replayable = False

    def __init__(
        self,
        name: str,
        columns: list[str],
        decimal: str | None,
        totals: TotalsRows | Search,  # the rows to skip or, while unknown, what to watch for
        key_types: Mapping[str, pl.DataType],  # as in the first rows
        index: int,
        pieces: Iterable[list[pl.Series]],
    ) -> None:
        super().__init__(name, columns, decimal)
        self.index, self.height, self._key_types = index, 0, key_types
        if isinstance(totals, Search):
            self._search = totals
        else:
            self._totals = totals
        named = (pl.DataFrame(dict(zip(columns, piece, strict=True))) for piece in pieces)
        self._frames = in_chunks(named)
        self._first = next(self._frames, pl.DataFrame())

    def is_empty(self) -> bool:
        return self._first.is_empty()

    def _first_rows(self) -> pl.DataFrame:
        return self._first.head(SAMPLE_ROWS)

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        for frame in chain([self._first], self._frames):
            self.height += frame.height
            yield frame

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        for chunk in super().read(numbers, keys):
            conformed = {cells.name: self._conform_key(cells) for cells in chunk.raw_keys}
            yield Chunk(chunk.numbers, pl.DataFrame(conformed), chunk.rows)

    def _conform_key(self, cells: pl.Series) -> pl.Series:
        """A key in the type of the first rows, so that 1, 1.0 and "1" are one segment."""
        wanted = self._key_types.get(cells.name, cells.dtype)
        if wanted == pl.Null or _family(wanted) == _family(cells.dtype):
            return cells
        text = key_text(cells)
        if wanted in TEXT_TYPES:
            return text
        with suppress(pl.exceptions.PolarsError):
            cast = (text.str.to_datetime() if wanted.is_temporal() else text).cast(wanted)
            if key_text(cast).equals(text):
                return cast
        if wanted.is_integer():
            return text  # which is what the integers become when the tallies merge
        raise refusal(
            f"{self.name} has {wanted} values in column {cells.name!r}, but {cells.dtype} values "
            f"in partition {self.index}. Cast the column to one type first."
        )

    def _screen_head(self) -> None:
        pass  # every piece is screened as it passes

    def _reject_unlabelled_totals(self, indices: Integers) -> None:
        pass  # the driver has checked the first rows

    def _surveyed(self, search: Search) -> NoReturn:
        raise SuspectError

    def place(self, row: int) -> str:
        return f"{self.name}, partition {self.index}, row {row}"

    def formats(self) -> dict[tuple[str, str], Any]:
        """What each column of numbers held as text has shown: its decimal mark, and so on."""
        return {
            (column, trait): value
            for column, known in self._reader.formats.items()
            for trait in ("mark", "percent", "currency")
            if (value := getattr(known, trait)) is not None
        }


def _family(dtype: pl.DataType) -> object:
    """Types whose values merge as they are."""
    if dtype.is_numeric():
        return dtype.is_integer()
    return pl.String if dtype in TEXT_TYPES else dtype.base_type()


def provisional_start(index: int) -> int:
    return index << _ROW_BITS


def number_after(before: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    """The batches as if this many rows came first. Messages still count within the partition."""
    for batch in batches:

        def where(row: int, name: str, local: Batch = batch) -> str:
            return local.where(row - before, name)

        yield replace(batch, rows=batch.rows + before, where=where)


def rows_before(heights: Mapping[int, int]) -> dict[int, int]:
    order = sorted(heights)
    return dict(zip(order, accumulate(map(heights.__getitem__, order), initial=0), strict=False))


def final_numbering(heights: Mapping[int, int]) -> Callable[[int], int]:
    """From a provisional row number to the one that the row would have in memory."""
    before = rows_before(heights)
    return lambda row: before[row >> _ROW_BITS] + row % (1 << _ROW_BITS)
