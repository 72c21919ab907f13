"""The segments of many columns, summed together, against Polars' group-by on each."""

import numpy as np
import polars as pl
import pytest

from offby.batch import VALUE, Batch, Roles
from offby.engine.moments.layout import layout_for
from offby.engine.moments.margins import segments_of_each
from offby.engine.moments.targets import TIED_ROW
from offby.engine.rows import all_rows
from offby.keys.codes import encode_integers
from offby.metrics.catalogue import MAE
from offby.metrics.terms import ABSOLUTE_ERROR


@pytest.mark.parametrize("mode", ["never", "always"])
@pytest.mark.parametrize("weighted", [False, True])
def test_sums_and_worst_rows(mode, weighted, configure):
    configure(compile=mode)
    rng, length = np.random.default_rng(0), 300_007
    y, a, b = rng.integers(0, 3000, (3, length)).astype(float)  # so that worst rows tie
    w = rng.integers(1, 4, length).astype(float) if weighted else None
    keys = [rng.integers(size, size=length) for size in (8, 1, 3, 40, 300, 2, 5000, 7)]
    keys[2] = np.where(keys[0] == 0, 0, keys[2])  # some combinations have no row
    batch = Batch(y, [{VALUE: a}, {VALUE: b}], str, w)
    rows = all_rows(batch, Roles("y", ("a", "b")), 0, mode == "always")
    layout = layout_for((MAE,), 2, weighted, True)
    coded = [encode_integers(key) for key in keys]
    found = segments_of_each(layout, rows, [(c, pl.DataFrame({"k": c.example})) for c in coded])

    first, second = layout.columns[ABSOLUTE_ERROR]
    losses = {name: np.abs(y - p) * (w if weighted else 1) for name, p in (("a", a), ("b", b))}
    for key, own in zip(keys, found, strict=True):
        frame = pl.DataFrame(losses | {"key": key}).with_row_index("row", 1).group_by("key")
        expected = frame.agg(
            pl.col("a").sum(),
            gap=((pl.col("a") - pl.col("b")) ** 2).sum(),
            worst=pl.col("b").max(),
            row=pl.col("row").filter(pl.col("b") == pl.col("b").max()).min(),
            tie_count=(pl.col("b") == pl.col("b").max()).sum(),
        ).sort("key")
        assert own.sums[first].tolist() == expected["a"].to_list()
        assert own.sums[layout.index[first, second, first]].tolist() == expected["gap"].to_list()
        assert own.worst[1].tolist() == expected["worst"].to_list()
        worst_rows = np.where(expected["tie_count"] > 1, TIED_ROW, expected["row"].cast(int))
        assert own.worst_rows[1].tolist() == worst_rows.tolist()
