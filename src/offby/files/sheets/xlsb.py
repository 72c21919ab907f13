"""Metadata of the sheets of an .xlsb workbook, read from the records that [MS-XLSB] defines."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from offby.files.sheets.metadata import SheetMetadata, check_extent

_ROW_HEADER = 0  # BrtRowHdr
_VALUE_CELLS = range(2, 12)  # BrtCellRk to BrtFmlaError
_SHEET_ENTRY = 156  # BrtBundleSh
_MERGED_RANGE = 176  # BrtMergeCell
_HIDDEN_FLAG = 0x10  # fDyZero
_NULL_STRING_LENGTH = 0xFFFFFFFF


def list_xlsb_sheets(workbook: bytes) -> Iterator[tuple[str, str, bool]]:
    """Yield each sheet's title, its relationship id and whether it is hidden."""
    for record_type, offset in _iterate_records(workbook):
        if record_type == _SHEET_ENTRY:
            (visibility,) = struct.unpack_from("<I", workbook, offset)
            relationship_id, title_offset = _read_string(workbook, offset + 8)
            if relationship_id:
                yield _read_string(workbook, title_offset)[0], relationship_id, visibility != 0


def read_xlsb_metadata(sheet: bytes, name: str, title: str) -> SheetMetadata:
    metadata = SheetMetadata()
    row = height = width = value_count = 0
    for record_type, offset in _iterate_records(sheet):
        if record_type in _VALUE_CELLS:
            (column,) = struct.unpack_from("<I", sheet, offset)
            height = max(height, row + 1)
            width = max(width, column + 1)
            value_count += 1
        elif record_type == _ROW_HEADER:
            row, flags = struct.unpack_from("<I7xB", sheet, offset)
            if flags & _HIDDEN_FLAG:
                metadata.hidden_rows.append(row)
        elif record_type == _MERGED_RANGE:
            first_row, last_row, first_column = struct.unpack_from("<3I", sheet, offset)
            metadata.merged.append((first_column, first_row, last_row))
    check_extent(height, width, value_count, name, title)
    return metadata


def _iterate_records(content: bytes) -> Iterator[tuple[int, int]]:
    """Yield the type of each record and the offset of its data."""
    offset = 0
    while offset < len(content):
        record_type, offset = _read_varint(content, offset)
        size, offset = _read_varint(content, offset)
        yield record_type, offset
        offset += size


def _read_varint(content: bytes, offset: int) -> tuple[int, int]:
    """Return a number of up to four 7-bit groups, and the offset after it."""
    value = 0
    for shift in (0, 7, 14, 21):
        byte = content[offset]
        offset += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value, offset


def _read_string(content: bytes, offset: int) -> tuple[str, int]:
    (length,) = struct.unpack_from("<I", content, offset)
    start = offset + 4
    stop = start if length == _NULL_STRING_LENGTH else start + 2 * length
    return content[start:stop].decode("utf-16-le"), stop
