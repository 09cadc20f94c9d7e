"""`track` with keyframes: both directions, absence, and the intervals to review."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import tgmcf
from tgmcf.annotation.api import track_keyframes
from tgmcf.io.sources import open_source
from tgmcf.synthetic import generate_frames

HEADER = "frame,target,x,y,width,height\n"


def get_boxes(rows, target=0):
    selected = [row for row in rows if row["target"] == str(target)]
    return np.array([[float(row[key]) for key in tgmcf.Box._fields] for row in selected])


def test_late_target_keeps_the_source_frame_indices(run_cli, clip, clip_directory, read_rows):
    options = "--box=20:100,100,40,40", "--box=5:200,30,50,60", "--video=v.mp4", "--out=b.csv"
    assert run_cli("track", clip_directory, *options).code == 0
    rows = read_rows("b.csv")
    expected = [(n, 1) for n in range(5, 30)] + [(n, 0) for n in range(20, 30)]
    assert [(int(row["frame"]), int(row["target"])) for row in rows] == sorted(expected)
    assert float(rows[-2]["x"]) == pytest.approx(clip.boxes[-1][0], abs=2)
    assert {row["time"] for row in rows} == {""}
    assert [frame.shape for frame in open_source("v.mp4")] == [(540, 1152, 3)] * 30


@pytest.mark.parametrize("options", [["--box=20:100,100,40,40", "--backward"], ["--boxes=k.csv"]])
def test_late_keyframe_is_tracked_back_to_frame_0(
    run_cli, clip, clip_directory, read_rows, options
):
    Path("k.csv").write_text(HEADER + "20,0,100,100,40,40")
    assert run_cli("track", clip_directory, *options, "--out=b.csv", "--video=v.webm").code == 0
    np.testing.assert_allclose(get_boxes(read_rows("b.csv")), clip.boxes, atol=2)
    assert [frame.shape for frame in open_source("v.webm")] == [(540, 1152, 3)] * 30


def test_targets_with_staggered_keyframes_match_the_python_api(
    run_cli, clip, clip_directory, run_ffmpeg, read_rows
):
    keyframes = {
        0: {3: clip.boxes[3], 17: clip.boxes[17], 18: clip.boxes[18], 22: None, 25: clip.boxes[25]},
        4: {9: (200, 30, 50, 60), 29: (201, 30, 50, 60)},
    }
    rows = [
        f"{index},{target},{','.join(map(str, box or [''] * 4))}"
        for target, boxes in keyframes.items()
        for index, box in boxes.items()
    ]
    Path("k.csv").write_text(HEADER + "\n".join(rows))
    run_ffmpeg("-i walk/%04d.png -g 7 -pix_fmt yuv420p walk.mp4")
    assert run_cli("track", "walk.mp4", "--boxes=k.csv", "--out=b.csv").code == 0
    rows, frames = read_rows("b.csv"), list(open_source("walk.mp4"))
    assert [float(row["time"]) for row in rows[::2]] == pytest.approx(np.arange(30) / 25)
    for target, boxes in keyframes.items():
        expected = [estimate.box for estimate in track_keyframes(frames, boxes)]
        np.testing.assert_allclose(get_boxes(rows, target), expected, atol=0.006)


def test_no_backward_corrects_from_the_keyframe_on(run_cli, clip, clip_directory, read_rows):
    run_cli("track", clip_directory, "--box=200,30,40,40", "--out=wrong.csv")
    header, first, *later = Path("wrong.csv").read_text().splitlines()
    edited = ",".join(["10,0,80,90,40,40", *later[9].split(",")[6:]])
    Path("fix.csv").write_text("\n".join([header, edited, first, "12,7,200,30,40,40"]))
    command = "track", clip_directory, "--boxes=fix.csv", "--no-backward"
    assert run_cli(*command, "--out=b.csv").code == 0
    rows = read_rows("b.csv")
    assert rows[:10] == read_rows("wrong.csv")[:10]
    assert (rows[10]["x"], rows[10]["confidence"]) == ("80.00", "1.0000")
    assert [row["target"] for row in rows[-2:]] == ["0", "7"]
    assert float(rows[-2]["x"]) == pytest.approx(clip.boxes[-1][0], abs=2)
    assert "is the input" in run_cli(*command, "--out=fix.csv", "--force").stderr


@pytest.mark.parametrize("options", [[], ["--no-backward"]])
def test_absent_frames_are_lost_and_not_listed(run_cli, clip_directory, read_rows, options):
    rows = "0,0,,,,\n4,0,68,84,40,40\n8,0,76,88,40,40\n12,0,,,,\n20,0,100,100,40,40"
    Path("k.csv").write_text(HEADER + rows)
    result = run_cli("track", clip_directory, "--boxes=k.csv", "--out=b.csv", *options)
    lost = [int(row["frame"]) for row in read_rows("b.csv") if row["lost"] == "1"]
    assert lost == [*range(4), *range(12, 20)]
    assert "Review" not in result.stderr


def test_conflicting_or_unreachable_keyframes_are_errors(run_cli, clip, clip_directory, read_rows):
    Path("fix.csv").write_text(HEADER + "0,0,1,1,9,9\n30,0,1,1,9,9")
    command = "track", clip_directory, "--boxes=fix.csv"
    assert "both define target 0" in run_cli(*command, clip.box).stderr
    for options in ([], ["--no-backward"]):
        result = run_cli(*command, "--out=b.csv", *options)
        assert result.code == 1 and "line 3: the source ends with frame 29" in result.stderr
    assert len(read_rows("b.partial.csv")) == 30
    assert run_cli(*command, "--frames=9").code == 0


def test_corners_are_reported_with_the_equivalent_box(run_cli, clip_directory):
    result = run_cli("track", clip_directory, "--box=200,150,240,190")
    assert result.code == 1 and "write 200,150,40,40" in result.stderr
    assert run_cli("track", clip_directory, "--box=310,150,40,40", "--frames=2").code == 0


def test_lost_frames_survive_all_formats_and_are_listed(run_cli, save_frames, read_rows):
    boxes = [(60 + step, 80, 40, 40) for step in range(40)]
    save_frames("walk", generate_frames(boxes, hidden=range(15, 25)))
    targets = "--box=60,80,40,40", "--box=30:92,80,40,40"
    stderr = run_cli("track", "walk", *targets, "--out=b.csv").stderr
    rows = read_rows("b.csv")
    lost = [row["frame"] for row in rows if row["lost"] == "1"]
    low = [row["frame"] for row in rows if float(row["confidence"]) < 0.9]
    assert len(lost) > 5 and set(lost) <= set(low)
    assert [line.strip() for line in stderr.splitlines()[2:4]] == [
        f"frames 15 to {low[-1]}: target 0 was lost",
        "frames 30 to 39: targets 0 and 1 overlapped",
    ]

    run_cli("track", "walk", *targets, "--format=mot", "--out=mot.txt")
    run_cli("track", "walk", *targets, "--format=mot", "--out=cvat.zip")
    found = [[*map(float, [*row.values()][:6]), 1, 1, 1] for row in rows if row["lost"] == "0"]
    mot = np.loadtxt("mot.txt", delimiter=",")
    assert mot == pytest.approx(np.add(found, [1, 1, 1, 1, 0, 0, 0, 0, 0]), abs=0.011)
    cvat = np.loadtxt(zipfile.Path("cvat.zip", "gt/gt.txt").read_text().split(), delimiter=",")
    assert cvat == pytest.approx(np.add(found, [1, 1, 0, 0, 0, 0, 0, 0, 0]))

    for name in ("b.csv", "mot.txt", "cvat.zip"):
        assert run_cli("track", "walk", f"--boxes={name}", "--out=again.csv", "--force").code == 0
        again = [row for row in read_rows("again.csv") if row["target"] == "0"]
        assert [row["frame"] for row in again if row["lost"] == "1"] == lost
        np.testing.assert_allclose(get_boxes(again)[:15], get_boxes(rows)[:15], atol=0.011)


@pytest.mark.parametrize("extra_row", ["", "25,0,110,105,40,40"])
def test_tracker_with_a_shared_model_tracks_each_target(
    run_cli, clip, clip_directory, read_rows, shared_state_tracker, extra_row
):
    Path("k.csv").write_text(HEADER + f"0,0,60,80,40,40\n0,1,200,30,50,60\n{extra_row}")
    options = "--boxes=k.csv", f"--tracker={shared_state_tracker}", "--out=b.csv"
    assert run_cli("track", clip_directory, *options).code == 0
    np.testing.assert_allclose(get_boxes(read_rows("b.csv"), 0), clip.boxes, atol=0.01)
    np.testing.assert_allclose(get_boxes(read_rows("b.csv"), 1), [(200, 30, 50, 60)] * 30)
