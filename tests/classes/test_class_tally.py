import pickle

import numpy as np
import polars as pl
import pytest

import offby
from offby import settings
from offby.classes.measures import build_record
from offby.engine.labels.counts import ConfusionCounts
from offby.engine.labels.screen import LabelScreen
from offby.engine.tally import Job, fold
from offby.files.opening import open_table
from offby.inputs.request import Request
from offby.layouts.opening import open_source
from offby.layouts.wide import read_wide_batches

FRAME = pl.DataFrame(
    {
        "y": ["b", "b", "a", None, "c", "a", "a"],
        "A": ["b", "a", "a", "a", "c", "d", "a"],
        "B": ["b", "b", None, "a", "a", "a", "a"],
        "w": [1.0, 2, 3, 4, 5, 6, 0],
    }
)


def tally_of(job, partition):
    return pickle.loads(
        pickle.dumps(fold(job, read_wide_batches(open_table(partition), job.roles)))
    )


@pytest.mark.parametrize("cut", range(8))
def test_partitions_merge_by_label_in_either_order(cut):
    source = open_source(FRAME, Request(models=["A", "B"], weight="w", kind="label"))
    job = Job(source.roles, LabelScreen(None, source.classes), (ConfusionCounts.from_rows,))
    parts = FRAME[:cut], FRAME[cut:]
    for first, second in (parts, parts[::-1]):
        merged = tally_of(job, first).merged(tally_of(job, second))
        record = build_record(merged, source, is_listed=False)
        assert record.labels == ["a", "b", "c", "d"]
        assert record.models[0].matrix[:3].tolist() == [[0, 0, 0, 6], [2, 1, 0, 0], [0, 0, 5, 0]]
        assert (record.rows.read, record.rows.used, record.rows.dropped) == (7, 4, 2)


@pytest.mark.parametrize("weighted", [False, True])
def test_every_path_gives_the_same_bits(monkeypatch, weighted):
    rng = np.random.default_rng(1)
    y, p = rng.integers(0, 4, (2, 400_000))
    y[300_001], p[7] = 9, -2  # outside the range that a sample shows
    w = rng.random(len(y)) if weighted else None
    matrices = []
    for compile_, threads in (("never", "1"), ("never", "3"), ("always", "3")):
        monkeypatch.setattr(settings, "_chosen", {"compile": compile_, "threads": threads})
        matrices.append(offby.confusion(y, p, range(-2, 10), w).matrix)
    assert all(np.array_equal(matrix, matrices[0]) for matrix in matrices)
    by_hand = np.bincount((y + 2) * 12 + p + 2, w, 144).reshape(12, 12)
    np.testing.assert_allclose(matrices[0], by_hand, rtol=1e-12)


@pytest.mark.parametrize("hold", [np.asarray, pl.Series])
def test_sorted_text_across_many_pieces(hold):
    y = np.repeat(["c", "a", "b"], 100_000)
    matrix = offby.confusion(hold(y), hold(np.roll(y, 10))).matrix
    assert matrix.tolist() == [[99_990, 0, 10], [10, 99_990, 0], [0, 10, 99_990]]


def test_too_many_cells(monkeypatch):
    monkeypatch.setattr("offby.engine.labels.counts.MAX_CELLS", 7)
    with pytest.raises(offby.InputError, match="2 models with 2 classes need more than 7 cells"):
        offby.confusion([0, 1], {"A": [0, 1], "B": [0, 1]})
