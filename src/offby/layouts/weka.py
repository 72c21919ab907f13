"""Decode the cells of Weka's prediction output, such as `2:no`, `1:?` and `*0.93`."""

import re

import polars as pl

from offby.files.table import Table
from offby.layouts.in_memory import RewrittenTable, read_frame

_INDEXED_LABEL = r"^(\d+):(.*)$"
_LABEL_COLUMNS = ("actual", "predicted")


def decode_weka(table: Table) -> tuple[Table, bool]:
    """Return `table` with plain labels and null for `?`, and whether it has class labels.

    The columns of a class distribution are renamed `distribution:CLASS`.
    """
    frame, rows = read_frame(table, [])
    text_columns = [name for name in _LABEL_COLUMNS if frame[name].dtype == pl.String]
    class_by_index = {}
    for name in text_columns:
        for cell in frame[name].drop_nulls().unique():
            match = re.fullmatch(_INDEXED_LABEL, cell)
            if match and match[2] != "?":
                class_by_index[int(match[1])] = match[2]
    frame = frame.with_columns(
        pl.col(name).str.replace(_INDEXED_LABEL, "$2").replace("?", None) for name in text_columns
    )
    for index, name in enumerate(_list_distribution_columns(table.columns), 1):
        probabilities = frame[name].cast(pl.String).str.strip_chars("*")  # * marks the largest
        label = class_by_index.get(index, f"class {index}")
        frame = frame.with_columns(probabilities).rename({name: f"distribution:{label}"})
    return RewrittenTable(table, frame, rows), bool(class_by_index)


def _list_distribution_columns(columns: list[str]) -> list[str]:
    """Only the first class's column has a header."""
    if "distribution" not in columns:
        return []
    distribution_columns = ["distribution"]
    for name in columns[columns.index("distribution") + 1 :]:
        if not re.fullmatch(r"column \d+|Unnamed: \d+", name):
            break
        distribution_columns.append(name)
    return distribution_columns
