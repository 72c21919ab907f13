"""Scores and findings at the edges: far quantiles, huge and tiny values, unusual installations."""

import os
import pickle
import shutil
import subprocess
import sys
from decimal import Decimal, localcontext
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sklearn

import offby


@pytest.mark.parametrize(
    "level, spread, low, high",
    [(5, 0, 6755, 17_000), (5, 0.3, 6755, 17_000), (10, 0, 2500, 6000), (4, 0, 40_000, 70_000)],
)
def test_large_predictions_do_not_make_the_actual_values_logarithms(level, spread, low, high):
    random = np.random.default_rng(0)
    result = offby.compare(random.normal(level, spread, 50), random.uniform(low, high, 50))
    assert not any("transform" in finding for finding in result.findings)


def test_actual_values_that_are_logarithms_are_still_noticed():
    random = np.random.default_rng(0)
    y = random.normal(12, 0.4, 50)
    result = offby.compare(y, np.exp(y + random.normal(0, 0.3, 50)))
    assert result.findings[0].kind == "scale_mismatch"


def test_a_finding_says_which_fields_it_has():
    result = offby.compare(
        [10, 12, 14, 16, 18], {"A": [10, 12, 14, 16, 14], "B": [9, 11, 13, 15, 17]}
    )
    assert ["rows" in finding for finding in result.findings[:2]] == [False, True]
    assert list(result.findings[0])[:2] == ["kind", "message"]


def costly(y, p, under=2):
    return np.where(y > p, under * (y - p), p - y)


def with_cost(under):
    return lambda y, p: costly(y, p, under)


class Cost:
    def __init__(self, under):
        self.under = np.array([under])

    def __call__(self, y, p):
        return costly(y, p, self.under)


def tally(loss):
    return offby.Tally(loss).update([3, 5], [1, 6])


@pytest.mark.parametrize(
    "first, second",
    [
        (lambda y, p: abs(y - p), lambda y, p: (y - p) ** 2),
        (lambda y, p: 2 * abs(y - p), lambda y, p: 3 * abs(y - p)),
        (with_cost(2), with_cost(3)),
        (partial(costly, under=2), partial(costly, under=3)),
        (Cost(2), Cost(3)),
        ("mae", {"mae": costly}),
    ],
)
def test_tallies_of_different_functions_do_not_merge(first, second):
    with pytest.raises(offby.InputError, match="different functions"):
        tally(first).merge(tally(second))


@pytest.mark.parametrize("loss", [costly, with_cost(2), partial(costly, under=2), Cost(2)])
def test_tallies_of_one_function_merge_after_pickling(loss):
    copy = pickle.loads(pytest.importorskip("cloudpickle").dumps(tally(loss)))
    assert list(tally(loss).merge(copy).merge(tally(loss)).result().values()) == [2.5]


def exact_deviance(y, p, power):
    y, p, a = Decimal(y), Decimal(p), Decimal(power)
    if power == 1:
        return 2 * (y * (y / p).ln() - y + p)
    if power == 2:
        return 2 * ((p / y).ln() + y / p - 1)
    return 2 * (
        y ** (2 - a) / (1 - a) / (2 - a) - y * p ** (1 - a) / (1 - a) + p ** (2 - a) / (2 - a)
    )


@pytest.mark.parametrize("power", [-1, 1, 1.1, 1.5, 1.9, 2, 3])
@pytest.mark.parametrize("error", [1e-3, 10, 1e4, 1e6, 3.8e6, 4e6, 1e8])
def test_deviance_keeps_its_digits_where_errors_are_small(power, error):
    for y, p in [(1e9, 1e9 + error), (1e9 + 7, 1e9 + 7 - error)]:
        with localcontext(prec=70):
            exact = float(exact_deviance(y, p, power))
        assert offby.tweedie_deviance([y], [p], power) == pytest.approx(exact, rel=1e-9, abs=0)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_share_of_deviance_explained_where_values_hardly_vary(power):
    y, p = 1e9 + np.array([-40, 0, 40]), 1e9 + np.array([-30, 10, 30])
    # So near 1e9, every deviance is a multiple of the squared error.
    assert offby.d2(y, p, f"tweedie_deviance:{power}") == pytest.approx(1 - 300 / 3200, rel=1e-7)


