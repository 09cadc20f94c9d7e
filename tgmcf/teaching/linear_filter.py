"""Lesson 1's filter: linear ridge regression on grayscale pixels."""

import cv2
import numpy as np

from tgmcf.filters.kernel import ridge_coefficients
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.synthetic_clips import get_center
from tgmcf.types import FloatArray
from tgmcf.window import make_gaussian_label, make_hann_window

PATCH_SIZE = 64


def extract_gray_patch(clip: Clip, frame: int = 0) -> FloatArray:
    """Return 64×64 intensities from 0 to 1, centered on the target's initial position."""
    side = max(round(1.6 * max(clip.box[2:])), 2)
    gray = cv2.cvtColor(clip.frames[frame], cv2.COLOR_BGR2GRAY)
    center = np.clip(get_center(clip.box), 0, np.subtract(clip.size, 1)).tolist()
    square = cv2.getRectSubPix(gray, (side, side), center)
    return (
        np.asarray(cv2.resize(square, (PATCH_SIZE, PATCH_SIZE), interpolation=cv2.INTER_AREA)) / 255
    )


def normalize_sample(values: FloatArray) -> FloatArray:
    """Return a signal with zero mean and unit norm; a 2-D one is also cosine-windowed."""
    values = values - values.mean()
    if values.ndim == 2:
        values = values * make_hann_window(*values.shape)
    return values / (np.linalg.norm(values) or 1)


def make_label(sample: FloatArray, sigma: float) -> FloatArray:
    """Return a centered Gaussian of the shape of `sample`."""
    rows, columns = np.atleast_2d(sample).shape
    return make_gaussian_label(rows, columns, sigma).reshape(sample.shape)


def train_filter(sample: FloatArray, label: FloatArray, regularization: float) -> FloatArray:
    """Return the w of Eq. 1, from the package's solver with a linear kernel."""
    sample_fft, label_fft = np.fft.fftn(sample), np.fft.fftn(np.fft.ifftshift(label))
    coefficients_fft = ridge_coefficients(sample_fft * sample_fft.conj(), label_fft, regularization)
    return np.fft.ifftn(sample_fft * coefficients_fft.conj()).real


def compute_response(weights: FloatArray, sample: FloatArray) -> FloatArray:
    """Return the score of every cyclic shift of `sample`, with zero shift at the center."""
    return np.fft.fftshift(np.fft.ifftn(np.fft.fftn(weights).conj() * np.fft.fftn(sample)).real)
