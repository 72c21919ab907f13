"""Score one model's predictions: what the metric functions, `score` and `Tally` share."""

import math
import warnings
from collections.abc import Sequence
from decimal import Decimal, localcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from offby.alignment import check_columns, collect_arrays, column_labels, in_time_order
from offby.arrays import check_aligned, numbers, vector
from offby.batch import Floats, Numbers
from offby.blocks import STRIPE
from offby.engine.bad_cells import check_domains, counting_rows, missing_cells
from offby.engine.order.statistics import long_median_error, order_statistic
from offby.engine.sums.lanes import Scales, as_floats, term_set
from offby.engine.sums.totals import Sums, quick_sums, sums_of
from offby.errors import InputError, UndefinedMetricWarning
from offby.layouts.history.naive import naive_errors, naive_scales, season_of
from offby.metrics.choosing import MetricChoice, find_synonyms, names_as_typed, resolve_metrics
from offby.metrics.from_means import variance
from offby.metrics.metric import WIDE, Metric
from offby.metrics.terms import ABSOLUTE_ERROR, CENTRED_ACTUAL, Term, spread

Output = tuple[Numbers, Numbers, Numbers | None]

NOTHING_COUNTS = (
    "No row counts: each has a weight of 0 or a missing value. Give at least one complete row "
    "with a weight above 0."
)
_PACKAGE = str(Path(__file__).parents[1])


class ScoringPlan:
    """Some metrics, and where each finds its means among the sums."""

    def __init__(
        self, metrics: tuple[Metric, ...], more: tuple[Term, ...] = (), typed: object = None
    ) -> None:
        self.for_classes = [metric.name for metric in metrics if metric.for_classes]
        self.for_quantiles = [metric.name for metric in metrics if metric.takes == "quantile"]
        self.metrics = metrics
        self.names = names_as_typed(typed, metrics)
        self.synonyms = find_synonyms(typed)
        needed = [term for metric in metrics for term in metric.needs]
        # Some term must be summed even for a median, since the sums reveal bad values.
        self.terms = term_set([*(needed or [ABSOLUTE_ERROR]), *more])
        self.picks = [[self.terms.position[term] for term in metric.needs] for metric in metrics]
        self.needs_rows = [metric.name for metric in metrics if metric.order]
        self.is_median_alone = self.needs_rows == ["medae"] and not (needed or more)
        self.needs_history = [metric.name for metric in metrics if metric.needs_history]

    def values(self, sums: Sums, rows: Output | None = None) -> list[float]:
        means = sums.means()
        values = []
        for metric, picks in zip(self.metrics, self.picks, strict=True):
            inputs = [means[pick] for pick in picks]
            if metric.order and rows:
                inputs.append(order_statistic(metric.order, *rows))
            value = metric.value(inputs)
            if value != value:
                warn_undefined(metric)
            values.append(value)
        return values


@lru_cache(maxsize=256)
def _named_plan(names: str | tuple[str, ...] | None) -> ScoringPlan:
    return ScoringPlan(resolve_metrics(names), (), names)


def plan_for(metrics: MetricChoice | None) -> ScoringPlan:
    if metrics is None or type(metrics) is str:
        return _named_plan(metrics)
    if type(metrics) in (list, tuple):
        try:
            return _named_plan(tuple(metrics))  # type: ignore[arg-type]
        except TypeError:  # a dict of losses in the list
            pass
    return ScoringPlan(resolve_metrics(metrics), (), metrics)


def warn_undefined(metric: Metric, message: str | None = None) -> None:
    import inspect

    level, frame = 1, inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    reason = metric.undefined or "the values are too large for float64"
    message = message or f"{metric.label} is undefined because {reason}."
    warnings.warn(message, UndefinedMetricWarning, level)


def check_missing(missing: str) -> None:
    if missing not in ("raise", "drop"):
        raise InputError(f"missing must be 'raise' or 'drop'; got {missing!r}.")


