import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offby.errors import InputError
from offby.files.opening import open_table
from offby.inputs.request import Request
from offby.layouts.history.scales import load_history
from offby.layouts.wide import read_wide_batches
from offby.schema.roles import infer_schema

FORECASTS = pl.DataFrame({"series": list("abcd"), "y": 1.0, "A": 2.0})


@pytest.mark.parametrize("form", [list, np.array, pd.Series, lambda y: pl.DataFrame({"sales": y})])
def test_one_series(read, form):
    got = read([1, 2], [1, 2], train=form([1, 2, 4, 9]), season=2)
    assert got.naive_mae.tolist() == [5, 5] and got.naive_rmse.tolist() == [29**0.5] * 2


def test_series_without_a_scale_are_named(read):
    train = pl.DataFrame({"series": list("aabbbc"), "y": [1, 4, 5, 5, 5, 1]})
    got = read(FORECASTS, train=train)
    np.testing.assert_array_equal(got.naive_mae, [3, 0, np.nan, np.nan])
    assert "(c and d) is missing or too short" in got.notes and "(b) is flat" in got.notes


@pytest.mark.parametrize(
    "times",
    [
        [1, 2, 3, 5, 6],
        ["8", "9", "10", "12", "13"],
        [0.5, 1.0, 1.5, 2.5, 3.0],
        [202311, 202312, 202401, 202403, 202404],
        ["2023Q3", "2023Q4", "2024Q1", "2024Q3", "2024Q4"],
        ["2024-01-31", "2024-02-29", "2024-03-31", "2024-05-31", "2024-06-30"],
        ["2024-01-04", "2024-01-05", "2024-01-08", "2024-01-10", "2024-01-11"],  # working days
        [date(2024, 1, day) for day in (1, 2, 3, 5, 6)],
        [f"2024-01-01 0{hour}:00" for hour in (1, 2, 3, 5, 6)],
    ],
)
def test_a_gap_does_not_shift_the_lag(read, times):
    train = pl.DataFrame({"date": times, "y": [1, 2, 4, 100, 103]}).reverse()
    got = read([1], [1], train=train)
    assert got.naive_mae.tolist() == [2] and "gaps" in got.notes


def test_missing_values_keep_their_place(read):
    got = read([1], [1], train=[1, 2, None, 100, 103])
    assert got.naive_mae.tolist() == [2] and "missing values" in got.notes


def test_uneven_times_count_rows(read):
    got = read([1], [1], train=pl.DataFrame({"t": [0, 7, 10, 50], "y": [1, 2, 3, 7]}))
    assert got.naive_mae.tolist() == [2] and "unevenly" in got.notes


@given(st.integers(0, 10**6), st.integers(1, 3), st.booleans(), st.booleans())
def test_agrees_with_a_loop(read, seed, season, cutoffs, shuffled):
    random = np.random.default_rng(seed)
    past = {
        (name, t): random.normal() * scale
        for name, scale in zip("abc", (1e12, 1e-6, 1), strict=True)
        for t in range(random.integers(1, 14))
        if t != 7
    }
    train = pl.DataFrame(
        [(*key, y) for key, y in past.items()], ["unique_id", "ds", "y"], orient="row"
    )
    train = train.sample(fraction=1, shuffle=shuffled, seed=seed)
    frame = pl.DataFrame({"unique_id": random.choice(list("abcd"), 9), "y": 1, "A": 1})
    frame = frame.with_columns(ds=pl.int_range(20, 29))
    ends = random.integers(-1, 15, 9) if cutoffs else [99] * 9
    frame = frame.with_columns(cutoff=pl.Series(ends).cast(pl.String)) if cutoffs else frame
    got = read(frame, train=train, season=season)
    for at, (series, end) in enumerate(zip(frame["unique_id"], ends, strict=True)):
        steps = [
            y - past[name, t - season]
            for (name, t), y in past.items()
            if name == series and t <= end and (name, t - season) in past
        ] or [np.nan]
        expected = np.mean(np.abs(steps)), np.mean(np.square(steps)) ** 0.5
        np.testing.assert_allclose((got.naive_mae[at], got.naive_rmse[at]), expected, rtol=1e-12)


def test_times_may_be_durations(read):
    rows = pl.DataFrame({"time": [timedelta(hours=n) for n in range(4)], "y": [1, 3, 7, 8], "A": 1})
    assert read(rows.tail(1), train=rows.head(3)).naive_mae.tolist() == [3]
    with pytest.raises(InputError, match="does not end before"):
        read(rows.tail(1), train=rows)


def test_workers_fill_their_own_batches(csv):
    train = csv("unique_id,ds,y", "7,2024-01-01,1", "7,2024-01-02,3", "7,2024-01-03,9")
    days = pd.to_datetime(["2024-01-02", "2024-01-03"])
    frame = pd.DataFrame({"unique_id": 7, "ds": days.shift(1, "D"), "cutoff": days, "y": 1, "A": 1})
    table, request = open_table(frame), Request(train=train)
    roles = infer_schema(table, request)
    history = pickle.loads(pickle.dumps(load_history(request, roles)))
    (batch,) = history.filled(read_wide_batches(table, roles), set())
    assert batch.naive_mae.tolist() == [2, 4]


@pytest.mark.parametrize("season", [0, -1, 1.5, "4", True, float("inf"), float("nan")])
def test_bad_seasons(read, season):
    with pytest.raises(InputError, match="season must be a whole number"):
        read([1], [1], train=[1, 2], season=season)


@pytest.mark.parametrize(
    ("train", "keywords", "message"),
    [
        ({"series": "a", "t": ["1", "2", "02"], "y": 1}, {}, "1 repeated time point"),
        ({"series": "a", "t": [1, None], "y": 1}, {}, r"no value in.*row 2"),
        ({"series": "a", "y": [1.0, np.inf]}, {}, r"infinite.*row 2"),
        ({"series": "a", "u": [1], "v": 1}, {}, "Call it 'y'"),
        ({"shop": ["a", "b"], "y": 1}, {}, "no column 'series'"),
        ({"series": ["a", "b"], "y": 1}, {"cluster": False}, "several series"),
    ],
)
def test_refusals(read, train, keywords, message):
    with pytest.raises(InputError, match=message):
        read(FORECASTS, train=pl.DataFrame(train), **keywords)


def test_cutoffs_need_times_in_the_history(read):
    with pytest.raises(InputError, match="needs a time column"):
        read(FORECASTS.with_columns(ds=2, cutoff=1), train=[1, 2, 3])


def test_m3_scales(read, real_data):
    history = real_data / "m3_quarterly_history.csv"
    got = read(real_data / "m3_forecasts.csv", train=history, season=4)
    scales = pd.read_csv(real_data / "m3_scales.csv", index_col="series")
    scales = scales.loc[got.keys["series"].to_list()]
    expected = scales["mase_scale"].where(scales["period"] == "Q")
    np.testing.assert_allclose(got.naive_mae, expected, rtol=1e-12)


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_squares_out_of_range(read, size):
    got = read([1], [1], train=[0, 3 * size, -size])
    np.testing.assert_allclose(got.naive_rmse, 12.5**0.5 * size)


def test_a_pandas_time_series_is_taken_in_time_order(read):
    days = pd.to_datetime(["2020-01-03", "2020-01-01", "2020-01-02"])
    assert read([1], [1], train=pd.Series([5, 1, 2], days)).naive_mae.tolist() == [2]
