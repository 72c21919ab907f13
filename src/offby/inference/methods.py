"""The name of each test, and the integer codes that stand for names in large result arrays."""

from enum import IntEnum, IntFlag
from functools import cache

METHOD_MASK = 0b1111


class Method(IntEnum):
    """A published test. It takes the low bits of a method code."""

    NONE = 0
    PAIRED_T = 1
    WEIGHTED_T = 2
    CLUSTER_ROBUST_T = 3
    HAC_T = 4
    MULTIWAY_T = 5
    MCNEMAR = 6
    SIGN = 7
    BOOTSTRAP_T = 8
    CLUSTER_BOOTSTRAP_T = 9
    BLOCK_BOOTSTRAP_T = 10


class Adjustment(IntFlag):
    """A departure from the published test. Each takes one higher bit of a method code."""

    IMBALANCE = 1 << 4
    REPLICATION = 1 << 5
    TREND = 1 << 6
    RARE_EVENTS = 1 << 7
    BINNING = 1 << 8


class DimensionKind(IntFlag):
    """What a variance was estimated across. The order is that of `verdicts[].test`."""

    ROWS = 1
    CLUSTER = 2
    TIME = 4
    FOLD = 8
    REPEAT = 16
    ORDER = 32


_METHOD_NAMES = {
    Method.PAIRED_T: "paired t test",
    Method.WEIGHTED_T: "weighted paired t test",
    Method.CLUSTER_ROBUST_T: "cluster-robust t test",
    Method.HAC_T: "EWC HAC t test",
    Method.MULTIWAY_T: "multiway cluster-robust t test",
    Method.MCNEMAR: "McNemar's exact test",
    Method.SIGN: "sign test",
    Method.BOOTSTRAP_T: "paired bootstrap-t test",
    Method.CLUSTER_BOOTSTRAP_T: "cluster bootstrap-t test",
    Method.BLOCK_BOOTSTRAP_T: "block bootstrap-t test",
}
_ADJUSTMENT_NAMES = {
    Adjustment.IMBALANCE: "imbalance",
    Adjustment.REPLICATION: "replicated rows",
    Adjustment.TREND: "trend",
    Adjustment.RARE_EVENTS: "rare events",
    Adjustment.BINNING: "binning",
}


@cache
def format_method(code: int, statistic: str = "") -> str | None:
    """Return the test's name, or None for no test.

    `statistic` names the row values that were tested, if they are not losses.
    """
    method = Method(code & METHOD_MASK)
    if method is Method.NONE:
        return None
    name = _METHOD_NAMES[method]
    if statistic:
        name += f" on {statistic}"
    if adjustments := [text for flag, text in _ADJUSTMENT_NAMES.items() if code & flag]:
        name += f" (adjusted for {' and '.join(adjustments)})"
    return name


@cache
def format_dimension_kinds(flags: int) -> str:
    """Return a name such as `cluster+time`."""
    return "+".join(str(kind.name).lower() for kind in DimensionKind if flags & kind)
