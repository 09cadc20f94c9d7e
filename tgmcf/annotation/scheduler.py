"""Keeps the annotator's tracks up to date in a background thread."""

import threading
import traceback
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import nullcontext
from enum import IntEnum

import numpy as np

from tgmcf.adapters.custom import CUSTOM_CODE_LOCK
from tgmcf.annotation.joining import COLUMN_COUNT, LOST
from tgmcf.annotation.keyframes import TargetKeyframes
from tgmcf.annotation.segments import (
    BACKWARD,
    Segment,
    SegmentTrack,
    TrackerFactory,
    TrackingPass,
    plan_segments,
)
from tgmcf.errors import InputError
from tgmcf.io.random_access import FrameReader
from tgmcf.types import Box

# After this many frames the thread publishes its rows, and selects the most urgent pass again.
_SLICE_FRAME_COUNT = 8
# Passes whose distances from the viewed frame differ by less than this are equally urgent, so
# that the decoder rarely changes position.
_PRIORITY_FRAME_COUNT = 64
_MAX_RETIRED_PASSES = 64

type PassKey = tuple[int, Box, int]


class FrameState(IntEnum):
    """What is known of a target in one frame. The browser uses the same numbers."""

    NONE = 0
    PENDING = 1
    TRACKED = 2
    LOST = 3
    ABSENT = 4


class TargetTrack:
    """One target's rows and states in all frames."""

    def __init__(self, keyframes: TargetKeyframes, frame_count: int) -> None:
        self.keyframes = keyframes
        self.segment_tracks: dict[Segment, SegmentTrack] = {}
        self.rows = np.full((frame_count, COLUMN_COUNT), np.nan)
        self.states = np.zeros(frame_count, np.uint8)

    def publish_segment(self, track: SegmentTrack) -> None:
        frames = slice(track.segment.start, track.segment.stop)
        rows = self.rows[frames] = track.get_rows()
        if track.segment.absent_box:
            self.states[frames] = FrameState.ABSENT
        elif len(track.passes) == 2 and not track.is_complete:
            self.states[frames] = FrameState.PENDING
        else:
            states = np.where(rows[:, LOST] > 0, FrameState.LOST, FrameState.TRACKED)
            self.states[frames] = np.where(np.isnan(rows[:, LOST]), FrameState.PENDING, states)


