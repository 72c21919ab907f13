"""The options that `compare` and `gate` share, declared once."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Option

from offby.cli import options
from offby.cli.class_columns import add_class_columns
from offby.errors import InputError
from offby.inputs.observed import Observed


def _shared(
    files: options.Files = None,
    actual: options.Actual = None,
    models: options.Models = None,
    class_columns: options.ClassColumns = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="NAME", help="A metric from `offby metrics`; repeatable."),
    ] = None,
    kind: Annotated[
        Literal["number", "quantile", "label", "probability"] | None,
        Option(help="What the models predict. Default: what the metrics or the data show."),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The class that chances are for. Default: 1.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="P", help="The chance from which the label is positive.")
    ] = None,
    labels: options.Labels = None,
    quantiles: Annotated[
        str | None,
        Option(metavar="COL", help="The column of levels, or the levels of two bounds: 0.1,0.9."),
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="Keep only these rows; repeatable.")
    ] = None,
    id: options.Id = None,
    long: options.Long = None,
    weight: options.Weight = None,
    by: options.By = None,
    average: Annotated[
        Literal["rows", "groups"],
        Option(help="Pool all rows, or take the plain mean of the segments' scores."),
    ] = "rows",
    cluster: options.Cluster = None,
    time: options.Time = None,
    train: Annotated[
        str | None, Option(metavar="FILE", help="Each series' history, for MASE and RMSSE.")
    ] = None,
    season: Annotated[
        int | None, Option(metavar="N", help="The lag of the naive forecast in MASE. Default: 1.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="MODEL", help="The model to set the others against.")
    ] = None,
    interval: options.Interval = "analytic",
    level: options.Level = 0.95,
    resamples: Annotated[int, Option(metavar="N", help="Resamples of the bootstrap.")] = 2000,
    seed: Annotated[int, Option(metavar="N", help="The seed of the bootstrap.")] = 0,
    unit: options.Unit = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Only its signature is used."""


def _conditions(given: list[str] | None) -> dict[str, list[str]] | None:
    """A column that is named twice may have either value."""
    wanted: dict[str, list[str]] = {}
    for condition in given or ():
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(
                f"--where takes a column and a value, as in region=north; got {condition!r}."
            )
        wanted.setdefault(column, []).append(value)
    return wanted or None


def with_compare_keywords(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to a command, whose first argument gets them as Python keywords."""
    shared = list(inspect.signature(_shared).parameters.values())
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def wrapper(**given: Any) -> None:
        keywords = {parameter.name: given.pop(parameter.name) for parameter in shared}
        files, keywords["where"] = keywords.pop("files"), _conditions(keywords["where"])
        if keywords["long"] and len(files or ()) == 2:
            keywords["actual"], files = Observed(files[0], keywords["actual"]), files[1:]
        models: Any
        data, models = options.data_and_models(files, keywords["models"])
        if class_columns := keywords.pop("class_columns"):
            models = add_class_columns(models, class_columns)
        command({**keywords, "data": data, "models": models}, **given)

    merged = [p.replace(kind=p.KEYWORD_ONLY) for p in (shared[0], *own, *shared[1:])]
    wrapper.__signature__ = inspect.Signature(merged)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in merged}
    return wrapper
