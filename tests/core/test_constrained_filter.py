import numpy as np
import pytest

from tgmcf import PRESETS, Box
from tgmcf.components.color_model import ColorModel, ColorParameters
from tgmcf.features.color import BIN_COUNT, compute_color_bins, compute_color_names
from tgmcf.filters.constrained import apply_spatial_mask, make_spatial_mask, solve_proximal_step
from tgmcf.filters.fourier import fft, inverse_fft
from tgmcf.window import Window, make_gaussian_label, plan_window


def test_proximal_step_equals_an_explicit_solve():
    x, parent = np.random.default_rng(0).normal(size=(2, 3, 6, 8)).astype(np.float32)
    label, weight = make_gaussian_label(6, 8, 1.0), 20.0
    data = np.array([np.roll(x, (-r, -c), (1, 2)).ravel() for r, c in np.ndindex(6, 8)], float)
    system = data.T @ data + weight * np.eye(x.size)
    expected = np.linalg.solve(system, data.T @ label.ravel() + weight * parent.ravel())

    model = fft(parent)
    solve_proximal_step(model, fft(x), fft(label[None])[0], weight)
    np.testing.assert_allclose(inverse_fft(model, 8).ravel(), expected, atol=1e-4)


def test_masked_filter_is_zero_outside_the_target():
    window = plan_window(Box(0, 0, 40, 40), PRESETS["tgmcf-plus"], 4, constrained_exponent=1)
    weights = np.ones((1, window.rows, window.columns), np.float32)
    masked = inverse_fft(
        apply_spatial_mask(
            fft(weights), make_spatial_mask(window, PRESETS["tgmcf-plus"].constrained)
        ),
        window.columns,
    )[0]
    radius = int(window.target_rows / 2)
    np.testing.assert_allclose(masked[:radius, -radius:], 1, atol=0.1)
    np.testing.assert_allclose(masked[radius + 3 : -radius - 3], 0, atol=1e-5)


def test_basic_colors_get_their_color_names():
    names = compute_color_names(sigma=25, chroma_scale=0.6)

    def get_name_index(bgr):
        return names[compute_color_bins(np.full((2, 2, 3), bgr, np.uint8))[0, 0]].argmax()

    black, white, red, green, blue = (0, 0, 0), (255,) * 3, (0, 0, 200), (0, 150, 0), (170, 80, 30)
    assert [get_name_index(color) for color in (black, white, red, green, blue)] == [0, 2, 3, 4, 5]
    np.testing.assert_allclose(names.sum(axis=1), np.ones(BIN_COUNT), atol=1e-5)


@pytest.mark.parametrize("stride", [2, 4, 8])
def test_color_response_peaks_at_a_known_shift(stride):
    def draw_patch(dy, dx):
        image = np.full((96, 96, 3), (0, 160, 0), np.uint8)
        image[36 + 4 * dy : 60 + 4 * dy, 36 + 4 * dx : 60 + 4 * dx] = (0, 0, 200)
        return image

    window = Window(96 // stride, 96 // stride, 24 / stride, 24 / stride, stride)
    model = ColorModel(ColorParameters(), 0.5, window, draw_patch(0, 0))
    response = model.compute_response(draw_patch(2, -6))
    assert np.unravel_index(response.argmax(), response.shape) == (56 // stride, 24 // stride)
    np.testing.assert_allclose([response.max(), response[0, 0]], [0.5, 0], atol=1e-3)
