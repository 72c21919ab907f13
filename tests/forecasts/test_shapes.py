"""Quantiles, horizons and competition files through every way in, and what is refused."""

import json
import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import mean_pinball_loss

import offby
from offby.cli.main import main

LEVELS = [0.1, 0.5, 0.9]
ROWS = 60
RNG = np.random.default_rng(0)
Y = RNG.normal(50, 10, ROWS).round(2)
Q = {
    name: ((Y + RNG.normal(0, noise, ROWS))[:, None] + np.array([-3, 0, 4])).round(2)
    for name, noise in (("ets", 2), ("naive", 4))
}


def wis(model, at=(0, 1, 2)):
    return 2 * np.mean([mean_pinball_loss(Y, Q[model][:, i], alpha=LEVELS[i]) for i in at])


def wide(*forms):
    columns = {form.format(m): q[:, at] for m, q in Q.items() for at, form in enumerate(forms)}
    return pl.DataFrame({"y": Y} | columns)


def long():
    return pl.concat(
        pl.DataFrame({"id": range(ROWS), "predicted": q[:, at], "observed": Y}).with_columns(
            model=pl.lit(model), quantile_level=level
        )
        for model, q in Q.items()
        for at, level in enumerate(LEVELS)
    ).sample(fraction=1, shuffle=True, seed=0)


def command(capsys, *arguments):
    assert main(["compare", *map(str, arguments), "--format", "json"]) == 0
    scores = json.loads(capsys.readouterr().out)["scores"]
    return {(own["model"], own["metric"]): own["value"] for own in scores[::-1]}


def assert_scored(result):
    assert sorted(result.models) == sorted(Q) and result.to_dict()["kind"] == "quantile"
    for model, q in Q.items():
        assert result.value(model, "wis") == pytest.approx(wis(model))
        assert result.value(model, "mae") == pytest.approx(np.abs(Y - q[:, 1]).mean())


@pytest.mark.parametrize(
    "forms",
    [
        ("{}_p10", "{}_p50", "{}_p90"),
        ("{}_q0.1", "{}_q0.5", "{}_q0.9"),
        ("{}-q-10", "{}-q-50", "{}-q-90"),
        ("{}_ql0.1", "{}_ql0.5", "{}_ql0.9"),
        ("{}-lo-80", "{}-median", "{}-hi-80"),
        ("{}_q100", "{}_q500", "{}_q900"),
    ],
)
def test_columns_named_by_level(forms):
    assert_scored(offby.compare(wide(*forms)))
    assert_scored(offby.compare(wide(*forms), list(Q)))


def test_arrays_mappings_and_frames():
    frame = wide("{}_a", "{}_b", "{}_c")
    columns = {m: [f"{m}_{own}" for own in "abc"] for m in Q}
    assert_scored(offby.compare(Y, Q, quantiles=LEVELS))
    assert_scored(offby.compare(Y, {m: q[:, ::-1] for m, q in Q.items()}, quantiles=LEVELS[::-1]))
    assert_scored(offby.compare(Y, {m: dict(zip(LEVELS, q.T, strict=True)) for m, q in Q.items()}))
    assert_scored(offby.compare(Y, {m: pd.DataFrame(q, columns=LEVELS) for m, q in Q.items()}))
    assert_scored(offby.compare(frame[["y"]].with_row_index("id"), Q, quantiles=LEVELS))
    assert_scored(offby.compare(frame, columns, quantiles=LEVELS))
    by_level = {m: dict(zip(LEVELS, own, strict=True)) for m, own in columns.items()}
    assert_scored(offby.compare(frame, by_level))


def test_a_stream():
    batches = wide("{}_p10", "{}_p50", "{}_p90").to_arrow().to_batches(7)
    assert_scored(offby.compare(pa.RecordBatchReader.from_batches(batches[0].schema, batches)))


def test_points_keep_their_scores_and_gain_those_of_their_bounds():
    frame = wide("{}-lo-80", "{}", "{}-hi-80")
    result, points = offby.compare(frame), offby.compare(frame, kind="number")
    assert result.to_dict()["kind"] == "number"
    assert set(result.scores["metric"]) - set(points.scores["metric"]) == {"wis", "coverage:80"}
    assert result.value("ets", "rmse") == points.value("ets", "rmse")
    assert result.value("ets", "wis") == pytest.approx(wis("ets", (0, 2)))
    gate = offby.gate(frame, champion="naive", challenger="ets", margin="1%")
    assert "RMSE" in str(gate) and "WIS" not in str(gate)


