"""Add up a set of terms over one model's rows, with NumPy or a compiled loop, to the same bits."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from offby.batch import Floats, Numbers
from offby.blocks import BLOCK, LANES, NUMPY_ROWS, STRIPE
from offby.compiling.switch import Meter
from offby.metrics.terms import Factor, Term
from offby.settings import compile_mode, thread_limit
from offby.threads import in_parallel, spans

# The per-row parameters that factors name, each an array or one value for all rows.
Scales = Mapping[str, Any]

_COMPILED_DTYPES = frozenset(map(np.dtype, ["f8", "f4", "i8", "i4", "i2", "i1", "u4", "u2", "u1"]))


class TermSet:
    """Terms that are added up together, laid out once so that each call does little."""

    def __init__(self, terms: tuple[Term, ...]) -> None:
        self.terms = tuple(sorted(terms, key=lambda term: term.largest))
        self.summed = sum(not term.largest for term in terms)
        self.position = {term: index for index, term in enumerate(self.terms)}
        self.factors = tuple(dict.fromkeys(f for term in self.terms for f in term.factors))
        self.parts = [tuple(map(self.factors.index, term.factors)) for term in self.terms]
        self.centred = [index for index, factor in enumerate(self.factors) if factor.centred]
        self.squares = [k for k, part in enumerate(self.parts) if part[1:] == part[:1]]
        self.compiles = all(factor.compiles for factor in self.factors)
        self.scaled = any(isinstance(factor.parameter, str) for factor in self.factors)
        self.no_pivots = [0.0] * len(self.factors)
        self.seconds_per_row = (1 + len(terms)) * 4e-10  # on NumPy, roughly
        self.settings = (
            None if self.centred or self.scaled else loop_settings(self, {}, self.no_pivots)
        )
        self.meters: defaultdict[tuple[Any, ...], Meter] = defaultdict(Meter)
        self.loops: dict[tuple[Any, ...], Any] = {}

    def recipe(self, terms: Iterable[Term]) -> str:
        """Some of the terms, as text that a compiled loop is built from."""
        return " ".join(
            "*".join(f"{f.formula.__name__}@{self.factors.index(f)}" for f in term.factors)
            for term in terms
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return term_set, (self.terms,)


_term_set = lru_cache(maxsize=256)(TermSet)


def term_set(terms: Iterable[Term]) -> TermSet:
    return _term_set(tuple(dict.fromkeys(terms)))


def evaluate_factor(factor: Factor, e: Floats, y: Floats, p: Floats, scales: Scales) -> Floats:
    """A factor on some rows, or NaN throughout if a row is outside its domain."""
    domain = factor.domain
    if domain and (y.min() <= domain.actual_above or p.min() <= domain.predicted_above):
        return np.full(len(y), np.nan)
    parameter = factor.parameter
    values: Floats = factor.formula(
        e, y, p, scales[parameter] if isinstance(parameter, str) else parameter
    )
    return values


def row_losses(term: Term, y: Floats, p: Floats, scales: Scales, unit: float = 1.0) -> Floats:
    """A factor or its square on some rows, with the data divided by `unit`."""
    values = evaluate_factor(term.first, y - p, y, p, scales)
    if term.first.linear and unit != 1:
        values = values / unit
    return values if term.second is None else np.square(values, out=values)


def as_floats(values: Numbers) -> Floats:
    return np.ascontiguousarray(values, dtype=np.float64)


def cut_scales(scales: Scales, rows: Any) -> Scales:
    return {name: s[rows] if isinstance(s, np.ndarray) else s for name, s in scales.items()}


def add_up(
    terms: TermSet,
    y: Numbers,
    p: Numbers,
    w: Numbers | None,
    scales: Scales,
    pivots: list[float],
    compiled: bool | None = None,
    skipping: bool = False,
    peaks: Floats | None = None,
) -> list[float]:
    """Each term's weighted sum, then the total weight, which is NaN if a weight is negative.

    `compiled` is for a caller that knows the size of the whole job. With `skipping`, a row with a
    missing value has weight 0. A compiled loop also raises `peaks` to the largest weighted squared
    error in each block and lane.
    """
    loop = None
    if terms.compiles and compiled is not False:
        loop = _loop_for(terms, y, p, w, scales, compiled, (skipping, peaks is not None))
    if loop is None:
        found = _in_stripes_on_numpy(terms, y, p, w, scales, pivots, skipping)
    else:
        settings = terms.settings or loop_settings(terms, scales, pivots)
        if len(y) <= STRIPE:
            found = loop(y, p, w, settings, peaks)[0]
        else:
            # One call adds several stripes, since each call has to wait for the GIL.
            stripes = -(-len(y) // STRIPE)
            shares = spans(len(y), STRIPE * min(4, -(-stripes // thread_limit())))

            def add_share(rows: slice) -> Any:
                own = peaks if peaks is None else peaks[rows.start // BLOCK :]
                return loop(y[rows], p[rows], w if w is None else w[rows], settings, own)

            found = _across_stripes(terms, np.concatenate(in_parallel(add_share, shares)))
    totals: list[float] = found.tolist()
    if w is None and not skipping:
        totals[-1] = float(len(y))
    return totals


def _loop_for(
    terms: TermSet,
    y: Numbers,
    p: Numbers,
    w: Numbers | None,
    scales: Scales,
    wanted: bool | None,
    options: tuple[bool, bool],
) -> Any:
    if terms.scaled and any(isinstance(scale, np.ndarray) for scale in scales.values()):
        return None
    contiguous = y.flags.c_contiguous and p.flags.c_contiguous
    if w is None:
        kind: tuple[Any, ...] = (contiguous, *options, y.dtype, p.dtype)
    else:
        kind = (contiguous and w.flags.c_contiguous, *options, y.dtype, p.dtype, w.dtype)
    loop = terms.loops.get(kind)
    if loop is not None:
        return None if compile_mode() == "never" else loop
    wanted = wanted or terms.meters[kind].repays(1e-5 + len(y) * terms.seconds_per_row)
    if wanted and _COMPILED_DTYPES.issuperset(kind[3:]):
        from offby.engine.sums.loops import lane_loop

        recipe = terms.recipe(terms.terms)
        loop = terms.loops[kind] = lane_loop(recipe, terms.summed, len(terms.factors), *kind)
    return loop


def loop_settings(terms: TermSet, scales: Scales, pivots: Sequence[float]) -> tuple[float, ...]:
    """Each factor's parameter and pivot, as a compiled loop takes them."""
    settings: tuple[float, ...] = ()
    for factor, pivot in zip(terms.factors, pivots, strict=True):
        parameter = factor.parameter
        settings += (scales[parameter] if isinstance(parameter, str) else parameter, pivot)
    return settings


