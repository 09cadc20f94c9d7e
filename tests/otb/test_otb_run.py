import errno
import json
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import tgmcf
from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.matfiles import read_result

pytestmark = pytest.mark.usefixtures("custom_trackers")
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def read_all_boxes(directory):
    return {
        path.name: [track.boxes.tolist() for track in read_result(path).tracks]
        for path in Path(directory).iterdir()
    }


def read_contents(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def test_default_run_equals_the_python_api(otb, dataset):
    result = otb("run", dataset, "--out", "out", "--sequences", "one", "--set", "max_nodes=3")
    assert result.code == 0
    assert "results_TRE_CVPR13" in result.text

    target, tracker = Dataset(dataset)["One"], tgmcf.create("tgmcf", max_nodes=3)
    first, *rest = target.frames()
    tracker.init(first, (39, 30, 20, 16))
    expected = np.array([(39, 30, 20, 16), *(tracker.update(frame).box for frame in rest)])

    cells = scipy.io.loadmat("out/One_TGMCF.mat")["results"]
    assert (cells.shape, cells.dtype) == ((1, 1), object)
    run = cells[0, 0][0, 0]
    assert np.array_equal(run["res"], expected + np.array([1, 1, 0, 0]))
    assert (run["type"].item(), run["len"].item(), run["startFrame"].item()) == ("rect", 45, 1)
    assert {run[name].dtype for name in ("res", "len", "fps", "annoBegin")} == {np.dtype("f8")}
    record = json.loads(run["tgmcf"].item())
    assert (record["settings"]["max_nodes"], record["version"]) == (3, tgmcf.__version__)


@pytest.mark.parametrize(("protocol", "count"), [("ope", 1), ("sre", 12), ("tre", 20)])
def test_perfect_tracker_reproduces_the_ground_truth(otb, make_sequence, protocol, count):
    truth = make_sequence(Path("data/Tiger1"), range(1, 355))
    arguments = ("--tracker", "lab:Bright", "--protocol", protocol, "--names", "toolkit")
    assert otb("run", "data", "--out", "out", *arguments).code == 0
    assert list(read_contents("out")) == ["tiger1_Bright.mat"]
    runs = scipy.io.loadmat("out/tiger1_Bright.mat")["results"][0]
    assert (len(runs), runs[0]["startFrame"].item()) == (count, 6)
    for run in runs:
        assert np.array_equal(run["res"].item()[1:], truth[int(run["startFrame"].item().item()) :])


START = [40, 31, 20, 16]


@pytest.mark.parametrize(
    ("answer", "row"),
    [
        ("(True, (1, 2, 3, 4))", [2, 3, 3, 4]),
        ("(False, (0, 0, 0, 0))", START),
        ("None", START),
        ("(1e999, 2, 3, 4)", START),
    ],
)
def test_custom_tracker_return_types(otb, dataset, answer, row):
    otb("run", dataset, "--out", "out", "--tracker", "lab:Constant", "--set", f"answer={answer}")
    np.testing.assert_array_equal(read_all_boxes("out")["One_Constant.mat"][0][1], row)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tracker", "lab:Constant", "--set", "answer=(1, 2)"], "update returned (1, 2)"),
        (["--tracker", "lab:Absent"], "Cannot load the tracker lab:Absent"),
        (["--tracker", "pathlib:Path"], "no method init"),
        (["--tracker", "kfc"], "kfc"),
        (["--set", "max_node=3"], "max_node"),
        (["--label", "../up"], "file name"),
        (["--sequences", "Four"], "no sequence 'Four'"),
    ],
)
def test_invalid_options_report_an_error_and_write_no_file(otb, dataset, arguments, message):
    result = otb("run", dataset, "--out", "out", *arguments)
    assert (result.code, list(Path().rglob("*.mat"))) == (1, [])
    assert message in result.text


def test_second_run_tracks_only_missing_targets(otb, dataset):
    command = ("run", dataset, "--out", "out", "--tracker", "lab:Still")
    otb(*command, "--sequences", "One,Three")
    before = read_contents("out")
    assert "1 tracked, 2 reused" in otb(*command).text
    assert read_contents("out").items() > before.items()


@pytest.mark.parametrize(
    ("change", "cause"),
    [(["--set", "step=2"], "step unset, not 2"), (["--protocol", "sre"], "protocol ope, not sre")],
)
def test_other_settings_are_neither_reused_nor_mixed_nor_overwritten(otb, dataset, change, cause):
    command = ("run", dataset, "--out", "out", "--tracker", "lab:Still", "--sequences")
    otb(*command, "One")
    before = read_contents("out")
    for arguments in (["One"], ["Two"], ["Two", "--force"]):
        result = otb(*command, *arguments, *change)
        assert (result.code, read_contents("out")) == (1, before)
        assert cause in result.text
    assert otb(*command, "One", *change, "--force").code == 0
    assert read_contents("out") != before


def test_changing_name_style_does_not_duplicate_a_result(otb, make_sequence):
    make_sequence(Path("data/Deer"), range(1, 72))
    for names in ("dataset", "toolkit"):
        otb("run", "data", "--out", "out", "--tracker", "lab:Still", "--names", names)
    assert list(read_contents("out")) == ["Deer_Still.mat"]


