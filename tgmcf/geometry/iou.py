"""Intersection over union of arrays of boxes."""

import numpy as np
from numpy.typing import ArrayLike

from tgmcf.types import FloatArray


def overlap(boxes: ArrayLike, truth: ArrayLike) -> FloatArray:
    """Return intersection over union (Eq. 14); 0 where a box is empty or has a NaN.

    A box is the first four values of the last axis: x, y, width and height.

    >>> float(overlap([0, 0, 10, 5], [0, 0, 10, 10]))
    0.5
    """
    first, second = np.asarray(boxes, dtype=np.float64), np.asarray(truth, dtype=np.float64)
    corner, size = first[..., :2], first[..., 2:4]
    true_corner, true_size = second[..., :2], second[..., 2:4]
    # The -1 and +1 of inclusive edges cancel, but they keep MATLAB's rounding.
    last_pixel = np.minimum(corner + size - 1, true_corner + true_size - 1)
    intersection = np.maximum(0, last_pixel - np.maximum(corner, true_corner) + 1).prod(axis=-1)
    union = size.prod(axis=-1) + true_size.prod(axis=-1) - intersection
    return np.divide(intersection, union, out=np.zeros_like(intersection), where=intersection > 0)
