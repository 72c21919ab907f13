"""Test every pair on its own rows. Pairs are laid end to end, as segments of two models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offby.batch import ROW_ORDER, Floats, Grouping, Integers, Numbers
from offby.blocks import NUMPY_ROWS
from offby.comparison.differences import Differences
from offby.comparison.scores.differences import DifferenceTests
from offby.comparison.scores.means import SegmentMeans, pooled_standing, rounding_of
from offby.comparison.scores.ordering import sort_segments
from offby.comparison.scores.tables import create_test
from offby.compiling.switch import Meter
from offby.engine.moments.cells import UnitCodes, run_shift, units_of
from offby.engine.moments.layout import layout_for
from offby.engine.moments.segments import segments_of
from offby.engine.rows import Rows
from offby.engine.sums.lanes import cut_scales
from offby.inference.dependence import Dependence
from offby.inference.multiplicity import adjust_holm
from offby.inference.options import TestOptions
from offby.inference.outliers import Outliers
from offby.keys.codes import Codes, encode_integers
from offby.metrics.metric import Metric
from offby.metrics.terms import Term
from offby.threads import in_parallel, spans

_ROWS_AT_ONCE = 2**18
_METER, _SECONDS_PER_ROW = Meter(), 3e-8
_FIELD_COUNT = 13 + 2 * len(Outliers._fields)


class OwnRows(NamedTuple):
    """Every model's screened rows, spread out over all rows."""

    rows: Rows  # all that were read, for the actual values, the weights and the keys
    has: NDArray[np.bool_]  # by model and row
    outputs: Sequence[Mapping[str, Numbers]]  # of each model; they mean nothing where it has no row
    shared: Floats  # by model and model: how many rows both have


