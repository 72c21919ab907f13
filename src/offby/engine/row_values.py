"""Give each row a value for the metrics that no row formula gives, such as F1, AUC and Gini.

The value is the score's shortfall from 1, less the row's influence on the score. Its mean is that
shortfall and its variance is the score's, so it is summed and tested as any loss is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from offby.batch import LABEL, VALUE, Floats, Integers, Numbers
from offby.engine.accumulator import Accumulator
from offby.engine.classes.screen import ClassScreen, class_against_rest
from offby.engine.classes.settling import Classes
from offby.engine.numbers import NumberScreen
from offby.engine.order.ladders import Ladder, build_ladder
from offby.engine.rows import OnDemand, Rows
from offby.engine.screen import Gaps, Screen
from offby.engine.segment_index import SegmentIndex
from offby.errors import InputError
from offby.metrics import classifiers
from offby.metrics.class_measures import (
    ClassTotals,
    Measured,
    compute_measure,
    scale_totals,
)
from offby.metrics.metric import Leverage, Metric
from offby.threads import in_parallel

Scores = dict[str, Floats]  # by metric: model by segment
_PERFECT = -1  # in place of a model: the actual values in their own order


def validate_testable(metrics: Sequence[Metric], classes: Classes) -> None:
    """Reject one-vs-one AUC of more than two classes, which has no row values."""
    for metric in metrics:
        if metric.averaging and metric.averaging.multi_class == "ovo" and len(classes.labels) > 2:
            raise InputError(
                f"{metric.name} has no test for {len(classes.labels):,} classes. Compare on "
                "roc_auc_ovr or roc_auc_ovr_weighted; for the score alone, call offby.auc with "
                "multi_class='ovo'."
            )


class Question(NamedTuple):
    """One ladder: that of a model's scores for a class, or for quantities."""

    model: int
    place: int | None
    in_segments: bool


def questions_of(screen: ClassScreen | None, models: int, in_segments: bool) -> Iterator[Question]:
    if screen is None:
        return (Question(model, None, in_segments) for model in (*range(models), _PERFECT))
    places = screen.classes.ranked
    return (Question(model, place, in_segments) for model in range(models) for place in places)


def _outcomes_and_scores(rows: Rows, question: Question) -> tuple[Numbers, Numbers]:
    if question.model == _PERFECT:
        return rows.y, rows.y
    if question.place is None:
        return rows.y, rows.outputs[question.model][VALUE]
    return class_against_rest(question.model, question.place, rows)


@dataclass(frozen=True)
class Ladders(Accumulator):
    by_question: dict[Question, Ladder]

    @classmethod
    def from_rows(
        cls,
        screen: ClassScreen | None,
        index: SegmentIndex | None,
        rows: Rows,
        before: Ladders | None,
    ) -> Ladders:
        segment = index.of_rows(rows) if index else None

        def build(question: Question) -> Ladder:
            within = (segment, len(index)) if index and question.in_segments else (None, 1)
            y, scores = _outcomes_and_scores(rows, question)
            return build_ladder(y, scores, rows.w, *within, "keys")[0].limited()

        levels = (False, True) if index else (False,)
        questions = [q for level in levels for q in questions_of(screen, len(rows.outputs), level)]
        return cls(dict(zip(questions, in_parallel(build, questions), strict=True)))

    def merged(self, other: Ladders) -> Ladders:
        merged = in_parallel(
            lambda own: self.by_question[own].merged(other.by_question[own]), [*self.by_question]
        )
        return Ladders(dict(zip(self.by_question, merged, strict=True)))

    @property
    def are_binned(self) -> bool:
        return any(ladder.shift for ladder in self.by_question.values())


@dataclass(frozen=True)
class WorkedOut(Accumulator):
    """The scores behind the row values. They are those of all rows, whichever batch gave them."""

    overall: Scores
    by_segment: Scores

    @classmethod
    def from_rows(cls, rows: Rows, before: WorkedOut | None) -> WorkedOut:
        assert isinstance(rows.worked_out, cls)
        return rows.worked_out

    def merged(self, other: WorkedOut) -> WorkedOut:
        return self