def outputs_of(y_true: Any, y_pred: Any, sample_weight: Any) -> list[Output]:
    """The rows of each output column."""
    y_true, y_pred, sample_weight = collect_arrays(y_true, y_pred, sample_weight)
    y, p = numbers(y_true, "y_true"), numbers(y_pred, "y_pred")
    plain = y is y_true and p is y_pred and y.shape == p.shape and y.size
    w = None
    if sample_weight is not None:
        w = vector(sample_weight, "sample_weight")
        if not (plain and w is sample_weight and len(w) == len(y)):
            check_aligned({"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight})
    elif not plain:
        check_aligned({"y_true": y_true, "y_pred": y_pred})
    if y.ndim == 1 == p.ndim:
        return [(y, p, w)]
    if max(y.ndim, p.ndim) > 2 or y.size != p.size or not y.size:
        raise InputError(
            f"y_true has shape {y.shape} and y_pred {p.shape}. Give both one row for each "
            "observation and one column for each output."
        )
    y, p = y.reshape(len(y), -1), p.reshape(len(p), -1)
    return [(y[:, output], p[:, output], w) for output in range(y.shape[1])]


def sum_outputs(
    plan: ScoringPlan, outputs: list[Output], scales: Sequence[Scales], missing: str
) -> tuple[list[Sums], list[Output]]:
    """Each output's sums, and the rows that went into them. Both are empty if no row counts."""
    if missing != "raise":
        check_missing(missing)
    if not scales:
        scales = [{}] * len(outputs)
    elif len(scales) != len(outputs):
        raise InputError(
            f"y_train has {len(scales)} columns and y_true {len(outputs)}. Match them."
        )
    quick, skipping = [], missing == "drop" and len(outputs) == 1 and not plan.needs_rows
    for index, (y, p, w) in enumerate(outputs):
        sums = quick_sums(plan.terms, y, p, w, scales[index], None, skipping)
        if sums is None or (plan.needs_rows and w is not None and w.min() == 0):
            break
        quick.append(sums)
    else:
        return quick, outputs
    outputs = _screen_outputs(plan, outputs, missing)
    return [sums_of(plan.terms, *rows, scales[k]) for k, rows in enumerate(outputs)], outputs


def _screen_outputs(plan: ScoringPlan, outputs: list[Output], missing: str) -> list[Output]:
    def locate(index: int, column: int) -> str:
        return f"{('y_true', 'y_pred', 'sample_weight')[column]}, row {index + 1}"

    w = outputs[0][2]
    counting = counting_rows(w, locate)
    usable = np.ones(len(outputs[0][0]), dtype=bool) if counting is None else counting.copy()
    for rows in outputs:
        for column, mask in enumerate(missing_cells(rows[:2], counting, locate)):
            if missing == "raise" and mask.any():
                raise InputError(
                    f"{locate(int(mask.argmax()), column)} has no value "
                    f"({np.count_nonzero(mask):,} missing in all). Fill it in, or pass "
                    "missing='drop' to leave out such rows."
                )
            usable &= ~mask
    for rows in outputs:
        check_domains(plan.terms.factors, rows[:2], usable, locate)
    if usable.all():
        return outputs
    if not usable.any():
        return []
    return [(y[usable], p[usable], w if w is None else w[usable]) for y, p, _ in outputs]


def scales_of_history(plan: ScoringPlan, y_train: Any, season: Any) -> list[Scales]:
    """For each output, the MAE and RMSE of repeating the value from one season before."""
    if not plan.needs_history:
        return []
    if y_train is None:
        raise InputError(f"{plan.needs_history[0]} needs the series' history. Pass it as y_train.")
    season = season_of(season)
    history = numbers(in_time_order(y_train), "y_train")
    if len(history) <= season:
        raise InputError(
            f"y_train has {len(history):,} values. Give more than one season ({season}) of history."
        )
    scales: list[Scales] = []
    for values in map(as_floats, history.reshape(len(history), -1).T):
        if len(infinite := np.flatnonzero(np.isinf(values))):
            row = infinite[0]
            raise InputError(f"y_train, row {row + 1} is {values[row]}. Give a finite number.")
        errors, unknown, unit = naive_errors(values, np.zeros(1, np.intp), None, season)
        sums = np.array([errors.sum(), errors @ errors, len(errors) - np.count_nonzero(unknown)])
        mae, rmse = map(float, naive_scales(sums, unit))
        scales.append({"naive_mae": mae, "naive_rmse": rmse})
    return scales


def with_spread(plan: ScoringPlan, multioutput: Any) -> ScoringPlan:
    """The plan, with the sums that weighting outputs by their variance needs."""
    if type(multioutput) is not str or multioutput != "variance_weighted":
        return plan
    return ScoringPlan(plan.metrics, spread(CENTRED_ACTUAL), plan.names)


def _variance_shares(sums: list[Sums]) -> list[float]:
    """As in scikit-learn, outputs count equally where none varies."""
    variances = []
    with localcontext(WIDE):
        for own in sums:
            means = own.means()
            y, yy = (Decimal(means[own.terms.position[term]]) for term in spread(CENTRED_ACTUAL))
            variances.append(max(variance(y, yy), Decimal(0)))
        return [float(each / max(variances)) if any(variances) else 1.0 for each in variances]


def combine_outputs(by_output: list[list[float]], multioutput: Any, sums: list[Sums]) -> list[Any]:
    """Each metric's scores on the outputs, averaged or left as an array."""
    named = type(multioutput) is str
    if named and multioutput == "uniform_average" and len(by_output) == 1:
        return by_output[0]
    by_metric = np.array(by_output).T
    if named and multioutput == "raw_values":
        return list(by_metric)
    if named and multioutput == "variance_weighted":
        named, multioutput = False, _variance_shares(sums)
    if named and multioutput != "uniform_average":
        raise InputError(
            "multioutput must be 'uniform_average', 'variance_weighted', 'raw_values' or one "
            f"weight for each output; got {multioutput!r}."
        )
    shares = np.ones(len(by_output)) if named else vector(multioutput, "multioutput")
    if len(shares) != len(by_output) or not (shares.min() >= 0 and 0 < shares.max() < math.inf):
        raise InputError(
            f"multioutput needs {len(by_output)} weights of at least 0, not all 0; "
            f"got {multioutput!r}."
        )
    counted = shares > 0
    shares = as_floats(shares[counted]) / shares.max()
    return [_average_scores(scores[counted], shares) for scores in by_metric]


@np.errstate(all="ignore")
def _average_scores(scores: Floats, weights: Floats) -> float:
    """`weights` are at most 1. Where the sum of `scores` overflows, each is divided first."""
    mean = float(np.average(scores, weights=weights))
    return mean if math.isfinite(mean) else float(scores @ (weights / weights.sum()))


def _long_medians(outputs: list[Output], missing: str) -> list[list[float]] | None:
    """They reveal bad values by themselves, which spares a pass for the sums."""
    y, _, w = outputs[0]
    if w is not None or len(y) <= STRIPE:
        return None
    check_missing(missing)
    found = [[long_median_error(*rows, screened=False)] for rows in outputs]
    return found if np.isfinite(found).all() else None


def scores_of(
    plan: ScoringPlan,
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    multioutput: Any,
    missing: str,
    y_train: Any = None,
    season: Any = 1,
) -> list[Any]:
    plan = with_spread(plan, multioutput)
    outputs = outputs_of(y_true, y_pred, sample_weight)
    if plan.is_median_alone and (found := _long_medians(outputs, missing)):
        return combine_outputs(found, multioutput, [])
    scales = scales_of_history(plan, y_train, season)
    if scales and len(outputs) > 1:
        check_columns("y_true", column_labels(y_true), "y_train", column_labels(y_train))
    sums, outputs = sum_outputs(plan, outputs, scales, missing)
    if not sums:
        raise InputError(NOTHING_COUNTS)
    return combine_outputs(list(map(plan.values, sums, outputs)), multioutput, sums)
