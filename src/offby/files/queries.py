"""DuckDB relations and results.

A connection serves one unfinished result at a time. So a query is run to its end at once, into a
temporary file, and the connection is free for the next table and after a refusal.
"""

from __future__ import annotations

import warnings
from typing import IO, Any

import polars as pl

from offby.files.frames import reading, without_intervals
from offby.files.table import refusal


def write_query(name: str, query: Any, file: IO[bytes]) -> None:
    """Write all rows as an Arrow file."""
    with reading(name):
        pl.scan_arrow_c_stream(_open_stream(name, query)).sink_ipc(file, compression="uncompressed")


def _open_stream(name: str, query: Any) -> Any:
    """The rows, with any INTERVAL column in a type that Polars can take."""
    if hasattr(type(query), "__arrow_c_stream__"):  # a relation, which needs no PyArrow
        if not any("INTERVAL" in str(kind) for kind in query.types):
            return query
        selected = []
        for place, (column, kind) in enumerate(zip(query.columns, query.types, strict=True), 1):
            cast = "::varchar" if "INTERVAL" in str(kind) else ""
            selected.append('#{}{} as "{}"'.format(place, cast, column.replace('"', '""')))
        return query.project(", ".join(selected))
    with warnings.catch_warnings(action="ignore"):  # DuckDB's advice to use a relation instead
        reader = query.to_arrow_reader()
    if reader is None:
        raise refusal(
            f"{name} has no rows waiting. A connection holds only the result of its last "
            "execute(), and gives it once, so pass con.sql(query) instead."
        )
    return without_intervals(reader)
