"""Finds the frame intervals that a user should review, and ranks them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tgmcf.annotation.joining import CONFIDENCE, DISAGREEMENT, LOST
from tgmcf.geometry.iou import overlap
from tgmcf.types import Estimate, FloatArray

MIN_CONFIDENCE = 0.9
MAX_DISAGREEMENT = 0.7
MAX_PAIR_IOU = 0.5
MAX_MERGED_GAP = 5
_REASONS = ("was lost", "has disagreeing forward and backward passes", "has low confidence")


@dataclass
class FrameInterval:
    """Frames `first` to `last` of one target, or of two overlapping targets.

    Attributes:
        score: The sum of the flagged frames' severities, each from 0 to 1.
        reason_counts: The number of frames flagged for each reason.
    """

    targets: tuple[int, ...]
    first: int
    last: int
    seconds: float | None = None
    score: float = 0
    reason_counts: dict[str, int] = field(default_factory=dict)

    def format_description(self) -> str:
        reason = max(self.reason_counts, key=self.reason_counts.__getitem__)
        subject = "target {}" if len(self.targets) == 1 else "targets {} and {}"
        time = ""
        if self.seconds is not None:
            minutes, seconds = divmod(round(self.seconds, 1), 60)
            time = f" (at {minutes:.0f}:{seconds:04.1f})"
        return f"frames {self.first} to {self.last}{time}: {subject.format(*self.targets)} {reason}"


class ReviewIntervals:
    """Merges flagged frames into intervals. Add each target's frames in ascending order."""

    def __init__(self) -> None:
        self._intervals: list[FrameInterval] = []
        self._latest: dict[tuple[int, ...], FrameInterval] = {}

    def add_frame(
        self,
        index: int,
        seconds: float | None,
        estimates: Mapping[int, Estimate],
        disagreements: Mapping[int, float],
    ) -> None:
        """Add one frame of the targets that are not marked absent."""
        for target, (_, confidence, lost) in estimates.items():
            self._add_estimate(
                target, index, seconds, confidence, lost, disagreements.get(target, 0)
            )
        boxes = {target: each.box for target, each in estimates.items() if not each.lost}
        if len(boxes) > 1:
            targets, array = [*boxes], np.array([*boxes.values()])
            ious = np.triu(overlap(array[:, np.newaxis], array), 1)
            for first, second in np.argwhere(ious > MAX_PAIR_IOU):
                pair = targets[first], targets[second]
                self._flag_frame(pair, index, seconds, "overlapped", ious[first, second] / 2)

    def add_track(self, target: int, rows: FloatArray, is_reviewable: np.ndarray) -> None:
        """Add the frames of one target's rows that `is_reviewable` selects."""
        is_flagged = (rows[:, CONFIDENCE] < MIN_CONFIDENCE) | (rows[:, LOST] > 0)
        is_flagged |= rows[:, DISAGREEMENT] > MAX_DISAGREEMENT
        for index in np.flatnonzero(is_flagged & is_reviewable).tolist():
            self._add_estimate(target, index, None, *rows[index, CONFIDENCE:].tolist())

    def add_track_pair(
        self, targets: tuple[int, int], first: FloatArray, second: FloatArray, indices: np.ndarray
    ) -> None:
        """Add those of the frames `indices` in which two targets' rows overlap."""
        ious = overlap(first[indices], second[indices])
        is_flagged = ious > MAX_PAIR_IOU
        for index, iou in zip(indices[is_flagged].tolist(), ious[is_flagged], strict=True):
            self._flag_frame(targets, index, None, "overlapped", iou / 2)

    def get_ranked(self) -> list[FrameInterval]:
        """Return the intervals of more than one frame, the most severe first."""
        intervals = [interval for interval in self._intervals if interval.last > interval.first]
        return sorted(intervals, key=lambda interval: (-interval.score, interval.first))

    def _add_estimate(
        self,
        target: int,
        index: int,
        seconds: float | None,
        confidence: float,
        lost: float,
        disagreement: float,
    ) -> None:
        flags = lost, disagreement > MAX_DISAGREEMENT, confidence < MIN_CONFIDENCE
        if any(flags):
            reason = next(reason for reason, flag in zip(_REASONS, flags, strict=True) if flag)
            severity = max(lost, (1 - confidence + disagreement) / 2)
            self._flag_frame((target,), index, seconds, reason, severity)

    def _flag_frame(
        self,
        targets: tuple[int, ...],
        index: int,
        seconds: float | None,
        reason: str,
        severity: float,
    ) -> None:
        interval = self._latest.get(targets)
        if interval is None or index - interval.last > MAX_MERGED_GAP + 1:
            interval = self._latest[targets] = FrameInterval(targets, index, index, seconds)
            self._intervals.append(interval)
        interval.last = index
        interval.score += float(severity)
        interval.reason_counts[reason] = interval.reason_counts.get(reason, 0) + 1
