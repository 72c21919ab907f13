"""Gate a release on a comparison of two models."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from numbers import Real
from typing import Any, Literal

from offby.comparison.compare import Columns, Data, Models, compare
from offby.comparison.gate_checks import Margin, decide_gate
from offby.comparison.gate_record import GateRecord
from offby.comparison.kinds import Wanted
from offby.comparison.passes import plan_comparison, run_comparison
from offby.comparison.result import Comparison
from offby.comparison.views.page import warnings
from offby.comparison.views.reading import guesses
from offby.docstrings import described, parameters_of
from offby.engine.classes.settling import class_options
from offby.errors import InputError, closest
from offby.files.table import FileOptions
from offby.inference.options import TestOptions
from offby.inputs.model_files import ModelFiles, choose_files
from offby.inputs.models import name_models
from offby.inputs.observed import split_observed
from offby.inputs.request import Request, either, names_in
from offby.metrics.catalogue import GINI
from offby.metrics.choosing import MetricChoice, resolve_metrics
from offby.metrics.plain_names import full_name
from offby.render import data as plain_data
from offby.render.document import Document, Paragraph
from offby.render.output import Inputs, PathLike, write_page
from offby.render.result import Result
from offby.wording import percent

_SIDES = (
    "The gate needs one end of a range. Each end of the {} ranges below holds at {} confidence."
)


class Gate(Result):
    """Whether the challenger may replace the champion. It is true when it passed."""

    def __init__(self, record: GateRecord, comparison: Comparison, guessed: list[str]) -> None:
        self.passed = record.status == "passed"
        self.status = record.status
        self.reason = " ".join([record.reason, *guessed])
        self.checks = record.checks
        self.comparison = comparison
        self._record = record

    def __bool__(self) -> bool:
        return self.passed

    @property
    def line(self) -> str:
        return f"{'PASS' if self.passed else 'FAIL'}: {self.reason}"

    @property
    def summary(self) -> str:
        """The decision and its reason. `line` adds what was guessed."""
        return f"{'PASS' if self.passed else 'FAIL'}: {self._record.reason}"

    def _spell_out(self) -> str:
        record = self.comparison._record
        champion, challenger = record.models
        reason = self._record.reason
        for metric in record.metrics:
            reason = reason.replace(f" on {metric.label}", f" on {full_name(metric)}", 1)
        return f"{challenger} {'may' if self.passed else 'may not'} replace {champion}. {reason}"

    def to_html(self, path: PathLike | None = None) -> str:
        """The comparison's report, opening with the decision. Also written to `path`, if given."""
        from offby.comparison.report import report

        subject, inputs = self.comparison._subject, self.comparison._inputs
        title = f"Release gate: {'passed' if self.passed else 'failed'}"
        level = subject.record.choices.level
        levels = percent(level, 4), percent((1 + level) / 2, 4)
        doubts = [own for own in warnings(subject.record) if own.text not in self.reason]
        answer = [
            *doubts,
            Paragraph(self._spell_out(), "lead"),
            Paragraph(_SIDES.format(*levels), "muted"),
        ]
        return write_page(lambda: report(subject, inputs, title, answer), path, inputs)

    def document(self) -> Document:
        return [Paragraph(self.line, "lead" if self.passed else "warning")]

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": 1,
            "summary": self.summary,
            "passed": self.passed,
            "status": self.status,
            "reason": self.reason,
            "checks": plain_data.to_plain(list(map(asdict, self.checks))),
            "comparison": self.comparison.to_dict(),
        }


@described(parameters_of(compare).partition("missing :")[0])
def gate(
    data: Data,
    models: Models = None,
    *,
    champion: str,
    challenger: str,
    margin: str | float,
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
) -> Gate:
    """Pass only if the challenger is shown to be no worse than the champion by more than `margin`.

    The test is one-sided at `level`, and must hold on every metric. The default metric is RMSE
    for numbers, WIS for quantiles, accuracy for labels and log loss for chances.

    Parameters
    ----------
    champion, challenger : str
        The model in use, and the one that would replace it.
    margin : float or str
        How far behind the challenger may be: in the metric's unit, or as a share of the champion's
        score, such as "1%".

    >>> models = {"old": [2, -2] * 10, "new": [1, -1] * 10}
    >>> gate([0] * 20, models, champion="old", challenger="new", margin="1%").passed
    True
    """
    allowed = _margin(margin)
    inputs = Inputs.among(data, models, train, getattr(actual, "table", actual))
    weight = either("sample_weight", sample_weight, "weight", weight)
    data, models, actual = split_observed(data, models, actual, long)
    named = None if metrics is None else resolve_metrics(metrics)
    for metric in named or ():
        if not metric.testable and metric != GINI:
            raise InputError(
                f"{metric.name} has no test of a difference, so it cannot gate. Use a mean of "
                "row losses, such as mae or rmse, or for classifiers log_loss or auc."
            )
    if interval == "none" or not isinstance(level, Real) or not 0.5 < level < 1:
        raise InputError("A gate needs an interval, at a level between 0.5 and 1 such as 0.95.")
    options, pair = (
        FileOptions(sheet, separator, decimal, encoding),
        _pair(data, models, champion, challenger),
    )
    request = Request(actual, pair, id, long, weight, by, cluster, time, train, season, options)
    request = replace(request, quantiles=quantiles, where=where)
    # One end of a two-sided interval at this level is the one-sided bound.
    choices = TestOptions(average, baseline, interval, 2 * level - 1, resamples, seed)
    wanted = Wanted(
        named, kind, class_options(labels, positive, threshold), True, not allowed.relative
    )
    plan = plan_comparison(data, request, wanted, choices, holds=charts)
    if len(plan.roles.models) < 2:
        raise InputError(f"The champion and the challenger are both {champion!r}. Name two models.")
    # The bound must hold under every test, so the one with the widest interval is reported.
    subject, tally = run_comparison(replace(plan, criterion="width"), unit)
    record = subject.record
    comparison = Comparison(subject, inputs)
    if charts:
        from offby.comparison.charts.agenda import prepare_charts

        prepare_charts(subject)
    guessed = guesses(record, with_actual=request.actual is None)
    return Gate(decide_gate(tally, record, allowed), comparison, guessed)


def _pair(data: Any, models: Any, champion: str, challenger: str) -> Any:
    """Only these two are read, so that a third model's gaps cost no rows."""
    if isinstance(models, ModelFiles):
        return choose_files(data, models, (champion, challenger))
    known = names_in(models)
    if known is None:
        models = name_models(models)
        known = tuple(models)
    for name in (champion, challenger):
        if known and name not in known:
            raise InputError(f"No model is named {name!r}. There are {closest(str(name), known)}.")
    if isinstance(models, Mapping):
        return {name: models[name] for name in (champion, challenger)}
    return [champion, challenger]


def _margin(margin: str | float) -> Margin:
    text = str(margin).strip()
    relative = text.endswith("%")
    try:
        size = float(text.removesuffix("%"))
    except ValueError:
        size = math.nan
    if not 0 <= size < math.inf:
        raise InputError(
            f"--margin must be a number of at least 0 in the metric's unit, such as 0.5, or a "
            f"percentage of the champion's score, such as 1%; got {margin!r}."
        )
    return Margin(size / 100 if relative else size, relative)
