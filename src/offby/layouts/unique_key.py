"""The columns in which no two rows may be equal, and the error for rows that are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from offby.batch import Grouping, Integers, Roles
from offby.errors import option
from offby.files.table import Chunk, Table
from offby.inputs.hash_store import Hashes
from offby.inputs.ids import refuse_missing, repeats_error
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.keys.cleaning import clean_keys
from offby.keys.names import ColumnKind
from offby.keys.spelling import by_value

MAX_CANDIDATE_ROWS = 100_000
_NON_IDENTIFYING_KINDS = (ColumnKind.ROW_NUMBER, ColumnKind.BOUND, ColumnKind.WEIGHT)
_NUMBER_OR_ISO = r"^(?:-?\d+(?:\.\d*)?$|\d{4}-\d\d-\d\d)"
_ROW_ID_NAMES = ("id", "uuid", "guid", "row_id")
_MAX_COINCIDENCE_PROBABILITY = 0.001
_WIDER_TYPES: dict[type, type[pl.DataType]] = {
    pl.Categorical: pl.String,
    pl.Float32: pl.Float64,
    **dict.fromkeys((pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32), pl.Int64),
}


@dataclass(frozen=True)
class KeyRows:
    """Normalized keys of some rows."""

    keys: pl.DataFrame
    row_numbers: Integers | int  # as in Chunk.rows
    value_hashes: Hashes | None = None  # of `UniqueKey.value_columns`

    def hash_keys(self) -> Hashes:
        return self.keys.hash_rows().to_numpy()

    def select_rows(self, indices: Integers) -> KeyRows:
        rows = self.row_numbers
        return KeyRows(
            self.keys[indices],
            rows + indices if isinstance(rows, int) else rows[indices],
            None if self.value_hashes is None else self.value_hashes[indices],
        )


@dataclass(frozen=True)
class UniqueKey:
    """A named id, a series and a time, or an inferred id.

    An inferred id may name a cluster, such as a patient, so its repeats are rejected only if all
    of them are copies: rows that are also equal in `value_columns`.
    """

    kind: Literal["named id", "series and time", "inferred id"]
    columns: tuple[str, ...]
    value_columns: tuple[str, ...] = ()

    @property
    def all_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *self.value_columns]))

    def extract_keys(self, table: Table, chunk: Chunk, hash_values: bool = False) -> KeyRows:
        """Return the rows of `chunk` that have a key. A missing named id raises `InputError`."""
        # Category codes and integer widths can differ between chunks, and would change a hash.
        keys = pl.DataFrame({name: _widen_type(chunk.raw_keys[name]) for name in self.columns})
        if self.kind == "named id":
            keys = clean_keys(keys)
            refuse_missing(table, keys, chunk.rows)
            return KeyRows(keys, chunk.rows)
        required = keys.get_columns()[:1]
        if self.kind == "series and time":
            required.append(keys.to_series(1))
            keys = _normalize_times(keys)
        value_hashes = self._hash_values(chunk) if hash_values and self.value_columns else None
        key_rows = KeyRows(keys, chunk.rows, value_hashes)
        if any(column.has_nulls() for column in required):
            has_key = np.all([column.is_not_null().to_numpy() for column in required], axis=0)
            return key_rows.select_rows(np.flatnonzero(has_key))
        return key_rows

    def _hash_values(self, chunk: Chunk) -> Hashes:
        columns = {
            name: _widen_type(chunk.raw_keys[name])
            if name in chunk.raw_keys
            else chunk.numbers[name].cast(pl.Float64)
            for name in self.value_columns
        }
        return pl.DataFrame(columns).hash_rows().to_numpy()

    def validate_candidates(self, table: Table, candidates: Sequence[KeyRows]) -> None:
        """Raise `InputError` if these rows, whose hashes repeat, have equal keys too."""
        if not candidates:
            return
        keys = pl.concat([part.keys for part in candidates], how="vertical_relaxed")
        duplicate_count = keys.height - keys.n_unique()
        if not duplicate_count:
            return
        rows = np.concatenate([part.row_numbers for part in candidates])
        if self.kind == "named id":
            raise repeats_error(table, keys, rows)
        if self.kind == "series and time":
            fix = (
                "Remove the repeats, or add the column that tells them apart, such as cutoff or "
                "fold."
            )
            raise repeats_error(table, keys, rows, fix, "observation")
        value_hashes = np.concatenate([np.asarray(part.value_hashes) for part in candidates])
        distinct_count = pl.DataFrame({"key": keys.hash_rows(), "value": value_hashes}).n_unique()
        are_copies = keys.height - distinct_count == duplicate_count
        if are_copies and not self._may_be_coincidence(table, duplicate_count):
            fix = (
                "These rows also have equal actual values and predictions, and would count twice. "
                "Remove the copies or, if they are separate observations, pass "
                f"{option('cluster', self.columns[0])}."
            )
            raise repeats_error(table, keys, rows, fix, "row")

    def _may_be_coincidence(self, table: Table, duplicate_count: int) -> bool:
        """Return whether values, such as 0 and 1, are so often equal that copies prove nothing."""
        if names.named_like(_ROW_ID_NAMES, self.columns):
            return False
        sample = table.sample().unique(self.columns)
        counts = sample[list(self.value_columns)].hash_rows().unique_counts().to_numpy()
        equal_pair_count = int(counts @ (counts - 1))
        match_probability = equal_pair_count / max(sample.height * (sample.height - 1), 1)
        return bool(match_probability**duplicate_count > _MAX_COINCIDENCE_PROBABILITY)


def select_candidates(parts: Iterable[KeyRows], repeated: Hashes) -> list[KeyRows]:
    """Return the rows whose hashes are in `repeated`, up to `MAX_CANDIDATE_ROWS`."""
    repeated_hashes = pl.Series(repeated).implode()
    return limit_candidates(
        part.select_rows(np.flatnonzero(part.keys.hash_rows().is_in(repeated_hashes).to_numpy()))
        for part in parts
    )


def limit_candidates(parts: Iterable[KeyRows]) -> list[KeyRows]:
    candidates = []
    remaining_count = MAX_CANDIDATE_ROWS
    for part in parts:
        if row_count := min(part.keys.height, remaining_count):
            candidates.append(part.select_rows(np.arange(row_count)))
            remaining_count -= row_count
        if not remaining_count:
            break
    return candidates


def choose_unique_key(table: Table, roles: Roles, request: Request) -> UniqueKey | None:
    if names_in(request.id):
        return UniqueKey("named id", roles.id)
    if not roles.has_classes and (columns := _find_series_key(table, roles)):
        return UniqueKey("series and time", columns)
    if not roles.id or set(roles.id) & set(roles.cluster):
        return None
    sample = table.sample()
    if any(sample[name].dtype.is_nested() for name in roles.keys):
        return None
    key_count = sample[list(roles.keys)].n_unique()
    if key_count < sample.height:
        compared = [
            column.name
            for column in sample
            if names.kind_of(column.name) is not ColumnKind.ROW_NUMBER or column.name in roles.keys
            if not column.dtype.is_nested()
        ]
        if sample[compared].n_unique() > key_count:
            return None  # the id names a cluster
    values = dict.fromkeys([roles.actual, *roles.model_columns, *filter(None, [roles.weight])])
    return UniqueKey("inferred id", roles.keys, tuple(values))


def _find_series_key(table: Table, roles: Roles) -> tuple[str, ...]:
    """Return the series, the time and other identifying columns. Empty without the first two."""
    series = names.named_like(names.SERIES_NAMES, table.columns)[:1]
    values = {roles.actual, roles.weight, *roles.model_columns}
    # Several rows, such as sales, may share a date that was only inferred to be the time.
    is_time_inferred = Grouping("date", (str(roles.time),)) in (roles.groupings or ())
    if not series or is_time_inferred or roles.time in (None, *series) or series[0] in values:
        return ()

    def is_key(column: pl.Series) -> bool:
        if kind := names.kind_of(column.name):
            return kind not in _NON_IDENTIFYING_KINDS
        if column.dtype.is_numeric():  # such as a quantile level, unlike an unselected model
            return 2 * column.n_unique() <= len(column)
        return not column.dtype.is_nested()

    others = [c.name for c in table.sample() if c.name not in values and is_key(c)]
    return tuple(dict.fromkeys([*series, str(roles.time), *roles.keys, *others]))


def _widen_type(column: pl.Series) -> pl.Series:
    dtype = _WIDER_TYPES.get(column.dtype.base_type())
    return column if dtype is None else column.cast(dtype)


def _normalize_times(keys: pl.DataFrame) -> pl.DataFrame:
    """Write times canonically, unless their parsing could depend on the rows of the chunk."""
    times = keys.to_series(1)
    if times.dtype != pl.String or not times.head(1).str.contains(_NUMBER_OR_ISO).all():
        return keys
    return keys.with_columns(by_value(times))
