"""The motion of the camera, the target and the distractors, from one frame to the next."""

from typing import NamedTuple

from tgmcf.components.camera_motion import CameraMotionEstimator, CameraState
from tgmcf.components.motion_model import MotionModel, MotionState
from tgmcf.intermediates import Localization
from tgmcf.tree import Tree
from tgmcf.window import Pose


class Checkpoint(NamedTuple):
    """A frame's tree, pose, mean peak contrast, camera offset and motion state."""

    tree: Tree
    pose: Pose
    contrast: float
    camera_offset: complex
    motion: MotionState

    def predict_pose(self) -> Pose:
        return self.pose.move_to(self.motion.position)


class Tracks(NamedTuple):
    """The state that association and occlusion handling keep between frames.

    Attributes:
        history: A checkpoint of each recent frame, oldest first.
        hypothesis: A checkpoint from before a partial occlusion. Its motion is predicted up to the
            current frame, without any measurement.
        is_hidden: Whether the target's last pose was predicted.
    """

    camera: CameraState
    target: MotionState
    distractors: tuple[MotionState, ...] = ()
    history: tuple[Checkpoint, ...] = ()
    hypothesis: Checkpoint | None = None
    is_hidden: bool = False


class TrackPredictor(NamedTuple):
    """Advances `Tracks` by one frame. No method changes any state."""

    motion_model: MotionModel
    camera_estimator: CameraMotionEstimator
    momentum: float

    def make_initial_tracks(self, localization: Localization) -> Tracks:
        target = self.motion_model.make_initial_state(localization.pose.position)
        return Tracks(self.camera_estimator.make_initial_state(localization), target)

    def predict_center(self, pose: Pose, tracks: Tracks) -> Pose:
        """Return the search center, which leads by `momentum` times the velocity in the frame."""
        step = tracks.target.velocity + tracks.camera.shift
        return pose.move_to(pose.position + self.momentum * step)

    def predict_tracks(self, localization: Localization, tracks: Tracks) -> Tracks:
        """Measure the camera's motion in the new window, and predict every track."""
        predicted = tracks.target.position + tracks.target.velocity
        camera = self.camera_estimator.estimate_shift(localization, tracks.camera, predicted)
        predict_state, hypothesis = self.motion_model.predict_state, tracks.hypothesis
        if hypothesis:
            hypothesis = Checkpoint(*hypothesis[:4], predict_state(hypothesis.motion, camera.shift))
        target = predict_state(tracks.target, camera.shift)
        distractors = tuple([predict_state(each, camera.shift) for each in tracks.distractors])
        return Tracks(camera, target, distractors, tracks.history, hypothesis, tracks.is_hidden)

    def update_target(self, tracks: Tracks, pose: Pose, contrast_ratio: float) -> Tracks:
        """Correct the target's track. A weak peak is a noisy measurement."""
        target = self.motion_model.update_state(tracks.target, pose, min(contrast_ratio, 1) ** 2)
        return Tracks(tracks.camera, target, *tracks[2:])

    def relocate_target(self, tracks: Tracks, pose: Pose) -> Tracks:
        """Restart the target's track. A wide gate stays wide."""
        target = self.motion_model.make_initial_state(pose.position)
        error_variance = max(tracks.target.error_variance, target.error_variance)
        return Tracks(tracks.camera, target._replace(error_variance=error_variance))
