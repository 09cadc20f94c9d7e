"""What each release wrote for the generated sequence below; expected.json has its scores."""

import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.io import loadmat

import tgmcf
from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.matlab import answer_request
from tgmcf.adapters.specification import parse_tracker
from tgmcf.evaluation.metrics import center_error
from tgmcf.evaluation.migration import FORMAT_VERSION, migrate_record
from tgmcf.evaluation.provenance import build_metadata, decode_record, find_difference
from tgmcf.synthetic import generate_frames

BOXES = np.array([(80 + 2.3 * i, 100 + 25 * np.sin(i / 7), 40, 40) for i in range(40)])


@pytest.fixture(params=["format1", "format2"])
def expected(request, tmp_path, monkeypatch):
    """Change to a copy of a release's files, with images, and return that release's scores."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "copy"))
    for pattern in ("otb/Walk/img/{:04}.png", "workspace/sequences/walk/color/{:08}.png"):
        Path(pattern).parent.mkdir()
        for number, frame in enumerate(generate_frames(BOXES), 1):
            cv2.imwrite(pattern.format(number), frame)
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize("name", ["kcf", "tgmcf"])
def test_kcf_and_tgmcf_keep_their_tracks(expected, name):
    first, *frames = generate_frames(BOXES)
    tracker = tgmcf.create(name)
    tracker.init(first, BOXES[0])
    actual = np.array([tracker.update(frame).box[:2] for frame in frames])
    # Rounding grows to a tenth of a pixel, and can change one of kcf's whole-cell steps.
    assert np.median(abs(actual - expected["tracks"][name]).max(axis=1)) < 0.15


def test_otb_results_keep_their_scores(expected, command):
    scores = compare(Dataset("otb"), ["results"]).scores()
    assert scores.keys() == expected["otb"].keys()
    for label, score in scores.items():
        assert [score.auc, score.precision, score.acle] == pytest.approx(expected["otb"][label])
    command("otb", "report", "otb", "results", "--out", "report")
    command("otb", "export", "otb", "results", "--out", "export")
    assert len(list(Path("export").glob("*.zip"))) == len(scores)


def test_matlab_function_runs(expected):
    stored = re.search(r"^tracker = '(.*)';", Path("run_TGMCFplus.m").read_text(), re.M)[1]
    images = sorted(map(str, Path("otb/Walk/img").iterdir()))
    Path("request").write_text("\n".join([stored, "81 101 40 40", *images]))
    answer_request(Path("request"), Path("reply"))
    assert center_error(np.fromfile("reply")[:-1].reshape(-1, 4) - [1, 1, 0, 0], BOXES).max() < 3


def test_workspace_keeps_its_scores_and_its_entries_run(expected, command):
    pytest.importorskip("vot", reason="needs the vot extra")
    from vot_integration.scoring import score_workspace

    # In format 1, `mine` also sets parent_pull, which is inactive and rejected in new entries.
    command("vot", "init", "workspace", "--set", "max_nodes=5", "--id", "mine")
    scored = score_workspace("workspace")
    assert scored.scores.keys() == expected["vot"].keys()
    for name, score in scored.scores.items():
        assert [score.accuracy, score.failures] == pytest.approx(expected["vot"][name])
    if "code" in Path("workspace/results/mine/baseline/walk/walk_001_tgmcf.value").read_text():
        shutil.rmtree("workspace/results")  # `check` fails beside results of different code.
    assert "mine: ok" in command("vot", "check", "workspace", "mine")


@pytest.mark.parametrize("expected", ["format1"], indirect=True)
def test_lesson_clip_choice_loads(expected):
    pytest.importorskip("anywidget", reason="needs the notebooks extra")
    from tgmcf.teaching.chooser import saved_choice

    clip = saved_choice().load()
    assert (clip.name, len(clip), clip.box) == ("Walk", 30, (80, 100, 40, 40))


@pytest.mark.parametrize("expected", ["format2"], indirect=True)
def test_track_output_is_a_valid_boxes_file(expected, command):
    command("track", "otb/Walk/img", "--boxes", "tracks.csv", "--out", "again.csv")
    stored, actual = (
        np.loadtxt(name, delimiter=",", skiprows=1, usecols=range(6))
        for name in ("tracks.csv", "again.csv")
    )
    np.testing.assert_allclose(actual, stored, atol=0.01)


@pytest.mark.parametrize("label", ["KCFbase", "TGMCF"])
def test_unchanged_preset_differs_from_a_stored_result_only_in_its_code(expected, label):
    run = loadmat(f"results/Walk_{label}.mat", simplify_cells=True)["results"]
    record = decode_record(run["tgmcf"])
    current = build_metadata(parse_tracker(record["tracker"]))
    assert find_difference(record, current, keys=()) == ""
    changed = build_metadata(parse_tracker(record["tracker"], ["failure.uncertain_score=3"]))
    assert find_difference(record, changed, keys=()) == "failure.uncertain_score unset, not 3.0"


def test_record_of_a_later_format_is_rejected():
    with pytest.raises(tgmcf.InputError, match="Upgrade tgmcf"):
        migrate_record({"format": FORMAT_VERSION + 1, "settings": {}})
