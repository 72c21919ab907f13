"""Every difference names its test, and other tools reproduce its p-value and interval."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, signal, stats

import offby
from benchmarks import designs, rates

heavy_tailed_errors = st.builds(
    lambda seed, row_count, df: np.random.default_rng(seed).standard_t(df, (2, row_count)),
    st.integers(0, 10**6),
    st.integers(3, 60).map(lambda count: 10 * count),
    st.sampled_from([1, 1.5, 2, 3]),
)
losses = st.sampled_from([("mae", 1), ("mse", 2)])


def compute_difference(errors, metric, **options):
    models = {"A": errors[0], "B": errors[1]}
    result = offby.compare(np.zeros(errors.shape[1]), models, metrics=metric, **options)
    return result.to_dict()["differences"][0]


def assert_matches_fit(row, fit):
    expected = fit.pvalues[0], *fit.conf_int()[0]
    assert (row["p_value"], row["low"], row["high"]) == pytest.approx(expected, rel=1e-6)


@given(heavy_tailed_errors, losses)
def test_independent_rows_match_ttest_rel(errors, loss):
    metric, power = loss
    row = compute_difference(errors, metric, time=False)
    expected = stats.ttest_rel(*np.abs(errors) ** power)
    assert (row["test"], row["df"], row["sample_size"]) == (
        "paired t test",
        expected.df,
        errors.shape[1],
    )
    assert (row["p_value"], row["low"], row["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval()), rel=1e-6
    )


@given(heavy_tailed_errors, losses, st.integers(2, 6))
def test_clusters_match_statsmodels(errors, loss, cluster_count):
    metric, power = loss
    clusters = np.random.default_rng(0).integers(0, cluster_count, errors.shape[1])
    differences = np.subtract(*np.abs(errors) ** power)
    fit = sm.OLS(differences, np.ones(len(clusters))).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    row = compute_difference(errors, metric, cluster=clusters)
    assert (row["test"], row["df"]) == ("cluster-robust t test", fit.df_resid_inference)
    assert_matches_fit(row, fit)


@given(heavy_tailed_errors, losses)
def test_weights_match_statsmodels(errors, loss):
    metric, power = loss
    weights = np.linspace(0.1, 3, errors.shape[1])
    differences = np.subtract(*np.abs(errors) ** power)
    fit = sm.WLS(differences, np.ones(len(weights)), weights).fit(cov_type="HC1", use_t=True)
    row = compute_difference(errors, metric, weight=weights, time=False)
    assert row["test"] == "weighted paired t test"
    assert_matches_fit(row, fit)


def test_five_rows_match_ttest_rel():
    row = compute_difference(np.array([[0, 0, 0, 0, 4], [1, 1, 1, 1, 1]]), "mae")
    expected = stats.ttest_rel([0, 0, 0, 0, 4], [1] * 5)
    assert (row["p_value"], row["low"], row["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_reported_df_reproduces_the_hac_test():
    errors = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(2, 600)))
    row = compute_difference(errors, "mae", time=np.arange(600))
    differences = np.subtract(*np.abs(errors))
    variance = np.mean(fft.dct(differences, norm="ortho")[1 : row["df"] + 1] ** 2) / 600
    expected = 2 * stats.t.sf(abs(differences.mean()) / np.sqrt(variance), row["df"])
    assert (row["test"], row["p_value"]) == ("EWC HAC t test", pytest.approx(expected))


@pytest.mark.parametrize("seed", range(6))
def test_p_value_and_interval_come_from_one_test(seed):
    errors, columns = designs.panel(np.random.default_rng(seed), 12, 4, by_series=1, by_date=0.5)
    row = compute_difference(errors, "mae", cluster=columns["unique_id"], time=columns["ds"])
    distribution = stats.t(row["df"], row["difference"], row["standard_error"])
    assert (row["low"], row["high"]) == pytest.approx(distribution.interval(0.95))
    assert row["p_value"] == pytest.approx(2 * min(distribution.cdf(0), distribution.sf(0)))


def test_interval_of_a_difference_stays_below_the_worse_score():
    signs = np.tile([1, -1], 30)
    models = {"A": 0.5 * signs, "B": np.array([8.0, 7] + [1] * 58) * signs}
    result = offby.compare(np.zeros(60), models, metrics="mae", time=False)
    assert -result.differences["low"].item() <= result.scores.filter(model="B")["high"].item()


def test_frames_json_and_pairwise_results_name_the_same_tests():
    rng = np.random.default_rng(0)
    actual = rng.normal(size=200)
    models = {"A": actual + rng.normal(size=200), "B": actual + rng.normal(size=200)}
    models["C"] = np.where(np.arange(200) < 50, np.nan, actual + rng.normal(size=200))
    result = offby.compare(actual, models, metrics="mae", missing="pairwise", time=False)
    expected = [("paired t test", df, df + 1) for df in (199, 149, 149)]
    assert result.differences["test", "df", "sample_size"].rows() == expected
    entries = result.to_dict()["differences"]
    assert [(row["test"], row["df"], row["sample_size"]) for row in entries] == expected
    assert "best models: paired t test with 1" in result.to_dict()["method"]


def test_exact_tests_and_untested_metrics_have_no_df():
    actual = [0, 1] * 10
    models = {"A": [0.2, 0.7] * 10, "B": [0.6, 0.9] * 10}
    result = offby.compare(actual, models, metrics="accuracy,average_precision", time=False)
    assert result.differences["test", "df"].rows() == [("McNemar's exact test", None), (None, None)]
    assert compute_difference(np.array([[1.0] * 8, [2.0] * 8]), "mae")["test"] == "sign test"


def test_an_adjustment_is_named_in_the_test_and_the_method():
    frame = pl.DataFrame(designs.classifiers(np.random.default_rng(0), rows=400, share=0.05))
    result = offby.compare(frame, metrics="auc").to_dict()
    assert result["differences"][0]["test"] == (
        "paired t test on DeLong placements (adjusted for rare events)"
    )
    assert "a correction of offby's own" in result["method"]


def test_balanced_accuracy_of_many_classes_matches_a_weighted_t_test():
    columns = designs.draw_zipf_labels(np.random.default_rng(0), 3000, 40)
    _, classes, class_sizes = np.unique(columns["actual"], return_inverse=True, return_counts=True)
    differences = (columns["m0"] == columns["actual"]) * 1.0 - (columns["m1"] == columns["actual"])
    fit = sm.WLS(differences, np.ones(3000), 1 / class_sizes[classes]).fit(cov_type="HC1")
    row = offby.compare(columns, metrics="balanced_accuracy").differences.row(0, named=True)
    assert (row["difference"], row["standard_error"]) == pytest.approx((*fit.params, *fit.bse))


def test_weighted_recall_has_the_standard_error_of_accuracy():
    columns = designs.draw_zipf_labels(np.random.default_rng(0), 500, 40)
    differences = (columns["m0"] == columns["actual"]) * 1.0 - (columns["m1"] == columns["actual"])
    result = offby.compare(columns, metrics="recall_weighted")
    assert result.differences["standard_error"].item() == pytest.approx(stats.sem(differences))


def test_rare_classes_give_few_false_winners():
    def draw(rng):
        return designs.draw_zipf_labels(rng, 1500, 500)

    # Three standard errors above 7%. Centering within each class gives about 30%.
    assert max(rates.measure_classifier_rates(draw, 60, metrics="balanced_accuracy,f1")) <= 0.17


def test_rare_classes_give_few_false_winners_on_auc():
    def draw(rng):
        return designs.draw_zipf_probabilities(rng, 60, 25)

    assert rates.measure_classifier_rates(draw, 50, metrics="auc")[0] <= 0.14


def test_probabilities_of_zero_give_few_false_winners():
    draw = designs.draw_vote_fractions
    assert rates.measure_classifier_rates(draw, 60, metrics="log_loss")[0] <= 0.17


def test_bootstrap_prints_no_nan_percentage():
    models = {"A": [0, 0, 0, 0], "B": [1, 0, 0, 0]}
    assert "nan%" not in str(offby.compare([1, 0, 1, 0], models, interval="bootstrap").details)
