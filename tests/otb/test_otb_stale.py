"""Stale results are detected after changes to data, code or weights."""

import json
import os
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import scipy.io

from otb_wrapper import matfiles
from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.matfiles import read_result
from otb_wrapper.protocols import TRE
from tgmcf.adapters.specification import parse_tracker
from tgmcf.errors import InputError
from tgmcf.evaluation import fingerprints
from tgmcf.evaluation.experiment import Experiment
from tgmcf.evaluation.provenance import build_metadata
from tgmcf.evaluation.runs import ONE_PASS

pytestmark = pytest.mark.usefixtures("custom_trackers")
RUN = ("run", "data", "--out", "runs", "--tracker", "lab:Still")


def edit_pixel(directory):
    """One frame changes, and keeps its size and its time."""
    path = directory / "img/0017.bmp"
    before, image = path.stat(), cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    image[40, 40] += 1
    cv2.imwrite(str(path), image)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def move_initial_box(directory):
    path = directory / "groundtruth_rect.txt"
    path.write_text("9,9,20,16\n" + path.read_text().partition("\n")[2])


@pytest.mark.parametrize(
    ("change", "cause"), [(edit_pixel, "image digest"), (move_initial_box, "ground-truth digest")]
)
def test_stale_result_is_not_reused_reported_or_exported(otb, dataset, change, cause):
    for path in list((dataset / "Two/img").iterdir()):
        cv2.imwrite(str(path.with_suffix(".bmp")), cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        path.unlink()
    otb(*RUN)
    change(dataset / "Two")
    for command in (RUN, *((each, "data", "runs", "--out", each) for each in ("report", "export"))):
        result = otb(*command)
        assert result.code == 1 and cause in result.text and "Run again" not in result.text
    assert json.loads(Path("report/report.json").read_text())["targets"] == ["One", "Three"]
    assert not list(Path("export").rglob("Two*"))
    assert otb(*RUN, "--sequences", "Two", "--force").code == 0
    assert "3 reused" in otb(*RUN).text


def test_images_are_read_only_if_their_stat_digest_changes(otb, dataset, monkeypatch):
    otb(*RUN)
    read, compute_checksums = [], fingerprints.ImageFingerprint.checksums.func
    spy = property(lambda self: read.append(1) or compute_checksums(self))
    monkeypatch.setattr(fingerprints.ImageFingerprint, "checksums", spy)
    assert (compare(Dataset("data"), ["runs"]).errors, read) == ([], [])
    shutil.copytree("data", "copy")
    assert (compare(Dataset("copy"), ["runs"]).errors, len(read)) == ([], 3)


def test_corrected_later_rows_need_no_new_run(otb, dataset):
    otb(*RUN)
    path = dataset / "Two/groundtruth_rect.txt"
    path.write_text(path.read_text().rstrip().rpartition("\n")[0] + "\n9,9,20,16\n")
    assert "3 reused" in otb(*RUN).text


@pytest.mark.parametrize("edited", ["helper.py", "tools/deep.py", "weights.bin", "unrelated.py"])
def test_metadata_covers_imported_modules_and_named_files(custom_trackers, edited):
    files = {
        "helper.py": "from tools import deep",
        "tools/deep.py": "",
        "weights.bin": "1",
        "unrelated.py": "",
    }
    Path("tools").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    custom_trackers.write_text(custom_trackers.read_text() + "\ndef late():\n    import helper\n")
    spec = parse_tracker("lab:Still", ["step=weights.bin"])
    before = build_metadata(spec)
    Path(edited).write_text(files[edited] + "\n2")
    assert (build_metadata(spec) == before) == (edited == "unrelated.py")


def test_preset_code_is_fingerprinted_and_mixed_code_requires_the_option(otb, dataset, monkeypatch):
    otb("run", "data", "--out", "runs", "--sequences", "One")
    monkeypatch.setattr(fingerprints, "compute_tracking_digest", lambda: "edited")
    assert "made with code" in otb("run", "data", "--out", "runs").text
    otb("run", "data", "--out", "later", "--sequences", "Two")
    shutil.copy("later/Two_TGMCF.mat", "runs")
    for command in ("report", "export"):
        rejected = otb(command, "data", "runs", "--out", command)
        assert rejected.code == 1 and "--mixed-code" in rejected.text
        requested = otb(command, "data", "runs", "--out", command, "--mixed-code", "--force")
        assert requested.code == 0 and "come from different code" in requested.text


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("concurrent_name", ["Two", "Three"])
def test_concurrent_runs_do_not_overwrite_each_other(otb, dataset, force, concurrent_name):
    spec = parse_tracker("lab:Still")
    first = Experiment(spec, build_metadata(spec), TRE, Path("runs"), matfiles).run(
        Dataset("data"), ["One", "Two"], force=force
    )
    next(first)
    Path("runs/One_Still.mat").unlink()  # As if both had started on an empty directory.
    assert otb(*RUN, "--protocol", "sre", "--sequences", concurrent_name).code == 0
    with pytest.raises(InputError, match="protocol sre, not tre"):
        list(first)
    assert [read_result(path).record["protocol"] for path in Path("runs").iterdir()] == ["sre"]


def test_identical_concurrent_runs_reuse_each_others_results(otb, dataset):
    data = Dataset("data")
    spec = parse_tracker("lab:Still")
    first = Experiment(spec, build_metadata(spec), ONE_PASS, Path("runs"), matfiles).run(
        data, data.names
    )
    next(first)
    otb(*RUN, "--sequences", "Two")
    reference = Path("runs/Two_Still.mat").read_bytes()
    assert {each.name: each.is_reused for each in first} == {"Three": False, "Two": True}
    assert Path("runs/Two_Still.mat").read_bytes() == reference


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize("failure", ["kill", "raise"])
def test_retry_is_suggested_only_for_retryable_errors(otb_process, dataset, monkeypatch, failure):
    monkeypatch.setenv("FAILURE", failure)
    result = otb_process("run", "data", "--out", "runs", "--tracker", "lab:Failing", "--jobs", 2)
    assert result.code == 1 and ("Run again to retry Two" in result.text) == (failure == "kill")


def test_format_1_result_keeps_its_start_rule(otb, make_sequence):
    truth = make_sequence(Path("data/Clip"))
    truth[:2, 0] = 0
    np.savetxt("data/Clip/groundtruth_rect.txt", truth, "%d", ",")
    record = {"format": 1, "tracker": "kcf", "settings": {}, "version": "0.1.0", "protocol": "ope"}
    record["input"] = fingerprints.compute_digest([(22, truth[2].tolist())])
    run = {"type": "rect", "res": truth[2:], "tgmcf": json.dumps(record)}
    otb(*RUN)
    scipy.io.savemat("runs/Clip_Old.mat", {"results": np.array([run], dtype=object)})
    assert otb("report", "data", "runs", "--out", "report").code == 0
    assert compare(Dataset("data"), ["runs"]).scores()["Old"].aor == 1
    assert len(read_result(Path("runs/Clip_Still.mat")).tracks[0].boxes) == 24


def test_comments_and_docstrings_do_not_change_the_code_digest(custom_trackers):
    spec = parse_tracker("lab:Still")
    metadata = build_metadata(spec)
    source = custom_trackers.read_text().replace("class Still:", 'class Still:  # A\n    """B."""')
    custom_trackers.write_text(source)
    assert build_metadata(spec) == metadata


@pytest.mark.parametrize(
    ("module_code", "parameter", "constructor_code", "options"),
    [
        ("", "model", "", ["--set", "model=checkpoint"]),
        ("", "model='checkpoint'", "", []),
        ("", "models=[Path('checkpoint/last/weights.bin')]", "", []),
        ("", "", "Path('checkpoint', 'last', 'weights.bin').read_text()", []),
        ("", "", "cv2.haveImageReader('/'.join(['checkpoint', 'last', 'weights.bin']))", []),
        ("Path('checkpoint', 'last', 'weights.bin').read_text()", "", "", []),
    ],
    ids=["directory", "default", "list", "opened", "native", "import"],
)
def test_retrained_weights_make_results_stale(
    otb, dataset, custom_trackers, module_code, parameter, constructor_code, options
):
    custom_trackers.write_text(
        f"{custom_trackers.read_text()}\nimport cv2\nfrom pathlib import Path\n{module_code}\n"
        f"class Deep(Still):\n    def __init__(self, {parameter}):\n"
        f"        self.step = 0\n        {constructor_code}\n"
    )
    weights = Path("checkpoint/last/weights.bin")
    weights.parent.mkdir(parents=True)
    weights.write_text("1")
    command = (*RUN[:-1], "lab:Deep", "--sequences", "Three", *options)
    assert "1 tracked" in otb(*command).text and "1 reused" in otb(*command).text
    weights.write_text("2")
    result = otb(*command)
    assert result.code == 1 and "with checkpoint/last/weights.bin at digest" in result.text


def test_files_that_a_tracker_writes_do_not_make_results_stale(otb, dataset, custom_trackers):
    source = """
class Logging(Still):
    def __init__(self, root=".", log_dir="logs"):
        os.makedirs(log_dir, exist_ok=True)
        self.step, self.log_dir = 0, log_dir
        with open("history.txt", "a") as stream:
            stream.write("constructed")

    def init(self, frame, box):
        self.box = list(box)
        with open(f"{self.log_dir}/runs.txt", "a") as stream:
            stream.write("initialized")
"""
    custom_trackers.write_text(custom_trackers.read_text() + source)
    assert otb(*RUN[:-1], "lab:Logging").code == 0
    assert "3 reused" in otb(*RUN[:-1], "lab:Logging").text
