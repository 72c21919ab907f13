"""What makes rows depend on each other is found with no option, and is allowed for."""

import math
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy import stats

import offby
from benchmarks import designs

DAYS = [date(2023, 1, 1) + timedelta(day) for day in range(400)]


def table(errors, **columns):
    actual = columns.get("actual", np.random.default_rng(7).normal(1000, 300, len(errors[0])))
    return pl.DataFrame(
        columns | {"actual": actual, "A": actual - errors[0], "B": actual - errors[1]}
    )


def even(rows=400, seed=0):
    """Errors with no large misses, so that no verdict is withheld."""
    return np.random.default_rng(seed).uniform(-1, 1, (2, rows))


def gaps(frame):
    return ((frame["actual"] - frame["A"]).abs() - (frame["actual"] - frame["B"]).abs()).to_numpy()


def tested(data, *models, **keywords):
    """The name of the test, the first difference, and the whole result."""
    result = offby.compare(data, *models, **{"metrics": "mae"} | keywords).to_dict()
    return result["verdicts"][0]["test"], result["differences"][0], result


tested.__test__ = False


def clustered_error(values, groups):
    return (
        sm.OLS(values, np.ones(len(values)))
        .fit(cov_type="cluster", cov_kwds={"groups": groups})
        .bse[0]
    )


def cosine_error(values, terms):
    n = len(values)
    waves = np.cos(np.pi * np.outer(np.arange(1, terms + 1), np.arange(n) + 0.5) / n)
    return math.sqrt(np.mean((math.sqrt(2 / n) * waves @ values) ** 2) / n)


def as_stream(frame, rows):
    batches = frame.to_arrow().to_batches(rows)
    return pa.RecordBatchReader.from_batches(batches[0].schema, batches)


@pytest.mark.parametrize(
    "name", ["id", "patient_id", "Customer", "StoreNumber", "item", "location"]
)
@pytest.mark.parametrize("kind", [int, str, float])
def test_an_entity_that_repeats_is_a_cluster(name, kind):
    entity = np.arange(400) % 40
    frame = table(even(), **{name: entity.astype(kind)})
    test, found, result = tested(frame)
    assert (test, result["columns"]["cluster"]) == ("cluster", [name])
    assert found["standard_error"] == pytest.approx(clustered_error(gaps(frame), entity))
    assert result["columns"]["models"] == ["A", "B"]


def test_the_readme_example_is_clustered_with_no_option():
    unasked, named = (
        offby.compare("examples/doctor_visits.csv", cluster=own).to_dict()
        for own in (None, "person_id")
    )
    assert unasked["differences"] == named["differences"]
    assert unasked["verdicts"][0]["test"] == "cluster"


@pytest.mark.parametrize("rows", [400, 5000, 200_000])
def test_ids_that_do_not_repeat_keep_the_plain_test(rows):
    frame = table(even(rows), id=np.random.default_rng(1).permutation(rows))
    for data in (frame, as_stream(frame, 30_000)):
        test, found, _ = tested(data)
        assert test == "rows"
        assert found["p_value"] == pytest.approx(stats.ttest_1samp(gaps(frame), 0).pvalue)


def test_an_id_that_repeats_only_after_the_first_rows(tmp_path):
    patient = np.arange(9000) % 3000
    frame = table(even(3000)[:, patient], patient_id=patient)
    frame.write_csv(tmp_path / "visits.csv")
    for data in (frame, tmp_path / "visits.csv", as_stream(frame, 1000)):
        error = tested(data)[1]["standard_error"]
        assert error == pytest.approx(clustered_error(gaps(frame), patient))


def test_very_many_clusters_are_dealt_into_the_same_buckets_every_way_in(tmp_path):
    patient = np.random.default_rng(1).permutation(np.arange(300_000) % 100_000)
    frame = table(even(100_000)[:, patient], patient_id=patient)
    frame.write_csv(tmp_path / "visits.csv")
    ways = frame, frame.sort("patient_id"), tmp_path / "visits.csv", as_stream(frame, 70_000)
    errors = [tested(data)[1]["standard_error"] for data in ways]
    assert errors == pytest.approx([errors[0]] * 4, rel=1e-9)
    assert errors[0] == pytest.approx(clustered_error(gaps(frame), patient), rel=0.01)


def test_ids_with_leading_zeros_stay_apart():
    ids = [f"{n:0{width}}" for n in range(10) for width in (1, 2, 3, 4)] * 10
    assert "(40 clusters)" in tested(table(even(), customer=ids))[2]["method"]


