"""Tell whether two of a user's functions are one, though a pickle or a factory made them twice."""

import io
import pickle
from types import CodeType, FunctionType, ModuleType
from typing import Any


class _ByContent(pickle.Pickler):
    """Writes a function as its code and the values that it holds. Never meant to be read back."""

    def reducer_override(self, value: Any) -> Any:
        parts: tuple[Any, ...]
        if isinstance(value, FunctionType):
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = (value.__code__, value.__defaults__, value.__kwdefaults__, held)
        elif isinstance(value, CodeType):
            parts = (value.co_code, value.co_consts, value.co_names)
        elif isinstance(value, ModuleType):
            parts = (value.__name__,)
        elif isinstance(value, type) and value is not tuple:
            parts = (value.__module__, value.__qualname__)
        else:
            return NotImplemented
        return tuple, (parts,)


def _content(value: object) -> bytes:
    pickler = _ByContent(file := io.BytesIO())
    pickler.fast = True  # no memo, so that equal values give equal bytes
    pickler.dump(value)
    return file.getvalue()


def is_same_choice(first: object, second: object) -> bool:
    try:
        return first == second or _content(first) == _content(second)
    except (pickle.PicklingError, TypeError, ValueError, RecursionError):
        return False  # they hold something that cannot be compared
