"""The `fuzzcall` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from fuzzcall.cli.outlets import open_streams, requested_junit, spoil_junit
from fuzzcall.cli.settings import defaults_from_pyproject
from fuzzcall.report.text import one_line
from fuzzcall.values.errors import FuzzcallError

_COMMANDS = (
    "run",
    "shrink",
    "replay",
    "harvest",
    "report",
    "confirm",
    "probe",
    "engines",
    "families",
    "scripted_model",
)

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for _name in _COMMANDS:
    app.command(_name.replace("_", "-"))(import_module(f"fuzzcall.cli.{_name}").command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fuzzcall {version('fuzzcall')}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Find, shrink and save bugs in the tool-call parsers of LLM inference engines."""
    context.default_map = defaults_from_pyproject(context)


def _fail(message: str, junit: Path | None) -> NoReturn:
    spoil_junit(junit, message)
    print(f"fuzzcall: {one_line(message)}", file=sys.stderr)
    sys.exit(2)


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    open_streams()
    junit = requested_junit(sys.argv[1:])
    # This stays if the process is killed.
    spoil_junit(junit, "The command did not finish.")
    try:
        # With no arguments, typer's usage error is the help page, which it prints itself.
        sys.exit(app(prog_name="fuzzcall", standalone_mode=len(sys.argv) == 1))
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}. See --help.".replace("?.", "?"), junit)
    except (FuzzcallError, OSError) as error:
        _fail(str(error), junit)
