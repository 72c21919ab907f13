"""The metrics of classifiers, against scikit-learn, pROC and exact arithmetic."""

import json
import math
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import offby
from offby.metrics.classifiers import OF_CLASSES

OF_LABELS = ["accuracy", "balanced_accuracy", "precision", "recall", "f1", "kappa", "mcc"]
OF_CHANCES = ["log_loss", "brier", "auc", "average_precision"]


def reference(y, p, w):
    """scikit-learn's scores, from a column of chances for each class."""
    two, labels = p.shape[1] == 2, p.argmax(axis=1)
    by_class = {"average": "binary" if two else "macro", "zero_division": 0}
    targets, scores = (y, p[:, 1]) if two else (np.eye(p.shape[1])[y], p)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {
            "accuracy": sk.accuracy_score(y, labels, sample_weight=w),
            "balanced_accuracy": sk.balanced_accuracy_score(y, labels, sample_weight=w),
            "precision": sk.precision_score(y, labels, sample_weight=w, **by_class),
            "recall": sk.recall_score(y, labels, sample_weight=w, **by_class),
            "f1": sk.f1_score(y, labels, sample_weight=w, **by_class),
            "kappa": sk.cohen_kappa_score(y, labels, sample_weight=w),
            "mcc": sk.matthews_corrcoef(y, labels, sample_weight=w),
            "log_loss": sk.log_loss(y, p, sample_weight=w),
            "brier": sk.brier_score_loss(y, scores, sample_weight=w),
            "auc": sk.roc_auc_score(targets, scores, sample_weight=w),
            "average_precision": sk.average_precision_score(targets, scores, sample_weight=w),
        }


def draw(rng, rows, classes, tied=True):
    y = np.append(np.arange(classes), rng.integers(0, classes, rows - classes))
    odds = rng.integers(1, 4, (rows, classes)) if tied else rng.uniform(1, 4, (rows, classes))
    odds = odds + 1.5 * np.eye(classes)[y] * rng.integers(0, 2, (rows, 1))
    return y, odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.filterwarnings("ignore::offby.UndefinedMetricWarning")
@given(st.integers(0, 10**6), st.integers(6, 80), st.integers(2, 5), st.booleans())
def test_functions_and_compare_match_scikit_learn(seed, rows, classes, weighted):
    rng = np.random.default_rng(seed)
    (y, p), w = draw(rng, rows, classes), rng.uniform(0.1, 3, rows) if weighted else None
    wanted = pytest.approx(reference(y, p, w), abs=1e-12, nan_ok=True)
    found = {n: getattr(offby, n)(y, p.argmax(axis=1), sample_weight=w) for n in OF_LABELS}
    assert found | {n: getattr(offby, n)(y, p, sample_weight=w) for n in OF_CHANCES} == wanted
    assert offby.score(y, p, OF_LABELS + OF_CHANCES, sample_weight=w) == wanted
    result = offby.compare(y, {"A": p}, metrics=OF_LABELS + OF_CHANCES, weight=w)
    assert {name: result.value("A", name) for name in OF_LABELS + OF_CHANCES} == wanted


@pytest.mark.parametrize("classes", [2, 3])
def test_each_segment_is_scored_and_tested_as_if_alone(classes):
    rng = np.random.default_rng(0)
    (y, a), w, by = draw(rng, 600, classes), rng.uniform(1, 2, 600), np.arange(600) % 3
    b, names = rng.permuted(a, axis=1), OF_LABELS + OF_CHANCES
    compare = partial(offby.compare, metrics=names, time=False)
    whole = compare(y, {"A": a, "B": b}, weight=w, by=by)
    for segment, rows in [(None, by >= 0), *((n, by == n) for n in range(3))]:
        alone = compare(y[rows], {"A": a[rows], "B": b[rows]}, weight=w[rows])
        chosen = pl.col("segment").eq_missing(segment)
        for table, columns in ("scores", ["value", "low"]), ("differences", ["p_value", "high"]):
            found = getattr(whole, table).filter(chosen)[columns].to_numpy()
            np.testing.assert_allclose(found, getattr(alone, table)[columns].to_numpy(), 1e-7)
        scores = alone.scores.filter(model="A")
        wanted = reference(y[rows], a[rows], w[rows])
        assert dict(zip(scores["metric"], scores["value"], strict=True)) == pytest.approx(wanted)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_long_inputs(tied, share):
    rng = np.random.default_rng(0)
    y = rng.random(300_000) < share
    p = (rng.random(300_000) + 0.3 * y + 0.1) / 1.5
    p = p.round(2) if tied else p
    assert offby.auc(y, p) == pytest.approx(sk.roc_auc_score(y, p), abs=1e-12)
    assert offby.log_loss(y * 1.0, p) == pytest.approx(sk.log_loss(y, p), rel=1e-12)
    assert offby.compare(y, p).value("model", "auc") == pytest.approx(offby.auc(y, p), abs=1e-10)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", None])
