"""How time and memory grow with rows, how Spark compares with its own tools, and a tally's size.

    python -m benchmarks.scale                  # full size: about 8 GB of temporary files
    python -m benchmarks.scale spark --spark-rows 2e6

Every comparison is MAE and RMSE of four models, with intervals unless it says otherwise.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

import offby
from offby.comparison.kinds import Wanted
from offby.comparison.passes import plan_comparison
from offby.engine.classes.settling import ClassOptions
from offby.inference.options import TestOptions
from offby.inputs.request import Request
from offby.metrics.choosing import resolve_metrics

MODELS, METRICS = ["A", "B", "C", "D"], ["mae", "rmse"]
BLOCK = 1_000_000
CHILD = f"""
import json, sys, time
import offby, polars
compare = offby.compare
started = time.perf_counter()
result = compare(sys.argv[1], metrics={METRICS})
seconds = time.perf_counter() - started
print(json.dumps([seconds, [result.value(m, k) for m in {MODELS} for k in {METRICS}]]))
"""


def blocks(rows):
    generator = np.random.default_rng(0)
    for start in range(0, rows, BLOCK):
        y = generator.normal(100, 20, min(BLOCK, rows - start))
        predicted = {m: y + generator.normal(0, 2 + at, len(y)) for at, m in enumerate(MODELS)}
        yield pl.DataFrame({name: cells.round(3) for name, cells in {"y": y, **predicted}.items()})


def write(path, rows):
    """Write a CSV or Parquet file a block at a time, and return its scores from NumPy."""
    sums, schema = np.zeros((len(MODELS), 2)), next(blocks(1)).to_arrow().schema
    is_csv = path.suffix == ".csv"
    with path.open("wb") if is_csv else pq.ParquetWriter(path, schema) as file:
        for at, block in enumerate(blocks(rows)):
            if is_csv:
                block.write_csv(file, include_header=not at)
            else:
                file.write_table(block.to_arrow(), row_group_size=BLOCK // 4)
            errors = block["y"].to_numpy() - block[MODELS].to_numpy().T
            sums += np.column_stack([np.abs(errors).sum(axis=1), (errors**2).sum(axis=1)])
    return ((sums / rows) ** [1, 0.5]).ravel()


def with_offby(data, **keywords):
    result = offby.compare(data, metrics=METRICS, **keywords)
    return [result.value(model, metric) for model in MODELS for metric in METRICS]


def best_times(sides, expected, repeats):
    """Each side's best time. They take turns, after one round to warm up."""
    times = {name: [] for name in sides}
    for _ in range(1 + repeats):
        for name, side in sides.items():
            started = time.perf_counter()
            scores = side()
            times[name].append(time.perf_counter() - started)
            np.testing.assert_allclose(scores, expected, rtol=1e-9, err_msg=name)
    return [min(own[1:]) for own in times.values()]


def in_fresh_process(path, expected):
    """Seconds, and the peak of anonymous memory in MB. Mapped file pages are the kernel's cache."""
    peak = 0
    with subprocess.Popen([sys.executable, "-c", CHILD, path], stdout=subprocess.PIPE) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak = max(peak, int((status.partition("RssAnon:")[2] or "0").split()[0]))
            time.sleep(0.01)
        seconds, scores = json.loads(child.stdout.read())
    np.testing.assert_allclose(scores, expected, rtol=1e-9)
    return seconds, peak * 1024 / 1e6


def ratio(what, first, second, unit, at_most=None, at_least=None):
    value, target, met = first / second, "", ""
    if at_most or at_least:
        target = f"at most {at_most}×" if at_most else f"at least {at_least}×"
        met = "yes" if (at_least or 0) <= value <= (at_most or np.inf) else "NO"
    return what, f"{first:,.2f} {unit} / {second:,.2f} {unit} = {value:.2f}×", target, met


def growth(folder, options):
    for kind in ("CSV", "Parquet"):
        path, measured = folder / f"rows.{kind.lower()}", []
        for rows in (options.rows, 10 * options.rows):
            expected = write(path, rows)
            runs = [in_fresh_process(path, expected) for _ in range(options.repeats)]
            measured.append((min(seconds for seconds, _ in runs), max(peak for _, peak in runs)))
        path.unlink()
        (short, small), (long, large) = measured
        name = f"{kind}, {10 * options.rows:,} rows over {options.rows:,}"
        yield ratio(f"{name}: time", long, short, "s", at_most=11)
        yield ratio(f"{name}: private memory", large, small, "MB", at_most=1.3)
        met = "yes" if large < 1000 else "NO"
        yield f"{kind}: peak private memory", f"{large:,.0f} MB", "under 1 GB", met


def local_spark():
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def spark(folder, options):
    from pyspark.ml.evaluation import RegressionEvaluator
    from pyspark.sql.functions import abs as absolute
    from pyspark.sql.functions import avg, col, sqrt

    expected = write(path := folder / "spark.parquet", options.spark_rows)
    with local_spark() as session:
        frame = session.read.parquet(str(path))
        errors = [col("y") - col(model) for model in MODELS]
        scores = [score for e in errors for score in (avg(absolute(e)), sqrt(avg(e * e)))]
        evaluators = [
            RegressionEvaluator(labelCol="y", predictionCol=model, metricName=metric)
            for model in MODELS
            for metric in METRICS
        ]
        sides = {
            "offby": lambda: with_offby(frame),
            "evaluator": lambda: [evaluator.evaluate(frame) for evaluator in evaluators],
            "aggregation": lambda: frame.agg(*scores).first(),
        }
        ours, evaluated, by_hand = best_times(sides, expected, options.repeats)
    name = f"Spark, {options.spark_rows:,} rows"
    yield ratio(f"{name}: RegressionEvaluator over offby", evaluated, ours, "s", at_least=2)
    yield ratio(f"{name}: offby over one hand-written aggregation", ours, by_hand, "s")


def tally(folder, options):
    row = pl.int_range(pl.len())
    frame = next(blocks(BLOCK)).with_columns(region=row % 1000, shop=row % 100_000)
    for name, roles in {
        "plain": {},
        "with 1,000 segments": {"by": "region"},
        "with 100,000 clusters": {"cluster": "shop"},
    }.items():
        # As on a cluster, where rows have no order. An unused `shop` would be taken for a cluster.
        request = Request(models=MODELS, time=False, **roles)
        own = frame.drop({"region", "shop"} - set(roles.values()))
        wanted = Wanted(resolve_metrics(METRICS), None, ClassOptions())
        plan = plan_comparison(own, request, wanted, TestOptions())
        size = len(pickle.dumps(plan.run.fold(plan.job([], [])).compacted()))
        yield f"Pickled tally of {BLOCK:,} rows, {name}", f"{size / 1000:,.0f} kB", "", ""


def main():
    parts = {part.__name__: part for part in (growth, spark, tally)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )

    def whole(text):
        return int(float(text))

    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--rows", type=whole, default=10**7, help="growth also runs ten times this")
    parser.add_argument("--spark-rows", type=whole, default=2 * 10**7)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    print("| What | Measured | Target | Met |\n| --- | --- | --- | --- |")
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory(prefix="offby-scale-") as folder:
            for cells in parts[name](Path(folder), options):
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
