"""Scale, aspect ratio and rotation by 1-D correlation filters (DSST; Danelljan et al., BMVC 2014).

The target is resampled to a stack of tiles that differ by one step in scale, aspect ratio or angle.
A change of the target shifts the stack, and a filter measures that shift like a translation.
"""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import rocket_fft

from tgmcf.components.failure_detection import TrackingState
from tgmcf.features.cache import get_gray
from tgmcf.features.hog import fhog
from tgmcf.features.reduced import compute_harmonics
from tgmcf.filters.fourier import multiply_complex
from tgmcf.intermediates import FrameContext, Localization
from tgmcf.jit import jit
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray, Image, Shift, Spectrum
from tgmcf.window import CELL_SIZE, Pose, Window, compute_grid_stretch

f32 = np.float32
_TILE_AXIS = np.array([0])
_TILE_COUNT, _TILE_CELLS = 12, 6  # The stack's length, and a tile's side in fHOG cells.
_REGULARIZATION = 0.01  # λ. It only keeps a uniform sample from dividing by zero.
_MIN_ANGLE = 0.05  # In radians. A smaller angle is set to zero, which is resampled faster.
MIN_SIDE = 6.0
"""The smallest side in pixels to which a box shrinks."""


@parameter_class
class ScaleParameters:
    """The scale estimator. It needs a `size` other than "fixed".

    Attributes:
        scale_step: The natural logarithm of the ratio of adjacent tiles' sides. Higher follows
            faster change, less precisely.
        angle_step: The same for the rotation, in radians.
        label_sigma: Standard deviation of the Gaussian label, in steps. Higher is smoother.
        learning_rate: Weight of a sample in the running filter. Higher adapts and drifts faster.
        initial_weight: Weight of the first frame's filter, relative to the running one. Higher
            resists drift.
        gain: Multiplies a measured shift, which the cosine window biases toward zero.
        angle_margin: The factor by which a rotation's response must exceed that of none. Higher
            mistakes less articulated motion for rotation.
        decay: The fraction by which the aspect ratio and the angle return to the first frame's,
            per measurement.
        speed_priority: How much a filter's priority grows per step and frame of recent change.
        min_extrapolation_speed: The change, in steps per frame, above which it is extrapolated
            between measurements.
        corner_exponent: The shape that the output box encloses: 1 is the rotated rectangle, and 2
            its inscribed ellipse.
    """

    scale_step: float = bounded(0.06, 0.001, 0.3)
    angle_step: float = bounded(0.16, 0.001, 0.5)
    label_sigma: float = bounded(1.1, 0.1, 10)
    learning_rate: float = bounded(0.018, 0, 1)
    initial_weight: float = bounded(0.5, 0, 100)
    gain: float = bounded(1.35, 0, 3)
    angle_margin: float = bounded(1.1, 1, 10)
    decay: float = bounded(0.03, 0, 1)
    speed_priority: float = bounded(6.0, 0, 100)
    min_extrapolation_speed: float = bounded(0.4, 0, 100)
    corner_exponent: float = bounded(1.3, 1, 2)


