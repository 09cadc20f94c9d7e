"""Divides a target's frames into segments between keyframes, and tracks each in both directions.

Every pass starts a new tracker at its keyframe. So a segment depends only on its two keyframes,
and the result does not depend on the order in which keyframes were added.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tgmcf.adapters.reuse import load_tracker
from tgmcf.adapters.specification import TrackerSpec
from tgmcf.annotation.joining import COLUMN_COUNT, LOST, join_passes
from tgmcf.annotation.keyframes import TargetKeyframes
from tgmcf.errors import InputError
from tgmcf.tracker import Tracker
from tgmcf.types import Box, FloatArray, Frame

FORWARD, BACKWARD = 1, -1


class Segment(NamedTuple):
    """The frames from `start` to `stop - 1` of one target.

    Attributes:
        start_box: The keyframe at `start`, from which the forward pass starts.
        stop_box: The keyframe at `stop`, from which the backward pass starts.
        absent_box: For a segment in which the target is absent, the box that its rows report.
    """

    start: int
    stop: int
    start_box: Box | None = None
    stop_box: Box | None = None
    absent_box: Box | None = None


def plan_segments(
    keyframes: TargetKeyframes,
    frame_count: int,
    join_keyframes: bool = True,
    extend_to_start: bool = True,
) -> list[Segment]:
    """Return consecutive segments that end with the source's last frame.

    Args:
        join_keyframes: Track backward from each box to the preceding box.
        extend_to_start: Track backward from the first keyframe to frame 0, if it is a box.
    """
    items = sorted(item for item in keyframes.items() if item[0] < frame_count)
    if (last_box := next((box for _, box in items if box), None)) is None:
        return []
    first_index, first_box = items[0]
    has_head = extend_to_start and first_index > 0 and first_box is not None
    segments = [Segment(0, first_index, stop_box=first_box)] if has_head else []
    for (start, box), (stop, next_box) in zip(
        items, [*items[1:], (frame_count, None)], strict=True
    ):
        if box is None:
            segments.append(Segment(start, stop, absent_box=last_box))
        else:
            segments.append(Segment(start, stop, box, next_box if join_keyframes else None))
            last_box = box
    return segments


class TrackerFactory:
    """Creates the trackers of one run.

    Attributes:
        can_interleave: Whether several instances can track at the same time. A custom tracker may
            keep its template on a shared model, so only its latest instance is valid.
        custom_run_count: Identifies that instance among all factories of the process.
    """

    custom_run_count = 0

    def __init__(self, spec: TrackerSpec) -> None:
        self.spec = spec
        # An invalid tracker fails here, before any work.
        is_builtin = spec.is_preset or spec.is_opencv
        tracker = spec.create(warm=False) if is_builtin else load_tracker(spec, for_run=False)
        self.api_description = spec.describe_api(tracker)
        self.has_tree = isinstance(tracker, Tracker)
        self.can_interleave = self.has_tree or spec.is_opencv

    def create_tracker(self) -> Any:
        """Return a tracker for one pass. Unless `can_interleave`, it ends all earlier passes."""
        if self.can_interleave:
            return self.spec.create(warm=False)
        TrackerFactory.custom_run_count += 1
        return load_tracker(self.spec)


class TrackingPass:
    """One tracker's run from a keyframe in one direction, which advances one frame at a time.

    Attributes:
        rows: Shape `(length, COLUMN_COUNT)`, in tracking order. Row 0 is the keyframe.
        count: The number of rows that have been computed.
    """

    def __init__(self, keyframe_index: int, box: Box, direction: int, length: int) -> None:
        self.keyframe_index, self.box, self.direction = keyframe_index, box, direction
        self.rows = np.full((length, COLUMN_COUNT), np.nan)
        self.rows[0] = *box, 1, 0, 0
        self.count, self._tracker_serial = int(length == 1), 0
        self._tracker: Any = None

    @property
    def is_complete(self) -> bool:
        return self.count == len(self.rows)

    @property
    def next_index(self) -> int:
        return self.keyframe_index + self.direction * self.count

    @property
    def remaining_count(self) -> int:
        return len(self.rows) - self.count

    def resize(self, length: int) -> TrackingPass:
        """Return a pass of another length, which reuses this one's rows if they suffice."""
        if length == len(self.rows):
            return self
        resized = TrackingPass(self.keyframe_index, self.box, self.direction, length)
        if length <= self.count:
            resized.rows, resized.count = self.rows[:length].copy(), length
        return resized

    def restart_if_invalidated(self, factory: TrackerFactory) -> None:
        """Start again if a later tracker may have overwritten this one's shared state."""
        if not factory.can_interleave and self._tracker_serial != factory.custom_run_count:
            self.count = 0

    def track_frame(self, frame: Frame, factory: TrackerFactory) -> None:
        """Process the frame at `next_index`."""
        try:
            if self.count == 0:
                self._tracker = factory.create_tracker()
                self._tracker_serial = factory.custom_run_count
                self._tracker.init(frame, self.box)
            else:
                box, confidence, lost = self._tracker.update(frame)
                self.rows[self.count] = *box, confidence, lost, 0
        except InputError as error:
            raise InputError(f"Frame {self.next_index}: {error}") from error
        self.count += 1
        if self.is_complete:
            self._tracker = None


type PassFactory = Callable[[int, Box, int, int], TrackingPass]


class SegmentTrack:
    """A segment with its passes."""

    def __init__(self, segment: Segment, create_pass: PassFactory = TrackingPass) -> None:
        self.segment = segment
        start, stop, start_box, stop_box, _ = segment
        # Between adjacent keyframes there is nothing to track.
        is_joined = bool(start_box and stop_box) and stop - start > 1
        self.forward = self.backward = None
        if start_box:
            # A joined pass also tracks the opposite keyframe, to measure its own error there.
            self.forward = create_pass(start, start_box, FORWARD, stop - start + is_joined)
        if stop_box and (is_joined or not start_box):
            self.backward = create_pass(stop, stop_box, BACKWARD, stop - start + 1)
        self.passes = [each for each in (self.forward, self.backward) if each]
        self._joined_rows: FloatArray | None = None

    @property
    def is_complete(self) -> bool:
        return all(each.is_complete for each in self.passes)

    def get_rows(self) -> FloatArray:
        """Return one row per frame. Until `is_complete`, rows are provisional or NaN."""
        start, stop, *_, absent_box = self.segment
        if absent_box:
            return np.broadcast_to(np.array([*absent_box, 0, 1, 0.0]), (stop - start, COLUMN_COUNT))
        if not self.backward:
            assert self.forward
            return self.forward.rows
        backward_rows = self.backward.rows[::-1]
        if not self.forward:
            return backward_rows[:-1]
        if not self.is_complete:
            forward_rows = self.forward.rows
            return np.where(np.isnan(forward_rows[:, [LOST]]), backward_rows, forward_rows)[:-1]
        if self._joined_rows is None:
            self._joined_rows = join_passes(self.forward.rows, backward_rows)[:-1]
        return self._joined_rows
