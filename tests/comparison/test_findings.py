import itertools
import json
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import offby
from offby.cli.main import main

TEXTBOOK = {"y": [10, 12, 14, 16, 18], "A": [10, 12, 14, 16, 14], "B": [9, 11, 13, 15, 17]}


def findings(result, kind):
    return [finding for finding in result.to_dict()["findings"] if finding["kind"] == kind]


def screen(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_the_textbook_case(frame):
    result = offby.compare(frame(TEXTBOOK))
    data = result.to_dict()
    assert [(s["value"], s["rank"]) for s in data["scores"][:4]] == [
        (0.8, 1), (1, 2), (math.sqrt(3.2), 2), (1, 1),
    ]  # fmt: skip
    assert [f["kind"] for f in data["findings"]] == ["rankings_disagree", "few_rows_decide"]
    assert result.findings[1]["rows"] == 1
    worst = data["worst_rows"][0]
    assert (worst["row"], worst["error"], worst["share_of_squared_error"]) == (
        5,
        4,
        pytest.approx(1),
    )
    assert data["rmse_to_mae"] == pytest.approx({"A": math.sqrt(5), "B": 1})
    assert "1.789" in screen(result) and "equal" not in screen(result)


def test_a_tie_on_one_metric_is_said():
    result = offby.compare([0] * 4, {"C": [2] * 4, "D": [0, 0, 0, 8]})
    assert "C and D tie on MAE, but RMSE favours C" in screen(result)
    assert not findings(result, "few_rows_decide")


def test_rankings_that_differ_below_the_leader():
    result = offby.compare([0] * 4, {"A": [0.1] * 4, "B": [0, 0, 0, 6], "C": [2] * 4})
    assert "B is ahead of C on MAE and behind it on RMSE" in screen(result)


def test_close_scores_get_more_digits():
    assert "1.00002 (2)" in screen(offby.compare([0, 0], {"A": [1, 1.00002], "B": [1, 1.00004]}))


@pytest.mark.parametrize("seed", range(12))
def test_the_deciding_rows_are_the_fewest(seed):
    generator = np.random.default_rng(seed)
    a, b, w = generator.random(10) * 0.3, 2 + generator.random(10), generator.uniform(1, 2, 10)
    a[:3] = generator.uniform(5, 6, 3)
    result = offby.compare(np.zeros(10), {"A": a, "B": b}, weight=w)
    fewest = next(
        size
        for size in range(10)
        for rows in itertools.combinations(range(10), size)
        if np.delete(w * (a**2 - b**2), rows).sum() < 0
    )
    disagree = w @ a < w @ b and fewest > 0
    assert [f["rows"] for f in findings(result, "few_rows_decide")] == [fewest] * int(disagree)


@pytest.mark.parametrize(("spikes", "found"), [(100, [100]), (101, [])])
def test_at_most_a_hundred_deciding_rows(spikes, found):
    a = np.zeros(300_000)
    a[np.linspace(0, len(a) - 1, spikes).astype(int)] = 1000
    result = offby.compare(0 * a, {"A": a, "B": 0 * a + 1})
    assert [f["rows"] for f in findings(result, "few_rows_decide")] == found


def test_worst_rows_of_a_large_input():
    errors = np.random.default_rng(0).normal(size=1_300_000)
    for own in (errors, errors[np.argsort(np.abs(errors))], errors.round()):
        rows = offby.compare(own, {"A": 0 * own}).worst_rows["row"].to_numpy()
        assert rows.tolist() == (np.argsort(-np.abs(own), kind="stable")[:10] + 1).tolist()


def test_a_model_cannot_win_by_leaving_out_hard_rows():
    y = np.arange(100.0)
    hard = np.where(y >= 85, 20, 1)
    result = offby.compare(y, {"honest": y + hard, "shy": np.where(y >= 85, np.nan, y + 1.5)})
    assert (result.value("honest", "mae"), result.value("shy", "mae")) == (1, 1.5)
    assert screen(result).startswith("15 of 100 rows were left out for every model")
    assert "shy lacks 15. They were harder rows: honest is off by 20" in screen(result)


def test_no_shared_rows():
    with pytest.raises(offby.InputError, match="A lacks 1 and B lacks 1"):
        offby.compare([1, 2], {"A": [1, None], "B": [None, 2]})


def prices(length, seed=0):
    generator = np.random.default_rng(seed)
    signal = generator.lognormal(5, 0.5, length)
    return signal * generator.lognormal(0, 0.15, length), signal, generator


def claims(length=20_000):
    generator = np.random.default_rng(1)
    risk = generator.lognormal(0, 0.4, length)
    return (generator.random(length) < 0.05 * risk) * generator.gamma(2, 1000, length), 100 * risk


@pytest.mark.parametrize("length", [8, 50_000])
@pytest.mark.parametrize("factor", [1e-6, 0.001, 0.01, 0.1, 10, 100, 1000])
def test_other_units_are_named_and_never_rescaled(factor, length):
    y, p, _ = prices(length)
    result = offby.compare(y, {"good": p, "other": p * factor})
    assert [(f["model"], f["factor"]) for f in findings(result, "scale_mismatch")] == [
        ("other", pytest.approx(factor))
    ]
    assert result.value("other", "mae") == pytest.approx(np.abs(y - p * factor).mean())


@pytest.mark.parametrize("factor", [0.001, 0.01, 100, 1000])
def test_other_units_on_mostly_zero_claims(factor):
    y, p = claims()
    assert len(findings(offby.compare(y, {"good": p, "other": p * factor}), "scale_mismatch")) == 1


@pytest.mark.parametrize("log", [np.log, np.log1p, np.log10])
def test_the_log_scale_is_named(log):
    y, p, _ = prices(500)
    for actual, predicted in ((y, log(p)), (log(y), p)):
        [finding] = findings(offby.compare(actual, {"A": predicted}), "scale_mismatch")
        assert "log" in finding["message"]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("length", [12, 3000])
def test_poor_and_biased_models_are_no_mismatch(seed, length):
    y, p, generator = prices(length, seed)
    poor = {
        "zero": 0 * y,
        "mean": 0 * y + y.mean(),
        "shuffled": generator.permutation(p),
        "third": p / 3,
        "triple": 3 * p,
        "shifted": p + 9 * y.mean(),
        "noisy": p + generator.normal(0, 12 * y.mean(), length),
        "negated": -p,
        "one wild row": np.r_[9 * y.sum(), p[1:]],
    }
    assert not findings(offby.compare(y, poor), "scale_mismatch")


@pytest.mark.parametrize("factor", [0.3, 0.5, 1.5, 2, 3, 4])
def test_a_multiple_of_small_values_is_no_logarithm(factor):
    generator = np.random.default_rng(0)
    draws = generator.poisson(1, 999), generator.gamma(2, 1, 999), generator.integers(1, 6, 999)
    for y in (*draws, generator.random(999), generator.normal(2, 0.2, 999)):
        noisy = np.abs(factor * y + generator.normal(0, 0.3 * y.std(), 999))
        assert not findings(offby.compare(y, {"A": factor * y, "B": noisy}), "scale_mismatch")


def test_mae_rewards_underpricing_on_mostly_zero_claims():
    y, p = claims()
    result = offby.compare(y, {"fair": p, "cheap": 0.3 * p, "cheaper": 0.1 * p, "dear": 2 * p})
    [finding] = findings(result, "median_rewarded")
    assert finding["predicted_to_actual"] == pytest.approx(0.1 * p.sum() / y.sum())
    assert not findings(result, "scale_mismatch")


def test_identical_models_and_copies_of_the_truth():
    y = [1, 2, 3]
    result = offby.compare(y, {"A": [2, 2, 3], "B": [1, 2, 4], "C": [2, 2, 3], "leak": y})
    assert [f["models"] for f in findings(result, "identical_models")] == [["leak"], ["A", "C"]]


def test_a_flat_history_leaves_other_series_their_scores():
    test = pl.DataFrame({"series": ["flat", "b"], "y": [5, 7], "A": [6, 4]})
    history = pl.DataFrame({"series": ["flat"] * 3 + ["b"] * 3, "y": [5, 5, 5, 1, 3, 5]})
    result = offby.compare(test, metrics="mase", train=history, by="series")
    assert result.scores["value"].to_list() == [None, 1.5, None]
    assert "So is the overall score" in findings(result, "undefined")[0]["message"]


def test_segments_baseline_and_averages():
    frame = pl.DataFrame(
        {"shop": ["10", "9", "9", "9", None], "y": [0] * 5, "A": [4, 1, 1, 1, 2], "B": [2] * 5}
    )
    result = offby.compare(frame, ["A", "B"], metrics="mae", by="shop", baseline="B")
    own = result.scores.filter(model="A")
    assert own.select("shop", "overall", "value", "n", "relative").rows() == [
        (None, True, 1.8, 5, 0.9),
        ("9", False, 1, 3, 0.5),
        ("10", False, 4, 1, 2),
        (None, False, 2, 1, 1),
    ]
    assert "A leads overall on MAE, and is not shown to lose in any of the 3 segments" in screen(
        result
    )
    result = offby.compare(frame, ["A", "B"], metrics="mae", by="shop", average="groups")
    assert result.value("A", "mae") == pytest.approx(7 / 3)
    assert "plain means over 3 segments" in screen(result)


def test_many_segments_are_summarised():
    y, p, generator = prices(5000)
    result = offby.compare(y, {"A": p, "B": generator.permutation(p)}, by=np.arange(5000) % 500)
    assert len(str(result).splitlines()) < 80
    assert len(result.scores) == 501 * 2 * 5


def test_a_users_own_loss():
    def stockout(y, p):
        return np.where(y > p, 10 * (y - p), p - y)

    result = offby.compare(
        [5, 5, 5], {"A": [4, 5, None], "B": [8, 5, 5]}, metrics=["mae", stockout]
    )
    assert (result.value("A", "stockout"), result.value("B", "stockout")) == (5, 1.5)
    assert result.differences.filter(metric="stockout")["standard_error"][0] == pytest.approx(3.5)


def test_a_comparison_pickles():
    result = offby.compare(TEXTBOOK, interval="bootstrap")
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"actual": "yy"}, "'y'"),
        ({"baseline": "AA"}, "closest are 'A'"),
        ({"level": 95}, "such as 0.95"),
        ({"average": "groups"}, "by="),
        ({"interval": "bca"}, "interval must be"),
        ({"metrics": "mase"}, "train="),
        ({"weight": [1, 1, -1, 1, 1]}, "row 3.* is -1"),
        ({"weight": [0] * 5}, "Every weight is 0"),
    ],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(offby.InputError, match=message):
        offby.compare(pl.DataFrame(TEXTBOOK), **keywords)


