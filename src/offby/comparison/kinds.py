"""Decide which kind of prediction is compared, and on which metrics.

The keywords decide, then the metrics that were named, and then the data.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from offby import advice
from offby.batch import VALUE, DeclaredClasses, Numbers, PredictionKind
from offby.engine.accumulator import Accumulator
from offby.engine.classes.settling import POSITIVE_CLASS_METRICS, ClassOptions
from offby.engine.numbers import number_screen
from offby.engine.rows import Rows
from offby.engine.tally import Job
from offby.errors import InputError, option
from offby.inputs.request import LevelReading, Reading, Request
from offby.metrics import quantiles
from offby.metrics.catalogue import GINI, MAE
from offby.metrics.choosing import DEFAULT_METRICS, resolve_metrics
from offby.metrics.classifiers import ACCURACY, ACCURACY_OF_NUMBERS, TESTED_GINI
from offby.metrics.metric import Metric
from offby.pipeline import HELD_VALUES, Run
from offby.wording import listed, number

DEFAULTS = {
    "number": DEFAULT_METRICS,
    "quantile": (),  # they depend on the levels
    "label": ("accuracy", "balanced_accuracy", "f1", "mcc"),
    "probability": ("log_loss", "brier", "auc"),
}
_MOST_CLASSES, _FEWEST_ROWS = 10, 50  # for whole numbers that may be classes


@dataclass(frozen=True)
class Wanted:
    """What the user said is to be scored."""

    metrics: tuple[Metric, ...] | None
    kind: PredictionKind | None
    classes: ClassOptions
    for_gate: bool = False  # which has one default metric, and takes no chances with the kind
    has_absolute_margin: bool = False

    def request_for(self, request: Request) -> Request:
        """With how to read the input."""
        metrics = self.metrics or ()
        of_quantiles = [metric.name for metric in metrics if metric.takes == "quantile"]
        models = request.models.values() if isinstance(request.models, Mapping) else ()
        has_levels = any(
            isinstance(key, float) and key % 1
            for own in models
            if isinstance(own, Mapping)
            for key in own
        )
        if self.kind == "quantile" or of_quantiles or has_levels or request.quantiles is not None:
            if (
                self.kind in ("label", "probability")
                or self.classes.are_given
                or any(m.for_classes for m in metrics)
            ):
                raise InputError("Quantiles and classifiers are compared one way at a time.")
            return replace(request, kind="number", levels="needed")
        reading = self._reading(request.train is not None)
        levels: LevelReading = "none"
        if self.kind is None and reading in ("any", "number"):
            has_pinball = any(metric.name.startswith("pinball") for metric in metrics)
            levels = "any" if has_pinball or not metrics else "rows"
        if self.classes.positive is None:
            is_needed = any(metric.name in POSITIVE_CLASS_METRICS for metric in metrics)
            is_needed |= not metrics and not self.for_gate
            request = replace(request, positive_status="needed" if is_needed else "optional")
        return replace(request, kind=reading, levels=levels)

    def _reading(self, has_history: bool) -> Reading:
        if self.kind not in (None, *DEFAULTS):
            raise InputError(
                f"--kind must be 'number', 'quantile', 'label' or 'probability'; got {self.kind!r}."
            )
        named = [metric for metric in self.metrics or () if metric != GINI]
        of_numbers = [metric.name for metric in named if metric.takes == "number"]
        of_classes = [metric.name for metric in named if metric.takes != "number"]
        of_chances = [m.name for m in named if m.takes in ("probability", "score")]
        if self.kind == "number" or (self.kind is None and (of_numbers or has_history)):
            clashing = [name for name in of_classes if name != ACCURACY.name]
            if clashing or self.classes.are_given:
                what = clashing[0] if clashing else "--positive, --threshold or --label"
                beside = of_numbers[0] if of_numbers else "--train" if has_history else "--kind"
                raise InputError(
                    f"{what} is for classifiers, and {beside} says that these are numbers. Compare "
                    "them one way at a time; the squared error of chances is brier."
                )
            return "number"
        if of_numbers:
            raise InputError(f"{of_numbers[0]} scores numbers, and not the kind {self.kind!r}.")
        if self.kind == "label" and self.classes.threshold is None:
            if of_chances or GINI in (self.metrics or ()):
                raise InputError(f"{(of_chances or ['gini'])[0]} needs chances, and not labels.")
            return "label"
        if self.kind or of_chances or self.classes.threshold is not None:
            return "probability" if self.needs_chances else "score"
        if of_classes or self.classes.are_given:
            if len(named) < len(self.metrics or ()):
                return "probability"
            return "labels first" if of_classes else "classes"
        return "any" if self.metrics is None else "number"

    @property
    def needs_chances(self) -> bool:
        if self.metrics is None:
            return self.kind != "label"
        return self.classes.need_chances(self.metrics)


class Choice(NamedTuple):
    run: Run
    metrics: tuple[Metric, ...]
    notes: list[str]
    levels: tuple[float, ...] = ()  # of the quantiles that are scored


def choose_kind(run: Run, wanted: Wanted, reading: Reading) -> Choice:
    """Numbers that were read as such may turn out to be classes, or chances of 1."""
    notes, extra = [], []
    if any(run.source.levels):
        return _choose_for_quantiles(run, wanted)
    for metric in (own for own in wanted.metrics or () if own.takes == "quantile"):
        raise InputError(f"{metric.name} needs quantiles, and {run.source.name} has none.")
    if reading == "any" and run.source.roles.kind == "number" and _may_be_classes(run):
        run = run.held(HELD_VALUES)
        roles = run.source.roles
        tally = run.fold(Job(roles, number_screen((MAE,), len(roles.models)), (_Values.from_rows,)))
        values = tally[_Values]
        are_shares = (values.least >= 0) & (values.most <= 1)
        # No regression of outcomes such as 1 and 2, or -1 and 1, stays between 0 and 1.
        has_two = values.actual == {0, 1} or (
            len(values.actual) == 2
            and 0 not in values.actual
            and tally.used >= _FEWEST_ROWS
            and not values.predicted <= {0, 1}
        )
        are_ones = values.actual == {1} and values.least.min() < 1  # zeros alone may be sales
        if (has_two or are_ones) and are_shares.all():
            run = _as_classes(run, "label" if values.predicted <= {0, 1} else "probability")
            outcomes = listed([f"{own:g}" for own in sorted(values.actual if has_two else (0, 1))])
            notes = [f"The outcomes are {outcomes}, so these are classifiers{advice.IF_NUMBERS}."]
        elif values.actual == {0, 1}:
            model = int(np.argmin(are_shares))
            stray = values.least[model] if values.least[model] < 0 else values.most[model]
            shown = repr(float(stray)) if 1 < stray < 1.001 else number(stray)
            doubt = f"The outcomes are 0 and 1, but {roles.models[model]} predicts {shown}"
            if wanted.for_gate and are_shares.any():
                raise InputError(
                    f"{doubt}, which is no chance. Correct it, or name a metric with --metric."
                )
            notes = [
                f"{doubt}, which is no chance, so all were scored as numbers." + advice.ANY_SCORES
            ]
        elif values.are_few_whole_numbers and tally.used >= _FEWEST_ROWS:
            doubt = f"The values are {len(values.actual)} whole numbers, which could be classes"
            if wanted.for_gate:
                raise InputError(
                    f"{doubt} or quantities. Say which with {option('kind', 'label')} or "
                    f"{option('kind', 'number')}, or name a metric with --metric."
                )
            notes, extra = (
                [f"{doubt}, so accuracy is shown too{advice.IF_LABELS}."],
                [ACCURACY],
            )
    kind = run.source.roles.kind
    names = DEFAULTS[wanted.kind or kind]
    if wanted.classes.threshold is not None:
        names += DEFAULTS["label"]
    if wanted.for_gate:
        names = ("rmse",) if kind == "number" else names[:1]
    versions = {GINI: TESTED_GINI} | ({ACCURACY: ACCURACY_OF_NUMBERS} if kind == "number" else {})
    metrics = wanted.metrics or (*resolve_metrics(names), *extra)
    return Choice(run, tuple(versions.get(metric, metric) for metric in metrics), notes)


def _choose_for_quantiles(run: Run, wanted: Wanted) -> Choice:
    source = run.source
    models, has_points = source.roles.models, source.roles.kind == "number"
    levels = sorted(set(source.levels[0]).intersection(*source.levels))
    if not levels and has_points and not any(m.takes == "quantile" for m in wanted.metrics or ()):
        metrics_of_points = wanted.metrics or resolve_metrics("rmse" if wanted.for_gate else None)
        return Choice(
            run, metrics_of_points, ["Not all models have bounds at one level, so none is scored."]
        )
    if not levels:
        have = [
            f"{model} has {listed(own, 4) or 'none'}"
            for model, own in zip(models, source.levels, strict=True)
        ]
        raise InputError(
            f"The models have no level in common: {listed(have, 4)}. Choose some with --model."
        )
    central = [percentage for percentage in quantiles.intervals_of(levels) if percentage >= 1]
    coverages = [f"coverage:{own:.15g}" for own in dict.fromkeys(central[:1] + central[-1:])]
    names = (
        [*DEFAULT_METRICS, "wis", *coverages]
        if has_points
        else ["wis", *coverages, *["mae"] * (0.5 in levels)]
    )
    if wanted.for_gate:
        names = ["rmse" if has_points and wanted.kind != "quantile" else "wis"]
    metrics = []
    for metric in wanted.metrics or resolve_metrics(names):
        if metric.name.startswith("pinball") and not metric.is_worked_out:
            own = quantiles.pinball_of_quantile(metric)
            is_scored = (
                not has_points
                or quantiles.as_level(float(metric.terms[0].first.parameter)) in levels
            )
            metric = own if is_scored else metric
        if metric.takes == "quantile":
            quantiles.formula_of(metric, levels)
        elif metric == GINI or not (has_points or 0.5 in levels):
            problem = (
                "is not scored beside quantiles"
                if metric == GINI
                else "needs the median, and there is no level 0.5"
            )
            raise InputError(f"{metric.name} {problem}. Use a metric such as wis.")
        metrics.append(metric)
    if has_points and all(metric.takes != "quantile" for metric in metrics):
        return Choice(run, tuple(metrics), [])
    shown = (
        listed(levels)
        if len(levels) <= 7
        else f"{len(levels)} levels, from {levels[0]} to {levels[-1]}"
    )
    note = f"{'The bounds' if has_points else 'Predictions'} are quantiles at {shown}"
    if others := sorted(set().union(*source.levels) - set(levels)):
        note += f"; not all models have {listed(others, 6, 'or')}"
    if not has_points and any(metric.takes == "number" for metric in metrics):
        note += ". The median is the point"
    return Choice(run, tuple(metrics), [f"{note}."], tuple(levels))


def _may_be_classes(run: Run) -> bool:
    y, *predicted = (own[np.isfinite(own)] for own in run.source.first_rows())
    if (y % 1 != 0).any() or len(actual := _distinct(y)) > _MOST_CLASSES:
        return False
    are_shares = len(actual) <= 2 and all(((p >= 0) & (p <= 1)).all() for p in predicted)
    return actual == {0, 1} or are_shares or not any((p % 1 != 0).any() for p in predicted)


def _as_classes(run: Run, kind: PredictionKind) -> Run:
    roles = replace(run.source.roles, kind=kind)
    classes = DeclaredClasses(outputs=((VALUE,),) * len(roles.models))
    return replace(run, source=replace(run.source, roles=roles, classes=classes))


@dataclass(frozen=True)
class _Values(Accumulator):
    """The distinct values, up to a few more than classes would have, and each model's range."""

    actual: frozenset[float]
    predicted: frozenset[float]
    least: Numbers
    most: Numbers

    @classmethod
    def from_rows(cls, rows: Rows, before: _Values | None) -> _Values:
        ends = np.array([(p.min(), p.max()) for p in rows.predicted], float).T
        return cls(_distinct(rows.y), frozenset().union(*map(_distinct, rows.predicted)), *ends)

    def merged(self, other: _Values) -> _Values:
        actual, predicted = (
            frozenset(sorted(both)[: _MOST_CLASSES + 1])
            for both in (self.actual | other.actual, self.predicted | other.predicted)
        )
        ends = np.minimum(self.least, other.least), np.maximum(self.most, other.most)
        return _Values(actual, predicted, *ends)

    @property
    def are_few_whole_numbers(self) -> bool:
        is_whole = all(value % 1 == 0 for value in self.actual)
        return is_whole and 1 < len(self.actual) <= _MOST_CLASSES and self.predicted <= self.actual


def _distinct(values: Numbers) -> frozenset[float]:
    """All of them, or else more than classes would have."""
    found: set[float] = set()
    while len(values) and len(found) <= _MOST_CLASSES:
        new = np.unique(values[:1000])
        found.update(new[: _MOST_CLASSES + 1].tolist())
        if len(values) <= 1000 or len(found) > _MOST_CLASSES:
            break
        values = values[np.logical_and.reduce([values != value for value in new])]
    return frozenset(found)
