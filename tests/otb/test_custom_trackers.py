"""Trackers that share a network, are stochastic, or were written for another library."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.matfiles import read_result
from otb_wrapper.tracking import track_target
from tgmcf.evaluation import runs
from tgmcf.evaluation.comparison_report import tables

SOURCE = '''
import numpy as np

constructions = []


class SharedNetwork:
    """Moves at `step` px per frame. Its state is on the class, like a template on a model."""

    network = {}

    def __init__(self, step=1):
        constructions.append(step)
        self.step = step

    def init(self, frame, box):
        self.network["box"] = list(box)

    def update(self, frame):
        self.network["box"][0] += self.step
        return tuple(self.network["box"])


class Stochastic(Bright):
    def __init__(self):
        self.generator = np.random.default_rng()

    def update(self, frame):
        return super().update(frame) + np.random.randn(4) + self.generator.normal(size=4)


class Seeded(Bright):
    def update(self, frame):
        return super().update(frame) + np.random.randn(4)


class Exiting(Still):
    def update(self, frame):
        raise SystemExit
'''
GOT10K_SOURCE = '''
import cv2
import numpy as np
from got10k.trackers import Tracker


class RedMatcher(Tracker):
    """Its boxes depend on the channel order, the box origin and every pixel of a crop."""

    def __init__(self):
        super().__init__("RedMatcher", is_deterministic=True)

    def init(self, image, box):
        self.box = box.copy()

    def update(self, image):
        x, y, width, height = self.box
        red = np.asarray(image.crop((x, y, x + width, y + height)))[..., 0]
        self.box[0] += red.mean() % 2 - 1
        return self.box * [1, 1, red.sum() % 7 > 0, 1]


class ArrayReader(RedMatcher):
    """Overrides `track` to pass arrays, as got10k's own SiamFC does."""

    def update(self, image):
        return self.box + image[0, 0, 0] / 100

    def track(self, img_files, box, visualize=False):
        self.init(None, box)
        boxes = [box, *(self.update(cv2.imread(path)) for path in img_files[1:])]
        return np.array(boxes), np.ones(len(boxes))
