"""`offby explain`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Option

from offby.cli import options, typed
from offby.cli.printing import show, tell
from offby.errors import InputError

_Set = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="ROW=ERROR",
        help="Show what changing an error would do; repeatable. A:4=8 changes only model A.",
    ),
]
_Rows = Annotated[
    int | None,
    Option("--rows", metavar="N", help="The most rows to list. Default: 10, or all of up to 20."),
]
_Xlsx = Annotated[
    str | None, Option("--xlsx", metavar="PATH", help="Also write a workbook with live formulas.")
]


def explain(
    files: options.Files = None,
    errors: typed.Errors = None,
    set: _Set = None,
    rows: _Rows = None,
    xlsx: _Xlsx = None,
    actual: typed.Actual = None,
    predicted: typed.Predicted = None,
    model: options.Models = None,
    id: options.Id = None,
    long: options.Long = None,
    unit: options.Unit = None,
    format: options.Format = "table",
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Work out MAE, MSE and RMSE step by step.

    For example: offby explain --errors C=2,2,2,2 --errors D=0,0,0,8
    """
    from offby.arithmetic.explain import explain
    from offby.render.output import WORKBOOK, Inputs, check_destination

    if xlsx is not None:
        check_destination(xlsx, WORKBOOK, Inputs.among(files).paths)
    result = explain(
        **typed.data_keywords(files, model, errors, actual, predicted, decimal),
        set=_changes(set or ()),
        rows=rows,
        id=id or None,
        long=long,
        unit=unit,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
    )
    if xlsx is not None:
        result.to_xlsx(xlsx)
    show(result, format)
    if xlsx is not None:
        tell(f"Wrote {xlsx}")


def _changes(texts: Sequence[str]) -> dict[tuple[str | None, int], str]:
    changes = {}
    for text in texts:
        place, _, value = text.rpartition("=")
        model, _, row = place.rpartition(":")
        if not row.strip().isdecimal():
            raise InputError(f"--set {text}: write ROW=ERROR, such as 4=8, counting rows from 1.")
        key = model or None, int(row)
        if key in changes:
            raise InputError(f"--set gives row {row} twice. Give it one new error.")
        changes[key] = value
    return changes
