"""Views of a table with fewer rows, fewer columns or one derived column."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from offby.batch import ReadingNotes
from offby.errors import InputError, closest
from offby.files.base import SAMPLE_ROWS
from offby.files.headers import key_text
from offby.files.opening import open_table
from offby.files.table import Chunk, Table
from offby.inputs.ids import row_numbers
from offby.keys.cleaning import clean_key
from offby.keys.labels import as_label
from offby.keys.names import resolve_name
from offby.wording import listed


class TableView:
    """Delegates to `inner` whatever a subclass does not override."""

    def __init__(self, table: Table) -> None:
        self.inner = table
        self.name = table.name
        self.columns = list(table.columns)
        self.replayable = table.replayable
        self.expected_rows = table.expected_rows

    def currency(self, column: str) -> str | None:
        return self.inner.currency(column) if column in self.inner.columns else None

    def place(self, row: int) -> str:
        return self.inner.place(row)

    def where(self, row: int, column: str) -> str:
        return self.inner.where(row, column) if column in self.inner.columns else self.place(row)

    def reading_notes(self) -> ReadingNotes:
        return self.inner.reading_notes()


class ProjectedTable(TableView):
    """A table without `hidden_columns`."""

    def __init__(self, table: Table, hidden_columns: Collection[str]) -> None:
        super().__init__(table)
        self.columns = [name for name in table.columns if name not in hidden_columns]

    @cached_property
    def _sample(self) -> pl.DataFrame:
        return self.inner.sample()[self.columns]

    def sample(self) -> pl.DataFrame:
        return self._sample

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        return self.inner.spread(columns)

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        return self.inner.read(numbers, keys)


def validate_where(where: Any) -> Mapping[str, Any]:
    """Return the keyword `where` as a mapping from column name to value or values."""
    if not isinstance(where, Mapping | None):
        raise InputError(
            f"--where takes columns and their values, such as region=north; got {where!r}."
        )
    return {str(name): values for name, values in (where or {}).items()}


class FilteredTable(TableView):
    """The rows in which each column of `conditions` has one of its values."""

    def __init__(self, table: Table, conditions: Mapping[str, Any]) -> None:
        super().__init__(table)
        self._values_by_column: dict[str, set[Any]] = {}
        for name, values in conditions.items():
            column = resolve_name(name, table.columns, "--where", table.name)
            is_collection = isinstance(values, Collection) and not isinstance(values, str)
            accepted_values = values if is_collection else [values]
            self._values_by_column[column] = set(map(_normalize_value, accepted_values))
        self._skipped_count = 0

    def _compute_mask(self, rows: pl.DataFrame) -> pl.Series:
        mask = pl.repeat(True, rows.height, eager=True)
        for name, values in self._values_by_column.items():
            text = key_text(clean_key(rows[name]))
            matches = [value for value in text.unique() if _normalize_value(value) in values]
            mask &= text.is_in(matches, nulls_equal=True)
        return mask

    @cached_property
    def _sample(self) -> pl.DataFrame:
        first_rows = self.inner.sample()
        matching_rows = first_rows.filter(self._compute_mask(first_rows))
        is_complete = first_rows.height < SAMPLE_ROWS
        if is_complete or matching_rows.height == first_rows.height or not self.replayable:
            return matching_rows if matching_rows.height else first_rows
        frames = []
        for chunk in self.read([], self.columns):
            frames.append(chunk.raw_keys)
            if sum(map(len, frames)) >= SAMPLE_ROWS:
                break
        return open_table(pl.concat(frames).head(SAMPLE_ROWS)).sample()

    def sample(self) -> pl.DataFrame:
        return self._sample

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        rows = self.inner.spread(list(dict.fromkeys([*columns, *self._values_by_column])))
        return rows if rows is None else rows.filter(self._compute_mask(rows))[list(columns)]

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        keys = list(dict.fromkeys(keys))
        kept_count = 0
        read_count = 0
        for chunk in self.inner.read(
            numbers, list(dict.fromkeys([*keys, *self._values_by_column]))
        ):
            mask = self._compute_mask(chunk.raw_keys)
            rows = row_numbers([chunk])[mask.to_numpy()]
            kept_count += len(rows)
            read_count += len(mask)
            if len(rows):
                values = chunk.numbers.filter(mask) if numbers else chunk.numbers
                yield Chunk(values, chunk.raw_keys.filter(mask)[keys], rows)
        self._skipped_count = read_count - kept_count
        if not kept_count:
            raise self._create_no_match_error()

    def _create_no_match_error(self) -> InputError:
        name, values = next(iter(self._values_by_column.items()))
        present_values = key_text(self.inner.sample()[name]).drop_nulls().unique()
        similar_values = closest(str(next(iter(values), "")), present_values)
        return InputError(
            f"No row of {self.name} has {self.format_conditions()}. Column {name!r} has "
            f"{similar_values}."
        )

    def format_conditions(self) -> str:
        return listed(
            [
                f"{name} {listed(sorted(map(str, values)), 5, 'or')}"
                for name, values in self._values_by_column.items()
            ]
        )

    def reading_notes(self) -> ReadingNotes:
        sentences, skipped = self.inner.reading_notes()
        if self._skipped_count:
            skipped = skipped | {f"not {self.format_conditions()}": self._skipped_count}
        return ReadingNotes(sentences, skipped)


def _normalize_value(value: Any) -> Any:
    """Return one form for 1, 1.0 and "1", and for a date and its midnight."""
    label = as_label(value, parse=True)
    if isinstance(label, str):
        return label.removesuffix(" 00:00:00").removesuffix(" 00:00:00.000000")
    return label


class DerivedColumnTable(TableView):
    """A table with one more column, which `derive` computes from `source_columns`."""

    def __init__(
        self,
        table: Table,
        column: str,
        source_columns: Sequence[str],
        derive: Callable[[pl.DataFrame], pl.Series],
        *notes: str,
    ) -> None:
        super().__init__(table)
        self.columns.append(column)
        self._column = column
        self._source_columns = list(source_columns)
        self._derive = derive
        self._notes = notes

    def _add_column(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(self._derive(rows[self._source_columns]).alias(self._column))

    def _list_inner_columns(self, columns: Sequence[str]) -> list[str]:
        all_columns = dict.fromkeys([*columns, *self._source_columns])
        return [name for name in all_columns if name != self._column]

    @cached_property
    def _sample(self) -> pl.DataFrame:
        return self._add_column(self.inner.sample())

    def sample(self) -> pl.DataFrame:
        return self._sample

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        rows = self.inner.spread(self._list_inner_columns(columns))
        return rows if rows is None else self._add_column(rows)[list(columns)]

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        inner_numbers = [name for name in numbers if name != self._column]
        for chunk in self.inner.read(inner_numbers, self._list_inner_columns(keys)):
            rows = self._add_column(chunk.raw_keys)
            values = [
                rows[name] if name == self._column else chunk.numbers[name]
                for name in dict.fromkeys(numbers)
            ]
            yield Chunk(pl.DataFrame(values), rows[list(dict.fromkeys(keys))], chunk.rows)

    def reading_notes(self) -> ReadingNotes:
        sentences, skipped = self.inner.reading_notes()
        return ReadingNotes([*sentences, *self._notes], skipped)
