"""`--class-column [MODEL:]CLASS=COL`, which assigns probability columns to classes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from offby.errors import InputError

_DEFAULT_MODEL = "model"
# A backslash escapes `:`, `=` or itself in MODEL and CLASS. COL is the literal remainder.
_NAME = r"(?:\\.|[^\\:=])+"
_ASSIGNMENT = rf"(?s)(?:(?P<model>{_NAME}):)?(?P<label>{_NAME})=(?P<column>.+)"


def add_class_columns(
    models: Sequence[str] | Mapping[str, str] | None, assignments: Sequence[str]
) -> dict[str, Any]:
    """Return the `models` keyword for the values of `--model` and `--class-column`."""
    if isinstance(models, Mapping):
        raise InputError("--class-column names columns of one table, but several files were given.")
    columns_by_model: dict[str, dict[str, str]] = {}
    for assignment in assignments:
        match = re.fullmatch(_ASSIGNMENT, assignment)
        if match is None:
            raise InputError(
                f"--class-column takes CLASS=COL or MODEL:CLASS=COL; got {assignment!r}. "
                "Write a backslash before any : or = in MODEL or CLASS."
            )
        model = _unescape_name(match["model"] or _DEFAULT_MODEL)
        label = _unescape_name(match["label"])
        columns = columns_by_model.setdefault(model, {})
        if label in columns:
            raise InputError(
                f"--class-column assigns the class {label!r} of model {model!r} twice. "
                "For several models, write MODEL:CLASS=COL."
            )
        columns[label] = match["column"]
    return {name: name for name in models or ()} | columns_by_model


def format_assignment(model: str, label: object, column: str) -> str:
    """Return the value of `--class-column` that assigns `column` to `label`."""
    prefix = "" if model == _DEFAULT_MODEL else f"{_escape_name(model)}:"
    return f"{prefix}{_escape_name(str(label))}={column}"


def _escape_name(name: str) -> str:
    return re.sub(r"[\\:=]", r"\\\g<0>", name)


def _unescape_name(text: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", text)
