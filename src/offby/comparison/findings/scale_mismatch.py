"""Notice predictions in other units, or on the log scale. Nothing is ever rescaled."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from offby.batch import Floats
from offby.comparison.findings.facts import Facts
from offby.engine.sample import SpacedRows
from offby.finding import Finding
from offby.metrics.terms import pinball
from offby.wording import number

_LEAST_RATIO = 1e-300  # no two units are further apart, and the factor must fit a float
_LOG_SCALES: list[tuple[str, str, Callable[[Floats], Floats]]] = [
    ("log", "to be the natural logarithm of what it predicts", np.exp),
    ("log1p", "to be log(1 + x), the logarithm of what it predicts", np.expm1),
    ("log10", "to be the base-10 logarithm of what it predicts", lambda p: 10**p),
    ("exp", "to be on the original scale, and the actual values on the log scale", np.log),
    ("expm1", "to be on the original scale, and the actual values log(1 + x)", np.log1p),
    ("exp10", "to be on the original scale, and the actual values base-10 logarithms", np.log10),
]


def find(facts: Facts) -> Iterator[Finding]:
    w, y, *predictions = facts.tally[SpacedRows].values
    w = w / w.max()
    w /= w.sum()
    quantiles = facts.pinball_levels
    for model, p in zip(facts.roles.models, predictions, strict=True):
        if finding := _mismatch(model, y, p, w, quantiles):
            yield finding


def _mismatch(model: str, y: Floats, p: Floats, w: Floats, quantiles: set[float]) -> Finding | None:
    size = float(w @ np.abs(y))
    if not size:
        return None

    def misses(predicted: Floats) -> tuple[float, float]:
        errors = (y - predicted) / size
        return float(w @ np.abs(errors)), math.sqrt(w @ errors**2)

    def quantile_loss(predicted: Floats) -> float:
        return sum(float(w @ pinball(y - predicted, y, predicted, alpha)) for alpha in quantiles)

    def helps(predicted: Floats) -> bool:
        """A far quantile is meant to be far from the actual values. Its own loss can judge it."""
        return not quantiles or quantile_loss(predicted) < 0.7 * quantile_loss(p)

    mae = misses(p)[0]
    if not mae > 0.5:  # a change of scale makes the misses about as large as the values
        return None
    # A cure must beat a constant, as a poor model's would not, and a shift, which cures bias.
    constant, shifted = misses(np.full(1, w @ y))[1], misses(p + w @ (y - p))[1]
    bar = min(constant, shifted)
    cures: list[tuple[float, Finding]] = []

    ratio = float(w @ np.abs(p)) / size
    if _LEAST_RATIO < ratio < 1 / _LEAST_RATIO and (power := round(math.log10(ratio))):
        gap = abs(math.log10(ratio) - power)
        new_mae, new_rmse = misses(p / 10.0**power)
        if abs(power) == 1:
            cured = gap < 0.2 and new_mae < 0.95 * mae and new_rmse < bar
        else:
            # No model is this far off by being poor, so it need not be good. But on mostly-zero
            # claims a tiny prediction is the median, and there only a close power counts.
            cured = new_rmse < 1.2 * bar and (new_mae < 0.95 * mae or gap < 0.12)
        # Values that hardly vary leave a model nothing to follow.
        cured = cured or (constant < 0.25 and new_mae < 0.25 and new_rmse < 2 * shifted)
        if quantiles:
            power = min(range(power - 2, power + 3), key=lambda k: quantile_loss(p / 10.0**k))
            cured = (cured or (abs(power) > 1 and not 0.03 < ratio < 30)) and helps(p / 10.0**power)
        if cured:
            cures.append((new_rmse, _other_units(model, power)))

    # A logarithm can mimic a straight line, so it must also beat the best multiple of the
    # predictions, and come near the best line through them.
    x = p / max(np.abs(p).max(), 1e-300)
    centred = x - w @ x
    multiple = misses(x * (w @ (x * y) / (w @ x**2)))[1]
    line = misses(w @ y + centred * (w @ (centred * y) / (w @ centred**2)))[1]
    bar = min(0.98 * bar, 0.9 * multiple, 1.15 * line if len(y) >= 30 else math.inf)
    for name, meaning, undo in _LOG_SCALES:
        new_mae, new_rmse = misses(undo(p))
        steady = constant < 0.25 and new_mae < 0.25 and not new_rmse > 1.5 * multiple and mae > 0.75
        if steady and name.startswith("exp"):
            # Logarithms are all alike: 4 is near 5, but 10⁴ is not near 10⁵.
            bias = abs(float(w @ (y - undo(p))))
            steady = max(2 * bias, new_mae * size / 1.5) < constant * size + 0.2
        if new_mae < 0.9 * mae and (steady or new_rmse < bar) and helps(undo(p)):
            message = f"{model} seems {meaning}. {_SCORED_AS_GIVEN}"
            details = {"model": model, "transform": name}
            cures.append((new_rmse, Finding("scale_mismatch", message, details)))
    return min(cures, key=lambda cure: cure[0])[1] if cures else None


_SCORED_AS_GIVEN = "It is scored as given; convert it and compare again."


def _other_units(model: str, power: int) -> Finding:
    factor = number(10.0 ** abs(power))
    relation = f"{factor} times {'larger' if power > 0 else 'smaller'} than"
    hint = " (percent against fraction?)" if abs(power) == 2 else ""
    return Finding(
        "scale_mismatch",
        f"{model} seems to be in other units: its predictions are about {relation} the actual "
        f"values{hint}. {_SCORED_AS_GIVEN}",
        {"model": model, "factor": 10.0**power},
    )
