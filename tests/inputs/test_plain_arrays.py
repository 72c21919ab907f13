import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

from offby.errors import InputError
from offby.inputs.request import Request
from offby.layouts.opening import open_source

Y = [1.0, 2.0, 3.0]


def test_arrays_are_viewed_in_one_batch():
    y, a, w = np.arange(4.0), np.arange(8, dtype=np.int32)[::2], np.ones(4)
    source = open_source(y, Request(models={"A": a}, weight=w))
    (batch,) = source.batches()
    assert batch.actual is y and batch.predicted[0]["value"] is a and batch.weight is w
    assert batch.keys is None and source.expected_rows == 4


def test_plain_arrays_do_not_load_polars():
    code = (
        "import sys, numpy\n"
        "from offby.layouts.opening import open_source, Request\n"
        "for y in ([1, 2], [None, 2], numpy.ones(2), [numpy.float32(1), 2]):\n"
        "    list(open_source(y, Request(models={'A': [1, 2]}, weight=[1, 1])).batches())\n"
        "list(open_source([1, 2], Request(models=[1, 2], time=False)).batches())\n"
        "assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("models", "names"),
    [
        (Y, ("model",)),
        ([[1.0], [2.0], [3.0]], ("model",)),
        (pd.Series(Y, name="ridge"), ("ridge",)),
        ([Y, np.array(Y)], ("model 1", "model 2")),
        (pl.DataFrame({"A": Y, "B": Y}), ("A", "B")),
        (pd.DataFrame({"A": Y, 7: Y}), ("A", "7")),
    ],
)
@pytest.mark.parametrize("y", [Y, pd.Series(Y), pl.Series(Y)])
def test_forms_of_models(read, y, models, names):
    got = read(y, models)
    assert got.roles.models == names
    assert all(values.tolist() == Y for values in got.predicted.values())


def test_one_column_frame_of_actual_values(read):
    assert read(pd.DataFrame({"price": Y}), {"A": Y}).actual.tolist() == Y


@pytest.mark.parametrize(
    ("by", "labels"),
    [
        ([" a", "b", None], ["a", "b", None]),
        (np.array(["a", "b", "a"]), ["a", "b", "a"]),
        (np.array(["a", np.nan, "a"], object), ["a", None, "a"]),
        (["a", 1, 2.5], ["a", "1", "2.5"]),
        (pd.Series(["a", None, "b"]), ["a", None, "b"]),
        (pd.Categorical(["a", "b", "a"]), ["a", "b", "a"]),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), [1, None, 3]),
        (range(3), [0, 1, 2]),
    ],
)
def test_segments_from_arrays(read, by, labels):
    got = read(Y, Y, by=by)
    assert got.keys[got.roles.by[0]].to_list() == labels


def test_every_key_role_from_arrays(read):
    store = pd.Series(["a", "a", "b"], name="store")
    days = pd.date_range("2024-01-01", periods=3)
    got = read(Y, Y, by={"store": store, "size": [1, 2, 2]}, cluster=store, time=days, id=[7, 8, 9])
    roles = got.roles
    assert (roles.by, roles.cluster) == (("store", "size"), ("store",))
    assert (roles.time, roles.id) == ("time", ("id",))
    assert set(got.keys.columns) == set(roles.keys)
    assert got.keys["time"].dt.date()[2] == date(2024, 1, 3)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"models": None}, "no predictions"),
        ({"models": {"A": [1, 2]}}, "differ in length"),
        ({"models": {"A": "a.csv"}}, "actual values are an array"),
        ({"models": dict.fromkeys(range(501), Y)}, "limit is 500"),
        ({"by": [1, 2]}, "differ in length"),
        ({"by": "store"}, "column name"),
        ({"by": np.ones((3, 2))}, "shape"),
        ({"weight": "w"}, "column name"),
        ({"id": [1, 1, 2]}, "1 repeated id: id=1 in rows 1 and 2"),
        ({"actual": "y"}, "names columns of a table"),
        ({"season": 4}, "train="),
    ],
)
def test_refusals(read, keywords, message):
    with pytest.raises(InputError, match=message):
        read(Y, **({"models": Y} | keywords))


def test_keys_with_another_pandas_index_are_refused(read):
    with pytest.raises(InputError, match="indexes"):
        read(pd.Series(Y, [5, 6, 7]), Y, by=pd.Series(list("abc"), [7, 6, 5]))


def test_arrays_beside_a_frame(read):
    frame = pd.DataFrame({"y": Y, "A": [1, 2, 4], "shop": list("aab")}, index=[4, 5, 6])
    got = read(
        frame, {"old": "a", "A": [0, 0, 1]}, weight=frame["A"] * 2, by=["shop", np.arange(3)]
    )
    assert {name: p.tolist() for name, p in got.predicted.items()} == {
        "old": [1, 2, 4],
        "A": [0, 0, 1],
    }
    assert got.weight.tolist() == [2, 4, 8]
    assert got.keys[list(got.roles.by)].rows() == [("a", 0), ("a", 1), ("b", 2)]
    assert read(frame[["A", "shop"]], actual=np.array(Y), by=["x", "y", "z"]).actual.tolist() == Y


def test_arrays_beside_a_file_are_refused(read, csv):
    with pytest.raises(InputError, match="Name a column"):
        read(csv("y,A", "1,2"), weight=[1.0])
