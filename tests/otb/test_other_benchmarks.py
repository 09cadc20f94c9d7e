"""Stand-ins in each benchmark's layout, read and scored by us and by the got10k package."""

import json
import shutil
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.metrics import score
from tgmcf.errors import InputError

pytestmark = pytest.mark.usefixtures("custom_trackers")


@pytest.fixture
def got10k(monkeypatch):
    experiments = pytest.importorskip("got10k.experiments")
    for kind in (experiments.ExperimentOTB, experiments.ExperimentGOT10k):
        monkeypatch.setattr(kind, "plot_curves", lambda *arguments: None)
    monkeypatch.setattr("got10k.datasets.TColor128._download", lambda *arguments: None)
    return experiments


def save_rows(path, rows, number_format="%g"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, number_format, ",")


def write_images(directory, pattern, numbers):
    """Write images with a white square positioned by image number, and return its boxes."""
    Path(directory).mkdir(parents=True, exist_ok=True)
    boxes = []
    for number in numbers:
        image, left = np.zeros((48, 64), np.uint8), abs(number % 60 - 30)
        image[10:26, left : left + 20] = 255
        Path(directory, pattern % number).write_bytes(cv2.imencode(".png", image)[1])
        boxes.append((left + 1, 11, 20, 16))
    return np.array(boxes, float)


def add_noise(boxes, seed=0):
    spread = np.array([9, 9, 3, 3])
    return np.nan_to_num(boxes, nan=15) + np.random.RandomState(seed).randn(*boxes.shape) * spread


def write_uav123():
    for name, numbers in {"uav6": range(1, 110), "truck4_2": range(577, 1262)}.items():
        truth = write_images(f"data/data_seq/UAV123/{name.partition('_')[0]}", "%06d.jpg", numbers)
        truth[20:45] = np.nan
        save_rows(f"data/anno/UAV123/{name}.txt", truth)
        save_rows(f"data/anno/UAV123/att/{name}.txt", [[0, 1, *[0] * 9, 1]])
    write_images("data/data_seq/UAV123/truck4", "%06d.jpg", range(570, 577))
    for name in ("configSeqs.m", "ReadMe.txt"):
        Path("data", name).write_text("Some words.")
    save_rows("data/anno/UAV20L/bike1.txt", np.ones((5, 4)))
    return "data"


def write_dtb70():
    for name, count in {"Car2": 30, "Gull1": 40}.items():
        truth = write_images(f"DTB70/{name}/img", "%05d.jpg", range(1, count + 1))
        save_rows(f"DTB70/{name}/groundtruth_rect.txt", truth)
    return "DTB70"


def write_tc128():
    for name, (first, last) in {"Hurdle_ce2": (27, 60), "Deer": (1, 71)}.items():
        truth = write_images(f"data/{name}/img", "%04d.jpg", range(1, 80))
        save_rows(f"data/{name}/{name}_gt.txt", truth[first - 1 : last])
        save_rows(f"data/{name}/{name}_frames.txt", [[first, last]])
        Path(f"data/{name}/{name}_att.txt").write_text("OCC\nFM\n")
    return "data"


def write_got10k(split):
    names = [f"GOT-10k_{split.title()}_{number:06}" for number in (1, 2)]
    for name, count in zip(names, (25, 70), strict=True):
        directory = Path("data", split, name)
        truth = write_images(directory, "%08d.jpg", range(1, count + 1)) - [1, 1, 0, 0]
        save_rows(directory / "groundtruth.txt", truth[:1] if split == "test" else truth, "%.4f")
        if split == "val":
            save_rows(directory / "cover.label", np.arange(5, count + 5) % 9)
            for label in ("absence", "cut_by_image"):
                save_rows(directory / f"{label}.label", np.zeros(count))
            (directory / "meta_info.ini").write_text("[METAINFO]\nurl: none\nresolution: (64, 48)")
    Path("data", split, "list.txt").write_text("\n".join(names))
    return f"data/{split}"


def write_lasot():
    for name, count in {"bird-2": 60, "car-2": 45, "monkey-17": 30}.items():
        directory = Path("data", name.partition("-")[0], name)
        truth, flags = (
            write_images(directory / "img", "%08d.jpg", range(1, count + 1)),
            np.zeros((2, count)),
        )
        flags[0, 5:9] = flags[1, 20:23] = 1
        truth[20:23] = truth[25, 0] = 0
        save_rows(directory / "groundtruth.txt", truth)
        save_rows(directory / "full_occlusion.txt", flags[:1])
        save_rows(directory / "out_of_view.txt", flags[1:])
        boxes = add_noise(truth, count).round(1)
        boxes[11, 0], boxes[13, 2] = np.nan, 0
        surplus = boxes[: 3 * (name != "car-2")]
        save_rows(f"theirs/Noisy_tracking_result/{name}.txt", np.vstack([boxes, surplus]))
    Path("data/testing_set.txt").write_text("bird-2\nmonkey-17\n")
    return "data"


