"""Failure detection and re-detection."""

from types import SimpleNamespace

import numpy as np
import pytest

import tgmcf
from tgmcf.components.confidence import AVERAGE_RATES, ConfidenceModel, ConfidenceWeights
from tgmcf.components.failure_detection import FailureDetector, FailureParameters
from tgmcf.components.scene_cut import (
    SceneCutParameters,
    SceneState,
    compute_ncc,
    detect_cut,
    subsample,
)
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.evaluation.metrics import overlap
from tgmcf.fusion import compute_reliability_score
from tgmcf.intensity import IntensityMapping
from tgmcf.intermediates import FrameContext
from tgmcf.io.sources import open_source
from tgmcf.synthetic import generate_frames, generate_texture
from tgmcf.window import Pose

parametrize_seed = pytest.mark.parametrize("seed", range(3))
LINEAR_PATH = np.array([(100 + i, 90, 40, 40) for i in range(30)], float)


def generate_other_scene(count, seed):
    """Return a pan over a texture with the target's colors and blob size."""
    panorama = generate_texture(320 + count, 240, 14, 50 + seed, (70, 100, 180))
    return [panorama[:, k : k + 320] for k in range(count)]


@parametrize_seed
def test_reliability_score_is_the_highest_minimum_at_the_shift(seed):
    rng = np.random.default_rng(seed)
    responses, reliabilities = rng.random((5, 8, 10), np.float32), rng.random(5, np.float32)
    assert compute_reliability_score(responses, reliabilities, -2.8, 1.3) == max(
        map(min, responses[:, 1, 6], reliabilities, strict=False)
    )


@parametrize_seed
def test_confidence_is_a_logistic_function_of_the_cues_and_their_averages(seed):
    rng = np.random.default_rng(seed)
    weights, cues = rng.normal(size=(2, 3)), rng.normal(size=(120, 2))
    model = ConfidenceModel(ConfidenceWeights(0.3, dict(zip("ab", weights, strict=True))), 0.6)
    *_, estimate = (
        model.make_estimate(None, {"b": b, "a": a, "cut": False, "contrast": 1}) for a, b in cues
    )
    log_odds = 0.3
    for rate, column in zip(AVERAGE_RATES, weights.T, strict=True):
        # An average is the plain mean until it has 1 / rate frames.
        count = round(1 / rate)
        decays = (1 - rate) ** np.arange(120 - count, -1, -1)
        log_odds += column @ (
            decays[0] * cues[:count].mean(axis=0) + rate * decays[1:] @ cues[count:]
        )
    assert estimate.confidence == pytest.approx(1 / (1 + np.exp(-log_odds)))
    assert estimate.lost == (estimate.confidence < 0.6)


def test_threshold_changes_only_the_flags(name, run_tracker):
    frames = generate_frames(LINEAR_PATH, hidden=range(15, 22))
    low, high = (run_tracker(name, frames, LINEAR_PATH[0], lost_below=x) for x in (0, 1))
    assert (low[:, :5] == high[:, :5]).all() and not low[:, 5].any() and high[15:22, 5].all()


@parametrize_seed
def test_target_stays_lost_after_a_cut(name, run_tracker, seed):
    track = run_tracker(
        name,
        generate_frames(LINEAR_PATH, seed=seed) + generate_other_scene(100, seed),
        LINEAR_PATH[0],
    )
    assert not track[:30, 5].any()
    assert track[32:, 5].all()


@parametrize_seed
def test_target_is_redetected_when_its_scene_returns(run_tracker, seed):
    frames = generate_frames(LINEAR_PATH, seed=seed)
    track = run_tracker(
        "tgmcf-plus", frames + generate_other_scene(250, seed) + frames[::-1], LINEAR_PATH[0]
    )
    assert overlap(track[-8:, :4], LINEAR_PATH[7::-1]).min() > 0.7
    assert not track[-8:, 5].any()


