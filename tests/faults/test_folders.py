"""A folder is read whole and once, or refused."""

import gzip
import os
from datetime import date, datetime

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import offby

FIRST = {"shop": ["a", "b"], "actual": [10, 20], "A": [11, 22]}
SECOND = {"shop": ["a", "b"], "actual": [30, 40], "A": [33, 44]}
MAE = (1 + 2 + 3 + 4) / 4


def put(path, content="", write=pl.DataFrame.write_parquet):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        write(pl.DataFrame(content), path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def folder(tmp_path):
    return put(tmp_path / "table" / "part-0.parquet", FIRST).parent


def mae(data, **options):
    return offby.compare(data, **options).value("A", "mae")


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta.*scan_delta"),
        ("metadata/00001-a.metadata.json", "Iceberg.*scan_iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/snapshot-1", "Paimon"),
        ("_spark_metadata/0", "Spark streaming"),
    ],
)
@pytest.mark.parametrize("named", ["lake/table", "lake", "lake/table/k=1"])
def test_a_table_that_keeps_old_versions(tmp_path, log, kind, named):
    put(tmp_path / "lake/table/k=1/old.parquet", FIRST)
    put(tmp_path / "lake/table/k=1/new.parquet", SECOND)
    put(tmp_path / "lake/table" / log, "{}")
    with pytest.raises(offby.InputError, match=kind):
        mae(tmp_path / named)


def test_the_data_folder_of_an_iceberg_table(tmp_path):
    put(tmp_path / "metadata/v2.metadata.json", "{}")
    with pytest.raises(offby.InputError, match="Iceberg"):
        mae(put(tmp_path / "data/0.parquet", FIRST).parent)


def test_linked_parts_are_read(folder, tmp_path):
    (folder / "more").symlink_to(put(tmp_path / "elsewhere/0.parquet", SECOND).parent)
    assert mae(folder) == MAE


@pytest.mark.parametrize(
    ("target", "message"),
    [("absent", "cannot be read"), (".", "twice"), ("part-0.parquet", "twice")],
)
def test_a_link_that_is_broken_or_repeats_rows(folder, target, message):
    (folder / "link").symlink_to(folder / target)
    with pytest.raises(offby.InputError, match=message):
        mae(folder)


def test_a_part_listed_twice(folder):
    with pytest.raises(offby.InputError, match="twice"):
        mae([folder / "part-0.parquet"] * 2)


def test_an_unreadable_subfolder(folder, monkeypatch):
    locked = put(folder / "more/0.parquet", SECOND).parent

    def guarded(real):  # since permissions do not stop root
        def listing(path):
            if str(path) == str(locked):
                raise PermissionError(13, "Permission denied", str(path))
            return real(path)

        return listing

    for name in ("listdir", "scandir"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    with pytest.raises(offby.InputError, match=r"Permission denied.*more"):
        mae(folder)


@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_an_arrow_part_is_read(folder, write):
    put(folder / "part-1", SECOND, write)
    assert mae(folder) == MAE


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("more.csv", "more.csv beside"),
        ("part-1", "part-1 beside"),
        ("part-1.parquet", "part-1.parquet cannot be read"),
        ("_temporary/0/part-1.parquet", "has not finished"),
    ],
)
def test_a_part_that_would_be_left_out(folder, name, message):
    put(folder / name)
    with pytest.raises(offby.InputError, match=message):
        mae(folder)


def test_other_files_are_named(folder):
    put(folder / "README.md", "Backtest")
    assert "README.md" in " ".join(offby.compare(folder).to_dict()["notes"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["1", "2"], [1.0, 2.0]),
        (["01", "02"], [1, 2]),
        ([True, False], ["True", "False"]),
        ([date(2024, 1, 1)] * 2, [20240101] * 2),
        ([0.1, 0.2], pl.Series([0.1, 0.2], dtype=pl.Float32)),
    ],
)
def test_key_types_that_differ(tmp_path, one, other):
    put(tmp_path / "0.parquet", FIRST | {"region": one})
    put(tmp_path / "1.parquet", SECOND | {"region": other})
    with pytest.raises(offby.InputError, match=r"'region' is .*0.parquet.*1.parquet.*one type"):
        mae(tmp_path, by="region")
    assert mae(tmp_path, models="A") == MAE


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([1, 2], [1.0, 2.0]),
        (["a", "b"], pl.Series(["a", "b"], dtype=pl.Categorical)),
        ([date(2024, 1, 1), date(2024, 1, 2)], [datetime(2024, 1, 1), datetime(2024, 1, 2)]),
    ],
)
def test_key_types_that_agree_in_value(tmp_path, one, other):
    put(tmp_path / "0.parquet", FIRST | {"shop": one})
    put(tmp_path / "1.parquet", SECOND | {"shop": other})
    scores = offby.compare(tmp_path, by="shop", metrics="mae").scores
    assert sorted(scores["value"]) == [2, MAE, 3]


