"""Assemble a scored experiment's report from the tables and plots of its protocol."""

import dataclasses
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from tgmcf.evaluation.reports import (
    IouSeries,
    PlotSelection,
    Table,
    Timeline,
    stage_report_directory,
    write_report,
)
from vot_integration.reports import analyses, supervised
from vot_integration.reports.figures import Plotter
from vot_integration.scoring import ScoredWorkspace
from vot_integration.stacks import Protocol

_WORST_ROW_COUNT = 10


def build_terminal_tables(scored: ScoredWorkspace) -> list[Table]:
    """Return the summary tables, each per-tag table transposed if that makes it narrower."""
    tables = _get_builder(scored).build_summary_tables(scored)
    for index, table in enumerate(tables):
        if table.name.endswith("_per_tag") and len(table.rows) + 1 < len(table.columns):
            header, *rows = zip(table.columns, *table.rows, strict=True)
            tables[index] = dataclasses.replace(table, columns=["Tag", *header[1:]], rows=rows)
    return tables


def list_notes(scored: ScoredWorkspace) -> list[str]:
    """Return messages on the data that was scored."""
    frame_count = sum(sequence.frame_count for sequence in scored.sequences)
    lines = [f"{scored.title}: {len(scored.sequences)} sequence(s), {frame_count:,} frames."]
    count = sum(sequence.is_ground_truth_withheld for sequence in scored.sequences)
    if count and scored.protocol is not Protocol.SUPERVISED:
        lines.append(
            f"The ground truth of {count} sequence(s) has only the initial regions, so they are "
            "not scored. For a challenge's test set, submit the archive of `tgmcf vot pack`."
        )
    if count := sum(sequence.size is None for sequence in scored.sequences):
        lines.append(
            f"The image size of {count} sequence(s) is unknown, so their regions are not "
            "clipped at the right and bottom edges."
        )
    if scored.records and scored.protocol is Protocol.SUPERVISED:
        lines.append(
            "In tgmcf's server, a tracker starts from the box with a polygon's center and area."
        )
    return lines + scored.notes


def list_problems(scored: ScoredWorkspace) -> list[str]:
    """Return one line for each reason why a tracker was not scored."""
    return [
        f"{name} is not scored. {problem}"
        for name, problems in scored.problems.items()
        for problem in problems
    ]


def write_experiment_report(
    scored: ScoredWorkspace,
    output_directory: Path,
    selection: PlotSelection | None,
    force: bool = False,
) -> None:
    """Write the report as HTML, CSV, JSON and LaTeX. `selection` is None if nothing was scored."""
    builder, toolkit_version = _get_builder(scored), version("vot-toolkit")
    tables = [*builder.build_summary_tables(scored), builder.build_sequence_table(scored)]
    computed = "IoU is computed" if builder is supervised else "The measures are computed"
    notes = list_notes(scored)
    if not all(sequence.is_ground_truth_withheld for sequence in scored.sequences):
        notes.append(f"{computed} by vot-toolkit {toolkit_version}.")
    with stage_report_directory(output_directory, force, kind="VOT report") as staging:
        images, timelines = [], []
        if selection:
            timelines = _build_timelines(scored, selection)
            failure_frames = {
                timeline.name: timeline.format_failure_frames(timeline.series[0])
                for timeline in timelines[:_WORST_ROW_COUNT]
            }
            tables.insert(1, builder.build_worst_table(scored, selection.labels, failure_frames))
            images = builder.draw_plots(Plotter(scored, selection, staging))
        write_report(
            staging,
            scored.title,
            tables,
            images,
            notes,
            {
                "vot_toolkit": toolkit_version,
                "problems": scored.problems,
                "settings": scored.settings,
            },
            list_problems(scored),
            timelines,
        )


def _get_builder(scored: ScoredWorkspace) -> ModuleType:
    return supervised if scored.protocol is Protocol.SUPERVISED else analyses


def _build_timelines(scored: ScoredWorkspace, selection: PlotSelection) -> list[Timeline]:
    """Return one run of every tracker on every target, the primary tracker's worst first."""
    primary_scores = scored.scores[selection.primary].sequences
    names = sorted(primary_scores, key=lambda name: primary_scores[name].sort_key, reverse=True)
    return [
        Timeline(name, 1, [_build_series(scored, selection, key, name) for key in selection.labels])
        for name in names
    ]


def _build_series(
    scored: ScoredWorkspace, selection: PlotSelection, label: str, target_name: str
) -> IouSeries:
    trace = scored.traces[label][target_name]
    lost = trace.read_property("lost")
    return IouSeries(
        label,
        selection.get_color(label),
        _get_builder(scored).format_score(scored.scores[label].sequences[target_name]),
        trace.overlaps,
        trace.failure_indices,
        trace.read_property("confidence"),
        None if lost is None else lost > 0,
    )