def test_rows_that_lack_a_guessed_entity_have_nothing_in_common():
    patient = np.where(np.arange(400) < 200, np.arange(400) // 10, np.nan)
    frame = table(even(), patient_id=patient)
    groups = np.where(np.isnan(patient), np.arange(400), patient).astype(int)
    assert tested(frame)[1]["standard_error"] == pytest.approx(clustered_error(gaps(frame), groups))


def test_a_few_stores_are_no_cluster_and_the_verdict_covers_them():
    errors, columns = designs.few_stores(np.random.default_rng(0))
    result = offby.compare(table(errors, **columns), metrics="mae")
    assert result.to_dict()["verdicts"][0] | {"group": 0} == {
        "group": 0, "metric": "mae", "leaders": ["B"], "not_beaten": ["B"], "test": "rows"
    }  # fmt: skip
    assert "With only 4 values of 'store', the answer holds for" in str(result)


def test_within_a_segment_a_constant_cluster_is_none():
    result = tested(table(even(), store=np.arange(400) % 10), by="store")[2]
    assert [v["test"] for v in result["verdicts"]] == ["cluster", *["rows"] * 10]


def test_models_called_user_and_item_stay_models():
    frame = table(even()).rename({"A": "user", "B": "item"})
    assert offby.compare(frame).models == ["user", "item"]


def test_so_do_whole_numbers_that_follow_the_actual_values():
    frame = table(20 * even()).rename({"A": "machine", "B": "client"}).select(pl.all().round())
    assert offby.compare(frame).models == ["machine", "client"]


def test_keys_that_only_the_models_tables_have():
    patient, day = np.arange(400) % 40, np.arange(400) // 20
    frame = table(even(), id=np.arange(400), patient=patient, seen=np.array(DAYS)[day].tolist())
    models = {
        name: frame.select("id", "patient", "seen", prediction=name).reverse() for name in "AB"
    }
    apart = tested(frame["id", "actual"], models)
    assert apart[0] == "cluster+time"
    assert apart[1]["p_value"] == pytest.approx(tested(frame)[1]["p_value"])


@pytest.mark.parametrize("levels", [["seen"], ["patient"], ["patient", "seen"]])
def test_the_index_of_a_series_counts_as_that_of_a_frame(levels):
    frame = table(even(), patient=np.arange(400) % 40, seen=DAYS).to_pandas()
    frame = frame.set_index(levels)[["actual", "A", "B"]]
    found = tested(frame["actual"], {name: frame[name].to_numpy() for name in "AB"})
    assert found[0] != "rows" and found[:2] == tested(frame)[:2]


def test_part_of_a_named_id_is_an_entity():
    place, visit = np.divmod(np.arange(400), 10)
    frame = table(even(), place=place, step=visit)
    error = clustered_error(gaps(frame), place)
    assert tested(frame, id=["place", "step"])[1]["standard_error"] == pytest.approx(error)
    arrays = frame["actual"], {"A": frame["A"], "B": frame["B"]}
    found = tested(*arrays, id={"place": place, "step": visit})[1]
    assert found["standard_error"] == pytest.approx(error)


def test_a_long_table_is_tested_as_the_wide_one_whatever_differs_by_model():
    wide = table(even(), row=np.arange(400), patient=np.arange(400) % 40)
    long = wide.unpivot(["A", "B"], index=["row", "patient", "actual"]).with_columns(
        seed=pl.col("variable").rank("dense"),
        fitted=pl.col("variable").replace({"A": "2024-01-01", "B": "2024-02-01"}),
    )
    assert tested(long, long=("variable", "value"), id="row")[:2] == tested(wide)[:2]


def test_crossed_effects_add_up_and_nested_ones_do_not():
    errors, columns = designs.stores_and_items(np.random.default_rng(3))
    frame = table(np.clip(errors, -2, 2), **columns)
    d = gaps(frame)
    both = [clustered_error(d, columns[name]) ** 2 for name in ("store", "item")]
    found = tested(frame)[1]
    width = (found["high"] - found["low"]) / 2
    assert width == pytest.approx(2 * math.sqrt(sum(both) - stats.sem(d) ** 2), rel=0.02)
    nested = frame.drop("item").with_columns(city=pl.col("store") // 2)
    alone = [tested(nested, cluster=name)[1]["high"] for name in ("store", "city")]
    assert tested(nested)[1]["high"] == pytest.approx(max(alone))


@pytest.mark.parametrize(
    "folds",
    [
        {"fold": np.arange(400) % 5},
        {"Resample": [f"Fold{n % 5}" for n in range(400)]},
        {"id": [f"Fold{n % 5}" for n in range(400)]},
    ],
    ids=lambda folds: next(iter(folds)),
)
def test_folds_are_one_more_side(folds):
    fold = np.arange(400) % 5
    frame = table(even() * [1 + 0.3 * fold, np.ones(400)], **folds)
    test, found, _ = tested(frame)
    means = [gaps(frame)[fold == own].mean() for own in range(5)]
    assert test == "rows+fold"
    assert found["standard_error"] == pytest.approx(stats.sem(means))


def test_repeated_folds_have_the_variance_of_one_repeat():
    errors, columns = designs.cross_validation(np.random.default_rng(0), luck=0.5)
    frame = table(np.clip(errors, -2, 2), **columns)
    means = frame.with_columns(d=gaps(frame)).group_by("repeat", "fold").agg(pl.mean("d"))["d"]
    test, found, _ = tested(frame)
    assert test == "cluster+fold+repeat"
    assert found["standard_error"] == pytest.approx(means.std() / math.sqrt(5))


def test_repeats_without_ids_are_copies():
    once = table(even())
    again = pl.concat([once.with_columns(seed=pl.lit(seed)) for seed in range(10)])
    found = tested(again)[1]["standard_error"]
    assert found == pytest.approx(stats.sem(gaps(once)), rel=0.002)


@pytest.mark.parametrize("counts", [False, True])
def test_repeats_that_are_numbered_as_folds_are_copies_too(counts):
    actual = np.random.default_rng(0).poisson(3, 400) if counts else np.arange(400.0) ** 1.5
    once = table(even(), actual=actual)
    again = pl.concat([once.with_columns(fold=np.arange(400) % 5 + 5 * n) for n in range(10)])
    assert "10 repeats taken as copies" in tested(again)[2]["method"]
    assert tested(again)[1]["standard_error"] >= 0.998 * stats.sem(gaps(once))
    assert "copies" not in tested(once.with_columns(fold=np.arange(400) % 10))[2]["method"]


@pytest.mark.parametrize("counts", [False, True])
def test_runs_on_other_rows_are_no_copies(counts):
    actual = np.random.default_rng(0).poisson(3, 400) if counts else np.arange(400.0) ** 1.5
    frame = table(even(), id=np.arange(400), run_id=np.arange(400) % 10, actual=actual)
    assert "copies" not in tested(frame)[2]["method"]


def test_a_split_into_train_and_test_is_no_fold():
    assert tested(table(even(), split=["train", "test"] * 200))[0] == "rows"


@pytest.mark.parametrize(
    "written",
    [
        lambda day: day,
        lambda day: day.isoformat(),
        lambda day: f"{day:%d/%m/%Y}",
        lambda day: f"{day:%d %b %Y} 09:30",
        lambda day: int(f"{day:%Y%m%d}"),
    ],
)
@pytest.mark.parametrize("name", ["sale_date", "Datum", ""])
def test_a_lone_column_of_dates_is_the_time(name, written, tmp_path):
    frame = table(even(), **{name: list(map(written, DAYS))})
    frame.sample(fraction=1, shuffle=True, seed=1).write_csv(tmp_path / "sales.csv")
    test, found, result = tested(tmp_path / "sales.csv")
    assert (test, result["columns"]["time"]) == ("time", name)
    assert found["standard_error"] == pytest.approx(cosine_error(gaps(frame), 21))


def test_rows_may_share_a_series_and_a_guessed_date():
    frame = table(even(), series=np.arange(400) % 20, sold=DAYS[:20] * 20)
    assert tested(frame)[0] == "cluster+time"


def test_a_saved_index_of_dates_is_the_time(tmp_path):
    frame = table(even()).to_pandas().set_index(pd.DatetimeIndex(DAYS))
    frame.to_parquet(tmp_path / "sales.parquet")
    frame.to_csv(tmp_path / "sales.csv")
    assert [tested(own)[0] for own in (frame, *tmp_path.iterdir())] == ["time"] * 3


@pytest.mark.parametrize(
    ("made", "meant"),
    [("forecast_date", "target_end_date"), ("date", "delivery"), ("von", "bis"), ("birth", "seen")],
)
def test_of_several_dates_the_time_is_the_one_predicted(made, meant):
    earlier = [day - timedelta(3 + at % 5) for at, day in enumerate(DAYS)]
    for columns in ({made: earlier, meant: DAYS}, {meant: DAYS, made: earlier}):
        assert tested(table(even(), **columns))[2]["columns"]["time"] == meant


@pytest.mark.parametrize(
    "values",
    [["25-29", "30-35"], ["1.2.10", "1.3.0"], ["N2001", "N2002"], [None, DAYS[0], DAYS[1], None]],
)
def test_other_columns_are_no_dates(values):
    assert tested(table(even(), note=(values * 200)[:400]))[0] == "rows"


@pytest.mark.parametrize("name", ["date", "sale_date"])
def test_other_dates_do_not_hide_the_time(name):
    later = np.random.default_rng(0).permutation(DAYS) + timedelta(900)
    others = {"valid_from": [DAYS[0]] * 400, "expiry_date": later.tolist()}
    alone = table(drifting(400), **{name: DAYS})
    found = tested(table(drifting(400), **{name: DAYS}, **others))[1]
    assert found["standard_error"] == pytest.approx(tested(alone)[1]["standard_error"])


@pytest.mark.parametrize("stray", ["unknown", "0000-00-00", "TBC 2"])
@pytest.mark.parametrize("at", [3, 300])
def test_a_stray_word_among_guessed_dates_is_a_missing_date(stray, at):
    def with_date(text):
        return table(drifting(400), sold=[text if n == at else str(d) for n, d in enumerate(DAYS)])

    assert tested(with_date(stray))[:2] == tested(with_date(None))[:2]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("yearmonth", lambda n: 202401 + n),
        ("week_num", int),
        ("week_id", int),
        ("date_id", int),
        ("month", lambda n: f"{date(2024, n + 1, 1):%b}"),
    ],
)
def test_periods_under_other_names(name, written):
    month = np.arange(400) % 10
    frame = table(even(), **{name: list(map(written, month.tolist()))})
    test, _, result = tested(frame)
    assert (test, result["columns"]["models"]) == ("rows+time", ["A", "B"])


