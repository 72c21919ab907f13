"""Gather the input of `explain` and `check` into each model's errors on the shared rows."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np

from offby.arithmetic.figures import read_figure, read_list
from offby.arrays import check_aligned, vector
from offby.batch import VALUE, Batch, Floats, Integers, ReadingNotes, Roles, single_batch
from offby.engine.left_out import rows_dropped
from offby.engine.numbers import ModelSums, number_screen
from offby.engine.order.kept_rows import KeptRows
from offby.engine.sums.lanes import as_floats
from offby.engine.sums.totals import sums_of
from offby.engine.tally import Job
from offby.errors import InputError, option
from offby.finding import Finding
from offby.inputs.request import Request
from offby.metrics.catalogue import MAE, MEAN_ERROR, MSE, RMSE
from offby.metrics.terms import ABSOLUTE_ACTUAL
from offby.pipeline import Run, open_run
from offby.wording import label, listed

INPUT_PARAMETERS = """\
y_true : array-like, frame or path, optional
    The actual values, or a table, which is read as `compare` reads it.
...
unit : str, optional
    The unit of the values, such as "kg", for display.
actual : str, optional
    The table's column of actual values. It is guessed by default.
id : str or list of str, optional
    The columns that identify a row, on which separate tables are matched.
long : (str, str), optional
    For a table in long format, the columns of model names and of predictions.
sheet : str or int, optional
    The sheet of a workbook, by name or by number from 1.
separator : str, optional
    What separates the cells of a text file. It is detected by default.
decimal : {".", ","}, optional
    The decimal mark, in a file and in numbers given as text. It is detected by default.
encoding : str, optional
    The encoding of a text file, such as "cp1252". The default is UTF-8.
"""

_SCORED = (MAE, MSE, RMSE, MEAN_ERROR)


@dataclass(frozen=True)
class ModelErrors:
    """Every model's errors on the rows that all of them have."""

    errors: dict[str, Floats]
    scores: dict[str, dict[str, float]]  # each model's mae, mse, rmse and mean_error
    rows: Integers  # numbered as in the input
    actual: Floats | None  # None where the errors were given as such
    predicted: dict[str, Floats]
    actual_size: float  # the mean absolute actual value, which bounds the rounding of an error
    find_id: Callable[[int], str] | None  # of the row at a place, where the input has ids
    read: int
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]  # how the input was read


def score_errors(errors: Floats) -> dict[str, float]:
    sums = sums_of(number_screen(_SCORED, 1).term_sets[0], errors, np.zeros(len(errors)), None, {})
    return _read_scores(ModelSums([sums]), 0)


def _read_scores(sums: ModelSums, model: int) -> dict[str, float]:
    return {metric.name: sums.value(metric, model) for metric in _SCORED}


def gather_errors(data: Any, y_pred: Any, errors: Any, request: Request) -> ModelErrors:
    """From errors, from actual and predicted values, or from a table."""
    decimal = request.options.decimal
    if errors is not None:
        if data is not None or y_pred is not None:
            raise InputError("Give either the errors or the values that they come from, not both.")
        return _gather_given(errors, request.models, decimal)
    if data is None:
        raise InputError(
            f"Give errors, such as {option('errors', '1,-2,3', python=[1, -2, 3])}, or a file, or "
            "actual and predicted."
        )
    if y_pred is not None and request.models is not None:
        raise InputError("Give the predictions once: as the second argument or as models.")
    if isinstance(data, Real) or isinstance(y_pred, Real):
        data, y_pred = [data], [y_pred]
    if isinstance(data, list | tuple) and not any(isinstance(row, Mapping) for row in data[:1]):
        data, y_pred = _read_typed(data, "y_true", decimal), _read_typed(y_pred, "y_pred", decimal)
        if y_pred is None and request.models is None:
            raise InputError("Add the predictions or, if these are errors, pass them as --errors.")
    run = open_run(data, request if y_pred is None else replace(request, models=y_pred))
    return _gather_run(run, "arrays" if isinstance(data, list | np.ndarray) else "table")


