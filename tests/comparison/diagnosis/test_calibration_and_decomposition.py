import json
import pickle
import re

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from scipy.special import expit, xlogy
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import offby
from offby.comparison.diagnosis import rereading

RNG = np.random.default_rng(0)
MEAN = RNG.gamma(3, 1, 3000).round(1) + 0.1  # with many ties
COUNTS, WEIGHTS = RNG.poisson(MEAN), RNG.uniform(0.1, 2, 3000)
TABLE = pl.DataFrame({"actual": COUNTS, "A": MEAN, "B": 1.3 * MEAN, "w": WEIGHTS})
CHANCES = expit(RNG.normal(size=3000))
OUTCOMES = (RNG.random(3000) < CHANCES).astype(int)
LOSSES = {
    "mse": lambda y, p: (y - p) ** 2,
    "brier": lambda y, p: (y - p) ** 2,
    "poisson_deviance": lambda y, p: 2 * (xlogy(y, y) - xlogy(y, p) - y + p),
    "log_loss": lambda y, p: -xlogy(y, p) - xlogy(1 - y, 1 - p),
}


def split(name, y, p, w=None):
    fitted = IsotonicRegression().fit_transform(p, y, sample_weight=w)
    score, best, flat = (
        np.average(LOSSES[name](y, own), weights=w) for own in (p, fitted, np.average(y, weights=w))
    )
    return score, score - best, flat - best, flat


def lines_of(figure, axes=0):
    return {line.get_label(): line.get_data() for line in figure.axes[axes].lines}


def test_bins_by_hand():
    result = offby.compare([1, 3, 2, 6, 9, 7], {"A": [1, 2, 3, 7, 8, 9.0]}, bins=2, time=False)
    assert result.calibration.columns == "model bin weight predicted actual low high".split()  # noqa: SIM905
    assert result.calibration["bin", "weight", "predicted"].rows() == [(1, 3, 2), (2, 3, 8)]
    margin = stats.t.ppf(0.975, 2) * stats.sem([0, 1, -1])
    assert result.calibration.row(0)[4:] == pytest.approx((2, 0, 2 + margin))


def test_ties_stay_together_so_row_order_moves_no_bin():
    first, second = (
        offby.compare(own, ["A"], weight="w", time=False).calibration.drop("model").to_numpy()
        for own in (TABLE, TABLE.sample(fraction=1, shuffle=True, seed=1))
    )
    assert first == pytest.approx(second) and len(first) == 10
    assert first[:, 1] / WEIGHTS.sum() == pytest.approx(0.1, abs=0.03)
    assert len(offby.compare(COUNTS, {"flat": 0 * MEAN + 3}).calibration) == 1


def test_intervals_widen_where_a_patient_s_rows_err_alike():
    patient = np.arange(2000) // 20
    p, luck = RNG.normal(0, 9, (2, 100))[:, patient]
    widths = [
        offby.compare(p + luck, {"A": p}, cluster=own, time=False)
        .calibration.select(pl.col("high") - pl.col("low"))
        .mean()
        .item()
        for own in (patient, False)
    ]
    assert widths[0] > 4 * widths[1]


def test_a_bin_without_an_event_still_has_an_interval():
    bins = offby.compare(np.arange(200) >= 150, {"A": np.linspace(0.01, 0.9, 200)}).calibration
    assert bins["actual"][0] == bins["low"][0] == 0 and 0.08 < bins["high"][0] < 0.25


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("y", "p", "names"),
    [
        (COUNTS, 1.3 * MEAN, ["mse", "poisson_deviance"]),
        (OUTCOMES, CHANCES**2, ["log_loss", "brier"]),
    ],
)
def test_the_decomposition_is_scikit_learn_s_isotonic_regression(y, p, names, weights):
    table = offby.compare(y, {"A": p}, metrics=names, weight=weights).decomposition
    assert table["metric"].to_list() == names
    for name, row in zip(names, table.rows(), strict=True):
        assert row[2:] == pytest.approx(split(name, y, p, weights), rel=1e-9)


