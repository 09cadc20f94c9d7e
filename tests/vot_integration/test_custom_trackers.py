"""Custom trackers, stale results, failures and the archive, through the real toolkit."""

import json
import shutil
import zipfile

import cv2
import numpy as np
import pytest
import yaml

from tgmcf.errors import InputError
from vot_integration.scoring import score_workspace
from vot_integration.trajectories import read_regions

STATIC_TRACKER = """
class Static:
    def __init__(self, weights="weights.bin"):
        pass

    def init(self, frame, box):
        self.box = box

    def update(self, frame):
        return self.box
"""


@pytest.fixture
def evaluated_workspace(workspace, run_tgmcf_vot, run_toolkit, tmp_path, monkeypatch):
    """The workspace, with the results of a custom class under the id `static`."""
    (tmp_path / "static.py").write_text(STATIC_TRACKER)
    (tmp_path / "weights.bin").write_text("1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert (
        run_tgmcf_vot("init", workspace, "--tracker", "static:Static", "--id", "static").exit_code
        == 0
    )
    run_toolkit("evaluate", "--workspace", workspace, "static")
    return workspace


def test_stale_results_are_detected(evaluated_workspace, run_tgmcf_vot, run_toolkit, tmp_path):
    commands = [("report",), ("export", "--out", "text"), ("pack", "static")]
    for name, message in {
        "color/00000009.jpg": "image",
        "groundtruth.txt": "ground-truth",
    }.items():
        path = evaluated_workspace / "sequences/glide" / name
        before = path.read_bytes()
        path.write_bytes(before.replace(b"1", b"2"))
        for command, *options in commands:
            result = run_tgmcf_vot(command, evaluated_workspace, *options)
            assert result.exit_code == 1 and f"'glide': the {message} digest" in result.output
        path.write_bytes(before)
    assert score_workspace(evaluated_workspace).notes == []

    (tmp_path / "weights.bin").write_text("2")
    assert "its current file weights.bin" in score_workspace(evaluated_workspace).notes[0]
    (tmp_path / "weights.bin").write_text("1")

    (tmp_path / "static.py").write_text(STATIC_TRACKER + "\nEDITED = True\n")
    assert "do not match its current code" in run_tgmcf_vot("report", evaluated_workspace).output
    assert "other settings or code" in run_tgmcf_vot("check", evaluated_workspace, "static").output
    shutil.rmtree(evaluated_workspace / "results/static/baseline/jump")
    run_toolkit("evaluate", "--workspace", evaluated_workspace, "static")
    for command, *options in commands[::2]:
        assert (
            "different code: code" in run_tgmcf_vot(command, evaluated_workspace, *options).output
        )
        assert run_tgmcf_vot(command, evaluated_workspace, *options, "--mixed-code").exit_code == 0
    assert "different code" in run_tgmcf_vot("report", evaluated_workspace, "--mixed-code").output


def test_archive_equals_toolkit_archive_except_stack_name(
    evaluated_workspace, run_tgmcf_vot, run_toolkit, read_files
):
    before = read_files(evaluated_workspace)
    assert run_tgmcf_vot("pack", evaluated_workspace, "static", "--out", "ours.zip").exit_code == 0
    assert read_files(evaluated_workspace) == before
    run_toolkit("pack", "--workspace", evaluated_workspace, "static")
    actual, expected = (
        {name: archive.read(name) for name in archive.namelist()}
        for archive in map(zipfile.ZipFile, ("ours.zip", *evaluated_workspace.glob("*.zip")))
    )
    manifests = [yaml.safe_load(each.pop("manifest.yml")) for each in (actual, expected)]
    assert actual == expected
    assert {key for key, value in manifests[1].items() if manifests[0][key] != value} == {
        "stack",
        "timestamp",
    }
    assert manifests[0]["stack"] == "vot2015/rgb"

    assert (
        "incomplete in baseline/glide" in run_tgmcf_vot("pack", evaluated_workspace, "kcf").output
    )
    stack = evaluated_workspace / "stack.yaml"
    stack.write_text(stack.read_text().replace("repetitions: 15", "repetitions: 1"))
    assert "has been edited" in run_tgmcf_vot("pack", evaluated_workspace, "static").output


