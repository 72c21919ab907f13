"""Cut a column into segments: labels as they are, numbers into bands and dates into periods."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from offby.batch import Floats
from offby.blocks import NUMPY_ROWS
from offby.engine.rows import Rows
from offby.errors import InputError
from offby.files.notation import MISSING, holds_words, parse_numbers
from offby.files.numbers import preview_numbers, shown_mark
from offby.inputs.groupings import is_entity_name
from offby.keys.cleaning import TEXT_TYPES, clean_key, parse_plain
from offby.keys.codes import Codes, encode_keys, join_equal_labels
from offby.keys.names import ColumnKind, kind_of
from offby.keys.times import guessed_time_points, holds_dates
from offby.layouts.wide import to_numbers
from offby.threads import in_parallel, spans
from offby.wording import label, number

_BANDS, _MOST_NUMBERS, _MOST_ENTITIES, _MOST_PERIODS = 8, 12, 50, 16
_DATED = re.compile(r"(19|20)\d\d(0\d|1[0-2])(\d\d)?")  # 202004 or 20200430
_FEWEST_REPEATS = 10
_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
# From the finest: Polars' name for a period, its length in days, and how to write one.
_PERIODS = (
    ("1h", 1 / 24, "%Y-%m-%d %H:00"),
    ("1d", 1, "%Y-%m-%d"),
    ("1w", 7, "the week of %Y-%m-%d"),
    ("1mo", 30.4, "%Y-%m"),
    ("1q", 91.3, "%Y Q{quarter}"),
    ("1y", 365.2, "%Y"),
    ("5y", 1826, "%Y to {four_later}"),
)


@dataclass(frozen=True)
class Cut(ABC):
    column: str

    @abstractmethod
    def segments_of(self, cells: pl.Series) -> pl.Series:
        """A key for each cell's segment."""

    def name(self, key: Any) -> str:
        return label(key)

    def code(self, rows: Rows) -> tuple[Codes, pl.DataFrame]:
        assert rows.batch.keys is not None
        if rows.batch.keys[self.column].dtype not in TEXT_TYPES:
            keys = self.segments_of(rows.raw_keys([self.column]).to_series())
            codes = encode_keys(keys.to_frame())
            return codes, keys[codes.example].to_frame()
        codes, labels = rows.coded((self.column,))
        return join_equal_labels(codes, self.segments_of(labels.to_series()).to_frame())


@dataclass(frozen=True)
class Labels(Cut):
    def segments_of(self, cells: pl.Series) -> pl.Series:
        return cells.cast(pl.String) if cells.dtype in TEXT_TYPES else clean_key(cells)


@dataclass(frozen=True)
class Bands(Cut):
    mark: str  # the decimal mark, where the numbers are text
    edges: tuple[float, ...]  # none where each number is a segment
    is_whole: bool

    def segments_of(self, cells: pl.Series) -> pl.Series:
        if cells.dtype not in TEXT_TYPES:
            return self._of_numbers(cells)
        # Text goes by its segment's name, so that a word such as 80+ can be one too.
        text = cells.cast(pl.String)
        plain = parse_plain(text) if self.mark == "." else None
        numbers = (parse_numbers(text, self.mark) if plain is None else plain).cast(pl.Float64)
        keys = self._of_numbers(numbers)
        codes = encode_keys(keys.to_frame())
        names = pl.Series(self.column, map(self.name, keys[codes.example]), pl.String)[codes.stored]
        if numbers.null_count() == text.null_count():
            return names
        is_word = numbers.is_null() & ~text.str.contains(MISSING)
        return text.zip_with(is_word.fill_null(False), names)

    def _of_numbers(self, cells: pl.Series) -> pl.Series:
        if not self.edges:
            return clean_key(cells)
        values, bands = to_numbers(cells), np.zeros(len(cells), np.uint8)

        def fill(some: slice) -> None:
            own, found = values[some], bands[some]
            for edge in self.edges:
                found += own >= edge
            found[own != own] = len(self.edges) + 1

        in_parallel(fill, spans(len(values), NUMPY_ROWS))
        return pl.Series(self.column, bands)

    def name(self, key: Any) -> str:
        if isinstance(key, str):
            return key
        if key is None or (self.edges and key > len(self.edges)):
            return label(None)
        if not self.edges:
            return self._write(key)
        if key == len(self.edges):
            return f"{self._write(self.edges[-1])} or more"
        end = self.edges[key]
        if key == 0:
            return f"under {self._write(end)}"
        start = self._write(self.edges[key - 1])
        if not self.is_whole:
            return f"{start} to under {self._write(end)}"
        return start if end - 1 == self.edges[key - 1] else f"{start} to {self._write(end - 1)}"

    def _write(self, value: float) -> str:
        are_codes = not self.edges or all(_DATED.fullmatch(f"{edge:.0f}") for edge in self.edges)
        if self.is_whole and not value % 1 and (are_codes or abs(value) < 10**4):
            return f"{value:.0f}"
        return number(float(f"{value:.7g}") if not self.edges and value % 1 else value, 12)


@dataclass(frozen=True)
class Spans(Bands):
    """Of durations, or of times of day."""

    unit: float  # in the dtype's own ticks
    unit_name: str

    def segments_of(self, cells: pl.Series) -> pl.Series:
        return super().segments_of(cells.to_physical() / self.unit)

    def _write(self, value: float) -> str:
        return f"{super()._write(value)} {self.unit_name}"


