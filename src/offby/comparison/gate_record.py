"""The record of a release gate."""

from dataclasses import dataclass
from typing import Literal

# Where several apply, the first stands.
Status = Literal[
    "missing_rows",
    "scale_mismatch",
    "worse",
    "no_skill",
    "worse_in_segment",
    "undefined",
    "not_enough_data",
    "passed",
]


@dataclass(frozen=True)
class GateCheck:
    """One metric. Distances are in its unit, and above 0 where the challenger is behind."""

    metric: str
    status: Status
    champion: float
    challenger: float
    behind: float
    bound: float  # the one-sided upper confidence bound of `behind`
    allowed: float
    reason: str


@dataclass(frozen=True)
class GateRecord:
    status: Status
    reason: str
    checks: list[GateCheck]
