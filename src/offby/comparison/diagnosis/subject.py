"""What the studies of one comparison share: its first pass's results, and their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from offby.batch import Floats, Grouping
from offby.comparison.diagnosis.bias import Extremes
from offby.comparison.diagnosis.rereading import Rereader
from offby.comparison.record import ComparisonRecord
from offby.comparison.scores.means import SegmentMeans
from offby.comparison.scores.ordering import sort_segments
from offby.comparison.scores.tables import create_test
from offby.engine.moments.accumulator import Moments, MomentsWanted
from offby.engine.moments.layout import layout_for
from offby.engine.numbers import ModelSums
from offby.engine.rows import Rows
from offby.engine.sample import SpacedRows
from offby.engine.scaling import unit_for
from offby.engine.sums.lanes import as_floats
from offby.engine.tally import Collector, repays_compiling
from offby.errors import InputError, option
from offby.inference.conservative_test import ConservativeTest
from offby.inference.dependence import Dependence
from offby.inference.options import TestOptions
from offby.metrics.metric import Metric

T = TypeVar("T")


@dataclass(frozen=True)
class Testing:
    """Tests in further segments, which allow for what the comparison's own tests do."""

    dependence: Dependence | None  # None where no tests were asked for
    choices: TestOptions
    is_weighted: bool
    has_two_classes: bool
    extremes: Extremes

    def moments(self, metrics: tuple[Metric, ...], models: int) -> MomentsWanted:
        layout = layout_for(metrics, models, self.is_weighted, self.dependence is not None)
        return MomentsWanted(layout, (), self.dependence.aggregated if self.dependence else ())

    def prepare(self, moments: Moments) -> tuple[SegmentMeans, ConservativeTest | None]:
        means = SegmentMeans(moments.layout, sort_segments(moments.segments))
        return means, self.create_test(means)

    def create_test(self, means: SegmentMeans) -> ConservativeTest | None:
        """Never a bootstrap, whose p-values cannot go as low as many tests need."""
        return create_test(means, self.dependence, replace(self.choices, interval="analytic"))


class Weighing(NamedTuple):
    """Weights in one unit for all batches, so that their sums neither overflow nor vanish."""

    unit: float
    total: float

    def of(self, rows: Rows, some: slice = slice(None)) -> Floats | None:
        if rows.w is None:
            return None
        return as_floats(rows.w[some]) if self.unit == 1 else as_floats(rows.w[some]) / self.unit


@dataclass(frozen=True)
class Overview:
    testing: Testing
    rows: int
    sums: ModelSums
    sample: SpacedRows
    class_losses: dict[str, Floats]  # log loss and Brier over all rows, by model
    time: Grouping | None  # a column of times, or else the rows' order if they have one
    bins: int

    @property
    def weighing(self) -> Weighing:
        unit = unit_for(self.sums.weight / self.rows)
        return Weighing(unit, float(self.sums.weight / Decimal(unit)))


@dataclass(frozen=True)
class Study(Generic[T]):
    collector: Collector
    finish: Callable[[Any], T]  # from what was collected
    seconds_per_row: float = 0.0

    @np.errstate(all="ignore")
    def run_on(self, rows: Rows) -> T:
        """On all rows, which have just been screened."""
        rows.compiled |= repays_compiling(self.seconds_per_row, len(rows))
        return self.finish(self.collector(rows, None))


# A function that plans a study of a `Subject`, then its other arguments.
Question = tuple[Any, ...]


class Subject:
    """A comparison, and the answers so far. Each is worked out once."""

    def __init__(
        self, record: ComparisonRecord, overview: Overview | None, rereader: Rereader | None
    ) -> None:
        self.record, self._overview, self._rereader = record, overview, rereader
        self.answers: dict[Question, Any] = {}
        self._why_no_rows = "That needs the rows, which a copy of a result lacks. Compare again."

    @property
    def overview(self) -> Overview:
        if self._overview is None:
            raise InputError(
                f"That needs `compare` with {option('missing', 'shared')}, its default."
            )
        return self._overview

    @property
    def can_reread(self) -> bool:
        return self._rereader is not None and self._rereader.run.source.replayable

    @property
    def is_one_batch(self) -> bool:
        return self._rereader is not None and self._rereader.run.source.is_one_batch

    def answer(self, plan: Callable[..., Study[T]], *arguments: Any) -> T:
        self.prepare([(plan, *arguments)])
        found: T = self.answers[plan, *arguments]
        return found

    def prepare(self, questions: Sequence[Question]) -> None:
        """Answer these together, in one pass."""
        if not (questions := [own for own in questions if own not in self.answers]):
            return
        if self._rereader is None and self.overview:
            raise InputError(self._why_no_rows)
        if self._rereader and self.can_reread:
            self._rereader = self._rereader.held()
        studies = [plan(self, *arguments) for plan, *arguments in questions]
        self.answers.update(zip(questions, self.run(*studies), strict=True))

    def run(self, *studies: Study[T]) -> list[T]:
        if self._rereader is None:
            raise InputError(self._why_no_rows)
        collected = self._rereader.collect(
            [study.collector for study in studies],
            [*filter(None, [self.record.row_metric])],
            sum(study.seconds_per_row for study in studies),
        )
        return [study.finish(found) for study, found in zip(studies, collected, strict=True)]

    def without_rows(self, error: InputError | None) -> Subject:
        """A copy with the answers so far. `error` is what kept them from being all."""
        overview = self._overview and replace(self._overview, sample=SpacedRows(np.empty(0), 1))
        copy = Subject(self.record, overview, None)
        copy.answers = self.answers
        copy._why_no_rows = str(error.args[0]) if error else copy._why_no_rows
        return copy
