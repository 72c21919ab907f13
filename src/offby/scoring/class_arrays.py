"""One classifier's arrays as a source of one batch, which the engine's screens can read."""

from dataclasses import dataclass
from typing import Any

from offby.alignment import collect_arrays
from offby.arrays import check_aligned, vector
from offby.batch import LABEL, Batch, ReadingNotes, Roles, Source, single_batch
from offby.engine.classes.screen import ClassScreen
from offby.engine.left_out import LeftOut
from offby.engine.rows import Rows, all_rows
from offby.engine.screen import screen_rows
from offby.engine.tally import Job, JobTally, fold
from offby.errors import InputError
from offby.inputs.label_arrays import chance_outputs, label_column
from offby.scoring.plan import NOTHING_COUNTS, check_missing


@dataclass(frozen=True)
class ClassArrays:
    source: Source
    batch: Batch
    missing: str

    def run_job(self, job: Job) -> JobTally:
        tally = fold(job, [self.batch])
        self._validate_row_counts(tally.left_out, tally.used)
        return tally

    def select_rows(self, screen: ClassScreen) -> Rows:
        """Return the rows that count, with the outputs that `screen` derives."""
        rows, left_out = screen_rows(screen, all_rows(self.batch, self.source.roles))
        self._validate_row_counts(left_out, len(rows))
        return rows

    def _validate_row_counts(self, left_out: LeftOut, used_count: int) -> None:
        if left_out.dropped and self.missing == "raise":
            raise InputError(
                f"Row {left_out.examples[0]} has no label or no prediction ({left_out.dropped:,} "
                "missing in all). Fill it in, or pass missing='drop' to leave out such rows."
            )
        if not used_count:
            raise InputError(NOTHING_COUNTS)


def read_class_arrays(
    y_true: Any, y_pred: Any, sample_weight: Any, missing: str, has_labels: bool
) -> ClassArrays:
    """`y_pred` holds labels if `has_labels`, and otherwise probabilities or other scores."""
    check_missing(missing)
    y_true, y_pred, sample_weight = collect_arrays(y_true, y_pred, sample_weight)
    arguments = {"y_true": y_true, "y_pred": y_pred}
    actual = label_column(y_true, "y_true")
    outputs = (
        {LABEL: label_column(y_pred, "y_pred")} if has_labels else chance_outputs(y_pred, "y_pred")
    )
    if isinstance(y_pred, dict):
        arguments["y_pred"] = next(iter(y_pred.values()))
    weight = None
    if sample_weight is not None:
        arguments["sample_weight"] = sample_weight
        weight = vector(sample_weight, "sample_weight")
    check_aligned(arguments)
    roles = Roles(
        "y_true", ("y_pred",), "sample_weight", kind="label" if has_labels else "probability"
    )
    batch = Batch(actual, [outputs], lambda row, name: f"{name}, row {row}", weight)
    return ClassArrays(single_batch("y_true", roles, batch, ReadingNotes([], {})), batch, missing)
