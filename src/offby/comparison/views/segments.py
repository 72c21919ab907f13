"""The segments that were named, and those that a scan found, laid out for reading."""

from collections.abc import Iterator, Sequence

from offby import advice
from offby.comparison.record import MAX_SCAN_FINDINGS, ComparisonRecord
from offby.comparison.views import tables
from offby.comparison.views.verdicts import sharing_a_test
from offby.render.document import Block, Heading, Paragraph
from offby.wording import count, listed, segment_name

_LISTED, _ORDERED_LISTED = 12, 200
_LOSSES_LISTED, _SHORTFALLS_LISTED = 5, 25


def describe(
    record: ComparisonRecord,
    most: int = _LISTED,
    models: Sequence[int] = (),
    is_brief: bool = False,
    is_report: bool = False,
) -> Iterator[Block]:
    """Of more than `most` segments, only those where the leader does worst are named."""
    level, summary = record.segments, record.segment_summary
    if level is None or summary is None:
        return
    total, leader, models = (
        len(level.counts),
        record.models[summary.leader],
        models or record.standing,
    )
    others = [own[0] for own in sharing_a_test(record) if summary.metric not in own]
    if record.has_ordered_segments:
        most = max(most, _ORDERED_LISTED)
        others += [m for m in record.metrics if not isinstance(m.best, str) and m != summary.metric]
    metrics, lost = [summary.metric, *others * (not is_brief)], record.segments_lost
    if total <= most:
        for metric in metrics:
            yield Heading(f"{tables.title(metric, record.unit)} by segment")
            yield tables.segments_table(record, metric, range(total), models)
    else:
        if len(record.models) > 1 and not is_brief:
            yield Heading(f"Segments in which each is first, of {total:,}")
            yield tables.wins_table(record, metrics)
        how = "is furthest behind" if summary.behind else "does worst"
        # Where none is shown, names would be read as findings, unless a chart puts them in context.
        is_tested = summary.behind and record.tests_segments and not is_report
        if worst := lost if lost or is_tested else summary.order.tolist():
            how = "is shown to lose" if lost else how
            yield Heading(f"Segments where {leader} {how} on {summary.metric.label}")
            yield tables.segments_table(
                record, summary.metric, worst[: _LISTED if is_report else _LOSSES_LISTED], models
            )
    if text := " ".join(outcome(record)) + advice.IN_JSON * (total > most):
        yield Paragraph(text.strip())


def outcome(record: ComparisonRecord) -> list[str]:
    """Whether the overall leader also leads in the segments."""
    level, summary = record.segments, record.segment_summary
    if level is None or level.labels is None or summary is None or len(record.models) == 1:
        return []
    if not record.overall.scores[summary.metric.name].ranks.any():
        return []
    opening = f"{record.models[summary.leader]} leads overall on {summary.metric.label}"
    among = f"of the {count(len(level.counts), 'segment')}"
    if lost := record.segments_lost:
        names = list(map(segment_name, level.labels[lost[:_LOSSES_LISTED]].to_dicts()))
        names += [f"{len(lost) - len(names):,} more"] * (len(lost) > len(names))
        return [f"{opening}, and is shown to lose in {len(lost):,} {among}: {listed(names)}."]
    if not summary.behind:
        return [f"{opening} and is behind in no segment."]
    if not record.tests_segments:
        return [f"{opening} and is behind in {summary.behind:,} {among}, untested."]
    return [
        f"{opening}, and is not shown to lose in any {among}: where it is behind, that could be "
        "chance among so many."
    ]


def scan_outcome(record: ComparisonRecord) -> list[str]:
    """What the findings of a scan leave unsaid."""
    if (scan := record.scan) is None:
        return []
    if not scan.columns:
        return ["The scan could use no column."]
    if not scan.segments:
        return ["The scan found no segment of 20 rows or more that it could test."]
    found = len({(own.column, own.value) for own in scan.shortfalls})
    name, does = (
        record.models[scan.model],
        f"lose on {scan.metric.label}" if scan.rivals else "be biased",
    )
    where = f"of the {count(scan.segments, 'segment')} of {listed(scan.columns, 6)}"
    if 0 < len(scan.rivals) < len(record.models) - 1:
        where += f", against its {len(scan.rivals)} nearest rivals"
    if not found:
        return [f"{name} is not shown to {does} in any {where}."]
    return [f"In all, {name} is shown to {does} in {found:,} {where}."] * (
        found > MAX_SCAN_FINDINGS
    )


def scanned(record: ComparisonRecord) -> Iterator[Block]:
    if (scan := record.scan) is None or not scan.shortfalls:
        return
    yield Heading(f"Where {record.models[scan.model]} {'loses' if scan.rivals else 'is biased'}")
    yield tables.scan_table(record, scan, _SHORTFALLS_LISTED)
    more = f" These are the surest {_SHORTFALLS_LISTED}.{advice.IN_JSON}"
    yield Paragraph(
        f"p allows for all {count(scan.segments, 'segment')} of {listed(scan.columns, 12)}."
        + more * (len(scan.shortfalls) > _SHORTFALLS_LISTED),
        "muted",
    )
