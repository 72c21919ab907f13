"""`explain`: the arithmetic from errors to MAE, MSE and RMSE."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any

from offby.arithmetic.explain_page import lay_out
from offby.arithmetic.explain_record import ExplainRecord, Working
from offby.arithmetic.figures import read_figure
from offby.arithmetic.gathering import INPUT_PARAMETERS, ModelErrors, gather_errors
from offby.arithmetic.working import work_out
from offby.docstrings import described
from offby.errors import InputError, closest
from offby.files.table import FileOptions
from offby.finding import Finding
from offby.inputs.request import Request
from offby.render import data, output
from offby.render.document import Document
from offby.render.result import Result

_SHORT, _LARGEST = 20, 10  # inputs up to the first length are shown whole
_WORKBOOK_ROWS = 10_000  # over all models


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Result):
    """What `explain` returns. Print it to see the working.

    Examples
    --------
    >>> import offby
    >>> working = offby.explain(errors={"A": [1, 1, 1, 5]}).models["A"]
    >>> working.total.squared_error, working.rows[3].share_of_absolute_error
    (28.0, 0.625)
    """

    _record: ExplainRecord
    _gathered: ModelErrors
    _inputs: output.Inputs

    @property
    def models(self) -> dict[str, Working]:
        """Each model's rows, sums and scores."""
        return {each.model: each for each in self._record.models}

    @property
    def findings(self) -> list[Finding]:
        """The rows left out, and why MAE and RMSE favour different models if they do."""
        return [*self._record.dropped, *self._record.disagreement]

    def value(self, metric_or_model: str, metric: str | None = None, /) -> float:
        """A score: `.value("A", "rmse")`, or `.value("rmse")` when there is one model.

        Parameters
        ----------
        metric_or_model : str
            The model's name, or the metric if it is the only argument.
        metric : {"mae", "mse", "rmse", "mean_error"}, optional
            The metric, after a model's name.

        Returns
        -------
        float
            The score before any change made with `set`.
        """
        if metric is None and len(self.models) > 1:
            raise InputError("There are several models. Name one, as in .value('A', 'rmse').")
        model = next(iter(self.models)) if metric is None else metric_or_model
        metric = metric or metric_or_model
        if metric not in ("mae", "mse", "rmse", "mean_error"):
            raise InputError(f"explain gives mae, mse, rmse and mean_error, not {metric!r}.")
        return float(getattr(self.models[_check_model(model, self._gathered)], metric))

    def document(self) -> Document:
        return lay_out(self._record)

    def to_dict(self) -> dict[str, Any]:
        """Each model's working, the leaders and the findings, as plain data."""
        record = self._record
        fields = {
            "schema": 1,
            "summary": self.summary,
            "rows": {"read": self._gathered.read, "used": len(self._gathered.rows)},
            "unit": record.unit,
            "models": [asdict(each) for each in record.models],
            "leaders": record.leaders,
            "leaders_after_change": record.leaders_after_change,
            "findings": [finding.to_dict() for finding in self.findings],
            "notes": record.notes,
        }
        return dict(data.to_plain(fields))

    def to_xlsx(self, path: output.PathLike) -> None:
        """Write the table as a workbook with live formulas, one sheet for each model.

        Parameters
        ----------
        path : str or path
            Where to write. A file with content is replaced only if `explain` wrote it.
        """
        from offby.arithmetic.workbook import build_workbook

        output.check_destination(path, output.WORKBOOK, self._inputs.paths)
        limit = max(_WORKBOOK_ROWS // len(self.models), len(self._record.models[0].rows))
        record = work_out(self._gathered, limit, {}, self._record.unit)
        output.write_file(path, build_workbook(record), output.WORKBOOK, self._inputs.paths)


@described(INPUT_PARAMETERS)
def explain(
    y_true: Any = None,
    y_pred: Any = None,
    *,
    errors: Any = None,
    set: Mapping[Any, float | str] | None = None,
    unit: str | None = None,
    rows: int | None = None,
    actual: str | None = None,
    models: Any = None,
    id: Any = None,
    long: tuple[str, str] | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Explanation:
    """Work out MAE, MSE and RMSE row by row, for one model or several.

    The result has `.value()`, `.models`, `.findings` and `.to_xlsx()`.

    Parameters
    ----------
    y_pred : array-like or dict, optional
        The predictions, or a dict of them by model name.
    errors : array-like, dict or frame, optional
        Actual minus predicted, in place of `y_true` and `y_pred`. A dict or frame holds several
        models.
    set : dict, optional
        Errors to change, to show the effect. `{4: 8}` gives row 4 an error of 8, counting rows
        from 1, and `{("A", 4): 8}` does so for model A only.
    rows : int, optional
        The most rows to list for each model. By default all of up to 20, else the worst 10.
    models : str, list of str or dict, optional
        The table's columns of predictions, or a dict of predictions by name, as in `compare`.

    >>> import offby
    >>> offby.explain([10, 12, 14, 16], [9, 11, 13, 11]).value("mse")  # (1 + 1 + 1 + 25) / 4
    7.0
    >>> result = offby.explain(errors={"C": [2, 2, 2, 2], "D": [0, 0, 0, 8]})
    >>> result.value("D", "mae"), result.value("D", "rmse")  # 8 / 4 and the root of 64 / 4
    (2.0, 4.0)
    """
    if rows is not None and (not isinstance(rows, Integral) or rows < 1):
        raise InputError(f"--rows is the most rows to list: a whole number from 1, not {rows!r}.")
    options = FileOptions(sheet, separator, decimal, encoding)
    request = Request(actual=actual, models=models, id=id, long=long, options=options)
    gathered = gather_errors(y_true, y_pred, errors, request)
    limit = rows or (_SHORT if len(gathered.rows) <= _SHORT else _LARGEST)
    record = work_out(gathered, limit, _read_edits(set, gathered, decimal), unit)
    return Explanation(record, gathered, output.Inputs.among(y_true, y_pred, models))


def _read_edits(
    changes: object, gathered: ModelErrors, decimal: str | None
) -> dict[str, dict[int, float]]:
    if changes is not None and not isinstance(changes, Mapping):
        raise InputError(f"set maps a row to its new error, as in set={{4: 8}}; got {changes!r}.")
    edits: dict[str, dict[int, float]] = {}
    for key, new in (changes or {}).items():
        model, row = key if isinstance(key, tuple) and len(key) == 2 else (None, key)
        if not isinstance(row, Integral):
            raise InputError(f"set: {row!r} is not a row number. Count rows from 1.")
        value = read_figure(new, f"The new error of row {row}", decimal).value
        for name in gathered.errors if model is None else [_check_model(str(model), gathered)]:
            edits.setdefault(name, {})[int(row)] = value
    return edits


def _check_model(model: str, gathered: ModelErrors) -> str:
    if model not in gathered.errors:
        raise InputError(f"No model is named {model!r}. Try {closest(model, gathered.errors)}.")
    return model
