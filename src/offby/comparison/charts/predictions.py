"""Predicted against actual: a panel for each model."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba
from matplotlib.figure import FigureBase

from offby.comparison.charts.binning import Bins, bin_rows
from offby.comparison.charts.bins import Grid, ModelBins
from offby.comparison.charts.models import ChartModels, Panels, look
from offby.engine.scaling import power_of_two_below
from offby.render.charts.axes import format_axis, pad_range
from offby.render.charts.canvas import FAINT, FARTHEST, INK, Chart
from offby.wording import count, number

_MOST_VECTOR_POINTS = 1000  # more than this become an image, to keep the report small
_FEWEST_ROWS_FOR_LOGARITHMS = 30


@dataclass(frozen=True)
class _Frame:
    """What both axes of a panel span."""

    low: float
    high: float
    near_zero: float | None  # on logarithmic axes, smaller sizes share one band around 0

    def apply(self, axes: Axes) -> None:
        limits = pad_range(self.low, self.high)
        if self.near_zero is not None:
            axes.set_xscale("symlog", linthresh=self.near_zero, linscale=0.12)
            axes.set_yscale("symlog", linthresh=self.near_zero, linscale=0.12)
            scale = axes.xaxis.get_transform()
            ends = scale.transform(np.array([self.low, self.high]))
            limits = tuple(scale.inverted().transform(np.array(pad_range(*ends))))
        axes.set(xlim=limits, ylim=limits, box_aspect=1)
        axes.plot(limits, limits, color=FAINT, linewidth=0.8)


def chart_predictions(shown: ChartModels) -> Chart | None:
    bins = shown.subject.answer(bin_rows)
    record, scales = shown.record, [binned.even.scale for binned in bins.models]
    models = [m for m in shown.models if max(-scales[m].low, scales[m].high) < FARTHEST]
    if not models:
        return None
    panels = Panels(shown, models)
    frames = _choose_frames([bins.models[model] for model in models], record.rows.used)
    shared = len(set(frames)) == 1

    def draw(figure: FigureBase) -> None:
        for (model, axes), frame in zip(panels.add_to(figure, shared), frames, strict=True):
            frame.apply(axes)
            _draw_rows(axes, shown, bins, model, frame)
            format_axis(axes, "x", room=panels.room)
            format_axis(axes, "y", room=panels.room)
        figure.supxlabel(f"Actual{shown.in_unit}")
        figure.supylabel(f"Predicted{shown.in_unit}")

    worst = len(record.worst_rows[models[0]])
    caption = "Below the line a model predicts too low. " + (
        "Each point is a row."
        if bins.rows is not None
        else f"Stronger colour means more {shown.rows}, on a logarithmic scale; rings are each "
        f"model's {worst} worst rows."
    )
    if any(frame.near_zero for frame in frames):
        caption += " The axes are logarithmic away from 0."
    if len(shown.models) < len(record.models):
        caption += f" These are {len(shown.models)} of the {len(record.models):,} models."
    worst_misses = (
        f"{shown.full_names[model]} at worst predicts "
        f"{number(row.predicted)} for {number(row.actual)}."
        for model in models
        for row in record.worst_rows[model][:1]
    )
    return Chart(
        "Predicted against actual",
        caption,
        " ".join([f"{count(record.rows.used, 'row')}.", *worst_misses]),
        panels.height(shared),
        draw,
    )


def _choose_frames(models: list[ModelBins], rows: int) -> list[_Frame]:
    """One frame for all, but for a model whose predictions lie far outside the others'."""
    halves = np.array([m.even.scale.high / 2 - m.even.scale.low / 2 for m in models])
    alike = halves / 5 <= min(halves[halves > 0], default=0)
    common = _fit_frame(list(compress(models, alike)), rows)
    return [common if ok else _fit_frame([m], rows) for m, ok in zip(models, alike, strict=True)]


def _fit_frame(models: list[ModelBins], rows: int) -> _Frame:
    low, high = min(m.even.scale.low for m in models), max(m.even.scale.high for m in models)
    grid = models[0].logarithmic
    values, weights = np.append(grid.actual, grid.predicted), np.tile(grid.weights, 2)
    start, end = np.quantile(values, [0.05, 0.95], weights=weights, method="inverted_cdf")
    # Even axes are easier to read, until a long tail leaves nine rows in ten in one corner.
    crowded = end / 2 - start / 2 < (high / 2 - low / 2) / 6 and high - low > max(-low, high) / 1.1
    sized = values != 0
    if rows < _FEWEST_ROWS_FOR_LOGARITHMS or not crowded or not sized.any():
        return _Frame(low, high, None)
    small = np.quantile(abs(values[sized]), 0.003, weights=weights[sized], method="inverted_cdf")
    return _Frame(low, high, power_of_two_below(small))  # an edge of the cells


def _draw_rows(axes: Axes, shown: ChartModels, bins: Bins, model: int, frame: _Frame) -> None:
    colour = look(model)["color"]
    # An image cannot follow the page into dark mode, where black would vanish.
    shade = "#707070" if colour == INK else colour
    if bins.rows is not None:
        rows = bins.rows.shape[1]
        many = rows * len(shown.models) > _MOST_VECTOR_POINTS
        size, alpha = (6, 0.9) if rows <= 30 else (3.5, 0.6) if rows <= 300 else (2.5, 0.5)
        points: dict[str, Any] = {"markersize": size, "alpha": alpha, "markeredgewidth": 0}
        actual, values = bins.rows[1], bins.rows[2 + model]
        axes.plot(actual, values, "o", color=shade, label="rows", rasterized=many, **points)
        return
    binned = bins.models[model]
    if binned.even.scale.low == binned.even.scale.high:  # its one cell has no width to speak of
        axes.plot(binned.even.actual, binned.even.predicted, "o", color=colour)
    _draw_density(axes, binned.logarithmic if frame.near_zero else binned.even, frame, shade)
    worst = np.array([(row.actual, row.predicted) for row in shown.record.worst_rows[model]])
    rings: dict[str, Any] = {"markersize": 3, "markerfacecolor": "none", "markeredgewidth": 0.6}
    axes.plot(*worst.reshape(-1, 2).T, "o", color=colour, label="worst rows", **rings)


def _draw_density(axes: Axes, grid: Grid, frame: _Frame, colour: str) -> None:
    edges = grid.scale.edges
    if frame.near_zero:
        band = [-frame.near_zero, frame.near_zero]
        edges = np.union1d(edges[abs(edges) >= frame.near_zero], band)
    elif len(edges) > 100:  # finer cells would hide the single values of a count or a constant
        edges = np.append(edges[:-1:2], edges[-1])
    weights = np.histogram2d(grid.predicted, grid.actual, [edges, edges], weights=grid.weights)[0]
    shares = np.ma.masked_equal(weights / weights.max(), 0)
    shades = LinearSegmentedColormap.from_list("", [to_rgba(colour, 0.2), to_rgba(colour)], 16)
    norm = LogNorm(min(shares.min(), 0.5), 1)
    axes.pcolormesh(edges, edges, shares, cmap=shades, norm=norm, rasterized=True)
