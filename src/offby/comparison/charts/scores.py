"""Charts of the scores: MAE against RMSE, the differences, and the segments."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from offby.batch import Floats
from offby.comparison.charts.models import ChartModels, look
from offby.comparison.views import tables
from offby.comparison.views.verdicts import sharing_a_test
from offby.metrics.metric import Metric
from offby.render.charts.axes import (
    crowded_below,
    format_axis,
    is_wide,
    name_rows,
    pad_range,
    spread_out,
)
from offby.render.charts.canvas import FAINT, FARTHEST, HEIGHT, INK, Chart
from offby.render.charts.lettering import short_names, shorten, wrap
from offby.wording import count, label, listed, number, percent

_MOST_METRICS = 3
_MOST_SEGMENTS_NAMED = 24
_CURVE_POINTS = 200


def chart_mae_rmse(shown: ChartModels) -> Chart | None:
    points = {model: shown.record.mae_and_rmse[model] for model in shown.models}
    points = {model: point for model, point in points.items() if np.max(point) < FARTHEST}
    if not points:
        return None
    maes, rmses = np.array(list(points.values())).T

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        if is_wide(maes) or is_wide(rmses):
            axes.set(xscale="log", yscale="log")
            left, right, top = maes.min() / 2, maes.max() * 2, rmses.max() * 2
        else:
            # Zooming in any further would blow a trifling gap in MAE up to the whole width.
            slack = (rmses.max() - maes.min()) / 20
            left, right = pad_range(maes.min() - slack, maes.max() + slack, 0.2)
            left = max(left, 0)
            top = pad_range(left, max(rmses.max(), right), 0.1)[1]
        axes.set(xlim=(left, right), ylim=(left, top))
        _draw_equality(axes)
        for model, (mae, rmse) in points.items():
            size = {"markersize": 1.4 * look(model)["markersize"]}
            axes.plot(mae, rmse, **shown.dots(model) | size, clip_on=False)
        axes.set(xlabel=f"MAE{shown.in_unit}", ylabel=f"RMSE{shown.in_unit}")
        format_axis(axes, "x")
        format_axis(axes, "y")
        shown.add_legend(figure, lines=False)

    return Chart(
        "MAE against RMSE",
        "Lower left is better. A model on the line misses every row by the same amount; the "
        "higher above it, the more of its error comes from a few large misses.",
        " ".join(
            f"{shown.full_names[model]}: MAE {number(mae)}, RMSE {number(rmse)}."
            for model, (mae, rmse) in points.items()
        ),
        HEIGHT + shown.legend_height,
        draw,
    )


def _draw_equality(axes: Axes) -> None:
    ends = axes.get_xlim()
    axes.fill_between(ends, ends[0], ends, color=FAINT, alpha=0.15, linewidth=0)
    axes.plot(ends, ends, color=FAINT, linewidth=1, label="RMSE = MAE")
    low, high, top = axes.yaxis.get_transform().transform(np.array([*ends, axes.get_ylim()[1]]))
    rise = (high - low) / (top - low)
    # No model can lie below the line, so that is the place for its name, if there is room.
    axes.text(
        0.98,
        0.98 * rise + (-0.025 if rise > 0.1 else 0.01),
        "RMSE = MAE",
        transform=axes.transAxes,
        rotation=np.degrees(np.arctan(rise)),
        transform_rotates_text=True,
        rotation_mode="anchor",
        ha="right",
        va="top" if rise > 0.1 else "bottom",
        size=8.5,
    )


def chart_lead(shown: ChartModels) -> Chart | None:
    """How far each model is behind the leader on the main metric."""
    metric = shown.record.main_metric
    if not isinstance(metric.best, str):
        return None
    leader = tables.leader_on(shown.record, metric)
    chart = _chart_gaps(shown, [(metric, leader)], HEIGHT + 0.1)
    return chart and replace(chart, title="Is the lead real?")


def chart_differences(shown: ChartModels) -> Chart | None:
    record = shown.record
    metrics = [metric for metric, *_ in sharing_a_test(record)]
    wanted = [(metric, tables.references(record, metric)[0]) for metric in metrics][:_MOST_METRICS]
    if metrics and len(record.models) > 2:
        wanted.insert(1, (metrics[0], tables.leader_on(record, metrics[0])))
    return _chart_gaps(shown, list(dict.fromkeys(wanted)), 0)


def _chart_gaps(shown: ChartModels, wanted: list[tuple[Metric, int]], least: float) -> Chart | None:
    """A panel for each metric and the model that the others are set against."""
    record = shown.record
    panels = [(*own, gaps) for own in wanted if (gaps := _find_gaps(shown, *own))]
    if not panels:
        return None
    heights = [0.15 + 0.21 * len(gaps) for *_, gaps in panels]

    def draw(figure: FigureBase) -> None:
        places = figure.add_gridspec(len(panels), 1, height_ratios=heights, hspace=0.08)
        for panel, (metric, reference, gaps) in enumerate(panels):
            axes = figure.add_subplot(places[panel])
            spread_out(axes, _reaches(gaps))
            axes.axvline(0, color=INK, linewidth=0.8)
            for row, (model, (gap, low, high)) in enumerate(gaps.items()):
                axes.plot([low, high], [row, row], color=look(model)["color"], linewidth=2)
                axes.plot(gap, row, **shown.dots(model))
            name_rows(axes, [wrap(shown.names[model], 16) for model in gaps])
            worse = "Right" if metric.best == "lowest" else "Left"
            title = f"{worse} of 0 is worse than {shown.names[reference]}"
            axes.set_title(wrap(title, 40), loc="right")
            axes.set_xlabel(
                wrap(f"Difference in {shown.title(metric)}", 40),
                loc="right",
            )
            format_axis(axes, "x", percent=metric.unit == "percent", room=34)

    def describe(metric: Metric, reference: int, model: int, gap: list[float]) -> str:
        ends = f" (interval {tables.interval(metric, *gap[1:])})" * bool(np.isfinite(gap).all())
        return (
            f"{metric.label} of {shown.full_names[model]} minus that of "
            f"{shown.full_names[reference]} is {metric.write(gap[0])}{ends}."
        )

    bounded = any(np.isfinite(low) for *_, gaps in panels for _, low, _ in gaps.values())
    return Chart(
        f"Differences from the {'leader' if record.choices.baseline is None else 'baseline'}",
        f"A bar is the range that the true difference likely lies in "
        f"({percent(record.choices.level, 4)} confidence). One that crosses 0 could be chance."
        + " The answer also allows for the number of pairs." * (len(record.pairs) > 1)
        + " The axis is logarithmic away from 0."
        * any(crowded_below(_reaches(g)) for *_, g in panels)
        if bounded
        else "There are no intervals, so this does not show whether a difference is real.",
        " ".join(describe(metric, to, *gap) for metric, to, gaps in panels for gap in gaps.items()),
        max(sum(heights) + 0.85 * len(panels), least),
        draw,
    )


def _reaches(gaps: dict[int, list[float]]) -> Floats:
    return np.asarray(np.nanmax(np.abs(list(gaps.values())), axis=1))


def _find_gaps(shown: ChartModels, metric: Metric, reference: int) -> dict[int, list[float]]:
    """Each model's difference from the reference, and the ends of its interval."""
    others = [model for model in shown.models if model != reference]
    gaps = {m: tables.orient_pair(shown.record, metric, m, reference)[:3] for m in others}
    return {model: gap for model, gap in gaps.items() if abs(gap[0]) < FARTHEST}


