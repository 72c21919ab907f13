"""Add up a layout's slots over a batch: overall, or for each code."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from offby.batch import Floats, Integers
from offby.blocks import BLOCK, STRIPE
from offby.engine.moments.layout import SQUARED_WEIGHT, Layout
from offby.engine.moments.on_numpy import add_on_numpy
from offby.engine.moments.targets import Products, StripeTotals, Target, join_stripes
from offby.engine.rows import Rows
from offby.engine.sums.lanes import (
    TermSet,
    as_floats,
    cut_scales,
    evaluate_factor,
    loop_settings,
    row_losses,
    term_set,
)
from offby.keys.codes import Indexes
from offby.threads import in_parallel, spans

_CELLS_IN_CACHE = 2**20
_NO_CODES, _NO_WEIGHTS = np.empty(0, np.intp), np.empty(0)


# Adds some rows to the targets' totals, given their codes and the first one's place in the batch.
Adder = Callable[[list[StripeTotals], list[Integers], int], None]


def pivots_of(layout: Layout, rows: Rows, examples: Indexes) -> Floats:
    """The value of each centred column on these rows, to measure their segments from."""
    pivots = {}
    for term, own in layout.columns.items():
        for model, column in enumerate(own):
            if column in layout.centred:
                y, p = as_floats(rows.y[examples]), as_floats(rows.predicted[model][examples])
                pivots[column] = evaluate_factor(term.first, y - p, y, p, {})
    return np.array([pivots[column] for column in layout.centred]).reshape(-1, len(examples))


def add_products(
    layout: Layout, rows: Rows, pivots: Floats, targets: Sequence[Target]
) -> list[Products]:
    """The sums for each target. The first target's codes choose among the pivots."""
    compiled = rows.compiled
    terms = term_set(layout.shared + layout.own)
    fused = compiled and terms.compiles and not terms.scaled and rows.unit == 1
    block = STRIPE if fused else min(len(rows), BLOCK, max(4096, _CELLS_IN_CACHE // layout.width))

    def add_stripe(stripe: slice) -> list[StripeTotals]:
        columns = np.ones((layout.width, 0 if fused else block))
        totals = [StripeTotals(layout, target, stripe, compiled) for target in targets]
        for start in range(stripe.start, stripe.stop, block):
            span = slice(start, min(start + block, stripe.stop))
            codes = [_NO_CODES if t.codes is None else t.codes.of_span(span) for t in targets]
            if fused:
                add = _from_rows(layout, terms, rows, span, pivots)
            else:
                filled = columns[:, : span.stop - start]
                of_rows = pivots[:, codes[0]] if pivots.shape[1] > 1 else pivots
                _fill(filled, layout, rows, span, of_rows)
                add = _from_columns(layout, filled) if compiled else partial(add_on_numpy, filled)
            add(totals, codes, start)
        return totals

    # Each stripe has its own totals, so with many codes there are few stripes.
    most = len(rows) // max(BLOCK, 32 * max(map(len, targets)))
    most = max(min(most, 2), most // 4)  # and a stripe has several blocks, to repay its columns
    stripes = next((count for count in (16, 8, 4, 2) if count <= most), 1)
    by_stripe = in_parallel(add_stripe, spans(len(rows), -(-len(rows) // stripes)))
    return [join_stripes(own) for own in zip(*by_stripe, strict=True)]


def _from_rows(layout: Layout, terms: TermSet, rows: Rows, span: slice, pivots: Floats) -> Adder:
    weights = rows.weights(span)
    return partial(
        _in_loop,
        layout,
        (terms.recipe(terms.terms), terms.recipe(layout.own)),
        loop_settings(terms, {}, terms.no_pivots),
        [as_floats(values[span]) for values in (rows.y, *rows.predicted)],
        layout.first,
        _NO_WEIGHTS if weights is None else weights,
        (layout.centred, layout.centred_products, pivots),
    )


def _from_columns(layout: Layout, columns: Floats) -> Adder:
    """For terms that NumPy must work out: each column goes in as if it were a prediction."""
    as_given, uncentred = ("predicted@0",) * 2, ((), (), np.empty((0, 0)))
    return partial(_in_loop, layout, as_given, (0.0, 0.0), [*columns], 1, _NO_WEIGHTS, uncentred)


def _in_loop(
    layout: Layout,
    recipes: tuple[str, ...],
    settings: tuple[float, ...],
    inputs: list[Floats],
    first: int,
    weights: Floats,
    centring: tuple[Any, Any, Floats],
    targets: list[StripeTotals],
    codes: list[Integers],
    start: int,
) -> None:
    from offby.engine.moments.product_loop import TARGET, make_scratch, product_loop
    from offby.engine.moments.term_loop import term_loop

    records = [
        (
            *(own.ctypes.data, own.itemsize * bool(len(own)), len(t.sums)),
            *(len(t.slots), t.sums.ctypes.data, t.sums.shape[1]),
            *(t.runs.ctypes.data, t.runs.shape[2], start + t.offset, t.shift),
            *(len(t.losses), t.worst.ctypes.data, t.places.ctypes.data),
        )
        for t, own in zip(targets, codes, strict=True)
    ]
    centred, products, pivots = centring
    fill = term_loop(*recipes, len(settings))
    product_loop()(
        fill.address,
        len(inputs[0]),
        np.array([values.ctypes.data for values in inputs], np.intp),
        np.array(settings, np.float64),
        first,
        layout.width,
        weights,
        np.array(centred, np.intp),
        np.array(products, np.intp).reshape(-1, 3),
        pivots,
        layout.slots,
        np.array(layout.losses, np.intp),
        np.array(records, TARGET),
        make_scratch(layout.width, len(layout.losses), len(targets)),
    )


def _fill(columns: Floats, layout: Layout, rows: Rows, span: slice, pivots: Floats) -> None:
    y, scales, weights = as_floats(rows.y[span]), cut_scales(rows.scales, span), rows.weights(span)
    column = layout.first
    for model, predicted in enumerate(rows.predicted):
        p = as_floats(predicted[span])
        for term in layout.own if model else layout.shared + layout.own:
            if term.first.output:
                columns[column] = rows.outputs[model][term.first.output][span]
            elif not term.first.centred:
                columns[column] = row_losses(term, y, p, scales, rows.unit)
            elif not term.second:  # products of centred factors come below
                values = row_losses(term, y, p, scales) - pivots[layout.centred.index(column)]
                columns[column] = values if rows.unit == 1 else values / rows.unit
            column += 1
    for product, u, v in layout.centred_products:
        np.multiply(columns[u], columns[v], out=columns[product])
    if weights is not None:
        columns[layout.weight] = columns[SQUARED_WEIGHT] = weights
        columns[SQUARED_WEIGHT:] *= weights
