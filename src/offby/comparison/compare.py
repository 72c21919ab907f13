"""Compare models on the same observations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Never

from offby.comparison.diagnosis.subject import Subject
from offby.comparison.kinds import Wanted
from offby.comparison.pairwise.running import run_pairwise
from offby.comparison.passes import plan_comparison, run_comparison
from offby.comparison.result import Comparison
from offby.engine.classes.settling import class_options
from offby.errors import InputError
from offby.files.table import FileOptions
from offby.inference.options import TestOptions
from offby.inputs.observed import split_observed
from offby.inputs.request import Request, either, is_off, names_in
from offby.metrics.choosing import MetricChoice, resolve_metrics
from offby.render.output import Inputs

Data = Any  # an array, a frame of any common library, or a path
Models = Any  # one array, column names, or a dict of either or of tables
Columns = Any  # one or more column names or, beside data in memory, arrays

_MOST_BINS = 1000


def compare(
    data: Data,
    models: Models = None,
    *stray: Never,
    actual: str | Data = None,
    metrics: MetricChoice | None = None,
    kind: Literal["number", "quantile", "label", "probability"] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    labels: Sequence[Any] | None = None,
    quantiles: Sequence[float] | str | None = None,
    where: Mapping[str, Any] | None = None,
    id: Columns = None,
    long: tuple[str, str] | None = None,
    weight: Columns = None,
    sample_weight: Columns = None,
    by: Columns = None,
    average: Literal["rows", "groups"] = "rows",
    cluster: Columns = None,
    time: Columns = None,
    train: Data = None,
    season: int | None = None,
    baseline: str | None = None,
    interval: Literal["analytic", "bootstrap", "none"] = "analytic",
    level: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
    unit: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    charts: bool = False,
    missing: Literal["shared", "pairwise"] = "shared",
    scan: bool | Columns = None,
    bins: int = 10,
    details: bool = False,
) -> Comparison:
    """Score models on the rows that all of them have, and say which is better and why.

    Parameters
    ----------
    data : array, frame or path
        The actual values; or a table with the actual values and a column for each model.
    models : dict, array or names, optional
        Each model's predictions: arrays, column names, a column for each class, or tables to match
        on `id`. By default, every column of `data` that holds predictions.
    actual : str or table, optional
        The column of actual values, if it is not called `actual`, `y` or the like. Beside a long
        table, it may be another table that holds them.
    metrics : names or functions, optional
        Names from `offby metrics`, or your own losses of (actual, predicted).
    kind : "number", "quantile", "label" or "probability", optional
        What the models predict. Without it, the metrics decide, and then the data.
    positive : class, optional
        The class that one column of chances is for, and that F1 counts. The default is 1 or True.
    threshold : float, optional
        The chance from which the positive class is the label. By default the likeliest class is.
    labels : list, optional
        Every class, in the order of the columns of a 2-D array of chances.
    quantiles : list or str, optional
        The levels of a 2-D array's columns or of two bounds, or else the column of levels.
    where : dict, optional
        Keep only the rows where each column has this value, or one of these.
    id : columns or arrays, optional
        What identifies an observation. Rows of several tables are matched on it.
    long : (str, str), optional
        For one row per model and observation: the columns of model names and of predictions.
    weight, sample_weight : column or array, optional
        Two names for a weight of at least 0 for each row.
    by : columns or arrays, optional
        Also score and test each segment of these.
    average : "rows" or "groups"
        Pool all rows, or take the plain mean of the segments' scores.
    cluster : columns, arrays or False, optional
        The series or customer that rows share. It is guessed unless False.
    time : column, array or False, optional
        What puts the rows in time order. It is guessed unless False.
    train : array, frame or path, optional
        Each series' history, for MASE and RMSSE.
    season : int, optional
        Their naive forecast repeats the value from this many steps before. The default is 1.
    baseline : str, optional
        The model to set the others against.
    interval : "analytic", "bootstrap" or "none"
        How to find intervals and p-values.
    level : float
        The confidence level.
    resamples, seed : int
        Those of the bootstrap.
    unit : str, optional
        The unit of the values, such as "EUR/MWh", for titles.
    sheet : str or int, optional
        The sheet of a workbook.
    separator, decimal, encoding : str, optional
        Those of a text file, where they cannot be told from it.
    charts : bool
        Collect what the charts need now, and spare `to_html` further readings of the rows.
    missing : "shared" or "pairwise"
        Score the rows that all models have, or each pair on the rows that both have.
    scan : True, columns or arrays, optional
        Look in each of these columns, or in all unused ones, for segments where the leader loses.
    bins : int
        How many bins of equal weight the calibration table and the lift charts have.
    details : bool
        Print the differences, the reasons, the worst rows and the method too.

    Examples
    --------
    >>> result = compare([10, 12, 14], {"A": [11, 13, 15], "B": [10, 12, 20]})
    >>> result.value("A", "mae"), result.value("B", "mae")
    (1.0, 2.0)
    """
    if stray:
        raise InputError(
            "compare takes all models in its second argument, and the rest by keyword. Call "
            "compare(y_true, {'A': a, 'B': b})."
        )
    if missing not in ("shared", "pairwise"):
        raise InputError(f"--missing must be 'shared' or 'pairwise'; got {missing!r}.")
    if not isinstance(bins, Integral) or not 2 <= bins <= _MOST_BINS:
        raise InputError(f"--bins must be a whole number from 2 to {_MOST_BINS:,}; got {bins!r}.")
    inputs = Inputs.among(data, models, train, getattr(actual, "table", actual))
    weight = either("sample_weight", sample_weight, "weight", weight)
    data, models, actual = split_observed(data, models, actual, long)
    options = FileOptions(sheet, separator, decimal, encoding)
    request = Request(actual, models, id, long, weight, by, cluster, time, train, season, options)
    request = replace(request, quantiles=quantiles, where=where, scans_all=scan is True)
    if scan is not True and not is_off(scan):
        request = replace(request, scan=scan)
    choices = TestOptions(average, baseline, interval, level, resamples, seed)
    named = None if metrics is None else resolve_metrics(metrics)
    wanted = Wanted(named, kind, class_options(labels, positive, threshold))
    plan = replace(plan_comparison(data, request, wanted, choices, holds=charts), bins=int(bins))
    if missing == "pairwise" and len(plan.roles.models) > 1:
        return Comparison(Subject(run_pairwise(plan, unit), None, None), inputs, details)
    subject, tally = run_comparison(plan, unit)
    if request.scans_all or request.scan is not None:
        from offby.comparison.scan.running import add_scan

        add_scan(subject, tally, decimal, not request.scans_all and names_in(scan) != ("all",))
    if charts:
        from offby.comparison.charts.agenda import prepare_charts

        prepare_charts(subject)
    return Comparison(subject, inputs, details)
