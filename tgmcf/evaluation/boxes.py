"""Arrays of `(x, y, width, height)`. In this package the top-left pixel is (1, 1), as in OTB."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tgmcf.types import FloatArray

_ORIGIN = np.array([1.0, 1.0, 0.0, 0.0])


def to_one_based(boxes: ArrayLike, origin: int = 0) -> FloatArray:
    """Convert boxes whose top-left pixel is at `origin`, by default a tracker's, to 1-based."""
    return np.asarray(boxes, dtype=np.float64) + _ORIGIN * (1 - origin)


def from_one_based(boxes: ArrayLike, origin: int = 0) -> FloatArray:
    """Invert `to_one_based`."""
    return np.asarray(boxes, dtype=np.float64) - _ORIGIN * (1 - origin)


def has_area(boxes: FloatArray) -> NDArray[np.bool_]:
    """Return which rows are valid boxes. Zeros or NaN mark a frame without a target."""
    return np.asarray(np.isfinite(boxes).all(axis=-1) & (boxes[..., 2:] > 0).all(axis=-1))


def is_positive(boxes: FloatArray) -> NDArray[np.bool_]:
    """Return which rows the MATLAB toolkit accepts: those whose four values are all positive."""
    return np.asarray((boxes > 0).all(axis=-1))


def fill_gaps(boxes: FloatArray) -> FloatArray:
    """Replace each row that is all NaN or has no area by the last valid row before it."""
    is_valid = ~(np.isnan(boxes).all(axis=1) | (boxes[:, 2:] <= 0).any(axis=1))
    return boxes[np.maximum.accumulate(np.where(is_valid, np.arange(len(boxes)), 0))]


def format_rows(values: FloatArray, number_format: str = "%.3f", delimiter: str = ",") -> bytes:
    """Return the content of a text file with one line for each row."""
    line_format = delimiter.join([number_format] * values.shape[1]) + "\n"
    return "".join(line_format % tuple(row) for row in values.tolist()).encode()
