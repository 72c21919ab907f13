"""What fastexcel does not report about a sheet, and the limit on the cells that it allocates."""

from __future__ import annotations

from dataclasses import dataclass, field

from offby.errors import InputError
from offby.files import limits

TOO_LARGE_ADVICE = "Delete what lies outside the table, or save the sheet as CSV."


@dataclass(frozen=True)
class SheetMetadata:
    """Rows and columns count from 0."""

    hidden_rows: list[int] = field(default_factory=list)
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # column, first and last row
    # By column and row: whether the formula sums up its own column, as a totals row does.
    uncalculated: dict[int, dict[int, bool]] = field(default_factory=dict)
    may_have_numbers_as_text: bool = True


def compute_cell_limit(value_count: int) -> int:
    sparse_limit = max(limits.SPARSE_CELLS, limits.CELLS_PER_VALUE * value_count)
    return min(limits.SHEET_CELLS, sparse_limit)


def check_extent(height: int, width: int, value_count: int, name: str, title: str) -> None:
    """One stray value in a far corner makes the reader allocate every cell up to it."""
    if height * width > (limit := compute_cell_limit(value_count)):
        raise InputError(
            f"{name}, sheet {title!r} has values that span {height:,} rows and {width:,} columns, "
            f"and the limit is {limit:,} cells. {TOO_LARGE_ADVICE}"
        )
