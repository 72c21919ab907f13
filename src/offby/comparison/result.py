"""What `compare` returns."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from offby.comparison.diagnosis.subject import Subject
from offby.comparison.views import data as comparison_data
from offby.comparison.views import page
from offby.errors import InputError, closest
from offby.finding import Finding
from offby.metrics.choosing import is_negated, usual_name
from offby.render import data, html
from offby.render.document import Document
from offby.render.output import Inputs, PathLike, write_page
from offby.render.result import Result

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


class Comparison(Result):
    """Scores, differences, worst rows and findings for models on the same observations."""

    def __init__(self, subject: Subject, inputs: Inputs, details: bool = False) -> None:
        self._subject, self._record, self._inputs = subject, subject.record, inputs
        self._has_details = details

    def __reduce__(self) -> tuple[Any, ...]:
        from offby.comparison.charts.agenda import prepare_charts

        problem = None
        try:
            prepare_charts(self._subject)
        except InputError as error:  # the scores outlive their input, though the charts cannot
            problem = error
        return Comparison, (self._subject.without_rows(problem), self._inputs, self._has_details)

    @property
    def summary(self) -> str:
        """Which model is better, by how much and how surely, in one to three plain sentences."""
        return page.summary(self._record)

    @property
    def details(self) -> Comparison:
        """The same result, which prints all that it knows."""
        return Comparison(self._subject, self._inputs, details=True)

    @property
    def models(self) -> list[str]:
        return list(self._record.models)

    @property
    def findings(self) -> list[Finding]:
        """What the reader should know, most important first."""
        return self._record.findings

    @property
    def notes(self) -> list[str]:
        """What was guessed, skipped or lost on the way to the scores."""
        return page.notes(self._record)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each metric and model: overall, then in each segment."""
        record = self._record
        tables = [comparison_data.score_columns(record, level) for level in record.levels]
        return comparison_data.frame(record, tables)

    @cached_property
    def differences(self) -> pl.DataFrame:
        """A row for each metric and pair: `model` minus `other`, its interval and p-values."""
        record = self._record
        tables = [comparison_data.difference_columns(record, level) for level in record.levels]
        return comparison_data.frame(record, tables)

    @cached_property
    def worst_rows(self) -> pl.DataFrame:
        """Each model's ten worst rows: on the first metric named, or else on squared error."""
        return comparison_data.worst_rows_frame(self._record)

    @cached_property
    def calibration(self) -> pl.DataFrame:
        """Each model's mean prediction and mean actual value, in bins of equal weight."""
        from offby.comparison.diagnosis.calibration import calibration_frame

        return calibration_frame(self._subject)

    @cached_property
    def decomposition(self) -> pl.DataFrame:
        """Each score as miscalibration − discrimination + uncertainty."""
        from offby.comparison.diagnosis.decomposition import decomposition_frame

        return decomposition_frame(self._subject)

    @property
    def why(self) -> list[str]:
        """What the decomposition says of the models that are shown to lose, in words."""
        from offby.comparison.diagnosis.decomposition import explain_losses

        return list(explain_losses(self._subject))

    @cached_property
    def scan(self) -> pl.DataFrame:
        """The segments where the leader is shown to lose or, if it is alone, to be biased."""
        return comparison_data.scan_frame(self._record)

    def murphy(self, thresholds: Sequence[float] | None = None) -> pl.DataFrame:
        """Each model's mean elementary loss at these thresholds, or at those of the diagram."""
        from offby.comparison.diagnosis.murphy import murphy_frame

        return murphy_frame(self._subject, thresholds)

    def value(self, model: str, metric: str) -> float:
        """One overall score, or `nan` where it is undefined. A `neg_` name gives its negative."""
        scores = self._record.overall.scores
        sign = -1 if metric not in scores and is_negated(metric) else 1
        metric = metric if metric in scores else usual_name(metric)
        place = _place("model", model, self.models)
        _place("metric", metric, scores)
        return sign * float(scores[metric].values[place, 0])

    def document(self) -> Document:
        if not self._has_details:
            return page.brief(self._record)
        from offby.comparison.views import why

        subject = self._subject
        parts = (why.decomposition, why.calibration) if why.is_worthwhile(subject) else ()
        return page.with_details(self._record, [block for part in parts for block in part(subject)])

    def _repr_html_(self) -> str:
        return html.render(self.document() if self._has_details else page.with_folds(self._record))

    def to_dict(self) -> dict[str, Any]:
        found = comparison_data.to_dict(self._record)
        if self._has_details:
            from offby.comparison.views import why

            found |= why.as_data(self._subject) if why.is_worthwhile(self._subject) else {}
        return found

    def to_csv(self) -> str:
        """The `scores` table as CSV text."""
        return data.to_csv(self.scores.columns, self.scores.iter_rows())

    def to_html(self, path: PathLike | None = None) -> str:
        """The report: one page with the charts inside. It is also written to `path`, if given."""
        from offby.comparison.report import report

        return write_page(lambda: report(self._subject, self._inputs), path, self._inputs)

    def plot(self, kind: str | None = None, *, models: Sequence[str] = ()) -> Figure:
        """A Matplotlib figure of every chart, or of one.

        `kind` is "mae_rmse", "tolerance", "differences", "worst_rows", "predicted", "segments",
        "horizon", "coverage", "calibration", "lift", "double_lift", "lorenz", "roc", "murphy" or
        "over_time".
        Without `models`, the twelve leading ones are drawn. A chart of a pair takes the first two.
        """
        from offby.comparison.charts.gallery import figure

        names = dict.fromkeys([models] if isinstance(models, str) else models)
        places = [_place("model", name, self.models) for name in names]
        return figure(self._subject, kind, places)


def _place(kind: str, name: str, known: Collection[str]) -> int:
    if name not in known:
        raise InputError(f"This comparison has no {kind} {name!r}. It has {closest(name, known)}.")
    return list(known).index(name)
