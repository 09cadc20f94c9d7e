"""Recordings as animations. `Animation.render_frame` returns any frame as a figure."""

from collections.abc import Mapping, Sequence

import numpy as np

from otb_wrapper.metrics import overlap
from tgmcf.fusion import fuse, locate_peak, node_weights
from tgmcf.inspection import StepView
from tgmcf.teaching.animation_layout import (
    HEIGHT,
    TOP,
    Timeline,
    VideoViewport,
    colorize_response,
    draw_colorbar,
    draw_node_responses,
    draw_node_row_labels,
    draw_title,
    draw_window_image,
)
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.display_list import Animation, DisplayList
from tgmcf.teaching.images import render_hog
from tgmcf.teaching.plotting import BLUE, GRAY, GREEN, ORANGE, PURPLE, RED, WHITE, YELLOW
from tgmcf.teaching.recording import Recording
from tgmcf.teaching.tree_animation import animate_tree
from tgmcf.types import Box, FloatArray

__all__ = [
    "animate_drift",
    "animate_first_frame",
    "animate_fusion",
    "animate_pipeline",
    "animate_tracker_comparison",
    "animate_tree",
]

TRACKER_COLORS = (ORANGE, PURPLE, BLUE, GREEN)
_PATCH_BOUNDS, _FEATURE_BOUNDS = Box(385, TOP, 115, 208), Box(508, TOP, 115, 208)
_NODE_BOUNDS, _FUSED_BOUNDS = Box(68, 266, 660, 156), Box(735, 266, 125, 156)


def animate_first_frame(clip: Clip) -> Animation:
    """Show a clip's first frame and its box."""
    viewport, display_list = VideoViewport(clip, 540, 304), DisplayList()
    display_list.draw_video(0, viewport.rect)
    draw_title(display_list, viewport.rect, clip.name)
    viewport.draw_box(display_list, clip.box, YELLOW)
    return Animation(clip, 330, [[display_list]], 0, viewport.rect)


