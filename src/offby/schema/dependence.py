"""Find the columns that make rows depend on each other, where the user named none."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from offby.batch import MIN_CANDIDATE_LEVELS, TIMES, Grouping, Roles
from offby.files.table import Table
from offby.inputs.groupings import (
    all_groupings,
    fold_groupings,
    fold_kind,
    guessed_groupings,
    is_entity_name,
    parts_of_id,
)
from offby.inputs.request import Request, is_off, names_in
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES, first_values
from offby.keys.names import ColumnKind, kind_of, named_like
from offby.keys.times import may_be_time
from offby.schema.compatibility import tracks_actual
from offby.schema.sample import is_label, is_sample_complete, to_floats
from offby.schema.times import guess_time, is_date_column

_MAX_CANDIDATE_COUNT = 16
_MAX_KEY_BYTES = 40  # the mean length of an id; a UUID has 36


def guess_dependence(
    roles: Roles,
    sample: pl.DataFrame,
    request: Request,
    free: list[str],
    no_time: bool,
    no_cluster: bool,
) -> Roles:
    """The roles with a time, a cutoff, a series and groupings, chosen among the `free` columns."""
    groupings: list[Grouping] = []
    ignored = {}
    has_time = roles.time is not None
    if not has_time and not no_time:
        timed = named_like(names.TIME_NAMES, free)
        wordy = [name for name in timed if not may_be_time(sample[name])]
        ignored = dict.fromkeys(wordy, "named like a time, but holds none")
        others = [name for name in free if name not in (*wordy, *roles.cluster)]
        time, groupings = guess_time(sample, others, request.train is not None and not timed)
        roles = replace(roles, time=time)
        has_time = time in timed and (
            sample[str(time)].n_unique() > 1 or sample[str(time)].dtype.is_float()
        )
    if roles.time is not None or named_like(names.TIME_NAMES, free):
        cutoffs = [name for name in named_like(["cutoff"], free) if name != roles.time]
        roles = replace(roles, cutoff=next(iter(cutoffs), None))

    taken = {roles.time, roles.cutoff, *roles.cluster, *(n for g in groupings for n in g.columns)}
    free = [name for name in free if name not in taken]
    shared = _guess_folds(sample, free)
    series: tuple[str, ...] = ()
    if not roles.cluster:
        series = tuple(named_like(names.SERIES_NAMES, free)[:1])
        taken = {*series, *(name for grouping in shared for name in grouping.columns)}
        others = [name for name in free if name not in taken]
        shared += _guess_entities(roles, sample, request, others, shared)
        roles = roles if no_cluster else replace(roles, cluster=series)
    groupings += [] if no_cluster else shared
    # Rows of one entity tend to lie together, so their order would bring back what is switched off.
    switched_off = no_cluster and (
        any(not g.is_unconfirmed for g in shared) or any(sample[n].n_unique() > 1 for n in series)
    )
    if not (has_time or no_time or switched_off):
        groupings.append(Grouping("order"))
    roles = replace(roles, groupings=tuple(groupings))
    return replace(roles, ignored={n: why for n, why in ignored.items() if n not in roles.keys})


def guess_beside(roles: Roles, sample: pl.DataFrame, request: Request, free: list[str]) -> Roles:
    """The roles with groupings among the `free` columns of an index or of a model's table too."""
    known = guessed_groupings(roles, request)
    kinds = {g.kind for g in known}
    no_time = is_off(request.time) or roles.time is not None or not kinds.isdisjoint(TIMES)
    blank = Roles(roles.actual, (), cluster=roles.cluster)
    found = guess_dependence(blank, sample, Request(), free, no_time, is_off(request.cluster))
    new = [
        g
        for g in all_groupings(found, Request())
        if g.columns != roles.cluster and (g.kind == "entity" or g.kind not in {*kinds, "order"})
    ]
    new = [replace(g, kind="date") if g.kind == "time" else g for g in new]
    return replace(roles, groupings=(*known, *new))


