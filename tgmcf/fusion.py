"""From the nodes' response maps to one position (Eqs. 4 and 9–12)."""

import numpy as np

from tgmcf.jit import jit
from tgmcf.types import FloatArray, Shift


def response_peaks(responses: FloatArray) -> FloatArray:
    """Return the maximum of each of the `(nodes, rows, columns)` response maps (Eq. 9)."""
    return responses.reshape(len(responses), -1).max(axis=1)


def frame_scores(responses: FloatArray, peaks: FloatArray, top_values: int) -> FloatArray:
    """Return the mean of each response map's `top_values` highest values (Eq. 4)."""
    if top_values == 1:
        return peaks
    return np.sort(responses.reshape(len(responses), -1))[:, -top_values:].mean(axis=1)


def node_weights(peaks: FloatArray, reliabilities: FloatArray) -> FloatArray:
    """Compute each node's weight in the fused response (Eq. 10).

    The printed denominator lacks `min`; we restore it so that the weights sum to one.

    Args:
        peaks: `(nodes,)`, from Eq. 9.
        reliabilities: `(nodes,)`, from Eq. 5.

    Returns:
        `(nodes,)` weights. A node without a positive peak gets 0, unless no node has one.

    Examples:
        >>> node_weights(np.array([0.9, 0.2]), np.array([0.6, 0.8]))
        array([0.75, 0.25])
    """
    unnormalized = np.maximum(np.minimum(peaks, reliabilities), 1e-20)
    return unnormalized / unnormalized.sum()


def fuse(responses: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the `(rows, columns)` weighted sum of the nodes' response maps (Eq. 11)."""
    return np.dot(weights, responses.reshape(len(responses), -1)).reshape(responses.shape[1:])


@jit
def find_nearest_cell(rows: int, columns: int, dy: float, dx: float) -> tuple[int, int]:
    """Return the row and column of a map that are nearest to an offset from its center."""
    return int(rows // 2 + dy + 0.5) % rows, int(columns // 2 + dx + 0.5) % columns


@jit
def compute_reliability_score(
    responses: FloatArray, reliabilities: FloatArray, row_offset: float, column_offset: float
) -> float:
    """Return the highest min(response, reliability) at an offset: Eq. 7 for a node added there."""
    node_count, rows, columns = responses.shape
    row, column = find_nearest_cell(rows, columns, row_offset, column_offset)
    score = 0.0
    for node in range(node_count):
        score = max(score, min(responses[node, row, column], reliabilities[node]))
    return score


@jit
def _fit_parabola(before: float, peak: float, after: float) -> float:
    """Return the offset of the vertex of the parabola through three adjacent values."""
    curvature = 2 * peak - before - after
    return (after - before) / (2 * curvature) if curvature > 0 else 0.0


@jit
def refine_peak(fused: FloatArray, row: int, column: int, sub_cell: bool) -> Shift:
    """Return the offset of a local maximum from the map's center, as `locate_peak` does."""
    (rows, columns), peak = fused.shape, fused[row, column]
    dy, dx = float(row - rows // 2), float(column - columns // 2)
    if sub_cell:
        dy += _fit_parabola(fused[row - 1, column], peak, fused[(row + 1) % rows, column])
        dx += _fit_parabola(fused[row, column - 1], peak, fused[row, (column + 1) % columns])
    return dy, dx


@jit
def locate_peak(fused: FloatArray, sub_cell: bool) -> Shift:
    """Find the maximum of a response map (Eq. 12).

    Args:
        fused: `(rows, columns)`.
        sub_cell: Whether to refine the position by parabolic interpolation.

    Returns:
        `(row_offset, column_offset)` from `(rows // 2, columns // 2)`, in cells; 0 for a flat map.
    """
    rows, columns = fused.shape
    row, column = rows // 2, columns // 2
    peak = fused[row, column]
    for y in range(rows):
        for x in range(columns):
            if fused[y, x] > peak:
                row, column, peak = y, x, fused[y, x]
    return refine_peak(fused, row, column, sub_cell)
