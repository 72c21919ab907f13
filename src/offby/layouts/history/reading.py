"""Read the history given as `train`, and lay its series end to end in time order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from offby.alignment import TIME_INDEXES, index_of, is_pandas
from offby.arrays import vector
from offby.batch import Floats, Integers, Roles
from offby.errors import InputError
from offby.files.opening import is_path, is_table, open_table
from offby.files.table import Table, notes_of, refusal
from offby.inputs import ids as identity
from offby.inputs.request import Request
from offby.keys import names
from offby.keys.codes import encode_keys
from offby.keys.times import time_order
from offby.layouts.history.columns import choose_history_columns
from offby.layouts.history.spacing import Ticks
from offby.layouts.steps import SERIES, compute_row_lengths, find_step_columns, read_steps
from offby.wording import listed


@dataclass(frozen=True)
class Training:
    """The past values of all series, end to end and each in time order."""

    values: Floats
    starts: Ticks  # of each series in `values`
    series: pl.DataFrame | None = None  # None for a single series
    times: pl.Series | None = None  # the distinct times as they were written, in order
    time_of: Integers | None = None  # each value's position in `times`
    notes: tuple[str, ...] = ()


def read_training(request: Request, roles: Roles) -> Training:
    train = request.train
    if getattr(train, "ndim", 0) == 1 and index_of(train) is not None:
        train = _index_to_columns(train if is_pandas(train) else train.to_series(), roles)
    if is_table(train):
        table = open_table(train, request.options, None if is_path(train) else "the history")
        if steps := find_step_columns(table, roles.actual):
            return _read_steps(table, steps, request, roles)
        return _read_table(table if table.replayable else _collect_stream(table, request), roles)
    values = np.asarray(vector(train, "the history"), np.float64)
    if not len(values):
        raise InputError("The history (--train) is empty. Pass the values before the forecasts.")
    if len(infinite := np.flatnonzero(np.isinf(values))):
        raise _infinite_error(f"position {infinite[0]}")
    return Training(values, np.zeros(1, np.int64), notes=_check_keys(roles, False, False))


def _read_steps(table: Table, steps: list[str], request: Request, roles: Roles) -> Training:
    """A row for each series, which ends where its cells do."""
    if len(roles.cluster) != 1:
        raise refusal(
            f"{table.name} has a row for each series. Name the forecasts' series with --cluster."
        )
    labels, values = read_steps(table, steps, request.id)
    lengths = np.maximum(compute_row_lengths(values), 1)
    values = values[np.arange(len(steps)) < lengths[:, None]]
    if np.isinf(values).any():
        raise _infinite_error(f"a cell of {table.name}")
    series = identity.compact_ids(labels[[SERIES]].rename({SERIES: roles.cluster[0]}))
    return Training(
        values, np.cumsum(lengths) - lengths, series, notes=_check_keys(roles, True, False)
    )


def _collect_stream(stream: Table, request: Request) -> Table:
    """In memory, since judging a history's columns takes more than one pass."""
    frames = [chunk.raw_keys for chunk in stream.read([], stream.columns)]
    table = open_table(
        pl.concat(frames) if frames else stream.sample(), request.options, stream.name
    )
    table.notes += stream.reading_notes().sentences
    return table


def _index_to_columns(values: Any, roles: Roles) -> Any:
    """A pandas Series as a frame, if its index may hold times or series and not row numbers."""
    index = values.index
    if index.nlevels > 1:
        levels = [name or f"level {n}" for n, name in enumerate(index.names, 1)]
    elif type(index).__name__ in TIME_INDEXES:
        levels = ["ds"]
    elif _holds_shuffled_years(index):
        levels = ["year"]
    elif index.dtype.kind not in "iuf" or (
        index.name
        and (index.name == roles.time or names.kind_of(str(index.name)) is names.ColumnKind.TIME)
    ):
        levels = [index.name or "the index"]
    else:
        return values
    return values.rename_axis(levels).to_frame(roles.actual)


def _holds_shuffled_years(index: Any) -> bool:
    if index.dtype.kind not in "iu" or index.is_monotonic_increasing:
        return False
    return bool(index.min() >= 1800 and index.max() <= 2100 and index.is_unique)


def _infinite_error(place: str) -> InputError:
    return InputError(f"The history is infinite at {place}. Correct the value or leave it empty.")


def _check_keys(roles: Roles, has_series: bool, has_time: bool) -> tuple[str, ...]:
    """Refuse cutoffs beside a history without times, and give a note if it lacks the series."""
    if roles.cutoff and not has_time:
        raise InputError(
            f"The forecasts have cutoffs (column {roles.cutoff!r}), so the history needs a time "
            f"column to tell what was known at each. Add {roles.time or 'ds'!r} to --train."
        )
    if roles.cluster and not has_series:
        return (f"The history has no column {listed(roles.cluster)}: all rows share one scale.",)
    return ()


