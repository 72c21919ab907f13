"""Intervals and tests, against SciPy, statsmodels and the formulas written out."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

import offby


def models(length=400, count=2, seed=0):
    generator = np.random.default_rng(seed)
    y = generator.normal(50, 10, length)
    return y, {name: y + generator.normal(0, 3, length) for name in "ABCD"[:count]}


def first_difference(*arguments, **keywords):
    return offby.compare(*arguments, **{"metrics": "mae"} | keywords).to_dict()["differences"][0]


def loss_differences(y, p):
    return np.abs(y - p["A"]) - np.abs(y - p["B"])


def test_the_default_is_the_paired_t_test():
    y, p = models()
    found, right = first_difference(y, p, level=0.9), stats.ttest_1samp(loss_differences(y, p), 0)
    assert found["p_value"] == pytest.approx(right.pvalue, rel=1e-10)
    assert (found["low"], found["high"]) == pytest.approx(right.confidence_interval(0.9), rel=1e-10)


def test_weighted_clusters_match_statsmodels():
    y, p = models()
    w, cluster = np.linspace(0.1, 5, len(y)), np.arange(len(y)) % 23
    fit = sm.WLS(loss_differences(y, p), np.ones(len(y)), w).fit(
        cov_type="cluster", cov_kwds={"groups": cluster}, use_t=True
    )
    found = first_difference(y, p, weight=w, cluster=cluster)
    assert (found["standard_error"], found["p_value"]) == pytest.approx((*fit.bse, *fit.pvalues))


def test_time_order_uses_the_cosine_variance():
    y, p = models(1000)
    d, terms = loss_differences(y, p), 40
    cosines = np.cos(np.pi * np.outer(np.arange(1, terms + 1), np.arange(1000) + 0.5) / 1000)
    error = math.sqrt(np.mean((math.sqrt(2 / 1000) * cosines @ d) ** 2) / 1000)
    order = np.random.default_rng(1).permutation(1000)
    shuffled = {name: values[order] for name, values in p.items()}
    found = first_difference(y[order], shuffled, time=order.astype(str))
    assert found["standard_error"] == pytest.approx(error)
    assert found["p_value"] == pytest.approx(2 * stats.t.sf(abs(d.mean()) / error, terms))


def test_very_many_time_points_still_see_autocorrelation():
    shocks = np.random.default_rng(2).normal(size=3000).repeat(50)
    found = first_difference(
        0 * shocks, {"A": 9 + shocks, "B": 9 + 0 * shocks}, time=range(150_000)
    )
    assert found["standard_error"] == pytest.approx(1 / math.sqrt(3000), rel=0.15)


@pytest.mark.parametrize(
    ("series", "dates", "test", "covers"),
    [
        (20, 20, "cluster+time", ""),
        (2, 200, "cluster+time", ""),
        (100, 4, "cluster+time", ""),
        (400, 1, "cluster", "the dates"),
    ],
)
def test_panels_take_the_more_cautious_test_that_has_enough_values(series, dates, test, covers):
    y, p = models()
    keys = {"cluster": np.arange(400) // dates, "time": np.arange(400) % dates}
    result = offby.compare(y, p, metrics="mae", **keys).to_dict()
    sides = [first_difference(y, p, **{side: keys[side]})["p_value"] for side in test.split("+")]
    assert result["differences"][0]["p_value"] == pytest.approx(max(sides))
    assert result["verdicts"][0]["test"] == test
    assert (f"holds for {covers}" in result["method"]) == bool(covers)


def test_an_ambiguous_time_column_is_refused():
    with pytest.raises(offby.InputError, match=r"0./0./2024"):
        offby.compare([1, 2, 3], {"A": [2, 2, 5]}, time=["01/02/2024", "02/01/2024", "03/01/2024"])


def test_mse_rmse_and_r2_share_one_test():
    y, p = models()
    result = offby.compare(y, p, metrics="mse,rmse,r2")
    mse, rmse, r2 = result.to_dict()["differences"]
    assert mse["p_value"] == rmse["p_value"] == r2["p_value"]
    both = result.value("A", "rmse") + result.value("B", "rmse")
    assert rmse["low"] == pytest.approx(mse["low"] / both)
    assert r2["low"] == pytest.approx(-mse["high"] / y.var())


@pytest.mark.parametrize("metric", ["r2", "wape", "correlation", "explained_variance"])
def test_the_delta_method_matches_each_rows_numerical_influence(metric):
    y, p = models(60)
    w = np.linspace(0.8, 2, 60)

    def influence(predicted):
        def nudged(step):
            return [getattr(offby, metric)(y, predicted, sample_weight=w * (1 + s)) for s in step]

        return np.subtract(nudged(1e-5 * np.eye(60)), nudged(-1e-5 * np.eye(60))) / 2e-5

    def error(z):
        return math.sqrt(60 / 59 * z @ z)

    result = offby.compare(y, p, weight=w, metrics=metric).to_dict()
    score = result["scores"][0]
    margin = stats.t.ppf(0.975, 59) * error(influence(p["A"]))
    assert score["value"] - score["low"] == pytest.approx(margin, rel=1e-6)
    if metric in ("correlation", "explained_variance"):
        right = error(influence(p["A"]) - influence(p["B"]))
        assert result["differences"][0]["standard_error"] == pytest.approx(right, rel=1e-6)


def test_nearly_equal_models_do_not_cancel():
    y, p = models()
    p["B"] = p["A"] + np.random.default_rng(4).normal(0, 1e-8, len(y))
    right = stats.sem(loss_differences(y, p))
    assert first_difference(y, p)["standard_error"] == pytest.approx(right, rel=1e-6, abs=0)


def test_each_segment_is_tested_as_if_alone():
    y, p = models()
    segment, time = np.arange(400) % 3, np.arange(400) // 2
    for keys in ({}, {"time": time}, {"cluster": time % 17}):
        result = offby.compare(y, p, metrics="mae", by={"s": segment}, **keys).to_dict()
        own = segment == 1
        alone = first_difference(
            y[own], {k: v[own] for k, v in p.items()}, **{k: v[own] for k, v in keys.items()}
        )
        assert result["differences"][2]["group"] == {"s": 1}
        assert result["differences"][2]["p_value"] == pytest.approx(alone["p_value"])


def test_a_mean_over_segments():
    y, p = models()
    segment = np.arange(400) ** 2 % 19
    by_segment = [loss_differences(y, p)[segment == s] for s in np.unique(segment)]
    fixed = first_difference(y, p, by=segment, average="groups")
    weights = np.concatenate([np.full(len(own), 1 / len(own)) for own in by_segment])
    fit = sm.WLS(np.concatenate(by_segment), np.ones(400), weights).fit(cov_type="HC1")
    assert fixed["standard_error"] == pytest.approx(fit.bse[0])
    sampled = first_difference(y, p, cluster=segment, average="groups")
    assert sampled["p_value"] == pytest.approx(stats.ttest_1samp([*map(np.mean, by_segment)], 0)[1])


def test_a_mean_over_dates_keeps_both_tests_of_a_balanced_panel():
    y, p = models()
    keys = {"cluster": np.arange(400) // 20, "time": np.arange(400) % 20}
    for side in keys.values():
        for used in ("cluster", "time"):
            averaged = first_difference(y, p, by=side, average="groups", **{used: keys[used]})
            pooled = first_difference(y, p, **{used: keys[used]})
            assert averaged["standard_error"] == pytest.approx(pooled["standard_error"])


def test_holm_adjusts_for_the_pairs():
    table = offby.compare(*models(count=4), metrics="mae").differences
    assert table["p_adjusted"].to_numpy() == pytest.approx(
        multipletests(table["p_value"], method="holm")[1]
    )


def test_identical_models_tie_and_neither_is_beaten():
    y, p = models()
    for interval in ("analytic", "bootstrap"):
        result = offby.compare(y, {"A": p["A"], "B": p["A"].copy()}, interval=interval).to_dict()
        assert all(v["leaders"] == v["not_beaten"] == ["A", "B"] for v in result["verdicts"])
        assert {(d["p_value"], d["low"], d["high"]) for d in result["differences"]} == {(1, 0, 0)}


def test_a_difference_of_rounding_alone_is_a_tie():
    y = np.random.default_rng(0).normal(1e6, 1e5, 5000)
    result = offby.compare(y, {"A": y + 0.1, "B": (y - 0.3) + 0.2}, metrics="mae,rmse,r2")
    assert set(result.scores["rank"]) == {1}
    assert set(result.differences["p_value"]) == {1}


@pytest.mark.parametrize(("rows", "beaten"), [(3, False), (10, True)])
def test_a_constant_difference_gets_the_sign_test(rows, beaten):
    y = np.arange(rows, dtype=float)
    result = offby.compare(y, {"A": y + 0.3, "B": y + 0.1}, metrics="mae").to_dict()
    assert result["differences"][0]["p_value"] == pytest.approx(stats.binomtest(0, rows).pvalue)
    assert ("A" not in result["verdicts"][0]["not_beaten"]) == beaten


def test_where_there_is_no_interval():
    y, p = models()
    result = offby.compare(y, p, metrics="medae")
    assert result.scores["low"].null_count() == 2
    assert result.to_dict()["verdicts"][0]["not_beaten"] == ["A", "B"]
    assert "no interval" in str(result.details) and "t test" not in str(result.details)
    assert offby.compare([1], {"A": [2], "B": [4]}).differences["p_value"].null_count() == 4
    assert offby.compare(y, p, interval="none").scores["low"].null_count() == 10


@pytest.mark.parametrize("length", [400, 20_000])
def test_the_bootstrap_is_seeded_and_near_the_t_test_on_normal_errors(length):
    y, p = models(length)
    order = np.argsort(loss_differences(y, p))  # sorted rows must not narrow or widen it
    y, p = y[order], {name: values[order] for name, values in p.items()}
    analytic = first_difference(y, p)
    result = offby.compare(y, p, metrics="mae", interval="bootstrap").to_dict()
    found = result["differences"][0]
    assert found["high"] - found["low"] == pytest.approx(
        analytic["high"] - analytic["low"], rel=0.1
    )
    assert found["p_value"] == pytest.approx(analytic["p_value"], abs=0.05)
    chance = stats.norm.cdf(-analytic["difference"] / analytic["standard_error"])
    assert [s["chance_first"] for s in result["scores"]] == pytest.approx(
        [chance, 1 - chance], abs=0.04
    )
    assert found == first_difference(y, p, interval="bootstrap")
    assert found != first_difference(y, p, interval="bootstrap", seed=1)


def test_diebold_mariano_without_a_variance():
    y = np.arange(6.0)
    with pytest.warns(offby.UndefinedMetricWarning):
        assert math.isnan(offby.diebold_mariano(y, y + 0.3, y + 0.1).p_value)
    arguments = y, y - [2, 0, 2, 0, 2, 0], y - 1
    with pytest.raises(offby.InputError, match=r"negative.*bartlett"):
        offby.diebold_mariano(*arguments, horizon=2)
    # Differences of 3 and -1: variance 4 - 10/3, correction 5/9.
    found = offby.diebold_mariano(*arguments, horizon=2, variance="bartlett")
    assert found.statistic == pytest.approx(math.sqrt(5))


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("column", range(3))
def test_diebold_mariano_refuses_a_broken_series(column, bad):
    columns = np.random.default_rng(0).normal(size=(3, 5000))
    columns[column, 1234] = bad
    with pytest.raises(offby.InputError, match="row 1235"):
        offby.diebold_mariano(*columns)
