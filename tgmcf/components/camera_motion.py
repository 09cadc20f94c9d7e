"""Estimate the background's translation between two search windows, by phase correlation."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from tgmcf.features.cache import get_gray
from tgmcf.filters.fourier import fft, inverse_fft, multiply_complex
from tgmcf.fusion import find_nearest_cell, locate_peak
from tgmcf.intermediates import Localization
from tgmcf.jit import jit
from tgmcf.types import FloatArray, Image, Spectrum
from tgmcf.window import Pose, Window, make_gaussian_label

# Unrelated backgrounds give about 0.15, and those of consecutive frames about 0.75.
_MIN_CORRELATION = 0.25
_MIN_RESPONSE = 0.4  # As a fraction of the maximum: the response that confirms a large shift.
_MARGIN_CELLS = 2.5  # Around the target, whose own outline must not count as background.


class CameraState(NamedTuple):
    """A window's center and its background's DFT.

    Attributes:
        shift: The background's motion since the previous frame, dx + i dy in pixels.
        offset: The sum of all shifts.
        match_count: The consecutive frames in which the shift could be measured.
    """

    center: Pose
    background_fft: Spectrum
    shift: complex = 0j
    offset: complex = 0j
    match_count: int = 0


@jit
def _transform_background(cells: Image, weights: FloatArray) -> Spectrum:
    """Return the DFT of the weighted Laplacian, in which uniform regions do not correlate."""
    rows, columns = weights.shape
    background = np.zeros((1, rows, columns), np.float32)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            neighbors = float(cells[y - 1, x]) + cells[y + 1, x] + cells[y, x - 1] + cells[y, x + 1]
            background[0, y, x] = weights[y, x] * (neighbors - 4.0 * cells[y, x])
    return fft(background)


@jit
def correlate_phases(
    previous: Spectrum, current: Spectrum, label_fft: Spectrum, columns: int
) -> FloatArray:
    """Return the label, shifted by the translation between two images and scaled by their match."""
    products = np.empty(current.shape, np.complex64)
    for y in range(current.shape[1]):
        for x in range(current.shape[2]):
            product = multiply_complex(current[0, y, x], previous[0, y, x].conjugate())
            gain = label_fft[0, y, x].real / (np.sqrt(product.real**2 + product.imag**2) + 1e-3)
            products[0, y, x] = complex(gain * product.real, gain * product.imag)
    return inverse_fft(products, columns)[0]


class CameraMotionEstimator:
    """Uses the window around the target, so it follows the background at the target's depth."""

    def __init__(self, window: Window) -> None:
        self._window = window
        rows, columns = window.rows, window.columns
        is_target = np.outer(
            abs(np.arange(rows) - (rows - 1) / 2) < window.target_rows / 2 + _MARGIN_CELLS,
            abs(np.arange(columns) - (columns - 1) / 2) < window.target_columns / 2 + _MARGIN_CELLS,
        )
        self._weights = window.cosine_windows[0] * ~is_target
        self._label_fft = fft(make_gaussian_label(rows, columns, 0.8)[np.newaxis])

    def make_initial_state(self, localization: Localization) -> CameraState:
        size = self._window.columns, self._window.rows
        cells: Any = cv2.resize(get_gray(localization.patch), size, interpolation=cv2.INTER_AREA)
        return CameraState(localization.center, _transform_background(cells, self._weights))

    def estimate_shift(
        self, localization: Localization, previous: CameraState, predicted: complex
    ) -> CameraState:
        """Return the new state. Its shift is 0 if the backgrounds do not match.

        `predicted` is the target's position if the camera has not moved.
        """
        center, background_fft, *_ = self.make_initial_state(localization)
        spectra = previous.background_fft, background_fft, self._label_fft
        correlation = correlate_phases(*spectra, self._window.columns)
        moved = self._window.shift_pose(center, *locate_peak(correlation, True))
        shift = moved.position - previous.center.position
        is_match = correlation.max() > _MIN_CORRELATION
        if is_match and abs(shift) > center.size / 2:
            # Repeated structure also matches at a large shift, but does not move the target there.
            window, response = self._window, localization.response
            target_shift = window.find_shift(center, predicted + shift)
            cell = find_nearest_cell(window.rows, window.columns, *target_shift)
            is_match = response[cell] > _MIN_RESPONSE * response.max()
        if not is_match:
            return CameraState(center, background_fft, 0j, previous.offset)
        offset, match_count = previous.offset + shift, previous.match_count + 1
        return CameraState(center, background_fft, shift, offset, match_count)
