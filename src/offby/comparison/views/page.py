"""A comparison laid out for reading: the answer, the scores and the findings, then the details."""

from collections.abc import Iterator

import numpy as np

from offby import advice
from offby.comparison.record import WORST_ROWS_LISTED, ComparisonRecord
from offby.comparison.views import reading, segments, tables
from offby.comparison.views.contest import Contest
from offby.comparison.views.method import describe_limits, describe_method
from offby.comparison.views.summary import ruled_out, suggest_options, summarise
from offby.comparison.views.verdicts import adjustment, on_relative_skill, sharing_a_test, verdicts
from offby.finding import Finding
from offby.metrics.catalogue import MAE, RMSE
from offby.metrics.choosing import name_loss
from offby.metrics.metric import Metric
from offby.render.document import Block, Bullets, Document, Fold, Heading, Paragraph
from offby.wording import count, listed, percent

# These cast doubt on the comparison itself, so they go above the answer.
WARNINGS = (
    "rows_dropped",
    "scale_mismatch",
    "other_class",
    "identical_models",
    "no_shared_labels",
    "mixed_labels",
)
_SUMMARY_SENTENCES = 3
_MODELS_LISTED, _FINDINGS_LISTED, _RIVALS_LISTED = 12, 6, 5
_MORE = "For more, use --details (.details in Python)."


def summary(record: ComparisonRecord) -> str:
    return " ".join(summarise(record)[:_SUMMARY_SENTENCES])


def brief(record: ComparisonRecord, hint: str = _MORE) -> Document:
    """About 40 lines, besides the segments that were asked for."""
    is_roomy = not record.has_long_names
    shown, messages = record.listed(_MODELS_LISTED if is_roomy else 4), findings(record)
    more = [f"{count(len(messages) - _FINDINGS_LISTED, 'more finding')} in the details."]
    return [
        *answer(record),
        tables.scores_table(record, shown, with_ratio=is_roomy and len(record.metrics) <= 5),
        *_legend(record, len(shown), _other_leads(record)),
        *relative(record, shown),
        Bullets(messages[:_FINDINGS_LISTED] + more * (len(messages) > _FINDINGS_LISTED)),
        *segments.describe(record, models=shown[: 6 if is_roomy else 2], is_brief=True),
        Paragraph(f"{reading.describe(record, is_brief=True)} {hint}".strip(), "muted"),
    ]


def with_details(record: ComparisonRecord, why: Document) -> Document:
    every = record.standing
    return [
        *answer(record),
        *scores(record, every),
        *relative(record, every),
        Bullets(verdicts(record)),
        Bullets(findings(record)),
        *segments.describe(record),
        *segments.scanned(record),
        *why,
        *deciding_rows(record),
        *uncertainty(record),
        *(() if record.deciding_rows else _worst_rows_of_leader(record)),
        Heading("What was read"),
        Paragraph(reading.describe(record)),
    ]


def with_folds(record: ComparisonRecord) -> Document:
    """For a notebook."""
    is_cut = len(record.models) > 4
    folds: dict[str, Document] = {
        "All scores": [*scores(record, record.standing)] if is_cut else [],
        "All findings": [Bullets(findings(record)[_FINDINGS_LISTED:])],
        "Each metric's verdict": [Bullets(verdicts(record))],
        "Differences and method": [*uncertainty(record)],
        "Segments": [*segments.describe(record), *segments.scanned(record)],
        "Worst rows": [*deciding_rows(record), *_worst_rows_of_leader(record)],
        "What was read": [Paragraph(reading.describe(record))],
    }
    filled = {title: own for title, own in folds.items() if own and own != [Bullets([])]}
    return [*brief(record, ""), *(Fold(*fold) for fold in filled.items())]


def notes(record: ComparisonRecord) -> list[str]:
    """What was guessed, skipped or lost, for an output that has no place for it."""
    doubts = [warning.text for warning in warnings(record)]
    return [*doubts, reading.describe(record), *reading.tested(record), *describe_limits(record)]


