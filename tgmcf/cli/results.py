"""The outputs of `track` and `demo`: rows or a dataset, a video, and the summary."""

from bisect import bisect_right
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from tgmcf.annotation.exports import ExportMetadata, create_result_writer
from tgmcf.annotation.keyframes import TargetKeyframes
from tgmcf.annotation.review import ReviewIntervals
from tgmcf.annotation.sweep import FrameResult
from tgmcf.cli.common import error_console
from tgmcf.cli.outputs import create_partial_output
from tgmcf.io.sources import Source
from tgmcf.io.writer import VideoWriter
from tgmcf.types import Frame, Image

_MAX_LISTED_INTERVALS = 20


@dataclass(frozen=True)
class OutputOptions:
    """Where a run's results go. Without `path`, the rows go to standard output."""

    path: Path | None
    video_path: Path | None
    force: bool = False
    show: bool = False
    plain: bool = False
    output_format: str = "csv"
    is_dataset: bool = False
    labels: Mapping[int, str] = field(default_factory=dict)


class RunOutputs:
    """Writes each frame's results to all outputs, which `stack` closes."""

    def __init__(
        self,
        stack: ExitStack,
        options: OutputOptions,
        source: Source,
        title: str,
        keyframes: Mapping[int, TargetKeyframes],
    ) -> None:
        self._options, self._title, self._has_timestamps = options, title, source.has_timestamps
        self._keyframes = {target: (sorted(boxes), boxes) for target, boxes in keyframes.items()}
        self._review, self._frame_count, self._targets = ReviewIntervals(), 0, set[int]()
        # Both outputs are closed, which may fail, before either gets its final name.
        video_path, path = (
            path and stack.enter_context(create_partial_output(path, options.force, is_directory))
            for path, is_directory in (
                (options.video_path, False),
                (options.path, options.is_dataset),
            )
        )
        has_unlabeled = options.show or not keyframes.keys() <= options.labels.keys()
        metadata = ExportMetadata(source.name, title, (*keyframes,), options.labels, has_unlabeled)
        writer = create_result_writer(options.output_format, path, metadata)
        self._writer, self._video_writer = stack.enter_context(closing(writer)), None
        if video_path:
            sample_aspect_ratio = source.sample_aspect_ratio if options.plain else None
            video_writer = VideoWriter(video_path, source.fps, sample_aspect_ratio)
            self._video_writer = stack.enter_context(closing(video_writer))

    def write_frame(
        self, seconds: float, result: FrameResult, frame: Frame | None, image: Image | None
    ) -> None:
        """Append a frame. A dataset needs `frame`, and the video needs the rendered `image`."""
        index, timestamp = self._frame_count, seconds if self._has_timestamps else None
        self._writer.write_frame(index, timestamp, result.estimates, frame)
        if self._video_writer and image is not None:
            self._video_writer.write(image, seconds)
        present = {
            target: estimate
            for target, estimate in result.estimates.items()
            if not (estimate.lost and self._is_absent(target, index))
        }
        self._review.add_frame(index, timestamp, present, result.disagreements)
        self._targets.update(result.estimates)
        self._frame_count += 1

    def print_summary(self) -> None:
        targets = "1 target" if len(self._targets) == 1 else f"{len(self._targets)} targets"
        error_console.print(f"{self._title} tracked {targets} through {self._frame_count} frames.")
        if intervals := self._review.get_ranked():
            lines = [each.format_description() for each in intervals[:_MAX_LISTED_INTERVALS]]
            if omitted_count := len(intervals) - len(lines):
                lines.append(f"and {omitted_count} less severe intervals")
            heading = "Review these, and add keyframes with tgmcf annotate or --boxes:"
            error_console.print(heading, *lines, sep="\n  ")
        if path := self._options.path:
            error_console.print(f"{'Dataset' if self._options.is_dataset else 'Boxes'}: {path}")
        if self._options.video_path:
            error_console.print(f"Video: {self._options.video_path} (open it in a browser)")

    def _is_absent(self, target: int, index: int) -> bool:
        indices, boxes = self._keyframes.get(target, ([], {}))
        position = bisect_right(indices, index)
        return position > 0 and boxes[indices[position - 1]] is None
