"""The `tgmcf otb` commands. Each imports its modules lazily, so that `--help` is fast."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from otb_wrapper import ARCHIVE_URL
from tgmcf.cli.common import (
    ApiOption,
    DrawOption,
    ForceOption,
    MixedCodeOption,
    PrimaryTrackerOption,
    SetOption,
    TrackerOption,
    VideoOutOption,
    console,
    create_progress_bar,
    error_console,
    split_names,
)
from tgmcf.errors import InputError, require_extra

if TYPE_CHECKING:
    from otb_wrapper.dataset import Dataset, Target
    from tgmcf.adapters.specification import TrackerSpec
    from tgmcf.evaluation.provenance import RunMetadata

app = typer.Typer(
    help="Run and score OTB, UAV123, DTB70, TC128, LaSOT, GOT-10k or your own sequences.",
    no_args_is_help=True,
)

DatasetArgument = Annotated[
    Path, typer.Argument(metavar="DATASET", help="The directory of sequences.")
]
ResultsArgument = Annotated[
    list[str], typer.Argument(help="Result directories or files. LABEL=PATH renames a tracker.")
]
OutOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="The output directory.")]
LabelOption = Annotated[str | None, typer.Option(help="The tracker's name in files and plots.")]
ProtocolOption = Annotated[
    Literal["ope", "sre", "tre"],
    typer.Option(case_sensitive=False, help="1, 12 or 20 runs per target."),
]
SequencesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--sequences",
        "--sequence",
        metavar="NAMES",
        help="Sequences, OTB-2013, TB-50, OTB-100, or a FILE.txt of names, with commas.",
    ),
]
JobsOption = Annotated[int, typer.Option(min=1, max=1024, help="Processes on this machine.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
]


@app.command("download")
def download_sequences(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The dataset directory.")],
    names: Annotated[
        list[str] | None, typer.Argument(help="Sequences or sets. Default: all, about 2.7 GB.")
    ] = None,
    base_url: Annotated[
        str, typer.Option(metavar="URL", help="The URL below which <Name>.zip is found.")
    ] = ARCHIVE_URL,
    force: Annotated[
        bool, typer.Option("--force", help="Download again, and replace existing files.")
    ] = False,
) -> None:
    """Download the sequences that are not complete yet."""
    from otb_wrapper.download import download_sequence, find_defect, select_archives

    if not base_url.lower().startswith(("http://", "https://")):
        raise InputError(f"--base-url {base_url!r} must start with http:// or https://.")
    requested = select_archives(split_names(names))
    pending, failed = [name for name in requested if force or find_defect(directory / name)], []
    with create_progress_bar() as bar:
        overall_task, file_task = bar.add_task("Sequences", total=len(pending)), bar.add_task("")

        def show_progress(received: int, total: int | None) -> None:
            bar.update(file_task, completed=received >> 10, total=total and total >> 10)

        for name in pending:
            bar.reset(file_task, description=f"{name} (kB)")
            try:
                download_sequence(directory, name, base_url, force, show_progress)
            except InputError as error:
                failed.append(name)
                error_console.print(f"{name}: {error}", style="red")
            bar.advance(overall_task)
    console.print(
        f"{len(pending) - len(failed)} downloaded, {len(requested) - len(pending)} already "
        f"complete, in {directory}."
    )
    if failed:
        raise InputError(f"Not downloaded: {', '.join(failed)}. --base-url names a mirror.")


@app.command("run")
def run_tracker(
    root: DatasetArgument,
    output_directory: OutOption,
    tracker: TrackerOption = "tgmcf",
    assignments: SetOption = None,
    api: ApiOption = "auto",
    protocol: ProtocolOption = "ope",
    sequences: SequencesOption = None,
    repetitions: Annotated[
        int, typer.Option(min=1, max=1000, help="Runs of the protocol, for a stochastic tracker.")
    ] = 1,
    label: LabelOption = None,
    name_style: Annotated[
        Literal["dataset", "toolkit"],
        typer.Option(
            "--names", help="Write CarDark and Couple, or the toolkit's carDark and couple."
        ),
    ] = "dataset",
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Track again, and replace existing results.")
    ] = False,
) -> None:
    """Track sequences and write the MATLAB toolkit's result files. Run it again to resume."""
    from otb_wrapper import matfiles
    from otb_wrapper.benchmark import OTB
    from otb_wrapper.catalogue import get_matlab_name
    from otb_wrapper.protocols import get_protocol
    from tgmcf.adapters.specification import parse_tracker
    from tgmcf.evaluation.experiment import Experiment

    spec = parse_tracker(tracker, assignments, label, api=api)
    dataset, names = _open_dataset(root, sequences)
    metadata = _prepare_tracker(spec, jobs, scheduler)
    experiment = Experiment(spec, metadata, get_protocol(protocol), output_directory, matfiles)
    other = replace(experiment, get_file_stem=get_matlab_name)
    if name_style == "toolkit":
        experiment, other = other, experiment
    for name in dataset.names:  # A target must not get two files whose names differ only in case.
        if other.get_path(name).exists() and not experiment.get_path(name).exists():
            raise InputError(f"{other.get_path(name)} has other --names. Choose another --out.")

    title, outcomes = f"{spec.label}, {protocol.upper()}", []
    with create_progress_bar() as bar:
        task = bar.add_task(title, total=len(names) * repetitions)
        for repetition in range(repetitions):
            current = replace(experiment, repetition=repetition)
            for outcome in current.run(dataset, names, jobs, scheduler, force):
                outcomes.append(outcome)
                if outcome.error:
                    error_console.print(f"{outcome.name}: {outcome.error.message}", style="red")
                bar.advance(task)

    errors = {outcome.name: outcome.error for outcome in outcomes if outcome.error}
    is_reused = [outcome.is_reused for outcome in outcomes if not outcome.error]
    counts = f"{is_reused.count(False)} tracked, {sum(is_reused)} reused"
    console.print(f"{title}: {counts}, in {output_directory}.")
    if is_reused and dataset.benchmark is OTB:
        directory = matfiles.get_archive_directory(experiment.protocol)
        suffix = ", also for OPE" if protocol == "ope" else ""
        console.print(f"The stock MATLAB scorer reads them from {directory}/{suffix}.")
    if errors:
        retryable = ", ".join(name for name, error in errors.items() if error.is_retryable)
        advice = f" Run again to retry {retryable}." if retryable else ""
        raise InputError(f"No result for {', '.join(errors)}.{advice}")


