import datetime
import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import offby

HOLDERS = {
    "list": list,
    "numpy": np.array,
    "objects": lambda values: np.array(values, object),
    "column": lambda values: np.array(values)[:, None],
    "strided": lambda values: np.repeat(values, 2)[::2],
    "pandas": pd.Series,
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "pandas category": pd.Categorical,
    "polars": pl.Series,
    "arrow": pa.array,
}
KINDS = {
    "integers": [-3, 2, 10],
    "sparse integers": [-(2**62), 7, 2**62 + 1],
    "floats": [2.0, 10.0, 70000.0],
    "text": ["ant", "bee", "é long name for a class"],
    "booleans": [False, True],
}


def counted(y, p, labels):
    pairs = Counter(zip(y, p, strict=True))
    return [[pairs[actual, predicted] for predicted in labels] for actual in labels]


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize("labels", KINDS.values(), ids=KINDS)
def test_every_kind_of_label_in_every_holder(labels, hold):
    rng = np.random.default_rng(0)
    y, p = ([labels[at] for at in rng.integers(0, len(labels) - 1, 5000)] for _ in "yp")
    y[4001] = p[4999] = labels[-1]  # in no sample
    result = offby.confusion(hold(y), hold(p))
    assert result.labels == labels
    assert isinstance(result.labels[0], bool) == isinstance(labels[0], bool)
    assert result.matrix.tolist() == counted(y, p, labels)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i4", "u8", "f2", "f4", "S3", "T"])
def test_numpy_dtypes(dtype):
    y = np.array([0, 127, 127, 5] * 4000).astype(dtype)
    result = offby.confusion(y, np.array([0, 127, 0, 5] * 4000))
    assert result.labels == [0, 5, 127]
    assert result.matrix.tolist() == [[4000, 0, 0], [0, 4000, 0], [4000, 0, 4000]]


@pytest.mark.parametrize(
    ("y", "p", "labels"),
    [
        ([1, 2, 10], [1.0, 2.0, 10.0], [1, 2, 10]),
        ([1, 2, 10], ["1", "2.0", " 10"], [1, 2, 10]),
        (["1", "2", "10"], ["1", "2", "10"], ["1", "10", "2"]),
        ([0, 1], [False, True], [0, 1]),
        ([False, True], [0, 1], [0, 1]),
        ([False, True], ["FALSE", "true"], [False, True]),
        ([1, "other", 10, 2], ["1", "other", 10.0, 2], ["1", "2", "10", "other"]),
        (["caf\u00e9", "tea"], ["cafe\u0301", "tea "], ["caf\u00e9", "tea"]),
        (["NA", "None"], ["NA", "None"], ["NA", "None"]),
        ([2**70, 2**70 + 1], [2**70, 2**70 + 1], [2**70, 2**70 + 1]),
        (pd.DataFrame({"kind": ["b", "a"]}), ["b", "a"], ["a", "b"]),
        (np.array([0.0, -0.0]), [0, 0], [0]),
        ([datetime.date(2020, 1, 2)], pl.Series([datetime.date(2020, 1, 2)]), ["2020-01-02"]),
    ],
)
def test_spellings_of_one_label(y, p, labels):
    result = offby.confusion(y, p)
    assert repr(result.labels) == repr(labels)
    assert result.accuracy == 1


@pytest.mark.parametrize(
    "y",
    [
        [1, None, 2],
        [1, math.nan, 2],
        np.array([1, np.nan, 2]),
        np.ma.array([1, 5, 2], mask=[0, 1, 0]),
        pd.Series([1, None, 2], dtype="Int64"),
        pd.Series(["1", pd.NA, "2"], dtype=object),
        pd.Series(["1", None, "2"]),
        pd.Categorical([1, None, 2]),
        pl.Series([1, None, 2]),
        pl.Series(["1", None, "2"], dtype=pl.Categorical),
        pl.Series(["1", None, "2"], dtype=pl.Enum(["1", "2"])),
        ["1", "", "2"],
    ],
)
def test_missing_labels(y):
    result = offby.confusion(y, [1, 3, 2])
    assert (result.labels, result.accuracy) == ([1, 2], 1)
    assert result.findings[0].details == {"rows": 1, "no_actual": 1, "lacking": {}}


def test_many_nan_objects_are_not_many_classes():
    y = ["a", *(float("nan") for _ in range(5000))]
    assert offby.confusion(y, ["a"] * 5001).matrix.tolist() == [[1]]


ORDER = ["low", "mid", "high"]
ARROW = pa.DictionaryArray.from_arrays([2, 0], ORDER)


