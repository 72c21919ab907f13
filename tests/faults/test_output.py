"""What the commands print, and where."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

import offby
from offby.cli.main import main


@pytest.mark.parametrize(
    ("segment", "written"),
    [
        ("a;=2+2;b", '"a;=2+2;b"'),
        ("-1", "-1"),
        ("-0.5", "-0.5"),
        ("-1+A1", "'-1+A1"),
        ("=1;2", '"\'=1;2"'),
        ('5" disk, red', '"5"" disk, red"'),
    ],
)
def test_a_segment_in_csv(segment, written):
    text = offby.compare([1, 2], {"A": [1, 4]}, by={"s": [segment, "z"]}, metrics="mae").to_csv()
    assert f",{written}," in f",{text},".replace("\n", ",")
    assert len({len(row) for row in csv.reader(text.splitlines())}) == 1


def test_confusion_as_csv_gives_its_notes_on_stderr(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text("Export\nactual;A;w\ncat;cat;1.200\ndog;cat;2,5\ndog;;1\n")
    assert main(["confusion", str(path), "--weight", "w", "--format", "csv"]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[:2] == ["model,actual,predicted,weight", "A,cat,cat,1200.0"]
    for note in ("Actual: actual.", "Skipped 1 row above the header", "1 of 3 rows"):
        assert note in err


def test_explain_says_what_it_guessed(tmp_path, capsys):
    path = tmp_path / "a.tsv"
    path.write_text("Export\nactual\tA\n1.200\t1.300\n2.100\t2.000\n")
    assert main(["explain", str(path), "--format", "markdown"]) == 0
    out = capsys.readouterr().out
    for note in ("Actual values: actual.", "Skipped 1 row above the header", "was read as 1.2"):
        assert note in out


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a POSIX shell and /dev/full")
@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("explain --errors 1,2 >&-", 0),
        ("explain --errors 1,2 --format json >&- 2>&-", 0),
        ("check --mae 4 --rmse 2 >&-", 1),
        ("explain --errors 1,2 >/dev/full", 2),
        ("explain absent.csv 2>&-", 2),
        ("explain absent.csv 2>/dev/full", 2),
        ("explain - <&-", 2),
    ],
)
def test_a_closed_or_full_stream_keeps_the_meaning_of_the_status(command, status):
    environment = os.environ | {"PYTHONPATH": str(Path(offby.__file__).parents[1])}
    done = subprocess.run(f"'{sys.executable}' -m offby {command}", shell=True, env=environment)
    assert done.returncode == status
