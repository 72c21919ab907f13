"""One duplicate row is found at any size, in every kind of input."""

import numpy as np
import polars as pl
import pytest
from faults.ways_in import WAYS, rows_and_mae

import offby
from offby.distributed import duplicates
from offby.files import flow
from offby.inputs import hash_store
from offby.layouts import repeats
from offby.layouts.unique_key import KeyRows, UniqueKey

ROW_COUNT = 3000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(hash_store, "MAX_BUFFERED_HASHES", 500)
    monkeypatch.setattr(duplicates, "MAX_TALLY_HASHES", 500)
    monkeypatch.setattr(repeats, "_SLICE_ROWS", 200)
    monkeypatch.setattr(repeats, "_MAX_BUFFERED_KEY_BYTES", 1000)
    monkeypatch.setattr(flow, "CHUNK_ROWS", 2000)


def create_table(key_type):
    index = np.arange(ROW_COUNT)
    y = np.random.default_rng(0).integers(10, 10**6, ROW_COUNT)
    keys = {
        "series": {"unique_id": index // 50, "ds": index % 50},
        "sorted id": {"order_id": index},
        "text id": {"order_id": [f"n{row * 7 % ROW_COUNT}" for row in index]},
    }
    return pl.DataFrame(keys[key_type] | {"y": y, "A": y + 1})


@pytest.mark.parametrize("input_type", ["Polars", "CSV", "Parquet", "stream", "Dask"])
@pytest.mark.parametrize(
    ("key_type", "options", "noun"),
    [
        ("series", {}, "observation"),
        ("sorted id", {"id": "order_id"}, "id"),
        ("text id", {"id": "order_id"}, "id"),
        ("sorted id", {}, "row"),
        ("text id", {}, "row"),
    ],
)
def test_single_duplicate_is_rejected(tmp_path, input_type, key_type, options, noun):
    frame = create_table(key_type)
    assert rows_and_mae(WAYS[input_type](frame, tmp_path), **options) == (ROW_COUNT, 1)
    data = WAYS[input_type](pl.concat([frame, frame[6]]), tmp_path)
    with pytest.raises(offby.InputError, match=rf"has 1 repeated {noun}: .* rows 7 and 3,001"):
        offby.compare(data, **options)


@pytest.mark.parametrize("input_type", ["Polars", "stream", "Dask"])
def test_inferred_id_with_different_values_is_a_cluster(tmp_path, input_type):
    frame = create_table("text id")
    second_visit = frame[3].with_columns(pl.col("y", "A") + 5)
    data = WAYS[input_type](pl.concat([frame, second_visit, frame[6]]), tmp_path)
    assert rows_and_mae(data) == (ROW_COUNT + 2, 1)


def test_copies_are_scored_if_the_id_is_named_as_the_cluster():
    table = {"id": [5, 8, 8, 9], "y": [2.5, 4.5, 4.5, 7.5], "A": [3.5, 7.5, 7.5, 8.5]}
    with pytest.raises(offby.InputError, match=r"would count twice.*cluster='id'"):
        offby.compare(table)
    assert rows_and_mae(table, cluster="id") == (4, 2)


def test_equal_labels_of_one_patient_are_no_copies():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"patient_id": range(50), "y": rng.integers(0, 2, 50)})
    frame = frame.with_columns(predicted="y")
    assert offby.confusion(pl.concat([frame, frame[:2]])).accuracy == 1


def test_rows_without_an_inferred_id_are_no_copies():
    assert rows_and_mae({"id": [1, None, None], "y": [5, 7, 7], "A": [6, 8, 8]}) == (3, 1)


def test_keys_that_only_share_a_hash_are_distinct():
    candidates = [KeyRows(pl.DataFrame({"id": ["a", "b"]}), np.array([1, 2]))]
    assert UniqueKey("named id", ("id",)).validate_candidates(None, candidates) is None


@pytest.mark.parametrize("hash_count", [0, 400, 20_000])
def test_hash_store_matches_numpy(hash_count):
    rng = np.random.default_rng(hash_count)
    extremes = np.array([0, 2**64 - 1] * 2, np.uint64)
    population = rng.integers(0, 2**64, 20 * hash_count + 1, np.uint64)
    hashes = rng.permutation(np.append(rng.choice(population, hash_count), extremes))
    values, counts = np.unique(hashes, return_counts=True)
    with hash_store.HashStore() as store:
        for part in np.array_split(hashes, 170):
            store.add_hashes(part)
        np.testing.assert_array_equal(store.find_repeated(), values[counts > 1])
