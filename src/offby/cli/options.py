"""Options that several commands share. Use one as `actual: options.Actual = None`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Annotated, Literal

from typer import Argument, Option

from offby.errors import InputError
from offby.inputs.model_files import ModelFiles, choose_files, model_names

Files = Annotated[
    list[str] | None,
    Argument(
        metavar="FILE...",
        help="A table of actual values and predictions (- reads standard input). With several "
        "files and --id, the first holds the actual values and each other is a model.",
        show_default=False,
    ),
]

Format = Annotated[
    Literal["table", "json", "markdown"], Option("--format", help="How to print the result.")
]
FormatWithCsv = Annotated[
    Literal["table", "json", "csv", "markdown"], Option("--format", help="How to print the result.")
]
Unit = Annotated[
    str | None, Option("--unit", metavar="LABEL", help="The unit of the values, such as EUR/MWh.")
]

Actual = Annotated[
    str | None,
    Option("--actual", metavar="COL", help="The column of actual values, if its name is unusual."),
]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="COL", help="A model to score; repeatable. Default: inferred."),
]
ClassColumns = Annotated[
    list[str] | None,
    Option(
        "--class-column",
        metavar="[MODEL:]CLASS=COL",
        help="The column of one class's probabilities, such as H=home_win; repeat for each class.",
    ),
]
Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="CLASS", help="Every class, in the order to show; repeatable."),
]
Id = Annotated[
    list[str] | None,
    Option("--id", metavar="COL", help="A column that identifies an observation; repeatable."),
]
Long = Annotated[
    tuple[str, str] | None,
    Option(
        "--long",
        metavar="NAME VALUE",
        help="For one row per prediction: the columns of model names and of predictions.",
    ),
]
Weight = Annotated[
    str | None,
    Option("--weight", "--sample-weight", metavar="COL", help="A column of row weights."),
]
By = Annotated[
    list[str] | None,
    Option("--by", metavar="COL", help="Also score each segment of this column; repeatable."),
]
Cluster = Annotated[
    list[str] | None,
    Option(
        "--cluster",
        metavar="COL",
        help="The series or customer that rows share; repeatable. `none` stops the guess.",
    ),
]
Time = Annotated[
    str | None,
    Option(
        "--time",
        metavar="COL",
        help="The column that puts rows in time order. `none` stops the guess.",
    ),
]

Interval = Annotated[
    Literal["analytic", "bootstrap", "none"], Option(help="How to find intervals and p-values.")
]
Level = Annotated[float, Option(metavar="P", help="The confidence level.")]

Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet of a workbook.")]
Separator = Annotated[
    str | None, Option("--separator", metavar="CHAR", help="What separates fields in a text file.")
]
Decimal = Annotated[
    str | None, Option("--decimal", metavar="CHAR", help="The decimal mark in the file: . or ,")
]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="The text encoding, such as cp1252.")
]


def data_and_models(
    files: Sequence[str] | None, models: Sequence[str] | None = None
) -> tuple[str, list[str] | dict[str, str] | None]:
    """`FILE [FILE ...]` and `--model` as the `data` and `models` of the Python functions."""
    if not files:
        raise InputError("Name a file of actual values and predictions, or - for standard input.")
    data, *others = files
    if not others:
        return data, list(models) if models else None
    repeated = [file for file, times in Counter(map(PurePath, others)).items() if times > 1]
    if repeated:
        raise InputError(f"{repeated[0]} is given twice. Name each model's file once.")
    if files.count("-") > 1:
        raise InputError("Standard input (-) can be read only once. Save one input as a file.")
    named = ModelFiles(zip(model_names(others), others, strict=True))
    return data, choose_files(data, named, models) if models else named
