"""Run NanoTrack v3, Honglin Chu's pretrained Siamese network, on one target.

It follows SiamBAN's anchor-free head (Chen et al., CVPR 2020) and SiamFC's crops (Bertinetto et
al., ECCV Workshops 2016).
"""

from typing import NamedTuple

import cv2
import numpy as np

from tgmcf.intermediates import FrameContext
from tgmcf.models import SEARCH_SIZE, TEMPLATE_SIZE, get_sessions
from tgmcf.patches import extract_patch
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray
from tgmcf.window import Pose, Window

# The head predicts a box at each of 15 × 15 points, 16 pixels of the search crop apart.
_POINTS = 16.0 * (np.indices((15, 15)).reshape(2, -1)[::-1] - 7)
CENTER_INDEX = 112
COSINE_WINDOW = np.outer(np.hanning(15), np.hanning(15)).ravel()


@parameter_class
class NanoTrackParameters:
    """The Siamese network. It needs `matcher`.

    Attributes:
        scale_penalty: The exponent k of the penalty on changes of scale and aspect ratio. Higher
            prefers the current size.
        update_weight: The fraction of the template that may come from later frames. Higher adapts
            more, and drifts more.
        learning_rate: Weight of a new appearance in that fraction, per template update.
    """

    scale_penalty: float = bounded(0.138, 0, 10)
    update_weight: float = bounded(0.2, 0, 1)
    learning_rate: float = bounded(0.3, 0, 1)


class Candidates(NamedTuple):
    """The network's 225 boxes.

    Attributes:
        centers: `(2, 225)` x and y, in frame pixels.
        sizes: `(2, 225)` width and height, in frame pixels.
        scores: `(225,)` foreground probabilities.
        penalized_scores: `scores` times the penalty on a change of scale or aspect ratio.
        appearance: The features at the center of the search crop, in the template's shape.
        similarities: `(225,)` cosines of the features in each box with the first frame's.
    """

    centers: FloatArray
    sizes: FloatArray
    scores: FloatArray
    penalized_scores: FloatArray
    appearance: FloatArray
    similarities: FloatArray


def compute_context_side(width: FloatArray | float, height: FloatArray | float) -> FloatArray:
    """Return the side of the square template crop around a target."""
    margin = (width + height) / 2
    return np.sqrt((width + margin) * (height + margin))


def compute_similarities(template: FloatArray, features: FloatArray) -> FloatArray:
    """Return the cosine of the template's central 4 × 2 cells with those at each of the 225 points.

    The two columns are pooled and the rows are not, since that tells upright objects apart best.
    """
    descriptor = template[:, 2:6, 3:5].sum(axis=2)
    pooled = (features[:, :, :-1] + features[:, :, 1:])[:, [0, *range(16), 15]]
    products, energies = np.tensordot(descriptor, pooled, (0, 0)), np.square(pooled).sum(axis=0)
    product = sum(products[row, row : row + 15] for row in range(4))
    energy = sum(energies[row : row + 15] for row in range(4))
    return (product / np.sqrt(energy * np.square(descriptor).sum() + 1e-9)).ravel()


class NanoTrack:
    """One target's template. The weights are shared, so an instance is small and picklable."""

    def __init__(self, parameters: NanoTrackParameters, frame: FrameContext, pose: Pose) -> None:
        self._parameters = parameters
        dy, dx = (side // 32 + 1 for side in frame.pixels.shape[:2])
        pixels = np.nan_to_num(frame.pixels[::dy, ::dx], posinf=0, neginf=0)
        height, width, _ = pixels.shape
        region = Window(32, 32, 32, 32, stride=1), Pose(width / 2, height / 2, width, height)
        mean_color = extract_patch(pixels, frame.mapping, *region).mean(axis=(0, 1))
        self._mean_color = mean_color.astype(np.float32)[:, None, None]
        crop = self._extract_crop(frame, pose, TEMPLATE_SIZE)
        [self._initial_template] = get_sessions().template.run(None, {"input": crop})
        self._template = self._initial_template

    def __setstate__(self, state: dict[str, object]) -> None:
        get_sessions()  # During tracking, a missing model file would be taken for NaN pixels.
        vars(self).update(state)

    def run_inference(self, frame: FrameContext, pose: Pose) -> Candidates:
        """Return the candidates in the search crop around `pose`."""
        sessions, side = get_sessions(), compute_context_side(pose.width, pose.height)
        crop = self._extract_crop(frame, pose, SEARCH_SIZE)
        [features] = sessions.search.run(None, {"input": crop})
        logits, distances = sessions.head.run(None, {"input1": self._template, "input2": features})
        background, foreground = logits.reshape(2, -1)
        scores = (1 + np.tanh((foreground - background) / 2)) / 2
        before, after = distances.reshape(2, 2, -1) * (side / TEMPLATE_SIZE)
        points = np.array([[pose.x], [pose.y]]) + _POINTS * side / TEMPLATE_SIZE
        centers, sizes = points + (after - before) / 2, before + after
        ratios = compute_context_side(*sizes) / side, sizes[0] / sizes[1] * pose.height / pose.width
        change = np.expm1(abs(np.log(ratios)).sum(axis=0))
        penalized_scores = scores * np.exp(-self._parameters.scale_penalty * change)
        appearance = features[:, :, 4:12, 4:12]
        similarities = compute_similarities(self._initial_template[0], features[0])
        return Candidates(centers, sizes, scores, penalized_scores, appearance, similarities)

    def update_template(self, appearance: FloatArray) -> None:
        parameters, initial = self._parameters, self._initial_template
        blended = initial + parameters.update_weight * (appearance - initial)
        self._template = self._template + parameters.learning_rate * (blended - self._template)

    def _extract_crop(self, frame: FrameContext, pose: Pose, size: int) -> FloatArray:
        """Return `(1, 3, size, size)` pixels, padded with the first frame's mean color."""
        side = float(compute_context_side(pose.width, pose.height))
        window = Window(size, size, TEMPLATE_SIZE, TEMPLATE_SIZE, stride=1)
        patch = extract_patch(frame.pixels, frame.mapping, window, Pose(pose.x, pose.y, side, side))
        offsets = (np.arange(size) - size // 2) * side / TEMPLATE_SIZE
        height, width, _ = frame.pixels.shape
        top, bottom = offsets.searchsorted((-pose.y, height - pose.y))
        left, right = offsets.searchsorted((-pose.x, width - pose.x))
        planes = np.array(cv2.split(patch), np.float32)
        planes[:, :top] = planes[:, bottom:] = self._mean_color
        planes[:, :, :left] = planes[:, :, right:] = self._mean_color
        return planes[np.newaxis]
