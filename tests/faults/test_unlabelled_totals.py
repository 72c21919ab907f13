"""Totals that only their arithmetic reveals are rejected, and ordinary rows are not."""

import numpy as np
import polars as pl
import pytest
from faults.ways_in import WAYS, rows_and_mae

import offby
from offby.files.totals.blocks import find_unlabelled_total

NORTH = [("North", 510, 540), ("Q1", 210, 250), ("Q2", 300, 290)]
SOUTH = [("South", 420, 390), ("Q1", 170, 140), ("Q2", 250, 250)]


def create_frame(rows):
    return pl.DataFrame(rows, ["item", "actual", "A"], orient="row")


@pytest.mark.parametrize("input_type", WAYS)
def test_pivot_without_grand_total_is_rejected(tmp_path, input_type):
    with pytest.raises(offby.InputError, match=r"(line|row) [12] adds up the rows below it"):
        offby.compare(WAYS[input_type](create_frame(NORTH + SOUTH), tmp_path))


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param((NORTH + SOUTH)[::-1], id="subtotals below"),
        pytest.param([("2023", 930, 930), *NORTH, *SOUTH, ("2024", 510, 540), *NORTH], id="nested"),
        pytest.param([*NORTH, ("East", 44, 41), ("Q1", 44, 41), *SOUTH], id="single member"),
        pytest.param([*NORTH, ("Q3", None, None), *SOUTH], id="empty row"),
        pytest.param([("a", 12, 15), ("b", 31, 27), ("c", 9, 14), ("World", 52, 56)], id="last"),
        pytest.param([("World", 52, 56), ("a", 12, 15), ("b", 31, 27), ("c", 9, 14)], id="first"),
        pytest.param(
            [("a", 120.3, 99.1), ("b", 310.4, 270.4), ("c", 90.4, 140.2), ("d", 521.2, 509.7)],
            id="rounded",
        ),
    ],
)
def test_other_arrangements_are_rejected(rows):
    with pytest.raises(offby.InputError, match="adds up the rows"):
        offby.compare(create_frame(rows))


def test_small_total_without_a_label_column_is_rejected():
    with pytest.raises(offby.InputError, match="row 5 adds up the rows above it"):
        offby.compare({"actual": [6, 2, 4, 3, 15], "A": [5, 4, 7, 3, 19]})


def test_pivot_longer_than_the_sample_is_rejected():
    members = np.random.default_rng(0).integers(10, 99, (400, 6, 2))
    rows = np.concatenate([members.sum(axis=1, keepdims=True), members], axis=1).reshape(-1, 2)
    with pytest.raises(offby.InputError, match="row 1 adds up the rows below it"):
        offby.compare({"actual": rows[:, 0], "A": rows[:, 1]})


def test_hierarchy_is_scored_if_its_labels_are_segments():
    assert rows_and_mae(create_frame(NORTH + SOUTH), by="item") == (6, 140 / 6)


@pytest.mark.parametrize("row_count", [4, 6, 20])
def test_ordinary_rows_are_rarely_taken_for_totals(row_count):
    rng = np.random.default_rng(row_count)
    actual = rng.poisson(3, (300, row_count))
    tables = np.stack([actual, actual + rng.integers(-1, 2, actual.shape)], axis=2).astype(float)
    assert sum(find_unlabelled_total(table, True) is not None for table in tables) <= 1


@pytest.mark.parametrize("repeat_count", [1, 2, 3, 4])
def test_nearly_equal_neighbours_are_no_totals(repeat_count):
    slow_series = 1000.0 + np.arange(121) // 5
    rows = np.column_stack([slow_series[1:], slow_series[:-1]]).repeat(repeat_count, axis=0)
    assert find_unlabelled_total(rows, True) is None


@pytest.mark.parametrize("input_type", ["Polars", "CSV", "stream", "Dask"])
def test_last_row_of_a_long_table_is_rejected(tmp_path, input_type):
    rows = [(f"town {index}", 10 + index % 7, 11 + index % 5) for index in range(2500)]
    total = ("Yhteensä", sum(row[1] for row in rows), sum(row[2] for row in rows))
    with pytest.raises(offby.InputError, match="is the sum of the rows above it"):
        offby.compare(WAYS[input_type](create_frame([*rows, total]), tmp_path))
