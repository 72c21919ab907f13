"""Metadata of the sheets of an OpenDocument spreadsheet, read from its content.xml."""

from __future__ import annotations

from xml.parsers import expat

from offby.files.sheets.metadata import SheetMetadata, check_extent

_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")
# A cell with any of these is allocated. fastexcel too matches the customary prefixes literally.
_VALUE_ATTRIBUTES = frozenset(
    f"office:{attribute}"
    for attribute in ("value-type", "value", "string-value", "date-value", "time-value")
) | {"office:boolean-value", "table:formula"}


def read_ods_metadata(xml: bytes, name: str) -> dict[str, SheetMetadata]:
    """Check every sheet, since fastexcel loads all of them when it opens this format."""
    handler = _ContentHandler(name)
    parser = expat.ParserCreate()
    parser.StartElementHandler = handler.start_element
    parser.EndElementHandler = handler.end_element
    parser.Parse(xml, True)
    return handler.sheets


class _ContentHandler:
    _rows: range  # that the current row element stands for

    def __init__(self, name: str) -> None:
        self.sheets: dict[str, SheetMetadata] = {}
        self._name = name
        self._table_depth = 0  # a chart or a text box can hold a table of its own
        self._start_sheet("")

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._table_depth += 1
            if self._table_depth == 1:
                self._start_sheet(attributes.get("table:name", ""))
        elif self._table_depth == 1 and tag in _CELL_TAGS:
            self._add_cell(attributes)
        elif self._table_depth == 1 and tag == "table:table-row":
            repeat_count = _read_count(attributes, "table:number-rows-repeated")
            self._rows = range(self._rows.stop, self._rows.stop + repeat_count)
            self._column = 0
            self._is_hidden = attributes.get("table:visibility", "visible") != "visible"

    def end_element(self, tag: str) -> None:
        if tag != "table:table":
            return
        self._table_depth -= 1
        if self._table_depth == 0:
            check_extent(self._height, self._width, self._value_count, self._name, self._title)
            hidden_rows = [row for rows in self._hidden_ranges for row in rows]
            self.sheets[self._title] = SheetMetadata(hidden_rows, self._merged)

    def _start_sheet(self, title: str) -> None:
        self._title = title
        self._rows = range(0)
        self._is_hidden = False
        self._column = self._height = self._width = self._value_count = 0
        self._hidden_ranges: list[range] = []
        self._merged: list[tuple[int, int, int]] = []

    def _add_cell(self, attributes: dict[str, str]) -> None:
        first_column = self._column
        self._column += _read_count(attributes, "table:number-columns-repeated")
        if _VALUE_ATTRIBUTES.isdisjoint(attributes):
            return
        # A repeated value counts once, or a few bytes could claim any number of cells.
        self._value_count += 1
        if self._is_hidden and self._height < self._rows.stop:
            self._hidden_ranges.append(self._rows)
        self._height = self._rows.stop
        self._width = max(self._width, self._column)
        if (row_span := _read_count(attributes, "table:number-rows-spanned")) > 1:
            self._merged.append((first_column, self._rows.start, self._rows.start + row_span - 1))


def _read_count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes[name]), 1) if name in attributes else 1
