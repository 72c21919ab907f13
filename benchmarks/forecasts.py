"""Quantiles, and leaderboards with gaps. It needs the `peers` extra."""

from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
import scoringrules
from scipy import stats

import offby
from benchmarks.harness import Case, timed
from benchmarks.processes import Budget

LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99]).round(3)


def quantiles(rows, seed=0):
    rng = np.random.default_rng(seed)
    centre, spread = rng.normal(100, 10, (rows, 1)), rng.uniform(5, 15, (rows, 1))
    return np.random.default_rng(9).normal(100, 14, rows), centre + spread * stats.norm.ppf(LEVELS)


def peers(y, q):
    """Its NumPy backend gets WIS wrong. The CRPS of quantiles is the same number."""
    median, lower, upper = map(np.ascontiguousarray, (q[:, 11], q[:, :11], q[:, :11:-1]))
    return {
        "scoringrules": lambda: scoringrules.weighted_interval_score(
            y, median, lower, upper, 2 * LEVELS[:11], backend="numba"
        ).mean(),
        "scoringrules' CRPS": lambda: scoringrules.crps_quantile(
            y, q, LEVELS, backend="numba"
        ).mean(),
    }


def cases():
    for rows in 10**6, 1009:
        y, q = quantiles(rows)
        yield Case(
            f"`wis`, {rows:,} forecasts at 23 levels",
            lambda y=y, q=q: offby.wis(y, q, LEVELS),
            peers(y, q),
            warm_seconds=5,
        )
    yield leaderboard()
    with get_context("spawn").Pool(1) as pool:
        seconds, megabytes = pool.apply(whole_hub)
    name = (
        f"pairwise WIS, 50 models of 20,000 forecasts, in {megabytes:.0f} MB (target: under 1 GB)"
    )
    yield Budget(name, seconds, 5)


def whole_hub(models=50, rows=20_000):
    """The first call in a process, with 200 series of 100 dates. The memory includes the input."""
    given = {f"model_{at}": quantiles(rows, at)[1] for at in range(models)}
    for at, own in enumerate(given.values()):
        own[np.random.default_rng(at).random(rows) < 0.2] = np.nan
    y, (series, date) = quantiles(rows)[0], np.divmod(np.arange(rows), 100)
    options = {"quantiles": LEVELS, "missing": "pairwise", "cluster": series, "time": date}
    seconds = timed(lambda: str(offby.compare(y, given, **options)))
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak
    return seconds, int(status.split("VmHWM:")[1].split()[0]) / 1000


def leaderboard(models=50, rows=20_000):
    rng = np.random.default_rng(0)
    y = rng.normal(size=rows)
    predicted = y + rng.normal(0, np.linspace(1, 2, models)[:, None], (models, rows))
    predicted[rng.random(predicted.shape) < 0.2] = np.nan
    frame = pl.DataFrame({"y": y} | {f"model_{at}": own for at, own in enumerate(predicted)})

    def with_scipy():
        losses, differences = np.abs(y - predicted), []
        for a, b in combinations(losses, 2):
            both = ~np.isnan(a + b)
            stats.ttest_rel(a[both], b[both]).confidence_interval()
            differences.append(np.mean(a[both] - b[both]))
        return differences

    return Case(
        f"pairwise MAE with its tests, {models} models of {rows:,} rows",
        lambda: offby.compare(frame, metrics="mae", missing="pairwise").differences["difference"],
        {"SciPy": with_scipy},
        warm_seconds=5,
    )