@app.command("report")
def report_results(
    root: DatasetArgument,
    results: ResultsArgument,
    output_directory: OutOption,
    protocol: ProtocolOption = "ope",
    sequences: SequencesOption = None,
    strips: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Sequences whose key frames are drawn. Default: six."),
    ] = None,
    primary_tracker: PrimaryTrackerOption = None,
    draw: DrawOption = None,
    mixed_code: MixedCodeOption = False,
    force: ForceOption = False,
) -> None:
    """Score any tracker's results, and write plots, tables and a page. Needs only ground truth."""
    from otb_wrapper.comparison import compare
    from tgmcf.evaluation.comparison_report.writer import write_comparison
    from tgmcf.evaluation.reports import print_table

    dataset, names = _open_dataset(root, sequences)
    strip_names = dataset.select(split_names(strips)) if strips else []
    comparison = compare(dataset, results, protocol, names, mixed_code)
    selection = comparison.select_trackers(primary_tracker, split_names(draw))
    for table in write_comparison(comparison, output_directory, selection, strip_names, force):
        print_table(table, console)
    page = output_directory / "index.html"
    _print_summary([*comparison.list_notes(), f"Wrote {page}"], comparison.errors)


@app.command("render")
def render_sequence(
    root: DatasetArgument,
    sequence: Annotated[str, typer.Argument(help="The target to show.")],
    results: ResultsArgument,
    output_path: VideoOutOption,
    protocol: ProtocolOption = "ope",
    primary_tracker: PrimaryTrackerOption = None,
    draw: DrawOption = None,
    force: ForceOption = False,
) -> None:
    """Write a video of one sequence, with its ground truth and the trackers' boxes."""
    from otb_wrapper.comparison import compare
    from otb_wrapper.dataset import Dataset
    from tgmcf.evaluation.comparison_report.failures import iter_video_frames
    from tgmcf.io.writer import write_video

    dataset = Dataset(root)
    name = dataset[sequence].name
    comparison = compare(dataset, results, protocol, [name])
    # The report's colors depend on the results of all targets.
    selection, drawn = None, split_names(draw)
    with suppress(InputError):
        whole = compare(dataset, results, protocol, mixed_code=True)
        selection = whole.select_trackers(primary_tracker, drawn)
    selection = selection or comparison.select_trackers(primary_tracker, drawn)
    write_video(output_path, iter_video_frames(comparison, selection, name), force=force)
    _print_summary([f"Wrote {output_path}"], comparison.errors)


