"""Models that equal each other, or the actual values."""

from collections.abc import Iterator

from offby.comparison.findings.facts import Facts
from offby.engine.numbers import Likeness, ModelSums
from offby.finding import Finding
from offby.metrics.catalogue import MAE
from offby.wording import listed


def find(facts: Facts) -> Iterator[Finding]:
    models, firsts = facts.roles.models, facts.tally[Likeness].identical_to
    misses = facts.tally[ModelSums].values(MAE)[:, 0]
    if facts.classes and facts.classes.brier is not None:
        misses = facts.classes.brier
    for model, mae in zip(models, misses, strict=True):
        if mae == 0:
            yield Finding(
                "identical_models",
                f"{model} is identical to the actual values on every row used. Check that it is "
                "a prediction and not a copy.",
                {"models": [model], "equals_actual": True},
            )
    for first in sorted(set(firsts)):
        same = [model for model, twin in zip(models, firsts, strict=True) if twin == first]
        if len(same) > 1:
            message = f"{listed(same)} make identical predictions on every row used."
            yield Finding("identical_models", message, {"models": same})
