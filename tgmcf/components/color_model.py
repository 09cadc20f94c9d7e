"""A foreground and a background color histogram, as in Staple (Bertinetto et al., CVPR 2016)."""

import numpy as np

from tgmcf.features.cache import get_color_bins
from tgmcf.features.color import BIN_COUNT, compute_cell_means
from tgmcf.jit import jit
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import BinIndices, FloatArray, Image, Shift
from tgmcf.window import CELL_SIZE, Window

f32 = np.float32


@parameter_class
class ColorParameters:
    """The color model. It needs `colour_weight` above 0.

    Attributes:
        learning_rate: Weight of the new histograms, per node. Higher follows illumination faster.
        initial_weight: Fraction of the foreground histogram that stays the first frame's. Higher
            resists drift.
    """

    learning_rate: float = bounded(0.08, 0, 1)
    initial_weight: float = bounded(0.5, 0, 1)


@jit
def _compute_histograms(bins: BinIndices, radii: FloatArray, dy: float, dx: float) -> FloatArray:
    """Return the normalized histograms inside and outside the box at an offset in cells.

    `radii` holds the box's half height and half width.
    """
    rows, columns = bins.shape
    histograms = np.zeros((2, BIN_COUNT), f32)
    for y in range(rows):
        is_box_row = abs((y + 0.5 - rows / 2) / 2 - dy) <= radii[0]
        for x in range(columns):
            is_in_box = is_box_row and abs((x + 0.5 - columns / 2) / 2 - dx) <= radii[1]
            histograms[0 if is_in_box else 1, bins[y, x]] += 1
    for region in range(2):
        total = f32(0)
        for i in range(BIN_COUNT):
            total += histograms[region, i]
        for i in range(BIN_COUNT):
            histograms[region, i] /= max(total, f32(1))
    return histograms


@jit
def _blend_histograms(
    old: FloatArray, new: FloatArray, initial: FloatArray, rate: float, initial_weight: float
) -> tuple[FloatArray, FloatArray]:
    """Return the updated histograms, and each bin's foreground likelihood."""
    histograms, likelihoods = np.empty((2, BIN_COUNT), f32), np.empty((1, BIN_COUNT), f32)
    for region in range(2):
        for i in range(BIN_COUNT):
            blended = old[region, i] + f32(rate) * (new[region, i] - old[region, i])
            histograms[region, i] = max(blended, f32(1e-20))  # Subnormal numbers are slow.
    for i in range(BIN_COUNT):
        foreground = histograms[0, i] + f32(initial_weight) * (initial[0, i] - histograms[0, i])
        likelihoods[0, i] = foreground / (foreground + histograms[1, i] + f32(1e-4))
    return histograms, likelihoods


def _make_box_filter(size: int, target_size: float, scale: float) -> FloatArray:
    """Return the matrix that averages over the target at each of a response map's `size` shifts.

    Its input has cells of `CELL_SIZE` pixels, `scale` of which span one cell of the map.
    """
    centers, length = scale * (np.arange(size) + size % 2 / 2) - 0.5, scale * target_size
    distances = abs(np.subtract.outer(centers, np.arange(int(size * scale))))
    return (np.clip(length / 2 + 0.5 - distances, 0, 1) / max(length, 1)).astype(f32)


class ColorModel:
    """Scores each shift by the mean foreground likelihood in its box, times `weight`."""

    def __init__(
        self, parameters: ColorParameters, weight: float, window: Window, patch: Image
    ) -> None:
        self._parameters = parameters
        self._scale = scale = window.stride / CELL_SIZE
        self._radii = (
            np.maximum([scale * window.target_rows, scale * window.target_columns], 0.5) / 2
        )
        self._row_filter = f32(weight) * _make_box_filter(window.rows, window.target_rows, scale)
        self._column_filter = _make_box_filter(
            window.columns, window.target_columns, scale
        ).T.copy()
        self._initial = _compute_histograms(get_color_bins(patch), self._radii, 0.0, 0.0)
        self._checkpoint = self._model = self._blend(self._initial, self._initial)
        response = self.compute_response(patch)
        self._initial_response = response.item(window.rows // 2, window.columns // 2) + 1e-9

    def compute_response(self, patch: Image, use_checkpoint: bool = False) -> FloatArray:
        """Return the `(rows, columns)` term that is added to the fused response."""
        _, likelihoods = self._checkpoint if use_checkpoint else self._model
        cells = np.empty((1, self._row_filter.shape[1], len(self._column_filter)), f32)
        compute_cell_means(get_color_bins(patch), likelihoods, cells)
        return self._row_filter.dot(cells[0]).dot(self._column_filter)

    def compute_similarity(self, response: FloatArray, shift: Shift) -> float:
        """Return `response` at a shift, as a fraction of the first frame's, from 0 to 1."""
        rows, columns = response.shape
        row, column = round(rows // 2 + shift[0]) % rows, round(columns // 2 + shift[1]) % columns
        return min((response.item(row, column) + 1e-9) / self._initial_response, 1.0)

    def update_model(self, patch: Image, shift: Shift, is_certain: bool) -> None:
        """Blend in the colors around `shift`. If `is_certain`, the result is the new checkpoint."""
        dy, dx = self._scale * shift[0], self._scale * shift[1]
        histograms = _compute_histograms(get_color_bins(patch), self._radii, dy, dx)
        self._model = self._blend(self._model[0], histograms)
        self._checkpoint = self._model if is_certain else self._checkpoint

    def restore_checkpoint(self) -> None:
        """Discard the updates of the uncertain interval."""
        self._model = self._checkpoint

    def _blend(self, old: FloatArray, new: FloatArray) -> tuple[FloatArray, FloatArray]:
        rate, initial_weight = self._parameters.learning_rate, self._parameters.initial_weight
        return _blend_histograms(old, new, self._initial, rate, initial_weight)
