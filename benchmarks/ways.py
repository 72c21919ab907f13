"""Time each feature through each way in: `python -m benchmarks.ways [ROWS ...] [--match TEXT]`.

Each result is printed, and all ways must give the same scores. Errors have heavy tails, and the
rows are a panel of shops and days.
"""

import argparse
import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl

import offby
from benchmarks.harness import duration
from benchmarks.processes import OFFBY, run
from benchmarks.scale import local_spark

WAYS = ("arrays", "Polars", "pandas", "command", "Dask", "Spark")


def tables(rows):
    rng = np.random.default_rng(7)
    mean, noise = rng.lognormal(3, 0.7, rows), rng.standard_t(3, (4, rows))
    models = dict(zip("ABC", mean * np.exp(0.1 * np.tanh(noise[1:])), strict=True))
    y = mean + 3 * noise[0]
    numbers = pl.DataFrame({"y": y, **models})
    chances = {name: 1 / (1 + (40 / p) ** 3) for name, p in models.items()}
    outcome = (rng.random(rows) < 1 / (1 + (40 / mean) ** 3)).astype(np.int8)
    names, row = pl.Series(["low", "middle", "high"]), np.arange(rows)
    bounds = {
        f"{name}{end}": p + shift
        for name, p in models.items()
        for end, shift in (("", 0), ("-lo-80", -5), ("-hi-80", 5))
    }
    return {
        "numbers": numbers,
        "panel": numbers.with_columns(
            shop=row // 73, date=pl.Series(20_000 + row % 73).cast(pl.Date)
        ),
        "features": numbers.with_columns(
            age=rng.integers(18, 90, rows),
            income=rng.lognormal(10, 1, rows),
            band=names.gather(rng.integers(3, size=rows)),
        ),
        "chances": pl.DataFrame({"y": outcome, **chances}),
        "labels": pl.DataFrame({c.name: names.gather(np.digitize(c, [15, 30])) for c in numbers}),
        "quantiles": pl.DataFrame({"y": y, **bounds}),
        "gaps": numbers.with_columns(
            pl.when(pl.Series(rng.random(rows) > 0.2)).then(m) for m in "BC"
        ),
    }


# Each has its table, its keywords and its options.
FEATURES = {
    "numbers": ("numbers", {}, []),
    "a panel's default tests": ("panel", {}, []),
    "chances, with AUC": ("chances", {}, []),
    "text labels, with F1": ("labels", {}, []),
    "quantiles": ("quantiles", {}, []),
    "pairwise": ("gaps", {"missing": "pairwise"}, ["--missing", "pairwise"]),
    "details": ("numbers", {"details": True}, ["--details"]),
    "scan of 3 columns": (
        "features",
        {"models": list("ABC"), "scan": True},
        ["--scan", "all", *(word for name in "ABC" for word in ("--model", name))],
    ),
    "report": ("numbers", {"charts": True}, ["--report", "{folder}/report.html"]),
}


def calls(frame, path, session, keywords, options):
    def through(*data):
        def call():
            result = offby.compare(*data, **keywords)
            str(result), keywords.get("charts") and result.to_html()
            return result.scores["value"].to_list()

        return call

    def command():
        words = (word.format(folder=path.parent) for word in options)
        found = json.loads(run(*OFFBY, "compare", path, "--format", "json", *words))
        return [own["value"] for own in found["scores"]]

    found = {
        "Polars": through(frame),
        "pandas": through(frame.to_pandas()),
        "command": command,
        "Dask": through(dd.read_parquet(path, split_row_groups=True)),
        "Spark": through(session.read.parquet(str(path))),
    }
    if frame.width == 4:
        found["arrays"] = through(frame["y"].to_numpy(), {m: frame[m].to_numpy() for m in "ABC"})
    return found


def best_time(call, expected):
    """Of the calls that fit in two seconds, and at least two."""
    times = []
    while len(times) < 2 or sum(times) < 2:
        start = time.perf_counter()
        scores = call()
        times.append(time.perf_counter() - start)
        np.testing.assert_allclose(scores, expected, 1e-6)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[3001, 2_000_003])
    parser.add_argument("--match", default="", help="only features whose name holds this")
    arguments = parser.parse_args()
    print(f"| Feature | Rows | {' | '.join(WAYS)} |\n| --- |{' --: |' * (len(WAYS) + 1)}")
    with tempfile.TemporaryDirectory() as folder, local_spark() as session:
        for rows in arguments.rows:
            frames = tables(rows)
            for name, (table, *settings) in FEATURES.items():
                if arguments.match not in name:
                    continue
                path = Path(folder, f"{table} {rows}.parquet")
                frames[table].write_parquet(path, row_group_size=rows // 4 + 1)
                ways, cells = calls(frames[table], path, session, *settings), {}
                expected = ways["Polars"]()
                for way, call in ways.items():
                    cells[way] = "refused"
                    with suppress(offby.InputError):
                        cells[way] = duration(best_time(call, expected))
                line = " | ".join(cells.get(way, "") for way in WAYS)
                print(f"| {name} | {rows:,} | {line} |", flush=True)


if __name__ == "__main__":
    main()
