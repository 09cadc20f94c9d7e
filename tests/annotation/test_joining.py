"""`track_keyframes`, the joining rule and the intervals to review."""

import numpy as np
import pytest

from tgmcf.annotation.api import track_keyframes
from tgmcf.annotation.joining import DISAGREEMENT, LOST, join_passes
from tgmcf.annotation.review import ReviewIntervals
from tgmcf.errors import InputError
from tgmcf.geometry.iou import overlap
from tgmcf.synthetic import generate_frames
from tgmcf.types import Box, Estimate


def create_rows(x, confidence=1.0):
    rows = np.tile([0, 50, 20, 20, 1, 0, 0.0], (len(x), 1))
    rows[:, 0], rows[:, 4] = x, confidence
    return rows


def test_constant_drift_of_position_and_size_is_removed():
    steps = np.arange(41)[:, np.newaxis] / 40
    expected = create_rows(100 + 30 * np.sin(np.arange(41) / 5))

    def add_drift(fractions):
        sizes = 20 * 1.1**fractions * [1, 1]
        corners = expected[:, :2] + 10 + fractions * [1, 0] - sizes / 2
        return np.hstack([corners, sizes, expected[:, 4:]])

    joined = join_passes(add_drift(steps), add_drift(1 - steps))
    np.testing.assert_allclose(joined[:, 2:4], 20)
    # Averaging alone would leave 0.5 pixels in the middle.
    np.testing.assert_allclose(joined[:, :2], expected[:, :2], atol=0.15)


def test_each_pass_is_used_until_it_fails():
    true_x = np.where(np.arange(60) < 15, 50.0, 250.0)  # A cut, which neither pass follows.
    forward = create_rows(np.full(60, 50.0), np.where(true_x == 50, 1, 0.5))
    backward = create_rows(np.full(60, 250.0), np.where(true_x == 250, 1, 0.5))
    joined = join_passes(forward, backward)
    assert np.delete(overlap(joined, create_rows(true_x)), range(13, 18)).min() > 0.6
    assert (joined[1:-1, DISAGREEMENT] == 1).all()


@pytest.mark.parametrize("seed", range(20))
def test_joined_track_is_valid_symmetric_and_meets_both_keyframes(seed):
    rng = np.random.default_rng(seed)
    forward, backward = rng.uniform(0.01, 1, (2, rng.integers(3, 90), 7)) * [*[300] * 4, 1, 1, 0]
    for rows in (forward, backward):
        rows[:, LOST] = rows[:, LOST].round()
    joined = join_passes(forward, backward)
    assert np.isfinite(joined).all() and (joined[:, 2:4] > 0).all()
    np.testing.assert_array_equal(joined[[0, -1]], [forward[0], backward[-1]])
    np.testing.assert_allclose(join_passes(backward[::-1], forward[::-1])[::-1], joined, atol=1e-6)


def test_correction_repairs_the_frames_before_it():
    boxes = [(40 + index, 40, 40, 40) for index in range(15)]
    boxes += [(220 + index, 170, 40, 40) for index in range(25)]
    frames = generate_frames(boxes)
    forward = track_keyframes(frames, {0: boxes[0]}, "kcf")
    assert abs(forward[25].box.x - boxes[25][0]) > 100
    joined = track_keyframes(iter(frames), {0: boxes[0], np.int64(35): boxes[35]}, "kcf")
    errors = np.abs([estimate.box for estimate in joined] - np.array(boxes)).max(axis=1)
    assert np.delete(errors, [14, 15]).max() < 4
    assert joined[35] == (boxes[35], 1, False)


def test_frames_before_a_first_absent_keyframe_are_lost(clip, clip_directory):
    track = track_keyframes(clip_directory, {3: None, 10: clip.boxes[10], 28: None}, padding=1.2)
    assert [estimate.lost for estimate in track] == [True] * 10 + [False] * 18 + [True] * 2


@pytest.mark.parametrize(
    ("keyframes", "cause"),
    [
        ({}, "at least one box"),
        ({3: None}, "at least one box"),
        ({-1: (1, 1, 9, 9)}, r"keyframes\[-1\]"),
        ({1.5: (1, 1, 9, 9)}, "integer"),
        ({30: (1, 1, 9, 9)}, "ends with frame 29"),
        ({0: (1, 1, 9)}, r"keyframes\[0\].*four numbers"),
    ],
)
def test_invalid_keyframes_raise(clip, keyframes, cause):
    with pytest.raises(InputError, match=cause):
        track_keyframes(clip.frames, keyframes)


def test_review_intervals_are_merged_ranked_and_longer_than_one_frame():
    review = ReviewIntervals()
    for index in range(100):
        confidence = 0.1 if index in (2, 20, 21, 25) else 0.9
        estimate = Estimate(Box(0, 0, 9, 9), confidence, 80 <= index < 83)
        review.add_frame(index, index / 10, {7: estimate}, {7: 0.9 * (40 <= index < 60)})
    assert [interval.format_description() for interval in review.get_ranked()] == [
        "frames 40 to 59 (at 0:04.0): target 7 has disagreeing forward and backward passes",
        "frames 80 to 82 (at 0:08.0): target 7 was lost",
        "frames 20 to 25 (at 0:02.0): target 7 has low confidence",
    ]