def test_the_brier_score_of_three_classes_is_split_class_by_class():
    chances = RNG.dirichlet([1, 1, 1], 500)
    y = np.array([RNG.choice(3, p=own) for own in chances])
    result = offby.compare(y, {"A": chances})
    parts = np.sum([split("brier", 1.0 * (y == at), chances[:, at]) for at in range(3)], axis=0)
    assert result.decomposition.row(0)[2:] == pytest.approx(parts)
    hits = np.average(result.calibration["actual"], weights=result.calibration["weight"])
    assert hits == pytest.approx(np.mean(chances.argmax(axis=1) == y))


def test_datacar_matches_model_diagnostics(real_data):
    """Its `decompose`, version 1.5.0, with `SquaredError` and the exposure as weights."""
    result = offby.compare(
        real_data / "datacar_oof.parquet",
        ["freq_glm", "freq_gbm"],
        actual="frequency",
        weight="exposure",
    )
    assert result.decomposition.drop("model", "metric").to_numpy() == pytest.approx(
        np.array([
            [0.467173087385, 0.000128183483188, 0.000655184597737, 0.467700088500],
            [0.467205876932, 0.000215877842216, 0.000710089409380, 0.467700088500],
        ]),
        rel=1e-9,
    )  # fmt: skip


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (1.3 * MEAN, "ranks the rows about as well as A, and loses on squared error because its "
         f"level is off: its predictions add up to {1.3 * MEAN.sum() / COUNTS.sum():.0%}"),
        (2 * MEAN - MEAN.mean(), "some predictions are too high and others too low"),
        (0 * MEAN + MEAN.mean(), "mainly because it ranks the rows less well than A"),
    ],
)  # fmt: skip
def test_why_a_model_loses(other, said):
    (sentence,) = offby.compare(COUNTS, {"A": MEAN, "B": other}).why
    assert sentence.startswith("B ") and said in sentence


def test_no_reason_is_given_for_a_loss_that_is_not_shown():
    assert offby.compare(COUNTS, {"A": MEAN, "B": MEAN + 1e-3}).why == []


def test_murphy_matches_scores(real_data):
    expected = json.loads((real_data / "expected_distributions.json").read_text())["murphy"]
    result = offby.compare(real_data / "inflation_spf_michigan.csv", actual="rlz")
    drawn = lines_of(result.plot("murphy"))
    for case in expected["computed"].values():
        for model, scores in case["scores"].items():
            found = result.murphy(case["thetas"]).filter(model=model)["score"]
            assert found.to_list() == pytest.approx(scores, rel=1e-9)
            assert np.interp(case["thetas"], *drawn[model]) == pytest.approx(scores, rel=1e-9)


def test_the_area_under_a_murphy_curve_is_the_loss():
    grid = np.linspace(-1, 25, 26_001) + 1e-6
    for metric, share in ("mse", 1 / 4), ("pinball:0.9", 1):
        result = offby.compare(TABLE, ["B"], weight="w", metrics=metric)
        area = result.murphy(grid)["score"].sum() / 1000
        assert area == pytest.approx(share * result.value("B", metric), rel=2e-3)


@pytest.mark.parametrize("wild", [0, 12_345])
def test_murphy_says_who_is_better_everywhere_or_where_the_curves_cross(wild):
    y = np.arange(40.0)
    report = offby.compare(y, {"A": y + 1, "B": y + 3}).to_html()
    assert "A is at least as good as B at every threshold" in report
    report = offby.compare(y, {"A": y + 2.0 * (y < 20), "B": y + 2.0 * (y >= 20)}).to_html()
    assert "The curves cross" in report
    y = np.random.default_rng(0).normal(100, 20, 20_000)
    report = offby.compare(y, {"A": y + 6, "B": y + 1e5 * (np.arange(len(y)) == wild)}).to_html()
    assert re.search(r"The curves cross.* A (is better )?from [\d.,]+ to 100,", report)
    report = offby.compare(y, {"A": y + np.where(y < 50, 3.5, 1), "B": y + 3}).to_html()
    assert "A is better than B at nearly every threshold" in report


def test_a_loss_on_many_small_values_is_not_passed_over():
    """A's floor is too high for a third of the rows, which squared error hardly sees."""
    rng = np.random.default_rng(0)
    mean = rng.lognormal(3, 1.5, 20_000)
    models = {"A": np.maximum(mean, 10), "B": np.minimum(mean, 300)}
    assert "The curves cross" in offby.compare(mean * rng.gamma(10, 0.1, 20_000), models).to_html()