def test_prophet_is_asked_for_its_level():
    frame = pl.DataFrame(Q["ets"], ["yhat_lower", "yhat", "yhat_upper"]).with_columns(y=Y)
    assert "quantiles" in str(offby.compare(frame))
    with pytest.raises(offby.InputError, match="What is the level"):
        offby.compare(frame, metrics="wis")
    result = offby.compare(frame, quantiles=[0.1, 0.9])
    assert result.value("yhat", "wis") == pytest.approx(wis("ets", (0, 2)))


def test_a_row_for_each_quantile(tmp_path):
    assert_scored(offby.compare(long()))
    renamed = long().rename({"quantile_level": "tau", "id": "place"})
    assert_scored(offby.compare(renamed, long=("model", "predicted"), id="place", quantiles="tau"))
    long().write_csv(tmp_path / "long.csv", separator=";", decimal_comma=True)
    assert_scored(offby.compare(tmp_path / "long.csv"))
    assert_scored(offby.compare(long().pivot("model", values="predicted")))


def test_a_forecast_that_lacks_a_level_is_left_out_for_all():
    frame = long().filter(
        (pl.col("id") > 0) | (pl.col("quantile_level") < 0.9) | (pl.col("model") == "ets")
    )
    assert set(offby.compare(frame).scores["n"]) == {ROWS - 1}


