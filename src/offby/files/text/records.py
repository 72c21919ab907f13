"""Where the records and fields of delimited text begin and end.

Polars parses the cells. It pads short rows, overlooks long ones and merges rows around a stray
quote, so the shape of each block is established here first.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_QUOTE, _NEWLINE, _SPACE = ord('"'), ord("\n"), ord(" ")
_QUOTED = r'"(?:[^"]++|"")*+'


def cut_records(data: bytes, separator: str) -> tuple[bytes, bytes]:
    """Regularly quoted records, and the rest, from a record whose quote is still open."""
    if b'"' not in data:
        return data, b""
    quotes = _find_quotes(data)
    if not _is_regular(data, quotes, separator):
        data = _requote(data, separator)
        quotes = _find_quotes(data)
    cut = len(data)
    while (before := int(np.searchsorted(quotes, cut))) % 2:
        cut = data.rfind(b"\n", 0, quotes[before - 1]) + 1
    return data[:cut], data[cut:]


def _find_quotes(data: bytes) -> NDArray[np.intp]:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == _QUOTE)


def _is_regular(data: bytes, quotes: NDArray[np.intp], separator: str) -> bool:
    codes, is_edge = np.frombuffer(data, np.uint8), np.zeros(256, bool)
    is_edge[[_QUOTE, _NEWLINE, ord(separator)]] = True
    # Blocks end in a newline, which index -1 finds for a quote at the very start.
    return bool(is_edge[codes[quotes[::2] - 1]].all() and is_edge[codes[quotes[1::2] + 1]].all())


def _requote(data: bytes, separator: str) -> bytes:
    """Drop the spaces around quoted fields, and quote fields such as `5" disk` properly."""
    edge, pad = re.escape(separator) + r"\n", "" if separator == " " else " *+"
    field = (
        rf'(?<![^{edge}])(?:{pad}({_QUOTED}(?:"|\Z)){pad}(?![^{edge}])|([^"{edge}]*+"[^{edge}]*+))'
    )
    return re.sub(field.encode(), lambda m: m[1] or b'"%s"' % m[2].replace(b'"', b'""'), data)


@dataclass(frozen=True)
class Shape:
    """One entry for each record of a block."""

    starts: NDArray[np.intp]
    fields: NDArray[np.intp]
    blank: NDArray[np.bool_]  # nothing but separators, quotes and spaces


def measure_records(data: bytes, separator: str) -> Shape:
    codes = np.frombuffer(data, np.uint8)
    is_end, is_separator = codes == _NEWLINE, codes == ord(separator)
    if b'"' in data:
        outside = ~np.logical_xor.accumulate(codes == _QUOTE)
        is_end &= outside
        is_separator &= outside
    ends = np.flatnonzero(is_end) + 1
    separators = np.diff(np.searchsorted(np.flatnonzero(is_separator), ends), prepend=0)
    starts = np.concatenate([[0], ends])[:-1]

    def filled(spots: NDArray[np.intp] | slice) -> NDArray[np.bool_]:
        return np.asarray((codes[spots] > _SPACE) & (codes[spots] != _QUOTE) & ~is_separator[spots])

    # Two bytes clear nearly every record.
    blank = ~filled(starts) & ~filled(np.minimum(starts + 1, ends - 1))
    if (blank & (ends - starts > 2)).any():
        blank = ~np.logical_or.reduceat(filled(slice(None)), starts)
    return Shape(starts, separators + 1, blank)


def all_have(fields: int, data: bytes, separator: bytes, lines: int) -> bool:
    """Whether the lines are free of quotes and each has this many fields."""
    content = bytes(set(range(256)) - {_QUOTE, _NEWLINE, *separator})
    return data.translate(None, content) == (separator * (fields - 1) + b"\n") * lines


def split(data: bytes, separator: str) -> Iterator[tuple[list[str], int]]:
    """The trimmed cells of a few regularly quoted records, each with the line it ends on."""
    field = re.compile(rf'({_QUOTED}"|[^{re.escape(separator)}]*){re.escape(separator)}')
    parts, quotes = [], 0
    for number, line in enumerate(data.decode(errors="replace").split("\n")[:-1], 1):
        parts.append(line)
        quotes += line.count('"')
        if quotes % 2:
            continue
        if quotes:
            cells = field.findall("\n".join(parts) + separator)
            cells = [c[1:-1].replace('""', '"') if c.startswith('"') else c for c in cells]
        else:
            cells = line.split(separator)
        yield [cell.strip() for cell in cells], number
        parts, quotes = [], 0


def end_of_lines(data: bytes, lines: int) -> int:
    """The offset past the first `lines` lines, or the end."""
    codes = np.frombuffer(data, np.uint8)
    for some in (codes[: 100 * lines], codes):
        if len(ends := np.flatnonzero(some == _NEWLINE)) >= lines:
            return int(ends[lines - 1]) + 1 if lines else 0
    return len(data)