def animate_pipeline(run: Recording) -> Animation:
    """Show every stage of each step."""
    viewport = VideoViewport(run.clip, 370, 208)
    timeline = Timeline(len(run.views), TOP + 1, 188, max(float(run.peaks.max()), 1), left=665)
    background = timeline.draw_axes("Peak of the fused response")
    timeline.draw_curve(background, run.peaks)
    draw_title(background, viewport.rect, "1. Search (dashed) around the last box")
    draw_title(background, _NODE_BOUNDS, "4. The response map of each node")
    draw_node_row_labels(background, _NODE_BOUNDS)
    draw_colorbar(background, _FUSED_BOUNDS.y, _FUSED_BOUNDS.height)
    frames = []
    for view in run.views:
        display_list = DisplayList()
        viewport.draw_step(display_list, view)
        draw_window_image(display_list, view, view.patch, _PATCH_BOUNDS, "2. Search window")
        draw_window_image(
            display_list, view, render_hog(view.features), _FEATURE_BOUNDS, "3. HOG features"
        )
        draw_node_responses(display_list, view, view.weights, _NODE_BOUNDS, run.settings.max_nodes)
        draw_window_image(
            display_list, view, colorize_response(view.fused), _FUSED_BOUNDS, "5. Fused", True
        )
        timeline.draw_cursor(display_list, view.frame_index)
        frames.append([background, display_list])
    return Animation(run.clip, HEIGHT, frames, len(frames) * 2 // 3, viewport.rect)


def animate_drift(run: Recording) -> Animation:
    """Show a single filter's search window, template and response map."""
    viewport = VideoViewport(run.clip, 460, 260)
    image_bounds = [Box(468 + 132 * column, TOP, 126, 260) for column in range(3)]
    timeline = Timeline(len(run.views), 316, 88, max(float(run.peaks.max()), 1))
    background = timeline.draw_axes(
        "Response peak: the similarity of the search window to the template"
    )
    timeline.draw_curve(background, run.peaks)
    draw_colorbar(background, TOP, 260)
    rate, mean_patch = run.settings.learning_rate, run.patches[0].astype(np.float32)
    draw_title(background, viewport.rect, f"One filter, learning rate {rate:.2g}")
    frames = []
    for view, patch in zip(run.views, run.patches, strict=True):
        display_list = DisplayList()
        viewport.draw_step(display_list, view)
        draw_window_image(display_list, view, view.patch, image_bounds[0], "Search window")
        draw_window_image(
            display_list, view, mean_patch.astype(np.uint8), image_bounds[1], "Template"
        )
        draw_window_image(
            display_list, view, colorize_response(view.fused), image_bounds[2], "Response map", True
        )
        timeline.draw_cursor(display_list, view.frame_index)
        frames.append([background, display_list])
        mean_patch += rate * (patch - mean_patch)
    return Animation(run.clip, HEIGHT, frames, len(frames) * 2 // 3, viewport.rect)


def animate_fusion(
    run: Recording,
    selected: Sequence[bool],
    use_reliability: bool = True,
    default_frame: int | None = None,
) -> Animation:
    """Recompute the fusion of each recorded step with only the `selected` nodes.

    `selected[0]` always refers to the oldest node, and `selected[-1]` to the newest. Without
    `use_reliability`, a node's weight depends only on its peak.
    """
    viewport, node_bounds = VideoViewport(run.clip, 370, 208), _NODE_BOUNDS._replace(width=828)
    peak_bounds, fused_bounds = Box(470, TOP, 190, 208), Box(670, TOP, 190, 208)
    background = DisplayList()
    draw_title(background, viewport.rect, "Yellow: the recorded box. White: selected nodes")
    draw_title(background, node_bounds, "The nodes, oldest first, each with its response")
    draw_node_row_labels(background, node_bounds)
    draw_colorbar(background, TOP, 208)
    frames = []
    for view in run.views:
        display_list = DisplayList()
        viewport.draw_step(display_list, view)
        window = draw_window_image(display_list, view, view.patch, peak_bounds, "Each node's peak")
        is_selected = np.array([*selected[: len(view.voters) - 1], selected[-1]])
        is_selected[0] |= selected[0]
        weights, responses = np.zeros(len(is_selected), np.float32), view.responses.copy()
        if is_selected.any():
            limits = np.array(
                [node.reliability if use_reliability else np.inf for node in view.voters]
            )
            weights[is_selected] = node_weights(view.peaks[is_selected], limits[is_selected])
            fused = fuse(responses, weights)
            title = f"Fused: {fused.max():.2f}"
            draw_window_image(
                display_list, view, colorize_response(fused), fused_bounds, title, True
            )
            viewport.draw_box(
                display_list,
                _center_box(view, _get_peak_position(view.window, fused, run)),
                WHITE,
                True,
            )
        else:
            for row, line in enumerate(
                ("No node of this frame", "is selected, so there is", "no fused response.")
            ):
                display_list.draw_text(765, 110 + 18 * row, line, RED, 13, "center")
        for response in responses[is_selected]:
            for color, radius in ((WHITE, 5), (RED, 3.5)):
                display_list.draw_dot(*_get_peak_position(window, response, run), color, radius)
        draw_node_responses(display_list, view, weights, node_bounds, run.settings.max_nodes)
        frames.append([background, display_list])
    default_frame = int(run.peak_spread.argmax()) if default_frame is None else default_frame
    return Animation(run.clip, HEIGHT, frames, default_frame, viewport.rect)


def animate_tracker_comparison(
    clip: Clip, ground_truth: FloatArray, boxes: Mapping[str, FloatArray]
) -> Animation:
    """Show up to four trackers' boxes, and their IoU with the ground truth."""
    viewport, timeline = VideoViewport(clip, 560, 265), Timeline(len(clip), 320, 84)
    background = timeline.draw_axes("IoU with the ground truth (Eq. 14)")
    draw_title(background, viewport.rect, f"{clip.name}: the ground truth is dashed")
    colors = dict(zip(boxes, TRACKER_COLORS, strict=False))
    ious = {name: overlap(boxes[name], ground_truth) for name in colors}
    background.draw_text(860, 120, "IoU", GRAY, 13, "right")
    for row, (name, color) in enumerate(colors.items()):
        timeline.draw_curve(background, ious[name], color)
        background.draw_box(Box(590, 136 + 26 * row, 22, 10), color, 0)
        background.draw_text(620, 146 + 26 * row, name, size=13)
    frames = []
    for frame in range(len(clip)):
        display_list = DisplayList()
        display_list.draw_video(frame, viewport.rect)
        for row, (name, color) in enumerate(colors.items()):
            viewport.draw_box(display_list, boxes[name][frame].tolist(), color)
            display_list.draw_text(
                860, 146 + 26 * row, f"{ious[name][frame]:.2f}", size=13, align="right"
            )
        viewport.draw_box(display_list, ground_truth[frame].tolist(), WHITE, dashed=True)
        timeline.draw_cursor(display_list, frame)
        frames.append([background, display_list])
    return Animation(clip, HEIGHT, frames, len(frames) * 3 // 4, viewport.rect)


def _get_peak_position(rect: Box, response: FloatArray, run: Recording) -> tuple[float, float]:
    row_offset, column_offset = locate_peak(response, run.settings.sub_cell)
    rows, columns = response.shape
    return (
        rect.x + rect.width * (0.5 + column_offset / columns),
        rect.y + rect.height * (0.5 + row_offset / rows),
    )


def _center_box(view: StepView, center: tuple[float, float]) -> Box:
    box = view.estimate.box
    return box._replace(x=center[0] - box.width / 2, y=center[1] - box.height / 2)
