"""Forecast hubs, with the columns, targets and output types of the FluSight hub."""

import datetime as dt
import json
import shlex
from pathlib import Path

import polars as pl
import pytest

import offby
from offby.cli.main import main

DATES = [dt.date(2025, 1, 4) + dt.timedelta(weeks=week) for week in range(4)]
ADMISSIONS = "wk inc flu hosp"
VISITS = "wk inc flu prop ed visits"
BIASES = {"UMass-flusion": 1, "FluSight-baseline": 30}
# The quantiles at 0.1, 0.5 and 0.9 are bias - 10, bias and bias + 10 above the observed value.
EXPECTED_WIS = {
    "UMass-flusion": 2 * (0.1 * 9 + 0.5 * 1 + 0.1 * 11) / 3,
    "FluSight-baseline": 2 * (0.9 * 20 + 0.5 * 30 + 0.1 * 40) / 3,
}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_admissions():
    rows = [(date, location) for date in DATES for location in ("01", "02", "US")]
    frame = pl.DataFrame(rows, ["date", "location"], orient="row")
    return frame.with_columns(value=200 + 17 * pl.int_range(pl.len()))


def make_rows(output_type, offset_by_id, target=ADMISSIONS, scale=1.0):
    return pl.concat(
        make_admissions().select(
            model_id=pl.lit(model),
            reference_date=pl.col("date") - dt.timedelta(weeks=1),
            target=pl.lit(target),
            horizon=1,
            target_end_date="date",
            location="location",
            output_type=pl.lit(output_type),
            output_type_id=pl.lit(output_id, pl.String),
            value=(pl.col("value") + bias + offset) * scale,
        )
        for model, bias in BIASES.items()
        for output_id, offset in offset_by_id.items()
    )


def make_quantiles(target=ADMISSIONS, scale=1.0):
    return make_rows("quantile", {"0.1": -10, "0.5": 0, "0.9": 10}, target, scale)


def make_peaks():
    peaks = make_quantiles("peak inc flu hosp").filter(target_end_date=DATES[0])
    return peaks.with_columns(horizon=None, target_end_date=None)


def make_model_output(has_visits=False):
    blocks = [
        make_rows("pmf", {"stable": 0, "increase": 0}, "wk flu hosp rate change", 0),
        make_peaks(),
        make_quantiles(),
        make_rows("sample", {"s1": 3, "s2": -3}),
    ]
    if has_visits:
        blocks.append(make_quantiles(VISITS, 1e-4))
    return pl.concat(blocks, how="vertical_relaxed")


def make_time_series():
    """Two targets, each with a provisional version and a later one."""
    return pl.concat(
        make_admissions().select(
            as_of=pl.lit(as_of),
            target=pl.lit(target),
            target_end_date="date",
            location="location",
            location_name="State " + pl.col("location"),
            observation=(pl.col("value") + revision) * scale,
            weekly_rate=pl.col("value") / 50,
        )
        for as_of, revision in ((dt.date(2025, 6, 7), 0), (dt.date(2025, 2, 1), -5))
        for target, scale in ((ADMISSIONS, 1.0), (VISITS, 1e-4))
    )


def make_oracle_output():
    values = make_admissions().select(
        "location", target=pl.lit(ADMISSIONS), horizon=1, target_end_date="date"
    )
    quantile = values.with_columns(
        output_type=pl.lit("quantile"), output_type_id=None, oracle_value=make_admissions()["value"]
    )
    pmf = values.with_columns(
        target=pl.lit("wk flu hosp rate change"),
        output_type=pl.lit("pmf"),
        output_type_id=pl.lit("stable"),
        oracle_value=1,
    )
    return pl.concat([pmf, quantile], how="vertical_relaxed").with_columns(as_of=DATES[-1])


def write_hub(has_visits=False):
    """One team writes Parquet. The other writes CSV from R, with its columns in another order."""
    Path("target-data").mkdir()
    make_admissions().write_csv("target-data/target-hospital-admissions.csv")
    make_time_series().write_csv("target-data/time-series.csv")
    make_oracle_output().write_csv("target-data/oracle-output.csv", null_value="NA")
    rounds = make_model_output(has_visits).group_by("model_id", "reference_date")
    for (model, date), rows in rounds:
        directory = Path("model-output", model)
        directory.mkdir(parents=True, exist_ok=True)
        rows = rows.drop("model_id")
        if model == "UMass-flusion":
            rows.write_parquet(directory / f"{date}-{model}.parquet")
        else:
            rows[rows.columns[::-1]].write_csv(directory / f"{date}-{model}.csv", null_value="NA")
    Path("model-output/README.md").write_text("Submissions")


