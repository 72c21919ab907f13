"""One question covers everything that is ambiguous, and the command that it prints runs."""

import json

import numpy as np
import polars as pl
import pytest
from schema.tables import (
    generate_binary,
    generate_regression,
    get_suggestion,
    run_suggested_command,
)
from sklearn import metrics as sk

import offby

R = generate_regression()
B = generate_binary()
AREA = np.random.default_rng(1).normal(90, 10, len(R.actual))
CLASSES = np.array(["stay", "leave"])


@pytest.mark.parametrize(
    ("columns", "actual"),
    [
        ({"area": AREA, "price": R.actual, "prediction": R.good}, "price"),
        ({"quote": R.good + 1, "price": R.actual, "predicted_price": R.good}, "price"),
        ({"alice": R.good, "Real price": R.actual, "bob": R.poor}, "Real price"),
        ({"alice": R.good, "sales": R.actual.round(), "bob": R.poor}, "sales"),
        ({"area": AREA, "Survived": B.actual, "prob": B.good}, "Survived"),
        ({"x": AREA, "y": AREA + 1, "actual": R.actual, "pred": R.good}, "actual"),
        ({"class": B.actual, "price": R.actual, "predicted_price": R.good}, "price"),
    ],
)
def test_the_likeliest_actual_column_is_suggested(columns, actual):
    suggestion = get_suggestion(columns)
    assert suggestion["actual"] == actual
    assert offby.compare(columns, **suggestion).to_dict()["columns"]["actual"] == actual


def test_a_table_without_predictions_has_no_suggestion():
    with pytest.raises(offby.InputError, match="Name one with actual=") as error:
        offby.compare({"team": list("aabb"), "city": list("xyxy")})
    assert error.value.suggestion is None


def test_an_actual_prefix_outweighs_a_word_for_errors():
    result = offby.compare({"actual_high_error": B.actual, "predicted_high_error": B.labels})
    assert result.value("predicted_high_error", "accuracy") == np.mean(B.actual == B.labels)


def test_a_numeric_label_beside_predictions_is_the_actual_column(tmp_path):
    (first := tmp_path / "a.csv").write_text("label,prediction\n16.4,15.4\n12.1,13.1\n")
    (second := tmp_path / "b.csv").write_text("label,prediction\n16.4,14.4\n12.1,14.1\n")
    assert offby.compare(first, [second]).value("b", "mae") == pytest.approx(2)


def test_the_suggestion_includes_the_callers_keywords():
    table = {"area": AREA, "price": R.actual, "prediction": R.good, "w": AREA}
    suggestion = get_suggestion(table, actual="price", weight="w", time=False)
    assert suggestion == {"actual": "price", "weight": "w", "time": False, "models": ["prediction"]}


def test_actual_long_and_positive_are_asked_at_once(tmp_path, capsys):
    pl.concat(
        pl.DataFrame({"variant": name, "status": CLASSES[B.actual], "probability": values})
        for name, values in {"a": B.good, "b": B.poor}.items()
    ).write_csv(path := tmp_path / "runs.csv")
    arguments = ["compare", str(path), "--format=json", "--metric", "auc"]
    question, output = run_suggested_command(arguments, capsys)
    assert "--actual status --long variant probability --positive leave" in question
    scores = {row["model"]: row["value"] for row in json.loads(output)["scores"]}
    assert scores["b"] == pytest.approx(sk.roc_auc_score(B.actual, B.poor))


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "--details"],
        ["explain", "--rows", "3"],
        ["check", "--mae", f"{np.abs(R.actual - R.good).mean():.3f}"],
        ["gate", "--champion", "area", "--challenger", "--pred, 'v2'", "--margin", "1%"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_each_command_prints_a_line_that_runs(tmp_path, capsys, arguments):
    table = pl.DataFrame({"area": AREA, '-price "$x"': R.actual, "--pred, 'v2'": R.good})
    table.write_csv(path := tmp_path / "my file.csv")
    question, _ = run_suggested_command([*arguments, str(path)], capsys)
    assert """--actual '-price "$x"'""" in question


def test_confusion_prints_a_line_that_runs(tmp_path, capsys):
    table = {"Partner": B.labels[::-1], "Churn": B.actual, "prediction": B.labels}
    pl.DataFrame(table).write_csv(path := tmp_path / "a.csv")
    _, output = run_suggested_command(["confusion", str(path), "--format", "json"], capsys)
    assert json.loads(output)["matrix"] == sk.confusion_matrix(B.actual, B.labels).tolist()


@pytest.mark.parametrize("classes", [list("HDA"), ["<=1", "a:b", "c"], [5, 6, 7]])
def test_suggested_class_columns_run(tmp_path, capsys, classes):
    indices = np.arange(90) % 3
    probabilities = 0.4 * np.eye(3)[indices] + 0.2
    table = dict(zip(["home", "tie", "guest"], probabilities.T, strict=True))
    table["actual"] = np.array(classes)[indices]
    pl.DataFrame(table).write_csv(path := tmp_path / "a.csv")
    arguments = ["compare", str(path), "--format=json", "--metric=log_loss"]
    _, output = run_suggested_command(arguments, capsys)
    assert json.loads(output)["scores"][0]["value"] == pytest.approx(-np.log(0.6))


def test_the_command_drops_a_model_that_long_replaces(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("id,model,y,p\n1,A,1,2\n1,B,1,3\n")
    question, _ = run_suggested_command(["compare", str(path), "--model", "p"], capsys)
    assert question.endswith("a.csv --long model p\n")


def test_the_rarer_label_is_suggested_as_positive():
    table = {"actual": CLASSES[B.actual], "predicted": CLASSES[B.labels]}
    assert get_suggestion(table)["positive"] == "leave"
    assert offby.compare(table, metrics="accuracy").models == ["predicted"]


def test_a_marker_that_exceeds_1_is_suggested_with_auc():
    data = generate_binary()
    marker = np.where(data.good == data.good.max(), 2.1, data.good)
    table = pl.DataFrame({"relapse": np.array(["no", "yes"])[data.actual], "marker": marker})
    result = offby.compare(table, **get_suggestion(table))
    assert result.value("marker", "auc") == pytest.approx(sk.roc_auc_score(data.actual, marker))
