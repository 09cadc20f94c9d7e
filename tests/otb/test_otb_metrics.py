import numpy as np
import pytest

from otb_wrapper.benchmark import CUSTOM, OTB, build_target
from otb_wrapper.dataset import Target
from otb_wrapper.metrics import center_error, mean_score, overlap, score
from otb_wrapper.shapes import convert_to_boxes
from tgmcf.errors import InputError
from tgmcf.evaluation.metrics import compute_bootstrap_interval

BOX, FAR, NAN = [11, 11, 10, 10], [41, 51, 10, 10], [np.nan] * 4


def score_rows(rows, truth=None, name="Clip"):
    return score(build_target(name, np.array(truth or [BOX] * len(rows), dtype=float)), [rows])


def test_overlap_equals_a_count_of_pixels():
    rng = np.random.default_rng(1)
    for pair in rng.integers(1, 20, (200, 2, 4)).astype(np.uint8):
        masks = np.zeros((2, 40, 40), bool)
        for mask, (x, y, width, height) in zip(masks, pair, strict=True):
            mask[y : y + height, x : x + width] = True
        assert overlap(*pair) == pytest.approx(masks.all(0).sum() / masks.any(0).sum(), abs=1e-12)


def test_center_error():
    assert center_error([FAR, [6, 6, 20, 20]], BOX).tolist() == [50, 0]


def test_perfect_tracker_scores_20_of_21():
    perfect = score_rows([BOX] * 3)
    assert (perfect.auc, perfect.mean_os) == pytest.approx((20 / 21, 10 / 11))
    assert (perfect.precision, perfect.op50, perfect.acle, perfect.aor) == (1, 1, 0, 1)


def test_success_is_strict_and_precision_is_not():
    assert score_rows([BOX, [11, 11, 10, 5]]).op50 == 0.5
    assert score_rows([BOX, [31, 11, 10, 10]]).precision == 1


def test_first_row_is_replaced_after_gaps_are_filled():
    actual = score_rows([FAR, NAN, [1, 1, 0, 5], BOX, NAN])
    assert (actual.op50, actual.acle, actual.aor) == pytest.approx((3 / 5, 20, 3 / 5))


def test_partly_nan_box_is_a_miss():
    actual = score_rows([BOX, [np.nan, np.nan, 10, 10]])
    assert (actual.op50, actual.precision) == (0.5, 0.5)


@pytest.mark.parametrize(
    ("name", "expected"), [("Deer", (1 / 4, 1, 0, 1)), ("Clip", (1 / 2, 1 / 2, 20.5, 1 / 2))]
)
def test_unannotated_frames_pass_precision_in_otb_but_not_in_custom_sequences(name, expected):
    ground_truth = np.array([BOX, [0, 51, 10, 10], NAN, [0] * 4])
    target = Target(name, ground_truth, OTB if name == "Deer" else CUSTOM)
    actual = score(target, [[BOX, FAR, FAR, FAR]])
    assert (actual.op50, actual.precision, actual.acle, actual.aor) == pytest.approx(expected)


def test_runs_are_pooled_and_targets_have_equal_weight():
    target = build_target("Clip", np.array([BOX] * 38, dtype=float))
    lengths = [*range(38, 19, -1), 20]
    runs = [[BOX if length == 38 else FAR] * length for length in lengths]
    pooled = score(target, runs, "tre")
    assert pooled.op50 == pytest.approx((38 + 19) / sum(lengths))
    assert mean_score([pooled, score_rows([BOX])]).op50 == pytest.approx((pooled.op50 + 1) / 2)


def test_only_board_and_twinnings_may_lack_their_last_row():
    assert score_rows([BOX] * 697, [BOX] * 697 + [[0] * 4], "Board").op50 == 697 / 698
    with pytest.raises(InputError, match="29 boxes, but needs 30"):
        score_rows([BOX] * 29, [BOX] * 30)


def test_bootstrap_agrees_with_the_normal_interval():
    differences = np.random.default_rng(2).normal(0.03, 0.1, 400)
    margin = 1.96 * differences.std() / 20
    assert compute_bootstrap_interval(differences) == pytest.approx(
        differences.mean() + np.array([-margin, margin]), abs=5e-4
    )


@pytest.mark.parametrize(
    ("kind", "values", "size", "box"),
    [
        ("4corner", [[10, 30, 29, 11], [5, 6, 45, 44]], [], [10, 5, 21, 41]),
        ("ivtAff", [[50.5, 60.5, 2, 0, 0, 3]], [10, 20], [40, 30, 20, 60]),
        ("L1Aff", [[2, 0, 0, 3, 100, 50]], [10, 20], [53, 102, 58, 19]),
        ("LK_Aff", [[1, 0, 50], [0, 0, 100]], [10, 20], [52, 101, 39, 10]),
        ("SIMILARITY", [[2, 0, 50, 100]], [10, 20], [52, 102, 39, 19]),
    ],
)
def test_older_result_types_become_boxes(kind, values, size, box):
    assert convert_to_boxes(kind, np.array(values, float), np.array(size, float)).tolist() == [box]
