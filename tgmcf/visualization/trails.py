"""Draws finished tracks: boxes with ids and labels, their recent paths, and the frame index."""

from collections import defaultdict, deque
from collections.abc import Mapping

import cv2
import numpy as np

from tgmcf.types import Box, Frame, Image
from tgmcf.visualization import canvas

_MAX_COORDINATE = 1e6  # OpenCV takes 32-bit integer coordinates.


class TrailRenderer:
    """Draws consecutive frames at their own size.

    Args:
        labels: The class name of each target that has one.
        trail_length: The number of preceding frames that a trail spans.
    """

    def __init__(self, labels: Mapping[int, str], trail_length: int) -> None:
        self._labels = labels
        self._trails = defaultdict[int, deque[tuple[float, float]]](
            lambda: deque(maxlen=trail_length + 1)
        )

    def draw_frame(self, index: int, frame: Frame, boxes: Mapping[int, Box]) -> Image:
        """Return the frame with `boxes`. A target without a box starts a new trail later."""
        image = canvas.copy_as_displayable(frame)
        line_scale = canvas.get_line_scale(image)
        for target in self._trails.keys() - boxes.keys():
            del self._trails[target]
        for target, box in boxes.items():
            box = Box(*np.clip(box, -_MAX_COORDINATE, _MAX_COORDINATE).tolist())
            color, trail = canvas.get_target_color(target), self._trails[target]
            trail.append((box.x + box.width / 2, box.y + box.height / 2))
            points = np.rint(trail).astype(np.int32)
            cv2.polylines(image, [points], False, color, round(2 * line_scale), cv2.LINE_AA)
            label = f"{target} {self._labels.get(target, '')}".strip()
            canvas.draw_box(image, box, color, label, line_scale)
        canvas.draw_tag(image, f"frame {index}", (0, 0), canvas.TEXT, line_scale)
        return image
