import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from offby.errors import InputError
from offby.files.opening import open_table
from offby.inputs.request import Request
from offby.schema.roles import infer_schema

Y = np.array([10.0, 12, 14, 16, 18])
A = np.array([10.0, 12, 14, 16, 14])


def roles_of(data, **keywords):
    data = pl.DataFrame(data) if isinstance(data, dict) else data
    return infer_schema(open_table(data), Request(**keywords))


@pytest.mark.parametrize("name", ["actual", "Y", "y_true", "OBSERVED", "Target", "truth"])
def test_customary_names_of_actual_values(name):
    roles = roles_of({"A": A, name: Y})
    assert (roles.actual, roles.models) == (name, ("A",))


def test_actual_values_are_never_a_toss_up():
    with pytest.raises(InputError, match="actual='price'"):
        roles_of({"price": Y, "A": A})
    with pytest.raises(InputError, match="could each hold"):
        roles_of({"y": Y, "actual": Y, "A": A})
    assert roles_of({"target": list("abcde"), "observed": Y, "A": A}).actual == "observed"


@pytest.mark.parametrize(
    "name",
    [
        *("id", "customerID", "store_id", "Unnamed: 0", "index", "row", "year", "Month", "t"),
        *("fold", "horizon", "step", "h", "A-lo-80", "A-hi-95", "yhat_lower", "Upper", "ci_low"),
        *("weight", "Sample Weight", "exposure", "time", "ds", "series", "cutoff"),
    ],
)
def test_names_that_are_no_models(name):
    roles = roles_of({"y": Y, "A": A, name: Y + 1})
    assert roles.models == ("A",)
    assert name in roles.ignored or name in roles.keys
    assert roles_of({"y": Y, "A": A, name: Y + 1}, models=["A", name]).models == ("A", name)


@pytest.mark.parametrize(
    "name", ["last_year", "hybrid", "grid", "H", "lr_high", "weighted", "p10", "TimeGPT", "model"]
)
def test_names_that_are_models(name):
    assert roles_of({"y": Y, "A": A, name: Y + 1}).models == ("A", name)


def test_percentiles_in_pairs_are_bounds():
    assert roles_of({"y": Y, "p10": A - 1, "p50": A, "p90": A + 1}).models == ("p50",)


def test_small_forecasts_of_returns_are_a_model():
    random = np.random.default_rng(0)
    frame = {"y": random.normal(0, 1, 500), "A": random.normal(0, 0.01, 500)}
    assert roles_of(frame).models == ("A",)


def test_row_numbers_under_any_name():
    assert roles_of({"case": range(1, 6), "y": Y, "A": A}).ignored == {"case": "row numbers"}
    assert roles_of({"A": [1, 2, 3], "y": [1, 2, 4]}).models == ("A",)


def test_real_files(real_data):
    m3 = roles_of(real_data / "m3_forecasts.csv")
    assert (m3.models, m3.cluster) == (("THETA", "ForecastPro", "ForcX"), ("series",))
    assert set(m3.ignored) == {"period", "step"}
    claims = roles_of(real_data / "insurance_claims.csv", actual="frequency")
    assert claims.models == ("glm_main_effects", "glm_intercept_only")
    assert set(claims.ignored) == {"District", "Group", "Age", "Holders", "Claims"}
    prices = roles_of(real_data / "electricity_fr.csv", actual="real price")
    assert (prices.time, len(prices.models)) == ("time", 4)


def test_weights_are_pointed_to_but_not_applied():
    roles = roles_of({"y": Y, "A": A, "exposure": Y})
    assert roles.weight is None and "--weight" in roles.ignored["exposure"]


def test_nixtla_table_needs_no_options():
    keys = {"unique_id": list("aaabb"), "ds": [3, 4, 5, 3, 4], "cutoff": [2] * 5}
    roles = roles_of({**keys, "y": Y, "ETS": A, "ETS-lo-90": A - 1, "ETS-hi-90": A + 1, "Naive": Y})
    assert roles.models == ("ETS", "Naive")
    assert (roles.cluster, roles.time, roles.cutoff) == (("unique_id",), "ds", "cutoff")
    assert pickle.loads(pickle.dumps(roles)) == roles


@pytest.mark.parametrize("off", [False, "none", "None"])
def test_guesses_switch_off(off):
    roles = roles_of({"series": Y, "date": Y, "y": Y, "A": A}, time=off, cluster=off)
    assert (roles.time, roles.cluster, roles.models) == (None, (), ("A",))
    assert roles_of({"none": Y, "y": Y, "A": A}, time="none").time == "none"


def test_meal_times_are_no_time():
    roles = roles_of({"time": ["Lunch", "Dinner"] * 2, "y": Y[:4], "A": A[:4]})
    assert roles.time is None and "time" in roles.ignored


def test_names_match_loosely_unless_ambiguous():
    frame = {"Caf\u00e9": Y, "a": A, "A": A, "ridge": A}
    roles = roles_of(frame, actual=" CAFE\u0301 ", models=["A", "Ridge"])
    assert (roles.actual, roles.models) == ("Caf\u00e9", ("A", "ridge"))
    with pytest.raises(InputError, match="could mean 'Ab' or 'aB'"):
        roles_of({"y": Y, "Ab": A, "aB": A}, models="ab")
    with pytest.raises(InputError, match=r"models=.*closest names are 'ridge'"):
        roles_of(frame, actual="a", models="rigde")


def test_models_from_any_collection_of_names(read):
    frame = pd.DataFrame({"y": Y, "A": A, "B": A})
    assert read(frame, frame.columns[2:]).roles.models == ("B",)


@pytest.mark.parametrize(
    "frame", [{"y": list("abc"), "A": list("abb")}, {"y": [1, 2, 3], "A": list("abb")}]
)
@pytest.mark.parametrize("models", [None, "A"])
def test_labels_are_not_read_as_numbers(frame, models):
    with pytest.raises(InputError, match=r"predicted labels|kind=.label"):
        roles_of(frame, models=models)


def test_too_many_models():
    with pytest.raises(InputError, match="501 models, and the limit is 500"):
        roles_of({"y": Y} | {f"m{at}": A for at in range(501)})
