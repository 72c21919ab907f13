"""MAE plus RMSE of one model, through `score`, the functions and `Tally`."""

import numpy as np
import pandas as pd
import polars as pl
from sklearn import metrics as sk

import offby
from benchmarks.harness import Case, mae_and_rmse, on_polars, predictions, read_limit

BOTH = ["mae", "rmse"]


def ours(y, p, w=None, **keywords):
    return lambda: list(offby.score(y, p, BOTH, sample_weight=w, **keywords).values())


def scikit_learn(y, p, w=None):
    functions = sk.mean_absolute_error, sk.root_mean_squared_error
    return {"scikit-learn": lambda: [f(y, p, sample_weight=w) for f in functions]}


def peers(y, p, w=None):
    def by_hand():
        e = y - p
        if w is None:
            return np.abs(e).mean(), np.sqrt(
                e @ e / len(e) if e.dtype.kind == "f" else (e * e).mean()
            )
        return w @ np.abs(e) / w.sum(), np.sqrt(w @ (e * e) / w.sum())

    frame = pl.LazyFrame({"y": y, "p": p} | ({} if w is None else {"w": w}))
    e, weight = pl.col("y") - pl.col("p"), pl.col("w")
    weighted = [
        (weight * e.abs()).sum() / weight.sum(),
        ((weight * e * e).sum() / weight.sum()).sqrt().alias("r"),
    ]
    query = mae_and_rmse(["p"]) if w is None else weighted
    return scikit_learn(y, p, w) | {"NumPy": by_hand} | on_polars(lambda: frame.select(query))


def columns(rows):
    return [column.to_numpy(writable=True) for column in predictions(rows, 1)]


def cases():
    for rows in (100, 10**4):
        y, p = columns(rows)
        yield Case(
            f"score, {rows:,} rows, against scikit-learn", ours(y, p), scikit_learn(y, p), 20
        )
        yield Case(f"score, {rows:,} rows", ours(y, p), peers(y, p))
    for rows, target in ((123_457, 2), (10**6, 5), (2 * 10**7, 2)):
        y, p = columns(rows)
        yield Case(f"score, {rows:,} rows", ours(y, p), peers(y, p), target)
    answer = ours(y, p)()
    limit = read_limit(y, p, answer)
    yield Case(f"score, {rows:,} rows, against the read limit", ours(y, p), limit, 0.8)

    y, p = columns(3_000_017)
    w = np.random.default_rng(1).exponential(size=len(y))
    both = np.column_stack([y, p])
    forms = {
        "float32": (y.astype("f4"), p.astype("f4")),
        "int64": (y.astype("i8"), p.astype("i8")),
        "strided": (both[:, 0], both[:, 1]),
        "weighted": (y, p, w),
    }
    for name, arrays in forms.items():
        tolerance = 1e-3 if name == "float32" else 1e-9  # the peers add up in float32
        yield Case(f"score, 3 million rows, {name}", ours(*arrays), peers(*arrays), 2, tolerance)
    series = pd.Series(y), pd.Series(p)
    yield Case("score, 3 million rows, pandas", ours(*series), peers(y, p))
    yield Case(
        "`mae` then `rmse`, 3 million rows",
        lambda: [offby.mae(y, p), offby.rmse(y, p)],
        peers(y, p),
    )

    gaps = np.where(w < 0.01, np.nan, p)
    frame = pl.LazyFrame({"y": y, "p": pl.Series(gaps, nan_to_null=True)})
    dropping = on_polars(lambda: frame.select(mae_and_rmse(["p"])))
    yield Case("score, 3 million rows, 1% missing", ours(y, gaps, missing="drop"), dropping)

    for size in (257, 65_537):
        batches = [(y[k : k + size], p[k : k + size]) for k in range(0, 40 * size, size)]

        def tallied(batches=batches):
            tally = offby.Tally(BOTH)
            for batch in batches:
                tally.update(*batch)
            return list(tally.result().values())

        def by_hand(batches=batches, size=size):
            absolute = squared = 0
            for actual, predicted in batches:
                e = actual - predicted
                absolute, squared = absolute + np.abs(e).sum(), squared + e @ e
            return absolute / (40 * size), np.sqrt(squared / (40 * size))

        yield Case(f"`Tally`, 40 batches of {size:,} rows", tallied, {"NumPy": by_hand})
