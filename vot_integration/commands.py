"""`tgmcf vot ...`. The toolkit is imported inside the commands, so that `--help` is fast."""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from tgmcf.cli.common import (
    ApiOption,
    DrawOption,
    ForceOption,
    MixedCodeOption,
    SetOption,
    TrackerOption,
    VideoOutOption,
    console,
    error_console,
    split_names,
)
from tgmcf.errors import InputError, require_extra

app = typer.Typer(help="Set up, check and score VOT workspaces.", no_args_is_help=True)

WorkspaceArgument = Annotated[Path, typer.Argument(metavar="WORKSPACE", show_default=False)]
TrackersArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[TRACKER]...", help="Tracker ids; all by default.")
]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAMES", help="Only these sequences, such as bag,ball1. Repeatable."),
]


@app.command("init")
def initialize(
    workspace: WorkspaceArgument,
    sequences: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy sequences from here; else download.")
    ] = None,
    only: OnlyOption = None,
    stack: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="vot2015 (the default) to vots2026, or a name such as vot2022/longterm.",
        ),
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="A mirror's description.json.")
    ] = None,
    tracker: TrackerOption = "tgmcf",
    overrides: SetOption = None,
    api: ApiOption = "auto",
    identifier: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The variant's id; else generated.")
    ] = None,
) -> None:
    """Create a workspace for `vot evaluate`, or add our trackers to one.

    Registers kcf, tgmcf, tgmcf-plus and, with the extra `net`, tgmcf-net. --tracker and --set add
    a variant, under a separate id.
    """
    _require_toolkit()
    from tgmcf import PRESETS
    from tgmcf.adapters.specification import parse_tracker
    from vot_integration.workspaces.initialize import initialize_workspace

    spec = parse_tracker(tracker, overrides, api=api)
    presets = {name: parse_tracker(name) for name in PRESETS}
    if message := spec.describe_api(spec.create(warm=False)):
        error_console.print(message)
    if presets.get((identifier or "").lower(), spec) != spec:
        raise InputError(f"The id {identifier} is reserved for that preset. Choose another.")
    try:
        presets["tgmcf-net"].create(warm=False)  # Downloads the model now, not during evaluation.
    except InputError as error:
        del presets["tgmcf-net"]
        console.print(f"tgmcf-net is not registered. {error}")
    identifiers = initialize_workspace(
        workspace,
        [*((preset, None) for preset in presets.values()), (spec, identifier)],
        source=sequences,
        only=split_names(only),
        stack_name=stack,
        url=url,
        log=console.print,
    )
    console.print(f"Registered: {', '.join(dict.fromkeys(identifiers))}. Next:")
    console.print(f"  vot evaluate --workspace {shlex.quote(str(workspace))} {identifiers[-1]}")
    console.print(f"  tgmcf vot report {shlex.quote(str(workspace))}")


@app.command()
def check(workspace: WorkspaceArgument, trackers: TrackersArgument = None) -> None:
    """Start the workspace's trackers as the toolkit does, and show their errors."""
    _require_toolkit()
    from vot_integration.stacks import find_unadapted_experiments
    from vot_integration.workspaces.check import find_tracker_error
    from vot_integration.workspaces.registry import load_trackers
    from vot_integration.workspaces.requirements import load_runnable_sequences
    from vot_integration.workspaces.workspace import Workspace

    opened = Workspace.open(workspace)
    load_runnable_sequences(opened)
    errors, registered = find_unadapted_experiments(opened.load_stack()), load_trackers(opened)
    unknown = [name for name in trackers or [] if name not in registered]
    if unknown or not registered:
        raise InputError(
            f"{workspace} has no tracker {', '.join(unknown) or 'entries'}. "
            f"Registered: {', '.join(registered) or 'none'}."
        )
    failed = []
    for name in trackers or registered:
        if not trackers and not registered[name].describe()["command"]:
            console.print(f"{name}: has no command")
        elif error := find_tracker_error(opened, registered[name]):
            console.print(f"{name}: FAILED\n{textwrap.indent(error, '    ')}")
            failed.append(name)
        else:
            console.print(f"{name}: ok")
    if failed:
        errors.append(f"The check failed for {', '.join(failed)}.")
    if errors:
        raise InputError("\n".join(errors))


