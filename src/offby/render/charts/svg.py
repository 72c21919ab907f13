"""A chart as SVG that can sit in a page beside others."""

import io
import re
import warnings

from offby.render.charts.canvas import INK, WIDTH, Chart, make_blank, use_style
from offby.render.html import escape

# Matplotlib escapes < and > in text, so these never match inside a user's name.
_TAG = re.compile(r"<[^>]+>")
_UNWANTED = re.compile(r'<style.*?</style>|<metadata.*?</metadata>|(?<=<g) id="[^"]*"', re.DOTALL)
_POSITIONS = re.compile(r' (?:d|x|y)="[^"]*"')
_FINE_DECIMALS = re.compile(r"(\.\d\d)\d+")
_FONT = re.compile(r"font-family: [^;\"]*;?|(?<=px) '[^;\"]*")


def inline(chart: Chart, name: str, width: float = WIDTH) -> str:
    """`name` keeps its ids apart from those of the page's other charts."""
    text = io.StringIO()
    with use_style(name), warnings.catch_warnings():
        # The browser draws the text, with fonts that Matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = make_blank(width, chart.height)
        chart.draw(figure)
        figure.savefig(text, format="svg", dpi=170, transparent=True)
    opening, body = text.getvalue().split("<svg", 1)[1].split(">", 1)
    box = re.findall(r'viewBox="[^"]*"', opening)[0]
    body = _TAG.sub(_compact, _UNWANTED.sub("", body))
    label = escape(f"{chart.title}{'.' * (chart.title[-1] != '?')} {chart.description}")
    return f'<svg {box} role="img" aria-label="{label}">' + re.sub(r">\s+<", "><", body)


def _compact(tag: re.Match[str]) -> str:
    text = _POSITIONS.sub(lambda found: _FINE_DECIMALS.sub(r"\1", found[0]), tag[0])
    text = _FONT.sub(lambda found: "" if found[0].startswith("font") else " sans-serif", text)
    return " ".join(text.split()).replace(INK, "currentColor").replace("xlink:href", "href")
