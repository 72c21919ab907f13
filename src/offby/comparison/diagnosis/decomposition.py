"""Split a score into miscalibration, discrimination and uncertainty, and say what that means.

This is the CORP decomposition of Dimitriadis, Gneiting and Jordan (2021). Recalibrated predictions
are the isotonic regression of the actual values on the predictions. Miscalibration is what they
gain over the predictions, and discrimination what they gain over the mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from offby.batch import Floats
from offby.blocks import NUMPY_ROWS
from offby.comparison.diagnosis.bias import predicted_share
from offby.comparison.diagnosis.calibration import check_has_level
from offby.comparison.diagnosis.profiles import Profile, profile_classes, profile_models
from offby.comparison.diagnosis.subject import Question, Study, Subject, Weighing
from offby.comparison.record import ComparisonRecord
from offby.engine.accumulator import Totals
from offby.engine.rows import Rows
from offby.engine.sums.lanes import as_floats, row_losses
from offby.inference.ranking import RELATIVE_TOLERANCE
from offby.metrics import terms
from offby.metrics.catalogue import MSE
from offby.metrics.choosing import name_loss, row_metric_of
from offby.metrics.classifiers import BRIER, LOG_LOSS, MIN_PROBABILITY
from offby.metrics.metric import Metric
from offby.metrics.plain_names import full_name
from offby.metrics.terms import ACTUAL, ERROR, SQUARED_ERROR
from offby.threads import in_parallel, spans
from offby.wording import percent

_MOST_EXPLAINED = 3
_ALIKE = 0.1  # of the better model's discrimination
_MOSTLY = 2 / 3


@dataclass(frozen=True)
class Parts:
    """By model: score = miscalibration − discrimination + uncertainty."""

    metric: Metric
    score: Floats
    miscalibration: Floats
    discrimination: Floats
    uncertainty: float


def split_metrics(record: ComparisonRecord) -> list[Metric]:
    """The comparison's losses that reward the mean, or else the usual ones."""
    if record.classes:
        able = [LOG_LOSS, BRIER] if len(record.classes.labels) == 2 else [BRIER]
        return [metric for metric in record.metrics if metric in able] or able
    found: dict[terms.Term, Metric] = {}
    for metric in filter(None, map(row_metric_of, record.metrics)):
        if metric.loss == SQUARED_ERROR:
            found.setdefault(metric.loss, MSE)
        elif metric.loss and metric.loss.first.formula in (
            terms.tweedie,
            terms.tweedie_three_halves,
        ):
            found.setdefault(metric.loss, metric)
    return list(found.values()) or [MSE]


def questions_for(record: ComparisonRecord) -> list[Question]:
    if record.classes is None:
        return [(profile_models,), (score_the_mean,)]
    return [(profile_models if len(record.classes.labels) == 2 else profile_classes,)]


def score_the_mean(subject: Subject) -> Study[Floats]:
    """Each metric's score for one prediction of the mean on every row."""
    mean, weighing = float(subject.overview.sums.of(ACTUAL)[0, 0]), subject.overview.weighing
    collector = partial(_sum_losses, split_metrics(subject.record), mean, weighing)
    return Study(collector, lambda found: found.sums / weighing.total)


def _sum_losses(
    metrics: list[Metric], mean: float, weighing: Weighing, rows: Rows, before: Totals | None
) -> Totals:
    def add(some: slice) -> list[float]:
        losses = [divergence(metric, as_floats(rows.y[some]), mean) for metric in metrics]
        weights = weighing.of(rows, some)
        return [float((own if weights is None else own * weights).sum()) for own in losses]

    return Totals(np.sum(in_parallel(add, spans(len(rows), NUMPY_ROWS)), axis=0))


def divergence(metric: Metric, means: Floats, other: Floats | float) -> Floats:
    """How much more rows with these means lose if `other` is predicted, and not their mean."""
    if metric == LOG_LOSS:
        from scipy.special import rel_entr

        means = np.clip(means, 0, 1)
        found: Floats = rel_entr(means, np.maximum(other, MIN_PROBABILITY))
        found += rel_entr(1 - means, np.maximum(1 - other, MIN_PROBABILITY))
        return found
    loss = SQUARED_ERROR if metric == BRIER else metric.loss
    assert loss is not None
    return np.where(means == other, 0, row_losses(loss, means, means * 0 + other, {}))