def _read_table(table: Table, roles: Roles) -> Training:
    column, series_columns, time = choose_history_columns(table, roles)
    notes = _check_keys(roles, bool(series_columns), time is not None)
    if time is None:
        notes += ("The history has no time column, so its rows were taken in the order given.",)
    keyed = series_columns + ([time] if time else [])
    chunks = [chunk for chunk in table.read([column], keyed) if chunk.numbers.height]
    if not chunks:
        raise refusal(f"{table.name} has no rows. Pass the values before the forecasts.")
    values = pl.concat([chunk.numbers[column].cast(pl.Float64) for chunk in chunks]).to_numpy()
    keys = pl.concat([chunk.keys for chunk in chunks], rechunk=False)

    def where(position: int, name: str) -> str:
        return table.where(int(identity.row_numbers(chunks)[position]), name)

    if (infinite := np.isinf(values)).any():
        raise _infinite_error(where(int(infinite.argmax()), column))
    for key in keys:
        if key.has_nulls():
            place = where(key.is_null().arg_true()[0], key.name)
            raise InputError(
                f"The history has no value in {place}, so the row has no place in a series. "
                "Fill it in, or remove the row."
            )

    series, starts, codes = _find_series(keys[series_columns] if series_columns else None)
    if series is not None and not roles.cluster:
        if series.height > 1:
            raise refusal(
                f"{table.name} holds several series (column {series_columns[0]!r}), but the "
                "forecasts name none. Pass their column of series with --cluster."
            )
        series = None
    times, time_of = _rank_times(keys[time]) if time else (None, None)
    if codes is not None or not _rises(time_of, starts):
        if codes is None:
            codes = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(values)))
        places = codes if time_of is None else codes * (int(time_of.max()) + 1) + time_of
        order = _stable_order(places)
        sizes = np.bincount(codes)
        values, starts = values[order], np.cumsum(sizes) - sizes
        given, time_of = time_of, None if time_of is None else time_of[order]
        if times is not None and given is not None and not _rises(time_of, starts):
            fix = (
                f"A series has one value at each time, and {time!r} was taken for the time. "
                "Remove the repeats, or pass the column that tells series apart with --cluster."
            )
            named = keys.with_columns(times[given])
            raise identity.repeats_error(
                table, named, identity.row_numbers(chunks), fix, "time point"
            )
    notes += tuple(notes_of(table))
    return Training(values, starts, series, times, time_of, notes)


def _find_series(keys: pl.DataFrame | None) -> tuple[pl.DataFrame | None, Ticks, Integers | None]:
    """The distinct series, where each run of one starts, and row codes unless runs are series."""
    if keys is None:
        return None, np.zeros(1, np.int64), None
    if (
        keys.dtypes == [pl.String]
        and len(identity.run_starts(head := keys.head(1000))) > head.height / 2
    ):
        # Interleaved, as when sorted by time: few series, so a dictionary of them is quickest.
        distinct = keys.to_series().unique(maintain_order=True)
        codes = keys.to_series().cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).to_numpy()
        return identity.compact_ids(distinct.to_frame()), np.zeros(1, np.int64), codes
    starts = identity.run_starts(keys)
    runs = identity.compact_ids(keys[starts])
    first_runs, series_of = identity.number_by_first(identity.first_positions(runs))
    if len(first_runs) == runs.height:
        return runs, starts, None
    return runs[first_runs], starts, np.repeat(series_of, np.diff(starts, append=keys.height))


def _rank_times(column: pl.Series) -> tuple[pl.Series, Integers]:
    """One spelling of each time, in order, and each row's position among them."""
    keys = column
    if column.dtype in (pl.Datetime, pl.Duration, pl.Time):
        # Counted in a common step, times are small enough to be coded without sorting.
        instants = column.to_physical()
        step = int(np.gcd.reduce(instants.sample(1000, with_replacement=True, seed=0).to_numpy()))
        if step and ((steps := instants // step) * step).equals(instants):
            keys = steps
    codes = encode_keys(keys.to_frame())
    distinct = column[codes.example]
    ranks = time_order(distinct, column.name)
    return distinct[np.unique(ranks, return_index=True)[1]], ranks[codes.of_row]


def _rises(time_of: Integers | None, starts: Ticks) -> bool:
    if time_of is None:
        return True
    rising = time_of[1:] > time_of[:-1]
    rising[starts[1:] - 1] = True
    return bool(rising.all())


def _stable_order(places: Integers) -> Ticks:
    bits = len(places).bit_length()
    if int(places.max()).bit_length() + bits > 63:
        return np.argsort(places, kind="stable")
    # Sorting values is several times faster than sorting positions, so carry these in low bits.
    packed = places << bits
    packed |= np.arange(len(places))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed
