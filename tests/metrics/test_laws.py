"""Laws that hold for every entry of the catalogue."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import offby
from offby.metrics.catalogue import FAMILIES, PLAIN
from offby.metrics.choosing import find_metric

WITH_PARAMETERS = ["pinball:0.9", "huber:0.7", "d2:mae", "d2:pinball:0.3"]
WITH_PARAMETERS += [f"tweedie_deviance:{power}" for power in (-1, 1, 1.5, 2, 3)]
WITH_PARAMETERS += ["d2:tweedie_deviance:1.5"]
EVERY = [*(metric.name for metric in PLAIN), *FAMILIES, *WITH_PARAMETERS]
FROM_SUMS = [name for name in EVERY if not find_metric(name).order]
HISTORY = [1.0, 3.0, 2.5, 4.0]

seeds = st.integers(0, 2**32)


def rows(seed, length=None):
    generator = np.random.default_rng(seed)
    length = length or int(generator.integers(4, 300))
    y = generator.gamma(2, 2, length) + 0.1
    p = (y * generator.lognormal(0, 0.4, length)).round(1) + 0.1  # with ties
    return y, p, generator.integers(1, 5, length)


def scores(y, p, w=None, metrics=EVERY):
    return offby.score(y, p, metrics, sample_weight=w, y_train=HISTORY)


def same(expected):
    return pytest.approx(expected, rel=1e-10, abs=1e-12)


def test_every_entry_has_a_function():
    y, p, w = rows(1)
    for name in [*(metric.name for metric in PLAIN), *FAMILIES]:
        history = {"y_train": HISTORY} if find_metric(name).needs_history else {}
        assert getattr(offby, name)(y, p, sample_weight=w, **history) == same(scores(y, p, w)[name])


@given(seeds)
def test_row_order_changes_nothing(seed):
    y, p, w = rows(seed)
    order = np.random.default_rng(seed).permutation(len(y))
    assert scores(y[order], p[order], w[order]) == same(scores(y, p, w))


@given(seeds, st.sampled_from([1e-300, 1e-9, 0.1, 7.3, 1e300]))
def test_weight_scale_changes_nothing(seed, scale):
    y, p, w = rows(seed)
    assert scores(y, p, w * scale) == same(scores(y, p, w))
    assert scores(y, p, np.full(len(y), scale)) == same(scores(y, p))


@given(seeds)
def test_whole_weights_equal_repeated_rows(seed):
    y, p, w = rows(seed)
    assert scores(y, p, w) == same(scores(y.repeat(w), p.repeat(w)))


@given(seeds, st.sampled_from([math.nan, math.inf, -5.0, 0.0, 1e300]))
def test_a_row_of_weight_zero_does_not_count(seed, held):
    y, p, w = rows(seed)
    assert scores([held, *y], [-held, *p], [0, *w]) == same(scores(y, p, w))


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_bad_value_never_passes(name, bad):
    for column in range(3):
        given_rows = [values.astype(float) for values in rows(2, 200)]
        given_rows[column][150] = bad
        with pytest.raises(offby.InputError, match="row 151"):
            scores(*given_rows, [name])


@given(seeds)
def test_merged_equals_sequential_equals_all_at_once(seed):
    y, p, w = rows(seed)
    merged, sequential = (offby.Tally(FROM_SUMS, y_train=HISTORY) for _ in range(2))
    for part in np.array_split(np.arange(len(y)), 4):
        sequential.update(y[part], p[part], w[part])
        merged.merge(offby.Tally(FROM_SUMS, y_train=HISTORY).update(y[part], p[part], w[part]))
    assert merged.result() == same(sequential.result())
    assert merged.result() == same(scores(y, p, w, FROM_SUMS))


@pytest.mark.parametrize("seed", range(3))
def test_a_comparison_and_its_segments_equal_the_functions(seed):
    y, p, w = rows(seed, 200)
    segment = np.arange(200) ** 2 % 7
    models = {"A": p, "B": p[::-1]}
    result = offby.compare(y, models, weight=w, by={"s": segment}, metrics=EVERY, train=HISTORY)
    for entry in result.to_dict()["scores"]:
        own = segment == entry["group"]["s"] if entry["group"] else slice(None)
        name, metric = entry["metric"], find_metric(entry["metric"])
        assert entry["value"] == same(
            scores(y[own], models[entry["model"]][own], w[own], name)[name]
        )
        if metric.smooth:
            assert metric.low <= entry["low"] <= entry["value"] <= entry["high"] <= metric.high


@given(seeds)
def test_perfect_predictions_score_best(seed):
    y, p, w = rows(seed)
    for (name, perfect), other in zip(
        scores(y, y, w).items(), scores(y, p, w).values(), strict=True
    ):
        metric = find_metric(name)
        best = {"lowest": 0, "highest": 1}.get(metric.best, metric.best)
        assert perfect == same(best)
        assert metric.badness(perfect) <= metric.badness(other) + 1e-12


sizes = st.floats(1e-300, 1e300)


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=40))
def test_rmse_is_never_below_mae(errors):
    zeros = [0] * len(errors)
    assert offby.rmse(errors, zeros) >= offby.mae(errors, zeros)


@example(3.444569344762164e-131, 7, False)
@given(sizes, st.sampled_from([1, 3, 7, 129, 1000, 40_000, 300_001]), st.booleans())
def test_rmse_equals_mae_when_all_sizes_are_equal(size, length, weighted):
    errors, zeros = size * (-1.0) ** np.arange(length), np.zeros(length)
    w = np.linspace(0.1, 3, length) if weighted else None
    assert offby.rmse(errors, zeros, sample_weight=w) == offby.mae(errors, zeros, sample_weight=w)


@pytest.mark.parametrize("weighted", [False, True])
def test_numpy_and_compiled_paths_give_the_same_bits(weighted, configure):
    names = [n for n in FROM_SUMS if all(term.first.compiles for term in find_metric(n).terms)]
    for length in (5, 128, 1000, 32_768 + 200, 600_001):
        y, p, w = rows(length, length)
        found = []
        for mode, threads in (("never", 1), ("never", 3), ("always", 1), ("always", 3)):
            configure(compile=mode, threads=threads)
            found.append(scores(y, p, w if weighted else None, names))
        assert found == found[:1] * 4


@pytest.mark.parametrize("mode", ["never", "always"])
def test_ten_million_rows_stay_near_exact_arithmetic(mode, configure):
    configure(compile=mode)
    # Repeated values are the hard case, since their rounding errors do not cancel.
    values, counts = [1e4 + 0.3, 0.1, 0.7], [1, 6_999_999, 3_000_000]
    errors = np.repeat(values, counts)
    mae, mse = (
        sum(Fraction(value) ** power * count for value, count in zip(values, counts, strict=True))
        / 10**7
        for power in (1, 2)
    )
    exact = {"mae": float(mae), "mse": float(mse), "rmse": math.sqrt(mse)}
    assert offby.score(errors, np.zeros(10**7), list(exact)) == pytest.approx(
        exact, rel=1e-13, abs=0
    )


@pytest.mark.parametrize("mode", ["never", "always"])
def test_dropping_missing_rows_equals_leaving_them_out(mode, configure):
    configure(compile=mode)
    y, p, w = rows(3, 1000)
    y[5::17], p[7::19] = math.nan, math.nan
    kept, names = ~np.isnan(y - p), ["rmse", "r2", "mape", "max_error"]
    for weights, left in ((None, None), (w * 1.0, w[kept])):
        found = offby.score(y, p, names, sample_weight=weights, missing="drop")
        assert found == same(scores(y[kept], p[kept], left, names))
    for column, bad in ((1, math.inf), (2, -1.0)):
        given_rows = [y, p.copy(), w * 1.0]
        given_rows[column][5] = bad
        with pytest.raises(offby.InputError, match="row 6"):
            offby.score(*given_rows[:2], names, sample_weight=given_rows[2], missing="drop")
