"""Tell a column that was worked out from the actual values, or from a model's errors.

Rows that are chosen by their outcome make any model look biased, and one look better than another.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
import polars as pl

from offby.batch import Floats, Integers
from offby.keys.codes import Codes
from offby.keys.labels import as_label

_FIRST_ROWS = 500
_FEWEST_ROWS = 20  # outside the largest segment
_FEWEST_FOR_A_VALLEY, _VALLEY = 12, 4  # distinct values on each side; times their usual spacing
_FEWEST_FOR_RANKS, _LEFT_UNEXPLAINED, _ADDS_LITTLE = 100, 0.2, 0.35
_THIN = 0.7
_NOTHING = ("none", "no", "na", "n/a", "-")
_FROM_ACTUAL = "seems to follow from the actual values"
_FROM_ERRORS = "seems to follow from a model's errors"


class Outcomes:
    """A sample's rows in the order of each quantity that a column may have been made from."""

    def __init__(self, values: Floats, random: int) -> None:
        """`values` are the weights, the actual values and predictions.

        After so many `random` rows come those with the largest misses. They say nothing about
        errors, since any segment where a model fails would seem to be made from those.
        """
        w, y, *predicted = values
        self._y, self._predicted = y, predicted
        self._quantities = _quantities(w, y, [own[:random] for own in predicted])
        self._first_orders = np.argsort(
            [own[: min(random, _FIRST_ROWS)] for _, own in self._quantities], kind="stable"
        )

    def source_of(
        self, cells: pl.Series, codes: Codes, segment: Integers, are_ordered: bool
    ) -> str | None:
        """Why a column is derived. `are_ordered` says that its segments are bands of numbers."""
        sizes = np.bincount(segment)
        if self._shares_zeros(cells, codes) or (
            are_ordered and self._replaces_the_models(segment, sizes)
        ):
            return _FROM_ACTUAL
        # A rounded column wavers at its edges, and a band may lie on both sides of 0.
        most = 4 * len(sizes)
        # More rows only add changes, so the first ones clear most columns.
        early = np.count_nonzero(np.diff(segment[self._first_orders]), axis=1)
        for why, values in compress(self._quantities, early <= most):
            if (outside := len(values) - np.bincount(segment[: len(values)]).max()) < _FEWEST_ROWS:
                continue
            ordered = values[order := np.argsort(values, kind="stable")]
            if len(changes := np.flatnonzero(np.diff(segment[order])) + 1) <= min(
                most, outside / 4
            ):
                if _has_valleys(ordered, changes):
                    return None
                if 2 * np.sum(ordered[changes] == ordered[changes - 1]) <= len(changes):
                    return why
        return None

    def _shares_zeros(self, cells: pl.Series, codes: Codes) -> bool:
        """Nothing just where the actual value is 0, as with the number or the kind of claims."""
        is_zero = self._y == 0
        if (fewer := min(is_zero.sum(), (~is_zero).sum())) < _FEWEST_ROWS // 4:
            return False
        usual = np.bincount(codes.of_row[is_zero]).argmax()
        if ((codes.of_row == usual) != is_zero).sum() > 0.1 * fewer:
            return False
        # A day on which the shop is shut has a name, and a model may know of it.
        is_nothing = as_label(cells[int(codes.example[usual])], parse=True) in (None, 0)
        is_nothing |= str(cells[int(codes.example[usual])]).lower() in _NOTHING
        is_known = any(p[is_zero].max() < p[~is_zero].min() for p in self._predicted)
        return (is_nothing or len(codes) == 2) and not is_known

    @np.errstate(all="ignore")
    def _replaces_the_models(self, band: Integers, sizes: Integers) -> bool:
        """As revenue does for units sold: it follows them so closely that no model adds to it."""
        if len(self._y) < _FEWEST_FOR_RANKS or len(sizes) < 4:
            return False

        def within_bands(ranks: Floats) -> Floats:
            return np.asarray(ranks - (np.bincount(band, ranks) / sizes)[band])

        y = self._ranks
        left = 1 - np.sum(np.bincount(band, y) ** 2 / sizes) / np.sum(y * y)
        if left > _LEFT_UNEXPLAINED:
            return False
        models = list(map(_rank, self._predicted))
        of_models = np.nan_to_num([np.corrcoef(y, own)[0, 1] for own in models]) ** 2
        adds = [abs(np.corrcoef(within_bands(y), within_bands(own))[0, 1]) for own in models]
        return bool(left < (1 - of_models.max()) / 3 and not np.nanmax([0, *adds]) > _ADDS_LITTLE)

    @cached_property
    def _ranks(self) -> Floats:
        """Of the actual values, from their middle."""
        return _rank(self._y) - (len(self._y) + 1) / 2


def _rank(values: Floats) -> Floats:
    return pl.Series(values).rank().to_numpy()


@np.errstate(all="ignore")
def _quantities(w: Floats, y: Floats, predicted: list[Floats]) -> list[tuple[str, Floats]]:
    """Errors are those of the first rows, which have predictions."""

    def of_errors(y: Floats) -> Iterator[Floats]:
        for p in predicted:
            yield from (y - p, np.abs(y - p), (y - p) / y, np.abs((y - p) / y))
        for a, b in pairwise(predicted):
            yield np.abs(y - a) - np.abs(y - b)

    of_actual = [y, w * y] if np.ptp(w) else [y]
    errors = of_errors(y[: len(predicted[0])])
    return [(_FROM_ACTUAL, own) for own in of_actual] + [(_FROM_ERRORS, own) for own in errors]


def _has_valleys(ordered: Floats, changes: Integers) -> bool:
    """Groups that differ by nature have few values between them. A threshold cuts through many."""
    runs = [(run, np.unique(run)) for run in np.split(ordered, changes)]
    runs = [own for own in runs if len(own[1]) >= _FEWEST_FOR_A_VALLEY]
    return len(runs) > 1 and all(
        _have_a_gap(lower[1], upper[1]) or (_thins_out(lower[0][::-1]) and _thins_out(upper[0]))
        for lower, upper in pairwise(runs)
    )


def _have_a_gap(lower: Floats, upper: Floats) -> bool:
    reach = _FEWEST_FOR_A_VALLEY // 3
    usual = max(
        (run[len(run) * 3 // 4] - run[len(run) // 4]) / (len(run) / 2) for run in (lower, upper)
    )
    return bool(upper[reach - 1] - lower[-reach] > _VALLEY * 2 * reach * usual)


def _thins_out(run: Floats) -> bool:
    """Towards its start. This ratio is 1 for a bell, and under a half for a slice of one."""
    edge, first, third = run[np.array([2, 25, 75]) * len(run) // 100]
    return len(run) >= _FEWEST_FOR_RANKS and bool(abs(first - edge) > _THIN * abs(third - first))
