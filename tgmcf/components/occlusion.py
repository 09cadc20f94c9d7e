"""Predict through a full occlusion, and verify the target's identity after a partial one.

An occluder that resembles the target captures the box gradually, and the tree learns it. A drop in
contrast therefore starts a second hypothesis: the target kept its earlier velocity and appearance.
If the box leaves that path, the earlier tree evaluates both positions, and a clear winner is taken.
"""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from tgmcf.components.association import SAME_OBJECT_IOU, Association, Associator
from tgmcf.components.failure_detection import TrackingState, compute_peak_contrast
from tgmcf.components.tracks import Checkpoint, Tracks
from tgmcf.errors import InputError
from tgmcf.intermediates import FrameContext, Localization, PoseSource
from tgmcf.tree import Tree
from tgmcf.window import Pose

_MAX_UNREACHABLE_FRAMES = 15  # After that, the target may have changed its motion.


class OcclusionHandler(NamedTuple):
    """Its parameters are the associator's. No method changes any state."""

    associator: Associator
    even_trust: float

    def associate_peaks(
        self, frame: FrameContext, localization: Localization, state: TrackingState, tracks: Tracks
    ) -> tuple[Association, Tracks]:
        """Select a peak. A strong one that the hidden target cannot reach becomes a distractor."""
        select = self.associator.select_candidate
        association = select(frame, localization, tracks.target, tracks.distractors)
        selected = association.localization
        if association.gate_weight and self.is_unreachable(selected.pose, state, tracks):
            contrast = compute_peak_contrast(selected.raw_response, *selected.shift)
            if contrast > self.associator.parameters.return_contrast * state.mean_contrast:
                tracks = self.add_distractor(tracks, selected.pose)
                association = select(frame, localization, tracks.target, tracks.distractors)
        return association, tracks

    def add_distractor(self, tracks: Tracks, pose: Pose) -> Tracks:
        return tracks._replace(distractors=self.associator.add_distractor(tracks.distractors, pose))

    def is_unreachable(self, pose: Pose, state: TrackingState, tracks: Tracks) -> bool:
        """Return whether `pose` is far outside the gate of a target that was hidden just now."""
        target, associator = tracks.target, self.associator
        if not tracks.is_hidden or 2 * target.deviation > associator.parameters.max_deviation:
            return False
        if state.uncertain_frame_count > _MAX_UNREACHABLE_FRAMES:
            return False
        if tracks.camera.match_count <= state.uncertain_frame_count:  # The camera may have jumped.
            return False
        distance = abs(pose.position - target.position) / pose.size
        return distance > 3 * associator.motion_model.compute_gate_sigma(target)

    def is_target_hidden(self, gate_weight: float, state: TrackingState, tracks: Tracks) -> bool:
        """Return whether the prediction is a better estimate than the selected candidate."""
        parameters = self.associator.parameters
        is_predictable = (
            tracks.target.deviation < parameters.max_deviation and not state.scene.is_cut
        )
        is_weak = state.contrast_ratio * gate_weight < parameters.hidden_contrast
        return not gate_weight or (is_predictable and is_weak)

    def is_occluded(self, state: TrackingState, is_hidden: bool) -> bool:
        """Return whether the target is hidden, or may be partly so."""
        return is_hidden or state.contrast_ratio < self.associator.parameters.partial_contrast

    def find_emerged_target(
        self, frame: FrameContext, current: Localization, tracks: Tracks
    ) -> Localization | None:
        """Return a localization on the hypothesis's path, if its tree prefers that to `current`."""
        associator, hypothesis = self.associator, tracks.hypothesis
        if not hypothesis or frame.frame_index % 2:  # A second window doubles a frame's cost.
            return None
        localizer, center = associator.localizer, frame.clamp_pose(hypothesis.predict_pose())
        if center.compute_iou(current.pose) > SAME_OBJECT_IOU:
            return None
        tree = Tree(hypothesis.tree.nodes, current.tree.next_id)
        with suppress(InputError):  # NaN pixels outside the current window do not reject a frame.
            candidate = localizer.localize_target(frame, center, tree, use_checkpoint=True)
            candidate, gate_weight, *_ = associator.select_candidate(
                frame, candidate, hypothesis.motion, tracks.distractors
            )
            contrast = gate_weight * compute_peak_contrast(candidate.raw_response, *candidate.shift)
            is_visible = contrast > associator.parameters.return_contrast * hypothesis.contrast
            if is_visible and candidate.pose.compute_iou(current.pose) < SAME_OBJECT_IOU:
                evaluate = partial(localizer.evaluate_tree, tree, candidate.weights)
                margin = associator.parameters.return_margin * self.even_trust
                if evaluate(candidate) > evaluate(current) + margin:
                    return candidate._replace(source=PoseSource.RECOVERED)
        return None

    def update_tracks(
        self, association: Association, state: TrackingState, tracks: Tracks, is_hidden: bool
    ) -> Tracks:
        """Update the hypothesis, the distractors and the history."""
        parameters, localization = self.associator.parameters, association.localization
        camera, target, distractors, history, hypothesis, _ = tracks
        is_occluded = self.is_occluded(state, is_hidden)
        if is_occluded and not hypothesis and len(history) == parameters.history_frames:
            hypothesis = self._start_hypothesis(tracks)
        if hypothesis and hypothesis.motion.deviation > 2 * parameters.max_deviation:
            hypothesis = None

        is_visible = not (is_occluded or state.uncertain_frame_count)
        if is_visible and hypothesis:
            is_visible = hypothesis.predict_pose().compute_iou(localization.pose) > SAME_OBJECT_IOU
        poses = [each.pose for each in association.others]
        if is_hidden and association.gate_weight:
            poses.append(localization.pose)
        distractors = self.associator.update_distractors(distractors, poses, is_visible)

        checkpoint = (
            localization.tree,
            localization.pose,
            state.mean_contrast,
            camera.offset,
            target,
        )
        history = (*history, Checkpoint(*checkpoint))[-parameters.history_frames :]
        return Tracks(camera, target, distractors, history, hypothesis, is_hidden)

    def _start_hypothesis(self, tracks: Tracks) -> Checkpoint:
        """Return the oldest checkpoint, with its motion predicted up to the current frame."""
        checkpoint = tracks.history[0]
        motion, shift = checkpoint.motion, tracks.camera.offset - checkpoint.camera_offset
        for _ in tracks.history:
            motion = self.associator.motion_model.predict_state(motion, shift / len(tracks.history))
        return checkpoint._replace(motion=motion)
