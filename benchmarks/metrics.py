"""Each metric's function on 10 million rows."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from sklearn import metrics as sk

import offby
from benchmarks.harness import Case, on_polars, predictions, read_limit


def gini_by_hand(y, p):
    ranks = np.arange(len(y)) - (len(y) - 1) / 2  # no ties here, which spares the peer that work
    return y[np.argsort(p)] @ ranks / (np.sort(y) @ ranks)


def formulas(y, p, xp, history):
    """Each metric written out, for NumPy arrays or Polars expressions."""

    def mean(values):
        return values.mean()

    def root(value):
        return value**0.5

    def square(values):
        return values * values

    steps = np.diff(history)
    return {
        "mae": lambda: mean(abs(y - p)),
        "mse": lambda: mean(square(y - p)),
        "rmse": lambda: root(mean(square(y - p))),
        "mean_error": lambda: mean(y - p),
        "r2": lambda: 1 - mean(square(y - p)) / y.var(ddof=0),
        "explained_variance": lambda: 1 - (y - p).var(ddof=0) / y.var(ddof=0),
        "correlation": lambda: xp.correlation(y, p),
        "medae": lambda: xp.median(abs(y - p)),
        "max_error": lambda: abs(y - p).max(),
        "mape": lambda: mean(abs((y - p) / y)),
        "smape": lambda: 2 * mean(abs(y - p) / (abs(y) + abs(p))),
        "wape": lambda: abs(y - p).sum() / abs(y).sum(),
        "msle": lambda: mean(square(xp.log1p(y) - xp.log1p(p))),
        "rmsle": lambda: root(mean(square(xp.log1p(y) - xp.log1p(p)))),
        "pinball:0.9": lambda: 0.5 * mean(abs(y - p)) + 0.4 * mean(y - p),
        "huber:9": lambda: (lambda a: mean((m := a.clip(0, 9)) * (a - 0.5 * m)))(abs(y - p)),
        "tweedie_deviance:1": lambda: 2 * mean(y * xp.log(y / p) - y + p),
        "tweedie_deviance:1.5": lambda: 4 * mean((y + p) / root(p) - 2 * root(y)),
        "tweedie_deviance:1.7": lambda: (
            2 * mean(y**0.3 / (-0.7 * 0.3) + p**0.3 * (y / p / 0.7 + 1 / 0.3))
        ),
        "d2:mae": lambda: 1 - mean(abs(y - p)) / mean(abs(y - xp.median(y))),
        "mase": lambda: mean(abs(y - p)) / np.abs(steps).mean(),
        "rmsse": lambda: root(mean(square(y - p)) / square(steps).mean()),
        "actual_to_expected": lambda: y.sum() / p.sum(),
        "gini": lambda: xp.gini(y, p),
    }


class OnNumpy:
    log, log1p, median, gini = np.log, np.log1p, np.median, gini_by_hand

    def correlation(y, p):
        y, p = y - y.mean(), p - p.mean()
        return y @ p / np.sqrt((y @ y) * (p @ p))


class OnPolars:
    log, log1p, median, correlation = pl.Expr.log, pl.Expr.log1p, pl.Expr.median, pl.corr

    def gini(y, p):
        return pl.cov(y, p.rank()) / pl.cov(y, y.rank())


SCIKIT_LEARN = {
    "mae": sk.mean_absolute_error,
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "r2": sk.r2_score,
    "explained_variance": sk.explained_variance_score,
    "medae": sk.median_absolute_error,
    "max_error": sk.max_error,
    "mape": sk.mean_absolute_percentage_error,
    "msle": sk.mean_squared_log_error,
    "rmsle": sk.root_mean_squared_log_error,
    "pinball:0.9": partial(sk.mean_pinball_loss, alpha=0.9),
    "tweedie_deviance:1": sk.mean_poisson_deviance,
    "tweedie_deviance:1.5": partial(sk.mean_tweedie_deviance, power=1.5),
    "tweedie_deviance:1.7": partial(sk.mean_tweedie_deviance, power=1.7),
    "d2:mae": sk.d2_absolute_error_score,
}
# Their formulas cost less than reading the two columns does, in offby and in Polars alike.
AT_THE_READ_LIMIT = ("mae", "mean_error", "max_error", "mase", "actual_to_expected", "correlation")


def cases():
    frame = predictions(10_000_019, 1)
    y, p = (column.to_numpy() for column in frame)
    history = y[:500]
    expressions = formulas(pl.col("y"), pl.col("m0"), OnPolars, history)
    for name, by_hand in formulas(y, p, OnNumpy, history).items():
        peers = {"NumPy": by_hand}
        peers |= on_polars(lambda name=name: frame.lazy().select(expressions[name]()))
        if name in SCIKIT_LEARN:
            peers["scikit-learn"] = partial(SCIKIT_LEARN[name], y, p)
        case = Case(f"`{name}`", lambda n=name: offby.score(y, p, n, y_train=history)[n], peers)
        if name in AT_THE_READ_LIMIT:
            np.testing.assert_allclose(answer := case.ours(), by_hand(), case.tolerance)
            limit = read_limit(y, p, answer)
            case = replace(case, peers=limit, target=0.8)
        yield case

    heavy = y[:8_000_009] + np.random.default_rng(2).standard_t(4, 8_000_009)
    a, b = pl.Series(y[: len(heavy)]), pl.Series(heavy)
    peer = {"Polars, eager": lambda: (a - b).abs().median()}
    yield Case("`medae`, t(4) errors, 8 million rows", partial(offby.medae, a, b), peer)

    w = np.random.default_rng(1).exponential(size=len(y))
    weighted = {
        "scikit-learn": partial(sk.median_absolute_error, y, p, sample_weight=w),
        "NumPy": lambda: np.quantile(abs(y - p), 0.5, weights=w, method="inverted_cdf"),
    }
    yield Case("`medae`, weighted", partial(offby.medae, y, p, sample_weight=w), weighted)
