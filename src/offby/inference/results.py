"""What variance estimators and paired tests return, and the protocol of a paired test."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from offby.batch import Floats, Grouping, Integers
from offby.inference.estimates import Clusters, Estimates

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class VarianceEstimate:
    """Arrays that broadcast to [estimate, segment]."""

    value: Floats
    df: Integers
    sample_size: Integers  # of rows, clusters or time points
    method: Any  # the code of the t test that uses this variance
    applies: Mask
    dimension: Grouping | None = None  # None for a sum over several dimensions
    replication_count: int | Integers = 1
    # What a bootstrap resamples.
    clusters: Clusters | None = None
    influence: Floats | None = None
    # Before the corrections for imbalance and rare events. It gives the reported standard error.
    uncorrected_value: Floats | None = None


class TestResult(NamedTuple):
    """Arrays of shape [estimate, segment]. Floats are NaN where there is no test."""

    standard_error: Floats
    lower_margin: Floats  # the estimate minus the lower confidence limit
    upper_margin: Floats
    p_value: Floats  # two-sided
    df: Floats  # NaN for an exact test
    sample_size: Floats
    method: Integers

    @property
    def width(self) -> Floats:
        return self.lower_margin + self.upper_margin

    @classmethod
    def create_empty(cls, shape: tuple[int, ...]) -> "TestResult":
        missing = np.broadcast_to(np.nan, shape)
        return cls._make([*[missing] * 6, np.broadcast_to(np.uint16(0), shape)])

    def replace_where(self, mask: Mask, other: "TestResult") -> "TestResult":
        """Return `other` where `mask` is true, and `self` elsewhere."""
        fields = zip(self, other, strict=True)
        return TestResult._make(np.where(mask, new, old) for old, new in fields)

    def rescale(self, factor: Floats) -> "TestResult":
        """Return the result for the estimates times `factor`, which is positive."""
        return self._replace(
            standard_error=self.standard_error * factor,
            lower_margin=self.lower_margin * factor,
            upper_margin=self.upper_margin * factor,
        )

    def negate(self) -> "TestResult":
        """Return the result for the estimates times -1."""
        return self._replace(lower_margin=self.upper_margin, upper_margin=self.lower_margin)


class PairedTest(Protocol):
    def run_test(
        self, estimates: Estimates, variance: VarianceEstimate, confidence_level: float
    ) -> TestResult:
        """Test each estimate against 0, and give its two-sided confidence interval."""


def expand_array(values: Any, shape: tuple[int, ...], dtype: type = np.float64) -> Any:
    """Return a read-only view of `values` with this `shape` and `dtype`."""
    array: NDArray[Any] = np.asarray(values, dtype)
    return array if array.shape == shape else np.broadcast_to(array, shape)
