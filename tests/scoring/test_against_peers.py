from functools import partial

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate

import offby

PEERS = {
    "mae": sk.mean_absolute_error,
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "r2": sk.r2_score,
    "explained_variance": sk.explained_variance_score,
    "medae": sk.median_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "msle": sk.mean_squared_log_error,
    "rmsle": sk.root_mean_squared_log_error,
    "pinball:0.9": partial(sk.mean_pinball_loss, alpha=0.9),
    "d2:mse": sk.r2_score,
    "d2:mae": sk.d2_absolute_error_score,
    "d2:pinball:0.2": partial(sk.d2_pinball_score, alpha=0.2),
}
SEVERAL_OUTPUTS = list(PEERS)
for power in (-1, 0, 1, 1.3, 1.5, 2, 3):
    PEERS[f"tweedie_deviance:{power}"] = partial(sk.mean_tweedie_deviance, power=power)
    PEERS[f"d2:tweedie_deviance:{power}"] = partial(sk.d2_tweedie_score, power=power)


def rows(shape):
    generator = np.random.default_rng(5)
    y = generator.gamma(2, 30, shape)
    return y, y * generator.lognormal(0, 0.3, shape), generator.exponential(size=len(y))


@pytest.mark.parametrize("length", [6, 501, 300_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_scikit_learn_agrees(length, weighted):
    y, p, w = rows(length)
    w = w if weighted else None
    expected = {name: peer(y, p, sample_weight=w) for name, peer in PEERS.items()}
    assert offby.score(y, p, list(PEERS), sample_weight=w) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("multioutput", ["uniform_average", "raw_values", [1, 0, 3]])
def test_scikit_learn_agrees_on_several_outputs(multioutput):
    y, p, w = rows((50, 3))
    ours = offby.score(y, p, SEVERAL_OUTPUTS, sample_weight=w, multioutput=multioutput)
    for name, value in ours.items():
        assert value == pytest.approx(PEERS[name](y, p, sample_weight=w, multioutput=multioutput))


@pytest.mark.parametrize("power", [1, 1.5])
def test_tweedie_with_zero_claims(power):
    y, p, w = rows(200)
    y[::2] = 0
    for name in (f"tweedie_deviance:{power}", f"d2:tweedie_deviance:{power}"):
        expected = PEERS[name](y, p, sample_weight=w)
        assert offby.score(y, p, name, sample_weight=w)[name] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("length", [300, 400_000])
@pytest.mark.parametrize("digits", [0, 15])
def test_scipy_agrees(length, digits):
    y, p, _ = rows(length)
    y, p = y.round(digits) - 30, p.round(digits) - 30
    assert offby.max_error(y, p) == sk.max_error(y, p)
    assert offby.correlation(y, p) == pytest.approx(stats.pearsonr(y, p).statistic, rel=1e-12)
    assert offby.huber(y, p, 9) == pytest.approx(special.huber(9, y - p).mean(), rel=1e-12)
    model, perfect = (np.cov(y, stats.rankdata(key))[0, 1] for key in (p, y))
    assert offby.gini(y, p) == pytest.approx(model / perfect, rel=1e-10)


def test_weighted_gini_is_the_ratio_of_lorenz_areas():
    y, p, w = rows(200_000)

    def area(key):
        order = np.argsort(key)
        exposure, cost = (np.r_[0, v[order].cumsum()] / v.sum() for v in (w, w * y))
        return 0.5 - np.trapezoid(cost, exposure)

    assert offby.gini(y, p, sample_weight=w) == pytest.approx(area(p) / area(y), rel=1e-9)


@pytest.mark.parametrize("kind", ["sorted", "two values", "one heavy row", "mostly zero"])
def test_large_medians_are_exact_where_a_sample_misleads(kind):
    errors, w = np.arange(400_000.0), np.ones(400_000)
    if kind == "two values":
        errors %= 2
    elif kind == "one heavy row":
        w[-2] = 1e9
    elif kind == "mostly zero":
        errors[:390_000] = 0
    right = {"sorted": 199_999.5, "two values": 0.5, "one heavy row": 399_998, "mostly zero": 0}
    assert offby.medae(errors, 0 * errors, sample_weight=0.1 * w) == right[kind]


def test_scorers():
    y, p, _ = rows(60)
    scoring = {
        "ours": sk.make_scorer(offby.rmse, greater_is_better=False),
        "theirs": "neg_root_mean_squared_error",
        "our_pinball": sk.make_scorer(offby.pinball, alpha=0.9),
        "their_pinball": sk.make_scorer(sk.mean_pinball_loss, alpha=0.9),
    }
    found = cross_validate(LinearRegression(), p[:, None], y, scoring=scoring, n_jobs=2)
    assert found["test_ours"] == pytest.approx(found["test_theirs"])
    assert found["test_our_pinball"] == pytest.approx(found["test_their_pinball"])


def test_gini_tells_apart_predictions_that_differ_in_the_last_bits():
    generator = np.random.default_rng(0)
    steps = generator.integers(-3000, 3000, 50_000)
    y = steps + generator.normal(0, 2000, len(steps))
    assert offby.gini(y, 1 + steps * 2.0**-52) == pytest.approx(offby.gini(y, steps), rel=1e-12)
