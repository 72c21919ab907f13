"""Write a file whole or not at all, over nothing but a file of its own kind, never an input."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from offby.errors import InputError

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class FileKind:
    """Frames and pipes do not name their files, so a file's content says whether it may go."""

    name: str
    suffixes: tuple[str, ...]
    holds: Callable[[Path], bool]
    to_pdf: str


def _holds_page(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype )?html", file.read(1024)))


def _holds_explanation(path: Path) -> bool:
    """Any other workbook may be the only copy of someone's data."""
    import zipfile

    with suppress(Exception), zipfile.ZipFile(path) as book:  # damage raises errors of many types
        return b">Share of squared<" in book.open("xl/sharedStrings.xml").read(1 << 20)
    return False


PAGE = FileKind("an HTML page", (".html", ".htm"), _holds_page, "a browser")
WORKBOOK = FileKind(
    "a workbook from explain", (".xlsx",), _holds_explanation, "a spreadsheet program"
)


@dataclass(frozen=True)
class Inputs:
    """The files that a result came from."""

    typed: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()  # in full, of those that exist

    @classmethod
    def among(cls, *arguments: object) -> "Inputs":
        typed = tuple(_typed_paths(arguments))
        paths = ("/dev/stdin" if own == "-" else os.path.expanduser(own) for own in typed)  # noqa: PTH111
        return cls(typed, tuple(Path(own).absolute() for own in paths if os.path.exists(own)))  # noqa: PTH110

    def without_folders(self, text: str) -> str:
        """A folder's name may tell who works on what, and a report is passed on."""
        folders = {own[: own.rstrip("/").rfind(PurePath(own).name)] for own in self.typed}
        folders |= {os.path.expanduser(own) for own in folders}  # noqa: PTH111
        for folder in sorted(filter(None, folders), key=len, reverse=True):
            text = re.sub(rf"(?<![^\s'(]){re.escape(folder)}(?=\S)", "", text)
        return text


def _is_file(name: str) -> bool:
    """Or a pattern for several."""
    return os.path.exists(os.path.expanduser(name)) or bool(re.search(r"[/\\].*\.\w+$", name))  # noqa: PTH110, PTH111


def _typed_paths(arguments: Iterable[object]) -> Iterator[str]:
    """Looking inside mappings, and inside lists that start with a file."""
    for each in arguments:
        if isinstance(each, Mapping):
            yield from _typed_paths(each.values())
        elif isinstance(each, str | os.PathLike):
            yield from [os.fspath(each)] * (each == "-" or _is_file(os.fspath(each)))
        elif isinstance(each, list | tuple) and any(_typed_paths(each[:1])):
            yield from _typed_paths(each)


def check_destination(path: PathLike, kind: FileKind, inputs: Iterable[PathLike] = ()) -> Path:
    """The real place to write to. Call it before long work too, so that a typo costs nothing."""
    try:
        target = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 - as above
        suffix = Path(path).suffix.lower()
        if any(_same_file(target, source) for source in inputs):
            problem = "it is an input. Choose another name"
        elif target.is_dir():
            problem = "it is a folder. Add a file name"
        elif not target.parent.is_dir():
            problem = f"there is no folder {Path(path).parent}. Create it or choose another place"
        elif target.exists() and not target.is_file():
            problem = "it is not a regular file. Choose another name"
        elif suffix == ".pdf":
            problem = (
                f"the output is {kind.name}. End the name in {kind.suffixes[0]}, open the file in "
                f"{kind.to_pdf}, and print it to PDF"
            )
        elif target.exists() and target.stat().st_size and not kind.holds(target):
            problem = (
                f"it exists, is not {kind.name}, and may be an input. Choose another name, ending "
                f"in {kind.suffixes[0]}"
            )
        elif suffix[1:].isalpha() and suffix not in kind.suffixes:
            problem = f"the output is {kind.name}. End the name in {kind.suffixes[0]}"
        elif not os.access(target if target.exists() else target.parent, os.W_OK):
            problem = "permission denied. Choose another place"
        else:
            return target
    except (OSError, ValueError) as error:
        raise _unwritable(path, error) from None
    raise InputError(f"Cannot write {path}: {problem}.")


def write_file(
    path: PathLike, content: str | bytes, kind: FileKind, inputs: Iterable[PathLike] = ()
) -> None:
    """Replace `path` in one step. Text is written as UTF-8."""
    target = check_destination(path, kind, inputs)
    draft = target.with_name(f".offby-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_page(make: Callable[[], str], path: PathLike | None, inputs: Inputs) -> str:
    """The page that `make` gives, also written to `path` if there is one."""
    if path is not None:
        check_destination(path, PAGE, inputs.paths)
    text = make()
    if path is not None:
        write_file(path, text, PAGE, inputs.paths)
    return text


def _same_file(target: Path, source: PathLike) -> bool:
    try:
        return target.samefile(source)
    except OSError:
        return False


def _unwritable(path: PathLike, error: Exception) -> InputError:
    reason = getattr(error, "strerror", None) or error
    return InputError(f"Cannot write {path}: {reason}. Choose another place.")
