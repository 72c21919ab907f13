"""How much of the machine offby may use."""

import os
from typing import Literal

from offby.errors import InputError

Compile = Literal["auto", "always", "never"]

_chosen: dict[str, str] = {
    "threads": os.environ.get("OFFBY_THREADS", ""),
    "compile": os.environ.get("OFFBY_COMPILE", ""),
}


def configure(*, threads: int | None = None, compile: Compile | None = None) -> None:
    """Limit the threads (0 for all cores), or say when to use compiled loops, for this process.

    The environment variables `OFFBY_THREADS` and `OFFBY_COMPILE` give the starting values.

    Parameters
    ----------
    threads : int, optional
        The most threads to use.
    compile : "auto", "always" or "never", optional
        With "auto", a loop is compiled once the work would repay that. The results are the same.

    Examples
    --------
    >>> configure(threads=0)
    """
    if threads is not None:
        _chosen["threads"] = _checked_threads(str(threads))
    if compile is not None:
        _chosen["compile"] = _checked_compile(compile)


def thread_limit() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(_checked_threads(_chosen["threads"] or "0")) or cores or 1


def compile_mode() -> str:
    return _checked_compile(_chosen["compile"]) if _chosen["compile"] else "auto"


def _checked_threads(text: str) -> str:
    if not text.isdecimal():
        raise InputError(f"threads (OFFBY_THREADS) must be a whole number from 0; got {text!r}.")
    return text


def _checked_compile(text: str) -> str:
    if text not in ("auto", "always", "never"):
        raise InputError(f"compile (OFFBY_COMPILE) must be auto, always or never; got {text!r}.")
    return text
