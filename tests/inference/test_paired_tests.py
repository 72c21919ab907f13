"""Each paired test, interval and adjustment against SciPy, statsmodels or published values."""

import numpy as np
import pytest
from row_estimates import RowEstimates
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from offby.batch import ROW_BUCKETS
from offby.inference.intervals.gamma import compute_fay_feuer_interval
from offby.inference.intervals.wilson import compute_wilson_interval
from offby.inference.methods import Method
from offby.inference.multiplicity import adjust_holm
from offby.inference.outliers import count_outliers_to_lose_significance
from offby.inference.paired_tests.bootstrap import BootstrapTest
from offby.inference.paired_tests.mcnemar import McNemarTest
from offby.inference.paired_tests.sign_test import run_sign_test
from offby.inference.paired_tests.t_test import TTest

# The differences in R's `sleep` data (Student, 1908).
SLEEP_DIFFERENCES = np.array([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])


def run_test(test, rows, confidence_level=0.95, codes=None):
    """Return the result, and its confidence limits."""
    estimates = RowEstimates(np.array(rows, float), codes or {})
    result = test.run_test(estimates, estimates.estimate_variance(), confidence_level)
    mean = estimates.values.item()
    return result, (mean - result.lower_margin.item(), mean + result.upper_margin.item())


def test_t_test_matches_r_on_the_sleep_data():
    result, limits = run_test(TTest(), SLEEP_DIFFERENCES)
    assert (result.df.item(), round(result.p_value.item(), 6)) == (9, 0.002833)
    assert limits == pytest.approx((0.7001142, 2.4598858), abs=1e-7)


@pytest.mark.parametrize("counts", [(7, 1, 13), (0, 0, 30), (40, 55, 900), (12, 0, 3)])
def test_mcnemar_matches_statsmodels_with_the_bonett_price_interval(counts):
    first_only, second_only, concordant = counts
    result, limits = run_test(McNemarTest(), np.repeat([1, -1, 0], counts))
    expected_p = mcnemar([[concordant, first_only], [second_only, 0]]).pvalue
    assert result.p_value.item() == pytest.approx(expected_p)
    # The Wald interval of a sample with one more row in each discordant cell.
    padded = np.repeat([1, -1, 0], (first_only + 1, second_only + 1, concordant))
    low, high = stats.norm.interval(0.95, padded.mean(), stats.sem(padded, ddof=0))
    assert limits == pytest.approx((min(low, 0) if expected_p >= 0.05 else low, high))


def test_sign_test_matches_the_binomial_test():
    sample_sizes = np.array([[3.0, 6, 20]])
    result = run_sign_test(np.zeros((1, 3), bool), sample_sizes, 0.95)
    assert result.p_value[0] == pytest.approx([stats.binomtest(0, n).pvalue for n in (3, 6, 20)])
    np.testing.assert_equal(result.upper_margin[0], [np.nan, 0, 0])


def test_bootstrap_t_matches_a_direct_resampling():
    rng = np.random.default_rng(0)
    rows = rng.exponential(size=40) - 0.8
    result, _ = run_test(BootstrapTest(20_000, 0), rows, codes={ROW_BUCKETS: np.arange(40)})
    resamples = rng.choice(rows, (20_000, 40))
    statistics = np.abs(stats.ttest_1samp(resamples, rows.mean(), axis=1).statistic)
    observed = abs(stats.ttest_1samp(rows, 0).statistic)
    assert result.method.item() == Method.BOOTSTRAP_T
    assert result.p_value.item() == pytest.approx(np.mean(statistics >= observed), abs=0.01)
    expected_margin = np.quantile(statistics, 0.95) * stats.sem(rows)
    assert result.upper_margin.item() == pytest.approx(expected_margin, rel=0.03)


def test_holm_matches_statsmodels_and_skips_missing_values():
    p_values = np.random.default_rng(1).random(200) ** 4
    adjusted = adjust_holm(np.append(p_values, np.nan))
    assert adjusted[:-1] == pytest.approx(multipletests(p_values, method="holm")[1])
    assert np.isnan(adjusted[-1])


def test_fay_feuer_interval_of_a_count_is_the_exact_poisson_interval():
    margin = stats.norm.ppf(0.975) * np.sqrt([7.0])
    limits = compute_fay_feuer_interval(np.array([7.0]), margin, np.ones(1), 0.95)
    expected = stats.chi2.ppf([0.025, 0.975], [14, 16]) / 2
    assert np.concatenate(limits) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("success_count", [0, 3, 20, 40])
def test_wilson_interval_matches_statsmodels(success_count):
    proportion = np.array([success_count / 40])
    margin = stats.norm.ppf(0.975) * np.sqrt(proportion * (1 - proportion) / 40)
    limits = compute_wilson_interval(proportion, margin, np.array([40.0]), 0.95)
    expected = proportion_confint(success_count, 40, method="wilson")
    assert np.concatenate(limits) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("outlier", [20, 40, 150])
def test_outlier_count_matches_appending_rows(outlier):
    rows = stats.zscore(np.random.default_rng(2).normal(size=2000)) - 0.12
    added_count = 0
    while stats.ttest_1samp(np.append(rows, [outlier] * added_count), 0).pvalue < 0.05:
        added_count += 1
    arguments = 0.12, stats.sem(rows), 1999, outlier / 2000, (outlier + 0.12) / 2000, 0.05
    assert count_outliers_to_lose_significance(*arguments) == added_count
