"""Results for other programs: strict JSON and spreadsheet-safe CSV, at full precision."""

import datetime
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from offby.render.document import printable

_NEGATIVE = re.compile(r"-[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def to_plain(value: Any) -> Any:
    """A copy made of JSON's types alone. What is not finite becomes None, and dates ISO text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(to_plain(key)): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if hasattr(value, "dtype") and hasattr(value, "tolist"):  # NumPy, without importing it
        narrower = {"M": str, "m": str, "f": float}.get(value.dtype.kind)
        return to_plain((value.astype(narrower) if narrower else value).tolist())
    return str(value)


def to_json(value: Any) -> str:
    """ASCII only, so that it survives any encoding. No final newline."""
    return json.dumps(to_plain(value), indent=2, allow_nan=False)


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A header and rows, without a final newline. Pass numbers as numbers, not as text."""
    return "\n".join(",".join(map(_cell, row)) for row in chain([columns], rows))


def _cell(value: Any) -> str:
    value = to_plain(value)
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = printable(value)
    # An apostrophe is how spreadsheets mark text that would otherwise run as a formula.
    if text.lstrip().startswith(("=", "+", "-", "@")) and not _NEGATIVE.fullmatch(text):
        text = "'" + text
    # Many spreadsheets also split at semicolons, which would free a formula inside the text.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"]', text) else text
