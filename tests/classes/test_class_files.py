import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import offby
from offby.cli.main import main

PETS = "id,actual,A,B,w\n1,cat,cat,cat,1\n2,cat,dog,cat,2\n3,dog,dog,cat,4\n"
A, B = [[1, 1], [0, 1]], [[2, 0], [1, 0]]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


def saved(text, name="labels.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def matrices(result):
    return {model: result[model].matrix.tolist() for model in result}


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("1,1.0\n10,1e+01\n2,2.000", [1, 2, 10]),
        ("TRUE,true\nFalse,FALSE", [False, True]),
        ("1,True\n0,False", [0, 1]),
        ("01,01\n10,10\n02,02", ["01", "02", "10"]),
        ("None,None\n-,-\n+,+", ["+", "-", "None"]),
        ("caf\u00e9,cafe\u0301\n tea,tea ", ["caf\u00e9", "tea"]),
        ("1,1\n2,None\n2,2\n1,-", [1, 2]),
    ],
)
def test_labels_in_a_text_file(rows, labels):
    result = offby.confusion(saved(f"actual,predicted\n{rows}\n"))
    assert (repr(result.labels), result.accuracy) == (repr(labels), 1)


def test_na_is_missing_unless_it_is_listed():
    file = saved("actual,predicted\nEU,EU\nNA,NA\nEU,EU\n")
    assert "say 'NA' were read as missing" in offby.confusion(file).findings[0].message
    assert offby.confusion(file, labels=["NA", "EU"]).matrix.tolist() == [[1, 0], [0, 2]]


def test_models_are_told_from_other_columns():
    file = saved("id,y,A,score,city,weight,B\n1,0,0,.2,Rome,1,1\n2,1,1,.9,Oslo,1,1\n")
    columns = offby.confusion(file).to_dict()["columns"]
    assert columns["models"] == ["A", "B"]
    assert set(columns["ignored"]) == {"score", "city", "weight"}


def test_model_files_with_probabilities_beside_their_labels():
    header = "ID,Actual,Predicted,Probability\n"
    first = saved(header + "1,0,0,0.2\n2,1,1,0.7\n3,1,0,0.4\n4,0,0,0.1\n", "linear.csv")
    second = saved(header + "1,0,1,0.6\n2,1,1,0.9\n3,1,1,0.8\n4,0,0,0.3\n", "forest.csv")
    result = offby.confusion(first, [second])
    assert result["linear"].matrix.tolist() == [[2, 0], [1, 1]]
    assert result["forest"].matrix.tolist() == [[1, 1], [0, 2]]


def test_every_shape_gives_the_same_matrices():
    frame = pl.read_csv(saved(PETS))
    frame.write_parquet("pets.parquet")
    long = frame.unpivot(["A", "B"], index=["id", "actual"]).reverse()
    frame["id", "A"].reverse().write_csv("A.csv")
    truth, pandas = frame["id", "actual"], pd.read_csv("labels.csv")
    for result in (
        offby.confusion("labels.csv", id="id"),
        offby.confusion("pets.parquet"),
        offby.confusion(frame.lazy(), models=["A", "B"]),
        offby.confusion(pandas),
        offby.confusion(pandas["actual"], pandas[["A", "B"]]),
        offby.confusion(pandas, {"A": "A", "B": pandas["B"].to_numpy()}),
        offby.confusion(pandas, sample_weight=[1, 1, 1]),
        offby.confusion(pandas, actual=pandas["actual"], models=["A", "B"]),
        offby.confusion(frame.rename({"A": "x"}), {"A": "x", "B": "B"}),
        offby.confusion(pa.table(frame).to_reader(1)),
        offby.confusion(long, long=("variable", "value"), id="id"),
        offby.confusion(truth, {"A": "A.csv", "B": frame["id", "B"]}, id="id"),
    ):
        assert matrices(result) == {"A": A, "B": B}


