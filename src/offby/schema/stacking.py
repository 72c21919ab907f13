"""Detect a column whose values each repeat the same observations, as a long table's models do."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from offby.batch import Integers
from offby.files.table import Table
from offby.inputs.groupings import is_entity_name
from offby.inputs.request import MAX_MODELS
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES
from offby.keys.codes import encode_integers
from offby.schema.sample import is_label, is_sample_complete

_MAX_BLOCK_ROWS = 50_000  # that are read of the first block, and of the others together
_MAX_BLOCK_FRACTION = 0.8  # of all rows; a commoner value is a constant or a flag's default
_MIN_SHARED_ROWS = 30  # that suffice where only the start of each block was read
_MAX_COINCIDENCE = 0.01  # the probability that unrelated rows agree on their actual values
_MIN_DISTINCT_FRACTION = 0.2  # of the actual values, for them to identify observations


class Stacking(NamedTuple):
    column: str
    values: list[str]
    # The columns that identify an observation. Empty if only the order within a block does.
    id: tuple[str, ...] = ()
    is_pairable: bool = True

    @property
    def id_keyword(self) -> tuple[str, ...]:
        """The `id` that reshaping must be given, or () if it infers these columns itself."""
        # Naming `sample_id` as an id would switch off the check for predictive samples.
        if all(map(names.is_obvious_id, self.id)) or any(map(names.is_draw_name, self.id)):
            return ()
        return self.id


def find_stackings(
    table: Table,
    columns: Sequence[str],
    actual: str,
    key_columns: Sequence[str],
    read_ahead_columns: Sequence[str],
) -> list[Stacking]:
    """Return how the blocks pair up, for each of `columns` whose blocks share observations.

    `key_columns` may identify observations. If the sample lies within one block of a column in
    `read_ahead_columns`, the table is read as far as the next block.
    """
    is_complete = is_sample_complete(table)
    sample_rows = _Rows(table.sample(), actual, key_columns, is_complete)
    sorted_columns = [] if is_complete else _find_sorted_columns(table, read_ahead_columns)
    stackings = []
    for column in columns:
        rows = sample_rows
        if column in sorted_columns:
            frame = _read_blocks(table, list(dict.fromkeys([column, actual, *key_columns])))
            rows = _Rows(frame, actual, key_columns, frame.height < _MAX_BLOCK_ROWS)
        if stacking := rows.find_stacking(column):
            stackings.append(stacking)
    return stackings


def select_key_columns(table: Table, excluded: Collection[str]) -> list[str]:
    """Return the columns that could help to identify an observation across models."""
    return [
        column.name
        for column in table.sample()
        if column.name not in excluded
        and column.dtype not in (pl.Null, pl.Object)
        and not column.dtype.is_nested()
        and (names.is_obvious_id(column.name) or _is_row_label(column))
    ]


def _is_row_label(column: pl.Series) -> bool:
    name = column.name
    if names.is_model_name(name) or names.is_measure_name(name) or names.is_model_label_name(name):
        return False
    is_key_type = column.dtype in TEXT_TYPES or column.dtype.is_temporal()
    is_row_number = bool(name) and names.kind_of(name) is names.ColumnKind.ROW_NUMBER
    return is_key_type or ((is_entity_name(name) or is_row_number) and is_label(column))


class _Rows:
    """Rows of a table, with the codes that the tests of all its columns share."""

    def __init__(
        self, frame: pl.DataFrame, actual: str, key_columns: Sequence[str], is_complete: bool
    ) -> None:
        self._frame = frame
        self._actual = actual
        self._key_columns = key_columns
        self._is_complete = is_complete

    @cached_property
    def _actual_codes(self) -> Integers:
        return _encode_column(self._frame[self._actual])

    @cached_property
    def _key_hashes(self) -> dict[str, Integers]:
        return {
            name: self._frame[name].hash(seed).to_numpy().view(np.int64)
            for seed, name in enumerate(self._key_columns)
        }

    def find_stacking(self, column: str) -> Stacking | None:
        distinct_count = int(self._actual_codes.max()) + 1
        if distinct_count == self._frame.height:
            return None  # no observation repeats
        blocks = _encode_column(self._frame[column])
        is_kept = blocks >= 0
        blocks = blocks[is_kept]
        actual = self._actual_codes[is_kept]
        sizes = np.bincount(blocks)
        if not 2 <= len(sizes) <= MAX_MODELS:
            return None
        is_named = names.is_model_label_name(column)

        keys = self._list_keys(column, blocks, is_kept)
        for key in keys:
            hashes = np.bitwise_xor.reduce([self._key_hashes[name] for name in key])
            observations = encode_integers(hashes[is_kept]).of_row
            if self._are_shared(blocks, observations, actual, is_named):
                return Stacking(column, self._list_values(column), key)
        may_be_even = not self._is_complete or sizes.min() == sizes.max()
        is_expected = is_named and not self._key_columns
        if may_be_even and self._are_shared(
            blocks, _compute_positions(blocks), actual, is_expected
        ):
            return Stacking(column, self._list_values(column))
        # Shuffled blocks without an id still repeat their actual values.
        if distinct_count >= max(_MIN_SHARED_ROWS, _MIN_DISTINCT_FRACTION * sizes.max()):
            occurrences = _compute_positions(
                encode_integers(blocks * (distinct_count + 1) + actual).of_row
            )
            observations = encode_integers(occurrences * (distinct_count + 1) + actual).of_row
            if np.mean(np.bincount(observations)[observations] == len(sizes)) > 0.9:
                return Stacking(column, self._list_values(column), is_pairable=False)
        return None

    def _list_values(self, column: str) -> list[str]:
        values = self._frame[column].drop_nulls().unique(maintain_order=True)
        return values.cast(pl.String).to_list()

    def _list_keys(
        self, column: str, blocks: Integers, is_kept: NDArray[np.bool_]
    ) -> list[tuple[str, ...]]:
        """Return the columns that are named like ids, and then those together with other labels."""
        obvious = []
        extended = []
        for name in self._key_columns:
            values = self._frame[name]
            if name == column or (
                values.has_nulls() and values.is_null().to_numpy()[is_kept].any()
            ):
                continue
            if names.is_obvious_id(name):
                obvious.append(name)
            # A column such as `family` describes the model, not the observation.
            hashes = self._key_hashes[name][is_kept]
            if not _is_determined(hashes, blocks) or (hashes == hashes[0]).all():
                extended.append(name)
        return [key for key in dict.fromkeys([tuple(obvious), tuple(extended)]) if key]

    def _are_shared(
        self, blocks: Integers, observations: Integers, actual: Integers, is_expected: bool
    ) -> bool:
        """Return whether `observations` recur across `blocks`, once each, with one actual value.

        Unless that `is_expected`, so many must recur that it is no coincidence.
        """
        is_known = actual >= 0
        actual = actual[is_known]
        if not _is_determined(actual, observations[is_known]):
            return False
        counts = np.bincount(observations[is_known])
        shared_count = np.count_nonzero(counts > 1)
        cells = observations * (blocks.max() + 1) + blocks
        if not shared_count or len(np.unique(cells)) < len(cells):
            return False
        if is_expected:
            return True
        is_minority = 2 * counts[counts > 1].sum() < len(actual)
        if is_minority and (self._is_complete or shared_count < _MIN_SHARED_ROWS):
            return False
        agreement_probability = float(np.sum((np.bincount(actual) / len(actual)) ** 2))
        return bool(agreement_probability**shared_count < _MAX_COINCIDENCE)


def _is_determined(values: Integers, groups: Integers) -> bool:
    """Return whether `values` are constant within each of `groups`, which are codes from 0."""
    representatives = np.zeros(groups.max(initial=0) + 1, np.int64)
    representatives[groups] = values
    return bool((representatives[groups] == values).all())


def _compute_positions(blocks: Integers) -> Integers:
    """Return the index of each row among the rows of its block."""
    order = np.argsort(blocks, kind="stable")
    sizes = np.bincount(blocks)
    positions = np.empty(len(blocks), int)
    positions[order] = np.arange(len(blocks)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return positions


def _encode_column(values: pl.Series) -> Integers:
    """Return a dense code from 0 for each value, and -1 for null."""
    hashes = values.hash().to_numpy().view(np.int64)
    if not values.has_nulls():
        return encode_integers(hashes).of_row
    is_present = values.is_not_null().to_numpy()
    codes = np.full(len(values), -1)
    codes[is_present] = encode_integers(hashes[is_present]).of_row
    return codes


def _find_sorted_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Return those of `columns` whose first block nearly fills the sample, and has a successor."""
    sample = table.sample()
    columns = [
        name
        for name in columns
        if sample[name].head(sample.height - _MIN_SHARED_ROWS).n_unique() == 1
    ]
    drawn = table.spread(columns) if columns else None
    if drawn is None:
        return []
    return [
        name
        for name in columns
        if drawn[name].unique_counts().to_numpy().max(initial=0)
        <= _MAX_BLOCK_FRACTION * drawn.height
    ]


def _read_blocks(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """Return the first rows of the first block of `columns[0]`, and the first other rows."""
    first_frames: list[pl.DataFrame] = []
    other_frames: list[pl.DataFrame] = []
    first_value = None
    for chunk in table.read([], columns):
        rows = chunk.raw_keys[list(columns)]
        first_value = rows[0, 0] if first_value is None else first_value
        is_first = rows.to_series(0).eq_missing(first_value)
        remaining_count = _MAX_BLOCK_ROWS - sum(map(len, first_frames))
        first_frames.append(rows.filter(is_first).head(remaining_count))
        other_frames.append(rows.filter(~is_first).head(_MAX_BLOCK_ROWS))
        if sum(map(len, other_frames)) >= _MAX_BLOCK_ROWS:
            break
    return pl.concat([*first_frames, *other_frames], how="vertical_relaxed")
