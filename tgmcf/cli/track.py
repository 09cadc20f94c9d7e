"""The `track` and `demo` commands. Heavy modules are imported late, so that `--help` is fast."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tgmcf.cli.common import (
    AllowGapsOption,
    ApiOption,
    ForceOption,
    LabelOption,
    SetOption,
    TrackerOption,
)
from tgmcf.cli.outputs import find_unused_path, validate_output_directory, validate_output_file
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.errors import InputError

DEFAULT_TRACKER = "tgmcf-plus"
_FILE_SUFFIXES = {"csv": (".csv",), "mot": (".txt", ".zip", ".csv")}


def track(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A video, a TIFF stack, an image directory or a camera's index."
        ),
    ],
    box_options: Annotated[
        list[str] | None,
        typer.Option(
            "--box",
            metavar="[FRAME:]X,Y,W,H",
            help="A target in frame 0, or in FRAME: left, top, width and height in pixels, from 0. "
            "Repeatable. Omit it to draw boxes with the mouse.",
        ),
    ] = None,
    boxes_path: Annotated[
        Path | None,
        typer.Option(
            "--boxes",
            metavar="FILE",
            help="Keyframes: rows of frame,target,x,y,width,height, where empty coordinates mean "
            "absent; or a MOT or CVAT file.",
        ),
    ] = None,
    backward: Annotated[
        bool | None,
        typer.Option(
            help="Also track backward from every box, or from none.  [default: only from --boxes]",
            show_default=False,
        ),
    ] = None,
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="PATH",
            help="The output file or dataset directory; - for standard output.  "
            "[default: SOURCE-TRACKER.csv]",
        ),
    ] = None,
    output_format: Annotated[
        Literal["csv", "mot", "yolo", "coco", "otb"],
        typer.Option(
            "--format",
            case_sensitive=False,
            help="mot is a .txt, or a .zip for CVAT. yolo, coco and otb are datasets with images.",
        ),
    ] = "csv",
    label_options: LabelOption = None,
    video_path: Annotated[
        Path | None,
        typer.Option(
            "--video", metavar="FILE", help="Also render the boxes and the tree, as .mp4 or .webm."
        ),
    ] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="Draw only the boxes, at the source's size.")
    ] = False,
    show: Annotated[
        bool,
        typer.Option("--show", help="Watch forward tracking in a window. Space pauses, to edit."),
    ] = False,
    tracker: TrackerOption = DEFAULT_TRACKER,
    settings: SetOption = None,
    api: ApiOption = "auto",
    frame_limit: Annotated[
        int | None, typer.Option("--frames", min=1, metavar="N", help="Stop after N frames.")
    ] = None,
    allow_gaps: AllowGapsOption = False,
    force: ForceOption = False,
) -> None:
    """Track targets in a video, an image directory or a camera stream."""
    from tgmcf.adapters.specification import parse_tracker
    from tgmcf.annotation.box_files import BoxFile, read_box_file
    from tgmcf.annotation.segments import TrackerFactory
    from tgmcf.cli.options import parse_box_option, parse_label_options
    from tgmcf.cli.results import OutputOptions
    from tgmcf.cli.tracking import TrackingJob, get_tracker_name, run_tracking
    from tgmcf.cli.window import require_screen
    from tgmcf.io.sources import open_source
    from tgmcf.io.writer import VIDEO_FORMATS

    box_file = read_box_file(boxes_path) if boxes_path else BoxFile()
    if boxes_path and not box_file.keyframes:
        raise InputError(f"{boxes_path} contains no boxes.")
    option_keyframes = [parse_box_option(text, n) for n, text in enumerate(box_options or [])]
    keyframes = option_keyframes + box_file.keyframes
    targets = {keyframe.target for keyframe in keyframes}
    labels = box_file.labels | parse_label_options(label_options, targets)
    if plain and not (video_path or show):
        raise InputError("--plain selects how to draw, so it needs --video or --show.")

    factory = TrackerFactory(parse_tracker(tracker, settings, api=api))
    opened = open_source(source, allow_gaps)
    if backward and (opened.is_live or show):
        raise InputError("--backward needs a file, and cannot be combined with --show.")
    if not keyframes:
        require_screen("Pass --box X,Y,W,H, or draw in a browser with tgmcf annotate.")
    if show:
        require_screen("Use --video FILE.mp4 instead of --show.")

    inputs = [Path(source).expanduser(), *filter(None, [boxes_path])]
    suffixes = _FILE_SUFFIXES.get(output_format)
    default_suffix = suffixes[0] if suffixes else f"-{output_format}"
    output_path = output_path or Path(f"{opened.name}-{get_tracker_name(factory)}{default_suffix}")
    if output_path == Path("-"):
        if not suffixes:
            raise InputError(f"--format {output_format} writes a directory, so --out cannot be -.")
        output_path = None
    elif suffixes:
        validate_output_file(output_path, suffixes, inputs, force)
    else:
        validate_output_directory(output_path, [*inputs, *filter(None, [video_path])], force)
    if video_path:
        validate_output_file(video_path, tuple(VIDEO_FORMATS), inputs, force)

    job = TrackingJob(
        source,
        keyframes,
        factory,
        is_bidirectional=backward is not False and not (opened.is_live or show),
        forward_start_targets=frozenset(() if backward else range(len(option_keyframes))),
        frame_limit=frame_limit,
        allow_gaps=allow_gaps,
    )
    options = OutputOptions(
        output_path, video_path, force, show, plain, output_format, not suffixes, labels
    )
    run_tracking(opened, job, options)


def demo(
    tracker: TrackerOption = DEFAULT_TRACKER, settings: SetOption = None, api: ApiOption = "auto"
) -> None:
    """Track a pedestrian in the bundled clip, and write a video.

    The video and the boxes go to the working directory, as demo-TRACKER.webm and .csv. Later runs
    number their files, and replace nothing.
    """
    from tgmcf.adapters.specification import parse_tracker
    from tgmcf.annotation.keyframes import Keyframe
    from tgmcf.annotation.segments import TrackerFactory
    from tgmcf.cli.results import OutputOptions
    from tgmcf.cli.tracking import TrackingJob, get_tracker_name, run_tracking
    from tgmcf.io.sources import open_source

    factory = TrackerFactory(parse_tracker(tracker, settings, api=api))
    name = f"demo-{get_tracker_name(factory)}"
    csv_path, video_path = (find_unused_path(Path(name + suffix)) for suffix in (".csv", ".webm"))
    job = TrackingJob(DEMO_CLIP, [Keyframe(0, 0, DEMO_BOX)], factory)
    run_tracking(open_source(DEMO_CLIP), job, OutputOptions(csv_path, video_path))