@pytest.mark.parametrize(
    ("create_dataset", "kind", "attributes"),
    [
        (write_uav123, "UAV123", {"ARC", "SOB"}),
        (write_dtb70, "DTB70", set()),
        (write_tc128, "TColor128", {"OCC", "FM"}),
    ],
)
def test_frames_and_scores_match_got10k(got10k, otb, create_dataset, kind, attributes):
    root = create_dataset()
    dataset, experiment = (
        Dataset(root),
        getattr(got10k, f"Experiment{kind}")(root, result_dir="e/got10k"),
    )
    assert sorted(dataset.names) == experiment.dataset.seq_names
    for name in dataset.names:
        images, truth = experiment.dataset[name]
        assert dataset[name].images == [Path(image).resolve() for image in images]
        np.testing.assert_array_equal(dataset[name].truth, truth)
        assert set(dataset[name].attributes) == attributes
        save_rows(f"runs/Noisy/{name}.txt", add_noise(truth).round(2))

    assert otb("run", root, "--out", "runs", "--tracker", "lab:Bright").code == 0
    assert otb("export", root, "runs", "--out", "e").code == 0
    assert otb("report", root, "runs", "--out", "report").code == 0
    curves = json.loads(Path("report/report.json").read_text())["curves"]
    for label, report in experiment.report(["Noisy", "Bright"]).items():
        # got10k omits UAV123's frames without a target. MATLAB's toolkit counts them as failed
        # for success and as passed for precision.
        absent_fractions = np.array([[dataset[name].is_absent.mean()] for name in dataset.names])
        for curve, absent_score in (("success", 0), ("precision", 1)):
            values = [report["seq_wise"][name][f"{curve}_curve"] for name in dataset.names]
            expected = values * (1 - absent_fractions) + absent_score * absent_fractions
            assert curves[label][curve] == pytest.approx(expected.mean(axis=0))
    assert curves["Bright"]["success"][19] == pytest.approx(1 - absent_fractions.mean())
    for toolkit in ("pytracking/Noisy", "pysot"):
        scores = compare(dataset, [f"e/{toolkit}"]).scores().values()
        assert curves["Noisy"]["success"] in [score.success_curve.tolist() for score in scores]


def test_uav123_start_frames_match_got10k():
    datasets = pytest.importorskip("got10k.datasets")
    listed = json.loads(Path(datasets.__file__).with_name("uav123.json").read_text())
    for version, sequences in listed.items():
        for name in sequences:
            save_rows(f"data/anno/{version}/{name}.txt", np.ones((2, 4)))
    for version, root in {"UAV123": "data", "UAV20L": "data/anno/UAV20L"}.items():
        dataset = Dataset(root)
        assert {n: (dataset[n].first_frame, dataset[n].directory) for n in dataset.names} == {
            name: (each["start_frame"], Path("data/data_seq/UAV123", each["folder_name"]).resolve())
            for name, each in listed[version].items()
        }


def test_uav123_10fps_start_frames_match_its_configuration():
    starts = {"bird1_2": 259, "car1_s": 1, "car6_5": 1309, "person19_3": 931, "uav1_3": 825}
    for name in starts:
        save_rows(f"UAV123_10fps/anno/UAV123_10fps/{name}.txt", np.ones((2, 4)))
    write_images("UAV123_10fps/data_seq/UAV123_10fps/bird1", "%06d.jpg", range(255, 265))
    dataset = Dataset("UAV123_10fps")
    assert {name: dataset[name].first_frame for name in dataset.names} == starts
    assert [path.stem for path in dataset["bird1_2"].images] == ["000259", "000260"]


