"""The passes over the rows that a comparison asks for: what `compare` and `gate` share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import permutations
from typing import Any

from offby.batch import ROW_BUCKETS, ROW_ORDER, TIMES, Grouping, Roles
from offby.comparison.building import build_record
from offby.comparison.charts.binning import Bins, bin_rows, bins_of
from offby.comparison.diagnosis.bias import find_extremes
from offby.comparison.diagnosis.rereading import Rereader, fingerprint_of
from offby.comparison.diagnosis.subject import Overview, Subject, Testing
from offby.comparison.findings.facts import Facts, Rivals
from offby.comparison.findings.few_rows_decide import count_deciding, rivals_to_examine
from offby.comparison.first_passes import Groundwork, lay_groundwork
from offby.comparison.kinds import Wanted, choose_kind
from offby.comparison.scores.candidates import CandidateSample
from offby.comparison.scores.means import SegmentMeans
from offby.comparison.scores.tables import KnownScores, Tables, build_tables, most_tested_segments
from offby.comparison.worst_rows import list_worst_rows, rankings_for, with_shares
from offby.engine.accumulator import Bundle
from offby.engine.moments.accumulator import Moments, MomentsWanted, TooManySegments
from offby.engine.moments.layout import layout_for
from offby.engine.numbers import Likeness, ModelSums, NumberScreen, number_screen
from offby.engine.order.kept_rows import KeptRows
from offby.engine.quantiles import Cutoffs, IntervalCounts, QuantileScreen
from offby.engine.row_values import RowValueScreen, WorkedOut
from offby.engine.rows import Rows
from offby.engine.sample import SpacedRows
from offby.engine.tally import Collector, Job, JobTally
from offby.engine.top_rows import Ranking, TopRows
from offby.errors import InputError, closest, option
from offby.inference.conservative_test import ConservativeTest, Criterion
from offby.inference.options import TestOptions
from offby.inputs.groupings import all_groupings
from offby.inputs.holding import keep_if_small
from offby.inputs.request import Request
from offby.keys.hashing import keys_repeat
from offby.keys.names import kind_of, matching_names
from offby.layouts.history.naive import season_of
from offby.metrics.catalogue import MEAN_ERROR, R2, RMSE
from offby.metrics.choosing import row_metric_of
from offby.metrics.metric import Metric
from offby.metrics.terms import ABSOLUTE_ERROR
from offby.pipeline import HELD_VALUES, Run, open_run
from offby.wording import listed

# A stream cannot be read again once the leaders are known, so it ranks rows for every pair.
MOST_MODELS_RANKED_IN_PAIRS = 12
_KEPT_OF_A_STREAM = 2 * 10**6  # values
_AGAINST_THE_MEAN = (MEAN_ERROR, R2)


@dataclass(frozen=True)
class ComparisonPlan:
    """An opened input, and what to find out about it."""

    groundwork: Groundwork
    roles: Roles
    metrics: tuple[Metric, ...]
    choices: TestOptions
    groupings: tuple[Grouping, ...]
    season: int | None = None  # the lag of MASE, where that is scored
    are_metrics_named: bool = True
    bins: int = 10
    tests_segments: bool = True
    criterion: Criterion = "p_value"

    @property
    def worst_metric(self) -> Metric:
        """Among the default metrics of numbers, squared error ranks the worst rows."""
        follows = self.are_metrics_named or self.roles.kind == "quantile"
        able = (own for own in map(row_metric_of, self.metrics) if own and not own.for_classes)
        return next(able, RMSE) if follows else RMSE

    @property
    def run(self) -> Run:
        return self.groundwork.run

    def job(self, left_out: list[Grouping], watched: list[Grouping]) -> Job:
        roles, models, tested = self.roles, len(self.roles.models), self.choices.interval != "none"
        screen, classes, once = (
            self.groundwork.screen,
            self.groundwork.facts,
            not self.run.source.replayable,
        )
        rankings = rankings_for(roles, self.worst_metric, classes)
        if once and not classes and models <= MOST_MODELS_RANKED_IN_PAIRS:
            rankings += [Ranking(*pair) for pair in permutations(range(models), 2)]
        collectors: list[Collector] = [
            ModelSums.from_rows,
            Likeness.from_rows,
            SpacedRows.from_rows,
            partial(TopRows.from_rows, rankings),
        ]
        if roles.scan:
            from offby.comparison.scan.sample import ScanSample

            is_whole = self.run.source.is_one_batch and isinstance(screen, NumberScreen)
            collectors.append(partial(ScanSample.from_rows, is_whole))
        collectors += [WorkedOut.from_rows] * isinstance(screen, RowValueScreen)
        if isinstance(screen, QuantileScreen):
            collectors.append(partial(IntervalCounts.from_rows, screen.levels))
            collectors += [partial(Cutoffs.from_rows, roles.cutoff)] if roles.cutoff else []
        if candidates := [key for key in self.groupings if key.is_candidate]:
            losses = [metric.loss for metric in self.metrics if metric.testable and metric.loss]
            terms = list(dict.fromkeys(losses)) or [ABSOLUTE_ERROR]
            row_count = self.run.source.expected_rows
            collectors.append(partial(CandidateSample.from_rows, candidates, terms, row_count))
        groupings = tuple(own for own in self.groupings if own not in left_out)
        seconds = screen.seconds_per_row
        if tested or roles.by or isinstance(screen, QuantileScreen):
            moments = self._moments(groupings, (*watched,))
            collectors += moments
            seconds += moments[0].seconds_per_row
        if once:  # what another pass would collect if it were called for
            collectors.append(bins_of)
            if tested and not {MEAN_ERROR, R2} <= set(self.metrics):
                layout = layout_for(_AGAINST_THE_MEAN, models, roles.weight is not None, True)
                collectors.append(partial(_bundled, MomentsWanted(layout, (), groupings)))
        if ordered := listed([metric.name for metric in self.metrics if metric.order]):
            collectors.append(partial(KeptRows.from_rows, ordered, False))
        entities = [key for key in groupings if key.kind in ("cluster", "entity")]
        series = [key.columns for key in entities if not key.is_candidate]
        if len(roles.id) > 1:  # such as the target of a forecast
            series += [(name,) for name in roles.id if name != roles.time and not kind_of(name)]
        followed = tuple(dict.fromkeys(filter(None, [roles.by, *series])))
        return Job(
            roles, screen, (*collectors,), followed, seconds, ordered, ROW_BUCKETS in groupings
        )

    def _moments(
        self, groupings: tuple[Grouping, ...], watched: tuple[Grouping, ...]
    ) -> list[MomentsWanted]:
        """Those of the segments, and then those of all rows if they do not follow from them."""
        roles, tested = self.roles, self.choices.interval != "none"
        layout = partial(layout_for, self.metrics, len(roles.models), roles.weight is not None)
        overall = MomentsWanted(layout(tested), (), groupings * tested, watched)
        if not self.tests_segments:
            return [MomentsWanted(layout(False), roles.by), overall]
        segments = replace(overall, by=roles.by)
        if not (roles.by and tested and self.choices.average == "rows"):
            return [segments]
        if self.run.source.replayable and not self.run.on_cluster:
            segments = replace(segments, most_segments=most_tested_segments(len(roles.models)))
        return [segments, *[overall] * isinstance(self.groundwork.screen, RowValueScreen)]


def _bundled(collector: Collector, rows: Rows, before: Bundle | None) -> Bundle:
    return Bundle((collector(rows, None),))


def plan_comparison(
    data: Any, request: Request, wanted: Wanted, choices: TestOptions, holds: bool = False
) -> ComparisonPlan:
    """`holds` makes the input fit for further passes, even if it is a stream."""
    choices.validate_values()
    scaled = [metric.name for metric in wanted.metrics or () if metric.needs_history]
    if scaled and request.train is None:
        raise InputError(f"{scaled[0]} needs each series' history. Give it with --train.")
    if choices.interval == "none" and (request.scans_all or request.scan is not None):
        raise InputError(f"--scan tests what it finds, which {option('interval', 'none')} stops.")
    request = wanted.request_for(request)
    run = open_run(data, request)
    if holds or run.source.roles.scan:
        run = run.held(HELD_VALUES)
    return plan_for_run(run, request, wanted, choices)


def plan_for_run(
    run: Run, request: Request, wanted: Wanted, choices: TestOptions
) -> ComparisonPlan:
    run, metrics, notes, levels = choose_kind(run, wanted, request.kind)
    roles = run.source.roles
    if choices.baseline is not None and choices.baseline not in roles.models:
        alike = matching_names(str(choices.baseline), roles.models)
        if len(alike) != 1:
            raise InputError(
                f"The baseline {choices.baseline!r} is not among the models. The closest are "
                f"{closest(str(choices.baseline), roles.models)}."
            )
        choices = replace(choices, baseline=alike[0])
    if choices.average == "groups" and not roles.by:
        if not roles.cluster:
            raise InputError(
                f"{option('average', 'groups')} needs groups. Name their column with --by."
            )
        roles = replace(roles, by=roles.cluster)
    groupings = all_groupings(roles, request)
    if choices.interval == "bootstrap":
        groupings += (ROW_BUCKETS,)
    if choices.interval == "none":
        groupings = tuple(own for own in groupings if not _needs_evidence(own))
    summed = (*metrics, R2)  # which tells whether a model beats the mean
    if levels:
        own = tuple(metric for metric in metrics if metric.takes == "quantile")
        drops_rows = roles.kind == "quantile" or request.levels == "needed"
        numbers = number_screen(summed, len(roles.models))
        groundwork = Groundwork(run, QuantileScreen(numbers, levels, own, drops_rows))
    else:
        groundwork = lay_groundwork(run, roles, summed, wanted.classes, wanted.needs_chances)
    is_guessed = (
        request.kind == "any" and groundwork.facts and set(groundwork.facts.labels) == {0, 1}
    )
    if is_guessed and wanted.has_absolute_margin:
        raise InputError(
            "The outcomes are 0 and 1, so say which metric the margin is in with --metric: such as "
            "accuracy, log_loss, auc or rmse."
        )
    season = season_of(request.season) if any(m.needs_history for m in metrics) else None
    groundwork = replace(groundwork, notes=notes + groundwork.notes)
    plan = ComparisonPlan(groundwork, roles, metrics, choices, groupings, season)
    return replace(plan, are_metrics_named=bool(wanted.metrics))


def run_comparison(plan: ComparisonPlan, unit: str | None) -> tuple[Subject, JobTally]:
    """The record as the subject of further studies, and the tally behind it."""
    groundwork, roles = plan.groundwork, plan.roles
    try:
        tally, run = _main_pass(plan)
    except TooManySegments:
        tally, run = _main_pass(replace(plan, tests_segments=False))
    known, classes = _known_scores(groundwork, tally), groundwork.facts
    tables = build_tables(tally, roles.models, plan.metrics, plan.choices, known, plan.criterion)
    rereader = Rereader(run, roles, groundwork.screen, fingerprint_of(tally))
    testing = Testing(
        tables.test.dependence if tables.test else None,
        plan.choices,
        roles.weight is not None,
        classes is not None and len(classes.labels) == 2,
        find_extremes(tally, classes is not None),
    )
    worst_metric, worst_rows = list_worst_rows(tally, roles, plan.worst_metric, tables, classes)
    facts = Facts(
        tally,
        roles,
        plan.metrics,
        plan.are_metrics_named,
        tables,
        testing,
        _pooled_means(plan, tally, tables, testing, rereader),
        rereader,
        _find_rivals(plan, tally, tables, rereader),
        worst_metric,
        worst_rows,
        classes,
        groundwork.screen.levels if isinstance(groundwork.screen, QuantileScreen) else (),
        list(groundwork.doubts),
    )
    record = replace(build_record(run.source, facts, unit, groundwork.notes), season=plan.season)
    losses = {name: own[:, -1] for name, own in groundwork.losses.items()}
    time = _choose_time(plan, record.tested)
    overview = Overview(
        testing, tally.used, tally[ModelSums], tally[SpacedRows], losses, time, plan.bins
    )
    subject = Subject(record, overview, rereader)
    for bins in tally.every(Bins):
        subject.answers[bin_rows,] = bins
    return subject, tally


def _find_rivals(
    plan: ComparisonPlan, tally: JobTally, tables: Tables, rereader: Rereader
) -> Rivals | None:
    pair = rivals_to_examine(tally, plan.metrics, tables.overall)
    if pair is None or pair.other is None or plan.choices.average != "rows":
        return None
    excess = tally[TopRows].by_ranking.get(pair)
    if excess is None and plan.run.source.replayable:
        excess = rereader.collect([partial(TopRows.from_rows, [pair])])[0].by_ranking[pair]
    if excess is None:
        return Rivals(pair.model, pair.other)
    deciding = excess[: count_deciding(tally, pair, excess) or 0]
    rows = with_shares(deciding, pair.model, tally[ModelSums], plan.roles.keys)
    return Rivals(pair.model, pair.other, rows)


def _pooled_means(
    plan: ComparisonPlan, tally: JobTally, tables: Tables, testing: Testing, rereader: Rereader
) -> Callable[[Metric], tuple[SegmentMeans, ConservativeTest | None]]:
    @cache
    def summed_apart() -> tuple[SegmentMeans, ConservativeTest | None]:
        if bundles := tally.every(Bundle):
            return testing.prepare(bundles[0].parts[0])
        wanted = testing.moments(_AGAINST_THE_MEAN, len(plan.roles.models))
        return testing.prepare(rereader.collect([wanted], (), wanted.seconds_per_row)[0])

    def pooled_with(metric: Metric) -> tuple[SegmentMeans, ConservativeTest | None]:
        if tables.pooled is None or metric not in plan.metrics:
            return summed_apart()
        return tables.pooled, testing.create_test(tables.pooled)

    return pooled_with


def _choose_time(plan: ComparisonPlan, tested: tuple[Grouping, ...]) -> Grouping | None:
    times = (own for own in (*tested, *plan.groupings) if own.kind in TIMES)
    return next(times, None if plan.run.on_cluster else ROW_ORDER)


def _known_scores(groundwork: Groundwork, tally: JobTally) -> KnownScores:
    if not isinstance(groundwork.screen, RowValueScreen):
        return KnownScores()
    losses, found = groundwork.losses.items(), tally[WorkedOut]
    return KnownScores(
        found.overall | {name: own[:, -1:] for name, own in losses},
        found.by_segment | {name: own[:, :-1] for name, own in losses},
        groundwork.screen.index,
    )


def _main_pass(plan: ComparisonPlan) -> tuple[JobTally, Run]:
    """The tally, and what gives its rows again: a short stream's are kept as they go by.

    The pass is repeated if an id has duplicates only after the first rows, or if a candidate
    column proves to be a cluster.
    """
    run = plan.run
    if not run.source.replayable:
        source, kept = keep_if_small(run.source, _KEPT_OF_A_STREAM)
        tally = Run(source).fold(plan.job([], []))
        again = replace(source, batches=lambda: iter(kept), replayable=True)
        return tally, Run(replace(again, expected_rows=tally.read)) if kept else run
    deferred = list(filter(_needs_evidence, plan.groupings))
    watched = [key for key in deferred if key.is_unconfirmed]
    tally = run.fold(plan.job(deferred, watched))
    rejected = [key for sample in tally.every(CandidateSample) for key in sample.rejected]
    for key in watched:
        bucket_counts = tally.every(Moments)[-1].repeats[key,]
        if not keys_repeat(bucket_counts, len(bucket_counts)):
            rejected.append(key)
    if len(rejected) < len(deferred):
        tally = run.fold(plan.job(rejected, []))
    return tally, run


def _needs_evidence(dimension: Grouping) -> bool:
    return dimension.is_unconfirmed or dimension.is_candidate
