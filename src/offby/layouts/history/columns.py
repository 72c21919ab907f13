"""Decide which columns of a history hold its values, series and times."""

from __future__ import annotations

import numpy as np
import polars as pl

from offby.batch import Roles
from offby.errors import InputError
from offby.files.table import Table
from offby.inputs.ids import run_starts
from offby.keys import names
from offby.keys.names import ColumnKind, kind_of
from offby.keys.times import holds_dates, may_be_time, points_or_none
from offby.layouts.history.spacing import ticks
from offby.layouts.in_memory import read_frame
from offby.wording import listed


def choose_history_columns(table: Table, roles: Roles) -> tuple[str, list[str], str | None]:
    """The columns of values, series and time. Others must not call these into question."""
    series = _choose_series(table, roles)
    free = [name for name in table.columns if name not in series]
    time = _choose_time(table, roles, free)
    free = [name for name in free if name != time]
    numbers = [name for name in free if table.sample()[name].dtype.is_numeric()]
    found = (
        names.matching_names(roles.actual, free)
        or names.named_like(names.ACTUAL_NAMES, numbers)
        or [name for name in numbers if not kind_of(name)]
    )
    if len(found) != 1:
        raise InputError(
            f"Which column of {table.name} holds the past values? Call it {roles.actual!r}, as in "
            f"the forecasts. Its columns are {listed([repr(name) for name in table.columns], 20)}."
        )
    if roles.cutoff is None or time:  # cutoffs without times have a refusal of their own
        others = [name for name in free if name != found[0]]
        _refuse_pooling(table, roles, others, series, time)
        if time is None:
            _refuse_disorder(table, others, series)
    return found[0], series, time


def _choose_series(table: Table, roles: Roles) -> list[str]:
    sample = table.sample()
    series = [
        column for name in roles.cluster for column in names.matching_names(name, table.columns)[:1]
    ]
    customary = names.named_like(names.SERIES_NAMES, table.columns)[:1]
    if not series and len(roles.cluster) == 1:
        series = customary
    # Other labels suggest series under another name, which must not be joined end to end.
    labels = [
        name
        for name in table.columns
        if kind_of(name) is ColumnKind.ID
        or not (
            sample[name].dtype.is_numeric()
            or kind_of(name)
            or name == roles.time
            or holds_dates(sample[name])
        )
    ]
    if len(series) < len(roles.cluster) and (series or labels):
        for name in roles.cluster:
            names.resolve_name(name, table.columns, "--cluster", table.name)
    return series or customary  # the latter only to check that there is just one


def _choose_time(table: Table, roles: Roles, free: list[str]) -> str | None:
    sample = table.sample()
    named = names.matching_names(roles.time, free) if roles.time else []
    named += names.named_like([*names.TIME_NAMES, "t"], free)
    for name in named:
        if may_be_time(sample[name]):
            return name
    dated = [name for name in free if holds_dates(sample[name]) and sample[name].n_unique() > 1]
    others = dated or [name for name in free if kind_of(name) is ColumnKind.TIME]
    return others[0] if len(others) == 1 and may_be_time(sample[others[0]]) else None


def _refuse_pooling(
    table: Table, roles: Roles, others: list[str], series: list[str], time: str | None
) -> None:
    """A label may divide the history into series, whatever the forecasts call it."""
    sample = table.sample()
    entities = (
        g.columns[0] for g in roles.groupings or () if g.kind == "entity" and not g.is_candidate
    )
    labels = (*roles.by, *roles.id, *roles.ignored, *entities)
    theirs = roles.by if time else labels
    shared = {column for name in theirs for column in names.matching_names(name, others)}
    # Series that are pooled mostly repeat their times, so a history with times is less suspect.
    unmatched = [n for n in labels if not names.matching_names(n, others)]
    for name in others:
        values, kind = sample[name], kind_of(name)
        is_named = kind is not None or not (values.dtype.is_numeric() or values.dtype == pl.Boolean)
        is_suspect = time is None or roles.cluster or (is_named and unmatched)
        if name not in shared and (series or not is_suspect or values.has_nulls()):
            continue
        if kind not in (None, ColumnKind.ID, ColumnKind.SERIES) or not _may_label(values):
            continue
        keys = read_frame(table, [], [*series, name])[0]
        groups = keys.n_unique()
        if not (keys[series].n_unique() if series else 1) < groups < keys.height:
            continue
        in_blocks = len(run_starts(keys)) == groups
        if time is not None:  # a label that comes and goes, such as the weather, is no series
            divides = in_blocks
        elif name in shared or is_named:
            divides = True
        else:  # numbers may be a feature, unless they come in blocks or take turns
            divides = 2 * groups <= keys.height and (
                in_blocks or keys[groups:].equals(keys[:-groups])
            )
        if divides:
            raise InputError(
                f"Column {name!r} of {table.name} seems to tell series apart. Give it one name "
                "there and in the forecasts, and pass that with --cluster, so that each has its "
                "own scale; if the history is one series, remove the column from it."
            )


def _may_label(values: pl.Series) -> bool:
    if values.dtype.is_float():
        return not (values % 1 != 0).any()
    return not (values.dtype == pl.Null or values.dtype.is_nested() or holds_dates(values))


def _refuse_disorder(table: Table, others: list[str], series: list[str]) -> None:
    """Rows are taken in the order given, unless the columns that may be times all deny it."""
    sample = table.sample()
    names_of_times = (None, ColumnKind.TIME, ColumnKind.HORIZON, ColumnKind.ID)
    columns = [n for n in others if kind_of(n) in names_of_times and may_be_time(sample[n])]
    times = {}
    for name in columns:
        keys = read_frame(table, [], [*series, name])[0]
        points = points_or_none(keys[name])
        if points is None or points.has_nulls() or points.n_unique() < 2:
            continue
        is_named = kind_of(name) in (ColumnKind.TIME, ColumnKind.HORIZON)
        if is_named or holds_dates(sample[name]) or _counts_steps(keys, points):
            step = pl.col(name).rank("dense").cast(pl.Int64).diff()
            step = step.over(series) if series else step
            times[name] = keys.with_columns(points).select(step).to_series().fill_null(1)
    for name, steps in times.items():
        # Within a year that does not change, the month must not fall.
        finer = [other.filter(steps == 0) for key, other in times.items() if key != name]
        if (steps >= 0).all() and (not finer or any((other >= 0).all() for other in finer)):
            return
    if times:
        raise InputError(
            f"The rows of {table.name} are not in the order of {listed(list(map(repr, times)))}, "
            "which may hold their times. Call the column of times 'time', or sort the rows by "
            "time and leave such columns out."
        )


def _counts_steps(keys: pl.DataFrame, points: pl.Series) -> bool:
    """Whether no value comes twice in a series, and most are one step from the next."""
    steps = np.diff(ticks(points.unique().sort()))
    is_even = len(steps) > 1 and np.mean(steps == steps.min()) >= 0.75
    return bool(is_even) and not keys.is_duplicated().any()
