"""Numbers and names as they appear in sentences and tables."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime

DIGITS = 4


def number(value: float | None, digits: int = DIGITS) -> str:
    """A value to `digits` significant digits. Whole digits are never rounded away."""
    if value is None or math.isnan(value):
        return "undefined"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    # Trailing zeros stay when they are rounded digits, and go when the value ends there.
    if decimals and math.isclose(float(text.replace(",", "")), value, rel_tol=1e-14):
        return text.rstrip("0").rstrip(".")
    return text


def percent(fraction: float | None, digits: int = 3) -> str:
    if fraction is None or math.isnan(fraction):
        return "undefined"
    return number(100 * float(fraction), digits) + "%"


def share(fraction: float, undefined: str) -> str:
    """With one decimal, so that a column of shares lines up."""
    if math.isnan(fraction):
        return undefined
    return "<0.1%" if 0 < fraction < 0.0005 else f"{fraction:.1%}"


def format_p_number(value: float, alpha: float) -> str:
    """Format a p-value, with more than three decimals if those hide its side of `alpha`."""
    if math.isnan(value):
        return "none"
    if value < min(0.001, alpha):
        return f"<{min(0.001, alpha):g}"
    digits = next((n for n in range(3, 8) if round(value, n) != round(alpha, n)), 3)
    return f"{value:.{digits}f}"


def format_p_value(value: float, alpha: float) -> str:
    """Return text such as "p = 0.012" or "p < 0.001"."""
    text = format_p_number(value, alpha)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def square_of(unit: str) -> str:
    return f"{unit}²" if unit.isalpha() or len(unit) == 1 else f"({unit})²"


def digits_to_tell_apart(values: Iterable[float], fewest: int = DIGITS) -> int:
    """The fewest digits at which different values look different."""
    distinct = {value for value in values if math.isfinite(value)}
    for digits in range(fewest, 17):
        if len({float(number(v, digits).replace(",", "")) for v in distinct}) == len(distinct):
            return digits
    return 17


def count(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listed(names: Sequence[object], limit: int = 8, last: str = "and") -> str:
    """`a, b and c`, or the first few and how many more."""
    words = [str(name) for name in names[:limit]]
    if len(names) > limit:
        words.append(f"{len(names) - limit:,} more")
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(labels: Iterable[object], last: str = "and") -> str:
    return listed([repr(label) for label in labels], 5, last)


def label(value: object) -> str:
    """A key's value as people would write it."""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "(none)" if value is None else str(value)


def column_name(name: str, write: Callable[[str], str] = str) -> str:
    return write(name) if name else "the unnamed column"


def segment_name(group: Mapping[str, object]) -> str:
    return ", ".join(f"{column} {label(value)}" for column, value in group.items())


def ordinal(place: int) -> str:
    if place <= 3:
        return ("first", "second", "third")[place - 1]
    suffix = "th" if 10 < place % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{suffix}"


def shared_start(texts: Sequence[str]) -> str:
    """The longest beginning that all of them have."""
    first, last = min(texts), max(texts)
    return first[: next((at for at, own in enumerate(first) if own != last[at]), len(first))]