def test_results_of_edited_code_or_ground_truth_are_not_reused(
    otb, dataset, custom_trackers, make_sequence
):
    command = ("run", dataset, "--out", "out", "--tracker", "lab:Still")
    otb(*command)
    make_sequence(dataset / "Two", range(1, 31), top=25)
    assert "Stale result for sequence 'Two': the ground-truth digest" in otb(*command).text
    custom_trackers.write_text(custom_trackers.read_text() + "\nCHANGED = True\n")
    assert "was made with code" in otb(*command).text


@pytest.mark.parametrize("failure", ["frame", "truth", "no truth", "result", "raise"])
def test_failed_sequence_is_reported_and_the_others_finish(otb, dataset, monkeypatch, failure):
    monkeypatch.setenv("FAILURE", failure)
    Path("out").mkdir()
    frame, truth = dataset / "Two/img/0017.png", dataset / "Two/groundtruth_rect.txt"
    corrupt, message = {
        "frame": (lambda: frame.write_bytes(frame.read_bytes()[:60]), "0017.png"),
        "truth": (lambda: truth.write_text("1,2,3,4\n1,2\n"), "line 2"),
        "no truth": (truth.unlink, "groundtruth_rect.txt is missing"),
        "result": (lambda: Path("out/Two_Failing.mat").write_text("cut"), "is corrupt"),
        "raise": (lambda: None, "ZeroDivisionError in lab.py"),
    }[failure]
    corrupt()
    before = read_contents("out")
    result = otb("run", dataset, "--out", "out", "--tracker", "lab:Failing")
    assert result.code == 1
    assert message in result.text
    assert "No result for Two." in result.text
    added = dict(read_contents("out").items() - before.items())
    assert sorted(added) == ["One_Failing.mat", "Three_Failing.mat"]


def test_failed_write_preserves_existing_results(otb, dataset, monkeypatch):
    command = ("run", dataset, "--out", "out", "--tracker", "lab:Still", "--force")
    otb(*command)
    before, write = read_contents("out"), Path.write_bytes

    def write_half(path, data):
        write(path, data[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    result = otb(*command)
    assert (result.code, read_contents("out")) == (1, before)
    assert "One_Still.mat: No space left" in result.text


@needs_signals
@pytest.mark.parametrize(("failure", "jobs"), [("interrupt", 1), ("interrupt", 2), ("kill", 2)])
def test_resumed_run_equals_an_uninterrupted_one(
    otb, otb_process, dataset, monkeypatch, failure, jobs
):
    command = ("run", dataset, "--tracker", "lab:Failing", "--protocol", "tre", "--out")
    otb(*command, "whole")
    monkeypatch.setenv("FAILURE", failure)
    interrupted = otb_process(*command, "out", "--jobs", jobs)
    assert interrupted.code in ((130, -signal.SIGINT) if failure == "interrupt" else (1,))
    assert "Two_Failing.mat" not in read_contents("out")
    if (failure, jobs) != ("interrupt", 2):
        assert sorted(read_contents("out")) == ["One_Failing.mat", "Three_Failing.mat"]
        assert "Traceback" not in interrupted.text

    monkeypatch.delenv("FAILURE")
    assert otb(*command, "out").code == 0
    assert read_all_boxes("out") == read_all_boxes("whole")


def test_two_jobs_give_the_results_of_one(otb, otb_process, dataset):
    command = ("run", dataset, "--protocol", "sre", "--out")
    assert otb(*command, "one").code == otb_process(*command, "two", "--jobs", 2).code == 0
    assert read_all_boxes("two") == read_all_boxes("one")


def test_dask_cluster_gives_the_results_of_one_job(otb, dataset):
    distributed = pytest.importorskip("distributed")
    (dataset / "Two/img/0003.png").unlink()
    command = ("run", dataset, "--protocol", "tre", "--out")
    otb(*command, "one")
    loopback = "127.0.0.1:0"
    with distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": loopback},
    ) as cluster:
        result = otb(*command, "cluster", "--scheduler", cluster.scheduler_address)
    assert "2 tracked" in result.text
    assert "No result for Two" in result.text
    assert read_all_boxes("cluster") == read_all_boxes("one")


def test_custom_components_run_in_worker_processes(guide_module, otb, dataset):
    assert (
        otb("run", dataset, "--out", "out", "--tracker", "mine:mosse_tree", "--jobs", 2).code == 0
    )
    assert compare(Dataset(dataset), ["out"]).scores()["mosse_tree"].auc > 0.7


def test_sweep_rejects_an_inactive_setting(otb, dataset, tmp_path):
    sweep = ["sweep", dataset, "--out", tmp_path / "out", "--tracker", "tgmcf-plus"]
    rejected = otb(*sweep, "--vary", "kernel_sigma=0.3,0.5")
    assert rejected.code == 1 and "kernel_sigma would do nothing" in rejected.text
    by_default = otb(*sweep, "--sequences", "Three")
    assert by_default.code == 0 and "padding" in by_default.text and "kernel" not in by_default.text
