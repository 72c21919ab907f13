"""Totals, repeats and indexes on Spark. tests/faults has the same for Dask."""

import polars as pl
import pytest
from faults.awkward import answer, awkward
from polars.testing import assert_frame_equal

import offby


def on_spark(spark, frame):
    half = frame.height // 2
    first, second = (spark.createDataFrame(p.to_arrow()) for p in (frame[:half], frame[half:]))
    return first.union(second)


@pytest.mark.parametrize("seed", range(4))
def test_one_answer(spark, seed):
    table = awkward(seed)
    found, expected = answer(on_spark(spark, table.frame), table), answer(table.frame, table)
    assert_frame_equal(found.scores, expected.scores, check_dtypes=False)


def test_a_total_past_the_first_rows(spark):
    rows = spark.range(2100).selectExpr("concat('s', id) shop", "id % 9 + 1 y", "id % 9 + 2 A")
    total = rows.selectExpr("'Total' shop", "sum(y) y", "sum(A) A")
    assert offby.compare(rows.union(total), metrics="mae").value("A", "mae") == 1


@pytest.mark.parametrize("max_tally_hashes", [1, 100])
def test_duplicate_in_another_partition(spark, monkeypatch, max_tally_hashes):
    monkeypatch.setattr("offby.distributed.duplicates.MAX_TALLY_HASHES", max_tally_hashes)
    frame = pl.DataFrame({"unique_id": list("abca"), "ds": 1, "y": [4, 2, 3, 4], "A": 2})
    with pytest.raises(offby.InputError, match=r"1 repeated observation.*rows 1 and 4"):
        offby.compare(on_spark(spark, frame))
    assert offby.compare(on_spark(spark, frame[:3]), ["A"]).value("A", "mae") == 1


@pytest.mark.filterwarnings("ignore")
def test_the_index_of_the_pandas_api(spark):
    pytest.importorskip("pyspark.pandas", exc_type=ImportError)  # it lags behind pandas
    spark.conf.set("pandas_on_Spark.compute.fail_on_ansi_mode", "false")  # as Spark 4.0 needs
    rows = spark.range(6).selectExpr("id % 2 shop", "id y", "id + id % 2 A")
    result = offby.compare(rows.pandas_api(index_col="shop"), by="shop", metrics="mae")
    assert result.scores.drop_nulls("shop").sort("shop")["value"].to_list() == [0, 1]
    assert offby.compare(rows.drop("shop").pandas_api(), metrics="mae").models == result.models
