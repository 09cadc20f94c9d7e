"""Result files, and the measures that are computed from them."""

import math
from collections.abc import Iterable

import numpy as np

UNKNOWN_IMAGE_SIZE = (16384, 16384)
"""Without the image size, regions are clipped only at the left and top edges."""


def compute_mean(values: Iterable[float], weights: Iterable[float] | None = None) -> float:
    """Return the mean of the values that are not NaN, or NaN if there is none."""
    array = np.fromiter(values, float)
    is_valid = ~np.isnan(array)
    if not is_valid.any():
        return math.nan
    valid_weights = None if weights is None else np.fromiter(weights, float)[is_valid]
    return float(np.average(array[is_valid], weights=valid_weights))
