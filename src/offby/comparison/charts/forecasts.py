"""The charts of forecasts: a score along the horizon, and coverage against its level."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import FigureBase

from offby.comparison.charts.models import ChartModels
from offby.metrics.quantiles import intervals_of
from offby.render.charts.axes import format_axis
from offby.render.charts.canvas import FAINT, FARTHEST, HEIGHT, Chart
from offby.render.charts.lettering import shorten
from offby.wording import label, listed, percent

_MOST_TICKS, _MOST_MARKERS = 12, 30


def chart_horizon(shown: ChartModels) -> Chart | None:
    level, summary = shown.record.segments, shown.record.segment_summary
    if level is None or summary is None or not shown.record.has_ordered_segments:
        return None
    metric, (by,) = summary.metric, shown.record.roles.by
    scores = level.scores[metric.name]
    if scores.pairwise:  # scores on different rows would mislead
        metric = replace(
            metric, label=f"Relative skill on {metric.label}", unit="none", best="lowest"
        )
    values = (scores.pairwise.relative_skill if scores.pairwise else scores.values)[
        list(shown.models)
    ]
    values = np.where(abs(values) < FARTHEST, values, np.nan)
    if np.isnan(values).all():
        return None
    names = [shorten(label(group[by]), 10) for group in level.groups]
    most = _MOST_TICKS if max(map(len, names)) < 4 else _MOST_TICKS // 4
    ticks = range(0, len(names), -(-len(names) // most))

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        for model, curve in zip(shown.models, values, strict=True):
            axes.plot(curve, **shown.line(model), markevery=len(names) // _MOST_MARKERS + 1)
        axes.set_xticks(ticks, [names[at] for at in ticks])
        axes.set(xlabel=shorten(by, 24), ylabel=shown.title(metric))
        format_axis(axes, "y", percent=metric.unit == "percent")
        shown.add_legend(figure, lines=True)

    ends = [
        f"{shown.full_names[model]} from {metric.write(own[0])} to {metric.write(own[-1])}"
        for model, own in zip(shown.models, values, strict=True)
    ]
    return Chart(
        f"{metric.label} by {shorten(by, 24)}",
        f"Scores from the first {shorten(by, 24)} to the last; {metric.direction} is best.",
        f"{metric.label} runs for {listed(ends, 12)}.",
        HEIGHT + shown.legend_height,
        draw,
    )


def chart_coverage(shown: ChartModels) -> Chart | None:
    nominal, coverage = np.array(intervals_of(shown.record.quantiles)) / 100, shown.record.coverage
    if coverage is None or not len(nominal):
        return None
    held = coverage[list(shown.models)]
    least = max(min(nominal.min(), held.min()) - 0.05, 0)

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1)
        for model, shares in zip(shown.models, held, strict=True):
            axes.plot(nominal, shares, **shown.line(model))
        axes.set(xlim=(least, 1.01), ylim=(least, 1.01))
        axes.set(xlabel="The interval's level", ylabel=f"Share of {shown.rows} inside it")
        format_axis(axes, "x", percent=True)
        format_axis(axes, "y", percent=True)
        shown.add_legend(figure, lines=True)

    widest = [
        f"{percent(own[0])} for {shown.full_names[m]}"
        for m, own in zip(shown.models, held, strict=True)
    ]
    return Chart(
        "Coverage against its level",
        "Intervals below the diagonal are too narrow, and those above it too wide.",
        f"The {percent(nominal[0])} interval holds {listed(widest, 12)}.",
        HEIGHT + shown.legend_height,
        draw,
    )
