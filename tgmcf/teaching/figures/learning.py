"""Figures for the model update (Eq. 8)."""

from collections.abc import Mapping, Sequence

import numpy as np

from tgmcf.teaching import templates
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.plotting import (
    BLUE,
    CYAN,
    DPI,
    GRAY,
    ORANGE,
    WIDTH,
    YELLOW,
    Plot,
    create_figure,
    draw_box,
    draw_colorbar,
    draw_image,
    get_extent,
)
from tgmcf.teaching.recording import ONE_FILTER, Recording, record_run

_BOX_COLORS = (YELLOW, CYAN, "#ff6bd6")


def plot_keyframes(runs: Mapping[str, Recording], frames: Sequence[int] = ()) -> Plot:
    """Plot up to three runs' boxes on `frames`, cropped to the region around the boxes."""
    clip = next(iter(runs.values())).clip
    frames = frames or np.linspace(0, len(clip) - 1, 4).round().astype(int).tolist()
    boxes = np.array([run.boxes for run in runs.values()])
    margin, keyframe_boxes = 0.7 * max(clip.box[2:]), boxes[:, frames]
    starts, ends = (
        keyframe_boxes[..., :2].min(axis=0),
        (keyframe_boxes[..., :2] + keyframe_boxes[..., 2:]).max(axis=0),
    )
    size = np.minimum((ends - starts).max(axis=0) + 2 * margin, clip.size)
    height = min(10 / len(frames) * size[1] / size[0], 3) + 0.7
    figure, grid = create_figure(len(frames), height=height, squeeze=False)
    for axes, frame, center in zip(grid[0], frames, (starts + ends) / 2, strict=True):
        draw_image(axes, clip.frames[frame], f"frame {frame}")
        left, top = np.clip(center - size / 2, 0, clip.size - size)
        axes.set(xlim=(left, left + size[0]), ylim=(top + size[1], top))
        for name, trajectory, color in zip(runs, boxes, _BOX_COLORS, strict=False):
            draw_box(axes, trajectory[frame], color, label=name)
    legend = {"facecolor": "#333333", "labelcolor": "white", "framealpha": 1, "fontsize": 9}
    figure.legend(handles=grid[0, 0].patches, loc="outside lower center", ncols=3, **legend)
    return figure


def plot_learning_rate_tradeoff(clips: Sequence[Clip], rates: Sequence[float]) -> Plot:
    """Plot a single filter's final center error against η, for two clips of a static target."""
    figure, grid = create_figure(3, height=2.9, width_ratios=(1, 1, 2.2))
    for axes, clip, color in zip(grid, clips, (ORANGE, BLUE), strict=False):
        runs = [record_run(clip, **ONE_FILTER, learning_rate=rate) for rate in rates]
        errors = [np.hypot(*(run.boxes[-1, :2] - run.boxes[0, :2])) for run in runs]
        grid[2].plot([f"{rate:g}" for rate in rates], errors, "o-", color=color, label=clip.name)
        draw_image(axes, clip.frames[len(clip) * 2 // 5], clip.name.capitalize())
        draw_box(axes, clip.box, linestyle="--")
        x, y, width, height = clip.box
        margin = 0.9 * max(width, height)
        center = x + width / 2, y + height / 2
        axes.set_xlim(center[0] - margin, center[0] + margin)
        axes.set_ylim(center[1] + margin, center[1] - margin)
    grid[2].set(xlabel="learning rate η", ylabel="final center error, in pixels")
    grid[2].legend(frameon=False, fontsize=9, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure


def plot_node_training(run: Recording, last_frame: int, parent_id: int, rate: float) -> Plot:
    """Train a node on the frameset that ends at `last_frame`, with any parent and η."""
    inherited = templates.compute_frame_weights(run, parent_id)
    frames = templates.get_training_frames(run, parent_id, last_frame)
    weights = templates.apply_moving_average(inherited, frames, rate)
    decayed = (1 - rate) ** len(frames) * inherited
    test_frame = min(last_frame + 1, len(run.views) - 1)
    parent_response, child_response = (
        run.compute_response(templates.compute_template(run, each), test_frame)
        for each in (inherited, weights)
    )

    # Fixed margins, since an automatic layout would double the latency of a slider.
    figure = Plot((WIDTH / DPI, 4.8), DPI)
    row = figure.subplots(
        1, 5, gridspec_kw={"left": 0.02, "right": 0.94, "top": 0.9, "bottom": 0.34}
    )
    chart = figure.add_axes((0.08, 0.1, 0.9, 0.2))
    extent = get_extent(run.views[0].window)
    draw_image(
        row[0],
        templates.compute_mean_patch(run, inherited),
        f"The parent,\nnode {parent_id}",
        extent=extent,
    )
    draw_image(
        row[1], run.patches[last_frame], f"The newest sample,\nframe {last_frame}", extent=extent
    )
    draw_image(
        row[2],
        templates.compute_mean_patch(run, weights),
        f"The child,\nη = {rate:.2g}",
        extent=extent,
    )
    for axes, name, response in (
        (row[3], "Parent", parent_response),
        (row[4], "Child", child_response),
    ):
        title = f"{name} on frame {test_frame}:\npeak {response.max():.2f}"
        draw_image(axes, response, title, "response", extent)
    draw_colorbar(row[4])
    steps = np.arange(last_frame + 2) - 0.5
    new_weight = 1 - decayed.sum()
    chart.stairs(
        weights[: last_frame + 1],
        steps,
        fill=True,
        color=ORANGE,
        label=f"updates: {new_weight:.0%}",
    )
    chart.stairs(
        decayed[: last_frame + 1],
        steps,
        fill=True,
        color=GRAY,
        label=f"inherited: {1 - new_weight:.0%}",
    )
    chart.set(xlabel="frame", ylabel="weight in\nthe child")
    chart.spines[["top", "right"]].set_visible(False)
    chart.legend(frameon=False, fontsize=9, ncols=2, loc="upper center")
    return figure
