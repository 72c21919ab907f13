"""Which products of row terms a comparison adds up, and where each is kept.

A column is one model's term times the row's weight. A slot is the sum over rows of the product of
two columns, or of the squared difference of two. Products with the column of ones are the plain
weighted sums and come first. The others are the second moments that intervals need.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, combinations_with_replacement, product
from typing import Any

import numpy as np

from offby.batch import Floats
from offby.metrics.metric import Metric
from offby.metrics.terms import ABSOLUTE_ACTUAL, ABSOLUTE_ERROR, Term

ONES = 0
SQUARED_WEIGHT = 2  # with weights; its own square tells how few rows carry them


class Layout:
    def __init__(
        self, metrics: Sequence[Metric], models: int, weighted: bool, second_moments: bool
    ) -> None:
        self._arguments, self.models = (metrics, models, weighted, second_moments), models
        self.has_second_moments = second_moments
        self.weight = int(weighted)  # without weights, the column of ones serves
        # The first two tell how large rounding error can be, which decides ties.
        terms = [ABSOLUTE_ERROR, ABSOLUTE_ACTUAL, *(t for metric in metrics for t in metric.needs)]
        leverages = [m.leverage for m in metrics if m.leverage and second_moments]
        terms += [term for leverage in leverages for term in leverage]
        self.largest = next((term for term in terms if term.largest), None)
        summed = [term for term in dict.fromkeys(terms) if not term.largest]
        self.shared = [term for term in summed if term.shared]
        self.own = [term for term in summed if not term.shared]
        # After the ones and the weights come the shared terms, then each model's own in turn.
        self.first = 3 if weighted else 1
        self.columns: dict[Term, list[int]] = {}  # for each model; a shared term repeats one column
        for column, term in enumerate(self.shared + self.own, self.first):
            step = 0 if term.shared else len(self.own)
            self.columns[term] = [column + step * model for model in range(models)]
        degrees = [0] * self.first + [term.degree for term in self.shared + self.own * models]
        self.width = len(degrees)

        # Each slot is (a, b, c): a times c, or the square of a minus b where b is not -1.
        slots = dict.fromkeys((ONES, -1, column) for column in range(self.width))
        if second_moments:
            slots |= dict.fromkeys(slot for metric in metrics for slot in self._moments(metric))
            slots |= {(c, -1, c): None for own in leverages for c in self.columns[own.square]}
            if weighted:
                slots[SQUARED_WEIGHT, -1, SQUARED_WEIGHT] = None
        self.index = {slot: index for index, slot in enumerate(slots)}
        self.slots = np.array(list(slots), dtype=np.int64)
        factors = self.slots[:, [0, 2]]
        self.degrees = np.array(degrees)[factors].sum(axis=1)
        self.weight_degrees = (factors != ONES).sum(axis=1)
        self.weight_degrees += weighted * (factors == SQUARED_WEIGHT).sum(axis=1)
        # The losses whose worst row the tests allow for.
        tested = [metric.loss for metric in metrics if second_moments and metric.testable]
        self.losses = sorted({c for loss in tested if loss for c in self.columns[loss]})
        self.centred = sorted(
            {c for term, own in self.columns.items() for c in own if _is_centred(term, 1)}
        )
        # Each product of two centred factors: its column, then theirs.
        self.centred_products = sorted(
            {
                columns
                for term, own in self.columns.items()
                if _is_centred(term, 2)
                for columns in zip(own, *(self.columns[Term(f)] for f in term.factors), strict=True)
            }
        )

    def _moments(self, metric: Metric) -> list[tuple[int, int, int]]:
        slots = []
        terms = metric.terms if metric.smooth else [metric.loss] if metric.loss else []
        for model in range(self.models):
            columns = sorted({self.weight, *(self.columns[term][model] for term in terms)})
            slots += [(a, -1, c) for a, c in combinations_with_replacement(columns, 2)]
        for pair in combinations(range(self.models), 2) if metric.testable else ():
            if metric.loss:
                # Differences, because the moments of two nearly equal models would cancel.
                a, b = (self.columns[metric.loss][model] for model in pair)
                slots.append((a, b, a))
            else:
                both = ([self.columns[term][model] for term in terms] for model in pair)
                slots += [(min(a, c), -1, max(a, c)) for a, c in product(*both)]
        return slots

    def __reduce__(self) -> tuple[Any, ...]:
        return layout_for, self._arguments

    def product(self, a: int, c: int) -> int:
        return self.index[min(a, c), -1, max(a, c)]

    def moved(self, sums: Floats, shifts: Floats) -> Floats:
        """The slots as if `shifts[i]` had been added to the centred column i in every row."""
        shift = dict(zip(self.centred, shifts, strict=True))
        parts: dict[int, list[tuple[int, Any]]] = {
            column: [(column, 1.0), (self.weight, shift[column])] for column in self.centred
        }
        for uv, u, v in self.centred_products:
            both = shift[u] * shift[v]
            parts[uv] = [(uv, 1.0), (u, shift[v]), (v, shift[u]), (self.weight, both)]
        moved = sums.copy()
        for slot, (a, _, c) in enumerate(self.slots[: len(sums)].tolist()):
            if a in parts or c in parts:
                moved[slot] = sum(
                    left * right * sums[self.product(i, j)]
                    for i, left in parts.get(a, [(a, 1.0)])
                    for j, right in parts.get(c, [(c, 1.0)])
                )
        return moved


@lru_cache(maxsize=32)
def layout_for(metrics: tuple[Metric, ...], models: int, weighted: bool, tested: bool) -> Layout:
    return Layout(metrics, models, weighted, tested)


def _is_centred(term: Term, factors: int) -> bool:
    return term.first.centred and len(term.factors) == factors
