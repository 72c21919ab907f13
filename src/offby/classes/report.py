"""The report of confusion matrices: the overall measures, heat maps, then each model's tables."""

from collections.abc import Iterator

from offby.classes import page as sections
from offby.classes.heat_map import heat_map
from offby.classes.record import OVERALL, ConfusionRecord, Shares
from offby.metrics.choosing import resolve_metrics
from offby.metrics.plain_names import define
from offby.render.charts.canvas import Chart
from offby.render.document import Block, Paragraph
from offby.render.output import Inputs
from offby.render.page import Figures, Section, page
from offby.wording import count

_TERMS = " ".join(map(define, resolve_metrics(OVERALL.keys())))


def heat_maps(record: ConfusionRecord, colours: Shares, shown: Shares | None) -> dict[int, Chart]:
    """By model, for as many of the most accurate as a report can hold."""
    leading = record.standing[: 12 if len(record.labels) <= 10 else 6]
    return {at: heat_map(record, at, colours, write_shares=shown is not None) for at in leading}


def report(record: ConfusionRecord, colours: Shares, shown: Shares | None, inputs: Inputs) -> str:
    maps = heat_maps(record, colours, shown)
    charts = [(f"matrix-{at}", chart) for at, chart in maps.items()]
    first, rest = charts[:2], charts[2:]
    details: list[Block] = []
    for at in maps:
        details += [
            *sections.matrix(record, at, shown),
            *sections.classes(record, record.models[at]),
        ]
    return page(
        "Confusion matrix",
        f"{count(len(record.models), 'model')} on {count(record.rows.used, 'row')} of "
        f"{record.source}",
        [
            Section("Answer", list(sections.answer(record, with_advice=False))),
            Section(
                "At a glance",
                [*sections.overall(record), Paragraph(_TERMS, "muted"), Figures(dict(first))],
            ),
            Section("Findings", list(sections.verdict(record))),
            Section(
                "Classes",
                [
                    *_left_out(record, len(maps)),
                    Figures(dict(rest)),
                    sections.legend(record),
                    *details,
                    *sections.undefined(record),
                ],
            ),
            Section("Intervals and tests", list(sections.evidence(record))),
            Section("What was read", [sections.rows_used(record)]),
        ],
        inputs,
    )


def _left_out(record: ConfusionRecord, shown: int) -> Iterator[Block]:
    if shown < len(record.models):
        yield Paragraph(f"Below are the {shown} most accurate.", "muted")
