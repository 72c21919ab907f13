"""What every file format and frame looks like once it is open."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from offby.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from offby.batch import Integers, ReadingNotes
    from offby.keys.codes import Codes


@dataclass(frozen=True)
class FileOptions:
    """How to read a file, where the default reading is not right."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Chunk:
    """Consecutive data rows. A column asked for as both number and key is in both frames."""

    numbers: pl.DataFrame  # numeric dtypes; null or NaN where missing
    raw_keys: pl.DataFrame
    rows: int | Integers  # as in Batch.rows
    codes: Mapping[str, Codes] = field(default_factory=dict)  # of text that was numbered on the way

    @cached_property
    def keys(self) -> pl.DataFrame:
        """Text is trimmed and NFC-normalised, and null where empty. Other dtypes are kept."""
        from offby.keys.cleaning import clean_keys

        return clean_keys(self.raw_keys)


class Table(Protocol):
    name: str  # for messages: a path as it was typed, or "the DataFrame"
    columns: list[str]  # trimmed and NFC-normalised; "" is an unnamed index column
    replayable: bool
    expected_rows: int | None

    def reading_notes(self) -> ReadingNotes:
        """What was guessed or skipped in the rows that have been read."""

    def sample(self) -> pl.DataFrame:
        """Up to a few thousand rows of every column, for guessing roles. Consumes nothing.

        A column that mostly holds numbers is numeric here, with null for its other cells, so that
        `read` can refuse those cells. A column with no value at all has dtype Null. A bad cell
        never raises here.
        """

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        """As `sample`, but drawn from all rows. None for a stream too long to look through."""

    def currency(self, column: str) -> str | None:
        """The sign or code on the numbers that have been read from a column."""

    def place(self, row: int) -> str:
        """Name a row for an error message, such as `a.csv, line 12`."""

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        """Every data row, in order and in bounded memory. A cell that is no number is refused."""

    def where(self, row: int, column: str) -> str:
        """Name a cell for an error message, such as `a.csv, line 12, column 'A'`."""


def refusal(message: str) -> InputError:
    """For a message that may start with a name such as "the DataFrame"."""
    return InputError("T" + message[1:] if message.startswith("the ") else message)


def notes_of(table: Table) -> list[str]:
    """The notes of a second table, each saying which table it is about."""
    sentences = table.reading_notes().sentences
    return [note if table.name in note else f"{table.name}: {note}" for note in sentences]


def no_rows_error(table: Table) -> InputError:
    return refusal(f"{table.name} has no rows of data. Check that it is the right table.")
