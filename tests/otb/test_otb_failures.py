"""Failures, the primary tracker and speeds in reports and rendered videos."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import scipy.io

from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.matfiles import read_result
from tgmcf.adapters.specification import parse_tracker
from tgmcf.evaluation.comparison_report import failures, key_frames, plots, tables
from tgmcf.evaluation.reports import PlotSelection

pytestmark = pytest.mark.usefixtures("custom_trackers")

LEAVER = """

class Leaver(Bright):
    \"\"\"Leaves the target that starts in row 20 at image 12, and flags that from image 15.\"\"\"

    def init(self, frame, box):
        self.number, self.leaves = 1, box[1] == 20

    def update(self, frame):
        from tgmcf import Estimate

        self.number += 1
        box = (75, 60, 20, 16) if self.leaves and self.number >= 12 else super().update(frame)
        lost = self.leaves and self.number >= 15
        return Estimate(box, 0.25 if lost else 1, lost)
"""


@pytest.fixture
def results(otb, dataset, custom_trackers):
    """The user's tracker in `runs`, and twelve better ones in `theirs`."""
    custom_trackers.write_text(custom_trackers.read_text() + LEAVER)
    assert otb("run", "data", "--out", "runs", "--tracker", "lab:Leaver").code == 0
    for k in range(12):
        Path(f"theirs/T{k}").mkdir(parents=True)
        for name in Dataset("data").names:
            shutil.copy(f"data/{name}/groundtruth_rect.txt", f"theirs/T{k}/{name}.txt")


def test_result_keeps_each_frames_confidence_and_flag(results):
    [track] = read_result(Path("runs/Two_Leaver.mat")).tracks
    assert track.lost.tolist() == [False] * 14 + [True] * 16
    assert track.confidence.tolist() == [1] * 14 + [0.25] * 16


@pytest.mark.parametrize(
    ("arguments", "custom", "count"),
    [
        (["runs", "theirs"], "Leaver", 10),
        (["."], "Leaver", 10),
        (["theirs", "runs"], "T0", 10),
        (["runs", "theirs", "--draw", "T3,T11"], "Leaver", 3),
        (["theirs", "runs", "--mine", "T9", "--draw", "Leaver"], "T9", 2),
    ],
)
def test_primary_tracker_is_drawn_regardless_of_rank(
    otb, results, monkeypatch, arguments, custom, count
):
    legends, add = [], plots.plots.add_legend

    def record(figure, keys, labels):
        styles = [(key.get_color(), key.get_linestyle()) for key in keys]
        legends.append(dict(zip((label.split()[0] for label in labels), styles, strict=True)))
        add(figure, keys, labels)

    monkeypatch.setattr(plots.plots, "add_legend", record)
    assert otb("report", "data", *arguments, "--out", "report", "--strips", "One").code == 0
    success, precision, strip = legends
    assert success == precision and success.items() < strip.items()
    assert (len(success), success[custom], "Leaver" in success) == (count, ("#ff0000", "-"), True)
    assert {path.stem for path in Path("report").glob("*.pdf")} == {
        "success",
        "precision",
        "frames_One",
    }


def test_report_page_in_a_browser(otb, results, browser_page):
    otb("report", "data", "runs", "theirs", "--out", "report")
    worst = json.loads(Path("report/report.json").read_text())["tables"]["worst"]["rows"]
    assert [(row[0], row[2]) for row in worst[:2]] == [("Two", 12), ("One", None)]
    page = browser_page(Path("report/index.html"))

    def is_in_view(selector):
        return 0 <= page.locator(selector).first.bounding_box()["y"] + 1 < 740

    assert is_in_view("#summary .primary") and is_in_view("#worst a")
    for link in page.locator("a").all():
        address = link.get_attribute("href")
        assert (
            page.locator(address).count() if address[0] == "#" else Path("report", address).exists()
        )

    for first in ("Leaver", "T"):
        page.click("#summary th >> text=AUC")
        assert page.inner_text("#summary tbody td").startswith(first)

    page.click("#worst a")
    timeline = page.locator(".timeline:target")
    assert is_in_view(".timeline:target") and timeline.locator("svg").count() == 13
    assert "lost at 12" in timeline.text_content()
    shapes = {
        kind: timeline.locator(f"svg >> nth=0 >> .{kind}").evaluate("path => path.getBBox().x")
        / 240
        for kind in ("failure", "lost-flag")
    }
    assert shapes == pytest.approx({"failure": 11 / 30, "lost-flag": 14 / 30}, abs=0.005)


def test_rendered_video_draws_ground_truth_and_tracker_boxes(otb, results):
    command = ("render", "data", "two", "runs", "theirs", "--draw", "T0", "--out", "a.webm")
    assert otb(*command).code == 0
    video = cv2.VideoCapture("a.webm")
    frames = [video.read()[1] for _ in range(31)]
    assert frames[29] is not None and frames[30] is None

    blue, green, red = frames[19][:512].transpose(2, 0, 1).astype(int)
    for mask, box in [(red - green > 90, (75, 60, 20, 16)), (green - blue > 70, (20, 20, 20, 16))]:
        assert np.array(cv2.boundingRect(np.uint8(mask))) / 6.4 == pytest.approx(box, abs=1)
    assert "--force" in otb(*command).text
    assert ".webm" in otb(*command[:-1], "a.gif").text and not Path("a.gif").exists()