class TrackingScheduler:
    """Runs the passes that an edit invalidates, those nearest to `viewed_index` first.

    Hold `condition` to read `tracks`.

    Attributes:
        version: Increases whenever `tracks` changes.
        error: The message of the exception that stopped tracking until the next edit.
        completed_count: The frames tracked since the scheduler was last idle.
    """

    def __init__(self, reader: FrameReader, factory: TrackerFactory) -> None:
        self._reader, self._factory = reader, factory
        self.condition = threading.Condition()
        self.tracks: dict[int, TargetTrack] = {}
        self.version = self.viewed_index = self.completed_count = 0
        self.error = ""
        self._pending: list[tuple[TargetTrack, SegmentTrack]] = []
        self._retired_passes: OrderedDict[PassKey, TrackingPass] = OrderedDict()
        self._is_closed = False
        self._thread = threading.Thread(target=self._run_passes, name="track", daemon=True)
        self._thread.start()

    @property
    def remaining_count(self) -> int:
        return sum(each.remaining_count for _, track in self._pending for each in track.passes)

    def update_keyframes(self, keyframes: Mapping[int, TargetKeyframes]) -> None:
        """Plan the passes again. Segments and passes that are unchanged keep their rows."""
        with self.condition:
            if not self._pending:
                self.completed_count = 0
            for target in self.tracks.keys() - keyframes.keys():
                self._plan_track(target, {})
            self.tracks = {
                target: self._plan_track(target, boxes) for target, boxes in keyframes.items()
            }
            while len(self._retired_passes) > _MAX_RETIRED_PASSES:
                self._retired_passes.popitem(last=False)
            self._pending = [
                (track, each)
                for track in self.tracks.values()
                for each in track.segment_tracks.values()
                if not each.is_complete
            ]
            self.version, self.error = self.version + 1, ""
            self.condition.notify_all()

    def wait_until_idle(self, timeout: float | None = None) -> bool:
        with self.condition:
            return self.condition.wait_for(
                lambda: not self._pending or bool(self.error) or self._is_closed, timeout
            )

    def close(self) -> None:
        with self.condition:
            self._is_closed = True
            self.condition.notify_all()
        self._thread.join()

    def _plan_track(self, target: int, keyframes: TargetKeyframes) -> TargetTrack:
        previous = self.tracks.get(target)
        if previous and previous.keyframes is keyframes:
            return previous
        track = TargetTrack(keyframes, self._reader.frame_count)
        segments = plan_segments(keyframes, self._reader.frame_count)
        existing = previous.segment_tracks if previous else {}
        for segment in existing.keys() - set(segments):
            for each in existing[segment].passes:
                key = each.keyframe_index, each.box, each.direction
                rival = self._retired_passes.pop(key, each)
                self._retired_passes[key] = max(each, rival, key=lambda each: each.count)
        for segment in segments:
            segment_track = existing.get(segment) or SegmentTrack(segment, self._create_pass)
            track.segment_tracks[segment] = segment_track
            track.publish_segment(segment_track)
        return track

    def _create_pass(self, index: int, box: Box, direction: int, length: int) -> TrackingPass:
        if retired := self._retired_passes.get((index, box, direction)):
            return retired.resize(length)
        return TrackingPass(index, box, direction, length)

    def _select_pass(self, current: TrackingPass | None) -> TrackingPass:
        def get_priority(item: tuple[Segment, TrackingPass]) -> tuple[int, bool, int]:
            segment, each = item
            is_viewed = bool(segment.start_box and segment.stop_box) and (
                segment.start <= self.viewed_index <= segment.stop
            )
            distance = abs(each.next_index - self.viewed_index) // _PRIORITY_FRAME_COUNT
            # A custom tracker's pass restarts if interrupted, so only a viewed segment preempts it.
            if not self._factory.can_interleave and each is current:
                distance = 0
            return -1 if is_viewed else distance, each is not current, each.remaining_count

        candidates = [
            (track.segment, each)
            for _, track in self._pending
            for each in track.passes
            if not each.is_complete
        ]
        return min(candidates, key=get_priority)[1]

    def _run_passes(self) -> None:
        current = None
        while True:
            with self.condition:
                self.condition.wait_for(
                    lambda: self._is_closed or (bool(self._pending) and not self.error)
                )
                if self._is_closed:
                    return
                current = self._select_pass(current)
            with nullcontext() if self._factory.can_interleave else CUSTOM_CODE_LOCK:
                tracked_count, error = self._run_slice(current)
            with self.condition:
                for track, each in self._pending:
                    if current in each.passes:
                        track.publish_segment(each)
                self._pending = [item for item in self._pending if not item[1].is_complete]
                self.completed_count += tracked_count
                self.version, self.error = self.version + 1, error
                self.condition.notify_all()

    def _run_slice(self, current: TrackingPass) -> tuple[int, str]:
        current.restart_if_invalidated(self._factory)
        frame_count = min(_SLICE_FRAME_COUNT, current.remaining_count)
        try:
            for _ in range(frame_count):
                lookbehind = current.remaining_count - 1 if current.direction == BACKWARD else 0
                frame = self._reader.read_frame(current.next_index, lookbehind)
                current.track_frame(frame, self._factory)
        except Exception as error:  # Show any error in the browser, and keep the editor running.
            if not isinstance(error, InputError | OSError):
                traceback.print_exc()
            return 0, f"Tracking stopped: {error}"
        return frame_count, ""
