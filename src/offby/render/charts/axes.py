"""Axes whose numbers read as they do in the tables."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, Formatter, MaxNLocator, NullLocator

from offby.batch import Floats
from offby.wording import digits_to_tell_apart, number

XOrY = Literal["x", "y"]

_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e4, "k"))
_WIDE_RATIO, _LETTERS_AN_INCH = 100, 10.5


class _Numbers(Formatter):
    def __init__(self, percent: bool) -> None:
        self.percent = percent

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        # Rounding far below the step removes the noise of adding steps up.
        step = min(np.abs(np.diff(values)), default=0)
        decimals = 6 - math.floor(math.log10(step)) if 0 < step < math.inf else 400
        rounded = [round(float(value), decimals) for value in values]
        digits = digits_to_tell_apart(rounded)
        if self.percent:
            return [_abbreviate(100 * value, digits) + "%" for value in rounded]
        return [_abbreviate(value, digits) for value in rounded]


def _abbreviate(value: float, digits: int) -> str:
    if 1e-7 <= abs(value) < 1e-4:
        return np.format_float_positional(value, digits, fractional=False, trim="-")
    for size, suffix in _SUFFIXES:
        if size <= abs(value) < 1e15 and digits == 4:
            return number(value / (1e3 if suffix == "k" else size)) + suffix
    return number(value, digits)


def format_axis(axes: Axes, side: XOrY, *, percent: bool = False, room: float = 50) -> None:
    """As many ticks as fit in `room`, where a chart is 50 across. Set scale and limits first."""
    room *= axes.figure.bbox.width / axes.figure.dpi * _LETTERS_AN_INCH / 50 if side == "x" else 1
    axis, numbers = axes.xaxis if side == "x" else axes.yaxis, _Numbers(percent)
    low, high = sorted(axis.get_view_interval())
    ticks: list[float] = []
    for most in range(6, 0, -1):
        denser, ticks = ticks, _choose_ticks(axis, low, high, most)
        if len(ticks) < 2 <= len(denser):  # one tick gives no scale
            zero = [0.0] if 0.3 < _locate(axis, [0])[0] < 0.7 and 0 in denser else []
            ticks = sorted({denser[0], *zero, denser[-1]})
            break
        widest = max(map(len, numbers.format_ticks(ticks)), default=0)
        gap = min(np.diff(_locate(axis, ticks)), default=1)
        if gap * room >= (widest + 1 if side == "x" else 4):
            break
    axis.set_major_formatter(numbers)
    axis.set_minor_locator(NullLocator())
    # Where it can, an axis keeps a locator that follows the limits, for those who zoom in.
    follows = axis.get_scale() == "linear" and ticks == _choose_ticks(axis, low, high, most)
    axis.set_major_locator(_even(most) if follows else FixedLocator(ticks))


def _locate(axis: Axis, values: Sequence[float]) -> Floats:
    """As fractions of the axis."""
    start, end, *places = axis.get_transform().transform([*axis.get_view_interval(), *values])
    return np.array([(place - start) / (end - start) for place in places])


def _even(most: int) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], min_n_ticks=min(most, 2))


def _choose_ticks(axis: Axis, low: float, high: float, most: int) -> list[float]:
    if axis.get_scale() == "log":
        powers = _choose_powers(low, high, most)
        if len(powers) >= 2 or high > 10 * low:
            return powers
    if axis.get_scale() in ("linear", "log"):
        return [tick for tick in _even(most).tick_values(low, high) if low <= tick <= high]
    near_zero = getattr(axis.get_transform(), "linthresh", 0)
    up, down = (_choose_powers(max(near_zero, a), b, most) for a, b in ((low, high), (-high, -low)))
    ticks = [*(-tick for tick in down), *up]
    zero, *places = _locate(axis, [0, *ticks])
    clear = [t for t, place in zip(ticks, places, strict=True) if abs(place - zero) > 0.6 / most]
    return sorted([*clear, 0.0]) if low <= 0 <= high else sorted(ticks)


def _choose_powers(low: float, high: float, most: int) -> list[float]:
    """Round numbers between two positive ones, evenly spread on a logarithmic axis."""
    if low >= high:
        return []
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for leads in ((1, 2, 5), (1, 3), (1,)):
        found = [v for p in powers for lead in leads if low <= (v := float(f"{lead}e{p}")) <= high]
        if len(found) <= most:
            return found
    return found[:: math.ceil(len(found) / most)]


def is_wide(values: Any) -> bool:
    """Whether only a logarithmic axis can tell the smaller values apart."""
    finite = np.asarray(values)[np.isfinite(values)]
    return bool(len(finite) and 0 < finite.min() < finite.max() / _WIDE_RATIO)


def crowded_below(sizes: Any) -> float | None:
    """If large values would crowd the others near 0: the size from which to space them by ratio."""
    sizes = np.abs(sizes)
    if not len(sizes := sizes[np.isfinite(sizes) & (sizes > 0)]):
        return None
    small, quartile = np.quantile(sizes, [0.02, 0.25], method="lower")
    return float(small) if is_wide([quartile, sizes.max()]) else None


def spread_out(axes: Axes, sizes: Any) -> None:
    if small := crowded_below(sizes):
        axes.set_xscale("symlog", linthresh=small, linscale=0.5)


def pad_range(low: float, high: float, margin: float = 0.06) -> tuple[float, float]:
    room = 2 * margin * (high / 2 - low / 2)
    if room <= 1e-13 * abs(high):
        room = abs(high) / 10 or 1
    return low - room, high + room


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """A row for each name, from the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines["left"].set_visible(False)
