"""Convert VOT's polygons and masks to a tracker's initial box.

VOT computes IoU on whole pixels. A polygon includes the pixels on both of its edges, whereas a
rectangle covers `x` to `x + width - 1`; hence the 1 that is added to the sizes below.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tgmcf.errors import InputError
from tgmcf.types import Box


def get_polygon_box(points: ArrayLike) -> Box:
    """Return the box with a polygon's center and area, and the aspect ratio of its bounding box.

    The bounding box itself would include the background around a rotated target.

    Args:
        points: The corners in order, as `(x, y)` pairs or flat, like a line of `groundtruth.txt`.

    >>> get_polygon_box([10, 20, 30, 20, 30, 60, 10, 60])
    Box(x=10.0, y=20.0, width=21.0, height=41.0)
    """
    corners = np.asarray(points, dtype=np.float64).reshape(-1, 2)
    center = corners.mean(axis=0)
    x, y = (corners - center).T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    extent = np.ptp(corners, axis=0)
    if area > 0:
        extent *= np.sqrt(area / extent.prod())
    return Box(*(center - extent / 2).tolist(), *(extent + 1).tolist())


def get_mask_box(mask: ArrayLike, offset: tuple[int, int] = (0, 0)) -> Box:
    """Return the bounding box of a mask whose top-left pixel is at `offset`, as `(x, y)`."""
    x, y, width, height = cv2.boundingRect(np.asarray(mask, np.uint8))
    if width == 0:
        raise InputError("The target's mask is empty.")
    return Box(*map(float, (x + offset[0], y + offset[1], width, height)))
