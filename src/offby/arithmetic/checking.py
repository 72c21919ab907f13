"""Check reported figures against each other and, where there are any, against the errors.

A figure stands for every value that rounds to it, and is faulted only if none of them fits.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from offby.arithmetic.figures import TypedNumber, write_number
from offby.arithmetic.slips import ErrorFacts, find_slips
from offby.batch import Floats
from offby.finding import Finding
from offby.wording import count, digits_to_tell_apart

_AS_RMSE = {"mse": "√MSE", "sse": "√(SSE / n)"}


@dataclass(frozen=True)
class CheckRecord:
    """Figures are keyed "mae", "rmse", "mse" and "sse"."""

    reported: dict[str, TypedNumber]
    n: int | None  # counted from the errors if there are any, else as reported
    findings: list[Finding]  # faults only: none means consistent
    largest_error: tuple[float, float] | None = None  # bounds on its size; the upper may be inf
    right: dict[str, float] = field(default_factory=dict)  # computed from the errors, if given
    wrong: tuple[str, ...] = ()  # the reported figures that differ from `right`
    passed: tuple[str, ...] = ()  # the relations that hold, in words
    implied: dict[str, float] = field(default_factory=dict)  # what follows from consistent figures
    dropped: str = ""  # a sentence about rows left out
    notes: tuple[str, ...] = ()  # how the input was read


class _Root(NamedTuple):
    """The RMSE according to one reported figure."""

    source: str
    low: float
    value: float
    high: float
    words: str


class _Relation(NamedTuple):
    holds: bool
    kind: str
    words: str  # of whichever outcome it had
    suspect: str | None = None  # the figure in which to look for a slip


def check_figures(reported: dict[str, TypedNumber], n: int | None) -> CheckRecord:
    """What the figures say about each other."""
    figures = _Figures(reported, n)
    faults = figures.find_faults()
    if not faults:
        passed = tuple(relation.words for relation in figures.test_relations())
        largest, implied = figures.bound_largest_error(), figures.derive_others()
        return CheckRecord(reported, n, [], largest, passed=passed, implied=implied)
    findings = [Finding(fault.kind, fault.words) for fault in faults]
    for name in dict.fromkeys(fault.suspect for fault in faults if fault.suspect):
        findings += find_slips(name, reported[name], *figures.bound_facts_without(name))
    if reported.keys() == {"mae", "rmse"} and len(findings) == 1:
        findings += _find_relabellings(reported, n)
    return CheckRecord(reported, n, findings)


def _find_relabellings(reported: dict[str, TypedNumber], n: int | None) -> Iterator[Finding]:
    """Other names under which a clashing MAE and RMSE would fit."""
    mae, rmse = reported["mae"], reported["rmse"]
    if not _Figures({"mae": rmse, "rmse": mae}, n).find_faults():
        yield Finding("swapped", "MAE and RMSE could be swapped: they fit the other way round.")
    if not _Figures({"mae": mae, "mse": rmse}, n).find_faults():
        root = write_number(math.sqrt(rmse.value))
        message = f"RMSE {rmse.text} could be the MSE: its square root, {root}, fits."
        yield Finding("mse_as_rmse", message, {"figure": "rmse"})


def check_errors(
    reported: dict[str, TypedNumber], n: int | None, errors: Floats, scores: dict[str, float]
) -> CheckRecord:
    """The figures against the errors, whose mae, mse, rmse and mean_error are `scores`."""
    rows, largest = len(errors), float(np.abs(errors).max())
    spread = float(np.std(errors / largest)) * largest if largest else 0.0
    facts = ErrorFacts(scores["mae"], scores["rmse"], rows, scores["mean_error"], spread)
    right = {name: scores[name] for name in ("mae", "rmse", "mse")} | {"sse": rows * scores["mse"]}
    wrong = tuple(name for name, f in reported.items() if not f.reaches(right[name], right[name]))
    findings, swapped = [], set()
    if n not in (None, rows):
        message = f"n is given as {n:,}, but there {'is' if rows == 1 else 'are'} "
        findings.append(Finding("wrong_n", message + f"{count(rows, 'error')}.", {"right": rows}))
    for one, other in combinations(wrong, 2):
        if all(reported[a].reaches(right[b], right[b]) for a, b in [(one, other), (other, one)]):
            swapped |= {one, other}
            message = f"{one.upper()} and {other.upper()} are swapped."
            findings.append(Finding("swapped", message, {"figures": [one, other]}))
    for name in wrong:
        if name not in swapped:
            figure = reported[name]
            named = find_slips(name, figure, facts, facts)
            findings += named or [_describe_unexplained(name, figure, right[name])]
    if wrong:
        faults = _Figures(reported, n or rows).find_faults()
        findings += [Finding(fault.kind, fault.words) for fault in faults]
    return CheckRecord(reported, rows, findings, (largest, largest), right, wrong)


def _describe_unexplained(name: str, figure: TypedNumber, right: float) -> Finding:
    given = f"{name.upper()} {figure.text}"
    value = write_number(right, digits_to_tell_apart([right, figure.value]) + 1)
    if 0 < right - figure.value < figure.step:
        message = f"{given} is {value} with its last digits cut off instead of rounded."
        return Finding("truncated", message, {"figure": name})
    message = f"{given} should be {value}. None of the usual slips gives it; check the rows used."
    return Finding("wrong_value", message, {"figure": name})


def _as_root(name: str, figure: TypedNumber, n: int | None) -> _Root:
    """RMSE, MSE and SSE go on one scale, where no square can overflow."""
    ends = max(figure.low, 0), figure.value, figure.high
    if name == "rmse":
        return _Root(name, *ends, f"RMSE {figure.text}")
    rows = n if n and name == "sse" else 1
    low, value, high = (math.sqrt(end / rows) for end in ends)
    return _Root(name, low, value, high, f"{_AS_RMSE[name]} = {write_number(value)}")


class _Figures:
    """Reported figures. A negative one is a fault by itself, and says nothing of the others."""

    def __init__(self, reported: dict[str, TypedNumber], n: int | None) -> None:
        self.reported, self.n = reported, n
        usable = {name: figure for name, figure in reported.items() if figure.value >= 0}
        self.mae, self.sse = usable.get("mae"), usable.get("sse")
        sources = ("rmse", "mse", "sse") if n else ("rmse", "mse")
        self.roots = [_as_root(name, usable[name], n) for name in sources if name in usable]
        self.rmse_low = max((root.low for root in self.roots), default=0.0)
        self.rmse_high = min((root.high for root in self.roots), default=math.inf)

    def find_faults(self) -> list[_Relation]:
        return [relation for relation in self.test_relations() if not relation.holds]

    def test_relations(self) -> Iterator[_Relation]:
        for name, figure in self.reported.items():
            if figure.value < 0:
                words = f"{name.upper()} {figure.text} is negative, which no errors can make it."
                hint = " Signed errors may have been averaged." * (name == "mae")
                yield _Relation(False, "negative", words + hint)
        if self.mae and self.roots:
            yield from self._test_against_mae(self.mae, self.roots)
        for one, other in combinations(self.roots, 2):
            yield self._test_same_root(one, other)
        if self.sse and self.n is None:
            yield from self._test_without_n(self.sse)

    def _test_against_mae(self, mae: TypedNumber, roots: list[_Root]) -> Iterator[_Relation]:
        # Rounding to the same digit keeps two values in order, so it excuses no gap at all.
        rmse = self.reported.get("rmse")
        reversed_ = rmse and rmse.step == mae.step and 0 <= rmse.value < mae.value * (1 - 1e-12)
        below = roots[:1] if reversed_ else [root for root in roots if root.high < mae.low]
        root = (below or roots)[0]
        words = f"{root.words} is not below MAE {mae.text}"
        if below:
            words = f"{root.words} is below MAE {mae.text}. No errors give an RMSE below their MAE"
        elif root.value < mae.value:
            words += ", once rounding is allowed for. More digits would tell"
        yield _Relation(not below, "rmse_below_mae", words + ".", root.source)
        if self.n:
            bound = f"√n × MAE = {write_number(math.sqrt(self.n) * mae.value)}"
            above = [root for root in roots if root.low > math.sqrt(self.n) * mae.high]
            root = (above or roots)[0]
            words = f"{root.words} is not above {bound}"
            if above:
                words = f"{root.words} is above {bound}, its value if one row holds all the error"
            elif root.value > math.sqrt(self.n) * mae.value:
                words += ", once rounding is allowed for"
            yield _Relation(not above, "rmse_above_bound", words + ".", root.source)

    def _test_same_root(self, one: _Root, other: _Root) -> _Relation:
        holds = one.low <= other.high and other.low <= one.high
        value = other.value if one.source == "rmse" else other.value * other.value
        figure = self.reported[one.source]
        formula = _AS_RMSE[other.source] if one.source == "rmse" else "SSE / n"
        digits = max(figure.digits, 0 if holds else digits_to_tell_apart([value, figure.value]))
        words = (
            f"{one.source.upper()} {figure.text} {'matches' if holds else 'does not match'} "
            f"{formula} = {write_number(value, digits)}."
        )
        return _Relation(holds, f"{one.source}_{other.source}_mismatch", words, one.source)

    def _test_without_n(self, sse: TypedNumber) -> Iterator[_Relation]:
        """Without n, SSE must still be a whole number of MSEs, and hold at least one row."""
        if self.roots:
            low, high = self.rmse_low, self.rmse_high
            fewest = max(1.0, float(np.ceil(sse.low / high / high))) if high else 1.0
            holds = fewest * low * low <= sse.high
            words = f"SSE {sse.text} is {'' if holds else 'not '}MSE times a whole number of rows."
            yield _Relation(holds, "no_whole_n", words)
        elif self.mae:
            holds = self.mae.low <= math.sqrt(sse.high)
            words = f"SSE {sse.text} is {'not ' * holds}below MAE², the least it can be."
            yield _Relation(holds, "sse_below_mae", words)

    def bound_facts_without(self, name: str) -> tuple[ErrorFacts, ErrorFacts]:
        """The least and the most that the other figures allow."""
        others = [root for root in self.roots if root.source != name]
        low, high = (others[-1].low, others[-1].high) if others else (math.nan, math.nan)
        least, most = (max(self.mae.low, 0), self.mae.high) if self.mae else (math.nan, math.nan)
        n = self.n or math.nan
        return ErrorFacts(least, low, n), ErrorFacts(most, high, n)

    def derive_others(self) -> dict[str, float]:
        if not self.roots:
            return {}
        rmse = min(self.roots, key=lambda root: root.high - root.low).value
        values = {"rmse": rmse, "mse": rmse * rmse}
        if self.n:
            values["sse"] = self.n * rmse * rmse
        return {name: value for name, value in values.items() if name not in self.reported}

    def bound_largest_error(self) -> tuple[float, float] | None:
        """Bounds on the largest absolute error, over all values that round to the figures."""
        mae_low, mae_high = (max(self.mae.low, 0), self.mae.high) if self.mae else (0.0, math.inf)
        rmse_low, rmse_high = self.rmse_low, self.rmse_high
        # Σe² ≤ largest × Σ|e|, so the largest is at least RMSE² / MAE.
        least = max(mae_low, rmse_low, rmse_low * (rmse_low / mae_high) if mae_high else 0)
        most = math.sqrt(self.sse.high) if self.sse else math.inf
        if self.n:
            # It is greatest when all other rows miss by the same amount (Samuelson's inequality).
            rmse = min(rmse_high, math.sqrt(self.n) * mae_high)
            mae = min(rmse, max(mae_low, rmse / math.sqrt(self.n)))
            most = min(most, mae + math.sqrt((self.n - 1) * (rmse - mae)) * math.sqrt(rmse + mae))
        return (least, max(least, most)) if least or most < math.inf else None