@pytest.mark.parametrize(
    ("suffix", "write"), [("csv", pl.DataFrame.write_csv), ("json", pl.DataFrame.write_ndjson)]
)
def test_sparks_folder_of_text_parts(tmp_path, suffix, write):
    put(tmp_path / "_SUCCESS")
    put(tmp_path / f".part-00001-c000.{suffix}.crc", "crc")
    put(tmp_path / f"k=1/part-00000-c000.{suffix}")
    put(tmp_path / f"k=1/part-00001-c000.{suffix}", FIRST, write)
    text = write(pl.DataFrame(dict(reversed(SECOND.items()))))
    put(tmp_path / f"k=2/part-00002-c000.{suffix}.gz", gzip.compress(text.encode()))
    scores = offby.compare(tmp_path, by="k", metrics="mae").scores
    assert sorted(scores["value"]) == [1.5, MAE, 3.5]


def test_text_parts_share_one_number_format(tmp_path):
    put(tmp_path / "part-0.csv", "actual;A\n")
    put(tmp_path / "part-1.csv", "actual;A\n1.200;1.100\n")
    put(tmp_path / "part-2.csv", "A;actual\n2,5;4,5\n")
    assert mae(tmp_path) == (100 + 2) / 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("part-1.csv", "actual,A\n1,2\n3,about 4\n", r"part-1.csv, line 3, column 'A'"),
        ("part-1.csv", "actual,B\n1,2\n", "different columns"),
        ("part-1.csv", "1,2\n3,4\n", "Add a header"),
        ("ridge.csv", "actual,A\n1,2\n", "not named as parts"),
    ],
)
def test_trouble_in_a_text_part(tmp_path, name, text, message):
    put(tmp_path / "part-0.csv", "actual,A\n1,2\n5,5\n")
    put(tmp_path / name, text)
    with pytest.raises(offby.InputError, match=message):
        mae(tmp_path)


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "ns"])
@pytest.mark.parametrize("place", ["column", "index"])
def test_periods_in_parquet_put_the_history_in_order(tmp_path, frequency, place):
    periods = pd.period_range("1969-11-28", periods=7, freq=frequency)
    frame = pd.DataFrame({"date": periods, "actual": range(7), "A": range(1, 8)})
    if place == "index":
        frame = frame.set_index("date").rename_axis(None)
    frame.iloc[[3, 0, 4, 1, 2]].drop(columns="A").to_parquet(tmp_path / "past.parquet")
    frame.iloc[5:].to_parquet(tmp_path / "next.parquet")
    result = offby.compare(
        tmp_path / "next.parquet", train=tmp_path / "past.parquet", metrics="mase"
    )
    assert result.value("A", "mase") == 1
    assert result.to_dict()["columns"]["time"] == {"column": "date", "index": "time"}[place]


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "W-WED", "D"])
def test_periods_keep_their_labels(tmp_path, frequency):
    periods = pd.period_range("1969-12-20", periods=2, freq=frequency)
    pd.DataFrame(FIRST | {"shop": periods}).to_parquet(tmp_path / "a.parquet")
    text = offby.compare(tmp_path / "a.parquet", by="shop").to_csv()
    assert all(f"{str(period)[:10]}," in text for period in periods)


@pytest.mark.parametrize("read", [pl.scan_parquet, pl.read_parquet, pq.read_table])
def test_periods_in_a_frame_from_parquet(tmp_path, read):
    periods = pd.period_range("2024-01", periods=2, freq="M")
    pd.DataFrame(FIRST | {"date": periods}).to_parquet(path := tmp_path / "a.parquet")
    assert offby.compare(read(path)).to_dict()["columns"]["time"] == "date"
