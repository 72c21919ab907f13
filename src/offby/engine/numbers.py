"""Screen predictions of numbers by adding them up, and keep each model's sums."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from offby.batch import Floats, Numbers
from offby.blocks import BLOCK, LANES, STRIPE
from offby.engine.accumulator import Accumulator
from offby.engine.bad_cells import check_domains, missing_cells
from offby.engine.left_out import LeftOut
from offby.engine.rows import Rows
from offby.engine.scaling import unit_for
from offby.engine.screen import Gaps, Screen
from offby.engine.sums.lanes import TermSet, as_floats, term_set
from offby.engine.sums.totals import Sums, careful_sums, quick_sums
from offby.metrics import terms
from offby.metrics.choosing import OwnLoss
from offby.metrics.metric import WIDE, Metric
from offby.metrics.terms import ABSOLUTE_ERROR, Term

# Ties and findings need these whatever the metrics are.
_ALWAYS = (ABSOLUTE_ERROR, terms.SQUARED_ERROR, terms.ERROR, terms.ACTUAL, terms.ABSOLUTE_ACTUAL)


class Summed(NamedTuple):
    """What `NumberScreen` leaves in `Rows.found`."""

    sums: list[Sums]
    peaks: dict[int, Floats]  # by model: the largest squared error in each block and lane


@dataclass(frozen=True)
class NumberScreen(Screen):
    """A bad value makes a sum that is not finite, and only then are single rows looked at."""

    term_sets: tuple[TermSet, ...]  # for each model; the first also has the terms that all share

    def examine(self, rows: Rows) -> tuple[Rows, Gaps | None]:
        sums, peaks, predicted, checked = [], {}, rows.predicted, False
        if _starts_with_gaps(rows):
            return rows, _find_gaps(rows)
        for model, (own, p) in enumerate(zip(self.term_sets, predicted, strict=True)):
            blocks = np.full((-(-len(rows) // BLOCK), LANES), -1.0) if rows.compiled else None
            found = quick_sums(own, rows.y, p, rows.w, rows.scales, rows.compiled, peaks=blocks)
            if found is None and not checked:
                if gaps := _find_gaps(rows):
                    return rows, gaps
                check_domains(
                    self.term_sets[0].factors, [rows.y, *predicted], np.True_, rows.locate
                )
                checked = True
            if found and blocks is not None and blocks[0, 0] >= 0 and len(rows) > 2 * BLOCK:
                peaks[model] = blocks
            sums.append(found or careful_sums(own, rows.y, p, rows.w, rows.scales))
        rows.unit = unit_for(min(filter(None, _mean_errors(sums)), default=0))
        rows.weight_unit = unit_for(sums[0].totals[-1] / len(rows))
        rows.found = Summed(sums, peaks)
        return rows, None

    def functions(self) -> list[object]:
        formulas = [factor.formula for factor in self.term_sets[0].factors]
        return [own.function for own in formulas if isinstance(own, OwnLoss)]

    @property
    def seconds_per_row(self) -> float:
        return sum(own.seconds_per_row for own in self.term_sets)


@lru_cache(maxsize=64)
def number_screen(metrics: Iterable[Metric], models: int) -> NumberScreen:
    every = [*_ALWAYS, *(term for m in metrics if not m.is_worked_out for term in m.needs)]
    own = [term for term in every if not term.shared]
    # Moving the pivot of a product takes the sums of its two factors.
    own += [Term(factor) for term in own for factor in term.factors if factor.centred]
    return NumberScreen((term_set(every), *[term_set(own)] * (models - 1)))


def _starts_with_gaps(rows: Rows) -> bool:
    """Then there is no need to add up a long batch to learn that it has some."""
    columns = [rows.y, *rows.predicted]
    return len(rows) > STRIPE and any(np.isnan(values[:4096]).any() for values in columns)


def _find_gaps(rows: Rows) -> Gaps | None:
    no_actual, *lacking = missing_cells([rows.y, *rows.predicted], None, rows.locate)
    lost = np.flatnonzero(reduce(np.logical_or, lacking))
    lost = lost[~no_actual[lost]]
    if not len(lost) and not no_actual.any():
        return None
    y, w = as_floats(rows.y[lost]), 1.0 if rows.w is None else as_floats(rows.w[lost])
    had = np.empty((2, len(lacking)))
    for model, (p, lacks) in enumerate(zip(rows.predicted, lacking, strict=True)):
        weights = ~lacks[lost] * w
        had[:, model] = weights.sum(), np.nansum(weights * np.abs(y - p[lost]))
    remarks = LeftOut(had_weight=had[0], had_error=had[1])
    return Gaps(no_actual, lacking, remarks)


def _mean_errors(sums: list[Sums]) -> list[float]:
    return [float(own.total(ABSOLUTE_ERROR) / own.totals[-1]) for own in sums]


@dataclass(frozen=True)
class ModelSums(Accumulator):
    """Each model's sums over all rows, which give the most exact means there are."""

    sums: list[Sums]

    @classmethod
    def from_rows(cls, rows: Rows, before: ModelSums | None) -> ModelSums:
        return cls(rows.found.sums)

    def merged(self, other: ModelSums) -> ModelSums:
        return ModelSums(list(map(Sums.merged, self.sums, other.sums)))

    @cached_property
    def by_model(self) -> list[dict[Term, Any]]:
        """The mean of each term, as a float or, if extreme, a Decimal."""
        own = [dict(zip(one.terms.terms, one.means(), strict=True)) for one in self.sums]
        return [own[0] | means for means in own]

    @property
    def weight(self) -> Decimal:
        return Decimal(self.sums[0].totals[-1])

    def value(self, metric: Metric, model: int, statistic: float | None = None) -> float:
        inputs = [self.by_model[model][term] for term in metric.needs]
        if any(type(mean) is Decimal for mean in inputs):
            inputs = list(map(Decimal, inputs))
        return metric.value(inputs if statistic is None else [*inputs, statistic])

    def values(self, metric: Metric, statistics: Floats | None = None) -> Floats:
        own: list[Any] = [None] * len(self.by_model)
        if statistics is not None:
            own = statistics[:, 0].tolist()
        return np.array([[self.value(metric, model, one)] for model, one in enumerate(own)])

    def of(self, term: Term, unit: float = 1.0) -> Floats:
        with localcontext(WIDE):
            scale = Decimal(unit) ** term.degree
            return np.array([[float(Decimal(own[term]) / scale)] for own in self.by_model])


