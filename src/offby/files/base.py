"""What all tables do alike, once their rows are in Polars."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial, reduce

import numpy as np
import polars as pl

from offby.batch import Integers, ReadingNotes
from offby.errors import closest
from offby.files import spread
from offby.files.flow import CHUNK_ROWS
from offby.files.headers import find_ambiguous_names
from offby.files.layout import Row, SheetLayout
from offby.files.numbers import NumberReader, agreed_mark, preview_numbers, shown_mark
from offby.files.table import Chunk, refusal
from offby.files.totals.arithmetic import TotalsRows, find_totals, is_total
from offby.files.totals.blocks import find_unlabelled_total
from offby.files.totals.claims import code_where_few, has_claims
from offby.files.totals.survey import (
    Search,
    Survey,
    find_segment_columns,
    find_summed_columns,
    outweighs,
    plan_search,
)
from offby.keys.cleaning import TEXT_TYPES, clean_key
from offby.keys.codes import Codes
from offby.wording import count, listed

SAMPLE_ROWS = 2000
_ROWS_WORTH_THREADS = 50_000

Screened = tuple[pl.DataFrame, dict[str, Codes]]  # a piece, and the codes of some of its text


class BaseTable(ABC):
    """A format supplies its first rows and its pieces; numbers and keys are made here."""

    replayable = True
    expected_rows: int | None = None
    segments: Sequence[str] = ()
    _exact = pl.DataFrame()  # of a sheet, which is one piece: the cells that hold numbers
    _actual: str | None = None
    _totals: TotalsRows | None = None  # None until all rows have been looked through
    _is_head_screened = False
    _shows_no_mark = False  # known once a search of all rows has found none

    def __init__(
        self, name: str, columns: list[str], decimal: str | None, trusts_point: bool | None = None
    ) -> None:
        if not columns:
            raise refusal(f"{name} has no columns. It needs actual values and predictions.")
        self.name, self.columns = name, columns
        self._ambiguous_names = find_ambiguous_names(columns)
        self.notes: list[str] = []
        self.skipped: dict[str, int] = {}
        self._reader = NumberReader(decimal, trusts_point, self._note, self._evidence)

    @abstractmethod
    def _first_rows(self) -> pl.DataFrame:
        """Up to SAMPLE_ROWS data rows of every column, as they are stored."""

    @abstractmethod
    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        """All data rows of at least these columns. Numbers may still be text."""

    def expect(self, actual: str | None, segments: Sequence[str]) -> None:
        """Take the roles that bear on totals, before any row is read."""
        self._actual, self.segments = actual, segments

    def reading_notes(self) -> ReadingNotes:
        return ReadingNotes(list(self.notes), dict(self.skipped))

    def place(self, row: int) -> str:
        return f"{self.name}, row {row}"

    def where(self, row: int, column: str) -> str:
        return f"{self.place(row)}, column {column!r}"

    def currency(self, column: str) -> str | None:
        return self._reader.format(column).currency

    def is_percent(self, column: str) -> bool:
        cells = self._head[column]
        return cells.dtype == pl.String and bool(cells.str.contains(r"\d\s*%\s*$").any())

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        rows = self._drawn(columns)
        return None if rows is None else self._as_sample(rows[list(columns)])

    def _drawn(self, columns: Sequence[str]) -> pl.DataFrame | None:
        if self._is_short():
            return self._sample
        pieces = self._observations([], columns)
        return spread.draw_rows(piece[list(columns)] for piece, _, _ in pieces)

    def sample(self) -> pl.DataFrame:
        return self._sample

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        numbers, keys = list(dict.fromkeys(numbers)), list(dict.fromkeys(keys))
        for name in {*numbers, *keys}.difference(self.columns):
            raise refusal(
                f"{self.name} has no column {name!r}. The closest are "
                f"{closest(name, self.columns)}."
            )
        self._reject_ambiguous_names([*numbers, *keys])
        carried = keys if numbers or keys else self.columns[:1]  # rows are counted by a column
        for piece, rows, codes in self._observations(numbers, carried):
            cells = [piece.get_column(name) for name in numbers]
            found = _convert_columns(partial(self._numbers, rows=rows), cells)
            labels = {name: piece.get_column(name) for name in keys}
            yield Chunk(
                pl.DataFrame(dict(zip(numbers, found, strict=True))),
                pl.DataFrame(labels),
                rows,
                codes,
            )

    def _reject_ambiguous_names(self, names: Sequence[str]) -> None:
        """A repeated header is harmless until one of its columns is used."""
        for name in names:
            if name in self._ambiguous_names:
                raise refusal(
                    f"{self.name} has more than one column named {self._ambiguous_names[name]!r}. "
                    "Give each column a name of its own."
                )

    def _observations(
        self, numbers: Sequence[str], keys: Sequence[str]
    ) -> Iterator[tuple[pl.DataFrame, int | Integers, dict[str, Codes]]]:
        """The pieces without their totals rows, each with its row numbers and codes."""
        row = 1
        for piece, codes in self._screened(numbers, keys):
            first, row = row, row + piece.height
            rows: int | Integers = first
            if self._totals and (found := is_total(piece, self._totals)).any():
                piece, codes = piece.filter(~found), {}
                rows = first + np.flatnonzero(~found) if found[: piece.height].any() else first
            if piece.height:
                yield piece, rows, codes

    def _screened(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Screened]:
        """The pieces, with the labels of their totals. Only a suspect costs another pass."""
        self._screen_head()
        search = self._search if self._totals is None else None
        labels = search.labels if search else [column for column, _ in self._totals or ()]
        keys = [*keys, *(n for n in dict.fromkeys(labels) if n not in numbers and n not in keys)]
        if search is None:
            yield from ((piece, {}) for piece in self._pieces(numbers, keys))
            return
        whole = [name for name in search.codes if name not in numbers and name not in keys]
        piece = pl.DataFrame()
        for piece in self._pieces([*numbers, *whole], keys):
            codes = code_where_few(piece, search.labels)
            if self._totals is None and search.has_suspects(piece, codes):
                self._settle(search, self._surveyed(search))
            # A label may stand in a column of numbers that this pass does not read.
            if unread := {column for column, _ in self._totals or ()}.difference(piece.columns):
                raise refusal(
                    f"{self.name} has a totals row labelled in {min(unread)!r}. Remove it."
                )
            yield piece, codes
        if self._totals is None and search.ends_in_sum(piece):
            self._settle(search, self._surveyed(search))
        self._totals = self._totals or {}

    def _screen_head(self) -> None:
        """Find the totals now, if the first rows hold a suspect or are all rows."""
        if self._totals is not None or self._is_head_screened:
            return
        head = self._head
        is_whole = head.height == self.expected_rows
        if is_whole and _is_plainly_clean(head):
            self._totals = {}
        elif (search := self._search) and (
            search.has_suspects(head) or (is_whole and search.ends_in_sum(head))
        ):
            self._settle(search, self._surveyed(search))
        self._is_head_screened = True

    @cached_property
    def _search(self) -> Search | None:
        decimal = self._reader.decimal
        return plan_search(self._head, self._previewed, self._actual, self.segments, decimal)

    def _surveyed(self, search: Search) -> Survey:
        pieces = self._pieces([], search.columns)
        size = self._exact.height or CHUNK_ROWS  # a frame in memory may be one huge piece
        pieces = (part for piece in pieces for part in piece.iter_slices(size))
        return reduce(Survey.merged, (search.survey(piece, exact=self._exact) for piece in pieces))

    def _settle(self, search: Search, survey: Survey) -> None:
        self._totals = find_totals(search, survey, self.place)
        if rows := sum(map(len, self._totals.values())):
            self.skipped["a totals row"] = rows
            labels = sorted({repr(text) if text else "no label" for _, text in self._totals})
            self._note(f"Skipped {count(rows, 'totals row')} of {self.name} ({listed(labels, 5)}).")

    def _is_short(self) -> bool:
        """Whether the first rows are all rows."""
        return self._head.height < SAMPLE_ROWS and (self.expected_rows or 0) <= self._head.height

    @cached_property
    def _is_observation(self) -> pl.Series:
        """For each of the first rows, whether it is no total."""
        self._screen_head()
        is_observation = ~is_total(self._head, self._totals or {})
        self._reject_unlabelled_totals(np.flatnonzero(is_observation))
        return pl.Series(is_observation)

    def _reject_unlabelled_totals(self, indices: Integers) -> None:
        """Check the first rows at `indices`, which are those that no label marks as totals."""
        sample = self._previewed
        columns = find_summed_columns(sample.schema, self._actual)
        if len(columns) < 2:
            return
        numbers = np.array([sample[name].cast(pl.Float64).to_numpy() for name in columns]).T
        block = find_unlabelled_total(numbers[indices], self._is_short())
        if block is None:
            return
        total_index = int(indices[block.total_index])
        member_indices = indices[block.member_indices]
        # A total that is a segment or a series of its own is a forecast in a hierarchy.
        for name in find_segment_columns(self.columns, self.segments):
            if sample[name][total_index] not in sample[name][member_indices].to_list():
                return
        direction = "below" if total_index < member_indices[0] else "above"
        raise refusal(
            f"{self.place(total_index + 1)} adds up the rows {direction} it, as a total or a "
            "subtotal of a pivot table does. If it is a totals row, remove it and any others; if "
            "it is an observation, pass a column that labels it as --by or --cluster."
        )

    @cached_property
    def _head(self) -> pl.DataFrame:
        return self._first_rows()

    @cached_property
    def _sample(self) -> pl.DataFrame:
        if self._is_observation.all():
            return self._previewed
        return self._as_sample(self._head.filter(self._is_observation))

    @cached_property
    def _previewed(self) -> pl.DataFrame:
        return self._as_sample(self._head)

    def _as_sample(self, rows: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({cells.name: self._lenient(cells) for cells in rows})

    def _lenient(self, cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.String:
            cells = preview_numbers(cells, self._reader.decimal)
        elif cells.dtype.is_decimal():
            cells = cells.cast(pl.Float64)
        cells = clean_key(cells) if cells.count() else cells
        return cells if cells.count() else pl.Series([None] * len(cells), dtype=pl.Null)

    def _numbers(self, cells: pl.Series, rows: int | Integers) -> pl.Series:
        dtype = cells.dtype
        if dtype in TEXT_TYPES:
            text = cells.cast(pl.String)
            numbered = range(rows, rows + len(text)) if isinstance(rows, int) else rows
            return self._reader.read(text, lambda i: self.where(int(numbered[i]), cells.name))
        if dtype == pl.Boolean:
            return cells.cast(pl.UInt8)
        if dtype in (pl.Null, pl.Decimal, pl.Int128, pl.UInt128, pl.Float16):
            return cells.cast(pl.Float64)
        if not dtype.is_numeric():
            raise refusal(
                f"{self.name}, column {cells.name!r} holds {dtype} values, not numbers. "
                "Choose another column, or convert this one."
            )
        return cells

    def _evidence(self, column: str | None) -> Iterator[str]:
        """Decimal marks shown by the first rows, and then by all rows of the number columns."""
        text = [cells for cells in self._head if cells.dtype == pl.String]
        if mark := agreed_mark(text):
            yield mark
        if column is None or not self.replayable or self._shows_no_mark:
            return
        others = [
            c.name for c in text if c.name != column and self._sample[c.name].dtype.is_numeric()
        ]
        for piece in self._pieces([], [column, *others]):
            shown = shown_mark(piece.get_column(column).cast(pl.String))
            if mark := shown or agreed_mark(map(piece.get_column, others)):
                yield mark
        self._shows_no_mark = True

    def _note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def _note_layout(self, layout: SheetLayout, rows: Sequence[Row]) -> None:
        if titles := sum(map(any, rows[: layout.header])):
            self._note(f"Skipped {count(titles, 'row')} above the header of {self.name}.")
        if layout.has_units:
            self.skipped["a units row"] = 1

    def _note_remarks(self, remarks: int) -> None:
        if remarks:
            self._note(f"Skipped {count(remarks, 'line')} of text below the table in {self.name}.")


def _is_plainly_clean(rows: pl.DataFrame) -> bool:
    """Most short tables have no suspect, which shows without a look at their number formats."""
    text = [cells.cast(pl.String) for cells in rows if cells.dtype in TEXT_TYPES]
    if any(cells.null_count() == 1 for cells in rows) or (text and has_claims(pl.concat(text))):
        return False
    first = next((c for c in rows if c.dtype.is_numeric() or c.dtype == pl.String), None)
    return first is None or not outweighs(first.cast(pl.Float64, strict=False).to_numpy())


def _convert_columns(
    convert: Callable[[pl.Series], pl.Series], columns: list[pl.Series]
) -> list[pl.Series]:
    """Polars works on one series with one thread, so long text columns each get their own."""
    if sum(c.dtype == pl.String and len(c) > _ROWS_WORTH_THREADS for c in columns) < 2:
        return list(map(convert, columns))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(convert, columns))
