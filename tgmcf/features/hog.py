"""Histograms of oriented gradients (fHOG; Felzenszwalb et al., IEEE TPAMI 2010), as in KCF."""

import math

import numpy as np

from tgmcf.jit import jit, jit_inline, jit_nogil
from tgmcf.types import FloatArray, Image
from tgmcf.window import CELL_SIZE

CHANNEL_COUNT = 31
_BIN_COUNT = 18
f32, i32, u64 = np.float32, np.int32, np.uint64

_TAN_10, _TAN_30, _TAN_50, _TAN_70 = (f32(math.tan(math.radians(a))) for a in (10, 30, 50, 70))
_FIXED_POINT = f32(4096)
# Undoes the fixed point, the bilinear weights in 64ths, the doubled differences and the
# 255 levels, and divides by a cell's area.
_VOTE_SCALE = 1 / (4096 * 64 * 2 * 255 * CELL_SIZE**2)
_CLIP = f32(0.2)
_EPSILON = f32(1e-4 / (4 * CELL_SIZE**4))


@jit
def convert_to_gray(patch: Image) -> Image:
    """Return the luma of a BGR image."""
    height, width, _ = patch.shape
    values = patch.reshape(patch.size)
    gray = np.empty(height * width, np.uint8)
    for i in range(len(gray)):
        total = 1868 * values[3 * i] + 9617 * values[3 * i + 1] + 4899 * values[3 * i + 2]
        gray[i] = i32(total + 8192) >> 14
    return gray.reshape(height, width)


@jit_inline
def _compute_histograms(gray: Image) -> FloatArray:
    """Return `(18, rows, columns)`: each pixel's gradient votes in the four nearest cells.

    Voting cannot be vectorized, so it is halved instead. Votes are integers, and one 64-bit
    counter holds those for two adjacent cells: the left cell's in its low half.
    """
    height, width = gray.shape
    rows, columns = height // CELL_SIZE, width // CELL_SIZE
    stride = columns + 1
    histograms = np.empty((_BIN_COUNT, rows, columns), f32)
    upper, lower = np.zeros(_BIN_COUNT * stride, u64), np.zeros(_BIN_COUNT * stride, u64)
    padded_row = np.empty(width + 2, f32)
    counters, votes = np.empty(width, np.uint32), np.empty(width, np.uint32)
    # Two rows beyond the image let the last cells finish like the others.
    for y in range(height + 2):
        if y < height:
            above, below = max(y - 1, 0), min(y + 1, height - 1)
            y_scale = f32(2 / (below - above))
            for x in range(width):
                padded_row[x + 1] = gray[y, x]
            # Extrapolating makes the central difference one-sided at the edges.
            padded_row[0] = padded_row[1] + padded_row[1] - padded_row[2]
            padded_row[width + 1] = padded_row[width] + padded_row[width] - padded_row[width - 1]
            for x in range(width):
                dx = padded_row[x + 2] - padded_row[x]
                dy = (f32(gray[below, x]) - f32(gray[above, x])) * y_scale
                # Comparisons find the nearest 20° far faster than atan2.
                abs_dx, abs_dy = abs(dx), abs(dy)
                sector = f32(abs_dy > abs_dx * _TAN_10) + f32(abs_dy > abs_dx * _TAN_30)
                sector += f32(abs_dy > abs_dx * _TAN_50) + f32(abs_dy > abs_dx * _TAN_70)
                sector = f32(9) - sector if dx - f32(1e-4) * dy < f32(0) else sector
                sector = f32(_BIN_COUNT) - sector if dy * sector < f32(0) else sector
                counters[x] = i32(sector * f32(stride)) + (i32(x + 2) >> 2)
                votes[x] = i32(np.sqrt(dx * dx + dy * dy) * _FIXED_POINT + f32(0.5))
            to_lower = u64((y + 2) % CELL_SIZE * 2 + 1)
            for phase in range(CELL_SIZE):
                to_right = (phase + 2) % CELL_SIZE * 2 + 1
                pair = u64((to_right << 32) + 8 - to_right)
                upper_pair, lower_pair = pair * (u64(8) - to_lower), pair * to_lower
                for column in range(columns):
                    pixel = u64(column * CELL_SIZE + phase)
                    counter, vote = counters[pixel], votes[pixel]
                    upper[counter] += vote * upper_pair
                    lower[counter] += vote * lower_pair
        if y % CELL_SIZE == 1:
            row = y // CELL_SIZE - 1
            if row >= 0:
                halves = upper.view(i32)
                # Edge cells get 7/8 of the votes of the others.
                scale = f32(_VOTE_SCALE * (8 / 7 if row == 0 or row == rows - 1 else 1))
                for orientation in range(_BIN_COUNT):
                    for column in range(columns):
                        half = u64(2 * (orientation * stride + column) + 1)
                        total = f32(halves[half]) + f32(halves[half + u64(1)])
                        histograms[orientation, row, column] = total * scale
                    histograms[orientation, row, 0] *= f32(8 / 7)
                    histograms[orientation, row, columns - 1] *= f32(8 / 7)
            for i in range(len(upper)):
                upper[i], lower[i] = lower[i], 0
    return histograms


