"""Tell the header and the observations from the titles, units and totals around them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from offby.errors import InputError
from offby.files.notation import CURRENCY, looks_like_number, looks_missing
from offby.files.totals.claims import claim_of

Row = Sequence[str]  # trimmed cells

HEAD_ROWS = 80
TAIL_ROWS = 12
# Any other word where a number belongs, such as "failed", is a damaged value.
_MEASURE = re.compile(
    rf"(?i).*(?:\w ?/ ?\w|[%°²³^]).*|(?:in )?(?:[kmt]|mio\.? |mn |bn )?{CURRENCY}[kms]?"
    r"|[kmgtcdµμn]?(?:[gltmswvajnbk]|wh|pa|hz|va|bar|m[23])|min|h|hrs?|pcs?|pp[mb]|mph|lbs?|ft|oz"
    r"|(?:in )?(?:unit|piece|item|count|case|ton|tonne|met(?:er|re)|lit(?:er|re)|second|minute|hour"
    r"|day|week|month|year|dollar|euro|pound|percent|degree|thousand|million|person|people|number"
    r"|qty|deg ?[cf]|float|int|integer|double|numeric)s?"
)
_UNIT = re.compile(r"(?i)[\[(].*[\])]|[-–—]|units?|text|date|yyyy.*|")


@dataclass(frozen=True)
class SheetLayout:
    header: int
    body: int  # the first row after the header and any units row
    has_units: bool


def find_layout(rows: Sequence[Row]) -> SheetLayout:
    """Find the header among the first rows, by what the rows below it hold."""
    filled = [i for i, row in enumerate(rows) if any(row)]
    lower = [rows[i] for i in filled[len(filled) // 2 :]][-12:]
    used, numeric = _columns_of(lower)

    def cells(i: int, columns: Sequence[int]) -> list[str]:
        return [rows[i][c] if c < len(rows[i]) else "" for c in columns]

    def breadth(i: int) -> int:
        named = cells(i, used)
        is_index = len(named) > 1 and all(named[1:]) and not named[0]
        return sum(map(bool, named)) + is_index

    def is_data(i: int) -> bool:
        found = [cell for cell in cells(i, numeric) if not looks_missing(cell)]
        return bool(found) and all(map(looks_like_number, found))

    def merit(i: int) -> tuple[int, ...]:
        names = cells(i, numeric)
        is_detail = rows[i][0].endswith(":") or rows[i][0].startswith("# ") or i + 1 not in filled
        is_text = not any(map(looks_like_number, names)) and not all(map(looks_missing, names))
        distinct = len(set(names)) == len(names)
        is_title = sum(map(bool, rows[i])) < 2 and len(rows[filled[-1]]) > 1
        return is_text, breadth(i), not is_title, distinct, bool(numeric) and not is_detail

    candidates: list[int] = []
    wide = [i for i in filled if 2 * breadth(i) > len(used)] or filled
    for i in wide:
        if not is_data(i):
            candidates.append(i)
        elif any(breadth(j) == len(used) for j in (i, *candidates)):
            break  # a narrower row with a number, such as "Rows,120", may be an export detail
    header = max(candidates, key=merit, default=wide[0])
    if header and all(map(looks_like_number, rows[header])) and all(rows[header - 1][1:] or [""]):
        header -= 1  # a true header, above values that have split at their decimal commas
    below = next((i for i in filled if i > header), None)
    if below is not None and below != filled[-1] and _is_units(rows[below], numeric):
        return SheetLayout(header, below + 1, True)
    return SheetLayout(header, header + 1, False)


def _columns_of(rows: Sequence[Row]) -> tuple[list[int], list[int]]:
    """The columns that these rows mostly fill, and those of them that hold numbers."""
    used, numeric = [], []
    for c in range(max(map(len, rows))):
        cells = [row[c] for row in rows if c < len(row) and row[c]]
        if 2 * len(cells) >= len(rows):
            used.append(c)
            present = [cell for cell in cells if not looks_missing(cell)]
            if 0 < len(present) <= 2 * sum(map(looks_like_number, present)):
                numeric.append(c)
    return used, numeric


def _is_units(row: Row, numeric: Sequence[int]) -> bool:
    units = [cell for c, cell in enumerate(row) if c in numeric and cell]
    if not units or any(map(looks_like_number, row)):
        return False
    unlabelled = all(_UNIT.fullmatch(cell) for c, cell in enumerate(row) if c not in numeric)
    if all(map(_UNIT.fullmatch, units)):
        return unlabelled or not all(map(looks_missing, units))
    is_known = all(_MEASURE.fullmatch(cell) or _UNIT.fullmatch(cell) for cell in units)
    # Digits make a cell such as "12 km/h" a damaged number, which must be refused.
    is_damaged = any(re.search(r"(?<![A-Za-z^])\d", cell) for cell in units)
    return is_known and unlabelled and not is_damaged and not all(map(looks_missing, units))


def check_header(names: Row, place: str) -> None:
    named = [name for name in names if name]
    is_default = named == [str(i) for i in range(len(named))] and len(named) > 1  # as in pandas
    if all(map(looks_like_number, named)) and not is_default:
        raise InputError(
            f"{place} holds numbers where column names should be. "
            "Add a header above them, such as: actual,predicted"
        )


def count_remarks(tail: Sequence[Row]) -> int:
    """How many of the last filled rows are remarks: set apart from the table, or marked as such."""
    remarks = 0
    filled = [i for i, row in enumerate(tail) if any(row)]
    for passed, i in enumerate(reversed(filled), 1):
        text, *more = filter(None, tail[i])
        if more or not re.search(r"[^\W\d]|`", text):
            break
        above = [row for row in tail[:i] if any(row)][-1:]
        is_prose = len(tail[i]) == 1 or " " in text  # and not a row that has only its id
        is_apart = i and not any(tail[i - 1]) and is_prose
        if (
            re.match(r"#\s|```|\(\d+ rows|(?i:source|note)s?:", text)
            or is_apart
            or any(cell and claim_of(cell) for row in above for cell in row)
        ):
            remarks = passed
    return remarks
