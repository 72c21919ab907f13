"""Write one sheet as .xls, .xlsb or .ods, with merged cells and hidden rows.

`cells` maps (row, column) to a value, and `merged` holds (column, first row, last row).
"""

import struct
import zipfile

import pytest

RELATIONSHIP_TYPE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def write_xls(path, cells, merged=(), hidden_rows=()):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Data", cell_overwrite_ok=True)
    for column, first_row, last_row in merged:
        sheet.merge(first_row, last_row, column, column)
    for (row, column), value in cells.items():
        sheet.write(row, column, value)
    for row in hidden_rows:
        sheet.row(row).hidden = True
    book.save(path)
    return path


def group_by_row(cells):
    rows = {}
    for (row, column), value in sorted(cells.items()):
        rows.setdefault(row, {})[column] = value
    return rows


def write_ods(path, cells, merged=(), hidden_rows=()):
    spans = {(first, column): last - first + 1 for column, first, last in merged}
    xml = ""
    next_row = 0
    for row, values in group_by_row(cells).items():
        if row > next_row:
            xml += f'<table:table-row table:number-rows-repeated="{row - next_row}">'
            xml += "<table:table-cell/></table:table-row>"
        next_row = row + 1
        visibility = "filter" if row in hidden_rows else "visible"
        xml += f'<table:table-row table:visibility="{visibility}">'
        next_column = 0
        for column, value in values.items():
            if column > next_column:
                xml += f'<table:table-cell table:number-columns-repeated="{column - next_column}"/>'
            next_column = column + 1
            value_type = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
            xml += f'<table:table-cell table:number-rows-spanned="{spans.get((row, column), 1)}" '
            xml += f"office:value-type={value_type}><text:p>{value}</text:p></table:table-cell>"
        xml += "</table:table-row>"
    namespaces = "".join(
        f' xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content{namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{xml}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def pack_record(record_type, content=b""):
    assert len(content) < 128
    header = [record_type] if record_type < 128 else [record_type & 127 | 128, record_type >> 7]
    return bytes([*header, len(content)]) + content


def pack_string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def format_relationship(relationship_type, target):
    return (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{RELATIONSHIP_TYPE}/{relationship_type}" '
        f'Target="{target}"/></Relationships>'
    )


def write_xlsb(path, cells, merged=(), hidden_rows=()):
    """The record types are those of [MS-XLSB] 2.3."""
    sheet = pack_record(129) + pack_record(148, bytes(16)) + pack_record(145)
    for row, values in group_by_row(cells).items():
        flags = 0x10 if row in hidden_rows else 0
        sheet += pack_record(0, struct.pack("<IIHBBBI", row, 0, 300, 0, flags, 0, 0))
        for column, value in values.items():
            cell = struct.pack("<II", column, 0)
            if isinstance(value, str):
                sheet += pack_record(6, cell + pack_string(value))
            else:
                sheet += pack_record(5, cell + struct.pack("<d", value))
    sheet += pack_record(146) + pack_record(177, struct.pack("<I", len(merged)))
    for column, first_row, last_row in merged:
        sheet += pack_record(176, struct.pack("<4I", first_row, last_row, column, column))
    sheet += pack_record(178) + pack_record(130)
    entry = struct.pack("<II", 0, 1) + pack_string("rId1") + pack_string("Data")
    book = pack_record(131) + pack_record(143) + pack_record(156, entry) + pack_record(144)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", format_relationship("officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/workbook.bin", book + pack_record(132))
        archive.writestr(
            "xl/_rels/workbook.bin.rels", format_relationship("worksheet", "worksheets/sheet1.bin")
        )
        archive.writestr("xl/worksheets/sheet1.bin", sheet)
    return path
