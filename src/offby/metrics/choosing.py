"""From the names and functions that users pass to catalogue entries."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from offby.errors import InputError, closest
from offby.metrics import from_means
from offby.metrics.aliases import ALIASES
from offby.metrics.catalogue import DEVIANCES, FAMILIES, MAE, PLAIN, RMSE
from offby.metrics.classifiers import ACCURACY, AVERAGED, OF_CLASSES
from offby.metrics.metric import Metric
from offby.metrics.quantiles import INTERVAL_FAMILIES, OF_QUANTILES, WIS
from offby.metrics.terms import Factor, Term

RowLoss = Callable[[Any, Any], Any]
MetricChoice = str | RowLoss | Iterable[str | RowLoss] | Mapping[str, RowLoss]

DEFAULT_METRICS = ("mae", "rmse", "mse", "mean_error", "r2")
_BY_NAME = {metric.name: metric for metric in PLAIN + OF_QUANTILES + OF_CLASSES}
_BY_NAME |= {metric.name: metric for metric in DEVIANCES + AVERAGED}
_FAMILIES = FAMILIES | INTERVAL_FAMILIES


def usual_name(text: str) -> str:
    """Ours for another's, such as `mae` for scikit-learn's `neg_mean_absolute_error`."""
    family, colon, parameter = text.strip().lower().partition(":")
    bare = family.removeprefix("neg_")
    for name in (family, bare, bare.removesuffix("_score")):
        if name in _BY_NAME or name in _FAMILIES or name in ALIASES:
            return ALIASES.get(name, name) + colon + parameter
    return family + colon + parameter


@lru_cache(maxsize=256)
def find_metric(text: str) -> Metric:
    """The metric for a name such as `mae`, `pinball:0.9` or `d2:tweedie_deviance:1.5`."""
    name = usual_name(text)
    family, colon, parameter = name.partition(":")
    if family in _BY_NAME:
        if colon:
            raise InputError(f"The metric {family} takes no parameter; got {text!r}.")
        return _BY_NAME[family]
    if family not in _FAMILIES:
        raise InputError(
            f"There is no metric {text!r}. The closest are "
            f"{closest(family, [*_BY_NAME, *_FAMILIES], 3)}; `offby metrics` lists them all."
        )
    make = _FAMILIES[family][0]
    if not colon:
        return replace(make(), name=name)
    if family == "d2":
        return replace(make(find_metric(parameter)), name=name)
    try:
        value = float(parameter)
    except ValueError:
        raise InputError(f"The parameter of {family} must be a number; got {text!r}.") from None
    return replace(make(value), name=name)


def resolve_metrics(choice: MetricChoice | None) -> tuple[Metric, ...]:
    """Each chosen metric once, in the order given."""
    if choice is None:
        choice = DEFAULT_METRICS
    if isinstance(choice, str) or callable(choice):
        choice = [choice]
    if not isinstance(choice, Iterable):
        raise InputError(f"metrics must be a list such as ['mae', 'rmse']; got {choice!r}.")
    metrics: dict[str, Metric] = {}
    for item in [choice] if isinstance(choice, Mapping) else choice:
        for metric in _entries(item):
            if metrics.setdefault(metric.name, metric) != metric:
                raise InputError(
                    f"Two metrics are called {metric.name!r}. Name your own losses with a "
                    "dict, such as {'cost': function}."
                )
    if not metrics:
        raise InputError("metrics is empty. Name at least one, such as 'mae'.")
    return tuple(metrics.values())


def row_metric_of(metric: Metric) -> Metric | None:
    """The plain mean of row losses, or its root, that goes with a metric: RMSE for R²."""
    if not metric.testable or metric.loss is None or metric.takes == "score":
        return None
    if metric.takes == "label" and metric.name != ACCURACY.name:
        return ACCURACY
    if metric.terms == (metric.loss,) and metric.order is None:
        return metric
    if metric.name.startswith("d2:"):
        return find_metric(metric.name.removeprefix("d2:"))
    return {RMSE.loss: RMSE, MAE.loss: MAE, WIS.loss: WIS}.get(metric.loss)


def name_loss(metric: Metric) -> str:
    """What a row metric adds up, as in "its share of the squared error"."""
    names = {MAE.loss: "absolute error", RMSE.loss: "squared error"}
    is_root = metric.from_means is from_means.root
    return names.get(metric.loss, f"squared {metric.label}" if is_root else metric.label)


def is_negated(name: str) -> bool:
    """Whether `name` is that of a scikit-learn scorer that negates a loss."""
    return name.strip().lower().startswith("neg_")


def _list_typed_names(choice: object) -> list[str]:
    items = [choice] if isinstance(choice, str) else choice if type(choice) in (list, tuple) else ()
    texts = [item for item in items if isinstance(item, str)]  # type: ignore[attr-defined]
    return [name.strip().lower() for text in texts for name in text.split(",")]


def names_as_typed(choice: object, metrics: Iterable[Metric]) -> list[str]:
    """The keys of their scores. A score is never negated, so `neg_` names give way to ours."""
    typed = [name for name in _list_typed_names(choice) if not is_negated(name)]
    first_names = {usual_name(name): name for name in reversed(typed)}
    return [first_names.get(metric.name, metric.name) for metric in metrics]


def find_synonyms(choice: object) -> dict[str, str]:
    """Map each further name of one metric to its first, as `f1_micro` to `accuracy` before it."""
    first_names: dict[str, str] = {}
    synonyms = {}
    for name in _list_typed_names(choice):
        if not is_negated(name) and first_names.setdefault(usual_name(name), name) != name:
            synonyms[name] = first_names[usual_name(name)]
    return synonyms


def as_choice(metric: Metric) -> str | dict[str, RowLoss]:
    """What `resolve_metrics` takes to give this metric again."""
    formula = metric.terms[0].first.formula if metric.terms else None
    return {metric.name: formula.function} if isinstance(formula, OwnLoss) else metric.name


def _entries(item: object) -> list[Metric]:
    if isinstance(item, str):
        return [find_metric(part) for part in item.split(",")]
    if isinstance(item, Mapping):
        return [_own_loss(str(name), function) for name, function in item.items()]
    name = getattr(item, "__name__", "loss").replace("<lambda>", "loss")
    if str(getattr(item, "__module__", None)).startswith(("offby.scoring.", "sklearn.metrics.")):
        return [find_metric(name)]
    return [_own_loss(name, item)]


@dataclass(frozen=True)
class OwnLoss:
    """A user's function of (actual, predicted), held to giving one loss for each row."""

    name: str
    function: RowLoss

    def __call__(self, e: Any, y: Any, p: Any, a: Any) -> Any:
        # Copies, so that a function which works in place cannot change the user's data.
        losses = np.asarray(self.function(y.copy(), p.copy()), dtype=np.float64)
        if losses.shape != y.shape:
            raise InputError(
                f"The loss {self.name!r} must return one value for each row, as "
                f"np.abs(y - p) does; for {len(y):,} rows it returned shape {losses.shape}."
            )
        return losses + 0 * e  # a missing or infinite input must show, whatever the function did


def _own_loss(name: str, function: object) -> Metric:
    if not callable(function):
        raise InputError(
            f"A metric is a name or a function of (actual, predicted); got {function!r}."
        )
    factor = Factor(OwnLoss(name, function), linear=False, compiles=False)
    return Metric(
        name,
        name,
        (Term(factor),),
        from_means.same,
        formula="mean of your row loss",
        rewards="what your loss rewards",
        unit="none",
        low=-math.inf,
        undefined="the loss is not finite on some row",
        is_own=True,
    )
