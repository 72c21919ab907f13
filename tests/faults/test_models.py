"""Which columns are scored when no model is named."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offby
from offby.cli.main import main

WAYS = ["polars", "pandas", "lazy", "csv", "parquet", "stream"]


def given(frame, way, folder):
    if way in ("csv", "parquet"):
        getattr(frame, f"write_{way}")(path := folder / f"table.{way}")
        return path
    if way == "stream":
        return frame.to_arrow().to_reader()
    return {"polars": frame.clone, "pandas": frame.to_pandas, "lazy": frame.lazy}[way]()


def models_of(data, **keywords):
    data = pl.DataFrame(data) if isinstance(data, dict) else data
    return list(offby.compare(data, metrics="mae", interval="none", **keywords).models)


def prices(rows, seed=0):
    random = np.random.default_rng(seed)
    y = random.lognormal(4, 0.5, rows)
    return random, y, y * random.lognormal(0, 0.15, rows), y * random.lognormal(0, 0.3, rows)


def test_small_numbers_may_agree_by_chance():
    assert models_of({"y": [1, 2, 3], "A": [2, 3, 4], "B": [1, 1, 1]}) == ["A", "B"]
    assert models_of({"y": [1, 2, 3], "A": [1, 2, 3], "B": [0, 0, 0]}) == ["A", "B"]


def test_a_mean_is_a_model_though_it_is_near_the_squared_error():
    random = np.random.default_rng(0)
    y = random.poisson(3, 30_000)
    table = {"y": y, "A": random.normal(3, 0.01, len(y)), "B": round(y.mean(), 2)}
    assert models_of(table) == ["A", "B"]


@pytest.mark.parametrize("rows", [6, 300])
def test_hundreds_of_models_of_counts(rows):
    y, *models = np.random.default_rng(0).poisson(3, (301, rows))
    table = {"y": y} | {f"pred_{k}": values for k, values in enumerate(models)}
    assert len(models_of(table)) == 300


@pytest.mark.parametrize(
    "name",
    [
        *("__null_dask_index__", "quantile_level", "M-q-10", "M_ql0.1", "M-q-50", "M-q-2.5"),
        *("rep", "repetition", "run", "random_state", "fold_id", "id2", "Resample", ".row"),
    ],
)
def test_names_that_are_no_models(name):
    _, y, a, b = prices(20)
    assert models_of({"y": y, "M": a, name: b}) == ["M"]


def test_quantiles_in_pairs_are_bounds():
    _, y, a, _ = prices(20)
    assert models_of({"y": y, "0.1": a - 5, "0.5": a, "0.9": a + 5}) == ["0.5"]
    assert models_of({"y": y, "q0.025": a - 5, "M": a, "q0.975": a + 5}) == ["M"]
    assert models_of({"y": y, "q99": a + 5}) == ["q99"]


def test_what_is_measured_about_a_model_is_no_model():
    random, y, a, _ = prices(100)
    table = {"y": y, "pred": a, "pred_std": a / 10, "prediction_time": random.random(100)}
    assert models_of(table) == ["pred"]


@pytest.mark.parametrize("way", WAYS)
def test_a_classifier_that_is_wrong_on_the_first_rows(tmp_path, way):
    y = np.repeat(["cat", "dog"], 2500)
    frame = pl.DataFrame({"y": y, "A": y, "B": "dog", "town": np.repeat(["Ulm", "Bern"], 2500)})
    result = offby.confusion(given(frame, way, tmp_path)).to_dict()
    assert {m["model"]: m["accuracy"] for m in result["models"]} == {"A": 1, "B": 0.5}


@pytest.mark.parametrize(
    "name", ["Actual sales", "Actual_test", "sales_actual", "Actuals", "y_test"]
)
def test_longer_names_of_actual_values(name):
    table = {name: [10, 20, 30], "A": [11, 22, 30], "Actual date": ["x", "y", "z"]}
    assert offby.compare(pl.DataFrame(table)).value("A", "mae") == 1


@pytest.mark.parametrize("other", ["Actual costs", "Target"])
def test_two_candidates_for_the_actual_values(other):
    with pytest.raises(offby.InputError, match=r"(?s)could each hold.*actual="):
        models_of({"Actual sales": [10, 20], other: [9, 21], "A": [11, 22]})


@pytest.mark.parametrize("columns", [["actual", "A"], ["actual"], ["A"]])
@pytest.mark.parametrize("models", [None, "A"])
def test_durations_get_the_advice_to_convert_them(columns, models):
    frame = pd.DataFrame({"actual": [10, 20, 30], "A": [11, 22, 30]})
    frame = frame.astype(dict.fromkeys(columns, "timedelta64[s]"))
    with pytest.raises(offby.InputError, match=r"durations.*total_seconds"):
        offby.compare(frame, models)


@pytest.mark.parametrize("header", ["", "day"])
@pytest.mark.parametrize(
    "option", ["--time", "--cluster", "--by", "--weight", "--actual", "--model"]
)
def test_an_empty_name_is_refused(tmp_path, capsys, option, header):
    (path := tmp_path / "a.csv").write_text(f"{header},y,A\n1,10,11\n2,20,22\n3,31,30\n")
    assert main(["compare", str(path), option, ""]) == 2
    assert f"{option} got an empty name" in capsys.readouterr().err


def test_the_unnamed_column_may_be_the_id(tmp_path):
    (truth := tmp_path / "t.csv").write_text(",y\n0,10\n1,20\n")
    (model := tmp_path / "A.csv").write_text(",pred\n1,21\n0,11\n")
    assert offby.compare(truth, {"A": model}, id="").value("A", "mae") == 1


def test_standardised_residuals_and_copied_actual_values_are_no_models():
    y, noise = np.random.default_rng(0).normal(size=(2, 500))
    errors = y - (p := 0.3 * y + 0.7 * noise)
    assert models_of({"y": y, "predicted": p, "residual": errors / errors.std()}) == ["predicted"]
    assert models_of({"y_true": y, "y_pred": p, "y_test": y}) == ["y_pred"]


def test_a_name_that_polars_takes_for_a_pattern_is_refused():
    with pytest.raises(offby.InputError, match="Rename that column"):
        offby.compare({"y": [1, 2, 3.5], "^a.*$": [1, 2.2, 4]})
