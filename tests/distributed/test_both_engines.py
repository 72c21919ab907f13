"""What must hold on Dask and on Spark alike."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import offby

from .backtest import ROWS, STARTS, assert_same, backtest, history

FRAME = backtest()


def test_weights_segments_findings_and_report_match_memory(spread, tmp_path):
    metrics = ["mae", "rmse", "r2", "max_error", "correlation", "mape", "pinball:0.9"]
    keywords = {"weight": "weight", "by": "region", "metrics": metrics, "charts": True}
    result = offby.compare(spread(FRAME, STARTS), **keywords)
    assert_same(result, offby.compare(FRAME, **keywords))
    assert {"rows_dropped", "few_rows_decide"} <= {finding.kind for finding in result.findings}
    assert result.worst_rows["row"].max() > STARTS[-1]
    result.to_html(tmp_path / "report.html")
    assert "island" in (tmp_path / "report.html").read_text()


def test_clusters_time_and_history_match_memory(spread):
    keywords = {"cluster": "shop", "time": "day", "by": "region", "train": history(FRAME)}
    keywords |= {"metrics": ["mase", "rmsse", "mae"], "season": 7}
    result = offby.compare(spread(FRAME, STARTS), **keywords)
    assert_same(result, offby.compare(FRAME, **keywords))
    assert sum("undefined there" in note for note in result.to_dict()["notes"]) == 2


def test_a_gate_on_an_own_loss_with_a_bootstrap_matches_memory(spread):
    keywords = {"champion": "B", "challenger": "A", "margin": "1%", "interval": "bootstrap"}
    keywords |= {"metrics": {"cost": lambda y, p: np.where(y > p, 3 * (y - p), p - y)}}
    assert_same(offby.gate(spread(FRAME, STARTS), **keywords), offby.gate(FRAME, **keywords))


def test_columns_that_are_null_in_the_sample_get_their_part(spread):
    late = pl.when(pl.int_range(pl.len()) >= 3600)
    frame = FRAME.select("y", "B", late=late.then("A"), remark=late.then(pl.lit("rained")))
    frame = frame.with_columns(never=pl.lit(None, pl.Float64))
    result = offby.compare(spread(frame, [0, 3000, 3700]), metrics="mae")
    assert result.scores["model"].sort().to_list() == ["B", "late"]
    assert_same(result, offby.compare(frame, metrics="mae"))


def test_confusion_matches_memory(spread):
    guess = pl.col("region").shift(3)
    frame = FRAME.select("weight", actual="region", A=guess, B=pl.col("region").shift(1))
    frame = frame.with_columns(pl.col("A", "B").fill_null("north"))
    keywords = {"models": ["A", "B"], "weight": "weight", "time": False}
    result = offby.confusion(spread(frame, STARTS), **keywords)
    assert_same(result, offby.confusion(frame, **keywords))
    assert "island" in result.labels


def test_the_first_bad_value_is_named_with_its_partition(spread):
    frame = FRAME.with_columns(FRAME["A"].clone().scatter([3511, ROWS - 1], np.inf))
    with pytest.raises(offby.InputError) as refusal:
        offby.compare(spread(frame, STARTS), ["A"])
    assert "DataFrame, partition 4, row 12, column 'A' is inf. Infinity" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_what_needs_rows_to_meet_is_refused_by_name(spread):
    frame = spread(FRAME, [0])
    for arguments, keywords, message in [
        ([frame], {"metrics": ["mae", "medae", "gini", "d2:mae"]}, "medae and d2:mae cannot"),
        ([frame], {"long": ("region", "A")}, "Pivot to one column per model"),
        ([frame, {"A": frame}], {"id": "shop"}, "Join the predictions"),
        ([FRAME, {"A": frame}], {"id": "shop"}, "Join the predictions"),
        ([FRAME, [frame]], {"id": "shop"}, "Join the predictions"),
        ([frame], {"weight": frame["weight"]}, "pass one DataFrame"),
        ([frame], {"train": frame, "metrics": "mase"}, "must be in memory or in a file"),
    ]:
        with pytest.raises(offby.InputError, match=message):
            offby.compare(*arguments, **keywords)


def test_neither_engine_is_imported_for_other_input():
    code = (
        "import sys, offby; offby.compare({'y': [1, 2], 'A': [1, 3]}); offby.confusion([1], [1]);"
        "assert not {'dask', 'pyspark'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_quantiles_score_as_in_memory(spread):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"unique_id": np.arange(300) // 10, "y": rng.normal(size=300)})
    for model, width in (("A", 1.3), ("B", 0.4)):
        point = rng.normal(0, 0.2, 300)
        columns = {model: point, f"{model}-lo-80": point - width, f"{model}-hi-80": point + width}
        frame = frame.with_columns(**columns)
    result = offby.compare(spread(frame, [0, 95, 200]))
    assert "wis" in result.scores["metric"]
    assert_same(result, offby.compare(frame))


def test_calibration_and_the_scan_match_memory(spread):
    keywords = {"models": ["A", "B"], "weight": "weight", "scan": "region", "cluster": "shop"}
    result, expected = (offby.compare(own, **keywords) for own in (spread(FRAME, STARTS), FRAME))
    assert_same(result, expected)
    for name in ("calibration", "decomposition"):
        own, other = (getattr(one, name).select(pl.col(float)) for one in (result, expected))
        assert own.to_numpy() == pytest.approx(other.to_numpy())


def test_clipped_log_loss_and_zero_division_match_memory(spread):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, ROWS)
    votes = rng.binomial(5, 0.3 + 0.4 * y) / 5
    frame = pl.DataFrame({"actual": y, "A": votes, "B": np.full(ROWS, 0.5)})
    keywords = {"metrics": ["log_loss", "precision", "mcc"], "time": False}
    result = offby.compare(spread(frame, STARTS), **keywords)
    assert_same(result, offby.compare(frame, **keywords))
    [finding] = [finding for finding in result.findings if finding.kind == "certain_and_wrong"]
    assert finding["rows"] == np.count_nonzero(votes == 1 - y)
    assert result.value("B", "precision") == result.value("B", "mcc") == 0
