import numpy as np
import polars as pl
import pytest

from offby.errors import InputError

LONG = ("model", "p")
HEADER = "id,model,y,p"


def test_rows_in_any_order(read, csv):
    path = csv(HEADER, "b,B,2,2.5", "a,A,1,1.1", "z,,9,", "b,A,2,2.1", "c,B,,3.5", "c,A,3,3.1")
    got = read(path, long=LONG)
    assert got.roles.models == ("B", "A") and got.keys["id"].to_list() == ["b", "a", "c"]
    assert got.actual.tolist() == [2, 1, 3] and got.rows.tolist() == [1, 2, 5]
    np.testing.assert_array_equal(got.predicted["B"], [2.5, np.nan, 3.5])
    assert got.predicted["A"].tolist() == [2.1, 1.1, 3.1]
    assert got.skipped == {"no model and no prediction": 1}
    assert "line 5" in got.where(1, "A")


def test_some_models(read, csv):
    path = csv(HEADER, "1,A,1,2", "1,B,1,3", "1,C,1,4", "2,C,5,4")
    got = read(path, ["b", "A"], long=LONG)
    assert {name: p.tolist() for name, p in got.predicted.items()} == {"B": [3], "A": [2]}
    assert read(path, {"new": "C"}, long=LONG).roles.models == ("new",)
    with pytest.raises(InputError, match="no model 'D'"):
        read(path, "D", long=LONG)


@pytest.mark.parametrize(
    ("lines", "keywords", "message"),
    [
        ([HEADER, "1,A,1,2", "1,B,1,2", "1,A,1,3"], {}, "model='A', id='1' in rows 1 and 3"),
        ([HEADER, "1,A,1,2", "1,B,4,2"], {}, r"actual values disagree.*line 2.*line 3"),
        ([HEADER, "1,A,1,2", ",B,1,2"], {}, r"id is missing.*line 3"),
        ([HEADER, "1,A,1,2", "2,,1,2"], {}, r"no model in.*line 3"),
        ([HEADER, "1,A,1,2", "2,B,1,2"], {}, "No two models"),
        ([HEADER + ",w", "1,A,1,2,1", "1,B,1,2,2"], {"weight": "w"}, "weights disagree"),
        ([HEADER + ",g", "1,A,1,2,n", "1,B,1,2,s"], {"by": "g"}, "values of 'g' disagree"),
        (["shop,model,y,p", "a,A,1,2", "a,B,1,2"], {}, r"id=\['shop'"),
        ([HEADER, "1,A,1,2"], {"long": "model"}, "two columns"),
        ([HEADER, "1,A,1,2"], {"by": "model"}, "another role"),
        ([HEADER, "1,A,1,2", "1,B,1,2"], {"long": None, "models": "p"}, "long=.'model', 'p'"),
    ],
)
def test_refusals(read, csv, lines, keywords, message):
    with pytest.raises(InputError, match=message):
        read(csv(*lines), **({"long": LONG} | keywords))


def test_a_long_table_sorted_by_model_is_not_pooled(read):
    frame = pl.DataFrame({"model": ["A"] * 20_000 + ["B"] * 20_000, "y": 1.0, "p": 2.0})
    assert read(frame).roles.models == ("A", "B")
    assert read(frame.head(20_000)).roles.models == ("p",)
    assert read(frame, by="model").roles.by == ("model",)


def test_class_labels(read, csv):
    got = read(csv(HEADER, "1,A,cat,dog", "2,A,dog,dog", "2,B,dog,cat"), long=LONG, kind="label")
    assert got.actual.tolist() == ["cat", "dog"]
    assert [p.tolist() for p in got.predicted.values()] == [["dog", "dog"], [None, "cat"]]


def test_covid_hub(read, real_data):
    ids = ["location", "target_type", "target_end_date", "horizon"]
    got = read(real_data / "covid_hub_point.csv", long=("model", "predicted"), id=ids)
    shared = ~np.isnan(list(got.predicted.values())).any(axis=0)
    assert shared.sum() == 119 and got.skipped == {"no model and no prediction": 144}
    mae = {name: np.abs(got.actual - p)[shared].mean() for name, p in got.predicted.items()}
    assert round(mae["UMass-MechBayes"], 2) == 74.18
    assert round(mae["EuroCOVIDhub-ensemble"], 2) == 53.87
