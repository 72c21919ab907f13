"""A document as an HTML fragment, for a notebook or the body of a page."""

import html
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from offby.render.document import (
    Bullets,
    Document,
    Fold,
    Heading,
    Paragraph,
    Strong,
    TextTable,
    printable,
)

# Colours are inherited or translucent, so the fragment suits light and dark themes alike.
STYLE = """\
.offby{line-height:1.45;overflow-wrap:anywhere}
.offby h3{margin:1.2em 0 .4em;font-size:1.1em}
.offby p,.offby ul{margin:.6em 0;max-width:52em;text-align:left}
.offby .lead{font-weight:600}
.offby .muted{opacity:.72}
.offby p.warning,.offby ul.warning{border-left:3px solid #e69f00;background:#e69f001f}
.offby p.warning{padding:.3em .7em}
.offby .scroll{overflow-x:auto;margin:.6em 0;background:
linear-gradient(270deg,var(--behind,#0000) 40%,#0000) right/2.5em 100% no-repeat local,
linear-gradient(270deg,var(--edge,#0000),#0000) right/.9em 100% no-repeat scroll}
.offby .scroll:focus-visible{outline:2px solid #0072b2}
.offby table{border-collapse:collapse;table-layout:auto;margin:0;color:inherit;
font-variant-numeric:tabular-nums}
.offby caption{padding:.5em 0 .3em;text-align:left;font-weight:700;caption-side:top;color:inherit}
.offby caption span{display:inline-block;position:sticky;left:0;max-width:calc(100vw - 2rem)}
.offby table th,.offby table td{padding:.25em .7em;text-align:left;overflow-wrap:break-word;
max-width:28em}
.offby table thead th{border-bottom:1px solid #8889;vertical-align:bottom}
.offby table th[scope=row]{font-weight:inherit}
.offby table tr>:first-child{position:sticky;left:0;background:var(--behind,#0000)}
.offby table .right{text-align:right}
.offby table td.right{white-space:nowrap;max-width:none}
.offby tfoot tr:first-child>*{border-top:1px solid #8889}
.offby summary{cursor:pointer;display:list-item}"""
_SHORT_TITLE = 8  # letters, which print does not break


def render(document: Document, *, style: bool = True) -> str:
    """One `<div class="offby">`. A page that includes `STYLE` itself passes `style=False`."""
    # The two extra classes stop a notebook from reading text between dollar signs as TeX.
    parts = ['<div class="offby tex2jax_ignore mathjax_ignore">']
    if style:
        parts.append(f"<style>{STYLE}</style>")
    return "\n".join([*parts, *_blocks(document), "</div>"])


def _blocks(document: Document) -> Iterator[str]:
    """A heading just before a table becomes its caption, so that print cannot part them."""
    caption = ""
    for block, after in zip_longest(document, document[1:]):
        match block:
            case Heading(text) if isinstance(after, TextTable):
                caption = text
            case Heading(text):
                yield f"<h3>{escape(text)}</h3>"
            case Paragraph(text, tone):
                yield f'<p class="{tone}">{escape(text)}</p>'
            case Bullets(items, tone) if items:
                entries = "".join(f"<li>{escape(item)}</li>" for item in items)
                yield f'<ul class="{tone}">{entries}</ul>'
            case TextTable():
                caption = caption or block.caption
                yield _table(block, caption + " (continued)" * block.is_continued)
                caption *= isinstance(after, TextTable) and after.is_continued
            case Fold(title, blocks):
                inner = "\n".join(_blocks(blocks))
                yield f"<details><summary>{escape(title)}</summary>\n{inner}</details>"


def escape(text: str) -> str:
    return html.escape(printable(text))


def _table(table: TextTable, caption: str) -> str:
    def cell(text: str, at: int, is_title: bool) -> str:
        content = f"<strong>{escape(text)}</strong>" if isinstance(text, Strong) else escape(text)
        scope = "col" if is_title else "row" if at < table.keys else ""
        tag, attribute = ("th", f' scope="{scope}"') if scope else ("td", "")
        kind = table.columns[at].align + " long" * (is_title and len(text) > _SHORT_TITLE)
        return f'<{tag} class="{kind}"{attribute}>{content}</{tag}>'

    def section(name: str, rows: Sequence[Sequence[str]]) -> str:
        lines = (
            "".join(cell(text, at, name == "thead") for at, text in enumerate(r)) for r in rows
        )
        body = "".join(f"<tr>{line}</tr>\n" for line in lines)
        return f"<{name}>{body}</{name}>" if body else ""

    titles = [column.title for column in table.columns]
    parts = (
        section("thead", [titles]) + section("tbody", table.rows) + section("tfoot", table.footer)
    )
    name = escape(caption or ", ".join(titles))
    return (
        f'<div class="scroll" tabindex="0" '
        f'role="region" aria-label="{name}"><table>'
        + f"<caption><span>{escape(caption)}</span></caption>" * bool(caption)
        + f"{parts}</table></div>"
    )
