"""Labels and chances through every way in, and what is refused."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import offby
from offby.cli.main import main
from offby.comparison import first_passes

ANIMALS = ["cat", "dog", "fox"]


def animals(rows=300, names=ANIMALS):
    rng = np.random.default_rng(0)
    y = rng.integers(0, len(names), rows)
    chances = {
        model: rng.dirichlet([2] * len(names), rows) * (1 - skill) + skill * np.eye(len(names))[y]
        for model, skill in (("gbm", 0.2), ("glm", 0.1))
    }
    return np.array(names)[y], chances


def wide(y, chances, form="p_{model}_{label}", names=ANIMALS):
    columns = {
        form.format(model=model, label=label): p[:, at]
        for model, p in chances.items()
        for at, label in enumerate(names)
    }
    return pl.DataFrame({"id": np.arange(len(y)), "actual": y} | columns)


def stream(frame, rows):
    batches = frame.to_arrow().to_batches(rows)
    return pa.RecordBatchReader.from_batches(batches[0].schema, batches)


def assert_same(found, wanted):
    assert found.models == wanted.models and found.to_dict()["kind"] == wanted.to_dict()["kind"]
    for table, columns in ("scores", ["value", "low"]), ("differences", ["p_value"]):
        numbers = (getattr(own, table)[columns].to_numpy() for own in (found, wanted))
        np.testing.assert_allclose(*numbers, rtol=1e-8)


@pytest.mark.parametrize("names", [ANIMALS, ["high", "low"], [0, 1], [1, 2, 3], [False, True]])
def test_a_column_for_each_class_in_every_shape(names, tmp_path):
    y, chances = animals(names=names)
    wanted, table = offby.compare(y, chances), wide(y, chances, names=names)
    assert wanted.value("gbm", "log_loss") == pytest.approx(sk.log_loss(y, chances["gbm"]))
    table.write_csv(tmp_path / "wide.csv")
    table.write_parquet(tmp_path / "wide.parquet")
    parts = {m: wide(y, {m: p}, ".pred_{label}", names) for m, p in chances.items()}
    for model, part in parts.items():
        part.reverse().write_csv(tmp_path / f"{model}.csv")
    long = pl.concat([part.with_columns(model=pl.lit(m)) for m, part in parts.items()])
    mapping = {m: {label: f"p_{m}_{label}" for label in names[::-1]} for m in chances}
    frames = {m: pd.DataFrame(p, columns=names).iloc[:, ::-1] for m, p in chances.items()}
    on_dask = dd.from_pandas(table.to_pandas(), npartitions=3)
    for data, models, keywords in [
        (table, None, {}),
        (table.to_pandas(), ["gbm", "glm"], {}),
        (table, table.columns[2:], {}),
        (table, mapping, {}),
        (table, {m: list(own.values()) for m, own in mapping.items()}, {}),
        (table["id", "actual"], chances, {}),
        (wide(y, chances, "{label} ({model})", names).lazy(), {"gbm": "gbm", "glm": "glm"}, {}),
        (tmp_path / "wide.csv", None, {}),
        (tmp_path / "wide.parquet", None, {}),
        (stream(table, 70), None, {}),
        (on_dask, None, {}),
        (on_dask, mapping, {}),
        (table["id", "actual"], {m: tmp_path / f"{m}.csv" for m in chances}, {}),
        (long, None, {"long": ("model", ".pred")}),
        (pd.Series(y), frames, {}),
        (y.tolist(), {m: p.tolist() for m, p in chances.items()}, {}),
        (y, {m: p[:, ::-1] for m, p in chances.items()}, {"labels": names[::-1]}),
    ]:
        assert_same(offby.compare(data, models, **keywords), wanted)


@pytest.mark.parametrize("as_labels", [False, True])
@pytest.mark.parametrize("names", [[0, 1], ["no", "yes"], [False, True]])
def test_one_column_in_every_shape(names, as_labels, tmp_path):
    y, chances = animals(names=names)
    columns = {
        m: np.array(names)[p.argmax(1)] if as_labels else p[:, 1] for m, p in chances.items()
    }
    site = np.arange(300) % 3
    table = pl.DataFrame({"id": np.arange(300), "site": site, "actual": y} | columns)
    wanted = offby.compare(y, columns, by=site)
    assert wanted.to_dict()["kind"] == ("label" if as_labels else "probability")
    assert wanted.to_dict()["positive"] == names[1]
    table.write_csv(tmp_path / "wide.csv")
    table.write_excel(tmp_path / "wide.xlsx")
    long = table.unpivot(["gbm", "glm"], index=["id", "site", "actual"])
    apart = {m: table.select("id", prediction=m).reverse() for m in columns}
    for data, models, keywords in [
        (table, None, {}),
        (table["site", "actual"], columns, {}),
        (tmp_path / "wide.csv", None, {}),
        (tmp_path / "wide.xlsx", None, {}),
        (stream(table, 70), None, {}),
        (dd.from_pandas(table.to_pandas(), npartitions=3), None, {}),
        (long, None, {"long": ("variable", "value")}),
        (table["id", "site", "actual"], apart, {}),
    ]:
        assert_same(offby.compare(data, models, by="site", **keywords), wanted)


def test_a_column_named_after_one_class_is_its_chance():
    y, chances = animals(names=["high", "low"])
    table = wide(y, chances, names=["high", "low"])
    wanted = offby.compare(y, chances).scores["value"].to_list()
    for dropped in ["p_gbm_low", "p_glm_low"], ["p_gbm_high", "p_glm_low"]:
        assert offby.compare(table.drop(dropped)).scores["value"].to_list() == pytest.approx(wanted)
    table = table.drop("p_gbm_low", "p_glm_low")
    assert "the positive one is 'high'" in offby.compare(table).notes[0]
    assert offby.gate(table, champion="glm", challenger="gbm", margin="1%").passed


def test_labels_beside_their_chances_are_no_second_model():
    y, chances = animals(names=[0, 1])
    p = chances["gbm"][:, 1]
    table = {"y_true": y, "y_pred": (p > 0.5) * 1, "y_prob": p, "age": np.arange(300) % 60 + 18}
    assert offby.compare(table).models == offby.compare(table, metrics="auc").models == ["y_prob"]


def test_the_whole_table_decides_the_kind(tmp_path):
    y = np.append(np.arange(30_000) % 2, 2)
    table = pl.DataFrame({"actual": y, "A": 0.2 + y / 4})
    table.write_csv(tmp_path / "claims.csv")
    for data in table, tmp_path / "claims.csv", stream(table, 5000):
        assert offby.compare(data).to_dict()["kind"] == "number"
    binary = table.head(30_000)
    assert offby.compare(binary).to_dict()["kind"] == "probability"
    assert offby.compare(binary, kind="number").value("A", "mae") == pytest.approx(0.375)
    assert offby.compare(binary, metrics="mae").to_dict()["kind"] == "number"
    beyond = offby.compare(binary.with_columns(B=pl.col("A") * 2.5))
    assert beyond.to_dict()["kind"] == "number" and "B predicts 1.125" in beyond.notes[0]


def test_a_threshold_makes_labels():
    y, p = ["spam", "ham", "spam", "ham"], [0.9, 0.4, 0.3, 0.1]
    values = [
        offby.compare(y, {"A": p}, positive="spam", threshold=own, metrics="recall").value(
            "A", "recall"
        )
        for own in (None, 0.3)
    ]
    assert values == [0.5, 1]
    both = offby.compare(y, {"A": p}, positive="spam", threshold=0.3)
    assert both.value("A", "accuracy") == both.value("A", "auc") == 0.75


def test_rows_that_a_model_lacks_are_dropped_for_all():
    y, chances = animals()
    chances["glm"][[3, 9], 1] = np.nan
    result = offby.compare([None, *y[1:]], chances)
    kept = np.delete(np.arange(300), [0, 3, 9])
    assert_same(result, offby.compare(y[kept], {m: p[kept] for m, p in chances.items()}))
    assert result.findings[0].message.endswith("glm lacks 2 and 1 has no actual label.")


@pytest.mark.parametrize("by", [None, "site"])
@pytest.mark.parametrize("scores", ["chances", "nearly certain", "quantities"])
def test_beyond_memory_ranks_come_from_bins(scores, by, monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.gamma(1, size=200_000) if scores == "quantities" else rng.random(200_000) < 0.3
    a, b = (y - 0.5 + rng.normal(size=(2, 200_000))) * (7 if scores == "nearly certain" else 1)
    table = pl.DataFrame({"site": rng.integers(0, 3, 200_000), "y": y * 1, "A": a, "B": b})
    table = table.with_columns(A=1 / (1 + np.exp(-a)), B=1 / (1 + np.exp(-b)))
    keywords = {
        "metrics": "gini" if scores == "quantities" else "auc,gini",
        "by": by,
        "time": False,
    }
    exact = offby.compare(table, ["A", "B"], **keywords)
    assert "bins" not in str(exact)
    monkeypatch.setattr(first_passes, "_RANKED_VALUES", 10_000)
    for data in stream(table, 60_000), dd.from_pandas(table.to_pandas(), npartitions=3):
        binned = offby.compare(data, ["A", "B"], **keywords)
        assert "from bins of the scores, to within 0.0001" in " ".join(str(binned).split())
        assert (binned.scores["value"] - exact.scores["value"]).abs().max() < 1e-5
        errors = [own.differences["standard_error"].to_list() for own in (binned, exact)]
        assert errors[0] == pytest.approx(errors[1], rel=1e-3)


@pytest.mark.parametrize(
    ("y", "p", "keywords", "message"),
    [
        (
            [0, 1],
            [0.2, 1.5],
            {"kind": "probability"},
            r"row 2 of 'A'.* is 1.5. A chance lies from 0",
        ),
        ([0, 1], [20, 80], {"metrics": "brier"}, "Divide percentages by 100"),
        ([0, 1], [0.2, np.inf], {"metrics": "auc"}, "is inf"),
        ([0, 1], [[0.2, 0.8], [0.7, 0.7]], {}, r"row 2 of 'A'.* add up to 1.4"),
        (["a", "c"], {"a": [0.5, 0.5], "b": [0.5, 0.5]}, {}, "'c', which is not among the classes"),
        (["a", "c"], [[0.5, 0.5]] * 2, {"labels": ["a", "b"]}, "'c', which is not among"),
        (["a", "b", "c"], [[0.5, 0.5]] * 3, {}, "2 columns of probabilities for 3 classes"),
        (["a", "b", "c"], [0.1, 0.2, 0.3], {"positive": "a"}, "suits only two"),
        (["a", "b"], [0.1, 0.2], {}, "nothing tells whether that is 'a' or 'b'.*positive="),
        (["a", "b"], ["a", "a"], {}, "f1 needs the positive class"),
        ([1, 2], [0.1, 0.2], {"metrics": "auc"}, "nothing tells whether that is 1 or 2"),
        (["a", "b"], [0.1, 0.2], {"positive": "z"}, "'z' is not among the classes"),
        ([[1, 0], [1, 1]], [[1, 0], [0, 1]], {"metrics": "f1"}, "several at once"),
        ([["a"], ["a", "b"]], ["a", "b"], {"kind": "label"}, "one label per row"),
        (["a", "b"], ["a", "b"], {"metrics": "auc"}, "no probabilities to score"),
        (["a", "b"], [0, 2], {"kind": "label"}, "different kinds"),
        ([0, 1], [0.1, 0.2], {"metrics": "auc,rmse"}, "auc is for classifiers, and rmse"),
        ([0, 1], [0.1, 0.2], {"kind": "chance"}, "kind must be"),
        ([0, 1], [0.1, 0.2], {"threshold": "half"}, "threshold must be a number"),
        ([0.5, 1.5], [0.1, 0.2], {"metrics": "auc"}, "continuous value"),
    ],
)
def test_bad_input(y, p, keywords, message):
    with pytest.raises(offby.InputError, match=message):
        offby.compare(y, {"A": p}, **keywords)


def test_the_command(tmp_path, capsys):
    (path := tmp_path / "spam.csv").write_text("actual,A\nspam,0.9\nham,0.4\nspam,0.3\nham,0.1\n")
    assert main(["compare", str(path)]) == 2
    assert "--positive" in capsys.readouterr().err
    options = "--positive spam --threshold 0.3 --kind probability --label ham --label spam"
    assert main(["compare", str(path), "--format", "json", *options.split()]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["kind"], found["positive"], found["threshold"]) == ("probability", "spam", 0.3)
    assert {score["metric"]: score["value"] for score in found["scores"]}["f1"] == pytest.approx(
        0.8
    )
