"""Sum every scanned column's segments in one pass, and test them all together."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from offby.comparison.diagnosis.subject import Study, Subject, Testing
from offby.comparison.findings import loses_in_segment
from offby.comparison.record import ComparisonRecord, ScanRecord, Shortfall
from offby.comparison.scan.cuts import Bands, Cut, choose_cut
from offby.comparison.scan.derived import Outcomes
from offby.comparison.scan.sample import ScanSample
from offby.comparison.scan.segments import (
    SegmentTests,
    compare_losses,
    describe,
    look_for_bias,
    may_lack_events,
)
from offby.comparison.scores.means import SegmentMeans
from offby.comparison.scores.ordering import sort_segments
from offby.engine.accumulator import Bundle
from offby.engine.moments.accumulator import MomentsWanted
from offby.engine.moments.segments import line_up
from offby.engine.rows import Rows
from offby.engine.tally import JobTally
from offby.errors import InputError
from offby.inference.multiplicity import adjust_holm
from offby.keys.codes import encode_keys
from offby.metrics.catalogue import ACTUAL_TO_EXPECTED, MAE, MEAN_ERROR
from offby.metrics.metric import Metric
from offby.threads import in_parallel

_MOST_RIVALS = 11
_FEWEST_ROWS = 20  # of a segment that is tested


def add_scan(subject: Subject, tally: JobTally, decimal: str | None, are_named: bool) -> None:
    """Put the scan in the subject's record, with its findings."""
    record = subject.record
    skipped = dict(record.roles.not_scanned)
    cuts: list[Cut] = []
    whole = None
    for sample in tally.every(ScanSample):
        cuts, more = _choose_cuts(sample, decimal, are_named, tally.read)
        skipped, whole = skipped | more, sample.whole
    metric, models = _choose_models(record)
    scan = ScanRecord(metric, models[0], models[1:], [cut.column for cut in cuts], skipped, 0, [])
    if cuts:
        study = _plan(subject.overview.testing, scan, cuts)
        scan = subject.run(study)[0] if whole is None else study.run_on(whole)
    ignored = record.roles.ignored.items()
    roles = replace(record.roles, ignored={n: why for n, why in ignored if n not in scan.columns})
    findings = [*record.findings, *loses_in_segment.find(scan, record.models)]
    subject.record = replace(record, roles=roles, scan=scan, findings=findings)


def _choose_cuts(
    sample: ScanSample, decimal: str | None, are_named: bool, rows: int
) -> tuple[list[Cut], dict[str, str]]:
    """The cuts, and why the other columns have none."""
    draw, random = sample.with_extremes(rows), len(sample.random.lots)
    outcomes = Outcomes(draw.values, random)

    def examine(cells: pl.Series) -> Cut | str:
        codes = sample.codes.get(cells.name) or encode_keys(cells.to_frame())
        values = cells[codes.example]
        cut = choose_cut(cells.head(random), values, decimal, are_named, rows)
        if not isinstance(cut, Cut):
            return cut
        segments = codes.joined(encode_keys(cut.segments_of(values).to_frame()))
        return outcomes.source_of(cells, codes, segments.of_row, isinstance(cut, Bands)) or cut

    columns = draw.columns
    found = dict(zip(columns.columns, in_parallel(examine, list(columns)), strict=True))
    cuts = [own for own in found.values() if isinstance(own, Cut)]
    return cuts, {name: own for name, own in found.items() if isinstance(own, str)}


def _choose_models(record: ComparisonRecord) -> tuple[Metric, list[int]]:
    """The metric, then the leader and its nearest rivals."""
    if len(record.models) == 1:
        if not record.predicts_means:
            raise InputError(
                "With one model, --scan looks for bias, which needs predictions of the mean or "
                "chances of two classes. Add a second model."
            )
        return MEAN_ERROR, [0]
    if record.row_metric is None:
        raise InputError("--scan needs a loss for each row. Add a metric such as brier.")
    metric = record.row_metric
    if alike := [own for own in record.metrics if own.loss == metric.loss and own.testable]:
        ranks: Any = record.overall.scores[alike[0].name].ranks[:, 0]
    elif record.classes:
        brier, totals = record.classes.brier, record.classes.totals
        ranks = totals.misses.sum(axis=1) if metric.takes == "label" or brier is None else brier
    else:
        ranks = np.array(record.mae_and_rmse)[:, 1]
    leader, *others = record.standing
    return metric, [leader, *sorted(others, key=ranks.__getitem__)[:_MOST_RIVALS]]


