"""Describe once the parameters that several public functions share."""

from collections.abc import Callable
from inspect import cleandoc
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_PARAMETERS, _EXAMPLES = "Parameters\n----------\n", "Examples\n--------\n"


def described(shared: str) -> Callable[[Function], Function]:
    """Put these parameters in a docstring, before its example. Its own go at `...`, or last."""

    def describe(function: Function) -> Function:
        text, _, example = cleandoc(function.__doc__ or "").partition(">>>")
        summary, _, own = text.partition(_PARAMETERS)
        first, _, rest = shared.partition("...\n")
        parameters = "\n".join(filter(None, map(str.strip, (first, own, rest))))
        function.__doc__ = f"{summary}{_PARAMETERS}{parameters}\n\n{_EXAMPLES}>>>{example}"
        return function

    return describe


def parameters_of(function: Callable[..., Any]) -> str:
    return cleandoc(function.__doc__ or "").partition(_PARAMETERS)[2].partition("\n\n")[0]
