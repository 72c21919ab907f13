"""The catalogue's metrics of quantiles and intervals, and the value that each gives a row.

A formula takes the actual values, the quantiles with a line for each level, and the levels.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from offby.batch import Floats
from offby.errors import InputError
from offby.metrics import from_means, terms
from offby.metrics.metric import Metric
from offby.metrics.terms import Term, row_values
from offby.wording import listed

Formula = Callable[[Floats, Floats, Floats], Any]


def as_level(value: float) -> float:
    """In one form, so that 1 − 0.9 is 0.1."""
    return round(float(value), 7)


def intervals_of(levels: Sequence[float]) -> list[float]:
    """The percentage of each central interval that these levels give, the widest first."""
    lows = (low for low in sorted(levels) if low < 0.5 and as_level(1 - low) in levels)
    return [round(100 - 200 * low, 5) for low in lows]


def ends_of(percentage: float) -> tuple[float, float]:
    return as_level(0.5 - percentage / 200), as_level(0.5 + percentage / 200)


def wis_of_rows(y: Floats, q: Floats, levels: Floats) -> Any:
    """Twice the pinball loss of an excess d is |d| + (1 − 2α) d."""
    excess = q - y
    tilt = (1 - 2 * levels) @ excess
    return (tilt + np.ones(len(levels)) @ np.abs(excess, out=excess)) / len(levels)


def _dispersion(y: Floats, q: Floats, levels: Floats) -> Any:
    return np.sign(levels - 0.5) * np.minimum(levels, 1 - levels) @ (q - y) * (2 / len(levels))


def _beyond(side: int, y: Floats, q: Floats, levels: Floats) -> Any:
    """How far the lower quantiles are above y, or the upper ones below. The median counts half."""
    return (1 + side * np.sign(0.5 - levels)) @ np.maximum(side * (q - y), 0) / len(levels)


def _covers(y: Floats, q: Floats, levels: Floats) -> Any:
    return ((q[0] <= y) & (y <= q[1])) + 0 * (q[0] + q[1])  # a missing bound must show


def _interval_score(y: Floats, q: Floats, levels: Floats) -> Any:
    return wis_of_rows(y, q, levels) / levels[0]


_FORMULAS: dict[str, Formula] = {
    "wis": wis_of_rows,
    "dispersion": _dispersion,
    "overprediction": partial(_beyond, 1),
    "underprediction": partial(_beyond, -1),
    "coverage": _covers,
    "width": lambda y, q, levels: q[1] - q[0],
    "interval_score": _interval_score,
    "pinball": lambda y, q, levels: terms.pinball(y - q[0], None, None, levels[0]),
}


def formula_of(metric: Metric, levels: Sequence[float]) -> tuple[Formula, Sequence[float]]:
    """The metric's formula, and those of these levels that it takes."""
    family, _, parameter = str(metric.terms[0].first.output).partition(":")
    wanted = levels
    if parameter:
        wanted = [float(parameter)] if family == "pinball" else ends_of(float(parameter))
    elif family != "wis":
        wanted = sorted({*levels, *(as_level(1 - level) for level in levels)})
    if lacking := [level for level in wanted if level not in levels]:
        central = listed([f"{own:g}%" for own in intervals_of(levels)], 12) or "none"
        raise InputError(
            f"{metric.name} needs the level{'s' * (len(lacking) > 1)} {listed(lacking)}, and the "
            f"levels are {listed(levels, 23)}. The intervals that they give: {central}."
        )
    return _FORMULAS[family], wanted


def _mean(name: str, label: str, **facts: Any) -> Metric:
    usual: dict[str, Any] = {"rewards": "the true quantiles", "undefined": "some row lacks a bound"}
    return Metric(
        name, label, (row_values(name),), from_means.same, takes="quantile", **usual | facts
    )


WIS = _mean("wis", "WIS", formula="twice the mean pinball loss over the levels")
OF_QUANTILES = (
    WIS,
    _mean(
        "dispersion", "Dispersion", formula="the part of WIS that is the intervals' width",
        rewards="narrow intervals", low=-math.inf,
    ),
    _mean(
        "overprediction", "Overprediction", formula="the part of WIS from y below an interval",
        rewards="low quantiles",
    ),
    _mean(
        "underprediction", "Underprediction", formula="the part of WIS from y above an interval",
        rewards="high quantiles",
    ),
    replace(
        WIS, name="wql", label="WQL", formula="WIS / mean |y|", from_means=from_means.ratio,
        terms=(*WIS.terms, Term(replace(terms.ABSOLUTE_ACTUAL.first, linear=False))),
        unit="none", undefined="every actual value is 0, or some row lacks a bound",
    ),
)  # fmt: skip


def _of_interval(name: str, label: str, percentage: float, **facts: Any) -> Metric:
    if not 1 <= percentage < 100:
        raise InputError(
            f"{name} takes a percentage from 1 to below 100, as in {name}:90; got {percentage:g}."
        )
    return _mean(f"{name}:{percentage:.15g}", f"{label} {percentage:.15g}%", **facts)


def coverage(percentage: float = 90) -> Metric:
    return _of_interval(
        "coverage", "Coverage", percentage, unit="percent", best=percentage / 100, high=1,
        formula="the share of y inside the central N% interval, bounds included",
        rewards="intervals that hold N%",
    )  # fmt: skip


def width(percentage: float = 90) -> Metric:
    return _of_interval(
        "width", "Width", percentage, low=-math.inf,
        formula="mean (upper − lower) of the central N% interval", rewards="narrow intervals",
    )  # fmt: skip


def interval_score(percentage: float = 90) -> Metric:
    formula = "that width, plus 2 / (1 − N%) times how far y lies outside"
    return _of_interval("interval_score", "Interval score", percentage, formula=formula)


def pinball_of_quantile(pinball: Metric) -> Metric:
    """The catalogue's pinball loss, on the quantile of its level in place of a point."""
    output = f"pinball:{as_level(float(pinball.terms[0].first.parameter))}"
    return replace(pinball, terms=(row_values(output),), takes="quantile", undefined=WIS.undefined)


INTERVAL_FAMILIES: dict[str, tuple[Callable[..., Metric], str]] = {
    make.__name__: (make, "N") for make in (coverage, width, interval_score)
}
