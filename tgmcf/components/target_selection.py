"""Between steps iv and v: decide where the target is, if not at the response's maximum."""

from dataclasses import dataclass
from typing import NamedTuple

from tgmcf.components.association import Association
from tgmcf.components.failure_detection import FailureDetector, TrackingState
from tgmcf.components.occlusion import OcclusionHandler
from tgmcf.components.redetection import Redetector
from tgmcf.components.tracks import TrackPredictor, Tracks
from tgmcf.intermediates import FrameContext, Localization, PoseSource
from tgmcf.window import Pose


class Selection(NamedTuple):
    """One frame's decision, which is also the input for the next.

    Attributes:
        probe_count: The windows that re-detection has searched in this uncertain interval.
        is_occluded: Whether the target is hidden, or may be partly so.
        rival_ratio: The highest other peak, as a fraction of the selected one.
    """

    localization: Localization
    state: TrackingState
    tracks: Tracks | None
    probe_count: int = 0
    is_occluded: bool = False
    rival_ratio: float = 0.0


@dataclass
class TargetSelector:
    """Combines the components that may overrule Eq. 12. No method changes any state."""

    failure_detector: FailureDetector
    track_predictor: TrackPredictor | None = None
    occlusion_handler: OcclusionHandler | None = None
    redetector: Redetector | None = None

    def make_initial_selection(self, frame: FrameContext, localization: Localization) -> Selection:
        state = self.failure_detector.make_initial_state(frame, localization.patch)
        predictor = self.track_predictor
        tracks = predictor.make_initial_tracks(localization) if predictor else None
        return Selection(localization, state, tracks)

    def predict_center(self, pose: Pose, previous: Selection) -> Pose:
        if self.track_predictor and previous.tracks:
            return self.track_predictor.predict_center(pose, previous.tracks)
        return pose

    def select_target(
        self,
        frame: FrameContext,
        localization: Localization,
        previous: Selection,
        is_static: bool,
        may_redetect: bool,
    ) -> Selection:
        """Choose a peak, an earlier tree's peak, the prediction or the previous pose."""
        handler, tracks, association = self.occlusion_handler, previous.tracks, None
        if self.track_predictor and tracks:
            tracks = self.track_predictor.predict_tracks(localization, tracks)
        if handler and tracks:
            association, tracks = handler.associate_peaks(
                frame, localization, previous.state, tracks
            )
            localization = association.localization

        candidate, probe_count = None, 0
        if self.redetector and previous.state.uncertain_frame_count and may_redetect:
            probe_count, candidate, distractor = self.redetector.find_candidate(
                frame, localization, previous.state, previous.probe_count, tracks
            )
            if distractor and handler and tracks:
                tracks = handler.add_distractor(tracks, distractor)
        if not candidate and handler and tracks and tracks.hypothesis:
            candidate = handler.find_emerged_target(frame, localization, tracks)
            if candidate:
                tracks = Tracks(tracks.camera, tracks.hypothesis.motion, tracks.distractors)
        localization = candidate or localization

        state = self.failure_detector.estimate_state(frame, localization, previous.state)
        if is_static and not candidate:
            # A box that rests on an occluder must still move to a strong peak beside it.
            is_beside = localization.pose.compute_iou(frame.previous_pose) < 0.5
            if state.is_weak or not is_beside:
                localization = localization.hold_pose(frame.previous_pose)
        if state.is_response_flat:
            localization, tracks = localization.hold_pose(frame.previous_pose), previous.tracks
        elif tracks:
            localization, tracks = self._update_tracks(
                frame, localization, association, state, tracks
            )
        is_occluded = bool(handler and tracks and handler.is_occluded(state, tracks.is_hidden))
        rival_ratio = association.rival_ratio if association else 0.0
        return Selection(localization, state, tracks, probe_count, is_occluded, rival_ratio)

    def relocate_target(self, selection: Selection, pose: Pose) -> Selection:
        """Return the selection after a jump to `pose`, which must not enter the velocity."""
        if self.track_predictor and selection.tracks:
            tracks = self.track_predictor.relocate_target(selection.tracks, pose)
            return selection._replace(tracks=tracks)
        return selection

    def _update_tracks(
        self,
        frame: FrameContext,
        localization: Localization,
        association: Association | None,
        state: TrackingState,
        tracks: Tracks,
    ) -> tuple[Localization, Tracks]:
        """Correct the tracks by `localization` or, if the target is hidden, the reverse."""
        predictor, handler = self.track_predictor, self.occlusion_handler
        assert predictor
        if localization.source is PoseSource.REDETECTED:
            return localization, predictor.relocate_target(tracks, localization.pose)
        is_hidden = False
        if handler and association and localization.source is PoseSource.PEAK:
            is_hidden = handler.is_target_hidden(association.gate_weight, state, tracks)
        if is_hidden:
            predicted = frame.clamp_pose(frame.previous_pose.move_to(tracks.target.position))
            localization = localization.hold_pose(predicted, PoseSource.PREDICTED)
        else:
            tracks = predictor.update_target(tracks, localization.pose, state.contrast_ratio)
        if handler and association and not localization.is_rolled_back:
            tracks = handler.update_tracks(association, state, tracks, is_hidden)
        return localization, tracks
