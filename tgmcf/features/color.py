"""Color quantized to 4096 bins, and color names (van de Weijer et al., IEEE TIP 2009)."""

import functools

import cv2
import numpy as np

from tgmcf.jit import jit
from tgmcf.types import BinIndices, FloatArray, Image

f32, i32 = np.float32, np.int32

_BITS = 4
BIN_COUNT = 1 << 3 * _BITS

# Prototypes of the eleven basic color terms, as RGB.
_NAMED_COLORS = {
    "black": (0, 0, 0),
    "gray": (128, 128, 128),
    "white": (255, 255, 255),
    "red": (200, 30, 30),
    "green": (40, 150, 50),
    "blue": (40, 70, 190),
    "yellow": (235, 220, 50),
    "orange": (240, 140, 30),
    "brown": (125, 80, 45),
    "pink": (240, 150, 180),
    "purple": (120, 50, 150),
}


@functools.lru_cache
def compute_color_names(sigma: float, chroma_scale: float) -> FloatArray:
    """Return `(BIN_COUNT, 11)`: the probability of each name in each bin, by distance in Lab."""
    levels = (np.arange(1 << _BITS, dtype=f32) + 0.5) / (1 << _BITS)
    bins = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1).reshape(-1, 1, 3)
    rgb = np.array([list(_NAMED_COLORS.values())], f32) / 255
    prototypes = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(f32)
    prototypes[..., 1:] *= f32(chroma_scale)
    offsets = cv2.cvtColor(bins, cv2.COLOR_BGR2Lab) - prototypes
    similarities = np.exp(-(offsets**2).sum(axis=2) / (2 * sigma**2))
    return similarities / similarities.sum(axis=1, keepdims=True)


@jit
def compute_color_bins(patch: Image) -> BinIndices:
    """Return the bin of each 2×2 block of a BGR image, so four per cell."""
    height, width, _ = patch.shape
    rows = patch.reshape(height, 3 * width)
    bins = np.empty((height // 2, width // 2), np.uint16)
    sums = np.empty(3 * width, np.uint16)
    for y in range(height // 2):
        for i in range(3 * width):
            sums[i] = rows[2 * y, i] + rows[2 * y + 1, i]
        for x in range(width // 2):
            blue = i32(sums[6 * x] + sums[6 * x + 3]) >> (10 - _BITS)
            green = i32(sums[6 * x + 1] + sums[6 * x + 4]) >> (10 - _BITS)
            red = i32(sums[6 * x + 2] + sums[6 * x + 5]) >> (10 - _BITS)
            bins[y, x] = (blue << 2 * _BITS) | (green << _BITS) | red
    return bins


@jit
def compute_cell_means(bins: BinIndices, table: FloatArray, output: FloatArray) -> None:
    """Fill each channel of `output` with every cell's mean value in that row of `table`."""
    channels, rows, columns = output.shape
    for channel in range(channels):
        for y in range(rows):
            for x in range(columns):
                upper = table[channel, bins[2 * y, 2 * x]] + table[channel, bins[2 * y, 2 * x + 1]]
                lower = table[channel, bins[2 * y + 1, 2 * x]]
                lower += table[channel, bins[2 * y + 1, 2 * x + 1]]
                output[channel, y, x] = f32(0.25) * (upper + lower)
