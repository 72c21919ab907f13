"""Write out the arithmetic from errors to scores, and find why MAE and RMSE disagree."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from offby.arithmetic.explain_record import (
    Change,
    ExplainRecord,
    Inequality,
    Line,
    RowChange,
    Shift,
    Subtotal,
    Working,
)
from offby.arithmetic.figures import write_number
from offby.arithmetic.gathering import ModelErrors, score_errors
from offby.batch import Floats
from offby.engine.scaling import power_of_two_below
from offby.engine.top_rows import fewest_deciding_rows, largest_places
from offby.errors import InputError
from offby.finding import Finding
from offby.inference.ranking import compute_relative_tolerance, rank_scores
from offby.wording import count, listed, percent

RowEdits = Mapping[int, float]  # row -> new error
Edits = Mapping[str, RowEdits]  # by model

_SAME_SIZE = 1e-10  # subtracting close values leaves errors this far from what was meant


def work_out(data: ModelErrors, limit: int, edits: Edits, unit: str | None) -> ExplainRecord:
    """Every model's working, showing at most `limit` rows of each."""
    models = tuple(_work_out_model(data, name, limit, edits.get(name)) for name in data.errors)
    before = {each.model: (each.mae, each.rmse) for each in models}
    after = before | {
        each.model: (each.change.mae.after, each.change.rmse.after)
        for each in models
        if each.change
    }
    leaders = _find_leaders(before, data)
    new_leaders = _find_leaders(after, data) if edits else None
    why = tuple(_explain_disagreement(data, models, leaders))
    return ExplainRecord(models, leaders, new_leaders, data.findings, why, data.notes, unit)


def _work_out_model(data: ModelErrors, model: str, limit: int, edits: RowEdits | None) -> Working:
    errors = data.errors[model]
    n, sizes = len(errors), np.abs(errors)
    smallest, largest = float(sizes.min()), float(sizes.max())
    # A power of two scales exactly, and keeps shares right where the squares are out of range.
    scale = power_of_two_below(largest)
    sizes /= scale
    whole_absolute, whole_squared = float(sizes.sum()), float(sizes @ sizes)

    def add_up(some: Floats) -> tuple[float, float, float, float]:
        absolute, squared = float(some.sum()), float(some @ some)
        shares = _ratio(absolute, whole_absolute), _ratio(squared, whole_squared)
        return absolute * scale, squared * scale * scale, *shares

    def make_line(place: int) -> Line:
        return Line(
            1,
            *add_up(sizes[place : place + 1]),
            row=int(data.rows[place]),
            id=data.find_id(place) if data.find_id else None,
            actual=None if data.actual is None else float(data.actual[place]),
            predicted=None if data.actual is None else float(data.predicted[model][place]),
            error=float(errors[place]),
        )

    total = Subtotal(n, *add_up(sizes))
    shown = np.arange(n) if n <= limit else largest_places(sizes, limit)
    lines = tuple(map(make_line, shown.tolist()))
    sizes[shown] = 0  # summed afresh: the total less a huge row would lose the small ones
    remainder = Subtotal(n - limit, *add_up(sizes)) if n > limit else None
    left, right = total.absolute_error * total.absolute_error, n * total.squared_error
    equal = math.isclose(smallest, largest, rel_tol=_SAME_SIZE)
    return Working(
        model,
        n,
        **data.scores[model],
        total=total,
        rows=lines,
        remainder=remainder,
        cauchy_schwarz=Inequality(left, right, equal, smallest, largest),
        in_range=largest == 0 or 1e-300 < right < math.inf,
        change=_apply_edits(data, model, edits) if edits else None,
    )


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def _measure_shift(before: float, after: float) -> Shift:
    if math.isclose(before, after, rel_tol=1e-14):
        return Shift(before, after, 0.0, 1.0)
    return Shift(before, after, after - before, _ratio(after, before))


def _apply_edits(data: ModelErrors, model: str, edits: RowEdits) -> Change:
    errors, rows = data.errors[model].copy(), []
    first, last = int(data.rows.min()), int(data.rows.max())
    for row, new in edits.items():
        if not first <= row <= last:
            raise InputError(f"Cannot set row {row}: the rows run from {first} to {last}.")
        place = int(np.argmax(data.rows == row))
        if data.rows[place] != row:
            raise InputError(f"Cannot set row {row}: it is not among the rows used. Pick another.")
        old, errors[place] = float(errors[place]), new
        size = _measure_shift(abs(old), abs(new))
        square = replace(_measure_shift(old * old, new * new), factor=size.factor * size.factor)
        rows.append(RowChange(row, _measure_shift(old, new), size, square))
    before, after = data.scores[model], score_errors(errors)
    shifts = (_measure_shift(before[name], after[name]) for name in ("mae", "mse", "rmse"))
    return Change(tuple(rows), *shifts)


def _find_leaders(
    scores: Mapping[str, tuple[float, float]], data: ModelErrors
) -> dict[str, list[str]]:
    table = np.array(list(scores.values()))
    rounding = compute_relative_tolerance(table[:, :1], np.array([[data.actual_size]]))
    first = rank_scores(table, rounding * table * [1, 0.5]) == 1  # a root halves a relative gap
    return {"mae": list(compress(scores, first[:, 0])), "rmse": list(compress(scores, first[:, 1]))}


def _explain_disagreement(
    data: ModelErrors, models: tuple[Working, ...], leaders: dict[str, list[str]]
) -> list[Finding]:
    """The fewest rows that cost a leader on MAE its lead on RMSE."""
    losers = [name for name in leaders["mae"] if name not in leaders["rmse"]]
    if not losers:
        return []
    spiky, steady = losers[0], leaders["rmse"][0]
    pair = data.errors[spiky], data.errors[steady]
    scale = max(each.cauchy_schwarz.largest for each in models if each.model in (spiky, steady))
    squares, steady_squares = (np.square(errors / scale) for errors in pair)
    gaps = squares - steady_squares
    needed = fewest_deciding_rows(np.sort(gaps)[::-1], 0, steady_squares.sum())
    if needed is None:
        return []
    culprits = largest_places(gaps, needed)
    rows = data.rows[culprits[:10]].tolist()
    share = float(squares[culprits].sum() / squares.sum())
    if len(rows) == 1:
        larger, smaller = (write_number(abs(float(errors[culprits[0]]))) for errors in pair)
        cause = f"Row {rows[0]} is why: {spiky} misses it by {larger}, {steady} by {smaller}."
        those, hold = "that row", "It holds"
    else:
        cause = (
            f"The cause is {count(len(culprits), 'row')} where {spiky} misses by more than "
            f"{steady}{': rows' if len(culprits) <= 5 else ', led by rows'} {listed(rows[:5])}."
        )
        those, hold = "those rows", "They hold"
    message = (
        f"{cause} {hold} {percent(share)} of {spiky}'s squared error, and squaring makes a large "
        f"miss count for more. Without {those}, {spiky} beats {steady} on both scores."
    )
    details = {"model": spiky, "other": steady, "rows": len(culprits), "row_numbers": rows}
    return [Finding("rankings_disagree", message, details | {"share_of_squared_error": share})]
