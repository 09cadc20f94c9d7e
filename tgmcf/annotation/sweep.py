"""Tracks all targets' segments in one sweep through a source, and streams the finished frames."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from tgmcf.annotation.segments import Segment, SegmentTrack, TrackerFactory, TrackingPass
from tgmcf.io.random_access import FrameReader
from tgmcf.types import Box, Estimate

type ProgressCallback = Callable[[int], None]


class FrameResult(NamedTuple):
    """One frame's results by target. `disagreements` are 1 - IoU of the two passes, or 0."""

    estimates: dict[int, Estimate]
    disagreements: dict[int, float]


def iter_frame_results(
    reader: FrameReader,
    segments: Mapping[int, list[Segment]],
    factory: TrackerFactory,
    on_progress: ProgressCallback = lambda frame_index: None,
) -> Iterator[FrameResult]:
    """Yield a result for every frame, in order, as soon as it is final.

    All forward passes share one decoding of the source. A backward pass runs when the sweep
    reaches its keyframe, while the preceding frames are still cached.

    Args:
        on_progress: Called with the sweep's position after every tracked frame. It may raise.
    """
    starts: dict[int, list[tuple[int, Segment]]] = defaultdict(list)
    for target, target_segments in segments.items():
        for segment in target_segments:
            starts[segment.start].append((target, segment))
    queues = {target: deque[SegmentTrack]() for target in sorted(segments)}
    active: list[SegmentTrack] = []
    next_output_index = 0

    def run_passes(passes: list[TrackingPass], max_steps: int) -> None:
        """Advance passes that have the same direction and the same next frame."""
        for _ in range(max_steps):
            if not (passes := [each for each in passes if not each.is_complete]):
                return
            lookbehind = max(each.remaining_count - 1 for each in passes)
            frame = reader.read_frame(passes[0].next_index, lookbehind * (passes[0].direction < 0))
            for each in passes:
                each.track_frame(frame, factory)
            on_progress(index)

    for index in range(reader.frame_count):
        for target, segment in starts.pop(index, ()):
            queues[target].append(track := SegmentTrack(segment))
            active.append(track)
            if not factory.can_interleave and (len(segments) > 1 or track.backward):
                # Finish the passes of the earlier segments and of this one, one at a time.
                for each in (each for track in active for each in track.passes):
                    run_passes([each], reader.frame_count)
        run_passes([track.forward for track in active if track.forward], 1)
        ending = [track for track in active if track.segment.stop == index]
        run_passes([track.backward for track in ending if track.backward], reader.frame_count)
        active = [track for track in active if not track.is_complete]
        final_stop = min((t.segment.start for t in active if t.backward), default=index + 1)
        for output_index in range(next_output_index, final_stop):
            yield _collect_result(queues, output_index)
        next_output_index = max(next_output_index, final_stop)


def _collect_result(queues: Mapping[int, deque[SegmentTrack]], index: int) -> FrameResult:
    result = FrameResult({}, {})
    for target, queue in queues.items():
        if queue and queue[0].segment.start <= index:
            row = queue[0].get_rows()[index - queue[0].segment.start].tolist()
            *box, confidence, lost, result.disagreements[target] = row
            result.estimates[target] = Estimate(Box(*box), confidence, bool(lost))
            if index == queue[0].segment.stop - 1:
                queue.popleft()
    return result
