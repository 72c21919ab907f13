"""In a long table, `Mean` and `Average` name models, not rows of totals."""

import numpy as np
import polars as pl
import pytest

import offby


@pytest.mark.parametrize("model_name", ["Mean", "Average"])
@pytest.mark.parametrize("value_column", ["forecast", "nowcast"])
def test_model_named_like_a_mean_is_scored(tmp_path, model_name, value_column):
    actual = np.random.default_rng(0).normal(10, 3, 12)
    offsets = {model_name: 1.0, "AR": 0.25, "Factor": 1.75}
    rows = [
        {"id": index, "model": model, "actual": value, value_column: value + offset}
        for index, value in enumerate(actual)
        for model, offset in offsets.items()
    ]
    path = tmp_path / "backtest.csv"
    pl.DataFrame(rows).write_csv(path)
    result = offby.compare(path)
    assert {model: result.value(model, "mae") for model in result.models} == pytest.approx(offsets)