def test_hubverse_files(tmp_path, capsys):
    rows = long().select(
        model_id="model",
        location=pl.format("L{}", pl.col("id") % 6),
        target_end_date=pl.date(2024, 1, 6) + pl.duration(weeks=pl.col("id") // 6),
        output_type=pl.lit("quantile"),
        output_type_id=pl.col("quantile_level").cast(pl.String),
        value="predicted",
        observation="observed",
    )
    observed = rows.select("location", "observation", date="target_end_date").unique()
    others = rows.head(9).with_columns(output_type=pl.lit("pmf"), output_type_id=pl.lit("stable"))
    forecasts = pl.concat([rows, others]).drop("observation")
    where = {"output_type": "quantile"}
    assert_scored(offby.compare(forecasts, actual=observed, where=where))
    assert_scored(offby.compare(forecasts, actual=observed))
    with pytest.raises(offby.InputError, match=r"'stable', which is no level.*where="):
        offby.compare(forecasts.drop("output_type"), actual=observed)

    observed.write_csv(truth := tmp_path / "truth.csv")
    forecasts.write_csv(tmp_path / "all.csv")
    for model in Q:
        forecasts.filter(model_id=model).drop("model_id").write_csv(tmp_path / f"{model}.csv")
    for files in (["all.csv"], ["ets.csv", "naive.csv"]):
        found = command(
            capsys, truth, *(tmp_path / own for own in files), "--where", "output_type=quantile"
        )
        assert {m: found[m, "wis"] for m in Q} == pytest.approx({m: wis(m) for m in Q})


def test_where_keeps_rows_by_value():
    frame = pl.DataFrame({"y": [1, 2, 3], "A": [2, 4, 7], "h": [1, 2, 3]})
    assert offby.compare(frame, where={"h": ["1", 3.0]}).value("A", "mae") == 2.5
    with pytest.raises(offby.InputError, match="No row"):
        offby.compare(frame, where={"h": 9})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: offby.compare(Y, Q, quantiles=[10, 50, 90]), "between 0 and 1"),
        (lambda: offby.compare(Y, Q, quantiles=[0.1, 0.1, 0.9]), "each level once"),
        (lambda: offby.compare(Y, Q, quantiles=[0.1, 0.9]), "2 levels"),
        (lambda: offby.compare(Y, Q, metrics="wis"), "What are the levels"),
        (lambda: offby.compare(long().with_columns(pl.col("quantile_level") * 100)), "between 0"),
        (lambda: offby.compare(wide("{}-lo-80", "{}")), "the other is missing"),
        (lambda: offby.compare(Y, {"A": {0.1: Y}, "B": {0.2: Y}}), "no level in common"),
        (lambda: offby.compare(pl.concat([long(), long().head(1)])), "each level once"),
        (lambda: offby.compare(long(), metrics="coverage:95"), r"0\.025 and 0\.975.*80%"),
        (lambda: offby.compare(Y, {"A": Y}, metrics="wis"), "levels"),
        (lambda: offby.compare(Y, Q, quantiles=LEVELS, metrics="auc"), "one way at a time"),
        (lambda: offby.wis([1, 2], [[0, 1], [np.nan, 3]], [0.1, 0.9]), "Row 2 lacks"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(offby.InputError, match=cause):
        call()


def backtest(times, steps=3):
    rows = [
        (series, times[start], times[start + step], 0.0, float(step), -2.0 * step)
        for series in "ab"
        for start in range(len(times) - steps)
        for step in range(1, steps + 1)
    ]
    return pl.DataFrame(rows, ["unique_id", "cutoff", "ds", "y", "A", "B"], orient="row")


@pytest.mark.parametrize(
    "times",
    [
        list(range(100, 125, 5)),
        [date(2024, 1, 1) + timedelta(weeks=n) for n in range(6)],
        *(
            pd.date_range("2024-01-01", periods=9, freq=own).to_pydatetime().tolist()
            for own in ("D", "B", "h", "MS", "ME", "QS", "YE", "BME", "SMS", "bh")
        ),
        pd.date_range("2024-03-27", periods=9, tz="Europe/Paris").to_pydatetime().tolist(),
        [date(2024, 12, day) for day in (19, 20, 23, 24, 27, 30, 31)],
        [202410, 202411, 202412, 202501, 202502, 202503],
        [f"2024-{month:02}-01" for month in range(1, 7)],
        [20240227, 20240228, 20240229, 20240301, 20240302],
    ],
)
def test_the_horizon_counts_steps_from_the_cutoff(times):
    scores = offby.compare(backtest(times), by="horizon", metrics="mae").scores
    found = scores.filter(model="A").drop_nulls("horizon")
    assert found["horizon"].to_list() == found["value"].to_list() == [1, 2, 3]


def test_horizons_print_in_order_and_in_full_and_are_drawn():
    result = offby.compare(backtest(list(range(40)), 30), by="horizon")
    bias = str(result.details).partition("Mean error by segment")[2].split("\n\n")[1]
    assert [line.split()[0] for line in bias.splitlines()[2:]] == list(map(str, range(1, 31)))
    curves = [line.get_ydata().tolist() for line in result.plot("horizon").axes[0].lines]
    assert list(range(1, 31)) in curves


def test_coverage_is_drawn_against_its_level_and_the_result_can_be_kept():
    result = pickle.loads(pickle.dumps(offby.compare(Y, Q, quantiles=LEVELS, charts=True)))
    covered = np.mean((Q["ets"][:, 0] <= Y) & (Q["ets"][:, 2] >= Y))
    points = [line.get_xydata()[0] for line in result.plot("coverage").axes[0].lines]
    assert any(np.allclose(own, [0.8, covered]) for own in points)
    assert "WIS" in result.to_html()


def test_competition_files_with_a_ragged_history(tmp_path, capsys):
    files = {
        "train": "V1,V2,V3,V4,V5\nY1,1,2,4,\nY2,10,14,18,22\n",
        "test": "V1,V2,V3\nY1,5,6\nY2,26,30\n",
        "naive": "id,F1,F2\nY2,22,22\nY1,4,4\n",
        "drift": "F2,id,F1\n7,Y1,5.5\n30,Y2,26\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    train, *others = (tmp_path / f"{name}.csv" for name in files)
    found = command(capsys, *others, "--train", train, "--metric", "mase", "--metric", "mae")
    # The scales are 1.5 and 4.
    assert found["naive", "mase"] == pytest.approx((1.5 / 1.5 + 6 / 4) / 2)
    assert found["drift", "mae"] == 1.5 / 4


def test_each_column_of_a_matrix_is_a_segment():
    y = np.array([[1.0, 10], [2, 20], [3, 30]])
    result = offby.compare(y, {"A": y + np.array([1, 4]), "B": y + 3}, metrics="mae")
    found = result.scores.filter(model="A")
    assert dict(found["column", "value"].iter_rows()) == {None: 2.5, 1: 1, 2: 4}


def test_the_lag_of_mase_is_shown_and_set_against_the_dates():
    months = pd.date_range("2020-01-01", periods=40, freq="MS")
    frame = pd.DataFrame({"unique_id": "a", "ds": months, "y": Y[:40], "A": Q["ets"][:40, 1]})
    shown = {
        season: " ".join(
            str(offby.compare(frame[36:], train=frame[:36], metrics="mase", season=season)).split()
        )
        for season in (None, 12)
    }
    assert "has a lag of 1." in shown[None] and "history is monthly" in shown[None]
    assert "has a lag of 12." in shown[12] and "history is monthly" not in shown[12]


POINTS = pl.DataFrame({"y": Y, "A": Q["ets"][:, 1], "B": Q["naive"][:, 1]})


@pytest.mark.parametrize(
    "others",
    [
        {"roll_q25": Y - 9, "roll_q75": Y + 9},
        {"lo_52": Y - 9, "hi_52": Y + 9},
        {f"price_p{own}": RNG.normal(900 + own, 1, ROWS) for own in (10, 50, 90)},
        {"quantile": np.tile([0.2, 0.4, 0.6, 0.8], ROWS // 4)},
    ],
)
def test_features_named_like_quantiles_leave_the_points_alone(others):
    result = offby.compare(POINTS.with_columns(**others))
    assert result.models == ["A", "B"] and "wis" not in result.scores["metric"]


def test_whose_quantiles_they_are():
    assert offby.compare(POINTS.rename({"A": "MA-q-1", "B": "MA-q-2"})).models == [
        "MA-q-1",
        "MA-q-2",
    ]
    frame = pl.DataFrame(Q["ets"], ["p10", "p50", "p90"]).with_columns(y=Y)
    assert offby.compare(frame.with_columns(naive=Y + 20)).models == ["naive", "model"]
    assert offby.compare(frame.with_columns(mean=Y + 1)).value("mean", "wis") == pytest.approx(
        wis("ets")
    )
    medians = offby.compare(
        wide("{}-lo-80", "{}-median", "{}-hi-80"), ["ets-median"], metrics="wis"
    )
    assert medians.value("ets-median", "wis") == pytest.approx(wis("ets"))


def test_frames_go_by_the_levels_in_their_names():
    named = {m: pd.DataFrame(q, columns=["0.1", "0.5", "0.9"]) for m, q in Q.items()}
    assert_scored(offby.compare(Y, named))
    turned = {m: pd.DataFrame(q[:, ::-1], columns=["p90", "p50", "p10"]) for m, q in Q.items()}
    assert_scored(offby.compare(Y, turned, quantiles=LEVELS))


def test_the_parts_of_prophets_forecast_are_no_models():
    ends = ("_lower", "", "_upper")
    parts = {
        f"{part}{end}": own
        for part in ("yhat", "trend", "weekly")
        for end, own in zip(ends, Q["ets"].T, strict=True)
    }
    frame = pl.DataFrame({"y": Y} | parts)
    assert (
        offby.compare(frame).models == offby.compare(frame, quantiles=[0.1, 0.9]).models == ["yhat"]
    )
    with pytest.raises(offby.InputError, match="two quantiles"):
        offby.compare(frame, quantiles=0.8)


def test_a_long_table_of_points_with_bounds():
    frame = long().pivot("quantile_level", values="predicted")
    frame = frame.rename({"0.1": "lo_80", "0.5": "point", "0.9": "hi_80"})
    result = offby.compare(frame, long=("model", "point"))
    assert result.value("ets", "wis") == pytest.approx(wis("ets", (0, 2)))
    with pytest.raises(offby.InputError, match="No quantiles"):
        offby.compare(frame.drop("lo_80", "hi_80"), long=("model", "point"), metrics="wis")


def test_a_hub_with_codes_for_places_and_a_stray_level():
    frame = long().with_columns(location=pl.col("id") % 6, horizon=pl.col("id") // 6).drop("id")
    assert_scored(offby.compare(frame))
    result = offby.compare(
        pl.concat([frame, frame.unique("model").with_columns(quantile_level=0.01)])
    )
    assert_scored(result)
    assert "have the level 0.01" in " ".join(result.notes)


def test_other_output_types():
    frame = long().rename({"quantile_level": "output_type_id"})
    with pytest.raises(offby.InputError, match="is 'cdf'"):
        offby.compare(frame.with_columns(output_type=pl.lit("cdf")))
    means = frame.filter(output_type_id=0.5).with_columns(output_type_id=None)
    result = offby.compare(means, long=("model", "predicted"))
    assert result.value("ets", "mae") == pytest.approx(np.abs(Y - Q["ets"][:, 1]).mean())


def test_steps_beside_more_days_are_refused():
    sales = pl.DataFrame({"id": ["a", "b"]} | {f"d_{day}": [day, 2 * day] for day in range(1, 6)})
    steps = pl.DataFrame({"id": ["a", "b"], "F1": [4, 8], "F2": [5, 11]})
    with pytest.raises(offby.InputError, match="which of the 5 days"):
        offby.compare(sales, {"A": steps})
    assert (
        offby.compare(sales, {"A": steps.rename({"F1": "d_4", "F2": "d_5"})}).value("A", "mae")
        == 0.25
    )