'''


@pytest.fixture(autouse=True)
def append_trackers(custom_trackers):
    custom_trackers.write_text(custom_trackers.read_text() + SOURCE)


def assert_constant_velocity(tracks, step):
    for track in tracks:
        assert np.diff(track.boxes[:, 0]) == pytest.approx(step)


@pytest.mark.parametrize("protocol", ["sre", "tre"])
@pytest.mark.parametrize("cache_bytes", [30_000, 2**20])
def test_runs_with_a_shared_network_do_not_interfere(
    otb, dataset, monkeypatch, protocol, cache_bytes
):
    monkeypatch.setattr(runs, "_CACHE_BYTES", cache_bytes)
    options = "--tracker", "lab:SharedNetwork", "--protocol", protocol
    result = otb("run", "data", "--out", "runs", *options)
    assert result.code == 0 and "with --api tgmcf, because it has init and update" in result.text
    assert sys.modules["lab"].constructions == [1]
    assert_constant_velocity(read_result(Path("runs/One_SharedNetwork.mat")).tracks, 1)
    target = Dataset("data")["One"]
    assert_constant_velocity(track_target(target, sys.modules["lab"].SharedNetwork, protocol), 1)
    for track in track_target(target, sys.modules["lab"].Still, protocol):
        assert (track.boxes == track.boxes[0]).all()


def test_sweep_of_a_shared_network_equals_separate_runs(otb, dataset):
    command = "sweep", "data", "--out", "sweep", "--tracker", "lab:SharedNetwork"
    assert "apply only to presets" in otb(*command).text
    assert otb(*command, "--vary", "step=-1,0").code == 0
    assert sys.modules["lab"].constructions == [-1, 0]
    rows = json.loads(Path("sweep/report.json").read_text())["tables"]["sweep"]["rows"]
    for _, step, _, _, auc, *_ in rows:
        otb("run", "data", "--out", f"r{step}", "--tracker", "lab:Still", "--set", f"step={step}")
        assert auc == pytest.approx(compare(Dataset("data"), [f"r{step}"]).scores()["Still"].auc)


def test_sweep_has_auc_intervals_with_ten_targets(otb, make_sequence):
    for index in range(10):
        make_sequence(Path(f"data/Clip{index}"), range(1, 4 + index))
    assert (
        otb("sweep", "data", "--out", "s", "--tracker", "lab:Still", "--vary", "step=0,1").code == 0
    )
    for row in json.loads(Path("s/report.json").read_text())["tables"]["sweep"]["rows"]:
        assert row[6] < row[4] < row[7]


def test_sys_exit_fails_the_run(otb, dataset):
    result = otb("run", "data", "--out", "runs", "--tracker", "lab:Exiting")
    assert result.code == 1 and "called sys.exit(None)" in result.text


@pytest.mark.parametrize("class_name", ["RedMatcher", "ArrayReader"])
def test_got10k_tracker_gives_the_boxes_of_got10ks_experiment(otb, custom_trackers, class_name):
    experiments = pytest.importorskip("got10k.experiments")
    custom_trackers.write_text(GOT10K_SOURCE)
    Path("DTB70/Clip/img").mkdir(parents=True)
    for number, image in enumerate(np.random.default_rng(0).integers(0, 256, (30, 60, 80, 3)), 1):
        cv2.imwrite(f"DTB70/Clip/img/{number:05}.jpg", image.astype(np.uint8))
    Path("DTB70/Clip/groundtruth_rect.txt").write_text("30.3,20,16,12\n" * 30)
    result = otb("run", "DTB70", "--out", "runs", "--tracker", f"lab:{class_name}")
    assert result.code == 0 and "--api got10k, because it derives from got10k." in result.text

    experiments.ExperimentDTB70("DTB70").run(getattr(sys.modules["lab"], class_name)())
    expected = np.loadtxt("results/DTB70/RedMatcher/Clip.txt", delimiter=",")
    [track] = read_result(Path(f"runs/Clip_{class_name}.mat")).tracks
    np.testing.assert_array_equal(track.boxes.round(3), expected)
    assert (expected[:, 2] == 0).any() == (class_name == "RedMatcher")


def test_repetitions_differ_resume_and_form_one_row(otb, dataset):
    command = "run", "data", "--out", "runs", "--tracker", "lab:Stochastic"
    assert "3 tracked" in otb(*command).text
    assert "6 tracked, 3 reused" in otb(*command, "--repetitions", 3).text
    first_directory_files = [f"runs/{name}_Stochastic.mat" for name in ("One", "Two", "Three")]
    aucs = [
        np.mean([compare(Dataset("data"), [path]).scores()["Stochastic"].auc for path in paths])
        for paths in (first_directory_files, ["runs/repetition_001"], ["runs/repetition_002"])
    ]
    table = tables.build_summary_table(compare(Dataset("data"), ["runs"]))
    [row] = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
    assert len(set(aucs)) == row["Repetitions"] == 3
    assert (row["AUC"], row["AUC SD"]) == pytest.approx((np.mean(aucs), np.std(aucs, ddof=1)))

    assert otb("export", "data", "runs", "--out", "e", "--format", "pytracking").code == 0
    names = sorted(path.name for path in Path("e/pytracking/Stochastic").iterdir())
    assert names == ["default_000", "default_001", "default_002"]


def test_later_repetitions_are_reproducible(otb, dataset):
    command = "run", "data", "--tracker", "lab:Seeded", "--repetitions", 2, "--out"
    otb(*command, "all")
    otb(*command, "one", "--sequences", "Two")
    a, b = (read_result(Path(name, "repetition_001/Two_Seeded.mat")) for name in ("all", "one"))
    np.testing.assert_array_equal(a.tracks[0].boxes, b.tracks[0].boxes)


@pytest.mark.parametrize(
    ("directories", "labels"),
    [
        ([f"dimp_{k:03}" for k in range(8)], ["dimp"]),
        (["a_001", "a_002", "b_000", "b_002"], ["a", "b"]),
        (["vit_256", "vit_384"], ["vit_256", "vit_384"]),
        (["epoch_001", "epoch_050"], ["epoch_001", "epoch_050"]),
    ],
)
def test_pytracking_run_ids_are_repetitions(dataset, directories, labels):
    for offset, directory in enumerate(directories):
        Path("runs", directory).mkdir(parents=True)
        np.savetxt(f"runs/{directory}/One.txt", Dataset("data")["One"].truth + offset)
    paths = [f"runs/{directory}" for directory in directories]
    for locations in (["runs"], paths):
        assert list(compare(Dataset("data"), locations).scores()) == labels
    separate = compare(Dataset("data"), [f"T{k}={path}" for k, path in enumerate(paths)]).scores()
    merged = compare(Dataset("data"), ["runs"]).scores()
    assert len(separate) == len(directories)
    assert np.mean([s.auc for s in merged.values()]) == pytest.approx(
        np.mean([s.auc for s in separate.values()])
    )
