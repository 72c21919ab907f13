"""Values worked out by hand, many of which other libraries get wrong."""

import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import offby
from offby import InputError, UndefinedMetricWarning

nan = math.nan


def close(value):
    return pytest.approx(value, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("errors", "mae", "mse"),
    [
        ([2, 2, 2, 2], 2, 4),
        ([0, 0, 0, 8], 2, 16),
        ([1, 1, 1, 5], 2, 7),
        ([1, 1, 1, 2], 1.25, 1.75),
        ([1, 1, 1, 8], 2.75, 16.75),
        ([-2, 2, -2, 2], 2, 4),
        ([0, 0, 0, 6], 1.5, 9),
        ([1, -2, 3], 2, 14 / 3),
        ([0, 0, 0, 5], 1.25, 6.25),
        ([2, 2, 2, 10], 4, 28),
    ],
)
def test_textbook_errors(errors, mae, mse):
    scores = offby.score(errors, [0] * len(errors), ["mae", "mse", "rmse"])
    assert scores == close({"mae": mae, "mse": mse, "rmse": math.sqrt(mse)})


def test_error_is_actual_minus_predicted():
    assert offby.mean_error([10, 10], [8, 9]) == 1.5


@pytest.mark.parametrize("mode", ["never", "always"])
def test_narrow_types_are_scored_in_float64(mode, configure):
    configure(compile=mode)
    assert offby.mae(np.uint8([10, 200]), np.uint8([30, 100])) == 60
    assert offby.mse(np.int32([70000, 0]), np.int32([0, 0])) == 2.45e9
    assert offby.rmse(np.float16([300, -300]), np.float16([0, 0])) == 300
    actual = np.float32(1e7) + np.float32([0, 1, 2, 3])
    assert offby.r2(actual, actual + np.float32([1, 0, 0, 0])) == close(0.8)


@pytest.mark.parametrize("size", [1e200, 1e-200, 1e300, 1e-300])
def test_extreme_errors_neither_overflow_nor_underflow(size):
    y, p, right = [3 * size, 4 * size], [0, 0], close(math.sqrt(12.5) * size)
    assert offby.rmse(y, p) == right
    assert offby.r2(y, p) == pytest.approx(1 - 12.5 / 0.25)
    assert offby.Tally(["rmse"]).update(y[:1], p[:1]).update(y[1:], p[1:]).result()["rmse"] == right
    result = offby.compare(y * 2, {"A": p * 2, "B": [size] * 4}, by=[1, 1, 2, 2], metrics="rmse")
    assert result.scores.filter(model="A")["value"].to_list() == [right] * 3
    assert result.scores["rank"].to_list() == [2, 1] * 3


def test_one_diverged_model_leaves_the_others_exact():
    result = offby.compare([1, 2, 3], {"A": [1e200, 2, 3], "B": [2, 3, 4]})
    assert result.value("A", "rmse") == close(1e200 / math.sqrt(3))
    assert result.value("B", "rmse") == 1


def test_r2_of_tiny_and_of_offset_values():
    assert offby.r2([1e-9, 2e-9, 3e-9], [1e-9, 2e-9, 4e-9]) == close(0.5)
    assert offby.r2(1e15 + np.arange(4), 1e15 + np.array([1, 1, 2, 3])) == close(0.8)


def test_r2_when_the_first_row_is_far_off_and_light():
    y, p, w = np.array([1e12, 1, 2, 3]), np.array([1e12, 1, 2, 4]), np.array([1e-24, 1, 1, 1])
    assert offby.r2(y, p, sample_weight=w) == pytest.approx(1 - 1 / 3, rel=1e-10)


