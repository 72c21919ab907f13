"""Times are put in order by what they mean, however they are stored."""

from datetime import timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offby
from offby import InputError


def mase(train, data=None, **keywords):
    """With errors of 1, so a history that rises by 1 at each step gives 1."""
    data = data or {"y": [0, 0], "A": [1, 1]}
    return offby.compare(data, train=train, metrics="mase", **keywords).value("A", "mase")


def shuffled(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(y=range(len(frame))).sample(frac=1, random_state=0)


def written(start, periods, freq, form):
    return list(pd.date_range(start, periods=periods, freq=freq).strftime(form))


STEPS = [f"d_{n}" for n in range(1, 25)]
DAYS = written("2024-01-20", 24, "D", "%d/%m/%Y")


@pytest.mark.parametrize("times", [STEPS, DAYS, written("2024", 12, "MS", "%b")])
def test_an_unordered_category_is_read_as_its_text(times):
    train = shuffled(ds=times)
    assert mase(train.astype({"ds": "category"})) == 1
    assert mase(train.assign(ds=pd.Categorical(train.ds, train.ds.unique()))) == 1


@pytest.mark.parametrize("times", [["01/02/2024", "02/01/2024"], ["spring", "autumn"]])
def test_an_unordered_category_is_refused_as_its_text(times):
    with pytest.raises(InputError, match="The time column"):
        offby.compare([1, 2], {"A": [2, 2], "B": [1, 4]}, time=pd.Categorical(times))


def test_a_declared_order_holds():
    months = written("2024-04", 12, "MS", "%b")
    assert mase(shuffled(ds=pd.Categorical(months, months, ordered=True))) == 1


@pytest.mark.parametrize("ordered", [False, True])
def test_a_category_shows_its_gaps(ordered):
    times = pd.Categorical(["d_1", "d_2", "d_3", "d_5", "d_6"], ordered=ordered)
    assert mase({"ds": times, "y": [1, 2, 3, 50, 51]}) == 1


WIDE = [
    pl.Series(range(24)).cast(pl.Decimal(10, 2)),
    pl.Series([Decimal(n) / 4 for n in range(24)]),
    pl.Series([Decimal(1_700_000_000) + Decimal(n) / 10**9 for n in range(24)]),
    pl.Series(range(24), dtype=pl.Int128),
    pl.Series([10**30 + n for n in range(24)], dtype=pl.Int128),
    pl.Series([2**63 + n for n in range(24)], dtype=pl.UInt64),
]


@pytest.mark.parametrize("times", [*WIDE, pd.Categorical(STEPS)])
def test_the_type_of_the_times_changes_nothing(times):
    random = np.random.default_rng(0)
    y, a, b = random.normal(size=(3, 24)).cumsum(axis=1)
    expected = offby.compare(y, {"A": a, "B": b}, time=np.arange(24)).to_csv()
    assert offby.compare(y, {"A": a, "B": b}, time=times).to_csv() == expected
    result = offby.compare({"y": y, "A": a, "B": b, "ds": times}, ["A", "B"])
    assert result.to_csv() == expected and result.to_json() and result.to_html()
    assert mase({"ds": times[::-1], "y": range(24)}) == 1


@pytest.mark.parametrize("times", WIDE)
def test_wide_numbers_as_cutoffs(times):
    data = {"ds": times[4:6], "cutoff": times[2:4], "y": [0, 0], "A": [1, 1]}
    assert mase({"ds": times[:6], "y": [0, 1, 2, 3, 50, 90]}, data) == 1


@pytest.mark.parametrize("form", ["%y/%m/%d", "%y.%m.%d", "%y-%m-%d", "%d/%m/%y", "%m/%d/%y"])
@pytest.mark.parametrize(
    "dates", [("2024-01-30", 4, "D"), ("2023-12-20", 60, "D"), ("2023-11-05", 30, "7D")]
)
def test_two_digit_years_at_either_end(form, dates):
    assert mase(shuffled(ds=written(*dates, form))) == 1


@pytest.mark.parametrize("form", ["%y/%m/%d", "%m/%d/%y", "%m/%d/%Y", "%d/%m/%Y"])
def test_first_days_of_months_are_a_month_apart(form):
    assert mase(shuffled(ds=written("2005", 200, "MS", form)), season=12) == pytest.approx(1 / 12)


def test_uneven_dates_whose_year_is_unclear():
    with pytest.raises(InputError, match="year can be first or last"):
        mase(shuffled(ds=["24/01/30", "24/01/31", "24/02/05", "24/03/02"]))


@pytest.mark.parametrize("zone", ["pytz", "zoneinfo", "offset"])
def test_a_zone_is_kept(zone):
    if zone == "pytz":
        zone = pytest.importorskip("pytz").timezone("Europe/Berlin")
    else:
        zone = timezone(timedelta(hours=1)) if zone == "offset" else "Europe/Berlin"
    # Working days at midnight, over the change of clocks. In UTC they start on Sundays.
    days = pd.bdate_range("2024-03-25", periods=10).tz_localize(zone)
    train = pd.DataFrame({"ds": days, "y": [0, 0, 0, 0, 0, 9, 9, 9, 9, 9]})
    assert mase(train) == 1
    result = offby.compare([1], [2], by={"day": days[:1]})
    assert "2024-03-25" in result.to_csv()


@pytest.mark.parametrize(
    "columns",
    [
        {"Datum": DAYS},
        {"Datum": written("2024-01-20", 24, "D", "%F")},
        {"fecha": pd.date_range("2024", periods=24)},
        {"Monat": written("2023", 24, "MS", "%b %Y"), "geladen": "2025-01-01"},
        {"Datum": DAYS, "month": [1] * 12 + [2] * 12},
    ],
)
def test_dates_under_any_name_order_a_history(columns):
    assert mase(shuffled(**columns)) == 1
    data = {"series": ["a", "b"], "y": [0, 0], "A": [1, 1]}
    assert mase(shuffled(**columns), data) == 1


@pytest.mark.parametrize(
    "columns",
    [
        {"Jahr": range(2000, 2024)},
        {"d": STEPS},
        {"Tag": [int(day) for day in written("2024-01-20", 24, "D", "%Y%m%d")]},
        {"von": DAYS, "bis": DAYS},
        {"year": [2023] * 12 + [2024] * 12, "month": [*range(1, 13)] * 2},
    ],
)
def test_a_history_against_the_order_of_what_may_be_its_times(columns):
    train = shuffled(**columns)
    assert mase(train.sort_index()) == 1
    with pytest.raises(InputError, match=r"not in the order of .* Call the column of times 'time'"):
        mase(train)


def test_the_index_of_a_history_gives_its_times_and_series():
    train = shuffled(Datum=DAYS)
    assert mase(train.set_index("Datum")["y"]) == 1
    assert mase(train.set_index("Datum")["y"].rename_axis(None)) == 1
    assert mase(train.sort_index()["y"].set_axis(train.index)) == 1  # row numbers say nothing
    two = pd.concat({"a": train, "b": train.assign(y=train.y + 99)}, names=["series", "ds"])["y"]
    assert mase(two, {"series": ["a", "b"], "y": [0, 0], "A": [1, 1]}) == 1


def test_a_coordinate_orders_a_history():
    xr = pytest.importorskip("xarray")
    train = shuffled(time=pd.date_range("2024", periods=9))
    assert mase(xr.DataArray(train.y.to_numpy(), {"time": train.time.to_numpy()})) == 1


@pytest.mark.parametrize("cluster", [None, "shop"])
@pytest.mark.parametrize(
    "stores", [list("aaabbb"), list("ababab"), list("abbaab"), [1, 1, 1, 2, 2, 2], [1.0, 2] * 3]
)
def test_series_under_another_name_are_not_pooled(stores, cluster):
    data = {"shop": list("ab"), "y": [0, 0], "A": [1, 1]}
    with pytest.raises(InputError, match=r"'store'"):
        mase({"store": stores, "y": [1, 2, 3, 21, 22, 23]}, data, cluster=cluster)


def test_features_do_not_divide_a_history():
    features = {"promo": [0, 1, 1, 0, 0, 1], "price": [2.5, 2, 3, 1, 2, 9], "stock": [9, 1, 40] * 2}
    assert mase({"y": range(6), "promo": features["promo"], "price": features["price"]}) == 1
    assert mase({"ds": range(6), "y": range(6), "weather": list("aaabbb"), **features}) == 1
    assert (
        mase({"y": range(4), "remark": [None, "strike", None, None], "tags": [[1], [2]] * 2}) == 1
    )


def test_series_whose_times_do_not_overlap_are_not_pooled():
    train = {"store": list("aaabbb"), "ds": range(6), "y": [1, 2, 3, 21, 22, 23]}
    with pytest.raises(InputError, match=r"'store'.*cluster="):
        mase(train, {"shop": list("ab"), "y": [0, 0], "A": [1, 1]})


def test_months_out_of_order_within_their_years():
    with pytest.raises(InputError, match="not in the order of 'year' and 'month'"):
        mase({"year": [2023, 2023, 2024, 2024], "month": [12, 11, 1, 2], "y": [2, 1, 3, 4]})


def test_a_history_from_a_stream():
    pa = pytest.importorskip("pyarrow")
    assert mase(pa.table({"promo": [0, 1, 1, 0], "y": [1, 2, 3, 4]}).to_reader()) == 1


@pytest.mark.parametrize("name", ["step", "time_id"])
def test_a_history_out_of_the_order_of_its_steps_is_refused(name):
    history = {name: [3, 1, 4, 2], "y": [3, 1, 4, 2]}
    with pytest.raises(offby.InputError, match=f"not in the order of '{name}'"):
        offby.compare({name: [5, 6], "y": [5, 6], "A": [6, 7]}, train=history, metrics="mase")


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_as_times_in_both_history_and_forecasts(ordered):
    days = [f"d_{day}" for day in range(1, 25)]
    history = pd.DataFrame({"ds": pd.Categorical(days, days if ordered else None, ordered)})
    forecasts = {"ds": ["d_25", "d_26"], "y": [50, 51], "A": [51, 52]}
    result = offby.compare(forecasts, train=history.assign(y=range(24)), metrics="mase")
    assert result.value("A", "mase") == 1


@pytest.mark.parametrize(
    "times",
    [
        ("2024-01-01T00:00:00Z", "2024-01-01T01:00:00+01:00", "2024-01-02T00:00:00Z"),
        ("2024-01-01", "2024-01-01 00:00:00", "2024-01-02"),
        ("1", "1.0", "2"),
    ],
)
def test_a_time_repeated_in_another_spelling_is_refused(tmp_path, times):
    path = tmp_path / "forecasts.csv"
    path.write_text("unique_id,ds,y,A\n" + "".join(f"a,{time},1,2\n" for time in times))
    with pytest.raises(offby.InputError, match="repeat"):
        offby.compare(path)


def test_a_history_indexed_by_years_is_put_in_their_order():
    history = pd.Series([3.0, 1, 4, 2], index=[2022, 2020, 2023, 2021])
    assert offby.compare([5, 6], [6, 7], train=history, metrics="mase").value("model", "mase") == 1