def chart_segments(shown: ChartModels) -> Chart | None:
    level, summary = shown.record.segments, shown.record.segment_summary
    if level is None or summary is None or shown.record.is_pairwise:
        return None
    metric, total = summary.metric, len(level.counts)
    values = level.scores[metric.name].values[list(shown.models)]
    values = np.where(abs(values) < FARTHEST, values, np.nan)
    if np.isnan(values).all():
        return None
    named = total <= _MOST_SEGMENTS_NAMED
    by = shorten(", ".join(shown.record.roles.by), 24)
    names = [", ".join(map(label, group.values())) for group in (level.groups if named else ())]
    names = [wrap(name, 22) for name in short_names(names, 80)]

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        spread_out(axes, values)
        if named:
            _draw_each_segment(axes, shown, values)
            name_rows(axes, names)
        else:
            _draw_sorted_segments(axes, shown, values)
        axes.set(xlabel=shown.title(metric), ylabel=by if named else "Segments at or below")
        format_axis(axes, "x", percent=metric.unit == "percent", room=34)
        shown.add_legend(figure, lines=not named)

    wins = [f"{shown.full_names[m]} in {summary.wins[metric.name][m]:,}" for m in shown.models]
    row_height = min(0.2 + 0.025 * len(shown.models), 5.5 / total)
    row_height = max(row_height, 0.15 * max((name.count("\n") + 1 for name in names), default=0))
    return Chart(
        f"{metric.label} by segment",
        f"Each model's score for each {by}; {metric.direction} is best."
        if named
        else f"Each model's scores in the {total:,} segments, sorted; "
        f"{metric.direction} is best. Every segment counts once, whatever its size.",
        f"Of {count(total, 'segment')}, first place goes to {listed(wins, 12)}.",
        (0.8 + row_height * total if named else HEIGHT) + shown.legend_height,
        draw,
    )


def _draw_each_segment(axes: Axes, shown: ChartModels, values: Floats) -> None:
    rows = np.arange(values.shape[1])
    # Equal scores would hide each other on one line.
    offsets = np.linspace(-0.4, 0.4, len(values) + 2)[1:-1]
    for model, scores, offset in zip(shown.models, values, offsets, strict=True):
        axes.plot(scores, rows + offset, **shown.dots(model))
    axes.grid(False, axis="y")
    for row in rows[::2].tolist():
        axes.axhspan(row - 0.5, row + 0.5, color=FAINT, alpha=0.1, linewidth=0)


def _draw_sorted_segments(axes: Axes, shown: ChartModels, values: Floats) -> None:
    for model, scores in zip(shown.models, values, strict=True):
        ordered = np.sort(scores[np.isfinite(scores)])
        places = np.linspace(0, len(ordered) - 1, min(len(ordered), _CURVE_POINTS)).astype(int)
        shares = (places + 1) / len(scores)
        marks = [-1] if len(places) else None
        axes.plot(ordered[places], shares, **shown.line(model), markevery=marks)
    axes.set_ylim(0, 1.04)
    format_axis(axes, "y", percent=True)
