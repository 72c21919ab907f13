"""Run any job over a frame on a cluster."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from offby.batch import DeclaredClasses, ReadingNotes, Roles, Source
from offby.distributed.duplicates import KeySummary, validate_unique
from offby.distributed.partition import (
    PartitionTable,
    final_numbering,
    number_after,
    provisional_start,
    rows_before,
)
from offby.distributed.table import open_cluster_table, refuse_rows
from offby.distributed.work import PartitionFold
from offby.engine.tally import Job, JobTally, fold
from offby.errors import InputError
from offby.inputs.request import Request, check_season
from offby.layouts.history.scales import History, Lacking, load_history
from offby.layouts.known import apply_layout
from offby.layouts.outline import validate_filled_labels
from offby.layouts.tables import infer_declared_classes
from offby.layouts.unique_key import UniqueKey, choose_unique_key
from offby.layouts.wide import get_first_rows, read_wide_batches
from offby.schema.roles import infer_wide_roles

_CHANGED = (
    "The partitions changed between two passes, so the bootstrap's draws will differ "
    "from run to run. Persist the frame to fix them."
)


class ClusterInput:
    """An opened frame, over which any number of jobs can run. Its rows stay where they are."""

    def __init__(self, data: Any, request: Request) -> None:
        check_season(request)
        table, request = open_cluster_table(data, request)
        reshaped = apply_layout(table, request, can_read_rows=False)
        request = reshaped.request
        roles = infer_wide_roles(reshaped.table, request)
        validate_filled_labels(table, roles)
        self._table = table
        self._unique_key = choose_unique_key(table, roles, request)
        self._history = None if request.train is None else load_history(request, roles)
        self._lacking: Lacking = set()
        self._remarks: list[str] = []
        classes = DeclaredClasses(outputs=tuple(map(tuple, roles.columns)))
        if roles.has_classes:
            classes = infer_declared_classes(table, table.template, roles, False, [])
        source = Source(
            table.name,
            roles,
            refuse_rows,
            self._notes,
            classes=classes,
            first_rows=partial(get_first_rows, table, roles),
        )
        self.source = reshaped.annotate_source(source)

    def _notes(self) -> ReadingNotes:
        sentences, skipped = self._table.reading_notes()
        history = self._history.sentences(self._lacking) if self._history else []
        return ReadingNotes([*sentences, *self._remarks, *history], skipped)

    def fold(self, job: Job) -> JobTally:
        if job.holds_rows_for:
            raise InputError(
                f"{job.holds_rows_for} cannot come from sums, and the rows of {self.source.name} "
                "stay on the workers. Use other metrics, or write the columns to Parquet and "
                "compare that on one machine."
            )
        # The columns that are ignored were judged on all rows already, and are not read.
        roles = replace(self.source.roles, ignored={})
        unique_key = self._unique_key
        keys = [*roles.carried, *(unique_key.columns if unique_key else ())]
        columns = [roles.actual, *roles.model_columns, *filter(None, [roles.weight]), *keys]
        before = {}
        if job.needs_row_numbers:
            # The same columns are read, since an engine may partition fewer of them differently.
            heights = self._table.count(columns, PartitionFold(_skim_rows, operator.and_)).heights
            before = rows_before(heights)
        fold_one = partial(_fold_partition, job, roles, self._history, unique_key, before)
        counter = PartitionFold(fold_one, _Folded.merged, _Folded.compacted, job.screen.functions())
        total = self._table.count(columns, counter, keys)
        if total.tally is None:
            return JobTally()
        if unique_key:
            validate_unique(self._table, unique_key, total.tally.key_summary)
            self._unique_key = None  # later passes have the same rows
        self._lacking |= total.tally.lacking
        if before and before != rows_before(total.heights) and _CHANGED not in self._remarks:
            self._remarks.append(_CHANGED)
        return total.tally.tally.renumbered(final_numbering(total.heights))


def _skim_rows(table: PartitionTable) -> bool:
    """Read the rows and keep nothing: every pass reports the height of each partition."""
    return all(table.read([], []))


class _Folded(NamedTuple):
    tally: JobTally
    lacking: Lacking
    key_summary: KeySummary

    def merged(self, other: _Folded) -> _Folded:
        key_summary = self.key_summary.merge_with(other.key_summary)
        return _Folded(self.tally.merged(other.tally), self.lacking | other.lacking, key_summary)

    def compacted(self) -> _Folded:
        return self._replace(tally=self.tally.compacted())


def _fold_partition(
    job: Job,
    roles: Roles,
    history: History | None,
    unique_key: UniqueKey | None,
    known_starts: dict[int, int],
    table: PartitionTable,
) -> _Folded:
    lacking: Lacking = set()
    key_summary = KeySummary()
    batches = read_wide_batches(table, roles, unique_key, key_summary.observe_chunks)
    if history:
        batches = history.filled(batches, lacking)
    start = provisional_start(table.index)
    before = known_starts.get(table.index, start)
    tally = fold(job, number_after(before, batches))
    return _Folded(tally.renumbered(lambda row: row - before + start), lacking, key_summary)
