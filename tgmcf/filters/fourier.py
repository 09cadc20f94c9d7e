"""DFTs of stacks of maps, and the operations on spectra that both filters use."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import rocket_fft

from tgmcf.jit import jit, jit_nogil
from tgmcf.types import FloatArray, Spectrum

f32 = np.float32
_BATCH_SIZE = 7
_MAP_AXES = np.array([1, 2])


@jit
def multiply_complex(a: Any, b: Any) -> complex:
    """Multiply complex numbers. `*` also handles infinities, which prevents vectorization."""
    return complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


@jit_nogil
def fft(maps: FloatArray) -> Spectrum:
    """Transform `(count, rows, columns)` float32 maps, as `numpy.fft.rfft2` would."""
    count, rows, columns = maps.shape
    spectra = np.empty((count, rows, columns // 2 + 1), np.complex64)
    rocket_fft.r2c(maps, spectra, _MAP_AXES, True, 1.0, 1)
    return spectra


@jit_nogil
def inverse_fft(spectra: Spectrum, columns: int) -> FloatArray:
    """Invert `fft`."""
    count, rows, _ = spectra.shape
    maps = np.empty((count, rows, columns), f32)
    rocket_fft.c2r(spectra, maps, _MAP_AXES, False, 1.0 / (rows * columns), 1)
    return maps


@jit_nogil
def _correlate(
    models: tuple[Spectrum, ...], count: int, sample: Spectrum, columns: int
) -> FloatArray:
    channels, rows, half_columns = sample.shape
    size = rows * half_columns
    values, sums = sample.reshape(channels, size), np.empty((count, size), np.complex64)
    for node in range(count):
        weights = models[node].reshape(channels, size)
        # Separate real and imaginary sums need no shuffle instructions between channels.
        real, imaginary = np.zeros(size, f32), np.zeros(size, f32)
        for channel in range(channels):
            for i in range(size):
                product = multiply_complex(values[channel, i], weights[channel, i].conjugate())
                real[i] += product.real
                imaginary[i] += product.imag
        for i in range(size):
            sums[node, i] = complex(real[i], imaginary[i])
    return inverse_fft(sums.reshape(count, rows, half_columns), columns)


def correlate(models: Sequence[Spectrum], sample: Spectrum, columns: int) -> FloatArray:
    """Return each model's correlation with a sample at every shift, summed over channels."""
    if len(models) > _BATCH_SIZE:
        batches = models[:_BATCH_SIZE], models[_BATCH_SIZE:]
        return np.vstack([correlate(batch, sample, columns) for batch in batches])
    # numba compiles once per tuple length, so the tuple is padded.
    padded = (*models, *[sample] * (_BATCH_SIZE - len(models)))
    return _correlate(padded, len(models), sample, columns)


@jit
def shift_spectrum(spectrum: Spectrum, columns: int, dy: float, dx: float) -> Spectrum:
    """Shift a sample so that the offset `(dy, dx)`, in cells, moves to its center.

    By the shift theorem that is a change of phase, so the search sample can be trained on.
    """
    channels, rows, half_columns = spectrum.shape
    size = rows * half_columns
    phases = np.empty(size, np.complex64)
    angle = 2 * math.pi * dx / columns
    step = complex(math.cos(angle), math.sin(angle))
    for row in range(rows):
        angle = 2 * math.pi * dy * (row if 2 * row < rows else row - rows) / rows
        phase = complex(math.cos(angle), math.sin(angle))
        for column in range(half_columns):
            phases[row * half_columns + column] = phase
            phase = multiply_complex(phase, step)
    flat = spectrum.reshape(channels, size)
    shifted = np.empty((channels, size), np.complex64)
    for channel in range(channels):
        for i in range(size):
            shifted[channel, i] = multiply_complex(flat[channel, i], phases[i])
    return shifted.reshape(channels, rows, half_columns)


class FourierFilter:
    """A base class for filters whose samples are the DFT of the features."""

    columns: int

    def transform(self, features: FloatArray) -> Spectrum:
        return fft(features)

    def recentre(self, sample: Spectrum, row_offset: float, column_offset: float) -> Spectrum:
        return shift_spectrum(sample, self.columns, row_offset, column_offset)
