"""A finished set of confusion matrices, as every view reads it."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from offby.batch import Floats, Roles, RowCounts
from offby.comparison.record import ComparisonRecord
from offby.finding import Finding
from offby.keys.labels import Label

ShareOf = Literal["row", "column", "all"]

# Names in Python and JSON, and titles on screen.
OVERALL = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Kappa",
    "mcc": "MCC",
}
PER_CLASS = {"precision": "Precision", "recall": "Recall", "specificity": "Specificity", "f1": "F1"}


@dataclass(frozen=True)
class ModelConfusion:
    """One model's matrix and measures. Classes are in the record's order, and NaN is undefined."""

    model: str
    matrix: NDArray[Any]  # rows are actual: counts, or sums of weights
    support: NDArray[Any]  # the total of each row
    predicted: NDArray[Any]  # the total of each column
    total: float
    overall: dict[str, float]
    per_class: dict[str, Floats]
    macro: dict[str, float]
    weighted: dict[str, float]  # by support
    mistakes: list[tuple[int, int]]  # the largest cells off the diagonal, largest first


@dataclass(frozen=True)
class ConfusionRecord:
    source: str
    roles: Roles
    rows: RowCounts
    labels: list[Label]  # all booleans, all numbers or all text
    models: list[ModelConfusion]
    ranks: dict[str, list[int]]  # for each overall measure, by model: 1 is best, 0 undefined
    findings: list[Finding]
    notes: list[str]
    comparison: ComparisonRecord | None = None

    @property
    def standing(self) -> list[int]:
        """The models' places, the most accurate first."""
        return sorted(range(len(self.models)), key=self.ranks["accuracy"].__getitem__)


@dataclass(frozen=True)
class Shares:
    """Each model's matrix as fractions. A row or column with no observation is NaN."""

    of: ShareOf
    matrices: list[Floats]
