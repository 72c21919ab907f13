"""Turn charts into Matplotlib figures, with no use of pyplot."""

import io
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure, FigureBase

from offby.render.charts.lettering import choose_fonts, wrap

WIDTH, WIDE = 3.6, 7.3  # inches: half a printed page or a phone, and a whole page
_ENLARGED = 1.3  # a figure of its own has more room than a report gives
HEIGHT = 2.15  # inches, without the legend
INK = "#1f2328"
FAINT = "#8c959f"
FARTHEST = 1e300  # Matplotlib overflows on limits beyond this

_STYLE: dict[str, Any] = {
    "font.size": 8.5,
    "text.parse_math": False,  # a user's dollar signs are not TeX
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "figure.labelsize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.alpha": 0.22,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",  # text stays text: it can be searched, and the browser finds the fonts
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 8.5),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 0),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}
_styling = threading.RLock()  # Matplotlib's settings are shared by all threads


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str  # how to read it
    description: str  # what it shows, for those who cannot see it
    height: float  # inches
    draw: Callable[[FigureBase], None]
    key: Sequence[str] = ()  # what its short names stand for


def is_drawable(*arrays: Any) -> bool:
    return all((abs(values) < FARTHEST).all() for values in arrays)


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


@contextmanager
def use_style(id_salt: str = "offby") -> Iterator[None]:
    """Our look, whatever the user's settings are. Theirs come back afterwards."""
    with _styling, matplotlib.style.context(["default", _STYLE, {"svg.hashsalt": id_salt}]):
        yield


def make_blank(width: float, height: float) -> Figure:
    return NotebookFigure(figsize=(width, height), layout="constrained")


def figure_of(charts: Sequence[Chart]) -> Figure:
    """The charts under their titles, two abreast."""
    across = min(len(charts), 2)
    lines = math.ceil(len(charts) / across)
    heights = [
        _ENLARGED * max(c.height for c in charts[i * 2 : i * 2 + 2]) + 0.4 for i in range(lines)
    ]
    lines_of_key = dict.fromkeys(line for chart in charts for line in chart.key)
    key = [part for line in lines_of_key for part in wrap(line, 60 * across).split("\n")]
    margin = 0.16 * len(key)
    with use_style():
        figure = make_blank(_ENLARGED * WIDTH * across, sum(heights) + margin)
        if key:
            below = margin / (sum(heights) + margin)
            figure.set_layout_engine("constrained", rect=(0, below, 1, 1 - below))
            figure.text(0.02, below, "\n".join(key), va="top")
        places = figure.add_gridspec(lines, across, height_ratios=heights, wspace=0.05, hspace=0.03)
        for i, chart in enumerate(charts):
            part = figure.add_subfigure(places[i]) if len(charts) > 1 else figure
            chart.draw(part)
            part.suptitle(wrap(chart.title, 44), fontsize=10.5, fontweight="bold")
        choose_fonts(figure)
    return figure