@np.errstate(all="ignore")
def decompose(subject: Subject) -> list[Parts]:
    check_has_level(subject)
    record, overview = subject.record, subject.overview
    subject.prepare(questions := questions_for(record))
    profiles: list[Profile] = subject.answer(*questions[0])
    means = np.array([own.outcome_below[-1] for own in profiles])
    models, found = len(record.models), []
    for at, metric in enumerate(split_metrics(record)):
        gains = [
            own.block_shares @ divergence(metric, own.block_means, mean)
            for own, mean in zip(profiles, means, strict=True)
        ]
        if record.classes:
            shares = np.clip(means[: len(means) // models], 0, 1)
            score = overview.class_losses[metric.name]
            uncertainty = float(np.sum([_of_a_coin(metric, share) for share in shares]))
        else:
            score = overview.sums.values(metric)[:, 0]
            uncertainty = float(subject.answer(score_the_mean)[at])
        # Binned predictions, or rounding, may leave the recalibrated score just above the score.
        discrimination = np.maximum(np.reshape(gains, (models, -1)).sum(1), uncertainty - score)
        discrimination[discrimination < RELATIVE_TOLERANCE * uncertainty] = 0  # as for a constant
        miscalibration = np.maximum(score - uncertainty + discrimination, 0)
        found.append(Parts(metric, score, miscalibration, discrimination, uncertainty))
    return found


def _of_a_coin(metric: Metric, share: float) -> float:
    losses = divergence(metric, np.array([0.0, 1.0]), share)
    return float(np.nansum(np.array([1 - share, share]) * losses))


def decomposition_frame(subject: Subject) -> pl.DataFrame:
    frames = [
        pl.DataFrame(
            {
                "model": subject.record.models,
                "metric": own.metric.name,
                "score": own.score,
                "miscalibration": own.miscalibration,
                "discrimination": own.discrimination,
                "uncertainty": np.full(len(own.score), own.uncertainty),
            },
            nan_to_null=True,
        )
        for own in decompose(subject)
    ]
    return pl.concat(frames)


@np.errstate(all="ignore")
def explain_losses(subject: Subject) -> Iterator[str]:
    """A sentence for each of the nearest models that are shown to lose on the first split score."""
    record, parts = subject.record, decompose(subject)[0]
    tested = next((m for m in record.metrics if m.testable and m.loss == parts.metric.loss), None)
    if tested is None or record.choices.average != "rows" or not np.isfinite(parts.score).any():
        return
    leader, *others = np.argsort(parts.score, kind="stable").tolist()
    standing = record.overall.differences_on(tested).not_beaten[:, 0]
    beaten = [m for m in others if not standing[m] and np.isfinite(parts.miscalibration[m])]
    for model in beaten[:_MOST_EXPLAINED]:
        yield _explain(subject, parts, model, leader)


def _explain(subject: Subject, parts: Parts, model: int, leader: int) -> str:
    name, best = (subject.record.models[own] for own in (model, leader))
    rows = "risks" if subject.overview.testing.extremes.are_rare else "the rows"
    loses = (
        f"loses on {name_loss(parts.metric) if parts.metric == MSE else full_name(parts.metric)}"
    )
    gap = parts.score[model] - parts.score[leader]
    ranking = parts.discrimination[leader] - parts.discrimination[model]
    if ranking > _MOSTLY * gap:
        return f"{name} {loses} mainly because it ranks {rows} less well than {best}."
    level = _describe_level(subject, parts, model, gap - ranking)
    if abs(ranking) <= _ALIKE * parts.discrimination[leader] and ranking < (1 - _MOSTLY) * gap:
        return f"{name} ranks {rows} about as well as {best}, and {loses} because {level}."
    if ranking < 0:
        return f"{name} ranks {rows} no worse than {best}, and {loses} because {level}."
    return (
        f"{name} {loses} because it ranks {rows} less well than {best} "
        f"({percent(ranking / gap, 2)} of the gap), and because {level}."
    )


def _describe_level(subject: Subject, parts: Parts, model: int, excess: float) -> str:
    """`excess` is its miscalibration beyond the leader's."""
    classes, sums = subject.record.classes, subject.overview.sums
    if classes and len(classes.labels) > 2:
        return "its chances are too high or too low"
    actual, error = sums.of(ACTUAL)[model], float(sums.of(ERROR)[model, 0])
    if not divergence(parts.metric, actual, actual[0] - error)[0] >= excess / 2:
        return "its level is off in places: some predictions are too high and others too low"
    text, share = "its level is off", predicted_share(sums)[model, 0]
    if abs(share - 1) >= 0.01:
        return f"{text}: its predictions add up to {percent(share)} of the actual total"
    return f"{text}: it predicts too {'low' if error > 0 else 'high'}"
