"""Metadata of the sheets of an .xls workbook, read with xlrd."""

from __future__ import annotations

import io
from typing import Any

import xlrd

from offby.errors import InputError
from offby.files.sheets.metadata import SheetMetadata, check_extent

_EMPTY_TYPES = bytes([xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK])


def read_xls_metadata(content: bytes, name: str) -> dict[str, SheetMetadata]:
    """Check every sheet, since fastexcel loads all of them when it opens this format."""
    try:
        book = xlrd.open_workbook(
            file_contents=content,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,  # as some exporters write, and Excel reads
        )
        metadata = {}
        for index, title in enumerate(book.sheet_names()):
            metadata[title] = _read_sheet(book.sheet_by_index(index), name)
            book.unload_sheet(index)
    except InputError:
        raise
    except Exception as error:  # xlrd reports damage through assertions and many error types
        raise ValueError(str(error) or type(error).__name__) from error
    return metadata


def _read_sheet(sheet: Any, name: str) -> SheetMetadata:
    height = width = value_count = 0
    for row in range(sheet.nrows):
        if cell_types := bytes(sheet.row_types(row)).rstrip(_EMPTY_TYPES):
            height = row + 1
            width = max(width, len(cell_types))
            value_count += len(cell_types.translate(None, _EMPTY_TYPES))
    check_extent(height, width, value_count, name, sheet.name)
    return SheetMetadata(
        [row for row, row_info in sheet.rowinfo_map.items() if row_info.hidden],
        [(column, start, stop - 1) for start, stop, column, _ in sheet.merged_cells],
    )
