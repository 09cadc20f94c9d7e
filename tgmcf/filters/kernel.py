"""Eqs. 1, 2 and 8: kernel ridge regression over cyclic shifts (KCF; Henriques et al., 2015)."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tgmcf.filters.fourier import FourierFilter, correlate, fft, inverse_fft
from tgmcf.jit import jit, jit_nogil
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray, Spectrum
from tgmcf.window import Window

f32 = np.float32


@parameter_class
class KernelSettings:
    """The kernel filter. It needs `filter=kernel`. The defaults are the reference KCF's.

    Attributes:
        kernel_sigma: σ of the Gaussian kernel, in feature units. Higher is closer to linear.
        regularization: λ in Eq. 1. Higher gives a lower, smoother response.
        learning_rate: η in Eq. 8, per frame. Higher adapts and drifts faster.
        blend_coefficients: Whether Eq. 8 also blends α, which is otherwise solved again.
    """

    kernel_sigma: float = bounded(0.5, 0.01, 10)
    regularization: float = bounded(1e-4, 1e-8, 1000)
    learning_rate: float = bounded(0.02, 0, 1)
    blend_coefficients: bool = False


class Model(NamedTuple):
    """A template x with its ‖x‖², and the coefficients α."""

    template_fft: Spectrum
    energy: float
    coefficients_fft: Spectrum


def ridge_coefficients(
    kernel_fft: Spectrum, label_fft: Spectrum, regularization: float
) -> Spectrum:
    """Solve Eq. 1 in its dual form, with one division per frequency.

    Args:
        kernel_fft: The DFT of the template's kernel autocorrelation.
        label_fft: The DFT of the label y, of the same shape.
        regularization: λ.

    Returns:
        The DFT of the dual coefficients α.
    """
    return label_fft * (1 / (np.maximum(kernel_fft.real, 0) + regularization))


def kernel_responses(kernels_fft: Spectrum, coefficients_fft: Spectrum, columns: int) -> FloatArray:
    """Return f(z) = Σᵢ αᵢ k(z, xᵢ) at every shift of z, for each node (Eq. 2).

    The xᵢ are the shifts of one template, so the sum is a convolution of α with the kernel's map,
    which is a product of their DFTs.

    Args:
        kernels_fft: `(nodes, rows, columns // 2 + 1)`, the DFT of each kernel correlation.
        coefficients_fft: The DFT of each node's α, of the same shape.
        columns: The width of a response map, in cells.

    Returns:
        `(nodes, rows, columns)` response maps.

    Examples:
        The definition, and then this function:

        >>> alpha, kernel = f32([1, 2, 0, -1]), f32([5, 3, 1, 2])
        >>> [int(sum(alpha[i] * kernel[shift - i] for i in range(4))) for shift in range(4)]
        [6, 12, 5, -1]
        >>> kernel_responses(fft(kernel.reshape(1, 1, 4)), fft(alpha.reshape(1, 1, 4)), 4).round()
        array([[[ 6., 12.,  5., -1.]]], dtype=float32)
    """
    return inverse_fft(kernels_fft * coefficients_fft, columns)


def blend(parent: Spectrum, samples: Iterable[Spectrum], rate: float) -> Spectrum:
    """Return the parent after model ← (1 − η) model + η sample, for each sample (Eq. 8)."""
    model = parent.copy()
    for sample in samples:
        _add_weighted(model.ravel(), 1 - rate, sample.ravel(), rate)
    return model


@jit
def _add_weighted(model: Spectrum, old_weight: float, sample: Spectrum, new_weight: float) -> None:
    old, new = model.view(f32), sample.view(f32)
    for i in range(len(old)):
        old[i] = f32(old_weight) * old[i] + f32(new_weight) * new[i]


@jit
def compute_energy(spectrum: Spectrum, columns: int) -> float:
    """Return a sample's sum of squares, from its spectrum (Parseval's theorem)."""
    channels, rows, half_columns = spectrum.shape
    values = spectrum.reshape(channels, rows * half_columns).view(f32)
    power = np.zeros(2 * rows * half_columns, f32)
    for channel in range(channels):
        for i in range(len(power)):
            power[i] += values[channel, i] ** 2
    total = 0.0
    for row in range(rows):
        for column in range(half_columns):
            i, has_conjugate = 2 * (row * half_columns + column), 0 < 2 * column < columns
            total += (power[i] + power[i + 1]) * (2 if has_conjugate else 1)
    return total / (rows * columns)


@jit
def gaussian_kernel(
    correlations: FloatArray, energies: FloatArray, elements: int, sigma: float
) -> FloatArray:
    """Return k(z, x) = exp(−‖z − x‖² / (σ² elements)) at every shift, for each template x.

    ‖z − x‖² is `energies` minus twice the correlation.

    Args:
        correlations: `(templates, rows, columns)`, the inner product of z and x at each shift.
        energies: `(templates,)`, ‖z‖² + ‖x‖².
        elements: The number of values in a sample.
        sigma: σ.

    Returns:
        `(templates, rows, columns)` kernel values.
    """
    count, rows, columns = correlations.shape
    flat = correlations.reshape(count, rows * columns)
    kernels = np.empty((count, rows * columns), f32)
    scale = f32(-1 / (16 * sigma * sigma * elements))
    for node in range(count):
        energy = f32(energies[node])
        for i in range(rows * columns):
            # numba's exp is not vectorized. A series for exp(t) − 1, squared four times, is.
            t = max(min((energy - f32(2) * flat[node, i]) * scale, f32(0)), f32(-1))
            e = f32(1 / 24) + t * (f32(1 / 120) + t * f32(1 / 720))
            e = t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * e)))
            for _ in range(4):
                e *= e + f32(2)
            kernels[node, i] = e + f32(1)
    return kernels.reshape(count, rows, columns)


@jit_nogil
def _compute_kernels_fft(
    correlations: FloatArray, energies: FloatArray, sample: Spectrum, sigma: float
) -> Spectrum:
    columns, energy_sums = correlations.shape[2], np.empty(len(energies))
    sample_energy = compute_energy(sample, columns)
    for node in range(len(energy_sums)):
        energy_sums[node] = sample_energy + energies[node]
    elements = sample.shape[0] * sample.shape[1] * columns
    kernels = gaussian_kernel(correlations, energy_sums, elements, sigma)
    # Kernel values lie close to 1. Transformed with the rest, that constant would leave rounding
    # errors which Eq. 1 amplifies into a peak even on a blank frame.
    values = kernels.reshape(kernels.size)
    for i in range(len(values)):
        values[i] -= f32(1)
    kernels_fft = fft(kernels)
    for node in range(len(energy_sums)):
        kernels_fft[node, 0, 0] += sample.shape[1] * columns
    return kernels_fft


class KernelFilter(FourierFilter):
    """The paper's filter."""

    def __init__(self, settings: KernelSettings) -> None:
        self._settings = settings
        self._models: Sequence[Model] = ()

    def start(self, sample: Spectrum, window: Window) -> Model:
        self.columns, self._label_fft = window.columns, fft(window.label[np.newaxis])[0]
        return self._solve_model(sample)

    def respond(self, models: Sequence[Model], sample: Spectrum) -> FloatArray:
        if models is not self._models:  # The tree changes only every few frames.
            templates, energies, coefficients = zip(*models, strict=True)
            self._models, self._batch = models, (templates, np.array(energies))
            self._coefficients_fft = np.array(coefficients)
        kernels_fft = self.compute_kernels_fft(*self._batch, sample)
        return kernel_responses(kernels_fft, self._coefficients_fft, self.columns)

    def train(self, parent: Model, samples: Sequence[Spectrum]) -> Model:
        rate = self._settings.learning_rate
        template = blend(parent.template_fft, samples, rate)
        if not self._settings.blend_coefficients:
            return self._solve_model(template)
        solved = (self._solve_model(sample).coefficients_fft for sample in samples)
        coefficients = blend(parent.coefficients_fft, solved, rate)
        return Model(template, compute_energy(template, self.columns), coefficients)

    def compute_kernels_fft(
        self, templates: Sequence[Spectrum], energies: FloatArray, sample: Spectrum
    ) -> Spectrum:
        """Return the DFT of the kernel between a sample and all shifts of each template."""
        correlations = correlate(templates, sample, self.columns)
        return _compute_kernels_fft(correlations, energies, sample, self._settings.kernel_sigma)

    def _solve_model(self, template: Spectrum) -> Model:
        energy = compute_energy(template, self.columns)
        [kernel_fft] = self.compute_kernels_fft([template], np.array([energy]), template)
        regularization = self._settings.regularization
        coefficients_fft = ridge_coefficients(kernel_fft, self._label_fft, regularization)
        return Model(template, energy, coefficients_fft)
