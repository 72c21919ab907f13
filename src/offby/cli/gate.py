"""`offby gate`."""

from typing import Annotated, Any

from typer import Exit, Option

from offby.cli import options
from offby.cli.keywords import with_compare_keywords
from offby.cli.printing import emit, show, tell
from offby.cli.report import Report, check_report, write_report
from offby.render.document import printable


@with_compare_keywords
def gate(
    keywords: dict[str, Any],
    champion: Annotated[str, Option(metavar="MODEL", help="The model in use.")],
    challenger: Annotated[str, Option(metavar="MODEL", help="The model that would replace it.")],
    margin: Annotated[
        str, Option(metavar="SIZE", help="How far behind it may be: 0.5, or 1% of the champion.")
    ],
    format: options.Format = "table",
    report: Report = None,
) -> None:
    """Exit with 0 only if the challenger is shown to be no worse, within a margin.

    The default metric is rmse for numbers, wis for quantiles, accuracy for labels and
    log_loss for chances.
    """
    from offby.comparison.gate import gate

    check_report(
        report, keywords["data"], keywords["models"], keywords["train"], keywords["actual"]
    )
    result = gate(
        champion=champion,
        challenger=challenger,
        margin=margin,
        charts=report is not None,
        **keywords,
    )
    if format == "table":
        tell("\n".join(result.comparison.notes))
        emit(printable(result.line))  # never wrapped, so that a log keeps it as one line
    else:
        show(result, format)
    write_report(report, result.to_html)
    if not result.passed:
        raise Exit(1)
