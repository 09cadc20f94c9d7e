import numpy as np
import pytest

from tgmcf.fusion import frame_scores, fuse, locate_peak, node_weights, response_peaks

MAPS = np.array([[[0.1, 0.9], [0.5, 0.3]], [[0.2, -0.4], [0.0, 0.1]]], np.float32)


@pytest.mark.parametrize(
    ("top", "expected"), [(1, [0.9, 0.2]), (2, [0.7, 0.15]), (9, [0.45, -0.025])]
)
def test_eq4_averages_the_highest_values(top, expected):
    np.testing.assert_allclose(frame_scores(MAPS, response_peaks(MAPS), top), expected, atol=1e-7)


def test_eqs_9_to_11_by_hand():
    peaks = response_peaks(MAPS)
    np.testing.assert_allclose(peaks, [0.9, 0.2], atol=1e-7)
    weights = node_weights(peaks, np.array([0.6, 0.8]))
    np.testing.assert_allclose(weights, [0.75, 0.25], atol=1e-7)
    np.testing.assert_allclose(fuse(MAPS, weights), [[0.125, 0.575], [0.375, 0.25]], atol=1e-7)


@pytest.mark.parametrize(("peaks", "expected"), [([-0.1, 0.3], [0, 1]), ([0.0, -1.0], [0.5, 0.5])])
def test_eq10_handles_non_positive_peaks(peaks, expected):
    np.testing.assert_allclose(node_weights(np.array(peaks), np.ones(2)), expected, atol=1e-12)


def test_eq12_finds_known_peaks_within_a_twentieth_of_a_cell():
    rows, columns = np.ogrid[-10:10, -12:12]
    for dy, dx in np.random.default_rng(0).uniform(-7, 7, (30, 2)):
        bump = np.exp(-((rows - dy) ** 2 + (columns - dx) ** 2) / 3).astype(np.float32)
        np.testing.assert_allclose(locate_peak(bump, True), (dy, dx), atol=0.05)
        assert locate_peak(bump, False) == (round(dy), round(dx))


def test_flat_response_gives_zero_shift():
    assert locate_peak(np.zeros((8, 8), np.float32), True) == (0, 0)
