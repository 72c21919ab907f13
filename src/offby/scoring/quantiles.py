"""Score one model's quantiles: what their metric functions and `score` share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from offby.alignment import collect_arrays
from offby.arrays import check_aligned, vector
from offby.blocks import BLOCK
from offby.engine.bad_cells import counting_rows, missing_cells
from offby.engine.quantiles import apply_formula
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.inputs.levels import quantile_outputs
from offby.metrics.choosing import find_metric
from offby.metrics.quantiles import formula_of, intervals_of, pinball_of_quantile
from offby.scoring.plan import NOTHING_COUNTS, check_missing, warn_undefined
from offby.threads import in_parallel, spans


@np.errstate(all="ignore")
def quantile_score(
    name: str,
    y_true: Any,
    y_pred: Any,
    quantiles: Any,
    sample_weight: Any,
    missing: str,
    percentage: float | None = None,
) -> float:
    check_missing(missing)
    y_true, y_pred, sample_weight = collect_arrays(y_true, y_pred, sample_weight)
    y, outputs = vector(y_true, "y_true"), quantile_outputs(y_pred, quantiles, "y_pred")
    w = None if sample_weight is None else vector(sample_weight, "sample_weight")
    given = {
        "y_true": y_true,
        "y_pred": next(iter(y_pred.values())) if isinstance(y_pred, Mapping) else y_pred,
    }
    check_aligned(given | ({} if w is None else {"sample_weight": sample_weight}))
    levels = sorted(outputs)
    if name in ("coverage", "width", "interval_score"):
        name += f":{percentage or next(iter(intervals_of(levels)), 90)}"
    metric = find_metric(name)
    metric = pinball_of_quantile(metric) if metric.name.startswith("pinball") else metric
    if metric.takes != "quantile":
        raise InputError(f"{metric.name} does not score quantiles. Pass it the median alone.")
    formula, wanted = formula_of(metric, levels)

    def locate(row: int, column: int) -> str:
        return (
            f"{'sample_weight' if column < 0 else 'y_pred' if column else 'y_true'}, row {row + 1}"
        )

    def add(rows: Any) -> tuple[Any, Any, Any]:
        """The sums of the row values, of the sizes of the actual values, and of the weights."""
        values, sizes = apply_formula(formula, wanted, y, outputs, rows), np.abs(as_floats(y[rows]))
        if w is None:
            return values.sum(), sizes.sum(), len(values)
        weights = as_floats(w[rows])
        return values @ weights, sizes @ weights, weights.sum()

    counting = counting_rows(w, locate)
    sums = np.sum(in_parallel(add, spans(len(y), BLOCK)), axis=0)
    if not np.isfinite(sums).all():
        gaps = np.logical_or.reduce(
            missing_cells([y, *(outputs[own] for own in wanted)], counting, locate)
        )
        if gaps.any() and missing == "raise":
            raise InputError(
                f"Row {gaps.argmax() + 1} lacks its actual value or a quantile ({gaps.sum():,} in "
                "all). Fill it in, or pass missing='drop' to leave out such rows."
            )
        sums = np.array(add(np.flatnonzero(~gaps if counting is None else counting & ~gaps)))
    if not sums[2]:
        raise InputError(NOTHING_COUNTS)
    if np.isnan(value := metric.value((sums[: len(metric.terms)] / sums[2]).tolist())):
        warn_undefined(metric)
    return value