@dataclass(frozen=True, eq=False)
class RowValueScreen(Screen):
    """Screens numbers or classes, and adds the row values, from what earlier passes found."""

    numbers: NumberScreen
    classes: ClassScreen | None
    metrics: tuple[Metric, ...]
    index: SegmentIndex | None
    totals: Floats | None  # those of `ClassCounts`
    ladders: Ladders | None  # None where the rows come as one batch, which is then ranked exactly

    def examine(self, rows: Rows) -> tuple[Rows, Gaps | None]:
        for screen in filter(None, (self.classes, self.numbers)):
            rows, gaps = screen.examine(rows)
            if gaps:
                return rows, gaps
        overall, outputs = self._work_out(rows, None)
        by_segment: Scores = {}
        if self.index:
            by_segment, rows.segment_outputs = self._work_out(rows, self.index.of_rows(rows))
        rows.outputs, rows.worked_out = outputs, WorkedOut(overall, by_segment)
        return rows, None

    @property
    def seconds_per_row(self) -> float:
        return self.numbers.seconds_per_row

    def functions(self) -> list[object]:
        return self.numbers.functions()

    def _work_out(
        self, rows: Rows, segment: Integers | None
    ) -> tuple[Scores, list[dict[str, Any]]]:
        outputs, scores, shares = [dict(own) for own in rows.outputs], {}, None
        if self.classes and self.totals is not None:
            by_model = self.totals if segment is not None else self.totals.sum(2, keepdims=True)
            totals = scale_totals(by_model)
            shares = totals.actual[0] / totals.total[0]
            scores = self._add_class_values(rows, totals, segment, outputs)
        if any(metric.takes == "score" for metric in self.metrics):
            scores |= self._add_rank_values(rows, shares, segment, outputs)
        return scores, outputs

    def _add_class_values(
        self,
        rows: Rows,
        totals: ClassTotals,
        segment: Integers | None,
        outputs: list[dict[str, Any]],
    ) -> Scores:
        assert self.classes is not None
        classes = np.array(self.classes.classes.weights)

        def look_up(table: Floats, places: Any) -> OnDemand:
            """In a table by segment and class."""
            table = np.nan_to_num(table, posinf=0, neginf=0)
            if segment is None:
                return OnDemand(lambda some: table[0].take(places[some]))
            return OnDemand(lambda some: table.take(segment[some] * len(classes) + places[some]))

        scores = {}
        for metric in (metric for metric in self.metrics if metric.takes == "label"):
            name = metric.name
            measured = compute_measure(metric, totals, self.classes.classes.positive)
            scores[name] = measured.value[..., 0]
            for own, tables in zip(
                outputs, zip(*_shortfalls(measured, totals), strict=True), strict=True
            ):
                parts = map(look_up, tables, (rows.y, rows.y, own[LABEL]))
                own[name] = OnDemand(partial(_label_values, rows.y, own[LABEL], *parts))
        actual = totals.actual[0] / totals.total[0]
        for own, predicted in zip(outputs, totals.predicted / totals.total, strict=True):
            for leverage, table, places in (
                (classifiers.BY_RARITY, 1 / actual, rows.y),
                (classifiers.BY_POSITIVE_RARITY, classes / actual, rows.y),
                (classifiers.BY_PREDICTED_RARITY, classes / predicted, own[LABEL]),
                (classifiers.BY_PREDICTED_RARITY_MACRO, 1 / predicted, own[LABEL]),
                (classifiers.BY_PREDICTED_RARITY_WEIGHTED, actual / predicted, own[LABEL]),
                (classifiers.BY_DIFFERENCE, 1 - actual, rows.y),
            ):
                _add_leverage(own, leverage, look_up(table, places), rows)
            differences = (
                look_up((1 - shares) / (shares * (1 - shares)).sum(axis=1, keepdims=True), places)
                for shares, places in ((actual, rows.y), (predicted, own[LABEL]))
            )
            both = OnDemand(partial(_added, *differences))
            _add_leverage(own, classifiers.BY_BOTH_DIFFERENCES, both, rows)
        return scores

    def _add_rank_values(
        self,
        rows: Rows,
        shares: Floats | None,
        segment: Integers | None,
        outputs: list[dict[str, Any]],
    ) -> Scores:
        """`shares` are those of the classes, by segment."""
        of_rows = 0 if segment is None else segment
        segments = len(self.index) if self.index and segment is not None else 1
        questions = list(questions_of(self.classes, len(outputs), segment is not None))

        def place(question: Question) -> tuple[Ladder, Floats]:
            y, scores = _outcomes_and_scores(rows, question)
            if self.ladders is None:
                ladder, rungs = build_ladder(y, scores, rows.w, segment, segments)
            else:
                ladder = self.ladders.by_question[question]
                rungs = ladder.rungs_of(scores, segment)
            return ladder, ladder.differences(y, rungs, segment)

        if shares is None:
            ladder, spread = place(questions.pop())
            best = ladder.placements.concordance
            _add_leverage(outputs[0], classifiers.BY_DIFFERENCE, spread, rows)

        def of_class(at: int) -> tuple[Floats, Floats]:
            """For outcomes of 0 and 1, the perfect order needs no ladder."""
            assert shares is not None
            share, others = shares[:, at], np.delete(shares, at, axis=1).sum(axis=1)
            return 2 * share * others, np.where(rows.y == at, others[of_rows], share[of_rows])

        is_weighted = (
            classifiers.WEIGHTED_AUC in self.metrics and shares is not None and shares.shape[1] > 2
        )

        def rank(model: int) -> tuple[Floats, Floats, Floats]:
            """Its Gini, average precision and weighted Gini: means over the classes with one."""
            influence, ginis, precisions = np.zeros(len(rows)), [], []
            weighted_influence = np.zeros(len(rows) if is_weighted else 0)
            for question in (own for own in questions if own.model == model):
                ladder, differences = place(question)
                most, perfect = (
                    (best, spread) if question.place is None else of_class(question.place)
                )
                ginis.append(np.where(most > 0, ladder.placements.concordance / most, np.nan))
                differences -= np.nan_to_num(ginis[-1])[of_rows] * perfect
                differences *= np.where(most > 0, 2 / most, 0)[of_rows]
                influence += differences
                if is_weighted and shares is not None:
                    weighted_influence += shares[of_rows, question.place] * differences
                wanted = classifiers.AVERAGE_PRECISION in self.metrics
                precisions.append(ladder.average_precision() if wanted else ginis[-1])
            gini, counted = np.clip(_mean_of_known(ginis), -1, 1), np.isfinite(ginis).sum(axis=0)
            shortfall, share = np.nan_to_num(1 - gini), 1 / np.maximum(counted, 1)
            if shares is not None and len(ginis) > 2:
                # As for other macro means, center on the mean, or a class of one row adds nothing.
                offsets = np.nan_to_num((np.array(ginis) - gini).T / shares, posinf=0, neginf=0)
                influence += offsets[of_rows, rows.y]

            def values(scale: float, some: Any) -> Floats:
                at = 0 if segment is None else segment[some]
                found: Floats = scale * shortfall[at] - scale * share[at] * influence[some]
                return found

            outputs[model]["gini"] = OnDemand(partial(values, 1))
            outputs[model] |= dict.fromkeys(auc_names, OnDemand(partial(values, 0.5)))
            weighted_gini = gini
            if is_weighted and shares is not None:
                class_ginis = np.nan_to_num(ginis).T
                weighted_gini = np.where(counted, (shares * class_ginis).sum(axis=1), np.nan)
                # The weights are estimates too: a row moves the mean toward its class's Gini.
                shortfalls = 1 - class_ginis[of_rows, rows.y] - weighted_influence
                outputs[model][classifiers.WEIGHTED_AUC.name] = shortfalls / 2
            precision = np.minimum(np.nan_to_num(_mean_of_known(precisions)), 1)
            return gini, precision, np.clip(weighted_gini, -1, 1)

        # With two classes, every average of AUC is AUC itself.
        auc_names = {"auc"} | {metric.name for metric in self.metrics if metric.base_name == "auc"}
        by_model = in_parallel(rank, range(len(outputs)))
        gini, precision, weighted_gini = map(np.array, zip(*by_model, strict=True))
        return dict.fromkeys(auc_names, (1 + gini) / 2) | {
            "gini": gini,
            "average_precision": precision,
            classifiers.WEIGHTED_AUC.name: (1 + weighted_gini) / 2,
        }


