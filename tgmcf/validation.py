"""Validate the frames and boxes that callers pass."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tgmcf.errors import InputError
from tgmcf.types import Box, Frame

MAX_FRAME_SIDE = 32000
MIN_BOX_SIDE = 0.01
MAX_BOX_TO_FRAME_RATIO = 10
_PIXEL_TYPES = tuple(np.dtype(name) for name in ("uint8", "uint16", "float32", "float64"))


def validate_frame(frame: Any) -> Frame:
    """Return the frame as a `(height, width, channels)` view. No pixel is read."""
    if isinstance(frame, tuple) and len(frame) == 2 and isinstance(frame[0], bool | np.bool_):
        raise InputError(
            "The frame is the (ok, frame) pair from a video reader. "
            "Unpack it first: ok, frame = video.read()."
        )
    if frame is None:
        raise InputError("The frame is None: the image was not read, or the video has ended.")
    if not isinstance(frame, np.ndarray):
        raise InputError(f"The frame must be a NumPy array, not a {type(frame).__name__}.")
    pixels = frame[..., np.newaxis] if frame.ndim == 2 else frame
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise InputError(
            f"The frame has shape {frame.shape}. It must be (height, width) for grayscale, "
            "(height, width, 3) for BGR or (height, width, 4) for BGRA."
        )
    if pixels.dtype not in _PIXEL_TYPES:
        raise InputError(
            f"The frame's pixels are {frame.dtype}. They must be uint8, uint16, float32 or float64."
        )
    if max(pixels.shape) > MAX_FRAME_SIDE:
        raise InputError(
            f"The frame has shape {frame.shape}; the limit is {MAX_FRAME_SIDE} per side."
        )
    return pixels


def validate_same_format(frame: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Frame:
    """Like `validate_frame`, but also require the first frame's size and kind of pixels."""
    frame = validate_frame(frame)
    if frame.shape[:2] != shape[:2]:
        raise InputError(
            f"The frame's size changed from {shape[1]}×{shape[0]} to "
            f"{frame.shape[1]}×{frame.shape[0]}. Resize it, or call init again."
        )
    if frame.dtype != dtype and not frame.dtype.kind == dtype.kind == "f":
        raise InputError(
            f"The frame's dtype changed from {dtype} to {frame.dtype}. "
            "Convert it, or call init again."
        )
    return frame


def validate_box(values: Iterable[float], frame: Frame) -> Box:
    """Return the box as four floats. It must have an area and overlap the frame."""
    try:
        if isinstance(values, str | bytes):
            raise TypeError
        box = Box(*(float(value) for value in values))
    except TypeError, ValueError:
        raise InputError(
            f"The box must be four numbers (x, y, width, height), not {values!r}."
        ) from None
    name = f"The box ({', '.join(f'{value:g}' for value in box)})"
    height, width = frame.shape[:2]
    if not all(map(math.isfinite, box)):
        raise InputError(f"{name} contains NaN or infinity.")
    if min(box.width, box.height) < MIN_BOX_SIDE:
        raise InputError(
            f"{name} has no area. A box is (x, y, width, height), not two corners, and its width "
            f"and height must be at least {MIN_BOX_SIDE} pixels."
        )
    if not (-box.width < box.x < width and -box.height < box.y < height):
        raise InputError(f"{name} is entirely outside the {width}×{height} frame.")
    if box.width > MAX_BOX_TO_FRAME_RATIO * width or box.height > MAX_BOX_TO_FRAME_RATIO * height:
        raise InputError(
            f"{name} is over {MAX_BOX_TO_FRAME_RATIO} times the {width}×{height} frame."
        )
    return box
