"""What offby knows about one metric, and how its means become a score."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from offby.metrics import from_means
from offby.metrics.terms import Term, row_values
from offby.wording import number, percent

# Decimals hold the sums that overflow a float, such as the square of 3e200.
WIDE = Context(prec=60, traps=[])

# Above the rounding error of the sums, and below the accuracy that offby promises.
_SAME_BY_ROUNDING = 3e-14


@dataclass(frozen=True)
class OrderStatistic:
    """A quantity that needs the rows themselves, because no sums give it."""

    kind: Literal["median_error", "gini", "constant_pinball"]
    parameter: float = 0.0


class Averaging(NamedTuple):
    """How a variant such as `f1_macro` averages its base metric over the classes."""

    base_name: str
    average: Literal["macro", "weighted"]
    multi_class: Literal["ovr", "ovo"] = "ovr"  # one-vs-rest or one-vs-one


class Leverage(NamedTuple):
    """How much each row can move a score, up to a factor, and that squared times its weight."""

    size: Term
    square: Term


def leverage_of(name: str, shared: bool = True) -> Leverage:
    return Leverage(row_values(name, shared), row_values(f"{name}, squared", shared))


@dataclass(frozen=True)
class Metric:
    name: str  # as users type it, with its parameter
    label: str
    terms: tuple[Term, ...]
    # From the terms' weighted means, then the order statistic, to the score. It gets floats,
    # Decimals, arrays and (for derivatives) complex arrays.
    from_means: Callable[..., Any]
    formula: str
    rewards: str
    unit: Literal["data", "squared", "percent", "none"] = "data"
    best: Literal["lowest", "highest"] | float = "lowest"  # or the value to be closest to
    low: float = 0.0
    high: float = math.inf
    undefined: str = ""
    is_zero_if_undefined: bool = False  # as in scikit-learn; otherwise the score is NaN
    versus_sklearn: str = ""
    order: OrderStatistic | None = None
    at_least: "Metric | None" = None  # a score within rounding of this bound is made equal to it
    takes: Literal["number", "quantile", "label", "probability", "score"] = (
        "number"  # a score only ranks rows
    )
    leverage: Leverage | None = None  # where a few rows may carry it, as those of a rare class do
    is_own: bool = False  # a user's function
    averaging: Averaging | None = None

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def needs(self) -> tuple[Term, ...]:
        return self.terms + (self.at_least.terms if self.at_least else ())

    @property
    def base_name(self) -> str:
        """The name without its averaging: `f1` for `f1_macro`."""
        return self.averaging.base_name if self.averaging else self.name

    @property
    def for_classes(self) -> bool:
        return self.takes not in ("number", "quantile")

    @property
    def is_worked_out(self) -> bool:
        """Whether the screen works out its scores and row values, and no row formula does."""
        return not (self.terms or self.order) or any(term.first.output for term in self.terms)

    @property
    def is_bounded(self) -> bool:
        """Then no row has a rare large miss."""
        is_share = self.best != "highest" or self.from_means is from_means.complement
        return is_share and self.high < math.inf

    @cached_property
    def smooth(self) -> bool:
        """Whether the score is a smooth function of sums, which is what an interval needs."""
        return (
            bool(self.terms) and self.order is None and not any(term.largest for term in self.terms)
        )

    @cached_property
    def loss(self) -> Term | None:
        """The only term that differs between models, where there is just one."""
        own = [term for term in self.terms if not term.shared]
        return own[0] if len(own) == 1 and not own[0].largest else None

    @property
    def testable(self) -> bool:
        return isinstance(self.best, str) and (self.smooth or self.loss is not None)

    @property
    def needs_history(self) -> bool:
        return any(isinstance(term.first.parameter, str) for term in self.terms)

    @property
    def degree(self) -> int:
        """The power of the data's unit in which the score is, where its terms scale with it."""
        linear = all(term.first.linear for term in self.terms)
        return {"data": 1, "squared": 2}.get(self.unit, 0) * linear

    @property
    def direction(self) -> str:
        return self.best if isinstance(self.best, str) else f"closest to {self.best:g}"

    def write(self, value: float, digits: int = 4) -> str:
        return percent(value, digits) if self.unit == "percent" else number(value, digits)

    def badness(self, values: Any) -> Any:
        """Scores turned so that lower is better."""
        if isinstance(self.best, str):
            return values if self.best == "lowest" else -values
        return np.abs(values - self.best)

    def value(self, means: Sequence[Any]) -> float:
        """The score from the means of `needs` and the order statistic. NaN where undefined."""
        bound = self.at_least
        if bound is not None:
            means, floor = means[: len(self.terms)], bound.value(means[len(self.terms) :])
        try:
            if type(means[0]) is Decimal:
                with localcontext(WIDE):
                    wide = self.from_means(*map(Decimal, means))
                score = float(wide) if wide.is_finite() else math.nan
            elif not math.isfinite(score := self.from_means(*means)):
                return math.nan
        except (ZeroDivisionError, ValueError):
            return math.nan
        if bound is not None and abs(score - floor) <= floor * _SAME_BY_ROUNDING:
            return floor
        return float(self.low if score < self.low else self.high if score > self.high else score)

    def values(self, means: Sequence[Any]) -> Any:
        """As `value`, for arrays of means."""
        with np.errstate(all="ignore"):
            if self.at_least is None:
                scores = self.from_means(*means)
            else:
                scores = self.from_means(*means[: len(self.terms)])
                floor = self.at_least.from_means(*means[len(self.terms) :])
                scores = np.where(abs(scores - floor) <= floor * _SAME_BY_ROUNDING, floor, scores)
        return np.where(np.isfinite(scores), np.clip(scores, self.low, self.high), np.nan)
