"""The lessons' widgets: which controls drive which figure or animation."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tgmcf
from otb_wrapper.dataset import Target
from tgmcf.teaching import animations, figures
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.controls import (
    BoxFields,
    Explorer,
    create_checkbox,
    create_dropdown,
    create_log_slider,
    create_slider,
)
from tgmcf.teaching.display_list import Animation
from tgmcf.teaching.recording import ONE_FILTER, Recording, record_run
from tgmcf.teaching.scoring import COMPARISONS, Results, get_ground_truth, load_target_clip
from tgmcf.types import Box, FloatArray

_PAPER = tgmcf.PRESETS["tgmcf"]


def explore_pipeline(clip: Clip) -> Explorer:
    """Draw a box on the first frame, and scrub every stage of tracking it."""

    def draw(box: Box) -> Animation:
        return animations.animate_pipeline(record_run(dataclasses.replace(clip, box=box)))

    return Explorer(draw, box=BoxFields(clip.box))


def explore_row_filter(signal: FloatArray) -> Explorer:
    """Eq. 1 on one row of pixels."""
    return Explorer(
        partial(figures.plot_row_filter, signal),
        regularization=create_log_slider("λ", 0.1, -6, 2),
        label_sigma=create_slider("label σ", 2, 0.3, 10, 0.1),
        shift=create_slider("true shift", 12, -28, 28),
        noise=create_slider("noise σ", 0.02, 0, 0.2, 0.01),
    )


def explore_image_filter(clip: Clip) -> Explorer:
    """Eq. 1 on a grayscale patch."""
    return Explorer(
        partial(figures.plot_image_filter, clip),
        regularization=create_log_slider("λ", 3, -6, 2),
        label_sigma=create_slider("label σ", 2, 0.3, 10, 0.1),
        frame=create_slider("test frame", 4, 0, 19),
    )


def explore_detection(clip: Clip) -> Explorer:
    """Eq. 2 on a known shift."""
    return Explorer(
        partial(figures.plot_detection, clip),
        kernel_sigma=create_log_slider("kernel σ", _PAPER.kernel_sigma, -1.7, 0.7),
        padding=create_slider("padding", _PAPER.padding, 0.2, 4, 0.1),
        dx=create_slider("dx, in widths", 0.4, -2, 2, 0.05),
        dy=create_slider("dy, in heights", 0.15, -2, 2, 0.05),
    )


def explore_drift(clip: Clip) -> Explorer:
    """A single filter's template, for any learning rate."""

    def draw(learning_rate: float) -> Animation:
        return animations.animate_drift(record_run(clip, **ONE_FILTER, learning_rate=learning_rate))

    return Explorer(draw, learning_rate=create_slider("learning rate η", 0.1, 0, 1, 0.01))


def explore_tree(clip: Clip) -> Explorer:
    """The growing tree, under any M, N, θ and x."""

    def draw(**settings: Any) -> Animation:
        return animations.animate_tree(record_run(clip, **settings))

    return Explorer(
        draw,
        frames_per_node=create_slider("M, frameset size", _PAPER.frames_per_node, 1, 12),
        max_nodes=create_slider("N, nodes", _PAPER.max_nodes, 1, 12),
        threshold=create_slider("θ, threshold", _PAPER.threshold, 0, 1, 0.01),
        top_values=create_slider("x, top values", _PAPER.top_values, 1, 30),
    )


def explore_node_training(run: Recording, last_frame: int) -> Explorer:
    """Eq. 8 for the frameset that ends at `last_frame`, with any earlier node as the parent."""
    earlier_nodes = [node for node in run.nodes.values() if node.frame_index < last_frame]
    options = [
        (f"node {node.id}, trained at frame {node.frame_index}", node.id) for node in earlier_nodes
    ]
    return Explorer(
        partial(figures.plot_node_training, run, last_frame),
        rate=create_slider("learning rate η", 0.1, 0, 1, 0.01),
        parent_id=create_dropdown("parent", options),
    )


def explore_fusion(run: Recording) -> Explorer:
    """Eqs. 9 to 12, with a checkbox for each node, by age."""
    node_count = max(2, *(len(view.voters) for view in run.views))
    ordinals = ({2: "2nd", 3: "3rd"}.get(index, f"{index}th") for index in range(2, node_count))
    labels = ["oldest", *ordinals, "newest"]
    return Explorer(
        lambda **selected: animations.animate_fusion(run, list(selected.values())),
        **{f"node_{index}": create_checkbox(label) for index, label in enumerate(labels)},
    )


def explore_reliability(run: Recording, frame: int) -> Explorer:
    """Eq. 10 with and without the reliabilities, starting at `frame`."""
    return Explorer(
        partial(
            animations.animate_fusion, run, [True] * run.settings.max_nodes, default_frame=frame
        ),
        use_reliability=create_checkbox("limit each node's weight by its reliability", "400px"),
    )


def explore_bootstrap() -> Explorer:
    """Samples, drawn with replacement, of the project's measured targets."""
    return Explorer(
        figures.plot_bootstrap,
        pair=create_dropdown("gain of", [(" over ".join(pair), pair) for pair in COMPARISONS]),
        sample_size=create_slider("sample size", 3, 1, 71),
        sample_index=create_slider("sample index", 1, 1, 50),
    )


def explore_roc(scores: Mapping[str, FloatArray], is_failure: NDArray[np.bool_]) -> Explorer:
    """The ROC curves of failure detectors, with the operating point of any threshold."""
    return Explorer(
        partial(figures.plot_roc, scores, is_failure),
        threshold=create_slider("threshold", 0.25, 0, 1, 0.01),
    )


def explore_trackers(results: Results) -> Explorer:
    """All trackers' boxes on any of the targets."""

    def draw(target: Target) -> Animation:
        clip = load_target_clip(target)
        boxes = {name: results.get_boxes(name, target)[: len(clip)] for name in results.tracks}
        return animations.animate_tracker_comparison(
            clip, get_ground_truth(target)[: len(clip)], boxes
        )

    return Explorer(
        draw, target=create_dropdown("sequence", [(each.name, each) for each in results.targets])
    )


def explore_benchmark_curves(results: Results) -> Explorer:
    """The success and precision plots, evaluated at any thresholds."""
    return Explorer(
        partial(figures.plot_benchmark_curves, results),
        iou_threshold=create_slider("IoU threshold", 0.5, 0, 1, 0.05),
        error_threshold=create_slider("error threshold, px", 20, 0, 50),
        tracker=create_dropdown(
            "tracker", sorted(results.tracks, key=lambda name: name != "tgmcf")
        ),
    )
