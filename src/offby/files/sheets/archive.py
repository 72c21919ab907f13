"""Check a workbook of any format before fastexcel loads it, and read each sheet's metadata.

fastexcel ignores checksums, and aborts the process on a sheet that it cannot allocate.
"""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterable
from xml.etree import ElementTree

from offby.errors import InputError
from offby.files import limits
from offby.files.sheets import xlsx
from offby.files.sheets.metadata import TOO_LARGE_ADVICE, SheetMetadata
from offby.files.sheets.ods import read_ods_metadata
from offby.files.sheets.xlsb import list_xlsb_sheets, read_xlsb_metadata


class Archive:
    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        self.hidden: set[str] = set()  # sheets that need not be loaded to see that they are hidden
        self._metadata: dict[str, SheetMetadata] = {}  # of .xls and .ods, which are read whole
        self._sheet_entries: dict[str, str] = {}  # of .xlsx and .xlsb, by title
        self._is_xlsb = False
        self._has_numeric_shared_strings = False
        if not content.startswith(b"PK"):
            from offby.files.sheets.xls import read_xls_metadata

            self._metadata = read_xls_metadata(content, name)
            return
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self._check_unpacked_size(len(content))
        self._entries = {entry.lower().replace("\\", "/"): entry for entry in self._zip.namelist()}
        if "xl/workbook.xml" in self._entries:
            book = ElementTree.fromstring(self._read_entry("xl/workbook.xml"))
            self._has_placeholders = xlsx.has_placeholders(book)
            self._locate_sheets(xlsx.list_xlsx_sheets(book), "xl/_rels/workbook.xml.rels")
        elif "xl/workbook.bin" in self._entries:
            self._is_xlsb = True
            sheets = list_xlsb_sheets(self._read_entry("xl/workbook.bin"))
            self._locate_sheets(sheets, "xl/_rels/workbook.bin.rels")
        elif "content.xml" in self._entries:
            self._metadata = read_ods_metadata(self._read_entry("content.xml"), name)
        for entry in set(self._entries.values()).difference(self._sheet_entries.values()):
            self._check_entry(entry)

    def read_metadata(self, title: str) -> SheetMetadata:
        """Raises `InputError` for a sheet that is too large to load."""
        if not self._sheet_entries:
            return self._metadata.get(title, SheetMetadata())  # a chart sheet has none
        content = self._zip.read(self._sheet_entries[title])
        if self._is_xlsb:
            return read_xlsb_metadata(content, self._name, title)
        return xlsx.read_xlsx_metadata(
            content, self._name, title, self._has_placeholders, self._has_numeric_shared_strings
        )

    def _read_entry(self, path: str) -> bytes:
        return self._zip.read(self._entries[path])

    def _check_unpacked_size(self, packed_size: int) -> None:
        size = sum(entry.file_size for entry in self._zip.infolist())
        limit = min(limits.WORKBOOK_BYTES, limits.unpacked_bytes(packed_size))
        if size > limit:
            raise InputError(
                f"{self._name} unpacks to {size >> 20:,} MB, and the limit for a file of its size "
                f"is {limit >> 20:,} MB. {TOO_LARGE_ADVICE}"
            )

    def _check_entry(self, entry: str) -> None:
        content = self._zip.read(entry)  # which verifies its checksum
        declared_count = re.search(rb'uniqueCount="(\d+)', content[:4096])
        if declared_count and int(declared_count[1]) > len(content):  # all would be allocated
            raise ValueError(f"{entry} promises more strings than it holds")
        if "sharedstrings" in entry.lower():
            self._has_numeric_shared_strings |= xlsx.may_have_numeric_strings(content)

    def _locate_sheets(self, sheets: Iterable[tuple[str, str, bool]], links_path: str) -> None:
        links = ElementTree.fromstring(self._read_entry(links_path))
        targets = {link.get("Id"): link.get("Target", "").lower() for link in links}
        for title, relationship_id, is_hidden in sheets:
            target = targets[relationship_id].lstrip("/").removeprefix("xl/")
            self._sheet_entries[title] = self._entries["xl/" + target]
            if is_hidden:
                self.hidden.add(title)
