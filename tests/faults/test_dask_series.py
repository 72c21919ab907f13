"""Dask Series are paired as the pandas Series that they compute to."""

import numpy as np
import pandas as pd
import pytest

import offby

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

VALUES = pd.Series([4.0, 9.0, 16.0, 30.0])
LABELS = pd.Series([0, 0, 1, 1])


def to_dask(series):
    return dd.from_pandas(series, npartitions=2, sort=False)


@pytest.mark.parametrize(
    ("series", "compute_score", "expected"),
    [
        (VALUES, offby.mae, 0),
        (VALUES, lambda y, other: offby.mae(y, y + 2, sample_weight=other), 2),
        (VALUES, lambda y, other: offby.mae(y.to_frame(), other.to_frame()), 0),
        (VALUES, lambda y, other: offby.wis(y, {0.1: other, 0.5: other, 0.9: other}), 0),
        (VALUES, lambda y, other: offby.compare(y, {"A": other}).value("A", "mae"), 0),
        (VALUES, lambda y, w: offby.compare(VALUES, {"A": y + 2}, weight=w).value("A", "mae"), 2),
        (VALUES, lambda y, other: offby.compare({"y": y, "A": other}).value("A", "mae"), 0),
        (LABELS, offby.accuracy, 1),
        (LABELS, lambda y, other: offby.confusion(y, other).accuracy, 1),
    ],
)
def test_indexes_must_agree(series, compute_score, expected):
    assert compute_score(to_dask(series), to_dask(series)) == expected
    with pytest.raises(offby.InputError, match="different pandas indexes"):
        compute_score(to_dask(series), to_dask(series[::-1]))


def test_series_is_matched_on_the_index_that_id_names():
    frame = pd.DataFrame({"y": VALUES}).rename_axis("case")
    predicted = to_dask((frame["y"] + 1).rename("A")[::-1])
    assert offby.compare(frame, {"A": predicted}, id="case").value("A", "mae") == 1


def test_series_is_computed_once():
    calls = []

    def load_partition(index):
        calls.append(index)
        return VALUES

    series = dd.from_map(load_partition, [0], meta=VALUES[:0])
    with dask.config.set(scheduler="sync"):  # another test's cluster would record calls elsewhere
        assert offby.mae(series, VALUES + 3) == 3
    assert calls == [0]


def test_history_is_sorted_by_its_time_index():
    history = pd.Series([1.0, 2, 3, 4], pd.date_range("2024", periods=4)).iloc[[2, 0, 3, 1]]
    assert offby.mase([5, 6], [7, 8], y_train=to_dask(history)) == 2
    result = offby.compare(
        np.array([5.5, 6]), {"A": [7.5, 8]}, train=to_dask(history), metrics="mase"
    )
    assert result.value("A", "mase") == 2
