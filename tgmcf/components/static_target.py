"""Detect frames in which the pixels in the box do not change.

Each cue has a small bias. On a static image the filters are trained on the biased position, so
the biases would accumulate without bound unless the pose is held.
"""

from typing import NamedTuple

import numpy as np

from tgmcf.intermediates import FrameContext
from tgmcf.jit import jit
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray
from tgmcf.window import Pose

_SAMPLES_PER_SIDE = 12
_MAX_OFFSET = 0.1  # In target sizes. Beyond it, the sampled region no longer stands for the box.
_IDENTICAL_CHANGE = 0.005  # A repeated frame, up to compression error, is static at once.


@parameter_class
class StaticTargetParameters:
    """The static target detector. It needs `hold_still`.

    Attributes:
        noise_threshold: The RMS change, in standard deviations of the pixels, below which a frame
            may be static. Higher tolerates more sensor noise, and holds a slow target longer.
        min_static_frames: Consecutive frames below `noise_threshold` before the pose is held, so
            that slow motion can accumulate.
    """

    noise_threshold: float = bounded(0.12, 0, 1)
    min_static_frames: int = bounded(4, 0, 1000)


class PixelChange(NamedTuple):
    """A frame's sampled pixels, compared with the reference."""

    is_noise: bool
    is_static: bool


@jit
def _compute_relative_change(reference: FloatArray, pixels: FloatArray) -> float:
    """Return the RMS difference, divided by the standard deviation of `pixels`."""
    total = squares = change = 0.0
    for i in range(len(pixels)):
        total += pixels[i]
        squares += pixels[i] ** 2
        change += (pixels[i] - reference[i]) ** 2
    return np.sqrt(change / (squares - total**2 / len(pixels)))


class StaticTargetDetector:
    """Compares a subsample of the box with a reference: its values when they last changed."""

    def __init__(self, parameters: StaticTargetParameters) -> None:
        self._parameters = parameters

    def reset_reference(self, frame: FrameContext, pose: Pose) -> None:
        self._region = self._make_slice(pose.y, pose.height), self._make_slice(pose.x, pose.width)
        self._pose, self._reference = pose, self._sample_pixels(frame)
        self._unchanged_frame_count = self._parameters.min_static_frames

    def measure_change(self, frame: FrameContext) -> PixelChange:
        parameters, pixels = self._parameters, self._sample_pixels(frame)
        change = _compute_relative_change(self._reference, pixels)
        is_noise = change < parameters.noise_threshold
        is_settled = self._unchanged_frame_count >= parameters.min_static_frames
        is_static = is_noise and (is_settled or change < _IDENTICAL_CHANGE)
        return PixelChange(is_noise, is_static)

    def update_reference(self, frame: FrameContext, change: PixelChange, pose: Pose) -> None:
        self._unchanged_frame_count += 1
        if not change.is_noise or self._pose.compute_distance(pose) > _MAX_OFFSET:
            self.reset_reference(frame, pose)
            self._unchanged_frame_count = 0

    def _sample_pixels(self, frame: FrameContext) -> FloatArray:
        pixels = frame.mapping.clip_pixels(frame.pixels[*self._region, :3])
        return pixels.astype(np.float64, order="C").ravel()

    def _make_slice(self, center: float, length: float) -> slice:
        step = int(length / _SAMPLES_PER_SIDE) + 1
        return slice(max(int(center - length / 2), 0), max(int(center + length / 2) + 1, 1), step)
