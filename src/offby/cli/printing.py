"""Results to stdout and messages to stderr, whatever is on the other end."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from offby.render import markdown, terminal
from offby.render.document import Document, printable

if TYPE_CHECKING:
    from offby.classes.confusion import Confusion
    from offby.comparison.result import Comparison
    from offby.render.result import Result


def show(result: Result, format: str) -> None:
    """Print a result as `table`, `markdown` or `json`."""
    if format == "json":
        emit(result.to_json())
    else:
        show_document(result.document(), format)


def show_or_csv(result: Comparison | Confusion, format: str) -> None:
    if format == "csv":
        # CSV has no place for these, and the numbers mislead without them.
        tell("\n".join(result.notes))
        emit(result.to_csv())
    else:
        show(result, format)


def show_document(document: Document, format: str) -> None:
    if format == "markdown":
        emit(markdown.render(document))
    else:
        _write(terminal.render_for(document, sys.stdout), sys.stdout)


def emit(text: str) -> None:
    """Print JSON, CSV or Markdown. Programs read these, so a pipe always gets UTF-8."""
    if not sys.stdout.isatty() and hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    _write(text, sys.stdout)


def tell(message: str) -> None:
    """Print an error or a remark, such as the name of a file written, on stderr."""
    with suppress(OSError):  # there is nowhere left to complain
        _write("\n".join(map(printable, message.split("\n"))), sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    try:
        stream.write(terminal.encodable(text, stream.encoding or "utf-8") + "\n")
        stream.flush()
    except OSError as error:
        # Python flushes again at exit, and would complain a second time.
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        # A reader that has seen enough is no failure: the command keeps its own exit status.
        if not isinstance(error, BrokenPipeError):
            raise
