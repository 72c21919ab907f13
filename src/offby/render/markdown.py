"""A document as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from offby.render.document import (
    Bullets,
    Document,
    Heading,
    Paragraph,
    Strong,
    TextTable,
    printable,
)

_MARKUP = re.compile(
    r"""[\\`*\[\]|~$\#]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is inert
    | :(?=//) | (?<=www)\. | @    # would become a link or a mention
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+](?:[- ]|$)))")


def render(document: Document) -> str:
    """The document as Markdown, without a final newline."""
    parts = []
    for block in document:
        match block:
            case Heading(text):
                parts.append(f"### {escape(text)}")
            case Paragraph(text, "lead") if text.strip():
                parts.append(f"**{escape(text)}**")
            case Paragraph(text, tone):
                parts.append(("> " if tone == "warning" else "") + _line(text))
            case Bullets(items):
                parts.append("\n".join(f"- {_line(item)}" for item in items))
            case TextTable(columns, rows, footer):
                titles = _row(column.title for column in columns)
                sides = "".join(" ---: |" if c.align == "right" else " :--- |" for c in columns)
                parts.append("\n".join([titles, "|" + sides, *map(_row, [*rows, *footer])]))
    return "\n\n".join(filter(None, parts))


def escape(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = _MARKUP.sub(r"\\\g<0>", printable(text).replace("\xa0", " ").strip())
    # Entities, because not every Markdown dialect honours a backslash before these.
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _line(text: str) -> str:
    """Escaped text that cannot open a list or a rule at the start of a line."""
    return _BLOCK_START.sub(r"\1\\", escape(text))


def _row(cells: Iterable[str]) -> str:
    texts = (
        f"**{escape(c)}**" if isinstance(c, Strong) and c.strip() else escape(c) for c in cells
    )
    return "| " + " | ".join(texts) + " |"
