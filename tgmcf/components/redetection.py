"""Re-detection: search beyond the window while tracking is uncertain."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from tgmcf.components.association import SAME_OBJECT_IOU
from tgmcf.components.failure_detection import FailureDetector, TrackingState
from tgmcf.components.occlusion import OcclusionHandler
from tgmcf.components.tracks import Tracks
from tgmcf.errors import InputError
from tgmcf.intermediates import FrameContext, Localization, PoseSource
from tgmcf.localization import Localizer
from tgmcf.settings import bounded, parameter_class
from tgmcf.window import Pose

_NEIGHBORS = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (-1, 1), (1, -1))
# The R2 low-discrepancy sequence (Roberts, 2018) covers a rectangle evenly and deterministically.
_R2_X, _R2_Y = 0.7548776662, 0.5698402910
_SEARCH_INTERVAL = 3  # In frames, while the mean score is above 1. It only saves time.
_EARLY_FRAMES = 10  # The target is probably still occluded then, and a candidate is a neighbor.
_MIN_COLOR_SIMILARITY = 0.6
_BORDER_BAND = 1.5  # In target sizes. A target that left the frame returns within it.


@parameter_class
class RedetectionParameters:
    """The re-detector. It needs `recovery`. Scores are normalized by `even_trust`.

    Attributes:
        enabled: Whether to search. Without it, uncertain frames still protect the models.
        score_ratio: A candidate needs this multiple of the current score, plus the margins.
            Higher accepts fewer distractors, and fewer true targets.
        score_margin: The margin at the predicted position, long after the loss. It is larger
            outside the motion gate, and early in the uncertain interval.
        typical_fraction: A candidate also needs this fraction of the target's typical score, since
            any object outscores a box on the background.
    """

    enabled: bool = True
    score_ratio: float = bounded(1.3, 0, 100)
    score_margin: float = bounded(0.42, 0, 100)
    typical_fraction: float = bounded(0.72, 0, 10)


class Redetection(NamedTuple):
    """The extra windows searched so far; the target or a known distractor, if one was found."""

    probe_count: int
    candidate: Localization | None = None
    distractor: Pose | None = None


def compute_border_distance(frame: FrameContext, pose: Pose) -> float:
    """Return the gap between the box and the frame's nearest border, in target sizes."""
    (x, y, width, height, _), (bottom, right, _) = pose, frame.pixels.shape
    return min(min(x, right - x) - width / 2, min(y, bottom - y) - height / 2) / pose.size


class Redetector(NamedTuple):
    """Evaluates one extra window per frame with the nodes from before the uncertain interval.

    No method changes any state.
    """

    parameters: RedetectionParameters
    localizer: Localizer
    failure_detector: FailureDetector
    occlusion_handler: OcclusionHandler | None

    def find_candidate(
        self,
        frame: FrameContext,
        current: Localization,
        state: TrackingState,
        probe_count: int,
        tracks: Tracks | None,
    ) -> Redetection:
        """Search for a better localization. To accept it, the pipeline continues with its tree."""
        compute_score, frame_count = (
            self.failure_detector.compute_score,
            state.uncertain_frame_count,
        )
        score = compute_score(frame, current)
        has_reappeared = score > self._add_margins(state.mean_score, 2)
        is_due = state.mean_score <= 1 or frame_count % _SEARCH_INTERVAL == 0
        if not (has_reappeared or is_due):
            return Redetection(probe_count)
        localize = self._bind_earlier_models(frame, current, state)
        if has_reappeared and self._compute_weight(frame, current.pose, state, tracks):
            candidate = self.localizer.select_shift(frame, localize(current.center), current.shift)
            return Redetection(probe_count, candidate._replace(source=PoseSource.RECOVERED))

        baseline = max(score, state.mean_score)
        with suppress(InputError):  # NaN pixels outside the current window do not reject a frame.
            center = self.select_search_center(frame, state.last_certain_pose, probe_count)
            coarse = localize(center, is_coarse=True)
            is_distinct = coarse.pose.compute_iou(current.pose) < SAME_OBJECT_IOU
            if is_distinct and compute_score(frame, coarse) > self._add_margins(baseline, 1):
                candidate = localize(coarse.pose)
                score = compute_score(frame, candidate)
                weight = self._compute_weight(frame, candidate.pose, state, tracks)
                if not weight and score > self._add_margins(baseline, 2):
                    return Redetection(probe_count + 1, distractor=candidate.pose)
                required = max(
                    self._add_margins(baseline, 2 - weight + _EARLY_FRAMES / frame_count),
                    self.parameters.typical_fraction * state.typical_score,
                )
                if weight and score > required:
                    candidate = candidate._replace(source=PoseSource.REDETECTED)
                    return Redetection(probe_count + 1, candidate)
        return Redetection(probe_count + 1)

    def is_plausible(
        self,
        frame: FrameContext,
        pose: Pose,
        current: Localization,
        state: TrackingState,
        tracks: Tracks | None,
    ) -> bool:
        """Return whether another detector's `pose` has the target's colors, and can be reached."""
        if not self._compute_weight(frame, pose, state, tracks):
            return False
        candidate = self._bind_earlier_models(frame, current, state)(pose)
        centered = self.localizer.select_shift(frame, candidate, (0.0, 0.0))
        return centered.color_similarity > _MIN_COLOR_SIMILARITY

    def _add_margins(self, score: float, margin_count: float) -> float:
        return self.parameters.score_ratio * score + margin_count * self.parameters.score_margin

    def _bind_earlier_models(
        self, frame: FrameContext, current: Localization, state: TrackingState
    ) -> Callable[..., Localization]:
        """Return `localize_target` with the tree and colors from before the uncertain interval."""
        tree = current.tree.truncate_at_frame(frame.frame_index - 1 - state.uncertain_frame_count)
        return partial(self.localizer.localize_target, frame, tree=tree, use_checkpoint=True)

    def _compute_weight(
        self, frame: FrameContext, pose: Pose, state: TrackingState, tracks: Tracks | None
    ) -> float:
        """Return the motion gate's weight, or 0 if `pose` cannot be the target."""
        if not (self.occlusion_handler and tracks):
            return 1.0
        if state.has_exited and compute_border_distance(frame, pose) > _BORDER_BAND:
            return 0.0
        if self.occlusion_handler.is_unreachable(pose, state, tracks):
            return 0.0
        motion = tracks.hypothesis.motion if tracks.hypothesis else tracks.target
        associator = self.occlusion_handler.associator
        return associator.compute_weight(pose.position, pose, motion, tracks.distractors)

    def select_search_center(self, frame: FrameContext, origin: Pose, index: int) -> Pose:
        """Return a neighbor of `origin`; after all nine, alternate with the whole frame."""
        is_first_round = index < len(_NEIGHBORS)
        if is_first_round or index % 2:
            dy, dx = _NEIGHBORS[(index if is_first_round else index // 2) % len(_NEIGHBORS)]
            window = self.localizer.window  # Neighboring windows overlap by half.
            center = window.shift_pose(origin, dy * window.rows / 2, dx * window.columns / 2)
            return frame.clamp_pose(center)
        height, width, _ = frame.pixels.shape
        return origin._replace(x=index // 2 * _R2_X % 1 * width, y=index // 2 * _R2_Y % 1 * height)
