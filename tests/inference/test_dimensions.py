"""The pooling rule for few levels, and dependence that no column name reveals."""

from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy import stats

import offby
from benchmarks import calibration, designs, rates


def create_table(errors, columns):
    actual = columns.get("actual", np.random.default_rng(7).normal(100, 30, len(errors[0])))
    models = {"pred_a": actual - errors[0], "pred_b": actual - errors[1]}
    return pl.DataFrame(columns | {"actual": actual} | models)


def compute_loss_differences(errors):
    return np.abs(errors[0]) - np.abs(errors[1])


def run_cluster_test(errors, clusters):
    model = sm.OLS(compute_loss_differences(errors), np.ones(len(clusters)))
    groups = np.unique(clusters, return_inverse=True)[1]
    return model.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True).pvalues[0]


def compare_on_mae(data, **options):
    return offby.compare(data, metrics="mae", **options)


def get_p_value(result):
    return result.differences["p_value"][0]


def format_page(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("column", "level_count"), [("fold", 3), ("date", 3), ("patient_id", 5), ("unique_id", 9)]
)
def test_few_inferred_levels_are_tested_only_if_the_f_test_rejects(column, level_count):
    outcomes = set()
    for seed in range(12):
        errors, columns = designs.draw_levels(
            np.random.default_rng(seed), column, level_count, 0.02
        )
        levels = columns[column]
        differences = compute_loss_differences(errors)
        anova = stats.f_oneway(*(differences[levels == level] for level in np.unique(levels)))
        is_pooled = anova.pvalue >= 0.25
        expected = stats.ttest_1samp(differences, 0).pvalue
        if not is_pooled:
            expected = run_cluster_test(errors, levels)
        options = {} if column == "date" else {"time": False}
        result = compare_on_mae(create_table(errors, columns), **options)
        assert get_p_value(result) == pytest.approx(expected)
        assert (result.to_dict()["verdicts"][0]["test"] == "rows") == is_pooled
        outcomes.add(is_pooled)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("column", "level_count", "options"),
    [("store", 3, {"cluster": "store"}), ("date", 3, {"time": "date"}), ("date", 2, {})],
)
def test_named_dimensions_and_two_dates_are_always_tested(column, level_count, options):
    for seed in range(4):
        errors, columns = designs.draw_levels(np.random.default_rng(seed), column, level_count)
        result = compare_on_mae(create_table(errors, columns), **options)
        assert get_p_value(result) == pytest.approx(run_cluster_test(errors, columns[column]))


@pytest.mark.parametrize(
    ("column", "phrase"),
    [
        ("store", "4 stores"),
        ("country_code", "4 countries"),
        ("unique_id", "4 series"),
        ("lot_id", "4 values of 'lot_id'"),
    ],
)
def test_under_five_entities_limit_the_first_sentence(column, phrase):
    errors, columns = designs.draw_levels(np.random.default_rng(0), column, 4, error_ratio=0.5)
    result = compare_on_mae(create_table(errors, columns))
    assert result.summary.startswith(f"pred_b is better than pred_a in these {phrase}. ")


@pytest.mark.parametrize(
    ("column", "level_count", "keyword"),
    [("fold", 3, "cluster"), ("date", 3, "time"), ("patient_id", 6, "cluster")],
)
@pytest.mark.parametrize("missing", ["shared", "pairwise"])
def test_a_dimension_that_removes_the_winner_gives_both_p_values(
    column, level_count, keyword, missing
):
    errors, columns = designs.draw_levels(np.random.default_rng(0), column, level_count)
    errors[1] *= np.where(columns[column] == columns[column][0], 0.1, 1)
    table = create_table(errors, columns)
    result = compare_on_mae(table, missing=missing)
    assert result.summary.startswith("No clear winner")
    assert f"(p = {run_cluster_test(errors, columns[column]):.3f} " in result.summary
    assert "p < 0.001 otherwise" in result.summary
    assert f"--{keyword} none" in format_page(result) and "--" not in result.summary
    assert compare_on_mae(table, **{keyword: False}).summary.startswith("pred_b is better")


@pytest.mark.parametrize(("column", "keyword"), [("sale_date", "time"), ("unique_id", "cluster")])
def test_the_suggested_option_gives_the_test_on_rows(column, keyword):
    errors, columns = designs.panel(np.random.default_rng(0), 30, 30, by_series=1, by_date=1)
    values = columns["ds"].astype(str) if keyword == "time" else columns["unique_id"]
    result = compare_on_mae(create_table(errors, {column: values}), **{keyword: False})
    assert result.to_dict()["verdicts"][0]["test"] == "rows"


