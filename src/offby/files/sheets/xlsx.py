"""Metadata of the sheets of an .xlsx workbook, read from its XML."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from offby.files.sheets.metadata import SheetMetadata, check_extent, compute_cell_limit

_CELL = rb"""<%bc [^>]*?\br=["']([A-Za-z]+)(\d+)["'][^>]*+(?<!/)>(?!</)"""
# Loosely, as a part of a text may be in another font, or be escaped.
_NUMBER_AS_TEXT = rb"(?i)>(?:[-+.\s\de]*\d[-+.\s\de]*|[-+\s]*(?:inf|infinity|nan)\s*)<|&#|_x0|<!"
_OWN_TEXT = rb"""tr["']"""  # the end of a cell's type "str" or "inlineStr"
_FORMULA = rb"\s*<%bf\b[^>]*+>([^<]*+)(?:</[^>]++>)?\s*(?:<%bv>([^<]*+))?"


def list_xlsx_sheets(book: Element) -> Iterator[tuple[str, str, bool]]:
    """Yield each sheet's title, its relationship id and whether it is hidden."""
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        relationship_id = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        yield sheet.get("name", ""), relationship_id, sheet.get("state", "visible") != "visible"


def has_placeholders(book: Element) -> bool:
    """Libraries that cannot calculate save 0 for each formula, and ask Excel to recalculate."""
    flags = (element.get("fullCalcOnLoad") for element in book.iterfind("{*}calcPr"))
    return next(flags, None) in ("1", "true")


def may_have_numeric_strings(shared_strings: bytes) -> bool:
    return b"\0" in shared_strings or bool(re.search(_NUMBER_AS_TEXT, shared_strings))


def read_xlsx_metadata(
    xml: bytes, name: str, title: str, has_placeholders: bool, has_numeric_shared_strings: bool
) -> SheetMetadata:
    root = re.search(rb"<(\w+:|)sheetData", xml)
    prefix = root[1] if root else b""
    if not _is_plainly_small(xml, prefix):
        check_extent(*_measure_extent(xml, prefix), name, title)
    merged = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', xml)
    return SheetMetadata(
        _find_hidden_rows(xml, prefix),
        [(_column(letters), int(a) - 1, int(b) - 1) for letters, a, b in merged if a != b],
        _find_uncalculated(xml, prefix, has_placeholders),
        has_numeric_shared_strings or bool(re.search(_OWN_TEXT, xml)),
    )


def _find_uncalculated(
    xml: bytes, prefix: bytes, has_placeholders: bool
) -> dict[int, dict[int, bool]]:
    if not re.search(rb"<%bf\b" % prefix, xml):
        return {}
    unsaved: dict[bytes, dict[int, bool]] = defaultdict(dict)
    calculated = set()
    for cell in re.finditer((_CELL + _FORMULA) % (prefix, prefix, prefix), xml):
        letters, row, formula, value = cell.groups()
        if (value == b"0" and has_placeholders) or not (value or b't="str"' in cell[0]):
            is_total = re.search(rb"\b%b\$?\d+:\$?%b\$?\d" % (letters, letters), formula)
            unsaved[letters][int(row) - 1] = bool(is_total)
        else:
            calculated.add(letters)
    return {_column(c): rows for c, rows in unsaved.items() if c not in calculated}


def _is_plainly_small(xml: bytes, prefix: bytes) -> bool:
    """Quick proof that every cell lies in or near the range that the sheet declares."""
    declared = re.search(rb'dimension ref="\w+:([A-Z])([A-Z]*)([1-9])(\d*)"', xml[:4096])
    if not declared:
        return False
    letter, letters, digit, digits = declared.groups()
    near = rb'r="[A-%b]?[A-Z]{0,%d}[1-%b]?\d{0,%d}"' % (letter, len(letters), digit, len(digits))
    cells = (_column(letter + b"Z" * len(letters)) + 1) * int(digit + b"9" * len(digits))
    if cells > compute_cell_limit(xml.count(b"<%bv>" % prefix)):
        return False
    return not re.search(rb"<%bc[\s>](?!%b)" % (prefix, near), xml)


def _measure_extent(xml: bytes, prefix: bytes) -> tuple[int, int, int]:
    """Height, width and filled cells. The range that a sheet declares may be stale."""
    height = width = filled = start = 0
    while start < len(xml):
        end = xml.find(b"row>", start + (1 << 20)) + 1 or len(xml)
        if cells := re.compile(_CELL % prefix).findall(xml, start, end):
            columns, places = zip(*cells, strict=True)
            width = max(width, max(map(_column, set(columns))) + 1)
            height = max(height, *map(int, set(places)))
            filled += len(cells)
        start = end
    if re.search(rb"<%bc(?:>| (?!r=|[^>]*\br=))" % prefix, xml):  # cells may go by position
        rows = xml.split(b"<%brow" % prefix)[1:]
        numbers = [re.match(rb"""[^>]*\br=["'](\d+)""", row) for row in rows]
        height = max([height, *(int(n[1]) for n in numbers if n)]) + numbers.count(None)
        width += max((row.count(b"<%bc" % prefix) for row in rows), default=0)
        filled = xml.count(b"<%bv>" % prefix) + xml.count(b"<%bis>" % prefix)
    return height, width, filled


def _find_hidden_rows(xml: bytes, prefix: bytes) -> list[int]:
    hidden = rb'hidden="(?:1|true)"'
    if not re.search(hidden, xml):
        return []
    rows = re.findall(rb'<%brow (?=[^>]*%b)[^>]*?\br="(\d+)"' % (prefix, hidden), xml)
    return [int(row) - 1 for row in rows]


def _column(letters: bytes) -> int:
    return sum((letter & 31) * 26**power for power, letter in enumerate(reversed(letters))) - 1
