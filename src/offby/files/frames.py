"""Frames in memory, lazy frames and Arrow streams."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate, chain, islice, pairwise
from typing import Any

import polars as pl

from offby.batch import Integers
from offby.files import spread
from offby.files.base import SAMPLE_ROWS, BaseTable, Screened
from offby.files.flow import in_chunks
from offby.files.headers import column_names
from offby.files.table import refusal
from offby.files.totals.arithmetic import TotalsRows, is_total
from offby.files.totals.survey import Survey

# Some rows of the column at a position. Other libraries' columns are converted only when asked for.
Fetch = Callable[[int, slice], pl.Series]


@contextmanager
def reading(name: str, advice: str = "") -> Iterator[None]:
    """Turn a library's complaint about its input into a message."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise refusal(f"{name} cannot be read: {reason}. {advice}".strip()) from error


class MemoryTable(BaseTable):
    def __init__(
        self, name: str, names: Sequence[object], height: int, fetch: Fetch, decimal: str | None
    ) -> None:
        super().__init__(name, column_names(names, name), decimal)
        self._fetch = fetch
        self.expected_rows = self._height = height

    def _frame(self, names: Sequence[str], height: int) -> pl.DataFrame:
        position = {name: c for c, name in enumerate(self.columns)}
        return pl.DataFrame({name: self._fetch(position[name], slice(height)) for name in names})

    def _first_rows(self) -> pl.DataFrame:
        return self._frame(self.columns, min(self._height, SAMPLE_ROWS))

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        frame = self._frame([*numbers, *keys], self._height)
        # Along the frame's own chunks, so that NumPy can view each piece without a copy.
        edges = accumulate(frame.to_series().chunk_lengths(), initial=0)
        return in_chunks(frame.slice(start, stop - start) for start, stop in pairwise(edges))


class ArrayTable(MemoryTable):
    """Arrays that are paired by position with others, so that no row may be left out."""

    def __init__(self, name: str, frame: pl.DataFrame) -> None:
        super().__init__(name, frame.columns, frame.height, lambda c, rows: frame[:, c][rows], None)
        self._totals = {}

    def _reject_unlabelled_totals(self, indices: Integers) -> None:
        pass


class LazyTable(BaseTable):
    def __init__(
        self, name: str, scan: pl.LazyFrame, decimal: str | None, advice: str = ""
    ) -> None:
        """`advice` ends the message if the scan cannot be read."""
        with reading(name, advice):
            stored = scan.collect_schema().names()
        super().__init__(name, column_names(stored, name), decimal)
        tidied = {old: new for old, new in zip(stored, self.columns, strict=True) if old != new}
        self._scan, self._advice = scan.rename(tidied) if tidied else scan, advice

    def _first_rows(self) -> pl.DataFrame:
        with reading(self.name, self._advice):
            return self._scan.head(SAMPLE_ROWS).collect()

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        positions = [self.columns.index(name) for name in dict.fromkeys([*numbers, *keys])]
        return _collect(self._scan.select(pl.nth(positions)), self.name, self._advice)


def _collect(scan: pl.LazyFrame, name: str, advice: str = "") -> Iterator[pl.DataFrame]:
    with reading(name, advice):
        yield from in_chunks(scan.collect_batches())


class StreamTable(LazyTable):
    """An Arrow stream, which gives its rows once. The sample's rows are kept for `read`."""

    replayable = False
    _is_spent = False

    def __init__(self, name: str, stream: Any, decimal: str | None) -> None:
        with reading(name):
            super().__init__(name, pl.scan_arrow_c_stream(without_intervals(stream)), decimal)
        self._unread = _collect(self._scan, name)

    @cached_property
    def _leading(self) -> list[pl.DataFrame]:
        """The first two pieces, which show whether there is more than one."""
        return list(islice(self._unread, 2))

    @property
    def _whole(self) -> pl.DataFrame | None:
        """All rows, if they come in one piece."""
        return self._leading[0] if len(self._leading) == 1 else None

    def _first_rows(self) -> pl.DataFrame:
        if not self._leading:
            return pl.DataFrame(schema=self._scan.collect_schema())
        return self._leading[0].head(SAMPLE_ROWS)

    def _drawn(self, columns: Sequence[str]) -> pl.DataFrame | None:
        self._screen_head()
        if (whole := self._whole) is None:
            return None
        return spread.draw_rows([whole.filter(~is_total(whole, self._totals or {}))[list(columns)]])

    def _screen_head(self) -> None:
        if self._totals is None and self._whole is not None and (search := self._search):
            self._totals = {}
            if search.has_suspects(self._whole) or search.ends_in_sum(self._whole):
                self._settle(search, search.survey(self._whole))

    def _screened(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Screened]:
        """Surveyed as it passes. Only the last piece can still be held back for the verdict."""
        self._screen_head()
        pieces, search = self._pieces(numbers, keys), self._search
        if self._totals is not None or search is None:
            yield from ((piece, {}) for piece in pieces)
            return
        survey: Survey | None = None
        for piece, following in pairwise(chain(pieces, [None])):
            assert piece is not None
            found = search.survey(piece, brief=True)
            survey = survey.merged(found) if survey else found
            if following is None:
                self._settle(search, survey)
                totals: TotalsRows = self._totals or {}
                for rows in totals.values():
                    if rows[0] <= survey.height - piece.height:
                        raise refusal(
                            f"{self.place(int(rows[0]))} is a totals row, which showed only after "
                            "it was scored. Filter it out, or collect the stream in a frame."
                        )
            yield piece, {}

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        if self._is_spent:
            raise refusal(
                f"{self.name} can be read only once. Save it as Parquet, or collect it in a frame."
            )
        self._is_spent = True
        return chain(self._leading, self._unread)


def without_intervals(stream: Any) -> Any:
    """A PyArrow reader with its intervals as bytes, since Polars has no such type."""
    pa = sys.modules.get("pyarrow")
    if pa is None or not isinstance(stream, pa.RecordBatchReader):
        return stream
    schema = pa.schema(
        field.with_type(pa.binary(16)) if pa.types.is_interval(field.type) else field
        for field in stream.schema
    )
    if schema == stream.schema:
        return stream
    viewed = ([c.view(f.type) for c, f in zip(rows, schema, strict=True)] for rows in stream)
    return pa.RecordBatchReader.from_batches(schema, (pa.record_batch(c, schema) for c in viewed))
