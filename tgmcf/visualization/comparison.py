"""A video of one sequence with the ground truth and several trackers' boxes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tgmcf.types import FloatArray, Frame, Image
from tgmcf.visualization import canvas

GROUND_TRUTH_COLOR = "#ffd700"
_WIDTH_RANGE = 640, 1280
_LEGEND_ROW_HEIGHT = 22


class Outlines(NamedTuple):
    """The regions of the ground truth or of a tracker, with one entry per frame.

    Attributes:
        color: As `#rrggbb`.
        corners: Each region's `(x, y)` corners in 0-based pixels; NaN where there is none.
    """

    label: str
    color: str
    corners: Sequence[FloatArray] | FloatArray
    ious: FloatArray | None = None
    lost_flags: NDArray[np.bool_] | None = None

    @property
    def bgr(self) -> canvas.Color:
        red, green, blue = bytes.fromhex(self.color[1:])
        return blue, green, red

    def format_caption(self, index: int) -> str:
        tokens = [self.label]
        if self.ious is not None and not np.isnan(self.ious[index]):
            tokens.append(f"overlap {self.ious[index]:.2f}")
        if self.lost_flags is not None and self.lost_flags[index]:
            tokens.append("says lost")
        return "   ".join(tokens if np.isfinite(self.corners[index]).all() else [*tokens, "no box"])


def get_box_corners(boxes: FloatArray) -> FloatArray:
    """Return the four corners of each `(x, y, width, height)`."""
    return boxes[..., None, :2] + boxes[..., None, 2:] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def iter_comparison_frames(
    frames: Iterable[Frame], first_number: int, outlines: Sequence[Outlines]
) -> Iterator[Image]:
    """Yield images of one even size: each frame with its outlines, above a legend."""
    size = None
    for index, frame in enumerate(frames):
        if size is None:
            width = int(np.clip(frame.shape[1], *_WIDTH_RANGE)) // 2 * 2
            size = width, max(width * frame.shape[0] // frame.shape[1] // 2 * 2, 2)
        scene = cv2.resize(canvas.convert_to_displayable(frame), size)
        legend = np.full((_LEGEND_ROW_HEIGHT * len(outlines) + 10, size[0], 3), 255, np.uint8)
        for row, each in reversed(list(enumerate(outlines))):
            corners = each.corners[index] * size / frame.shape[1::-1]
            if np.isfinite(corners).all():
                points = np.rint(corners.clip(-1e4, 1e4)).astype(np.int32)
                cv2.polylines(scene, [points], True, each.bgr, 2, cv2.LINE_AA)
            baseline = _LEGEND_ROW_HEIGHT * (row + 1)
            cv2.line(legend, (10, baseline - 5), (40, baseline - 5), each.bgr, 4)
            canvas.draw_text(legend, each.format_caption(index), (50, baseline), canvas.BACKGROUND)
        number = f"frame {first_number + index}"
        canvas.draw_text(legend, number, (size[0] - 110, _LEGEND_ROW_HEIGHT), canvas.BACKGROUND)
        yield np.vstack([scene, legend])