@pytest.mark.parametrize(
    ("metric", "y", "p"),
    [
        ("r2", [0.1, 0.1, 0.1], [0.2, 0.1, 0.1]),
        ("r2", [5], [4]),
        ("explained_variance", [0.1] * 3, [0.2, 0.1, 0.1]),
        ("correlation", [1, 2, 3], [0.1] * 3),
        ("mape", [0, 10], [5, 11]),
        ("mape", [0, 10], [0, 11]),
        ("wape", [0, 0], [1, 0]),
        ("gini", [0.1] * 3, [1, 2, 3]),
        ("d2:mae", [0.1] * 3, [1, 2, 3]),
        ("d2:tweedie_deviance:1.5", [0.1] * 3, [1, 2, 3]),
        ("actual_to_expected", [1, 2], [1, -1]),
    ],
)
def test_undefined_scores_are_nan_with_a_warning(metric, y, p):
    with pytest.warns(UndefinedMetricWarning, match="undefined because") as caught:
        assert math.isnan(offby.score(y, p, metric)[metric])
    assert caught[0].filename == __file__


def test_other_metrics_by_hand():
    assert offby.wape([0, 10], [5, 11]) == close(0.6)
    assert offby.mape([-10, 10], [-12, 12]) == close(0.2)
    assert offby.smape([0, 1, 1], [0, 3, -1]) == close(1)
    assert offby.tweedie_deviance([1, 4], [4, 1], power=1.5) == close(3)
    assert offby.pinball([10, 10], [8, 14], alpha=0.9) == close(1.1)
    assert offby.huber([0, 0], [1, 5], delta=2) == close((0.5 + 8) / 2)
    assert offby.actual_to_expected([1, 5], [2, 2], sample_weight=[3, 1]) == 1
    assert offby.max_error([0, 0, 0], [1, -3, 9], sample_weight=[1, 0.1, 0]) == 3
    assert offby.medae([0] * 4, [1, 2, 4, 9], sample_weight=[0.1] * 4) == 3


def test_gini_by_hand():
    # Ranks 1, 2.5, 2.5, 4 against 1, 2, 3, 4, centred on 2.5.
    assert offby.gini([0, 1, 5, 10], [1, 2, 2, 3]) == close(15 / 17)
    assert offby.gini([0, 5, 1, 10], [1, 2, 2, 3]) == close(15 / 17)
    assert offby.gini([0, 1, 5], [3, 2, 1]) == close(-1)
    assert offby.gini([0, 1, 5], [2, 2, 2]) == 0


def test_scaled_errors():
    history = [1, 3, 2, 7]  # steps of 2, 1, 5; at lag two, 1 and 4
    assert offby.mase([8, 9], [7, 6], y_train=history) == close(2 / (8 / 3))
    assert offby.rmsse([8, 9], [7, 6], y_train=history, season=2) == close(math.sqrt(5 / 8.5))
    with pytest.warns(UndefinedMetricWarning, match="flat history"):
        assert math.isnan(offby.mase([1], [2], y_train=[5, 5, 5]))


def test_a_column_is_one_output():
    assert offby.mse(np.arange(3), np.arange(3).reshape(3, 1)) == 0


def test_several_outputs():
    y, p = np.zeros((3, 2)), np.tile([1, 7], (3, 1))
    assert offby.rmse(y, p) == 4
    assert offby.rmse(y, p, multioutput="raw_values").tolist() == [1, 7]
    assert offby.rmse(y, p, multioutput=[3, 1]) == 2.5


def test_missing_values():
    assert offby.wape([10, 90], [15, None], missing="drop") == 0.5
    assert offby.mae([1, 2, nan], [2, 3, 4], sample_weight=[1, 1, 0]) == 1
    assert offby.msle([1, 1], [1, -math.inf], sample_weight=[1, 0]) == 0


@pytest.mark.parametrize(
    "predicted",
    [
        [2, 3, None],
        [Decimal(2), Decimal(3), nan],
        np.ma.array([2, 3, 50], mask=[0, 0, 1]),
        pd.Series([2, 3, None], dtype="Int64"),
        pd.Series([2, 3, pd.NA], dtype=object),
        pl.Series([2, 3, None]),
        pa.array([2, 3, None]),
        pa.chunked_array([[2], [3, None]]),
    ],
)
def test_every_kind_of_missing_value(predicted):
    with pytest.raises(InputError, match=r"y_pred, row 3 has no value.*missing='drop'"):
        offby.mae([1, 2, 100], predicted)
    assert offby.mae([1, 2, 100], predicted, missing="drop") == 1
    assert offby.compare([1, 2, 100], {"A": predicted, "B": [1, 2, 0]}).value("B", "mae") == 0


