import csv
import datetime
import json
import os
import re
import subprocess
import sys
from html import unescape

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from offby import InputError
from offby.cli.main import main
from offby.cli.options import data_and_models
from offby.render import data, html, markdown, terminal
from offby.render.document import Bullets, Heading, Paragraph, Strong, TextColumn, TextTable
from offby.render.output import PAGE, write_file

NAMES = ["<b>x</b>", "[red]a[/]", "a|b", "*a* _b_", "`c`", "[a](b)", "1. a", "- a", "# a", "&lt;\\"]


def everywhere(text):
    table = TextTable([TextColumn(text, "left")], [[text], [Strong(text)]])
    return [Heading(text), Paragraph(text), Paragraph(text, "lead"), Bullets([text]), table]


@pytest.mark.parametrize("name", NAMES)
def test_text_stays_text(name):
    document = everywhere(name)
    page = MarkdownIt("commonmark").enable("table").render(markdown.render(document))
    shown = unescape(re.sub('aria-label="[^"]*"', "", html.render(document)))
    for text in (terminal.render(document), unescape(page), shown):
        assert text.count(name) == 7
    assert "<b>" not in page + html.render(document)


@pytest.mark.parametrize("render", [terminal.render, markdown.render, html.render])
def test_control_characters_are_spelled_out(render):
    assert not set(render(everywhere("a\x1b[2J\r\x9b\u202e\udc80"))) & set("\x1b\r\x9b\u202e\udc80")


@pytest.mark.parametrize("width", [40, 80])
def test_a_wide_table_wraps_and_splits_without_losing_anything(width):
    numbers = [f"{at},234,567.891" for at in range(9)]
    columns = [TextColumn("Model", "left"), *[TextColumn("A long title")] * 9]
    text = terminal.render([TextTable(columns, [["模型" * 30, *numbers]])], width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert all(number in text for number in numbers)
    assert text.count("模") == 30 * text.count("Model")


def test_json_is_strict_and_csv_holds_no_formula():
    values = [float("inf"), np.float32("nan"), np.int8(3), datetime.date(2020, 1, 2)]
    assert json.loads(data.to_json(values)) == [None, None, 3, "2020-01-02"]
    rows = csv.reader(data.to_csv(["=a", "b"], [["@x", -1.5], [" +1", None]]).splitlines())
    assert list(rows) == [["'=a", "b"], ["'@x", "-1.5"], ["' +1", ""]]


def test_a_file_is_never_written_over_an_input_or_in_part(tmp_path, monkeypatch):
    source = tmp_path / "in.html"
    source.write_text("<html>kept")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in.html", "soft", "hard", "absent/out", "."):
        with pytest.raises(InputError, match="Cannot write"):
            write_file(tmp_path / name, "new", PAGE, [source])

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space"):
        write_file(source, "new", PAGE)
    assert source.read_text() == "<html>kept"
    assert len(list(tmp_path.iterdir())) == 3


def test_models_are_named_after_their_files():
    _, models = data_and_models(["y.csv", "a/p.csv", "b/p.csv", "q.csv.gz", "r.csv", "r.parquet"])
    assert list(models) == ["a/p", "b/p", "q", "r.csv", "r.parquet"]


@pytest.mark.parametrize(
    ("error", "status"), [(KeyError, 70), (EOFError, 70), (KeyboardInterrupt, 130)]
)
def test_only_a_failed_check_exits_with_1(error, status, monkeypatch, capsys):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("offby.cli.typed.data_keywords", fail)
    assert main(["check"]) == status
    assert "Traceback" not in capsys.readouterr().err


def test_a_narrow_encoding_and_a_closed_pipe():
    command = [sys.executable, "-m", "offby", "explain", "--errors", "模=1,2", "--errors", "B=1,3"]
    narrow = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (narrow.returncode, narrow.stderr) == (0, b"")
    assert b"RMSE >= MAE" in narrow.stdout
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
