"""Format `InputError.suggestion` as a command line that keeps the user's other arguments."""

import os
import shlex
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from offby.cli.class_columns import format_assignment
from offby.errors import InputError
from offby.render.document import printable

_OPTION_BY_KEYWORD = {"models": "--model", "metrics": "--metric", "labels": "--label"}


def format_command(program: Any, arguments: Sequence[str], error: InputError) -> str:
    """Return `arguments` with the options that `error` suggests, quoted for a POSIX shell.

    `program` is the Typer group that parsed `arguments`.
    """
    name, *arguments = arguments[1:] if arguments[0] == "--" else arguments
    value_counts = {
        option: 0 if parameter.is_flag else parameter.nargs
        for parameter in program.commands[name].params
        for option in parameter.opts
        if option.startswith("-")
    }
    keywords = {name: (error.suggestion or {})[name] for name in error.inferred_keywords}
    suggested = [
        words
        for keyword, value in keywords.items()
        if value is not None
        for words in _format_options(keyword, value)
        if words[0] in value_counts  # `explain`, for example, has no --by
    ]
    replaced = {_identify_option(words) for words in suggested}
    replaced.update(_get_option(keyword) for keyword in keywords if keywords[keyword] is None)
    original, trailing = _split_arguments(arguments, value_counts)
    kept = [words for words in original if _identify_option(words) not in replaced]
    tokens = [word for words in (*kept, *suggested) for word in words]
    return " ".join(map(_quote_word, ["offby", name, *tokens, *trailing]))


def _split_arguments(
    arguments: Sequence[str], value_counts: Mapping[str, int]
) -> tuple[list[list[str]], list[str]]:
    """Return each file, and each option with its values; then `--` and what follows it."""
    groups: list[list[str]] = []
    tokens = iter(arguments)
    for token in tokens:
        if token == "--":
            return groups, [token, *tokens]
        option, separator, value = token.partition("=")
        words = [option, value] if separator and option in value_counts else [token]
        remaining_count = max(0, value_counts.get(words[0], 0) + 1 - len(words))
        groups.append([*words, *islice(tokens, remaining_count)])
    return groups, []


def _identify_option(words: Sequence[str]) -> str:
    """A condition on one column does not replace the conditions on other columns."""
    if words[0] == "--where":
        return f"--where {words[1].partition('=')[0]}"
    return words[0]


def _get_option(keyword: str) -> str:
    return _OPTION_BY_KEYWORD.get(keyword, f"--{keyword.replace('_', '-')}")


def _format_options(keyword: str, value: Any) -> list[list[str]]:
    """Return the options, each with its values, that correspond to one keyword of `compare`."""
    option = _get_option(keyword)
    if keyword == "long":
        return [[option, *map(str, value)]]
    if keyword == "where":
        return [[option, f"{name}={item}"] for name in value for item in _to_list(value[name])]
    if keyword == "quantiles":
        return [[option, ",".join(map(str, _to_list(value)))]]
    if keyword == "models" and isinstance(value, Mapping):
        return [words for model in value for words in _format_model(model, value[model])]
    if value is False:
        return [[option, "none"]]
    return [[option, str(item)] for item in _to_list(value)]


def _format_model(model: str, columns: object) -> list[list[str]]:
    if not isinstance(columns, Mapping):
        return [["--model", str(columns)]]
    return [
        ["--class-column", format_assignment(model, label, column)]
        for label, column in columns.items()
    ]


def _to_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _quote_word(word: str) -> str:
    """Control characters use `$'...'` escapes, so that the line stays one printable line."""
    if printable(word) == word:
        return shlex.quote(word)
    escaped = "".join(
        character
        if character.isprintable() and character not in "\\'!"
        else "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
        for character in word
    )
    return f"$'{escaped}'"
