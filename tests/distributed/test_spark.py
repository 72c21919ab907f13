"""Spark's own types and names."""

import numpy as np
import polars as pl
import pytest

import offby

from .backtest import assert_same, backtest


def test_decimals_times_and_odd_names_match_memory(spark, tmp_path):
    frame = backtest(1000).select(
        pl.col("y").cast(pl.Decimal(12, 3)).alias("sales.actual"),
        pl.col("A").cast(pl.Float32).alias("model `A` v1.2"),
        pl.col("B").cast(pl.Int32).alias("model B"),
        pl.col("weight").round().cast(pl.Decimal(3, 1)).alias("size class"),
        pl.col("day").cast(pl.Datetime("us", "UTC")).alias("timestamp"),
        pl.col("day").cast(pl.Datetime("us")).alias("cutoff"),
        pl.concat_list("A", "y").alias("features"),
    )
    keywords = {"actual": "sales.actual", "by": "size class", "metrics": "mae"}
    frame.write_parquet(path := str(tmp_path / "odd.parquet"))
    result = offby.compare(spark.read.parquet(path), **keywords)
    assert_same(result, offby.compare(frame, **keywords))


def test_a_time_zone_that_only_java_knows_keeps_its_instants(spark):
    frame = spark.range(1, 2, numPartitions=1).selectExpr("id y", "2 A", "timestamp_seconds(0) ds")
    spark.conf.set("spark.sql.session.timeZone", "GMT+8")
    try:
        (worst,) = offby.compare(frame, metrics="mae").to_dict()["worst_rows"]
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert worst["id"] == {"ds": "1970-01-01T00:00:00+00:00"}


def test_more_partitions_than_one_merge_takes(spark):
    frame = spark.range(0, 700, numPartitions=35).selectExpr("id * 1.5 as y", "id + sin(id) as A")
    y = np.arange(700)
    expected = offby.compare({"y": y * 1.5, "A": y + np.sin(y)})
    assert_same(offby.compare(frame), expected)


def test_only_the_needed_columns_are_computed(spark):
    trap = "if(id < 2500, 1.0, raise_error('read')) as weight"
    frame = spark.range(0, 5000, numPartitions=2).selectExpr("id as y", "id + 2 as pred", trap)
    assert offby.compare(frame).value("pred", "mae") == 2


def test_a_stream_is_refused(spark):
    with pytest.raises(offby.InputError, match="foreachBatch"):
        offby.compare(spark.readStream.format("rate").load())


@pytest.mark.parametrize("name", ["valid_from", "note"])
def test_timestamps_at_the_limits_of_python(spark, name):
    frame = spark.range(1, 5, numPartitions=1).selectExpr(
        "id * id as y",
        "id * id + 2 as pred",
        f"timestamp'0001-01-01 00:00:00' as {name}",
        "timestamp'9999-12-31 23:59:59' as valid_to",
    )
    assert offby.compare(frame).value("pred", "mae") == 2


@pytest.mark.parametrize(
    "probabilities",
    [[[0.8, 0.2], [0.4, 0.6], [0.5, 0.5]], [[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.2, 0.3, 0.5]]],
)
def test_probability_vector_of_spark_ml(spark, probabilities):
    from pyspark.ml.linalg import Vectors

    labels = [0.0, 1.0, len(probabilities[0]) - 1.0]
    rows = [
        (label, Vectors.dense([3, 4]), Vectors.dense(np.log(row)), Vectors.dense(row), label)
        for label, row in zip(labels, probabilities, strict=True)
    ]
    columns = ["label", "features", "rawPrediction", "probability", "prediction"]
    frame = spark.createDataFrame(rows, columns)
    for models in (None, "probability"):
        result = offby.compare(frame, models, actual="label", metrics="log_loss")
        assert result.scores["value"].item() == pytest.approx(-np.log([0.8, 0.6, 0.5]).mean())