def test_got10k_validation_scores_match_its_toolkit(got10k, otb):
    dataset = Dataset(write_got10k("val"))
    experiment = got10k.ExperimentGOT10k("data", "val", result_dir="e/got10k")
    for name in dataset.names:
        for run in (1, 2, 3):
            boxes = add_noise(experiment.dataset[name][1], run).round(2)
            save_rows(f"runs/Noisy/{name}/{name}_00{run}.txt", boxes)
    assert otb("run", "data", "--out", "runs", "--tracker", "lab:Bright").code == 0
    assert otb("export", "data", "runs", "--out", "e").code == 0
    for name in dataset.names:  # got10k cannot do without times.
        save_rows(f"e/got10k/GOT-10k/Noisy/{name}/{name}_time.txt", np.ones(9))

    assert otb("report", "data", "runs", "--out", "report").code == 0
    summary = json.loads(Path("report/report.json").read_text())["tables"]["summary"]
    assert summary["columns"] == [
        "Tracker",
        "AO",
        "SR 0.5",
        "SR 0.75",
        "fps",
        "Repetitions",
        "AO SD",
    ]
    expected = experiment.report(["Bright", "Noisy"])
    for label, *actual, _, _, _ in summary["rows"]:
        overall = expected[label]["overall"]
        assert actual == pytest.approx([overall["ao"], overall["sr"], overall["succ_curve"][75]])
    assert summary["rows"][0][:2] == ["Bright", 1]


def test_got10k_test_set_gives_a_submission_and_no_score(got10k, otb, monkeypatch):
    root, names = write_got10k("test"), Dataset("data").names
    command = ("run", root, "--out", "runs", "--tracker", "lab:Bright")
    otb(*command, "--sequences", names[0])
    incomplete = otb("export", root, "runs", "--out", "e")
    assert incomplete.code == 1 and f"lacks {names[1]}" in incomplete.text
    assert otb(*command).code == otb("export", root, "runs", "--out", "e").code == 0
    rejected = otb("report", root, "runs", "--out", "report")
    assert rejected.code == 1 and "withheld" in rejected.text

    class Same:
        name, is_deterministic = "Same", True

        def track(self, images, box, visualize):
            boxes = write_images("scratch", "%d.png", range(1, len(images) + 1)) - [1, 1, 0, 0]
            return boxes, np.ones(len(images))

    monkeypatch.setattr("time.sleep", lambda seconds: None)
    experiment = got10k.ExperimentGOT10k("data", "test")
    experiment.run(Same())
    experiment.report(["Same"])
    one, other = map(zipfile.ZipFile, ("e/Bright_GOT-10k_OPE.zip", "results/GOT-10k/Same.zip"))
    assert sorted(one.namelist()) == sorted(n for n in other.namelist() if n.endswith(".txt"))
    for name in one.namelist():
        assert one.read(name).count(b"\n") == other.read(name).count(b"\n")
        assert "time" in name or one.read(name) == other.read(name)


# AUC, precision and normalised precision of `write_lasot()`, from Octave: the errors by
# calc_seq_err_robust.m of LaSOT's toolkit, and counted as its eval_tracker.m does.
LASOT_SCORES = [0.2130511, 0.7814815, 0.0870370]


def test_lasot_scores_match_its_toolkit(otb):
    root = write_lasot()
    for name in Dataset(root).names:
        target = Dataset(root)[name]
        save_rows(f"annos/{name}.txt", target.truth)
        save_rows(f"annos/absent/{name}.txt", [target.absence_flags])
        save_rows(f"annos/att/{name}.txt", [[0] * 13 + [1]])
    assert otb("export", root, "theirs", "--out", "e", "--format", "zip").code == 0
    shutil.unpack_archive("e/Noisy_LaSOT_OPE.zip", "toolkit")
    assert Path("toolkit/tracking_results/Noisy_tracking_result/bird-2.txt").is_file()

    for data, results in [(root, "theirs"), ("annos", "theirs"), (root, "toolkit")]:
        assert otb("report", data, results, "--out", "report").code == 0
        [row] = json.loads(Path("report/report.json").read_text())["tables"]["summary"]["rows"]
        assert row[:4] == ["Noisy", *(pytest.approx(each, abs=1e-6) for each in LASOT_SCORES)]
        assert Path("report/norm_precision.pdf").is_file()
        assert Path("report/success_ARC.png").is_file() == (data == "annos")
    result = otb("run", root, "--out", "runs", "--tracker", "lab:Still", "--sequences=testing_set")
    assert "2 tracked" in result.text and "MATLAB" not in result.text


def test_directory_with_two_benchmarks_or_splits_raises():
    write_got10k("val"), write_got10k("test")
    with pytest.raises(InputError, match="GOT-10k test and GOT-10k val"):
        Dataset("data")


def test_names_similar_to_otbs_are_not_renamed():
    names = ["bird-2", "Car2", "dog-1"]
    for name in names:
        for directory in ("annos", "runs/Mine"):
            save_rows(f"{directory}/{name}.txt", np.tile([0, 30, 40, 60], (150, 1)))
    comparison = compare(Dataset("annos"), ["runs"])
    assert (comparison.common_names, comparison.errors) == (names, [])
    assert comparison.scores()["Mine"].op50 == 1


