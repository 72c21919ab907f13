"""Seeded tables that tempt a reader to score the wrong rows or columns, with the right answers."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import offby

NAMES = ["Total", "R2", "Count", "Sum", "Average", "All", "Max", "MAE", "Total Wine", "Subtotal"]
DERIVED = {
    "residual": lambda y, p: y - p,
    "miss": lambda y, p: abs(y - p),
    "loss": lambda y, p: (y - p) ** 2,
}


@dataclass(frozen=True)
class Awkward:
    frame: pl.DataFrame
    actual: np.ndarray
    predicted: dict[str, np.ndarray]
    totals: int
    keywords: dict[str, str]


def awkward(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([6, 15, 60, 2300], p=[0.3, 0.3, 0.25, 0.15]))
    y = random.uniform(100, 200, rows).round(2)
    predicted = {m: (y + random.normal(0, s, rows)).round(2) for m, s in (("A", 5), ("B", 9))}
    shops = np.array([f"shop {at}" for at in range(rows)], object)
    named = random.choice(NAMES, random.integers(0, 4), replace=False)
    shops[random.choice(rows, len(named), replace=False)] = named
    areas = np.resize(["R1", "R2", "R3"], rows)
    frame = pl.DataFrame({"shop": list(shops), "area": areas, "actual": y, **predicted})
    for name in random.choice(list(DERIVED), random.integers(0, 3), replace=False):
        frame = frame.with_columns(DERIVED[name](pl.col("actual"), pl.col("A")).alias(name))
    frame = frame.sort(str(random.choice(["shop", "area", "actual", "B"])))

    numbers = frame.drop("shop", "area")
    summaries = {"Grand Total": numbers.sum(), "Mean": numbers.mean()}
    totals = random.choice(list(summaries), random.integers(0, 3), replace=False)
    for label in totals:
        at = int(random.choice([0, random.integers(frame.height), frame.height]))
        row = summaries[label].with_columns(shop=pl.lit(str(label)))
        frame = pl.concat([frame[:at], row, frame[at:]], how="diagonal")
    return Awkward(frame, y, predicted, len(totals), {"by": "area"} if seed % 2 else {})


def answer(data, table):
    """What every way in must agree on, once the scores have been checked against NumPy."""
    result = offby.compare(data, metrics=["mae", "rmse"], **table.keywords)
    assert list(result.models) == list(table.predicted)
    for model, predicted in table.predicted.items():
        errors = table.actual - predicted
        assert result.value(model, "mae") == pytest.approx(np.abs(errors).mean(), rel=1e-12)
        assert result.value(model, "rmse") == pytest.approx(np.mean(errors**2) ** 0.5, rel=1e-12)
    rows = result.to_dict()["rows"]
    assert (rows["used"], sum(rows["skipped"].values())) == (len(table.actual), table.totals)
    return result
