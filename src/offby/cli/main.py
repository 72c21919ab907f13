"""The `offby` command: its subcommands, and what each way of ending means to the shell.

Command modules import NumPy, Polars and the tasks inside their functions, to keep `--help` quick.
A command reports a failed check with `raise typer.Exit(1)`.
"""

import gc
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from offby.cli.check import check
from offby.cli.compare import compare
from offby.cli.confusion import confusion
from offby.cli.explain import explain
from offby.cli.gate import gate
from offby.cli.metrics import metrics
from offby.cli.printing import emit, tell
from offby.cli.suggestion import format_command
from offby.errors import InputError

BAD_INPUT, CRASHED, INTERRUPTED, PIPE_CLOSED = 2, 70, 130, 141

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 done or passed, 1 a gate or check failed, 2 bad input or usage.",
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        emit(f"offby {version('offby')}")
        raise typer.Exit


@app.callback()
def _offby(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Which model or forecast is better, whether that is real, and why."""


# Commands, in the order that --help lists them.
app.command()(compare)
app.command()(gate)
app.command()(explain)
app.command()(check)
app.command()(confusion)
app.command()(metrics)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status. Only a failed gate or check gives 1."""
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # closed by a caller that wants only the status
            setattr(sys, stream, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    command = typer.main.get_command(app)
    try:
        command.main(arguments, prog_name="offby")
    except SystemExit as ending:
        # Typer turns a closed pipe and an EOFError into status 1.
        cause = ending.__context__
        if isinstance(cause, BrokenPipeError):
            return PIPE_CLOSED
        if isinstance(cause, typer.Abort):
            return _crashed(cause.__cause__ or cause)
        return int(ending.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except InputError as error:
        tell(f"Error: {error.for_command_line()}")
        if error.suggestion is not None:
            line = format_command(command, sys.argv[1:] if arguments is None else arguments, error)
            tell(f"If that is right, run:\n  {line}")
        return BAD_INPUT
    except OSError as error:
        tell(f"Error: {error}")
        return BAD_INPUT
    except BaseException as error:  # a panic in Polars is no Exception
        return _crashed(error)
    return 0


def _crashed(error: BaseException) -> int:
    if os.environ.get("OFFBY_DEBUG"):
        import traceback

        traceback.print_exception(error)
    else:
        tell(
            f"offby stopped on an unexpected {type(error).__name__}: {error}\n"
            "Run it again with OFFBY_DEBUG=1 to see where, and please report it."
        )
    return CRASHED


def run() -> None:
    gc.set_threshold(100_000)  # most of a short run is imports, which leave no garbage
    status = main()
    gc.freeze()  # or on its way out, Python looks through every object for a tenth of a second
    sys.exit(status)
