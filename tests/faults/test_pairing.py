"""Labelled data pairs by its labels or is refused, and keys match by value."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offby
from offby import InputError

S = pd.Series([10, 20, 30])
CALLS = {
    "mae": offby.mae,
    "score": offby.score,
    "weights": lambda y, p: offby.mae(y, [1, 2, 3], sample_weight=p),
    "tally": lambda y, p: offby.Tally().update(y, p),
    "compare": lambda y, p: offby.compare(y, {"A": p}),
    "two models": lambda y, p: offby.compare([1, 2, 3], {"A": y, "B": p}),
    "dict": lambda y, p: offby.compare({"actual": y, "A": p}),
    "dict and array": lambda y, p: offby.compare({"n": [1, 2, 3], "actual": y}, {"A": p}),
    "by": lambda y, p: offby.compare(y, [1, 2, 3], by=p),
    "gate": lambda y, p: offby.gate(y, {"A": y, "B": p}, champion="A", challenger="B", margin=0),
    "confusion": offby.confusion,
    "confusion of a dict": lambda y, p: offby.confusion({"actual": y, "predicted": p}),
    "explain": offby.explain,
    "errors": lambda y, p: offby.explain(errors={"A": y, "B": p}),
    "check": lambda y, p: offby.check(y, p, mae=0),
    "diebold_mariano": lambda y, p: offby.diebold_mariano(y, [1, 5, 3], p),
}


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture
def files(tmp_path):
    """Writes a CSV file for each keyword, with ` / ` between its lines."""

    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text.replace(" / ", "\n") + "\n")
        return [str(tmp_path / f"{name}.csv") for name in texts]

    return write


def maes(result):
    return {model: result.value(model, "mae") for model in result.models}


def rows_used(result):
    return result.to_dict()["rows"]["used"]


@pytest.mark.parametrize("call", CALLS)
def test_a_reversed_series_is_refused(call):
    with pytest.raises(InputError, match=r"different pandas indexes.*reindex.*to_numpy"):
        CALLS[call](S, S[::-1])


@pytest.mark.parametrize("call", CALLS)
def test_a_reversed_coordinate_is_refused(call, xr):
    y = xr.DataArray([10, 20, 30], {"place": list("abc")})
    with pytest.raises(InputError, match=r"different coordinates.*reindex.*to_numpy"):
        CALLS[call](y, y[::-1])


@pytest.mark.parametrize("labels", [[1, 2, 0], [2.0, 0.0, 1.0], pd.Index([1, 0, 2], dtype=object)])
def test_a_default_index_is_refused_beside_its_own_labels(labels):
    with pytest.raises(InputError, match="different pandas indexes"):
        offby.mae(S.set_axis(labels), S)


@pytest.mark.parametrize("labels", [[57, 1, 0], [1, 2, 3], [0, 1, 0], list("abc")])
def test_a_default_index_goes_by_position_beside_other_labels(labels):
    assert offby.mae(S.set_axis(labels), S + 1) == 1


def test_a_sorted_frame_beside_a_series():
    frame = pd.DataFrame({"actual": S, "A": S + 1})
    backwards = frame.sort_values("actual", ascending=False)
    assert maes(offby.compare(backwards, {"B": backwards["A"]})) == {"B": 1}
    for call in (offby.compare, offby.confusion):
        with pytest.raises(InputError, match="different pandas indexes"):
            call(backwards, {"B": frame["A"]})


def test_indexes_of_the_same_instants_agree():
    y = S.set_axis(pd.date_range("2024-06-01", periods=3, tz="UTC"))
    assert offby.mae(y, y.tz_convert("Asia/Kolkata") + 1) == 1


def test_outputs_are_paired_by_name(xr):
    y = xr.DataArray([[1, 2], [3, 4]], {"day": [1, 2], "place": ["a", "b"]})
    assert offby.mae(y, y + 1) == 1
    with pytest.raises(InputError, match="transpose"):
        offby.mae(y, y.T)
    for other in (y[:, ::-1], pd.DataFrame({"b": [2, 4], "c": [0, 0]})):
        with pytest.raises(InputError, match="another order"):
            offby.mae(y, other)
    with pytest.raises(InputError, match="different coordinates"):
        offby.mae(y[:, 0], y[::-1, 0].to_series())


@pytest.mark.parametrize("groups", [["n", "s", "n"], [7, 8, 7]])
def test_an_xarray_array_gives_its_groups(xr, groups):
    data = xr.Dataset({"actual": ("x", [1, 2, 3]), "A": ("x", [2, 5, 4]), "g": ("x", groups)})
    plain = offby.compare([1, 2, 3], {"A": [2, 5, 4]}, by={"g": groups}).to_csv()
    assert offby.compare(data.actual, {"A": data.A}, by=data.g).to_csv() == plain
    assert offby.compare(data, by="g").to_csv() == plain


HOURS = pd.date_range("2024-06-01", periods=2, freq="h", tz="UTC")
SAME_IDS = [
    (HOURS, HOURS.tz_convert("Asia/Kolkata")),
    (HOURS, ["2024-06-01T05:30:00+05:30", "2024-06-01T06:30:00+05:30"]),
    (HOURS.tz_localize(None), ["2024-06-01T00:00", "2024-06-01T01:00"]),
    (["2024-06-01", "2024-06-02"], ["2024-06-01 00:00:00", "2024-06-02 00:00:00"]),
    (["2024-06-01T00:00:00Z", "2024-06-01T01:00:00Z"], list(map(str, HOURS))),
    (["2024-06-01", "2024-06-01 12:00"], ["2024-06-01 00:00:00.000", "2024-06-01 12:00:00.000"]),
    ([date(2024, 2, 1), date(2024, 2, 13)], ["01/02/2024", "13/02/2024"]),
    (["02/01/2024", "02/13/2024"], ["01/02/2024", "13/02/2024"]),
    (["99999", "100000"], ["99999", "1e+05"]),
    (["1", "2"], ["1.0", "2.0"]),
    ([10_000_000, 2], ["1.0E7", "2.000000000000000000e+00"]),
    ([0.5, -1.25], ["0.50", "-1.250"]),
    ([Decimal("1.50"), Decimal("2.00")], ["1.5", "2.0"]),
    ([True, False], ["TRUE", "FALSE"]),
]


@pytest.mark.parametrize(("first", "second"), SAME_IDS)
def test_ids_match_by_value(first, second):
    truth = pd.DataFrame({"id": first, "actual": [10, 20]})
    model = pd.DataFrame({"id": second, "prediction": [11, 23]})[::-1]
    result = offby.compare(truth, {"A": model}, id="id")
    assert (maes(result), rows_used(result)) == ({"A": 2}, 2)


@pytest.mark.parametrize(("first", "second"), [SAME_IDS[at] for at in (3, 4, 5, 8, 9)])
def test_ids_match_by_value_in_files_and_long_tables(files, first, second):
    (a, b), (c, d) = first, second
    truth, model, long = files(
        truth=f"id,actual / {a},10 / {b},20",
        A=f"id,prediction / {d},23 / {c},11",
        long=f"id,m,actual,p / {a},A,10,11 / {b},A,20,23 / {d},B,20,20 / {c},B,10,12",
    )
    assert maes(offby.compare(truth, [model])) == {"A": 2}
    assert maes(offby.compare(long, long=("m", "p"))) == {"A": 2, "B": 1}
    assert offby.confusion(truth, [model]).matrix.sum() == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("007", "7"),
        ("007.0", "7"),
        ("9007199254740993", "9007199254740992.0"),
        ("2024-06-01 00:00:00", "2024-06-01 00:00:00Z"),
        ("2024-06-01 00:00:00 IST", "2024-06-01 00:00:00Z"),
        ("2024-02-01", "01/02/2024"),
    ],
)
def test_ids_that_stay_apart(first, second):
    with pytest.raises(InputError, match="No id in"):
        offby.compare({"id": [first], "actual": [1]}, {"A": {"id": [second], "prediction": [1]}})


def test_spellings_that_one_table_tells_apart_stay_apart():
    truth = {"id": ["1.1", "1.10", "1.2"], "actual": [10, 20, 30]}
    result = offby.compare(truth, {"A": {"id": ["1.10", "1.3"], "prediction": [21, 0]}})
    assert (maes(result), rows_used(result)) == ({"A": 1}, 1)
    long = {"id": ["1.1", "1.10", "1.10", "1.2"], "m": list("AABB"), "y": 0, "p": [9, 1, 2, 9]}
    assert maes(offby.compare(pl.DataFrame(long), long=("m", "p"))) == {"A": 1, "B": 2}


def test_series_match_their_history_by_value():
    train = {"series": ["1e+05", "1e+05", "2.0", "2.0"], "y": [0, 2, 0, 4]}
    data = {"series": [100_000, 2], "y": [0, 0], "A": [2, 4]}
    assert offby.compare(data, train=train, metrics="mase").value("A", "mase") == 1


def test_labels_in_one_column_frames_match_on_their_index():
    truth = pd.DataFrame({"kind": ["cat", "dog"]}, pd.Index([5, 6], name="pet"))
    assert offby.confusion(truth, {"A": truth[::-1]}, id="pet").accuracy == 1


FOLDS = "fold,y_true,y_pred / 1,10,{} / 1,20,{} / 2,30,{}"


@pytest.mark.parametrize(
    "layout",
    [
        FOLDS,
        "y_true,y_pred / 10,{} / 20,{} / 30,{}",
        "date,y_true,y_pred / 2024-01-01,10,{} / 2024-01-01,20,{} / 2024-01-02,30,{}",
    ],
)
def test_files_whose_actual_values_agree_are_paired_by_position(files, layout):
    a, b = files(a=layout.format(11, 21, 31), b=layout.format(10, 20, 36))
    result = offby.compare(a, [b])
    assert maes(result) == {"a": 1, "b": 2}
    assert "paired by position" in " ".join(result.to_dict()["notes"])
    assert offby.confusion(a, [b])["b"].accuracy == 2 / 3


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("1,20,1 / 1,10,1 / 2,30,1", r"by position: they differ at .*line 2, column 'y_true'"),
        ("1,10,1 / 2,20,1 / 2,30,1", r"by position: they differ at .*line 3, column 'fold'"),
        ("1,10,1 / 1,,1 / 2,30,1", r"by position: they differ at .*line 3"),
        ("1,10,1 / 1,20,1", "by position: they have 3 and 2 rows"),
    ],
)
def test_files_that_disagree_are_not(files, other, message):
    a, b = files(a=FOLDS.format(1, 2, 3), b=f"fold,y_true,y_pred / {other}")
    with pytest.raises(InputError, match=message):
        offby.compare(a, [b])


def test_a_repeated_id_is_still_refused(files):
    text = FOLDS.format(1, 2, 3)
    a, b, c, d = files(a=text, b=text, c=text.replace("fold", "id"), d=text.replace("fold", "id"))
    for first, second, ids in ((a, b, "fold"), (c, d, None)):
        with pytest.raises(InputError, match="1 repeated id"):
            offby.compare(first, [second], id=ids)


@pytest.mark.parametrize("form", [list, np.array, pl.Series, pd.Categorical])
def test_a_no_break_space_makes_no_other_class(form):
    result = offby.confusion(form(["New\xa0York", "Rome"]), form(["New York", "Rome"]))
    assert (list(result.labels), result.accuracy) == (["New York", "Rome"], 1)


def test_classes_that_differ_in_punctuation():
    alike = ["not spam", "not_spam", "Not-Spam.", "A+", "A-", "A", ".", ","]
    (finding,) = (f for f in offby.confusion(alike, alike).findings if f.kind == "similar_labels")
    assert finding["labels"] == [["Not-Spam.", "not spam", "not_spam"]]


@pytest.mark.parametrize(
    "columns",
    [
        {"price_hat": [11, 21], "prediction_time": [0.1, 0.2]},
        {"prediction_time": [12, 14], "price_hat": [11, 21]},
        {"forecast_error": [-1, -1], "lgbm_forecast": [11, 21]},
        {"age": [30, 40], "pred_price": [11, 21]},
        {"sqft": [3000, 4000], "pred_xgb": [11, 21]},
    ],
)
def test_the_column_of_predictions_in_a_models_table(columns):
    truth = {"id": [1, 2], "price": [10, 20]}
    assert maes(offby.compare(truth, {"A": {"id": [1, 2], **columns}})) == {"A": 1}


@pytest.mark.parametrize("seconds", [[0.1, 0.2], [12, 14]])
def test_a_name_that_only_mentions_predictions_does_not_decide(seconds):
    model = {"id": [1, 2], "output": [11, 21], "prediction_time": seconds}
    assert offby.compare({"id": [1, 2], "price": [10, 20]}, {"A": model}).value("A", "mae") == 1


def test_a_copy_of_the_actual_values_is_no_perfect_model(files):
    a, b = files(a="id,y,output / 1,10,11 / 2,20,21", b="id,y,output / 1,10,12 / 2,20,22")
    with pytest.raises(InputError, match=r"repeats the actual values.*'output'"):
        offby.compare(a, [b])


@pytest.mark.parametrize("columns", [["Predicted"] * 3, list("abc"), ["yhat", "pred", "forecast"]])
def test_three_files_are_three_models(files, columns):
    texts = {
        name: f"ID,Actual,{column} / 1,10,{10 + error} / 2,20,{20 - error}"
        for name, column, error in zip("abc", columns, (1, 2, 3), strict=True)
    }
    a, b, c = files(**texts)
    assert maes(offby.compare(a, [b, c])) == {"a": 1, "b": 2, "c": 3}
    assert maes(offby.compare(a, [a, b, c])) == {"a": 1, "b": 2, "c": 3}
    assert maes(offby.compare(a, {"B": b})) == {"B": 2}
    assert list(offby.confusion(a, [b, c]).models) == ["a", "b", "c"]


def test_a_feature_in_the_first_file_is_no_model(files):
    truth, a = files(truth="id,y,age / 1,10,12 / 2,20,25", a="id,y,age,pred / 1,10,12,11")
    assert maes(offby.compare(truth, [a])) == {"a": 1}


class Tensor:
    """Behaves as PyTorch's does."""

    def __init__(self, values, requires_grad=True):
        self.values, self.requires_grad = np.array(values), requires_grad
        self.shape, self.ndim = self.values.shape, self.values.ndim

    dtype = property(lambda self: self.values.dtype)

    def __len__(self):
        return len(self.values)

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        return self.values

    def detach(self):
        return Tensor(self.values, False)