@pytest.mark.parametrize("column", ["date", "store"])
def test_one_dominant_level_does_not_shrink_the_variance(column):
    draw = partial(designs.draw_unequal_levels, column=column, sizes=[545] + [5] * 11)
    errors, columns = draw(np.random.default_rng(0))
    row = compare_on_mae(create_table(errors, columns)).differences.row(0, named=True)
    assert row["test"].endswith("(adjusted for imbalance)") and row["df"] <= 2
    design = rates.Design(draw, lambda differences, columns: 1)
    assert rates.measure_winner_rates(design, 60)["mae"][0] <= 0.1  # about 29% without it


def test_a_narrow_interval_with_few_df_is_not_reported():
    """The dates' test has the largest p-value, but misses the variance between the series."""
    rng = np.random.default_rng(0)
    differences = 3 + rng.normal(size=(100, 1)) + rng.normal(0, 0.1, (100, 3))
    series, dates = np.divmod(np.arange(300), 3)
    models = {"A": 9 + differences.ravel(), "B": np.full(300, 9.0)}
    result = compare_on_mae(np.zeros(300), models=models, cluster=series, time=dates)
    by_series, by_date = (stats.ttest_1samp(differences.mean(axis), 0) for axis in (1, 0))
    row = result.differences.row(0, named=True)
    assert (row["low"], row["high"]) == pytest.approx(tuple(by_series.confidence_interval()))
    assert by_date.pvalue > by_series.pvalue and row["p_adjusted"] == pytest.approx(by_date.pvalue)


def draw_speakers(cluster_count=30, cluster_size=30):
    rng = np.random.default_rng(0)
    return designs.draw_text_clusters(rng, "speaker", cluster_count, cluster_size)


def test_unused_text_column_is_a_cluster_in_every_layout(tmp_path):
    errors, columns = draw_speakers()
    table = create_table(errors, columns | {"id": np.arange(900)})
    table.write_csv(tmp_path / "table.csv")
    batches = table.to_arrow().to_batches(100)
    long_table = table.unpivot(["pred_a", "pred_b"], index=["id", "speaker", "actual"])
    by_model = {name: table.select("id", prediction=name) for name in ("pred_a", "pred_b")}
    with_speakers = {name: table.select("id", "speaker", prediction=name) for name in by_model}
    results = [
        compare_on_mae(table),
        compare_on_mae(table, by="speaker"),
        compare_on_mae(table.cast({"speaker": pl.Categorical})),
        compare_on_mae(tmp_path / "table.csv"),
        compare_on_mae(pa.RecordBatchReader.from_batches(batches[0].schema, batches)),
        compare_on_mae(long_table, long=("variable", "value"), id="id"),
        compare_on_mae(table["id", "speaker", "actual"], models=by_model),
        compare_on_mae(table["id", "actual"], models=with_speakers),
    ]
    for result in results:
        assert get_p_value(result) == pytest.approx(run_cluster_test(errors, columns["speaker"]))
        assert "Clusters: speaker." in format_page(result)
        assert "speaker" not in result.to_dict()["columns"]["ignored"]


@pytest.mark.parametrize("is_sorted", [False, True])
def test_text_clusters_are_detected_on_a_sample_of_a_large_table(is_sorted):
    errors, columns = draw_speakers(cluster_size=4000)
    table = create_table(errors, columns)
    result = compare_on_mae(table.sort("speaker") if is_sorted else table)
    assert get_p_value(result) == pytest.approx(run_cluster_test(errors, columns["speaker"]))


def test_other_unused_columns_are_not_clusters():
    errors, columns = draw_speakers()
    speakers = columns["speaker"]
    codes = np.unique(speakers, return_inverse=True)[1]
    unused = {
        "numeric": codes,
        "few_values": np.char.add("g", (codes % 19).astype(str)),
        "unrelated": np.random.default_rng(1).permutation(speakers),
    }
    expected = stats.ttest_1samp(compute_loss_differences(errors), 0).pvalue
    result = compare_on_mae(create_table(errors, unused), models=["pred_a", "pred_b"])
    assert get_p_value(result) == pytest.approx(expected)
    assert set(result.to_dict()["columns"]["ignored"]) == set(unused)
    assert "unrelated" not in result.worst_rows.columns
    switched_off = compare_on_mae(create_table(errors, columns), cluster=False)
    assert get_p_value(switched_off) == pytest.approx(expected)


