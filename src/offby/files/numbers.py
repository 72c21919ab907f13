"""Decide each text column's number format from its values, and hold the column to it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import polars as pl

from offby import advice
from offby.errors import InputError, option
from offby.files.notation import (
    CURRENCY,
    MISSING,
    NUMBER_CHARACTERS,
    holds_words,
    other_mark,
    parse_numbers,
    parse_uniform,
)
from offby.files.table import refusal
from offby.keys.cleaning import parse_plain

_MARK_NAMES = {".": "point", ",": "comma"}
_ROWS_WORTH_SHORTCUTS = 1000
# The commonest cells that show their decimal mark, and the commonest that do not.
_CLEAR = re.compile(
    r"-?(?:\d+([.,])(?:\d\d?|\d{4,})|(?:0|\d{4,})([.,])\d{3}"
    r"|[1-9]\d{0,2}(?:(?:\.\d{3})+(,)|(?:,\d{3})+(\.))\d+)"
)
_UNCLEAR = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"


@dataclass
class Format:
    """What a column's values have shown so far. Nothing here changes once it is known."""

    mark: str | None = None  # the decimal mark
    percent: bool | None = None
    currency: str | None = None
    beside_numbers: bool = False  # in a sheet, where the column's other cells are not text


@dataclass
class NumberReader:
    decimal: str | None  # the user's word, which settles every column
    # How to take 1.234 when nothing shows which mark it has: True as a decimal point, False
    # never, None as a point unless it stands beside whole numbers, as 1.200 does beside 950.
    trusts_point: bool | None
    note: Callable[[str], None]
    # Marks that other cells prove: those of the first rows, and for a column name, of all rows.
    evidence: Callable[[str | None], Iterable[str]]
    formats: dict[str, Format] = field(default_factory=dict)
    has_json_syntax: bool = False  # in which a point is always decimal

    def format(self, column: str) -> Format:
        return self.formats.setdefault(column, Format(self.decimal))

    def plain_dtype(self, column: str) -> type[pl.DataType]:
        """The dtype under which whatever Polars can parse is also right for this column."""
        known = self.format(column)
        if known.percent is not False:
            return pl.String
        return pl.Float64 if known.mark == "." else pl.Int64 if known.mark is None else pl.String

    def learn(self, text: pl.Series) -> None:
        """Take from a sample what it proves, so that later rows can be parsed directly."""
        known, plain = self.format(text.name), parse_plain(text)
        if plain is None:
            if mark := known.mark or shown_mark(text):
                known.mark, plain = mark, parse_numbers(text, mark)
            if plain is None or text.str.contains(f"%|{CURRENCY}").any():
                return
        if known.percent is None and ((plain > 0) & (plain < math.inf) | (plain < 0)).any():
            known.percent = False
        if known.mark is None and plain.dtype.is_float():
            known.mark = shown_mark(text)
            if known.mark is None and self._is_point_trusted(
                text
            ):  # so nothing can be refused here
                known.mark = self._settle_mark(text, str)

    def read(self, text: pl.Series, where: Callable[[int], str]) -> pl.Series:
        """Every cell as a number or as missing. `where` names a cell by its index in `text`."""
        known = self.format(text.name)
        if known.mark is None:
            known.mark = shown_mark(text) or self._settle_mark(text, where)
        mark = known.mark or "."
        if len(text) > _ROWS_WORTH_SHORTCUTS:
            first = text.head(100)
            self._check_signs(first, parse_numbers(first, mark), where)
            if known.percent is not None and (quick := _parse_alike(text, mark, known)) is not None:
                return quick
        number = parse_numbers(text, mark)
        if number.null_count() > text.null_count():
            left = (number.is_null() & text.is_not_null()).arg_true()
            bad = left.filter(~text.gather(left).str.contains(MISSING))
            if len(bad):
                raise self._refusal(text.slice(bad[0], 1), mark, where(bad[0]))
        self._check_signs(text, number, where)
        return number

    def _is_point_trusted(self, text: pl.Series) -> bool:
        return bool(self.trusts_point) and (self.has_json_syntax or not _may_group_thousands(text))

    def _settle_mark(self, text: pl.Series, where: Callable[[int], str]) -> str | None:
        """The mark for values that prove none. None if they are the same under both."""
        if not text.str.contains("[.,]").any():
            return None
        as_point = parse_numbers(text, ".")
        doubtful = (as_point != parse_numbers(text, ",")).arg_true()
        if doubtful.is_empty():
            return None
        only_points = not text.gather(doubtful).str.contains(",", literal=True).any()
        is_usual = only_points and self._is_point_trusted(text)
        mark = next(iter(self.evidence(None if is_usual else text.name)), None)
        if is_usual and mark != ",":
            return "."
        if mark is None and only_points and self.trusts_point is None:
            whole = ~text.str.contains(".", literal=True) & (as_point.fill_nan(0) != 0)
            mark = None if whole.any() or self.format(text.name).beside_numbers else "."
        mark = mark or _mark_of_money(text, doubtful, as_point)
        cell = text[doubtful[0]].strip()
        point, comma = (parse_numbers(pl.Series([cell]), either)[0] for either in ".,")
        if mark:
            self.note(
                f"In column {text.name!r}, {cell} was read as {point if mark == '.' else comma:g}."
                + advice.DECIMAL.format(other_mark(mark))
            )
            return mark
        raise refusal(
            f"{where(doubtful[0])}: {cell!r} is ambiguous, and no other value settles it. "
            f"Pass {option('decimal', '.')} to read it as {point:g}, or "
            f"{option('decimal', ',')} to read it as {comma:g}."
        )

    def _refusal(self, cell: pl.Series, mark: str, place: str) -> InputError:
        shown = repr(cell[0].strip()[:60])
        if parse_numbers(cell, other_mark(mark))[0] is None:
            return refusal(
                f"{place}: {shown} is not a number. Correct it, or empty the cell if the value "
                "is missing."
            )
        source = "--decimal asks for" if self.decimal else "other values have"
        return refusal(
            f"{place}: {shown} does not fit the decimal {_MARK_NAMES[mark]} that {source}. "
            "Write the column in one format, and name its mark with "
            f"{option('decimal', '.')} or {option('decimal', ',')}"
        )

    def _check_signs(self, text: pl.Series, number: pl.Series, where: Callable[[int], str]) -> None:
        """Refuse a column that mixes currencies, or percentages with bare numbers."""
        known = self.format(text.name)
        counts = (number.fill_nan(None) != 0).fill_null(False)  # zero is zero in any unit
        signs = text.str.contains(f"%|{CURRENCY}").fill_null(False) & counts
        if not signs.any() and not known.percent:
            known.percent = False if counts.any() else known.percent
            return
        percent = text.str.contains("%", literal=True)
        if known.percent is None:
            known.percent = percent.filter(counts)[0] and not known.beside_numbers
        if len(odd := (counts & (percent != known.percent)).arg_true()):
            raise refusal(
                f"{where(odd[0])}: {text[odd[0]].strip()!r} is in a column where only some values "
                "have a percent sign. Write all of them with it, or all without."
            )
        if known.percent:
            self.note(describe_percentages(text.name))
            return
        known.currency = known.currency or text.filter(signs)[:1].str.extract(CURRENCY, 0)[0]
        alien = signs & ~text.str.contains(known.currency, literal=True)
        if len(odd := alien.arg_true()):
            raise refusal(
                f"{where(odd[0])}: {text[odd[0]].strip()!r} is in another currency than the "
                f"{known.currency} above it. Convert the column to one currency."
            )