def run_wis(capsys, *arguments):
    status = main([*map(str, arguments), "--format", "json"])
    output = capsys.readouterr()
    assert status == 0, output.err
    scores = json.loads(output.out)["scores"]
    return {score["model"]: score["value"] for score in scores if score["metric"] == "wis"}


def get_wis(result):
    return {model: result.value(model, "wis") for model in result.models}


@pytest.mark.parametrize("name", ["target-hospital-admissions", "time-series", "oracle-output"])
def test_model_output_directory_needs_no_options(name, capsys):
    write_hub()
    truth = f"target-data/{name}.csv"
    files = sorted(Path("model-output").glob("*/*"))
    directories = [Path("model-output", model) for model in BIASES]
    for forecasts in (["model-output"], files, directories):
        assert run_wis(capsys, "compare", truth, *forecasts) == pytest.approx(EXPECTED_WIS)
    assert get_wis(offby.compare("model-output", actual=truth)) == pytest.approx(EXPECTED_WIS)
    result = offby.compare(truth, "model-output")
    assert get_wis(result) == pytest.approx(EXPECTED_WIS)
    assert "Layout: hubverse." in " ".join(result.notes)
    assert result.to_dict()["rows"]["skipped"] == {
        "the output type pmf": 48,
        "the output type sample": 48,
        "a value of target that has no observed values": 18,
    }


@pytest.mark.parametrize("name", ["target-hospital-admissions", "time-series"])
def test_several_targets_need_one_condition(name, capsys):
    write_hub(has_visits=True)
    assert main(["compare", f"target-data/{name}.csv", "model-output"]) == 2
    command = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert command[-2:] == ["--where", f"target={ADMISSIONS}"]
    assert run_wis(capsys, *command[1:]) == pytest.approx(EXPECTED_WIS)


def test_the_suggested_target_is_the_one_that_fits_the_observed_values():
    visits = make_admissions().with_columns(pl.col("value") * 1e-4)
    for forecasts in (
        make_model_output(True),
        make_model_output(True).filter(output_type="quantile").drop("output_type").drop_nulls(),
    ):
        with pytest.raises(offby.InputError, match="fit only one") as raised:
            offby.compare(forecasts, actual=visits, by="target")
        assert raised.value.suggestion["where"] == {"target": VISITS}


def test_targets_may_be_segments():
    result = offby.compare(make_model_output(True), actual=make_time_series(), by="target")
    scores = result.scores.filter(model="UMass-flusion", metric="mae").drop_nulls("target")
    assert dict(scores["target", "value"].rows()) == pytest.approx({ADMISSIONS: 1, VISITS: 1e-4})


def test_models_are_chosen_by_name(capsys):
    write_hub()
    truth = "target-data/oracle-output.csv"
    for forecasts in (["model-output"], sorted(Path("model-output").glob("*/*"))):
        scores = run_wis(capsys, "compare", truth, *forecasts, "--model", "UMass-flusion")
        assert list(scores) == ["UMass-flusion"]
        pair = [
            "--champion",
            "UMass-flusion",
            "--challenger",
            "FluSight-baseline",
            "--margin",
            "1%",
        ]
        assert main(["gate", truth, *map(str, forecasts), *pair]) == 1
        capsys.readouterr()
    result = offby.compare(truth, {"ours": "model-output/UMass-flusion"})
    assert get_wis(result) == pytest.approx({"ours": EXPECTED_WIS["UMass-flusion"]})


def test_a_hub_alone_suggests_its_target_data():
    write_hub()
    with pytest.raises(offby.InputError, match="no actual values") as raised:
        offby.compare("model-output")
    result = offby.compare("model-output", **raised.value.suggestion)
    assert get_wis(result) == pytest.approx(EXPECTED_WIS)


def test_a_bad_cell_is_located_in_its_round_file():
    write_hub()
    path = sorted(Path("model-output").glob("*/*.csv"))[1]
    path.write_text(path.read_text().replace(",0.9,", ",90,", 1))
    line = next(n for n, text in enumerate(path.read_text().splitlines(), 1) if ",90," in text)
    with pytest.raises(offby.InputError, match=rf"{path.name}, line {line}\b"):
        offby.compare("target-data/time-series.csv", "model-output")


