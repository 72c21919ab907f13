"""`offby compare`."""

from typing import Annotated, Any, Literal

from typer import Option

from offby.cli import options
from offby.cli.keywords import with_compare_keywords
from offby.cli.printing import show_or_csv
from offby.cli.report import Report, check_report, write_report


@with_compare_keywords
def compare(
    keywords: dict[str, Any],
    format: options.FormatWithCsv = "table",
    details: Annotated[
        bool,
        Option("--details", help="Also print the differences, reasons, worst rows and method."),
    ] = False,
    report: Report = None,
    missing: Annotated[
        Literal["shared", "pairwise"],
        Option(help="Score the rows that all models have, or each pair on those that both have."),
    ] = "shared",
    scan: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Look for segments where the leader loses; repeatable, or all."),
    ] = None,
    bins: Annotated[int, Option(metavar="N", help="Bins in the calibration and lift charts.")] = 10,
) -> None:
    """Score models on the same rows, and say which is better and why.

    The default metrics are mae, rmse, mse, mean_error and r2 for numbers; wis, coverage and mae for
    quantiles; accuracy,
    balanced_accuracy, f1 and mcc for labels; and log_loss, brier and auc for chances.
    """
    from offby.comparison.compare import compare

    check_report(
        report, keywords["data"], keywords["models"], keywords["train"], keywords["actual"]
    )
    result = compare(
        **keywords,
        charts=report is not None,
        details=details,
        missing=missing,
        scan=scan,
        bins=bins,
    )
    show_or_csv(result, format)
    write_report(report, result.to_html)
