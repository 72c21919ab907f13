"""Each variance estimator against statsmodels, SciPy or exact arithmetic."""

import numpy as np
import pytest
import statsmodels.api as sm
from row_estimates import ITEM, STORE, TIME, RowEstimates
from scipy import fft, signal, stats
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

from offby.batch import ROW_BUCKETS, Grouping
from offby.inference.estimates import EventStatistics
from offby.inference.methods import Adjustment, Method
from offby.inference.pooling import get_pooling_alpha, run_f_test
from offby.inference.variance.cluster_robust import ClusterRobust
from offby.inference.variance.cosine import EqualWeightedCosine, count_cosine_terms
from offby.inference.variance.imbalance import compute_effective_df, measure_imbalance
from offby.inference.variance.multiway import combine_variances
from offby.inference.variance.rare_events import correct_for_rare_events
from offby.inference.variance.trend import detrend_influence


def fit_mean(rows, **options):
    return sm.OLS(rows, np.ones(len(rows))).fit(**options)


def test_cluster_robust_variance_matches_statsmodels():
    rng = np.random.default_rng(0)
    stores = rng.integers(0, 17, 300)
    rows = rng.standard_t(2, 300) + rng.normal(size=17)[stores]
    variance = RowEstimates(rows, {STORE: stores}).estimate_variance(ClusterRobust, STORE)
    expected = fit_mean(rows, cov_type="cluster", cov_kwds={"groups": stores})
    assert variance.value.item() == pytest.approx(expected.bse[0] ** 2, rel=1e-12)
    assert variance.method == Method.CLUSTER_ROBUST_T


@pytest.mark.parametrize(("time_count", "term_count"), [(2, 1), (7, 6), (50, 6), (1000, 40)])
def test_cosine_term_count(time_count, term_count):
    assert count_cosine_terms(np.array([time_count])).item() == term_count


@pytest.mark.parametrize("coefficient", [0, 0.9])
def test_cosine_variance_matches_scipy_dct(coefficient):
    rows = signal.lfilter([1], [1, -coefficient], np.random.default_rng(1).normal(size=1000))
    estimates = RowEstimates(rows, {TIME: np.arange(1000)})
    variance = estimates.estimate_variance(EqualWeightedCosine, TIME)
    autocorrelation = sm.tsa.acf(rows, nlags=1)[1]
    df = int(1000 * (1 - autocorrelation) / (15 * autocorrelation)) if coefficient else 40
    expected = np.mean(fft.dct(rows, norm="ortho")[1 : df + 1] ** 2) / 1000
    assert variance.df.item() == df
    assert variance.value.item() == pytest.approx(expected, rel=1e-10)


def test_cosine_variance_with_all_terms_equals_that_of_the_t_test():
    rows = np.array([3.0, -1, 4, -1, 5])
    estimates = RowEstimates(rows, {TIME: np.arange(5)})
    variance = estimates.estimate_variance(EqualWeightedCosine, TIME)
    assert (variance.value.item(), variance.df.item()) == pytest.approx((stats.sem(rows) ** 2, 4))


def test_multiway_variance_matches_statsmodels():
    rng = np.random.default_rng(2)
    stores, items = np.divmod(np.arange(600), 20)
    rows = rng.normal(size=600) + rng.normal(size=30)[stores] + rng.normal(size=20)[items]
    estimates = RowEstimates(rows, {STORE: stores, ITEM: items})
    variances = [estimates.estimate_variance(ClusterRobust, key) for key in (STORE, ITEM)]
    row_variance = estimates.compute_row_variance()
    combined = combine_variances(variances, row_variance, {frozenset((STORE, ITEM))})
    expected = cov_cluster_2groups(fit_mean(rows), stores, items)[0].item()
    assert combined.value.item() == pytest.approx(expected, rel=1e-10)
    by_store, by_item = (variance.value.item() for variance in variances)
    assert combined.df.item() == int(expected**2 / (by_store**2 / 29 + by_item**2 / 19))
    assert combine_variances(variances, row_variance, set()) is None


@pytest.mark.parametrize(
    ("weights", "expected_df"),
    [
        ([1] * 30, 29),
        (range(1, 31), 29),  # an effective count of 16.9
        ([1000] * 3 + [0] * 27, 5),  # twice an effective count of 3, minus 1
        ([1] * 40 + [0] * 960, 999),  # 40 are enough for any critical value
    ],
)
def test_effective_df(weights, expected_df):
    weights = np.array(weights, float)
    sums = (np.array([np.sum(weights**power)]) for power in (2, 4))
    assert compute_effective_df(np.array([len(weights)]), *sums).item() == expected_df


def test_imbalance_factor_makes_the_variance_unbiased():
    """The variance is quadratic, so its expectation is its sum over the clusters' unit effects."""
    sizes = np.array([60, 20, 10, 5, 3, 2])
    stores = np.arange(6).repeat(sizes)
    effects = [RowEstimates(effect[stores], {STORE: stores}) for effect in np.eye(6)]
    expectation = sum(rows.estimate_variance(ClusterRobust, STORE).value for rows in effects)
    imbalance = measure_imbalance(effects[0].create_clusters(STORE))
    expected = np.sum((sizes / 100) ** 2)
    assert (imbalance.variance_factor * expectation).item() == pytest.approx(expected)


def test_f_test_matches_scipy_anova():
    rng = np.random.default_rng(3)
    stores = rng.integers(0, 6, 200)
    rows = rng.normal(size=200) + 0.1 * stores
    estimates = RowEstimates(rows, {STORE: stores})
    p_value = run_f_test(
        estimates.compute_influence(STORE),
        estimates.create_clusters(STORE),
        estimates.compute_row_variance(),
        np.array([200]),
    )
    expected = stats.f_oneway(*(rows[stores == store] for store in range(6))).pvalue
    assert p_value.item() == pytest.approx(expected, rel=1e-10)


def test_pooling_applies_to_inferred_dimensions_with_3_to_9_levels():
    level_counts = np.array([2, 3, 9, 10])
    np.testing.assert_equal(get_pooling_alpha(TIME, level_counts), [np.nan, 0.25, 0.25, np.nan])
    named = Grouping("time", ("date",), is_named=True)
    assert np.isnan(get_pooling_alpha(named, level_counts)).all()


def test_detrending_removes_a_proportional_difference_exactly():
    losses = np.arange(1.0, 13)
    estimates = RowEstimates(0.2 * losses, {TIME: np.arange(12)})
    arguments = estimates.compute_influence(TIME), estimates.values
    clusters = estimates.create_clusters(TIME)
    influence, is_detrended = detrend_influence(*arguments, losses[None], clusters)
    assert is_detrended.item() and np.abs(influence).max() < 1e-15
    assert not detrend_influence(*arguments, losses[None] % 2, clusters)[1].item()


@pytest.mark.parametrize(("effective_count", "is_adjusted"), [(5.0, True), (150.0, False)])
def test_rare_event_correction(effective_count, is_adjusted):
    variance = RowEstimates(np.tile([1.0, -1], 500), {}).estimate_variance()
    pseudo_variance = np.array([[1e-6]])
    events = EventStatistics(
        {ROW_BUCKETS: np.array([[effective_count]])}, pseudo_variance, pseudo_variance
    )
    corrected = correct_for_rare_events(variance, events)
    expected = (1 / 1000 * 5 / 4 + 1e-6, 4) if is_adjusted else (1 / 999, 999)
    assert (corrected.value.item(), corrected.df.item()) == pytest.approx(expected)
    assert bool(corrected.method.item() & Adjustment.RARE_EVENTS) == is_adjusted
