import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import tgmcf
from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.matfiles import read_result

pytestmark = pytest.mark.usefixtures("custom_trackers")


def test_each_toolkit_gets_its_layout(otb, make_sequence):
    truth = make_sequence(Path("data/Jogging"), range(1, 308), truth="groundtruth_rect.2.txt")
    make_sequence(Path("data/Human4"), range(1, 668), truth="groundtruth_rect.2.txt")
    otb("run", "data", "--out", "runs", "--tracker", "lab:Bright")
    assert otb("export", "data", "runs", "--out", "out").code == 0

    for separator, directory, names in [
        (",", "got10k/OTB2015/Bright", ["Human4", "Jogging.2"]),
        (",", "pysot/OTB100/Bright", ["Human4-2", "Jogging-2"]),
        ("\t", "pytracking/Bright/default", ["Human4_2", "Jogging_2"]),
    ]:
        paths = sorted(Path("out", directory).glob("*.txt"))
        assert [path.stem for path in paths] == names
        assert np.array_equal(np.loadtxt(paths[1], delimiter=separator), truth)
    assert len(np.loadtxt("out/got10k/OTB2015/Bright/times/Human4_time.txt")) == 667
    with zipfile.ZipFile("out/Bright_OPE.zip") as archive:
        packed = archive.read("results/results_TRE_CVPR13/Human4-2_Bright.mat")
    assert packed == Path("runs/Human4-2_Bright.mat").read_bytes()


def test_got10k_gets_tiger1_tracked_from_frame_1(otb, make_sequence):
    truth = make_sequence(Path("data/Tiger1"), range(1, 355))
    otb("run", "data", "--out", "runs", "--set", "max_nodes=2")
    assert otb("export", "data", "runs", "--out", "out").code == 0

    tracker, origin = tgmcf.create("tgmcf", max_nodes=2), np.array([1, 1, 0, 0])
    first, *rest = Dataset("data")["Tiger1"].frames()
    tracker.init(first, truth[0] - origin)
    expected = [truth[0], *(tracker.update(frame).box + origin for frame in rest)]
    exported = np.loadtxt("out/got10k/OTB2015/TGMCF/Tiger1.txt", delimiter=",")
    assert exported == pytest.approx(np.array(expected), abs=1e-3)
    assert len(Path("out/pysot/OTB100/TGMCF/Tiger1.txt").read_text().splitlines()) == 349


def test_another_trackers_tiger1_is_padded_only_on_request(otb, make_sequence):
    make_sequence(Path("data/Tiger1"), range(1, 355))
    otb("run", "data", "--out", "runs", "--tracker", "lab:Bright")
    command = ("export", "data", "runs", "--out", "out", "--format", "got10k")
    rejected = otb(*command)
    assert (rejected.code, Path("out").exists()) == (1, False)
    assert "--pad" in rejected.text

    assert otb(*command, "--pad").code == 0
    comparison = compare(Dataset("data"), ["out"])
    assert comparison.scores()["Bright"].aor == 1
    assert "scored from frame 6" in comparison.list_notes()[0]


def test_text_results_are_zipped_as_mat_files_and_edits_are_kept(otb, dataset):
    Path("Theirs").mkdir()
    shutil.copy(dataset / "One/groundtruth_rect.txt", "Theirs/one.txt")
    command = ("export", dataset, "Theirs", "--out", "out")
    assert otb(*command).code == otb(*command).code == 0
    shutil.unpack_archive("out/Theirs_OPE.zip", "unpacked")
    [track] = read_result(Path("unpacked/results/results_TRE_CVPR13/One_Theirs.mat")).tracks
    assert np.array_equal(track.boxes, Dataset(dataset)["One"].truth)

    edited = Path("out/pysot/OTB100/Theirs/One.txt")
    edited.write_text("mine")
    assert (otb(*command).code, edited.read_text()) == (1, "mine")


CALL_LIKE_THE_TOOLKIT = """
    images = glob(fullfile(pwd, 'clip*', 'img', '*.png'));
    seq = struct('name', 'clip_1', 'len', numel(images), 'init_rect', [40 31 20 16]);
    seq.s_frames = images;
    cd trackers;
"""


def test_octave_calls_the_tracker_like_the_toolkit(
    otb, octave, make_sequence, monkeypatch, tmp_path
):
    special_characters = "é $(touch x) 'a' %s"
    make_sequence(Path(f"clip {special_characters}"))
    Path(f"python {special_characters}").symlink_to(sys.prefix, target_is_directory=True)
    python = (
        tmp_path / f"python {special_characters}" / Path(sys.executable).relative_to(sys.prefix)
    )
    monkeypatch.setattr(sys, "executable", str(python))
    assert otb("matlab", "--out", "trackers", "--set", "max_nodes=2").code == 0
    otb("run", f"clip {special_characters}", "--out", "runs", "--set", "max_nodes=2")

    call = "result = run_TGMCF(seq, './tmp/', 0); save('-v7', '../result.mat', 'result');"
    octave(CALL_LIKE_THE_TOOLKIT + call, tmp_path)
    result = scipy.io.loadmat("result.mat", simplify_cells=True)["result"]
    [expected] = read_result(next(Path("runs").iterdir())).tracks
    assert np.array_equal(result["res"], expected.boxes)
    assert (result["type"], result["fps"] > 0) == ("rect", True)
    assert [path.name for path in Path("trackers").iterdir()] == ["run_TGMCF.m"]


def test_octave_reports_the_error_of_a_failed_run(otb, octave, make_sequence, tmp_path):
    make_sequence(Path("clip"))
    Path("clip/img/0009.png").write_text("")
    otb("matlab", "--out", "trackers", "--tracker", "lab:Still", "--set", "step=1")
    call = "try, run_Still(seq, '', 0); catch err, disp(err.message); end"
    assert "0009.png" in octave(CALL_LIKE_THE_TOOLKIT + call, tmp_path)


def test_matlab_function_is_not_overwritten_and_its_label_is_validated(otb):
    Path("run_TGMCF.m").write_text("mine")
    assert (otb("matlab").code, Path("run_TGMCF.m").read_text()) == (1, "mine")
    assert "MATLAB function" in otb("matlab", "--label", "a(); system('x')").text