def test_command_formats_and_errors(tmp_path, capsys):
    path = tmp_path / "p.csv"
    path.write_text("y,=A,B\n1,2,1\n2,2,5\n3,,3\n")

    def run(*arguments, status=0):
        assert main(["compare", str(path), *arguments]) == status
        return capsys.readouterr()

    assert json.loads(run("--format", "json").out)["rows"]["used"] == 2
    as_csv = run("--format", "csv")
    assert as_csv.out.splitlines()[1].startswith("'=A,mae,0.5,1,2,")
    assert "left out" in as_csv.err
    assert "| 1.5 (2)" in " ".join(run("--format", "markdown").out.split())
    path.write_text("y,A\n1,2\n2,inf\n")
    assert "line 3, column 'A' is inf" in run(status=2).err
    path.unlink()
    assert "p.csv" in run(status=2).err


def test_a_miss_that_all_models_share_is_not_blamed_on_mae():
    rng = np.random.default_rng(0)
    y = rng.gamma(2, 50, 2000)
    models = {name: 1.8 * y + rng.normal(0, 5, 2000) for name in "AB"}
    kinds = [finding.kind for finding in offby.compare(y, models).findings]
    assert "biased" in kinds and "median_rewarded" not in kinds


def test_names_joined_by_commas_get_advice():
    table = pl.DataFrame({"actual": [1, 2, 3], "A": [1, 2, 4], "B": [2, 2, 3]})
    with pytest.raises(offby.InputError, match="separately, not joined by commas"):
        offby.compare(table, "A,B")


