"""CSV and its relatives, read a block at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from offby.errors import InputError
from offby.files import limits
from offby.files.base import SAMPLE_ROWS, BaseTable
from offby.files.flow import map_ahead
from offby.files.headers import column_names
from offby.files.layout import check_header, count_remarks
from offby.files.notation import as_plain_numbers
from offby.files.table import FileOptions
from offby.files.text import lines, records
from offby.files.text.dialect import extent, find_dialect
from offby.files.text.lines import TextFile, count_byte
from offby.wording import count

Dtypes = Mapping[str, type[pl.DataType]]

_TAIL_LINES = 20


@dataclass(frozen=True)
class Block:
    data: bytes  # whole, regularly quoted records
    first_line: int
    lines: int

    def line_at(self, offset: int) -> int:
        return self.first_line + self.data.count(b"\n", 0, offset)


class DelimitedTable(BaseTable):
    def __init__(self, file: TextFile, options: FileOptions) -> None:
        self._file = file
        self._start, self._is_small = file.head
        dialect = find_dialect(self._start, options.separator, file.name)
        header, layout, body = dialect.header, dialect.layout, dialect.body
        check_header(header, f"{file.name}, line {dialect.lines[layout.header]}")
        self._separator = dialect.separator
        self._lines_above = dialect.lines[layout.body - 1]

        used = [c for c, n in enumerate(header) if n or any(any(row[c : c + 1]) for row in body)]
        self._width = used[-1] + 1
        # Only a separator that ends every row is harmless: on one row, a value may have split.
        rows_end = min((len(row) for row in body if extent(row) > 1), default=0)
        self._most_fields = max(len(header), rows_end)
        names = column_names((header[c] for c in used), file.name)
        self._positions = dict(zip(names, used, strict=True))
        trusts_point = {",": True, ";": False}.get(self._separator)
        super().__init__(file.name, names, options.decimal, trusts_point)
        self._note_layout(layout, dialect.rows)

        self._rows_in_block: dict[int, int] = {}  # by the block's first line
        self._unparsed: set[tuple[object, ...]] = set()
        self._small_body = list(self._cut_blocks(iter([file.head]))) if self._is_small else []
        line_bytes = len(self._start) / count_byte(self._start, b"\n")
        self._block_bytes = min(lines.BLOCK_BYTES, int(line_bytes * 1e6))
        if self._is_small:
            self.expected_rows = sum(block.lines for block in self._small_body)
        elif not file.is_packed:
            self.expected_rows = int(file.path.stat().st_size / line_bytes)

    def _first_rows(self) -> pl.DataFrame:
        if self._is_small:
            data = b"".join(block.data for block in self._small_body)
        else:
            data = self._start[records.end_of_lines(self._start, self._lines_above) :]
        data = data[: records.end_of_lines(data, SAMPLE_ROWS)]
        data = records.cut_records(data, self._separator)[0]
        text = dict.fromkeys(self.columns, pl.String)
        block = Block(data, self._lines_above + 1, count_byte(data, b"\n"))
        return self._parse(block, text, check=False)

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        direct = [name for name in numbers if name not in keys]
        for name in direct:
            self._reader.learn(self._head.get_column(name).filter(self._is_observation))
        text: Dtypes = dict.fromkeys([*numbers, *keys], pl.String)

        def parse(block: Block) -> pl.DataFrame:
            plain = {**text, **{name: self._reader.plain_dtype(name) for name in direct}}
            attempt = tuple(plain.items())
            frame = None
            is_marked = attempt in self._unparsed or pl.String in map(plain.get, direct)
            if is_marked and not self._is_small:
                frame = self._parse_translated(block, direct, keys)
            try:
                if frame is None:
                    frame = self._parse(block, text if attempt in self._unparsed else plain)
            except pl.exceptions.PolarsError:
                self._unparsed.add(attempt)
                frame = self._parse(block, text)
            self._rows_in_block[block.first_line] = frame.height
            # A column of whole numbers so far may have decimals in the next block.
            return frame.cast({pl.Int64: pl.Float64}) if pl.Int64 in frame.dtypes else frame

        return map(parse, self._blocks()) if self._is_small else map_ahead(parse, self._blocks())

    def place(self, row: int) -> str:
        left = row
        for block in self._blocks():
            if left > (known := self._rows_in_block.get(block.first_line, left)):
                left -= known
                continue
            shape = records.measure_records(block.data, self._separator)
            starts = shape.starts[~shape.blank]
            if left <= len(starts):
                return f"{self.name}, line {block.line_at(int(starts[left - 1]))}"
            left -= len(starts)
        return super().place(row)

    def _blocks(self) -> Iterator[Block]:
        if self._is_small:
            return iter(self._small_body)
        return self._cut_blocks(self._file.blocks(self._block_bytes))

    def _cut_blocks(self, raw: Iterator[tuple[bytes, bool]]) -> Iterator[Block]:
        line, rest = 1, b""
        for data, last in raw:
            if line <= self._lines_above:
                cut = records.end_of_lines(data, self._lines_above + 1 - line)
                line, data = line + data.count(b"\n", 0, cut), data[cut:]
            data, rest = records.cut_records(rest + data, self._separator)
            if last and not rest:
                data = self._without_remarks(data)
            if data:
                block = Block(data, line, count_byte(data, b"\n"))
                yield block
                line += block.lines
            if rest and (last or len(rest) > limits.LINE_BYTES):
                raise InputError(
                    f'{self.name}, line {line} opens a quote (") that is not closed. '
                    "Close it or remove it."
                )

    def _without_remarks(self, data: bytes) -> bytes:
        """The last block, less its empty rows and remarks."""
        blank, start = b' \t\r\n"' + self._separator.encode(), max(len(data) - 4096, 0)
        cut = start + len(last) if (last := data[start:].rstrip(blank)) else len(data.rstrip(blank))
        for _ in range(_TAIL_LINES):
            cut = data.rfind(b"\n", 0, max(0, cut - 1)) + 1
        while cut and data.count(b'"', cut) % 2:
            cut = data.rfind(b"\n", 0, data.rfind(b'"', 0, cut)) + 1
        tail = list(records.split(data[cut:], self._separator))
        filled = [i for i, (row, _) in enumerate(tail) if any(row)]
        remarks = count_remarks([row for row, _ in tail]) if self._width > 1 else 0
        self._note_remarks(remarks)
        kept = filled[: len(filled) - remarks]
        end = cut + records.end_of_lines(data[cut:], tail[kept[-1]][1] if kept else 0)
        return data[:end]

    def _is_short(self) -> bool:
        return self._is_small and self._head.height == self.expected_rows

    def _parse_translated(
        self, block: Block, numbers: list[str], keys: Sequence[str]
    ) -> pl.DataFrame | None:
        """Numbers such as 1.234,5, rewritten for Polars in one go. None if a line needs a look."""
        formats = {self._positions[name]: self._reader.format(name) for name in numbers}
        if any(known.percent is not False for known in formats.values()):
            return None
        marks = {c: known.mark for c, known in formats.items()}
        data = as_plain_numbers(block.data, self._separator, self._most_fields, marks)
        if data is None or self._most_fields != self._width:
            return None
        dtypes = dict.fromkeys(numbers, pl.Float64)
        frame = self._name_columns(self._parse_cells(data, dtypes), dtypes)
        if frame.select(pl.all_horizontal(pl.all().is_null()).any()).item():
            return None  # may be an empty row
        if rest := dict.fromkeys(keys, pl.String):
            frame = frame.hstack(self._name_columns(self._parse_cells(block.data, rest), rest))
        return frame

    def _parse(self, block: Block, dtypes: Dtypes, check: bool = True) -> pl.DataFrame:
        """The block's data rows. With `check`, a row of the wrong shape is refused."""
        if check and not block.data.isascii():
            self._file.check_text(block.data, block.first_line)
        frame = self._parse_cells(block.data, dtypes)
        if self._is_plainly_even(block, frame):
            return self._name_columns(frame, dtypes)
        shape = records.measure_records(block.data, self._separator)
        if frame.height != len(shape.blank):
            raise InputError(f"{self.name} cannot be read as CSV from line {block.first_line}.")
        if check:
            self._check_shape(block, shape, frame)
        return self._name_columns(
            frame.filter(~shape.blank) if shape.blank.any() else frame, dtypes
        )

    def _is_plainly_even(self, block: Block, frame: pl.DataFrame) -> bool:
        """Cheap proof that every line is a data row of the right length."""
        separator, fields = self._separator.encode(), self._most_fields
        if frame.height != block.lines:
            return False
        if fields == self._width and _is_filled(frame.to_series(-1)):
            # No row is short, so the right count leaves none long.
            return count_byte(block.data, separator) == block.lines * (fields - 1)
        return (
            not any(frame.get_column(str(c)).count() for c in range(self._width, fields))
            and any(map(_is_filled, frame))
            and records.all_have(fields, block.data, separator, block.lines)
        )

    def _parse_cells(self, data: bytes, dtypes: Dtypes) -> pl.DataFrame:
        """The wanted columns and those from the last one on, named by position."""
        fields = self._most_fields
        wanted = {self._positions[name]: dtype for name, dtype in dtypes.items()}
        schema = {str(c): wanted.get(c, pl.String) for c in range(fields)}
        kept = [str(c) for c in sorted({*wanted, *range(self._width - 1, fields)})]
        if not data:
            return pl.DataFrame(schema=schema).select(kept)
        # Polars takes the width from the first line, and would unpack bytes that start with x^.
        first = data[: data.find(b"\n")]
        separator = self._separator.encode()
        pad = first.count(separator) != fields - 1 or not re.fullmatch(rb'(?!x\^)[-\w][^"]*', first)
        scan = pl.scan_csv(
            separator.join([b"0"] * fields) + b"\n" + data if pad else data,
            has_header=False,
            separator=self._separator,
            schema=schema,
            truncate_ragged_lines=True,
        )
        return scan.select(kept).collect().slice(int(pad))

    def _name_columns(self, frame: pl.DataFrame, dtypes: Dtypes) -> pl.DataFrame:
        return pl.DataFrame({n: frame.get_column(str(self._positions[n])) for n in dtypes})

    def _check_shape(self, block: Block, shape: records.Shape, frame: pl.DataFrame) -> None:
        wrong = (shape.fields < self._width) | (shape.fields > self._most_fields)
        for c in range(self._width, self._most_fields):
            spare = frame.get_column(str(c))
            if spare.null_count() < len(spare):
                wrong |= (spare.str.strip_chars() != "").fill_null(False).to_numpy()
        if not (found := np.flatnonzero(wrong & ~shape.blank)).size:
            return
        fields = int(shape.fields[found[0]])
        advice = (
            "If the file was cut short, export it again; otherwise add the missing separators."
            if fields < self._width
            else f"Put quotes around a value that contains {self._separator!r}, or name another "
            "separator with --separator."
        )
        raise InputError(
            f"{self.name}, line {block.line_at(int(shape.starts[found[0]]))} has "
            f"{count(fields, 'field')}, but the header has {self._width}. {advice}"
        )


def _is_filled(cells: pl.Series) -> bool:
    if cells.null_count():
        return False
    return cells.dtype != pl.String or not (cells.str.strip_chars().str.len_bytes() == 0).any()
