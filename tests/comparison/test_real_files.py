"""Real files, against values computed in R."""

import json

import numpy as np
import polars as pl
import pytest

import offby
from offby.cli.main import main

R_NAMES = {"ME": "mean_error", "RMSE": "rmse", "MAE": "mae", "MAPE": "mape"}
METRICS = list(R_NAMES.values())


def near(value):
    return pytest.approx(value, rel=1e-9, abs=1e-14)


def assert_accuracy(result, values, **group):
    scores = {
        (s["model"], s["metric"]): s["value"] for s in result["scores"] if s["group"] == group
    }
    for model, own in values.items():
        for name, metric in R_NAMES.items():
            scale = 100 if metric == "mape" else 1
            right = None if own[name] == "Inf" else near(own[name] / scale)
            assert scores[model, metric] == right


def test_electricity_on_the_command_line(real_data, expected, capsys):
    command = ["compare", str(real_data / "electricity_fr.csv"), "--actual", "Real price"]
    assert main([*command, "--format", "json", "--metric", ",".join(METRICS)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert_accuracy(result, expected["electricity_fr.csv"]["accuracy"]["values"])
    assert result["verdicts"][2]["not_beaten"] == ["DNN Ensemble", "LEAR Ensemble"]
    assert [f["rows"] for f in result["findings"] if f["kind"] == "few_rows_decide"] == [5]
    shares = [r["share_of_squared_error"] for r in result["worst_rows"][:10]]
    assert sum(shares) == pytest.approx(0.779, abs=5e-4)

    assert main(command) == 0
    screen = " ".join(capsys.readouterr().out.split())
    assert "DNN Ensemble is first on MAE and last on RMSE" in screen
    assert screen.startswith("No clear winner between DNN Ensemble and LEAR Ensemble. ")
    assert "2016-11-07 18:00:00" in screen


def test_m3(real_data, expected):
    path, right = real_data / "m3_forecasts.csv", expected["m3_forecasts.csv"]
    result = offby.compare(path, by="period", metrics=METRICS).to_dict()
    assert_accuracy(result, right["accuracy"]["values"])
    for period, values in right["accuracy_by_period"]["values"].items():
        assert_accuracy(result, values, period=period)
    result = offby.compare(path, by="series", average="groups", metrics=METRICS).to_dict()
    assert_accuracy(result, right["mean_over_series"]["values"]["all"])
    assert_accuracy(result, right["single_series"]["values"]["N1402"], series="N1402")


def test_m3_quarterly_mase(real_data, expected):
    quarterly = pl.read_csv(real_data / "m3_forecasts.csv").filter(period="Q")
    history = real_data / "m3_quarterly_history.csv"
    for average in ("rows", "groups"):  # the series are equally long
        result = offby.compare(quarterly, metrics="mase", train=history, season=4, average=average)
        for model, values in expected["m3_forecasts.csv"]["mean_over_series"]["values"][
            "Q"
        ].items():
            assert result.value(model, "mase") == near(values["MASE"])


def test_electricity_mase(real_data, expected):
    frame = pl.read_csv(real_data / "electricity_fr.csv")
    history, test = frame["Real price"][:8736], frame[8736:]
    for model, values in expected["electricity_fr.csv"]["mase"]["values"].items():
        for lag, value in values.items():
            assert offby.mase(test["Real price"], test[model], history, int(lag[1:])) == near(value)


def test_insurance(real_data, expected):
    path, right = real_data / "insurance_claims.csv", expected["insurance_claims.csv"]
    names = {"mae": "mae", "rmse": "rmse", "mean_error": "msd", "r2": "rsq_trad"}
    result = offby.compare(path, actual="frequency", weight="Holders", by="District")
    for entry in result.to_dict()["scores"]:
        values = right["weighted"]["values"]
        if entry["group"]:
            values = right["weighted_by_district"]["values"][entry["group"]["District"]]
        if entry["metric"] in names:
            assert entry["value"] == near(values[entry["model"]][names[entry["metric"]]])
    result = offby.compare(path, actual="frequency", weight="Holders", metrics="tweedie_deviance:1")
    holders = pl.read_csv(path)["Holders"].sum()
    for model, total in right["poisson_deviance"]["values"].items():
        assert result.value(model, "tweedie_deviance:1") * holders == near(total)


def test_solubility(real_data, expected):
    right = expected["solubility_test.csv"]["yardstick"]["values"]
    metrics = "r2,correlation,smape,huber:1,mape"
    result = offby.compare(real_data / "solubility_test.csv", actual="solubility", metrics=metrics)
    assert result.value("prediction", "r2") == near(right["rsq_trad"])
    assert result.value("prediction", "correlation") ** 2 == near(right["rsq"])
    assert result.value("prediction", "smape") == near(right["smape"] / 100)
    assert result.value("prediction", "huber:1") == near(right["huber_loss"])
    assert [finding.kind for finding in result.findings] == ["undefined"]


def test_covid_models_meet_on_shared_rows(real_data, expected):
    result = offby.compare(
        real_data / "covid_hub_point.csv",
        long=("model", "predicted"),
        id=["location", "target_type", "target_end_date", "horizon"],
        metrics=METRICS,
    ).to_dict()
    assert_accuracy(result, expected["covid_hub_point.csv"]["accuracy_common_rows"]["values"])
    assert result["rows"]["used"] == 119
    assert result["findings"][0]["lacking"] == {"UMass-MechBayes": 128, "epiforecasts-EpiNow2": 9}


@pytest.mark.parametrize(
    ("name", "models", "settings"),
    [
        ("electricity_fr.csv", ["LEAR Ensemble", "DNN Ensemble"], {"actual": "Real price"}),
        ("m3_forecasts.csv", ["THETA", "ForcX"], {"cluster": "series"}),
        (
            "insurance_claims.csv",
            ["glm_main_effects", "glm_intercept_only"],
            {"actual": "frequency", "weight": "Holders", "cluster": "District"},
        ),
    ],
)
def test_standard_errors(name, models, settings, real_data, expected):
    frame = pl.read_csv(real_data / name)
    if "time" in frame:
        frame = frame.with_columns(day=pl.col("time").str.head(10))
    settings = {"cluster": "day", "time": False, "metrics": "mae,mse"} | settings
    for key, own in (("se_HC0_cadjust_true", {}), ("se_unclustered_HC1", {"cluster": False})):
        found = offby.compare(frame, models, **settings | own).to_dict()["differences"]
        for entry, right in zip(found, expected[name]["clustered"]["values"], strict=True):
            assert entry["difference"] == near(right["mean_difference"])
            assert entry["standard_error"] == near(right[key])


@pytest.mark.parametrize(
    "name", ["electricity_np_2020.csv", "electricity_fr.csv", "m3_forecasts.csv"]
)
def test_diebold_mariano(name, real_data, expected):
    frame = pl.read_csv(real_data / name).rename({"Real price": "actual"}, strict=False)
    for case in expected[name]["dm_test"]["values"]:
        rows = frame[case["first_row"] - 1 : case["last_row"]]
        columns = np.array(rows.select("actual", case["model_1"], case["model_2"])).T
        for test in case["tests"]:
            arguments = (
                *columns,
                ("mae", "mse")[test["power"] - 1],
                test["h"],
                test["varestimator"],
            )
            if test["negative_variance_fell_back_to_h1"]:
                with pytest.raises(offby.InputError, match="bartlett"):
                    offby.diebold_mariano(*arguments)
                continue
            for side in ("two_sided", "less", "greater"):
                found = offby.diebold_mariano(*arguments, alternative=side.replace("_", "-"))
                assert found == pytest.approx((test["statistic"], test[f"p_{side}"]), rel=1e-9)


def test_covid_hub_says_that_only_deaths_are_compared(real_data):
    ids = ["location", "target_end_date", "target_type", "horizon"]
    result = offby.compare(real_data / "covid_hub_point.csv", long=("model", "predicted"), id=ids)
    assert result.findings[0]["lost"] == [{"target_type": "Cases"}]
    assert "No row is left where target_type is Cases" in result.findings[0].message
