"""On the command line, files of one layout are each a model."""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def offby(tmp_path):
    for error, name in enumerate(["a.csv", "b.csv", "c.csv", "x/p.csv", "y/p.csv"], 1):
        rows = (f"{n},{10 * n},{10 * n + error}\n" for n in range(1, 41))
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("ID,Actual,Predicted\n" + "".join(rows))
    (tmp_path / "truth.csv").write_text("ID,Actual\n1,10\n2,20\n")

    def run(line):
        words = [str(tmp_path / w) if w.endswith(".csv") else w for w in line.split()]
        command = [sys.executable, "-m", "offby", *words]
        return subprocess.run(command, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("line", "models"),
    [
        ("a.csv b.csv c.csv", ["a", "b", "c"]),
        ("a.csv b.csv c.csv --model c", ["c"]),
        ("a.csv b.csv c.csv --model c --model a", ["c", "a"]),
        ("x/p.csv y/p.csv", ["x/p", "y/p"]),
        ("truth.csv a.csv", ["a"]),
    ],
)
def test_the_first_files_model_is_scored(offby, line, models):
    assert json.loads(offby(f"compare {line} --format json").stdout)["columns"]["models"] == models


def test_the_first_file_can_be_the_champion(offby):
    done = offby("gate a.csv b.csv --champion a --challenger b --margin 0 --format json")
    assert done.returncode == 1 and not json.loads(done.stdout)["passed"]