@pytest.mark.usefixtures("reuse_servers")
def test_trackers_get_same_initial_box_and_report_shows_failures(
    evaluated_workspace, run_tgmcf_vot, run_toolkit, browser_page
):
    assert (
        run_tgmcf_vot("init", evaluated_workspace, "--tracker", "cv2:TrackerMIL_create").exit_code
        == 0
    )
    stack = evaluated_workspace / "stack.yaml"
    stack.write_text(stack.read_text().replace("repetitions: 15", "repetitions: 1"))
    run_toolkit("evaluate", "--workspace", evaluated_workspace, "MIL", "tgmcf")
    box = read_regions(evaluated_workspace / "results/static/baseline/glide/glide_001.bin")[1]
    assert (box.x, box.y, box.width, box.height) == (100, 90, 40, 40)
    assert score_workspace(evaluated_workspace).scores["MIL"].sequences["glide"].accuracy > 0.6

    assert (
        run_tgmcf_vot("report", evaluated_workspace, "--mine", "tgmcf", "--out", "report").exit_code
        == 0
    )
    page = browser_page("report/index.html")
    assert page.inner_text("#worst a") == "jump"
    timeline = page.locator(".timeline >> nth=0")
    assert timeline.text_content().count("lost at 13") == 3
    assert timeline.locator("svg >> nth=0 >> .confidence").count() == 1

    assert (
        run_tgmcf_vot("render", evaluated_workspace, "glide", "static", "--out", "a.webm").exit_code
        == 0
    )
    video = cv2.VideoCapture("a.webm")
    frames = [video.read()[1] for _ in range(20)]
    blue, green, red = frames[10][:480].transpose(2, 0, 1).astype(int)
    assert (red - np.maximum(green, blue))[179:182, 205:275].max(axis=0).min() > 90


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.usefixtures("reuse_servers")
def test_multistart_runs_forward_and_backward(
    tmp_path, source, run_tgmcf_vot, run_toolkit, is_format_1
):
    (source / "glide/anchor.value").write_text(
        "1\n" + "0\n" * 4 + "1\n" + "0\n" * 11 + "-1\n0\n0\n"
    )
    root = tmp_path / "workspace"
    run_tgmcf_vot("init", root, "--sequences", source / "glide", "--stack", "vot2022/shorttermbox")
    if is_format_1:
        stack, adapter = root / "stack.yaml", "vot_integration.adapter.MultiStartExperiment"
        stack.write_text(stack.read_text().replace(adapter, "multistart"))
        assert "cannot run" in run_tgmcf_vot("check", root, "kcf").output
        run_tgmcf_vot("init", root)
    run_toolkit("evaluate", "--workspace", root, "tgmcf")

    for experiment in ("baseline", "realtime"):
        for anchor, frames in {0: range(1, 20), 5: range(6, 20), 17: range(16, -1, -1)}.items():
            run = read_regions(root / f"results/tgmcf/{experiment}/glide/glide_{anchor:08}.bin")
            assert len(run) == len(frames) + 1
            if experiment == "baseline":
                assert [box.x for box in run[1:]] == pytest.approx(
                    [100 + 2 * k for k in frames], abs=2
                )
    run_toolkit("analysis", "--workspace", root, "tgmcf", "--name", "a")
    results = json.loads((root / "analysis/a.json").read_text())["results"]["baseline"]["results"]
    accuracy, robustness, *_ = results[-1][0]
    assert accuracy > 0.8 and robustness == 1
    assert "vot2022/shorttermbox" in run_tgmcf_vot("pack", root, "tgmcf").output


@pytest.mark.parametrize(
    "format_row",
    [
        lambda k: f"{k + 1},1,{20 + 2 * k},30,36,36",
        lambda k: f"{k},-1,{20.5 + k},30,36,36,1,-1,-1,-1",
        lambda k: f"{k // 2 + 1},{k % 2},20,30,36,36,1,1",
    ],
)
def test_mot_rows_are_not_parsed_as_polygons(tmp_path, format_row):
    (tmp_path / "a.txt").write_text("".join(f"{format_row(k)}\n" for k in range(20)))
    with pytest.raises(InputError, match=r"a\.txt, line 1: .* MOT"):
        read_regions(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("added", "message"), [("cover", "named like"), ("00000021", "is missing")]
)
def test_frame_gap_is_detected_despite_matching_count(
    tmp_path, source, run_tgmcf_vot, added, message
):
    (source / "glide/00000009.jpg").rename(source / f"glide/{added}.jpg")
    result = run_tgmcf_vot("init", tmp_path / "workspace", "--sequences", source)
    assert result.exit_code == 1 and message in result.output


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("occlusion.label", "tags"),
        ("new.tag", "tags"),
        ("00000003.jpg", "images"),
        ("a.value", "values"),
    ],
)
def test_modified_source_is_detected(workspace, source, run_tgmcf_vot, name, message):
    (source / "jump" / name).write_text("1\n" if name.endswith(".value") else "TRUE\n")
    result = run_tgmcf_vot("init", workspace, "--sequences", source)
    assert result.exit_code == 1 and f"its {message} differ" in result.output
