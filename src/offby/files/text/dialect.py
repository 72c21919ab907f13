"""Work out from the first lines of delimited text how its rows are written."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice, takewhile

from offby.errors import InputError, option
from offby.files.headers import check_width
from offby.files.layout import HEAD_ROWS, SheetLayout, find_layout
from offby.files.notation import looks_like_number
from offby.files.text import records

_SEPARATORS = "\t;|,"  # in a tie the comma loses, because it also occurs inside numbers
_SEP_LINE = re.compile(rb'"?sep=([ -~\t])"?[^\w\n]*\n', re.IGNORECASE)
_RULE = re.compile(r"[-+:]*--[-+:]*|:-:?|-:")  # under the header of a Markdown table


@dataclass(frozen=True)
class Dialect:
    separator: str
    rows: list[list[str]]
    lines: list[int]  # the line on which each row ends
    layout: SheetLayout

    @property
    def header(self) -> list[str]:
        return self.rows[self.layout.header]

    @cached_property
    def body(self) -> list[list[str]]:
        return [row for row in self.rows[self.layout.body :] if any(row)]

    def fit(self) -> tuple[bool, int, float]:
        """How well the rows match the header under this separator."""
        width = extent(self.header)
        even = [row for row in self.body if extent(row) <= len(self.header) and len(row) >= width]
        cells = [cell for row in even[:5] for cell in row if cell]
        return width > 1, len(even), sum(map(looks_like_number, cells)) / (len(cells) or 1)


def extent(row: list[str]) -> int:
    """The cells up to the last one that is filled."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def find_dialect(head: bytes, separator: str | None, name: str) -> Dialect:
    if declared := _SEP_LINE.match(head):
        separator = separator or declared[1].decode()
        head = head[declared.end() - 1 :]
    # Very wide rows need fewer of them looked at.
    enough = max(head.rfind(b"\n", 0, 1 << 18) + 1, records.end_of_lines(head, 8))
    start = head[: min(enough, records.end_of_lines(head, HEAD_ROWS))]
    if separator:
        if named := _split_by(start, separator, name) or _split_by(head, separator, name):
            return named
        raise _no_header(name)
    if not head.strip(_SEPARATORS.encode() + b' "\r\n'):
        raise _no_header(name)
    for data in (start, head):
        found = [d for s in _SEPARATORS if s.encode() in data and (d := _split_by(data, s, name))]
        best = max(found, key=Dialect.fit, default=None)
        if (
            best
            and len(best.header) > 1
            and not _is_one_column(best)
            and not _splits_only_comments(best)
        ):
            return best
        if single := _split_by(data, "\t", name):
            _refuse_spaced(single, name)
            return single
    raise _no_header(name)


def is_aligned(head: bytes) -> bool:
    """Whether runs of spaces line up the columns, rather than stand for empty fields."""
    lines = [line for line in head[: records.end_of_lines(head, HEAD_ROWS)].splitlines() if line]
    lines = list(dropwhile(lambda line: line.startswith(b"#"), lines))
    is_padded = any(b"" in line.split(b" ") for line in lines)
    return is_padded and b'"' not in head and len({len(line.split()) for line in lines}) == 1


def _refuse_spaced(single: Dialect, name: str) -> None:
    """Spaces also occur inside names and numbers, so they separate fields only on request."""
    rows = [row for row in (single.header, *single.body) if not _is_comment(row)]
    words = [len(row[0].split()) for row in rows]
    # R writes row names without a name above them.
    if rows and len(rows[0]) == 1 and min(words) > 1 and {*words[1:]} <= {words[0], words[0] + 1}:
        raise InputError(
            f"{name} seems to have spaces between its columns. Pass "
            f"{option('separator', 'space')}, or {option('separator', 'tab')} if it is "
            "a single column."
        )


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#")


def _splits_only_comments(dialect: Dialect) -> bool:
    rows = [row for row in dialect.rows if any(row) and not _is_comment(row)]
    return len(rows) > 1 and all(len(row) == 1 for row in rows)


def _is_one_column(dialect: Dialect) -> bool:
    """A lone name above values such as 1,5, which would otherwise pass for a title."""
    above = [row for row in dialect.rows[: dialect.layout.header] if any(row)]
    numeric = all(map(looks_like_number, filter(None, dialect.header)))
    return dialect.separator == "," and numeric and len(above) == 1 and len(above[0]) == 1


def _split_by(data: bytes, separator: str, name: str) -> Dialect | None:
    first_line = data[: data.find(b"\n")]
    if b'"' not in first_line:
        check_width(first_line.count(separator.encode()) + 1, name)
    rows: list[list[str]] = []
    lines = []
    found = records.split(records.cut_records(data, separator)[0], separator)
    for row, line in islice((pair for pair in found if rows or any(pair[0])), HEAD_ROWS):
        check_width(len(row), name)
        rows.append(row)
        lines.append(line)
    if not rows:
        return None
    if separator == " ":  # the words of a comment are no fields
        comment_count = len(list(takewhile(lambda row: not any(row) or _is_comment(row), rows)))
        rows[:comment_count] = [[" ".join(row).strip()] for row in rows[:comment_count]]
    top = next((i for i, row in enumerate(rows) if extent(row) > 1), 0)
    rule = [cell for row in rows[top + 1 : top + 2] for cell in row if cell]
    if separator == "|" and rule and all(map(_RULE.fullmatch, rule)):
        return Dialect(separator, rows, lines, SheetLayout(top, top + 2, False))
    return Dialect(separator, rows, lines, find_layout(rows))


def _no_header(name: str) -> InputError:
    return InputError(
        f"{name} has no header: its first lines are empty, or open a quote that is never closed. "
        "Start it with a line of column names."
    )