def test_an_earlier_version_is_chosen_with_where():
    forecasts = make_quantiles()
    latest = offby.compare(forecasts, actual=make_time_series())
    assert latest.value("UMass-flusion", "mae") == 1
    assert "latest 'as_of' version" in " ".join(latest.notes)
    earlier = offby.compare(forecasts, actual=make_time_series(), where={"as_of": "2025-02-01"})
    assert earlier.value("UMass-flusion", "mae") == 6


def test_a_target_with_null_task_ids():
    observed = (
        make_admissions()
        .filter(date=DATES[0])
        .select(
            "location",
            target=pl.lit("peak inc flu hosp"),
            target_end_date=None,
            oracle_value="value",
        )
    )
    result = offby.compare(make_model_output(), actual=observed)
    assert get_wis(result) == pytest.approx(EXPECTED_WIS)
    assert result.scores["n"][0] == 3
    both = pl.concat(
        [make_time_series().rename({"observation": "oracle_value"}), observed],
        how="diagonal_relaxed",
    )
    result = offby.compare(make_model_output(), actual=both, by="target")
    assert result.scores["n"][0] == 15


@pytest.mark.parametrize("output_type", ["mean", "median"])
def test_points_are_chosen_with_where(output_type, capsys):
    points = [make_rows("mean", {None: 2}), make_rows("median", {None: 5})]
    pl.concat([make_quantiles(), *points]).write_csv("forecasts.csv", null_value="NA")
    make_admissions().write_csv("truth.csv")
    result = offby.compare("truth.csv", [Path("forecasts.csv")], where={"output_type": output_type})
    assert result.value("UMass-flusion", "mae") == {"mean": 3, "median": 6}[output_type]
    with pytest.raises(offby.InputError, match="mean and median") as raised:
        offby.compare(pl.concat(points), actual=make_admissions())
    assert raised.value.suggestion == {"where": {"output_type": "mean"}}


def test_a_model_without_the_scored_output_type_is_reported():
    means = make_rows("mean", {None: 0}).with_columns(model_id=pl.lit("points-only")).head(12)
    result = offby.compare(pl.concat([make_quantiles(), means]), actual=make_admissions())
    assert "No quantile forecast of 'points-only' can be scored." in " ".join(result.notes)


@pytest.mark.parametrize(("output_type", "message"), [("sample", "are samples"), ("pmf", "'pmf'")])
def test_other_output_types_are_rejected(output_type, message):
    with pytest.raises(offby.InputError, match=message):
        offby.compare(
            make_model_output(), actual=make_admissions(), where={"output_type": output_type}
        )


def test_files_of_the_covid_19_forecast_hub(capsys):
    make_admissions().write_csv("truth.csv")
    rows = pl.concat([make_quantiles(), make_rows("point", {None: 0})]).select(
        "model_id",
        forecast_date=pl.col("reference_date")
        + pl.duration(days=pl.col("model_id").str.len_chars() % 2),
        target=pl.format("{} wk ahead inc flu hosp", pl.col("target_end_date").dt.day() % 2 + 1),
        target_end_date="target_end_date",
        location="location",
        type="output_type",
        quantile="output_type_id",
        value="value",
    )
    for model in BIASES:
        rows.filter(model_id=model).drop("model_id").write_csv(f"2025-01-06-{model}.csv")
    files = [f"2025-01-06-{model}.csv" for model in BIASES]
    assert run_wis(capsys, "compare", "truth.csv", *files) == pytest.approx(EXPECTED_WIS)


def test_files_that_each_hold_the_actual_values(capsys):
    observed = make_admissions().rename({"date": "target_end_date", "value": "observation"})
    rows = make_quantiles().join(observed, on=["target_end_date", "location"])
    for model in BIASES:
        rows.filter(model_id=model).drop("model_id").write_csv(f"{model}.csv")
    files = [f"{model}.csv" for model in BIASES]
    assert run_wis(capsys, "compare", *files) == pytest.approx(EXPECTED_WIS)


def test_forecast_date_is_not_a_prediction(capsys):
    make_admissions().write_csv("truth.csv")
    rows = make_quantiles().filter(model_id="UMass-flusion").drop("model_id", "output_type")
    rows.rename({"reference_date": "forecast_date", "output_type_id": "quantile"}).write_csv(
        "a.csv"
    )
    scores = run_wis(capsys, "compare", "truth.csv", "a.csv")
    assert scores == pytest.approx({"a": EXPECTED_WIS["UMass-flusion"]})