@app.command("sweep")
def sweep_settings(
    root: DatasetArgument,
    output_directory: OutOption,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=A,B,C", help="A setting and its values. Repeatable. Default: the paper's."
        ),
    ] = None,
    tracker: TrackerOption = "tgmcf",
    assignments: SetOption = None,
    api: ApiOption = "auto",
    protocol: ProtocolOption = "ope",
    sequences: SequencesOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    force: ForceOption = False,
) -> None:
    """Vary settings one at a time and plot AUC, ACLE and AOR; by default on the paper's Tiger2."""
    from otb_wrapper.protocols import get_protocol
    from tgmcf.evaluation.reports import print_table, stage_report_directory
    from tgmcf.evaluation.sweep import Sweep, parse_points

    points = parse_points(tracker, assignments or (), vary or (), api)
    dataset, names = _open_dataset(root, sequences)
    if not sequences and "Tiger2" in names:
        names = ["Tiger2"]
    _prepare_tracker(min((point.tracker for point in points), key=repr), jobs, scheduler)
    sweep = Sweep(points, get_protocol(protocol))
    # Only an identical sweep may replace an earlier one.
    kind = repr((points, names, protocol))
    with stage_report_directory(output_directory, force, kind) as staging:
        with create_progress_bar() as bar:
            task = bar.add_task("Sweep", total=None)
            for finished_count, total in sweep.run(dataset, names, jobs, scheduler):
                bar.update(task, completed=finished_count, total=total)
        errors = [f"{name}: {error}" for name, error in sweep.errors.items()]
        if not sweep.finished_names:
            raise InputError("\n".join(errors))
        table = sweep.write(staging)
    print_table(table, console)
    _print_summary([f"Wrote {output_directory / 'index.html'}"], errors)


@app.command("tune")
def tune_tracker(
    roots: Annotated[
        list[Path], typer.Argument(metavar="DATASET...", help="Directories of sequences.")
    ],
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=LOW:HIGH", help="A range, LOW:HIGH:log, or choices A,B,C. Repeatable."
        ),
    ],
    output_directory: OutOption = Path("tuning"),
    trials: Annotated[int, typer.Option(min=1, max=10_000, help="Trials of each search.")] = 30,
    folds: Annotated[int, typer.Option(min=2, help="Folds, split by video.")] = 3,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For folds and sampler.")] = 0,
    tracker: TrackerOption = "tgmcf",
    assignments: SetOption = None,
    api: ApiOption = "auto",
    protocol: ProtocolOption = "ope",
    sequences: SequencesOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    force: ForceOption = False,
) -> None:
    """Search for settings, and score them on held-out videos. Run it again to resume."""
    require_extra("tune", "optuna")
    from otb_wrapper.protocols import get_protocol
    from tgmcf.evaluation.reports import print_table, stage_report_directory
    from tgmcf.evaluation.tuning.evaluator import Evaluator
    from tgmcf.evaluation.tuning.report import write_tuning_report
    from tgmcf.evaluation.tuning.search import estimate_pass_count, tune_settings
    from tgmcf.evaluation.tuning.space import parse_search_space

    space = parse_search_space(tracker, assignments or (), vary, api)
    targets = _load_all_targets(roots, split_names(sequences))
    names = [target.name for target in targets]
    metadata = _prepare_tracker(space.build_spec({}), jobs, scheduler)
    cache_path = output_directory / "evaluations.sqlite"
    # Only the same search, with any number of trials, may replace an earlier report.
    kind = repr((space, names, protocol, folds, seed))
    with stage_report_directory(output_directory, force, kind) as staging:
        evaluator = Evaluator(
            targets, get_protocol(protocol), metadata, cache_path, jobs, scheduler
        )
        with closing(evaluator), create_progress_bar() as bar:
            task = bar.add_task("Tuning", total=estimate_pass_count(trials, folds) * len(targets))
            evaluator.on_progress = partial(bar.advance, task)
            result = tune_settings(space, evaluator, trials, folds, seed)
        tables, notes = write_tuning_report(staging, space, result, names, metadata)
    for table in reversed(tables):
        print_table(table, console)
    page = output_directory / "index.html"
    notes.append(f"Wrote {page}, after {evaluator.tracked_count} new evaluations.")
    _print_summary([*(f"A trial failed: {error}" for error in result.trial_errors), *notes], [])