def test_opencv_trackers_run_without_a_wrapper(otb, make_sequence):
    truth = make_sequence(Path("data/Clip"))
    np.savetxt("data/Clip/groundtruth_rect.txt", truth + 0.3, "%g", ",")
    command = ("run", "data", "--out", "runs", "--tracker", "cv2:TrackerMIL_create")
    assert otb(*command, "--set", "samplerSearchWinSize=10").code == 0
    [track] = read_result(Path("runs/Clip_MIL.mat")).tracks
    assert (track.boxes[1:, 2:] == [20, 16]).all()
    assert np.corrcoef(track.boxes[:, 0], truth[:, 0])[0, 1] > 0.8
    assert "featureSetNumFeatures" in otb(*command, "--set", "typo=1", "--force").text
    assert "opencv-contrib" in otb(*command[:-1], "cv2:TrackerAbsent_create").text


def test_key_frames_include_the_failure_and_the_frame_before_it(otb, results, monkeypatch):
    paths, read_image = [], key_frames.read_image
    monkeypatch.setattr(key_frames, "read_image", lambda p: paths.append(p) or read_image(p))
    assert otb("report", "data", "runs", "--out", "report", "--sequences", "Two").code == 0
    assert len(paths) == 6 and {"0011", "0012", "0022"} < {path.stem for path in paths}


def test_render_uses_the_colors_of_the_report(otb, dataset, monkeypatch):
    # C is the best overall and so the primary tracker, but the worst on Two.
    for label, offsets in {"A": (5, 1, 5), "B": (6, 0, 6), "C": (0, 2, 0)}.items():
        Path("runs", label).mkdir(parents=True)
        for name, offset in zip(("One", "Two", "Three"), offsets, strict=True):
            np.savetxt(f"runs/{label}/{name}.txt", Dataset("data")[name].truth + offset)
    outlines = []
    monkeypatch.setattr(failures, "iter_comparison_frames", lambda *a: outlines.extend(a[2]))
    monkeypatch.setattr("tgmcf.io.writer.write_video", lambda *arguments, force: None)
    assert otb("render", "data", "Two", "runs", "--draw", "B", "--out", "a.mp4").code == 0
    selection = compare(Dataset("data"), ["runs"]).select_trackers(None)
    assert [outline[:2] for outline in outlines[1:]] == [(k, selection.get_color(k)) for k in "CB"]


def test_radar_plot_has_each_trackers_score_on_each_attribute(tmp_path, monkeypatch):
    lines = []
    monkeypatch.setattr(plots.plots, "add_legend", lambda _, handles, __: lines.extend(handles))
    aucs = {"IV": (0.5, 0.2), "SV": (0.6, 0.3), "OCC": (0.7, 0.9)}
    scores = {
        code: {label: SimpleNamespace(auc=auc) for label, auc in zip("AB", values, strict=True)}
        for code, values in aucs.items()
    }
    plots.plot_radar(tmp_path / "radar.png", "auc", "AUC", scores, PlotSelection(["A", "B"], 2))
    assert [line.get_ydata().tolist() for line in lines] == [
        [0.5, 0.6, 0.7, 0.5],
        [0.2, 0.3, 0.9, 0.2],
    ]
    low, high = lines[0].axes.get_ylim()
    assert low < 0.2 and high >= 0.9


@pytest.mark.parametrize("source", ["this machine", "another machine", "another program"])
def test_speeds_are_ranked_only_if_one_machine_measured_them(otb, dataset, monkeypatch, source):
    command = ("run", "data", "--out", "runs", "--sequences", "Two", "--tracker")
    otb(*command, "lab:Bright")
    if source == "another machine":
        monkeypatch.setattr("platform.node", lambda: "cluster")
    if source == "another program":
        run = {"type": "rect", "res": Dataset("data")["Two"].truth, "fps": 1e9}
        scipy.io.savemat("runs/Two_Still.mat", {"results": np.array([run], dtype=object)})
    else:
        otb(*command, "lab:Still")
    comparison = compare(Dataset("data"), ["runs"])
    summary, speeds = (
        tables.build_summary_table(comparison),
        tables.build_detail_tables(comparison)[-1],
    )
    assert any(row[-1] for row in summary.find_best_cells()) == (source == "this machine")
    assert any(speeds.find_best_cells()[0]) == (source == "this machine")


def test_opencv_tracking_score_is_the_confidence(monkeypatch):
    tracker = SimpleNamespace(
        init=lambda *_: None, update=lambda _: (True, (1, 2, 3, 4)), getTrackingScore=lambda: 0.25
    )
    monkeypatch.setattr(cv2, "TrackerDemo", SimpleNamespace(create=lambda: tracker), raising=False)
    adapter, frame = parse_tracker("cv2:TrackerDemo_create").create(), np.zeros((9, 9), np.uint8)
    adapter.init(frame, (1, 1, 3, 3))
    assert adapter.update(frame) == ((1, 2, 3, 4), 0.25, False)
