"""Re-detection by the network, which finds a target whose size or shape has changed."""

from tgmcf.components.redetection import Redetector
from tgmcf.components.siamese.nanotrack import NanoTrack
from tgmcf.components.siamese.ranking import Detection, make_detection
from tgmcf.components.target_selection import Selection
from tgmcf.intermediates import FrameContext, PoseSource
from tgmcf.window import Pose

LOGIT_MARGIN = 1.6
"""A box is lost this far below `certain_logit`, and a new one needs this much above it."""


class NetworkSearch:
    """Spends every second inference on another window, while both boxes are off the target."""

    def __init__(
        self, network: NanoTrack, redetector: Redetector, certain_logit: float, pose: Pose
    ) -> None:
        self._network, self._redetector, self._certain_logit = network, redetector, certain_logit
        self._origin, self._probe_count = pose, 0

    def record_pose(self, pose: Pose, logit: float) -> None:
        """Start the next search from `pose`, if the network is certain of it."""
        if logit > self._certain_logit:
            self._origin, self._probe_count = pose, 0

    def is_due(self, frame: FrameContext, selection: Selection, logit: float) -> bool:
        return (
            logit < self._certain_logit - LOGIT_MARGIN
            and frame.frame_index % 2 == 1
            and selection.state.is_weak
            and selection.localization.source is not PoseSource.PREDICTED
        )

    def find_target(self, frame: FrameContext, selection: Selection) -> Detection | None:
        """Search the next window. A detection has the size that the target last had."""
        center = self._redetector.select_search_center(frame, self._origin, self._probe_count)
        self._probe_count += 1
        candidates = self._network.run_inference(frame, center)
        detection = make_detection(candidates, int(candidates.scores.argmax()))
        pose = frame.clamp_pose(self._origin.move_to(detection.pose.position))
        if detection.logit > self._certain_logit + LOGIT_MARGIN and self._redetector.is_plausible(
            frame, pose, selection.localization, selection.state, selection.tracks
        ):
            return detection._replace(pose=pose)
        return None
