import numpy as np
import pytest

from otb_wrapper import tracking
from otb_wrapper.benchmark import build_target
from otb_wrapper.boxes import round_like_matlab
from otb_wrapper.dataset import Dataset
from otb_wrapper.protocols import SHIFT_TYPES, get_protocol, perturb_box, plan_runs


def build_constant_target(name, rows):
    return build_target(name, np.full((rows, 4), 10.0))


def test_sre_boxes_of_tiger1():
    expected = {
        "left": [275, 104, 67, 84],
        "right": [289, 104, 67, 84],
        "up": [282, 95, 67, 84],
        "down": [282, 113, 67, 84],
        "topLeft": [275, 96, 74, 92],
        "topRight": [282, 96, 74, 92],
        "bottomLeft": [275, 104, 74, 92],
        "bottomRight": [282, 104, 74, 92],
        "scale_8": [289, 112, 54, 67],
        "scale_9": [285, 108, 60, 76],
        "scale_11": [279, 100, 74, 92],
        "scale_12": [275, 96, 80, 101],
    }
    box = np.array([282.0, 104, 67, 84])
    actual = [(shift, perturb_box(box, shift, (640, 480)).tolist()) for shift in SHIFT_TYPES]
    assert actual == list(expected.items())


def test_sre_shifts_a_box_at_the_left_border_and_clips_it_at_the_right():
    assert perturb_box(np.array([2.0, 5, 40, 20]), "left", (100, 50)).tolist() == [1, 5, 40, 20]
    assert perturb_box(np.array([60.0, 5, 40, 20]), "right", (100, 50)).tolist() == [64, 5, 37, 20]


def test_sre_boxes_stay_in_the_image():
    rng = np.random.default_rng(0)
    for _ in range(200):
        box = np.concatenate([rng.integers(1, 50, 2), rng.integers(3, 52, 2)]).astype(float)
        for shift in SHIFT_TYPES:
            moved = perturb_box(box, shift, (100, 100))
            assert (moved >= 1).all()
            assert (moved[:2] + moved[2:] - 1 <= 100).all()


def test_halves_round_away_from_zero():
    values = [0.5, 2.5, -2.5, 0.49999999999999994]
    assert round_like_matlab(values).tolist() == [1, 3, -3, 0]


def test_tre_starts_of_football1():
    starts = [
        row + 1
        for row in build_constant_target("Football1", 74).get_start_rows(get_protocol("tre"))
    ]
    assert starts == [1, 3, 6, 9, 12, 15, 18, 21, 24, 27, 29, 32, 35, 38, 41, 44, 47, 50, 53, 55]


@pytest.mark.parametrize("rows", [354, 349])
def test_tiger1_starts_at_frame_6(rows):
    target = build_constant_target("Tiger1", rows)
    assert [target.first_frame + row for row in target.get_start_rows(get_protocol("sre"))] == [
        6
    ] * 12


def test_runs_do_not_start_without_annotation_and_short_clips_still_run():
    target = build_constant_target("Clip", 10)
    target.truth[0], target.truth[1], target.truth[2, 0] = np.nan, 0, 0
    assert target.get_start_rows() == [2]
    assert set(target.get_start_rows(get_protocol("tre"))) == {2}


@pytest.mark.parametrize("protocol", ["ope", "sre", "tre"])
def test_each_frame_is_decoded_once_and_reaches_every_run_in_order(dataset, protocol):
    target, decoded, observed = Dataset(dataset)["One"], [], []

    def frames_from(start):
        for row in range(start, 45):
            decoded.append(row)
            yield np.array(row)

    class Spy:
        def init(self, frame, box):
            self.rows = [int(frame)]
            observed.append((box, self.rows))

        def update(self, frame):
            self.rows.append(int(frame))
            return frame, 0, 1, 1

    runs = plan_runs(target, protocol)
    [tracks] = tracking.track_runs(frames_from, [Spy], runs)
    assert decoded == list(range(45))
    for run, track, (box, rows) in zip(runs, tracks, observed, strict=True):
        assert list(box) == (run.box - [1, 1, 0, 0]).tolist()
        assert rows == list(range(run.start, 45))
        assert track.boxes[:, 0].tolist() == [run.box[0], *range(run.start + 2, 46)]
