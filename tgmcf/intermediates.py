"""The immutable values that the pipeline's stages pass to each other."""

from enum import Enum, auto
from typing import Any, NamedTuple

from tgmcf.intensity import IntensityMapping
from tgmcf.tree import Tree
from tgmcf.types import FloatArray, Frame, Image, Shift
from tgmcf.window import Pose


class FrameContext(NamedTuple):
    """The input that all stages share: a frame, how to read it, and the pose before it."""

    frame_index: int
    pixels: Frame
    mapping: IntensityMapping
    previous_pose: Pose

    def clamp_pose(self, pose: Pose) -> Pose:
        """Keep the center in the frame or, if it was outside, from moving further out."""
        (height, width, _), previous = self.pixels.shape, self.previous_pose
        if 0 <= pose.x <= width and 0 <= pose.y <= height:
            return pose
        x = min(max(pose.x, min(previous.x, 0.0)), max(previous.x, float(width)))
        y = min(max(pose.y, min(previous.y, 0.0)), max(previous.y, float(height)))
        return pose._replace(x=x, y=y)


class PoseSource(Enum):
    """How a frame's pose was determined."""

    PEAK = auto()  # A peak of the current tree's response.
    HELD = auto()  # The previous pose, since the target is static or the window is blank.
    PREDICTED = auto()  # The motion model's prediction, since the target is hidden.
    RECOVERED = auto()  # An earlier tree's peak on the target's path, after an occlusion.
    REDETECTED = auto()  # An earlier tree's peak elsewhere in the frame.


class Localization(NamedTuple):
    """The result of evaluating a tree on one search window.

    Attributes:
        center: The pose on which the window is centered.
        patch: The window's pixels.
        features: `(channels, rows, columns)`, multiplied by the cosine window.
        sample: The filter's transform of `features`.
        tree: The nodes that were evaluated.
        responses: `(nodes, rows, columns)`, Eq. 2.
        peaks: `(nodes,)`, Eq. 9.
        weights: `(nodes,)`, Eq. 10.
        raw_response: `(rows, columns)`, Eq. 11.
        color_response: The color model's term, if there is one.
        response: (raw_response + color_response) × motion prior.
        shift: The position of the maximum of `response`, Eq. 12.
        pose: `center` after that shift.
        reliability_score: Eq. 7 at that position, times the color similarity.
        color_similarity: The color term there, as a fraction of the first frame's.
        source: How `pose` was determined.
    """

    center: Pose
    patch: Image
    features: FloatArray
    sample: Any
    tree: Tree
    responses: FloatArray
    peaks: FloatArray
    weights: FloatArray
    raw_response: FloatArray
    color_response: FloatArray | None
    response: FloatArray
    shift: Shift
    pose: Pose
    reliability_score: float
    color_similarity: float
    source: PoseSource = PoseSource.PEAK

    @property
    def is_measured(self) -> bool:
        """Whether `pose` is at a peak of the response."""
        return self.source not in (PoseSource.HELD, PoseSource.PREDICTED)

    @property
    def is_rolled_back(self) -> bool:
        """Whether `tree` is from before an occlusion or an uncertain interval."""
        return self.source in (PoseSource.RECOVERED, PoseSource.REDETECTED)

    def hold_pose(self, pose: Pose, source: PoseSource = PoseSource.HELD) -> Localization:
        """Return the localization with `pose` instead of the response's maximum."""
        return self._replace(shift=(0.0, 0.0), pose=pose, source=source)
