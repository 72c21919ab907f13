"""Intervals, tests, findings and the gate for classifiers."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

import offby
from benchmarks import calibration, rates

AVERAGED = [
    "precision_macro",
    "precision_weighted",
    "recall_macro",
    "f1_macro",
    "f1_weighted",
    "roc_auc_ovr_weighted",
]
TESTED = "accuracy,balanced_accuracy,precision,recall,f1,kappa,mcc,log_loss,brier,auc,gini"


def models(rows=400, seed=0, share=0.4, noises=(1.0, 1.0)):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share) * 1
    odds = (np.exp(2 * y - 1 + noise * rng.normal(size=rows)) for noise in noises)
    return y, {name: own / (1 + own) for name, own in zip("AB", odds, strict=True)}


def kinds(result):
    return [finding.kind for finding in result.findings]


@pytest.mark.parametrize("both", [0, 5, 200])
@pytest.mark.parametrize(
    ("only_a", "only_b"), [(1, 0), (5, 0), (6, 0), (9, 1), (8, 2), (4, 4), (30, 15)]
)
def test_accuracy_has_the_exact_mcnemar_test(only_a, only_b, both):
    a, b = ([1] * (both + 1) + [first] * only_a + [1 - first] * only_b for first in (1, 0))
    found = offby.compare([1] * len(a), {"A": a, "B": b}, metrics="accuracy", time=False)
    (row,) = found.differences.to_dicts()
    assert row["p_value"] == pytest.approx(mcnemar([[both, only_a], [only_b, 0]]).pvalue)
    assert (row["low"] > 0) == (row["p_value"] < 0.05) and row["low"] < row["difference"]


@pytest.mark.parametrize("right", [0, 3, 39, 40])
def test_accuracy_has_about_wilsons_interval(right):
    y = np.arange(40) % 2
    p = np.where(np.arange(40) < right, y, 1 - y)
    row = offby.compare(y, p, metrics="accuracy", time=False).scores.row(0, named=True)
    wilson = proportion_confint(right, 40, method="wilson")
    assert [row["low"], row["high"]] == pytest.approx(wilson, abs=0.01)


@pytest.mark.parametrize("cluster", [None, np.arange(60) // 3])
def test_a_perfect_score_has_an_interval(cluster):
    y = np.arange(60) % 5 == 0
    chances = {"A": 0.1 + 0.8 * y, "B": 0.2 + 0.6 * y}
    result = offby.compare(
        y, chances, metrics=TESTED.replace("log_loss,brier,", ""), cluster=cluster
    )
    assert (result.scores["low"] < 0.95).all() and (result.scores["high"] == 1).all()
    assert (result.differences["low"] < 0).all() and (result.differences["p_value"] > 0.99).all()
    certain = offby.compare(y, y * 1.0, kind="probability").scores
    assert certain["high"].to_list()[0] is None and certain["high"][1] > 0.01


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("metrics", [TESTED, AVERAGED], ids=["plain", "averaged"])
def test_standard_errors_match_the_jackknife(classes, metrics):
    rng = np.random.default_rng(1)
    y, w = rng.integers(0, classes, 150), rng.uniform(1, 2, 150)
    a, b = (rng.dirichlet([2] * classes, 150) * 0.8 + 0.2 * np.eye(classes)[y] for _ in "ab")
    left = [np.delete(np.arange(150), row) for row in range(150)]
    scores = [
        [list(offby.score(y[r], p[r], metrics, sample_weight=w[r]).values()) for r in left]
        for p in (a, b)
    ]
    wanted = np.subtract(*scores).std(axis=0) * math.sqrt(149)
    found = offby.compare(y, {"A": a, "B": b}, metrics=metrics, weight=w, time=False).differences
    assert found["standard_error"].to_list() == pytest.approx(wanted, rel=0.02)


def test_gini_of_quantities_has_the_same_test():
    rng = np.random.default_rng(2)
    y = rng.gamma(2, size=200) * (rng.random(200) < 0.7)
    a, b = (y + rng.normal(0, 2, (2, 200))).round(1)
    left = [np.delete(np.arange(200), row) for row in range(200)]
    gaps = [offby.gini(y[r], a[r]) - offby.gini(y[r], b[r]) for r in left]
    row = offby.compare(y, {"A": a, "B": b}, metrics="gini").differences.row(0, named=True)
    assert row["difference"] == pytest.approx(offby.gini(y, a) - offby.gini(y, b))
    assert row["standard_error"] == pytest.approx(np.std(gaps) * math.sqrt(199), rel=0.02)
    gate = {"champion": "A", "challenger": "B", "margin": 0.01, "metrics": "gini"}
    assert offby.gate(y, {"A": a, "B": y + rng.normal(0, 0.3, 200)}, **gate).passed
    assert offby.gate(y, {"A": a, "B": rng.normal(1, 1, 200)}, **gate).status == "worse"


def test_copies_of_a_patient_add_no_certainty():
    y, chances = models(200)
    once = offby.compare(y, chances, metrics=TESTED).differences["standard_error"]
    row = np.arange(2000) % 200
    copied = {name: p[row] for name, p in chances.items()}
    again = offby.compare(y[row], copied, metrics=TESTED, cluster=row).differences
    assert again["standard_error"].to_list() == pytest.approx(once.to_list(), rel=1e-6)


def test_a_mean_over_segments_and_a_bootstrap():
    y, chances = models(900, noises=(1, 2))
    by = np.arange(900) % 3
    result = offby.compare(y, chances, metrics="auc,f1", by=by, average="groups")
    mean = np.mean([offby.auc(y[by == n], chances["A"][by == n]) for n in range(3)])
    assert result.value("A", "auc") == pytest.approx(mean)
    assert result.to_dict()["verdicts"][0]["not_beaten"] == ["A"]
    plain, drawn = (
        offby.compare(y, chances, metrics="auc,f1", interval=own).differences["low"].to_list()
        for own in ("analytic", "bootstrap")
    )
    assert drawn == pytest.approx(plain, rel=0.05) and drawn != plain


@pytest.mark.parametrize("name", list(calibration.CLASSIFIERS)[:4])
def test_few_false_winners(name):
    # A short run: three standard errors above 7%.
    assert max(rates.measure_classifier_rates(calibration.CLASSIFIERS[name], 60)) <= 0.17


def test_one_class_leaves_auc_undefined():
    result = offby.compare([1, 1, 1], {"A": [0.5, 0.25, 0.5]})
    assert math.isnan(result.value("A", "auc")) and kinds(result) == ["undefined"]
    assert result.value("A", "log_loss") == pytest.approx(4 / 3 * math.log(2))


def test_chances_of_the_other_class():
    def fires(seed, turn):
        y, chances = models(60, seed)
        return "other_class" in kinds(offby.compare(y, turn(chances["A"]), interval="none"))

    seeds = range(60)
    assert all(fires(seed, lambda p: 1 - p) for seed in seeds)
    assert not any(fires(seed, lambda p: p) for seed in seeds)
    assert sum(fires(seed, lambda p: p[::-1]) for seed in seeds) <= 2  # no skill at all


def test_columns_in_the_wrong_order():
    y = np.arange(300) % 3
    chances = np.random.default_rng(0).dirichlet([3, 3, 3], 300) * 0.6 + 0.4 * np.eye(3)[y]
    (finding,) = offby.compare(y, chances[:, [0, 2, 1]]).findings
    assert (finding.kind, finding["labels"]) == ("other_class", [1, 2])


def test_the_gate_has_the_first_metric_of_the_kind():
    y, chances = models(2000, noises=(2, 1))
    labels = {name: (p > 0.5) * 1 for name, p in chances.items()}
    for predicted, metric in (chances, "log_loss"), (labels, "accuracy"):
        gate = offby.gate(y, predicted, champion="A", challenger="B", margin="1%")
        assert gate.passed and gate.checks[0].metric == metric
        assert offby.gate(y, predicted, champion="B", challenger="A", margin="1%").status == "worse"
        with pytest.raises(offby.InputError, match="which metric the margin is in"):
            offby.gate(y, predicted, champion="A", challenger="B", margin=0.01)


@pytest.mark.parametrize(
    ("constant", "metric"), [(0, "accuracy"), (0.02, "brier"), (0.02, "accuracy")]
)
def test_a_constant_classifier_has_no_skill(constant, metric):
    rng = np.random.default_rng(0)
    y, chances = (rng.random(2000) < 0.02) * 1, rng.uniform(0.01, 0.03, 2000)
    chances[0] = 0.6
    both = {"A": chances if constant else chances.round(), "B": np.full(2000, constant)}
    gate = offby.gate(y, both, champion="A", challenger="B", margin="5%", metrics=metric)
    assert gate.status == "no_skill"


def test_whole_numbers_that_could_be_classes():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    both = {"A": np.where(rng.random(300) < 0.6, y, 2 - y), "B": np.ones(300, int)}
    result = offby.compare(y, both)
    assert result.to_dict()["kind"] == "number" and "could be classes" in result.notes[0]
    assert result.value("B", "accuracy") == pytest.approx(np.mean(y == 1))
    right = [(both[name] == y) for name in "AB"]
    exact = stats.binomtest(int((right[0] > right[1]).sum()), int((right[0] != right[1]).sum()))
    assert result.differences.filter(metric="accuracy")["p_value"][0] == pytest.approx(exact.pvalue)
    pair = {"champion": "A", "challenger": "B", "margin": "1%"}
    with pytest.raises(offby.InputError, match="kind='label' or kind='number'"):
        offby.gate(y, both, **pair)
    assert offby.gate(y, both, kind="label", **pair).status == "worse"
    assert "accuracy" not in offby.compare(y[:49], {"A": y[:49]}).scores["metric"]


def test_reports_charts_and_pickles():
    y, chances = models()
    for predicted in chances, {name: p > 0.5 for name, p in chances.items()}:
        result = offby.compare(y, predicted, by=np.arange(400) % 3)
        page = pickle.loads(pickle.dumps(result)).to_html()
        assert ('id="chart-roc"' in page) == (predicted is chances)
        assert 'id="chart-segments"' in page and "RMSE" not in page and result.plot()
        assert result.worst_rows.height == (20 if predicted is chances else 0)


def test_confusion_has_the_same_verdicts():
    rng = np.random.default_rng(0)
    y, patient, site = (
        rng.choice(["cat", "dog", "fox"], 600),
        np.arange(600) // 3,
        np.arange(600) % 2,
    )
    both = {"A": np.where(rng.random(600) < 0.2, "dog", y), "B": np.where(y == "fox", "cat", y)}
    found = offby.confusion(y, both, by=site, cluster=patient)
    metrics = "accuracy,balanced_accuracy,kappa,mcc"
    wanted = offby.compare(y, both, metrics=metrics, by=site, cluster=patient).to_dict()
    assert all(found.to_dict()[key] == wanted[key] for key in ("scores", "differences", "verdicts"))
    text, foxes = " ".join(str(found).split()), (y == "fox").sum()
    commonest = max(["cat", "fox"], key=lambda own: ((y == own) & (both["A"] == "dog")).sum())
    assert "Accuracy: A leads, and is shown to beat B." in text
    assert f"The commonest mistake of A is to take {commonest!r} for 'dog'" in text
    assert f"A and B differ most in taking 'fox' for 'cat': 0 rows against {foxes}." in text


def test_confusion_keeps_its_counts_where_no_test_can_run():
    table = {"actual": ["a", "b"] * 2, "pred": ["a"] * 4, "date": ["01/02/2024", "02/01/2024"] * 2}
    found = offby.confusion(table)
    assert found.accuracy == 0.5 and "There are no intervals or tests" in str(found)


def test_confusion_is_not_changed_by_filling_the_arrays_again():
    y, p = np.arange(100) % 2, np.arange(100) % 2
    found, p[:] = offby.confusion(y, p), 0
    assert found.comparison.value("model", "accuracy") == 1