@app.command()
def report(
    workspace: WorkspaceArgument,
    trackers: TrackersArgument = None,
    output_directory: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="By default WORKSPACE/reports/tgmcf-EXPERIMENT."),
    ] = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default all that have results.")
    ] = None,
    only: OnlyOption = None,
    primary_tracker: Annotated[
        str | None,
        typer.Option("--mine", metavar="ID", help="Your tracker: it is drawn whatever its rank."),
    ] = None,
    draw: DrawOption = None,
    mixed_code: MixedCodeOption = False,
    force: ForceOption = False,
) -> None:
    """Score each experiment in its own measures, with plots, worst sequences and timelines."""
    _require_toolkit()
    from tgmcf.evaluation.reports import print_table
    from vot_integration.reports import report
    from vot_integration.scoring import list_experiments, score_workspace

    trackers, drawn = trackers or [], split_names(draw)
    all_scored = [
        score_workspace(
            workspace, trackers, experiment=name, only=split_names(only), mixed_code=mixed_code
        )
        for name in ([experiment] if experiment else list_experiments(workspace))
    ]
    with_results = [scored for scored in all_scored if scored.scores or scored.problems]
    if not with_results:
        console.print("\n".join(report.list_notes(all_scored[0])))
        raise InputError(f"{workspace} has no results yet. Run `vot evaluate` first.")
    for scored in with_results:
        is_first = scored is with_results[0]
        console.print("\n".join(report.list_notes(scored)))
        selection = None
        if scored.scores:
            console.print()
            for table in report.build_terminal_tables(scored):
                print_table(table, console)
        for line in report.list_problems(scored):
            error_console.print(line)
        if scored.scores:
            # The first experiment validates the names; a later one may lack some trackers.
            requested = [primary_tracker] * bool(is_first or primary_tracker in scored.scores)
            requested += [name for name in trackers if name in scored.scores]
            selection = scored.select_trackers(
                next(filter(None, requested), None),
                [name for name in drawn if is_first or name in scored.scores],
            )
        directory = workspace / "reports" / f"tgmcf-{scored.experiment}"
        if output_directory:
            directory = output_directory if is_first else output_directory / scored.experiment
        report.write_experiment_report(scored, directory, selection, force)
        console.print(f"Report: {directory / 'index.html'}\n")
    if omitted := dict.fromkeys(name for scored in with_results for name in scored.problems):
        raise InputError(f"The report omits {', '.join(omitted)}.")


@app.command()
def render(
    workspace: WorkspaceArgument,
    sequence: Annotated[str, typer.Argument(help="The sequence to show.")],
    output_path: VideoOutOption,
    trackers: TrackersArgument = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the stack's first.")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Write a video of one sequence, with its ground truth and the trackers' regions."""
    _require_toolkit()
    from tgmcf.io.writer import write_video
    from vot_integration.reports.report import list_problems
    from vot_integration.reports.video import iter_video_frames
    from vot_integration.scoring import score_workspace

    trackers = trackers or []
    scored = score_workspace(workspace, trackers, experiment=experiment, only=[sequence])
    if scored.problems or not scored.scores:
        raise InputError("\n".join(list_problems(scored)) or f"{workspace} has no results yet.")
    selection = scored.select_trackers(next(iter(trackers), None), trackers)
    write_video(output_path, iter_video_frames(scored, selection), force=force)
    console.print(f"Wrote {output_path}")


@app.command()
def pack(
    workspace: WorkspaceArgument,
    tracker: Annotated[str, typer.Argument(help="The tracker's id.")],
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.zip", help="By default in the workspace.")
    ] = None,
    mixed_code: MixedCodeOption = False,
    force: ForceOption = False,
) -> None:
    """Write the archive to submit. Unlike that of `vot pack`, it names the stock stack."""
    _require_toolkit()
    from vot_integration.datasets.sequences import read_sequence_names
    from vot_integration.workspaces.pack import pack_results
    from vot_integration.workspaces.workspace import Workspace

    opened = Workspace.open(workspace)
    archive, stack_name = pack_results(opened, tracker, output_path, force, mixed_code)
    sequence_count = len(read_sequence_names(opened.dataset))
    console.print(f"Wrote {archive}: {stack_name}, {sequence_count} sequence(s).")


@app.command()
def export(
    workspace: WorkspaceArgument,
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The directory to write.")
    ],
    force: ForceOption = False,
) -> None:
    """Copy the results, with the toolkit's binary files converted to text."""
    _require_toolkit()
    from vot_integration.workspaces.export import export_results
    from vot_integration.workspaces.workspace import Workspace

    file_count = export_results(Workspace.open(workspace), output_directory, force)
    console.print(f"Wrote {file_count} files to {output_directory}.")


def _require_toolkit() -> None:
    require_extra("vot", "vot")
    import cv2  # noqa: F401 - Its import error needs a different message.

    try:
        import trax.server  # noqa: F401
        import vot  # noqa: F401
    except (ImportError, OSError, TypeError) as error:
        raise InputError(
            f"The VOT toolkit does not load: {error}. It needs vot-trax (not trax), and an "
            'attributee other than 0.1.10. In the tgmcf checkout, run: pip install ".[vot]"'
        ) from error
