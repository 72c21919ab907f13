"""The findings that say why a model loses, and the rows that go with them."""

import numpy as np
import polars as pl
import pytest

import offby
from benchmarks import diagnoses

RNG = np.random.default_rng(0)
Y, (A, B) = RNG.normal(100, 20, 8000), RNG.normal(0, 5, (2, 8000))
SERIES = np.arange(8000) // 100


def found(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


@pytest.mark.parametrize("metrics", [None, "mae", "poisson_deviance"])
def test_bias_by_five_percent_of_the_total_or_half_the_mae(metrics):
    y = np.abs(Y)
    models = {"low": 0.92 * y * (1 + A / 50), "high": y + 1 + A / 5, "near": y * (1.01 + B / 100)}
    low, high = found(offby.compare(y, models, metrics=metrics), "biased")
    assert (low["models"], low["too"], high["models"]) == (["low"], "low", ["high"])
    assert high["mean_error"]["high"] == pytest.approx(np.mean(y - models["high"]))
    shortfall = 1 - models["low"].sum() / y.sum()
    assert low.message == f"low predicts too low, by {shortfall:.1%} of the actual total."


def test_a_quantile_is_meant_to_be_off():
    assert offby.compare(Y, {"A": Y + A + 60}, metrics="pinball:0.99").findings == []


def test_the_backtest(real_data):
    result = offby.compare(real_data / "us_employment_cv.parquet")
    assert found(result, "biased")[0].message.startswith("Every model predicts too low")
    table = pl.read_parquet(real_data / "us_employment_cv.parquet")
    errors = table.group_by("unique_id").agg(e=(pl.col("y") - pl.col("Theta")).abs().sum())
    (large,), top = found(result, "large_series_dominate"), errors.sort("e").tail(2).reverse()
    assert large["series"] == top.select("unique_id").to_dicts()
    assert large["share"] == pytest.approx(top["e"].sum() / errors["e"].sum())


@pytest.mark.parametrize("exploding", [1, 3])
def test_series_that_explode_are_named(exploding):
    wild = Y + np.where(exploding > SERIES, 1e5, 1) * B
    names = [f"s{at}" for at in SERIES]
    result = offby.compare(Y, {"A": Y + A, "B": wild}, cluster={"item": names})
    (finding,) = found(result, "concentrated_gap")
    assert sorted(own["item"] for own in finding["series"]) == [f"s{k}" for k in range(exploding)]
    assert finding.message.startswith("All of B's gap to A (MAE ") and "item s0" in finding.message


@pytest.mark.parametrize("weights", [None, 1 + SERIES % 3])
def test_rows_that_explode_go_by_their_ids(weights):
    wild = Y + B
    wild[[5, 70]] += [9000, 7000]
    ids = {"policy": [f"P{row}" for row in range(8000)]}
    result = offby.compare(Y, {"A": Y + A, "B": wild}, id=ids, weight=weights)
    (finding,) = found(result, "concentrated_gap")
    assert finding["row_numbers"] == [6, 71] and "(policy P5 and P70)" in finding.message


def test_no_skill_is_for_models_that_are_shown_to_trail_the_mean():
    models = {"noisy": Y + 6 * A, "flat": 0 * Y + 100, "good": Y + B}
    (finding,) = found(offby.compare(Y, models, metrics="mae"), "no_skill")
    assert finding["r2"] == {"noisy": pytest.approx(1 - np.mean(36 * A**2) / Y.var())}
    bands = {"A": np.add.outer(Y + 6 * A, [-40, 0, 40])}
    assert not found(offby.compare(Y, bands, quantiles=[0.1, 0.5, 0.9]), "no_skill")


@pytest.mark.parametrize(
    "design", ["lognormal claims, 1,000 rows", "8 equal series, random-walk errors"]
)
def test_sound_models_are_left_in_peace(design):
    assert max(diagnoses.finding_rates(diagnoses.SOUND[design], 60)) <= 0.1


@pytest.mark.parametrize(
    ("metric", "loss"),
    [
        ("mape", lambda e, y: np.abs(e / y)),
        ("mae", lambda e, y: np.abs(e)),
        ("pinball:0.9", lambda e, y: np.maximum(0.9 * e, -0.1 * e)),
    ],
)
def test_worst_rows_follow_the_metric_that_was_named(metric, loss):
    weights = 1 + SERIES % 7
    rows = offby.compare(Y, {"A": Y - A}, metrics=[metric, "rmse"], weight=weights).worst_rows
    losses = weights * loss(A, Y)
    assert rows["row"].to_list() == (np.argsort(-losses)[:10] + 1).tolist()
    share = rows["share_of_absolute_error" if metric == "mae" else "share_of_loss"][0]
    assert share == pytest.approx(losses.max() / losses.sum())


def test_deciding_rows_show_both_predictions():
    result = offby.compare(
        [10, 12, 14, 16, 18], {"A": [10, 12, 14, 16, 14], "B": [9, 11, 13, 15, 17]}
    )
    (row,) = result.to_dict()["findings"][-1]["deciding_rows"]
    assert (row["predicted"], row["other_predicted"]) == (14, 17)
    assert ["5", "18", "14", "17", "100.0%"] in map(str.split, str(result.details).splitlines())
