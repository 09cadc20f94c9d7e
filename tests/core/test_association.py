"""Scenes with an identical twin, an occluder or a shaking camera, whose ground truth is exact."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import maximum_filter

import tgmcf
from tgmcf.components.association import find_peaks
from tgmcf.components.cues import CueExtractor
from tgmcf.evaluation.metrics import overlap
from tgmcf.synthetic import generate_frames, generate_texture

parametrize_seed = pytest.mark.parametrize("seed", range(3))
DISABLED = {"association": {"enabled": False}}


def draw_scene(paths, seed, wall=None, size=(480, 240)):
    """Each path is a sprite and its (x, y) in each frame. Later sprites and `wall` are in front."""
    background, frames = generate_texture(*size, 10, 3 * seed, (120, 130, 110)), []
    for index in range(len(paths[0][1])):
        frame = cv2.copyMakeBorder(background, 0, 0, 0, 400, cv2.BORDER_CONSTANT)
        for sprite, positions in paths:
            x, y = map(int, positions[index])
            frame[y : y + len(sprite), x : x + sprite.shape[1]] = sprite
        if wall:
            frame[wall] = background[wall] // 2
        frames.append(frame[:, : size[0]].copy())
    return frames


def make_sprite(seed, variant=0):
    return generate_texture(36, 36, 6, 3 * seed + 1 + variant, (70, 100, 180))


def make_path(x, y, speed, frame_count):
    return np.array([(x + speed * index, y) for index in range(frame_count)])


def compute_ious(track, path):
    return overlap(track[:, :4], np.pad(path, ((0, 0), (0, 2)), constant_values=36))


def run_with_and_without_association(run_tracker, frames, path):
    box = *path[0], 36, 36
    return [run_tracker("tgmcf-plus", frames, box, **settings) for settings in ({}, DISABLED)]


@parametrize_seed
def test_peaks_are_the_local_maxima_above_the_threshold(seed):
    response = np.random.default_rng(seed).random((12, 16), np.float32)
    is_peak = (response == maximum_filter(response, 3)) & (response > 0.8 * response.max())
    rows, columns = np.nonzero(is_peak[1:-1, 1:-1])
    expected = np.column_stack([response[rows + 1, columns + 1], rows - 5, columns - 7])
    np.testing.assert_array_equal(find_peaks(response, 0.8, False), expected)


@parametrize_seed
@pytest.mark.parametrize("twin_speed", [0, 3], ids=["static twin", "twin in step"])
def test_twin_does_not_replace_a_hidden_target(run_tracker, twin_speed, seed):
    path, sprite = make_path(20, 60, 3, 75), make_sprite(seed)
    twin_path = make_path(20, 98, 3, 75) if twin_speed else make_path(150, 105, 0, 75)
    frames = draw_scene([(sprite, twin_path), (sprite, path)], seed, np.s_[50:97, 130:195])
    track, unassociated = run_with_and_without_association(run_tracker, frames, path)
    assert compute_ious(track, path)[-5:].min() > 0.7 and not track[-5:, 5].any()
    assert compute_ious(track, twin_path).max() < 0.3
    assert compute_ious(unassociated, twin_path)[-1] > 0.7


@parametrize_seed
def test_hidden_target_follows_the_prediction_with_frozen_size_and_tree(seed):
    boxes = np.array([(40 + 3 * index, 90, 40, 40) for index in range(45)])
    frames = generate_frames(boxes, hidden=range(30, 38), seed=seed)
    tracker, views = tgmcf.create("tgmcf-plus"), []
    tracker.init(frames[0], boxes[0])
    for frame in frames[1:]:
        tracker.update(frame)
        views.append(tracker.inspect())
    before, *hidden = views[28:37]
    assert overlap([view.estimate.box for view in views], boxes[1:]).min() > 0.7
    assert {view.estimate.box[2:] for view in hidden} == {before.estimate.box[2:]}
    assert {view.nodes[-1].id for view in hidden} == {before.nodes[-1].id}


def draw_crossing(seed):
    sprite = make_sprite(seed)
    occluder = cv2.addWeighted(sprite, 0.3, make_sprite(seed, 1), 0.7, 0)
    path, occluder_path = make_path(100, 100, 1, 90), make_path(190, 100, -1, 90)
    return draw_scene([(sprite, path), (occluder, occluder_path)], seed), path


@parametrize_seed
def test_identity_is_kept_when_a_similar_occluder_crosses(run_tracker, seed):
    frames, path = draw_crossing(seed)
    track = run_tracker("tgmcf-plus", frames, (*path[0], 36, 36))
    assert compute_ious(track, path)[-1] > 0.7


@parametrize_seed
def test_target_that_left_the_frame_is_not_found_on_its_twin(run_tracker, seed):
    path, twin_path, sprite = (
        make_path(380, 100, 4, 90),
        make_path(200, 100, 0, 90),
        make_sprite(seed),
    )
    frames = draw_scene([(sprite, twin_path), (sprite, path)], seed)
    track, unassociated = run_with_and_without_association(run_tracker, frames, path)
    assert track[28:, 5].all() and compute_ious(track, twin_path).max() == 0
    assert compute_ious(unassociated, twin_path)[-1] > 0.7


@parametrize_seed
def test_camera_jerk_does_not_move_the_box_to_a_twin(run_tracker, seed):
    """After the jerk, the twin is where the target was."""
    path, twin_path, sprite = (
        make_path(200, 100, 1, 30),
        make_path(158, 100, 1, 30),
        make_sprite(seed),
    )
    frames = draw_scene([(sprite, twin_path), (sprite, path)], seed)
    frames[20:] = [np.roll(frame, 32, axis=1) for frame in frames[20:]]
    path[20:, 0] += 32
    track = run_tracker("tgmcf-plus", frames, (*path[0], 36, 36))
    assert compute_ious(track, path).min() > 0.7


@parametrize_seed
def test_erratic_target_is_not_rejected_by_the_gate(run_tracker, seed):
    path = np.random.default_rng(seed).integers(-14, 15, (50, 2)) + np.array([200, 100])
    frames = draw_scene([(make_sprite(seed), path)], seed)
    track = run_tracker("tgmcf-plus", frames, (*path[0], 36, 36))
    assert compute_ious(track, path).min() > 0.7


@parametrize_seed
def test_box_shrinks_with_a_receding_target_on_a_uniform_background(run_tracker, seed):
    texture, frames = generate_texture(200, 200, 40, seed, (70, 100, 180)), []
    for side in 2 * np.rint(80 * 0.97 ** np.arange(85)).astype(int):
        frames.append(np.full((240, 320, 3), 90, np.uint8))
        region = np.s_[120 - side // 2 : 120 + side // 2, 160 - side // 2 : 160 + side // 2]
        frames[-1][region] = cv2.resize(texture, (side, side), interpolation=cv2.INTER_AREA)
    track = run_tracker("tgmcf-plus", frames, (80, 40, 160, 160))
    assert overlap(track[-1, :4], (154, 114, 12, 12)) > 0.5


@parametrize_seed
def test_partial_lookalike_is_not_taken_for_an_absent_target(run_tracker, seed):
    """It outscores the background, but not a fraction of the target's typical score."""
    sprite, path = make_sprite(seed), make_path(60, 100, 1, 90)
    lookalike = cv2.addWeighted(sprite, 0.4, make_sprite(seed, 1), 0.6, 0)
    lookalike_path = make_path(190, 100, 0, 90)
    path[15:] = lookalike_path[:40] = 600, 100  # Beyond the frame's border.
    frames = draw_scene([(lookalike, lookalike_path), (sprite, path)], seed)
    track, unguarded = (
        run_tracker("tgmcf-plus", frames, (*path[0], 36, 36), redetection=settings)
        for settings in ({}, {"typical_fraction": 0})
    )
    assert compute_ious(track, lookalike_path).max() < 0.3
    assert compute_ious(unguarded, lookalike_path)[-1] > 0.7


@parametrize_seed
def test_twin_beside_the_target_lowers_the_confidence(run_tracker, seed):
    """The control is the same run, with the cue set to 0."""
    sprite, path, twin_path = (
        make_sprite(seed),
        make_path(200, 100, 1, 9),
        make_path(162, 100, 1, 9),
    )
    frames = draw_scene([(sprite, twin_path), (sprite, path)], seed)
    confidences = run_tracker("tgmcf-plus", frames, (*path[0], 36, 36))[2:, 4]
    extract_cues = CueExtractor.extract_cues
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            CueExtractor, "extract_cues", lambda *args: extract_cues(*args) | {"ambiguity": 0}
        )
        assert (confidences < run_tracker("tgmcf-plus", frames, (*path[0], 36, 36))[2:, 4]).all()


@pytest.mark.parametrize("seed", range(2))  # With seed 2, the occluder never captures the box.
def test_identity_check_needs_its_margin(run_tracker, seed):
    frames, path = draw_crossing(seed)
    track = run_tracker(
        "tgmcf-plus", frames, (*path[0], 36, 36), association={"return_margin": 100}
    )
    assert compute_ious(track, path)[-1] < 0.3
