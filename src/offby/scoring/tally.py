"""Scores that build up batch by batch."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

from numpy.typing import ArrayLike

from offby.alignment import check_columns, column_labels
from offby.engine.sums.lanes import Scales
from offby.engine.sums.totals import Sums
from offby.errors import InputError
from offby.metrics.choosing import MetricChoice, as_choice
from offby.metrics.sameness import is_same_choice
from offby.scoring.parameters import Missing
from offby.scoring.plan import (
    NOTHING_COUNTS,
    combine_outputs,
    outputs_of,
    plan_for,
    scales_of_history,
    sum_outputs,
    with_spread,
)
from offby.wording import listed


class Tally:
    """Running sums for one model. The result is that of scoring all its batches at once.

    A tally pickles, so workers can each fill one and send it back to be merged.

    Parameters
    ----------
    metrics : names or functions, optional
        As for `score`, except those that need the rows themselves, such as medae and gini.
    multioutput : "uniform_average", "variance_weighted", "raw_values" or array
        How to average over outputs.
    missing : "raise" or "drop"
        Whether a row with a missing value is refused or left out.
    y_train : array, optional
        The series' history in time order, for MASE and RMSSE.
    season : int
        Their naive forecast repeats the value from this many steps before.

    Examples
    --------
    >>> Tally("mae").update([0, 0], [1, 3]).update([0], [5]).result()
    {'mae': 3.0}
    """

    __module__ = "offby"  # the name in a pickle, which must outlast any move of this file

    def __init__(
        self,
        metrics: MetricChoice | None = None,
        *,
        multioutput: str | ArrayLike = "uniform_average",
        missing: Missing = "raise",
        y_train: ArrayLike | None = None,
        season: int = 1,
    ) -> None:
        self._plan = with_spread(plan_for(metrics), multioutput)
        if others := self._plan.for_classes + self._plan.for_quantiles:
            raise InputError(
                f"A Tally scores predictions of one number, and not {others[0]}. Pass "
                "the batches to offby.compare as a stream."
            )
        if self._plan.needs_rows:
            raise InputError(
                f"A Tally holds sums, which cannot give {listed(self._plan.needs_rows)}. "
                "Use offby.score on all the rows."
            )
        self._multioutput = multioutput
        self._missing = missing
        self._scales: list[Scales] = scales_of_history(self._plan, y_train, season)
        self._sums: list[Sums] = []
        self._columns = column_labels(y_train)

    def update(
        self, y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add a batch. One that is refused leaves the tally as it was; an empty one is ignored."""
        if not (_is_empty(y_true) and _is_empty(y_pred)):
            outputs = outputs_of(y_true, y_pred, sample_weight)
            self._add(
                sum_outputs(self._plan, outputs, self._scales, self._missing)[0],
                column_labels(y_true) if len(outputs) > 1 else [],
            )
        return self

    def merge(self, other: Tally) -> Self:
        """Add another tally's rows to this one, in place."""
        if not isinstance(other, Tally):
            raise InputError(f"A Tally merges with another Tally; got {type(other).__name__}.")
        if self._plan.names != other._plan.names:
            raise InputError(
                f"These tallies hold different metrics: {self._plan.names} and "
                f"{other._plan.names}. Create both with the same list."
            )
        for mine, theirs in zip(self._plan.metrics, other._plan.metrics, strict=True):
            if not is_same_choice(as_choice(mine), as_choice(theirs)):
                raise InputError(
                    f"These tallies hold different functions under the name {mine.name!r}. "
                    "Create both with the same function."
                )
        if len(self._plan.terms.terms) != len(other._plan.terms.terms):
            raise InputError(
                "Only one of these tallies has multioutput='variance_weighted'. Give it to both."
            )
        self._add([replace(sums, terms=self._plan.terms) for sums in other._sums], other._columns)
        return self

    def result(self) -> dict[str, Any]:
        """The scores so far, by metric name."""
        if not self._sums:
            raise InputError(f"The tally is empty. {NOTHING_COUNTS}")
        scores = combine_outputs(
            [self._plan.values(sums) for sums in self._sums], self._multioutput, self._sums
        )
        return dict(zip(self._plan.names, scores, strict=True))

    def _add(self, sums: list[Sums], columns: list[Any]) -> None:
        check_columns("The tally", self._columns, "these rows", columns)
        if not (self._sums and sums):
            self._sums = self._sums or sums
        elif len(sums) == len(self._sums):
            self._sums = list(map(Sums.merged, self._sums, sums))
        else:
            raise InputError(
                f"The tally holds {len(self._sums)} outputs and these rows have {len(sums)}. "
                "Give the same columns every time."
            )
        self._columns = self._columns or columns

    def __getstate__(self) -> dict[str, Any]:
        """Plain values and no class of ours, so that a stored tally opens in later releases."""
        return {
            "format": 1,
            "metrics": [as_choice(metric) for metric in self._plan.metrics],
            "multioutput": self._multioutput,
            "missing": self._missing,
            "scales": self._scales,
            "columns": self._columns,
            "sums": [(sums.totals, sums.pivots) for sums in self._sums],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != 1:
            raise InputError("This tally was stored by a later offby. Upgrade to open it.")
        self._plan = with_spread(plan_for(state["metrics"]), state["multioutput"])
        self._multioutput, self._missing = state["multioutput"], state["missing"]
        self._scales, self._columns = state["scales"], state.get("columns", [])
        self._sums = [Sums(self._plan.terms, totals, pivots) for totals, pivots in state["sums"]]

    def __repr__(self) -> str:
        return f"Tally(metrics={self._plan.names})"


def _is_empty(values: Any) -> bool:
    try:
        return len(values) == 0
    except TypeError:
        return False