def test_the_areas_under_the_roc_and_lorenz_curves():
    result = offby.compare(OUTCOMES, {"A": CHANCES.round(2)}, weight=WEIGHTS)
    auc = metrics.roc_auc_score(OUTCOMES, CHANCES.round(2), sample_weight=WEIGHTS)
    (across, up), rate = lines_of(result.plot("roc"))["A"], np.average(OUTCOMES, weights=WEIGHTS)
    assert np.trapezoid(up, across) == pytest.approx(auc)
    across, up = lines_of(result.plot("lorenz"))["A"]
    assert 1 - 2 * np.trapezoid(up, across) == pytest.approx((2 * auc - 1) * (1 - rate))


def test_lift_and_double_lift_by_hand():
    models = {"A": [1.0, 2, 6, 8], "B": [4.0, 1, 12, 2]}  # ratios of 1/4, 2, 1/2 and 4
    result = offby.compare([1, 2, 5, 9], models, bins=2)
    assert lines_of(result.plot("lift"))["A"][1].tolist() == [1.5, 7]
    drawn = {name: own[1].tolist() for name, own in lines_of(result.plot("double_lift")).items()}
    assert drawn == {"Actual": [3, 5.5], "A": [3.5, 5], "B": [8, 1.5]}


def test_the_running_lead_shows_one_month():
    month = np.arange(120) % 12
    days = np.array([f"2026-{own + 1:02}-01" for own in month], "datetime64[D]")
    result = offby.compare(
        0 * month, {"A": 0.5 + 0 * month, "B": 0.5 + 12 * (month == 4)}, time=days
    )
    assert lines_of(result.plot("over_time"), 1)["running lead"][1].tolist() == [0] * 4 + [1] * 8
    assert "It gains all of its lead over B from 2026-04-01 to 2026-05-01" in result.to_html()


def stream():
    batches = TABLE.to_arrow().to_batches(500)
    return pa.RecordBatchReader.from_batches(batches[0].schema, batches)


def test_batches_give_the_same_tables(monkeypatch):
    whole = offby.compare(TABLE, ["A", "B"], weight="w")
    monkeypatch.setattr(rereading, "HELD_VALUES", 0)
    streamed = offby.compare(stream(), ["A", "B"], weight="w")
    for found in streamed, pickle.loads(pickle.dumps(streamed)):
        for name in ("calibration", "decomposition"):
            own, expected = (getattr(r, name).select(pl.col(float)) for r in (found, whole))
            assert own.to_numpy() == pytest.approx(expected.to_numpy())


def test_a_long_stream_is_read_once_unless_charts_are_asked_for(monkeypatch):
    monkeypatch.setattr("offby.comparison.passes._KEPT_OF_A_STREAM", 100)
    result = offby.compare(stream(), ["A", "B"], metrics="mae")
    assert "biased" in [finding.kind for finding in result.findings]
    assert 'id="chart-tolerance"' in result.to_html()
    with pytest.raises(offby.InputError, match="charts=True"):
        result.calibration  # noqa: B018
    assert len(offby.compare(stream(), ["A", "B"], charts=True).calibration) == 20


def test_nothing_is_worked_out_until_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(rereading.Rereader, "collect", None)
    result = offby.compare(TABLE, ["A", "B"])
    assert str(result) and result.to_json() and result._repr_html_()


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        (["a", "b"], np.array(["a", "a"]), {"positive": "a"}, "offby.confusion"),
        ([1, 2], [[0, 2], [1, 3]], {"quantiles": [0.1, 0.9]}, "'coverage'"),
        ([0, 1], [3, 7], {"metrics": "auc"}, "only rank the rows"),
        ([1, 2], [1, 3], {"missing": "pairwise"}, "missing='shared'"),
        ([1, 2], [1, 3], {"bins": 1}, "bins must be a whole number"),
    ],
)
def test_what_has_no_calibration_says_so(y, p, options, message):
    with pytest.raises(offby.InputError, match=message):
        offby.compare(y, {"A": p, "B": p[::-1]}, **options).calibration  # noqa: B018
