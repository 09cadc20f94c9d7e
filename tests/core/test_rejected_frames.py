"""An error in `update` leaves the tracker exactly as it was."""

import numpy as np
import pytest

import tgmcf
from tgmcf.synthetic import generate_frames


def test_nan_in_only_the_training_window_leaves_kcf_unchanged():
    first, moved = np.float32(generate_frames([(100, 100, 40, 40), (108, 100, 40, 40)]))
    with_nan = moved.copy()
    with_nan[120, 177] = np.nan  # The search window ends at x = 171, the training window at 179.
    tracker, reference = tgmcf.create("kcf"), tgmcf.create("kcf")
    for each in tracker, reference:
        each.init(first, (100, 100, 40, 40))
    with pytest.raises(tgmcf.InputError, match=r"NaN .* around \(128, 120\)"):
        tracker.update(with_nan)
    assert tracker.update(first) == reference.update(first)
    assert tracker.inspect().window == reference.inspect().window


@pytest.mark.parametrize("method", ["transform", "respond", "train"])
def test_error_at_any_call_of_a_filter_changes_no_later_estimate(name, python_blocks, method):
    exec(python_blocks("extending.md")[0], guide := {})
    rng = np.random.default_rng(0)

    class FailingFilter(guide["Mosse"]):
        failure_rate = 0

    def call_or_fail(*arguments):
        if rng.random() < FailingFilter.failure_rate:
            raise RuntimeError
        return getattr(guide["Mosse"], method)(*arguments)

    setattr(FailingFilter, method, call_or_fail)
    boxes = [(60 + 2 * index + 70 * (index >= 25), 100, 40, 40) for index in range(45)]
    frames = generate_frames(boxes, hidden=range(15, 25))
    frames = [frame + np.uint16(7000 + 6 * index) for index, frame in enumerate(frames)]
    tracker, reference = (
        tgmcf.create(name, filter=cls()) for cls in (FailingFilter, guide["Mosse"])
    )
    assert tracker.init(frames[0], boxes[0]) == reference.init(frames[0], boxes[0])
    FailingFilter.failure_rate, failure_count = 0.5, 0
    for frame in frames[1:]:
        while True:
            try:
                estimate = tracker.update(frame)
                break
            except RuntimeError:
                failure_count += 1
        assert estimate == reference.update(frame)
    assert failure_count >= 3