def add_cluster_candidates(
    roles: Roles, table: Table, request: Request, taken: Collection[str]
) -> Roles:
    """Add the unused text columns that may be clusters. `taken` are the models' columns.

    Whether they are clusters is decided later, from the losses.
    """
    if request.cluster is not None or roles.groupings is None:
        return roles
    sample = table.sample()
    is_complete = is_sample_complete(table)
    used = {roles.actual, roles.weight, *taken, *replace(roles, by=()).keys}
    unused = [name for name in sample.columns if name not in used]
    candidates = [
        Grouping("entity", (name,), is_candidate=True)
        for name in unused
        if _may_be_cluster(sample[name], is_complete) and not _is_outcome(sample, name, roles)
    ]
    return replace(roles, groupings=(*roles.groupings, *candidates[:_MAX_CANDIDATE_COUNT]))


def _may_be_cluster(values: pl.Series, is_whole_table: bool) -> bool:
    """Judge from the first rows, so that most columns need not be read."""
    if values.dtype not in TEXT_TYPES or kind_of(values.name) is ColumnKind.TIME:
        return False
    if is_date_column(values):  # as a typed date would not be, even with `time=False`
        return False
    distinct_count = values.n_unique()
    if distinct_count < MIN_CANDIDATE_LEVELS:
        # The first rows of a sorted table show only a few of its values.
        return not is_whole_table and values.rle().len() <= distinct_count
    if distinct_count < len(values):
        return True
    is_free_text = values.cast(pl.String).str.len_bytes().sum() > _MAX_KEY_BYTES * len(values)
    return not (is_whole_table or is_free_text)


def _is_outcome(sample: pl.DataFrame, column: str, roles: Roles) -> bool:
    """Losses differ between predicted or actual classes, but those are not clusters."""
    if names.is_prediction_name(column) or names.suggests_actual(column):
        return True
    if not roles.has_classes or roles.actual not in sample.columns:
        return False
    classes = sample[roles.actual].cast(pl.String).unique()
    return 2 * sample[column].cast(pl.String).is_in(classes.implode()).sum() > sample.height


def _guess_folds(sample: pl.DataFrame, free: list[str]) -> list[Grouping]:
    kinds = {}
    for name in free:
        values = sample[name]
        kind = "repeat" if _numbers_trials(sample, name) else fold_kind(name)
        if values.dtype in TEXT_TYPES and values.count():
            first = first_values(values, 1)[0].lower()
            if found := re.fullmatch(r"(fold|repeat)[ _]?\d+(\.rep\d+)?", first):
                kind = found[1]  # tidymodels calls their columns id and id2
            elif not re.search(r"\d", first):
                kind = None  # such as a split into train and test
        kinds[name] = kind if kind and is_label(values) else None
    return fold_groupings(kinds)


def _numbers_trials(sample: pl.DataFrame, column: str) -> bool:
    """Return whether `column` numbers the repeated trials of each id, as `sample` may."""
    if not (names.fits(r"(sample|trial|attempt)(_?(no|num|number|index|idx))?", column)):
        return False
    ids = [name for name in sample.columns if kind_of(name) is ColumnKind.ID]
    if not ids or not sample[column].dtype.is_integer():
        return False
    trial_count = sample[column].n_unique()
    is_unique_within_id = sample[[*ids, column]].n_unique() == sample.height
    return is_unique_within_id and trial_count < sample[ids].n_unique() < sample.height


def _guess_entities(
    roles: Roles, sample: pl.DataFrame, request: Request, free: list[str], folds: list[Grouping]
) -> list[Grouping]:
    checked = roles.id if names_in(request.id) and len(roles.id) == 1 else ()  # refused if repeated
    named = [
        name
        for name in free
        if (is_entity_name(name) and not _predicts(sample, name, roles))
        or name in parts_of_id(roles, request)
        or (folds and kind_of(name) is ColumnKind.ROW_NUMBER)
    ]
    repeated = any(g.kind == "repeat" for g in folds)
    return [
        Grouping(
            "entity", (name,), is_unconfirmed=not repeated and values.n_unique() == len(values)
        )
        for name in named
        if name not in checked and is_label(sample[name])
        for values in [sample[name].drop_nulls()]
    ]


@np.errstate(all="ignore")
def _predicts(sample: pl.DataFrame, column: str, roles: Roles) -> bool:
    """Whole numbers called `machine` or `client` may be forecasts."""
    if kind_of(column) or roles.actual not in sample.columns or roles.has_labels:
        return False
    return tracks_actual(to_floats(sample[roles.actual]), to_floats(sample[column]))