@jit
def _transform_tiles(features: FloatArray, cosine_window: FloatArray) -> Spectrum:
    """Return `(frequencies, features)`: the DFT across tiles that lie side by side."""
    rows = features.reshape(features.shape[0] * features.shape[1], features.shape[2])
    tile_count, tile_width = len(cosine_window), features.shape[2] // len(cosine_window)
    tiles = np.empty((tile_count, tile_width * len(rows)), f32)
    for column in range(features.shape[2]):
        tile, start = column // tile_width, np.uint64(column % tile_width * len(rows))
        for row in range(len(rows)):
            tiles[tile, start + np.uint64(row)] = rows[row, column] * cosine_window[tile]
    sample_fft = np.empty((tile_count // 2 + 1, tiles.shape[1]), np.complex64)
    rocket_fft.r2c(tiles, sample_fft, _TILE_AXIS, True, 1.0, 1)
    return sample_fft


@jit
def _compute_inner_product(template: Spectrum, sample: Spectrum) -> complex:
    real, imaginary = f32(0), f32(0)
    for i in range(len(sample)):
        product = multiply_complex(template[i].conjugate(), sample[i])
        real += product.real
        imaginary += product.imag
    return complex(real, imaginary)


@jit
def _measure_and_update(
    templates_fft: Spectrum,
    powers: FloatArray,
    sample_fft: Spectrum,
    inverse_dft: Spectrum,
    shifts: FloatArray,
    constants: FloatArray,
    rate: float,
) -> float:
    """Return the sample's shift in steps, and blend it, unshifted, into the running filter."""
    initial_weight, margin, gain = constants
    response = np.zeros(len(shifts))
    for k in range(len(sample_fft)):
        response_fft = 0j
        for index in range(2):
            weight = (initial_weight if index else 1) / (powers[index, k] + _REGULARIZATION)
            response_fft += _compute_inner_product(templates_fft[index, k], sample_fft[k]) * weight
        for i in range(len(shifts)):
            response[i] += multiply_complex(response_fft, inverse_dft[k, i]).real
    best = center = len(shifts) // 2
    for i in range(len(shifts)):
        best = i if response[i] > response[best] else best
    steps = gain * shifts[best] if response[best] > margin * response[center] else 0.0
    for k in range(len(sample_fft)):
        template, sample = templates_fft[0, k], sample_fft[k]
        powers[0, k] += rate * (_compute_inner_product(sample, sample).real - powers[0, k])
        phase = 2 * math.pi * k / _TILE_COUNT * steps
        factor = np.complex64(complex(rate * math.cos(phase), rate * math.sin(phase)))
        for i in range(len(sample)):
            added = multiply_complex(factor, sample[i])
            template[i] += added - multiply_complex(np.complex64(rate), template[i])
    return steps


def _change_scale(pose: Pose, change: float) -> Pose:
    x, y, width, height, angle = pose
    return Pose(x, y, width * math.exp(change), height * math.exp(change), angle)


def _change_aspect(pose: Pose, change: float) -> Pose:
    x, y, width, height, angle = pose
    return Pose(x, y, width * math.exp(change), height / math.exp(change), angle)


def _change_angle(pose: Pose, change: float) -> Pose:
    return Pose(*pose[:4], pose.angle + change)


def clamp_size(frame: FrameContext, pose: Pose, initial: Pose) -> Pose:
    """Keep the sides between `MIN_SIDE` and the frame's, unless the initial ones are beyond."""
    (x, y, width, height, angle), (bottom, right, _) = pose, frame.pixels.shape
    width = min(max(width, min(initial.width, MIN_SIDE)), max(initial.width, right))
    height = min(max(height, min(initial.height, MIN_SIDE)), max(initial.height, bottom))
    return Pose(x, y, width, height, angle)


class CorrelationFilter1D:
    """A filter over tiles that differ by one step of `apply_change` from each to the next."""

    def __init__(
        self,
        parameters: ScaleParameters,
        apply_change: Callable[[Pose, float], Pose],
        window: Window,
        patch: Image,
        pose: Pose,
    ) -> None:
        self._parameters, self.apply_change, self._stride = parameters, apply_change, window.stride
        is_angle, count = apply_change is _change_angle, _TILE_COUNT
        self._step = parameters.angle_step if is_angle else parameters.scale_step
        margin = parameters.angle_margin if is_angle else 1.0
        self._constants = np.array([parameters.initial_weight, margin, parameters.gain])
        self._speed, self._extrapolated_steps, self._age = 0.0, 0.0, 1

        self._cosine_window = np.hanning(count + 2)[1:-1].astype(f32)
        frequencies = 2 * np.pi * np.fft.rfftfreq(count)
        self._shifts = np.linspace(-count / 3, count / 3, 10 * count + 1)
        label_fft = np.exp(-((frequencies[:, np.newaxis] * parameters.label_sigma) ** 2) / 2)
        self._inverse_dft = np.exp(1j * np.outer(frequencies, self._shifts)) * label_fft
        self._inverse_dft[1 : (count + 1) // 2] *= 2  # For the conjugate frequencies.

        stretch = compute_grid_stretch(window.target_columns, window.target_rows)
        sides = (CELL_SIZE * round(_TILE_CELLS * f) for f in (stretch, 1 / stretch))
        xs, ys = ((np.arange(side) + 0.5) / side - 0.5 for side in sides)
        tiles = (apply_change(pose, self._step * (k - (count - 1) / 2)) for k in range(count))
        grids = [
            np.add.outer(1j * ys * t.height, xs * t.width) * np.exp(1j * t.angle) for t in tiles
        ]
        points, (cell_width, cell_height) = np.hstack(grids), window.get_cell_size(pose)
        self._xs = f32(window.stride * (window.columns / 2 + points.real / cell_width) - 0.5)
        self._ys = f32(window.stride * (window.rows / 2 + points.imag / cell_height) - 0.5)
        # The running filter, and the first frame's.
        self._templates_fft = np.array([self._extract_sample(patch, (0.0, 0.0))] * 2)
        self._powers = (abs(self._templates_fft) ** 2).sum(axis=-1, dtype=float)

    def compute_priority(self) -> float:
        """Return a priority that grows with the frames since the last measurement."""
        base = 2 if self.apply_change is _change_scale else 1  # The scale changes most.
        return self._age * (base + self._parameters.speed_priority * abs(self._speed))

    def extrapolate_pose(self, pose: Pose) -> Pose:
        """Return the pose after a frame in which this filter is not evaluated."""
        self._age += 1
        if abs(self._speed) < self._parameters.min_extrapolation_speed:
            return pose
        self._extrapolated_steps += self._speed
        return self.apply_change(pose, self._step * self._speed)

    def measure_change(self, localization: Localization, learning_rate: float) -> float:
        """Return the change relative to the localization's pose, and train on the sample."""
        sample_fft = self._extract_sample(localization.patch, localization.shift)
        model, tables = (self._templates_fft, self._powers), (self._inverse_dft, self._shifts)
        steps = _measure_and_update(*model, sample_fft, *tables, self._constants, learning_rate)
        self._speed = (self._speed + (self._extrapolated_steps + steps) / self._age) / 2
        self._extrapolated_steps, self._age = 0.0, 1
        return self._step * steps

    def _extract_sample(self, patch: Image, shift: Shift) -> Spectrum:
        xs, ys = self._xs + self._stride * shift[1], self._ys + self._stride * shift[0]
        # For a map of more than one row, OpenCV starts threads that keep a second core busy.
        maps = xs.reshape(1, -1), ys.reshape(1, -1)
        tiles: Any = cv2.remap(get_gray(patch), *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        features = compute_harmonics(fhog(tiles.reshape(xs.shape), energies=False), 0)
        return _transform_tiles(features, self._cosine_window)


class ScaleEstimator:
    """Estimates the first `axis_count` of scale, aspect ratio and angle, one per frame."""

    def __init__(
        self,
        parameters: ScaleParameters,
        axis_count: int,
        window: Window,
        patch: Image,
        pose: Pose,
    ) -> None:
        self._parameters, self._initial_pose = parameters, pose
        changes = (_change_scale, _change_aspect, _change_angle)[:axis_count]
        self._filters = [CorrelationFilter1D(parameters, f, window, patch, pose) for f in changes]

    def estimate_pose(
        self, frame: FrameContext, localization: Localization, state: TrackingState
    ) -> Pose:
        """Return the localized pose with its new size and angle. Uncertain frames do not train."""
        parameters, initial, pose = self._parameters, self._initial_pose, localization.pose
        selected = max(self._filters, key=CorrelationFilter1D.compute_priority)
        for other in self._filters:
            pose = pose if other is selected else other.extrapolate_pose(pose)
        rate = 0.0 if state.uncertain_frame_count else parameters.learning_rate
        pose = selected.apply_change(pose, selected.measure_change(localization, rate))
        if selected.apply_change is _change_aspect:
            drift = math.log(pose.width / pose.height * initial.height / initial.width) / 2
            pose = _change_aspect(pose, -parameters.decay * drift)
        elif selected.apply_change is _change_angle and pose.angle:
            angle = pose.angle - parameters.decay * math.sin(pose.angle)
            pose = Pose(*pose[:4], angle if abs(angle) > _MIN_ANGLE else 0.0)
        return clamp_size(frame, pose, initial)

    def compute_enclosing_pose(self, pose: Pose) -> Pose:
        """Return the unrotated pose that encloses a rotated target with rounded corners."""
        if not pose.angle:
            return pose
        power = self._parameters.corner_exponent
        cos, sin = abs(math.cos(pose.angle)) ** power, abs(math.sin(pose.angle)) ** power
        width, height = pose.width**power, pose.height**power
        sides = width * cos + height * sin, width * sin + height * cos
        return Pose(pose.x, pose.y, sides[0] ** (1 / power), sides[1] ** (1 / power))
