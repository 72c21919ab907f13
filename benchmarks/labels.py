"""Confusion matrices."""

import numpy as np
import polars as pl
from sklearn.metrics import confusion_matrix

import offby
from benchmarks.harness import Case, on_polars

CLASSES = 5


def cases():
    rng = np.random.default_rng(0)
    y = rng.integers(CLASSES, size=10**7)
    p = np.where(rng.random(len(y)) < 0.7, y, rng.integers(CLASSES, size=len(y)))

    def ours(y, p):
        return lambda: offby.confusion(y, p).matrix

    yield Case(
        "10⁷ integer labels", ours(y, p), {"`np.bincount`": lambda: np.bincount(y * CLASSES + p)}
    )
    few = y[:1009], p[:1009]
    yield Case("1,009 integer labels", ours(*few), {"scikit-learn": lambda: confusion_matrix(*few)})
    names = pl.Series([f"class {code}" for code in range(CLASSES)])
    frame = pl.DataFrame({"y": names.gather(y), "p": names.gather(p)})
    query = frame.lazy().group_by("y", "p").len().sort("y", "p")
    yield Case(
        "10⁷ text labels", ours(*frame), on_polars(lambda: query, lambda result: result["len"]), 0.8
    )
