"""fHOG and color names, reduced from 42 channels to about a dozen."""

import math

import numpy as np

from tgmcf.features.cache import get_color_bins, get_gray
from tgmcf.features.color import compute_cell_means, compute_color_names
from tgmcf.features.hog import fhog
from tgmcf.jit import jit
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray, Image
from tgmcf.window import CELL_SIZE, make_hann_window

f32 = np.float32


@parameter_class
class ReducedParameters:
    """The reduced features. They need `features=reduced`.

    Attributes:
        color_energy: The energy of the color channels, relative to that of the gradient channels.
        name_sigma: The standard deviation of a color name, in Lab units. Higher is smoother.
        name_chroma: Multiplies the chroma of the names' prototypes, since video is less saturated.
    """

    color_energy: float = bounded(0.5, 0, 100)
    name_sigma: float = bounded(25.0, 10, 1000)
    name_chroma: float = bounded(0.6, 0, 1)


def _make_harmonic_basis(harmonic_count: int) -> FloatArray:
    """Return the weights of nine orientations in their sum and in their lowest harmonics."""
    angles = np.arange(9) * np.pi / 9
    rows = [np.ones(9) / math.sqrt(18)]
    for harmonic in range(1, harmonic_count + 1):
        # An odd harmonic spans the 18 signed orientations; an even one also the 9 unsigned.
        norm = math.sqrt((18 if harmonic % 2 else 27) / 2)
        rows += [np.cos(harmonic * angles) / norm, np.sin(harmonic * angles) / norm]
    return np.array(rows, f32)


_BASIS = _make_harmonic_basis(4)
_GRADIENT_CHANNELS = len(_BASIS)


@jit
def compute_harmonics(hog: FloatArray, extra_channel_count: int) -> FloatArray:
    """Reduce fHOG's 27 orientations to nine channels, followed by uninitialized extra ones.

    `hog` is overwritten, which keeps the data in the CPU cache.
    """
    channels, rows, columns = hog.shape
    cells = rows * columns
    flat = hog.reshape(channels, cells)
    # Opposite orientations add up in an even harmonic, and cancel in an odd one.
    for sector in range(9):
        for i in range(cells):
            signed, opposite = flat[sector, i], flat[sector + 9, i]
            flat[sector, i] = signed + opposite + flat[sector + 18, i]
            flat[sector + 9, i] = signed - opposite
    reduced = np.empty((_GRADIENT_CHANNELS + extra_channel_count, cells), f32)
    for channel in range(_GRADIENT_CHANNELS):
        odd = (channel + 1) // 2 % 2
        for i in range(cells):
            total = f32(0)
            for sector in range(9):
                total += _BASIS[channel, sector] * flat[9 * odd + sector, i]
            reduced[channel, i] = total
    return reduced.reshape(len(reduced), rows, columns)


@jit
def _standardize(features: FloatArray, energy: float) -> None:
    """Give each channel a mean of zero, and the cells a mean sum of squares of `energy`."""
    count, rows, columns = features.shape
    cells = rows * columns
    channels, squares = features.reshape(count, cells), f32(0)
    for channel in range(count):
        total = f32(0)
        for i in range(cells):
            total += channels[channel, i]
        for i in range(cells):
            channels[channel, i] -= total / f32(cells)
            squares += channels[channel, i] * channels[channel, i]
    # The epsilon keeps a uniform window at zero.
    gain = f32(np.sqrt(energy / (squares / cells + 1e-4)))
    for channel in range(count):
        for i in range(cells):
            channels[channel, i] *= gain


class ReducedFeatures:
    """Nine gradient channels, then the principal components of the first patch's color names."""

    stride = CELL_SIZE

    def __init__(self, parameters: ReducedParameters, color_channel_count: int) -> None:
        self._parameters, self._color_channel_count = parameters, color_channel_count
        self._color_table: FloatArray | None = None

    def extract(self, patch: Image) -> FloatArray:
        if self._color_table is None:
            self._color_table = self._fit_color_table(patch)
        hog = fhog(get_gray(patch), energies=False)
        features = compute_harmonics(hog, self._color_channel_count)
        gradients, colors = features[:_GRADIENT_CHANNELS], features[_GRADIENT_CHANNELS:]
        compute_cell_means(get_color_bins(patch), self._color_table, colors)
        _standardize(gradients, 1.0)
        _standardize(colors, self._parameters.color_energy)
        return features

    def _fit_color_table(self, patch: Image) -> FloatArray:
        """Return `(channels, bins)`, by a PCA in which the cells near the center weigh most."""
        bins = get_color_bins(patch)[::2, ::2]
        names = compute_color_names(self._parameters.name_sigma, self._parameters.name_chroma)
        names = names - names[bins.ravel()].mean(axis=0, dtype=float)
        weighted = names[bins.ravel()] * (make_hann_window(*bins.shape) ** 2).reshape(-1, 1)
        _, components = np.linalg.eigh(np.einsum("ni,nj->ij", weighted, weighted))
        principal = components[:, ::-1][:, : self._color_channel_count]
        return np.einsum("ic,bi->cb", principal, names, order="C").astype(f32)
