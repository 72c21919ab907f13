"""Several metrics of one model at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from offby.docstrings import described
from offby.errors import InputError
from offby.metrics.choosing import MetricChoice
from offby.scoring.parameters import NUMBERS, Missing, Score
from offby.scoring.plan import plan_for, scores_of
from offby.scoring.quantiles import quantile_score


@described(NUMBERS)
def score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    metrics: MetricChoice | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
    y_train: ArrayLike | None = None,
    season: int = 1,
    labels: Sequence[Any] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    quantiles: Sequence[float] | None = None,
) -> dict[str, Score]:
    """Several metrics in one pass, by name.

    Parameters
    ----------
    metrics : names or functions, optional
        Names from `offby metrics`, scikit-learn's scorer names such as "f1_macro", or your own
        losses of (actual, predicted). The default is mae, rmse, mse, mean_error and r2. No score
        is negated: "neg_log_loss" gives the key "log_loss".
    y_train : array, optional
        The series' history in time order, for MASE and RMSSE.
    season : int
        Their naive forecast repeats the value from this many steps before.
    labels, positive, threshold : optional
        For the metrics of classifiers, as in `compare`.
    quantiles : list, optional
        For the metrics of quantiles, the level of each column.

    >>> score([0, 0], [1, 7], ["mae", "rmse"])
    {'mae': 4.0, 'rmse': 5.0}
    """
    plan = plan_for(metrics)
    if plan.for_quantiles or quantiles is not None:
        names = ["wis"] if metrics is None else plan.names
        return {
            n: quantile_score(n, y_true, y_pred, quantiles, sample_weight, missing) for n in names
        }
    if not plan.for_classes:
        scores = scores_of(
            plan, y_true, y_pred, sample_weight, multioutput, missing, y_train, season
        )
    elif others := {metric.name for metric in plan.metrics} - {*plan.for_classes, "gini"}:
        raise InputError(
            f"{min(others)} scores numbers and {plan.for_classes[0]} classes. Call twice."
        )
    else:
        from offby.engine.classes.settling import class_options
        from offby.scoring.classes import score_classes

        options = class_options(labels, positive, threshold)
        scores = score_classes(plan.metrics, y_true, y_pred, sample_weight, missing, options)
    by_name = dict(zip(plan.names, scores, strict=True))
    for synonym, name in plan.synonyms.items():
        by_name[synonym] = by_name[name]
    return by_name
