"""The charts of a comparison, by name."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from matplotlib.figure import Figure

from offby.batch import ROW_ORDER
from offby.comparison.charts import calibration, curves, forecasts, misses, predictions, scores
from offby.comparison.charts.agenda import prepare_charts
from offby.comparison.charts.models import ChartModels
from offby.comparison.charts.over_time import chart_over_time
from offby.comparison.diagnosis.subject import Subject
from offby.errors import InputError
from offby.render.charts.canvas import Chart, figure_of
from offby.wording import listed

_SMALL = "values below 1e300"


class _Entry(NamedTuple):
    make: Callable[[ChartModels], Chart | None]
    needs: str  # finishes "The chart needs", where it gives none
    numbers_only: bool = False  # predicted, on shared rows


_CHARTS = {
    "mae_rmse": _Entry(scores.chart_mae_rmse, "a model with an RMSE below 1e300", True),
    "tolerance": _Entry(misses.chart_tolerance, _SMALL, True),
    "differences": _Entry(scores.chart_differences, "two models with a score that can be tested"),
    "worst_rows": _Entry(misses.chart_worst_rows, "a model that misses some row", True),
    "predicted": _Entry(predictions.chart_predictions, _SMALL, True),
    "segments": _Entry(
        scores.chart_segments, "segments with a score on shared rows. Name their column with by="
    ),
    "horizon": _Entry(forecasts.chart_horizon, "segments that have an order, such as by='horizon'"),
    "coverage": _Entry(forecasts.chart_coverage, "quantiles that make an interval"),
    "calibration": _Entry(calibration.chart_calibration, _SMALL),
    "lift": _Entry(calibration.chart_lift, _SMALL),
    "double_lift": _Entry(calibration.chart_double_lift, f"two models, and {_SMALL}"),
    "lorenz": _Entry(curves.chart_lorenz, "actual values of at least 0, and some above"),
    "roc": _Entry(curves.chart_roc, "chances or scores of classes, and rows of more than one"),
    "murphy": _Entry(curves.chart_murphy, f"{_SMALL} that are not all the same"),
    "over_time": _Entry(chart_over_time, f"more than one time, and {_SMALL}"),
}


def _kinds(subject: Subject) -> list[str]:
    record = subject.record
    has_points = record.roles.kind == "number" and not record.is_pairwise
    return [kind for kind, own in _CHARTS.items() if has_points or not own.numbers_only]


def charts_of(shown: ChartModels, kinds: Iterable[str] = _CHARTS) -> dict[str, Chart]:
    """Those that suit the comparison and have something to show."""
    subject, charts = shown.subject, {}
    prepare_charts(subject)
    able = _kinds(subject)
    if subject.record.is_pairwise or subject.overview.time == ROW_ORDER:
        able.remove("over_time")
    for kind in (own for own in kinds if own in able):
        # Rows that have changed were refused above, but the copy of a result only says so now.
        with suppress(*[InputError] * (not _CHARTS[kind].numbers_only)):
            charts[kind] = _CHARTS[kind].make(shown)
    return {kind: chart for kind, chart in charts.items() if chart}


def figure(subject: Subject, kind: str | None, models: Sequence[int]) -> Figure:
    shown = ChartModels(subject, tuple(models) or subject.record.charted)
    if kind is None:
        if charts := charts_of(shown):
            return figure_of([replace(own, key=shown.key) for own in charts.values()])
        kind = "differences"
    if kind not in (kinds := _kinds(subject)):
        raise InputError(f"There is no chart {kind!r}. Choose {listed(kinds, 20, 'or')}.")
    if (chart := _CHARTS[kind].make(shown)) is None:
        raise InputError(f"The chart {kind!r} needs {_CHARTS[kind].needs}.")
    return figure_of([replace(chart, key=shown.key)])
