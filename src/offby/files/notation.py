"""How people write numbers, and what such text is worth under a given decimal mark."""

import re
from collections.abc import Mapping

import polars as pl

from offby.keys.cleaning import few_texts

_SPACES = " \u00a0\u202f\u2009"
_CODES = "EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
CURRENCY = rf"(?:(?:US|AU|CA|NZ|HK|[ACRS])?[$€£¥₹₩₽₺₪₫₱₴₦฿￥]|{_CODES}|kr\.?|zł|Kč|Ft|Rs\.?)"
_ALIKE = (
    *("€ EUR", "£ GBP", "¥ ￥ JPY", "¥ ￥ CNY", "₹ Rs Rs. INR", "zł PLN", "Kč CZK", "Ft HUF"),
    *("$ US$ USD", "$ C$ CA$ CAD", "$ A$ AU$ AUD", "$ NZ$ NZD", "$ R$ BRL", "$ MXN"),
    *("kr kr. SEK", "kr kr. NOK", "kr kr. DKK"),
)
_MOST_FIELDS_AT_ONCE = 200  # a longer pattern is no longer fast
MISSING = (
    r"(?i)^\s*(?:|n/?a|n\.a\.|[+-]?nan|null|none|<na>|\\N|[-–—.]"
    r"|#n/?[av]|#[^\s#]+[!?]|#getting_data|err:\d+)\s*$"
)
_AROUND = rf"(?:[^0-9A-Za-z]|{CURRENCY}){{0,8}}"
NUMBER_CHARACTERS = rf"^{_AROUND}[0-9][0-9.,'’{_SPACES}]*(?:[eE].?[0-9]+)?{_AROUND}$|[iI]nf"
_DRESSING = rf"[-+−–(%\s]|{CURRENCY}"
_ROUGH_NUMBER = re.compile(
    rf"(?:{_DRESSING})*[.,]?\d[\d.,'’{_SPACES}]*(?:[eE][-+−]?\d+)?(?:{_DRESSING}|\))*|-?[iI]nf"
)
_MISSING = re.compile(MISSING)


def looks_like_number(cell: str) -> bool:
    """A quick judgement of one cell, for telling a header from data."""
    return _ROUGH_NUMBER.fullmatch(cell) is not None


def looks_missing(cell: str) -> bool:
    return _MISSING.match(cell) is not None


def holds_words(text: pl.Series) -> bool:
    """A quick proof, for a column of few values, that it has words and no number."""
    few = few_texts(text) or []
    has_number = any(re.search(f"{NUMBER_CHARACTERS}|(?i:inf)", cell) for cell in few)
    return not has_number and not all(map(looks_missing, few))


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def parse_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Each cell's number, or null. Every step sees only the cells that cheaper steps left over."""
    steps = [_parse_bare] * (mark == ".") + [_parse_grouped, _parse_with_symbols]
    result = steps[0](text, mark)
    for step in steps[1:]:
        if result.null_count() == text.null_count():
            break
        left = (result.is_null() & text.is_not_null()).arg_true()
        result.scatter(left, step(text.gather(left), mark))
    return result


def parse_uniform(text: pl.Series, mark: str, percent: bool, currency: str) -> pl.Series | None:
    """The values of a column whose cells are all written alike, or None if one is not.

    Checking and cleaning the column as one long text is twice as fast as cell by cell.
    """
    if mark in currency:
        return None
    groups = [other_mark(mark), *_SPACES, "'"]
    whole = "|".join(rf"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+" for group in groups)
    sign = f"[{_SPACES}]?{re.escape(currency)}[{_SPACES}]?" if currency else ""
    before, after = ("", " ?%") if percent else (f"(?:{sign})?",) * 2
    cell = rf" *-?{before}-?(?:[0-9]+|{whole})(?:[{mark}][0-9]+)?{after} *|NA|#N/A|"
    joined = text.fill_null("").str.join("\n")
    if not joined.str.contains(rf"^(?:{cell})(?:\n(?:{cell}))*$")[0]:
        return None
    noise = "".join([*groups, currency, "%#N/A"]).encode()
    plain = joined.cast(pl.Binary)[0].translate(bytes.maketrans(mark.encode(), b"."), noise)
    try:
        number = pl.read_csv(b"x\n%s\n" % plain, schema={"x": pl.Float64}).to_series()
    except pl.exceptions.PolarsError:
        return None
    return number if len(number) == len(text) else None