@pytest.mark.filterwarnings("ignore::offby.UndefinedMetricWarning")
@pytest.mark.parametrize("name", ["r2", "explained_variance"])
@pytest.mark.parametrize("scales", [[1, 10, 3], [1, 0, 3], [2]])
def test_outputs_weighted_by_their_variance(name, scales):
    random = np.random.default_rng(0)
    y, w = random.normal(size=(40, len(scales))) * scales, random.random(40)
    p, how = y + random.normal(size=y.shape), {"multioutput": "variance_weighted"}
    right = getattr(sklearn, f"{name}_score")(y, p, sample_weight=w, **how)
    assert getattr(offby, name)(y, p, sample_weight=w, **how) == pytest.approx(right)
    halves = [offby.Tally(name, **how).update(y[k::2], p[k::2], w[k::2]) for k in (0, 1)]
    merged = pickle.loads(pickle.dumps(halves[0])).merge(halves[1])
    assert merged.result()[name] == pytest.approx(right)


def test_any_metric_may_be_weighted_by_variance():
    y, p = [[0, 0], [2, 4]], [[1, 6], [3, 10]]
    assert offby.mae(y, p, multioutput="variance_weighted") == (1 * 1 + 4 * 6) / 5


@pytest.mark.parametrize("tiny", [1e-320, 5e-324, 1e-308])
def test_predictions_near_the_smallest_float(tiny):
    y = np.arange(1.0, 9)
    result = offby.compare(y, {"A": y * tiny, "B": y + 1})
    assert result.value("A", "mae") == 4.5 and "B" in str(result)


@pytest.mark.parametrize("rows, heavy", [(8, slice(1)), (8, slice(8)), (2500, slice(2500))])
def test_a_report_with_the_largest_weights(rows, heavy):
    y, weight = np.arange(1.0, rows + 1), np.ones(rows)
    weight[heavy] = 1e308
    result = offby.compare(y, {"A": y + 2, "B": y + 1}, weight=weight)
    assert result.value("A", "mae") == 2 and "<svg" in result.to_html()


COMPILED = """
import numpy as np, offby
offby.configure(compile="always")
y = np.arange(300.0)
result = offby.compare(y, {"A": y + 1, "B": y - 2}, by=y % 2)
print(offby.mae(y, y + 3), result.value("B", "rmse"), offby.confusion(y % 2, y % 2).accuracy)
"""


def printed(code, **variables):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | variables, text=True).split()


def test_with_numbas_compiler_switched_off():
    assert printed(COMPILED, NUMBA_DISABLE_JIT="1") == ["3.0", "2.0", "1.0"]


def test_imported_from_a_zip(tmp_path):
    source = Path(offby.__file__).parent
    archive = shutil.make_archive(tmp_path / "shipped", "zip", source.parent, source.name)
    code = "import offby; offby.configure(compile='always')\n"
    code += "print(offby.mae([1.0, 2], [2.0, 5]), 'shipped.zip' in offby.__file__)"
    cache = str(tmp_path / "cache")
    assert printed(code, PYTHONPATH=archive, XDG_CACHE_HOME=cache) == ["2.0", "True"]


def test_conventions_differ_from_utilsforecast_as_the_manual_says():
    losses = pytest.importorskip("utilsforecast.losses")
    frame = pytest.importorskip("pandas").DataFrame({"unique_id": 1, "y": [10, 20], "A": [12, 26]})
    assert offby.smape(frame.y, frame.A) == pytest.approx(2 * losses.smape(frame, ["A"]).A[0])
    assert offby.mean_error(frame.y, frame.A) == -losses.bias(frame, ["A"]).A[0]