def _shortfalls(measured: Measured, totals: ClassTotals) -> Sequence[Floats]:
    """What a row adds if it is right, by its actual class, and by its predicted one."""
    slopes = [np.broadcast_to(own, totals.hits.shape) for own in measured[1:4]]
    amounts = totals.hits, totals.actual, totals.predicted
    mean = np.sum([a * b for a, b in zip(slopes, amounts, strict=True)], (0, -1))[..., None]
    by_hit, by_actual, by_predicted = slopes
    return -by_hit, 1 + (mean / totals.total - measured.value) - by_actual, -by_predicted


def _label_values(
    y: Integers, p: Any, if_right: OnDemand, by_actual: OnDemand, by_predicted: OnDemand, some: Any
) -> Floats:
    values: Floats = if_right[some] * (y[some] == p[some])
    values += by_actual[some]
    values += by_predicted[some]
    return values


def _add_leverage(outputs: dict[str, Any], leverage: Leverage, sizes: Any, rows: Rows) -> None:
    def squares(some: Any) -> Floats:
        weights = rows.weights(some)
        found: Floats = np.square(sizes[some])
        return found if weights is None else found * weights

    outputs[str(leverage.size.first.output)] = sizes
    outputs[str(leverage.square.first.output)] = OnDemand(squares)


def _added(first: OnDemand, second: OnDemand, some: Any) -> Any:
    return first[some] + second[some]


def _mean_of_known(values: list[Floats]) -> Floats:
    mean: Floats = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)
    return mean
