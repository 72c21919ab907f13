import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from offby.errors import InputError
from offby.files.opening import open_table
from offby.inputs.request import Request
from offby.layouts.opening import open_source
from offby.layouts.wide import read_wide_batches
from offby.schema.roles import infer_schema


def stream(frame):
    table = pa.table(frame)
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(1000))


def test_file_with_every_role(read, csv):
    path = csv("id,shop,w,y,A,B", "007,n,1,10,11,", "07,s,2,20,19,21", "7,s,3,30,30,33")
    got = read(path, id="id", by="shop", weight="w")
    assert got.keys.rows() == [("007", "n"), ("07", "s"), ("7", "s")]
    assert got.weight.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(got.predicted["B"], [np.nan, 21, 33])
    assert "line 3" in got.where(2, "A")


def test_frames_are_not_copied():
    piece = pl.DataFrame({"y": np.arange(200_000.0), "A": np.ones(200_000)})
    frame = pl.concat([piece, piece], rechunk=False)
    batches = list(open_source(frame, Request(models="A")).batches())
    assert [batch.rows for batch in batches] == [1, 200_001]
    assert all(np.shares_memory(batch.actual, piece["y"].to_numpy()) for batch in batches)


def test_roles_chosen_once_serve_every_partition():
    frame = pl.DataFrame({"series": list("aabb"), "y": [1, 2, 3, 4], "p": [1, 3, 3, 5]})
    roles = infer_schema(open_table(frame.head(2)), Request(models={"mine": "p"}))
    (batch,) = read_wide_batches(open_table(frame.tail(2)), pickle.loads(pickle.dumps(roles)))
    assert roles.models == ("mine",) and batch.predicted[0]["value"].tolist() == [3, 5]
    assert "'p'" in batch.where(1, "mine")
    assert not list(read_wide_batches(open_table(frame.clear()), roles))


@pytest.mark.parametrize("cells", [["11", "approx 12", "13", "15"], ["11", "ca 12", "x", "?!"]])
def test_a_model_with_text_in_it_is_refused_not_ignored(read, csv, cells):
    path = csv("y,A,B", *(f"{y},{y},{cell}" for y, cell in zip(range(11, 15), cells, strict=True)))
    with pytest.raises(InputError, match=r"line 3.*'B'"):
        read(path)


def test_a_model_that_starts_empty_is_kept(read, csv):
    rows = [f"{y},{y},,," for y in range(2, 30_002)]
    got = read(csv("y,A,late,never,remark", *rows, "5,5,6,,checked twice"))
    assert got.roles.models == ("A", "late") and got.predicted["late"][-1] == 6
    assert got.roles.ignored == {"never": "empty", "remark": "text"}


def test_a_model_that_starts_empty_in_a_stream_is_refused(read):
    frame = pl.DataFrame({"y": np.ones(300_001), "A": 1.0, "late": [None] * 300_000 + [2.0]})
    with pytest.raises(InputError, match=r"'late'.*models="):
        read(stream(frame))


@pytest.mark.parametrize("form", ["frame", "file", "stream"])
def test_repeated_ids_are_refused(read, csv, form):
    frame = pl.DataFrame({"k": [*map(str, range(5000)), "17"], "y": 1.0, "A": 2.0})
    text = frame.write_csv()
    data = {"frame": frame, "file": csv(text.strip()), "stream": stream(frame)}[form]
    with pytest.raises(InputError, match="1 repeated id: k='17' in rows 18 and 5,001"):
        read(data, id="k")


def test_a_guessed_id_may_repeat_but_a_given_one_may_not_be_missing(read):
    frame = pl.DataFrame({"id": [1, 1, None], "y": [1, 2, 5], "A": [1, 2, 4]})
    assert read(frame).roles.id == ("id",)
    with pytest.raises(InputError, match=r"id is missing.*row 3"):
        read(frame, id="id")


def test_a_header_alone(read, csv):
    with pytest.raises(InputError, match=r"no (data )?rows"):
        read(csv("y,A"))


@pytest.mark.parametrize(
    ("data", "keywords"),
    [
        ([{"y": 1, "A": 2}, {"y": 3, "A": 4.5}], {}),
        (np.array([(1, 2), (3, 4.5)], [("y", "i4"), ("A", "f8")]), {}),
        ({"y": [1, 3], "A": [2, 4.5]}, {"weight": [1, 1]}),
        ({"y": [1, 3], "A": [2, 4.5]}, {"weight": "y"}),
        (pd.DataFrame([[1, 2, 0], [3, 4.5, 0]]), {"actual": 0, "models": [1]}),
    ],
)
def test_other_tables_in_memory(read, data, keywords):
    got = read(data, **keywords)
    assert got.actual.tolist() == [1, 3]
    assert [p.tolist() for p in got.predicted.values()] == [[2, 4.5]]