@np.errstate(all="ignore")
def _in_stripes_on_numpy(
    terms: TermSet,
    y: Numbers,
    p: Numbers,
    w: Numbers | None,
    scales: Scales,
    pivots: list[float],
    skipping: bool,
) -> Floats:
    def add_stripe(stripe: slice) -> Floats:
        lanes = np.zeros((len(terms.terms) + 1, LANES))
        for start in range(stripe.start, stripe.stop, NUMPY_ROWS):
            rows = slice(start, start + NUMPY_ROWS)
            block = as_floats(y[rows]), as_floats(p[rows]), w if w is None else as_floats(w[rows])
            block = _without_gaps(*block) if skipping else block
            _add_block(terms, lanes, *block, cut_scales(scales, rows) if scales else scales, pivots)
        return _across(terms, lanes)

    if len(y) <= STRIPE:
        return add_stripe(slice(0, len(y)))
    return _across_stripes(terms, np.array(in_parallel(add_stripe, spans(len(y), STRIPE))))


def _without_gaps(y: Floats, p: Floats, w: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Rows with a missing value get a weight of 0, and values that every formula accepts."""
    y, p, w = y.copy(), p.copy(), np.ones(len(y)) if w is None else w.copy()
    gaps = np.flatnonzero(np.isnan(y - p))
    gaps = gaps[~np.isinf(y[gaps]) & ~np.isinf(p[gaps]) & (w[gaps] >= 0)]
    y[gaps], p[gaps], w[gaps] = 1, 1, 0 * w[gaps]
    return y, p, w


def _add_block(
    terms: TermSet,
    lanes: Floats,
    y: Floats,
    p: Floats,
    w: Floats | None,
    scales: Scales,
    pivots: list[float],
) -> None:
    error = y - p
    values = [evaluate_factor(factor, error, y, p, scales) for factor in terms.factors]
    for index in terms.centred:
        values[index] = values[index] - pivots[index]
    for k, part in enumerate(terms.parts):
        term = values[part[0]] if len(part) == 1 else values[part[0]] * values[part[1]]
        if k < terms.summed:
            _add(lanes[k], term if w is None else w * term)
        else:
            lanes[k, 0] = np.maximum(lanes[k, 0], (term if w is None else term * (w > 0)).max())
    if w is not None:
        _add(lanes[-1], w if w.min() >= 0 else w * math.nan)


def _add(lanes: Floats, values: Floats) -> None:
    while len(values) > BLOCK:
        lanes += np.add.reduce(values[:BLOCK].reshape(-1, LANES))
        values = values[BLOCK:]
    left_over = len(values) % LANES
    whole = len(values) - left_over
    if whole:
        lanes += np.add.reduce(values[:whole].reshape(-1, LANES))
    if left_over:
        lanes[:left_over] += values[whole:]


def _across(terms: TermSet, partial: Floats) -> Floats:
    """Combine the partial results in each term's row."""
    totals: Floats = np.add.reduce(partial, axis=1)
    if terms.summed < len(terms.terms):
        totals[terms.summed : -1] = partial[terms.summed : -1].max(axis=1)
    return totals


@np.errstate(all="ignore")
def _across_stripes(terms: TermSet, by_stripe: Floats) -> Floats:
    return _across(terms, by_stripe.T.copy())