def test_ids_that_a_model_lacks_are_left_out_for_all():
    saved("id,label\n1,0\n2,1\n3,1\n", "truth.csv")
    files = {"A": saved("id,label\n3,1.0\n1,1.0\n", "A.csv"), "B": "truth.csv"}
    result = offby.confusion("truth.csv", files, id="id")
    assert matrices(result) == {"A": [[0, 1], [0, 1]], "B": [[1, 0], [0, 1]]}
    assert result.findings[0].details["lacking"] == {"A": 1}


def test_a_large_file_whose_labels_change_late():
    file = saved("y,p\n" + "1,1\n" * 1_200_000 + "1.0,other\n2,NA\n")
    result = offby.confusion(file)
    assert (result.labels, result.matrix[0].tolist()) == (["1", "other"], [1_200_000, 1])
    assert "(row 1200002)" in result.findings[0].message
    assert result.findings[1].to_dict()["labels"] == ["other"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("y,p\n1,1\n2,2.37\n", [], "line 3, column 'p' is 2.37, which looks like a continuous"),
        ("y,a,b\n1.5,1.2,3.1\n2.5,2.7,1.1\n", [], "a metric such as mae"),
        ("y,p\na,a\nb,c\n", ["--label", "a", "--label", "b"], "line 3, column 'p' is 'c'"),
        ("y,p,w\na,a,1\nb,b,-1\n", ["--weight", "w"], "line 3, column 'w' is -1"),
        ("y,p\n0,no\n1,yes\n", [], "different kinds"),
        ("y,p\n7,07\n1,1\n", [], "have 7 where 'p' has '07'"),
        ("y,a,b\nx,u,v\nz,u,v\n", [], "No column of predicted labels"),
        ("u,v\n1,1\n", [], "--actual u --model v"),
        ("y,p\n", [], "no rows"),
        ("y,p\n1,1\n", ["--model", "q"], "no column 'q'"),
        ("id,y,p\n1,0,0\n1,1,1\n", ["--id", "id"], "repeated id"),
        ("id,model,y,p\n1,A,0,0\n1,B,0,1\n", ["--model", "p"], "--long model p"),
    ],
)
def test_bad_files(capsys, text, options, message):
    assert main(["confusion", saved(text), *options]) == 2
    assert message in capsys.readouterr().err


def test_an_array_cannot_go_with_a_file():
    with pytest.raises(offby.InputError, match="cannot be paired"):
        offby.confusion(saved(PETS), sample_weight=[1, 2, 3])


def test_the_formats(capsys):
    def printed(*options):
        assert main(["confusion", saved(PETS), "--actual", "actual", "--model", "A", *options]) == 0
        return capsys.readouterr().out

    data = json.loads(printed("--format", "json", "--weight", "w", "--shares", "all"))
    assert (data["labels"], data["matrix"]) == (["cat", "dog"], [[1, 2], [0, 4]])
    assert (data["accuracy"], data["shares"][1][1]) == (5 / 7, 4 / 7)
    assert printed("--format", "csv", "--label", "dog", "--label", "cat").splitlines() == [
        "model,actual,predicted,count",
        *("A,dog,dog,1", "A,dog,cat,0", "A,cat,dog,1", "A,cat,cat,1"),
    ]
    assert "| cat | **50%** | 50% |" in printed("--format", "markdown", "--shares", "row")
    assert "cat       1    1      2" in printed()


def test_labels_stay_text_in_every_format():
    labels = ["=1+1", "<b>|\x1b[2J"]
    result = offby.confusion(labels, labels)
    assert "model,'=1+1,'=1+1,1" in result.to_csv()
    for text in (result.to_markdown(), result._repr_html_()):
        assert "<b>" not in text
    assert "\x1b" not in str(result)


def test_many_classes_print_as_a_summary():
    y = np.arange(500).repeat(3)
    text = str(offby.confusion(y, np.where(y == 417, 93, y)))
    assert len(text.splitlines()) < 60
    assert ["417", "93", "3"] in [line.split() for line in text.splitlines()]
