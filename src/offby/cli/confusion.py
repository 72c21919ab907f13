"""`offby confusion`."""

from typing import Annotated, Literal

from typer import Option

from offby.cli import options
from offby.cli.printing import show_or_csv
from offby.cli.report import Report, check_report, write_report

Shares = Annotated[
    Literal["row", "column", "all"] | None,
    Option("--shares", help="Show shares of each actual row, each predicted column, or all."),
]


def confusion(
    files: options.Files = None,
    actual: options.Actual = None,
    model: options.Models = None,
    label: options.Labels = None,
    shares: Shares = None,
    weight: options.Weight = None,
    id: options.Id = None,
    long: options.Long = None,
    by: options.By = None,
    cluster: options.Cluster = None,
    time: options.Time = None,
    interval: options.Interval = "analytic",
    level: options.Level = 0.95,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    format: options.FormatWithCsv = "table",
    report: Report = None,
) -> None:
    """Count how often each class is taken for each other.

    For class labels: the confusion matrix, accuracy, kappa and MCC of each model, and the
    precision, recall, specificity and F1 of each class.
    """
    from offby.classes.confusion import confusion

    data, models = options.data_and_models(files, model)
    check_report(report, data, models)
    result = confusion(
        data,
        models,
        label or None,
        weight,
        actual=actual,
        id=id or None,
        long=long,
        by=by or None,
        cluster=cluster or None,
        time=time,
        interval=interval,
        level=level,
        shares=shares,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
    )
    show_or_csv(result, format)
    write_report(report, result.to_html)
