"""scikit-learn's scorer names, in `score`, `compare`, `gate` and the command."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import offby
from offby.cli.main import main

LABEL_SCORERS = [
    f"{name}_{average}"
    for name in ("precision", "recall", "f1")
    for average in ("macro", "weighted", "micro")
] + ["accuracy", "balanced_accuracy", "matthews_corrcoef"]
RANKING_SCORERS = ["roc_auc_ovr", "roc_auc_ovr_weighted"]
ONE_VS_ONE_SCORERS = ["roc_auc_ovo", "roc_auc_ovo_weighted"]


def fit_classifier(class_count):
    """Return a fitted estimator, its features and text labels of unequal frequency."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 2))
    codes = np.digitize(features[:, 0] + rng.normal(size=300), [0.5, 1.5][: class_count - 1])
    y = np.array(["low", "mid", "high"])[codes]
    return LogisticRegression().fit(features, y), features, y


@pytest.mark.parametrize("class_count", [2, 3])
def test_score_and_compare_match_the_scorers(class_count):
    estimator, features, y = fit_classifier(class_count)
    probabilities = estimator.predict_proba(features)
    for names, predicted in [
        (LABEL_SCORERS, estimator.predict(features)),
        (LABEL_SCORERS + RANKING_SCORERS + ONE_VS_ONE_SCORERS, probabilities),
    ]:
        expected = {name: sk.get_scorer(name)(estimator, features, y) for name in names}
        assert offby.score(y, predicted, names) == pytest.approx(expected)
        tested = [name for name in names if class_count == 2 or name not in ONE_VS_ONE_SCORERS]
        result = offby.compare(y, {"A": predicted}, metrics=tested)
        for name in tested:
            assert result.value("A", name) == pytest.approx(expected[name]), name


def test_each_segment_is_scored_and_tested_as_if_alone():
    estimator, features, y = fit_classifier(3)
    models = {"A": estimator.predict_proba(features), "B": estimator.predict_proba(features + 0.5)}
    compare = partial(offby.compare, metrics=LABEL_SCORERS + RANKING_SCORERS, time=False)
    segments = np.arange(300) % 2
    result = compare(y, models, by=segments)
    for segment in 0, 1:
        rows = segments == segment
        alone = compare(y[rows], {name: values[rows] for name, values in models.items()})
        for column in "difference", "standard_error":
            actual = result.differences.filter(segment=segment)[column].to_list()
            assert actual == pytest.approx(alone.differences[column].to_list())


def test_the_sign_of_a_score_matches_its_name():
    estimator, features, y = fit_classifier(3)
    probabilities = estimator.predict_proba(features)
    negated = sk.get_scorer("neg_log_loss")(estimator, features, y)
    assert offby.score(y, probabilities, "neg_log_loss") == {"log_loss": pytest.approx(-negated)}
    result = offby.compare(y, {"A": probabilities}, metrics="neg_log_loss")
    assert result.scores.select("metric", "value").row(0) == ("log_loss", pytest.approx(-negated))
    assert result.value("A", "log_loss") == pytest.approx(-negated)
    assert result.value("A", "neg_log_loss") == pytest.approx(negated)


@pytest.mark.parametrize(
    "name", ["f1_macro", "f1_weighted", "roc_auc_ovr_weighted", "neg_log_loss"]
)
def test_gate_passes_only_the_better_model(name):
    estimator, features, y = fit_classifier(3)
    noisy_features = features + np.random.default_rng(1).normal(0, 4, features.shape)
    models = {
        "good": estimator.predict_proba(features),
        "bad": estimator.predict_proba(noisy_features),
    }
    gate = partial(offby.gate, y, models, metrics=name, margin="1%")
    assert gate(champion="bad", challenger="good").passed
    assert gate(champion="good", challenger="bad").status == "worse"


def test_the_command_takes_a_scorer_name(tmp_path, capsys):
    y, predicted = [0, 1, 1, 0, 0], [0, 1, 0, 0, 0]
    path = tmp_path / "labels.csv"
    pl.DataFrame({"actual": y, "predicted": predicted}).write_csv(path)
    assert main(["compare", str(path), "--metric", "f1_macro", "--format", "json"]) == 0
    [score] = json.loads(capsys.readouterr().out)["scores"]
    assert score["metric"] == "f1_macro"
    assert score["value"] == pytest.approx(sk.f1_score(y, predicted, average="macro"))


def test_averages_that_compare_rejects():
    estimator, features, y = fit_classifier(3)
    compare = partial(offby.compare, y, {"A": estimator.predict_proba(features)})
    with pytest.raises(offby.InputError, match="roc_auc_ovo has no test for 3 classes"):
        compare(metrics="roc_auc_ovo")
    with pytest.raises(offby.InputError, match="averages over all 3 classes"):
        compare(metrics="roc_auc_ovr_weighted", positive="high")


def test_columns_are_not_assumed_to_be_the_classes_from_zero():
    probabilities = np.array([[0.05, 0.9, 0.05], [0.05, 0.05, 0.9]] * 2)
    compare = partial(offby.compare, [0, 1, 0, 1], {"A": probabilities}, metrics="log_loss")
    with pytest.raises(offby.InputError, match="3 columns of probabilities for 2 classes"):
        compare()
    assert compare(labels=[-1, 0, 1]).value("A", "log_loss") == pytest.approx(-np.log(0.9))
