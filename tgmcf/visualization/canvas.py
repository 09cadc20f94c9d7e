"""Colors (BGR) and drawing primitives."""

from typing import cast

import cv2
import numpy as np

from tgmcf.types import Box, Image

type Color = tuple[int, int, int]
type Point = tuple[int, int]

BACKGROUND = (34, 27, 23)
GRID = (66, 56, 50)
MUTED = (172, 160, 150)
TEXT = (245, 241, 238)
BLUE = (245, 178, 96)
GREEN = (150, 215, 84)
RED = (96, 96, 255)
YELLOW = (64, 214, 255)
_TARGET_COLORS = (YELLOW, (255, 220, 70), (235, 130, 245), GREEN, (50, 150, 255), TEXT)
_MAGMA = cast(Image, cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_MAGMA))
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def get_target_color(target: int) -> Color:
    """Return the color of a 0-based target id."""
    return _TARGET_COLORS[target % len(_TARGET_COLORS)]


def create_blank_image(width: int, height: int) -> Image:
    """Return an image filled with `BACKGROUND`."""
    image = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(image, (0, 0), (width, height), BACKGROUND, cv2.FILLED)
    return image


def draw_text(
    image: Image, text: str, position: Point, color: Color = TEXT, scale: float = 0.45
) -> None:
    """Draw text whose baseline starts at `position`."""
    cv2.putText(image, text, position, _FONT, scale, color, 1, cv2.LINE_AA)


def draw_box(image: Image, box: Box, color: Color, label: str = "", line_scale: float = 1) -> None:
    """Outline a box, with a label on a tab above it. `line_scale` enlarges both."""
    left, top = round(box.x), round(box.y)
    right, bottom = round(box.x + box.width), round(box.y + box.height)
    cv2.rectangle(image, (left, top), (right, bottom), color, round(2 * line_scale))
    if label:
        draw_tag(image, label, (left - 1, top), color, line_scale)


def draw_tag(image: Image, text: str, bottom_left: Point, color: Color, line_scale: float) -> None:
    """Draw text on a filled rectangle, moved inside the image if necessary."""
    scale, margin, height = 0.45 * line_scale, round(4 * line_scale), round(17 * line_scale)
    width = cv2.getTextSize(text, _FONT, scale, 1)[0][0] + 2 * margin
    left, bottom = max(0, min(bottom_left[0], image.shape[1] - width)), max(bottom_left[1], height)
    cv2.rectangle(image, (left, bottom - height), (left + width, bottom), color, cv2.FILLED)
    draw_text(image, text, (left + margin, bottom - margin), BACKGROUND, scale)


def compute_fit_scale(image: Image, width: int, height: int) -> float:
    """Return the largest scale at which an image fits in a size."""
    return min(width / image.shape[1], height / image.shape[0])


def resize_image(image: Image, scale: float) -> Image:
    """Return a scaled copy, at least one pixel each way."""
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method))


def paste_image(destination: Image, image: Image, position: Point, size: Point) -> None:
    """Draw `image` centered in an area, at the largest scale that keeps its aspect ratio."""
    fitted = resize_image(image, compute_fit_scale(image, *size))
    height, width = fitted.shape[:2]
    left, top = position[0] + (size[0] - width) // 2, position[1] + (size[1] - height) // 2
    destination[top : top + height, left : left + width] = fitted


def apply_heatmap(values: np.ndarray, max_value: float) -> Image:
    """Apply the magma colormap: black at 0, pale yellow at `max_value`."""
    return _MAGMA.reshape(256, 3)[(values * (255 / max_value)).clip(0, 255).astype(np.uint8)]


def scale_box(box: Box, scale: float) -> Box:
    """Return a box in the coordinates of a scaled image."""
    return Box(*(value * scale for value in box))


def convert_to_displayable(frame: np.ndarray) -> Image:
    """Return a gray or BGR frame as 8-bit BGR. Other bit depths are stretched to their range."""
    if frame.dtype != np.uint8:
        # Percentiles, so that one hot pixel does not darken a whole thermal image.
        low, high = np.nanpercentile(frame[::4, ::4], (0.1, 99.9))
        stretched = (frame.astype(np.float32) - low) * (255 / ((high - low) or 1))
        frame = np.nan_to_num(stretched).clip(0, 255).astype(np.uint8)
    return cast(Image, cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame)


def copy_as_displayable(frame: np.ndarray) -> Image:
    """Return an 8-bit BGR image that can be drawn on without modifying `frame`."""
    image = convert_to_displayable(frame)
    return image.copy() if image is frame else image


def get_line_scale(image: Image) -> float:
    """Return the factor by which lines and text grow in an image larger than 1280 pixels."""
    return max(max(image.shape) / 1280, 1)
