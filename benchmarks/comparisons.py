"""`compare` on data in memory: the default statistics, segments, MASE and the bootstrap."""

from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
from scipy import stats
from sklearn import metrics
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

import offby
from benchmarks.harness import Case, mae_and_rmse, model_names, on_polars, predictions


def default_statistics(frame, by=None):
    """One query for what a default comparison reports: scores, their spreads, paired spreads and
    (without segments) each model's ten worst rows. Its answer is the paired standard errors."""
    models, y = model_names(frame), pl.col("y")
    errors = {model: y - pl.col(model) for model in models}
    kinds = [{m: e.abs() for m, e in errors.items()}, {m: e * e for m, e in errors.items()}]
    paired = [
        (loss[a] - loss[b]).std() / pl.len().sqrt()
        for loss in kinds
        for a, b in combinations(models, 2)
    ]
    others = [y.var()]
    for term in (*kinds[0].values(), *kinds[1].values(), *errors.values()):
        others += [term.mean(), term.std()]
    others += [] if by else [loss.top_k(10).implode() for loss in kinds[1].values()]
    named = [column.alias(str(index)) for index, column in enumerate(paired + others)]
    rows = (
        frame.lazy().drop_nulls(models) if frame.null_count().sum_horizontal()[0] else frame.lazy()
    )
    query = rows.group_by(by).agg(named).sort(by).drop(by) if by else rows.select(named)
    return on_polars(lambda: query, lambda result: result[:, : len(paired)].to_numpy())


def paired_errors(*arguments, **keywords):
    def call():
        result = offby.compare(*arguments, **keywords)
        result.scores  # noqa: B018
        table = result.differences.filter(pl.col("metric").is_in(["mae", "mse"]))
        return (table.filter(~pl.col("overall")) if "by" in keywords else table)["standard_error"]

    return call


def default_cases():
    frame = predictions(10**7)
    peers = default_statistics(frame)
    arrays = {name: frame[name].to_numpy() for name in model_names(frame)}
    yield Case(
        "default, 4 models, 10⁷ rows, NumPy", paired_errors(frame["y"].to_numpy(), arrays), peers, 6
    )
    yield Case("default, 4 models, 10⁷ rows, Polars", paired_errors(frame), peers, 6)
    yield Case("default, 4 models, 10⁷ rows, pandas", paired_errors(frame.to_pandas()), peers, 6)
    some = frame[:3_000_017]
    forms = {
        "4 models, 3 million rows, 1% missing": some.with_columns(
            pl.when(pl.int_range(pl.len()).hash() % 100 > 0).then("m1")
        ),
        "4 models, 3 million rows, sorted": some.sort("y"),
        "2 models, 3 million rows": some.select("y", "m0", "m1"),
        "4 models, 100,003 rows": frame[:100_003],
        "4 models, 1,009 rows": frame[:1009],
        "50 models, 200,003 rows": predictions(200_003, 50),
    }
    for name, own in forms.items():
        yield Case(f"default, {name}", paired_errors(own), default_statistics(own))


def segment_cases():
    frame, rng = predictions(10**7), np.random.default_rng(1)
    models = model_names(frame)
    for segments in (50, 100_000):
        codes = rng.integers(segments, size=len(frame))
        names = pl.Series([f"store {code:06}" for code in range(segments)])
        for kind, keys in (("integer", pl.Series(codes)), ("text", names.gather(codes))):
            own = frame.with_columns(unique_id=keys)

            def ours(own=own):
                settings = {"metrics": ["mae", "rmse"], "by": "unique_id", "interval": "none"}
                return offby.compare(own, **settings).scores["value"][2 * len(models) :]

            def by_utilsforecast(own=own):
                table = evaluate(own, [losses.mae, losses.rmse], models)
                return table.sort("unique_id", "metric").select(models).to_numpy()

            query = own.lazy().group_by("unique_id").agg(mae_and_rmse(models)).sort("unique_id")
            peers = on_polars(lambda query=query: query, lambda result: result[:, 1:].to_numpy())
            name = f"4 models, 10⁷ rows, {segments:,} segments, {kind} keys"
            yield Case(f"MAE and RMSE, {name}", ours, peers | {"utilsforecast": by_utilsforecast})
            if kind == "integer":
                tested = paired_errors(own, by="unique_id", cluster=False)
                yield Case(f"default, {name}", tested, default_statistics(own, "unique_id"))


