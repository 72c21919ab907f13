"""Polars waits for ever in a forked child once the parent has used it. Say so in place of that."""

import os
import sys
import threading

_PATIENCE = 5.0  # seconds, for a query that takes a millisecond

_in_doubt = _hangs = False


def _note_fork() -> None:
    global _in_doubt
    _in_doubt = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def polars_runs() -> bool:
    global _in_doubt, _hangs
    if _in_doubt:
        import polars as pl

        probe = threading.Thread(target=pl.LazyFrame({"x": [1]}).sum().collect, daemon=True)
        probe.start()
        probe.join(_PATIENCE)
        _in_doubt, _hangs = False, probe.is_alive()
    return not _hangs


def check_polars_runs() -> None:
    if not polars_runs():
        raise RuntimeError(
            "Files, frames and key columns need Polars, which cannot run in a process forked "
            "after it was used. Start workers with multiprocessing.get_context('spawn'), or pass "
            "plain arrays."
        )
