"""Choose the reader for a path or a frame."""

from __future__ import annotations

import codecs
import os
import re
import shutil
import sys
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from offby.alignment import is_pandas
from offby.errors import InputError, closest
from offby.files import columnar, conversion, directories
from offby.files.base import BaseTable
from offby.files.frames import LazyTable, StreamTable, reading
from offby.files.periods import unwrap_extensions
from offby.files.queries import write_query
from offby.files.stamp import Stamp
from offby.files.table import FileOptions
from offby.files.temporary import DISK_SPACE_ADVICE, create_temporary_file
from offby.files.text.delimited import DelimitedTable
from offby.files.text.dialect import is_aligned
from offby.files.text.lines import TextFile
from offby.files.text.parts import TextPartsTable
from offby.forking import check_polars_runs
from offby.wording import listed

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PACKED = {b"BZh9": "bzip2", b"\xfd7zX": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7z"}
_BINARY_SUFFIXES = {*directories.COLUMNAR_SUFFIXES, ".xlsx", ".xlsm", ".xlsb"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def is_table(data: object) -> bool:
    """Whether `open_table` takes this. Series and arrays are columns, not tables."""
    if isinstance(data, list | tuple):
        return bool(data) and all(map(_names_a_part, data))
    if is_path(data) or isinstance(data, Mapping | pl.DataFrame | pl.LazyFrame | BaseTable):
        return True
    if _is_query_result(data):  # a DuckDB connection has a `dtype`, as columns do
        return True
    kind = type(data)
    if kind.__name__ in ("Series", "ChunkedArray") or hasattr(kind, "dtype"):
        return False
    return is_pandas(data) or hasattr(kind, "__arrow_c_stream__")


def _names_a_part(item: object) -> bool:
    """A list of strings may as well be labels."""
    if isinstance(item, str):
        return item.lower().endswith(directories.COLUMNAR_SUFFIXES)
    return isinstance(item, os.PathLike)


def _is_query_result(data: object) -> bool:
    return "duckdb" in type(data).__module__ and hasattr(data, "to_arrow_reader")


def open_table(
    data: Any,
    options: FileOptions = FileOptions(),  # noqa: B008 - frozen
    name: str | None = None,
) -> BaseTable:
    """Open a file, a folder or list of parts, a frame, an Arrow stream or a dict."""
    if isinstance(data, BaseTable):
        return data
    check_polars_runs()
    options = _check_options(options)
    decimal = options.decimal
    if is_path(data):
        return _open_path(os.fsdecode(data), options, name)
    if isinstance(data, list | tuple) and data and all(map(is_path, data)):
        parts = [_find_path(os.fsdecode(path)) for path in data]
        if len({part.resolve() for part in parts}) < len(parts):
            raise InputError("The list of parts names a file twice. Name each part once.")
        root = Path(os.path.commonpath([part.absolute().parent for part in parts]))
        while "=" in root.name:
            root = root.parent
        return columnar.ColumnarTable(name or "the list of parts", parts, root, decimal)
    if isinstance(data, pl.DataFrame):
        if pl.Extension in map(type, data.dtypes):
            data = unwrap_extensions(data.lazy()).collect()
        return conversion.from_polars(name or "the DataFrame", data, decimal)
    if isinstance(data, pl.LazyFrame):
        with reading(name := name or "the LazyFrame"):
            return LazyTable(name, unwrap_extensions(data), decimal)
    if isinstance(data, Mapping):
        return conversion.from_columns(name or "the dict", data, decimal)
    if not is_table(data):
        raise InputError(
            f"A {type(data).__name__} is not a table. Pass a path, a DataFrame, an Arrow table "
            "or stream, or a dict of columns."
        )
    if is_pandas(data):
        return conversion.from_pandas(name or "the DataFrame", data, decimal)
    if type(data).__module__.startswith("pyarrow") and hasattr(data, "num_rows"):
        if any("pandas.period" in str(field.type) for field in data.schema):
            return open_table(pl.DataFrame(data), options, name or "the Arrow table")
        return conversion.from_arrow(name or "the Arrow table", data, decimal)
    if _is_query_result(data):
        return _open_query(data, decimal, name or "the DuckDB query")
    return StreamTable(name or "the Arrow stream", data, decimal)


def _check_options(options: FileOptions) -> FileOptions:
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes . or , but got {options.decimal!r}.")
    separator = options.separator
    if separator is not None:
        separator = _SEPARATOR_NAMES.get(str(separator).lower(), str(separator))
        if not re.fullmatch(r'(?![\w"\r\n])[\x01-\x7f]', separator):
            raise InputError(
                "--separator takes one ASCII character that is no letter, digit or quote, such as "
                f"';' or the word tab, but got {options.separator!r}."
            )
    encoding = options.encoding
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"--encoding takes a name such as utf-8, cp1252 or utf-16, but got {encoding!r}."
            ) from None
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            encoding = None
    return replace(options, separator=separator, encoding=encoding)


def _find_path(typed: str) -> Path:
    if re.match(r"\w{2,}://", typed):
        raise InputError(f"{typed} is a URL, and only local files are read. Download it first.")
    path = Path(os.path.expanduser(typed))  # noqa: PTH111 - Path's version raises on ~unknown
    if typed and os.path.exists(path):  # noqa: PTH110 - Path's version raises on odd names
        return path
    advice = "Check the path."
    if re.search(r"[*?]", typed):
        advice = "Patterns are not expanded: name a file, a folder or a list of parts."
    elif os.access(path.parent, os.R_OK) and path.parent.is_dir():
        nearby = closest(path.name, (entry.name for entry in path.parent.iterdir()), 1)
        advice = f"The closest name in its folder is {nearby}." if nearby else advice
    raise InputError(f"{typed[:300] or repr(typed)} does not exist. {advice}")


def _open_path(typed: str, options: FileOptions, name: str | None) -> BaseTable:
    if typed == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
        return _open_pipe(sys.stdin.buffer, options, name or "standard input")
    path, name = _find_path(typed), name or typed
    if path.is_dir():
        return _open_folder(path, options, name)
    if path.is_file():
        return _open_file(path, options, name)
    if not path.is_fifo():
        raise InputError(f"{name} is neither a file nor a pipe. Name a file.")
    with reading(name), path.open("rb") as pipe:
        return _open_pipe(pipe, options, name)


def _open_folder(path: Path, options: FileOptions, name: str) -> BaseTable:
    def open_part(part: Path) -> BaseTable:
        return _open_file(part, options, os.path.join(name, part.relative_to(root)))  # noqa: PTH118

    root = path.absolute()
    folder = directories.list_directory(root, name)
    table: BaseTable
    if folder.is_text:
        table = TextPartsTable(name, folder.parts, root, open_part, options.decimal)
    else:
        parts = [path / part.relative_to(root) for part in folder.parts]
        table = columnar.ColumnarTable(name, parts, path, options.decimal)
    if folder.others:
        table.notes.append(f"Not read as parts of {name}: {listed(folder.others, 5)}.")
    return table


def _open_pipe(pipe: IO[bytes], options: FileOptions, name: str) -> BaseTable:
    write = partial(shutil.copyfileobj, pipe, length=1 << 20)
    return _open_copy(name, write, lambda path: _open_file(path, options, name))


def _open_query(query: Any, decimal: str | None, name: str) -> BaseTable:
    write = partial(write_query, name, query)
    return _open_copy(name, write, lambda p: LazyTable(name, pl.scan_ipc(p, glob=False), decimal))


def _open_copy(
    name: str, write: Callable[[IO[bytes]], None], open_path: Callable[[Path], BaseTable]
) -> BaseTable:
    """Keep what comes only once in a temporary file, for as long as its table lives."""
    with ExitStack() as stack:
        with reading(name, DISK_SPACE_ADVICE):
            file, path = stack.enter_context(create_temporary_file())
            write(file)
            file.flush()
        table = open_path(path)
        weakref.finalize(table, stack.pop_all().close)
    return table


def _open_file(path: Path, options: FileOptions, name: str) -> BaseTable:
    """The first bytes tell the format, so that a wrong or absent extension does no harm."""
    stamp = Stamp(name, path)
    with reading(name), path.open("rb") as file:
        magic = file.read(8)
    if not magic:
        raise InputError(f"{name} is empty. Check the step that wrote it.")
    if magic.startswith(_WORKBOOKS):
        from offby.files.sheets.workbook import WorkbookTable

        with stamp.unchanged(), reading(name):
            content = path.read_bytes()
        return WorkbookTable(content, name, options)
    if magic.startswith(directories.COLUMNAR):
        return columnar.ColumnarTable(name, [path], path.parent, options.decimal)
    if packing := _PACKED.get(magic[:4]):
        raise InputError(f"{name} is packed with {packing}. Unpack it, or pack it with gzip.")
    if path.suffix.lower() in _BINARY_SUFFIXES:
        raise InputError(
            f"{name} is not the {path.suffix} file that its name says. It may be damaged: write "
            "it again, or give it the extension of its true format."
        )
    text = TextFile(path.absolute(), name, options.encoding, stamp)
    is_json = bool({".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]})
    if is_json or re.match(rb'\s*(?:\[\s*)?\{\s*["}]', text.head[0]):
        from offby.files.text.json_lines import JsonLinesTable

        return JsonLinesTable(text, options.decimal)
    if options.separator == " " and is_aligned(text.head[0]):
        text = replace(text, is_aligned=True)
    return DelimitedTable(text, options)
