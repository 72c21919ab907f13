"""The decomposition and the scan, through `compare`."""

import numpy as np
import polars as pl
from model_diagnostics import scoring

import offby
from benchmarks.harness import Case, predictions

PARTS = ["miscalibration", "discrimination", "uncertainty", "score"]


def decomposition_case(rows, name):
    frame = predictions(rows, 2)
    y, models = frame["y"].to_numpy(), frame.select("m0", "m1")

    def ours():
        return offby.compare(frame, metrics="mse", interval="none").decomposition[PARTS].to_numpy()

    def peer():
        loss = scoring.SquaredError()
        return scoring.decompose(y, models, scoring_function=loss)[PARTS].to_numpy()

    return Case(f"decomposition, 2 models, {name}", ours, {"model-diagnostics": peer}, 3, 1e-6)


def scan_case(rows, kind):
    """m0 leads, but loses where the first column is 0."""
    rng = np.random.default_rng(2)
    codes = {f"c{k}": rng.integers(8, size=rows) for k in range(10)}
    frame = predictions(rows, 2).with_columns(**codes)
    frame = frame.with_columns(
        m0=pl.col("y") + (pl.col("m0") - pl.col("y")) * np.where(codes["c0"], 0.9, 1.6)
    )
    if kind == "text":
        frame = frame.with_columns(("group " + pl.col(c).cast(pl.String)).alias(c) for c in codes)
    first, second = ((pl.col("y") - pl.col(model)).abs() for model in ("m0", "m1"))
    wanted = {"gap": (first - second).mean(), "spread": (first - second).std(), "n": pl.len()}
    wanted |= {"m0": first.mean(), "m1": second.mean(), "worst": first.max(), "own": second.max()}
    queries = [frame.lazy().group_by(column).agg(**wanted).sort(column) for column in codes]
    peers = {
        f"Polars, {engine}": lambda e=engine: pl.collect_all(queries, engine=e)[0]["gap"][0]
        for engine in ("streaming", "in-memory")
    }

    def ours():
        result = offby.compare(frame, ["m0", "m1"], metrics="mae", scan=list(codes))
        return result.scan["difference"][0]

    return Case(f"scan, 10 {kind} columns, {rows:,} rows", ours, peers)


def cases():
    yield decomposition_case(10**6, "10⁶ rows")
    yield decomposition_case(2003, "2,003 rows")
    for rows, kind in ((10**6, "integer"), (10**6, "text"), (20_011, "integer")):
        yield scan_case(rows, kind)
