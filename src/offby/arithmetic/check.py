"""`check`: whether reported MAE, RMSE, MSE and SSE can be right."""

from dataclasses import dataclass, replace
from typing import Any

from offby.arithmetic.check_page import lay_out
from offby.arithmetic.checking import CheckRecord, check_errors, check_figures
from offby.arithmetic.figures import read_figure
from offby.arithmetic.gathering import INPUT_PARAMETERS, gather_errors
from offby.docstrings import described
from offby.errors import InputError
from offby.files.table import FileOptions
from offby.finding import Finding
from offby.inputs.request import Request
from offby.render.data import to_plain
from offby.render.document import Document
from offby.render.result import Result
from offby.wording import listed


@dataclass(frozen=True, repr=False)
class Check(Result):
    """What `check` returns. It is true when the figures are consistent.

    Examples
    --------
    >>> import offby
    >>> result = offby.check(sse=64, n=4)
    >>> bool(result), result.to_dict()["implied"]
    (True, {'rmse': 4.0, 'mse': 16.0})
    """

    _record: CheckRecord
    _unit: str | None

    @property
    def consistent(self) -> bool:
        """Whether the figures fit each other and, if they were given, the errors."""
        return not self._record.findings

    @property
    def findings(self) -> list[Finding]:
        """What is wrong, and the slips that would explain it. Empty when consistent."""
        return list(self._record.findings)

    def __bool__(self) -> bool:
        return self.consistent

    def document(self) -> Document:
        return lay_out(self._record, self._unit)

    def to_dict(self) -> dict[str, Any]:
        """The findings and the reported, right and implied figures, as plain data."""
        record, bounds = self._record, self._record.largest_error
        fields = {
            "schema": 1,
            "summary": self.summary,
            "consistent": self.consistent,
            "findings": [finding.to_dict() for finding in record.findings],
            "n": record.n,
            "reported": {name: figure.value for name, figure in record.reported.items()},
            "right": record.right,
            "wrong": record.wrong,
            "implied": record.implied,
            "largest_error": bounds and {"low": bounds[0], "high": bounds[1]},
            "notes": [*filter(None, [record.dropped]), *record.notes],
        }
        return dict(to_plain(fields))


@described(INPUT_PARAMETERS)
def check(
    y_true: Any = None,
    y_pred: Any = None,
    *,
    mae: float | str | None = None,
    rmse: float | str | None = None,
    mse: float | str | None = None,
    sse: float | str | None = None,
    n: int | str | None = None,
    errors: Any = None,
    unit: str | None = None,
    actual: str | None = None,
    models: Any = None,
    id: Any = None,
    long: tuple[str, str] | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Check:
    """Check one model's reported figures against each other, and against its errors if given.

    A figure stands for every value that rounds to it. Pass it as text, such as `"2.50"`, to keep
    its trailing zeros. The result is true if the figures are `.consistent`. Otherwise `.findings`
    says what is wrong.

    Parameters
    ----------
    y_pred : array-like, optional
        The model's predictions.
    mae, rmse, mse : float or str, optional
        The reported scores. Give at least one of these or `sse`.
    sse : float or str, optional
        The reported sum of squared errors.
    n : int or str, optional
        The reported number of rows.
    errors : array-like, optional
        Actual minus predicted, in place of `y_true` and `y_pred`.
    models : str, list of str or dict, optional
        The one model to check: its column in the table, or its predictions as in `compare`.

    >>> import offby
    >>> offby.check(mae=4, mse=28, errors=[2, 2, 2, 10]).consistent  # 16 / 4 and 112 / 4
    True
    >>> [finding.kind for finding in offby.check(mae=4, rmse=2, errors=[2, 2, 2, 10]).findings]
    ['root_of_mae', 'rmse_below_mae']
    """
    typed = {"mae": mae, "rmse": rmse, "mse": mse, "sse": sse}
    reported = {k: read_figure(v, k.upper(), decimal) for k, v in typed.items() if v is not None}
    rows = None if n is None else _read_count(n)
    if not reported:
        raise InputError(
            "Give a figure to check: --mae, --rmse, --mse or --sse. To compute them, use explain."
        )
    if y_true is None and y_pred is None and errors is None:
        record = check_figures(reported, rows)
        if len(reported) == 1 and rows is None and not record.findings:
            raise InputError("One figure cannot be checked alone. Add another, --n or the errors.")
        return Check(record, unit)
    options = FileOptions(sheet, separator, decimal, encoding)
    request = Request(actual=actual, models=models, id=id, long=long, options=options)
    gathered = gather_errors(y_true, y_pred, errors, request)
    if len(gathered.errors) > 1:
        raise InputError(
            f"The figures belong to one model, but there are {listed(list(gathered.errors))}. "
            + ("Pick it with --model." if errors is None else "Give only its errors.")
        )
    (values,), (scores,) = gathered.errors.values(), gathered.scores.values()
    record = check_errors(reported, rows, values, scores)
    dropped = " ".join(finding.message for finding in gathered.findings)
    return Check(replace(record, dropped=dropped, notes=gathered.notes), unit)


def _read_count(n: object) -> int:
    value = read_figure(n, "n", ".").value
    if not 1 <= value < 1e18 or not value.is_integer():
        raise InputError(f"--n is the number of rows: a whole number from 1, not {n}.")
    return int(value)
