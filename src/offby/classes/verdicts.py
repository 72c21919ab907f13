"""The intervals and verdicts that go with confusion matrices, which are those of `compare`."""

from dataclasses import replace
from typing import Any

import numpy as np

from offby.batch import Batch
from offby.classes.record import OVERALL, ConfusionRecord
from offby.comparison.diagnosis.subject import Subject
from offby.comparison.kinds import Wanted
from offby.comparison.passes import plan_for_run, run_comparison
from offby.comparison.record import ComparisonRecord
from offby.comparison.result import Comparison
from offby.engine.classes.settling import ClassOptions
from offby.errors import InputError
from offby.finding import Finding
from offby.inference.options import TestOptions
from offby.inputs.request import Request
from offby.metrics.choosing import resolve_metrics
from offby.pipeline import Run
from offby.render.output import Inputs

_MOST_COPIED = 10**6  # rows; a longer copy would take as long as the counting did


class Tests:
    """Rows in memory are tested when that is first wanted: the counts alone are far quicker."""

    def __init__(
        self,
        run: Run,
        request: Request,
        classes: ClassOptions,
        choices: TestOptions,
        counted: ConfusionRecord,
    ) -> None:
        self._waiting: tuple[Run, Request, Wanted, TestOptions] | None = (
            _with_own_rows(run),
            request,
            Wanted(resolve_metrics(OVERALL.keys()), "label", classes),
            choices,
        )
        self._accuracy = [model.overall["accuracy"] for model in counted.models]
        self._found: ComparisonRecord | InputError
        if any(own is not None for own in (request.by, request.cluster, request.time)):
            self.comparison(Inputs())  # a mistake in these is not to wait
        elif not run.source.is_one_batch:
            self._outcome()

    def _outcome(self) -> ComparisonRecord | InputError:
        if self._waiting is not None:
            try:
                self._found = found = run_comparison(plan_for_run(*self._waiting), None)[0].record
                if not np.allclose(
                    found.overall.scores["accuracy"].values[:, 0], self._accuracy, 1e-11, 0
                ):
                    raise InputError("The rows have changed since they were counted.")
            except InputError as error:
                self._found = InputError(*error.args)
            self._waiting = None
        return self._found

    def comparison(self, inputs: Inputs) -> Comparison:
        if isinstance(found := self._outcome(), InputError):
            raise InputError(*found.args)
        return Comparison(Subject(found, None, None), inputs)

    def add_to(self, record: ConfusionRecord) -> ConfusionRecord:
        """The counts stand even where no test can be run, as with times that have no order."""
        if not isinstance(found := self._outcome(), InputError):
            return replace(record, comparison=found, roles=found.roles)
        untested = Finding("not_tested", f"There are no intervals or tests. {found}")
        return replace(record, findings=[*record.findings, untested])

    def __getstate__(self) -> dict[str, Any]:
        self._outcome()
        return vars(self)


def _with_own_rows(run: Run) -> Run:
    """The user may fill the same arrays again before the result is printed."""
    source = run.source
    if not source.is_one_batch or (source.expected_rows or 0) > _MOST_COPIED:
        return run

    def copied(values: Any) -> Any:
        return values.copy() if isinstance(values, np.ndarray) else values

    (batch,) = source.batches()
    predicted = [{name: copied(values) for name, values in own.items()} for own in batch.predicted]
    kept: Batch = replace(
        batch, actual=copied(batch.actual), predicted=predicted, weight=copied(batch.weight)
    )
    return Run(replace(source, batches=lambda: iter([kept])))