def warnings(record: ComparisonRecord) -> Iterator[Paragraph]:
    yield from (Paragraph(f.message, "warning") for f in record.findings if f.kind in WARNINGS)


def answer(record: ComparisonRecord, with_advice: bool = True) -> Iterator[Block]:
    yield from warnings(record)
    yield from summary_and_limits(record, with_advice)


def summary_and_limits(record: ComparisonRecord, with_advice: bool = True) -> Iterator[Block]:
    sentences = summarise(record)
    yield Paragraph(" ".join(sentences[:_SUMMARY_SENTENCES]), "lead")
    rest = [*sentences[_SUMMARY_SENTENCES:], *ruled_out(record)]
    if len(record.models) > 1:
        rest += describe_limits(record)
    if with_advice:
        rest += suggest_options(record)
    if rest:
        yield Paragraph(" ".join(rest))


def findings(record: ComparisonRecord) -> list[str]:
    """Those of a scan come first, since they were asked for."""
    others = [finding for finding in record.findings if finding.kind not in WARNINGS]
    others = [finding for finding in others if not _is_in_summary(record, finding)]
    of_scan = [finding.message for finding in others if "column" in finding]
    rest = [finding.message for finding in others if "column" not in finding]
    return [*of_scan, *segments.scan_outcome(record), *rest]


def _is_in_summary(record: ComparisonRecord, finding: Finding) -> bool:
    return finding.kind == "outlier_sensitive" and finding["metric"] == record.main_metric.name


def scores(record: ComparisonRecord, models: list[int]) -> Iterator[Block]:
    yield tables.scores_table(record, models, with_ratio=True)
    sentences = []
    if {MAE, RMSE} <= set(record.metrics) and not record.is_pairwise:
        sentences.append("RMSE/MAE is 1 for even misses and grows when a few are large.")
    yield from _legend(record, len(models), sentences)


def _legend(record: ComparisonRecord, shown: int, more: list[str]) -> Iterator[Block]:
    sentences = [*how_to_read_scores(record, shown)]
    if "mean_error" in record.overall.scores:
        sentences.append("A mean error above 0 means predictions are too low.")
    if sentences := sentences + more:
        yield Paragraph(" ".join(sentences), "muted")


def how_to_read_scores(record: ComparisonRecord, shown: int) -> Iterator[str]:
    if shown < len(record.models):
        yield f"These are {shown} leading models of {len(record.models):,}."
    if record.is_pairwise:
        yield (
            "Scores are on each model's own rows, so they cannot be set against each other. The "
            f"ranks in brackets go by relative skill: a model's typical {record.metrics[0].label} "
            "as a multiple of its rivals' on the rows that they share, so lower is better. The "
            "win rate is its share of those rows with less loss."
            + on_relative_skill(record, record.main_metric)
        )
    elif len(record.models) > 1 and any(isinstance(m.best, str) for m in record.metrics):
        yield "Ranks are in brackets."
    if record.season is not None:
        scaled = listed([metric.label for metric in record.metrics if metric.needs_history])
        yield f"The naive forecast behind {scaled} has a lag of {record.season}."
    if record.segments is not None:
        total, is_pooled = (
            count(len(record.segments.counts), "segment"),
            record.choices.average == "rows",
        )
        yield f"Scores {'pool all rows' if is_pooled else 'are plain means over ' + total}."


