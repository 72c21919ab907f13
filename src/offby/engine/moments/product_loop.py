"""The compiled loop that adds up a layout's slots. It is the same for all metrics."""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from offby.blocks import SIDE_BY_SIDE, TILE
from offby.compiling.addresses import (
    at,
    bytes_at,
    call_at,
    floats_at,
    integers_at,
    prefetch,
    shorts_at,
)
from offby.compiling.loops import Loop, compile_loop, readonly_array
from offby.engine.moments.targets import TIED_ROW, aligned_zeros

_SUMS_IN_CACHE = 2**17

# Where a target's codes and tables lie, as `targets.StripeTotals` lays them out.
TARGET = np.dtype(
    [
        (name, np.intp)
        for name in (
            *("codes", "code_size", "count"),  # a size of 0 stands for one code
            *("slots", "sums", "sums_width"),
            *("runs", "runs_width", "position", "shift"),  # of the first row, in the first run
            *("losses", "worst", "places"),
        )
    ]
)
_JUST_BELOW_ONE = 1 - 2.0**-52


@intrinsic
def _add_side_by_side(context: Any, target: Any, source: Any) -> Any:
    """Add one row of several columns to neighbouring totals as a vector, which Numba would not."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.DoubleType(), SIDE_BY_SIDE)
        totals = builder.inttoptr(arguments[0], kind.as_pointer())
        values, row = builder.inttoptr(arguments[1], kind.element.as_pointer()), kind(ir.Undefined)
        for column in range(SIDE_BY_SIDE):
            value = builder.load(builder.gep(values, [ir.IntType(32)(column * TILE)]))
            row = builder.insert_element(row, value, ir.IntType(32)(column))
        builder.store(builder.fadd(builder.load(totals, align=8), row), totals, align=8)

    return types.none(target, source), generate


@register_jitable(error_model="numpy")
def _read_codes(target: Any, start: int, rows: int, codes: Any) -> None:
    address = target.codes + start * target.code_size
    if target.code_size == 1:
        for row in range(rows):
            codes[at(row)] = bytes_at(address)[row]
    elif target.code_size == 2:
        for row in range(rows):
            codes[at(row)] = shorts_at(address)[row]
    elif target.code_size:
        for row in range(rows):
            codes[at(row)] = integers_at(address)[row]


@register_jitable(error_model="numpy")
def _centre(tile: Any, rows: int, centred: Any, products: Any, pivots: Any, segments: Any) -> None:
    for k in range(len(centred)):
        u, pivot = centred[k] * TILE, pivots[k, 0]
        if pivots.shape[1] > 1:
            for row in range(rows):
                tile[at(u + row)] -= pivots[k, at(segments[at(row)])]
        else:
            for row in range(rows):
                tile[at(u + row)] -= pivot
    for k in range(len(products)):
        uv, u, v = products[k, 0] * TILE, products[k, 1] * TILE, products[k, 2] * TILE
        for row in range(rows):
            tile[at(uv + row)] = tile[at(u + row)] * tile[at(v + row)]


@register_jitable(error_model="numpy")
def _weigh(tile: Any, rows: int, width: int, w: Any) -> None:
    for row in range(rows):
        tile[TILE + row] = tile[2 * TILE + row] = w[at(row)]
    for column in range(2, width):
        for row in range(rows):
            tile[at(column * TILE + row)] *= w[at(row)]


@register_jitable(fastmath={"reassoc", "contract"}, error_model="numpy")
def _add_overall(tile: Any, rows: int, slots: Any, target: Any, start: int) -> None:
    sums, runs = floats_at(target.sums), floats_at(target.runs)
    position, shift = target.position + start, target.shift
    for slot in range(target.slots):
        u, v, x = slots[slot, 0] * TILE, slots[slot, 1] * TILE, slots[slot, 2] * TILE
        total = 0.0
        if v >= 0:
            for row in range(rows):
                total += (tile[at(u + row)] - tile[at(v + row)]) ** 2
        elif u and u == x:
            for row in range(rows):
                total += tile[at(u + row)] ** 2
        elif u:
            for row in range(rows):
                total += tile[at(u + row)] * tile[at(x + row)]
        else:
            for run in range(position >> shift, ((position + rows - 1) >> shift) + 1):
                first = max((run << shift) - position, 0)
                part = 0.0
                for row in range(min(((run + 1) << shift) - position, rows) - first):
                    part += tile[at(x + first + row)]
                runs[run * target.runs_width + slot] += part
        sums[slot] += total


@register_jitable(error_model="numpy")
def _find_lines(target: Any, start: int, rows: int, codes: Any, lines: Any) -> None:
    """The addresses of each row's totals: its plain sums, and its others."""
    position, shift, count = target.position + start, target.shift, target.count
    sums, runs, width, plain_width = target.sums, target.runs, target.sums_width, target.runs_width
    for row in range(rows):
        cell = ((position + row) >> shift) * count + codes[at(row)]
        lines[0, at(row)] = runs + 8 * cell * plain_width
        lines[1, at(row)] = sums + 8 * codes[at(row)] * width
    if count * width > _SUMS_IN_CACHE:  # then waiting for memory would take most of the time
        for row in range(rows):
            for ahead in range(0, 8 * target.losses, 64):
                prefetch(target.worst + 8 * codes[at(row)] * target.losses + ahead)
                prefetch(target.places + 8 * codes[at(row)] * target.losses + ahead)
            for ahead in range(0, 8 * plain_width, 64):
                prefetch(lines[0, at(row)] + ahead)
            for ahead in range(8 * plain_width, 8 * width, 64):
                prefetch(lines[1, at(row)] + ahead)


