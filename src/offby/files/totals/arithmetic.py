"""Decide which rows are totals: those whose label and arithmetic agree.

The verdict is on labels, not positions, so it holds in whatever order the rows come again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from offby.batch import Floats, Integers
from offby.files.table import refusal
from offby.files.totals.claims import SUMS, Claim, as_labels, claim_of
from offby.files.totals.survey import (
    Label,
    Search,
    Survey,
    extremes_of,
    measure_rows,
    sums_and_counts,
)
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES

Flags = NDArray[np.bool_]
TotalsRows = dict[Label, Integers]  # the numbers of the rows with each label

_FEW_LABELS = 6  # every choice of totals among so many labels is tried
_CLOSING_ROWS = 12
# The labels that pivot tables put on a mean.
_MEANS = (Claim.MEAN, Claim.ALL, Claim.TOTAL, Claim.SUBTOTAL, Claim.NONE)
_WAY_OUT = "If it is a totals row, remove it; if it is an observation, "


def is_total(piece: pl.DataFrame, totals: TotalsRows) -> Flags:
    """For each row, whether it has one of these labels."""
    found = np.zeros(piece.height, bool)
    for name in {column for column, _ in totals}:
        cells, labels = piece[name], [text for column, text in totals if column == name]
        if cells.dtype in TEXT_TYPES:
            found |= as_labels(cells).is_in(labels).to_numpy()
        elif "" in labels:
            found |= cells.is_null().to_numpy()
    return found


def find_totals(search: Search, survey: Survey, place: Callable[[int], str]) -> TotalsRows:
    """The most labels whose rows all agree with the remaining rows. A doubtful row is refused."""
    with np.errstate(all="ignore"):
        if survey.suspects is not None:
            return _Trial(search, survey, survey.suspects, place).judge()
        is_sum = _equal(survey.last, survey.sums[0] - survey.last, np.sqrt(survey.height)).all()
    is_candidate = survey.height > 3 and search.may_end_in_sum(survey.height)
    if is_sum and is_candidate and _is_beyond_chance(survey.last):
        if search.labels:
            raise refusal(
                f"{place(survey.height)} is the sum of the rows above it. {_WAY_OUT}pass column "
                f"{search.labels[0]!r} as --by or --cluster."
            )
        raise refusal(
            f"{place(survey.height)} has no label, and is the sum of the rows above it. "
            f"{_WAY_OUT}give it a label in an id column."
        )
    return {}


@dataclass(frozen=True)
class _Evidence:
    """On each suspect, when some of the suspects are taken for totals."""

    agrees: Flags  # its numbers are what its label says
    is_zero: Flags  # it is the sum of rows of zeros, which tells nothing
    is_doubtful: Flags  # it agrees in part, or is too large for an observation
    is_sum_of_all: Flags
    is_doubled: Flags  # the other rows add up to a multiple of it


class _Trial:
    """Tries sets of labels as the totals of a surveyed table."""

    def __init__(
        self, search: Search, survey: Survey, suspects: pl.DataFrame, place: Callable[[int], str]
    ) -> None:
        self._search, self._survey, self._suspects, self._place = search, survey, suspects, place
        self._given, self._rows = suspects["numbers"].to_numpy(), suspects["row"].to_numpy()
        self._claims = np.array([claim_of(text) for text in suspects["label"]])
        held = suspects.with_row_index("index").group_by("column", "label", maintain_order=True)
        # For each label that may mark totals, the suspects that have it.
        self._members: dict[Label, Integers] = {
            (column, text): np.array(members)
            for column, text, members in held.agg("index").iter_rows()
            if (column, text) not in survey.common
            and not search.is_common((column, text), len(members))
        }
        self._known: dict[frozenset[Label], _Evidence] = {}

    def judge(self) -> TotalsRows:
        labels = list(self._members)
        sums = [label for label in labels if claim_of(label[1]) in SUMS]
        named = [label for label in sums if claim_of(label[1]) in (Claim.TOTAL, Claim.SUBTOTAL)]
        starts: list[Sequence[Label]] = [labels, sums, named]
        if is_few := len(labels) <= _FEW_LABELS:
            starts += [some for n in range(len(labels)) for some in combinations(labels, n)]
        found = max(map(self._keep_agreeing, starts), key=len)
        wider = [self._evidence(found.union(more)) for more in (sums, labels)]
        # A sum of all rows that comes out right vouches for the rows that it covers.
        seen = self._evidence(found)
        is_vouched = any(seen.is_sum_of_all[self._members[label]].all() for label in found)
        totals = {}
        for label, members in self._members.items():
            if label in found:
                if self._is_skipped(label, seen):
                    totals[label] = self._rows[members]
            elif len(members) > 1 or not is_vouched:
                alone = [self._evidence(found | {label})] if is_few else []
                self._check(label, wider + alone)
        return totals

    def _keep_agreeing(self, labels: Sequence[Label]) -> frozenset[Label]:
        """What is left of these labels once all of those that do not agree count as rows."""
        found = frozenset(labels)
        while found:
            seen = self._evidence(found)
            fits = seen.agrees | seen.is_zero
            held = ((label, self._members[label]) for label in found)
            kept = {label for label, rows in held if fits[rows].all() and seen.agrees[rows].any()}
            # The largest value is some row's own, and Max is a name.
            if all(claim_of(text) in (Claim.MIN, Claim.MAX, Claim.MEDIAN) for _, text in kept):
                break
            if kept == found:
                return found
            found = frozenset(kept)
        return frozenset()

    def _is_skipped(self, label: Label, seen: _Evidence) -> bool:
        """For a label whose rows agree."""
        members, claim = self._members[label], claim_of(label[1])
        row = int(self._rows[members[0]])
        if claim is Claim.NONE:
            is_last = row > self._survey.height - len(self._rows[self._rows >= row])
            is_plain = seen.is_sum_of_all[members[0]] and _is_beyond_chance(self._given[members[0]])
            if is_plain and is_last:
                return True
            is_telling = self._survey.height > 2 and len(set(self._given[members[0]])) > 1
            if is_plain or (is_last and is_telling):
                raise refusal(
                    f"{self._place(row)} has no label, and is the sum or mean of the other rows. "
                    f"{_WAY_OUT}give it a label in column {label[0]!r}."
                )
            return False
        if len(members) == 1 or claim is Claim.SUBTOTAL or claim not in (*SUMS, Claim.MEAN):
            return True
        # One for each model is a totals row. One for each day may be the top of a hierarchy.
        for name, (key, *more) in enumerate(self._search.groupings):
            is_model = not more and names.is_model_label_name(key)
            if is_model and self._suspects[str(name)].gather(members).is_unique().all():
                return True
        self._check_recurring(label)
        return False

    def _check(self, label: Label, trials: list[_Evidence]) -> None:
        """Refuse a label that does not agree, unless its rows look like observations."""
        members, (column, text), claim = self._members[label], label, claim_of(label[1])
        doubtful = np.any([seen.is_doubtful[members] for seen in trials], axis=0)
        doubled = np.any([seen.is_doubled[members] for seen in trials], axis=0)
        if doubled.all() and (text or _is_beyond_chance(self._given[members[0]])):
            raise refusal(
                f"{self._locate(members[0])} is a total, but the other rows add up to a "
                "multiple of it, so some of them are subtotals, as in a pivot table. Remove the "
                "rows that sum up others."
            )
        is_subtotal = claim is Claim.SUBTOTAL
        if claim is Claim.NONE or 2 * doubtful.sum() < len(members) + (not is_subtotal):
            return
        if len(members) > 1 and not is_subtotal:
            self._check_recurring(label)
            return
        agrees = np.any([seen.agrees[members] for seen in trials], axis=0)
        raise refusal(
            f"{self._locate(members[np.argmin(agrees)])} is labelled {text!r} and looks "
            "like a summary, but the other rows do not bear out all of its numbers. "
            f"{_WAY_OUT}change its label in column {column!r}."
        )

    def _check_recurring(self, label: Label) -> None:
        if label[0] not in self._search.segments:
            raise refusal(
                f"{self._locate(self._members[label][0])} and the other rows labelled "
                f"{label[1]!r} are the sums or means of other rows. Remove them or, if they are "
                f"forecasts in their own right, pass column {label[0]!r} as --by or --cluster."
            )

    def _locate(self, suspect: int) -> str:
        return self._place(int(self._rows[suspect]))

    def _evidence(self, totals: frozenset[Label]) -> _Evidence:
        if totals not in self._known:
            self._known[totals] = self._weigh(totals)
        return self._known[totals]

    def _weigh(self, totals: frozenset[Label]) -> _Evidence:
        taken = np.zeros(len(self._given), bool)
        for label in totals:
            taken[self._members[label]] = True
        given, survey, counted = self._given, self._survey, self._given[~taken]
        sums = survey.sums + measure_rows(counted)
        low, high = extremes_of(np.vstack([survey.extremes, counted]))
        is_named = self._claiming(Claim.TOTAL, Claim.SUBTOTAL)
        may_be_sum, may_be_mean = self._claiming(*SUMS, Claim.NONE), self._claiming(*_MEANS)
        slack = np.where(self._claiming(Claim.MEAN), 0.05, 0.005)
        is_precise = given != np.round(given)
        agrees, is_zero, in_part = np.zeros((3, len(given)), bool)
        for number, others in enumerate(self._sum_others(taken, sums[:2].ravel())):
            total, n = np.split(others, 2, axis=-1)
            # A row may equal its neighbour by chance, unless it is called that row's total.
            is_sum = _equal(given, total, np.sqrt(n)) & (n > np.where(is_named, 0, min(number, 1)))
            is_mean = _equal(given, total / n, 1, slack) & (n > 1) & may_be_mean
            is_sum &= may_be_sum
            telling = (is_sum | (is_mean & (low != high))) & (given != 0)
            # Small whole numbers agree by chance in a column or two.
            is_firm = is_precise | is_sum & ((np.abs(given) >= 100) | (number == 0) & (n > 2))
            agrees |= _mostly_agrees(given, is_sum | is_mean, telling, is_firm)
            is_zero |= (is_sum & (given == 0) | np.isnan(given)).all(axis=1)
            in_part |= (is_sum & (given != 0) & (n > 1) & (is_firm | (number == 0)))[:, 0]
        is_unknown = np.zeros(len(given), bool)
        rows = None if survey.plain is None else np.vstack([survey.plain, counted])
        for claim, exact in _compute_statistics(sums, low, high, rows):
            if (claims := self._claiming(claim)).any():
                is_equal = _equal(given, exact, 1, 0.05) & claims
                agrees |= _mostly_agrees(given, is_equal, is_equal & (given != 0), is_precise)
                is_unknown |= claims[:, 0] & np.isnan(sums[-1, 0]) & np.isnan(exact).all()
        is_unknown &= self._rows > survey.height - _CLOSING_ROWS  # a long stream keeps no scores

        def everywhere(flags: Flags) -> Flags:
            return np.asarray((flags | np.isnan(given)).all(axis=1) & flags.any(axis=1))

        largest = extremes_of(np.abs(np.vstack([low, high, given[~is_named[:, 0]]])))[1]
        is_outsize = np.abs(given) > 2 * largest
        is_outsize = (is_outsize & is_named & (sums[1] > 1))[:, 0]
        is_extreme = self._claiming(Claim.MIN, Claim.MAX, Claim.MEDIAN)[:, 0]
        is_doubtful = (agrees & ~is_extreme) | in_part | is_outsize | is_unknown
        shares = [_equal(given, sums[0] / k, np.sqrt(sums[1])) & may_be_sum for k in (1, 2, 3, 4)]
        is_largest = (given >= high) & (given > low)
        is_doubled = np.any([everywhere(share & is_largest) for share in shares[1:]], axis=0)
        return _Evidence(agrees, is_zero, is_doubtful, everywhere(shares[0]), is_doubled)

    def _claiming(self, *claims: Claim) -> Flags:
        return np.asarray(np.any([self._claims == claim for claim in claims], axis=0))[:, None]

    def _sum_others(self, taken: Flags, whole: Floats) -> Iterator[Floats]:
        """Sums and counts of what a total may cover: all rows, a block, or those with its keys."""
        yield whole
        counted = sums_and_counts(self._given) * ~taken[:, None]
        above = self._suspects["above"].to_numpy() + counted.cumsum(axis=0)
        columns = self._suspects["column"].to_numpy()
        for ends in (taken, *(taken & (columns == name) for name in set(columns[taken]))):
            blocks = np.diff([np.zeros_like(whole), *above[ends], whole], axis=0)
            for side in (blocks[:-1], blocks[1:]):
                others = np.zeros_like(above)
                others[ends] = side
                yield others
        for name, groups in self._survey.groups.items():
            hashes = self._suspects.select(hash=name)
            plain = hashes.join(groups, "hash", "left", maintain_order="left").drop("hash")
            group = np.unique(hashes["hash"].to_numpy(), return_inverse=True)[1]
            np.add.at(more := np.zeros_like(counted), group, counted)
            yield plain.to_numpy() + more[group]


def _compute_statistics(
    sums: Floats, low: Floats, high: Floats, rows: Floats | None
) -> list[tuple[Claim, Floats]]:
    """What each label may stand for in each column."""
    total, n, size, square, error, squared, relative, symmetric = sums
    variation = square - total**2 / n
    shares = {Claim.MAPE: relative / n, Claim.SMAPE: symmetric / n, Claim.WAPE: error / size[0]}
    found = [
        *((Claim.COUNT, n), (Claim.MIN, low), (Claim.MAX, high)),
        *((Claim.DEVIATION, np.sqrt(variation / (n - lost))) for lost in (0, 1)),
        *((Claim.MAE, error / n), (Claim.MSE, squared / n), (Claim.RMSE, np.sqrt(squared / n))),
        *((claim, share * unit) for claim, share in shares.items() for unit in (1, 100)),
        (Claim.R2, 1 - squared / variation[0]),
    ]
    if rows is not None:
        medians = pl.DataFrame(rows, orient="row").fill_nan(None).median()
        found.append((Claim.MEDIAN, medians.to_numpy()[0]))
    return found


def _mostly_agrees(given: Floats, equal: Flags, telling: Flags, firm: Flags) -> Flags:
    """All of a row's numbers agree, or the actual value and enough beside a ratio or the like."""
    known, agreeing = (~np.isnan(given)).sum(axis=1), telling.sum(axis=1)
    is_whole = (equal.sum(axis=1) == known) & (agreeing > 0)
    return np.asarray(
        is_whole | ((telling & firm)[:, 0] & (agreeing > 1) & (2 * agreeing >= known))
    )


def _is_beyond_chance(numbers: Floats) -> bool:
    """Small or equal numbers add up by chance, as 1, 2 and 3 do."""
    return len(set(numbers[np.abs(numbers) >= 20])) > 1


def _equal(
    given: Floats, exact: Floats, roundings: Floats | float, within: Floats | float = 0.005
) -> Flags:
    """Equal but for rounding to the digits that `given` has, and `within` this share."""
    decimals = sum(np.round(given, digits) != given for digits in range(9))
    rounding = np.fmin(0.5 * 0.1**decimals * roundings, within * np.abs(exact))
    return np.asarray(np.abs(given - exact) <= rounding + 1e-6 * np.abs(given)) & np.isfinite(given)