def test_other_averages(average):
    y, p = draw(np.random.default_rng(0), 60, 3)
    for ours, theirs in (offby.f1, sk.f1_score), (offby.precision, sk.precision_score):
        labels = p.argmax(axis=1)
        assert ours(y, labels, average=average) == pytest.approx(theirs(y, labels, average=average))


@pytest.mark.parametrize("metric", OF_CLASSES, ids=lambda metric: metric.name)
def test_make_scorer(metric):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 2))
    y = (x[:, 0] + rng.normal(size=120) > 0) * 1
    method = "predict" if metric.takes == "label" else "predict_proba"
    scorer = sk.make_scorer(getattr(offby, metric.name), response_method=method)
    model, folds = LogisticRegression(), [(np.arange(60), np.arange(60, 120))]
    (found,) = cross_val_score(model, x, y, scoring=scorer, cv=folds)
    chances = model.fit(x[:60], y[:60]).predict_proba(x[60:])
    assert found == pytest.approx(reference(y[60:], chances, None)[metric.name])


def test_text_labels_and_their_positive_class():
    y, p = ["spam", "ham", "spam", "ham"], [0.9, 0.4, 0.3, 0.1]
    assert offby.auc(y, p, pos_label="spam") == 0.75 and offby.auc(y, p, pos_label="ham") == 0.25
    assert offby.auc(pd.Series(["Yes", "No", "Yes", "No"]), p) == 0.75
    assert offby.recall(y, ["spam", "ham", "ham", "ham"], pos_label="spam") == 0.5
    both = np.column_stack([p, np.subtract(1, p)])
    assert offby.auc(y, both, labels=["spam", "ham"]) == 0.75 and offby.auc(y, both) == 0.25
    assert offby.brier(y, pd.DataFrame(both, columns=["p_spam", "p_ham"])) == pytest.approx(
        0.67 / 4
    )


def test_undefined_scores_and_missing_rows():
    for function, p in (offby.auc, [0.2, 0.3]), (offby.kappa, [0, 0]):
        with pytest.warns(offby.UndefinedMetricWarning):
            assert math.isnan(function([0, 0], p))
    with pytest.raises(offby.InputError, match="Row 2 has no label or no prediction"):
        offby.brier([1, 0], [0.5, np.nan])
    assert offby.brier([1, 0, None], [0.5, np.nan, 0.1], missing="drop") == 0.25
    assert offby.accuracy(["a", "b", "a"], ["a", None, "b"], missing="drop") == 0.5


@pytest.fixture(scope="module")
def published(real_data):
    return json.loads((real_data / "expected_distributions.json").read_text())


def test_delong_on_asah(real_data, published):
    proc = published["delong"]["computed"]["R pROC 1.19.0.1"]
    markers = ["wfns", "s100b", "ndka"]
    result = offby.compare(real_data / "asah.csv", markers, actual="poor", metrics="auc,gini")
    for model, own in proc["auc"].items():
        assert result.value(model, "auc") == pytest.approx(own["auc"], rel=1e-12)
        assert result.value(model, "gini") == pytest.approx(2 * own["auc"] - 1, rel=1e-12)
    for test in proc["tests"]:
        for row in result.differences.filter(model=test["a"], other=test["b"]).to_dicts():
            assert row["difference"] / row["standard_error"] == pytest.approx(test["z"], rel=0.015)


def test_two_class_probabilities(real_data, published):
    wanted = published["probabilities_binary"]["computed"]["scikit-learn 1.9.1"]
    path = real_data / "two_class_probabilities.csv"
    for models, keywords in (None, {"positive": "Class1"}), ({"model": "Class1"}, {}):
        result = offby.compare(path, models, metrics=list(wanted), **keywords)
        assert {name: result.value("model", name) for name in wanted} == pytest.approx(wanted)


def test_hpc_probabilities(real_data, published):
    wanted = published["probabilities_multiclass"]["computed"]["scikit-learn 1.9.1"]
    result = offby.compare(real_data / "hpc_probabilities.csv")
    assert result.value("model", "auc") == pytest.approx(wanted["auc_ovr_macro"], rel=1e-12)
    assert result.value("model", "brier") == pytest.approx(wanted["brier_sum_over_classes"])
    assert result.value("model", "log_loss") == pytest.approx(wanted["log_loss"], 1e-12)
    assert "row order" not in result.to_dict()["method"]  # sorted by class within each fold


@pytest.mark.parametrize(
    ("y", "p"),
    [
        ([0, 1], [0.5, 1.5]),
        ([0, 1], [-0.5, 0.5]),
        ([0, 1, 2], [0.5, 0.5, 0.5]),
        ([0.5, 1], [0.5, 0.5]),
        ([np.nan, 1], [0.5, 0.5]),
    ],
)
def test_log_loss_of_arrays_is_checked(y, p):
    with pytest.raises(offby.InputError):
        offby.log_loss(np.array(y), np.array(p))
