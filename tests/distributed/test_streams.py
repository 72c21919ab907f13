"""Inputs larger than one batch, the progress bar, and Ctrl-C."""

import os
import select
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

import offby
from offby.inputs.request import Request
from offby.layouts.opening import open_source
from offby.render import progress

from .backtest import assert_same, backtest

KEYWORDS = {"weight": "weight", "by": "region", "cluster": "shop"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    frame = backtest(600_000).drop("day")
    frame = frame.with_columns(frame["A"].clone().scatter([300_001, 599_000], [2500, 2600]))
    frame.write_csv(folder / "all.csv")
    frame.write_parquet(folder / "all.parquet", row_group_size=120_000)
    (folder / "parts").mkdir()
    for at, (start, stop) in enumerate([(0, 0), (0, 1), (1, 450_000), (450_000, None)]):
        frame[start:stop].write_parquet(folder / "parts" / f"{at}.parquet")
    return folder, offby.compare(frame, **KEYWORDS)


def arrow_reader(folder):
    parquet = pytest.importorskip("pyarrow.parquet")
    return parquet.read_table(folder / "all.parquet").to_reader(30_000)


def duckdb_query(folder):
    return pytest.importorskip("duckdb").sql(f"select * from '{folder / 'all.parquet'}'")


STREAMS = {
    "CSV": lambda folder: folder / "all.csv",
    "Parquet": lambda folder: folder / "all.parquet",
    "folder": lambda folder: folder / "parts",
    "list of parts": lambda folder: sorted((folder / "parts").iterdir()),
    "LazyFrame": lambda folder: pl.scan_parquet(folder / "all.parquet"),
    "Arrow reader": arrow_reader,
    "DuckDB": duckdb_query,
}


@pytest.mark.parametrize("opened", STREAMS.values(), ids=STREAMS)
def test_a_stream_gives_the_result_in_memory(files, opened):
    folder, expected = files
    assert "few_rows_decide" in {finding.kind for finding in expected.findings}
    assert len(list(open_source(opened(folder), Request(models="A")).batches())) > 1
    assert_same(offby.compare(opened(folder), **KEYWORDS), expected)


def test_there_is_no_bar_without_a_terminal(files, monkeypatch, capfd):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    offby.compare(files[0] / "parts", metrics="mae")
    assert capfd.readouterr() == ("", "")


def test_a_terminal_shows_a_bar_and_ctrl_c_leaves_nothing(tmp_path):
    pty = pytest.importorskip("pty")
    y = np.arange(4_000_000) % 100
    pl.DataFrame({"y": y, "A": y + 1, "B": y - 2}).write_parquet(part := tmp_path / "part")
    (tmp_path / "parts").mkdir()
    for at in range(500):  # two billion rows, which no machine scores before the signal
        os.link(part, tmp_path / "parts" / f"{at}.parquet")
    before = sorted(tmp_path.iterdir())

    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "offby", "compare", "parts", "--report", "report.html"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"},
        # A test run in the background would hand down a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            shown, deadline = b"", time.monotonic() + 60
            while b" rows" not in shown and process.poll() is None and time.monotonic() < deadline:
                shown += _waiting(screen)
            assert b"Scoring" in shown
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=5)
            shown += _waiting(screen)
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)
    assert (process.returncode, output) == (130, b"")
    assert b"Traceback" not in shown
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l")  # the cursor is back
    assert sorted(tmp_path.iterdir()) == before


def _waiting(screen):
    return os.read(screen, 1 << 16) if select.select([screen], [], [], 0.1)[0] else b""
