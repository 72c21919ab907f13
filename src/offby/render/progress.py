"""A progress bar for long reads, on a terminal only."""

import sys
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import TypeVar

from offby.batch import Batch

_QUIET_SECONDS = 1.0

AnyBatch = TypeVar("AnyBatch", bound=Batch)


def with_progress(
    batches: Iterator[AnyBatch], expected_rows: int | None
) -> Generator[AnyBatch, None, None]:
    """Close it, so that the bar goes and the cursor returns even after an error."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield from batches
        return
    started, rows, bar = time.monotonic(), 0, None
    with ExitStack() as stack:
        for batch in batches:
            if bar is None and rows and time.monotonic() - started > _QUIET_SECONDS:
                from rich.console import Console
                from rich.progress import BarColumn, Progress, TimeElapsedColumn

                columns = ("Scoring", BarColumn(), "{task.completed:,} rows", TimeElapsedColumn())
                bar = stack.enter_context(
                    Progress(*columns, console=Console(stderr=True), transient=True)
                )
                task = bar.add_task("", total=expected_rows)
            if bar is not None:
                bar.update(task, completed=rows)
            yield batch
            rows += len(batch.actual)
