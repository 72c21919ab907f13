"""The bins against counts taken straight from the rows."""

import pickle
from functools import reduce

import numpy as np
import pytest

from offby.batch import Batch, Roles
from offby.comparison.charts.binning import bins_of
from offby.engine.rows import all_rows

ROWS = 5000
SHAPES = {
    "around zero": lambda r: r.normal(size=ROWS),
    "heavy tail": lambda r: r.standard_cauchy(ROWS),
    "claims": lambda r: (r.random(ROWS) < 0.05) * r.lognormal(6, 2, ROWS),
    "narrow": lambda r: r.normal(1000, 5, ROWS),
    "negative": lambda r: -r.lognormal(size=ROWS),
    "constant": lambda r: np.full(ROWS, 7.0),
    "zeros": lambda r: np.zeros(ROWS),
    "counts": lambda r: r.poisson(3, ROWS).astype(np.uint8),
    "huge": lambda r: r.normal(size=ROWS) * 1e300,
    "tiny": lambda r: r.normal(size=ROWS) * 1e-300,
}


def binned(y, p, w):
    return bins_of(
        all_rows(Batch(y, [{"value": p}], lambda row, column: "", w), Roles("y", ("A",)))
    )


@pytest.fixture(params=SHAPES)
def rows(request):
    """Whole weights add up exactly, in any order."""
    random, shape = np.random.default_rng(1), SHAPES[request.param]
    return np.sort(shape(random)), shape(random), random.integers(1, 9, ROWS)


def test_shares_missed_are_exact_at_every_bin_edge(rows):
    y, p, w = rows
    sizes, shares = binned(y, p, w).misses(0).exceeding()
    errors = np.abs(y.astype(float) - p)
    assert shares.tolist() == [w[errors > size].sum() / w.sum() for size in sizes]


@pytest.mark.parametrize("kind", ["even", "logarithmic"])
def test_cells_hold_the_weight_that_numpy_finds_there(rows, kind):
    y, p, w = rows
    grid = getattr(binned(y, p, w).models[0], kind)
    edges = grid.scale.edges
    if kind == "logarithmic":  # cells below 0 mirror those above, so they are closed on the right
        edges = np.where(edges < 0, np.nextafter(edges, 0), edges)
    expected = np.histogram2d(y, p, [edges, edges], weights=w)[0]
    found = np.histogram2d(grid.actual, grid.predicted, [edges, edges], weights=grid.weights)[0]
    assert expected.sum() == w.sum()
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 1, 0, 2)])
def test_merged_equals_sequential(rows, order):
    pieces = list(zip(*(np.split(column, [1, 40, 3000]) for column in rows), strict=True))
    parts = [pickle.loads(pickle.dumps(binned(*pieces[at]))) for at in order]
    merged, whole = reduce(lambda a, b: a.merged(b), parts), binned(*rows)
    assert merged.rows is None
    for name, expected in vars(whole.models[0]).items():
        np.testing.assert_equal(vars(getattr(merged.models[0], name)), vars(expected))


def test_a_few_rows_give_exact_steps():
    first = binned(np.array([1.0, 2]), np.array([1.0, 2.5]), None)
    both = first.merged(binned(np.array([3.0, 4]), np.array([3.5, 7]), None))
    sizes, shares = both.misses(0).exceeding()
    steps = [(0, 0.75), (0.5, 0.75), (0.5, 0.25), (3, 0.25), (3, 0)]
    assert list(zip(sizes, shares, strict=True)) == steps


def test_a_million_rows_stay_small_and_keep_a_narrow_range_apart():
    y, p = np.random.default_rng(2).normal(1000, 5, (2, 10**6))
    bins = binned(y, p, None)
    assert len(pickle.dumps(bins)) < 400_000
    assert np.diff(bins.models[0].even.scale.edges).max() <= 0.5