@pytest.mark.parametrize("speed", [1, 3, 8])
@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_exited_target_is_lost_and_redetected_at_the_opposite_edge(run_tracker, direction, speed):
    edge = 180 if direction[0] else 140
    exit_distances, return_distances = (
        np.arange(edge - 70, edge, speed),
        np.linspace(-edge, 60 - edge, 20),
    )
    distances = [
        *exit_distances,
        *[edge + 5] * 40,
        *return_distances,
        *(return_distances[-1] + np.arange(60) / 2),
    ]
    boxes = np.array([(140 + direction[0] * d, 100 + direction[1] * d, 40, 40) for d in distances])
    track = run_tracker("tgmcf-plus", generate_frames(boxes, seed=speed), boxes[0])
    assert track[len(exit_distances) + 3 : len(exit_distances) + 40, 5].all()
    assert overlap(track[-1, :4], boxes[-1]) > 0.6 and not track[-1, 5]


@pytest.mark.parametrize("level", [0, 128])
@pytest.mark.parametrize("gap", [1, 6, 9, 40])
def test_pose_is_held_during_uniform_frames(run_tracker, gap, level):
    frames = generate_frames(LINEAR_PATH)
    frames[15:15] = [np.full_like(frames[0], level)] * gap
    track = run_tracker("tgmcf-plus", frames, LINEAR_PATH[0])
    assert track[15 : 15 + gap, 5].all() and not track[18 + gap :, 5].any()
    assert (track[15 : 15 + gap, :4] == track[14, :4]).all()
    assert overlap(track[15 + gap :, :4], LINEAR_PATH[15:]).min() > 0.8


@parametrize_seed
@pytest.mark.parametrize("jump", [(0, 0), (100, 0), (-100, 0), (0, 100), (-71, -71), (87, 50)])
def test_occluded_target_is_redetected_and_the_tree_rolled_back(jump, seed):
    boxes = np.array([(110 + min(i, 30), 90, 40, 40) for i in range(70)], float)
    boxes[50:, :2] += jump
    frames, tracker = (
        generate_frames(boxes, hidden=range(30, 50), seed=seed),
        tgmcf.create("tgmcf-plus"),
    )
    estimates = [tracker.init(frames[0], boxes[0]), *map(tracker.update, frames[1:])]
    lost = np.array([estimate.lost for estimate in estimates])
    assert not lost[:30].any() and lost[33:50].all() and not lost[63:].any()
    assert overlap([estimate.box for estimate in estimates[63:]], boxes[63:]).min() > 0.7
    assert not [node for node in tracker.inspect().nodes if 30 <= node.frame_index < 50]


def test_long_uncertain_interval_evicts_one_reliable_node_at_most():
    frames, tracker = generate_frames(LINEAR_PATH), tgmcf.create("tgmcf-plus", node_spacing=4)
    tracker.init(frames[0], LINEAR_PATH[0])
    for frame in frames[1:]:
        tracker.update(frame)
    reliable_ids = {node.id for node in tracker.inspect().nodes}
    for frame in generate_other_scene(100, 0):
        tracker.update(frame)
    nodes = tracker.inspect().nodes
    assert nodes[-1].frame_index > 100
    assert len(reliable_ids - {node.id for node in nodes}) == 1  # For the first uncertain node.


def test_redetection_covers_the_whole_frame(run_tracker):
    boxes = np.array([(40, 40, 40, 40)] * 30 + [(520, 380, 40, 40)] * 170)
    track = run_tracker(
        "tgmcf-plus", generate_frames(boxes, (640, 480), hidden=range(20, 30)), boxes[0]
    )
    assert overlap(track[-1, :4], boxes[-1]) > 0.5


def test_redetection_continues_after_a_window_with_nan(run_tracker):
    boxes = np.array([(40, 40, 40, 40)] * 30 + [(520, 380, 40, 40)] * 170)
    frames = np.float32(generate_frames(boxes, (640, 480), hidden=range(20, 30)))
    frames[:, 40:50, 220:230] = np.nan
    assert overlap(run_tracker("tgmcf-plus", frames, boxes[0])[-1, :4], boxes[-1]) > 0.5


