"""Notice that a file has changed since it was opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from offby.errors import InputError


class Stamp:
    """The files as they are now. Rows from two versions of a file must not be scored as one."""

    def __init__(self, name: str, *paths: Path) -> None:
        self._name, self._paths = name, [path.absolute() for path in paths]
        self._first = self._now()

    def _now(self) -> list[tuple[int, int, int]] | None:
        try:
            return [(s.st_ino, s.st_size, s.st_mtime_ns) for s in map(Path.stat, self._paths)]
        except OSError:
            return None

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Also checks after an error, which the change may have caused."""
        self.check()
        try:
            yield
        except Exception:
            self.check()
            raise
        self.check()

    def check(self) -> None:
        if self._now() != self._first:
            raise InputError(
                f"{self._name} changed or was removed while it was being read. Run again once "
                "nothing writes to it."
            )
