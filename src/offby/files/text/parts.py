"""A folder of CSV or JSON Lines parts, as Spark, Dask and DuckDB write them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl

from offby.errors import InputError
from offby.files.base import SAMPLE_ROWS, BaseTable
from offby.files.directories import check_columns, read_partitions
from offby.files.flow import in_chunks
from offby.files.stamp import Stamp


class TextPartsTable(BaseTable):
    """The parts give their cells as text, so that each column has one number format throughout."""

    def __init__(
        self,
        name: str,
        parts: Sequence[Path],
        root: Path,
        open_part: Callable[[Path], BaseTable],
        decimal: str | None,
    ) -> None:
        self._stamp = Stamp(name, *parts)
        filled = [part for part in parts if part.stat().st_size]  # an idle task writes no header
        if not filled:
            raise InputError(f"{name} has only empty parts. Check the step that wrote it.")
        self._parts = dict(zip(filled, read_partitions(filled, root), strict=True))
        self._open_part = open_part  # one at a time, since each holds its first megabyte
        self._first = filled[0]
        first = open_part(self._first)
        columns = list(dict.fromkeys([*first.columns, *self._parts[self._first]]))
        super().__init__(name, columns, decimal, first._reader.trusts_point)
        self._reader.has_json_syntax = first._reader.has_json_syntax

    def _frames(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        with self._stamp.unchanged():
            for path, partition in self._parts.items():
                part = self._open_part(path)
                check_columns(path, [*part.columns, *partition], self._first, self.columns)
                stored = [name for name in names if name in part.columns]
                added = {name: partition[name] for name in names if name not in stored}
                for piece in part._pieces([], stored or part.columns[:1]):
                    piece = piece.with_columns(**added)
                    yield pl.DataFrame({name: piece[name] for name in names})
                for note in part.notes:
                    self._note(note)

    def _first_rows(self) -> pl.DataFrame:
        first: list[pl.DataFrame] = []
        for frame in self._frames(self.columns):
            first.append(frame.head(SAMPLE_ROWS))
            if sum(map(len, first)) >= SAMPLE_ROWS:
                break
        if not first:
            return pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String))
        return pl.concat(first).head(SAMPLE_ROWS)

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        return in_chunks(self._frames(list(dict.fromkeys([*numbers, *keys]))))

    def place(self, row: int) -> str:
        left = row
        for part in map(self._open_part, self._parts):
            height = sum(piece.height for piece in part._pieces([], part.columns[:1]))
            if left <= height:
                return part.place(left)
            left -= height
        return super().place(row)
