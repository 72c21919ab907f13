"""A document as text of a given width. Nothing is ever cut: cells wrap and wide tables split."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TextIO

from rich.cells import cell_len, chop_cells

from offby.render.document import (
    Bullets,
    Document,
    Heading,
    Paragraph,
    Strong,
    TextTable,
    printable,
)

_STYLES = {"plain": "", "lead": "1", "warning": "33", "muted": "2"}
_GAP = "  "
_PROSE_WIDTH = 100  # longer lines are hard to read, however wide the terminal
_TEXT_COLUMN = 24  # a table is split rather than squeeze its names below this
_ASCII = {
    **{"─": "-", "•": "*", "−": "-", "–": "-", "—": "-", "×": "x", "÷": "/", "±": "+/-"},
    **{"√": "sqrt ", "²": "^2", "≥": ">=", "≤": "<=", "≠": "!=", "≈": "~", "→": "->"},
    **{"…": "...", "Σ": "sum ", "·": "*", "\xa0": " "},
}


def render(
    document: Document, width: int = 80, *, colour: bool = False, encoding: str = "utf-8"
) -> str:
    """The document as lines, without a final newline."""
    screen = _Screen(max(width, 20), colour, encoding)
    parts = []
    for block in document:
        match block:
            case Heading(text):
                lines = screen.wrap_prose(text, "lead")
                if not colour:
                    lines.append(screen.escape("─") * max(map(_width, lines)))
            case Paragraph(text, tone):
                lines = screen.wrap_prose(text, tone)
            case Bullets(items, tone):
                lines = [line for item in items for line in screen.wrap_prose(item, tone, "• ")]
            case TextTable():
                lines = list(screen.draw_table(block))
        parts.append("\n".join(line.rstrip() for line in lines))
    # No-break spaces have done their job, and would trouble anyone who searches the output.
    return "\n\n".join(filter(None, parts)).replace("\xa0", " ")


def render_for(document: Document, stream: TextIO) -> str:
    """The document fitted to a stream: its width, its encoding, and colour if it is a terminal."""
    terminal = stream.isatty()
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = shutil.get_terminal_size().columns
    return render(document, width, colour=colour, encoding=stream.encoding or "utf-8")


def encodable(text: str, encoding: str) -> str:
    """Text that the encoding can hold: symbols get an ASCII spelling, the rest an escape."""
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        if len(text) > 1:
            return "".join(encodable(character, encoding) for character in text)
        return _ASCII.get(text) or text.encode("ascii", "backslashreplace").decode()
    return text


def _width(text: str) -> int:
    """Of text that has been escaped."""
    return len(text) if text.isascii() else cell_len(text)


def _wrap(text: str, width: int, *, break_words: bool) -> list[str]:
    if _width(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split(" "):
        if lines and _width(lines[-1]) + 1 + _width(word) <= width:
            lines[-1] += " " + word
        elif break_words and _width(word) > width:
            lines += chop_cells(word, width)
        elif word:
            lines.append(word)
    return lines or [""]


class _Column:
    def __init__(self, cells: list[str], *, right: bool) -> None:
        self.cells, self.right = cells, right
        title, *body = cells
        widest = max(map(_width, body), default=0)
        title_word = min(max(map(_width, title.split(" "))), _TEXT_COLUMN)
        self.natural = max(widest, _width(title), 1)
        self.with_wrapped_title = max(widest, title_word, 1)
        self.least = max(widest if self.right else min(widest, _TEXT_COLUMN), title_word, 1)


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _fit(columns: Sequence[_Column], width: int) -> list[int]:
    """Column widths. Titles wrap first, then text cells, the widest first; numbers never do."""
    widths = [column.natural for column in columns]
    for floors in (
        [column.with_wrapped_title for column in columns],
        [column.least for column in columns],
        [column.least if column.right else min(column.least, 8) for column in columns],
    ):
        while _span(widths) > width:
            loose = [i for i, floor in enumerate(floors) if widths[i] > floor]
            if not loose:
                break
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _split(columns: Sequence[_Column], keys: int, width: int) -> list[list[_Column]]:
    """Runs of columns that fit side by side, each led by the key columns."""
    parts = [list(columns[: keys + 1])]
    for column in columns[keys + 1 :]:
        if _span([each.least for each in (*parts[-1], column)]) > width:
            parts.append(list(columns[:keys]))
        parts[-1].append(column)
    return parts


@dataclass(frozen=True)
class _Screen:
    width: int
    colour: bool
    encoding: str

    def escape(self, text: str) -> str:
        is_plain = text.isascii() and text.isprintable()
        return text if is_plain else encodable(printable(text), self.encoding)

    def style(self, text: str, tone: str) -> str:
        style = _STYLES[tone]
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text else text

    def wrap_prose(self, text: str, tone: str, marker: str = "") -> list[str]:
        room = min(self.width, _PROSE_WIDTH) - len(marker)
        # A path or a number too long for the line stays whole, so that it can be copied.
        lines = _wrap(self.escape(text), room, break_words=False)
        return [
            (" " * len(marker) if number else self.escape(marker)) + self.style(line, tone)
            for number, line in enumerate(lines)
        ]

    def draw_table(self, table: TextTable) -> Iterator[str]:
        rows = [[Strong(column.title) for column in table.columns], *table.rows, *table.footer]
        columns = [
            _Column([self.escape_cell(row[i]) for row in rows], right=column.align == "right")
            for i, column in enumerate(table.columns)
        ]
        for number, part in enumerate(_split(columns, table.keys, self.width)):
            widths = _fit(part, self.width)
            rule = self.style(_GAP.join(self.escape("─") * width for width in widths), "muted")
            if number:
                yield ""
            for row in range(len(rows)):
                if row in (1, 1 + len(table.rows)):
                    yield rule
                yield from self.draw_row(part, widths, row)

    def escape_cell(self, cell: str) -> str:
        return Strong(self.escape(cell)) if isinstance(cell, Strong) else self.escape(cell)

    def draw_row(
        self, columns: Sequence[_Column], widths: Sequence[int], row: int
    ) -> Iterator[str]:
        stacks = [
            _wrap(column.cells[row], width, break_words=True)
            for column, width in zip(columns, widths, strict=True)
        ]
        if row == 0:  # titles sit on the rule
            height = max(map(len, stacks))
            stacks = [[""] * (height - len(stack)) + stack for stack in stacks]
        for pieces in zip_longest(*stacks, fillvalue=""):
            cells = []
            for column, width, piece in zip(columns, widths, pieces, strict=True):
                padding = " " * (width - _width(piece))
                tone = "lead" if isinstance(column.cells[row], Strong) else "plain"
                text = self.style(piece, tone)
                cells.append(padding + text if column.right else text + padding)
            yield _GAP.join(cells)
