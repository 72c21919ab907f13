"""A text file as blocks of whole UTF-8 lines."""

import codecs
import gzip
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import SEEK_END, BufferedIOBase
from pathlib import Path

import numpy as np

from offby.errors import InputError, option
from offby.files import limits
from offby.files.stamp import Stamp
from offby.threads import spans

BLOCK_BYTES = 12 << 20
HEAD_BYTES = 1 << 20
_LOOK_AHEAD = 1 << 14  # so the last block is never tiny, and holds any totals row and footer
_IN_CACHE = 1 << 18
GZIP = b"\x1f\x8b"


def count_byte(data: bytes, byte: bytes) -> int:
    """Several times faster than bytes.count, and leaves other threads running."""
    codes = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(codes[s] == byte[0])) for s in spans(len(data), _IN_CACHE))


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    encoding: str | None
    stamp: Stamp
    is_aligned: bool = False  # so that a run of spaces counts as one

    @cached_property
    def is_packed(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(2) == GZIP

    @cached_property
    def head(self) -> tuple[bytes, bool]:
        """The first lines, and whether they are all."""
        data, last = next(self.blocks(HEAD_BYTES))
        if not last and count_byte(data, b"\n") < 100:
            data, last = next(self.blocks(BLOCK_BYTES))
        if b"\0" in data[: data.find(b"\n")]:
            raise self._not_text("")
        self.check_text(data, 1)
        if last and not data.strip():
            raise InputError(f"{self.name} is empty. Check the step that wrote it.")
        return data, last

    def blocks(self, size: int) -> Generator[tuple[bytes, bool], None, None]:
        """Blocks whose every line ends in LF, each with whether it is the last."""
        rest = b""
        for data, last in self._read_utf8(size):
            data = rest + data
            # A CR at the very end may be half of a CRLF.
            cut = len(data) if last else data.rfind(b"\n") + 1
            cut = max(cut, data.rfind(b"\r", cut, -1) + 1)
            data, rest = _without_lone_cr(data[:cut]), data[cut:]
            if len(rest) > limits.LINE_BYTES or _has_long_line(data):
                raise InputError(
                    f"{self.name} has a line longer than the limit of {limits.LINE_BYTES >> 20} "
                    "MB. Check that it is a table with one row on each line."
                )
            if self.is_aligned:
                data = b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
            if data or last:
                yield (data if data.endswith(b"\n") else data + b"\n"), last

    def check_text(self, data: bytes, first_line: int) -> None:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = first_line + data.count(b"\n", 0, error.start)
            raise self._not_text(f" (line {line}, byte 0x{data[error.start]:02x})") from None

    def _not_text(self, place: str) -> InputError:
        return InputError(
            f"{self.name} is not {self.encoding or 'UTF-8'} text{place}. Name its encoding, such "
            f"as {option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}, or "
            "save it as UTF-8."
        )

    def _read_utf8(self, size: int) -> Iterator[tuple[bytes, bool]]:
        decoder = codecs.getincrementaldecoder(self.encoding)() if self.encoding else None
        with self.stamp.unchanged(), self._open() as file:
            read = _read_unpacked if self.is_packed else _read_stored
            for number, (data, last) in enumerate(read(file, size)):
                self.stamp.check()
                if decoder:
                    data = decoder.decode(data, last).encode()
                yield (data if number else data.removeprefix(codecs.BOM_UTF8)), last

    @contextmanager
    def _open(self) -> Iterator[BufferedIOBase]:
        try:
            with gzip.open(self.path) if self.is_packed else self.path.open("rb") as file:
                yield file
        except UnicodeError:
            raise self._not_text("") from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(
                f"{self.name} is a damaged or incomplete gzip file ({error}). Copy it again."
            ) from None
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror}.") from None


def _read_stored(file: BufferedIOBase, size: int) -> Iterator[tuple[bytes, bool]]:
    """Find the end of a line first, so that each block is read once and never copied."""
    start, total = 0, file.seek(0, SEEK_END)
    while True:
        end = file.seek(start + size) + len(file.readline(_LOOK_AHEAD))
        file.seek(start)
        if total - end < _LOOK_AHEAD:
            yield file.read(total - start), True
            return
        yield file.read(end - start), False
        start = end


def _read_unpacked(file: BufferedIOBase, size: int) -> Iterator[tuple[bytes, bool]]:
    ahead, last = b"", False
    while not last:
        parts = [ahead, file.read(size), file.readline(_LOOK_AHEAD)]
        ahead = file.read(_LOOK_AHEAD)
        last = len(ahead) < _LOOK_AHEAD
        yield b"".join([*parts, ahead] if last else parts), last


def _without_lone_cr(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    codes = np.frombuffer(data, np.uint8)
    parts = (codes[span.start : span.stop + 1] for span in spans(len(data), _IN_CACHE))
    if data.endswith(b"\n") and not any(((p[:-1] == 13) & (p[1:] != 10)).any() for p in parts):
        # All are CRLF, which needs rewriting only where quotes have to be followed.
        return data.replace(b"\r", b"") if b'"' in data else data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _has_long_line(data: bytes) -> bool:
    start = 0
    while len(data) - start > limits.LINE_BYTES:
        start = data.rfind(b"\n", start, start + limits.LINE_BYTES + 1) + 1
        if not start:
            return True
    return False
