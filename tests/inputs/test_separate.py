from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offby.errors import InputError

TRUTH = pl.DataFrame({"id": [1, 2, 3], "y": [10.0, 20, 30]})


def test_shuffled_files_with_lacking_and_unknown_ids(read, csv):
    truth = csv("id,y,shop", "1,10,n", "2,20,s", "3,30,s", name="truth.csv")
    a = csv("ID,prediction", "3,31", "1,11", "2,21", name="a.csv")
    b = csv("id,y,B", "9,0,0", "2,20,22", "1,10,12", name="b.csv")
    got = read(truth, {"A": a, "B": b}, id="id", by="shop")
    assert got.predicted["A"].tolist() == [11, 21, 31] and got.rows.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(got.predicted["B"], [12, 22, np.nan])
    assert list(got.skipped.values()) == [1] and "id=9" in got.notes
    assert "a.csv, line 2" in got.where(3, "A") and "truth.csv, line 4" in got.where(3, "y")
    assert read(truth, [a, b]).roles.models == ("a", "b")


def test_007_is_not_7(read, csv):
    truth = csv("id,y", "007,1", "07,2", "7,3", name="truth.csv")
    got = read(
        truth, {"A": csv("id,p", "7,3", "007,1", "07,2"), "B": pl.DataFrame({"id": 7, "p": 3})}
    )
    assert got.predicted["A"].tolist() == [1, 2, 3]
    np.testing.assert_array_equal(got.predicted["B"], [np.nan, np.nan, 3])


def test_ids_match_across_formats(read, csv, tmp_path):
    days = [date(2024, 1, 1), date(2024, 1, 2)]
    pl.DataFrame({"shop": [5, 5], "day": days, "y": [1, 2]}).write_parquet(tmp_path / "t.parquet")
    text = csv("day,shop,p", "2024-01-02,5,2.5", "2024-01-01,5,1.5")
    frame = pd.DataFrame({"shop": [5.0, 5.0], "day": pd.to_datetime(days[::-1]), "p": [2.5, 1.5]})
    got = read(tmp_path / "t.parquet", {"A": text, "B": frame}, id=["shop", "day"])
    assert [p.tolist() for p in got.predicted.values()] == [[1.5, 2.5]] * 2


ID_TEXT = st.one_of(
    st.integers(-3, 30).map(str),
    st.sampled_from(
        ["007", "+7", "-0", "7.5", "1f1", "a", str(2**63), str(2**63 - 1), str(10**12)]
    ),
)


@given(st.data(), st.integers(1, 2), st.sampled_from([ID_TEXT, st.integers(0, 30).map(str)]))
def test_matching_agrees_with_a_dict(read, data, width, text):
    ids = st.lists(st.tuples(*[text] * width), unique=True, min_size=1, max_size=12)
    known = data.draw(ids)
    had = data.draw(st.permutations(list(dict.fromkeys(known[::2] + data.draw(ids)))))
    names = ["j", "k"][:width]
    truth = pl.DataFrame(known, names, orient="row").with_columns(y=1.0)
    model = pl.DataFrame(had, names, orient="row").with_columns(p=np.arange(len(had)))
    expected = [had.index(key) if key in had else np.nan for key in known]
    np.testing.assert_array_equal(read(truth, {"A": model}, id=names).predicted["A"], expected)


@pytest.mark.parametrize(
    ("columns", "chosen"),
    [
        (["anything"], "anything"),
        (["y"], "y"),
        (["y", "p", "fold", "p_lower"], "p"),
        (["age", "y_pred"], "y_pred"),
        (["A", "B", "prediction"], "A"),
    ],
)
def test_finding_the_prediction_column(read, columns, chosen):
    model = TRUTH.select("id", *(pl.col("y").alias(name) for name in columns))
    model = model.with_columns(pl.col(chosen) + 1)
    assert read(TRUTH, {"A": model}).predicted["A"].tolist() == [11, 21, 31]


def test_tables_columns_and_arrays_together(read):
    truth = TRUTH.rename({"y": "price"}).with_columns(old=pl.lit(5))
    model = pl.DataFrame({"id": [3, 2, 1], "price": [3, 2, 1]})
    got = read(truth, {"A": model, "B": "old", "C": [7, 8, 9]})
    assert [p.tolist() for p in got.predicted.values()] == [[1, 2, 3], [5, 5, 5], [7, 8, 9]]


def test_single_precision_copies_of_actual_values_agree(read):
    truth = pl.DataFrame({"id": [1], "y": [0.1]})
    assert read(truth, {"A": truth.cast({"y": pl.Float32}).with_columns(p=1)}).actual[0] == 0.1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"id": [1, 2, 2], "p": 1}, "1 repeated id: id=2 in rows 2 and 3"),
        ({"id": ["1", "x", "x"], "p": 1}, "1 repeated id: id='x'"),
        ({"id": [1, None], "p": 1}, r"id is missing.*row 2"),
        ({"id": [3, 1], "y": [30.001, 10], "p": 1}, "actual values disagree for 1 id: id=3"),
        ({"id": [1, 2], "w": [1, 2], "p": 1}, "weights disagree for 1 id: id=2"),
        ({"id": ["01", "02"], "p": 1}, "No id in"),
        ({"id": [1], "p": 1, "q": 2}, "could be in 'p' or 'q'"),
        ({"id": [1], "fold": 1, "step": 1}, "none of the columns"),
        ({"id": [1], "p": "cat"}, "predicted labels"),
        ({"key": [1], "p": 1}, "never by position"),
    ],
)
def test_refusals(read, model, message):
    with pytest.raises(InputError, match=message):
        read(TRUTH.with_columns(w=1), {"A": pl.DataFrame(model)}, weight="w")


def test_fifteen_missing_and_fifteen_repeated(read):
    truth = pl.DataFrame({"id": range(100), "y": np.arange(100.0)})
    model = truth.rename({"y": "p"}).tail(85).sample(fraction=1, shuffle=True, seed=1)
    assert np.isnan(read(truth, {"A": model}).predicted["A"]).nonzero()[0].tolist() == [*range(15)]
    with pytest.raises(InputError, match="15 repeated ids"):
        read(truth, {"A": pl.concat([model, model.head(15)])})
    with pytest.raises(InputError, match="15 repeated ids"):
        read(pl.concat([truth, truth.head(15)]), {"A": model})


def test_class_labels(read, csv):
    truth = csv("id,truth", "1,cat", "2,dog", name="truth.csv")
    got = read(truth, {"A": csv("id,guess", "2,cat")}, kind="label")
    assert (got.actual.tolist(), got.predicted["A"].tolist()) == (["cat", "dog"], [None, "cat"])


def test_ids_that_stop_being_integers_in_a_late_chunk(read):
    early = pl.DataFrame({"id": [str(n) for n in range(100_000)], "p": 1.0})
    model = pl.concat([early, early.with_columns(id="0" + pl.col("id"), p=2.0)], rechunk=False)
    truth = pl.DataFrame({"id": ["07", "7"], "y": 1})
    assert read(truth, {"A": model}).predicted["A"].tolist() == [2, 1]
