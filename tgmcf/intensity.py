"""Map 16-bit and floating-point pixels to the 8-bit levels that features are computed from."""

import math
from typing import NamedTuple

import numpy as np

from tgmcf.jit import jit_nogil
from tgmcf.types import Box, Frame, Image

f32 = np.float32
_SAMPLES_PER_SIDE = 64
_MAX_OUTLIER_DISTANCE = 6  # In ranges of the target's values. The target keeps at least 17 levels.


@jit_nogil
def _convert_rows(rows: Frame, gain: float, offset: float, output: Image) -> float:
    """Scale, round, clip and sum in one pass, since reading the pixels dominates the time."""
    total = f32(0)
    for y in range(len(rows)):
        row = np.ascontiguousarray(rows[y])
        for i in range(len(row)):
            level = f32(gain * row[i] + offset + 0.5)
            total += level
            output[y, i] = np.int32(min(max(level, f32(0)), f32(255)))
    return float(total)


class IntensityMapping(NamedTuple):
    """level = gain × pixel + offset. `is_stretched` marks a narrow input range."""

    gain: float = 1.0
    offset: float = 0.0
    is_stretched: bool = False

    def convert_pixels(self, pixels: Frame, output: Image) -> bool:
        """Write the levels to `output`. Return False if a pixel may be NaN or infinite."""
        rows, output_rows = pixels.reshape(len(pixels), -1), output.reshape(len(pixels), -1)
        return math.isfinite(_convert_rows(rows, self.gain, self.offset, output_rows))

    def clip_pixels(self, pixels: Frame) -> Frame:
        """Limit pixels to the mapped range, so that an outlier cannot dominate their variance."""
        if pixels.dtype == np.uint8:
            return pixels
        return np.clip(pixels, -self.offset / self.gain, (255 - self.offset) / self.gain)

    def compensate_drift(self, patch: Image) -> IntensityMapping:
        """Return the mapping that recenters a saturated patch, as a thermal camera needs."""
        levels = np.sort(patch[::4, ::4, 1], axis=None)
        trimmed = len(levels) // 50  # Hot and dead pixels always saturate.
        darkest, brightest = int(levels[trimmed]), int(levels[-1 - trimmed])
        if darkest > 0 and brightest < 255:
            return self
        return self._replace(offset=self.offset + (255 - brightest - darkest) // 2)


def fit_intensity_mapping(frame: Frame, box: Box) -> IntensityMapping:
    """Choose the mapping from a subsample of the first frame and of the target."""
    if frame.dtype == np.uint8:
        return IntensityMapping()
    x, y = max(int(box.x), 0), max(int(box.y), 0)
    target = frame[y : y + int(box.height) + 1, x : x + int(box.width) + 1]
    target_values = np.sort(_subsample(target))
    values = np.concatenate([_subsample(frame), target_values])
    if values.size == 0:
        return IntensityMapping()
    inliers = _reject_outliers(values, target_values, min(frame.shape[2], 3))
    low, high = float(inliers.min()), float(inliers.max())
    for white in (1, 255, 65535):
        levels = values * (255 / white)
        is_8_bit = np.allclose(levels, levels.round(), rtol=0, atol=1e-3) and values.max() <= white
        if low >= 0 and high <= white and (is_8_bit or high - low > white / 2):
            return IntensityMapping(255 / white)
    gain = 224 / (high - low) if high > low else 1.0
    return IntensityMapping(gain, 127.5 - gain * (low + high) / 2, is_stretched=True)


def _subsample(image: Frame) -> Frame:
    row_step, column_step = (side // _SAMPLES_PER_SIDE + 1 for side in image.shape[:2])
    values = image[::row_step, ::column_step, :3].astype(np.float64)
    return values[np.isfinite(values)]


def _reject_outliers(values: Frame, sorted_target: Frame, channel_count: int) -> Frame:
    """Drop hot pixels and hot objects, which would leave the target only a few levels."""
    trimmed = channel_count + len(sorted_target) // 200
    inner = sorted_target[trimmed:-trimmed]
    if inner.size == 0 or inner[0] == inner[-1]:
        return values
    margin = _MAX_OUTLIER_DISTANCE * (inner[-1] - inner[0])
    return values[(inner[0] - margin <= values) & (values <= inner[-1] + margin)]
