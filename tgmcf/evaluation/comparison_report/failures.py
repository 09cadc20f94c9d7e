"""Where each tracker failed on each target: as timelines, a table and a video."""

from collections.abc import Iterator

import numpy as np

from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.evaluation.boxes import from_one_based
from tgmcf.evaluation.comparison import Comparison
from tgmcf.evaluation.metrics import find_failure_frames, overlap
from tgmcf.evaluation.reports import Cell, IouSeries, PlotSelection, Table, Timeline
from tgmcf.evaluation.results import Result
from tgmcf.evaluation.scoring import align_boxes
from tgmcf.types import FloatArray, Image
from tgmcf.visualization.comparison import (
    GROUND_TRUTH_COLOR,
    Outlines,
    get_box_corners,
    iter_comparison_frames,
)

_WORST_COUNT = 10


def get_first_run_boxes(target: Target, result: Result, start: int) -> FloatArray:
    """Return the boxes of a result's first run from the row `start`, with NaN before the run."""
    boxes = align_boxes(target, result.start, result.tracks[0].boxes)
    return _pad_front(boxes, result.start - start, np.nan)


def get_visible_ground_truth(target: Target, start: int) -> FloatArray:
    """Return the ground truth from the row `start`, with NaN where the target is absent."""
    return np.where(target.is_absent[:, None], np.nan, target.truth)[start:]


def build_timelines(comparison: Comparison, selection: PlotSelection) -> list[Timeline]:
    """Return a timeline for each common target, the primary tracker's worst first."""
    results = comparison.get_results(selection.primary)
    key = comparison.benchmark.ranking_metrics[0].key
    names = sorted(comparison.common_names, key=lambda name: getattr(results[name].score, key))
    return [_build_timeline(comparison, selection, name, selection.labels) for name in names]


def build_worst_table(comparison: Comparison, primary: str, timelines: list[Timeline]) -> Table:
    """Return the primary tracker's worst sequences, each with the best other tracker on it."""
    metric = comparison.benchmark.ranking_metrics[0]
    rows: list[list[Cell]] = []
    for name, first_frame, series in timelines[:_WORST_COUNT]:
        values = {k: getattr(score, metric.key) for k, score in comparison.scores([name]).items()}
        failure_frame = next((first_frame + index for index in series[0].failure_indices), None)
        rows.append([name, values.pop(primary), failure_frame, *next(iter(values.items()), ())])
    other_columns = ["Best other", f"Its {metric.title}"] * (len(comparison.trackers) > 1)
    return Table(
        "worst",
        f"Worst sequences of {primary}",
        ["Sequence", metric.title, "Lost at", *other_columns],
        rows,
        "Lost at: the first image from which the IoU stays below 0.1 for ten frames, or to the "
        "end, in the first run.",
    )


def iter_video_frames(
    comparison: Comparison, selection: PlotSelection, name: str
) -> Iterator[Image]:
    """Draw a target's frames with its ground truth and each drawn tracker's first run."""
    labels = [label for label in selection.drawn if name in comparison.get_results(label)]
    target = comparison.targets[name]
    timeline = _build_timeline(comparison, selection, name, labels)
    start = timeline.first_frame - target.first_frame
    corners = get_box_corners(from_one_based(get_visible_ground_truth(target, start)))
    outlines = [Outlines("Ground truth", GROUND_TRUTH_COLOR, corners)]
    for series in timeline.series:
        boxes = get_first_run_boxes(target, comparison.get_results(series.label)[name], start)
        corners = get_box_corners(from_one_based(boxes))
        outlines += [Outlines(series.label, series.color, corners, series.ious, series.lost_flags)]
    return iter_comparison_frames(target.frames(start), timeline.first_frame, outlines)


def _build_timeline(
    comparison: Comparison, selection: PlotSelection, name: str, labels: list[str]
) -> Timeline:
    target, metric = comparison.targets[name], comparison.benchmark.ranking_metrics[0]
    results = {label: comparison.get_results(label)[name] for label in labels}
    start = min((result.start for result in results.values()), default=0)
    ground_truth, all_series = get_visible_ground_truth(target, start), []
    for label, result in results.items():
        track, offset = result.tracks[0], result.start - start
        ious = overlap(get_first_run_boxes(target, result, start), ground_truth)
        ious[np.isnan(ground_truth[:, 0])] = ious[:offset] = np.nan
        score = f"{metric.title} {getattr(result.score, metric.key):.3f}"
        series = IouSeries(
            label, selection.get_color(label), score, ious, find_failure_frames(ious)
        )
        if track.confidence is not None and track.lost is not None:
            series = series._replace(
                confidence=_pad_front(track.confidence, offset, np.nan),
                lost_flags=_pad_front(track.lost, offset, False),
            )
        all_series.append(series)
    return Timeline(name, target.first_frame + start, all_series)


def _pad_front(values: np.ndarray, row_count: int, fill_value: float) -> np.ndarray:
    return np.concatenate([np.full((row_count, *values.shape[1:]), fill_value), values])