@pytest.mark.parametrize("create_dataset", [write_uav123, write_dtb70, write_tc128])
def test_frames_without_a_valid_box_fail_success_and_pass_precision(create_dataset):
    dataset = Dataset(create_dataset())
    target = dataset[dataset.names[0]]
    target.truth[:] = [10, 10, 20, 20]
    target.truth[1:3], target.truth[3, 0] = np.nan, 0
    row_count = len(target.truth)
    result = score(target, [np.tile([500, 500, 20, 20], (row_count, 1))])
    assert (result.op50, result.precision) == pytest.approx((1 / row_count, 4 / row_count))


@pytest.mark.parametrize(
    ("create_dataset", "pattern", "name", "message"),
    [
        (write_lasot, "data/car/car-2/[fo]*.txt", "car-2", "full_occlusion.txt is missing"),
        (write_tc128, "data/Deer/Deer_[fa]*.txt", "Deer", "Deer_frames.txt is missing"),
        (write_dtb70, "DTB70/Car2/*.txt", "Car2", "groundtruth_rect.txt is missing"),
        (write_uav123, "data/anno/UAV123/uav6.txt", "uav6", "uav6.txt is missing"),
        (write_uav123, "data/anno/UAV123/att/uav6.txt", "uav6", "uav6.txt is missing"),
        (
            lambda: write_got10k("val"),
            "data/val/*2/*.txt",
            "GOT-10k_Val_000002",
            "groundtruth.txt is",
        ),
    ],
)
def test_sequence_without_a_side_file_is_reported(create_dataset, pattern, name, message):
    root = create_dataset()
    for path in Path().glob(pattern):
        path.unlink()
    assert name in Dataset(root).names
    with pytest.raises(InputError, match=message):
        Dataset(root)[name]


def test_empty_flag_file_raises():
    root = write_lasot()
    Path(root, "car/car-2/out_of_view.txt").write_text("")
    with pytest.raises(InputError, match=r"out_of_view\.txt, line 1: expected 45 flags"):
        Dataset(root)["car-2"]


def test_listed_sequence_that_is_not_on_disk_prevents_the_submission(otb):
    root = write_got10k("test")
    shutil.rmtree(f"{root}/GOT-10k_Test_000002")
    for command in (
        ("run", "--tracker", "lab:Still", "--out", "runs"),
        ("export", "runs", "--out", "e"),
    ):
        result = otb(command[0], root, *command[1:])
        assert result.code == 1 and "GOT-10k_Test_000002" in result.text
    assert not list(Path("e").glob("*.zip"))


def test_otb_sequences_beside_another_benchmark_are_not_dropped(make_sequence):
    make_sequence(Path(write_lasot(), "Clip"))
    with pytest.raises(InputError, match="LaSOT and sequences in OTB's layout"):
        Dataset("data")


def test_pytracking_names_of_tc128_round_trip(otb):
    name, boxes = "Yo-yos_ce1", np.tile([10, 10, 20, 20], (5, 1))
    save_rows(f"data/{name}/{name}_frames.txt", [[1, 5]])
    for path in (f"data/{name}/{name}_gt.txt", f"runs/Any/{name}.txt"):
        save_rows(path, boxes)
    assert otb("export", "data", "runs", "--out", "e", "--format", "pytracking").code == 0
    assert [path.name for path in Path("e").rglob("*.txt")] == ["tpl_Yo_yos_ce1.txt"]
    assert compare(Dataset("data"), ["e"]).common_names == [name]


def test_annotations_may_have_the_suffix_gt():
    for path in ("anno/S0101_gt.txt", "runs/A/S0101.txt", "runs/B/S0101_gt.txt"):
        save_rows(path, np.tile([10, 10, 20, 20], (5, 1)))
    comparison = compare(Dataset("anno"), ["runs"])
    assert (comparison.common_names, list(comparison.scores())) == (["S0101"], ["A", "B"])


def test_custom_sequence_may_have_images_beside_groundtruth_txt(otb):
    ground_truth = write_images("data/cart_1", "%08d.jpg", range(12)) - [1, 1, 0, 0]
    ground_truth[5] += 30
    save_rows("data/cart_1/groundtruth.txt", ground_truth)
    save_rows("data/cart_1/absence.label", np.arange(12) == 5)
    save_rows("data/vot_sequence/groundtruth.txt", np.ones((12, 8)))
    assert otb("run", "data", "--out", "runs", "--tracker", "lab:Bright").code == 0
    assert compare(Dataset("data"), ["runs"]).scores()["Bright"].aor == 1
