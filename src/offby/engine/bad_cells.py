"""Look at single cells: refuse the bad ones, and find those that are missing."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Numbers
from offby.errors import InputError
from offby.metrics.terms import Factor
from offby.threads import in_parallel

Mask = NDArray[np.bool_]
# Names a cell from its index and its column: 0 is the actual value, then the models, -1 the weight.
Locate = Callable[[int, int], str]


def counting_rows(w: Numbers | None, locate: Locate) -> Mask | None:
    """The rows whose weight is above 0, or None if that is all of them."""
    if w is None or (w.min() > 0 and w.max() < np.inf):
        return None
    _refuse(~((w >= 0) & (w < np.inf)), w, -1, locate, "A weight must be a number of at least 0")
    counting: Mask = w > 0
    return counting


def missing_cells(columns: Sequence[Numbers], counting: Mask | None, locate: Locate) -> list[Mask]:
    """For each column, the counting rows that have no value. Infinity is refused."""

    def examine(values: Numbers) -> tuple[Mask, bool]:
        mask = np.isfinite(values)
        np.logical_not(mask, out=mask)
        if counting is not None:
            mask &= counting
        return mask, bool(mask.any() and np.isinf(values[np.flatnonzero(mask)]).any())

    found = in_parallel(examine, columns)
    for column, (values, (mask, has_infinity)) in enumerate(zip(columns, found, strict=True)):
        if has_infinity:
            problem = "Infinity cannot be scored. Correct the value, or leave it empty"
            _refuse(mask & np.isinf(values), values, column, locate, problem)
    return [mask for mask, _ in found]


def check_domains(
    factors: Iterable[Factor], columns: Sequence[Numbers], usable: Mask | np.bool_, locate: Locate
) -> None:
    for domain in dict.fromkeys(factor.domain for factor in factors if factor.domain):
        problem = f"{domain.metric} needs {domain.needs}. Correct the value or use another metric"
        for column, values in enumerate(columns):
            bound = np.float64(domain.predicted_above if column else domain.actual_above)
            _refuse((values <= bound) & usable, values, column, locate, problem)


def _refuse(bad: Any, values: Numbers, column: int, locate: Locate, problem: str) -> None:
    if bad.any():
        index = int(bad.argmax())
        value = "has no value" if np.isnan(values[index]) else f"is {float(values[index]):g}"
        raise InputError(f"{locate(index, column)} {value}. {problem}.")
