"""Probabilities of 0, tied probabilities and division by zero, against scikit-learn."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import offby

MAX_LOG_LOSS = 52 * math.log(2)


def get_findings(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


def make_zero_probabilities():
    """Return labels, and probabilities that are certain and wrong in the first two rows."""
    y = np.tile([1, 0], 100)
    probabilities = np.where(y == 1, 0.9, 0.1)
    probabilities[:2] = [0, 1]
    return y, probabilities


@pytest.mark.parametrize("weight", [None, np.arange(1.0, 201)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_log_loss_is_clipped_in_every_layout(weight, dtype):
    y, probabilities = make_zero_probabilities()
    probabilities = probabilities.astype(dtype)
    exact = probabilities.astype(float)
    expected = pytest.approx(sk.log_loss(y, exact, sample_weight=weight), rel=1e-12)
    for predicted in probabilities, probabilities.tolist(), np.c_[1 - exact, exact]:
        assert offby.log_loss(y, predicted, sample_weight=weight) == expected
        result = offby.compare(y, {"A": predicted}, weight=weight)
        assert result.value("A", "log_loss") == expected
        assert [finding["rows"] for finding in get_findings(result, "certain_and_wrong")] == [2]


def test_log_loss_is_clipped_below_epsilon_and_for_many_classes():
    assert offby.log_loss([1], [1e-300]) == pytest.approx(MAX_LOG_LOSS)
    assert offby.log_loss([0, 1, 2], np.eye(3)[[0, 1, 1]]) == pytest.approx(MAX_LOG_LOSS / 3)


@pytest.mark.parametrize("compile_mode", ["always", "never"])
def test_clipped_log_loss_has_segments_a_test_and_a_decomposition(configure, compile_mode):
    configure(compile=compile_mode)
    y, probabilities = make_zero_probabilities()
    models = {"A": probabilities, "B": np.full(200, 0.5)}
    result = offby.compare(y, models, by=np.arange(200) // 100, metrics="log_loss", time=False)
    scores = result.scores.filter(model="A", overall=False).sort("segment")["value"].to_list()
    expected = [sk.log_loss(y[rows], probabilities[rows]) for rows in np.split(np.arange(200), 2)]
    assert scores == pytest.approx(expected)
    losses = np.r_[MAX_LOG_LOSS, MAX_LOG_LOSS, np.full(198, -math.log(0.9))]
    standard_error = result.differences.filter(overall=True)["standard_error"].item()
    assert standard_error == pytest.approx(losses.std(ddof=1) / math.sqrt(200))
    parts = result.decomposition.filter(model="A").row(0, named=True)
    total = parts["miscalibration"] - parts["discrimination"] + parts["uncertainty"]
    assert total == pytest.approx(losses.mean())
    assert result.worst_rows.filter(model="A")["chance"].to_list()[:2] == [0, 0]


def test_one_zero_probability_does_not_lose_to_a_constant():
    y = np.tile([1, 0], 1000)
    forest = np.r_[0, np.where(y == 1, 0.9, 0.1)[1:]]
    result = offby.compare(y, {"forest": forest, "coin": np.full(2000, 0.5)}, time=False)
    assert result.to_dict()["verdicts"][0]["not_beaten"] == ["forest"]


def test_gate_replaces_a_champion_with_a_zero_probability():
    models = {"old": [0.0, 0.4] + [0.6, 0.4] * 49, "new": [0.9, 0.1] * 50}
    assert offby.gate([1, 0] * 50, models, champion="old", challenger="new", margin="1%").passed


def test_equal_vote_shares_rarely_have_a_winner():
    rng = np.random.default_rng(0)
    winner_count = 0
    for _ in range(60):
        logit = 3 * rng.normal(size=300)
        y = rng.random(300) < 1 / (1 + np.exp(-logit))
        votes = rng.binomial(100, 1 / (1 + np.exp(-logit - 0.5 * rng.normal(size=(2, 300)))))
        result = offby.compare(y, {"A": votes[0] / 100, "B": votes[1] / 100}, metrics="log_loss")
        winner_count += len(result.to_dict()["verdicts"][0]["not_beaten"]) == 1
    assert winner_count <= 7  # exceeded with probability 1% at a true rate of 5%


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_ties_do_not_depend_on_column_order(order):
    classes = np.array(["cat", "dog", "eel"])
    probabilities = np.array([[0.4, 0.4, 0.2], [0.2, 0.4, 0.4], [0.4, 0.2, 0.4], [0.2, 0.2, 0.6]])
    y = classes[probabilities.argmax(axis=1)]
    columns = {f"p_knn_{classes[index]}": probabilities[:, index] for index in order}
    table = pl.DataFrame({"actual": y} | columns)
    assert offby.compare(table, metrics="accuracy").scores["value"].to_list() == [1]
    models = {"A": probabilities[:, order]}
    result = offby.compare(
        y, models, labels=classes[[*order]], metrics="accuracy", kind="probability"
    )
    assert result.value("A", "accuracy") == 1


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("churn", "stay"), ("Yes", "no")])
@pytest.mark.parametrize("positive_index", [0, 1])
def test_one_column_at_one_half_equals_two_columns(classes, positive_index):
    both = np.array([[0.5, 0.5], [0.5, 0.5], [0.8, 0.2], [0.1, 0.9]])
    y = np.array(classes)[both.argmax(axis=1)]
    options = {"positive": classes[positive_index], "metrics": ["accuracy", "brier"]}
    for predicted in both, both[:, positive_index]:
        assert offby.compare(y, {"A": predicted}, **options).value("A", "accuracy") == 1
        inclusive = offby.compare(y, {"A": predicted}, threshold=0.5, **options)
        assert inclusive.value("A", "accuracy") == (0.5 if positive_index else 1)


@pytest.mark.parametrize(
    ("function", "y", "predicted"),
    [
        (offby.precision, [0, 1], [0, 0]),
        (offby.recall, [0, 0], [0, 1]),
        (offby.f1, [0, 0], [0, 0]),
        (offby.mcc, [0, 1], [1, 1]),
        (offby.mcc, [0, 0], [0, 1]),
        (offby.average_precision, [0, 0], [0.2, 0.7]),
    ],
)
def test_zero_division_gives_zero_and_says_so(function, y, predicted):
    with pytest.warns(offby.UndefinedMetricWarning, match="counts as 0"):
        assert function(y, predicted) == 0
    result = offby.compare(y, {"A": predicted}, metrics=function.__name__)
    assert result.value("A", function.__name__) == 0
    assert [finding["models"] for finding in get_findings(result, "undefined")] == [["A"]]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_a_constant_model_ranks_last_and_is_tested():
    y = list("a" * 80 + "b" * 10 + "c" * 10)
    models = {"constant": ["a"] * 100, "useful": list("a" * 70 + "bc" * 4 + "dd") + y[80:]}
    result = offby.compare(y, models, metrics="precision,recall,f1,mcc", time=False)
    for model, predicted in models.items():
        *expected, _ = sk.precision_recall_fscore_support(y, predicted, average="macro")
        expected.append(sk.matthews_corrcoef(y, predicted))
        assert result.scores.filter(model=model)["value"].to_list() == pytest.approx(expected)
    assert (result.differences["standard_error"].to_numpy() > 0).all()
    assert result.differences.filter(metric="mcc")["p_value"].item() < 0.001
    precision, recall, mcc = get_findings(result, "undefined")
    assert (precision["models"], precision["labels"]) == (["constant"], ["b", "c"])
    assert (recall["models"], recall["labels"]) == (["useful"], ["d"])
    assert mcc["models"] == ["constant"]


def test_zero_division_in_a_segment_names_it():
    y = [1, 0, 1, 0, 0, 0]
    result = offby.compare(y, {"A": [1, 0, 0, 0, 1, 0]}, by=list("zzzzaa"), metrics="recall")
    [finding] = get_findings(result, "undefined")
    assert finding["segments"] == 1
    assert "(segment a)" in finding.message


@pytest.mark.parametrize("metric", ["precision", "recall", "f1", "mcc"])
def test_gate_does_not_pass_without_a_positive_row(metric):
    models = {"old": [0] * 490 + [1] * 10, "new": [0] * 500}
    options = {"champion": "old", "challenger": "new", "margin": 0.1, "metrics": metric}
    assert offby.gate([0] * 500, models, **options).status == "undefined"


def test_threshold_tuning_never_selects_an_undefined_score():
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import TunedThresholdClassifierCV

    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 2))
    y = (2 * features[:, 0] + rng.normal(size=200) > 0.8).astype(int)

    def tune_threshold(function):
        scorer = sk.make_scorer(function)
        search = TunedThresholdClassifierCV(
            LogisticRegression(), scoring=scorer, thresholds=15, cv=2
        )
        return search.fit(features, y).best_threshold_

    with pytest.warns(offby.UndefinedMetricWarning):
        assert tune_threshold(offby.mcc) == tune_threshold(sk.matthews_corrcoef)
