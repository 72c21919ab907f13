"""Find the rows that may sum up others, and add up the rest. Surveys of pieces merge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import polars as pl

from offby.batch import Floats
from offby.blocks import STRIPE
from offby.files.notation import parse_numbers
from offby.files.numbers import agreed_mark, shown_mark
from offby.files.totals.claims import SUMS, Claim, as_labels, claim_of, count_claims
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES
from offby.keys.codes import Codes
from offby.keys.names import ColumnKind
from offby.threads import in_parallel, spans

Label = tuple[str, str]  # a column, and the text in it

_OFTEN = 1000  # more rows than a label has that marks one total for each model
_MOST_GROUPS = 100_000
_MOST_KEYS = 5
_MOST_CODES = 8
_ROWS_FOR_MEDIAN = 10_000
_PROSE_BYTES = 100
_MIN_ROWS_TO_OVERRIDE_LABEL = 100  # shorter tables are left to `find_unlabelled_total`
_NAMING = (ColumnKind.ID, ColumnKind.SERIES, ColumnKind.TIME, ColumnKind.ROW_NUMBER)
MEASURES = ("sum", "count", "size", "square", "error", "squared", "relative", "symmetric")


@dataclass(frozen=True)
class Survey:
    """Of consecutive rows. A suspect has a label that claims something; other rows are plain."""

    height: int
    sums: Floats  # of the plain rows, by measure and number column; NaN where not measured
    extremes: Floats  # their lowest and highest values
    last: Floats  # the numbers of the last row
    plain: Floats | None = None  # their numbers, while they are few
    # Of each suspect: row, column and label; a hash for each grouping; its `numbers`; and as
    # `above` the sums and the counts of the plain rows above it.
    suspects: pl.DataFrame | None = None
    groups: dict[str, pl.DataFrame] = field(default_factory=dict)  # sums and counts, by hash
    common: frozenset[Label] = frozenset()  # too frequent to be those of totals

    def merged(self, below: Survey) -> Survey:
        suspects = self.suspects
        if (later := below.suspects) is not None:
            above = pl.Series(later["above"].to_numpy() + self.sums[:2].ravel())
            later = later.with_columns(pl.col("row") + self.height, above=above)
            suspects = later if suspects is None else _thin(pl.concat([suspects, later]))
        groups = self.groups | below.groups
        for name in self.groups.keys() & below.groups.keys():
            groups[name] = _sum_by_hash(pl.concat([self.groups[name], below.groups[name]]))
        height, plain = self.height + below.height, None
        if self.plain is not None and below.plain is not None and height <= _ROWS_FOR_MEDIAN:
            plain = np.vstack([self.plain, below.plain])
        extremes = extremes_of(np.vstack([self.extremes, below.extremes]))
        sums, common = self.sums + below.sums, self.common | below.common
        return Survey(height, sums, extremes, below.last, plain, suspects, groups, common)


@dataclass(frozen=True)
class Search:
    """Where a table may have the labels of totals, and the numbers to check them against."""

    labels: list[str]  # columns of text, ids and times
    codes: list[str]  # text that starts as whole numbers, where a label may yet stand
    numbers: list[str]  # the actual values come first
    groupings: list[tuple[str, ...]]
    segments: list[str]  # columns in which a recurring Total is a forecast in its own right
    decimal: str | None
    usual_mark: str

    def is_common(self, label: Label, times: int) -> bool:
        """Whether so many rows with this label are observations, whatever their numbers."""
        claim = claim_of(label[1])
        if claim is Claim.NONE:
            return times > 1 or label[0] not in self.labels
        if claim not in (*SUMS, Claim.MEAN):
            return times > 1  # a score is that of all rows
        if claim is Claim.MEAN and names.is_model_label_name(label[0]):
            return times > 1  # a baseline or an ensemble
        if claim is Claim.SUBTOTAL or label[0] not in self.segments:
            return False
        return times > (_OFTEN if any(map(names.is_model_label_name, self.labels)) else 1)

    def has_suspects(self, piece: pl.DataFrame, codes: Mapping[str, Codes] = {}) -> bool:
        """`codes` are those of the columns that have been numbered already."""
        claims = self._count_claims(piece, codes)
        return not all(self.is_common(*found) for found in claims.items())

    def may_end_in_sum(self, row_count: int) -> bool:
        """Return whether a last row can be a total, whatever its label. A segment cannot."""
        return not self.labels or (row_count >= _MIN_ROWS_TO_OVERRIDE_LABEL and not self.segments)

    def ends_in_sum(self, piece: pl.DataFrame) -> bool:
        """Whether a table ends in a row as large as those above it together."""
        if not self.may_end_in_sum(piece.height) or self.numbers[0] not in piece:
            return False
        return outweighs(self._read_floats(piece[self.numbers[0]]))

    def survey(
        self, piece: pl.DataFrame, brief: bool = False, exact: pl.DataFrame | None = None
    ) -> Survey:
        """With `brief`, a piece without suspects costs little, and gives no scores or groups.

        `exact` has the numbers of those cells that were not stored as text.
        """
        claims = self._count_claims(piece, {})
        common = frozenset(label for label, n in claims.items() if self.is_common(label, n))
        labels = [label for label in claims if label not in common]
        values = np.array([self._read_floats(piece[name], exact) for name in self.numbers]).T
        height, last = len(values), values[-1].copy()
        if brief and not labels:
            sums = np.full((len(MEASURES), values.shape[1]), np.nan)
            sums[:2] = _finite_sum(values), np.isfinite(values).sum(axis=0)
            return Survey(height, sums, extremes_of(values), last, common=common)

        marked = _mark_suspects(piece, labels)
        is_plain = marked["label"].is_null().to_numpy()
        plain = values.T.compress(is_plain, axis=1).T
        parts = sums_and_counts(values) * is_plain[:, None]
        hashed = {name: piece[name].cast(pl.String).hash() for name in self._keys}
        hashes = {
            str(i): pl.DataFrame({name: hashed[name] for name in keys}).hash_rows()
            for i, keys in enumerate(self.groupings)
        }
        summed = pl.DataFrame(parts, orient="row")
        groups = {name: _sum_by_hash(summed.with_columns(hash=h)) for name, h in hashes.items()}
        suspects = None
        if len(indexes := np.flatnonzero(~is_plain)):
            rows = marked.with_columns(**hashes)[indexes].with_columns(
                row=pl.Series(indexes + 1),
                numbers=pl.Series(values[indexes]),
                above=pl.Series(parts.cumsum(axis=0)[indexes]),
            )
            suspects = _thin(rows)
        few = plain if height <= _ROWS_FOR_MEDIAN else None
        sums, extremes = measure_rows(plain), extremes_of(plain)
        return Survey(height, sums, extremes, last, few, suspects, groups, common)

    @property
    def columns(self) -> list[str]:
        """Those that a survey reads."""
        return list(dict.fromkeys([*self.labels, *self.codes, *self.numbers, *self._keys]))

    @property
    def _keys(self) -> set[str]:
        return {name for keys in self.groupings for name in keys}

    def _count_claims(self, piece: pl.DataFrame, codes: Mapping[str, Codes]) -> dict[Label, int]:
        watched = {*self.labels, *self.codes, *self.numbers}
        columns = (cells for cells in piece if cells.name in watched)
        claims = {cells.name: count_claims(cells, codes.get(cells.name)) for cells in columns}
        return {(name, text): n for name, own in claims.items() for text, n in own.items()}

    def _read_floats(self, cells: pl.Series, exact: pl.DataFrame | None = None) -> Floats:
        if exact is not None and cells.name in exact:
            typed = self._read_floats(cells.set(exact[cells.name].is_not_null(), None))
            return exact[cells.name].fill_null(pl.Series(typed)).to_numpy()
        if cells.dtype in TEXT_TYPES:
            cells = cells.cast(pl.String)
            cells = parse_numbers(cells, self.decimal or shown_mark(cells) or self.usual_mark)
        return np.asarray(cells.cast(pl.Float64, strict=False).to_numpy())


def plan_search(
    head: pl.DataFrame,
    previewed: pl.DataFrame,
    actual: str | None,
    segments: Sequence[str],
    decimal: str | None,
) -> Search | None:
    """From the first rows, as they are stored and with their numbers read.

    None where the actual values are classes, or there are no numbers.
    """
    columns, shown = head.columns, previewed.schema
    if not (numbers := find_summed_columns(shown, actual)):
        return None
    text = [cells for cells in head if cells.dtype in (*TEXT_TYPES, pl.Null)]
    words = [c.name for c in text if not shown[c.name].is_numeric() and not _is_prose(c)]
    labels = [n for n in columns if n not in numbers and (n in words or _is_naming(head[n]))]
    codes = [c.name for c in text if shown[c.name].is_integer() and c.name not in labels]
    # A key with a value of its own in most rows groups nothing, unless the rows are one series.
    keys = [
        name
        for name in columns
        if name in labels or names.kind_of(name) in (ColumnKind.FOLD, ColumnKind.HORIZON)
        if not head[name].dtype.is_nested() and head[name].dtype not in (pl.Binary, pl.Duration)
        if names.kind_of(name) is ColumnKind.TIME or 2 * head[name].n_unique() <= head.height
    ][:_MOST_KEYS]
    sizes = {size for size in (1, len(keys) - 1, len(keys)) if size > 0}
    groupings = [grouping for size in sorted(sizes) for grouping in combinations(keys, size)]
    kept = find_segment_columns(columns, segments)
    mark = agreed_mark(head[name] for name in numbers if head[name].dtype == pl.String) or "."
    return Search(labels, codes[:_MOST_CODES], numbers, groupings, kept, decimal, mark)


def find_summed_columns(schema: pl.Schema, actual: str | None) -> list[str]:
    """Return the columns that a total would add up, actual values first. None beside classes."""
    columns = schema.names()
    named = names.matching_names(actual, columns) if actual else []
    named = (named or names.named_like(names.ACTUAL_NAMES, columns))[:1]
    if named and not (schema[named[0]].is_numeric() or schema[named[0]] == pl.Null):
        return []
    others = (name for name in columns if schema[name].is_numeric() and not names.kind_of(name))
    return list(dict.fromkeys([*named, *others]))


def find_segment_columns(columns: Sequence[str], segments: Sequence[str]) -> list[str]:
    named = [column for name in segments for column in names.matching_names(name, columns)]
    return named + names.named_like(names.SERIES_NAMES, columns)


def _is_naming(cells: pl.Series) -> bool:
    is_plain = cells.dtype.is_numeric() or cells.dtype in (*TEXT_TYPES, pl.Date, pl.Datetime)
    return is_plain and names.kind_of(cells.name) in _NAMING


def _is_prose(cells: pl.Series) -> bool:
    size = cells.cast(pl.String).str.len_bytes()
    return size.sum() > _PROSE_BYTES * size.count()


def outweighs(numbers: Floats) -> bool:
    with np.errstate(all="ignore"):
        others = sum(in_parallel(lambda rows: numbers[rows].sum(), spans(len(numbers) - 1, STRIPE)))
        others = np.nansum(numbers[:-1]) if np.isnan(others) else others  # which copies them
        return len(numbers) > 3 and bool(0 < others <= 1.005 * numbers[-1])


def _mark_suspects(piece: pl.DataFrame, labels: list[Label]) -> pl.DataFrame:
    """The column and the label that make each row a suspect, or nulls. Words come first."""
    marked = pl.DataFrame(schema={"column": pl.String, "label": pl.String}).clear(piece.height)
    for is_word in (False, True):
        for name in reversed(piece.columns):
            if held := [text for column, text in labels if (column, bool(text)) == (name, is_word)]:
                text = as_labels(piece[name])
                where = pl.when(text.is_in(held))
                marked = marked.select(
                    column=where.then(pl.lit(name)).otherwise("column"),
                    label=where.then(text).otherwise("label"),
                )
    return marked


def _thin(suspects: pl.DataFrame) -> pl.DataFrame:
    """Past its first rows a label is kept or refused as they are, unless it marks subtotals."""
    is_early = pl.int_range(pl.len()).over("column", "label") <= _OFTEN
    return suspects.filter(is_early | pl.col("label").str.contains(f"(?i){Claim.SUBTOTAL.value}"))


def _sum_by_hash(parts: pl.DataFrame) -> pl.DataFrame:
    summed = parts.group_by("hash", maintain_order=True).sum().head(_MOST_GROUPS)
    return summed.select(parts.columns)


def sums_and_counts(numbers: Floats) -> Floats:
    """What each row adds to the sums of the columns, and then to their counts."""
    known = np.isfinite(numbers)
    return np.vstack([np.where(known, numbers, 0).T, known.T]).T  # each column in one piece


def extremes_of(numbers: Floats) -> Floats:
    return np.array([end.reduce(numbers, axis=0, initial=np.nan) for end in (np.fmin, np.fmax)])


def measure_rows(numbers: Floats) -> Floats:
    """The sums of MEASURES for each column, with errors from the first column."""
    actual = numbers[:, :1]
    with np.errstate(all="ignore"):
        size, error = np.abs(numbers), np.abs(numbers - actual)
        parts = [numbers, np.isfinite(numbers), size, size**2, error, error**2]
        parts += [error / size[:, :1], 2 * error / (size + size[:, :1])]
        return np.array([_finite_sum(part) for part in parts], float)


def _finite_sum(numbers: Floats) -> Floats:
    sums: Floats = numbers.sum(axis=0)
    return sums if np.isfinite(sums).all() else numbers.sum(axis=0, where=np.isfinite(numbers))
