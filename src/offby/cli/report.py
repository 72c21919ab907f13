"""`--report`, for the commands that have one."""

from collections.abc import Callable
from typing import Annotated

from typer import Option

from offby.cli.printing import tell

Report = Annotated[
    str | None, Option("--report", metavar="FILE", help="Also write an HTML report with charts.")
]


def check_report(report: str | None, *inputs: object) -> None:
    """Refuse a bad destination before the work, so that a typo costs nothing."""
    if report is not None:
        from offby.render.output import PAGE, Inputs, check_destination

        check_destination(report, PAGE, Inputs.among(*inputs).paths)


def write_report(report: str | None, to_html: Callable[[str], str]) -> None:
    if report is not None:
        to_html(report)
        tell(f"Wrote the report to {report}.")
