"""The options that control how scores are averaged and tested."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real

from offby.errors import InputError

MIN_RESAMPLES = 20
MAX_RESAMPLES = 100_000


@dataclass(frozen=True)
class TestOptions:
    average: str = "rows"
    baseline: str | None = None
    interval: str = "analytic"
    level: float = 0.95
    resamples: int = 2000
    seed: int = 0

    def validate_values(self) -> None:
        if self.average not in ("rows", "groups"):
            raise _create_error("average", "'rows' or 'groups'", self.average)
        if self.interval not in ("analytic", "bootstrap", "none"):
            raise _create_error("interval", "'analytic', 'bootstrap' or 'none'", self.interval)
        if not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise _create_error("level", "between 0 and 1, such as 0.95", self.level)
        is_integer = isinstance(self.resamples, Integral)
        if not (is_integer and MIN_RESAMPLES <= self.resamples <= MAX_RESAMPLES):
            expected = f"an integer from {MIN_RESAMPLES} to {MAX_RESAMPLES:,}"
            raise _create_error("resamples", expected, self.resamples)
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise _create_error("seed", "an integer of at least 0", self.seed)


def _create_error(name: str, expected: str, value: object) -> InputError:
    return InputError(f"--{name} must be {expected}; got {value!r}.")
