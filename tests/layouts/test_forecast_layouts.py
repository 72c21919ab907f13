"""The frames of forecasting libraries. Column names are those in each library's source."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import mean_pinball_loss, root_mean_squared_error

import offby

RNG = np.random.default_rng(0)
ROW_COUNT = 60
CENTRE = RNG.normal(100, 20, ROW_COUNT)
Y = CENTRE + RNG.normal(0, 10, ROW_COUNT)
PANEL = {
    "series": np.repeat(["a", "b", "c"], 20),
    "time": np.tile(pd.date_range("2024-01-01", periods=20), 3),
}
QUANTILES = {0.1: CENTRE - 13, 0.5: CENTRE, 0.9: CENTRE + 14}


def compute_wis(quantile_by_level):
    losses = [mean_pinball_loss(Y, q, alpha=level) for level, q in quantile_by_level.items()]
    return 2 * np.mean(losses)


def assert_layout(result, name, models):
    assert f"Layout: {name}." in " ".join(result.notes)
    assert result.models == models


def test_statsforecast_cross_validation():
    frame = pd.DataFrame({"unique_id": PANEL["series"], "ds": PANEL["time"]})
    frame = frame.assign(cutoff=pd.Timestamp("2023-12-31"), y=Y)
    for model, bias in (("AutoETS", 0), ("CES", 5)):
        frame[model] = CENTRE + bias
        frame[f"{model}-lo-80"] = QUANTILES[0.1] + bias
        frame[f"{model}-hi-80"] = QUANTILES[0.9] + bias
    result = offby.compare(frame)
    assert_layout(result, "Nixtla", ["AutoETS", "CES"])
    expected = compute_wis({0.1: QUANTILES[0.1], 0.9: QUANTILES[0.9]})
    assert result.value("AutoETS", "wis") == pytest.approx(expected)
    assert "Layout: Nixtla." in " ".join(str(result).split())
    assert "Layout: Nixtla." in result.to_html()


@pytest.mark.parametrize(
    "parameters", [("loc", "scale"), ("df", "loc", "scale"), ("mu-1", "std-1", "weight-1")]
)
def test_neuralforecast_distribution_parameters_are_not_models(parameters):
    table = {"y": Y, "NHITS": CENTRE + 1, "NHITS-median": CENTRE}
    table |= {"NHITS-lo-80": QUANTILES[0.1], "NHITS-hi-80": QUANTILES[0.9]}
    table |= {f"NHITS-{name}": CENTRE + RNG.random(ROW_COUNT) for name in parameters}
    result = offby.compare(table)
    assert_layout(result, "Nixtla", ["NHITS"])
    assert result.value("NHITS", "wis") == pytest.approx(compute_wis(QUANTILES))
    assert "parameter" in result.to_dict()["columns"]["ignored"][f"NHITS-{parameters[0]}"]
    assert offby.compare(table, metrics="rmse").models == ["NHITS"]
    assert offby.compare(table, f"NHITS-{parameters[0]}").models == [f"NHITS-{parameters[0]}"]


def test_neuralforecast_asymmetric_quantiles():
    table = {"y": Y, "N-median": CENTRE, "N-lo-80.0": CENTRE - 13, "N-hi-90.0": CENTRE + 16}
    expected = compute_wis({0.1: CENTRE - 13, 0.5: CENTRE, 0.95: CENTRE + 16})
    assert offby.compare(table).value("N", "wis") == pytest.approx(expected)


def make_prophet_forecast(has_uncertainty):
    weekly = RNG.normal(0, 4, ROW_COUNT)
    columns = {"trend": CENTRE - weekly, "additive_terms": weekly, "weekly": weekly}
    columns |= {"multiplicative_terms": np.zeros(ROW_COUNT), "yhat": CENTRE}
    if has_uncertainty:
        columns["Christmas Day"] = CENTRE + 1
        for name, values in list(columns.items()):
            columns |= {f"{name}_lower": values - 13, f"{name}_upper": values + 14}
    return pd.DataFrame({"ds": pd.date_range("2024", periods=ROW_COUNT), **columns, "y": Y})


@pytest.mark.parametrize("has_uncertainty", [False, True])
def test_prophet_components_are_not_models(has_uncertainty):
    frame = make_prophet_forecast(has_uncertainty)
    result = offby.compare(frame)
    assert_layout(result, "Prophet", ["yhat"])
    assert result.to_dict()["columns"]["ignored"]["trend"] == "a component of the forecast"
    assert offby.compare(frame.assign(naive=CENTRE + 9)).models == ["yhat", "naive"]
    assert offby.compare(frame, ["yhat", "trend"]).models == ["yhat", "trend"]


def test_prophet_forecasts_in_separate_tables():
    frame = make_prophet_forecast(True)
    result = offby.compare(frame[["ds", "y"]], {"A": frame.drop(columns="y")}, quantiles=[0.1, 0.9])
    assert_layout(result, "Prophet", ["A"])
    expected = compute_wis({0.1: QUANTILES[0.1], 0.9: QUANTILES[0.9]})
    assert result.value("A", "wis") == pytest.approx(expected)


def test_prophet_cross_validation():
    frame = make_prophet_forecast(True)[["ds", "yhat", "yhat_lower", "yhat_upper", "y"]]
    assert_layout(offby.compare(frame.assign(cutoff=frame.ds[0])), "Prophet", ["yhat"])


def make_sktime_quantiles(variables=("sales",)):
    columns = pd.MultiIndex.from_product([variables, list(QUANTILES)])
    return pd.DataFrame(np.column_stack([*QUANTILES.values()] * len(variables)), columns=columns)


def test_sktime_quantiles():
    y = pd.Series(Y, name="sales")
    frame = make_sktime_quantiles()
    joined = frame.assign(y=Y)
    for result in (
        offby.compare(y, frame),
        offby.compare(y, {"model": frame}),
        offby.compare(joined),
    ):
        assert "Layout: sktime." in " ".join(result.notes)
        assert result.value(*result.models, "wis") == pytest.approx(compute_wis(QUANTILES))
    with pytest.raises(offby.InputError, match="several variables"):
        offby.compare(y, make_sktime_quantiles(["sales", "returns"]))


def test_sktime_intervals_are_read_by_their_labels():
    columns = pd.MultiIndex.from_product([["sales"], [0.5, 0.9], ["lower", "upper"]])
    quantiles = {0.25: CENTRE - 7, 0.75: CENTRE + 7, 0.05: CENTRE - 16, 0.95: CENTRE + 16}
    frame = pd.DataFrame(np.column_stack(list(quantiles.values())), columns=columns)
    assert offby.wis(Y, frame, quantiles=sorted(quantiles)) == pytest.approx(compute_wis(quantiles))
    assert offby.compare(Y, frame).value("model", "wis") == pytest.approx(compute_wis(quantiles))


@pytest.mark.parametrize(("component", "options"), [("y", {}), ("sales", {"actual": "sales"})])
def test_darts_quantiles_beside_their_target(component, options):
    quantiles = {0.1: CENTRE - 13, 0.5: CENTRE, 0.95: CENTRE + 16}
    table = {component: Y} | {f"{component}_q{level:.3f}": q for level, q in quantiles.items()}
    result = offby.compare(table, **options)
    assert_layout(result, "darts", ["model"])
    assert result.value("model", "wis") == pytest.approx(compute_wis(quantiles))


def test_darts_samples_are_rejected():
    samples = pd.DataFrame({f"y_s{index}": RNG.normal(CENTRE, 10) for index in range(50)})
    with pytest.raises(offby.InputError, match=r"are samples.*darts"):
        offby.compare(samples.assign(y=Y))
    with pytest.raises(offby.InputError, match=r"are samples.*darts"):
        offby.compare(Y, samples)


def make_autogluon_forecast(mean):
    index = pd.MultiIndex.from_arrays(list(PANEL.values()), names=["item_id", "timestamp"])
    return pd.DataFrame({"mean": mean} | {str(q): QUANTILES[q] for q in QUANTILES}, index)


@pytest.mark.parametrize("metrics", [None, "rmse"])
def test_autogluon_mean_is_the_point(metrics):
    forecasts = {"A": make_autogluon_forecast(CENTRE), "B": make_autogluon_forecast(CENTRE + 9)}
    truth = forecasts["A"][[]].assign(target=Y)
    results = [
        offby.compare(Y, forecasts, metrics=metrics),
        offby.compare(truth.reset_index(), forecasts, metrics=metrics),
        offby.compare(forecasts["B"].assign(target=Y), metrics=metrics),
    ]
    for result, models in zip(results, (["A", "B"], ["A", "B"], ["mean"]), strict=True):
        assert_layout(result, "AutoGluon", models)
        expected = root_mean_squared_error(Y, CENTRE + 9)
        assert result.value(models[-1], "rmse") == pytest.approx(expected)
        if metrics is None:
            assert result.value(models[-1], "wis") == pytest.approx(compute_wis(QUANTILES))


def make_scoringutils_table(predictions, observed=Y):
    keys = {"location": PANEL["series"], "target_end_date": PANEL["time"], "observed": observed}
    return pl.concat(
        pl.DataFrame(keys | {"model": model, "predicted": values})
        for model, values in predictions.items()
    )


@pytest.mark.parametrize("names", [{}, {"observed": "true_value", "predicted": "prediction"}])
def test_scoringutils_points(names):
    table = make_scoringutils_table({"A": CENTRE, "B": CENTRE + 9}).rename(names)
    table = table.with_columns(family=pl.col("model") + " family")
    result = offby.compare(table)
    assert_layout(result, "scoringutils 1" if names else "scoringutils", ["A", "B"])
    assert result.value("B", "mae") == pytest.approx(np.abs(Y - CENTRE - 9).mean())


def test_scoringutils_binary_and_nominal():
    outcome = (Y > 100).astype(int)
    probability = 1 / (1 + np.exp((100 - CENTRE) / 6))
    binary = make_scoringutils_table({"A": probability, "B": 0.5}, outcome)
    expected = -np.log(np.where(outcome, probability, 1 - probability)).mean()
    assert offby.compare(binary).value("A", "log_loss") == pytest.approx(expected)

    nominal = binary.with_columns(observed=pl.col("observed").replace_strict({0: "low", 1: "high"}))
    nominal = pl.concat(
        [
            nominal.with_columns(predicted_label=pl.lit("high")),
            nominal.with_columns(1 - pl.col("predicted"), predicted_label=pl.lit("low"))
            .drop("predicted")
            .rename({"literal": "predicted"}),
        ],
        how="diagonal",
    )
    assert offby.compare(nominal).value("A", "log_loss") == pytest.approx(expected)
    one_model = nominal.filter(model="A").drop("model")
    assert offby.compare(one_model).value("model", "log_loss") == pytest.approx(expected)


def test_a_feature_named_model_is_not_a_long_table():
    table = {"model": [f"car {index}" for index in range(ROW_COUNT)], "id": range(ROW_COUNT)}
    result = offby.compare(table | {"observed": Y, "predicted": CENTRE})
    assert result.models == ["predicted"]


@pytest.mark.parametrize("name", ["hub_quantiles.csv", "covid_hub_point.csv"])
def test_a_target_that_loses_every_row_is_reported(real_data, name):
    expected = "No row is left where target_type is Cases"
    assert expected in " ".join(str(offby.compare(real_data / name)).split())
    gate = offby.gate(
        real_data / name,
        champion="UMass-MechBayes",
        challenger="EuroCOVIDhub-baseline",
        margin="1%",
    )
    assert expected in " ".join(str(gate).split())


def test_a_lost_target_is_reported_without_a_known_layout():
    table = pl.concat(
        make_scoringutils_table(models).with_columns(target_type=pl.lit(target), quantile=level)
        for target, models in (("cases", {"A": CENTRE}), ("deaths", {"A": CENTRE, "B": Y}))
        for level in (0.25, 0.75)
    ).rename({"predicted": "value"})
    (finding,) = [f for f in offby.compare(table).findings if f.kind == "rows_dropped"]
    assert "No row is left where target_type is cases" in str(finding)


def test_layouts_on_dask():
    dd = pytest.importorskip("dask.dataframe")
    result = offby.compare(dd.from_pandas(make_prophet_forecast(False), npartitions=2))
    assert_layout(result, "Prophet", ["yhat"])
    long = make_scoringutils_table({"A": CENTRE, "B": CENTRE + 9}).to_pandas()
    with pytest.raises(offby.InputError, match="Pivot"):
        offby.compare(dd.from_pandas(long, npartitions=2))
