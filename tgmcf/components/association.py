"""Decide which peak of the response is the target, and keep tracks of the other peaks."""

from typing import Any, NamedTuple

import numpy as np

from tgmcf.components.motion_model import MotionModel, MotionState
from tgmcf.fusion import refine_peak
from tgmcf.intermediates import FrameContext, Localization
from tgmcf.jit import jit
from tgmcf.localization import Localizer
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray, Shift
from tgmcf.window import Pose

_MAX_CANDIDATES = 5
SAME_OBJECT_IOU = 0.25
"""Two boxes of the target's size that overlap more than this are on the same object."""


@parameter_class
class AssociationParameters:
    """Data association and occlusion handling. They need `recovery`.

    A contrast is the peak's, as a fraction of its moving average.

    Attributes:
        enabled: Whether to gate the candidates, track distractors and predict through occlusions.
        min_peak: A candidate's response, as a fraction of the highest. Lower tracks more clutter.
        history_frames: The frames beside the target that confirm a distractor, and the age of the
            checkpoint at the start of a partial occlusion.
        partial_contrast: The contrast below which the target may be partly occluded. Higher
            verifies its identity more often.
        hidden_contrast: The contrast, times the gate's weight, below which the target is hidden.
            Higher follows the prediction more often.
        return_contrast: The contrast that the target needs when it emerges from an occlusion.
        return_margin: The normalized score by which that candidate must exceed the current box.
        max_deviation: The prediction's expected error, in target sizes, at which it is abandoned.
    """

    enabled: bool = True
    min_peak: float = bounded(0.4, 0.01, 1)
    history_frames: int = bounded(5, 1, 1000)
    partial_contrast: float = bounded(0.72, 0, 2)
    hidden_contrast: float = bounded(0.3, 0, 1)
    return_contrast: float = bounded(0.55, 0, 2)
    return_margin: float = bounded(0.4, 0, 100)
    max_deviation: float = bounded(0.3, 0, 10)


class Candidate(NamedTuple):
    """A local maximum of the response."""

    shift: Shift
    pose: Pose
    response: float


class Association(NamedTuple):
    """One frame's assignment of the candidates.

    Attributes:
        localization: At the target's candidate or, without one, at the window's center.
        gate_weight: That candidate's weight; 0 if every candidate is a known distractor.
        others: The other candidates.
        rival_ratio: The highest of their responses, as a fraction of the target's; at most 1.
    """

    localization: Localization
    gate_weight: float
    others: list[Candidate]
    rival_ratio: float = 0.0


@jit
def find_peaks(response: FloatArray, min_fraction: float, sub_cell: bool) -> FloatArray:
    """Return the local maxima above a fraction of the highest: rows of (value, dy, dx)."""
    rows, columns = response.shape
    highest = response[0, 0]
    for y in range(rows):
        for x in range(columns):
            highest = max(highest, response[y, x])
    peaks, count = np.empty((response.size, 3)), 0
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            value = response[y, x]
            is_peak = value > min_fraction * highest
            for i in range(9 if is_peak else 0):
                neighbor = response[y - 1 + i // 3, x - 1 + i % 3]
                is_peak &= value > neighbor if i < 4 else value >= neighbor
            if is_peak:
                peaks[count, 0] = value
                peaks[count, 1], peaks[count, 2] = refine_peak(response, y, x, sub_cell)
                count += 1
    return peaks[:count]


class Associator(NamedTuple):
    """Weights each candidate's response by the motion gate. No method changes any state."""

    parameters: AssociationParameters
    localizer: Localizer
    motion_model: MotionModel

    def select_candidate(
        self,
        frame: FrameContext,
        localization: Localization,
        target: MotionState,
        distractors: tuple[MotionState, ...],
    ) -> Association:
        """Choose among the peaks, given the predictions of the target and the distractors."""
        candidates = self._find_candidates(localization)
        if not candidates:
            return Association(localization, 1.0, [])
        weights = [
            self.compute_weight(each.pose.position, each.pose, target, distractors)
            for each in candidates
        ]
        index = max(range(len(weights)), key=lambda i: weights[i] * candidates[i].response)
        if not weights[index]:
            localization = self.localizer.select_shift(frame, localization, (0.0, 0.0))
            return Association(localization, 0.0, candidates, 1.0)
        selected = candidates.pop(index)
        if selected.shift != localization.shift:
            localization = self.localizer.select_shift(frame, localization, selected.shift)
        others = [c for c in candidates if c.pose.compute_iou(selected.pose) < SAME_OBJECT_IOU]
        rival_ratio = min(others[0].response / selected.response, 1.0) if others else 0.0
        return Association(localization, weights[index], others, rival_ratio)

    def compute_weight(
        self, position: Any, pose: Pose, target: MotionState, distractors: tuple[MotionState, ...]
    ) -> Any:
        """Return the gate's weight, or 0 if a distractor's track explains a position better.

        `position` is x + iy, or an array of them. `pose` gives the target's size.
        """
        distance = abs(position - target.position)
        weight = self.motion_model.compute_gate_weight(target, distance / pose.size)
        for track in distractors:
            if self._is_confirmed(track):
                is_nearer = abs(position - track.position) < distance
                weight = weight * (1 - is_nearer * _is_on_track(position, pose, track))
        return weight

    def update_distractors(
        self, distractors: tuple[MotionState, ...], poses: list[Pose], is_target_visible: bool
    ) -> tuple[MotionState, ...]:
        """Continue each track with its nearest pose. New tracks need the target beside them."""
        parameters, model, updated = self.parameters, self.motion_model, []
        for track in distractors:
            is_confirmed = self._is_confirmed(track)
            pose = min(poses, key=lambda each: abs(each.position - track.position), default=None)
            if (
                pose
                and _is_on_track(pose.position, pose, track)
                and (is_confirmed or is_target_visible)
            ):
                updated.append(model.update_state(track, pose))
                poses = [each for each in poses if each is not pose]
            elif is_confirmed and track.deviation < parameters.max_deviation:
                updated.append(track)
        if is_target_visible:
            updated += [model.make_initial_state(pose.position) for pose in poses]
        return tuple(updated[:_MAX_CANDIDATES])

    def add_distractor(
        self, distractors: tuple[MotionState, ...], pose: Pose
    ) -> tuple[MotionState, ...]:
        """Add or renew a confirmed track for a single sighting, which is assumed to be static."""
        track = self.motion_model.make_initial_state(pose.position)
        track = track._replace(
            velocity_variance=0.0,
            error_variance=track.position_variance / 4,
            measurement_count=self.parameters.history_frames,
        )
        return track, *(each for each in distractors if not _is_on_track(pose.position, pose, each))

    def _is_confirmed(self, track: MotionState) -> bool:
        return track.measurement_count >= self.parameters.history_frames

    def _find_candidates(self, localization: Localization) -> list[Candidate]:
        """Return the highest peaks first."""
        window, sub_cell = self.localizer.window, self.localizer.sub_cell
        peaks = find_peaks(localization.response, self.parameters.min_peak, sub_cell).tolist()
        return [
            Candidate((dy, dx), window.shift_pose(localization.center, dy, dx), value)
            for value, dy, dx in sorted(peaks, reverse=True)[:_MAX_CANDIDATES]
        ]


def _is_on_track(position: Any, pose: Pose, track: MotionState) -> Any:
    """Return whether a position is inside the ellipse that a box on the track encloses."""
    offset = position - track.position
    return (offset.real / pose.width) ** 2 + (offset.imag / pose.height) ** 2 < 0.25
