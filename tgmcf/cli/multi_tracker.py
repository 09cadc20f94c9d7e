"""Tracks several targets forward, one frame at a time, as cameras and the window require."""

from collections.abc import Iterable, Mapping
from typing import Any

from tgmcf.annotation.keyframes import Keyframe
from tgmcf.annotation.segments import TrackerFactory
from tgmcf.errors import InputError
from tgmcf.inspection import StepView
from tgmcf.types import Box, Estimate, Frame


class MultiTracker:
    """One tracker for each target, all from one factory.

    Args:
        first_boxes: The box that each target reports if it is absent before its first box.
        reinitialize: Start a new tracker at each keyframe, instead of correcting the current one.

    Attributes:
        estimates: The latest estimate of each target that has started, sorted by target id.
    """

    def __init__(
        self, factory: TrackerFactory, first_boxes: Mapping[int, Box], reinitialize: bool = False
    ) -> None:
        self._factory, self._reinitialize = factory, reinitialize
        self._keyframe_boxes = dict(first_boxes)
        self._trackers: dict[int, Any] = {}
        self._is_independence_verified = factory.can_interleave
        self.estimates: dict[int, Estimate] = {}

    def inspect_first_target(self) -> tuple[int, StepView] | None:
        """Return the present target that started first and its view, if its tracker has a tree."""
        if not (self._trackers and self._factory.has_tree):
            return None
        target, tracker = next(iter(self._trackers.items()))
        return target, tracker.inspect()

    def track_frame(self, index: int, frame: Frame) -> None:
        try:
            for target, tracker in self._trackers.items():
                self.estimates[target] = tracker.update(frame)
        except InputError as error:
            raise InputError(f"Frame {index}: {error}") from error

    def apply_keyframes(self, frame: Frame, keyframes: Iterable[Keyframe]) -> None:
        """Start, correct or end targets in the frame that was tracked last."""
        for _, target, box, source_location in keyframes:
            try:
                estimate = self._apply_keyframe(frame, target, box)
            except InputError as error:
                raise InputError(f"{source_location}: {error}") from error
            self.estimates = dict(sorted((self.estimates | {target: estimate}).items()))

    def _apply_keyframe(self, frame: Frame, target: int, box: Box | None) -> Estimate:
        if box is None:
            self._trackers.pop(target, None)
            return Estimate(self._keyframe_boxes[target], 0.0, True)
        self._keyframe_boxes[target] = box
        if target in self._trackers and not self._reinitialize:
            return self._trackers[target].correct(frame, box)
        if not self._trackers.keys() - {target}:
            self._trackers[target] = self._factory.create_tracker()
        else:
            if not self._is_independence_verified:
                self._verify_independence(frame, box)
            self._trackers[target] = self._factory.spec.create(warm=False)
        return self._trackers[target].init(frame, box)

    def _verify_independence(self, frame: Frame, box: Box) -> None:
        """Raise `InputError` if initializing one instance changes the output of another."""
        spec, self._is_independence_verified = self._factory.spec, True
        other_box = self.estimates[next(iter(self._trackers))].box

        def track_once(is_interleaved: bool) -> Estimate:
            tracker = spec.create(warm=False)
            tracker.init(frame, box)
            if is_interleaved:
                spec.create(warm=False).init(frame, other_box)
            return tracker.update(frame)

        # The last comparison exempts a tracker that is not deterministic.
        expected = track_once(False)
        if track_once(True) != expected and track_once(False) == expected:
            raise InputError(
                f"instances of {spec.name} share state, so they cannot track several targets in a "
                "camera stream or with --show. Track a video file without --show."
            )
