"""Test a custom feature extractor or filter on generated frames."""

import pickle
from typing import Any

import numpy as np

from tgmcf.errors import InputError
from tgmcf.fusion import locate_peak
from tgmcf.intermediates import FrameContext
from tgmcf.presets import build_pipeline, build_settings
from tgmcf.synthetic import generate_frames
from tgmcf.tracker import create
from tgmcf.types import Box


def check_part(part: Any) -> None:
    """Check that a custom component implements its protocol correctly.

    Args:
        part: An instance of `Features` or of `Filter`.

    Raises:
        InputError: It does not. The message names the defect.
    """
    setting = "features" if hasattr(part, "extract") or hasattr(part, "stride") else "filter"
    box, moved_box = Box(130, 100, 40, 40), Box(139, 95, 40, 40)
    frames = generate_frames([box, moved_box]) + generate_frames([box], seed=1)
    pipeline = build_pipeline(build_settings("tgmcf", **{setting: part}), frames[0], box)
    localizer, tree, pose = pipeline.localizer, pipeline.tree, pipeline.pose
    first, second, unrelated = (FrameContext(0, each, pipeline.mapping, pose) for each in frames)
    window, node_filter = localizer.window, localizer.filter

    def require(condition: Any, defect: str) -> None:
        if not condition:
            raise InputError(f"{type(part).__name__} {defect}")

    initial = localizer.localize_target(first, pose, tree)
    require(
        np.hypot(*initial.shift) < 1,
        "does not peak at (rows // 2, columns // 2) on the first frame. Is the label shifted?",
    )
    [peak] = initial.peaks
    require(0.3 < peak < 3, f"peaks at {peak:.3g} on the first frame, not near 1.")
    moved = localizer.localize_target(second, pose, tree)
    require(
        np.allclose(moved.pose.box, moved_box, atol=max(window.get_cell_size(pose))),
        f"measures a shift of (9, -5) pixels as ({moved.pose.x - pose.x:.0f}, "
        f"{moved.pose.y - pose.y:.0f}). Is a conjugate misplaced, or are the axes swapped?",
    )
    if hasattr(part, "recentre"):
        sample = localizer.extract_training_sample(second, moved)
        [response] = node_filter.respond(tree.models, sample)
        require(
            np.hypot(*locate_peak(response, True)) < 1,
            "does not shift the target to the center in recentre. Is a sign or an axis wrong?",
        )

    root, sample = tree.models[0], localizer.extract_sample(unrelated, pose)[2]
    snapshot = pickle.dumps((root, sample))
    child = node_filter.train(root, [sample] * 4)
    require(child is not None, "returns no model from train.")
    scores = node_filter.respond([root, child], sample)[:, window.rows // 2, window.columns // 2]
    require(pickle.dumps((root, sample)) == snapshot, "modifies a model or sample argument.")
    require(scores[1] > scores[0] + 1e-3, "does not learn: a child scores no higher.")

    tracker, black = create("tgmcf", **{setting: part}), np.zeros_like(frames[0])
    tracker.init(black, box)  # A uniform frame exposes divisions by zero.
    for _ in range(5):
        tracker.update(black)
