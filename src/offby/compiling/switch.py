"""Decide when a compiled loop repays loading Numba."""

import sys
from dataclasses import dataclass

from offby.settings import compile_mode

# Seconds of NumPy work. Loading Numba and a cached loop takes about half a second.
_SPENT_BEFORE_LOADING = 0.3
_ONE_JOB_THAT_REPAYS = 0.7
_SPENT_BEFORE_ONE_MORE_LOOP = 0.03


@dataclass
class Meter:
    """The NumPy time that one loop has cost so far in this process, as estimated from sizes."""

    spent: float = 0.0

    def repays(self, seconds: float) -> bool:
        """Whether to compile for a job that would take NumPy this long."""
        mode = compile_mode()
        if mode != "auto":
            return mode == "always" and _numba_compiles()
        if "offby.compiling.loops" in sys.modules:
            worth_it = self.spent + seconds > _SPENT_BEFORE_ONE_MORE_LOOP
        else:
            worth_it = self.spent > _SPENT_BEFORE_LOADING or seconds > _ONE_JOB_THAT_REPAYS
        self.spent += seconds
        return worth_it and _numba_compiles()


def _numba_compiles() -> bool:
    """With its compiler off, Numba would run the loops as Python, which they are not."""
    from numba import config

    return not config.DISABLE_JIT