def as_plain_numbers(
    lines: bytes, separator: str, fields: int, marks: Mapping[int, str | None]
) -> bytes | None:
    """The lines with decimal points and no thousands marks, which spoils all other columns.

    None unless no line has a quote, and the columns in `marks` hold only numbers with that mark.
    """
    mark, *others = set(marks.values()) - {None} or {"."}
    if mark is None or others or separator in ".,-" or fields > _MOST_FIELDS_AT_ONCE:
        return None
    group, edge = other_mark(mark), rf"\x{ord(separator):02x}"
    number = rf"(?:-?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)(?:[{mark}][0-9]+)?)?"
    cells = [
        rf'[^"\n{edge}]*' if c not in marks else number if marks[c] else "(?:-?[0-9]+)?"
        for c in range(fields)
    ]
    try:
        text = pl.Series([lines]).cast(pl.String)
        if not text.str.contains(rf"^(?:{edge.join(cells)}\r?\n)*$")[0]:
            return None
    except pl.exceptions.PolarsError:
        return None  # not UTF-8, which the slower reading reports
    return lines.translate(bytes.maketrans(mark.encode(), b"."), group.encode())


def currencies_differ(first: str | None, second: str | None) -> bool:
    """A sign fits each code that it may stand for."""
    if not first or not second or first == second:
        return False
    return not any({first, second} <= set(alike.split()) for alike in _ALIKE)


def _parse_bare(text: pl.Series, mark: str) -> pl.Series:
    pointed = text if mark == "." else text.str.replace(mark, ".", literal=True)
    return pointed.cast(pl.Float64, strict=False)


def _pattern(mark: str, group: str) -> str:
    """Digits in threes, or in the twos and three of India, and then decimals."""
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    indian = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return rf"^[-+]?(?:{whole}|{indian})(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"


def _parse_grouped(text: pl.Series, mark: str) -> pl.Series:
    group = other_mark(mark)
    valid = text.str.contains(_pattern(mark, f"[{group}]"))
    number = _parse_bare(text.str.replace_all(group, "", literal=True), mark)
    return number if valid.all() else number.set(~valid.fill_null(False), None)


def _parse_with_symbols(text: pl.Series, mark: str) -> pl.Series:
    """Numbers with a currency or percent sign, spaces, or another way to write a minus."""
    bare = text.str.strip_chars().str.replace(rf"\s*(?:{CURRENCY}|%)\s*", " ").str.strip_chars()
    number = _parse_grouped(bare, mark)
    left = number.is_null().arg_true()
    if left.is_empty():
        return number
    # A sign between digits, as in 1$234, must not pass for a thousands space.
    inner_sign = text.gather(left).str.contains(rf"[0-9.,]\s*(?:{CURRENCY}|%)\s*[0-9.,]")
    bare = (
        bare.gather(left)
        .set(inner_sign, None)
        .str.replace_all("[−–‒‐‑﹣－]", "-")
        .str.replace(r"^\(\s*([0-9.,].*?)\s*\)$|^([0-9.,].*?)\s*-$|^-\s+(.*)$", "-${1}${2}${3}")
        .str.replace(r"^\+\s+", "")
    )
    spaced = f"[{_SPACES}'’]"
    bare = bare.str.replace_all(spaced, "").zip_with(
        bare.str.contains(_pattern(mark, spaced)).fill_null(False), bare
    )
    infinite = bare.str.contains(r"(?i)^[-+]?(?:inf|infinity|∞)$").fill_null(False)
    found = _parse_bare(bare.str.replace("∞", "inf"), ".")
    return number.scatter(left, found.zip_with(infinite, _parse_grouped(bare, mark)))
