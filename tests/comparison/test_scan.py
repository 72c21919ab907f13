import datetime
import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import offby
from benchmarks import diagnoses
from offby.cli.main import main

RNG, ROWS = np.random.default_rng(0), 4000
MEAN, (NOISE, A, B) = RNG.normal(100, 20, ROWS), RNG.normal(size=(3, ROWS))
Y, CODE = MEAN + 5 * NOISE, RNG.integers(0, 8, ROWS)
DAYS = (np.datetime64("2026-01-01") + RNG.integers(0, 365, ROWS)).tolist()


def table(is_worse=CODE == 3, **columns):
    """A is 20% better than B, except on some rows, where it is 60% worse."""
    models = {"A": Y + A * np.where(is_worse, 1.6, 0.8), "B": Y + B}
    return pl.DataFrame({"actual": Y, **models, **columns})


def scan(data, **options):
    return offby.compare(data, ["A", "B"], **{"scan": True} | options)


def places(result):
    return result.scan["column", "value"].rows()


def test_a_planted_segment_by_hand():
    frame = table(region=[f"r{own}" for own in CODE], other=RNG.integers(0, 8, ROWS))
    result = scan(frame)
    gaps = (1.6 * np.abs(A) - np.abs(B))[CODE == 3]
    assert result.scan.drop("p_adjusted").rows() == [
        ("region", "r3", len(gaps), "mae", "A", "B", pytest.approx(gaps.mean()))
    ]
    assert stats.ttest_1samp(gaps, 0).pvalue < result.scan["p_adjusted"][0] < 1e-6
    (finding,) = result.findings
    assert (finding.kind, finding["column"], finding["value"]) == (
        "loses_in_segment",
        "region",
        "r3",
    )
    assert f"A loses to B where region is r3 ({len(gaps)} rows)" in " ".join(str(result).split())


def test_power_and_false_alarms():
    null, *_, planted = diagnoses.SCANS.values()
    assert diagnoses.scan_rates(planted, 10)[0] == 1
    assert max(diagnoses.scan_rates(null, 20)) <= 0.1


def test_a_segment_with_no_claims_by_chance_is_no_finding():
    counts = np.tile([1] + [0] * 19, 200) * (np.arange(ROWS) >= 60)  # 3 were due in those 60
    small = np.arange(ROWS) < 60
    rates = {"A": np.full(ROWS, 0.05), "B": np.where(small, 0.04, 0.08)}
    for models in rates, {"A": rates["A"]}:
        result = offby.compare(counts, models, metrics="poisson_deviance", scan={"small": small})
        assert result.scan.is_empty()


@pytest.mark.parametrize(
    ("cells", "is_worse", "value"),
    [
        (CODE, CODE == 3, "3"),
        (pl.Series(CODE / 10, dtype=pl.Float32), CODE == 3, "0.3"),
        (CODE == 3, CODE == 3, "True"),
        ([None if own == 3 else "x" for own in CODE], CODE == 3, "(none)"),
        (np.where(CODE == 3, np.nan, RNG.random(ROWS)), CODE == 3, "(none)"),
        (np.arange(ROWS) % 80 + 20, np.arange(ROWS) % 80 < 10, "under 30"),
        (np.arange(ROWS) * 250 + 7, np.arange(ROWS) >= 3500, "880,000 or more"),
        (pl.Series(np.arange(ROWS) % 80 * 86_400_000, dtype=pl.Duration("ms")),
         np.arange(ROWS) % 80 >= 70, "70 days or more"),
        (["London" if own == 3 else f"town {at % 300}" for at, own in enumerate(CODE)],
         CODE == 3, "London"),
        ([datetime.date(9999, 12, 31), *DAYS[1:]], [own.month == 3 for own in DAYS], "2026-03"),
    ],
)  # fmt: skip
def test_each_kind_of_column_is_cut(cells, is_worse, value):
    assert places(scan(table(is_worse, x=cells), time=False)) == [("x", value)]


def test_a_file_as_people_save_it(tmp_path, capsys):
    price = (np.arange(ROWS) % 80 + 0.5) * 100
    is_worse = (price < 1000) | np.array([own.month == 3 for own in DAYS])
    frame = table(is_worse, price=price, sold=DAYS)
    saved = frame.with_columns(pl.col("sold").dt.strftime("%d/%m/%Y"))
    saved.write_csv(tmp_path / "a.csv", separator=";", decimal_comma=True)
    command = ["compare", str(tmp_path / "a.csv"), "--model", "A", "--model", "B"]
    assert main([*command, "--scan", "all", "--format", "json"]) == 0
    found = [(own["column"], own["value"]) for own in json.loads(capsys.readouterr().out)["scan"]]
    assert found == places(scan(frame)) and {column for column, _ in found} == {"price", "sold"}


