"""Dask's own ways, and the shared code's rarer paths, which are cheapest to reach here."""

import os
import re

import numpy as np
import polars as pl
import pytest

import offby
from offby.settings import thread_limit

from .backtest import assert_same, backtest

FRAME = backtest().drop("day").to_pandas()


@pytest.fixture
def dd(client):
    import dask.dataframe

    return dask.dataframe


def test_many_partitions_merge_as_a_tree(dd):
    keywords = {"by": "region", "cluster": "shop", "average": "groups", "metrics": ["mae", "r2"]}
    result = offby.compare(dd.from_pandas(FRAME, npartitions=70), **keywords)
    assert_same(result, offby.compare(FRAME, **keywords))


def test_only_the_needed_columns_are_read_from_parquet(dd, tmp_path):
    import pyarrow.parquet as pq

    FRAME[:3000].to_parquet(tmp_path / "0.parquet")
    FRAME[3000:].to_parquet(path := tmp_path / "1.parquet")
    unused = pq.read_metadata(path).row_group(0).column(list(FRAME).index("weight"))
    with path.open("r+b") as file:
        file.seek(unused.dictionary_page_offset)
        file.write(b"\xff" * unused.total_compressed_size)
    frame = dd.read_parquet(tmp_path)
    assert_same(offby.compare(frame, metrics="mae"), offby.compare(FRAME, metrics="mae"))
    with pytest.raises(OSError):
        offby.compare(frame, weight="weight")


def test_an_index_and_categories_play_their_parts(dd):
    import pandas as pd

    frame = FRAME.set_index(pd.date_range("2024-01-01", periods=len(FRAME), freq="h"))
    expected = offby.compare(frame, by="region", metrics="mae")
    spread = dd.from_pandas(frame, npartitions=3).astype({"region": "category"})
    assert_same(offby.compare(spread, by="region", metrics="mae"), expected)
    ordered = FRAME.astype({"region": pd.CategoricalDtype(["south", "north", "island", "east"])})
    ordered = ordered.rename_axis("id").rename(columns={"A": 1})
    expected = offby.compare(ordered, by="region", metrics="mae")
    result = offby.compare(dd.from_pandas(ordered, npartitions=3), by="region", metrics="mae")
    assert_same(result, expected)


def test_confusion_keeps_declared_classes(dd):
    import pandas as pd

    frame = pd.DataFrame({"y": [3, 1, 1, 3], "guess": [3, 1, 3, 3]})
    frame = frame.astype(pd.CategoricalDtype([3, 2, 1]))
    result = offby.confusion(dd.from_pandas(frame, npartitions=2), frame.columns[1:])
    assert_same(result, offby.confusion(frame, frame.columns[1:]))
    assert result.labels == [3, 2, 1]


def test_charts_from_a_second_pass_are_those_in_memory(dd):
    result = offby.compare(dd.from_pandas(FRAME, npartitions=5), metrics="mae")
    drawn, expected = (
        re.findall(r'<path d="(.*?)"', each.to_html(), re.DOTALL)
        for each in (result, offby.compare(FRAME, metrics="mae"))
    )
    assert drawn and drawn == expected


def test_named_ids_are_checked(dd):
    frame = FRAME.assign(case=np.arange(len(FRAME)))
    result = offby.compare(dd.from_pandas(frame, npartitions=4), id="case", metrics="mae")
    assert_same(result, offby.compare(frame, id="case", metrics="mae"))
    frame.loc[3005, "case"] = 3001
    with pytest.raises(offby.InputError, match=r"repeated id: case=3001.*partition 3, row 6"):
        offby.compare(dd.from_pandas(frame, npartitions=4), id="case")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "3.5", "oops"], "partition 1, row 2, column 'A': 'oops' is not a number"),
        (["1.5", "2.5", "3,5", "4,5"], "another format from partition 1 on"),
    ],
)
def test_numbers_held_as_text_are_held_to_one_format(dd, cells, message):
    frame = pl.DataFrame({"y": [1, 2, 3, 4], "A": cells}).to_pandas()
    with pytest.raises(offby.InputError, match=message):
        offby.compare(dd.from_pandas(frame, npartitions=2), ["A"])


def test_a_frame_without_rows_is_refused(dd):
    frame = dd.from_pandas(FRAME, npartitions=3)
    with pytest.raises(offby.InputError, match="no rows"):
        offby.compare(frame[frame.y < -1e9], ["A"])


def test_a_segment_named_total_at_the_end_of_a_partition_counts(dd):
    frame = pl.DataFrame({"kind": ["a", "b", "Total", "c"], "y": [1, 2, 4, 4], "A": [2, 2, 3, 4]})
    result = offby.compare(dd.from_pandas(frame.to_pandas(), chunksize=3), by="kind")
    assert result.to_dict()["rows"]["used"] == 4


def test_tasks_keep_to_one_thread_and_give_the_limit_back(dd):
    import dask

    before = thread_limit()
    metrics = {"threads": lambda y, p: np.full(len(y), thread_limit())}
    with dask.config.set(scheduler="threads"):
        result = offby.compare(dd.from_pandas(FRAME, npartitions=4), metrics=metrics)
    assert (result.value("A", "threads"), thread_limit()) == (1, before)


def test_a_worker_lost_midway_loses_and_repeats_nothing(dd, tmp_path):
    marker, last = tmp_path / "died", FRAME["y"].iloc[2500]

    def absolute(y, p):
        """Ends its process in the middle of a fold, once, with earlier tallies still in it."""
        if last in y and not marker.exists():
            marker.touch()
            os._exit(1)
        return np.abs(y - p)

    result = offby.compare(dd.from_pandas(FRAME, npartitions=20), metrics=absolute, by="region")
    assert marker.exists()
    assert_same(result, offby.compare(FRAME, metrics=absolute, by="region"))
