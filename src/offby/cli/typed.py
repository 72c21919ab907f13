"""Errors and values typed on the command line, for `explain` and `check`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from typer import Option

from offby.arithmetic.figures import read_list
from offby.cli.options import data_and_models
from offby.errors import InputError

Errors = Annotated[
    list[str] | None,
    Option(
        "--errors",
        metavar="LIST",
        help="Actual minus predicted, such as 1,-2,3. Repeat as NAME=LIST for several models.",
    ),
]
Actual = Annotated[
    str | None,
    Option(
        "--actual",
        metavar="COL|LIST",
        help="The column of actual values or, without a file, the values themselves.",
    ),
]
Predicted = Annotated[
    list[str] | None,
    Option(
        "--predicted",
        metavar="LIST",
        help="Predictions to go with --actual LIST. Repeat as NAME=LIST for several models.",
    ),
]


def data_keywords(
    files: Sequence[str] | None,
    models: Sequence[str] | None,
    errors: Sequence[str] | None,
    actual: str | None,
    predicted: Sequence[str] | None,
    decimal: str | None,
) -> dict[str, Any]:
    """The keywords that hand the data, if there is any, to the Python function."""
    if sum(map(bool, (files, errors, predicted))) > 1 or (errors and actual):
        raise InputError("Give one of these: a file, --errors, or --actual with --predicted.")
    if files:
        data, chosen = data_and_models(files, models)
        return {"y_true": data, "models": chosen, "actual": actual}
    if models:
        raise InputError("--model picks a column of a file. Name typed values as NAME=1,2,3.")
    if errors:
        return {"errors": _lists(errors, "--errors", decimal)}
    if actual is None and not predicted:
        return {}
    if actual is None or not predicted:
        raise InputError("Without a file, give both --actual and --predicted, as lists of numbers.")
    # Either list's length can show whether the other's commas separate thousands.
    length = None
    with suppress(InputError):
        length = len(read_list(predicted[0].rpartition("=")[2], "--predicted", decimal))
    values = read_list(actual, "--actual", decimal, length)
    return {"y_true": values, "y_pred": _lists(predicted, "--predicted", decimal, len(values))}


def _lists(
    texts: Sequence[str], option: str, decimal: str | None, length: int | None = None
) -> dict[str, list[float]]:
    lists: dict[str, list[float]] = {}
    for at, text in enumerate(texts, 1):
        name, _, values = text.rpartition("=")
        name = name.strip() or (option.lstrip("-") if len(texts) == 1 else f"model {at}")
        if name in lists:
            raise InputError(f"{option} names {name!r} twice. Give each model its own name.")
        lists[name] = read_list(values, option, decimal, length)
        length = length or len(lists[name])
    return lists
