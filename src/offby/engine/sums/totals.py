"""One model's sums of terms: safe from overflow and cancellation, and mergeable."""

import math
from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import reduce
from typing import Any

import numpy as np

from offby.batch import Floats, Numbers
from offby.blocks import STRIPE
from offby.engine.scaling import power_of_two_below
from offby.engine.sums.lanes import Scales, TermSet, add_up, as_floats, cut_scales, evaluate_factor
from offby.metrics.metric import WIDE
from offby.metrics.terms import Term
from offby.threads import in_parallel, spans

_SMALLEST, _LARGEST = 1e-200, 1e200  # means that can be multiplied and divided as floats
_LIGHTEST, _HEAVIEST = 1e-30, 1e30  # total weights that need no rescaling


@dataclass(slots=True)
class Sums:
    terms: TermSet
    totals: list[Any]  # each term's, then the weight; floats, or Decimals once merged or rescaled
    pivots: list[float]  # what each centred factor was measured from

    def total(self, term: Term) -> Any:
        return self.totals[self.terms.position[term]]

    def means(self) -> list[Any]:
        """Each term's weighted mean (or maximum): floats if they all fit, else Decimals."""
        summed, weight = self.terms.summed, self.totals[-1]
        if type(weight) is float:
            return [total / weight for total in self.totals[:summed]] + self.totals[summed:-1]
        with localcontext(WIDE):
            centre = {
                index: -self.totals[self.terms.parts.index((index,))] / weight
                for index in self.terms.centred
            }
            totals = self._moved(centre)
            wide = [total / weight for total in totals[:summed]] + totals[summed:-1]
        means = [float(mean) for mean in wide]
        fit = all(
            _SMALLEST < abs(mean) < _LARGEST or not exact or not exact.is_finite()
            for mean, exact in zip(means, wide, strict=True)
        )
        return means if fit else wide

    def merged(self, other: "Sums") -> "Sums":
        if not self.terms.centred and self.terms.summed == len(self.terms.terms):
            wide = map(Decimal, self.totals), map(Decimal, other.totals)
            return Sums(self.terms, list(map(WIDE.add, *wide)), self.pivots)
        with localcontext(WIDE):
            shift = {
                index: Decimal(other.pivots[index]) - Decimal(self.pivots[index])
                for index in self.terms.centred
            }
            mine, theirs = self._moved({}), other._moved(shift)
            totals = [a + b for a, b in zip(mine, theirs, strict=True)]
            for k in range(self.terms.summed, len(self.terms.terms)):
                totals[k] = mine[k].max(theirs[k])
        return Sums(self.terms, totals, self.pivots)

    def _moved(self, shift: dict[int, Decimal]) -> list[Decimal]:
        """The totals as if `shift` had been added to the centred factors in every row."""
        old = [Decimal(total) for total in self.totals]
        new, parts = old.copy(), self.terms.parts
        for k, part in enumerate(parts):
            if part[0] not in shift:
                continue
            if len(part) == 1:
                new[k] += shift[part[0]] * old[-1]
            else:
                u, v = part
                new[k] += shift[u] * old[parts.index((v,))] + shift[v] * old[parts.index((u,))]
                new[k] += shift[u] * shift[v] * old[-1]
        return new


def quick_sums(
    terms: TermSet,
    y: Numbers,
    p: Numbers,
    w: Numbers | None,
    scales: Scales,
    compiled: bool | None = None,
    skipping: bool = False,
    peaks: Floats | None = None,
) -> Sums | None:
    """The sums from one pass with no look at single rows, or None if they cannot be trusted."""
    pivots = terms.no_pivots
    if terms.centred:
        actual, predicted = float(y[0]), float(p[0])
        pivots = [
            factor.formula(actual - predicted, actual, predicted, None) if factor.centred else 0.0
            for factor in terms.factors
        ]
    totals = add_up(terms, y, p, w, scales, pivots, compiled, skipping, peaks)
    weight = totals[-1]
    if not (_LIGHTEST < weight < _HEAVIEST and abs(sum(totals)) < _LARGEST):
        return None
    for k in terms.squares:
        mean_square = totals[k] / weight
        if not _SMALLEST < mean_square < _LARGEST:
            return None
        if terms.parts[k][0] in terms.centred:
            mean = totals[terms.parts.index(terms.parts[k][:1])] / weight
            if mean * mean > 0.999 * mean_square:  # the first row was far from the others
                return None
    return Sums(terms, totals, pivots)


def careful_sums(terms: TermSet, y: Numbers, p: Numbers, w: Numbers | None, scales: Scales) -> Sums:
    """The sums of screened rows, whatever their size: each factor is centred and rescaled first."""

    def add_stripe(rows: slice) -> Sums:
        actual, predicted = as_floats(y[rows]), as_floats(p[rows])
        error = actual - predicted
        weight, weight_unit = _near_one(np.ones(len(error)) if w is None else as_floats(w[rows]))
        pivots, factors = terms.no_pivots.copy(), []
        for index, factor in enumerate(terms.factors):
            values = evaluate_factor(factor, error, actual, predicted, cut_scales(scales, rows))
            if factor.centred:
                # A value from the data, so that a constant column has a variance of exactly 0.
                mean = (weight / weight.sum() * values).sum()
                pivots[index] = float(values[np.abs(values - mean).argmin()])
                values = values - pivots[index]
            factors.append(_near_one(values))
        with localcontext(WIDE):
            totals = []
            for k, part in enumerate(terms.parts):
                term: Any = math.prod(factors[index][0] for index in part)
                total = Decimal((weight * term).sum()) * weight_unit
                if k >= terms.summed:
                    total = Decimal(term.max())
                totals.append(total * math.prod(factors[index][1] for index in part))
            return Sums(terms, [*totals, Decimal(weight.sum()) * weight_unit], pivots)

    sums = reduce(Sums.merged, in_parallel(add_stripe, spans(len(y), STRIPE)))
    # Where a plain sum is fine it stands, so that MAE never depends on what is asked with it.
    plain = add_up(terms, y, p, w, scales, terms.no_pivots, compiled=False)
    if _LIGHTEST < plain[-1] < _HEAVIEST:
        sums.totals[-1] = Decimal(plain[-1])
        for k, part in enumerate(terms.parts):
            if len(part) == 1 and part[0] not in terms.centred and math.isfinite(plain[k]):
                sums.totals[k] = Decimal(plain[k])
    return sums


def sums_of(terms: TermSet, y: Numbers, p: Numbers, w: Numbers | None, scales: Scales) -> Sums:
    """The sums of rows that have passed screening."""
    return quick_sums(terms, y, p, w, scales) or careful_sums(terms, y, p, w, scales)


def _near_one(values: Floats) -> tuple[Floats, Decimal]:
    """The values divided by a power of two, which is exact, and that power."""
    unit = power_of_two_below(np.abs(values).max())
    return values / unit, Decimal(unit)
