"""Tables of predictive samples are rejected, and tables with a similar id column are not."""

import numpy as np
import polars as pl
import pytest

import offby

LONG = ("model", "predicted")


def make_samples(observation_count=30, draw_counts=(8, 8)):
    rng = np.random.default_rng(0)
    observed = rng.normal(10, 3, observation_count)
    return pl.concat(
        pl.DataFrame(
            {
                "model": model,
                "id": np.repeat(np.arange(observation_count), draw_count),
                "sample_id": np.tile(np.arange(draw_count), observation_count),
                "y": np.repeat(observed, draw_count),
                "predicted": rng.normal(np.repeat(observed, draw_count)),
            }
        )
        for model, draw_count in zip("AB", draw_counts, strict=True)
    )


@pytest.mark.parametrize("column", ["sample_id", "sample", ".draw", "member", "realization"])
def test_long_table_of_samples_is_rejected(column):
    table = make_samples(draw_counts=(8, 5)).rename({"sample_id": column})
    with pytest.raises(offby.InputError, match=f"are samples.*{column}"):
        offby.compare(table, long=LONG)
    with pytest.raises(offby.InputError, match=f"are samples.*{column}"):
        offby.compare(table)


@pytest.mark.parametrize(
    "table",
    [
        make_samples().drop("id"),
        make_samples().pivot("model", values="predicted"),
        make_samples(2500, (3, 3)).sort("model", "sample_id"),
    ],
)
def test_samples_are_rejected_in_any_arrangement(table):
    with pytest.raises(offby.InputError, match="are samples"):
        offby.compare(table, long=LONG if "model" in table.columns else None)


def test_published_samples_are_rejected(real_data):
    with pytest.raises(offby.InputError, match="are samples"):
        offby.compare(real_data / "hub_samples.parquet", long=LONG)


def test_sample_id_may_identify_an_observation():
    specimens = make_samples().with_columns(sample_id=pl.col("id") * 8 + pl.col("sample_id"))
    assert offby.compare(specimens, long=LONG).scores["n"][0] == 240
    replicates = make_samples().with_columns(pl.col("y") + pl.col("sample_id"))
    assert offby.compare(replicates, long=LONG).scores["n"][0] == 240


def test_explicit_id_overrides_the_check():
    result = offby.compare(make_samples(), long=LONG, id=["id", "sample_id"])
    assert result.scores["n"][0] == 240