@app.command("export")
def export_files(
    root: DatasetArgument,
    results: ResultsArgument,
    output_directory: OutOption,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format", help="got10k, pysot, pytracking or zip. Repeatable. Default: all."
        ),
    ] = None,
    protocol: ProtocolOption = "ope",
    sequences: SequencesOption = None,
    pad: Annotated[
        bool,
        typer.Option("--pad", help="For got10k, fill Tiger1's frames 1 to 5 with the initial box."),
    ] = False,
    mixed_code: MixedCodeOption = False,
    force: ForceOption = False,
) -> None:
    """Write results for got10k, pysot-toolkit and pytracking, and as a zip to submit."""
    from otb_wrapper import matfiles
    from otb_wrapper.comparison import compare
    from tgmcf.evaluation.export import export_results

    dataset, names = _open_dataset(root, sequences)
    comparison = compare(dataset, results, protocol, names, mixed_code)
    paths = export_results(comparison, output_directory, matfiles, formats, pad, force)
    _print_summary([*comparison.list_notes(), *(f"Wrote {p}" for p in paths)], comparison.errors)


@app.command("matlab")
def write_matlab_function(
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The toolkit's trackers/<Label> directory.")
    ] = Path(),
    tracker: TrackerOption = "tgmcf",
    assignments: SetOption = None,
    api: ApiOption = "auto",
    label: LabelOption = None,
    force: ForceOption = False,
) -> None:
    """Write run_TGMCF.m, which the MATLAB toolkit calls like any of its trackers."""
    from otb_wrapper.matlab import write_function
    from tgmcf.adapters.specification import parse_tracker

    spec = parse_tracker(tracker, assignments, label, api=api)
    console.print(f"Wrote {write_function(spec, output_directory, force)}")
    console.print(
        f"It belongs in the toolkit's trackers/{spec.label}/. Add this to util/configTrackers.m:\n"
        f"  struct('name', '{spec.label}', 'namePaper', '{spec.label}')"
    )


def _open_dataset(root: Path, sequences: list[str] | None) -> tuple[Dataset, list[str]]:
    """Return the dataset and the selected names, and print what it lacks of a requested set."""
    from otb_wrapper.benchmark import OTB
    from otb_wrapper.dataset import Dataset

    dataset, requested = Dataset(root), split_names(sequences)
    names = dataset.select(requested)
    if dataset.benchmark is not OTB:
        console.print(f"{root} is read as {dataset.benchmark.title}.")
    for alias in requested:
        if missing := [name for name in dataset.get_set_members(alias) if name not in names]:
            console.print(f"The dataset lacks {len(missing)} of {alias}: {', '.join(missing)}.")
    return dataset, names


def _load_all_targets(roots: list[Path], requested: list[str]) -> list[Target]:
    """Read the targets of several datasets. Each requested name must be in at least one."""
    datasets = [_open_dataset(root, None)[0] for root in roots]
    targets: dict[object, Target] = {}
    for aliases in [[alias] for alias in requested] or [[]]:
        errors = []
        for dataset in datasets:
            try:
                names = dataset.select(aliases)
            except InputError as error:
                errors.append(error)
            else:
                targets |= {(t.directory, t.name): t for t in map(dataset.__getitem__, names)}
        if len(errors) == len(datasets):
            raise errors[0]
    return list(targets.values())


def _prepare_tracker(spec: TrackerSpec, jobs: int, scheduler: str | None) -> RunMetadata:
    """Construct the tracker once, print which interface it has, and return its metadata."""
    from tgmcf.evaluation.tracking import inspect_tracker

    if scheduler:
        require_extra("dask", "distributed")
    metadata, api_message = inspect_tracker(spec, jobs, scheduler)
    if api_message:
        error_console.print(api_message)
    return metadata


def _print_summary(lines: list[str], errors: list[str]) -> None:
    """Print the lines, and raise `InputError` after printing any errors."""
    for line in lines:
        console.print(line)
    for error in errors:
        error_console.print(error, style="red")
    if errors:
        raise InputError("The output omits the items named above.")