def _other_leads(record: ComparisonRecord) -> list[str]:
    """The verdicts on the metrics that the answer does not follow."""
    if len(record.models) == 1:
        return []
    others = [
        Contest(record, own[0]) for own in sharing_a_test(record) if record.main_metric not in own
    ]
    tested = [own for own in others if own.is_tested and len(own.leaders) < len(own.order)]
    tested = [
        own for own in tested if not own.find_outlier_sensitive_rival()
    ]  # those have findings
    first = Contest(record, record.main_metric).leaders
    # The lead of another model is the answer's business, or a finding's.
    parts = [
        f"{words} on {listed(labels)}"
        for words, is_won in (("is clear", True), ("could be chance", False))
        if (labels := [c.metric.label for c in tested if (c.is_won, c.leaders) == (is_won, first)])
    ]
    return [f"The lead {', and '.join(parts)}."] * bool(parts)


def relative(record: ComparisonRecord, models: list[int]) -> Iterator[Block]:
    if record.choices.baseline is not None and any(m.best == "lowest" for m in record.metrics):
        yield Heading(f"Relative to {record.choices.baseline} (below 1 is better)")
        yield tables.relative_table(record, models)


def deciding_rows(record: ComparisonRecord) -> Iterator[Block]:
    for finding in record.findings:
        if finding.kind == "few_rows_decide":
            rows, pair = record.deciding_rows, (finding["model"], finding["other"])
            which = (
                f"The first {WORST_ROWS_LISTED} of the" if len(rows) > WORST_ROWS_LISTED else "The"
            )
            deciding = count(len(rows), "row that decides", "rows that decide")
            yield Heading(f"{which} {deciding} between {listed(pair)}")
            yield tables.deciding_table(record, rows[:WORST_ROWS_LISTED], pair)


def worst_rows(record: ComparisonRecord, model: int, most: int) -> Iterator[Block]:
    if rows := record.worst_rows[model][:most]:
        by = "" if record.classes else f", by {name_loss(record.worst_metric)}"
        yield Heading(f"Worst rows of {record.models[model]}{by}")
        yield tables.rows_table(record, rows)


def _worst_rows_of_leader(record: ComparisonRecord) -> Iterator[Block]:
    return worst_rows(record, record.standing[0], 3)


def uncertainty(record: ComparisonRecord) -> Iterator[Block]:
    if record.choices.interval == "none":
        return
    metrics = [group[0] for group in sharing_a_test(record)]
    tested = [m for m in metrics if not np.isnan(record.overall.differences_on(m).p_value).all()]
    if tested:
        yield Heading("Differences")
        yield from differences(record, tested, _RIVALS_LISTED)
    bounded = [m for m in metrics if not np.isnan(record.overall.scores[m.name].low).all()]
    if bounded and (record.choices.interval == "bootstrap" or not tested):
        yield Heading(f"{percent(record.choices.level, 4)} intervals")
        yield tables.intervals_table(record, bounded)
        yield from overlap(record)
    yield Paragraph(method(record), "muted")


def differences(record: ComparisonRecord, metrics: list[Metric], most: int) -> Iterator[Block]:
    yield (table := tables.differences_table(record, metrics, most))
    sentences = ["p is how often a gap this large would arise between equal models."]
    sentences += [f"* {adjustment(record)}"] * any(row[-1].endswith("*") for row in table.rows)
    if len(record.models) - 1 > most:
        sentences.append(f"These are the nearest {most} on each metric.{advice.IN_JSON}")
    yield Paragraph(" ".join(sentences), "muted")


def overlap(record: ComparisonRecord) -> Iterator[Block]:
    if len(record.models) > 1 and not record.is_pairwise:
        yield Paragraph(
            "Models share their rows, so one can beat another though their intervals overlap. "
            "Their differences are the test.",
            "muted",
        )


def method(record: ComparisonRecord) -> str:
    text = describe_method(record)
    if record.choices.interval == "none":
        return text
    lacking = [metric for metric in record.metrics if not metric.smooth]
    is_paired = len(record.models) > 1
    if without := [m.label for m in lacking if not (m.testable and is_paired)]:
        text += f" There is no interval for {listed(without)}."
    if only_paired := [m.label for m in lacking if m.testable and is_paired]:
        text += f" For {listed(only_paired)}, only the differences have intervals."
    return text
