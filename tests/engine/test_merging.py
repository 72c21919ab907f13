"""However the rows arrive, and whichever loop adds them, a comparison is the same."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from nearly import assert_nearly

import offby

METRICS = "mae,rmse,r2,mean_error,correlation,explained_variance,wape,max_error,medae,gini"
PARTS = ("scores", "differences", "verdicts")

SETTINGS = [
    {},
    {"weight": "w"},
    {"by": "shop"},
    {"by": ["shop", "odd"], "weight": "w", "cluster": "item"},
    {"by": "shop", "time": "day", "cluster": "item"},
    {"by": "shop", "time": "day", "average": "groups"},
    {"by": "shop", "interval": "bootstrap", "resamples": 99, "cluster": "item"},
]


def table(length=3000):
    generator = np.random.default_rng(3)
    shop = np.sort(generator.integers(0, 5, length))
    y = 10.0 ** (2 * shop) + generator.normal(0, 1, length)  # far apart, to strain the pivots
    columns = {
        "shop": pl.Series([None, "10", "9", "b", "a"]).gather(shop),
        "odd": np.arange(length) % 2 == 1,
        "item": generator.integers(0, 40, length) * 10**12,
        "day": generator.integers(0, 60, length),
        "w": generator.exponential(size=length) * (generator.random(length) > 0.02),
        "y": y,
    }
    for model in "ABC":
        columns[model] = y + generator.standard_t(3, length)
    columns["C"][::97] = np.nan
    return pl.DataFrame(columns)


def compared(data, settings):
    defaults = {"metrics": METRICS, "time": False}
    return offby.compare(data, list("ABC"), **defaults | settings).to_dict()


def in_batches(frame, monkeypatch):
    """The frame as a stream whose batches are not gathered up."""
    from offby import pipeline

    fold = pipeline.fold

    def fold_in_pieces(job, batches, expected_rows=None):
        def pieces():
            for batch in batches:
                ends = [0, 1, 2, 700, 701, 1500, len(batch.actual)]
                for rows in map(slice, ends, ends[1:]):
                    yield type(batch)(
                        batch.actual[rows],
                        [{"value": p["value"][rows]} for p in batch.predicted],
                        batch.where,
                        None if batch.weight is None else batch.weight[rows],
                        None if batch.keys is None else batch.keys[rows],
                        rows.start + 1,
                    )

        return fold(job, pieces(), expected_rows)

    monkeypatch.setattr(pipeline, "fold", fold_in_pieces)
    return frame


@pytest.mark.parametrize(
    "settings", [*SETTINGS, {"interval": "bootstrap", "resamples": 99}], ids=str
)
def test_batches_merge_into_the_whole(settings, monkeypatch):
    # Gini ranks the rows of a source that says it is one batch, which these pieces are not.
    settings = settings | {"metrics": METRICS.removesuffix(",gini")}
    whole = compared(table(), settings)
    assert_nearly(compared(in_batches(table(), monkeypatch), settings), whole, rel=1e-7)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_shuffling_rows_changes_no_result(settings):
    shuffled = compared(table().sample(fraction=1, shuffle=True, seed=1), settings)
    whole = compared(table(), settings)
    assert_nearly([shuffled[part] for part in PARTS], [whole[part] for part in PARTS], rel=1e-7)


@pytest.mark.parametrize("settings", SETTINGS[:5], ids=str)
def test_compiled_loops_agree_with_numpy(settings, configure):
    frame, settings = table(70_000), settings | {"metrics": "mae,rmse,r2"}
    configure(compile="never")
    expected = compared(frame, settings)
    configure(compile="always")
    assert_nearly(compared(frame, settings), expected)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("kind", ["text", "sparse", "float", "categorical"])
def test_keys_keep_their_rows_across_a_large_batch(kind, threads, configure):
    configure(threads=threads)
    errors = np.random.default_rng(0).integers(1, 40, 900_000)
    errors[:300_000].sort()
    text = pl.Series(errors).cast(pl.String)
    forms = {"text": text, "sparse": errors * 10**15, "float": errors / 7}
    keys = forms.get(kind, text.cast(pl.Categorical))
    result = offby.compare(errors, {"A": 0 * errors}, by=keys, metrics="mae", interval="none")
    found = result.scores.filter(overall=False).sort("value")
    assert found.select("value", "n").rows() == list(enumerate(np.bincount(errors)))[1:]


def test_labels_that_differ_in_spacing_or_normal_form_are_one_segment():
    frame = pl.DataFrame(
        {"shop": ["caf\u00e9", " cafe\u0301", "", None], "y": 0, "A": [1, 3, 5, 7]}
    )
    scores = offby.compare(frame, "A", by="shop", metrics="mae").scores
    assert scores.select("shop", "value").rows()[1:] == [("caf\u00e9", 2), (None, 6)]


@pytest.mark.parametrize("scale", [1e-250, 0.37, 1e250])
@pytest.mark.parametrize(
    ("metrics", "rel"), [(METRICS.removesuffix(",gini"), 1e-7), ("gini", 1e-3)]
)
def test_weight_scale_changes_no_interval(scale, metrics, rel):
    # Gini's row values keep the offset of 1e8, which leaves its skewness few digits.
    settings = {"weight": "w", "by": "shop", "metrics": metrics}
    found = compared(table().with_columns(pl.col("w") * scale), settings)
    whole = compared(table(), settings)
    assert_nearly([found[part] for part in PARTS], [whole[part] for part in PARTS], rel=rel)


def test_a_stream_finds_the_deciding_rows_in_one_pass():
    frame = pa.table(
        {"y": [10, 12, 14, 16, 18], "A": [10, 12, 14, 16, 14], "B": [9, 11, 13, 15, 17]}
    )
    findings = offby.compare(frame.to_reader(max_chunksize=2)).findings
    assert [f.details["row_numbers"] for f in findings if f.kind == "few_rows_decide"] == [[5]]
