"""A linear filter whose support is the target, regularized toward its parent.

A node's filter f minimizes ‖x ⋆ f − y‖² + μ‖f − parent‖², subject to being zero outside the
target: the objective of STRCF (Li et al., CVPR 2018) with a hard mask. The background in a wide
window then provides real negative samples, and never enters the model.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, PositiveFloat

from tgmcf.filters.fourier import FourierFilter, correlate, fft, inverse_fft, multiply_complex
from tgmcf.jit import jit, jit_nogil
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray, Spectrum
from tgmcf.window import Window, multiply_channels

f32 = np.float32


@parameter_class
class ConstrainedParameters:
    """The constrained filter. It needs `filter=constrained`.

    Attributes:
        mask_scale: The size of the spatial mask, in target sizes. Higher includes more context.
        mask_falloff: The mask's decay toward its border, which is often background. 0 is none.
        decay: The fraction of the parent's filter that a child drops. Higher forgets sooner.
        cosine_exponent: The power of the Hann window. Lower attenuates a moved target less.
        admm_penalties: The penalty in each ADMM iteration that trains the root, per cell.
    """

    mask_scale: float = bounded(1.1, 0.1, 10)
    mask_falloff: float = bounded(0.05, 0, 10)
    decay: float = bounded(0.025, 0, 1)
    cosine_exponent: float = bounded(0.6, 0, 4)
    admm_penalties: tuple[PositiveFloat, ...] = Field(
        (0.03, 0.13, 0.5, 1.0), strict=False, min_length=1
    )


@jit
def solve_proximal_step(
    model: Spectrum, sample: Spectrum, label_fft: Spectrum, weight: float
) -> None:
    """Replace `model` by the f that minimizes ‖sample ⋆ f − label‖² + weight ‖f − model‖².

    Each frequency is a ridge regression with one equation, which has a closed form.
    """
    channels, rows, half_columns = model.shape
    size = rows * half_columns
    f, x = model.reshape(channels, size), sample.reshape(channels, size)
    residuals = np.empty(size, np.complex64)
    power = np.zeros(size, f32)
    for row in range(rows):
        for column in range(half_columns):
            residuals[row * half_columns + column] = label_fft[row, column]
    for channel in range(channels):
        for i in range(size):
            residuals[i] -= multiply_complex(x[channel, i], f[channel, i].conjugate())
            power[i] += x[channel, i].real ** 2 + x[channel, i].imag ** 2
    for i in range(size):
        gain = f32(1) / (power[i] + f32(weight))
        residuals[i] = complex(gain * residuals[i].real, -gain * residuals[i].imag)
    for channel in range(channels):
        for i in range(size):
            f[channel, i] += multiply_complex(x[channel, i], residuals[i])


@jit_nogil
def apply_spatial_mask(model: Spectrum, mask: FloatArray) -> Spectrum:
    """Return the filter with everything outside the mask set to zero."""
    weights = inverse_fft(model, mask.shape[1])
    multiply_channels(weights, mask)
    return fft(weights)


def make_spatial_mask(window: Window, parameters: ConstrainedParameters) -> FloatArray:
    """Return each cell's weight in a filter. The label is centered, so the mask is at index 0."""
    coverages, squared_radii = [], []
    for cells, target in (window.rows, window.target_rows), (window.columns, window.target_columns):
        distances, radius = abs(np.arange(cells) - (cells - 1) / 2), max(target, 2) / 2
        coverages.append(np.clip(radius * parameters.mask_scale + 0.5 - distances, 0, 1))
        squared_radii.append((distances / radius) ** 2)
    falloff = np.exp(-parameters.mask_falloff * np.add.outer(*squared_radii) ** 2)
    return np.fft.fftshift(np.outer(*coverages) * falloff).astype(f32)


class ConstrainedFilter(FourierFilter):
    """A model is the DFT of one filter. `parent_weight` is μ, per cell."""

    def __init__(self, parameters: ConstrainedParameters, parent_weight: float) -> None:
        self._parameters, self._parent_weight = parameters, parent_weight

    def start(self, sample: Spectrum, window: Window) -> Spectrum:
        """Solve by ADMM, since the root has no parent to start from."""
        self.columns, self._label_fft = window.columns, fft(window.label[np.newaxis])[0]
        self._mask = make_spatial_mask(window, self._parameters)
        masked, multipliers = np.zeros_like(sample), np.zeros_like(sample)
        for penalty in self._parameters.admm_penalties:
            unmasked = masked - multipliers / penalty
            solve_proximal_step(unmasked, sample, self._label_fft, penalty * self._mask.size)
            masked = apply_spatial_mask(unmasked + multipliers / penalty, self._mask)
            multipliers += penalty * (unmasked - masked)
        return masked

    def respond(self, models: Sequence[Spectrum], sample: Spectrum) -> FloatArray:
        return correlate(models, sample, self.columns)

    def train(self, parent: Spectrum, samples: Sequence[Spectrum]) -> Spectrum:
        """One iteration suffices, since the parent is close to the solution."""
        model = parent * f32(1 - self._parameters.decay)
        mean = sum(samples[1:], samples[0]) * f32(1 / len(samples))
        solve_proximal_step(model, mean, self._label_fft, self._parent_weight * self._mask.size)
        return apply_spatial_mask(model, self._mask)
