"""The one protocol of everything that a pass over the rows collects."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

Renumbering = Callable[[int], int]


class Accumulator(ABC):
    """What some rows add up to. None ever changes, so a scheduler may retry a merge."""

    @abstractmethod
    def merged(self, other: Self) -> Self:
        """That of these rows and, after them, the other's."""

    def renumbered(self, number: Renumbering) -> Self:
        """With the row numbers that it holds replaced."""
        return self

    def compacted(self) -> Self:
        """In the form that is cheapest to send."""
        return self


@dataclass(frozen=True)
class Bundle(Accumulator):
    """Several accumulators as one, so that a tally does not find them by their kind."""

    parts: tuple[Any, ...]

    def merged(self, other: "Bundle") -> "Bundle":
        return Bundle(tuple(a.merged(b) for a, b in zip(self.parts, other.parts, strict=True)))

    def compacted(self) -> "Bundle":
        return Bundle(tuple(part.compacted() for part in self.parts))


@dataclass(frozen=True)
class Totals(Accumulator):
    """Sums that simply add up."""

    sums: Any

    def merged(self, other: "Totals") -> "Totals":
        return Totals(self.sums + other.sums)
