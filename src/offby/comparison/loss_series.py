"""The Diebold-Mariano test with the small-sample correction of Harvey, Leybourne and Newbold."""

import math

import numpy as np

from offby.batch import Floats
from offby.blocks import NUMPY_ROWS
from offby.engine.scaling import unit_for
from offby.engine.sums.lanes import row_losses
from offby.errors import InputError
from offby.metrics.terms import Term
from offby.threads import in_parallel, spans


@np.errstate(all="ignore")
def loss_differences(loss: Term, y: Floats, a: Floats, b: Floats) -> tuple[Floats, float]:
    """In any unit, with the most that rounding adds to one: not finite if a value is bad."""
    some = slice(None, None, len(y) // 1000 + 1)
    errors = np.abs([y[some] - a[some], y[some] - b[some]]).max()
    unit, differences = unit_for(errors) if loss.first.linear else 1.0, np.empty(len(y))

    def fill(rows: slice) -> float:
        losses = [row_losses(loss, y[rows], p[rows], {}, unit) for p in (a, b)]
        np.subtract(losses[0], losses[1], out=differences[rows])
        return float(np.abs([losses[0].max(), losses[1].max(), differences[rows].sum() * 0]).max())

    largest = np.max(in_parallel(fill, spans(len(y), NUMPY_ROWS)))
    # An error is no more exact than the values that it was subtracted from.
    inexact = np.fmin(np.abs(y[some]).max() / errors, 1e8)
    return differences, float(2.0**-50 * (1 + inexact) * largest)


@np.errstate(all="ignore")
def statistic(differences: Floats, noise: float, horizon: int, variance: str) -> float:
    """The t statistic of loss differences in time order, or NaN if they vary only by `noise`.

    The differences are overwritten.
    """
    n, mean = len(differences), float(differences.mean())
    centred = np.subtract(differences, mean, out=differences)
    size = float(max(centred.max(), -centred.min()))
    if not size > noise:
        return math.nan
    centred /= size
    lags = np.arange(horizon)
    covariances = np.array([centred[lag:] @ centred[: n - lag] for lag in lags]) / n
    weights = 1 - lags / horizon if variance == "bartlett" else np.ones(horizon)
    long_run = float(2 * weights @ covariances - covariances[0])
    if long_run <= 1e-14 * covariances[0]:
        raise InputError(
            f"The variance estimate at horizon {horizon} is negative or zero, so there is no "
            'test. Use variance="bartlett", which is never negative, or a shorter horizon.'
        )
    correction = (n + 1 - 2 * horizon + horizon * (horizon - 1) / n) / n
    return mean / size * math.sqrt(correction * n / long_run)


def p_value(t: float, rows: int, alternative: str) -> float:
    from scipy.special import stdtr

    tail = {"two-sided": -abs(t), "less": t, "greater": -t}[alternative]
    return float(stdtr(rows - 1, tail)) * (2 if alternative == "two-sided" else 1)
