import json
import math
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats

import offby
from benchmarks import calibration, designs, rates
from offby.cli.main import main


def frame(length=2000, size=1.0):
    generator = np.random.default_rng(0)
    y = generator.normal(100, 20, length)
    errors = generator.uniform(-5, 5, length)
    return pl.DataFrame({"y": y, "old": y + errors, "new": y + size * errors[::-1]})


def gate(data, margin="1%", **keywords):
    return offby.gate(data, champion="old", challenger="new", margin=margin, **keywords)


@pytest.mark.parametrize("metrics", ["rmse", "r2", "mae,wape", "correlation", "d2:mae"])
@pytest.mark.parametrize("interval", ["analytic", "bootstrap"])
def test_better_worse_and_too_close(metrics, interval):
    for size, status in ((0.8, "passed"), (1.2, "worse"), (1.0, "not_enough_data")):
        result = gate(frame(size=size), 0, metrics=metrics, interval=interval)
        assert (result.status, result.passed, bool(result)) == (status, *[size < 1] * 2)
        assert ("worse" in result.reason) == (status == "worse")
        assert ("not enough data" in result.reason) == (status == "not_enough_data")


def test_the_bound_is_one_sided():
    data = frame()
    d = (data["new"] - data["y"]).abs() - (data["old"] - data["y"]).abs()
    bound = stats.ttest_1samp(d, 0, alternative="less").confidence_interval(0.9).high
    old = (data["old"] - data["y"]).abs().mean()
    for nudge in (0.999, 1.001):
        for margin in (bound * nudge, f"{100 * bound * nudge / old}%"):
            assert gate(data, margin, metrics="mae", level=0.9).passed == (nudge > 1)


def test_identical_predictions_pass():
    for length in (1, 50):
        assert gate(frame(length).with_columns(new="old"), 0).passed


def test_every_metric_must_pass():
    y = np.zeros(3000)
    data = {"y": y, "old": y + 1, "new": np.where(np.arange(3000) % 10, 0, 6)}
    assert gate(data, metrics="mae").passed
    assert gate(data, metrics="mae,rmse").status == "worse"


def test_only_the_challengers_gaps_fail():
    data = frame(size=0.5)

    def gaps(name):
        return pl.when(pl.int_range(pl.len()) >= 15).then(name)

    result = gate(data.with_columns(gaps("new")))
    assert (result.passed, result.reason[:17]) == (False, "new lacks 15 rows")
    result = gate(data.with_columns(gaps("old")))
    assert result.passed and "leaves out 15 of 2,000 rows: old lacks 15" in result.reason
    assert gate(data.with_columns(third=gaps("old"))).comparison.to_dict()["rows"]["used"] == 2000


def test_the_line_says_what_the_verdict_covers():
    result = gate(frame(size=0.5), cluster=np.arange(2000) // 4, time=np.zeros(2000))
    assert result.passed and "holds for the dates that are here" in result.reason


def test_two_spellings_of_one_model():
    with pytest.raises(offby.InputError, match="Name two models"):
        offby.gate(frame(), champion="old", challenger="OLD", margin=0)


def test_a_scale_mismatch_or_an_undefined_score_fails():
    assert gate(frame().with_columns(pl.col("new") * 1000), "1e9").status == "scale_mismatch"
    assert (
        gate({"y": [0, 1, 2], "old": [1, 2, 3], "new": [0, 1, 3]}, metrics="mape").status
        == "undefined"
    )


def test_a_spike_that_both_models_miss_does_not_block_a_better_one():
    data = frame(size=0.3)
    data[0, "y"] = 200
    assert gate(data).passed


def test_rare_large_errors_pass_unqualified_half_as_often_as_with_a_t_bound():
    draw = calibration.CHALLENGERS["10% worse through rare errors"]
    passed, unqualified, t_bound = rates.measure_pass_rates(draw, 300, 200)
    assert passed < t_bound and unqualified <= t_bound / 2
    assert rates.measure_pass_rates(partial(designs.scaled, size=0.7), 100, 200)[0] >= 0.97


@pytest.mark.parametrize(("row_count", "status"), [(30, "not_enough_data"), (300, "passed")])
@pytest.mark.parametrize("classes", [("a", "b"), (0, 1)])
def test_identical_labels_are_bounded_by_the_row_count(row_count, status, classes):
    actual = list(classes) * (row_count // 2)
    labels = [*actual[:-1], classes[0]]
    options = {"champion": "old", "challenger": "new", "margin": 0.01, "metrics": "accuracy"}
    result = offby.gate(actual, {"old": labels, "new": labels}, **options)
    bonett_price = stats.norm.ppf(0.95) * math.sqrt(2) / (row_count + 2)
    assert (result.status, result.checks[0].bound) == (status, pytest.approx(bonett_price))


@pytest.mark.parametrize("options", [{"metrics": "f1"}, {"weight": np.linspace(1, 2, 30)}])
def test_identical_labels_need_enough_rows_under_any_test(options):
    actual = ["a", "b", "c"] * 10
    models = dict.fromkeys(["old", "new"], (*actual[:-1], "a"))
    result = offby.gate(actual, models, champion="old", challenger="new", margin="1%", **options)
    assert result.status == "not_enough_data" and "identical" in result.reason


def test_gate_bound_is_the_widest_among_the_tests():
    errors, columns = designs.panel(np.random.default_rng(0), 40, 3, by_series=1)
    models = {"old": errors[0], "new": errors[1]}
    keys = {"cluster": columns["unique_id"], "time": columns["ds"]}
    options = {"champion": "old", "challenger": "new", "margin": 0, "metrics": "mae"}
    differences = (np.abs(errors[1]) - np.abs(errors[0])).reshape(40, 3)
    expected = max(
        stats.ttest_1samp(differences.mean(axis), 0, alternative="less").confidence_interval().high
        for axis in (0, 1)
    )
    bound = offby.gate(np.zeros(120), models, **options, **keys).checks[0].bound
    assert bound == pytest.approx(expected)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"margin": "one"}, "margin must be"),
        ({"margin": -1}, "margin must be"),
        ({"metrics": "mean_error"}, "cannot gate"),
        ({"metrics": "medae"}, "cannot gate"),
        ({"level": "95%"}, "needs an interval"),
        ({"interval": "none"}, "needs an interval"),
        ({"models": ["old"]}, "No model is named 'new'"),
    ],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(offby.InputError, match=message):
        gate(frame(), **keywords)


