"""Fuse the tree's box with a second box, which a Siamese network maintains.

The two fail on different targets, so each keeps its own pose. Between inferences, the network's
pose follows the tree's motion. The output interpolates the two or, if they diverge, selects one.
"""

from contextlib import suppress
from typing import NamedTuple

from tgmcf.components.association import SAME_OBJECT_IOU, Associator
from tgmcf.components.redetection import Redetector
from tgmcf.components.scale_estimator import clamp_size
from tgmcf.components.siamese.nanotrack import CENTER_INDEX, NanoTrack
from tgmcf.components.siamese.parameters import SiameseParameters
from tgmcf.components.siamese.ranking import Detection, select_detection
from tgmcf.components.siamese.search import LOGIT_MARGIN, NetworkSearch
from tgmcf.components.target_selection import Selection
from tgmcf.errors import InputError
from tgmcf.intermediates import FrameContext, Localization, PoseSource
from tgmcf.types import Box, NetworkOutput
from tgmcf.window import Pose, Window

# Above this range of agreement the two errors are independent, and their mean is the best box.
_DRIFT_IOUS = 0.1, 0.75


class FusionResult(NamedTuple):
    """The box, its confidence cues, the inference, and the pose to relocate the tree to."""

    box: Box
    cues: dict[str, float]
    network_output: NetworkOutput | None
    relocation: Pose | None


def apply_motion(pose: Pose, start: Pose, end: Pose, fraction: float = 1.0) -> Pose:
    """Return `pose` after a fraction of the translation and scaling from `start` to `end`."""
    return Pose(
        pose.x + fraction * (end.x - start.x),
        pose.y + fraction * (end.y - start.y),
        pose.width * (end.width / start.width) ** fraction,
        pose.height * (end.height / start.height) ** fraction,
    )


