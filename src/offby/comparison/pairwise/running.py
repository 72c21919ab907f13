"""Run a comparison in which each model has its own rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from offby.batch import VALUE, Batch, Integers, Numbers, RowCounts, single_batch
from offby.comparison.building import summarise_segments
from offby.comparison.differences import DecisiveDimension, Differences, PairTests
from offby.comparison.findings.outlier_sensitive import check_outlier_sensitivity
from offby.comparison.first_passes import Groundwork
from offby.comparison.pairwise.pairs import OwnRows, compare_pairs, create_pair_tests
from offby.comparison.pairwise.ranking import rank_by_pairs, rank_own_scores
from offby.comparison.passes import ComparisonPlan, run_comparison
from offby.comparison.record import ComparisonRecord, Scores, ScoreTable
from offby.comparison.scores.ordering import order_of
from offby.comparison.scores.tables import list_pairs
from offby.comparison.views.contest import Contest
from offby.engine.numbers import number_screen
from offby.engine.quantiles import QuantileScreen
from offby.engine.rows import all_rows
from offby.engine.screen import screen_rows
from offby.engine.segment_index import SegmentIndex
from offby.errors import InputError, option
from offby.finding import Finding
from offby.metrics.catalogue import R2
from offby.metrics.metric import Metric
from offby.pipeline import Run
from offby.threads import spans
from offby.wording import count, listed

_MOST_VALUES = 2 * 10**8
_MOST_SHARED_ROWS = 10**9  # over all pairs
_OWN_FINDINGS = ("miscovered", "crossing_quantiles", "scale_mismatch", "identical_models")
_PAIRWISE = option("missing", "pairwise")


@dataclass(frozen=True)
class _Tested:
    """Tests that have been run already."""

    by_metric: dict[str, Differences]
    # The sums of the pair that the summary reports, which can be tested again in other ways.
    by_pair: dict[tuple[int, ...], PairTests] = field(default_factory=dict)

    def compute_differences(self, metric: Metric, level: float | None = None) -> Differences:
        return self.by_metric[metric.name]

    def find_decisive_dimension(
        self, metric: Metric, model: int, others: list[int], margin: float
    ) -> DecisiveDimension | None:
        tests = self.by_pair.get((model, *others))
        return tests.find_decisive_dimension(metric, 0, [1], margin) if tests else None


@np.errstate(all="ignore")
def run_pairwise(plan: ComparisonPlan, unit: str | None) -> ComparisonRecord:
    _refuse_unsuited(plan)
    run = plan.run.held(_MOST_VALUES)
    if not run.source.is_one_batch:
        raise InputError(f"{_PAIRWISE} holds the rows in memory, up to {_MOST_VALUES:,} values.")
    (batch,), models = run.source.batches(), range(len(plan.roles.models))
    plan = replace(plan, groundwork=replace(plan.groundwork, run=run))
    singles = [_for_models(plan, batch, [model]) for model in models]
    own = _spread_out(plan, batch, singles)
    shared = own.shared
    if not shared.any() or shared.sum() > 2 * _MOST_SHARED_ROWS:
        problem = (
            f"over {_MOST_SHARED_ROWS:,} rows in all, which is the limit"
            if shared.any()
            else "no row"
        )
        raise InputError(f"The pairs of models share {problem}. Choose others with --model.")

    # The pair with the most rows shows how the rows depend on each other.
    fullest = _for_models(plan, batch, sorted(divmod(int(shared.argmax()), len(models))))
    record = run_comparison(fullest, unit)[0].record
    alone = [run_comparison(single, unit)[0].record for single in singles]
    baseline = plan.choices.baseline
    pairs = list_pairs(len(models), None if baseline is None else plan.roles.models.index(baseline))
    overall, segments = (
        _table(plan, own, record, alone, pairs, within) for within in (False, True)
    )
    assert overall is not None
    used = int(own.has.any(axis=0).sum())
    rows = replace(
        record.rows, used=used, dropped=record.rows.read - used - record.rows.zero_weight
    )
    findings = [f for one in alone for f in one.findings if f.kind in _OWN_FINDINGS]
    main = next((m for m in plan.metrics if overall.scores[m.name].ranks.any()), plan.metrics[0])
    record = replace(
        record,
        main_metric=main,
        roles=replace(record.roles, models=plan.roles.models),
        choices=plan.choices,
        rows=rows,
        pairs=pairs,
        overall=overall,
        segments=segments,
        segment_summary=summarise_segments(main, overall, segments) if segments else None,
        mae_and_rmse=[one.mae_and_rmse[0] for one in alone],
        worst_rows=[one.worst_rows[0] for one in alone],
        deciding_rows=[],
        findings=[*_left_out(rows), *findings, *_undefined(alone)],
        coverage=None
        if record.coverage is None
        else np.vstack([one.coverage for one in alone if one.coverage is not None]),
    )
    record.findings.extend(check_outlier_sensitivity(record))
    _keep_inconclusive_pair(record, own)
    return record


def _keep_inconclusive_pair(record: ComparisonRecord, own: OwnRows) -> None:
    contest = Contest(record, record.main_metric)
    if not (record.test and record.test.estimators and contest.is_tested) or contest.is_won:
        return
    pair = contest.order[0], contest.rival
    if own.shared[pair]:
        assert isinstance(record.overall.tests, _Tested)
        metrics = tuple(metric for metric in record.metrics if metric.testable)
        dependence = record.test.dependence
        tests = create_pair_tests(own, pair, metrics, dependence, record.choices)
        record.overall.tests.by_pair[pair] = tests


def _refuse_unsuited(plan: ComparisonPlan) -> None:
    choices = plan.choices
    unsuited = [m.name for m in plan.metrics if m.for_classes or not m.smooth]
    unsuited += [option("average", "groups")] * (choices.average == "groups")
    unsuited += [option("interval", "bootstrap")] * (choices.interval == "bootstrap")
    unsuited += ["a frame on a cluster"] * bool(plan.run.on_cluster)
    unsuited += ["--scan"] * bool(plan.roles.scan)
    if unsuited:
        raise InputError(
            f"{_PAIRWISE} does not go with {listed(unsuited)}. Compare on the shared rows."
        )


def _for_models(plan: ComparisonPlan, batch: Batch, models: Sequence[int]) -> ComparisonPlan:
    source, screen = plan.run.source, plan.groundwork.screen
    roles = replace(plan.roles, models=tuple(plan.roles.models[model] for model in models))
    batch = replace(batch, predicted=[batch.predicted[model] for model in models])
    numbers = number_screen((*plan.metrics, R2), len(models))
    screen = replace(screen, numbers=numbers) if isinstance(screen, QuantileScreen) else numbers
    run = Run(single_batch(source.name, roles, batch, source.notes()))
    groundwork = Groundwork(run, screen, notes=plan.groundwork.notes)
    return replace(
        plan,
        groundwork=groundwork,
        roles=roles,
        choices=replace(plan.choices, baseline=None),
    )


def _spread_out(plan: ComparisonPlan, batch: Batch, singles: list[ComparisonPlan]) -> OwnRows:
    whole = all_rows(batch, plan.roles)
    names = {VALUE, *(t.first.output for m in plan.metrics if m.testable for t in m.terms)} - {None}
    has = np.zeros((len(singles), len(whole)), bool)
    outputs: list[Mapping[str, Numbers]] = []
    for model, single in enumerate(singles):
        rows, _ = screen_rows(
            single.groundwork.screen, all_rows(next(single.run.source.batches()), single.roles)
        )
        if not len(rows):
            raise InputError(
                f"{single.roles.models[0]} has no row to score. Choose the others with --model."
            )
        places = rows.in_batch(np.arange(len(rows)))
        has[model, places] = True
        if isinstance(single.groundwork.screen, QuantileScreen):
            outputs.append(spread := {str(name): np.zeros(len(whole)) for name in names})
            for name, values in spread.items():
                values[places] = rows.outputs[0][name][:]
        else:
            outputs.append({VALUE: batch.predicted[model][VALUE]})
    pieces = (has[:, some].astype(np.float32) for some in spans(len(whole), 2**14))
    shared = np.add.reduce([piece @ piece.T for piece in pieces], dtype=float)
    np.fill_diagonal(shared, 0)
    return OwnRows(whole, has, outputs, shared)


def _table(
    plan: ComparisonPlan,
    own: OwnRows,
    fullest: ComparisonRecord,
    alone: list[ComparisonRecord],
    pairs: list[tuple[int, int]],
    in_segments: bool,
) -> ScoreTable | None:
    if in_segments and not plan.roles.by:
        return None
    used, labels = np.asarray(own.has.any(axis=0)), None
    segment: Integers | None = None
    tables, places = [one.overall for one in alone], [np.zeros(1, int)] * len(alone)
    if in_segments:
        scored = own.rows.take(np.flatnonzero(used))
        labels = scored.coded(plan.roles.by)[1]
        index, segment = (
            SegmentIndex(labels := labels[order_of(labels)]),
            np.zeros(len(used), np.intp),
        )
        segment[used], tables = index.of_rows(scored), [one.levels[-1] for one in alone]
        places = [index.places_of(table.labels) for table in tables if table.labels is not None]
    sizes = np.array([used.sum()]) if segment is None else np.bincount(segment[used])

    def gathered(by_model: Sequence[Any], empty: float = np.nan) -> Any:
        found = np.full((len(alone), len(sizes)), empty)
        for line, at, values in zip(found, places, by_model, strict=True):
            line[at] = values
        return found

    dependence = fullest.test.dependence if fullest.test else None
    paired = tuple(metric for metric in plan.metrics if metric.testable)
    tested = (
        compare_pairs(own, pairs, segment, len(sizes), paired, dependence, plan.choices)
        if paired
        else {}
    )
    counts, scores, differences = gathered([table.counts for table in tables], 0), {}, {}
    for metric in plan.metrics:
        values, low, high = (
            gathered([getattr(table.scores[metric.name], name)[0] for table in tables])
            for name in ("values", "low", "high")
        )
        none = np.full(values.shape, np.nan)
        found = Scores(values, counts, low, high, none, none)
        if metric.name not in tested:
            scores[metric.name] = rank_own_scores(metric, found, counts)
            continue
        found, differences[metric.name] = rank_by_pairs(
            metric, found, counts, tested[metric.name], pairs, 1 - plan.choices.level
        )
        if plan.choices.baseline is not None and found.pairwise:
            skill = found.pairwise.relative_skill
            found = replace(
                found, relative=skill / skill[plan.roles.models.index(plan.choices.baseline)]
            )
        scores[metric.name] = found
    return ScoreTable(labels, sizes, scores, plan.metrics, _Tested(differences))


def _left_out(rows: RowCounts) -> list[Finding]:
    message = f"{rows.dropped:,} of {count(rows.read, 'row')} had no actual value, or no model."
    return [Finding("rows_dropped", message, {"rows": rows.dropped})] * bool(rows.dropped)


def _undefined(alone: list[ComparisonRecord]) -> list[Finding]:
    return [
        replace(finding, message=f"For {one.models[0]}: {finding.message}")
        for one in alone
        for finding in one.findings
        if finding.kind == "undefined"
    ]
