"""Time offby beside its peers, in turns, after checking that all give the same answer."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from offby.threads import in_parallel, spans


@dataclass
class Case:
    name: str
    ours: Callable
    peers: dict[str, Callable]
    target: float | None = 2  # the least ratio of the fastest peer's time to ours
    tolerance: float = 1e-9
    warm_seconds: float = 1.5  # repeated calls are timed once offby has switched to its loops


@dataclass
class Timing:
    name: str
    ours: float
    peer: str
    theirs: float
    target: float | None

    def line(self):
        ratio = self.theirs / self.ours
        goal = ""
        if self.target:
            goal = f"{self.target:.2g}×" + ("" if ratio >= self.target else " **missed**")
        cells = [self.name, duration(self.ours), self.peer, f"{ratio:.3g}×", goal]
        return f"| {' | '.join(cells)} |"


HEADER = "| Case | offby | Fastest peer | Speed | Target |\n| --- | --: | --- | --: | --- |"


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def timed(call, repeats=1):
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def measure(case, rounds=5):
    answer = np.ravel(case.ours())
    deadline = time.perf_counter() + case.warm_seconds
    while time.perf_counter() < deadline:
        case.ours()
    once = {}
    for name, peer in case.peers.items():
        start = time.perf_counter()
        theirs = np.ravel(peer())
        once[name] = time.perf_counter() - start
        np.testing.assert_allclose(
            answer, theirs, case.tolerance, 1e-12, err_msg=f"{case.name}, {name}"
        )
    # A peer that took seconds and is far behind the others cannot be the fastest.
    close = {k: v for k, v in case.peers.items() if once[k] < max(0.5, 3 * min(once.values()))}
    calls = {"offby": case.ours, **close}
    repeats = {name: max(1, int(0.03 / timed(call))) for name, call in calls.items()}
    times = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            times[name].append(timed(call, repeats[name]))
    medians = {name: statistics.median(own) for name, own in times.items()}
    ours = medians.pop("offby")
    fastest = min(medians, key=medians.get)
    return Timing(case.name, ours, fastest, medians[fastest], case.target)


def on_polars(query, finish=lambda result: result.row(0)):
    """A lazy query on each of Polars' engines, as two peers."""
    return {
        f"Polars, {engine}": lambda engine=engine: finish(query().collect(engine=engine))
        for engine in ("streaming", "in-memory")
    }


def predictions(rows, models=4, seed=0):
    """Positive actual values, and models of different quality, as columns y, m0, m1 and so on."""
    rng = np.random.default_rng(seed)
    y = rng.gamma(4, 25, rows)
    columns = {f"m{k}": y * rng.lognormal(0, 0.1 + 0.01 * k, rows) for k in range(models)}
    return pl.DataFrame({"y": y, **columns})


def model_names(frame):
    return [name for name in frame.collect_schema() if name[0] == "m" and name[1:].isdigit()]


def mae_and_rmse(models):
    """Polars expressions for every model's MAE, then every model's RMSE."""
    errors = {model: pl.col("y") - pl.col(model) for model in models}
    return [e.abs().mean().alias(f"mae {m}") for m, e in errors.items()] + [
        (e * e).mean().sqrt().alias(f"rmse {m}") for m, e in errors.items()
    ]


def read_limit(y, p, answer):
    """A dot product on all cores, as a peer. BLAS's own threads would spin through offby's turn."""
    blas, pieces = ThreadpoolController(), spans(len(y), 2**20)

    def read():
        with blas.limit(limits=1):
            in_parallel(lambda rows: y[rows].dot(p[rows]), pieces)
        return answer

    return {"the read limit": read}
