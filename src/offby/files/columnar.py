"""Parquet and Arrow IPC files, whole or in parts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from offby.errors import InputError
from offby.files import limits
from offby.files.directories import ARROW, ARROW_STREAM, check_columns, read_partitions
from offby.files.frames import LazyTable, reading
from offby.files.periods import unwrap_extensions
from offby.files.stamp import Stamp
from offby.files.table import Chunk
from offby.keys.cleaning import TEXT_TYPES

_ADVICE = "It may be damaged or cut short: write or copy it again."
_DAYS = range(-719_162, 2_932_897)  # from 1970 to 0001-01-01 and to 9999-12-31
_PER_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6}
_ZSTD_AND_LZ4, _BEST_PACKING, _CHECKED_BYTES = (0xFD2FB528, 0x184D2204), 1 << 15, 4 << 20
_PANDAS_INDEX = "__index_level_0__"


class ColumnarTable(LazyTable):
    def __init__(self, name: str, parts: Sequence[Path], root: Path, decimal: str | None) -> None:
        """Folders named `key=value` between `root` and a part give it columns."""
        self._parts, self._stamp = parts, Stamp(name, *parts)
        scans, self._heights = [], []
        # For each column, a part that has it in each of its types.
        types: dict[str, dict[pl.DataType, Path]] = {}
        for part, partition in zip(parts, read_partitions(parts, root), strict=True):
            with reading(name if len(parts) == 1 else str(part), _ADVICE):
                scan = _scan_part(part)
                names = scan.collect_schema().names()
                self._heights.append(scan.select(pl.len()).collect().item())
                if added := {key: value for key, value in partition.items() if key not in names}:
                    scan, names = scan.with_columns(**added), [*names, *added]
                check_columns(part, names, parts[0], list(types) or names)
                for column, dtype in scan.collect_schema().items():
                    types.setdefault(column, {}).setdefault(dtype, part)
            scans.append(
                scan if names == [*types] else scan.select(pl.nth([*map(names.index, types)]))
            )
        whole = pl.concat(scans, how="vertical_relaxed") if len(scans) > 1 else scans[0]
        super().__init__(name, whole, decimal, _ADVICE)
        self._types = dict(zip(self.columns, types.values(), strict=True))
        self.expected_rows = sum(self._heights)

    def _first_rows(self) -> pl.DataFrame:
        with self._stamp.unchanged():
            rows = super()._first_rows()
        # Such a column is refused only if it is used.
        return pl.DataFrame({cells.name: _clip_times(cells) for cells in rows})

    def _pieces(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        with self._stamp.unchanged():
            for piece in super()._pieces(numbers, keys):
                if outside := [cells.name for cells in piece if _clip_times(cells) is not cells]:
                    raise InputError(
                        f"{self.name}, column {outside[0]!r} holds a time outside the years 1 to "
                        "9999. Correct it or, if the file is damaged, write it again."
                    )
                yield piece

    def read(self, numbers: Sequence[str], keys: Sequence[str]) -> Iterator[Chunk]:
        for name in (*numbers, *keys):
            types = {t: part for t, part in self._types.get(name, {}).items() if t != pl.Null}
            kinds = {_kind(dtype, name in keys): dtype for dtype in types}
            if len(kinds) > 1 or (name in keys and {pl.Float32(), pl.Float64()} <= set(types)):
                one, other, *_ = kinds.values() if len(kinds) > 1 else types
                raise InputError(
                    f"Column {name!r} is {one} in {types[one]} and {other} in {types[other]}, so "
                    "equal values may not match. Give it one type in all parts."
                )
        return super().read(numbers, keys)

    def place(self, row: int) -> str:
        left = row
        for part, height in zip(self._parts, self._heights, strict=True):
            if left <= height and len(self._parts) > 1:
                return f"{part}, row {left}"
            left -= height
        return super().place(row)


def _clip_times(cells: pl.Series) -> pl.Series:
    """Times clipped to what Python can hold, which damage or a database's `infinity` exceeds."""
    if cells.dtype not in (pl.Date, pl.Datetime) or getattr(cells.dtype, "time_unit", "") == "ns":
        return cells
    per_day = _PER_DAY.get(getattr(cells.dtype, "time_unit", ""), 1)
    stored, low, high = cells.to_physical(), _DAYS.start * per_day, _DAYS.stop * per_day - 1
    if stored.is_between(low, high).all():
        return cells
    return stored.clip(low + per_day, high - per_day).cast(cells.dtype)


def _kind(dtype: pl.DataType, is_key: bool) -> object:
    """Types of one kind keep their values when parts are joined."""
    if dtype in TEXT_TYPES:
        return "text" if is_key else "number"
    if dtype == pl.Date or isinstance(dtype, pl.Datetime):
        return "time", getattr(dtype, "time_zone", None)
    return "number" if dtype.is_numeric() else dtype.base_type()


def _scan_part(part: Path) -> pl.LazyFrame:
    with part.open("rb") as file:
        magic = file.read(len(ARROW))
    if magic.startswith((ARROW, ARROW_STREAM)):
        _check_buffers(part)
    if magic.startswith(ARROW_STREAM):
        scan = _read_stream(part).lazy()
    elif magic == ARROW:
        scan = pl.scan_ipc(_format_uri(part), glob=False, hive_partitioning=False)
    else:
        # Polars maps a Parquet file only to infer its schema, and reads rows faster by path.
        # An absolute path cannot be taken for a URL.
        scan_parquet = partial(pl.scan_parquet, glob=False, hive_partitioning=False)
        stored_schema = scan_parquet(_format_uri(part)).collect_schema()
        scan = scan_parquet(part.absolute(), schema=stored_schema)
    schema, scan = scan.collect_schema(), unwrap_extensions(scan)
    index = schema.get(_PANDAS_INDEX, pl.Null())
    is_time = index == pl.Datetime or "pandas.period" in str(index)
    if is_time and "time" not in schema and "__index_level_1__" not in schema:
        return scan.rename({_PANDAS_INDEX: "time"})  # as in the frame that was saved
    return scan


def _format_uri(path: Path) -> str:
    """Polars memory-maps a path but not a URI. Truncating a mapped file raises SIGBUS."""
    return (path.parent.resolve() / path.name).as_uri()


def _check_buffers(part: Path) -> None:
    """A packed Arrow buffer starts with its unpacked size, which Polars allocates unseen."""
    size = part.stat().st_size
    words = np.fromfile(part, "<u8", min(size, _CHECKED_BYTES) // 8)
    claimed = words[:-1][np.isin(words[1:] & 0xFFFFFFFF, _ZSTD_AND_LZ4)]
    possible = claimed <= min(size * _BEST_PACKING, max(limits.ARROW_STREAM_BYTES, 100 * size))
    # With no possible size at all, these are values that only look like the start of a buffer.
    if possible.any() and not possible.all():
        raise InputError(f"{part} cannot be read: a buffer claims an impossible size. {_ADVICE}")


def _read_stream(part: Path) -> pl.DataFrame:
    if part.stat().st_size > limits.ARROW_STREAM_BYTES:
        raise InputError(
            f"{part} is in Arrow's streaming format, which is read whole, up to a limit of "
            f"{limits.ARROW_STREAM_BYTES >> 30} GB. Save it as Parquet or as an Arrow file."
        )
    with part.open("rb") as file:
        return pl.read_ipc_stream(file)
