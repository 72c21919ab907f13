"""Whole processes: start-up, first calls, compiling, and the command beside a script."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import offby
from benchmarks.harness import Case, Timing, duration, predictions, timed

OFFBY = [sys.executable, "-m", "offby"]
FIRST_CALL = """
import time, numpy as np
{imports}
y, p = np.random.default_rng(0).random((2, {rows}))
start = time.perf_counter()
{call}
print(time.perf_counter() - start)
"""
FIRST_CALLS = [
    {"imports": "import offby", "call": "offby.score(y, p, ['mae', 'rmse'])"},
    {
        "imports": "from sklearn.metrics import mean_absolute_error, root_mean_squared_error",
        "call": "mean_absolute_error(y, p), root_mean_squared_error(y, p)",
    },
]


@dataclass
class Budget:
    name: str
    seconds: float
    limit: float

    def line(self):
        missed = " **missed**" if self.seconds > self.limit else ""
        return f"| {self.name} | {duration(self.seconds)} | | | under {self.limit:g} s{missed} |"


def run(*command, **environment):
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | environment)
    return done.stdout


def median_time(*command):
    return statistics.median(timed(partial(run, *command)) for _ in range(5))


def command_maes(path):
    scores = json.loads(run(*OFFBY, "compare", path, "--format", "json"))["scores"]
    return [entry["value"] for entry in scores if entry["metric"] == "mae"]


def script_maes(path):
    scores = json.loads(run(sys.executable, Path(__file__).with_name("peer_script.py"), path))
    return [own["mae"] for own in scores["scores"].values()]


def cases():
    compileall.compile_dir(Path(offby.__file__).parent, quiet=1)  # as an installer does
    yield Budget("`offby --help`", median_time(*OFFBY, "--help"), 0.3)
    for rows in (100, 10**4, 10**6, 2 * 10**7):
        scripts = [FIRST_CALL.format(rows=rows, **own) for own in FIRST_CALLS]
        turns = [[float(run(sys.executable, "-c", script)) for script in scripts] for _ in range(5)]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        yield Timing(f"first call in a process, {rows:,} rows", ours, "scikit-learn", theirs, 2)

    frame = predictions(10**7)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frame[:3000].write_csv(folder / "3,000 rows.csv")
        frame[:3000].write_excel(folder / "3,000 rows.xlsx")
        frame[:5_000_000].write_csv(folder / "5 million rows.csv", float_precision=4)
        frame[:5_000_000].write_parquet(folder / "5 million rows.parquet")
        for path in sorted(folder.iterdir()):
            peer = {"pandas script": partial(script_maes, path)}
            target = 3 if path.stem == "3,000 rows" else 4
            title = f"`offby compare`, {path.stem}, {path.suffix[1:]}"
            yield Case(title, partial(command_maes, path), peer, target, warm_seconds=0)

        path = folder / "large.parquet"
        frame.with_columns(shop=frame["y"].hash() % 50).write_parquet(path)
        command = (*OFFBY, "compare", path)
        added = median_time(*command, "--report", folder / "r.html") - median_time(*command)
        yield Budget("what `--report` adds, 10⁷ rows", added, 3)
        cold = {"OFFBY_COMPILE": "always", "NUMBA_CACHE_DIR": str(folder / "cache")}
        first, second = (timed(partial(run, *command, "--by", "shop", **cold)) for _ in range(2))
        yield Budget("compiling on the first large run", first - second, 10)
