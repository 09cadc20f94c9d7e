"""The read-only intermediate values of a frame, which `Tracker.inspect` returns."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tgmcf.pipeline import TrackingPipeline
from tgmcf.tree import Node, TreeUpdate
from tgmcf.types import Box, Estimate, FloatArray, Image, NetworkOutput
from tgmcf.window import Window


@dataclass(frozen=True)
class NodeView:
    """One node of the tree.

    Attributes:
        id: Counts the accepted nodes; the root is 0.
        parent_id: None for the root. The parent may since have been evicted.
        frames: The node's frameset; `init`'s frame is 0.
        frame_index: The last of those.
        edge_score: Eq. 3, from the parent to this node; 1 for the root.
        reliability: Eq. 5.
        thumbnail: The target in that frame, BGR.
        ancestor_id: The nearest ancestor that has not been evicted, if there is one.
        given: Whether it was trained on a box from `init` or `correct`.
    """

    id: int
    parent_id: int | None
    frames: tuple[int, ...]
    frame_index: int
    edge_score: float
    reliability: float
    thumbnail: Image
    ancestor_id: int | None
    given: bool


@dataclass(frozen=True)
class Decision(TreeUpdate):
    """A `TreeUpdate`, whose arrays follow `StepView.voters`.

    Attributes:
        thumbnail: The target in the frameset's last frame, BGR.
    """

    thumbnail: Image


@dataclass(frozen=True)
class StepView:
    """Everything that one step computed. Arrays are read-only, and later steps do not modify them.

    Response maps are centered: a target that has not moved peaks at `(rows // 2, columns // 2)`.

    Attributes:
        frame_index: 0 after `init`, where the root is evaluated on its own training frame.
        estimate: What the step returned.
        angle: The target's clockwise rotation since `init`, in degrees from −180 to 180.
        window: The searched region of the frame, before its rotation with the target.
        patch: The window's pixels, resampled; BGR.
        features: `(rows, columns, channels)`, multiplied by the cosine window.
        grid: The window's cells, with the regression target `label` (y in Eq. 1).
        voters: The nodes that were evaluated on this frame, oldest first.
        responses: `(voters, rows, columns)` (Eq. 2).
        peaks: The highest value of each response (Eq. 9).
        weights: Each voter's weight (Eq. 10).
        fused: `(rows, columns)`, the map whose maximum localizes the target (Eqs. 11 and 12). In
            `tgmcf-plus` it includes the color model and the motion prior.
        shift: `(row_offset, column_offset)` of that maximum from the center, in cells.
        trust: The reliability score at that position, which is a cue of the confidence.
        nodes: The tree after the step, oldest first.
        decision: Set on the frames that complete a frameset.
        network: Set on the frames in which `tgmcf-net` ran its network.
    """

    frame_index: int
    estimate: Estimate
    angle: float
    window: Box
    patch: Image
    features: FloatArray
    grid: Window
    voters: tuple[NodeView, ...]
    responses: FloatArray
    peaks: FloatArray
    weights: FloatArray
    fused: FloatArray
    shift: tuple[float, float]
    trust: float
    nodes: tuple[NodeView, ...]
    decision: Decision | None
    network: NetworkOutput | None


def build_step_view(pipeline: TrackingPipeline) -> StepView:
    """Copy the values of the pipeline's last frame."""
    frame_index, estimate, localization, tree_update, network_output, _ = pipeline.result
    window, decision = pipeline.localizer.window, None
    if tree_update:
        thumbnail = _crop_thumbnail(localization.patch, window)
        fields = {key: _copy_read_only(value) for key, value in vars(tree_update).items()}
        decision = Decision(**fields, thumbnail=thumbnail)
    return StepView(
        frame_index=frame_index,
        estimate=estimate,
        angle=math.remainder(math.degrees(pipeline.pose.angle), 360),
        window=window.get_region(localization.center),
        patch=_copy_read_only(localization.patch),
        features=_copy_read_only(localization.features.transpose(1, 2, 0)),
        grid=dataclasses.replace(window),
        voters=tuple(_build_node_view(node, window) for node in localization.tree.nodes),
        responses=_copy_read_only(localization.responses),
        peaks=_copy_read_only(localization.peaks),
        weights=_copy_read_only(localization.weights),
        fused=_copy_read_only(localization.response),
        shift=localization.shift,
        trust=localization.reliability_score,
        nodes=tuple(_build_node_view(node, window) for node in pipeline.tree.nodes),
        decision=decision,
        network=network_output,
    )


def _build_node_view(node: Node, window: Window) -> NodeView:
    frames, thumbnail = node.frameset.frames, _crop_thumbnail(node.patch, window)
    ids, scores = (node.id, node.parent_id), (node.edge_score, node.reliability)
    return NodeView(*ids, frames, frames[-1], *scores, thumbnail, node.ancestor_id, node.given)


def _crop_thumbnail(patch: Image, window: Window) -> Image:
    """Return the center of a patch: the target, with a margin for one frame's motion."""
    top = max(int(window.stride * (window.rows - 1.25 * window.target_rows) / 2) - 1, 0)
    left = max(int(window.stride * (window.columns - 1.25 * window.target_columns) / 2) - 1, 0)
    height, width, _ = patch.shape
    return _copy_read_only(patch[top : height - top, left : width - left])


def _copy_read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.copy()
        value.flags.writeable = False
    return value
