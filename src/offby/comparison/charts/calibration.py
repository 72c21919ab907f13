"""Charts of actual against predicted values in bins: calibration, lift and double lift."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from offby.batch import Floats
from offby.comparison.charts.models import ChartModels, Panels, look
from offby.comparison.diagnosis.calibration import BinMeans, calibrate_models, lift_pair
from offby.errors import InputError
from offby.render.charts.axes import format_axis, is_wide, pad_range
from offby.render.charts.canvas import FAINT, HEIGHT, INK, Chart, is_drawable
from offby.render.charts.lettering import wrap
from offby.wording import number, percent

_MOST_TICKS, _MOST_OVERLAID = 10, 4


def _bins_by_model(shown: ChartModels) -> dict[int, BinMeans]:
    bins = shown.subject.answer(calibrate_models)
    return {m: bins[m] for m in shown.models if is_drawable(bins[m].predicted, bins[m].actual)}


def _titles(shown: ChartModels) -> tuple[str, str]:
    """Of the predicted and of the actual means."""
    if (classes := shown.record.classes) is None:
        return f"Mean predicted{shown.in_unit}", f"Mean actual{shown.in_unit}"
    if len(classes.labels) > 2:
        return "Chance of the likeliest class", "Share that it was right"
    return f"Predicted chance of {shown.positive}", f"Share that was {shown.positive}"


def _write(shown: ChartModels, value: float) -> str:
    return percent(value) if shown.record.classes else number(value, 3)


def _bars(shown: ChartModels, bins: BinMeans) -> str:
    level = percent(shown.record.choices.level, 4)
    return f" Bars are {level} intervals for the actual values." * bool(np.isfinite(bins.low).any())


def chart_calibration(shown: ChartModels) -> Chart | None:
    if not (bins := _bins_by_model(shown)):
        return None
    is_share = shown.record.classes is not None

    def ends(models: Iterable[int]) -> Floats:
        parts = [(*bins[m].predicted, bins[m].actual, bins[m].low, bins[m].high) for m in models]
        values = np.concatenate([own for part in parts for own in part])
        return np.asarray(values[np.isfinite(values)])

    # One frame for all, unless a model lies far outside the others.
    spans = [np.ptp(ends([model])) for model in bins]
    shared, panels = bool(max(spans) <= 5 * np.median(spans)), Panels(shown, list(bins))
    is_overlaid = shared and len(bins) <= _MOST_OVERLAID

    def fill(axes: Axes, models: list[int], room: float) -> None:
        values = ends(bins if shared else models)
        limits = pad_range(values.min(), values.max())
        means = np.concatenate([np.append(bins[m].predicted, bins[m].actual) for m in models])
        if is_wide(means) and not is_share:
            axes.set(xscale="log", yscale="log")
            limits = values[values > 0].min() / 1.5, values.max() * 1.5
        axes.set(xlim=limits, ylim=limits)
        axes.plot(limits, limits, color=FAINT, linewidth=0.8)
        for model in models:
            own, size = bins[model], {"markersize": 0.75 * look(model)["markersize"]}
            axes.vlines(own.predicted[0], own.low, own.high, look(model)["color"], alpha=0.55, lw=1)
            axes.plot(own.predicted[0], own.actual, **shown.dots(model) | size)
        format_axis(axes, "x", percent=is_share, room=room)
        format_axis(axes, "y", percent=is_share, room=room)

    def draw(figure: FigureBase) -> None:
        across, up = _titles(shown)
        if is_overlaid:
            fill(figure.add_subplot(xlabel=across, ylabel=wrap(up, 28)), list(bins), 44)
            shown.add_legend(figure, lines=False)
            return
        for model, axes in panels.add_to(figure, shared):
            fill(axes, [model], panels.room)
        figure.supxlabel(across)
        figure.supylabel(up)

    def furthest(model: int) -> str:
        own = bins[model]
        at = np.abs(own.actual - own.predicted[0]).argmax()
        if _write(shown, own.actual[at]) == _write(shown, own.predicted[0, at]):
            return f"{shown.full_names[model]} matches the actual values in every bin."
        return (
            f"{shown.full_names[model]} is furthest off where it predicts "
            f"{_write(shown, own.predicted[0, at])} and the actual is "
            f"{_write(shown, own.actual[at])}."
        )

    return Chart(
        "Calibration",
        f"Rows are grouped by prediction, in bins of equal {shown.size}. A model whose predictions "
        "come true lies on the line; above it, it predicts too low."
        + _bars(shown, next(iter(bins.values()))),
        " ".join(map(furthest, bins)),
        HEIGHT + shown.legend_height if is_overlaid else panels.height(shared),
        draw,
    )


def chart_lift(shown: ChartModels) -> Chart | None:
    if not (bins := _bins_by_model(shown)):
        return None

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        for model, own in bins.items():
            middles = (np.cumsum(own.weight) - own.weight / 2) / own.weight.sum()
            axes.plot(middles, own.actual, **shown.line(model))
        axes.axhline(np.average(own.actual, weights=own.weight), color=FAINT, linewidth=1)
        _spread_if_wide(axes, [own.actual for own in bins.values()])
        axes.set(xlim=(0, 1), ylabel=wrap(_titles(shown)[1], 28))
        axes.set_xlabel(f"Share of {shown.rows}, lowest predictions first")
        format_axis(axes, "x", percent=True)
        format_axis(axes, "y", percent=shown.record.classes is not None)
        shown.add_legend(figure, lines=True)

    return Chart(
        "Lift",
        "What happened in each model's bins, from its lowest predictions to its highest. The "
        "steeper a curve, the better the model tells low from high. The flat line is the mean.",
        " ".join(
            f"{shown.full_names[model]}: the actual mean runs from "
            f"{_write(shown, own.actual[0])} in its lowest bin to "
            f"{_write(shown, own.actual[-1])} in its highest."
            for model, own in bins.items()
        ),
        HEIGHT + shown.legend_height,
        draw,
    )


def _spread_if_wide(axes: Axes, values: list[Floats]) -> None:
    if is_wide(np.concatenate(values)):
        axes.set_yscale("log")


def chart_double_lift(shown: ChartModels) -> Chart | None:
    if len(shown.models) < 2:
        return None
    if shown.record.classes and len(shown.record.classes.labels) > 2:
        raise InputError("A double lift chart is for numbers or two classes.")
    pair = ChartModels(shown.subject, shown.models[:2])
    bins, (first, second) = shown.subject.answer(lift_pair, *pair.models), pair.models
    if not is_drawable(bins.predicted, bins.actual):
        return None
    places, names = np.arange(len(bins.actual)), shown.names
    is_positive = (bins.predicted > 0).all()
    a, b = names[first], names[second]
    ordered_by = f"{a} ÷ {b}" if is_positive else f"Bin of {a} − {b}, relative to their size"
    ticks = places[:: -(-len(places) // _MOST_TICKS)]
    ratios = bins.predicted[0] / bins.predicted[1] if is_positive else places + 1
    words = [f"{r:.2f}" if is_positive and 0.1 <= r < 10 else number(r, 2) for r in ratios[ticks]]
    if sum(map(len, words)) > 3 * _MOST_TICKS:
        ticks, words = ticks[::2], words[::2]

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        axes.vlines(places, bins.low, bins.high, FAINT, linewidth=1.2)
        (actual,) = axes.plot(places, bins.actual, "o", color=INK, markersize=4, label="Actual")
        for model, predicted in zip(pair.models, bins.predicted, strict=True):
            axes.plot(places, predicted, **shown.line(model))
        _spread_if_wide(axes, [bins.actual, *bins.predicted])
        axes.set_xticks(ticks, words)
        axes.set_xlabel(wrap(ordered_by, 40))
        axes.set_ylabel(wrap(_titles(shown)[1].replace(" actual", ""), 28))
        format_axis(axes, "y", percent=shown.record.classes is not None)
        pair.add_legend(figure, lines=True, more=[actual])

    def end(at: int) -> str:
        values = [_write(shown, own[at]) for own in (bins.actual, *bins.predicted)]
        return f"the actual is {values[0]}, against {values[1]} and {values[2]}"

    return Chart(
        "Double lift",
        f"Rows are grouped by the {'ratio' if is_positive else 'relative difference'} of the two "
        f"predictions, in bins of equal {shown.size}. The models differ most at the two ends, "
        "and the one nearer the actual values there is the better." + _bars(shown, bins),
        f"Where {shown.full_names[first]} is lowest against {shown.full_names[second]}, {end(0)}. "
        f"Where it is highest, {end(-1)}.",
        HEIGHT + pair.legend_height + 0.18,
        draw,
    )