def test_long_tables_and_separate_files():
    frame = table(id=range(ROWS), x=CODE)
    long = frame.unpivot(["A", "B"], index=["id", "actual", "x"], variable_name="model")
    long = long.with_columns(seconds=pl.int_range(2 * ROWS) % 7)
    result = offby.compare(long, long=("model", "value"), scan=True)
    assert places(result) == [("x", "3")]
    assert result.to_dict()["scanned"]["skipped"]["seconds"] == "differs between the models"
    models = {name: frame.select("id", predicted=name).reverse() for name in "AB"}
    assert places(offby.compare(frame["id", "actual", "x"], models, scan="x")) == [("x", "3")]


def test_a_named_column_is_no_model():
    assert offby.compare(table(x=MEAN), scan="x").models == ["A", "B"]


@pytest.mark.parametrize("shift", [3, 60])
def test_one_model_is_scanned_for_bias(shift):
    result = offby.compare(Y, {"A": Y + A - shift * (CODE == 3)}, scan={"x": CODE})
    ((*_, metric, model, other, difference, _),) = result.scan.rows()
    assert (metric, model, other) == ("mean_error", "A", None)
    assert difference == pytest.approx(shift - A[CODE == 3].mean())
    assert "A predicts too low where x is 3" in result.findings[-1].message


def test_ids_and_derived_columns_are_skipped_and_named():
    y = MEAN + 40 * NOISE
    frame = pl.DataFrame({
        "actual": y, "A": MEAN, "B": MEAN + 6, "policy_id": range(ROWS), "x": CODE,
        "note": [f"n{at}" for at in range(ROWS)], "big": y > 120, "overshoot": y - MEAN,
        "revenue": y * RNG.uniform(9.5, 10.5, ROWS), "residual": A,
    })  # fmt: skip
    result = scan(frame)
    assert result.to_dict()["scanned"]["skipped"] == {
        "policy_id": "an id",
        "note": "an id, or free text",
        "big": "seems to follow from the actual values",
        "revenue": "seems to follow from the actual values",
        "overshoot": "seems to follow from a model's errors",
        "residual": "named like errors or a score",
    }
    assert (
        result.scan.is_empty() and "Not scanned: " in str(result) and "revenue" in result.notes[0]
    )


def test_claims_give_themselves_away_and_a_closed_day_does_not():
    claims = RNG.poisson(0.2, ROWS)
    columns = {"count": claims, "cause": np.where(claims, "fire", None)}
    result = offby.compare(claims * Y, {"A": MEAN / 5}, scan=columns)
    assert list(result.to_dict()["scanned"]["skipped"]) == ["count", "cause"]
    is_open = CODE != 6
    models = {"A": np.where(is_open, MEAN, 10), "B": is_open * (MEAN + 9 * B)}
    assert places(offby.compare(Y * is_open, models, scan={"day": CODE})) == [("day", "6")]


