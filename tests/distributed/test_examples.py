"""Run the Dask and Spark examples of docs/scale.md."""

import re
from pathlib import Path

import polars as pl
import pytest

import offby

from .backtest import backtest

PAGE = Path(__file__).resolve().parents[2] / "docs" / "scale.md"
EXAMPLES = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_gives_the_scores_in_memory(code, request, tmp_path):
    request.getfixturevalue("spark" if "pyspark" in code else "client")
    frame = backtest(1000).select("region", "y", "A", "B", id=pl.int_range(pl.len()))
    long = frame.unpivot(["A", "B"], index="id", variable_name="model", value_name="predicted")
    tables = {"backtest": frame, "truth": frame["id", "y"], "long": long.drop_nulls()}
    for name, table in tables.items():
        (tmp_path / name).mkdir()
        for at, part in enumerate(table.iter_slices(700)):
            part.write_parquet(tmp_path / name / f"{at}.parquet")
        code = code.replace(f'"{name}"', repr(str(tmp_path / name)))  # workers have their own cwd
    exec(code, names := {})
    expected = offby.compare(frame)
    for model in "AB":
        assert names["result"].value(model, "rmse") == pytest.approx(expected.value(model, "rmse"))
