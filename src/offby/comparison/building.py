"""Put together everything that the passes over the rows say about the models."""

from dataclasses import replace

import numpy as np

from offby.batch import Grouping, Roles, Source
from offby.comparison.findings import (
    biased,
    certain_and_wrong,
    concentrated_gap,
    crossing_quantiles,
    few_rows_decide,
    identical_models,
    large_series_dominate,
    median_rewarded,
    miscovered,
    no_skill,
    other_class,
    rankings_disagree,
    rows_dropped,
    scale_mismatch,
    similar_labels,
    undefined,
)
from offby.comparison.findings.facts import Facts
from offby.comparison.findings.outlier_sensitive import check_outlier_sensitivity
from offby.comparison.record import ComparisonRecord, ScoreTable, SegmentSummary
from offby.comparison.scores.tables import most_tested_segments
from offby.engine.numbers import ModelSums
from offby.engine.quantiles import IntervalCounts
from offby.metrics.catalogue import MAE, RMSE
from offby.metrics.metric import Metric

# In the order in which their findings are listed.
_FINDERS = (
    rows_dropped.find,
    scale_mismatch.find,
    identical_models.find,
    similar_labels.find,
    crossing_quantiles.find,
    miscovered.find,
    median_rewarded.find,
    no_skill.find,
    concentrated_gap.find,
    biased.find,
    rankings_disagree.find,
    few_rows_decide.find,
    large_series_dominate.find,
    undefined.find,
)
_FINDERS_FOR_CLASSES = (
    rows_dropped.find,
    other_class.find,
    identical_models.find,
    similar_labels.find,
    certain_and_wrong.find,
    no_skill.find,
    biased.find,
    undefined.find,
)


@np.errstate(all="ignore")
def build_record(
    source: Source,
    facts: Facts,
    unit: str | None,
    more_notes: list[str],
) -> ComparisonRecord:
    for find in _FINDERS_FOR_CLASSES if facts.classes else _FINDERS:
        facts.findings.extend(list(find(facts)))
    tally, roles, metrics = facts.tally, facts.roles, facts.metrics
    tables, choices, sums = facts.tables, facts.testing.choices, tally[ModelSums]
    overall, segments, test = tables.overall, tables.segments, tables.test
    main = facts.main_metric
    # Like with like: a mean over segments only if there is one of each.
    listed = MAE in metrics and RMSE in metrics
    mae, rmse = (overall.scores[m.name].values if listed else sums.values(m) for m in (MAE, RMSE))
    tested = tuple(test.dependence.tested) if test else ()
    notes, skipped = source.notes()
    if segments and not segments.has_pairs:
        most = most_tested_segments(len(roles.models))
        more_notes = [
            *more_notes,
            f"With {len(roles.models)} models, up to {most:,} segments get intervals and "
            "differences. These have scores and ranks.",
        ]
    record = ComparisonRecord(
        source=source.name,
        roles=_with_unused_guesses(roles, tested),
        metrics=metrics,
        choices=choices,
        unit=unit,
        rows=tally.row_counts(skipped),
        notes=notes + more_notes,
        pairs=tables.pairs,
        overall=overall,
        segments=segments,
        segment_summary=summarise_segments(main, overall, segments) if segments else None,
        test=test,
        mae_and_rmse=list(zip(mae[:, 0].tolist(), rmse[:, 0].tolist(), strict=True)),
        worst_rows=facts.worst_rows,
        deciding_rows=(facts.rivals and facts.rivals.rows) or [],
        findings=facts.findings,
        main_metric=main,
        row_metric=facts.row_metric,
        worst_metric=facts.worst_metric,
        predicts_means=facts.predicts_means,
        classes=facts.classes,
        quantiles=facts.levels,
        coverage=next((own.inside / own.weight for own in tally.every(IntervalCounts)), None),
    )
    record.findings.extend(check_outlier_sensitivity(record))
    return record


def _with_unused_guesses(roles: Roles, tested: tuple[Grouping, ...]) -> Roles:
    """A column that was read for the tests, and turned out to be of no use, counts as ignored."""
    if roles.groupings is not None:
        kept = tuple(key for key in roles.groupings if key in tested or not key.is_candidate)
        roles = replace(roles, groupings=kept)
    used = {*replace(roles, groupings=tested).keys}
    ignored = {name: reason for name, reason in roles.ignored.items() if name not in used}
    unused = {name: "not needed for the tests" for name in roles.keys if name not in used}
    return replace(roles, ignored=ignored | unused)


def summarise_segments(metric: Metric, overall: ScoreTable, segments: ScoreTable) -> SegmentSummary:
    scores = segments.scores[metric.name]
    wins = {name: (own.ranks == 1).sum(axis=1).tolist() for name, own in segments.scores.items()}
    leaders = overall.scores[metric.name].leading[:, 0] == 1
    leader = int(leaders.argmax() if leaders.any() else np.argmax(wins[metric.name]))
    badness = metric.badness(scores.values)
    losing = scores.ranks[leader] > 1
    behind = badness[leader]
    if losing.any():
        behind = np.where(losing, behind - np.fmin.reduce(badness, axis=0), np.nan)
    order = np.argsort(-behind, kind="stable")[: np.count_nonzero(~np.isnan(behind))]
    return SegmentSummary(metric, leader, wins, int(losing.sum()), order)