@dataclass(frozen=True)
class Likeness(Accumulator):
    """Which models predict exactly as another does, and which predict one value."""

    identical_to: list[int]  # the first model that equals each
    constants: list[float]  # NaN for a model that varies

    @classmethod
    def from_rows(cls, rows: Rows, before: Likeness | None) -> Likeness:
        errors, predicted, quantiles = _mean_errors(rows.found.sums), rows.predicted, rows.quantiles

        def equals(first: int, model: int) -> bool:
            """Only models with the same MAE are compared row by row."""
            is_near = not abs(errors[first] - errors[model]) > 1e-12 * errors[model]
            if not (is_near and np.array_equal(predicted[first], predicted[model])):
                return False
            return not quantiles or np.array_equal(quantiles[first][:], quantiles[model][:])

        firsts = (next((a for a in range(b) if equals(a, b)), b) for b in range(len(errors)))
        constants = list(map(_constant, predicted))
        for model, own in enumerate(
            quantiles
        ):  # a median of 0 throughout may have bounds that vary
            if not np.isnan(constants[model]) and np.ptp(own[:], axis=1).any():
                constants[model] = np.nan
        return cls(list(firsts), constants)

    def merged(self, other: Likeness) -> Likeness:
        pairs = list(zip(self.identical_to, other.identical_to, strict=True))
        constants = zip(self.constants, other.constants, strict=True)
        return Likeness(
            list(map(pairs.index, pairs)), [a if a == b else np.nan for a, b in constants]
        )


def _constant(values: Numbers) -> float:
    same = values[0] == values[-1] == values[len(values) // 2] and values.min() == values.max()
    return float(values[0]) if same else np.nan
