"""An output replaces only a file of its own kind, and never an input."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest

import offby
from offby.cli.main import main

TABLE = "id,actual,A\n1,10,11\n2,12,12\n3,14,11\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(offby.__file__).parents[1]))
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.csv"):
        Path(name).write_text(TABLE)


@pytest.mark.parametrize("command", ["compare --report", "confusion --report", "explain --xlsx"])
def test_a_forgotten_name_does_not_cost_the_first_file(command, capsys):
    assert main([*command.split(), "a.csv", "b.csv"]) == 2
    assert "may be an input" in capsys.readouterr().err
    assert Path("a.csv").read_text() == TABLE


def test_a_list_of_models_files():
    Path("t.csv").write_text("id,actual\n1,10\n2,12\n3,14\n")
    result = offby.compare("t.csv", ["a.csv", "b.csv"], id="id")
    with pytest.raises(offby.InputError, match="it is an input"):
        result.to_html("b.csv")
    assert Path("b.csv").read_text() == TABLE


@pytest.mark.parametrize("name", ["a.csv", "data", "data.html"])
@pytest.mark.parametrize("read", [pl.scan_csv, pd.read_csv])
def test_the_file_behind_a_frame(read, name):
    Path(name).write_text(TABLE)
    with pytest.raises(offby.InputError, match="may be an input"):
        offby.compare(read(name)).to_html(name)
    assert Path(name).read_text() == TABLE


def test_standard_input():
    with Path("a.csv").open() as file:
        command = [sys.executable, "-m", "offby", "compare", "-", "--report", "a.csv"]
        done = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert (done.returncode, "an input" in done.stderr) == (2, True)
    assert Path("a.csv").read_text() == TABLE


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_data(link):
    link("a.csv", "out.html")
    assert main(["compare", "b.csv", "--report", "out.html"]) == 2
    assert Path("out.html").read_text() == TABLE


@pytest.mark.parametrize(
    "content", [b"print(1)\n", gzip.compress(b"a", mtime=0), b"%PDF-1.7", b"<a>,b\n"]
)
def test_files_of_other_kinds(content):
    Path("out").write_bytes(content)
    assert main(["compare", "a.csv", "--report", "out"]) == 2
    assert main(["explain", "a.csv", "--xlsx", "out"]) == 2
    assert Path("out").read_bytes() == content


def test_a_workbook_of_data_is_not_of_explains_kind():
    pd.read_csv("a.csv").to_excel("a.xlsx", index=False)
    before = Path("a.xlsx").read_bytes()
    assert main(["explain", "--xlsx", "a.xlsx", "b.csv"]) == 2
    with pytest.raises(offby.InputError, match="may be an input"):
        offby.explain(pd.read_excel("a.xlsx")).to_xlsx("a.xlsx")
    assert Path("a.xlsx").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("compare a.csv --report out.pdf", "open the file in a browser, and print it to PDF"),
        ("confusion a.csv --report OUT.PDF", "print it to PDF"),
        ("compare a.csv --report out.xlsx", "End the name in .html"),
        ("compare a.csv --report out.md", "End the name in .html"),
        ("explain a.csv --xlsx out.csv", "End the name in .xlsx"),
    ],
)
def test_the_name_of_another_format(arguments, advice, capsys):
    assert main(arguments.split()) == 2
    assert advice in capsys.readouterr().err
    assert not Path(arguments.split()[-1]).exists()


@pytest.mark.parametrize("name", ["out.html", "OUT.HTM", "report", "report-1.2"])
def test_a_report_replaces_an_empty_file_or_a_page(name):
    Path(name).touch()
    offby.confusion([1, 2], [1, 1]).to_html(name)
    page = offby.confusion([1, 2], [1, 2]).to_html(name)
    assert Path(name).read_text(encoding="utf-8") == page


def test_explain_replaces_its_own_workbook():
    offby.explain(errors={"old": [1, 2]}).to_xlsx("out.xlsx")
    offby.explain(errors={"new": [1, 2]}).to_xlsx("out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").sheetnames == ["new"]
