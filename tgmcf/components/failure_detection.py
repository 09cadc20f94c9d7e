"""Detect the frames in which the tree may be off the target. Other components act on that."""

from typing import NamedTuple

import numpy as np

from tgmcf.components.scene_cut import SceneCutParameters, SceneState, detect_cut, subsample_frame
from tgmcf.fusion import find_nearest_cell
from tgmcf.intermediates import FrameContext, Localization, PoseSource
from tgmcf.jit import jit
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray, Image
from tgmcf.window import Pose

# A uniform window has a contrast of 0, up to noise. A tracked target's is typically 0.3.
_BLANK_CONTRAST = 0.01
_MAX_TYPICAL_SCORE = 4.0  # Only frames that repeat the first one score higher.


@parameter_class
class FailureParameters:
    """The failure detector. A normalized score is a reliability score over `even_trust`.

    Attributes:
        uncertain_score: The normalized score below which tracking is uncertain, if `recovery` is
            set. Higher protects the models and starts re-detection earlier.
        score_rate: Weight of a frame in the normalized score's moving average. Higher reacts
            sooner, with more false alarms.
        contrast_rate: Weight of a frame in the peak contrast's moving average. Higher accepts a
            lasting drop sooner.
    """

    uncertain_score: float = bounded(1.45, 0, 100)
    score_rate: float = bounded(0.3, 0, 1)
    contrast_rate: float = bounded(0.05, 0, 1)


class TrackingState(NamedTuple):
    """The detector's output for one frame, which is also its input for the next.

    Attributes:
        last_certain_pose: The pose before the uncertain interval.
        scene: The scene cut detector's state.
        score: The normalized score.
        mean_score: Its moving average.
        typical_score: A slower average of it, over the frames that were not weak.
        contrast_ratio: The peak contrast, as a fraction of `mean_contrast`.
        mean_contrast: The moving average of the peak contrast, over `contrast_frame_count` frames.
        uncertain_frame_count: The length of the current uncertain interval; 0 while certain.
        is_response_flat: Whether the response's maximum carries no information.
        is_weak: Whether the score is low or the scene was cut. With `recovery` that is uncertain.
        has_exited: Whether the uncertain interval began with the target leaving the frame.
    """

    last_certain_pose: Pose
    scene: SceneState
    score: float
    mean_score: float
    typical_score: float
    contrast_ratio: float = 1.0
    mean_contrast: float = 0.0
    contrast_frame_count: int = 0
    uncertain_frame_count: int = 0
    is_response_flat: bool = False
    is_weak: bool = False
    has_exited: bool = False


@jit
def compute_peak_contrast(response: FloatArray, row_offset: float, column_offset: float) -> float:
    """Return the response at an offset minus its mean, and at least 0."""
    rows, columns = response.shape
    row, column = find_nearest_cell(rows, columns, row_offset, column_offset)
    total = np.float32(0)
    for y in range(rows):
        for x in range(columns):
            total += response[y, x]
    return max(response[row, column] - total / response.size, 0.0)


def compute_visible_fraction(frame: FrameContext, pose: Pose) -> float:
    """Return the fraction of the box that is inside the frame; always above 0."""
    (x, y, width, height, _), (bottom, right, _) = pose, frame.pixels.shape
    if width <= 2 * x <= 2 * right - width and height <= 2 * y <= 2 * bottom - height:
        return 1.0
    visible_width = min(x + width / 2, right) - max(x - width / 2, 0)
    visible_height = min(y + height / 2, bottom) - max(y - height / 2, 0)
    return max(visible_width / width, 1e-6) * max(visible_height / height, 1e-6)


class FailureDetector:
    """Follows the reliability score, which detects slow drift, and the peak contrast.

    The contrast detects a sudden loss sooner. No method changes any state.
    """

    def __init__(
        self,
        parameters: FailureParameters,
        cut_parameters: SceneCutParameters,
        even_trust: float,
        detects_uncertainty: bool,
        first_frame: FrameContext,
    ) -> None:
        self._parameters, self._cut_parameters = parameters, cut_parameters
        self.even_trust, self._detects_uncertainty = even_trust, detects_uncertainty
        self._initial_visibility = compute_visible_fraction(first_frame, first_frame.previous_pose)

    def make_initial_state(self, frame: FrameContext, patch: Image) -> TrackingState:
        score = self._parameters.uncertain_score
        scene = SceneState(patch, subsample_frame(frame))
        return TrackingState(frame.previous_pose, scene, score, score, score)

    def compute_visibility(self, frame: FrameContext, pose: Pose) -> float:
        """Return the box's visible fraction, relative to the first frame's."""
        return min(compute_visible_fraction(frame, pose) / self._initial_visibility, 1.0)

    def compute_score(self, frame: FrameContext, localization: Localization) -> float:
        """Return the normalized score, reduced by the fraction of the box that left the frame."""
        visibility = self.compute_visibility(frame, localization.pose)
        return localization.reliability_score * visibility / self.even_trust

    def estimate_state(
        self, frame: FrameContext, localization: Localization, state: TrackingState
    ) -> TrackingState:
        parameters, score = self._parameters, self.compute_score(frame, localization)
        mean_score = score if localization.source is PoseSource.REDETECTED else state.mean_score
        mean_score += parameters.score_rate * (score - mean_score)

        contrast = compute_peak_contrast(localization.raw_response, *localization.shift)
        mean_contrast, frame_count = state.mean_contrast, state.contrast_frame_count
        ratio = contrast / max(mean_contrast or contrast, 2 * _BLANK_CONTRAST)
        if contrast > _BLANK_CONTRAST:
            frame_count += 1
            # The root's response to the second frame may be twice as high as any later one.
            contrast /= 2 if frame_count == 1 else 1
            rate = max(parameters.contrast_rate, 1 / frame_count)
            mean_contrast += rate * (contrast - mean_contrast)

        scene = detect_cut(
            frame, localization.patch, ratio, score, state.scene, self._cut_parameters
        )
        pose, uncertain_count, is_flat, has_exited = localization.pose, 0, False, False
        is_weak = scene.is_cut or score < parameters.uncertain_score
        if self._detects_uncertainty and is_weak:
            pose, uncertain_count = state.last_certain_pose, state.uncertain_frame_count + 1
            is_flat = bool(localization.peaks.max() < _BLANK_CONTRAST)
            has_exited = self.compute_visibility(frame, pose) < 0.9 and not scene.is_cut
        typical_score = state.typical_score
        if not is_weak:
            rate = max(parameters.contrast_rate / 2, 1 / max(frame_count, 1))
            typical_score += rate * (min(score, _MAX_TYPICAL_SCORE) - typical_score)
        averages = mean_score, typical_score, ratio, mean_contrast, frame_count
        return TrackingState(
            pose, scene, score, *averages, uncertain_count, is_flat, is_weak, has_exited
        )
