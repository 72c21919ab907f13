"""Reject segment labels that appear only on each group's first row, as in a pivot table."""

from __future__ import annotations

import polars as pl

from offby.batch import Roles
from offby.files.table import Table, refusal


def validate_filled_labels(table: Table, roles: Roles) -> None:
    """The labels are not filled down, because an empty cell may also be a missing label."""
    key_columns = {*roles.by, *roles.cluster}.intersection(table.columns)
    if not any(table.sample()[name].null_count() > 1 for name in key_columns):
        return
    sample = table.sample()
    outer_groups = pl.zeros(sample.height, pl.UInt32, eager=True)  # from the columns to the left
    for column in sample:
        if not _is_outline(column, outer_groups):
            continue
        if column.name in key_columns:
            raise refusal(
                f"{table.name} names each group of column {column.name!r}, such as {column[0]!r}, "
                "on its first row only, as a pivot table or merged cells do. Fill the labels down "
                "(in Excel, Repeat All Item Labels), or give the empty cells a label of their own."
            )
        outer_groups = column.is_not_null().cum_sum()


def _is_outline(column: pl.Series, outer_groups: pl.Series) -> bool:
    """Return whether `column` starts with a label, and each is unique within its outer group.

    At least half of the labels must also be followed by an empty cell.
    """
    if column.null_count() < 2 or column[0] is None or column.dtype.is_nested():
        return False
    is_filled = column.is_not_null()
    labels = pl.DataFrame({"outer": outer_groups, "label": column}).filter(is_filled)
    followed_count = (is_filled & ~is_filled.shift(-1, fill_value=True)).sum()
    return 2 * followed_count >= labels.height and not labels.is_duplicated().any()
