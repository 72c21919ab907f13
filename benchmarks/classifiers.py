"""The metrics of classifiers, and their comparison. It needs the `peers` extra."""

import numpy as np
import polars as pl
import rapidstats.metrics
from MLstatkit import Delong_test
from sklearn import metrics as sk

import offby
from benchmarks.harness import Case, on_polars


def classifiers(rows, share=0.3):
    rng = np.random.default_rng(0)
    y = (rng.random(rows) < share).astype(np.int64)
    return y, *(1 / (1 + np.exp(1 - 2 * y - rng.normal(0, 1.3, (2, rows)))))


def cases():
    for rows, size in (5 * 10**6, "5 million rows"), (2003, "2,003 rows"):
        yield from at_size(*classifiers(rows), size, is_large=rows > 10**6)


def at_size(y, a, b, size, is_large):
    frame = pl.DataFrame({"y": y, "p": a}).lazy()
    chance = pl.when(pl.col("y") == 1).then("p").otherwise(1 - pl.col("p"))
    w, labels = np.random.default_rng(1).uniform(0.5, 2, len(y)), (a > 0.5).astype(np.int64)
    yield Case(
        f"`auc`, {size}",
        lambda: offby.auc(y, a),
        {"rapidstats": lambda: rapidstats.metrics.roc_auc(y, a)},
        3 if is_large else 2,
    )
    yield Case(
        f"`auc`, weighted, {size}",
        lambda: offby.auc(y, a, sample_weight=w),
        {"rapidstats": lambda: rapidstats.metrics.roc_auc(y, a, w)},
    )
    yield Case(
        f"`average_precision`, {size}",
        lambda: offby.average_precision(y, a),
        {"rapidstats": lambda: rapidstats.metrics.average_precision(y, a)},
    )
    yield Case(
        f"`log_loss`, {size}",
        lambda: offby.log_loss(y, a),
        on_polars(lambda: frame.select(-chance.log().mean())),
        1.5,
    )
    yield Case(
        f"`log_loss`, {size}, against scikit-learn",
        lambda: offby.log_loss(y, a),
        {"scikit-learn": lambda: sk.log_loss(y, a)},
        20 if is_large else 2,
    )
    yield Case(
        f"`f1`, {size}",
        lambda: offby.f1(y, labels),
        {"scikit-learn": lambda: sk.f1_score(y, labels)},
    )

    def z_of_auc():
        (row,) = offby.compare(y, {"A": a, "B": b}, metrics="auc").differences.to_dicts()
        return abs(row["difference"]) / row["standard_error"]

    yield Case(
        f"paired test of AUC, {size}",
        z_of_auc,
        {"MLstatkit": lambda: abs(Delong_test(y, a, b)[0])},
        10 if is_large else 2,
        tolerance=1e-3,
        warm_seconds=5,
    )
    functions = sk.log_loss, sk.brier_score_loss, sk.roc_auc_score
    yield Case(
        f"default `compare` with its tests, against the scores alone, {size}",
        lambda: offby.compare(y, {"A": a, "B": b}).scores["value"],
        {"scikit-learn": lambda: [function(y, p) for function in functions for p in (a, b)]},
        warm_seconds=5,
    )
