"""Convert the result types of the MATLAB toolkit's older trackers to boxes."""

import numpy as np

from otb_wrapper.boxes import round_like_matlab
from tgmcf.types import FloatArray


def convert_to_boxes(result_type: str, values: FloatArray, template_size: FloatArray) -> FloatArray:
    """Return one box per frame for a `res` of this `type` and `tmplsize`.

    Raises:
        ValueError: The type is unknown, or the arrays do not have its shapes.
    """
    if result_type in ("4corner", "affine"):
        return _compute_bounding_boxes(values.reshape(-1, 2, 4))
    if result_type not in ("ivtAff", "L1Aff", "LK_Aff", "SIMILARITY"):
        raise ValueError(f"the type {result_type!r} is unknown")

    if result_type == "ivtAff":
        width, height = template_size
        warps = values[:, [2, 3, 0, 4, 5, 1]].reshape(-1, 2, 3)
        centered = [[-width / 2, width / 2], [-height / 2, height / 2], [1, 1]]
        top_left, bottom_right = np.floor(warps @ centered).transpose(2, 0, 1)
        return np.hstack([top_left, bottom_right - top_left])

    height, width = template_size
    if result_type == "L1Aff":
        # This warp works on (row, column); its rows are swapped here to give (x, y).
        warps = values[:, [2, 3, 5, 0, 1, 4]].reshape(-1, 2, 3)
        corners = round_like_matlab(warps @ [[1, height], [1, width], [1, 1]])
        top_left, bottom_right = corners.transpose(2, 0, 1)
        return np.hstack([top_left, bottom_right - top_left + 1])

    if result_type == "LK_Aff":
        warps = values.reshape(-1, 2, 3) + np.eye(2, 3)
    else:
        scale, angle, x, y = values.T
        cosine, sine = scale * np.cos(angle), scale * np.sin(angle)
        warps = np.stack([cosine, -sine, x, sine, cosine, y], axis=1).reshape(-1, 2, 3)
    corners = warps @ [[1, 1, width, width], [1, height, height, 1], [1, 1, 1, 1]]
    return _compute_bounding_boxes(corners)


def _compute_bounding_boxes(corners: FloatArray) -> FloatArray:
    top_left, bottom_right = corners.min(axis=2), corners.max(axis=2)
    return round_like_matlab(np.hstack([top_left, bottom_right - top_left + 1]))