@register_jitable(error_model="numpy")
def _add_by_code(
    tile: Any, rows: int, width: int, slots: Any, group: Any, targets: Any, lines: Any
) -> None:
    """`group` is scratch space."""
    for slot in range(len(slots)):
        u, v, x = slots[slot, 0] * TILE, slots[slot, 1] * TILE, slots[slot, 2] * TILE
        place, source = slot % SIDE_BY_SIDE * TILE, group.ctypes.data
        leading = slot - slot % SIDE_BY_SIDE
        if min(leading + SIDE_BY_SIDE, len(slots)) <= width:  # the columns themselves
            source = tile.ctypes.data + at(8 * leading * TILE)
        elif v >= 0:
            for row in range(rows):
                group[at(place + row)] = (tile[at(u + row)] - tile[at(v + row)]) ** 2
        else:
            for row in range(rows):
                group[at(place + row)] = tile[at(u + row)] * tile[at(x + row)]
        if (slot + 1) % SIDE_BY_SIDE and slot + 1 < len(slots):
            continue
        for t in range(len(targets)):
            if targets[t].code_size and leading < targets[t].slots:
                own = lines[t, int(leading >= width)]
                for row in range(rows):
                    _add_side_by_side(own[at(row)] + 8 * leading, source + at(8 * row))


@register_jitable(error_model="numpy")
def _note_worst(
    tile: Any, rows: int, losses: Any, targets: Any, start: int, codes: Any, bars: Any
) -> None:
    """`bars` hold a value that a loss must exceed to matter: for each target, and then for all."""
    for k in range(len(losses)):
        u, lowest, above = losses[k] * TILE, bars[k, -1], False
        for row in range(rows):  # as vectors, and most tiles end here
            above |= tile[at(u + row)] > lowest
        if not above:
            continue
        bars[k, -1] = np.inf
        for t in range(len(targets)):
            target, own = targets[t], codes[t]
            if not target.losses:
                continue
            if not target.slots:  # the others' have been read
                _read_codes(target, start, rows, own)
            worst = numba.carray(floats_at(target.worst), (target.count, len(losses)))
            places = numba.carray(integers_at(target.places), worst.shape)
            for row in range(rows):
                size, code = tile[at(u + row)], at(own[at(row)])
                if size > worst[code, k]:
                    worst[code, k], places[code, k] = size, target.position + start + row
                elif size == worst[code, k]:
                    places[code, k] = TIED_ROW
            # With many codes, only now and then.
            if target.count <= TILE or start // TILE % (target.count // 16) == 0:
                bars[k, t] = np.inf
                for other in range(len(worst)):
                    # Until a tie is seen, a loss that equals the worst matters too.
                    factor = 1.0 if places[other, k] == TIED_ROW else _JUST_BELOW_ONE
                    bars[k, t] = min(bars[k, t], factor * worst[other, k])
            bars[k, -1] = min(bars[k, t], bars[k, -1])


def make_scratch(width: int, losses: int, targets: int) -> tuple[Any, ...]:
    tile = aligned_zeros((width + SIDE_BY_SIDE) * TILE)
    tile.fill(1)
    return (
        tile,
        np.zeros(SIDE_BY_SIDE * TILE),
        np.zeros((losses, targets + 1)),
        np.zeros((targets, TILE), np.intp),
        np.empty((targets, 2, TILE), np.intp),
    )


def _add_products(
    fill: int,  # the address of a `term_loop`
    length: int,
    inputs: Any,  # the addresses of the actual values, and of each model's predictions
    settings: Any,
    first: int,  # the first column that holds a term
    width: int,
    w: Any,  # empty for no weights
    centred: Any,
    products: Any,  # of centred columns
    pivots: Any,  # by the first target's codes
    slots: Any,
    losses: Any,  # the columns whose largest value is noted, with its position
    targets: Any,
    scratch: Any,  # made outside, since each kind of allocation takes long to compile
) -> None:
    tile, group, bars, codes, lines = scratch
    by_code = 0
    for t in range(len(targets)):
        by_code = max(by_code, targets[t].slots if targets[t].code_size else 0)
    given = np.intp(inputs.ctypes.data), len(inputs) - 1, np.intp(settings.ctypes.data)
    for start in range(0, length, TILE):
        rows = min(TILE, length - start)
        call_at(fill, (*given, start, rows, np.intp(tile.ctypes.data) + 8 * first * TILE))
        for t in range(len(targets)):
            if targets[t].code_size and targets[t].slots:
                _read_codes(targets[t], start, rows, codes[t])
                _find_lines(targets[t], start, rows, codes[t], lines[t])
        _centre(tile, rows, centred, products, pivots, codes[0])
        if len(w):
            _weigh(tile, rows, width, w[start:])
        _note_worst(tile, rows, losses, targets, start, codes, bars)
        _add_by_code(tile, rows, width, slots[:by_code], group, targets, lines)
        for t in range(len(targets)):
            if not targets[t].code_size:
                _add_overall(tile, rows, slots, targets[t], start)


@cache
def product_loop() -> Loop:
    """Does what `on_numpy` does, and works out the terms too."""
    floats, integers = readonly_array(float), readonly_array(np.intp)
    table, whole = readonly_array(np.intp, 2), types.intp
    arguments = (
        *(whole, whole, integers, floats, whole, whole, floats),
        *(integers, table, readonly_array(float, 2), table, integers, readonly_array(TARGET)),
        numba.typeof(make_scratch(1, 1, 1)),
    )
    return compile_loop(_add_products, arguments)
