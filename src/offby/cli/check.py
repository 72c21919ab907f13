"""`offby check`."""

from typing import Annotated

from typer import Exit, Option

from offby.cli import options, typed
from offby.cli.printing import show

# Figures stay text, because the digits typed say how far each was rounded.
_Mae = Annotated[str | None, Option("--mae", metavar="X", help="The reported MAE.")]
_Rmse = Annotated[str | None, Option("--rmse", metavar="X", help="The reported RMSE.")]
_Mse = Annotated[str | None, Option("--mse", metavar="X", help="The reported MSE.")]
_Sse = Annotated[str | None, Option("--sse", metavar="X", help="The sum of squared errors.")]
_Count = Annotated[str | None, Option("--n", "-n", metavar="N", help="The number of rows.")]


def check(
    files: options.Files = None,
    mae: _Mae = None,
    rmse: _Rmse = None,
    mse: _Mse = None,
    sse: _Sse = None,
    n: _Count = None,
    errors: typed.Errors = None,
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
    """Check reported figures, and name the slip behind a wrong one.

    Exits with 1 if they cannot be right. For example: offby check --mae 4 --rmse 2 --n 4
    """
    from offby.arithmetic.check import check

    result = check(
        **typed.data_keywords(files, model, errors, actual, predicted, decimal),
        mae=mae,
        rmse=rmse,
        mse=mse,
        sse=sse,
        n=n,
        id=id or None,
        long=long,
        unit=unit,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
    )
    show(result, format)
    if not result.consistent:
        raise Exit(1)
