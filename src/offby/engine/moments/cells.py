"""Number the units of a grouping, such as clusters or time points, in bounded memory.

Past a limit, clusters are dealt into buckets by their hashes and neighbouring times are joined.
Either leaves a valid test, and neither depends on how the rows were cut into batches.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from offby.batch import TIMES, Floats, Grouping
from offby.engine.rows import Rows
from offby.errors import InputError
from offby.keys.codes import Codes, Indexes, cross_codes, encode_integers, unite_labels
from offby.keys.hashing import BUCKET_BITS, BUCKETS, TO_BUCKET, Hashes, hash_keys, scramble

if TYPE_CHECKING:
    import polars as pl

MOST_UNITS = 2**BUCKET_BITS
_MOST_RUNS = 2048
_STRETCH_BITS = 12  # times that are too many are joined into at most 2 ** this many stretches
_MOST_BUCKET_CELLS, _MOST_RUN_CELLS = 2**18, 2**14  # in all segments together


@dataclass(frozen=True)
class Cells:
    """The plain sums of each pair of a segment and a unit that has rows."""

    segment: Indexes
    unit: Indexes  # a hash, a bucket, a run, or a place in `labels`
    labels: pl.DataFrame | None  # of times
    sums: Floats  # column by cell
    shift: int | None = None  # units were joined by dropping this many binary digits


@dataclass(frozen=True)
class UnitCodes:
    """A batch's rows, numbered by unit."""

    codes: Codes
    unit: Indexes  # of each code
    labels: pl.DataFrame | None = None
    shift: int | None = None


def units_of(grouping: Grouping, rows: Rows, segments: int) -> UnitCodes:
    if grouping.kind == "bucket":
        return _numbered(_bootstrap_buckets(rows))
    if grouping.kind in TIMES:
        return _time_units(grouping, rows)
    return _cluster_units(grouping, rows, segments)