def test_the_command_on_one_file_for_each_model(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = frame(size=0.8).with_row_index("id")
    for name in ("y", "old", "new"):
        data.select("id", name).sample(fraction=1, shuffle=True, seed=len(name)).write_csv(
            f"{name}.csv"
        )
    command = [
        "gate",
        "y.csv",
        "old.csv",
        "new.csv",
        "--id",
        "id",
        "--champion",
        "old",
        "--challenger",
        "new",
    ]
    assert main(command) == 2
    assert main([*command, "--margin", "1%"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1
    data[15:].select("id", "new").write_csv("new.csv")
    assert main([*command, "--margin", "1%", "--format", "json"]) == 1
    assert json.loads(capsys.readouterr().out)["status"] == "missing_rows"


def regions(worse, rows=400):
    """The challenger is better in 19 regions, and has `worse` times the error in one."""
    region = np.arange(19 * 400 + rows) // 400
    data = frame(len(region), 0.7).with_columns(region=region)
    error = (data["new"] - data["y"]) * np.where(region == 19, worse / 0.7, 1)
    return data.with_columns(new=data["y"] + error)


@pytest.mark.parametrize("metrics", ["rmse", "mae", "r2"])
def test_a_segment_that_is_shown_to_be_worse_fails(metrics):
    assert gate(regions(1.5), metrics=metrics).passed
    result = gate(regions(1.5), by="region", metrics=metrics)
    assert (result.status, result.passed) == ("worse_in_segment", False)
    assert "in 1 of 20 segments: region 19 (by at least" in result.reason


def test_the_segments_bound_allows_for_their_number():
    data = regions(1.5)
    own = data.filter(region=19)
    d = (own["new"] - own["y"]).abs() - (own["old"] - own["y"]).abs()
    bound = stats.ttest_1samp(d, 0, alternative="greater").confidence_interval(1 - 0.05 / 20).low
    for nudge in (0.999, 1.001):
        assert gate(data, bound * nudge, by="region", metrics="mae").passed == (nudge > 1)


@pytest.mark.parametrize("rows", [1, 2, 6])
def test_a_segment_that_is_merely_small_does_not_fail(rows):
    assert gate(regions(1.5, rows), by="region").passed


def test_worse_comes_before_worse_in_segment_and_no_skill():
    assert gate(regions(9), by="region").status == "worse"
    assert gate(frame().with_columns(new=100.0)).status == "worse"


def weak(rows=20_000):
    signal, noise, other = np.random.default_rng(0).normal(size=(3, rows))
    return pl.DataFrame({"y": 10 + 0.2 * signal + noise, "old": 10 + 0.2 * signal, "other": other})


def test_a_challenger_with_no_skill_fails_within_the_margin():
    for new in (pl.lit(10.0), 10 + pl.col("other") / 50):
        for metrics in ("rmse", "mae"):
            assert gate(weak().with_columns(new=new), "5%", metrics=metrics).status == "no_skill"
    assert gate(weak().with_columns(new=pl.col("old") + pl.col("other") / 10), "5%").passed
    assert gate(weak().with_columns(old=10.0, new=10.01), "5%").passed


def test_a_quantile_has_skill_though_the_mean_has_less_squared_error():
    data = weak().with_columns(old=pl.col("old") + 1.28, new=pl.col("old") + 1.45)
    assert gate(data, "5%", metrics="pinball:0.9").checks[0].behind > 0
    assert gate(data, "5%", metrics="pinball:0.9").passed


def test_premiums_of_zero_fail(real_data):
    data = pl.read_parquet(real_data / "datacar_oof.parquet").with_columns(new=0.0, old="pp_glm")
    assert gate(data, actual="pure_premium", weight="exposure").status == "no_skill"


def test_the_line_says_when_the_dates_are_too_few():
    day = np.arange(2000) % 2
    data = frame().with_columns(new=pl.col("y") + (pl.col("new") - pl.col("y")) * (0.3 + 0.5 * day))
    result = gate(data, cluster=np.arange(2000) // 2, time=day)
    assert result.status == "not_enough_data"
    assert "clear across the 1,000 series, but 2 dates are too few" in result.reason
