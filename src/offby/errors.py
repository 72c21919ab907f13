"""The exception and the warning that users meet."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

# The options that messages name. Other text that starts with `--` belongs to the user.
OPTION_NAMES = frozenset(
    """actual average baseline bins by challenger champion cluster decimal details encoding errors
    id interval kind label level long mae margin metric missing model mse n positive predicted
    quantiles resamples rmse rows scan season seed separator set shares sheet sse threshold time
    train unit weight where""".split()  # noqa: SIM905
)
_KEYWORD_BY_OPTION = {"model": "models", "metric": "metrics", "label": "labels"}
# The markup of `option`, a user's quoted text, or a bare option.
_OPTION_PATTERN = (
    r"\ue000(?P<command_form>.*?)\ue001(?P<python_form>.*?)\ue002|(?<!\w)(['\"]).*?\3"
    r"|(?<![^\s(])--(?P<option>[a-z]+)\b(?![-.]\w)"
)
_MAX_LABEL_WIDTH = 32
_MAX_LISTED_COLUMNS = 30


class InputError(ValueError):
    """Input that cannot be scored. The message says what is wrong, where, and what to do.

    If the table has several readings, `suggestion` holds the keywords of the likeliest one, as in
    `compare(data, **error.suggestion)`. Otherwise it is None.
    """

    suggestion: dict[str, Any] | None = None
    inferred_keywords: tuple[str, ...] = ()  # the keys of `suggestion` that the caller did not pass

    def __str__(self) -> str:
        # Messages are written with the command's options, which Python shows as keywords.
        message = re.sub(_OPTION_PATTERN, _format_as_keyword, super().__str__())
        if self.suggestion is None:
            return message
        keywords = ", ".join(f"{name}={value!r}" for name, value in self.suggestion.items())
        return f"{message}\nIf that is right, pass these keywords (error.suggestion):\n  {keywords}"

    def __repr__(self) -> str:
        return f"InputError({str(self)!r})"

    def for_command_line(self) -> str:
        return re.sub(
            _OPTION_PATTERN, lambda match: match["command_form"] or match[0], super().__str__()
        )


def _format_as_keyword(match: re.Match[str]) -> str:
    name = match["option"]
    if name not in OPTION_NAMES:
        return match["python_form"] or match[0]
    keyword = _KEYWORD_BY_OPTION.get(name, name)
    return f"{keyword}=" if match.start() else keyword


def create_question(
    problem: str, suggestion: Mapping[str, Any], columns: Mapping[str, str] | None = None
) -> InputError:
    """Return the error to raise for a table that has several readings.

    `problem` says what is ambiguous and which reading is likeliest. `suggestion` holds that
    reading's keywords of `compare`, and `columns` maps each ambiguous column to its description.
    The keywords, or the command line, are appended when the error is displayed.
    """
    labels = {repr(name): description for name, description in (columns or {}).items()}
    width = min(max(map(len, labels), default=0), _MAX_LABEL_WIDTH)
    lines = [f"  {label:<{width}}  {description}" for label, description in labels.items()]
    if len(lines) > _MAX_LISTED_COLUMNS:
        lines[_MAX_LISTED_COLUMNS:] = [f"  and {len(lines) - _MAX_LISTED_COLUMNS:,} more columns"]
    error = InputError("\n".join([problem, *lines]))
    error.suggestion = dict(suggestion)
    error.inferred_keywords = tuple(suggestion)
    return error


def option(name: str, *values: str, python: object = None) -> str:
    """An option and its values, for an `InputError`. `python` is the keyword's own value."""
    from shlex import join

    if python is None:
        python = values[0] if len(values) == 1 else values
    words = [word for value in values for word in (f"--{name}", value)]
    typed = join([f"--{name}", *values] if name == "long" else words)
    return f"\ue000{typed}\ue001{_KEYWORD_BY_OPTION.get(name, name)}={python!r}\ue002"


class UndefinedMetricWarning(UserWarning):
    """A score has no value on this input, so it is `nan`, or 0 where the message says so."""


def closest(name: str, known: Iterable[str], limit: int = 5) -> str:
    """The known names most like a mistyped one, quoted, for an error message."""
    from difflib import SequenceMatcher

    def compute_similarity(other: str) -> float:
        return SequenceMatcher(None, name.casefold(), other.casefold()).ratio()

    return ", ".join(map(repr, sorted(known, key=compute_similarity, reverse=True)[:limit]))