def test_pandas_indexes():
    labelled = pd.Series([1, 2], index=["a", "b"])
    for other in (labelled[::-1], pd.Series([1, 2], index=[7, 8])):
        with pytest.raises(InputError, match=r"reindex.*to_numpy"):
            offby.mae(labelled, other)
    assert offby.mae(labelled, pd.Series([2, 3])) == 1
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    with pytest.raises(InputError, match="another order"):
        offby.mae(frame, frame[["b", "a"]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: offby.mae([1, 2], [1]), "differ in length: 2 and 1"),
        (lambda: offby.mae([], []), "no rows"),
        (lambda: offby.mae(np.empty(0), np.empty(0)), "no rows"),
        (lambda: offby.mae(1, 2), "sequence of numbers"),
        (lambda: offby.mae([1, "2"], [1, 2]), "y_true, row 2: '2' is text"),
        (lambda: offby.mae([1j], [1]), "complex"),
        (lambda: offby.mae([[1, 2], [3]], [1, 2]), "unequal length"),
        (lambda: offby.mae([[1, 2]], [[1, 2, 3]]), "shape"),
        (lambda: offby.mae([1, 2], [1, math.inf], missing="drop"), "y_pred, row 2 is inf"),
        (lambda: offby.mae([1, 2], [1, 2], sample_weight=[2, -1]), "row 2 is -1. A weight"),
        (lambda: offby.mae([1, 2], [1, 3], sample_weight=[1, nan]), "row 2 has no value"),
        (lambda: offby.mae([1, 2], [1, 3], sample_weight=[0, 0]), "weight of 0"),
        (lambda: offby.mae([1, 2], [1, 3], sample_weight=[1]), "differ in length"),
        (lambda: offby.mae([1], [1], missing="skip"), "missing must be"),
        (lambda: offby.mae([1], [1], multioutput="mean"), "multioutput must be"),
        (lambda: offby.msle([1, 2], [1, -3]), "y_pred, row 2 is -3. MSLE needs"),
        (lambda: offby.tweedie_deviance([-1], [-2], power=2), "y_true, row 1 is -1"),
        (lambda: offby.tweedie_deviance([1], [0], power=1), "predictions above 0"),
        (lambda: offby.tweedie_deviance([1], [1], power=0.5), "No Tweedie"),
        (lambda: offby.pinball([1], [1], alpha=90), "from 0 to 1"),
        (lambda: offby.mase([1], [1], y_train=[1, 2], season=0), "season must be"),
        (lambda: offby.mase([1], [1]), "y_train"),
        (lambda: offby.score([1], [1], ["rsme"]), "closest are 'rmse'"),
        (lambda: offby.score([1], [1], []), "metrics is empty"),
        (lambda: offby.score([1], [2], [lambda y, p: 1.0]), "one value for each row"),
        (lambda: offby.Tally(["medae"]), "cannot give medae"),
        (lambda: offby.Tally().result(), "empty"),
        (lambda: offby.Tally(["mae"]).merge(offby.Tally(["rmse"])), "different metrics"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_tally_pools_batches_and_survives_a_bad_one():
    tally = offby.Tally(["mae", "rmse"])
    tally.update([1, 1], [0, 0])
    tally.update([], [])
    tally.update([9], [0], sample_weight=[0])
    with pytest.raises(InputError):
        tally.update([1, nan], [0, 0])
    other = pickle.loads(pickle.dumps(offby.Tally(["mae", "rmse"]).update([7, 7], [0, 0])))
    tally.merge(other)
    assert tally.result() == {"mae": 4, "rmse": 5}
    assert other.result() == {"mae": 7, "rmse": 7}