@pytest.mark.parametrize(
    ("y", "frame"),
    [
        (pd.Series(pd.Categorical(["high", "low"], ORDER)), pd.DataFrame),
        (pl.Series(["high", "low"], dtype=pl.Enum(ORDER)), pl.DataFrame),
        (pl.Series(["high", "low"], dtype=pl.Enum(ORDER)), pl.LazyFrame),
        (ARROW, pa.table),
        (pa.chunked_array([ARROW]), pa.table),
    ],
)
def test_declared_order(y, frame):
    p = ["high", "extra"]
    for result in (offby.confusion(y, p), offby.confusion(frame({"y": y, "pred": p}))):
        assert result.labels == [*ORDER, "extra"]
        assert result.matrix[0, 3] == result.matrix[2, 2] == 1


def test_declared_numbers_keep_their_order_and_may_be_fractions():
    y = pd.Categorical([1, 0.5], [2, 1, 0.5])
    assert offby.confusion(pd.DataFrame({"y": y, "p": y})).labels == [2, 1, 0.5]


def test_listing_the_labels_settles_every_doubt():
    assert offby.confusion(np.float32([0.1, 1]), [0.1, 1], labels=[1, 0.1]).accuracy == 1
    assert offby.confusion(["a"], ["A"], labels=["a", "A"]).accuracy == 0
    assert offby.confusion([1], ["x"], labels=[1, "x"]).accuracy == 0
    assert repr(offby.confusion([0, 1], [0, 1], labels=[True, False]).labels) == "[True, False]"


def test_doubtful_labels_are_named():
    for odd in ("A", "a.", "ａ"):
        result = offby.confusion(["a", odd, "b"], ["a", "a", "b"])
        assert result.findings[0].details == {"labels": [sorted([odd, "a"])]}
    assert offby.confusion(["yes", "no"], ["Y", "N"]).findings[0].kind == "no_shared_labels"


NOISE = np.random.default_rng(0).random(100_000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0, 0.73]), r"row 2 of 'model'.*0\.73.*such as brier"),
        ((NOISE, NOISE), "row 1 of 'actual'.*continuous"),
        ((pl.Series(NOISE), NOISE > 0.5), "row 1 of 'actual'.*continuous"),
        (([0, 1], [0, math.inf]), "Infinity is no class"),
        ((np.arange(100_000), np.arange(100_000)), "'actual' has more than 2,000 different"),
        ((pl.Series(NOISE).cast(pl.String), ["a"] * len(NOISE)), "more than 2,000"),
        ((np.arange(2001), np.arange(2001)), "more than 2,000"),
        (([0, 1], ["no", "yes"]), "different kinds.*0 and 1.*'no' and 'yes'"),
        ((["Cat", "dog"], ["cat", "dog"]), "'Cat' where 'model' has 'cat'"),
        (([0, 1, 2], [0, 1, 1], [0, 1]), "row 3 of 'actual'.* is 2, which is not among"),
        (([0, 5, 2], [0, 1, 1], [0, 1], [1, 0, 1]), "row 3 of 'actual'"),
        (([0], [0], [0, 0.0]), "repeats"),
        (([0], [0], [0, None]), "is empty"),
        (([0], [0], []), "must list 1 to"),
        (([0], [0], "01"), "must be a list"),
        (([0], [0], np.eye(2)), "must be a list"),
        (([0, 1], [0, 1], None, [2, -1]), "row 2 of 'weight'.*at least 0"),
        (([0, 1], [0, 1], None, [1, math.nan]), "has no value"),
        (([0, 1], [0, 1], None, [1, math.inf]), "is inf"),
        (([0, 1], [0, 1], None, [0, 0]), "Every weight is 0"),
        (([0, 0], [0, 0], None, [1e308, 1e308]), "more than a float holds"),
        (([0, 1], [0, 1], None, [1]), "differ in length"),
        (([0, 1], [0]), "differ in length: 2 and 1"),
        (([], []), "no rows"),
        (([None, 1], [1, None]), "No row can be scored"),
        (([0, 1], np.eye(2)), "argmax"),
        (([[0], [0, 1]], [0, 1]), "one label per row"),
        (([0, 1],), r"confusion\(y_true, y_pred\)"),
        ((3, 3), "list or an array"),
        ((pd.Series([0, 1], [5, 6]), pd.Series([0, 1], [6, 5])), "different pandas indexes"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(offby.InputError, match=message):
        offby.confusion(*arguments)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"models": [0]}, "two names"), ({"shares": "x"}, "'row'"), ({"id": "id"}, "not a table")],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(offby.InputError, match=message):
        offby.confusion([0], [0], **keywords)
