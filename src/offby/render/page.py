"""A report: one page, for a reader who has neither the files nor the command."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import groupby

from offby.advice import without_advice
from offby.render import html
from offby.render.charts import svg
from offby.render.charts.canvas import WIDE, Chart
from offby.render.charts.lettering import short_names
from offby.render.document import Block, Bullets, Heading, Paragraph, TextTable
from offby.render.output import Inputs

# With this the browser itself refuses any request, so the file is safe to pass on.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_LETTERS_ON_PAPER = 112
_LONGEST_CELL = 250


@dataclass(frozen=True)
class Figures:
    charts: Mapping[str, Chart]
    key: Sequence[str] = ()  # what the charts' short names stand for


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Block | Figures]


def page(title: str, subtitle: str, sections: Iterable[Section], inputs: Inputs) -> str:
    def clean(text: str) -> str:
        return without_advice(inputs.without_folders(text)).strip()

    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    drawn: list[str] = []
    body = "\n".join(filter(None, (_section(own, clean, drawn) for own in sections)))
    title, subtitle = html.escape(title), html.escape(clean(subtitle))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}: {subtitle}</title>
<style>{html.STYLE}
{style}</style>
</head>
<body>
<header><h1>{title}</h1><p>{subtitle}</p></header>
<main>
{body}
</main>
<footer>Made with offby.</footer>
</body>
</html>
"""


def _section(section: Section, clean: Callable[[str], str], drawn: list[str]) -> str:
    """Nothing, if every part is empty. `drawn` gains the names of its charts."""
    parts = []
    for are_figures, run in groupby(section.parts, lambda part: isinstance(part, Figures)):
        if are_figures:
            parts += [_figures(own, drawn) for own in run if isinstance(own, Figures)]
        elif blocks := [b for own in run if not isinstance(own, Figures) for b in _fit(own, clean)]:
            parts.append(html.render(blocks, style=False))
    if not any(parts):
        return ""
    name = section.title.lower().replace(" ", "-")
    return f'<section id="{name}"><h2>{section.title}</h2>\n{"".join(parts)}</section>'


def _figures(figures: Figures, drawn: list[str]) -> str:
    """Two abreast. An odd one is drawn twice: across the page, and narrow for a phone."""
    parts, count = [], len(figures.charts)
    for at, (kind, chart) in enumerate(figures.charts.items(), 1):
        name, is_alone = kind + "-again" * (kind in drawn), at == count and count % 2 == 1
        drawn.append(kind)
        image = svg.inline(chart, name) + (
            svg.inline(chart, f"{name}-wide", WIDE) if is_alone else ""
        )
        parts.append(
            f'<figure id="chart-{name}" class="{"alone" if is_alone else "half"}">'
            f"<h3>{html.escape(chart.title)}</h3>{image}"
            f"<figcaption>{html.escape(chart.caption)}</figcaption></figure>\n"
        )
    rows = ["".join(parts[at : at + 2]) for at in range(0, count, 2)]
    key = "".join(f"<li>{html.escape(line)}</li>" for line in figures.key)
    key = f'<ul class="key" aria-label="Key to the charts">{key}</ul>' * bool(key and rows)
    return "".join(f'<div class="charts">{row}</div>' for row in rows) + key


def _fit(block: Block, clean: Callable[[str], str]) -> Iterator[Block]:
    match block:
        case Paragraph(text) | Heading(text) if clean(text):
            yield replace(block, text=clean(text))
        case Bullets(items) if items:
            yield replace(block, items=list(map(clean, items)))
        case TextTable():
            yield from _split(block)


def _least_width(table: TextTable, at: int) -> int:
    """In letters. Titles and text may wrap, and numbers do not."""
    column, widest = table.columns[at], max((len(row[at]) for row in table.rows), default=0)
    cells = widest if column.align == "right" else min(widest, 12)
    return 2 + max(cells, min(len(column.title), 12), 9 * (column.align == "left"))


def _split(table: TextTable) -> Iterator[TextTable]:
    """Paper cannot scroll, so a wide table continues below with its key columns repeated."""
    values = range(table.keys, len(table.columns))
    widths = [_least_width(table, at) for at in range(len(table.columns))]
    room = max(_LETTERS_ON_PAPER - sum(widths[: table.keys]), 40)
    parts = min(math.ceil(sum(widths[table.keys :]) / room), len(values)) or 1
    step = math.ceil(len(values) / parts)
    titles = [column.title for column in table.columns]
    long = {cell for row in (titles, *table.rows) for cell in row if len(cell) > _LONGEST_CELL}
    short = dict(zip(sorted(long), short_names(sorted(long), _LONGEST_CELL), strict=True))
    for part in range(parts):
        kept = [*range(table.keys), *values[part * step : (part + 1) * step]]
        columns = [replace(table.columns[i], title=short.get(titles[i], titles[i])) for i in kept]
        rows, footer = (
            [[short.get(row[i], row[i]) for i in kept] for row in lines]
            for lines in (table.rows, table.footer)
        )
        yield replace(table, columns=columns, rows=rows, footer=footer, is_continued=part > 0)