def preview_numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """A sample column as numbers if it mostly holds them. Never raises."""
    if holds_words(text):
        return text
    if decimal != "," and (plain := parse_plain(text)) is not None:
        return plain
    present = text.filter(~text.str.contains(MISSING))
    if present.is_empty():
        return pl.Series(text.name, [None] * len(text), pl.Null)
    if not _mostly_numbers(present):
        return text
    return parse_numbers(text, decimal or shown_mark(text) or ".")


def _may_group_thousands(text: pl.Series) -> bool:
    """Return whether values such as 1.200 stand beside whole numbers, as if they were 1200.

    A writer of decimals that omits the zeros of 5.000 omits those of 1.200 too.
    """
    numbers = parse_numbers(text, ".").fill_nan(None).abs()
    integers = numbers.filter(~text.str.contains(".", literal=True) & (numbers > 0))
    if integers.is_empty():
        return False
    is_padded = text.str.contains(r"\.\d\d0") & ~text.str.contains(CURRENCY)  # unlike $3.500
    return bool((integers >= 100).any() or is_padded.any())


def _mark_of_money(text: pl.Series, doubtful: pl.Series, as_point: pl.Series) -> str | None:
    """The mark that makes $1,200 a whole amount, where three decimals would be out of place."""
    cells = text.gather(doubtful)
    groups = cells.str.extract("[0-9]([.,])[0-9]").unique().to_list()
    if groups not in (["."], [","]) or not cells.str.contains(CURRENCY).any():
        return None
    is_english = groups == [","] and cells.str.contains(r"^[-(\s]*(?:US)?[$£¥₹]").all()
    beside_hundreds = (~text.str.contains("[.,]") & (as_point.fill_nan(0).abs() >= 100)).any()
    return other_mark(groups[0]) if is_english or beside_hundreds else None


