"""Numbers as people type them and as worked arithmetic shows them."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from offby.errors import InputError
from offby.wording import DIGITS, number, square_of

# Signs become a hyphen; what can only separate thousands becomes an apostrophe.
_TYPOGRAPHY = str.maketrans("−–‒﹣－\xa0\u2009\u202f’", "-----''''")
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?")
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:[%s]\d{3})+"
_WITH_COMMAS = _GROUPED % ","


@dataclass(frozen=True)
class TypedNumber:
    """A reported number, which stands for every value that rounds to it."""

    text: str
    value: float
    step: float  # the worth of its last digit

    @property
    def low(self) -> float:
        return self.value - self._slack

    @property
    def high(self) -> float:
        return self.value + self._slack

    @property
    def _slack(self) -> float:
        # However many digits are given, two correct programs differ in the last few.
        return self.step / 2 + abs(self.value) * 1e-12

    @property
    def digits(self) -> int:
        """How many significant digits show another value as finely as this figure."""
        typed = len(f"{abs(self.value) / self.step:.0f}") if self.step else DIGITS
        return min(15, max(DIGITS, typed))

    def reaches(self, low: float, high: float) -> bool:
        """Whether some value from `low` to `high` rounds to this figure."""
        return self.low <= high and low <= self.high


def read_figure(typed: object, name: str, decimal: str | None = None) -> TypedNumber:
    """Read `5.29`, `1,866.30`, `1.866,30` or `−2`. `name` says where it was typed."""
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    text = str(typed).strip()
    marks = [decimal or ".", decimal or ","] if isinstance(typed, str) else ["."]
    readings = list(dict.fromkeys(filter(None, (_normalise(text, mark) for mark in marks))))
    if not readings:
        raise InputError(f"{name}: {text!r} is not a number. Write it like 1866.30 or 1.8663e3.")
    # A lone point is a decimal mark, as everywhere in programming. A lone comma may be either.
    if len(readings) > 1 and "," in text:
        raise InputError(f"{name}: {text!r} could be {readings[0]} or {readings[1]}. Write which.")
    value = float(readings[0])
    step = float(f"1e{Decimal(readings[0]).as_tuple().exponent}")
    if not math.isfinite(value + step):
        raise InputError(f"{name}: {text!r} is too large to compute with. Use a larger unit.")
    if type(typed).__name__ == "float32" or (step < abs(value) * 1e-13 and _fits_float32(value)):
        step = max(step, abs(value) * 2e-6)  # it was computed in float32, good for six digits
    return TypedNumber(text, value, step)


def _fits_float32(value: float) -> bool:
    return math.ldexp(math.frexp(value)[0], 24).is_integer()


def _normalise(text: str, decimal: str) -> str | None:
    """The number as Python writes it, if it is well formed with this decimal mark."""
    whole, mark, fraction = text.translate(_TYPOGRAPHY).partition(decimal)
    grouping = "' " + ("," if decimal == "." else ".")
    if re.fullmatch(_GROUPED % grouping, whole):
        whole = re.sub(f"[{grouping}]", "", whole)
    plain = whole + ("." if mark else "") + fraction
    return plain if "." not in whole and _PLAIN.fullmatch(plain) else None


def read_list(
    typed: str, name: str, decimal: str | None = None, length: int | None = None
) -> list[float]:
    """Read `1,-2,3`, `1, -2, 3` or `1,866.30; 1,900.10`. An expected length settles doubt."""
    text = typed.translate(_TYPOGRAPHY).strip().removeprefix("[").removesuffix("]").strip(",; ")
    if not text:
        raise InputError(f"{name} is empty. Give numbers such as 1,-2,3.")
    if re.search(r",\d{3}\.\d|\d, ", text):
        decimal = decimal or "."
    if ";" in text:
        pieces = text.split(";")
    elif decimal == "," or re.search(r"\s", text):
        pieces = re.split(r"\s*,?\s+", text)
    else:
        pieces = _split_at_commas(text, name, length)
        decimal = decimal or "."
    numbered = enumerate(pieces, 1)
    return [read_figure(piece, f"{name}, value {n}", decimal).value for n, piece in numbered]


def _split_at_commas(text: str, name: str, length: int | None) -> list[str]:
    separate = text.split(",")
    grouped = re.findall(rf"{_WITH_COMMAS}(?:\.\d+)?(?=,|$)|[^,]+", text)
    if length == len(separate):
        return separate
    if length == len(grouped):
        return grouped
    # 100,200,300 is taken as a list. 1,866.30 and 2,000 look too much like one number.
    with_decimals = len(grouped) < len(separate) and all("." in piece for piece in grouped)
    if with_decimals or re.search(r"\d,0\d\d(?!\d)", text):
        raise InputError(
            f"{name}: the commas in {text!r} could separate values or thousands. Write "
            f"'{'; '.join(separate[:6])}' or '{'; '.join(grouped[:6]).replace(',', '')}'"
            f"{' and so on' * (len(separate) > 6)}."
        )
    return separate


def write_number(value: float, digits: int = DIGITS) -> str:
    """A value in full if it ends within ten digits, so that it can be checked by hand."""
    if abs(value) < 1e9 and not value % 1:
        return f"{int(value):,}"
    for length in range(1, 11):
        short = float(f"{value:.{length}g}")
        if math.isclose(short, value, rel_tol=10.0 ** -max(length + 4, digits + 1, 10)):
            return number(short, max(length, digits))
    return number(value, digits)


def with_unit(text: str, unit: str | None, *, squared: bool = False) -> str:
    """`2 kg`, `4 kg²` or `4 (EUR/MWh)²`."""
    if not unit:
        return text
    return f"{text} {square_of(unit) if squared else unit}"
