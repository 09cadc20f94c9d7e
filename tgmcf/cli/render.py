"""`tgmcf render`: draws a finished track file on its video."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from tgmcf.cli.common import (
    AllowGapsOption,
    ForceOption,
    LabelOption,
    SourceFileArgument,
    VideoOutOption,
    create_progress_bar,
    error_console,
)
from tgmcf.cli.outputs import create_partial_output, validate_output_file
from tgmcf.cli.signals import defer_signals
from tgmcf.errors import InputError
from tgmcf.types import Box


def render(
    source_path: SourceFileArgument,
    tracks_path: Annotated[
        Path,
        typer.Argument(metavar="TRACKS", help="The CSV file of track, or a MOT or CVAT file."),
    ],
    output_path: VideoOutOption,
    label_options: LabelOption = None,
    trail_length: Annotated[
        int, typer.Option("--trail", min=0, metavar="N", help="Draw the path of the last N frames.")
    ] = 30,
    allow_gaps: AllowGapsOption = False,
    force: ForceOption = False,
) -> None:
    """Draw finished tracks on their video, with ids, frame numbers and trails."""
    from tgmcf.annotation.box_files import read_box_file
    from tgmcf.annotation.keyframes import group_by_target
    from tgmcf.cli.options import parse_label_options
    from tgmcf.io.sources import is_camera, open_source
    from tgmcf.io.writer import VIDEO_FORMATS, VideoWriter
    from tgmcf.visualization.trails import TrailRenderer

    box_file = read_box_file(tracks_path, keyframes_only=False)
    tracks = group_by_target(box_file.keyframes)
    boxes_by_frame: dict[int, dict[int, Box]] = {}
    for target, boxes in tracks.items():
        for index, box in boxes.items():
            if box:
                boxes_by_frame.setdefault(index, {})[target] = box
    if not boxes_by_frame:
        raise InputError(f"{tracks_path} contains no boxes.")
    if is_camera(source_path):
        raise InputError(f"There is no video file or image directory {source_path}.")
    labels = box_file.labels | parse_label_options(label_options, tracks)
    renderer = TrailRenderer(labels, trail_length)
    inputs = source_path.expanduser(), tracks_path
    validate_output_file(output_path, tuple(VIDEO_FORMATS), inputs, force)
    with (
        closing(open_source(source_path, allow_gaps)) as source,
        create_progress_bar() as progress,
        defer_signals() as stop,
        create_partial_output(output_path, force) as partial_path,
        closing(VideoWriter(partial_path, source.fps, source.sample_aspect_ratio)) as writer,
    ):
        stream = progress.track(source.stream, source.frame_count, description="Rendering")
        for index, (frame, seconds) in enumerate(stream):
            writer.write(renderer.draw_frame(index, frame, boxes_by_frame.get(index, {})), seconds)
            stop.raise_if_requested()
        if (last_index := max(boxes_by_frame)) > index:
            raise InputError(
                f"{tracks_path} has a box in frame {last_index}, but {source_path} ends with "
                f"frame {index}."
            )
    error_console.print(f"Video: {output_path} (open it in a browser)")
