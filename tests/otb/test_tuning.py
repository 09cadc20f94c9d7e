"""`otb tune`, on trackers whose best settings are known."""

import json
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from otb_wrapper.dataset import load_targets
from tgmcf.errors import InputError
from tgmcf.evaluation.tuning.folds import assign_folds, group_by_video

distributions = pytest.importorskip("optuna.distributions")

SOURCE = """
calls, interrupt_after = [], None


class Drifting(Still):
    def __init__(self, step=0, gain=1.0):
        self.step = step * gain

    def init(self, frame, box):
        if len(calls) == interrupt_after:
            raise KeyboardInterrupt
        calls.append(self.step)
        self.box = list(box)
"""
TUNE = "tune", "data", "--tracker", "lab:Drifting", "--vary", "step=-4:4", "--trials", 14


@pytest.fixture(autouse=True)
def append_tracker(custom_trackers):
    custom_trackers.write_text(custom_trackers.read_text() + SOURCE)


def write_video(directory, seed, frames=range(5), velocity=0, suffix="png"):
    """Write part of a seeded panning video, with a box that moves `velocity` px per frame."""
    Path(directory, "img").mkdir(parents=True)
    panorama = cv2.resize(
        np.random.default_rng(seed).integers(0, 256, (12, 99), np.uint8), (990, 48)
    )
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(f"{directory}/img/{number:04}.{suffix}", panorama[:, 2 * frame :][:, :64])
    boxes = [(30 + velocity * k, 10, 12, 12) for k in range(len(frames))]
    np.savetxt(f"{directory}/groundtruth_rect.txt", boxes, "%d", ",")


def write_videos(velocities):
    for index, velocity in enumerate(velocities):
        write_video(f"data/set{index % 2}/clip{index}", index, velocity=velocity)


def read_report(directory="tuning"):
    report = json.loads(Path(directory, "report.json").read_text())
    return report["settings"], {name: table["rows"] for name, table in report["tables"].items()}


def test_tuning_finds_the_known_optimum_with_an_interval(otb):
    write_videos([2] * 10)
    result = otb(*TUNE)
    settings, tables = read_report()
    assert result.code == 0 and "--set step=2" in result.text and settings == {"step": 2}
    default, chosen, difference = tables["tuning"]
    assert chosen[1:] == pytest.approx([20 / 21] * 3)
    assert difference[1] == pytest.approx(chosen[1] - default[1]) and difference[2] > 0.3


def test_held_out_auc_exposes_overfitting(otb):
    write_videos([3, -3])  # The best step for either video is the worst for the other.
    result = otb(*TUNE, "--folds", 2)
    _, tables = read_report()
    default, chosen, _ = (row[1] for row in tables["tuning"])
    assert max(row[1] for row in tables["trials"]) > default > chosen
    assert "Too few videos for an interval: 2" in result.text
    assert "needs at least 3 videos" in otb(*TUNE, "--force").text


def test_folds_ground_truth_does_not_affect_the_settings_chosen_for_it(otb):
    choices = []
    for velocity in (3, -3):
        shutil.rmtree("data", ignore_errors=True)
        write_videos([velocity, 1, 2])
        otb(*TUNE, "--vary", "gain=0.5:1.5", "--out", f"out{velocity}")
        _, tables = read_report(f"out{velocity}")
        fold = next(row[2] for row in tables["targets"] if row[0] == "clip0")
        choices.append([row[-1] for row in tables["folds"]])
    assert [a == b for a, b in zip(*choices, strict=True)][fold - 1] and choices[0] != choices[1]


def test_interrupted_tuning_resumes_to_the_same_result(otb):
    write_videos([1, 2, 3])
    command = *TUNE, "--vary", "gain=0.5:2:log"
    otb(*command, "--out", "uninterrupted")
    module = sys.modules["lab"]
    call_count = len(module.calls)
    module.calls, module.interrupt_after = [], call_count - 8
    assert otb(*command).code == 130
    module.interrupt_after = None
    assert "after 8 new evaluations" in otb(*command).text
    assert read_report() == read_report("uninterrupted")

    Path("data/set0/clip0/groundtruth_rect.txt").write_text("20,10,12,12\n" * 5)
    assert "after 0 new evaluations" not in otb(*command).text


def test_jobs_and_separate_dataset_arguments_give_the_same_result(otb):
    write_videos([1, 2, 3])
    otb(*TUNE, "--out", "serial")
    assert otb("tune", "data/set0", "data/set1", *TUNE[2:], "--jobs", 2).code == 0
    assert read_report() == read_report("serial")


def test_targets_are_grouped_by_video_without_their_names():
    write_video("data/a", 0, range(200))
    write_video("data/b", 0, range(3, 9))  # Identical images, between the sampled frames of a.
    write_video("data/c", 0, range(199, 220), suffix="jpg")  # A re-encoded continuation of a.
    write_video("data/d_1", 1)
    write_video("data/d_2", 2)
    targets = load_targets("data")
    assert group_by_video(targets) == [[0, 1, 2], [3], [4]]
    assert group_by_video(targets, compare_scenes=False) == [[0, 1], [2], [3], [4]]


@pytest.mark.parametrize("seed", range(5))
def test_folds_partition_the_targets_and_keep_videos_whole(seed):
    ends = np.cumsum(np.random.default_rng(seed).integers(1, 6, 12))
    videos = [video.tolist() for video in np.split(np.arange(ends[-1]), ends[:-1])]
    folds = assign_folds(videos, 4, seed)
    assert sorted(np.concatenate(folds)) == list(range(ends[-1]))
    assert all(any(set(video) <= set(fold) for fold in folds) for video in videos)
    assert np.ptp(list(map(len, folds))) <= 5


@pytest.mark.parametrize(
    ("tracker", "variation", "expected"),
    [
        ("tgmcf", "max-nodes=2:9", distributions.IntDistribution(2, 9)),
        ("tgmcf", "padding=1:3", distributions.FloatDistribution(1, 3)),
        (
            "tgmcf",
            "learning_rate=1e-3:0.1:log",
            distributions.FloatDistribution(1e-3, 0.1, log=True),
        ),
        ("tgmcf-plus", "rotation=true,false", distributions.CategoricalDistribution([True, False])),
        ("lab:Drifting", "gain=1:3", distributions.FloatDistribution(1, 3)),
        ("lab:Drifting", "step=0.0:3", distributions.FloatDistribution(0, 3)),
    ],
)
def test_distribution_follows_the_settings_type(tracker, variation, expected):
    from tgmcf.evaluation.tuning.space import parse_search_space

    assert [*parse_search_space(tracker, [], [variation]).distributions.values()] == [expected]


def test_dotted_keys_are_varied():
    from tgmcf.evaluation.tuning.space import parse_search_space

    space = parse_search_space("tgmcf-net", [], ["siamese.size_rate=0.4:0.8"])
    assert space.build_spec({"siamese.size_rate": 0.6}).settings["siamese.size_rate"] == 0.6


@pytest.mark.parametrize(
    "variation",
    [
        "padding=3:1",
        "padding=2",
        "padding=0:2:log",
        "padding=1,5:2,5",
        "max_nodes=1.5:3",
        "typo=1:2",
    ],
)
def test_invalid_range_raises(variation):
    from tgmcf.evaluation.tuning.space import parse_search_space

    with pytest.raises(InputError, match=variation.partition("=")[0]):
        parse_search_space("tgmcf", [], [variation])