@pytest.mark.parametrize(
    "periods", [{"year": [2023, 2024] * 200}, {"scored_at": DAYS[:2] * 200}], ids=str
)
def test_a_few_periods_are_tested_across_only_where_they_differ(periods):
    assert tested(table(even() * [[1], [0.7]], **periods))[0] == "rows"
    uneven = even() * [[1, 1] * 200, [0.3, 1.1] * 200]
    assert tested(table(uneven, **periods))[0] == "rows+time"


def test_a_guessed_date_says_nothing_about_a_history_with_other_dates():
    history = pd.Series(np.arange(400.0), pd.DatetimeIndex(DAYS))
    frame = table(even(), signed_up=DAYS)
    assert offby.compare(frame, train=history, metrics="mase").value("A", "mase") == pytest.approx(
        np.abs(even()[0]).mean()
    )


def test_guessed_dates_of_unclear_order_are_tested_as_clusters():
    day = np.arange(400) % 8
    frame = table(even(), sold=[f"0{1 + n % 4}/0{1 + n // 4}/2024" for n in day])
    _, found, result = tested(frame)
    assert found["standard_error"] == pytest.approx(clustered_error(gaps(frame), day))
    assert "whose order could not be told" in result["method"]


def test_a_year_and_a_month_make_one_time():
    month = np.arange(400) % 40
    frame = table(even(), month=month % 12 + 1, year=2020 + month // 12)
    sums = np.bincount(month, gaps(frame)) / 10
    assert tested(frame)[1]["standard_error"] == pytest.approx(cosine_error(sums, 6))


def test_very_many_times_are_joined_alike_every_way_in():
    errors = np.random.default_rng(2).uniform(-1, 1, (2, 3000)).repeat(50, axis=1)
    seen = np.datetime64("2024-01-01", "ms") + np.arange(150_000) * 61_000
    frame = table(errors, seen=seen)
    ways = frame, as_stream(frame, 40_000), as_stream(frame.reverse(), 100_000)
    found = [tested(data)[1]["standard_error"] for data in ways]
    assert found == pytest.approx([found[0]] * 3, rel=1e-9)
    assert found[0] == pytest.approx(stats.sem(gaps(frame)[::50]), rel=0.1)


def drifting(rows=1000):
    return np.tanh(designs.persistent(np.random.default_rng(0), (2, rows), 0.6))


def test_rows_that_err_like_their_neighbours_are_tested_in_order():
    frame = table(drifting())
    test, found, result = tested(frame["actual"], {"A": frame["A"], "B": frame["B"]})
    assert test == "rows+order" and "neighbouring rows err alike" in result["method"]
    assert found["standard_error"] == pytest.approx(cosine_error(gaps(frame), 40))


@pytest.mark.parametrize("by", [None, "half"])
@pytest.mark.parametrize("compile", ["never", "always"])
def test_runs_of_rows_go_on_across_batches(by, compile, configure):
    configure(compile=compile)
    frame = table(drifting(2**18), half=np.arange(2**18) % 2)
    runs = gaps(frame).reshape(2048, -1).mean(axis=1)
    for data in (frame, as_stream(frame, 70_001)):
        assert tested(data, by=by)[1]["standard_error"] == pytest.approx(cosine_error(runs, 64))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    "key",
    [
        pl.col("actual"),
        pl.col("boosted_mean"),
        pl.col("actual") - pl.col("poisson_glm"),
        (pl.col("actual") - pl.col("poisson_glm")).abs(),
        (pl.col("actual") - pl.col("poisson_glm")) ** 2
        - (pl.col("actual") - pl.col("boosted_median")) ** 2,
    ],
    ids=["actual", "prediction", "error", "size", "loss difference"],
)
def test_rows_that_are_merely_sorted_are_not(key, descending):
    frame = pl.read_csv("examples/doctor_visits.csv").drop("person_id")
    assert tested(frame.sort(key, descending=descending))[0] == "rows"


