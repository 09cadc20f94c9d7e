"""Known changes of scale, aspect ratio, angle and velocity, and their absence."""

import cv2
import numpy as np
import pytest

import tgmcf
from tgmcf.components.scale_estimator import ScaleEstimator, ScaleParameters
from tgmcf.evaluation.metrics import overlap
from tgmcf.intensity import IntensityMapping
from tgmcf.patches import extract_patch
from tgmcf.synthetic import generate_frames, generate_texture
from tgmcf.window import Pose, Window

pytestmark = pytest.mark.parametrize("seed", range(3))


def make_centered_boxes(widths, heights):
    return np.column_stack([160 - widths / 2, 120 - heights / 2, widths, heights])


def rotate_image(image, degrees):
    """Rotate clockwise about the image's center."""
    matrix = cv2.getRotationMatrix2D((159.5, 119.5), -degrees, 1)
    return cv2.warpAffine(image, matrix, (320, 240), borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("rate", [1.01, 1.05, 1 / 1.05])
def test_fast_scale_change_is_tracked(run_tracker, rate, seed):
    sides = 70 * rate ** np.arange(-17, 18)
    boxes = make_centered_boxes(sides, sides)
    track = run_tracker("tgmcf-plus", generate_frames(boxes, seed=seed), boxes[0])
    assert overlap(track[:, :4], boxes).min() > 0.6


def test_aspect_ratio_change_is_tracked(run_tracker, seed):
    boxes = make_centered_boxes(40 * 1.015 ** np.arange(45), np.full(45, 50))
    track = run_tracker("tgmcf-plus", generate_frames(boxes, seed=seed), boxes[0])
    np.testing.assert_allclose(track[-1, 2:4], boxes[-1, 2:], rtol=0.2)


@pytest.mark.parametrize("per_frame", [1.5, -3, 4])
def test_rotation_is_estimated_and_the_box_is_axis_aligned(per_frame, seed):
    [image], tracker = (
        generate_frames([(125, 102, 70, 36)], seed=seed),
        tgmcf.create("tgmcf-plus"),
    )
    tracker.init(image, (125, 102, 70, 36))
    for step in range(1, round(90 / abs(per_frame)) + 1):
        estimate = tracker.update(rotate_image(image, step * per_frame))
    assert tracker.inspect().angle == pytest.approx(np.sign(per_frame) * 90, abs=14)
    assert overlap(estimate.box, (142, 85, 36, 70)) > 0.65 and not estimate.lost


def test_rotated_window_cancels_the_image_rotation(seed):
    image, window = generate_texture(320, 240, 20, seed, (120, 120, 120)), Window(16, 20, 4, 5)
    upright = extract_patch(image, IntensityMapping(), window, Pose(160, 120, 40, 24))
    pose = Pose(160, 120, 40, 24, np.radians(35))
    patch = extract_patch(rotate_image(image, 35), IntensityMapping(), window, pose)
    assert abs(patch.astype(int) - upright).mean() < 2


def test_enclosing_box_is_between_those_of_an_ellipse_and_a_rectangle(seed):
    width, height, angle = np.random.default_rng(seed).uniform((5, 5, -7), (90, 90, 7))
    projection = abs(np.array([[np.cos(angle), np.sin(angle)], [np.sin(angle), np.cos(angle)]]))
    estimator = ScaleEstimator(ScaleParameters(), 0, window=None, patch=None, pose=None)
    size = np.array(estimator.compute_enclosing_pose(Pose(0, 0, width, height, angle))[2:4])
    assert (np.linalg.norm(projection * (width, height), axis=1) < size).all()
    assert (size < projection @ (width, height)).all()


@pytest.mark.parametrize("noise_sigma", [0, 2])
def test_pose_is_held_on_a_static_image(run_tracker, noise_sigma, seed):
    [image], rng = (
        generate_frames([(140, 100, 40, 40)], seed=seed),
        np.random.default_rng(seed),
    )
    frames = [
        np.uint8((image + rng.normal(0, noise_sigma, image.shape)).clip(0, 255)) for _ in range(60)
    ]
    track = run_tracker("tgmcf-plus", frames, (133, 104, 40, 40))  # The color peak is off center.
    assert (track[:, :4] == (133, 104, 40, 40)).all() and not track[:, 5].any()


def test_slow_motion_is_not_classified_as_static(run_tracker, seed):
    boxes = np.array([(100 + 0.05 * k, 100, 40, 40) for k in range(160)])
    assert run_tracker("tgmcf-plus", generate_frames(boxes, seed=seed), boxes[0])[
        -1, 0
    ] == pytest.approx(108, abs=2)


def test_momentum_tracks_an_accelerating_target(run_tracker, seed):
    boxes = np.array([(20 + 0.45 * k**2, 40, 20, 20) for k in range(50)])
    frames = generate_frames(boxes, (1200, 100), seed=seed)
    track = run_tracker("tgmcf-plus", frames, boxes[0], recovery=False)
    assert overlap(track[-1, :4], boxes[-1]) > 0.5