def _plan(testing: Testing, scan: ScanRecord, cuts: list[Cut]) -> Study[ScanRecord]:
    models = [scan.model, *scan.rivals]
    summed = [scan.metric] if scan.rivals else [MAE, MEAN_ERROR]
    summed += [ACTUAL_TO_EXPECTED] * (not scan.rivals or may_lack_events(testing, scan.metric))
    wanted = testing.moments(tuple(summed), len(models))
    return Study(
        partial(_sum_segments, wanted, cuts, models),
        partial(_test_segments, testing, scan, cuts),
        len(cuts) * replace(wanted, by=(cuts[0].column,)).seconds_per_row,
    )


def _sum_segments(
    wanted: MomentsWanted, cuts: list[Cut], models: list[int], rows: Rows, before: Bundle | None
) -> Bundle:
    rows = rows.with_outputs([rows.outputs[model] for model in models])
    return Bundle(tuple(wanted.in_each(rows, in_parallel(lambda cut: cut.code(rows), cuts))))


@np.errstate(all="ignore")
def _test_segments(
    testing: Testing, scan: ScanRecord, cuts: list[Cut], found: Bundle
) -> ScanRecord:
    pieces = [moments.segments for moments in found.parts]
    keys = [own.labels.to_series() for own in pieces]
    test_segments = compare_losses if scan.rivals else look_for_bias
    tests = []
    # Where rows go together, the test depends on how finely a column cuts their groups.
    for piece in pieces if pieces[0].cells else [line_up(pieces)]:
        means = SegmentMeans(found.parts[0].layout, sort_segments(replace(piece, labels=None)))
        test = testing.create_test(means)
        assert test is not None
        tests.append(test_segments(testing, scan, means, test))
    tested = SegmentTests(*map(np.hstack, zip(*tests, strict=True)))
    sizes = [len(own) for own in keys]
    places = [(column, at) for column, size in enumerate(sizes) for at in range(size)]
    is_tested = (tested.rows >= _FEWEST_ROWS) & (np.repeat(sizes, sizes) > 1)
    p = np.where(is_tested, tested.p_value, np.nan)
    adjusted = adjust_holm(p)

    def shown() -> Iterator[tuple[tuple[Any, ...], Shortfall]]:
        checked = adjust_holm(np.where(is_tested, tested.p_checked, np.nan))
        is_shown = tested.matters & (checked < 1 - testing.choices.level)
        for line, segment in np.argwhere(is_shown).tolist():
            (column, at), here = places[segment], (line, segment)
            own = Shortfall(
                cuts[column].column,
                cuts[column].name(keys[column][at]),
                int(tested.rows[segment]),
                scan.rivals[line] if scan.rivals else None,
                float(tested.difference[here]),
                float(adjusted[here]),
                describe(scan, tested.score[here], tested.beside[here]),
            )
            # Rounded, since two columns that pick the same rows add them up in different orders.
            strength = (float(f"{size:.6g}") for size in (own.p_adjusted, -abs(own.difference)))
            yield (*strength, column, line, own.value), own

    shortfalls = [own for _, own in sorted(shown(), key=itemgetter(0))]
    flat = {
        cut.column: "one value" for cut, labels in zip(cuts, keys, strict=True) if len(labels) < 2
    }
    return replace(
        scan,
        columns=[name for name in scan.columns if name not in flat],
        skipped=scan.skipped | flat,
        segments=int((~np.isnan(p)).any(axis=0).sum()),
        shortfalls=shortfalls,
    )
