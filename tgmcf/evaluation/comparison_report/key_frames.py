"""Strips of key frames that show where trackers failed (the paper's Figs. 5 and 6)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from tgmcf.evaluation.boxes import from_one_based
from tgmcf.evaluation.comparison import Comparison
from tgmcf.evaluation.comparison_report import failures
from tgmcf.evaluation.reports import IouSeries, PlotSelection, Timeline, plots
from tgmcf.io.images import read_image
from tgmcf.visualization.canvas import convert_to_displayable
from tgmcf.visualization.comparison import GROUND_TRUTH_COLOR

_FRAME_COUNT = 6
_CONTEXT_FRAMES = 10
_THUMBNAIL_WIDTH = 360


def select_key_frames(series: Sequence[IouSeries]) -> list[int]:
    """Return up to six sorted frame indices. `series[0]` is the primary tracker's.

    They are the primary tracker's first failure with a frame before and after it, then the first
    failures of the other trackers, and then the frames farthest from those already selected.
    """
    ious, indices = series[0].ious, list[int]()
    for failure in series[0].failure_indices[:1]:
        tracked = np.flatnonzero(ious[:failure] > 0.5)
        before = min(tracked[-1] if len(tracked) else 0, max(failure - 1, 0))
        indices += [int(before), failure, min(failure + _CONTEXT_FRAMES, len(ious) - 1)]
    indices += [index for other in series[1:] for index in other.failure_indices[:1]]
    indices = list(dict.fromkeys(indices))[:_FRAME_COUNT]
    if not indices:
        positions = np.linspace(0, len(ious) - 1, _FRAME_COUNT + 1)[1:]
        return np.unique(positions.round().astype(int)).tolist()
    while len(indices) < min(_FRAME_COUNT, len(ious)):
        distances = abs(np.subtract.outer(np.arange(len(ious)), indices)).min(axis=1)
        indices.append(int(distances.argmax()))
    return sorted(indices)


def plot_key_frames(
    path: Path, comparison: Comparison, timeline: Timeline, selection: PlotSelection
) -> None:
    """Draw the ground truth and each drawn tracker, and caption the frames of failures."""
    target, series = comparison.targets[timeline.name], timeline.series[: selection.drawn_count]
    start = timeline.first_frame - target.first_frame
    style: dict[str, Any] = {"color": GROUND_TRUTH_COLOR, "linewidth": 1.8}
    outlines = [(failures.get_visible_ground_truth(target, start), style)]
    for label in selection.drawn:
        result = comparison.get_results(label)[target.name]
        boxes = failures.get_first_run_boxes(target, result, start)
        outlines.append((boxes, selection.get_line_style(label) | {"linewidth": 0.8}))
    indices = select_key_frames(series)
    frames = {index: read_image(target.images[start + index]) for index in indices}

    height, width = next(iter(frames.values())).shape[:2]
    thumbnail_size = _THUMBNAIL_WIDTH, max(1, _THUMBNAIL_WIDTH * height // width)
    labels = ["Ground truth", *selection.drawn]
    image_bottom = plots.compute_legend_height(labels, plots.PAGE_INCHES) + 0.14
    image_height = min(plots.PAGE_INCHES / _FRAME_COUNT * height / width, 2.5)
    figure_height = image_bottom + image_height + 0.16
    bottom = image_bottom / figure_height
    axes_size = 0.99 / _FRAME_COUNT, image_height / figure_height
    with plots.open_figure(path, (plots.PAGE_INCHES, figure_height)) as figure:
        for column, (index, frame) in enumerate(frames.items()):
            left = column / _FRAME_COUNT
            axes = figure.add_axes((left, bottom, *axes_size))
            displayable = convert_to_displayable(frame)
            image = cv2.resize(displayable, thumbnail_size, interpolation=cv2.INTER_AREA)
            axes.imshow(image[..., ::-1], extent=(0, width, height, 0), interpolation="none")
            for boxes, style in outlines:
                x, y, *size = from_one_based(boxes[index])
                axes.add_artist(Rectangle((x, y), *size, fill=False, **style))
            axes.set_axis_off()
            name = f"{plots.escape_matplotlib_text(target.name)} " * (column == 0)
            name = plots.shorten_label(f"{name}#{timeline.first_frame + index}", 1.0)
            figure.text(left, 1 - 0.12 / figure_height, name)
            if failed := next((each for each in series if index in each.failure_indices), None):
                caption = plots.shorten_label(f"{failed.label} fails", 1.1)
                caption = plots.escape_matplotlib_text(caption)
                figure.text(
                    left, bottom - 0.11 / figure_height, caption, color=failed.color, size=7
                )
        plots.add_legend(figure, [Line2D([], [], **style) for _, style in outlines], labels)
