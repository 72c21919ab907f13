"""JSON Lines. Values are read as text, so that no late value is forced into an earlier type."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from offby.errors import InputError
from offby.files.base import SAMPLE_ROWS, BaseTable
from offby.files.flow import map_ahead
from offby.files.headers import check_width, column_names
from offby.files.text import lines
from offby.files.text.lines import TextFile, count_byte
from offby.files.text.records import end_of_lines

# Python writes these bare, though JSON has no such values.
_STRING_OR_CONSTANT = re.compile(rb'("(?:[^"\\\n]++|\\.)*+")|(NaN|-?Infinity)')
_STRING = r'"(?:[^"\\]|\\.)*"'


class JsonLinesTable(BaseTable):
    def __init__(self, file: TextFile, decimal: str | None) -> None:
        self._file = file
        self._start, is_all = file.head
        keys = _list_keys(self._start, 1, file.name)
        if not is_all:
            self._add_late_keys(keys)
        super().__init__(file.name, column_names(keys, file.name), decimal, trusts_point=True)
        self._reader.has_json_syntax = True
        self._keys_by_name = dict(zip(self.columns, keys, strict=True))
        if is_all or not file.is_packed:
            share = 1 if is_all else len(self._start) / file.path.stat().st_size
            self.expected_rows = int(count_byte(self._start, b"\n") / share)

    def _add_late_keys(self, keys: list[str]) -> None:
        """A model may first appear on the last line, so all lines are searched."""

        def search(block: tuple[bytes, int]) -> tuple[bytes, int, bool]:
            return *block, _has_only(keys[:], block[0])

        for data, line, is_known in map_ahead(search, self._blocks()):
            if not is_known:
                self._file.check_text(data, line)
                keys[:] = dict.fromkeys([*keys, *_list_keys(data, line, self._file.name)])
                check_width(len(keys), self._file.name)

    def _blocks(self) -> Iterator[tuple[bytes, int]]:
        """Whole lines, with the number of the first."""
        line = 1
        for data, _ in self._file.blocks(lines.BLOCK_BYTES):
            yield data, line
            line += count_byte(data, b"\n")

    def _first_rows(self) -> pl.DataFrame:
        return self._parse(self._start[: end_of_lines(self._start, SAMPLE_ROWS)], 1, self.columns)

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        for data, line in self._blocks():
            if data.strip():
                yield self._parse(data, line, [*numbers, *keys])

    def _parse(self, data: bytes, first_line: int, names: Sequence[str]) -> pl.DataFrame:
        schema = {self._keys_by_name[name]: pl.String for name in names}
        if any(word[:1] in data and word in data for word in (b"NaN", b"Infinity")):  # for speed
            data = _STRING_OR_CONSTANT.sub(
                lambda m: m[1] or (b"null" if m[2] == b"NaN" else b'"%s"' % m[2]), data
            )
        try:
            frame = pl.read_ndjson(data, schema=schema)
        except pl.exceptions.PolarsError as error:
            self._file.check_text(data, first_line)
            _list_keys(data, first_line, self.name)
            raise InputError(f"{self.name} cannot be read as JSON Lines: {error}") from None
        return pl.DataFrame({name: frame.get_column(self._keys_by_name[name]) for name in names})

    def place(self, row: int) -> str:
        every = (line for data, _ in self._blocks() for line in data.split(b"\n")[:-1])
        filled = (number for number, line in enumerate(every, 1) if line.strip())
        return f"{self.name}, line {next(islice(filled, row - 1, None), row)}"


def _list_keys(data: bytes, first_line: int, name: str) -> list[str]:
    """The keys in order of appearance. A line that is no object is refused."""
    keys: dict[str, object] = {}
    for number, line in enumerate(data.split(b"\n"), first_line):
        try:
            record = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{name}, line {number} is not a JSON object. JSON Lines has one on each "
                'line, such as {"actual": 3, "A": 2.5}.'
            )
        keys.update(record)
    return list(keys)


def _has_only(keys: Sequence[str], data: bytes) -> bool:
    """Quick proof that the lines have no other keys. False if they need a closer look."""
    spellings = {json.dumps(key, ensure_ascii=escaped) for key in keys for escaped in (True, False)}
    nested = _STRING
    for _ in range(4):
        nested = rf'{_STRING}|\{{(?:[^"{{}}]|{nested})*\}}'
    try:
        known = "|".join(map(pl.escape_regex, spellings))
        # Outside strings and nested objects, a colon may follow only a known key.
        record = rf'\{{(?:[^":{{}}]|(?:{known}) *:|{nested})*\}}'
        text = pl.Series([data]).cast(pl.String)
        return bool(text.str.contains(rf"^(?:[ \t\r\n]|{record})*$")[0])
    except (pl.exceptions.PolarsError, UnicodeError):
        return False
