"""Curves over all thresholds: Lorenz, ROC and the Murphy diagram."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import FigureBase

from offby.batch import Floats
from offby.comparison.charts.models import ChartModels
from offby.comparison.diagnosis.murphy import describe_crossings, trace_curves
from offby.comparison.diagnosis.profiles import Profile, profile_classes, profile_models
from offby.errors import InputError
from offby.render.charts.axes import format_axis, spread_out
from offby.render.charts.canvas import FAINT, HEIGHT, Chart, is_drawable
from offby.wording import listed, number, percent

Curve = tuple[Floats, Floats]


def _chart_shares(
    shown: ChartModels,
    curves: dict[int, Curve],
    titles: tuple[str, str],
    title: str,
    caption: str,
    description: str,
) -> Chart:
    """Curves from 0% to 100% on both axes. `titles` are those of the axes."""

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1)
        for place, (model, (across, up)) in enumerate(curves.items(), 1):
            mark = int(np.searchsorted(across + up, 2 * place / (len(curves) + 1)))
            axes.plot(across, up, **shown.line(model), markevery=[min(mark, len(up) - 1)])
        axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=titles[0], ylabel=titles[1])
        format_axis(axes, "x", percent=True)
        format_axis(axes, "y", percent=True)
        shown.add_legend(figure, lines=True)

    return Chart(title, caption, description, HEIGHT + 0.2 + shown.legend_height, draw)


def chart_lorenz(shown: ChartModels) -> Chart | None:
    classes = shown.record.classes
    if classes and len(classes.labels) > 2:
        raise InputError("A Lorenz curve is for numbers or two classes.")
    profiles = shown.subject.answer(profile_models)
    total = profiles[0].outcome_below[-1]
    if not (shown.subject.overview.testing.extremes.is_never_negative and 0 < total < np.inf):
        return None
    curves = {
        m: (profiles[m].weight_below, profiles[m].outcome_below / total) for m in shown.models
    }
    top = [
        f"{percent(1 - np.interp(0.8, *own))} for {shown.full_names[m]}"
        for m, own in curves.items()
    ]
    return _chart_shares(
        shown,
        curves,
        (f"Share of {shown.rows}, lowest predictions first", "Share of the actual total"),
        "Lorenz curve",
        "The further a curve sags below the diagonal, the better the model puts the rows in order. "
        "It says nothing about the level of the predictions.",
        f"The fifth with the highest predictions holds {listed(top, 12)} of the actual total.",
    )


def _roc_of(profile: Profile) -> Curve | None:
    hits = profile.outcome_below
    misses = profile.weight_below - hits
    if not (hits[-1] > 0 and misses[-1] > 1e-12):
        return None
    return np.maximum.accumulate(1 - misses[::-1] / misses[-1]), 1 - hits[::-1] / hits[-1]


def _mean_roc(profiles: list[Profile]) -> Curve | None:
    if len(curves := list(filter(None, map(_roc_of, profiles)))) < 2:
        return next(iter(curves), None)
    across = np.linspace(0, 1, 200) ** 2
    return np.append(0, across), np.append(0, np.mean([np.interp(across, *c) for c in curves], 0))


def chart_roc(shown: ChartModels) -> Chart | None:
    if (classes := shown.record.classes) is None:
        return None
    each = 1 if len(classes.labels) == 2 else len(classes.labels)
    profiles = shown.subject.answer(profile_models if each == 1 else profile_classes)
    found = {m: _mean_roc(profiles[m * each : (m + 1) * each]) for m in shown.models}
    if not (curves := {model: own for model, own in found.items() if own}):
        return None
    hits = [
        f"{percent(np.interp(0.1, *own))} for {shown.full_names[m]}" for m, own in curves.items()
    ]
    what = shown.positive if each == 1 else "a class"
    return _chart_shares(
        shown,
        curves,
        ("False alarms: share of the other rows", f"Share of {what} found"),
        "ROC curve",
        "The receiver operating characteristic (ROC) has a point for each threshold. "
        "The nearer the top left, the better a model puts the rows "
        "in order; the area under the curve (AUC) sums that up."
        + " Curves are the mean of each class against the rest."
        * (each > 1),
        f"At 10% false alarms, the share found is {listed(hits, 12)}.",
    )


def chart_murphy(shown: ChartModels) -> Chart | None:
    curves = shown.subject.answer(trace_curves, tuple(shown.models))
    thresholds, scores, several = curves.thresholds, curves.scores, len(shown.models) > 1
    if len(thresholds) < 2 or not is_drawable(thresholds, scores):
        return None
    is_share = shown.record.classes is not None

    def draw(figure: FigureBase) -> None:
        panels = figure.subplots(1 + several, 1, sharex=True, squeeze=False)[:, 0]
        spread_out(panels[0], [1] if is_share else thresholds)
        for axes, lines in zip(panels, (scores, scores - scores[0]), strict=False):
            for place, (model, line) in enumerate(zip(shown.models, lines, strict=True), 1):
                mark = [place * len(line) // (len(lines) + 1)]
                axes.plot(thresholds, line, **shown.line(model), markevery=mark)
            format_axis(axes, "y", room=24 if several else 50)
        panels[0].set_ylabel("Mean loss")
        if several:
            panels[1].set_ylabel("Difference")
            panels[1].set_title(f"Minus {shown.names[shown.models[0]]}")
        panels[-1].set_xlabel(f"Threshold{shown.in_unit * (not is_share)}")
        format_axis(panels[-1], "x", percent=is_share)
        shown.add_legend(figure, lines=True)

    peak = number(thresholds[scores[0].argmax()], 3)
    description = f"{shown.full_names[shown.models[0]]} loses most at a threshold of {peak}."
    if several:
        first, second = (shown.full_names[model] for model in shown.models[:2])
        description = describe_crossings(replace(curves, scores=scores[:2]), (first, second))
    return Chart(
        "Murphy diagram",
        "The loss of someone who acts whenever the prediction is above a threshold. Lower is "
        "better." + f" {description}" * several,
        description,
        HEIGHT + 0.5 * several + shown.legend_height,
        draw,
    )
