"""The elements that animations share: the video, window images, node responses, a timeline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tgmcf.inspection import StepView
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.display_list import DisplayList, fit_box
from tgmcf.teaching.plotting import (
    BLUE,
    CYAN,
    FOREGROUND,
    GRAY,
    LIGHT_BLUE,
    LIGHT_GRAY,
    ORANGE,
    WIDTH,
    YELLOW,
)
from tgmcf.types import Box, FloatArray, Image
from tgmcf.visualization.canvas import apply_heatmap

TOP = 24
"""The height of the title row, in pixels."""
HEIGHT = 425
"""With its controls, an animation of this height fits a laptop's screen."""


def draw_title(display_list: DisplayList, rect: Box, text: str, color: str = FOREGROUND) -> None:
    """Draw `text` centered above `rect`."""
    display_list.draw_text(rect.x + rect.width / 2, rect.y - 8, text, color, 13, "center")


class VideoViewport:
    """The video's rectangle, which maps frame coordinates to animation coordinates."""

    def __init__(self, clip: Clip, width: float, height: float) -> None:
        self.rect = fit_box(*clip.size, Box(0, TOP, width, height))
        self._scale = self.rect.width / clip.size[0]

    def draw_box(
        self, display_list: DisplayList, box: Sequence[float], color: str, dashed: bool = False
    ) -> None:
        """Outline the part of a box that is inside the frame."""
        x, y, width, height = (self._scale * float(value) for value in box)
        left, right = max(x, 0), min(x + width, self.rect.width)
        top, bottom = max(y, 0), min(y + height, self.rect.height)
        if left < right and top < bottom:
            rect = Box(self.rect.x + left, self.rect.y + top, right - left, bottom - top)
            display_list.draw_box(rect, color, 1.5 if dashed else 2, dashed)

    def draw_step(self, display_list: DisplayList, view: StepView) -> None:
        """Draw a frame with the window that was searched and the box that was found."""
        display_list.draw_video(view.frame_index, self.rect)
        self.draw_box(display_list, view.window, CYAN, dashed=True)
        self.draw_box(display_list, view.estimate.box, YELLOW)


def draw_window_image(
    display_list: DisplayList,
    view: StepView,
    image: Image,
    bounds: Box,
    title: str,
    is_pixelated: bool = False,
) -> Box:
    """Draw an image of the search window at the window's aspect ratio; return its rectangle."""
    rect = fit_box(view.window.width, view.window.height, bounds)
    display_list.draw_image(image, rect, is_pixelated)
    if title:
        draw_title(display_list, rect, title)
    return rect


def colorize_response(response: FloatArray) -> Image:
    """Apply the colormap that all animations share, from 0 to 1."""
    return apply_heatmap(response, 1)


def draw_colorbar(display_list: DisplayList, top: float, height: float) -> None:
    """Draw that colormap at the animation's right border."""
    gradient = colorize_response(np.linspace(1, 0, 64)[:, np.newaxis])
    display_list.draw_image(gradient, Box(WIDTH - 34, top, 9, height))
    for value in (0, 0.5, 1):
        display_list.draw_text(
            WIDTH - 22, top + 8 + (height - 8) * (1 - value), f"{value:g}", GRAY, 11
        )


def draw_node_responses(
    display_list: DisplayList, view: StepView, weights: FloatArray, area: Box, column_count: int
) -> None:
    """Draw a column for each node: its thumbnail, its response, and Eqs. 9 and 10."""
    step, numbers_y = area.width / column_count, area.y + area.height - 36
    for column, node in enumerate(view.voters):
        left, weight = area.x + column * step, float(weights[column])
        center_x = left + step / 2
        display_list.draw_text(
            center_x, area.y + 10, f"node {node.id}", FOREGROUND if weight else GRAY, 11, "center"
        )
        bounds = Box(left + 3, area.y + 16, 0.36 * step - 3, area.height - 68)
        display_list.draw_thumbnail(node.thumbnail, bounds)
        response = colorize_response(view.responses[column])
        bounds = bounds._replace(x=left + 0.38 * step, width=0.62 * step - 5)
        draw_window_image(
            display_list, view, response if weight else response // 4 + 120, bounds, "", True
        )
        for row, value in enumerate((view.peaks[column], node.reliability)):
            display_list.draw_text(
                center_x, numbers_y + 15 * row, f"{value:.2f}", GRAY, 11, "center"
            )
        display_list.draw_box(Box(left + 3, numbers_y + 21, (step - 8) * weight, 14), LIGHT_BLUE, 0)
        display_list.draw_box(Box(left + 3, numbers_y + 21, step - 8, 14), LIGHT_GRAY, 1)
        display_list.draw_text(center_x, numbers_y + 32, f"{weight:.2f}", FOREGROUND, 11, "center")


def draw_node_row_labels(display_list: DisplayList, area: Box) -> None:
    """Label the rows of `draw_node_responses`."""
    for row, name in enumerate(("peak", "reliability", "weight")):
        display_list.draw_text(
            area.x - 4, area.y + area.height - 36 + 15.7 * row, name, GRAY, 11, "right"
        )


@dataclass(frozen=True)
class Timeline:
    """A chart of values from 0 to `max_value` against the frame index."""

    frame_count: int
    top: float
    height: float = 70
    max_value: float = 1
    left: float = 44

    def get_point(self, frame: float, value: float) -> tuple[float, float]:
        """Return the (x, y) of a value in the chart."""
        x = self.left + (WIDTH - 20 - self.left) * frame / (self.frame_count - 1)
        return x, self.top + self.height * (1 - min(max(float(value) / self.max_value, 0), 1))

    def draw_axes(self, title: str) -> DisplayList:
        """Return a display list with the empty chart."""
        display_list, last = DisplayList(), self.frame_count - 1
        display_list.draw_text(self.left, self.top - 9, title, size=13)
        for value in (0, 0.5, 1):
            display_list.draw_line(
                [self.get_point(0, value), self.get_point(last, value)], LIGHT_GRAY, 1
            )
            display_list.draw_text(
                self.left - 8, self.get_point(0, value)[1] + 4, f"{value:g}", GRAY, 11, "right"
            )
        for frame in range(
            0, self.frame_count, 10 * (1 + int(last * 55 / (WIDTH - self.left)) // 10)
        ):
            x, y = self.get_point(frame, 0)
            display_list.draw_text(
                x, y + 15, str(frame) if frame else "frame 0", GRAY, 11, "center"
            )
        return display_list

    def draw_curve(self, display_list: DisplayList, values: FloatArray, color: str = BLUE) -> None:
        """Draw one value for each frame."""
        display_list.draw_line(
            [self.get_point(frame, value) for frame, value in enumerate(values)], color, 2
        )

    def draw_cursor(self, display_list: DisplayList, frame: int) -> None:
        """Mark the frame that is shown."""
        display_list.draw_line(
            [self.get_point(frame, 0), self.get_point(frame, self.max_value)], ORANGE, 2
        )
