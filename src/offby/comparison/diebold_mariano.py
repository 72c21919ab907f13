"""The classical test of equal accuracy for two forecasts of one series."""

from __future__ import annotations

import math
import warnings
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from offby.alignment import collect_arrays
from offby.arrays import check_aligned, vector
from offby.batch import Floats
from offby.comparison.loss_series import loss_differences, p_value, statistic
from offby.engine.bad_cells import check_domains, missing_cells
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError, UndefinedMetricWarning
from offby.metrics.choosing import RowLoss, resolve_metrics
from offby.metrics.terms import Term


class DieboldMariano(NamedTuple):
    statistic: float  # above 0 when `a` has the larger loss
    p_value: float


def diebold_mariano(
    y_true: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    metric: str | RowLoss = "mse",
    horizon: int = 1,
    variance: Literal["acf", "bartlett"] = "acf",
    alternative: Literal["two-sided", "less", "greater"] = "two-sided",
) -> DieboldMariano:
    """Test whether forecasts `a` and `b`, with rows in time order, are equally accurate.

    It equals `dm.test` of R's forecast package, except that a negative variance is refused.

    Parameters
    ----------
    y_true : array
        The actual values.
    a, b : array
        The two forecasts.
    metric : str or function
        A mean of row losses, such as "mae", or your own loss of (actual, predicted).
    horizon : int
        How many steps ahead the forecasts are. Autocorrelation up to one less is allowed for.
    variance : "acf" or "bartlett"
        How autocovariances are weighted. "bartlett" cannot give a negative variance.
    alternative : "two-sided", "less" or "greater"
        "less" is the alternative that `a` has the smaller loss.

    Examples
    --------
    >>> round(diebold_mariano([0, 0, 0], [1, 2, 3], [0, 0, 0], "mae").statistic, 3)  # 2√3
    3.464
    """
    y_true, a, b = collect_arrays(y_true, a, b)
    named = {"y_true": y_true, "a": a, "b": b}
    columns = [as_floats(vector(values, name)) for name, values in named.items()]
    check_aligned(named)
    entry, rows = resolve_metrics(metric)[0], len(columns[0])
    loss, sides = entry.loss, str(alternative).replace(".", "-").replace("_", "-")
    if loss is None or not entry.testable or entry.is_worked_out or entry.needs_history:
        raise InputError(f"The test needs a mean of row losses, such as mae; got {entry.name!r}.")
    if not isinstance(horizon, Integral) or not 1 <= horizon < rows:
        raise InputError(f"horizon must be from 1 to below the {rows:,} rows; got {horizon!r}.")
    if variance not in ("acf", "bartlett"):
        raise InputError(f"variance must be 'acf' or 'bartlett'; got {variance!r}.")
    if sides not in ("two-sided", "less", "greater"):
        raise InputError(f"alternative must be 'two-sided', 'less' or 'greater'; got {sides!r}.")

    differences, noise = loss_differences(loss, *columns)
    if not math.isfinite(noise):
        _screen(loss, dict(zip(named, columns, strict=True)))
    t = statistic(differences, noise, horizon, variance)
    if math.isnan(t):
        reason = "the loss differences do not vary, or are not finite"
        warnings.warn(f"The test is undefined because {reason}.", UndefinedMetricWarning, 2)
    return DieboldMariano(t, p_value(t, rows, sides))


def _screen(loss: Term, named: dict[str, Floats]) -> None:
    def locate(index: int, column: int) -> str:
        return f"{list(named)[column]}, row {index + 1}"

    columns = list(named.values())
    for column, mask in enumerate(missing_cells(columns, None, locate)):
        if mask.any():
            place = locate(int(mask.argmax()), column)
            raise InputError(f"{place} has no value. The test needs an unbroken series.")
    check_domains(loss.factors, columns, np.True_, locate)
