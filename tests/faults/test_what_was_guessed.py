"""Every output carries what was guessed, skipped or lost."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import offby
from offby.cli.main import main

GATE = ["--champion", "A", "--challenger", "B", "--margin", "50%"]
SALES = "item,target,A,B\na,1.200,1.100,1.150\nb,2.500,2.700,2.600\nc,3.100,3.400,3.150\n"
SALES += "d,4.000,4.300,4.100\nTotal,10.800,11.500,11.000\n"


@pytest.mark.parametrize("command", [["gate", *GATE], ["compare", "--format", "csv"]])
def test_the_notes_go_to_stderr(command, tmp_path, capsys):
    (tmp_path / "sales.tsv").write_text(SALES.replace(",", "\t"))
    assert main([command[0], str(tmp_path / "sales.tsv"), *command[1:]]) == 0
    notes = capsys.readouterr().err
    assert all(part in notes for part in ("Actual: target", "totals row", "1.200"))


def test_the_gates_line_has_them_too(tmp_path):
    (tmp_path / "sales.tsv").write_text(SALES.replace(",", "\t"))
    line = offby.gate(tmp_path / "sales.tsv", champion="A", challenger="B", margin="50%").line
    assert all(part in line for part in ("Actual: target", "totals row", "1.200"))


def shops(column):
    rng = np.random.default_rng(0)
    y, shop = rng.normal(50, 9, 300_000), np.arange(300_000) // 20_000
    lacking = (shop == 3) | (shop == 14) | (np.arange(300_000) % 20_000 < 15_000)
    a = np.where(lacking, np.nan, y + rng.normal(size=len(y)))
    return pl.DataFrame({column: [f"s{n}" for n in shop], "y": y, "A": a, "B": y + 0.1})


@pytest.mark.parametrize(
    ("column", "keywords"),
    [("region", {"by": "region"}), ("unique_id", {}), ("store", {"interval": "none"})],
)
def test_segments_and_series_that_lose_every_row_are_named(column, keywords):
    frame = shops(column)
    batches = frame.to_arrow().to_batches(7000)
    for data in (frame, pa.RecordBatchReader.from_batches(batches[0].schema, batches)):
        dropped = offby.compare(data, ["A", "B"], **keywords).findings[0]
        assert sorted(lost[column] for lost in dropped["lost"]) == ["s14", "s3"]
        assert f"No row is left where {column} is s14 or s3" in dropped.message


def test_the_gate_names_them_and_the_guessed_clusters():
    line = offby.gate(shops("store"), champion="A", challenger="B", margin="1%").line
    assert "where store is s14 or s3" in line and "clustered by 'store' (13 clusters)" in line


def test_rmse_over_mae_is_like_with_like():
    frame = pl.DataFrame({"g": ["a"] + ["b"] * 9, "y": 0.0, "A": [10.0] + [1] * 9})
    result = offby.compare(frame, "A", by="g", average="groups", metrics="mae")
    assert result.to_dict()["rmse_to_mae"]["A"] == pytest.approx(10.9**0.5 / 1.9)


def test_a_third_argument_gets_advice():
    with pytest.raises(offby.InputError, match=r"\{'A': a, 'B': b\}"):
        offby.compare([1, 2], [1, 3], [2, 2])


@pytest.mark.parametrize("margin", ["1%", 0.5])
@pytest.mark.parametrize("huge", ["A", "B"])
@pytest.mark.parametrize("size", [1e160, 1e300])
def test_a_gate_on_huge_predictions(size, huge, margin):
    y = np.random.default_rng(0).normal(size=200)
    models = {name: size * (1 + y[::-1] ** 2) if name == huge else y + y[::-1] for name in "AB"}
    gate = offby.gate(y, models, champion="A", challenger="B", margin=margin, by=y > 0)
    assert gate.status == "undefined" and "too far apart" in gate.reason