def _parse_alike(text: pl.Series, mark: str, known: Format) -> pl.Series | None:
    """The values, if no cell needs a closer look."""
    if mark == "." and not known.percent and not known.currency:
        number = text.cast(pl.Float64, strict=False)
        unread = text.filter(number.is_null())
        if all(some.str.contains(MISSING).all() for some in (unread.head(100), unread)):
            return number
    return parse_uniform(text, mark, bool(known.percent), known.currency or "")


def shown_mark(text: pl.Series) -> str | None:
    """The decimal mark of the first cell that is a number under one mark only."""
    for cell in text.head(20).drop_nulls().to_list():
        if clear := _CLEAR.fullmatch(cell):
            return clear[clear.lastindex or 0]
    for cells in (text.head(50), text) if len(text) > 50 else (text,):
        cells = cells.filter(cells.str.contains("[.,]") & ~cells.str.contains(_UNCLEAR))
        if cells.is_empty():
            continue
        as_point = parse_numbers(cells, ".").is_not_null()
        telling = as_point.filter(as_point != parse_numbers(cells, ",").is_not_null())
        if len(telling):
            return "." if telling[0] else ","
    return None


def agreed_mark(sample: Iterable[pl.Series]) -> str | None:
    """The mark that the number columns of a sample show, if they agree."""
    columns = (text.filter(~text.str.contains(MISSING)) for text in sample)
    marks = {shown_mark(text) for text in columns if _mostly_numbers(text)} - {None}
    return marks.pop() if len(marks) == 1 else None


def _mostly_numbers(present: pl.Series) -> bool:
    some = present.gather_every(len(present) // 200 + 1)
    if 2 * some.cast(pl.Float64, strict=False).is_finite().sum() > len(some):
        return True
    if 2 * some.str.contains(f"^(?:{_CLEAR.pattern})$".replace(r"\d", "[0-9]")).sum() > len(some):
        return True
    # Most text is ruled out by its letters, which is much cheaper than trying to read it.
    if 2 * some.str.contains(NUMBER_CHARACTERS).sum() < len(some):
        return False
    return 2 * parse_numbers(some, ".").fill_null(parse_numbers(some, ",")).count() >= len(some)


def describe_percentages(column: str) -> str:
    return f"Percentages in column {column!r} were read as written: 12% is 12."
