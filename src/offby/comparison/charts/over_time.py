"""Loss over time, and how the lead between two models built up."""

import re

import numpy as np
from matplotlib.figure import FigureBase

from offby.comparison.charts.models import ChartModels
from offby.comparison.diagnosis.over_time import follow_losses
from offby.metrics.choosing import name_loss
from offby.render.charts.axes import format_axis, is_wide
from offby.render.charts.canvas import FAINT, HEIGHT, INK, Chart, is_drawable
from offby.render.charts.lettering import shorten, wrap
from offby.wording import percent

_MOST_PERIODS = 40
_STRETCHES = 10
_DATE = r"\d{4}-\d\d-\d\d"


def chart_over_time(shown: ChartModels) -> Chart | None:
    timeline = shown.subject.answer(follow_losses)
    metric, losses, points = (
        timeline.metric,
        timeline.losses[list(shown.models)],
        len(timeline.shares),
    )
    if points < 2 or not is_drawable(losses):
        return None
    firsts = np.unique(np.arange(_MOST_PERIODS) * points // _MOST_PERIODS)
    middles = (firsts + np.append(firsts[1:], points) - 1) / 2
    means = np.add.reduceat(losses, firsts, axis=1) / np.add.reduceat(timeline.shares, firsts)
    scores, names = metric.from_means(means), [shown.names[model] for model in shown.models]
    gains = losses[1] - losses[0] if len(losses) > 1 else None
    starts = timeline.starts
    is_long = len({own[:10] for own in starts}) > _STRETCHES and bool(re.match(_DATE, starts[0]))
    words = [own[:10] if is_long else shorten(own, 17) for own in starts]
    ticks = np.unique(
        np.linspace(0, points - 1, min(42 // (max(map(len, words)) + 3), 6)).round().astype(int)
    )

    def draw(figure: FigureBase) -> None:
        top, *others = figure.subplots(1 + (gains is not None), 1, sharex=True, squeeze=False)[:, 0]
        for place, (model, line) in enumerate(zip(shown.models, scores, strict=True), 1):
            mark = [place * len(line) // (len(scores) + 1)]
            top.plot(middles, line, **shown.line(model), markevery=mark)
        top.set(
            ylabel=wrap(shorten(metric.label, 24), 14),
            yscale="log" if is_wide(scores) else "linear",
        )
        format_axis(top, "y", percent=metric.unit == "percent", room=24)
        for axes in others:
            assert gains is not None
            axes.axhline(0, color=FAINT, linewidth=1)
            axes.plot(np.cumsum(gains), color=INK, label="running lead")
            axes.set_title(
                f"Running lead of {names[0]}"
                + f" over {names[1]}" * (len(names) > 2 and len(names[0] + names[1]) < 20)
            )
            axes.set_ylabel(wrap(shorten(name_loss(metric).capitalize(), 24), 14))
            format_axis(axes, "y", percent=metric.unit == "percent", room=24)
        last = [top, *others][-1]
        last.set_xticks(ticks, [words[at] for at in ticks])
        last.get_xticklabels()[-1].set_horizontalalignment("right")
        last.get_xticklabels()[0].set_horizontalalignment("left")
        last.set_xlabel("" if re.match(_DATE, starts[0]) else shorten(timeline.axis, 40))
        shown.add_legend(figure, lines=True)

    full = [shown.full_names[model] for model in shown.models]
    worst = int(metric.badness(scores[0]).argmax())
    description = (
        f"{full[0]} does worst around {starts[int(middles[worst])]}, with {metric.label} "
        f"{metric.write(scores[0, worst])}."
    )
    if gains is not None and gains.sum() > 0:
        width = -(-points // _STRETCHES)
        stretches = np.convolve(gains, np.ones(width), "valid")
        at = int(stretches.argmax())
        when = (
            f"in {starts[at]}" if width == 1 else f"from {starts[at]} to {starts[at + width - 1]}"
        )
        share = stretches[at] / gains.sum()
        amount = percent(share, 2) if share < 1 else "all"
        description += f" It gains {amount} of its lead over {full[1]} {when}."
    caption = f"{metric.direction.capitalize()} is best."
    if gains is not None:
        caption += (
            f" Below, the lead over {full[1]} is added up from the start: a steady climb is a "
            "lasting lead, and one step is a lead from one period."
        )
    return Chart(
        f"{metric.label} over time",
        caption,
        description,
        HEIGHT + 0.5 * (gains is not None) + shown.legend_height,
        draw,
    )
