"""The report of a comparison. Its first page stands alone, and the evidence follows."""

from collections.abc import Iterator, Sequence

import numpy as np

from offby import advice
from offby.batch import Floats
from offby.comparison.charts.gallery import charts_of
from offby.comparison.charts.models import ChartModels
from offby.comparison.charts.scores import chart_lead
from offby.comparison.diagnosis.subject import Subject
from offby.comparison.record import WORST_ROWS_LISTED, ComparisonRecord
from offby.comparison.views import page as sections
from offby.comparison.views import reading, segments, tables, why
from offby.comparison.views.verdicts import sharing_a_test, verdicts
from offby.metrics.catalogue import MAE, RMSE
from offby.metrics.metric import Metric
from offby.metrics.plain_names import define
from offby.render.charts.canvas import Chart
from offby.render.document import Block, Bullets, Document, Heading, Paragraph
from offby.render.output import Inputs
from offby.render.page import Figures, Section, page
from offby.wording import count, percent

_MODELS_UP_FRONT, _METRICS_UP_FRONT, _MODELS_IN_PANELS = 5, 4, 4
_MOST_MODELS_LISTED = 50
_MOST_WORST_ROWS = 60  # of all models together
_MOST_SEGMENT_CELLS = 3000
_IN_PANELS = ("predicted", "calibration", "double_lift")
_HEAD_TO_HEAD = (
    "Models have different rows, so each pair meets on those that both have. Relative skill is a "
    "model's typical score as a multiple of its rivals', so lower is better, and the win rate is "
    "its share of rows with the smaller loss."
)
_OF_RISKS = ("double_lift", "lift", "lorenz")


