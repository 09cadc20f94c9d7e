"""OTB's boxes: rows of x, y, width and height with the top-left pixel at (1, 1)."""

import numpy as np
from numpy.typing import ArrayLike

from tgmcf.evaluation.boxes import from_one_based as from_otb
from tgmcf.evaluation.boxes import to_one_based as to_otb
from tgmcf.types import FloatArray

__all__ = ["from_otb", "round_like_matlab", "to_otb"]


def round_like_matlab(values: ArrayLike) -> FloatArray:
    """Round halves away from zero."""
    integers = np.trunc(values)
    return integers + np.trunc(2 * np.subtract(values, integers))