def few_segment_cases():
    frame, rng = predictions(8_000_009), np.random.default_rng(3)
    codes, models = rng.integers(60, size=len(frame)), model_names(frame)
    names = pl.Series([f"district {code:02} of the north" for code in range(60)])
    for kind, keys, target in (
        ("integer", pl.Series(codes), 2),
        ("long text", names.gather(codes), 1),
    ):
        own = frame.with_columns(part=keys)

        def ours(own=own):
            result = offby.compare(own, metrics=["mae", "rmse"], by="part", interval="none")
            return result.scores["value"][2 * len(models) :]

        query = own.lazy().group_by("part").agg(mae_and_rmse(models)).sort("part")
        peers = on_polars(lambda query=query: query, lambda result: result[:, 1:].to_numpy())
        name = f"MAE and RMSE, 4 models, 8 million rows, 60 segments, {kind} keys"
        yield Case(name, ours, peers, target)


def small_cases():
    frame = predictions(1000)
    y, arrays = frame["y"].to_numpy(), {m: frame[m].to_numpy() for m in model_names(frame)}

    def script():
        for p in arrays.values():
            metrics.mean_absolute_error(y, p), metrics.mean_squared_error(y, p)
            metrics.root_mean_squared_error(y, p), metrics.r2_score(y, p), np.mean(y - p)
        pairs = list(combinations((y - p for p in arrays.values()), 2))
        tests = [stats.ttest_rel(loss(a), loss(b)) for loss in (abs, np.square) for a, b in pairs]
        return [np.mean(test.confidence_interval()) / test.statistic for test in tests]

    peer = {"scikit-learn and SciPy": script}
    yield Case("default, 4 models, 1,000 rows, NumPy", paired_errors(y, arrays), peer)
    yield Case("default, 4 models, 1,000 rows, Polars", paired_errors(frame), peer)

    def printing(models):
        own = predictions(1000, models)
        y, arrays = own["y"].to_numpy(), {m: own[m].to_numpy() for m in model_names(own)}
        return lambda: bool(str(offby.compare(y, arrays)))

    few = printing(50)
    peer = {"20 times with 50 models": lambda: all(few() for _ in range(20))}
    yield Case("printing 500 models, 1,000 rows", printing(500), peer, 1, warm_seconds=0)


def mase_case():
    def panel(steps, first, models):
        cells = np.arange(100_000 * steps)
        frame = predictions(len(cells), models, seed=first)
        return frame.with_columns(unique_id=cells // steps, ds=first + cells % steps)

    train, test = panel(84, 0, 0), panel(14, 84, 4)
    models, settings = model_names(test), {"train": train, "season": 7, "interval": "none"}

    def ours():
        return offby.compare(test, metrics="mase", by="unique_id", **settings).scores["value"][4:]

    def peer():
        return losses.mase(test, models, 7, train).sort("unique_id").select(models).to_numpy()

    return Case("MASE, 4 models, 100,000 series of 98 rows", ours, {"utilsforecast": peer})


def bootstrap_cases():
    frame = predictions(10**5, 2)
    y, a, b = frame.to_numpy().T

    def ours():
        table = offby.compare(frame, metrics="mae", interval="bootstrap").differences
        return table["high"][0] - table["low"][0]

    def peer(batch):
        settings = {"n_resamples": 2000, "method": "percentile", "batch": batch, "rng": 0}
        found = stats.bootstrap((abs(y - a) - abs(y - b),), np.mean, **settings)
        return found.confidence_interval.high - found.confidence_interval.low

    for name, batch in (("default batch", None), ("batch of 10", 10)):
        peers = {f"`scipy.stats.bootstrap`, {name}": partial(peer, batch)}
        yield Case("bootstrap, 2 models, 10⁵ rows", ours, peers, 50, 0.1)


def pair_cases():
    frame = predictions(1_000_003, 2)
    y, a, b = (column.to_numpy() for column in frame)

    def t_bound():
        d = (y - b) ** 2 - (y - a) ** 2
        both = np.sqrt(np.mean((y - a) ** 2)) + np.sqrt(np.mean((y - b) ** 2))
        return stats.ttest_1samp(d, 0, alternative="less").confidence_interval().high / both

    def gate():
        result = offby.gate(frame, champion="m0", challenger="m1", margin="1%")
        return result.checks[0].bound

    yield Case("`gate`, 1 million rows", gate, {"NumPy and SciPy": t_bound})
    peer = {"NumPy and SciPy": lambda: stats.ttest_rel((y - a) ** 2, (y - b) ** 2).statistic}
    yield Case("`diebold_mariano`, 1 million rows", lambda: offby.diebold_mariano(y, a, b)[0], peer)


def cases():
    yield from default_cases()
    yield from small_cases()
    yield from few_segment_cases()
    yield from segment_cases()
    yield mase_case()
    yield from bootstrap_cases()
    yield from pair_cases()
