"""One sheet of an Excel workbook."""

from __future__ import annotations

import struct
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import fastexcel
import polars as pl

from offby import advice
from offby.batch import Integers
from offby.errors import InputError
from offby.files.base import SAMPLE_ROWS, BaseTable
from offby.files.headers import check_width, column_names
from offby.files.layout import HEAD_ROWS, TAIL_ROWS, check_header, count_remarks, find_layout
from offby.files.numbers import agreed_mark
from offby.files.sheets.archive import Archive
from offby.files.sheets.metadata import SheetMetadata
from offby.files.table import Chunk, FileOptions
from offby.threads import in_parallel
from offby.wording import count, listed

_DAMAGE = (
    *(fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, struct.error),
    *(ParseError, ExpatError),
    *(EOFError, LookupError, OSError, OverflowError, RuntimeError, ValueError),
)


class WorkbookTable(BaseTable):
    def __init__(self, content: bytes, name: str, options: FileOptions) -> None:
        with _reading_workbook(name):
            archive = Archive(content, name)
            book = fastexcel.read_excel(content)
            load = partial(_load_sheet, content, archive)
            sheet, self._metadata, text, exact = _choose_sheet(
                book, load, archive.hidden, options.sheet, name
            )
            left = sheet.selected_columns[0].absolute_index if sheet.width else 0
        self._sheet = f"{name}, sheet {sheet.name!r}"
        text, exact = (
            _without_placeholders(cells, self._metadata, left) for cells in (text, exact)
        )
        text = text.fill_null("")
        filled = text.select(pl.any_horizontal(pl.all() != "")).to_series().arg_true()
        if filled.is_empty():
            raise InputError(f"{self._sheet} is empty. Choose another with --sheet.")
        top = filled[0]
        rows = text.slice(top, HEAD_ROWS).rows()
        layout = find_layout(rows)
        header = rows[layout.header]
        check_header(header, f"{self._sheet}, row {top + layout.header + 1}")

        body = filled.filter(filled >= top + layout.body)
        last = text[max(top + layout.body, filled[-1] - 2 * TAIL_ROWS) : filled[-1] + 1].rows()
        remarks = count_remarks(last) if sum(map(bool, header)) > 1 else 0
        self._sheet_rows = body = body.head(len(body) - remarks)
        text, exact = text[body], exact[body]
        used = [c for c, cell in enumerate(header) if cell or (text.to_series(c) != "").any()]
        names = column_names((header[c] for c in used), self._sheet)
        positions = dict(zip(names, used, strict=True))
        self._sheet_columns = {name: left + c for name, c in positions.items()}
        self._body_start = top + layout.body
        self._text = pl.DataFrame({n: _as_in_csv(text.to_series(c)) for n, c in positions.items()})
        self._exact = pl.DataFrame({n: exact.to_series(c) for n, c in positions.items()})

        super().__init__(name, names, options.decimal)
        self.expected_rows = len(body)
        self._note_layout(layout, rows)
        self._note_remarks(remarks)
        if hidden := int(body.is_in(self._metadata.hidden_rows).sum()):
            self._note(
                f"Read {count(hidden, 'hidden or filtered row')} of {self._sheet} with the rest. "
                "To leave rows out, delete them."
            )
        if options.sheet is None and len(book.sheet_names) > 1:
            self._note(f"Read sheet {sheet.name!r} of {name}.{advice.SHEET}")

    def _typed_in(self, name: str) -> pl.Series:
        """The cells that hold text. Those that hold numbers have no format to decide."""
        return self._text[name].set(self._exact[name].is_not_null(), None)

    def _first_rows(self) -> pl.DataFrame:
        return self._text.head(SAMPLE_ROWS)

    @cached_property
    def _sample(self) -> pl.DataFrame:
        text = self._head.filter(self._is_observation)
        exact = self._exact.head(SAMPLE_ROWS).filter(self._is_observation)
        return pl.DataFrame({name: self._preview(text[name], exact[name]) for name in self.columns})

    def _preview(self, text: pl.Series, exact: pl.Series) -> pl.Series:
        if exact.count() and not text.filter(exact.is_null()).count():
            whole = exact.cast(pl.Int64, strict=False)
            return whole if whole.cast(pl.Float64).equals(exact) else exact
        shown = self._lenient(text)
        return exact.fill_null(shown) if shown.dtype.is_float() else shown

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield self._text

    def spread(self, columns: Sequence[str]) -> pl.DataFrame | None:
        self._refuse_uncalculated(columns)
        return super().spread(columns)

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        self._refuse_uncalculated([*numbers, *keys])
        for name in keys:
            self._refuse_merged(name)
        return super().read(numbers, keys)

    def _refuse_uncalculated(self, columns: Sequence[str]) -> None:
        for name in columns:
            formulas = self._metadata.uncalculated.get(self._sheet_columns.get(name, -1), {})
            for row, is_total in formulas.items():
                if row >= self._body_start and not is_total:
                    raise InputError(
                        f"{self._sheet}, row {row + 1}, column {name!r} holds a formula that has "
                        "not been calculated. Recalculate and save the workbook in a spreadsheet "
                        "program, or write values in place of formulas."
                    )

    def _refuse_merged(self, name: str) -> None:
        column = self._sheet_columns.get(name)
        for first, last in ((a, b) for c, a, b in self._metadata.merged if c == column):
            start, stop = (self._sheet_rows.search_sorted(row, "left") for row in (first, last + 1))
            cells = self._text[name][start:stop]
            if len(cells) > 1 and cells.count() == 1:
                raise InputError(
                    f"{self._sheet} has merged cells in rows {first + 1} to {last + 1}, so only "
                    f"the first of these rows has a value in column {name!r}. Unmerge the cells, "
                    "and fill in every row."
                )

    def _evidence(self, column: str | None) -> Iterator[str]:
        if mark := agreed_mark(map(self._typed_in, self.columns)):
            yield mark

    def _numbers(self, cells: pl.Series, rows: int | Integers) -> pl.Series:
        indexes = slice(rows - 1, rows - 1 + len(cells)) if isinstance(rows, int) else rows - 1
        exact = self._exact[cells.name][indexes]
        self._reader.format(cells.name).beside_numbers = bool(exact.count())
        return exact.fill_null(super()._numbers(self._typed_in(cells.name)[indexes], rows))

    def place(self, row: int) -> str:
        return f"{self._sheet}, row {self._sheet_rows[row - 1] + 1}"


