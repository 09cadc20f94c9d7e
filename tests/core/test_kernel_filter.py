import numpy as np
import pytest

from tgmcf.filters import fourier, kernel
from tgmcf.window import Window, make_gaussian_label

SIGMA, REGULARIZATION = 0.5, 1e-2
SETTINGS = kernel.KernelSettings(kernel_sigma=SIGMA, regularization=REGULARIZATION)
SHAPES = [(3, 6, 8), (2, 5, 7), (1, 4, 9)]


def make_sample(shape, seed):
    return np.random.default_rng(seed).uniform(0, 0.6, shape).astype(np.float32)


def make_window(shape):
    return Window(*shape[1:], 2, 2, label_sigma=0.5)


def make_circulant_matrix(x):
    """One row for each cyclic shift of x."""
    return np.array([np.roll(x, shift, (1, 2)).ravel() for shift in np.ndindex(x.shape[1:])], float)


def compute_gram_matrix(a, b):
    return np.exp(-((a[:, None] - b) ** 2).mean(axis=2) / SIGMA**2)


@pytest.mark.parametrize("shape", SHAPES)
def test_kernel_correlation_equals_explicit_shifts(shape):
    templates = np.array([make_sample(shape, seed) for seed in range(3)])
    z, columns = make_sample(shape, 9), shape[2]
    kernel_filter = kernel.KernelFilter(SETTINGS)
    spectra, energies, _ = zip(
        *(kernel_filter.start(fourier.fft(x), make_window(shape)) for x in templates), strict=True
    )
    actual = kernel_filter.compute_kernels_fft(spectra, np.array(energies), fourier.fft(z))
    expected = [
        compute_gram_matrix(make_circulant_matrix(x), z.reshape(1, -1)).reshape(shape[1:])
        for x in templates
    ]
    np.testing.assert_allclose(fourier.inverse_fft(actual, columns), expected, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_training_and_detection_equal_an_explicit_ridge_solve(shape):
    x, z, (_, rows, columns) = make_sample(shape, 0), make_sample(shape, 1), shape
    label = make_gaussian_label(rows, columns, 1.0)
    system = compute_gram_matrix(
        make_circulant_matrix(x), make_circulant_matrix(x)
    ) + REGULARIZATION * np.eye(rows * columns)
    alpha = np.linalg.solve(system, label.ravel())

    kernel_filter = kernel.KernelFilter(SETTINGS)
    model = kernel_filter.start(fourier.fft(x), make_window(shape))
    actual = model.coefficients_fft
    np.testing.assert_allclose(np.fft.irfft2(actual, (rows, columns)).ravel(), alpha, atol=1e-3)

    # The response at a shift is f of the sample shifted back by that shift.
    moved = [np.roll(z, (-r, -c), (1, 2)).ravel() for r, c in np.ndindex(rows, columns)]
    sources = [np.roll(x, (-r, -c), (1, 2)).ravel() for r, c in np.ndindex(rows, columns)]
    response = kernel_filter.respond([model], fourier.fft(z))
    expected = compute_gram_matrix(np.array(moved), np.array(sources)) @ alpha
    np.testing.assert_allclose(response.ravel(), expected, atol=1e-3)


def test_exp_series_is_accurate_over_its_range():
    distances = np.geomspace(1e-5, 1e3, 400).astype(np.float32).reshape(1, 20, 20)
    actual = kernel.gaussian_kernel(-distances / 2, np.zeros(1), 1, 1.0)
    np.testing.assert_allclose(actual, np.exp(-distances), atol=3e-7)


@pytest.mark.parametrize("shape", SHAPES)
def test_spectrum_shift_equals_a_cyclic_shift(shape):
    x = make_sample(shape, 0)
    moved = fourier.inverse_fft(
        fourier.shift_spectrum(fourier.fft(x), shape[2], 2.0, -1.0), shape[2]
    )
    np.testing.assert_allclose(moved, np.roll(x, (-2, 1), (1, 2)), atol=1e-5)


def test_spectrum_shift_moves_a_gaussian_by_a_fraction_of_a_cell():
    def make_gaussian(y, x):
        rows, columns = np.ogrid[:24, :32]
        return np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 8).astype(np.float32)[None]

    moved = fourier.shift_spectrum(fourier.fft(make_gaussian(12.4, 15.3)), 32, 0.4, -0.7)
    np.testing.assert_allclose(fourier.inverse_fft(moved, 32), make_gaussian(12, 16), atol=1e-4)


@pytest.mark.parametrize("rate", [0, 0.02, 0.5, 1])
def test_eq8_weights_samples_geometrically(rate):
    parent, *samples = np.random.default_rng(0).normal(size=(5, 2, 4, 6)).astype("f4").view("c8")
    before = parent.copy()
    weights = rate * (1 - rate) ** np.arange(3, -1, -1)
    expected = (1 - rate) ** 4 * parent + np.tensordot(weights, samples, 1)
    np.testing.assert_allclose(kernel.blend(parent, samples, rate), expected, atol=1e-5)
    np.testing.assert_array_equal(parent, before)
