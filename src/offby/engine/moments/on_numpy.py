"""Add a block's columns to the targets' totals, as `product_loop` does when compiled."""

import numpy as np

from offby.batch import Floats, Integers
from offby.engine.moments.targets import ONE_RUN, TIED_ROW, StripeTotals
from offby.keys.codes import Indexes

_FEW_CELLS = 2**16  # whose products are quicker to take all at once


def add_on_numpy(
    columns: Floats, targets: list[StripeTotals], codes: list[Integers], start: int
) -> None:
    for totals, own in zip(targets, codes, strict=True):
        _note_worst(columns, totals, own, start + totals.offset)
        if len(totals.slots):
            own = own.astype(np.intp, copy=False)
            _add_plain_sums(columns, totals, own, start + totals.offset)
            _add_moments(columns, totals, own)


def _add_moments(columns: Floats, totals: StripeTotals, codes: Indexes) -> None:
    slots, sums = totals.slots[totals.width :], totals.sums.T[totals.width :]
    if not len(codes) and columns.shape[1] * len(slots) <= _FEW_CELLS:
        left, right = columns[slots[:, 0]], columns[slots[:, 2]]
        paired = slots[:, 1] >= 0
        left[paired] = right[paired] = left[paired] - columns[slots[paired, 1]]
        sums[:, 0] += (left * right).sum(axis=1)
        return
    for total, (a, b, c) in zip(sums, slots.tolist(), strict=True):
        left, right = columns[a], columns[c]
        if b >= 0:
            left = right = left - columns[b]
        if not len(codes):
            total += np.einsum("i,i", left, right)
        else:
            np.add.at(total, codes, left * right)


def _add_plain_sums(columns: Floats, totals: StripeTotals, codes: Indexes, position: int) -> None:
    shift, rows = totals.shift, columns.shape[1]
    if not len(codes):
        runs = np.arange(position >> shift, ((position + rows - 1) >> shift) + 1)
        starts = np.maximum((runs << shift) - position, 0)
        sums = np.add.reduceat(columns, starts, axis=1) if shift else columns
        totals.runs[runs[0] : runs[-1] + 1, 0, : totals.width] += sums.T
        return
    if shift != ONE_RUN:
        codes = (np.arange(position, position + rows) >> shift) * len(totals.sums) + codes
    by_column = totals.runs.reshape(-1, totals.runs.shape[2]).T
    for total, column in zip(by_column, columns, strict=False):
        np.add.at(total, codes, column)


def _note_worst(columns: Floats, totals: StripeTotals, codes: Integers, position: int) -> None:
    head = 64 * len(totals.worst)
    if len(codes) > 4 * head and not totals.worst.any():  # so that few of the rest get past the bar
        _note_worst_by_code(columns[:, :head], totals, codes[:head], position)
        _note_worst_by_code(columns[:, head:], totals, codes[head:], position + head)
    elif len(codes):
        _note_worst_by_code(columns, totals, codes, position)
    else:
        _note_worst_overall(columns, totals, position)


def _note_worst_overall(columns: Floats, totals: StripeTotals, position: int) -> None:
    for loss, worst, places in zip(totals.losses, totals.worst.T, totals.places.T, strict=True):
        losses = columns[loss]
        row = losses.argmax()
        if losses[row] == worst[0]:
            places[0] = TIED_ROW
        elif losses[row] > worst[0]:
            worst[0] = losses[row]
            is_tied = losses[row + 1 :].max(initial=0) == worst[0]
            places[0] = TIED_ROW if is_tied else position + row


def _note_worst_by_code(
    columns: Floats, totals: StripeTotals, codes: Integers, position: int
) -> None:
    for loss, worst, places in zip(totals.losses, totals.worst.T, totals.places.T, strict=True):
        losses = columns[loss]
        # A row matters if it exceeds its code's worst loss, or is the first to tie with it.
        thresholds = np.where(places == TIED_ROW, np.nextafter(worst, np.inf), worst)
        has_common_threshold = len(worst) < len(losses) and worst.all()
        rows = np.flatnonzero(
            losses >= (thresholds.min() if has_common_threshold else thresholds[codes])
        )
        rows = rows[losses[rows] >= thresholds[codes[rows]]]
        previous = worst[codes[rows]]
        np.maximum.at(worst, codes[rows], losses[rows])
        is_worst = losses[rows] == worst[codes[rows]]
        rows = rows[is_worst]
        places[codes[rows]] = position + rows
        is_tied = (places[codes[rows]] != position + rows) | (losses[rows] == previous[is_worst])
        places[codes[rows[is_tied]]] = TIED_ROW
