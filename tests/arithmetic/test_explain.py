import json
import shutil
import subprocess
from fractions import Fraction
from math import sqrt

import numpy as np
import openpyxl
import polars as pl
import pytest
from pytest import approx

import offby
from offby.arithmetic.figures import read_figure, read_list
from offby.cli.main import main


def prose(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("errors", "mae", "mse"),
    [
        ([2, 2, 2, 2], 2, 4),
        ([0, 0, 0, 8], 2, 16),
        ([1, 1, 1, 5], 2, 7),
        ([-2, 2, -2, 2], 2, 4),
        ([0, 0, 0, 6], 1.5, 9),
        ([1.5] * 4, 1.5, 2.25),
        ([1, -2, 3], 2, 14 / 3),
        ([0, 0, 0, 5], 1.25, 6.25),
        ([2, 2, 2, 10], 4, 28),
    ],
)
def test_textbook_scores(errors, mae, mse):
    result = offby.explain(errors=errors)
    assert [result.value(name) for name in ("mae", "mse", "rmse")] == approx([mae, mse, sqrt(mse)])
    assert ("MAE = RMSE" in prose(result)) == (len(set(map(abs, errors))) == 1)


@pytest.mark.parametrize(
    ("c", "d", "verdict"),
    [
        ([2, 2, 2, 2], [0, 0, 0, 8], "MAE ties C and D; RMSE favours C."),
        ([0, 0, 0, 6], [1.5] * 4, "MAE ties C and D; RMSE favours D."),
        ([0, 0, 0, 5], [1] * 4, "MAE and RMSE both favour D."),
        ([1, 2], [-2, 1], "MAE and RMSE both tie C and D."),
    ],
)
def test_textbook_verdicts(c, d, verdict):
    assert prose(offby.explain(errors={"C": c, "D": d})).startswith(verdict)


def test_the_row_behind_a_disagreement():
    models = {"A": [10, 12, 14, 16, 14], "B": [9, 11, 13, 15, 17]}
    result = offby.explain([10, 12, 14, 16, 18], models)
    assert (result.value("A", "mae"), result.value("A", "rmse")) == approx((0.8, sqrt(3.2)))
    assert (result.value("B", "mae"), result.value("B", "rmse")) == (1, 1)
    assert "MAE favours A; RMSE favours B." in prose(result)
    assert "√3.2 = 1.789 " in prose(result)
    assert result.findings[0].details["row_numbers"] == [5]


def test_changing_one_error():
    result = offby.explain(errors=[1, 1, 1, 2], set={4: 8})
    change = result.models["errors"].change
    assert (change.mae.before, change.mae.after) == (1.25, 2.75)
    assert (change.rmse.before, change.rmse.after) == approx((sqrt(1.75), sqrt(16.75)))
    for words in ("grows 4 times", "grows 16 times", "rises by 1.5", "rises by 2.770"):
        assert words in prose(result)


def test_a_value_typed_with_a_thousands_comma(capsys):
    assert main(["explain", "--actual", "1,866.30", "--predicted", "1879.8"]) == 0
    assert "182.25" in capsys.readouterr().out
    assert offby.explain(["1,866.30"], [1879.8]).value("rmse") == approx(13.5)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("−2,2", [-2, 2]),
        ("100,200,300", [100, 200, 300]),
        ("[1, -2.5, 3]", [1, -2.5, 3]),
        ("1,866.30; 1,900", [1866.3, 1900]),
        ("1,5; 2,5", [1.5, 2.5]),
        ("1 2 3e2", [1, 2, 300]),
    ],
)
def test_lists_as_typed(text, values):
    assert read_list(text, "list") == values