def test_look_alikes_among_many_segments():
    shops = [f"shop {number}" for number in range(2000)] + ["Shop 7", "007", "7", "7.5", "75"]
    y = np.arange(len(shops), dtype=float)
    result = offby.compare(y, y + 1, by={"place": shops}, interval="none")
    (found,) = (own for own in result.findings if own.kind == "similar_labels")
    assert sorted(map(sorted, found["labels"])) == [["007", "7"], ["Shop 7", "shop 7"]]


def test_a_gap_from_more_rows_than_are_kept():
    rng = np.random.default_rng(0)
    y, a, b = rng.normal(size=(3, 100_000))
    b[::400] += 1000
    found = offby.compare(y, {"A": y + a, "B": y + b}, time=False).findings
    (finding,) = (own for own in found if own.kind == "concentrated_gap")
    gaps = np.abs(b) - np.abs(a)
    assert "from 250 of the 100,000 rows (such as rows " in finding.message
    assert finding["share"] == pytest.approx(min(gaps[::400].sum() / gaps.sum(), 1))


def test_nearly_the_same_miss_is_not_blamed_on_mae(real_data):
    result = offby.compare(real_data / "inflation_spf_michigan.csv", actual="rlz")
    assert "median_rewarded" not in [finding.kind for finding in result.findings]
