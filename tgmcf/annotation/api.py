"""The public functions `tgmcf.track_keyframes` and `tgmcf.annotate`."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tgmcf.adapters.specification import build_spec
from tgmcf.annotation.keyframes import Keyframe, validate_keyframes
from tgmcf.annotation.segments import TrackerFactory, plan_segments
from tgmcf.annotation.sweep import iter_frame_results
from tgmcf.errors import InputError, require_extra
from tgmcf.io.random_access import open_frame_reader
from tgmcf.types import Estimate, Frame
from tgmcf.validation import validate_box, validate_frame

if TYPE_CHECKING:
    from tgmcf.annotation.widget import Annotator


def track_keyframes(
    source: Path | str | Iterable[Frame],
    keyframes: Mapping[int, Iterable[float] | None],
    tracker: str = "tgmcf-plus",
    **settings: Any,
) -> list[Estimate]:
    """Track one target forward and backward from each keyframe, and join the passes.

    Args:
        source: A video file, a TIFF stack or an image directory, which is read in bounded memory;
            or the frames themselves.
        keyframes: For each frame index, from 0, the box `(x, y, width, height)` in pixels, or None
            if the target is absent until the next keyframe.
        tracker: A preset, or `module:Class`.
        **settings: The tracker's settings, as for `tgmcf.create`.

    Returns:
        One estimate per frame. A keyframe has its own box and confidence 1. An absent frame is
        `lost` with confidence 0, as are the frames before a first keyframe that is None.

    Raises:
        InputError: The source cannot be read, a keyframe is invalid, or no keyframe has a box.

    >>> from tgmcf.synthetic import generate_frames
    >>> frames = generate_frames([(60 + 2 * index, 80, 40, 40) for index in range(10)])
    >>> track = track_keyframes(frames, {5: (70, 80, 40, 40), 8: None})
    >>> abs(track[0].box.x - 60) < 2, [estimate.lost for estimate in track[7:]]
    (True, [False, True, True])
    """
    factory = TrackerFactory(build_spec(tracker, settings))
    frames: Any = source if isinstance(source, Path | str | Sequence | np.ndarray) else [*source]
    with closing(open_frame_reader(frames)) as reader:
        first_frame = validate_frame(reader.read_frame(0))
        parsed = [_parse_keyframe(*item, first_frame) for item in keyframes.items()]
        validate_keyframes(parsed, first_frame, reader.frame_count)
        boxes = {keyframe.frame_index: keyframe.box for keyframe in parsed}
        if not any(boxes.values()):
            raise InputError("keyframes must contain at least one box.")
        if boxes[min(boxes)] is None:
            boxes[0] = None
        segments = {0: plan_segments(boxes, reader.frame_count)}
        return [result.estimates[0] for result in iter_frame_results(reader, segments, factory)]


def annotate(
    source: Path | str,
    boxes: Path | str | None = None,
    tracker: str = "tgmcf-plus",
    **settings: Any,
) -> Annotator:
    """Return the annotator as a Jupyter widget. It needs the extra `notebooks`.

    Args:
        source: A video file, a TIFF stack or an image directory.
        boxes: The keyframe file, which is opened if it exists and saved on every edit. The default
            is `NAME-keyframes.csv` beside the source.
        tracker: A preset, or `module:Class`.
        **settings: The tracker's settings, as for `tgmcf.create`.

    Raises:
        InputError: The source or the keyframe file cannot be read, or the extra is missing.
    """
    require_extra("notebooks", "anywidget")
    from tgmcf.annotation.session import AnnotationSession
    from tgmcf.annotation.widget import Annotator

    boxes_path = None if boxes is None else Path(boxes)
    return Annotator(AnnotationSession(Path(source), boxes_path, build_spec(tracker, settings)))


def _parse_keyframe(frame_index: Any, box: Iterable[float] | None, frame: Frame) -> Keyframe:
    location = f"keyframes[{frame_index!r}]"
    try:
        if not hasattr(frame_index, "__index__") or operator.index(frame_index) < 0:
            raise InputError("the frame index must be an integer of at least 0.")
        parsed_box = None if box is None else validate_box(box, frame)
    except InputError as error:
        raise InputError(f"{location}: {error}") from error
    return Keyframe(int(frame_index), 0, parsed_box, location)