def test_nan_in_a_redetection_window_does_not_reject_the_frame(run_tracker):
    frames = np.float32(generate_frames([(40, 40, 40, 40)] * 80, (640, 480), hidden=range(10, 80)))
    frames[:, :, 400:] = np.nan
    assert run_tracker("tgmcf-plus", frames, (40, 40, 40, 40))[15:, 5].all()


@parametrize_seed
def test_abrupt_appearance_change_is_tracked(run_tracker, seed):
    frames = [np.full((240, 320, 3), 120, np.uint8) for _ in range(90)]
    for k, frame in enumerate(frames):
        tint = (70, 100, 180) if k < 20 else (180, 140, 40)
        frame[100:140, 60 + 2 * k : 100 + 2 * k] = generate_texture(
            40, 40, 6, seed + 9 * (k < 20), tint
        )
    track = run_tracker("tgmcf-plus", frames, (60, 100, 40, 40))
    assert track[-1, 0] - track[-41, 0] == pytest.approx(80, abs=10)


def test_demo_is_robust_to_initial_box_jitter(run_tracker):
    frames, rng = list(open_source(DEMO_CLIP)), np.random.default_rng(0)
    final_boxes = [
        run_tracker("tgmcf-plus", frames, DEMO_BOX + rng.uniform(-2, 2, 4))[-1] for _ in range(40)
    ]
    # A distractor crosses the target and captures about 10% of runs, depending on rounding.
    assert (overlap(np.array(final_boxes)[:, :4], (655, 164, 35, 85)) > 0.3).sum() >= 29


@pytest.mark.parametrize(("x", "y", "fraction"), [(160, 120, 1), (320, 120, 0.5), (10, 0, 0.375)])
def test_score_is_scaled_by_the_visible_fraction(x, y, fraction):
    [frame], first = generate_frames([(140, 100, 40, 40)]), Pose(160, 120, 40, 40)
    context = FrameContext(0, frame, IntensityMapping(), first)
    detector = FailureDetector(FailureParameters(), SceneCutParameters(), 0.2, True, context)
    localization = SimpleNamespace(reliability_score=0.4, pose=first._replace(x=x, y=y))
    assert detector.compute_score(context, localization) == pytest.approx(2 * fraction)


def test_non_finite_pixels_do_not_cause_a_cut():
    image, unrelated = (
        generate_texture(50, 40, 6, seed, (0, 0, 0))[..., 0] / 255 for seed in (0, 1)
    )
    with_nan = image.copy()
    with_nan[5, 5], with_nan[20, 30] = np.nan, np.inf
    assert compute_ncc(image, with_nan) > 0.9
    assert compute_ncc(unrelated, with_nan) < 0.6


def test_redetection_can_be_disabled_without_the_other_protections(run_tracker):
    boxes = np.array([(110, 90, 40, 40)] * 20 + [(210, 90, 40, 40)] * 20)
    frames = generate_frames(boxes + np.arange(40)[:, None] * [0, 1, 0, 0])
    frames[10:20] = [np.zeros_like(frames[0])] * 10
    enabled, disabled = (
        run_tracker("tgmcf-plus", frames, boxes[0], redetection={"enabled": flag})
        for flag in (True, False)
    )
    assert abs(enabled[-1, 0] - 210) < 5 and abs(disabled[-1, 0] - 210) > 40
    assert (disabled[10:20, :4] == disabled[9, :4]).all()


@pytest.mark.parametrize(("previous_ratio", "is_cut"), [(1.0, True), (0.5, False)])
def test_cut_needs_a_sudden_drop_in_contrast(previous_ratio, is_cut):
    before, after = (generate_texture(320, 240, 14, seed, (70, 100, 180)) for seed in (1, 2))
    frame = FrameContext(1, after, IntensityMapping(), None)
    scene = SceneState(before, subsample(before), contrast_ratio=previous_ratio)
    assert detect_cut(frame, after, 0.5, 1.0, scene, SceneCutParameters()).is_cut == is_cut
