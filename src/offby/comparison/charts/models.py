"""The models in a comparison's charts, and the look that each keeps throughout."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D

from offby.comparison.diagnosis.subject import Subject
from offby.comparison.record import ComparisonRecord
from offby.comparison.views import tables
from offby.metrics.metric import Metric
from offby.render.charts.canvas import INK, WIDTH
from offby.render.charts.lettering import short_names, shorten, span, wrap

_LONGEST_NAME = 26

# Okabe and Ito's palette for colour-blind readers, with grey for its yellow, which paper loses.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", INK, "#999999")
_MARKERS = "osD^vPX*"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))


def look(model: int) -> dict[str, Any]:
    """Keywords for `plot`. No two of the first 64 models share a colour and a marker."""
    lap, place = divmod(model, len(_COLOURS))
    marker = _MARKERS[(place + lap) % len(_MARKERS)]
    return {
        "color": _COLOURS[place],
        "marker": marker,
        "markersize": {"*": 8.5, "D": 5, "s": 5.5}.get(marker, 6.5),
        "markeredgewidth": 0,
        "linestyle": _DASHES[lap % len(_DASHES)],
    }


@dataclass(frozen=True)
class ChartModels:
    subject: Subject
    models: Sequence[int]

    @property
    def record(self) -> ComparisonRecord:
        return self.subject.record

    @cached_property
    def full_names(self) -> list[str]:
        """Of every model in the record, for sentences."""
        return short_names(self.record.models, 120)

    @cached_property
    def names(self) -> list[str]:
        """As they are drawn. If one is too long for that, all go by their places."""
        if all(
            span(self.full_names[m]) <= _LONGEST_NAME for m in {*self.models, *self.record.charted}
        ):
            return short_names(self.record.models, _LONGEST_NAME + 1)
        return [f"Model {place + 1}" for place in np.argsort(self.record.standing)]

    @property
    def key(self) -> list[str]:
        names, full = self.names, self.full_names
        return [f"{names[m]}: {full[m]}" for m in self.models if names[m] != full[m]]

    @cached_property
    def unit(self) -> str:
        return shorten(self.record.unit or "", 20)

    @property
    def in_unit(self) -> str:
        """To follow an axis's title."""
        return f" ({self.unit})" * bool(self.unit)

    @property
    def rows(self) -> str:
        """What a share is a share of."""
        return "weight" if self.record.roles.weight else "rows"

    @property
    def size(self) -> str:
        """What bins have equal amounts of."""
        return "weight" if self.record.roles.weight else "size"

    @property
    def positive(self) -> str:
        """The second of two classes."""
        assert self.record.classes is not None
        return shorten(repr(self.record.classes.labels[1]), 16)

    def line(self, model: int) -> dict[str, Any]:
        """Keywords for `plot` that draw a model's curve."""
        return {**look(model), "label": self.names[model]}

    def dots(self, model: int) -> dict[str, Any]:
        return {**self.line(model), "linestyle": "none"}

    def title(self, metric: Metric) -> str:
        return tables.title(metric, self.unit)

    @property
    def legend_height(self) -> float:
        return 0.1 + 0.18 * math.ceil(len(self.models) / self._legend_columns)

    @property
    def _legend_columns(self) -> int:
        spans = [span(self.names[model]) + 6 for model in self.models]
        for lines in range(1, len(spans)):
            columns = math.ceil(len(spans) / lines)
            if sum(column.max() for column in np.array_split(spans, columns)) <= 48:
                return columns
        return 1

    def add_legend(self, figure: FigureBase, *, lines: bool, more: Sequence[Line2D] = ()) -> None:
        handles = [Line2D([], [], **(self.line if lines else self.dots)(m)) for m in self.models]
        names = [*(self.names[model] for model in self.models), *(own.get_label() for own in more)]
        legend = figure.legend(
            [*handles, *more],
            ["name"] * len(names),  # Matplotlib may skip a name with a leading underscore
            loc="outside lower center",
            ncols=self._legend_columns + (len(more) if sum(map(span, map(str, names))) < 30 else 0),
            handlelength=2.4 if lines else 1,
            handletextpad=0.4,
            columnspacing=1.1,
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(str(name))


@dataclass(frozen=True)
class Panels:
    """A square for each of some models."""

    shown: ChartModels
    models: Sequence[int]

    @property
    def across(self) -> int:
        return min(len(self.models), 2 if len(self.models) <= 4 else 3)

    @property
    def lines(self) -> int:
        return math.ceil(len(self.models) / self.across)

    @property
    def room(self) -> float:
        """For the numbers on an axis, in letters."""
        return min(52 / self.across, 36)

    def height(self, shared: bool) -> float:
        side = min((WIDTH - 0.75) / self.across, 2.2)
        return 0.45 + self.lines * (side + (0.2 if shared else 0.1))

    def add_to(self, figure: FigureBase, shared: bool) -> Iterator[tuple[int, Axes]]:
        """With `shared` axes, only the outer panels have numbers."""
        across, places = self.across, figure.add_gridspec(self.lines, self.across)
        for at, model in enumerate(self.models):
            axes = figure.add_subplot(places[at])
            axes.set_title(wrap(self.shown.names[model], {1: 36, 2: 18, 3: 12}[across]))
            yield model, axes
            if shared:
                is_last = at + across >= len(self.models)
                axes.tick_params(labelleft=at % across == 0, labelbottom=is_last)