def test_a_classifier_is_scanned_on_its_row_loss():
    y = Y > 100
    labels = {"A": y ^ (np.abs(A) > np.where(CODE == 3, 0.6, 2.2)), "B": y ^ (np.abs(B) > 1.4)}
    found = offby.compare(y, labels, metrics="f1", scan={"x": CODE}).scan
    gap = np.mean((labels["A"] == y)[CODE == 3]) - np.mean((labels["B"] == y)[CODE == 3])
    assert found["value", "metric", "difference"].rows() == [("3", "accuracy", pytest.approx(gap))]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scan": "regoin"}, "closest names are 'region'"),
        ({"interval": "none"}, "tests what it finds"),
        ({"missing": "pairwise"}, "does not go with scan"),
        ({"scan": None}, "No columns were scanned"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(offby.InputError, match=message):
        scan(table(region=CODE), **options).scan  # noqa: B018


def test_small_whole_numbers_beside_claims_are_no_model():
    rng = np.random.default_rng(1)
    risk = rng.lognormal(0, 0.8, 20_000)
    cost = rng.poisson(0.06 * risk) * rng.gamma(2, 500, 20_000)
    frame = pl.DataFrame({"actual": cost, "glm": 60 * risk, "tariff": 78 * risk**0.4})
    frame = frame.with_columns(age=rng.integers(18, 80, 20_000))
    assert sorted(offby.compare(frame).models) == ["glm", "tariff"]
    with pytest.raises(offby.InputError) as question:
        offby.compare(frame.rename({"age": "bonus_class"}), scan=True)
    assert question.value.suggestion == {"models": ["glm", "tariff"]}


@pytest.mark.parametrize("has_total", [False, True])
@pytest.mark.parametrize("has_gap", [False, True])
def test_long_text_that_was_numbered_in_the_search_for_totals(has_total, has_gap):
    """Spellings of one label are joined, and rows that are left out keep no code."""
    spelt = [f"r{own}" + " " * (row % 2) for row, own in enumerate(CODE)]
    frame = pl.concat([table(region=spelt)] * 4, rechunk=True)
    frame = frame.with_columns(pl.col("actual", "A", "B") + np.arange(4 * ROWS) % 7)
    if has_gap:
        frame[0, "B"] = None
    is_worse = frame["region"].str.contains("r3")
    worse = frame.filter(is_worse).drop_nulls()
    gaps = (worse["actual"] - worse["A"]).abs() - (worse["actual"] - worse["B"]).abs()
    if has_total:
        frame = pl.concat([frame, frame.sum().with_columns(region=pl.lit("Total"))], rechunk=True)
    assert scan(frame).scan["value", "n", "difference"].rows() == [
        ("r3", len(worse), pytest.approx(gaps.mean()))
    ]
    by_region = offby.compare(frame, ["A", "B"], by="region", metrics="mae").scores
    assert set(by_region.filter(region="r3")["n"]) == {len(worse)}


@pytest.mark.parametrize("other", range(2, 8))
def test_columns_that_pick_the_same_rows_keep_their_order(other):
    frame = table(region=CODE, other=RNG.integers(0, other, ROWS), is_three=CODE == 3)
    assert places(scan(frame)) == [("region", "3"), ("is_three", "True")]


@pytest.mark.parametrize("others", [["<1", "1", "2", "NA"], [str(age) for age in range(18, 80)]])
def test_a_word_among_numbers_is_a_segment(others):
    cells = np.where(CODE == 3, "80+", np.resize(others, ROWS))
    assert places(scan(table(x=cells))) == [("x", "80+")]


def test_dates_as_whole_numbers_keep_their_form():
    assert places(scan(table(x=202001 + CODE), time=False)) == [("x", "202004")]


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_column_that_is_derived_is_found_in_a_long_table(seed):
    rng = np.random.default_rng(seed)
    cost = (rng.random(200_000) < 0.05) * rng.lognormal(7, 1.2, 200_000)
    columns = {"large": cost > np.sort(cost)[-65], "x": rng.integers(0, 8, len(cost))}
    result = offby.compare(cost, {"A": np.full(len(cost), cost.mean())}, scan=columns)
    assert list(result.to_dict()["scanned"]["skipped"]) == ["large"]


@pytest.mark.parametrize("sales", [20, 30, 40, 60, 100])
def test_a_feature_with_a_large_effect_is_not_taken_for_derived(sales):
    rng = np.random.default_rng(sales)
    promotion = rng.random(8000) < 0.1
    y = rng.poisson(np.where(promotion, sales, 10))
    result = offby.compare(y, {"A": np.full(8000, 10.0)}, scan={"promotion": promotion})
    assert places(result) == [("promotion", "True")]


def test_many_values_that_repeat_are_no_ids():
    rng = np.random.default_rng(0)
    y, noise = rng.normal(size=(2, 200_000))
    area = pl.Series(rng.integers(9000, size=len(y))).cast(pl.String) + "N"
    result = offby.compare(y, {"A": y + noise}, scan={"area": area})
    assert result.to_dict()["scanned"]["columns"] == ["area"]


def test_the_scan_is_of_the_model_that_the_answer_names():
    models = {"ranks": 1.3 * Y, "close": Y + 5 * A}
    result = offby.compare(Y, models, metrics="gini", scan={"x": CODE})
    assert set(result.scan["model"]) == {"ranks"}


@pytest.mark.parametrize("size", [8, 50, 1000])
def test_a_rare_segment_where_a_model_fails_is_found_in_a_long_table(size):
    rng = np.random.default_rng(size)
    y, a, b = rng.normal(size=(3, 200_000))
    is_rare = rng.permutation(len(y)) < 150
    models = {"A": y + a * np.where(is_rare, size, 0.3), "B": y + 3 * b}
    assert places(offby.compare(y, models, scan={"x": is_rare})) == [("x", "True")]
