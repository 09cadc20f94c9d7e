"""Plan and execute the runs of trackers on one sequence, decoding each frame once."""

import functools
import time
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, chain, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tgmcf.errors import InputError
from tgmcf.evaluation.boxes import from_one_based, to_one_based
from tgmcf.types import Box, Estimate, FloatArray, Frame

# A tracker's state stays in the CPU cache while it processes a block of frames.
_BLOCK_FRAMES = 32
_BLOCK_BYTES = 64 * 2**20
_CACHE_BYTES = 256 * 2**20

type FrameReader = Callable[[int], Iterable[Frame]]
"""Returns a sequence's frames from a ground-truth row to the end."""
type TrackerFactory = Callable[[], Tracker]


class Tracker(typing.Protocol):
    """What a benchmark requires of a tracker. Boxes are 0-based."""

    def init(self, frame: Frame, box: Any, /) -> object:
        """Start on the target in `box`."""

    def update(self, frame: Frame, /) -> Any:
        """Return `(x, y, width, height)`, or an object that has it as `.box`."""


class Run(NamedTuple):
    """Where a tracker is initialized. It then continues to the last frame.

    Attributes:
        start: The 0-based row of the ground truth.
        box: The initial 1-based box.
        shift_type: Under SRE, how that box was perturbed.
    """

    start: int
    box: FloatArray
    shift_type: str | None = None


class Track(NamedTuple):
    """The output of one run. A field is None if the result file does not store it.

    Attributes:
        boxes: One 1-based box per frame, shape `(frames, 4)`; the first is the initial box.
        fps: Frames per second of `init` and `update`, without decoding.
        confidence: The tracker's confidence in each frame.
        lost: The tracker's lost flag in each frame.
    """

    boxes: FloatArray
    fps: float | None = None
    confidence: FloatArray | None = None
    lost: NDArray[np.bool_] | None = None


class EvaluationProtocol:
    """One-pass evaluation, and the base class of protocols with several runs per target."""

    name = "ope"
    perturbs_boxes = False

    def select_start_rows(self, candidate_rows: list[int]) -> list[int]:
        """Return each run's start row, given the rows at which a run may start."""
        return candidate_rows[:1]

    def build_runs(self, runs: list[Run], read_frames: FrameReader) -> list[Run]:
        """Return the protocol's runs, given runs that start on the ground truth."""
        return runs


ONE_PASS = EvaluationProtocol()


@dataclass
class TrackerRun:
    """A run in progress, from the 0-based `box` in the row `start`."""

    tracker: Tracker
    start: int
    box: Box
    estimates: list[Estimate] = field(default_factory=list)
    seconds: float = 1e-9  # A coarse clock may not advance at all.

    @classmethod
    def from_run(cls, tracker: Tracker, run: Run) -> TrackerRun:
        return cls(tracker, run.start, Box(*from_one_based(run.box).tolist()))

    def track_block(self, block: list[Frame], first_row: int) -> None:
        start_time = time.perf_counter()
        try:
            for frame in block[max(0, self.start - first_row) :]:
                if self.estimates:
                    output = self.tracker.update(frame)
                else:
                    self.tracker.init(frame, output := self.box)
                if not isinstance(output, Estimate):
                    output = Estimate(Box(*getattr(output, "box", output)), 1.0, False)
                self.estimates.append(output)
        except InputError as error:
            row = self.start + len(self.estimates) + 1
            raise InputError(f"At annotated frame {row}: {error}") from error
        self.seconds += time.perf_counter() - start_time

    def to_track(self) -> Track:
        boxes, confidence, lost = map(np.array, zip(*self.estimates, strict=True))
        return Track(to_one_based(boxes), len(boxes) / self.seconds, confidence, lost)


def track_runs(
    read_frames: FrameReader, factories: Iterable[TrackerFactory], runs: Sequence[Run]
) -> list[list[Track]]:
    """Return each factory's track of each run.

    Only tgmcf's trackers are interleaved. Any other is created and run to the end before the next,
    since its instances may share state, such as a template stored on a network.
    """
    from tgmcf import tracker as tracker_module  # Lazily, since reports do not need numba.

    factories = list(factories)
    tracks: dict[int, Track] = {}
    deferred: dict[int, TrackerRun] = {}
    read_cached = cache_frames(read_frames, runs) if len(factories) * len(runs) > 1 else read_frames
    for index, (factory, run) in enumerate(product(factories, runs)):
        tracker_run = TrackerRun.from_run(tracker := factory(), run)
        is_repeated = any(tracker is other.tracker for other in deferred.values())
        if isinstance(tracker, tracker_module.Tracker) and not is_repeated:
            deferred[index] = tracker_run
        else:
            interleave_runs(read_cached, [tracker_run])
            tracks[index] = tracker_run.to_track()
    if deferred:
        interleave_runs(read_cached if tracks else read_frames, list(deferred.values()))
        tracks |= {index: tracker_run.to_track() for index, tracker_run in deferred.items()}
    return [[tracks[k] for k in row] for row in batched(sorted(tracks), len(runs), strict=True)]


def cache_frames(read_frames: FrameReader, runs: Sequence[Run]) -> FrameReader:
    """Return a reader that keeps the first `_CACHE_BYTES` of frames for consecutive runs."""
    first_row = min(run.start for run in runs)

    @functools.cache
    def fill_cache() -> tuple[list[Frame], bool]:
        frames, byte_count = [], 0
        for frame in read_frames(first_row):
            frames.append(frame)
            if (byte_count := byte_count + frame.nbytes) > _CACHE_BYTES:
                return frames, False
        return frames, True

    def read_cached(start: int) -> Iterable[Frame]:
        frames, is_complete = fill_cache()
        remaining = () if is_complete else read_frames(max(start, first_row + len(frames)))
        return chain(frames[start - first_row :], remaining)

    return read_cached


def interleave_runs(read_frames: FrameReader, tracker_runs: Sequence[TrackerRun]) -> None:
    """Complete runs whose trackers share no state. `read_frames` is called once."""
    row = min(tracker_run.start for tracker_run in tracker_runs)
    for block in _iter_blocks(read_frames(row), _BLOCK_FRAMES if len(tracker_runs) > 1 else 1):
        for tracker_run in tracker_runs:
            tracker_run.track_block(block, row)
        row += len(block)


def _iter_blocks(frames: Iterable[Frame], length: int) -> Iterator[list[Frame]]:
    """Yield consecutive blocks of frames, each valid until the next is requested."""
    # Each new frame replaces one old frame and reuses its memory. Freeing a whole block would
    # return the memory to the system, and the page faults would slow decoding by a third.
    block: list[Frame] = []
    frame_count = 0
    for frame in frames:
        block[frame_count : frame_count + 1] = [frame]
        frame_count += 1
        if frame_count >= length or frame_count * frame.nbytes >= _BLOCK_BYTES:
            del block[frame_count:]
            yield block
            frame_count = 0
    if frame_count:
        yield block[:frame_count]