@dataclass(frozen=True)
class Periods(Cut):
    period: str
    form: str
    examples: pl.Series  # dates as text, which tell day from month in any batch

    def segments_of(self, cells: pl.Series) -> pl.Series:
        if cells.dtype in TEXT_TYPES:
            text = pl.concat([cells.cast(pl.String), self.examples])
            cells = guessed_time_points(text, self.column).head(len(cells))
        return (
            cells.cast(pl.Datetime).dt.truncate(self.period)
            if cells.dtype == pl.Date
            else cells.dt.truncate(self.period)
        )

    def name(self, key: Any) -> str:
        if key is None:
            return label(None)
        fields = {"quarter": (key.month + 2) // 3, "four_later": key.year + 4}
        return str(key.strftime(self.form.format(**fields)))


def choose_cut(
    cells: pl.Series, values: pl.Series, decimal: str | None, is_named: bool, rows: int
) -> Cut | str:
    """From a sample of a column of so many rows, and its distinct values: its cut, or why none."""
    column, mark, text = cells.name, ".", pl.Series(dtype=pl.String)
    if cells.dtype in TEXT_TYPES:
        text = values.cast(pl.String).drop_nulls()
    distinct = len(values)
    has_many = distinct > max(len(cells) // 2, _MOST_NUMBERS)
    is_mostly_distinct = has_many and _seldom_repeats(cells, rows)
    if kind_of(column) is ColumnKind.ID or (is_entity_name(column) and not cells.dtype.is_float()):
        is_id = is_mostly_distinct or (distinct > _MOST_ENTITIES and not is_named)
        return str(ColumnKind.ID) if is_id else Labels(column)
    if cells.dtype in (pl.Duration, pl.Time):
        unit = 3.6e12 if cells.dtype == pl.Time else 86_400 * _PER_SECOND[cells.dtype.time_unit]  # type: ignore[attr-defined]
        lengths = np.sort(cells.drop_nulls().to_physical().to_numpy() / unit)
        return Spans(
            column,
            ".",
            _choose_edges(lengths, False),
            False,
            unit,
            "hours" if cells.dtype == pl.Time else "days",
        )
    if holds_dates(cells) and (periods := _choose_periods(cells, text)):
        return periods
    parsed = cells
    if cells.dtype in TEXT_TYPES and not holds_words(text) and not _has_codes(text):
        parsed = preview_numbers(cells.cast(pl.String), decimal)
        mark = decimal or shown_mark(text) or "."
    if parsed.dtype.is_numeric():
        are_few = distinct <= _MOST_NUMBERS and parsed is cells
        numbers = np.asarray(to_numbers(values if are_few else parsed), np.float64)
        numbers = np.sort(numbers[np.isfinite(numbers)])
        is_whole = bool((numbers == np.floor(numbers)).all())
        distinct = int(np.count_nonzero(np.diff(numbers, prepend=-np.inf)))
        if is_whole and distinct == len(cells) > _MOST_ENTITIES and np.ptp(numbers) < 1.5 * rows:
            return str(ColumnKind.ROW_NUMBER)
        edges = _choose_edges(numbers, is_whole) if distinct > _MOST_NUMBERS else ()
        return Bands(column, mark, edges, is_whole)
    return "an id, or free text" if is_mostly_distinct else Labels(column)


def _seldom_repeats(cells: pl.Series, rows: int) -> bool:
    """In all rows, going by how many values the sample has once and how many twice."""
    once, twice = np.bincount(cells.unique_counts().to_numpy(), minlength=3)[1:3]
    return bool(2 * twice * rows < _FEWEST_REPEATS * once * len(cells))


def _has_codes(text: pl.Series) -> bool:
    """Such as 007, which is no number."""
    return bool(text.str.contains(r"^0\d").any())


def _choose_edges(ordered: Floats, is_whole: bool) -> tuple[float, ...]:
    """Round numbers near the quantiles. A value that most rows have does not take every edge."""
    if not len(rest := ordered[ordered > ordered[:1].sum()]):
        return ()
    if len(rest) > len(ordered) * (1 - 1 / _BANDS):
        marks = np.unique(ordered[np.arange(1, _BANDS) * len(ordered) // _BANDS])
    else:
        bands = max(round(_BANDS * len(rest) / len(ordered)), 2)
        marks = np.unique(rest[np.arange(bands) * len(rest) // bands])
    steps = np.diff(np.concatenate([ordered[:1], marks, ordered[-1:]]))
    steps = np.where(steps > 0, steps, np.inf)
    edges = []
    for mark, room in zip(marks.tolist(), np.minimum(steps[:-1], steps[1:]).tolist(), strict=True):
        decimals = -math.floor(math.log10(room / 2)) if 1e-300 < room < math.inf else 300
        edges.append(round(mark, min(decimals, 0) if is_whole else decimals))
    return tuple(sorted(set(edges)))


def _choose_periods(cells: pl.Series, text: pl.Series) -> Periods | None:
    try:
        dates = guessed_time_points(cells.cast(pl.String), cells.name) if len(text) else cells
    except InputError:
        return None
    if dates.dtype not in (pl.Date, pl.Datetime) or not dates.count():
        return None
    moments = dates.cast(pl.Datetime("ms")).to_physical().drop_nulls().to_numpy()
    days = np.ptp(np.quantile(moments, [0.01, 0.99])) / 86_400_000  # a stray date does not count
    fitting = (own for own in _PERIODS[1 if days >= 1 else 0 :] if days / own[1] < _MOST_PERIODS)
    period, _, form = next(fitting, _PERIODS[-1])
    return Periods(cells.name, period, form, text)