def compare_pairs(
    own: OwnRows,
    pairs: Sequence[tuple[int, int]],
    segment: Integers | None,
    segments: int,
    metrics: tuple[Metric, ...],
    dependence: Dependence | None,
    choices: TestOptions,
) -> dict[str, Floats]:
    """For each metric, an array [field, pair, segment], with NaN where a pair shares no row.

    The fields are the two scores, the first's fraction of rows with less loss, and then those that
    `create_differences` takes.
    """
    units = _encode_dimensions(own.rows, dependence)
    found = {m.name: np.full((_FIELD_COUNT, len(pairs) * segments), np.nan) for m in metrics}
    first, second = np.array(pairs).T
    shared = own.shared[first, second]
    met = np.flatnonzero(shared)
    compiled = _METER.repays(shared.sum() * (1 + len(units)) * _SECONDS_PER_ROW)

    def compare_some(some: slice) -> None:
        a, b = first[met[some]], second[met[some]]
        places = [np.flatnonzero(both) for both in own.has[a] & own.has[b]]
        rows = replace(_stacked(own, places, (a, b)), compiled=compiled)
        cell = np.repeat(met[some] * segments, list(map(len, places)))
        cell += 0 if segment is None else segment[rows.kept]
        cells, values = _compare_cells(rows, cell, units, metrics, dependence, choices)
        for metric, table in zip(metrics, values, strict=True):
            found[metric.name][:, cells] = table

    in_parallel(compare_some, spans(len(met), max(_ROWS_AT_ONCE // len(own.rows), 1)))
    return {
        name: table.reshape(_FIELD_COUNT, len(pairs), segments) for name, table in found.items()
    }


def create_differences(
    first: Floats, second: Floats, fields: Floats, not_beaten: NDArray[np.bool_]
) -> Differences:
    """The inverse of `_list_fields`. `first` and `second` are the scores on the shared rows."""
    standard_error, low, high, p_value, p_largest, p_checked, df, sample_size = fields[:8]
    method, dimension_kinds = np.nan_to_num(fields[8:10]).astype(np.uint16)
    first_outliers, second_outliers = (
        Outliers._make([*values[:-1], values[-1] > 0]) for values in np.split(fields[10:], 2)
    )
    return Differences(
        difference=first - second,
        standard_error=standard_error,
        low=low,
        high=high,
        p_value=p_value,
        p_largest=p_largest,
        p_adjusted=adjust_holm(p_largest),
        p_checked=p_checked,
        df=df,
        sample_size=sample_size,
        method=method,
        dimension_kinds=dimension_kinds,
        outliers=(first_outliers, second_outliers),
        not_beaten=not_beaten,
        first=first,
    )


def _list_fields(tested: Differences) -> list[Any]:
    fields: list[Any] = [tested.standard_error, tested.low, tested.high, tested.p_value]
    fields += [tested.p_largest, tested.p_checked, tested.df, tested.sample_size]
    fields += [tested.method, tested.dimension_kinds]
    if tested.outliers is None:
        return fields + [np.zeros_like(tested.low)] * 2 * len(Outliers._fields)
    return [*fields, *tested.outliers[0], *tested.outliers[1]]


def create_pair_tests(
    own: OwnRows,
    pair: tuple[int, int],
    metrics: tuple[Metric, ...],
    dependence: Dependence | None,
    options: TestOptions,
) -> DifferenceTests:
    """Return the tests of `pair` on its shared rows, as models 0 and 1."""
    first, second = np.array(pair)[:, None]
    rows = _stacked(own, [np.flatnonzero(own.has[first] & own.has[second])], (first, second))
    cells = encode_integers(np.zeros(len(rows), np.intp))
    units = _encode_dimensions(own.rows, dependence)
    return _create_tests(rows, cells, units, metrics, dependence, options)


def _encode_dimensions(rows: Rows, dependence: Dependence | None) -> dict[Grouping, UnitCodes]:
    dimensions = dependence.aggregated if dependence else ()
    return {dimension: _units(dimension, rows) for dimension in dimensions}


def _units(grouping: Grouping, rows: Rows) -> UnitCodes:
    if grouping != ROW_ORDER:
        return units_of(grouping, rows, 1)
    shift = run_shift(len(rows), 1, True)
    runs = encode_integers(np.arange(len(rows)) >> shift)
    return UnitCodes(runs, np.arange(len(runs)), None, shift)


def _stacked(own: OwnRows, by_pair: Sequence[Integers], sides: tuple[Integers, Integers]) -> Rows:
    def stack(name: str, models: Integers) -> Numbers:
        pairs = zip(models.tolist(), by_pair, strict=True)
        taken = [own.outputs[model][name][places] for model, places in pairs]
        return np.concatenate(taken, dtype=np.float64)

    rows, places = own.rows, np.concatenate(by_pair)
    outputs = [{name: stack(name, models) for name in own.outputs[0]} for models in sides]
    weights, scales = None if rows.w is None else rows.w[places], cut_scales(rows.scales, places)
    return replace(rows, y=rows.y[places], outputs=outputs, w=weights, scales=scales, kept=places)


def _create_tests(
    rows: Rows,
    by: Codes,
    units: Mapping[Grouping, UnitCodes],
    metrics: tuple[Metric, ...],
    dependence: Dependence | None,
    choices: TestOptions,
) -> DifferenceTests:
    within = {}
    for grouping, whole in units.items():
        of_row = whole.codes.of_row[rows.kept]
        codes = encode_integers(of_row)
        within[grouping] = replace(whole, codes=codes, unit=whole.unit[of_row[codes.example]])
    layout = layout_for(metrics, 2, rows.w is not None, dependence is not None)
    means = SegmentMeans(
        layout, sort_segments(segments_of(layout, rows, (by, None), within, False))
    )
    test = create_test(means, dependence, choices)
    rounding = rounding_of(means, means.unit)
    standings = {
        m.name: pooled_standing(m, means.values(m), means, means.unit, rounding) for m in metrics
    }
    return DifferenceTests(standings, [(0, 1)], choices.level, means, test)


def _compare_cells(
    rows: Rows,
    cell: Integers,
    units: Mapping[Grouping, UnitCodes],
    metrics: tuple[Metric, ...],
    dependence: Dependence | None,
    choices: TestOptions,
) -> tuple[Integers, list[Any]]:
    by = encode_integers(cell)
    pair_tests = _create_tests(rows, by, units, metrics, dependence, choices)
    assert pair_tests.means is not None
    total_weights = pair_tests.means.weight

    @cache
    def wins(loss: Term | None) -> Floats:
        """The first model's share of the weight, with ties split."""
        if loss is None:
            return np.full(len(by), np.nan)
        lead = np.zeros(len(by))
        for some in spans(len(rows), NUMPY_ROWS):
            signs = np.sign(rows.losses(loss, 1, some) - rows.losses(loss, 0, some))
            weights = rows.weights(some)
            lead += np.bincount(
                by.stored[some], signs if weights is None else signs * weights, len(by)
            )
        return np.asarray(0.5 + 0.5 * lead / total_weights, float)

    def fields(metric: Metric) -> list[Floats]:
        standing = pair_tests.standings[metric.name]
        first, second = standing.values
        is_tie = standing.ranks[0] == standing.ranks[1]  # but for rounding
        second = np.where(is_tie, first, second)
        tested = pair_tests.compute_differences(metric)
        return [first, second, wins(metric.loss), *(table[0] for table in _list_fields(tested))]

    return cell[by.example], list(map(fields, metrics))
