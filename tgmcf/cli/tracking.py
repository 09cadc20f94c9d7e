"""Runs `track` and `demo`: as a forward stream where that suffices, otherwise with seeking."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, repeat
from pathlib import Path

from tgmcf.annotation.keyframes import (
    Keyframe,
    TargetKeyframes,
    group_by_target,
    validate_keyframes,
)
from tgmcf.annotation.segments import TrackerFactory, plan_segments
from tgmcf.annotation.sweep import FrameResult, iter_frame_results
from tgmcf.cli.common import create_progress_bar, error_console
from tgmcf.cli.multi_tracker import MultiTracker
from tgmcf.cli.results import OutputOptions, RunOutputs
from tgmcf.cli.signals import StopRequest, defer_signals
from tgmcf.cli.window import Player, draw_initial_boxes
from tgmcf.errors import InputError
from tgmcf.io.random_access import open_frame_reader
from tgmcf.io.sources import Source
from tgmcf.io.video import TimestampedFrame
from tgmcf.types import Estimate, Frame, Image
from tgmcf.visualization.renderer import Renderer, draw_plain


@dataclass(frozen=True)
class TrackingJob:
    """What to track. Without keyframes, the user draws them.

    Attributes:
        is_bidirectional: Whether keyframes are also tracked backward.
        forward_start_targets: The targets that start at their first keyframe even so.
    """

    source_path: Path | str
    keyframes: list[Keyframe]
    factory: TrackerFactory
    is_bidirectional: bool = False
    forward_start_targets: frozenset[int] = frozenset()
    frame_limit: int | None = None
    allow_gaps: bool = False


def get_tracker_name(factory: TrackerFactory) -> str:
    return factory.spec.name if factory.spec.is_preset else factory.spec.label


def run_tracking(source: Source, job: TrackingJob, options: OutputOptions) -> None:
    """Track through a source, write the outputs and print a summary."""
    if job.factory.api_description:
        error_console.print(job.factory.api_description)
    with ExitStack() as stack:
        stack.enter_context(closing(source))
        if source.is_live:  # Compile now: the target moves on once its box is known.
            job.factory.spec.create(warm=True)
        first = next(source.stream)
        if not job.keyframes:
            first, drawn = draw_initial_boxes(first, source.stream if source.is_live else None)
            _print_drawn_keyframes(drawn)
            job = replace(job, keyframes=drawn)
        run = _TrackingRun(stack, source, first, job, options)
        outputs = run.track_with_seeking() if run.needs_seeking() else run.track_stream()
    outputs.print_summary()


class _TrackingRun:
    def __init__(
        self,
        stack: ExitStack,
        source: Source,
        first: TimestampedFrame,
        job: TrackingJob,
        options: OutputOptions,
    ) -> None:
        self._stack, self._source, self._job, self._options = stack, source, job, options
        self._first_frame = first.frame
        validate_keyframes(job.keyframes, first.frame)
        self._keyframes_by_target = _select_keyframes(job)
        self._stream = islice(
            (
                TimestampedFrame(frame, seconds - first.seconds)
                for frame, seconds in chain([first], source.stream)
            ),
            job.frame_limit,
        )
        self._title = " ".join([get_tracker_name(job.factory), *job.factory.spec.list_overrides()])
        self._renderer = Renderer(self._title, job.factory.has_tree)
        self._progress = create_progress_bar()
        if options.path or not sys.stdout.isatty():  # Otherwise the rows show the progress.
            stack.enter_context(self._progress)
        total = min(filter(None, (source.frame_count, job.frame_limit)), default=None)
        self._task = self._progress.add_task("Starting (the first run compiles)", total=total)

    def needs_seeking(self) -> bool:
        job, targets = self._job, self._keyframes_by_target
        if self._source.is_live or self._options.show:
            return False
        if len(targets) > 1 and not job.factory.can_interleave:
            return True
        return job.is_bidirectional and any(
            any(map(all, pairwise(boxes.values())))
            or (min(boxes) > 0 and boxes[min(boxes)] and target not in job.forward_start_targets)
            for target, boxes in targets.items()
        )

    def track_stream(self) -> RunOutputs:
        """Track forward while reading each frame once."""
        tracker, advance = self._create_forward_tracker([*self._keyframes_by_target])
        advance(0, self._first_frame)  # A tracker's error on a box comes before any file exists.
        stop, outputs = self._open_outputs()
        player = None
        if self._options.show:
            player = self._stack.enter_context(closing(Player(not self._source.is_live)))
        for index, (frame, seconds) in enumerate(self._stream):
            if index:
                advance(index, frame)
            image = None
            if player or self._options.video_path:
                image = self._render_frame(index, frame, tracker.estimates, tracker)
            if player and image is not None:
                player.show_frame(image, seconds)
                if player.is_paused:
                    reserved = self._keyframes_by_target.keys()
                    drawn = player.edit_frame(index, frame, tracker.estimates, reserved)
                    _print_drawn_keyframes(drawn)
                    tracker.apply_keyframes(frame, drawn)
                    image = self._render_frame(index, frame, tracker.estimates, tracker)
                if player.has_quit:
                    stop.signal_number = signal.SIGINT
            outputs.write_frame(seconds, FrameResult(tracker.estimates, {}), frame, image)
            self._report_progress(index)
            if stop.signal_number and self._source.is_live:  # A camera stream has no other end.
                return outputs
            stop.raise_if_requested()
        self._validate_frame_count(index + 1)
        return outputs

    def track_with_seeking(self) -> RunOutputs:
        """Track each segment between keyframes in the directions that apply to it."""
        job, options = self._job, self._options
        reader = open_frame_reader(job.source_path, job.allow_gaps, job.frame_limit)
        self._stack.callback(reader.close)
        self._validate_frame_count(reader.frame_count)
        segments = {
            target: plan_segments(
                boxes,
                reader.frame_count,
                job.is_bidirectional,
                job.is_bidirectional and target not in job.forward_start_targets,
            )
            for target, boxes in self._keyframes_by_target.items()
        }
        stop, outputs = self._open_outputs()

        def on_progress(index: int) -> None:
            self._report_progress(index)
            stop.raise_if_requested()

        frames: Iterator[Frame | None] = (item.frame for item in self._stream)
        if not (options.video_path or options.is_dataset):
            self._source.close()
            frames = repeat(None)
        # The panel shows the forward passes of one target, which are cheap to repeat.
        has_panel = options.video_path and not options.plain and job.factory.has_tree
        panel_targets = [min(segments, key=lambda n: min(self._keyframes_by_target[n]))]
        tracker, advance = self._create_forward_tracker(panel_targets, reinitialize=True)
        results = iter_frame_results(reader, segments, job.factory, on_progress)
        for index, (result, frame) in enumerate(zip(results, frames, strict=False)):
            image = None
            if options.video_path and frame is not None:
                if has_panel:
                    advance(index, frame)
                image = self._render_frame(index, frame, result.estimates, tracker)
            seconds = reader.timestamps[index] if reader.timestamps else index / self._source.fps
            outputs.write_frame(seconds, result, frame, image)
            stop.raise_if_requested()
        return outputs

    def _create_forward_tracker(
        self, targets: list[int], reinitialize: bool = False
    ) -> tuple[MultiTracker, Callable[[int, Frame], None]]:
        """Return a tracker of `targets`, and a function that tracks a frame and its keyframes."""
        first_boxes = {
            target: next(filter(None, self._keyframes_by_target[target].values()))
            for target in targets
        }
        tracker = MultiTracker(self._job.factory, first_boxes, reinitialize)
        keyframes_by_frame: dict[int, dict[int, Keyframe]] = {}
        for keyframe in sorted(self._job.keyframes, key=lambda each: each.target):
            if keyframe.target in first_boxes:
                keyframes_by_frame.setdefault(keyframe.frame_index, {})[keyframe.target] = keyframe

        def advance(index: int, frame: Frame) -> None:
            tracker.track_frame(index, frame)
            tracker.apply_keyframes(frame, keyframes_by_frame.get(index, {}).values())

        return tracker, advance

    def _open_outputs(self) -> tuple[StopRequest, RunOutputs]:
        stop = self._stack.enter_context(defer_signals())
        return stop, RunOutputs(
            self._stack, self._options, self._source, self._title, self._keyframes_by_target
        )

    def _render_frame(
        self, index: int, frame: Frame, estimates: dict[int, Estimate], tracker: MultiTracker
    ) -> Image:
        if self._options.plain:
            return draw_plain(frame, estimates)
        return self._renderer.draw(index, frame, estimates, tracker.inspect_first_target())

    def _report_progress(self, index: int) -> None:
        self._progress.update(self._task, completed=index + 1, description=self._title)

    def _validate_frame_count(self, frame_count: int) -> None:
        """Raise `InputError` for a box beyond the source's end."""
        if frame_count != self._job.frame_limit:
            boxes = (keyframe for keyframe in self._job.keyframes if keyframe.box)
            validate_keyframes(boxes, self._first_frame, frame_count)


def _select_keyframes(job: TrackingJob) -> dict[int, TargetKeyframes]:
    """Return the keyframes within the frame limit, of the targets that have a box there."""
    limit = job.frame_limit or sys.maxsize
    groups = {
        target: {index: box for index, box in boxes.items() if index < limit}
        for target, boxes in group_by_target(job.keyframes).items()
    }
    if selected := {target: boxes for target, boxes in groups.items() if any(boxes.values())}:
        return dict(selected)
    if indices := [keyframe.frame_index for keyframe in job.keyframes if keyframe.box]:
        raise InputError(f"--frames {limit} ends the run before the first box, in {min(indices)}.")
    raise InputError("No keyframe has a box: every row is absent or lost.")


def _print_drawn_keyframes(keyframes: list[Keyframe]) -> None:
    """Print the options or rows that repeat the run."""
    for frame_index, target, box, _ in keyframes:
        values = ",".join(f"{value:g}" for value in box or ())
        row = f"for --no-backward --boxes, {frame_index},{target},{values}"
        error_console.print(f"Drawn: {row if frame_index else f'--box {values}'}")
