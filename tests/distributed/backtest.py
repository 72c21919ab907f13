"""A backtest with every awkward feature, and a check that two results are the same."""

import datetime

import numpy as np
import polars as pl
from nearly import assert_nearly

ROWS = 4000
# An empty partition first, a single row, most of the rows, another empty one, and the rest.
STARTS = [0, 0, 1, 3500, 3500, 3900]


def backtest(rows=ROWS):
    """A is better on most rows, and three large misses late in the frame cost it the RMSE."""
    generator = np.random.default_rng(7)
    y = generator.normal(100, 20, rows)
    a, b = y + generator.normal(0, 2, rows), y + generator.normal(0.3, 3, rows)
    a[[rows // 2, -300, -20]] += [90, 100, 110]
    b[[5, -400, -3]] = np.nan
    weight = generator.uniform(0.5, 2, rows)
    weight[[9, -9]], weight[[rows // 2, -300, -20]] = 0, 1.5
    at = np.arange(rows)
    region = np.where(at >= rows - 50, "island", np.array(["north", "south", "east"])[at % 3])
    return pl.DataFrame(
        {
            "shop": [f"shop {row // 100:03}" for row in at],
            "day": pl.Series(np.datetime64("2024-01-01") + at % 100),
            "region": pl.Series(region).scatter([7, rows - 200], None),
            "y": y,
            "A": a,
            "B": pl.Series(b).fill_nan(None),
            "weight": weight,
        }
    )


def history(frame):
    """Flat for the second shop, and absent for the last."""
    shops = frame["shop"].unique().sort()[:-1]
    values = np.random.default_rng(8).normal(100, 20, (len(shops), 20))
    values[1] = 100
    days = [datetime.date(2023, 12, day) for day in range(1, 21)]
    return pl.DataFrame(
        {"shop": np.repeat(shops.to_list(), 20), "day": days * len(shops), "y": values.ravel()}
    )


def assert_same(result, expected, but=()):
    """The whole of both results, to 1e-9, apart from the name of the input."""

    def without(value):
        if not isinstance(value, dict):
            return value
        return {key: without(item) for key, item in value.items() if key not in ("source", *but)}

    assert_nearly(without(result.to_dict()), without(expected.to_dict()))
