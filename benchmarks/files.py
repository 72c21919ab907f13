"""`compare` on files, beside a bare Polars scan or pandas."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import offby
from benchmarks.harness import Case, mae_and_rmse, model_names, on_polars, predictions

BARE = {"metrics": ["mae", "rmse"], "interval": "none"}


def ours(*arguments, **keywords):
    def call():
        result = offby.compare(*arguments, **keywords)
        return [result.value(m, metric) for metric in ("mae", "rmse") for m in result.models]

    return call


def with_pandas(frame, models):
    errors = [frame["y"].to_numpy() - frame[model].to_numpy() for model in models]
    return [np.abs(e).mean() for e in errors] + [np.sqrt(e @ e / len(e)) for e in errors]


def scan_cases(folder):
    frame = predictions(10**7)
    models = model_names(frame)
    csv, short, parquet = folder / "clean.csv", folder / "short.csv", folder / "clean.parquet"
    frame[:2_200_000].write_csv(csv)
    frame[:5_000_000].write_csv(short, float_precision=3)
    frame.write_parquet(parquet)
    for name, path, scan, slack in (
        ("200 MB CSV", csv, pl.scan_csv, 1.5),
        ("200 MB CSV of short numbers", short, pl.scan_csv, 1.5),
        ("Parquet, 10⁷ rows", parquet, pl.scan_parquet, 1.3),
    ):
        bare = on_polars(lambda scan=scan, path=path: scan(path).select(mae_and_rmse(models)))
        yield Case(f"{name}, MAE and RMSE", ours(path, **BARE), bare, 1 / slack)
        yield Case(f"{name}, the whole default comparison", ours(path), bare, 1 / 1.5)


def matching_cases(folder):
    frame = predictions(5 * 10**6, 2).with_row_index("id")
    for kind, ids in (("integer", pl.col("id")), ("text", pl.format("P-{}", "id"))):
        paths = {name: folder / f"{name}.csv" for name in ("y", "m0", "m1")}
        for seed, (name, path) in enumerate(paths.items()):
            rows = frame.select(ids.alias("id"), name).sample(fraction=1, shuffle=True, seed=seed)
            rows.write_csv(path, float_precision=4)

        def merged(engine, paths=paths):
            y, a, b = (pd.read_csv(path, engine=engine) for path in paths.values())
            return with_pandas(y.merge(a, on="id").merge(b, on="id"), ["m0", "m1"])

        files = {name: paths[name] for name in ("m0", "m1")}
        yield Case(
            f"three shuffled CSVs of 5 million rows, {kind} ids",
            ours(paths["y"], files, id="id"),
            {f"pandas, {engine} engine": partial(merged, engine) for engine in ("c", "pyarrow")},
            warm_seconds=0,
        )


def messy_cases(folder):
    frame = predictions(10**6) * 100
    models, messy, workbook = model_names(frame), folder / "messy.csv", folder / "book.xlsx"
    lines = (";".join(f"{value:_.2f}" for value in row) for row in frame.iter_rows())
    text = "\n".join([";".join(frame.columns), *lines])
    messy.write_text(text.replace(".", ",").replace("_", "."))
    cleaned = {
        "pandas": lambda: with_pandas(
            pd.read_csv(messy, sep=";", decimal=",", thousands="."), models
        )
    }
    yield Case("CSV with `1.234,56`, 1 million rows", ours(messy), cleaned, 1 / 1.5)
    frame[:100_000].write_excel(workbook)
    bare = {"Polars": lambda: pl.read_excel(workbook).select(mae_and_rmse(models)).row(0)}
    yield Case("workbook, 100,000 rows", ours(workbook), bare, 1 / 1.5)


def cases():
    with tempfile.TemporaryDirectory() as folder:
        for group in (scan_cases, matching_cases, messy_cases):
            yield from group(Path(folder))
