"""Open an input once, here or on a cluster, and run any job over it."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from offby.alignment import collect_series
from offby.batch import Source
from offby.distributed.engines import engine_of, is_distributed_frame
from offby.engine.left_out import nothing_to_score
from offby.engine.tally import Job, JobTally, fold
from offby.inputs.holding import hold_source
from offby.inputs.request import KEY_ROLES, Request, complete_suggestion
from offby.layouts.opening import open_source
from offby.render.progress import with_progress

HELD_VALUES = 2 * 10**7  # up to which an input is read once for several passes
_ARRAY_ROLES = ("actual", "models", "weight", "train", *KEY_ROLES)


@dataclass(frozen=True)
class Run:
    source: Source
    on_cluster: Callable[[Job], JobTally] | None = None

    def held(self, most_values: int) -> "Run":
        """Fit for several passes, and as one batch in memory if it has no more values than this."""
        if self.on_cluster or self.source.is_one_batch:
            return self
        with closing(with_progress(self.source.batches(), self.source.expected_rows)) as batches:
            return Run(hold_source(self.source, batches, most_values))

    def fold(self, job: Job) -> JobTally:
        """One pass over the rows. It is refused if no row counts."""
        if self.on_cluster:
            tally = self.on_cluster(job)
        else:
            rows = self.source.expected_rows
            with closing(with_progress(self.source.batches(), rows)) as batches:
                tally = fold(job, batches, rows)
        if not tally.used:
            raise nothing_to_score(tally.left_out, job.roles, tally.read, self.source.name)
        return tally


def open_run(data: Any, request: Request) -> Run:
    if not is_distributed_frame(data):
        data = collect_series(data)
        arrays = {role: collect_series(getattr(request, role)) for role in _ARRAY_ROLES}
        request = replace(request, **arrays)
    if not any(map(engine_of, (data, request.models, request.train))):
        with complete_suggestion(request):
            return Run(open_source(data, request))
    from offby.distributed.jobs import ClusterInput

    with complete_suggestion(request):
        cluster = ClusterInput(data, request)
    return Run(cluster.source, cluster.fold)
