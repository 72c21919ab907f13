"""The arithmetic of MAE, MSE and RMSE, written out. Field names are the JSON keys."""

from dataclasses import dataclass

from offby.finding import Finding

_TITLES = {
    "row": "Row",
    "id": "Id",
    "actual": "Actual",
    "predicted": "Predicted",
    "error": "Error",
    "absolute_error": "Absolute error",
    "squared_error": "Squared error",
    "share_of_absolute_error": "Share of absolute",
    "share_of_squared_error": "Share of squared",
}


@dataclass(frozen=True)
class Subtotal:
    """What some rows add to the two sums. A share is nan when there is no error to share."""

    n: int
    absolute_error: float
    squared_error: float
    share_of_absolute_error: float
    share_of_squared_error: float


@dataclass(frozen=True)
class Line(Subtotal):
    row: int
    id: str | None
    actual: float | None
    predicted: float | None
    error: float


@dataclass(frozen=True)
class Inequality:
    """Cauchy-Schwarz: (Σ|e|)² ≤ n × Σe²."""

    left: float
    right: float
    equal: bool
    smallest: float  # of the absolute errors
    largest: float


@dataclass(frozen=True)
class Shift:
    before: float
    after: float
    change: float
    factor: float  # nan from 0


@dataclass(frozen=True)
class RowChange:
    row: int
    error: Shift
    absolute_error: Shift
    squared_error: Shift


@dataclass(frozen=True)
class Change:
    """What replacing some errors does."""

    rows: tuple[RowChange, ...]
    mae: Shift
    mse: Shift
    rmse: Shift


@dataclass(frozen=True)
class Working:
    """One model's table and scores."""

    model: str
    n: int
    mae: float
    mse: float
    rmse: float
    mean_error: float
    total: Subtotal
    rows: tuple[Line, ...]  # all of them in order, or the largest errors first
    remainder: Subtotal | None
    cauchy_schwarz: Inequality
    in_range: bool  # false if squares overflow or vanish in float64; MAE and RMSE still hold
    change: Change | None

    @property
    def columns(self) -> dict[str, str]:
        """The fields that its rows have, each with its title in a table."""
        first = self.rows[0]
        return {name: title for name, title in _TITLES.items() if getattr(first, name) is not None}


@dataclass(frozen=True)
class ExplainRecord:
    models: tuple[Working, ...]
    leaders: dict[str, list[str]]  # "mae" and "rmse" -> the models with the lowest score
    leaders_after_change: dict[str, list[str]] | None
    dropped: tuple[Finding, ...]  # rows left out
    disagreement: tuple[Finding, ...]  # why MAE and RMSE have different leaders
    notes: tuple[str, ...]
    unit: str | None