@pytest.mark.parametrize(
    "columns",
    [
        {"export_date": [DAYS[0]] * 1000},
        {"customer_id": np.random.default_rng(0).integers(0, 900, 1000)},
        {"fold": np.random.default_rng(0).integers(0, 5, 1000)},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_row_order_counts_beside_columns_that_do_not_explain_it(columns):
    assert tested(table(drifting(), **columns))[0].endswith("order")


def test_a_cluster_that_explains_row_order_stands_alone():
    patient = np.arange(1000) // 10
    assert tested(table(even(100)[:, patient], patient_id=patient))[0] == "cluster"


@pytest.mark.parametrize("stores", [10, 100])
def test_each_store_is_tested_in_the_order_of_its_rows(stores):
    frame = table(drifting(200 * stores), store=np.arange(stores).repeat(200))
    tests = [verdict["test"] for verdict in tested(frame, by="store")[2]["verdicts"]]
    assert tests[1:] == ["rows+order"] * stores


def test_nor_are_rows_that_are_sorted_by_segment():
    region = np.arange(4000) // 500
    assert (
        tested(table(even(4000) * [1 + region % 2, np.ones(4000)], region=region), by="region")[0]
        == "rows"
    )


def test_false_switches_the_guesses_off():
    patient = np.arange(400) // 10
    frame = table(even(40)[:, patient], patient_id=patient, fold=patient % 5)
    plain = stats.ttest_1samp(gaps(frame), 0).pvalue
    assert tested(frame, cluster=False)[1]["p_value"] == pytest.approx(plain)
    dated = frame.drop("patient_id", "fold").with_columns(seen=pl.Series(DAYS))
    assert tested(dated, time=False)[1]["p_value"] == pytest.approx(plain)


def test_a_persistent_series_gets_fewer_terms():
    wave = np.sin(np.arange(400) / 9)
    d = gaps(frame := table([2 + wave, np.full(400, 2.0) + even()[0] / 10], seen=DAYS))
    assert tested(frame)[1]["standard_error"] == pytest.approx(cosine_error(d, 4))


def test_a_lead_on_few_dates_is_said_to_be_clear_and_names_no_winner():
    series, day = np.divmod(np.arange(600), 3)
    errors = even(600) * [np.ones(600), np.array([0.3, 0.5, 0.95])[day]]
    result = offby.compare(
        table(errors, unique_id=series, ds=np.array(DAYS)[day].tolist()), metrics="mae"
    )
    assert result.to_dict()["verdicts"][0]["not_beaten"] == ["A", "B"]
    assert (
        "B leads, but has not been shown to beat A: the lead is clear across the 200 series, but "
        "3 dates are too few to show that it will last."
    ) in " ".join(str(result.details).split())
    assert "a gap that is clear on these 3 dates but may not last" in result.summary
    assert "as many dates to settle" in result.summary


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_a_lead_that_grows_with_the_step_is_shown(power):
    errors, columns = designs.growing(np.random.default_rng(0), series=3000, power=power)
    verdicts = offby.compare(table(errors, **columns), metrics="mae,rmse").to_dict()["verdicts"]
    assert [v["not_beaten"] for v in verdicts] == [["B"], ["B"]]
