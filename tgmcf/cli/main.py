"""The `tgmcf` program: gathers the commands, and turns bad input into one message."""

import os
import sys
from importlib.metadata import entry_points
from typing import Annotated, NoReturn

import typer

from tgmcf.cli.annotate import annotate
from tgmcf.cli.common import console, error_console
from tgmcf.cli.notebooks import notebooks
from tgmcf.cli.render import render
from tgmcf.cli.track import demo, track
from tgmcf.errors import InputError, MissingLibraryError, explain_missing_libraries
from tgmcf.version import __version__


def build_app() -> typer.Typer:
    """Return the program, with every group of commands registered under `tgmcf.commands`."""
    app = typer.Typer(
        help="Track objects in video with a tree of correlation filters.",
        callback=_declare_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in (demo, track, annotate, render, notebooks):
        app.command()(command)
    for group in entry_points(group="tgmcf.commands"):
        app.add_typer(group.load(), name=group.name)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command, then exit: 0 on success, 1 on an error, 2 on wrong usage, 130 on Ctrl-C."""
    _configure_environment()
    try:
        with explain_missing_libraries():
            build_app()(arguments, prog_name="tgmcf")
    except (InputError, MissingLibraryError) as error:
        _exit_with_error(str(error))
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _configure_environment() -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # Errors are raised as InputError.
    # Our small matrices never need this thread pool, which takes time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _exit_with_error(message: str) -> NoReturn:
    error_console.print(f"Error: {message}", style="red")
    sys.exit(1)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        console.print(f"tgmcf {__version__}")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Declare the options that come before a command."""
