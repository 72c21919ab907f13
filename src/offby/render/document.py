"""The layout of a result, written once and rendered for a terminal, Markdown or HTML.

Every string here is plain text. Renderers escape it, so a user's text can go in anywhere.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "lead", "warning", "muted"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    tone: Tone = "plain"


@dataclass(frozen=True)
class TextColumn:
    """Right-aligned columns hold numbers, and their cells are never broken across lines."""

    title: str
    align: Literal["left", "right"] = "right"


class Strong(str):
    """An emphasised cell. Plain text cannot show emphasis, so it must not carry meaning alone."""

    __slots__ = ()


@dataclass(frozen=True)
class TextTable:
    columns: Sequence[TextColumn]
    rows: Sequence[Sequence[str]]
    footer: Sequence[Sequence[str]] = ()  # totals, set off by a rule
    keys: int = 1  # leading columns that name a row; repeated when a wide table is split
    caption: str = ""  # for HTML, where no heading comes just before it
    is_continued: bool = False  # with more columns of the table before it


@dataclass(frozen=True)
class Fold:
    """What a notebook shows once its title is clicked."""

    title: str
    blocks: "Document"


Block = Heading | Paragraph | Bullets | TextTable | Fold
Document = Sequence[Block]

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Text with every character that could steer a display spelled out, as in `\x1b`."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