@jit_inline
def _compute_block_norms(histograms: FloatArray) -> FloatArray:
    """Return `(4, cells)`: the inverse gradient norm of each 2×2 block that holds a cell."""
    _, rows, columns = histograms.shape
    cells = rows * columns
    flat = histograms.reshape(_BIN_COUNT, cells)
    energy = np.zeros(cells, f32)
    for sector in range(9):
        for i in range(cells):
            unsigned = flat[sector, i] + flat[sector + 9, i]
            energy[i] += unsigned * unsigned
    grid = energy.reshape(rows, columns)
    blocks = np.empty((rows + 1, columns + 1), f32)
    for row in range(rows + 1):
        top = min(max(row - 1, 0), rows - 2)
        for i in range(columns - 1):
            total = grid[top, i] + grid[top, i + 1] + grid[top + 1, i] + grid[top + 1, i + 1]
            blocks[row, i + 1] = f32(1) / np.sqrt(total + _EPSILON)
        blocks[row, 0], blocks[row, columns] = blocks[row, 1], blocks[row, columns - 1]
    inverse_norms = np.empty((4, rows, columns), f32)
    for row in range(rows):
        for i in range(columns):
            inverse_norms[0, row, i] = blocks[row + 1, i + 1]
            inverse_norms[1, row, i] = blocks[row, i + 1]
            inverse_norms[2, row, i] = blocks[row + 1, i]
            inverse_norms[3, row, i] = blocks[row, i]
    return inverse_norms.reshape(4, cells)


@jit_nogil
def fhog(gray: Image, energies: bool = True) -> FloatArray:
    """Return `(31, rows, columns)`: 18 signed and 9 unsigned orientations, and 4 `energies`.

    The sides of `gray` are multiples of `CELL_SIZE`, and at least two cells long.
    """
    histograms = _compute_histograms(gray)
    norms = _compute_block_norms(histograms)
    _, rows, columns = histograms.shape
    cells = rows * columns
    flat = histograms.reshape(_BIN_COUNT, cells)
    features = np.empty((CHANNEL_COUNT if energies else 27, cells), f32)
    for channel in range(27):
        signed = channel < _BIN_COUNT
        sector = channel if signed else channel - _BIN_COUNT
        opposite, folded = (sector, f32(0)) if signed else (sector + 9, f32(1))
        for i in range(cells):
            vote, total = flat[u64(sector), i] + folded * flat[u64(opposite), i], f32(0)
            for block in range(4):
                total += min(vote * norms[block, i], _CLIP)
            features[channel, i] = f32(0.5) * total
    for block in range(len(features) - 27):
        for i in range(cells):
            total = f32(0)
            for sector in range(_BIN_COUNT):
                total += min(flat[sector, i] * norms[block, i], _CLIP)
            features[27 + block, i] = f32(0.2357) * total
    return features.reshape(len(features), rows, columns)


class HogFeatures:
    """fHOG of the gray image, as in KCF."""

    stride = CELL_SIZE

    def extract(self, patch: Image) -> FloatArray:
        return fhog(convert_to_gray(patch), energies=True)
