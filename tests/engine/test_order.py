import numpy as np
import pytest

import offby
from offby.engine.order.ladders import count_rungs, keys_of
from offby.engine.order.sorting import searcher_of

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "edges",
    [RNG.normal(size=300), RNG.lognormal(0, 9, 300), [2.0], [-1e308, 1e308], [0, 1e-310], [1, 2]],
)
def test_the_grid_agrees_with_a_search(edges):
    edges = np.sort(np.array(edges, float))
    near = [np.nextafter(edges, side) for side in (-np.inf, np.inf)]
    values = np.concatenate([edges, *near, RNG.normal(size=9999), [-1.7e308, 1.7e308]])
    with np.errstate(over="ignore"):
        assert np.array_equal(searcher_of(edges)(values), np.searchsorted(edges, values))


@pytest.mark.parametrize("shift", [1, 38, 45, 55])
def test_counted_rungs(shift):
    scores = np.append(RNG.normal(size=20_000), [0, 0, 0.5, 1, 1e300, -1e-300])
    y, w = RNG.integers(0, 9, (2, len(scores))) + 1.0
    keys, rung = np.unique(keys_of(scores) >> shift, return_inverse=True)
    ladder = count_rungs(y, scores, w, shift)
    assert np.array_equal(ladder.key, keys)
    assert np.array_equal(ladder.weight, np.bincount(rung, w))
    assert np.array_equal(ladder.outcome, np.bincount(rung, y * w))


@pytest.mark.parametrize(("bad", "message"), [(np.nan, "has no value"), (-np.inf, "is -inf")])
def test_a_long_median_refuses_what_a_short_one_does(bad, message):
    y, p = RNG.normal(size=(2, 300_001))
    assert offby.medae(y, p) == np.median(np.abs(y - p))
    p[299_999] = bad
    with pytest.raises(offby.InputError, match=f"y_pred, row 300000 {message}"):
        offby.medae(y, p)
    if np.isnan(bad):
        assert offby.medae(y, p, missing="drop") == np.nanmedian(np.abs(y - p))


def test_a_long_median_outlives_an_error_that_overflows():
    y = np.arange(300_000.0)
    p = y + 1
    y[0], p[0] = 1e308, -1e308
    assert offby.medae(y, p) == 1
