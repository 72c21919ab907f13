"""The row-by-row quantities whose weighted means make up the metrics.

Each formula is written once. NumPy runs it on blocks of rows and Numba compiles it for one row,
so it must suit both, and must turn a missing or infinite input into a value that is not finite.
Its arguments are the error, the actual value, the prediction and the metric's parameter.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_TINY = 2.3e-308  # makes 0 * log(0) come out as 0
_SERIES_REACH = 2.0**-8  # of |e / p|. Both forms of the deviance hold ten digits there.

Formula = Callable[[Any, Any, Any, Any], Any]


def error(e: Any, y: Any, p: Any, a: Any) -> Any:
    return e


def actual(e: Any, y: Any, p: Any, a: Any) -> Any:
    return y


def predicted(e: Any, y: Any, p: Any, a: Any) -> Any:
    return p


def absolute_error(e: Any, y: Any, p: Any, a: Any) -> Any:
    return np.abs(e)


def absolute_actual(e: Any, y: Any, p: Any, a: Any) -> Any:
    return np.abs(y)


def scaled_error(e: Any, y: Any, p: Any, scale: Any) -> Any:
    return np.abs(e) / scale


def relative_error(e: Any, y: Any, p: Any, a: Any) -> Any:
    return np.abs(e / y)


def symmetric_error(e: Any, y: Any, p: Any, a: Any) -> Any:
    size = np.abs(y) + np.abs(p)
    return 2 * np.abs(e) / (size + (size == 0))


def log_error(e: Any, y: Any, p: Any, a: Any) -> Any:
    # |log(1+y) - log(1+p)| with one logarithm, and no cancellation when y is close to p.
    return np.log1p(np.abs(e) / (1 + np.minimum(y, p)))


def pinball(e: Any, y: Any, p: Any, alpha: Any) -> Any:
    return e * (alpha - (e < 0))


def is_wrong(e: Any, y: Any, p: Any, a: Any) -> Any:
    return (e != 0) + 0 * e


def huber(e: Any, y: Any, p: Any, delta: Any) -> Any:
    size = np.abs(e)
    inside = np.minimum(size, delta)
    return inside * (size - 0.5 * inside)


def tweedie_potential(e: Any, y: Any, p: Any, power: Any) -> Any:
    """The convex function of the actual value whose gap to its tangent is the deviance."""
    if power == 1:
        return 2 * y * np.log(np.maximum(y, _TINY))
    if power == 2:
        return -2 * np.log(y)
    return (np.maximum(y, 0) if power < 0 else y) ** (2 - power) * (2 / (1 - power) / (2 - power))


def tweedie(e: Any, y: Any, p: Any, power: Any) -> Any:
    """For arrays only."""
    ratio = y / p
    reach = _SERIES_REACH / max(1, abs(power) / 3)
    near = np.nonzero((ratio > 1 - reach) & (ratio < 1 + reach))
    if power == 1:
        deviance = np.log(np.maximum(ratio, _TINY, out=ratio), out=ratio)
        deviance *= y
        deviance -= e
        deviance *= 2
    elif power == 2:
        deviance = ratio - 1
        deviance -= np.log(ratio, out=ratio)
        deviance *= 2
    else:
        at_prediction = tweedie_potential(e, p, p, power)
        deviance = tweedie_potential(e, y, p, power) - at_prediction * (1 + (2 - power) * e / p)
    if len(near[0]):
        deviance[near] = _tweedie_series(e[near], p[near], power)
    return deviance


def _tweedie_series(e: Any, p: Any, power: float) -> Any:
    """In powers of e / p. Where that is small, the terms of the closed forms cancel."""
    share, total = e / p, 1.0
    for k in range(4, 0, -1):
        total = 1 - (power + k - 1) / (k + 2) * share * total
    return share * total * (share if power == 2 else e if power == 1 else e * p ** (1 - power))


def tweedie_three_halves(e: Any, y: Any, p: Any, power: Any) -> Any:
    """At the usual power for claims, roots suffice. They are NaN outside the domain."""
    root = np.sqrt(p)
    return 4 * (e / (np.sqrt(y) + root)) ** 2 / root


@dataclass(frozen=True)
class Domain:
    """The values that a formula accepts: those above a bound."""

    metric: str
    actual_above: float
    predicted_above: float
    needs: str


@dataclass(frozen=True)
class Factor:
    formula: Formula
    parameter: float | str = 0.0  # or the name of the Batch field that holds it for each row
    shared: bool = False  # the same for every model
    centred: bool = False  # measured from a pivot, so that a variance does not cancel away
    linear: bool = True  # scales with the data
    compiles: bool = True  # NumPy's vectorised logarithms and powers beat Numba's
    domain: Domain | None = None
    output: str | None = None  # the model's output that holds its values, worked out by the screen


@dataclass(frozen=True)
class Term:
    """A factor, its square, or the product of two centred factors, summed over rows."""

    first: Factor
    second: Factor | None = None
    largest: bool = False  # keep the maximum in place of the sum

    def __hash__(self) -> int:
        """Terms are looked up all the time, and hashing every field of theirs is slow."""
        first = self.first
        return hash((first.formula, first.parameter, first.output, self.second is None))

    @property
    def factors(self) -> tuple[Factor, ...]:
        return (self.first,) if self.second is None else (self.first, self.second)

    @property
    def shared(self) -> bool:
        return all(factor.shared for factor in self.factors)

    @property
    def degree(self) -> int:
        return sum(factor.linear for factor in self.factors)


def row_values(output: str, shared: bool = False) -> Term:
    """The term of a quantity that takes more than one actual value and one prediction."""
    return Term(Factor(predicted, shared=shared, linear=False, compiles=False, output=output))


def squared(factor: Factor) -> Term:
    return Term(factor, factor)


def spread(factor: Factor) -> tuple[Term, Term]:
    """The two terms that give a centred factor's variance."""
    return Term(factor), squared(factor)


ERROR = Term(Factor(error))
ABSOLUTE_ERROR = Term(Factor(absolute_error))
SQUARED_ERROR = squared(ERROR.first)
ACTUAL = Term(Factor(actual, shared=True))
ABSOLUTE_ACTUAL = Term(Factor(absolute_actual, shared=True))
PREDICTED = Term(Factor(predicted))
CENTRED_ACTUAL = Factor(actual, shared=True, centred=True)
CENTRED_PREDICTED = Factor(predicted, centred=True)
CENTRED_ERROR = Factor(error, centred=True)
