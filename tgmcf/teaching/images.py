"""Render features as BGR images, and encode images for the browser."""

from functools import cache

import cv2
import numpy as np

from tgmcf.types import FloatArray, Image

_GLYPH_SIZE = 9


def render_histograms(orientations: FloatArray) -> Image:
    """Render `(rows, columns, 9)` histograms as lines perpendicular to each bin's gradient."""
    rows, columns, _ = orientations.shape
    # Squaring emphasizes the dominant orientation.
    cells = (orientations.astype(np.float32) ** 2).reshape(-1, 9) @ _make_glyphs()
    tiles = cells.reshape(rows, columns, _GLYPH_SIZE, _GLYPH_SIZE).swapaxes(1, 2)
    levels = np.sqrt(tiles.reshape(rows * _GLYPH_SIZE, -1) / (cells.max() or 1))
    return np.asarray(cv2.cvtColor(cv2.convertScaleAbs(levels, alpha=420), cv2.COLOR_GRAY2BGR))


def render_hog(features: FloatArray) -> Image:
    """Render the nine unsigned orientations of `(rows, columns, 31)` fHOG features."""
    return render_histograms(features[..., 18:27])


def encode_image(image: Image) -> bytes:
    """Return a lossless PNG of a small image, such as a response map, or a JPEG of a large one."""
    if image.size < 7000:
        return cv2.imencode(".png", image)[1].tobytes()
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


@cache
def _make_glyphs() -> FloatArray:
    dy, dx = np.mgrid[:_GLYPH_SIZE, :_GLYPH_SIZE].reshape(2, 1, -1) - _GLYPH_SIZE // 2
    gradient = np.radians(20 * np.arange(9))[:, np.newaxis]
    distance = abs(dx * np.cos(gradient) + dy * np.sin(gradient))
    return ((1 - distance).clip(0) ** 2 * (np.hypot(dy, dx) < _GLYPH_SIZE / 2)).astype(np.float32)
