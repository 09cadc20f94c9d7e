"""The Kalman filter against its matrix form, and the camera's motion against known shifts."""

from types import SimpleNamespace

import numpy as np
import pytest

from tgmcf.components.camera_motion import CameraMotionEstimator
from tgmcf.components.motion_model import MotionModel, MotionParameters
from tgmcf.intensity import IntensityMapping
from tgmcf.patches import extract_patch
from tgmcf.synthetic import generate_texture
from tgmcf.window import Pose, Window

pytestmark = pytest.mark.parametrize("seed", range(3))
WINDOW, CENTER = Window(40, 40, 9, 9, cosine_exponents=(0.6, 0)), Pose(160, 120, 36, 36)
FLAT_RESPONSE = np.ones((40, 40))


def test_kalman_filter_equals_its_matrix_form(seed):
    rng, parameters = np.random.default_rng(seed), MotionParameters()
    model, transition = MotionModel(parameters), np.array([[1, 1], [0, 1]])
    state, mean = model.make_initial_state(5 + 7j), np.array([5 + 7j, 0])
    covariance = np.diag([parameters.measurement_noise**2, parameters.initial_error**2])
    for x, y, camera_shift, weight in rng.uniform(0.1, 1, (20, 4)) * (20, 20, 3, 1):
        noise = parameters.process_noise**2 * state.error_variance * np.outer([0.5, 1], [0.5, 1])
        mean = transition @ mean + [camera_shift, 0]
        covariance = transition @ covariance @ transition.T + noise
        gain = covariance[:, 0] / (covariance[0, 0] + parameters.measurement_noise**2 / weight)
        mean = mean + gain * (complex(x, y) - mean[0])
        covariance = covariance - np.outer(gain, covariance[0])
        state = model.predict_state(state, camera_shift)
        state = model.update_state(state, Pose(x, y, 30, 30), weight)
        assert state[:5] == pytest.approx([*mean, *covariance[np.triu_indices(2)]])


def test_gate_width_follows_the_measured_motion(seed):
    model, rng = MotionModel(MotionParameters()), np.random.default_rng(seed)

    def compute_jump_weight(jitter):
        state = model.make_initial_state(0j)
        for index, (dx, dy) in enumerate(rng.normal(0, jitter, (80, 2)), 1):
            state = model.update_state(model.predict_state(state, 0j), Pose(index + dx, dy, 40, 40))
        return model.compute_gate_weight(state, 0.6)

    assert compute_jump_weight(0.5) < 0.51 and compute_jump_weight(12) > 0.95


def estimate_shift(first, second, center=CENTER, response=FLAT_RESPONSE):
    estimator = CameraMotionEstimator(WINDOW)
    before, after = (
        SimpleNamespace(center=pose, patch=extract_patch(image, IntensityMapping(), WINDOW, pose))
        for image, pose in ((first, CENTER), (second, center))
    )
    after.response = response
    return estimator.estimate_shift(after, estimator.make_initial_state(before), CENTER.position)


def test_camera_shift_is_the_background_shift_wherever_the_window_moves(seed):
    rng, image = np.random.default_rng(seed), generate_texture(320, 240, 10, seed, (120,) * 3)
    for dx, dy, window_dx, window_dy in rng.integers(-14, 15, (10, 4)):
        center = CENTER.move_to(CENTER.position + complex(window_dx, window_dy))
        state = estimate_shift(image, np.roll(image, (dy, dx), (0, 1)), center)
        assert abs(state.shift - complex(dx, dy)) < 1.5 and state.match_count == 1


@pytest.mark.parametrize(("peak_column", "expected"), [(25, 20), (20, 0)])
def test_large_camera_shift_needs_a_response_at_the_shifted_target(peak_column, expected, seed):
    image, response = generate_texture(320, 240, 10, seed, (120,) * 3), np.zeros((40, 40))
    response[20, peak_column] = 1
    state = estimate_shift(image, np.roll(image, 20, axis=1), response=response)
    assert abs(state.shift - expected) < 1.5


def test_find_shift_inverts_shift_pose(seed):
    *pose, dy, dx = np.random.default_rng(seed).uniform(1, 20, 7)
    moved = WINDOW.shift_pose(Pose(*pose), dy, dx)
    assert WINDOW.find_shift(Pose(*pose), moved.position) == pytest.approx((dy, dx))


def test_camera_shift_is_zero_without_a_common_background(seed):
    one, other = (generate_texture(320, 240, 10, seed + k, (120,) * 3) for k in (0, 9))
    uniform = np.full_like(one, 90)
    uniform[102:138, 142:178] = one[:36, :36]
    for first, second in (one, other), (uniform, np.roll(uniform, 3, axis=1)):
        assert estimate_shift(first, second)[2:] == (0, 0, 0)
