"""Confusion matrices, and the measures that come from them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import NDArray

from offby.batch import Floats
from offby.classes import data
from offby.classes import measures as analysis
from offby.classes import page as layout
from offby.classes.measures import build_record
from offby.classes.record import ConfusionRecord, ModelConfusion, ShareOf, Shares
from offby.classes.verdicts import Tests
from offby.comparison.result import Comparison
from offby.engine.classes.settling import class_options
from offby.engine.labels.counts import ConfusionCounts
from offby.engine.labels.screen import LabelScreen
from offby.engine.tally import Job
from offby.errors import InputError, closest
from offby.files.table import FileOptions
from offby.finding import Finding
from offby.inference.options import TestOptions
from offby.inputs.request import Request, either
from offby.keys.labels import Label
from offby.pipeline import HELD_VALUES, open_run
from offby.render.document import Document
from offby.render.output import Inputs, PathLike, write_page
from offby.render.result import Result
from offby.wording import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def confusion(
    y_true: Any,
    y_pred: Any = None,
    labels: Any = None,
    sample_weight: Any = None,
    *,
    actual: Any = None,
    models: Any = None,
    weight: Any = None,
    id: Any = None,
    long: tuple[str, str] | None = None,
    by: Any = None,
    cluster: Any = None,
    time: Any = None,
    interval: Literal["analytic", "bootstrap", "none"] = "analytic",
    level: float = 0.95,
    shares: ShareOf | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Confusion:
    """Count how often each class is taken for each other, on the rows that all models have.

    Parameters
    ----------
    y_true : array, frame or path
        The actual labels; or a table with the predictions too, in any shape that `compare` takes.
    y_pred, models : array, dict or names, optional
        Two names for the predicted labels: of one model, or by model.
    labels : list, optional
        Every class, in the order to show.
    sample_weight, weight : array or column, optional
        Two names for the rows' weights.
    actual, id, long, sheet, separator, decimal, encoding : optional
        As for `compare`.
    by, cluster, time, interval, level : optional
        Those of the intervals and tests, as for `compare`.
    shares : "row", "column" or "all", optional
        Print fractions of each of these in place of counts.

    Examples
    --------
    >>> confusion(["cat", "cat", "dog"], ["cat", "dog", "dog"]).matrix.tolist()
    [[1, 1], [0, 1]]
    """
    if shares is not None:
        analysis.check_shares(shares)
    models = either("y_pred", y_pred, "models", models)
    weight = either("sample_weight", sample_weight, "weight", weight)
    options = FileOptions(sheet, separator, decimal, encoding)
    classes, choices = class_options(labels), TestOptions(interval=interval, level=level)
    choices.validate_values()
    request = Request(
        actual, models, id, long, weight, by, cluster, time, options=options, kind="label"
    )
    run, is_tested = open_run(y_true, request), interval != "none" or by is not None
    run = run.held(HELD_VALUES) if is_tested else run
    screen = LabelScreen(classes.labels, run.source.classes)
    tally = run.fold(Job(run.source.roles, screen, (ConfusionCounts.from_rows,)))
    record = build_record(tally, run.source, is_listed=labels is not None)
    tests = Tests(run, request, classes, choices, record) if is_tested else None
    return Confusion(record, tests, shares, Inputs.among(y_true, models))


class Confusion(Result):
    """Matrices and measures. With several models, `result["A"]` is the result for one of them.

    Arrays follow the order of `labels`, and hold `nan` for a class whose measure is undefined.
    """

    def __init__(
        self, record: ConfusionRecord, tests: Tests | None, shares: ShareOf | None, inputs: Inputs
    ) -> None:
        self._record, self._shares_of, self._inputs = record, shares, inputs
        self._tests = tests

    @property
    def comparison(self) -> Comparison:
        """The intervals, tests and segments of accuracy, balanced accuracy, kappa and MCC."""
        if self._tests is None:
            raise InputError("There is no comparison of one chosen model, or with interval='none'.")
        return self._tests.comparison(self._inputs)

    @property
    def _tested(self) -> ConfusionRecord:
        return self._record if self._tests is None else self._tests.add_to(self._record)

    @property
    def summary(self) -> str:
        """Which model is right most often, by how much and how surely."""
        return layout.summary(self._tested)

    @property
    def notes(self) -> list[str]:
        """What was guessed, skipped or lost on the way to the counts."""
        record = self._tested
        return [own.text for own in (*layout.warnings(record), layout.rows_used(record))]

    @property
    def labels(self) -> list[Label]:
        return list(self._record.labels)

    @property
    def models(self) -> list[str]:
        return [model.model for model in self._record.models]

    @property
    def findings(self) -> list[Finding]:
        """Rows that were left out, doubtful labels and undefined measures."""
        return self._record.findings

    def __getitem__(self, model: str) -> Confusion:
        record = self._record
        if model not in self.models:
            raise InputError(
                f"There is no model {model!r}. There are {closest(str(model), self.models)}."
            )
        at = self.models.index(model)
        own = replace(
            record,
            models=[record.models[at]],
            ranks={name: [ranks[at]] for name, ranks in record.ranks.items()},
            findings=[f for f in record.findings if f.details.get("model", model) == model],
        )
        return Confusion(own, None, self._shares_of, self._inputs)

    def __iter__(self) -> Iterator[str]:
        return iter(self.models)

    @property
    def _only(self) -> ModelConfusion:
        if len(self._record.models) > 1:
            raise InputError(
                f"This result holds the models {listed(self.models)}. Choose one first, as in "
                f"result[{self.models[0]!r}].matrix."
            )
        return self._record.models[0]

    @property
    def matrix(self) -> NDArray[Any]:
        """Rows are actual and columns predicted: counts, or sums of weights."""
        return self._only.matrix.copy()

    def shares(self, of: ShareOf = "row") -> Floats:
        """The matrix as fractions of each "row", each "column" or "all"."""
        return analysis.shares(replace(self._record, models=[self._only]), of).matrices[0]

    @property
    def accuracy(self) -> float:
        return self._only.overall["accuracy"]

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur."""
        return self._only.overall["balanced_accuracy"]

    @property
    def kappa(self) -> float:
        """Cohen's kappa."""
        return self._only.overall["kappa"]

    @property
    def mcc(self) -> float:
        """The Matthews correlation coefficient."""
        return self._only.overall["mcc"]

    @property
    def precision(self) -> Floats:
        return self._only.per_class["precision"].copy()

    @property
    def recall(self) -> Floats:
        return self._only.per_class["recall"].copy()

    @property
    def specificity(self) -> Floats:
        return self._only.per_class["specificity"].copy()

    @property
    def f1(self) -> Floats:
        return self._only.per_class["f1"].copy()

    @property
    def support(self) -> NDArray[Any]:
        """The rows, or the weight, that each class has among the actual labels."""
        return self._only.support.copy()

    @property
    def macro(self) -> dict[str, float]:
        """The plain mean over classes of precision, recall, specificity and f1."""
        return dict(self._only.macro)

    @property
    def weighted(self) -> dict[str, float]:
        """As `macro`, with each class weighted by its support."""
        return dict(self._only.weighted)

    def document(self) -> Document:
        return layout.document(self._tested, self._shown_shares())

    def to_dict(self) -> dict[str, Any]:
        return data.to_dict(self._tested, self._shown_shares())

    def to_csv(self) -> str:
        """A row for each cell of each model's matrix, as CSV text."""
        return data.to_csv(self._record, self._shown_shares())

    def to_html(self, path: PathLike | None = None) -> str:
        """The report: one page with a heat map for each model. Also written to `path`, if given."""
        from offby.classes.report import report

        return write_page(
            lambda: report(self._tested, *self._charted_shares(), self._inputs), path, self._inputs
        )

    def plot(self) -> Figure:
        """A Matplotlib figure with a heat map for each model."""
        from offby.classes.report import heat_maps
        from offby.render.charts.canvas import figure_of

        return figure_of(list(heat_maps(self._record, *self._charted_shares()).values()))

    def _charted_shares(self) -> tuple[Shares, Shares | None]:
        """Those that colour the cells, and those written in them."""
        shown = self._shown_shares()
        return shown or analysis.shares(self._record, "row"), shown

    def _shown_shares(self) -> Shares | None:
        return analysis.shares(self._record, self._shares_of) if self._shares_of else None