@pytest.mark.parametrize("as_text", [False, True])
def test_hourly_rows_are_tested_across_calendar_days(as_text):
    errors, columns = designs.draw_hourly_rows(np.random.default_rng(3), day_count=12)
    table = create_table(errors, columns)
    if as_text:
        table = table.with_columns(pl.col("timestamp").dt.strftime("%d %b %Y %H:%M"))
    result = compare_on_mae(table)
    days = np.arange(12).repeat(24)
    hourly = compare_on_mae(create_table(errors, {"time": np.arange(288)}))
    assert get_p_value(result) == pytest.approx(run_cluster_test(errors, days))
    assert get_p_value(result) > get_p_value(hourly)
    assert "12 calendar days" in result.to_dict()["method"]


def test_a_few_hours_around_midnight_are_not_two_days():
    errors, _ = designs.scaled(np.random.default_rng(0), 480)
    minutes = np.datetime64("2024-01-01T20:00") + np.arange(480)
    result = compare_on_mae(create_table(errors, {"timestamp": minutes.astype("datetime64[us]")}))
    assert "calendar days" not in result.to_dict()["method"]


@pytest.mark.parametrize("name", ["row_ids", "question_id"])
def test_repeated_predictions_are_clustered_by_their_id(name):
    errors, columns = designs.cross_validation(np.random.default_rng(0), repeats=3)
    keys = {name: columns["id"], "sample": columns["repeat"], "actual": columns["actual"]}
    if name == "row_ids":
        keys["iteration"] = 5 * keys.pop("sample") + columns["fold"]
    result = compare_on_mae(create_table(errors, keys))
    assert result.models == ["pred_a", "pred_b"] and name in result.to_dict()["columns"]["cluster"]
    assert get_p_value(result) >= run_cluster_test(errors, columns["id"]) - 1e-12
    assert len(result.to_dict()["columns"]["folds"]) == 1


@pytest.mark.parametrize(("row_count", "tolerance"), [(500, 1e-9), (30_000, 0.02)])
def test_dask_partitions_are_tested_in_row_order(row_count, tolerance):
    dd = pytest.importorskip("dask.dataframe")
    table = create_table(*designs.daily(np.random.default_rng(0), row_count, column=None))
    result = compare_on_mae(dd.from_pandas(table.to_pandas(), npartitions=11))
    expected = compare_on_mae(table).differences["standard_error"].item()
    assert result.to_dict()["verdicts"][0]["test"] == "rows+order"
    assert result.differences["standard_error"].item() == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(
    "name",
    [
        "100 patients, 10 rows each",
        "9 patients, 50 rows each",
        "a text column `group`, 30 by 30",
        "1,000 days, AR(0.9)",
        "the same with no dates",
        "hourly rows, daily shocks, 7 days",
        "40 series, 6 dates, date shocks",
        "5 folds, repeated 10 times",
        "50 random splits, no ids",
        "lognormal weights, 200 rows",
        "any of 20 segments",
    ],
)
def test_false_winner_rate(name):
    design = next(table[name] for _, _, table in calibration.TABLES.values() if name in table)
    without_reference = rates.Design(design.draw, lambda differences, columns: 1)
    by_metric = rates.measure_winner_rates(without_reference, 60)
    assert max(by_metric["mae"][0], by_metric["rmse"][0]) <= 0.17  # 7%, plus 3 standard errors


def test_folds_with_no_effect_keep_most_of_the_power():
    design = calibration.REAL_DIFFERENCES["12% lower, 900 rows in 3 folds with no effect"]
    power, _, always_tested = rates.measure_winner_rates(design, 100, is_null=False)["mae"]
    assert power >= max(0.65, always_tested + 0.1)


def test_a_series_column_that_a_layout_supplies_counts_as_inferred():
    rng = np.random.default_rng(0)
    actual = rng.normal(100, 20, 90)
    table = {"item_id": np.arange(90) // 30, "target": actual}
    table |= {"mean": actual + rng.normal(size=90), "0.1": actual - 3, "0.9": actual + 3}
    assert "With only 3 values of 'item_id'" in offby.compare(table).to_dict()["method"]