def run_shift(rows: int, segments: int, in_blocks: bool) -> int:
    """Runs of neighbouring rows hold 2 ** this many each.

    Segments that come `in_blocks` each meet just a few of the runs, which must then be shorter.
    """
    most = max(1, min(_MOST_RUNS, _MOST_RUN_CELLS * (16 if in_blocks else 1) // segments))
    return ((rows - 1) // most).bit_length()


def _numbered(of_row: Indexes, shift: int | None = None) -> UnitCodes:
    codes = encode_integers(of_row)
    return UnitCodes(codes, of_row[codes.example], None, shift)


def _bootstrap_buckets(rows: Rows) -> Indexes:
    """The first rows get a bucket each. Later ones are hashed, since data are often sorted."""
    numbers = rows.numbers(np.arange(len(rows))).astype(np.intp)
    hashed = (scramble(numbers) >> np.uint64(54)).view(np.intp)
    return np.where(numbers <= BUCKETS, numbers - 1, hashed)


def seems_many(rows: Rows, columns: tuple[str, ...]) -> bool:
    """Whether it is worth looking for more than MOST_UNITS values before numbering them all."""
    if len(rows) <= MOST_UNITS:
        return False
    return rows.keys(columns, np.random.default_rng(0).choice(len(rows), 4096)).n_unique() > 3950


def hashes_of_rows(grouping: Grouping, rows: Rows, hashes: Hashes | None = None) -> Hashes:
    """Each row's hash. Rows that lack a guessed entity have nothing in common, so theirs differ."""
    hashes = hash_keys(rows.raw_keys(grouping.columns)) if hashes is None else hashes
    if grouping.kind == "entity" and len(lacking := np.flatnonzero(hashes & 1)):
        hashes[lacking] = scramble(-rows.numbers(lacking).astype(np.int64)) >> np.uint64(1) | 1
    return hashes


def _cluster_units(grouping: Grouping, rows: Rows, segments: int) -> UnitCodes:
    shift, most = _bucket_shift(segments), max(MOST_UNITS, segments)
    if segments <= MOST_UNITS and seems_many(rows, grouping.columns):
        hashes = hashes_of_rows(grouping, rows)
        seen = np.zeros(16 * MOST_UNITS, bool)
        seen[hashes >> (TO_BUCKET - 4)] = True
        if np.count_nonzero(seen) > most:
            return _numbered(hashes >> shift, shift)
    codes, labels = rows.coded(grouping.columns)
    units = UnitCodes(codes, hash_keys(labels))
    if grouping.kind == "entity" and (units.unit & 1).any():
        units = _numbered(hashes_of_rows(grouping, rows, units.unit[codes.of_row]))
    if len(units.unit) <= most:
        return units
    return _numbered((units.unit >> shift)[units.codes.of_row], shift)


def _bucket_shift(segments: int) -> int:
    buckets = min(MOST_UNITS, max(BUCKETS, _MOST_BUCKET_CELLS // segments))
    return 64 - buckets.bit_length()


def points_in_time(grouping: Grouping, times: pl.Series) -> pl.Series:
    from offby.keys.times import guessed_time_points, time_points

    return (time_points if grouping.kind == "time" else guessed_time_points)(times, times.name)


def _time_units(grouping: Grouping, rows: Rows) -> UnitCodes:
    columns = grouping.columns
    if seems_many(rows, columns) and (joined := _join_times(grouping, rows.raw_keys(columns))):
        codes, shift = joined
        return UnitCodes(codes, np.arange(len(codes)), rows.keys(columns, codes.example), shift)
    codes, labels = rows.coded(columns)
    if not (joined := _join_times(grouping, labels)):
        return UnitCodes(codes, np.arange(len(codes)), labels)
    same, shift = joined
    codes = codes.joined(same)
    return UnitCodes(codes, np.arange(len(codes)), labels[same.example], shift)


def _join_times(
    grouping: Grouping, times: pl.DataFrame, least: int | None = None
) -> tuple[Codes, int] | None:
    """Codes for the shortest stretches of time of which there are few enough, and their shift.

    None where the times are few enough as they are, or cannot be put in order from these alone.
    """
    from offby.keys.cleaning import clean_key

    if times.width > 1 or (least is None and times.height <= MOST_UNITS):
        return None
    try:
        points = points_in_time(grouping, clean_key(times.to_series()))
    except InputError:
        return None
    points = points.dt.epoch("us") if hasattr(points.dtype, "time_zone") else points.to_physical()
    values = points.cast(float).to_numpy()
    known = np.isfinite(values)
    ordered = values if known.all() else values[known]
    ordered = ordered if (ordered[1:] >= ordered[:-1]).all() else np.sort(ordered)
    if not len(ordered) or (least is None and _changes(ordered) < MOST_UNITS):
        return None

    def stretches(times: Floats, shift: int) -> Floats:
        found: Floats = np.floor(times * 2.0**-shift) - np.floor(ordered[0] * 2.0**-shift)
        return found

    # At this shift the whole span fits, and gaps may allow a smaller one.
    shift = int(np.log2(ordered[-1] - ordered[0] or 1)) - _STRETCH_BITS + 2
    while least is None or shift > least:
        # A thinned list that has too many already spares a look at all.
        finer = (
            stretches(ordered[::step], shift - 1) for step in (len(ordered) // MOST_UNITS + 1, 1)
        )
        if any(_changes(own) >= 2**_STRETCH_BITS for own in finer):
            break
        shift -= 1
    shift = shift if least is None else max(shift, least)
    return encode_integers(np.where(known, stretches(values, shift), -1).astype(np.int64)), shift


def _changes(ordered: Floats) -> int:
    return int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def merge_cells(parts: Sequence[Cells]) -> Cells:
    """The cells of several pieces, whose segments are numbered alike, with units matched."""
    shift = max((part.shift for part in parts if part.shift is not None), default=None)
    if parts[0].labels is None:
        labels, units = None, [part.unit >> ((shift or 0) - (part.shift or 0)) for part in parts]
    else:
        labels, places = unite_labels([part.labels for part in parts if part.labels is not None])
        units = [place[part.unit] for place, part in zip(places, parts, strict=True)]
    segment = np.concatenate([part.segment for part in parts])
    sums = np.concatenate([part.sums for part in parts], axis=1)
    return sum_cells(Cells(segment, np.concatenate(units), labels, sums, shift))


def limit_units(grouping: Grouping, cells: Cells, segments: int, rows: float) -> Cells:
    """The cells with their units joined, where there have come to be too many."""
    if cells.labels is not None:
        if not (joined := _join_times(grouping, cells.labels, cells.shift)):
            return cells
        codes, shift = joined
        labels = cells.labels[codes.example]
        return sum_cells(replace(cells, unit=codes.of_row[cells.unit], labels=labels, shift=shift))
    most = max(MOST_UNITS, segments)
    if grouping.kind == "order":
        shift = run_shift(int(rows), segments, len(cells.unit) < 2 * (cells.unit.max() + segments))
    elif cells.shift or (len(cells.unit) > most and len(encode_integers(cells.unit)) > most):
        shift = _bucket_shift(segments)
    else:
        return cells
    further = max(shift - (cells.shift or 0), 0)
    return sum_cells(replace(cells, unit=cells.unit >> further, shift=further + (cells.shift or 0)))


def sum_cells(cells: Cells) -> Cells:
    """Each pair of segment and unit once, in order of segment and then of unit."""
    segment, unit = cells.segment, cells.unit
    if (
        (segment[1:] > segment[:-1]) | (segment[1:] == segment[:-1]) & (unit[1:] > unit[:-1])
    ).all():
        return cells
    units = encode_integers(unit)
    codes = encode_integers(segment * len(units) + units.of_row)
    if len(codes) == len(unit):
        sums = cells.sums[:, codes.example]
    else:
        sums = np.array([np.bincount(codes.of_row, column, len(codes)) for column in cells.sums])
    return replace(cells, segment=segment[codes.example], unit=unit[codes.example], sums=sums)


def cross_with_segments(units: UnitCodes, by: Codes | None) -> tuple[Codes, Indexes, Indexes]:
    """Each row's cell, and each cell's segment and unit."""
    if by is None:
        return units.codes, np.zeros(len(units.codes), np.intp), units.unit
    cells = cross_codes(by, units.codes)
    return cells, by.of_row[cells.example], units.unit[units.codes.of_row[cells.example]]
