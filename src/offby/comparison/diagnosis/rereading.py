"""Further passes over the rows of a comparison."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offby.batch import Roles
from offby.engine.numbers import ModelSums, NumberScreen, number_screen
from offby.engine.quantiles import QuantileScreen
from offby.engine.row_values import RowValueScreen
from offby.engine.tally import Collector, Job, JobTally
from offby.errors import InputError
from offby.inputs.holding import in_large_batches
from offby.metrics.catalogue import MAE
from offby.metrics.metric import Metric
from offby.metrics.terms import ABSOLUTE_ERROR
from offby.pipeline import HELD_VALUES, Run


@dataclass(frozen=True)
class Rereader:
    run: Run
    roles: Roles
    screen: NumberScreen | RowValueScreen | QuantileScreen  # that of the main pass
    fingerprint: list[float]

    def held(self) -> "Rereader":
        """With the rows in memory if they are few enough, so that they can be ranked exactly."""
        return replace(self, run=self.run.held(HELD_VALUES))

    def collect(
        self, collectors: Sequence[Collector], metrics: Sequence[Metric] = (), seconds: float = 0
    ) -> list[Any]:
        """What each collects, from the same rows as the main pass met.

        `metrics` are those whose row values are needed, and `seconds` is as in `Job`.
        """
        name = self.run.source.name
        if not self.run.source.replayable:
            raise InputError(
                f"That needs the rows again, and {name} is a long stream, which is read once. "
                "Compare with charts=True."
            )
        screen, numbers = self.screen, number_screen((MAE,), len(self.roles.models))
        if isinstance(screen, QuantileScreen):
            screen = replace(screen, numbers=numbers)
        elif isinstance(screen, RowValueScreen) and screen.classes:
            screen = replace(screen, numbers=numbers, metrics=(*metrics,), index=None, ladders=None)
        else:
            screen = numbers
        every: tuple[Callable[..., Any], ...] = (ModelSums.from_rows, *collectors)
        run = self.run
        if not run.on_cluster:
            run = replace(run, source=in_large_batches(run.source))
        tally = run.fold(Job(self.roles, screen, every, (), screen.seconds_per_row + seconds))
        if not np.allclose(fingerprint_of(tally), self.fingerprint, 1e-11, 0):
            raise InputError(f"The rows of {name} have changed. Compare them again.")
        return list(tally.parts[1:])


def fingerprint_of(tally: JobTally) -> list[float]:
    return [tally.used, *(float(sums.total(ABSOLUTE_ERROR)) for sums in tally[ModelSums].sums)]
