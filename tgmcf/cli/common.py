"""Options and output that all commands share. Imports are light, so that `--help` is fast."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Console

if TYPE_CHECKING:
    from rich.progress import Progress

# Without markup and emoji codes, users' names and paths are printed as they are. Without hard
# wrapping, a long path can be copied.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
error_console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

TrackerOption = Annotated[
    str,
    typer.Option(
        "--tracker", metavar="NAME", help="kcf, tgmcf, tgmcf-plus, tgmcf-net, or your module:Class."
    ),
]
ApiOption = Annotated[
    Literal["auto", "tgmcf", "got10k", "pytracking", "pysot"],
    typer.Option("--api", case_sensitive=False, help="The interface that module:Class implements."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting, such as max_nodes=5. Repeatable."
    ),
]
PrimaryTrackerOption = Annotated[
    str | None,
    typer.Option("--mine", metavar="LABEL", help="Your tracker: it is drawn whatever its rank."),
]
DrawOption = Annotated[
    list[str] | None,
    typer.Option(metavar="LABELS", help="The trackers to draw beside it. Default: nine."),
]
MixedCodeOption = Annotated[
    bool, typer.Option("--mixed-code", help="Take runs from different code as one tracker's.")
]
VideoOutOption = Annotated[Path, typer.Option("--out", metavar="FILE", help="An .mp4 or .webm.")]
SourceFileArgument = Annotated[
    Path, typer.Argument(metavar="SOURCE", help="A video, a TIFF stack or an image directory.")
]
LabelOption = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="ID=NAME", help="A target's class name. Repeatable."),
]
AllowGapsOption = Annotated[
    bool, typer.Option("--allow-gaps", help="Accept an image directory that skips frame numbers.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace existing output files.")]


def create_progress_bar() -> Progress:
    """Return a progress display for a `with` block. It shows on a terminal only, on stderr."""
    from rich import progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=error_console,
        transient=True,
        redirect_stdout=console.is_terminal,
        disable=not error_console.is_terminal,
    )


def split_names(options: list[str] | None) -> list[str]:
    """Return the names in a repeatable option whose values may hold several, with commas."""
    return [name.strip() for option in options or () for name in option.split(",") if name.strip()]
