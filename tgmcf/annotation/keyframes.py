"""Keyframes: the frames in which the user gives a target's box, or marks the target absent."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tgmcf.errors import InputError
from tgmcf.types import Box, Frame
from tgmcf.validation import validate_box

type TargetKeyframes = Mapping[int, Box | None]
"""One target's box for each keyframe index. None means absent until the next keyframe."""

DEFAULT_LABEL = "target"
_MAX_LABEL_LENGTH = 100
_MIN_VISIBLE_FRACTION = 0.5


class Keyframe(NamedTuple):
    """A target's box in one frame, or None if the target is absent.

    Attributes:
        source_location: The option or the file and line that defined it, for messages.
    """

    frame_index: int
    target: int
    box: Box | None
    source_location: str = ""


def group_by_target(keyframes: Iterable[Keyframe]) -> dict[int, dict[int, Box | None]]:
    """Return each target's keyframes, sorted by target and by frame.

    Raises:
        InputError: Two keyframes of one target in one frame differ.
    """
    unique: dict[tuple[int, int], Keyframe] = {}
    for keyframe in keyframes:
        frame_index, target, box, source_location = keyframe
        if (earlier := unique.setdefault((target, frame_index), keyframe)).box != box:
            raise InputError(
                f"{source_location} and {earlier.source_location} both define target {target} in "
                f"frame {frame_index}. Keep one, or give the other a different target id."
            )
    groups: dict[int, dict[int, Box | None]] = {}
    for (target, frame_index), keyframe in sorted(unique.items()):
        groups.setdefault(target, {})[frame_index] = keyframe.box
    return groups


def validate_keyframes(
    keyframes: Iterable[Keyframe], frame: Frame, frame_count: int | None = None
) -> None:
    """Raise `InputError` for a keyframe that does not fit a source with frames like `frame`."""
    keyframes = list(keyframes)
    for frame_index, _, box, source_location in keyframes:
        try:
            if frame_count is not None and frame_index >= frame_count:
                raise InputError(f"the source ends with frame {frame_count - 1}.")
            if box is not None:
                validate_box(box, frame)
        except InputError as error:
            raise InputError(f"{source_location}: {error}") from error
    _validate_not_corners([keyframe for keyframe in keyframes if keyframe.box], frame)


def validate_label(label: str) -> str:
    """Return a class name without surrounding spaces, if every export format keeps it as text."""
    label = unicodedata.normalize("NFC", label.strip())
    if not (label[:1].isalnum() and label.isprintable() and len(label) <= _MAX_LABEL_LENGTH):
        raise InputError(
            f"The label {label[:40]!r} must start with a letter or digit, and have at most "
            f"{_MAX_LABEL_LENGTH} printable characters."
        )
    return label


def _validate_not_corners(keyframes: list[Keyframe], frame: Frame) -> None:
    """Raise `InputError` if a box lies mostly outside the frame, and all would fit as corners."""
    frame_height, frame_width = frame.shape[:2]
    boxes = [(keyframe.box, keyframe.source_location) for keyframe in keyframes if keyframe.box]
    if not all(
        0 <= left < right <= frame_width + 1 and 0 <= top < bottom <= frame_height + 1
        for (left, top, right, bottom), _ in boxes
    ):
        return
    for (x, y, width, height), source_location in boxes:
        visible_area = min(width, frame_width - x) * min(height, frame_height - y)
        if visible_area < _MIN_VISIBLE_FRACTION * width * height:
            raise InputError(
                f"{source_location}: {1 - visible_area / (width * height):.0%} of the box "
                f"{x:g},{y:g},{width:g},{height:g} lies outside the {frame_width}×{frame_height} "
                "frame, but it would fit if read as two corners. A box is x,y,width,height: "
                f"for those corners, write {x:g},{y:g},{width - x:g},{height - y:g}."
            )
