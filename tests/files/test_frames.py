import subprocess
import sys
import time
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from files.reading import read

from offby.errors import InputError
from offby.files.headers import key_text
from offby.files.opening import is_path, is_table, open_table

DATA = {"id": [" a", "e\u0301", ""], "y": [1.5, None, 3.0], "p": [1, 2, 3]}
ANSWER = {**DATA, "id": ["a", "é", None]}
QUERY = "from (values (' a', 1.5, 1), ('e\u0301', null, 2), ('', 3.0, 3)) t(id, y, p)"

KINDS = {
    "dict": lambda: DATA,
    "dict of others": lambda: {
        "id": np.array(DATA["id"]),
        "y": np.ma.array([1.5, 9, 3], mask=[0, 1, 0]),
        "p": pd.Series([1, 2, 3]),
    },
    "polars": lambda: pl.DataFrame(DATA),
    "categorical": lambda: pl.DataFrame(DATA).cast({"id": pl.Categorical}),
    "lazy": lambda: pl.LazyFrame(DATA),
    "pandas": lambda: pd.DataFrame(DATA),
    "pandas objects": lambda: pd.DataFrame(DATA, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(DATA).convert_dtypes(),
    "pandas on arrow": lambda: pd.DataFrame(DATA).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categories": lambda: pd.DataFrame(DATA).astype("category"),
    "pandas index": lambda: pd.DataFrame(DATA).set_index(["id", "p"]),
    "arrow": lambda: pa.table(DATA),
    "arrow batch": lambda: pa.record_batch(DATA),
    "arrow stream": lambda: pa.table(DATA).to_reader(1),
    "duckdb relation": lambda: duckdb.sql(QUERY),
    "duckdb result": lambda: duckdb.execute(QUERY),
}


@pytest.mark.filterwarnings("ignore:Arrow output on a DB-API result")
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_frame(kind):
    data = KINDS[kind]()
    assert is_table(data) and not is_path(data)
    assert read(data, keys=["id"]) == ANSWER


@pytest.mark.parametrize(
    "data",
    [[1], ["cat"], [], np.ones((2, 2)), pl.Series([1]), pd.Series([1]), pa.chunked_array([[1]])],
)
def test_columns_are_no_tables(data):
    assert not is_table(data)


def test_numbers_are_not_copied():
    values = np.arange(300_000, dtype=np.float32)
    for frame in ({"y": values}, pd.DataFrame({"y": values}, copy=False), pa.table({"y": values})):
        (chunk,) = open_table(frame).read(["y"], [])
        assert np.shares_memory(chunk.numbers["y"].to_numpy(), values)


def test_one_dirty_key_among_many():
    for last, clean in (("b ", "b"), ("e\u0301", "é"), ("", None), ("b", "b")):
        keys = pl.repeat("a", 150_000, eager=True).append(pl.Series([last])).rechunk()
        (chunk,) = open_table({"id": keys}).read([], ["id"])
        assert chunk.keys["id"][-1] == clean


def test_declared_order_is_kept():
    sizes = pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"size": sizes})
    for data in (frame, pa.table(frame)):
        (chunk,) = open_table(data).read([], ["size"])
        assert chunk.keys["size"].dtype == pl.Enum(["low", "mid", "high"])
        assert chunk.keys["size"].to_list() == ["low", None, "high"]


def test_pandas_names_and_time_index():
    days = pd.date_range("2024-01-01", periods=2, tz="Europe/Paris")
    table = open_table(pd.DataFrame({0: [1, 2], 1: [3, 4]}, index=days))
    assert table.columns == ["time", "0", "1"]
    assert read(table, ["0"], ["time"]) == {"0": [1, 2], "time": list(days)}


def test_totals_row_of_a_frame():
    frame = pd.DataFrame({"y": [1, 2], "p": [3, 4]})
    frame.loc["Total"] = frame.sum()
    table = open_table(frame)
    assert read(table) == {"y": [1, 2], "p": [3, 4]}
    assert table.skipped == {"a totals row": 1}


def test_pandas_without_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from offby.files.opening import open_table
frame = pd.DataFrame({"s": ["a", None], "c": pd.Categorical(["x", "y"]), "y": pd.array([1, None])})
(chunk,) = open_table(frame).read(["y"], ["s", "c"])
assert chunk.numbers.rows() == [(1,), (None,)] and chunk.keys.rows() == [("a", "x"), (None, "y")]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"y": [1, 2.5, "approx 12"]}, "row 3, column 'y': 'approx 12' is not a number"),
        ({"y": [date(2024, 1, 1)]}, "holds Date values"),
        ({"y": [1], "p": [1, 2]}, "differ in length"),
        ({"y": 1}, "Pass a list"),
        ({"y": np.ones((2, 2))}, "has shape"),
        (pd.DataFrame([[1, 2]], columns=["y", "y"]), "more than one column"),
        (pl.LazyFrame({"y": ["a"]}).cast(pl.Int64), "cannot be read"),
        (3, "not a table"),
        ({}, "has no columns"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(InputError, match=message):
        read(data, ["y"])


def counted_stream(batches, made):
    def make():
        for i in range(batches):
            made.append(i)
            yield pa.record_batch({"y": np.full(100_000, i)})

    return pa.RecordBatchReader.from_batches(pa.schema({"y": pa.int64()}), make())


def test_a_stream_gives_every_row_once():
    table = open_table(counted_stream(3, []))
    assert not table.replayable
    assert table.sample().height
    assert read(table, ["y"])["y"] == [0] * 100_000 + [1] * 100_000 + [2] * 100_000
    with pytest.raises(InputError, match="only once"):
        read(table, ["y"])


def test_a_stream_waits_for_a_slow_reader():
    made = []
    chunks = open_table(counted_stream(10_000, made)).read(["y"], [])
    next(chunks)
    time.sleep(0.2)
    assert len(made) < 20 + 10 * pl.thread_pool_size()


def test_a_stream_that_breaks_is_not_taken_for_complete():
    def make():
        yield pa.record_batch({"y": [1]})
        raise OSError("connection lost")

    with pytest.raises(InputError, match="connection lost"):
        read(pa.RecordBatchReader.from_batches(pa.schema({"y": pa.int64()}), make()), ["y"])


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([7, None], ["7", None]),
        ([7.0, 7.5, 1e16, float("nan")], ["7", "7.5", "10000000000000000", None]),
        (["007", "7.0"], ["007", "7.0"]),
        ([Decimal("70.00"), Decimal("7.50")], ["70", "7.5"]),
        ([date(2024, 1, 2)], ["2024-01-02"]),
        ([datetime(2024, 1, 2)], ["2024-01-02"]),
        (
            [datetime(2024, 1, 2), datetime(2024, 1, 2, 3)],
            ["2024-01-02 00:00:00", "2024-01-02 03:00:00"],
        ),
    ],
)
def test_key_text(values, text):
    assert key_text(pl.Series(values)).to_list() == text
