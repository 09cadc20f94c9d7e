import cv2
import numpy as np
import pytest

from tgmcf.features.hog import convert_to_gray, fhog
from tgmcf.features.reduced import compute_harmonics


def compute_reference_fhog(gray):
    """fHOG as Felzenszwalb and Dollár describe it, without optimization."""
    dy, dx = np.gradient(gray / 255)
    # A vertical gradient lies between two bins, and takes the later one.
    bins = np.floor(np.arctan2(dy, dx) / (np.pi / 9) + 0.5 + 1e-9).astype(int) % 18

    def make_vote_weights(pixels):
        centers = (np.arange(pixels) + 0.5) / 4 - 0.5
        weights = np.maximum(0, 1 - abs(centers - np.arange(pixels // 4)[:, None]))
        weights[[0, -1]] *= 8 / 7
        return weights / 4

    row_weights, column_weights = map(make_vote_weights, gray.shape)
    signed = np.array(
        [row_weights @ (np.hypot(dx, dy) * (bins == b)) @ column_weights.T for b in range(18)]
    )
    unsigned = signed[:9] + signed[9:]
    energy = (unsigned**2).sum(axis=0)
    blocks = energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:]
    inverse = np.pad(1 / np.sqrt(blocks + 1e-4 / (4 * 4**4)), 1, mode="edge")
    norms = np.array([inverse[1:, 1:], inverse[:-1, 1:], inverse[1:, :-1], inverse[:-1, :-1]])
    clipped = np.minimum(np.concatenate([signed, unsigned])[:, None] * norms, 0.2)
    return np.concatenate([0.5 * clipped.sum(axis=1), 0.2357 * clipped[:18].sum(axis=0)])


@pytest.mark.parametrize("shape", [(8, 8), (16, 44), (52, 20), (96, 96)])
@pytest.mark.parametrize("levels", [2, 5, 256])
def test_fhog_equals_the_reference_implementation(shape, levels):
    gray = np.random.default_rng(levels).integers(0, levels, shape, np.uint8)
    np.testing.assert_allclose(fhog(gray), compute_reference_fhog(gray), atol=2e-4)


def test_steepest_gradients_do_not_overflow_the_counters():
    y, x = np.mgrid[:32, :32]
    gray = (255 * ((x + y) // 2 % 2)).astype(np.uint8)
    np.testing.assert_allclose(fhog(gray), compute_reference_fhog(gray), atol=2e-4)


def test_uniform_patch_has_zero_features():
    assert not fhog(np.full((16, 16), 90, np.uint8)).any()


def test_gray_conversion_matches_opencv_and_preserves_gray():
    color = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    np.testing.assert_allclose(
        convert_to_gray(color), cv2.cvtColor(color, cv2.COLOR_BGR2GRAY), atol=1
    )
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    np.testing.assert_array_equal(convert_to_gray(np.dstack([ramp] * 3)), ramp)


@pytest.mark.parametrize("shape", [(8, 8), (24, 288), (160, 160)])
def test_harmonics_are_projections_onto_a_fourier_basis(shape):
    gray = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    angles, signed = np.radians(20 * np.arange(27)), np.arange(27) < 18
    harmonics = [
        sinusoid(k * angles) * (signed | (k % 2 == 0))
        for k in (1, 2, 3, 4)
        for sinusoid in (np.cos, np.sin)
    ]
    basis = [
        np.full(27, 18**-0.5),
        *(sinusoid / np.linalg.norm(sinusoid) for sinusoid in harmonics),
    ]
    orientations = fhog(gray, energies=False)
    np.testing.assert_array_equal(orientations, fhog(gray, energies=True)[:27])
    expected = np.tensordot(basis, orientations, 1)
    np.testing.assert_allclose(compute_harmonics(orientations, 2)[:-2], expected, atol=1e-5)
