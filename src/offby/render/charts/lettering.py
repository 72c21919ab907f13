"""Fit users' text into a chart."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.cells import cell_len

from offby.render.document import printable
from offby.wording import shared_start

_FONT = "DejaVu Sans"


def span(text: str) -> float:
    """Roughly how many average letters wide the text is."""
    broad = sum(0.7 if letter in "MWmw@%…" else 0.2 * letter.isupper() for letter in text)
    return cell_len(text) + broad


def shorten(text: str, room: int) -> str:
    """Text of at most `room` average letters. The middle goes, as names often differ at the end."""
    text = printable(text)
    kept, short = min(len(text), room), text
    while span(short) > room:
        kept -= 1
        short = f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"
    return short


def wrap(text: str, room: int) -> str:
    """On lines of at most `room` average letters, broken after a space or a mark if possible."""
    lines = [""]
    for piece in re.findall(rf"[^\W_]{{1,{room * 3 // 4}}}[\W_]?|.", printable(text)):
        if lines[-1] and span(lines[-1] + piece.rstrip()) > room:
            lines.append("")
        lines[-1] += piece
    return "\n".join(map(str.strip, lines))


def short_names(names: Sequence[str], room: int) -> list[str]:
    """Shortened names that can still be told apart."""
    short = [shorten(name, room) for name in names]
    for clash in {name for name in short if short.count(name) > 1}:
        alike = [i for i, name in enumerate(short) if name == clash]
        shared = shared_start([names[i] for i in alike])
        start = max(len(shared) - room // 4, 0)
        for i in alike:
            short[i] = shorten("…" * bool(start) + names[i][start:], room)
    return [
        name if short.count(name) == 1 else f"{shorten(name, room - 4)} #{i + 1}"
        for i, name in enumerate(short)
    ]


def choose_fonts(figure: Figure) -> None:
    """Find installed fonts for other scripts, and spell out the letters that no font has."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        names = [text.get_text() for text in axis.get_ticklabels()]
        if names != (spelled := list(map(_spell_out, names))):
            axis.set_ticklabels(spelled)  # each drawing would restore the labels otherwise
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_text(_spell_out(text.get_text()))
            fonts = [_find_font(letter) for letter in text.get_text() if not letter.isascii()]
            text.set_fontfamily(list(dict.fromkeys([_FONT, *filter(None, fonts)])))


def _spell_out(text: str) -> str:
    lacking = {ord(c): ascii(c)[1:-1] for c in text if not c.isascii() and not _find_font(c)}
    if not lacking:
        return text
    lines = text.split("\n")
    return "\n".join(shorten(line.translate(lacking), max(cell_len(line), 25)) for line in lines)


@cache
def _find_font(letter: str) -> str | None:
    upright = [f for f in font_manager.fontManager.ttflist if f.style == "normal"]
    for font in sorted(upright, key=lambda font: (font.name != _FONT, font.name)):
        # Last Resort claims every letter, and draws a box for each.
        if font.weight == 400 and not font.name.startswith("Last Resort"):
            with suppress(OSError, RuntimeError):
                if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                    return font.name
    return None
