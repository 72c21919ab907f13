"""What offby relies on in interfaces that Polars marks as unstable, or does not document."""

import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import offby

FRAME = pl.DataFrame({"y": [1.0, 4.0, 9.0], "A": [2.0, 6.0, 12.0]})

# A subprocess, because the failure under test kills the interpreter.
TRUNCATE_DURING_READ = """
import os, numpy as np, polars as pl, offby
y = np.arange(1e6)
pl.DataFrame({"y": y, "A": y + 1}).write_ipc("table", compression="uncompressed")
def truncate_input(actual, predicted):
    os.truncate("table", 0)
    return abs(actual - predicted)
try:
    offby.compare("table", metrics=truncate_input)
except offby.InputError as error:
    print(error)
"""


def test_collect_batches_yields_all_rows_in_order(tmp_path):
    frame = pl.DataFrame({"row": range(5000)})
    frame.write_parquet(tmp_path / "table", row_group_size=500)
    assert pl.concat(pl.scan_parquet(tmp_path / "table").collect_batches()).equals(frame)


def test_collect_batches_raises_polars_errors():
    with pytest.raises(pl.exceptions.PolarsError):
        list(pl.LazyFrame({"y": ["text"]}).cast(pl.Int64).collect_batches())


def test_scan_arrow_c_stream_keeps_rows_after_reading_the_schema():
    scan = pl.scan_arrow_c_stream(FRAME.to_arrow().to_reader(1))
    assert scan.collect_schema() == FRAME.schema
    assert pl.concat(scan.collect_batches()).equals(FRAME)


def test_streaming_engine_is_accepted():
    assert FRAME.lazy().select(pl.sum("y")).collect(engine="streaming").item() == 14


def test_scan_parquet_accepts_stored_schema(tmp_path):
    frame = FRAME.with_columns(shop=pl.Series(["b", "a", "b"], dtype=pl.Enum(["b", "a"])))
    frame.write_parquet(path := tmp_path / "table")
    schema = pl.scan_parquet(path.as_uri()).collect_schema()
    assert pl.scan_parquet(path, schema=schema).collect().equals(frame)


def test_extension_type_exposes_name_metadata_and_storage():
    periods = pd.DataFrame({"month": pd.period_range("1970-03", periods=2, freq="M")})
    frame = pl.DataFrame(pa.table(periods))
    dtype = frame.schema["month"]
    assert isinstance(dtype, pl.Extension) and dtype.is_extension()
    assert dtype.ext_name() == "pandas.period" and '"M"' in dtype.ext_metadata()
    assert frame.select(pl.col("month").ext.storage()).to_series().to_list() == [2, 3]


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128, pl.Float16])
def test_wide_and_narrow_numbers_cast_to_float64(dtype):
    assert FRAME.cast(dtype).cast(pl.Float64).equals(FRAME)


def test_row_index_counts_from_zero():
    assert FRAME.select(pl.row_index()).to_series().to_list() == [0, 1, 2]


def test_row_hashes_do_not_depend_on_the_chunk():
    frame = FRAME.with_columns(shop=pl.Series(["a", None, "c"]))
    assert pl.concat([frame[:1].hash_rows(), frame[1:].hash_rows()]).equals(frame.hash_rows())


@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_parquet])
@pytest.mark.parametrize("name", ["a b%41#?[é].data", "sub/../table", "tab\tname", "a\\b"])
def test_any_file_name_can_be_scanned_by_uri(tmp_path, write, name):
    (tmp_path / "sub").mkdir()
    with (tmp_path / name).open("wb") as file:
        write(FRAME, file)
    assert offby.compare(tmp_path / name).value("A", "mae") == 2


def test_truncating_an_arrow_file_does_not_raise_sigbus(tmp_path):
    command = [sys.executable, "-c", TRUNCATE_DURING_READ]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stderr
    assert "changed or was removed" in process.stdout
