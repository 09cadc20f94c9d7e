"""A constant-velocity Kalman filter whose process noise follows its own prediction error.

The target's velocity is relative to the background, so a shaking camera does not widen the gate.
Positions are x + iy in pixels. Variances are in squared target sizes, and equal for both axes.
"""

import math
from typing import Any, NamedTuple

from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray
from tgmcf.window import Pose, Window, make_gaussian_label


@parameter_class
class MotionParameters:
    """The Kalman filter. It needs `recovery`, or `momentum` above 0. Lengths are in target sizes.

    Attributes:
        measurement_noise: The standard deviation of a measured position. Higher smooths more.
        process_noise: That of the acceleration, as a fraction of the RMS prediction error. Lower
            averages the velocity over more frames.
        initial_error: The prediction error that is assumed before the first measurement.
        error_rate: Weight of a frame in the error's moving average. Higher adapts the gate sooner.
        gate_width: The gate's standard deviation, in predicted errors. Higher admits more motion.
        gate_floor: The weight of a candidate far outside the gate. Lower rejects more jumps.
    """

    measurement_noise: float = bounded(0.05, 0.001, 10)
    process_noise: float = bounded(0.17, 0.001, 10)
    initial_error: float = bounded(0.1, 0.001, 10)
    error_rate: float = bounded(0.05, 0, 1)
    gate_width: float = bounded(3.2, 0.1, 1000)
    gate_floor: float = bounded(0.42, 0.01, 1)


class MotionState(NamedTuple):
    """One object's Kalman state.

    Attributes:
        error_variance: The moving average of the squared prediction error.
        measurement_count: The sum of the measurements' weights.
    """

    position: complex
    velocity: complex
    position_variance: float
    covariance: float
    velocity_variance: float
    error_variance: float
    measurement_count: float

    @property
    def deviation(self) -> float:
        """The expected distance of the next measurement from `position`, in target sizes."""
        return math.sqrt(self.error_variance + self.position_variance)


class MotionModel(NamedTuple):
    """The filter's equations, for the target and for distractors. No method changes any state."""

    parameters: MotionParameters

    def make_initial_state(self, position: complex) -> MotionState:
        noise, error = self.parameters.measurement_noise**2, self.parameters.initial_error**2
        return MotionState(position, 0j, noise, 0.0, error, error, 0.0)

    def predict_state(self, state: MotionState, camera_shift: complex) -> MotionState:
        position, velocity, position_variance, covariance, velocity_variance, error, count = state
        noise = self.parameters.process_noise**2 * error
        return MotionState(
            position + velocity + camera_shift,
            velocity,
            position_variance + 2 * covariance + velocity_variance + noise / 4,
            covariance + velocity_variance + noise / 2,
            velocity_variance + noise,
            error,
            count,
        )

    def update_state(self, state: MotionState, pose: Pose, weight: float = 1.0) -> MotionState:
        """Correct a prediction by a measurement, whose noise variance is divided by `weight`."""
        position, velocity, position_variance, covariance, velocity_variance, error, count = state
        parameters, innovation = self.parameters, pose.position - position
        precision = weight / (weight * position_variance + parameters.measurement_noise**2)
        position_gain, velocity_gain = precision * position_variance, precision * covariance
        # One jump is limited to a target size, so that it does not open the gate for long.
        squared_error = min(abs(innovation) / pose.size, 1) ** 2
        rate = weight * max(parameters.error_rate, 1 / (count + weight + 1))
        return MotionState(
            position + position_gain * innovation,
            velocity + velocity_gain * innovation,
            (1 - position_gain) * position_variance,
            (1 - position_gain) * covariance,
            velocity_variance - velocity_gain * covariance,
            error + rate * (squared_error - error),
            count + weight,
        )

    def compute_gate_sigma(self, state: MotionState) -> float:
        """Return the gate's standard deviation, in target sizes."""
        return self.parameters.gate_width * state.deviation

    def compute_gate_weight(self, state: MotionState, distance: Any) -> Any:
        """Return the weight of candidates at a distance from the prediction, in target sizes."""
        floor, sigma = self.parameters.gate_floor, self.compute_gate_sigma(state)
        return floor + (1 - floor) * math.e ** (-0.5 * (distance / sigma) ** 2)


def make_motion_prior(window: Window, strength: float) -> FloatArray:
    """Return the `(rows, columns)` weights exp(−strength × d²), for a shift of d target sizes."""
    sigma = math.sqrt(window.target_rows * window.target_columns / (2 * strength))
    return make_gaussian_label(window.rows, window.columns, sigma)