def test_tensors_that_need_gradients():
    y, p = Tensor([1.0, 2, 3]), Tensor([2.0, 2, 5])
    assert offby.mae(y, p) == offby.Tally().update(y, p).result()["mae"] == 1
    assert offby.mase(y, p, y) == 1 and offby.confusion(y, p).accuracy == 1 / 3
    assert maes(offby.compare(y, {"A": p}, by=Tensor([[1], [1], [2]]), train=y)) == {"A": 1}
    assert maes(offby.compare({"y": y, "A": p})) == {"A": 1}
    with pytest.raises(InputError, match=r"y_pred cannot be read: .*grad"):
        offby.mae([[1, 2, 3]], [p])


def test_default_columns_go_by_position_beside_other_labels():
    y = pd.DataFrame([[1, 2]])
    assert offby.mae(y, y.set_axis([1, 2], axis=1)) == 0
    with pytest.raises(InputError, match="another order"):
        offby.mae(y, y[[1, 0]])


def test_a_multiindex_gives_its_groups():
    pairs = [(1, "a"), (1, "b"), (1, "a")]
    found, expected = (
        offby.compare([1, 2, 3], [2, 2, 5], by=by).to_csv()
        for by in (pd.MultiIndex.from_tuples(pairs), ["(1, 'a')", "(1, 'b')", "(1, 'a')"])
    )
    assert found == expected


@pytest.mark.parametrize("container", [list, tuple])
def test_sequence_of_masked_rows_keeps_masks(container):
    rows = container([[2.0, 5.0], np.ma.array([7.0, -1e9], mask=[False, True])])
    predicted = [[3, 6], [8, 0]]
    assert offby.mae(rows, predicted, missing="drop") == 1
    assert offby.mae(predicted, rows, missing="drop") == 1
    with pytest.raises(offby.InputError, match="missing"):
        offby.mae(rows, predicted)