def report(
    subject: Subject, inputs: Inputs, title: str = "Model comparison", answer: Document = ()
) -> str:
    """`answer` replaces the comparison's own."""
    record = subject.record
    shown, has_why = ChartModels(subject, record.charted), why.is_worthwhile(subject)
    leading = record.listed(3 if record.has_long_names else _MODELS_UP_FRONT)
    first = _first_charts(ChartModels(subject, tuple(leading)), has_why)
    few = ChartModels(subject, record.charted[:_MODELS_IN_PANELS])

    def figures(*kinds: str) -> Figures:
        # A chart of the first page comes again only if it has more models to show.
        wanted = [k for k in kinds if k not in first or _up_front(k, leading) < len(record.charted)]
        wanted = [kind for kind in wanted if not (kind in first and kind == "double_lift")]
        charts = charts_of(few, [k for k in wanted if k in _IN_PANELS])
        charts |= charts_of(shown, [k for k in wanted if k not in _IN_PANELS])
        return Figures({kind: charts[kind] for kind in wanted if kind in charts}, shown.key)

    ranking: Sequence[str] = (
        ("roc",) if record.classes else _OF_RISKS if _is_of_risks(subject) else ()
    )
    is_large = record.rows.used >= why.FEWEST_ROWS
    reasons = ["calibration", *ranking, "murphy", "over_time"] * is_large
    cells = len(record.models) * max(len(sharing_a_test(record)), 1)
    most_segments = min(24, _MOST_SEGMENT_CELLS // cells)
    return page(
        title,
        f"{count(len(record.models), 'model')} on {count(record.rows.used, 'row')} "
        f"of {record.source}",
        [
            Section("Answer", list(answer or sections.answer(record, with_advice=False))),
            Section("At a glance", [*_first_scores(record, leading, shown), Figures(first)]),
            Section("Findings", [Bullets(sections.findings(record) + segments.outcome(record))]),
            Section(
                "Scores",
                [
                    *_all_scores(record, len(leading)),
                    *_intervals(record),
                    figures("coverage", *["mae_rmse"] * _charts_mae_rmse(record), "tolerance"),
                ],
            ),
            Section(
                "Differences",
                [
                    *_differences(record),
                    *[figures("differences")] * _has_more_differences(record, leading),
                ],
            ),
            Section("Why", [*(why.decomposition(subject) if has_why else ()), figures(*reasons)]),
            Section(
                "Segments",
                [
                    *segments.scanned(record),
                    *segments.describe(record, most_segments, record.charted, is_report=True),
                    figures("horizon" if record.has_ordered_segments else "segments"),
                ],
            ),
            Section(
                "Worst rows",
                [
                    *sections.deciding_rows(record),
                    figures("worst_rows", "predicted"),
                    *_worst_rows(record),
                ],
            ),
            Section("What was read", [Paragraph(reading.describe(record))]),
            Section("Method", list(_method(record))),
        ],
        inputs,
    )


def _up_front(kind: str, leading: Sequence[int]) -> int:
    """How many models a chart has on the first page."""
    return min(len(leading), {"over_time": 2}.get(kind, 3 if kind in _IN_PANELS else len(leading)))


def _is_of_risks(subject: Subject) -> bool:
    """As in pricing: a deviance or Gini was asked for, or a few rows hold most of the total."""
    record = subject.record
    if record.is_pairwise or not record.predicts_means or record.classes:
        return False
    extremes = subject.overview.testing.extremes
    is_asked = any("deviance" in m.name or m.name == "gini" for m in record.metrics)
    return is_asked or (extremes.are_rare and extremes.is_never_negative)


def _first_charts(shown: ChartModels, has_why: bool) -> dict[str, Chart]:
    """The two that suit this kind of prediction and metric best."""
    record, is_large = shown.record, shown.record.rows.used >= why.FEWEST_ROWS
    wishes = ["lead", "horizon", "over_time", "tolerance", "predicted", "segments"]
    if record.roles.kind == "quantile" or record.main_metric.takes == "quantile":
        wishes = ["lead", "coverage", "horizon", "over_time"]
    elif record.roles.kind == "probability" and is_large:
        wishes = ["lead", "roc" if record.main_metric.takes == "score" else "calibration", "roc"]
    elif has_why and _is_of_risks(shown.subject):
        wishes = ["calibration", "double_lift", "lift"]
    elif not is_large:
        wishes.remove("over_time")
    charts: dict[str, Chart] = {}
    for kind in wishes:
        if len(charts) < 2 and kind == "lead" and (lead := chart_lead(shown)):
            charts[kind] = lead
        elif len(charts) < 2:
            models = shown.models[: _up_front(kind, shown.models)]
            charts |= charts_of(ChartModels(shown.subject, models), [kind])
    return charts


def _first_metrics(record: ComparisonRecord) -> list[Metric]:
    """The main one first. Of those that rank alike, such as RMSE and R², one is enough."""
    if record.is_pairwise and record.main_metric.testable:
        return [record.main_metric]
    alike = {metric for group in sharing_a_test(record) for metric in group[1:]}
    metrics = [record.main_metric, *(m for m in record.metrics if m not in alike)]
    return list(dict.fromkeys(metrics))[: _METRICS_UP_FRONT + (len(set(metrics)) == 5)]


def _first_scores(
    record: ComparisonRecord, models: list[int], shown: ChartModels
) -> Iterator[Block]:
    metrics = _first_metrics(record)
    keys = {model: shown.names[model] for model in models} if shown.key else {}
    yield tables.spelled_out_table(record, models, metrics, keys)
    if record.is_pairwise and record.main_metric.testable:
        yield Paragraph(f"{define(record.main_metric)} {_HEAD_TO_HEAD}".strip(), "muted")
        return
    yield Paragraph(
        " ".join(
            [
                *filter(None, _definitions(metrics)),
                *sections.how_to_read_scores(record, len(models)),
            ]
        ),
        "muted",
    )


def _definitions(metrics: Sequence[Metric]) -> list[str]:
    """One for each family, since two coverages mean the same."""
    families = {metric.name.partition(":")[0]: metric for metric in reversed(metrics)}
    return [define(metric) for metric in reversed(families.values())]


def _charts_mae_rmse(record: ComparisonRecord) -> bool:
    """Beside a deviance alone, that chart would favour a model that predicts too little."""
    losses = {metric.loss for metric in record.metrics}
    return record.roles.kind == "number" and bool(losses & {MAE.loss, RMSE.loss})


def _all_scores(record: ComparisonRecord, up_front: int) -> Iterator[Block]:
    rest = [metric for metric in record.metrics if metric not in _first_metrics(record)]
    charted = [m for m in (MAE, RMSE) if m not in record.metrics and _charts_mae_rmse(record)]
    if definitions := " ".join(filter(None, _definitions(rest + charted))):
        yield Paragraph(definitions, "muted")
    if (
        rest
        or record.is_pairwise
        or up_front < len(record.models)
        or {MAE, RMSE} <= set(record.metrics)
    ):
        yield Heading("All scores")
        yield from sections.scores(record, record.standing)
    yield from sections.relative(record, record.standing)
    yield Bullets(verdicts(record))


def _intervals(record: ComparisonRecord) -> Iterator[Block]:
    if bounded := [m for m in record.metrics if _any(record.overall.scores[m.name].low)]:
        title = f"Each score's {percent(record.choices.level, 4)} interval"
        for at in range(0, len(bounded), 4):  # an interval is as wide as two scores
            yield Heading(title + " (continued)" * bool(at))
            yield tables.intervals_table(record, bounded[at : at + 4])
        yield from sections.overlap(record)
    if len(record.charted) < len(record.models):
        shown, total = len(record.charted), len(record.models)
        yield Paragraph(f"The charts show {shown} leading models of {total:,}.", "muted")


def _any(values: Floats) -> bool:
    return not np.isnan(values).all()


def _differences(record: ComparisonRecord) -> Iterator[Block]:
    found = record.overall.differences
    metrics = [m for m, *_ in sharing_a_test(record) if m.name in found]
    if metrics := [metric for metric in metrics if _any(found[metric.name].difference)]:
        yield Heading("One model's score minus another's")
        yield from sections.differences(
            record, metrics, min(_MOST_MODELS_LISTED, 200 // len(metrics))
        )


def _has_more_differences(record: ComparisonRecord, leading: list[int]) -> bool:
    """Than the chart on the first page shows."""
    is_whole = len(leading) == len(record.models) and record.choices.baseline is None
    return not is_whole or len(sharing_a_test(record)) > 1 or not record.main_metric.testable


def _worst_rows(record: ComparisonRecord) -> Iterator[Block]:
    each = min(
        WORST_ROWS_LISTED if len(record.charted) <= 2 else 5,
        _MOST_WORST_ROWS // len(record.charted),
    )
    for model in record.charted:
        yield from sections.worst_rows(record, model, each)


def _method(record: ComparisonRecord) -> Iterator[Block]:
    if method := advice.without_advice(sections.method(record)):
        yield Paragraph(method)
    weighted = f" Means are weighted by {record.roles.weight}." if record.roles.weight else ""
    notation = "The error e is the actual value y minus the prediction p."
    if record.classes:
        notation = "For a class, y is 1 where it is the actual one, and p is its predicted chance."
    yield Paragraph(notation + weighted)
    yield Bullets([f"{m.label} = {m.formula}; {m.direction} is best." for m in record.metrics])
