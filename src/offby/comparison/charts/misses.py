"""Charts of how the misses are spread: over tolerances, and over the worst rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from offby.comparison.charts.binning import bin_rows
from offby.comparison.charts.bins import ErrorSizes
from offby.comparison.charts.models import ChartModels
from offby.metrics.choosing import name_loss
from offby.render.charts.axes import format_axis
from offby.render.charts.canvas import FAINT, FARTHEST, HEIGHT, Chart
from offby.render.charts.lettering import wrap
from offby.wording import count, number, percent

_FEWEST_ROWS_FOR_A_TAIL = 200
_BULK = 0.95


def chart_tolerance(shown: ChartModels) -> Chart:
    bins = shown.subject.answer(bin_rows)
    misses = {model: bins.misses(model) for model in shown.models}
    largest = min(max(sizes.up_to[-1] for sizes in misses.values()), FARTHEST)
    bulks = sorted(filter(None, (sizes.size_at(_BULK) for sizes in misses.values()))) or [0.0]
    # A model on the wrong scale must not squeeze the others against the axis.
    bulk = min(bulks[-1], 4 * bulks[(len(bulks) - 1) // 2], largest) or largest / 100
    split = shown.record.rows.used >= _FEWEST_ROWS_FOR_A_TAIL and largest > 1.5 * bulk

    def draw(figure: FigureBase) -> None:
        body, *tails = figure.subplots(1, 1 + split, squeeze=False)[0]
        _draw_curves(body, shown, misses, 0, bulk if split else 1.04 * largest or 1)
        body.set(ylim=(-0.01, 1.02), ylabel="Share missed by more")
        for tail in tails:
            body.set_title("Most rows")
            tail.set_title("Largest misses")
            tail.set(xscale="log" if largest > 10 * bulk else "linear", yscale="log")
            _draw_curves(tail, shown, misses, bulk / 2, 1.1 * largest)
            shares = [sizes.weights[-1] / sizes.weights.sum() for sizes in misses.values()]
            tail.set_ylim(min(max(min(shares), 1e-15) / 2, 0.01), 1)
        for axes in (body, *tails):
            axes.set_xlabel(wrap(f"Tolerance{shown.in_unit}", 18 if split else 40))
            format_axis(axes, "x", room=22 if split else 50)
            format_axis(axes, "y", percent=True)
        shown.add_legend(figure, lines=True)

    return Chart(
        "Rows missed by more than a tolerance",
        "Lower is better. Where curves cross, the better model depends on the size of miss that "
        "matters: MAE is the area under a curve, and RMSE gives its right end more weight.",
        " ".join(
            f"{shown.full_names[model]} has half of the {shown.rows} within "
            f"{number(sizes.size_at(0.5), 2)} and all within {number(sizes.up_to[-1], 2)}."
            for model, sizes in misses.items()
        ),
        HEIGHT + shown.legend_height,
        draw,
    )


def _draw_curves(
    axes: Axes, shown: ChartModels, misses: dict[int, ErrorSizes], left: float, right: float
) -> None:
    axes.set_xlim(left, right)
    # One marker for each curve, each at a place of its own.
    spaced = np.linspace if axes.get_xscale() == "linear" else np.geomspace
    places = spaced(left, right, 3 * len(misses) // 2 + 2)[1:]
    for place, model in zip(places, misses, strict=False):
        sizes, shares = misses[model].exceeding()
        if not sizes.any():  # it misses no row
            sizes, shares = np.array([left, right]), np.zeros(2)
        first, last = np.searchsorted(sizes, [left, right])
        seen = slice(max(first - 1, 0), last + 1)
        sizes, shares = np.minimum(sizes[seen], FARTHEST), shares[seen]
        marks = [min(int(np.searchsorted(sizes, place)), max(len(sizes) - 2, 0))]
        axes.plot(sizes, shares, **shown.line(model), markevery=marks)


def chart_worst_rows(shown: ChartModels) -> Chart | None:
    record, loss = shown.record, name_loss(shown.record.worst_metric)
    held = {
        model: np.cumsum([row.share_of_loss for row in record.worst_rows[model]])
        for model in shown.models
    }
    held = {model: shares for model, shares in held.items() if len(shares) and shares[-1] > 0}
    if not held:
        return None
    most = max(min(record.rows.used, 100), *map(len, held.values()))
    # The list of worst rows ends early where the other rows are exact hits.
    held = {
        model: np.pad(shares, (0, most - len(shares)), "edge") for model, shares in held.items()
    }

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        rows = np.arange(1, most + 1)
        axes.plot(rows, rows / record.rows.used, color=FAINT, linewidth=1, linestyle=":")
        for model, shares in held.items():
            marks = [row for row in (0, 9, 99) if row < most] if most > 10 else None
            axes.plot(rows, shares, **shown.line(model), markevery=marks)
        axes.set_xscale("log" if most > 10 else "linear")
        axes.set_ylim(bottom=0)
        axes.set(xlabel="Number of worst rows", ylabel=wrap(f"Share of the {loss}", 28))
        format_axis(axes, "x")
        format_axis(axes, "y", percent=True)
        if most <= 10:
            axes.set_xticks(rows)
        shown.add_legend(figure, lines=True)

    return Chart(
        f"{loss[0].upper()}{loss[1:]} held by the worst rows",
        f"Of {count(record.rows.used, 'row')}. The higher a curve, the more the score rests on a "
        "few rows. The dotted line is what rows with equal shares would hold.",
        " ".join(
            f"{shown.full_names[model]}: the worst row holds {percent(shares[0])}, the worst "
            f"{len(shares)} hold {percent(shares[-1])}."
            for model, shares in held.items()
        ),
        HEIGHT + shown.legend_height,
        draw,
    )
