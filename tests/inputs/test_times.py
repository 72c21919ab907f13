from datetime import date, datetime, time, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offby.errors import InputError
from offby.keys.times import time_order

IN_ORDER = [
    "-1|9|10|10.5|1e3",
    "9007199254740992|9007199254740993",
    "2019-12-31|2020-01-01 00:30|2020-01-01T09:00:00|2020-01-01 09:00:00.5|2020-1-2",
    "2020-01-01T12:00:00+05:30|2020-01-01T08:00:00Z|2020-01-01T04:00:00-0500",
    "2020-10-25 02:30 CEST|2020-10-25 02:15 CET",
    "2020-01-01 00:00:00.000000001|2020-01-01 00:00:00.000000002",
    "2020/9/30|2020/10/1",
    "02/01/2024|13/01/2024|01/02/2024",
    "1/2/2024|1/13/2024|2/1/2024",
    "01/01/2024|01/02/2024|01/03/2024",
    "31.12.99|01.01.00|13.01.00",
    "1/13/24 12:05 AM|1/13/24 9:00 am|1/13/24 12:00 PM|1/13/24 1 PM",
    "Dec 2019|January 2020|Sept. 2020",
    "Dec-19|Jan-20|Feb-20",
    "31-Dec-19|1 Jan 2020|January 2nd, 2020|Fri, 03 Jan 2020",
    "01JAN2020|01FEB2020",
    "1. März 2020|1 mai 2020|1 de diciembre de 2020",
    "Jan|Feb|Mar|Apr",
    "2019-12|2020-01|2020-2|2020-10",
    "12/2019|1/2020",
    "12.2019|01.2020",
    "2020.1|2020.9|2020.10",
    "2020.25|2020.5|2021",
    "2019M12|2020M2|2020M10",
    "2019Q4|2020-Q1|Q2 2020|3Q20|2020 Q4",
    "2019 H2|2020 H1",
    "2020-W00|2020-W05|2020-W5-3|2020W10|2020-W53|2021-W01",
    "2019-12-30/2020-01-05|2020-01-06/2020-01-12",
    "2020年9月1日|2020年10月1日",
    "31122019|01012020",
    "20191231|20200101",
    "week 9|week 10",
    "d_999|d_1000",
    "9:30|10:00|23:59:59",
]


@pytest.mark.parametrize("line", IN_ORDER)
def test_text_in_order(line):
    values = line.split("|")
    ranks = list(range(len(values)))
    assert time_order(pl.Series(values), "t").tolist() == ranks
    assert time_order(pl.Series([None, *values[::-1]]), "t").tolist() == [-1, *ranks[::-1]]


@pytest.mark.parametrize(
    "line",
    [
        "7|07|7.0",
        "2020-01-01|2020-01-01 00:00:00|1 Jan 2020|2019-12-31 24:00",
        "2020-01-01T01:00:00+01:00|2020-01-01T00:00:00Z",
    ],
)
def test_spellings_of_one_instant(line):
    assert not time_order(pl.Series(line.split("|")), "t").any()


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([2.5, float("nan"), 1.0]),
        pl.Series([date(2020, 1, 2), None, date(2020, 1, 1)]),
        pl.Series([datetime(2020, 1, 2), None, datetime(2020, 1, 1)]).dt.replace_time_zone("CET"),
        pl.Series([timedelta(2), None, timedelta(1)]),
        pl.Series([time(2), None, time(1)]),
        pl.Series(["autumn", None, "spring"], dtype=pl.Enum(["spring", "summer", "autumn"])),
        pl.Series(["10", None, "9"], dtype=pl.Categorical),
        pl.Series([10, None, 9]).cast(pl.Decimal(10, 2)),
    ],
)
def test_other_dtypes(values):
    assert time_order(values, "t").tolist() == [1, -1, 0]


def test_no_times():
    assert time_order(pl.Series([None], dtype=pl.String), "t").tolist() == [-1]
    assert time_order(pl.Series([], dtype=pl.String), "t").tolist() == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("01/02/2024|02/01/2024", "'01/02/2024', which can be read day first or month first"),
        ("13/01/2024|01/13/2024", "'01/13/2024', whose day and month"),
        ("2024-01-01|soon", "'soon'"),
        ("2024-02-28|2024-02-30", "'2024-02-30'"),
        ("Lunch|Dinner", "'Lunch'"),
        ("train 1|test 2", "'train 1'"),
        ("Nov|Dec|Jan", "no year"),
        ("13/01/65|13/01/75", "century"),
        ("2024-01-01 10:00Z|2024-01-01 11:00", "'2024-01-01 11:00', which has no time zone"),
        ("2024-01-01|10:00", "has a year"),
    ],
)
def test_what_would_take_a_guess(line, message):
    with pytest.raises(InputError, match=message) as refusal:
        time_order(pl.Series(line.split("|")), "when")
    assert "'when'" in str(refusal.value) and "time=False" in str(refusal.value)


@given(
    st.lists(st.datetimes(datetime(1950, 1, 1), datetime(2090, 1, 1)), max_size=8),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%A %d %B %Y"]),
)
def test_agrees_with_strptime(moments, form):
    text = [moment.strftime(form) for moment in [*moments, datetime(2000, 1, 31)]]
    parsed = [datetime.strptime(value, form) for value in text]
    ranks = [sorted(set(parsed)).index(moment) for moment in parsed]
    assert time_order(pl.Series(text), "t").tolist() == ranks


@pytest.mark.parametrize("dtype", [pl.String, pl.Float64])
@pytest.mark.parametrize(
    "line",
    [
        "122022 012023",
        "122022 12023 32023",
        "1122 1222 0123 0223",
        "301222 311222 010123 020123",
        "123022 123122 010123 010223",
    ],
)
def test_year_last_digits_are_rejected(line, dtype):
    with pytest.raises(InputError, match="may be a date with its year last"):
        time_order(pl.Series(line.split()).cast(dtype), "month")


@pytest.mark.parametrize("numbers", [[31122022, 1012023], [12.2022, 1.2023]])
def test_year_last_numbers_are_rejected(numbers):
    with pytest.raises(InputError, match="may be a date with its year last"):
        time_order(pl.Series(numbers), "day")


@pytest.mark.parametrize(
    "numbers",
    [
        range(101, 1300),
        range(11990, 12050),
        range(100, 1300, 100),
        [202211, 202212, 202301, 202302],
        [221230, 221231, 230101, 230102],
        [102022, 112022, 122022],
    ],
)
def test_numbers_that_resemble_dates_keep_their_order(numbers):
    assert time_order(pl.Series(numbers), "t").tolist() == list(range(len(numbers)))