def _read_typed(values: Any, name: str, decimal: str | None) -> Any:
    """The same values, with any that were typed as text read as numbers."""
    if isinstance(values, Mapping):
        return {model: _read_typed(each, str(model), decimal) for model, each in values.items()}
    if isinstance(values, str):
        return read_list(values, name, decimal)
    if not isinstance(values, list | tuple):
        return values
    return [
        read_figure(value, f"{name}, row {row}", decimal).value if isinstance(value, str) else value
        for row, value in enumerate(values, 1)
    ]


def _gather_given(errors: Any, models: Any, decimal: str | None) -> ModelErrors:
    if models is not None:
        raise InputError(
            "--model picks columns of a file. Name errors as in "
            f"{option('errors', 'A=1,2,3', python={'A': [1, 2, 3]})}."
        )
    if hasattr(errors, "columns"):  # a frame holds one model in each column
        errors = {name: errors[name] for name in getattr(errors, "column_names", errors.columns)}
    typed = _read_typed(errors, "errors", decimal)
    named = typed if isinstance(typed, Mapping) else {"errors": typed}
    if not named:
        raise InputError("errors holds no model. Give at least one list of errors.")
    named = {str(name): [each] if isinstance(each, Real) else each for name, each in named.items()}
    predicted = [{VALUE: vector(values, name).astype(np.float64)} for name, values in named.items()]
    check_aligned(named)
    zeros = np.zeros(len(predicted[0][VALUE]))
    batch = Batch(zeros, predicted, lambda row, name: f"{name}, row {row}")
    source = single_batch("errors", Roles("actual", tuple(named)), batch, ReadingNotes([], {}))
    return _gather_run(Run(source), "errors")


def _gather_run(run: Run, given: Literal["errors", "arrays", "table"]) -> ModelErrors:
    roles, wanted = run.source.roles, "The working"
    collectors = ModelSums.from_rows, partial(KeptRows.from_rows, wanted, True)
    screen = number_screen(_SCORED, len(roles.models))
    tally = run.fold(Job(roles, screen, collectors, holds_rows_for=wanted))
    kept, sums, (notes, skipped) = tally[KeptRows], tally[ModelSums], run.source.notes()
    y, predicted, _ = kept.joined()
    actual, by_model = as_floats(y), dict(zip(roles.models, map(as_floats, predicted), strict=True))
    scores = {name: _read_scores(sums, model) for model, name in enumerate(roles.models)}
    for name in scores:
        if not math.isfinite(scores[name]["mae"]):
            raise InputError(f"An error of {name} is too large for float64. Correct or remove it.")
    if given == "errors":  # they were screened as predictions of 0, which turns their sign
        errors = by_model
        for model_scores in scores.values():
            model_scores["mean_error"] = 0 - model_scores["mean_error"]
    else:
        errors = {name: actual - values for name, values in by_model.items()}
    notes = [*notes, *(f"Skipped {what} ({n:,})." for what, n in skipped.items())]
    return ModelErrors(
        errors,
        scores,
        kept.numbers(),
        None if given == "errors" else actual,
        by_model,
        float(sums.by_model[0][ABSOLUTE_ACTUAL]),
        (lambda place: ", ".join(map(label, kept.keys(roles.id, place)))) if roles.id else None,
        tally.read,
        tuple(rows_dropped(tally.left_out, roles, tally.read)),
        (*([_describe_roles(roles)] if given == "table" else []), *notes),
    )


def _describe_roles(roles: Roles) -> str:
    played = f"Actual values: {roles.actual}. Predictions: {listed(roles.models)}."
    played += f" Id: {listed(roles.id)}." * bool(roles.id)
    # The advice about --weight is for compare: worked sums count every row once.
    ignored = [
        f"{name} ({'only compare applies weights' if '--weight' in why else why})"
        for name, why in roles.ignored.items()
    ]
    return played + f" Ignored: {listed(ignored)}." * bool(ignored)
