"""Scores and differences as linear combinations of mean terms: the delta method."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offby.batch import Floats, Integers
from offby.comparison.scores.influences import Basis, Contrasts, Slope
from offby.metrics.metric import Metric
from offby.metrics.terms import Term


def slopes(metric: Metric, inputs: Sequence[Floats]) -> dict[Term, Floats]:
    """The score's derivative in each term's mean. A complex step gives it to full precision."""
    found = {}
    for index, term in enumerate(metric.terms):
        step = np.maximum(np.abs(inputs[index]), 1e-100) * 1e-20
        nudged: list[Any] = [*inputs[:index], inputs[index] + 1j * step, *inputs[index + 1 :]]
        found[term] = metric.from_means(*nudged).imag / step
    return found


def of_scores(basis: Basis, values: Floats, slope: dict[Term, Floats]) -> Contrasts:
    return Contrasts(
        basis, values, [Slope(slope[t], np.array(basis.layout.columns[t])) for t in slope]
    )


def of_means(basis: Basis, term: Term) -> Contrasts:
    means = basis.means[basis.layout.columns[term]]
    return of_scores(basis, means, {term: np.ones_like(means)})


def of_pairs(
    basis: Basis, values: Floats, slope: dict[Term, Floats], model: Integers, other: Integers
) -> Contrasts:
    parts = []
    for term, own in slope.items():
        columns = np.array(basis.layout.columns[term])
        if term.shared:
            parts.append(Slope(own[model] - own[other], columns[model]))
        else:
            parts += [Slope(own[model], columns[model]), Slope(-own[other], columns[other])]
    return Contrasts(basis, values[model] - values[other], parts)


def of_losses(
    basis: Basis, loss: Term, estimate: Floats, slope: Floats, model: Integers, other: Integers
) -> Contrasts:
    columns = np.array(basis.layout.columns[loss])
    return Contrasts(basis, estimate, [Slope(slope, columns[model], columns[other])])


def secant(slope: Floats, model: Integers, other: Integers) -> Floats:
    """A score's difference per unit of loss difference: exact for linear scores and for roots."""
    ratio: Floats = 2 / (1 / slope[model] + 1 / slope[other])
    return ratio
