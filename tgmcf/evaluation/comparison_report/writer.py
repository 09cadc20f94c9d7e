"""Write a comparison as a directory of plots, tables and one page."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from tgmcf.errors import InputError
from tgmcf.evaluation.attributes import ATTRIBUTE_NAMES
from tgmcf.evaluation.comparison import Comparison
from tgmcf.evaluation.comparison_report import failures, key_frames, plots, tables
from tgmcf.evaluation.parallel import run_forked
from tgmcf.evaluation.provenance import PER_RESULT_KEYS
from tgmcf.evaluation.reports import (
    PlotSelection,
    ReportImage,
    Table,
    Timeline,
    stage_report_directory,
    write_report,
)

_STRIP_COUNT, _FAILURE_STRIP_COUNT = 6, 3
_MIN_RADAR_AXES = 3


def write_comparison(
    comparison: Comparison,
    output_directory: Path,
    selection: PlotSelection,
    strip_names: Sequence[str] = (),
    force: bool = False,
) -> list[Table]:
    """Write the report, and return its main tables.

    Args:
        strip_names: The targets whose key frames are drawn; by default six. A strip that cannot
            be drawn is added to `comparison.errors`.
    """
    main_tables = [tables.build_summary_table(comparison)]
    if len(comparison.trackers) > 1:
        main_tables.append(tables.build_difference_table(comparison, selection.primary))
    timelines = failures.build_timelines(comparison, selection)
    worst_table = failures.build_worst_table(comparison, selection.primary, timelines)
    detail_tables = tables.build_detail_tables(comparison)
    curves = [plots.CURVES[metric.key] for metric in tables.get_plotted_metrics(comparison)]
    data = {
        "protocol": comparison.protocol.name,
        "targets": comparison.common_names,
        "curves": {
            label: {curve.name: getattr(score, curve.field).tolist() for curve in curves}
            for label, score in comparison.scores().items()
        },
        "records": {
            tracker.label: {k: v for k, v in tracker.record.items() if k not in PER_RESULT_KEYS}
            for tracker in comparison.trackers
            if tracker.record
        },
    }
    protocol, title = comparison.protocol.name.upper(), comparison.benchmark.title
    kind = f"{title or 'OTB'} {protocol}"  # Custom sequences have OTB's layout.
    with stage_report_directory(output_directory, force, kind) as directory:
        images = _draw_curves(comparison, selection, directory)
        images += _draw_strips(comparison, selection, directory, timelines, strip_names)
        write_report(
            directory,
            f"{title or 'Tracking'} report: {protocol}",
            [main_tables[0], worst_table, *main_tables[1:], *detail_tables],
            images,
            comparison.list_notes(),
            data,
            comparison.errors,
            timelines,
        )
    return main_tables


def _draw_curves(
    comparison: Comparison, selection: PlotSelection, directory: Path
) -> list[ReportImage]:
    protocol, metrics = comparison.protocol.name.upper(), tables.get_plotted_metrics(comparison)
    attributes = tables.group_by_attribute(comparison)
    groups = [("", "", comparison.common_names, "Plots")]
    groups += [
        (f"_{title}", f" - {title} ({len(names)})", names, "Plots")
        for title, names in tables.find_complete_sets(comparison).items()
        if len(names) < len(comparison.common_names)
    ]
    groups += [
        (f"_{code}", f" - {ATTRIBUTE_NAMES[code]} ({len(names)})", names, "Attributes")
        for code, names in attributes.items()
    ]
    images, scores = [], {suffix: comparison.scores(names) for suffix, _, names, _ in groups}
    tasks = []
    if len(attributes) >= _MIN_RADAR_AXES:
        axis_scores = {
            f"{code} ({len(attributes[code])})": scores[f"_{code}"] for code in attributes
        }
        title = f"{metrics[0].title} by attribute, {protocol}"
        path, key = directory / "radar.png", metrics[0].key
        tasks.append(partial(plots.plot_radar, path, key, title, axis_scores, selection))
        legend = ", ".join(f"{code}: {ATTRIBUTE_NAMES[code]}" for code in attributes)
        images.append(ReportImage("radar.png", f"radar.png. {legend}.", "Attributes"))
    for file_suffix, title_suffix, names, section in groups:
        for metric in metrics:
            curve = plots.CURVES[metric.key]
            title = f"{curve.title} plots of {protocol}{title_suffix}"
            file = f"{curve.name}{file_suffix}.png"
            arguments = directory / file, metric.key, title, scores[file_suffix], selection
            tasks.append(partial(plots.plot_curves, *arguments))
            count = tables.format_target_count(len(names))
            caption = f"{file}: {count}. In brackets: {metric.title}."
            if file_suffix == "_LR":
                caption += f" {comparison.targets[names[0]].benchmark.attribute_note}".rstrip()
            images.append(ReportImage(file, caption, section))
    run_forked(tasks)
    return sorted(images, key=lambda image: image.section != "Plots")


def _draw_strips(
    comparison: Comparison,
    selection: PlotSelection,
    directory: Path,
    timelines: Sequence[Timeline],
    requested: Sequence[str],
) -> list[ReportImage]:
    timelines_by_name, images = {timeline.name: timeline for timeline in timelines}, []
    for name in requested or _select_strip_targets(comparison, timelines):
        file = f"frames_{name}.jpg"
        try:
            if not (timeline := timelines_by_name.get(name)):
                raise InputError("it is not among the compared targets.")
            key_frames.plot_key_frames(directory / file, comparison, timeline, selection)
        except InputError as error:
            comparison.errors.append(f"No key frames of {name}: {error}")
        else:
            images.append(ReportImage(file, file, "Key frames", wide=True))
    return images


def _select_strip_targets(comparison: Comparison, timelines: Sequence[Timeline]) -> list[str]:
    """Choose the primary tracker's worst failures, then the paper's targets, then its worst."""
    targets = [comparison.targets[timeline.name] for timeline in timelines]
    failed = [timeline.name for timeline in timelines if timeline.series[0].failure_indices]
    preferred = [t.name for t in targets if t.name in t.benchmark.key_frame_targets]
    names = dict.fromkeys([*failed[:_FAILURE_STRIP_COUNT], *preferred, *(t.name for t in targets)])
    return list(islice((n for n in names if comparison.targets[n].image_count), _STRIP_COUNT))