@contextmanager
def _reading_workbook(name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in Rust has a class that cannot be imported.
        is_damage = isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException"
        if isinstance(error, InputError) or not is_damage:
            raise
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(
            f"{name} cannot be read as an Excel workbook ({reason}). If it is damaged or has a "
            "password, save it again; if it is an archive, unpack it."
        ) from error


def _without_placeholders(cells: pl.DataFrame, metadata: SheetMetadata, left: int) -> pl.DataFrame:
    return cells.with_columns(
        pl.when(~pl.row_index().is_in(list(rows))).then(pl.nth(column - left))
        for column, rows in metadata.uncalculated.items()
        if 0 <= column - left < cells.width
    )


def _as_in_csv(text: pl.Series) -> pl.Series:
    text = text.set(text == "", None)
    if text.str.contains(r"^\d{4}-\d\d-\d\d 00:00:00$").all():
        return text.str.strip_suffix(" 00:00:00")
    return text


class _Loaded(NamedTuple):
    sheet: fastexcel.ExcelSheet
    metadata: SheetMetadata
    text: pl.DataFrame  # every cell, trimmed
    exact: pl.DataFrame  # the cells that hold numbers, at full precision


def _load_sheet(content: bytes, archive: Archive, title: str) -> _Loaded:
    """fastexcel rounds numbers that it gives as text, and turns dates and "1.200" into floats.

    Asked for booleans, it gives null for exactly the text and the dates.
    """
    metadata = archive.read_metadata(title)

    def load(dtype: Any) -> tuple[fastexcel.ExcelSheet, pl.DataFrame]:
        book = fastexcel.read_excel(content)
        sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)
        check_width(sheet.width, f"Sheet {title!r}")
        return sheet, pl.DataFrame(sheet)

    dtypes = ["string", "float", *["boolean"] * metadata.may_have_numbers_as_text]
    (sheet, text), (_, floats), *flags = in_parallel(load, dtypes)
    text = text.select(pl.all().str.strip_chars().fill_null(""))
    others = text.select(pl.all().cast(pl.Float64, strict=False).is_null()).get_columns()
    for _, own in flags:
        others = [other | flag.is_null() for other, flag in zip(others, own, strict=True)]
    exact = [number.set(other, None) for number, other in zip(floats, others, strict=True)]
    return _Loaded(sheet, metadata, text, pl.DataFrame(exact))


def _choose_sheet(
    book: fastexcel.ExcelReader,
    load: Callable[[str], _Loaded],
    hidden: Collection[str],
    wanted: str | int | None,
    name: str,
) -> _Loaded:
    names = book.sheet_names
    if wanted is None:
        cover = None
        for own in (load(title) for title in names if title not in hidden):
            if own.sheet.visible == "visible" and own.sheet.width:
                if own.sheet.width > 1 or own.text[:, 0].cast(float, strict=False).count():
                    return own
                cover = cover or own
        if cover:
            return cover
        raise InputError(f"{name} has no visible sheet with anything in it.")
    numbered = {str(number): title for number, title in enumerate(names, 1)}
    titled = {title.strip().casefold(): title for title in names}
    known = numbered if isinstance(wanted, int) else numbered | titled
    if (title := known.get(str(wanted).strip().casefold())) is None:
        raise InputError(
            f"{name} has no sheet {wanted!r}. Give --sheet one of "
            f"{listed([repr(n) for n in names], 20)}, or its number, counted from 1."
        )
    return load(title)
