"""The usual ways of getting MAE, MSE and RMSE wrong, and which of them gives a reported figure."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from offby.arithmetic.figures import TypedNumber
from offby.finding import Finding


@dataclass(frozen=True)
class ErrorFacts:
    """What is known of the errors. What is not known is nan, which no figure matches."""

    mae: float
    rmse: float
    n: float
    mean: float = math.nan
    spread: float = math.nan  # their standard deviation

    @property
    def mse(self) -> float:
        return self.rmse * self.rmse

    @property
    def sse(self) -> float:
        return self.n * self.mse

    @property
    def signed(self) -> float:
        """The mean error, where keeping the signs makes a difference."""
        return math.nan if math.isclose(self.mean, self.mae) else self.mean

    @property
    def cancelled(self) -> float:
        """The size of the mean error, where errors of both signs cancel in it."""
        return math.nan if math.isclose(abs(self.mean), self.mae) else abs(self.mean)

    def over(self, fewer: int) -> float:
        """What dividing by n − `fewer` multiplies a mean by."""
        return self.n / (self.n - fewer) if self.n > fewer else math.nan


class Slip(NamedTuple):
    figure: str
    kind: str
    value: Callable[[ErrorFacts], float]  # never falls as MAE or RMSE rises
    words: str  # completes "RMSE 2 is ..."


def _root(value: float) -> float:
    return math.sqrt(value) if value >= 0 else math.nan


_SIGNED = "the mean of the signed errors, in which misses above and below cancel"
_UNDIVIDED = "the sum of the {} errors, not divided by n"
_ONE_FEWER = "what dividing by n − 1 gives. The mean divides by n"

# fmt: off
SLIPS = (
    Slip("rmse", "root_of_mae", lambda f: _root(f.mae),
         "the square root of MAE. RMSE is the root of MSE: square each error before averaging"),
    Slip("rmse", "mse_as_rmse", lambda f: f.mse,
         "the MSE. The last step, the square root, was left out"),
    Slip("rmse", "not_divided_by_n", lambda f: f.rmse * _root(f.n),
         "the root of " + _UNDIVIDED.format("squared")),
    Slip("rmse", "not_divided_by_n", lambda f: f.sse,
         _UNDIVIDED.format("squared") + " and with no root taken"),
    Slip("rmse", "n_minus_1", lambda f: f.rmse * _root(f.over(1)), _ONE_FEWER),
    Slip("rmse", "n_minus_2", lambda f: f.rmse * _root(f.over(2)),
         "what dividing by n − 2 gives: the residual standard error of a fitted line"),
    Slip("rmse", "root_before_dividing", lambda f: f.rmse / _root(f.n),
         "the root of the sum of squares, divided by n. Divide first, then take the root"),
    Slip("rmse", "square_left_out", lambda f: f.mae,
         "the MAE. The square was left out, or undone row by row before averaging"),
    Slip("rmse", "square_left_out", lambda f: _root(f.signed),
         "the root of the mean error. The errors were not squared"),
    Slip("rmse", "signed_errors", lambda f: f.cancelled, f"the size of {_SIGNED}"),
    Slip("rmse", "standard_deviation", lambda f: f.spread,
         "the standard deviation of the errors, which leaves out their mean"),
    Slip("rmse", "standard_deviation",
         lambda f: f.spread * _root(f.over(1)) if f.mean else math.nan,
         "the sample standard deviation of the errors, which leaves out their mean"),
    Slip("mae", "signed_errors", lambda f: f.signed, f"{_SIGNED}. Drop the signs first"),
    Slip("mae", "signed_errors", lambda f: -f.mean if f.mean else math.nan,
         "the mean of predicted minus actual, with the signs kept. Drop the signs first"),
    Slip("mae", "not_divided_by_n", lambda f: f.mae * f.n, _UNDIVIDED.format("absolute")),
    Slip("mae", "n_minus_1", lambda f: f.mae * f.over(1), _ONE_FEWER),
    Slip("mae", "rmse_as_mae", lambda f: f.rmse, "the RMSE"),
    Slip("mae", "mse_as_mae", lambda f: f.mse, "the MSE. MAE does not square the errors"),
    Slip("mse", "rmse_as_mse", lambda f: f.rmse, "the RMSE. MSE is its square"),
    Slip("mse", "not_divided_by_n", lambda f: f.sse, _UNDIVIDED.format("squared")),
    Slip("mse", "n_minus_1", lambda f: f.mse * f.over(1), _ONE_FEWER),
    Slip("mse", "square_left_out", lambda f: f.mae, "the MAE. The errors were not squared"),
    Slip("mse", "square_left_out", lambda f: f.signed,
         "the mean error. The errors were not squared"),
    Slip("mse", "square_of_mae", lambda f: f.mae * f.mae,
         "the square of MAE. Square each error before averaging"),
    Slip("mse", "signed_errors", lambda f: f.cancelled * f.cancelled, f"the square of {_SIGNED}"),
    Slip("sse", "mse_as_sse", lambda f: f.mse, "the MSE. The sum is not divided by n"),
    Slip("sse", "square_left_out", lambda f: f.mae * f.n,
         "the sum of the absolute errors. They were not squared"),
    Slip("sse", "square_left_out", lambda f: f.signed * f.n,
         "the sum of the signed errors. They were not squared"),
)
# fmt: on


def find_slips(
    name: str, figure: TypedNumber, least: ErrorFacts, most: ErrorFacts
) -> list[Finding]:
    """The slips that reproduce a figure from errors with facts between `least` and `most`."""
    matches = []
    for slip in SLIPS:
        low, high = slip.value(least), slip.value(most)
        margin = (high - low) / 1000  # ranges that only touch explain nothing
        if slip.figure == name and figure.reaches(low + margin, high - margin):
            matches.append((slip, low, high))
    # A figure of few digits is near many things. One that is hit exactly is the better suspect.
    exact = [(slip, low, high) for slip, low, high in matches if math.isclose(low, figure.value)]
    findings: list[Finding] = []
    for slip, low, high in exact or matches:
        certain = low == high and len(exact or matches) == 1
        verb = "is" if certain else "could also be" if findings else "could be"
        message = f"{name.upper()} {figure.text} {verb} {slip.words}."
        findings.append(Finding(slip.kind, message, {"figure": name}))
    return findings