class SiameseFusion:
    """Schedules the network's inferences, and combines its pose with the tree's."""

    def __init__(
        self,
        parameters: SiameseParameters,
        network: NanoTrack,
        associator: Associator | None,
        redetector: Redetector | None,
        pose: Pose,
    ) -> None:
        self._parameters, self._network, self._associator = parameters, network, associator
        self._search = redetector and NetworkSearch(
            network, redetector, parameters.certain_logit, pose
        )
        self._network_pose = self._tree_pose = self._initial_pose = pose
        self._detection = Detection(CENTER_INDEX, pose)
        self._agreement = self._mean_agreement = self._inference_credit = 1.0
        self._prediction_error, self._diverged_frame_count, self._inference_index = 0.2, 0, 0

    def correct_drift(self, localization: Localization, window: Window) -> Localization:
        """Move the tree's pose toward the network's, so that the next node learns it."""
        fraction = self._compute_correction(localization)
        if not fraction:
            return localization
        pose = apply_motion(localization.pose, self._tree_pose, self._network_pose, fraction)
        shift = window.find_shift(localization.center, pose.position)
        return localization._replace(pose=pose, shift=shift)

    def _compute_correction(self, localization: Localization) -> float:
        """Return the fraction of the offset to correct: 0 unless the boxes overlap in part."""
        parameters, (low, high) = self._parameters, _DRIFT_IOUS
        is_lost = self._detection.logit < parameters.certain_logit - LOGIT_MARGIN
        if is_lost or localization.source is not PoseSource.PEAK or self._agreement < low:
            return 0.0
        return parameters.correction_rate * max(1 - self._agreement / high, 0)

    @property
    def confirms_tree(self) -> bool:
        """Whether the last detection was reliable, and its box agrees with the tree's."""
        return self._is_reliable and self._agreement > self._parameters.agreement_iou

    @property
    def _is_reliable(self) -> bool:
        return self._detection.score > self._parameters.reliable_score

    def fuse_estimate(self, frame: FrameContext, pose: Pose, selection: Selection) -> FusionResult:
        """Combine the tree's unrotated `pose` with the network's."""
        localization, state = selection.localization, selection.state
        is_certain = not (selection.is_occluded or state.is_weak)
        self._propagate_pose(pose, selection, is_certain)
        self._inference_credit += self._compute_inference_rate(selection.is_occluded)
        # A static box on the background must not keep the network from finding the target.
        is_static = is_certain and not localization.is_measured
        has_inference = False
        if self._inference_credit >= 1 and not (is_static or state.is_response_flat):
            with suppress(InputError):  # The search crop is larger, and may contain NaN.
                has_inference = self._run_network(frame, selection)

        weight, relocation = self._update_agreement(), None
        if self._diverged_frame_count:
            tree_logit = self._parameters.tree_logit_gain * state.mean_score
            tree_wins = tree_logit > self._detection.logit and not selection.is_occluded
            weight = float(not tree_wins)
            if has_inference and self._diverged_frame_count >= self._parameters.divergence_frames:
                relocation = self._merge_poses(tree_wins)
        detection, tree_pose = self._detection, self._tree_pose
        box = apply_motion(tree_pose, tree_pose, self._network_pose, weight).box
        output = NetworkOutput(detection.pose.box, detection.score, weight)
        cues = {
            "network_score": detection.logit,
            "network_similarity": detection.similarity,
            "agreement": self._agreement,
        }
        return FusionResult(box, cues, output if has_inference else None, relocation)

    def _propagate_pose(self, tree_pose: Pose, selection: Selection, is_certain: bool) -> None:
        """Apply the tree's motion to the network's pose if it is reliable, else the camera's."""
        pose, start = self._network_pose, self._tree_pose
        if fraction := self._compute_correction(selection.localization):  # It is not motion.
            start = apply_motion(start, start, pose, fraction)
        is_reliable = is_certain or self._agreement > self._parameters.agreement_iou
        if selection.localization.is_rolled_back:
            self._network_pose = pose.move_to(tree_pose.position)
        elif is_reliable:
            self._network_pose = apply_motion(pose, start, tree_pose)
        elif selection.tracks:
            self._network_pose = pose.move_to(pose.position + selection.tracks.camera.shift)
        self._tree_pose = tree_pose

    def _compute_inference_rate(self, is_occluded: bool) -> float:
        """Return inferences per frame: few while the tree predicts the network's output."""
        parameters = self._parameters
        if is_occluded or not self._is_reliable:
            return 1.0
        return max(parameters.error_gain * self._prediction_error, parameters.min_inference_rate)

    def _run_network(self, frame: FrameContext, selection: Selection) -> bool:
        """Run an inference at the network's pose or elsewhere. Return whether it gave a box."""
        search = self._search
        if search and search.is_due(frame, selection, self._detection.logit):
            detection = search.find_target(frame, selection)
            if not detection:
                return False
            self._detection, self._network_pose = detection, detection.pose
        else:
            self._detect_target(frame, selection)
        if search:
            search.record_pose(self._network_pose, self._detection.logit)
        return True

    def _detect_target(self, frame: FrameContext, selection: Selection) -> None:
        """Run the network, select a candidate, and move the network's pose to it."""
        predicted = self._network_pose
        candidates = self._network.run_inference(frame, predicted)
        self._detection = select_detection(
            self._parameters, self._associator, candidates, predicted, selection.tracks
        )
        self._inference_credit, index = 0.0, self._detection.candidate_index
        is_hidden = selection.localization.source is PoseSource.PREDICTED
        if self._is_reliable or not is_hidden:
            self._update_network_pose(frame, float(candidates.penalized_scores[index]))
        if self.confirms_tree and index == CENTER_INDEX and not is_hidden:
            self._network.update_template(candidates.appearance)

    def _update_network_pose(self, frame: FrameContext, score: float) -> None:
        """Take the detected center and a fraction of its size, and record the prediction error."""
        parameters, predicted, detected = self._parameters, self._network_pose, self._detection.pose
        is_consecutive = frame.frame_index == self._inference_index + 1
        rate = 1 - (1 - parameters.size_rate * score) ** (1 if is_consecutive else 2)
        resized = apply_motion(predicted, predicted, detected, rate)
        self._inference_index = frame.frame_index
        pose = frame.clamp_pose(resized.move_to(detected.position))
        self._network_pose = clamp_size(frame, pose, self._initial_pose)
        earlier_error = (1 - parameters.smoothing_rate) * self._prediction_error
        self._prediction_error = max(1 - predicted.compute_iou(pose), earlier_error)

    def _update_agreement(self) -> float:
        """Return the network's weight in the output, which grows with the mean disagreement."""
        parameters = self._parameters
        self._agreement = self._network_pose.compute_iou(self._tree_pose)
        self._mean_agreement += parameters.smoothing_rate * (self._agreement - self._mean_agreement)
        is_diverged = self._agreement < SAME_OBJECT_IOU
        self._diverged_frame_count = self._diverged_frame_count + 1 if is_diverged else 0
        return 1 - self._mean_agreement**parameters.weight_exponent

    def _merge_poses(self, tree_wins: bool) -> Pose | None:
        """Move the loser of a divergence to the winner. Return the tree's new pose, if any."""
        if tree_wins:
            self._network_pose = self._tree_pose
            self._agreement = self._mean_agreement = 1.0
        elif self._detection.logit > self._parameters.certain_logit:
            self._tree_pose, self._agreement = self._network_pose, 1.0
            return self._network_pose
        return None
