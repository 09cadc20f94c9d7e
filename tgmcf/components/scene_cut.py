"""Detect cuts to another scene, by normalized cross-correlation (NCC) of thumbnails."""

from typing import NamedTuple

import cv2
import numpy as np

from tgmcf.intermediates import FrameContext
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import Frame, Image

_THUMBNAIL_SIZE, _MAX_SHIFT = 20, 3  # In thumbnail pixels. The shift tolerates camera motion.
# To save time, a cut is tested for only below this peak contrast ratio, and its end only above it.
_TEST_CONTRAST = 0.7
_REFERENCE_INTERVAL = 8  # In frames. Subsampling every frame would be slower.


@parameter_class
class SceneCutParameters:
    """The scene cut detector.

    Attributes:
        frame_ncc: The NCC with a recent frame above which the scene is the same.
        window_ncc: The same for the search window. It is higher, because a window often holds a
            single edge, which another scene matches by chance.
        resume_score: The normalized score at which the target is accepted in another scene.
    """

    frame_ncc: float = bounded(0.6, -1, 1)
    window_ncc: float = bounded(0.85, -1, 1)
    resume_score: float = bounded(2.2, 0, 100)


class SceneState(NamedTuple):
    """The last window of the target's scene, its contrast, and a subsampled frame with its age."""

    patch: Image
    reference: Frame
    reference_age: int = 0
    contrast_ratio: float = 1.0
    is_cut: bool = False


def subsample(image: Frame) -> Frame:
    """Return a subsample of one channel, at a cost that does not depend on the image's size."""
    dy, dx = (max(side // (2 * _THUMBNAIL_SIZE), 1) for side in image.shape[:2])
    return image[::dy, ::dx, min(image.shape[2] - 1, 1)].copy()


def subsample_frame(frame: FrameContext) -> Frame:
    return frame.mapping.clip_pixels(subsample(frame.pixels))


def compute_ncc(reference: Frame, image: Frame) -> float:
    """Return the highest NCC of two subsamples over small shifts; NaN counts as 0."""

    def make_thumbnail(pixels: Frame) -> Frame:
        values = pixels.astype(np.float32)
        values[~np.isfinite(values)] = 0
        values -= cv2.mean(values)[0]
        return cv2.resize(values, [_THUMBNAIL_SIZE] * 2, interpolation=cv2.INTER_AREA)

    template = make_thumbnail(image)[_MAX_SHIFT:-_MAX_SHIFT, _MAX_SHIFT:-_MAX_SHIFT]
    scores = cv2.matchTemplate(make_thumbnail(reference), template, cv2.TM_CCOEFF_NORMED)
    return float(scores.max()) if np.ptp(template) else 0.0


def _is_same_scene(
    frame: FrameContext, patch: Image, scene: SceneState, parameters: SceneCutParameters
) -> bool:
    """An occlusion changes only the window, and a pan only the frame. A cut changes both."""
    current = subsample_frame(frame)
    if compute_ncc(scene.reference, current) > parameters.frame_ncc:
        return True
    windows = subsample(scene.patch), subsample(patch)
    return compute_ncc(*windows) > parameters.window_ncc


def detect_cut(
    frame: FrameContext,
    patch: Image,
    contrast_ratio: float,
    score: float,
    scene: SceneState,
    parameters: SceneCutParameters,
) -> SceneState:
    """Return the state after this frame. A cut lasts until the scene or a high score returns."""
    is_cut, threshold = scene.is_cut, _TEST_CONTRAST
    # A cut lowers the contrast at once. A box that is already lost must not report one.
    has_dropped = contrast_ratio < min(threshold, 0.9 * scene.contrast_ratio)
    if contrast_ratio > threshold if is_cut else has_dropped:
        is_redetected = is_cut and score > parameters.resume_score
        is_cut = not (is_redetected or _is_same_scene(frame, patch, scene, parameters))
    if is_cut:
        return scene._replace(is_cut=True)
    age = (scene.reference_age + 1) % _REFERENCE_INTERVAL
    reference = scene.reference if age else subsample_frame(frame)
    return SceneState(patch, reference, age, contrast_ratio)
