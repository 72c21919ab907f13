"""Threads, fork, the compile cache, and what gets imported."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import offby

LARGE = "import numpy as np, offby; y = np.arange(600_000.0); p = y + 2\n"


def run(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_arrays_need_numpy_alone():
    heavy = "{'numba', 'polars', 'scipy', 'pandas', 'matplotlib'}"
    assert run(f"{LARGE}import sys; offby.score(y, p); print({heavy} & set(sys.modules))") == [
        "set()"
    ]


def test_repeated_work_switches_to_compiled_loops():
    code = "import sys; print({offby.mae(y, p) for _ in range(1000)}, 'numba' in sys.modules)"
    assert run(LARGE + code) == ["{2.0}", "True"]


def test_one_thread_starts_no_other():
    code = "import threading; offby.mae(y, p); print(threading.active_count())"
    assert run(LARGE + code, OFFBY_THREADS="1") == ["1"]


@pytest.mark.parametrize("mode", ["never", "always"])
def test_several_threads_at_once(mode, configure):
    configure(compile=mode)
    y = np.arange(600_000.0)

    def work(shift):
        return offby.mae(y, y + shift), offby.compare(y, {"A": y + shift}).value("A", "rmse")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(1, 17))) == [(k, k) for k in range(1, 17)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this system")
@pytest.mark.parametrize("mode", ["never", "always"])
def test_after_fork(mode):
    code = """
import multiprocessing
def work(_):
    return offby.mae(y, p) + offby.compare(y, {"A": p, "B": y + 1}).to_dict()["scores"][0]["value"]
work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(work, range(3)))
"""
    assert run(LARGE + code, OFFBY_COMPILE=mode) == ["4.0"] * 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this system")
def test_after_a_fork_that_polars_cannot_survive():
    code = """
import multiprocessing, offby
offby.forking._PATIENCE = 0.5
table = {"y": [1, 2, 3], "A": [2, 3, 4]}
def work(_):
    result = offby.compare(table["y"], {"A": table["A"]})
    found = [result.scores["value"][0], len(result.differences), len(result.worst_rows)]
    try:
        return [*found, offby.compare(table, by="y").value("A", "mae")]
    except RuntimeError as error:
        return [*found, "spawn" in str(error) and 1.0]
offby.compare(table, by="y").scores
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.apply(work, [0]))
"""
    assert run(code) == ["1.0", "0", "3", "1.0"]


@pytest.fixture
def copied(tmp_path):
    """A copy of the package, and the environment that makes Python compile from it."""
    package = tmp_path / "offby"
    shutil.copytree(Path(offby.__file__).parent, package, ignore=shutil.ignore_patterns("__py*"))
    return package, {"PYTHONPATH": str(tmp_path), "OFFBY_COMPILE": "always", "NUMBA_CACHE_DIR": ""}


def test_with_no_writable_folder(copied):
    package, environment = copied
    # A file where each cache folder would go stops even root.
    blocked = package / "engine" / "__pycache__"
    blocked.touch()
    environment |= {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert run(LARGE + "print(offby.mae(y, p))", **environment) == ["2.0"]


def test_the_cache_is_used_until_a_formula_changes(copied):
    package, environment = copied

    def score_and_cache():
        score = run(LARGE + "print(offby.mae(y, p))", **environment)
        return score, {(path, path.stat().st_mtime_ns) for path in package.rglob("*.nbc")}

    first = score_and_cache()
    assert first[0] == ["2.0"] and first[1]
    assert score_and_cache() == first
    for pattern, content in (("*.nbc", b"damaged"), ("*.nbi", b"")):
        for path in package.rglob(pattern):
            path.write_bytes(content)
        repaired = score_and_cache()
        assert repaired[0] == ["2.0"]
        assert all(path.read_bytes() != content for path in package.rglob(pattern))
    assert score_and_cache() == repaired
    terms = package / "metrics" / "terms.py"
    terms.write_text(terms.read_text().replace("return np.abs(e)\n", "return 3 * np.abs(e)\n"))
    assert score_and_cache()[0] == ["6.0"]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_no_temporary_of_the_input_size(dtype, configure):
    configure(compile="never", threads=2)
    y, p = np.ones((8_000_000, 2), dtype).T
    p += 1
    tracemalloc.start()
    assert offby.score(y, p, ["mae", "rmse"]) == {"mae": 1, "rmse": 1}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y)  # less than even a mask would take


def test_bad_settings():
    for settings in ({"threads": -1}, {"compile": "yes"}):
        with pytest.raises(offby.InputError, match="must be"):
            offby.configure(**settings)
