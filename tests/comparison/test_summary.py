"""The answer in words, and the page that it opens."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sklearn_metrics

import offby
from offby.cli.main import main

RNG = np.random.default_rng(0)
Y, (A, B) = RNG.normal(100, 20, 400), RNG.normal(size=(2, 400))
SIGNS = np.tile([1, -1], 200)


def summary(errors, **options):
    return offby.compare(Y, {name: Y - own for name, own in errors.items()}, **options).summary


def test_a_winner_with_its_gap_in_the_unit_and_in_percent():
    a, b = A / np.abs(A).mean() * 3, B / np.abs(B).mean() * 4
    assert summary({"A": a, "B": b}, unit="kg").startswith(
        "A is better than B. It is off by 3 kg on average against 4 (lower by 1 kg, or 25%), a gap "
        "that is unlikely to be chance. The true gap is likely 0."
    )


def test_electricity(real_data):
    result = offby.compare(real_data / "electricity_fr.csv", actual="Real price", unit="EUR/MWh")
    assert result.summary == result.to_dict()["summary"] == (
        "No clear winner between DNN Ensemble and LEAR Ensemble. DNN Ensemble is off by 3.87 "
        "EUR/MWh on average against 3.98 (lower by 0.11 EUR/MWh, or 2.9%), a gap that could be "
        "chance (p = 0.074 allowing for autocorrelation; p < 0.001 otherwise). LEAR Ensemble has "
        "the smaller large misses, but that could be chance."
    )  # fmt: skip
    page = " ".join(str(result).split())
    assert page.startswith(result.summary) and len(str(result).splitlines()) <= 40
    assert "0.24 EUR/MWh better to 0.011 EUR/MWh worse" in page and "twice as much data" in page


def test_the_data_that_are_called_for_settle_the_lead_four_times_in_five():
    rng = np.random.default_rng(1)
    gaps = A - A.mean() + 0.06 * A.std()  # a lead of 1.2 standard errors
    said = summary({"A": 10 * SIGNS, "B": (10 + gaps) * SIGNS}, metrics="mae")
    times = int(re.search(r"about (\d+) times as much data", said)[1])
    shown = []
    for _ in range(100):
        drawn = rng.choice(gaps, 400 * times)
        result = offby.compare(0 * drawn, {"A": 10 + 0 * drawn, "B": 10 + drawn}, metrics="mae")
        shown.append(result.summary.startswith("A is better"))
    assert times == 5 and 0.65 < np.mean(shown) < 0.92


def test_it_follows_the_first_metric_named_but_rmse_where_the_median_would_win():
    claims = RNG.poisson(0.1, 20_000) * 1000.0
    models = {"cheap": np.full(20_000, 20.0), "fair": np.full(20_000, 100.0)}
    said = offby.compare(claims, models).summary
    assert said.startswith(
        "fair is better than cheap on large misses, but not on the average miss."
    )
    assert "cheap has the smaller average miss, but its predictions add up to 20%" in said
    assert offby.compare(claims, models, metrics="mae").summary.startswith("cheap is better than")


@pytest.mark.parametrize(
    ("errors", "options", "said"),
    [
        ({"A": SIGNS, "B": -SIGNS}, {}, "A and B do equally well. Each is off by 1 on average."),
        ({"A": SIGNS, "B": SIGNS + 1}, {}, "A and B do equally well on the average miss. Each is "
         "off by 1 on average. A has the smaller large misses, and that is unlikely to be chance."),
        ({"A": SIGNS, "B": -SIGNS, "C": 9 * B}, {}, "A and B tie, and are better than C. A is"),
        ({"A": A, "B": 2 * B, "C": 3 * B}, {}, "A is the best of the 3 models. It is off by"),
        ({"A": A, "B": 2 * B}, {"interval": "none"}, "could be chance, as no test was asked for."),
        ({"A": A, "B": 2 * B}, {"metrics": "medae"}, "chance, as this metric has no test."),
        ({"A": 1 + 0 * A, "B": -1 + 0 * A}, {"metrics": "bias"}, "A and B are equally close to the "
         "ideal of 0. A has a mean error of 1 against -1; no test"),
        ({"A": A}, {}, "On more rows like these, that would likely be"),
        ({"A": A, "B": 2 * B}, {"by": SIGNS, "average": "groups"}, "2 segments that count equally"),
        ({"A" * 70: A, "B" * 70: 1.01 * B}, {"metrics": "mae"}, ". The first is off by"),
    ],
)  # fmt: skip
def test_what_it_says(errors, options, said):
    found = summary(errors, **options)
    assert said in found and len(re.findall(r"\.(?: |$)", found)) <= 3


def test_a_first_metric_without_a_score_is_said_to_give_way():
    y = np.append(0, Y[1:])
    said = offby.compare(y, {"A": y + A, "B": y + 2 * B}, metrics="mape,mae").summary
    assert (
        "(by mean absolute error, as no model has a finite mean absolute percentage error)" in said
    )


def test_classifiers():
    y = np.arange(400) % 2
    labels = {"A": y ^ (np.arange(400) < 20), "B": y ^ (np.arange(400) >= 320)}
    assert (
        "A is better than B. It is right on 95% of the rows against 80% (higher by 15 percentage "
        "points, or 75% fewer mistakes)"
    ) in offby.compare(y, labels).summary
    assert offby.confusion(y, labels).summary.startswith("A is better than B.")
    chances = {"A": 0.2 + 0.6 * y, "B": np.append(1, y[1:])}
    assert "B has a log loss of 0.0901" in offby.compare(y, chances).summary  # 52 ln 2 / 400


def test_pairs_go_by_their_shared_rows():
    errors = {"A": SIGNS * (1 + np.abs(A)), "B": np.where(np.arange(400) < 200, 9 + B, np.nan)}
    found = summary(errors, missing="pairwise", metrics="mae")
    shared = np.abs(errors["A"][:200]).mean(), errors["B"][:200].mean()
    assert "off by {:.2f} on average against {:.2f} on the rows that both".format(*shared) in found


def test_every_result_opens_with_its_summary_after_any_warning():
    models = {"A": Y + A, "B": Y + 2 * B}
    for result in (
        offby.compare(Y, models),
        offby.gate(Y, models, champion="B", challenger="A", margin=0),
        offby.confusion([1, 2], [1, 1]),
        offby.explain(Y, models),
        offby.check(mae=4, rmse=2),
    ):
        assert " ".join(str(result).split()).startswith(result.to_dict()["summary"])
    result = offby.compare(np.append(np.nan, Y[1:]), models)
    assert " ".join(str(result).split()).startswith(
        f"{result.findings[0].message} {result.summary}"
    )


def test_the_page_stays_short_and_the_details_have_the_rest(tmp_path, capsys):
    columns = {f"m{k}": Y + (1 + k / 9) * RNG.normal(size=400) for k in range(30)}
    columns |= {f"note {k}": ["x"] * 400 for k in range(20)}
    pl.DataFrame({"actual": Y} | columns).write_csv(path := tmp_path / "a.csv")
    main(["compare", str(path)])
    page = capsys.readouterr().out
    assert len(page.splitlines()) <= 40 and "Differences" not in page and "--details" in page
    main(["compare", str(path), "--details"])
    page = capsys.readouterr().out
    assert all(
        own in page for own in ("m29", "Differences", "Calibration of", "Worst rows", "note 9")
    )


def test_a_notebook_has_folds():
    page = offby.compare(Y, {"A": Y + A, "B": Y + B})._repr_html_()
    assert "Differences" not in page.partition("<details>")[0] and "<summary>Differences" in page


def test_with_a_baseline_the_verdict_s_pair_is_still_listed():
    result = offby.compare(Y, {"A": Y + A, "B": Y + 1.3 * B, "naive": Y + 9 * B}, baseline="naive")
    assert "B − A" in str(result.details) and "A − naive" in str(result.details)


@pytest.mark.parametrize(
    ("models", "metric", "method"),
    [
        ({"A": Y + A}, "mae", "Intervals from the t distribution"),
        ({"A": Y + A, "B": Y + B}, "medae", "No test was run."),
        ({"A": Y > 90, "B": Y > 120}, "accuracy", "McNemar's exact test"),
    ],
)
def test_the_method_names_only_a_test_that_ran(models, metric, method):
    y = Y > 100 if metric == "accuracy" else Y
    assert offby.compare(y, models, metrics=metric).to_dict()["method"].startswith(method)


@pytest.mark.parametrize(
    "name",
    [
        "mean_absolute_error", "root_mean_squared_error", "mean_squared_log_error", "r2_score",
        "median_absolute_error", "mean_absolute_percentage_error", "explained_variance_score",
        "mean_poisson_deviance", "mean_gamma_deviance", "d2_absolute_error_score",
        "d2_tweedie_score", "mean_pinball_loss", "roc_auc_score", "brier_score_loss",
        "average_precision_score", "accuracy_score", "cohen_kappa_score", "matthews_corrcoef",
    ],
)  # fmt: skip
def test_scikit_learn_s_names(name):
    y, p, weights, peer = Y, Y + A, 1 + np.abs(B), getattr(sklearn_metrics, name)
    if re.search("auc|brier|precision", name):
        y, p = (Y > 100).astype(int), np.clip((Y + 20 * A) / 200, 0, 1)
    elif re.search("accuracy|kappa|matthews", name):
        y, p = (Y > 100).astype(int), (Y + 20 * A > 100).astype(int)
    expected = pytest.approx(peer(y, p, sample_weight=weights))
    assert offby.score(y, p, name, sample_weight=weights) == {name: expected}
    result = offby.compare(y, {"A": p}, metrics=[peer], sample_weight=weights)
    assert result.value("A", name) == expected


def test_other_names():
    scores = offby.score([3, 5], [1, 2], ["bias", "neg_mean_absolute_error"])
    assert scores == {"bias": 2.5, "mae": 2.5}
    with pytest.raises(offby.InputError, match="two names for one thing"):
        offby.compare(Y, Y + A, weight=Y, sample_weight=Y)