@pytest.mark.parametrize("text", ["1,866.30", "1.866,30", "1866,30", "1 866.30", "1’866.30"])
def test_figures_as_typed(text):
    figure = read_figure(text, "MAE")
    assert (figure.value, figure.step) == (1866.3, 0.01)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("explain", "Give errors"),
        ("explain --errors 1,866.30", "values or thousands"),
        ("explain --errors 1,,2", "value 2"),
        ("explain --errors 1,inf", "not a number"),
        ("explain --errors A=1,2 --errors B=1", "differ in length"),
        ("explain --errors A=1 --errors A=2", "twice"),
        ("explain --errors 1,2 --set 3=1", "from 1 to 2"),
        ("explain --errors 1,2 --set x", "ROW=ERROR"),
        ("explain --errors 1,2 --set Z:1=2", "No model"),
        ("explain --actual 1,2", "--predicted"),
        ("check --mae 1,866 --rmse 2000", "could be 1866 or 1.866"),
        ("check --mae 1 --rmse 2 --n 2.5", "whole number"),
        ("check --errors 1,2", "Give a figure"),
    ],
)
def test_bad_input_gets_a_message(line, words, capsys):
    assert main(line.split()) == 2
    printed = capsys.readouterr()
    assert words in printed.err
    assert not printed.out


def test_a_file_with_a_gap_loses_the_row_for_every_model(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text("id,y,A,B\na,1,2,1\nb,2,,9\nc,3,3,6\n")
    assert main(["explain", str(path), "--id", "id", "--format", "json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["rows"] == {"read": 3, "used": 2}
    assert [model["mae"] for model in result["models"]] == [0.5, 1.5]
    assert [(r["row"], r["id"]) for r in result["models"][1]["rows"]] == [(1, "a"), (3, "c")]
    assert result["findings"][0]["kind"] == "rows_dropped"
    with pytest.raises(offby.InputError, match="is an input"):
        offby.explain(path).to_xlsx(path)


def test_long_input_shows_the_largest_rows_and_an_exact_remainder():
    errors = np.ones(100_000)
    errors[70_000] = -1e12
    working = offby.explain(errors=errors).models["errors"]
    assert [line.row for line in working.rows] == [70_001, *range(1, 10)]
    assert (working.remainder.n, working.remainder.squared_error) == (99_990, 99_990)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_squares_out_of_range(scale):
    result = offby.explain(errors=[3 * scale, 4 * scale])
    assert result.value("rmse") / scale == approx(sqrt(12.5))
    assert "36.0%" in prose(result)
    json.loads(result.to_json())


def test_five_rows_decide_the_electricity_prices(real_data):
    models = ["DNN Ensemble", "LEAR Ensemble"]
    result = offby.explain(real_data / "electricity_fr.csv", actual="Real price", models=models)
    assert result.findings[0].details["rows"] == 5
    assert 1 - result.models[models[0]].remainder.share_of_squared_error == approx(0.779, abs=5e-4)


def scores(sheet):
    return [sheet[f"B{row}"].value for row in (4, 5, 6, 7)]


def test_workbook_caches_values_and_keeps_names_as_text(tmp_path):
    names = ["=1+1", "a/b", "A:B", "x" * 40]
    offby.explain(errors=dict.fromkeys(names, (1, 1, 1, 5)), unit="=2").to_xlsx(tmp_path / "a.xlsx")
    for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx", data_only=True):
        assert scores(sheet) == approx([4, 2, 7, sqrt(7)])
    first = openpyxl.load_workbook(tmp_path / "a.xlsx").worksheets[0]
    assert [first[cell].data_type for cell in ("A1", "C5", "B5")] == ["s", "s", "f"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice (soffice) is not installed")
def test_libreoffice_recalculates_an_edited_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "offby.arithmetic.explain._WORKBOOK_ROWS", 10
    )  # so that there is a remainder
    offby.explain(list(range(30)), {"=A1": [0] * 30}).to_xlsx(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")  # saving drops the cached values
    book.active["C10"] = 100  # the prediction for the actual value 29
    book.save(tmp_path / "a.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    subprocess.run([*command, "a.xlsx"], cwd=tmp_path, check=True, timeout=120)
    sheet = openpyxl.load_workbook(tmp_path / "out" / "a.xlsx", data_only=True).active
    sizes = [*range(29), 71]
    mse = float(Fraction(sum(size**2 for size in sizes), 30))
    assert scores(sheet) == approx([30, sum(sizes) / 30, mse, sqrt(mse)])
    assert sheet["G10"].value == approx(71 / sum(sizes))


def test_a_frame_of_errors_holds_one_model_in_each_column():
    assert offby.explain(errors=pl.DataFrame({"a": [1, 2], "b": [0, -4]})).value("b", "mae") == 2
