"""`tgmcf track` and `tgmcf demo`, from arguments to files."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import tgmcf
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.io.ffmpeg import av
from tgmcf.io.sources import open_source
from tgmcf.presets import PRESETS


def get_boxes(rows):
    return np.array([[float(row[key]) for key in ("x", "y", "width", "height")] for row in rows])


def test_default_run_tracks_the_target(run_cli, clip, clip_directory, read_rows):
    assert run_cli("track", clip_directory, clip.box).code == 0
    rows = read_rows("walk-tgmcf-plus.csv")
    assert [row["frame"] for row in rows] == [str(index) for index in range(30)]
    assert {(row["tracker"], row["lost"]) for row in rows} == {("tgmcf-plus", "0")}
    np.testing.assert_allclose(get_boxes(rows), clip.boxes, atol=3)
    assert sorted(path.name for path in Path().iterdir()) == ["walk", "walk-tgmcf-plus.csv"]


@pytest.mark.parametrize("name", PRESETS)
def test_each_target_matches_the_python_api(run_cli, clip, clip_directory, read_rows, name):
    options = "--box=200,30,50,60", "--tracker", name, "--set=padding=1.2", "--out=new/b.csv"
    assert run_cli("track", clip_directory, clip.box, *options).code == 0
    for target, box in enumerate([clip.boxes[0], (200, 30, 50, 60)]):
        tracker = tgmcf.create(name, padding=1.2)
        expected = [tracker.init(clip.frames[0], box), *map(tracker.update, clip.frames[1:])]
        rows = [row for row in read_rows("new/b.csv") if row["target"] == str(target)]
        np.testing.assert_allclose(get_boxes(rows), [e.box for e in expected], atol=0.006)
        confidences = [float(row["confidence"]) for row in rows]
        np.testing.assert_allclose(confidences, [e.confidence for e in expected], atol=1e-4)
        assert rows[0]["tracker"] == f"{name} padding=1.2"


def test_rows_can_be_piped(run_cli, clip, clip_directory):
    lines = run_cli("track", clip_directory, clip.box, "--out=-", "--frames=3").stdout.splitlines()
    assert [line.split(",")[0] for line in lines] == ["frame", "0", "1", "2"]
    assert list(Path().iterdir()) == [clip_directory]


@pytest.mark.parametrize(
    "text",
    ["60, 80, 40, 40", "(60,80,40,40)", "[60.0 80 40 4e1]", "60\t80\t40\t40\r", "60;80;40;40;"],
)
def test_box_option_accepts_pasted_formats(run_cli, clip_directory, text):
    out = run_cli("track", clip_directory, "--box", text, "--out=-", "--frames=1").stdout
    assert "0,0,60.00,80.00,40.00,40.00," in out


def test_16_bit_images_are_tracked_and_rendered(run_cli, clip, save_frames, read_rows):
    clip_directory = save_frames(
        "ir", [frame[..., 1].astype(np.uint16) + 7000 for frame in clip.frames]
    )
    assert (
        run_cli(
            "track", clip_directory, clip.box, "--out=b.csv", "--video=v.webm", "--frames=9"
        ).code
        == 0
    )
    np.testing.assert_allclose(get_boxes(read_rows("b.csv")), clip.boxes[:9], atol=3)
    scene = list(open_source("v.webm"))[-1][:100, 100:660]
    assert scene.std() > 10


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("walk --box=1,2,3", "'1,2,3'"),
        ("walk --box=a,b,c,d", "'a,b,c,d'"),
        ("walk --box=10,10,0,40", "width"),
        ("walk --box=nan,10,40,40", "nan"),
        ("walk --box=900,10,40,40", "900"),
        ("walk --box=1,1,9,9 --set=nodes=3", "nodes"),
        ("walk --box=1,1,9,9 --tracker=csrt", "csrt"),
        ("walk --box=1,1,9,9 --video=v.gif", ".mp4 or .webm"),
        ("walk --box=-1:1,1,9,9", "FRAME:X,Y,W,H"),
        ("walk --box=1,1,9,9 --box=20:900,1,9,9", "--box 20:900"),
        ("walk --box=20:1,1,9,9 --frames=20", "before the first box"),
        ("walk --box=1,1,9,9 --label=person", "ID=NAME"),
        ("walk --box=1,1,9,9 --label=1=person", "no such target"),
        ("walk --box=1,1,9,9 --label=0==SUM(A1)", "start with a letter"),
        ("walk --box=1,1,9,9 --backward --show", "--backward"),
        ("walk --box=1,1,9,9 --format=yolo --out=-", "directory"),
        ("walk --box=1,1,9,9 --format=otb --out=walk --force", "an input"),
        ("walk --box=1,1,9,9 --plain", "--video"),
        ("walk --boxes=notes.txt", "header"),
        ("walk --box=1,1,9,9 --out=walk", "is a directory"),
        ("walk --box=1,1,9,9 --out=walk/0001.png --force", ".csv"),
        ("walk --box=1,1,9,9 --out=notes.txt/b.csv", "notes.txt"),
        ("[red]gone.mp4 --box=1,1,9,9", "[red]gone.mp4"),
        ("notes.txt --box=1,1,9,9", "notes.txt"),
        ("empty.mp4 --box=1,1,9,9", "empty.mp4"),
        ("walk/0001.png --box=1,1,9,9", "single image"),
    ],
)
def test_bad_input_gives_one_message_and_no_file(run_cli, clip_directory, arguments, expected_text):
    Path("notes.txt").write_text("60,80,40,40\n" * 500)
    Path("empty.mp4").touch()
    result = run_cli("track", *arguments.split())
    assert result.code == 1
    [message] = result.stderr.splitlines()
    assert message.startswith("Error: ") and expected_text in message
    assert sorted(path.name for path in Path().iterdir()) == ["empty.mp4", "notes.txt", "walk"]


@pytest.mark.parametrize("name", ["b.csv", "v.webm"])
def test_file_is_replaced_only_with_force(run_cli, clip, clip_directory, name):
    Path(name).write_bytes(b"mine")
    command = "track", clip_directory, clip.box, "--out=b.csv", "--video=v.webm", "--frames=2"
    assert "--force" in run_cli(*command).stderr
    assert Path(name).read_bytes() == b"mine"
    assert run_cli(*command, "--force").code == 0
    assert Path(name).read_bytes() != b"mine"


def test_input_is_never_replaced(run_cli, clip):
    Path("clip.webm").write_bytes(DEMO_CLIP.read_bytes())
    result = run_cli(
        "track", "clip.webm", clip.box, "--video", Path("clip.webm").absolute(), "--force"
    )
    assert result.code == 1 and "is the input" in result.stderr
    assert Path("clip.webm").read_bytes() == DEMO_CLIP.read_bytes()


def is_on_pedestrian(boxes):
    centers = boxes[:, :2] + boxes[:, 2:] / 2
    # Model-labelled: his middle just after the signpost, beside another man, and at the end.
    return np.allclose(centers[[39, 79]], [(460, 190), (674, 213)], rtol=0, atol=15)


def iter_views_with_box_jitter(name, count):
    """One run can turn on rounding, so the demo is judged from many starts."""
    first, *later = open_source(DEMO_CLIP)
    tracker = tgmcf.create(name)
    for offset in np.random.default_rng(0).uniform(-0.5, 0.5, (count, 4)):
        tracker.init(first, DEMO_BOX + offset)
        yield [tracker.inspect()] + [(tracker.update(f), tracker.inspect())[1] for f in later]


def test_tgmcf_rejects_the_occluder_and_tracks_the_pedestrian():
    success_count = 0
    for views in iter_views_with_box_jitter("tgmcf", 15):
        rejected = {v.frame_index for v in views if v.decision and not v.decision.accepted}
        is_tracked = is_on_pedestrian(np.array([view.estimate.box for view in views]))
        success_count += is_tracked and bool(rejected) and rejected <= set(range(31, 41))
    assert success_count > 7


def test_demo_tracks_the_pedestrian_and_replaces_no_file(run_cli, read_rows):
    Path("demo-tgmcf-plus.csv").write_text("mine")
    assert run_cli("demo").code == 0
    assert Path("demo-tgmcf-plus.csv").read_text() == "mine"
    rows = read_rows("demo-tgmcf-plus-2.csv")
    assert len(rows) == len(list(open_source("demo-tgmcf-plus.webm"))) == 80
    assert get_boxes(rows)[25, 0] > DEMO_BOX.x + 100


def test_clip_is_small():
    assert DEMO_CLIP.stat().st_size < 1_000_000


def test_help_lists_the_commands_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "tgmcf", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    listed = {line.split()[0] for line in result.stdout.splitlines() if line.strip()}
    assert {"track", "demo", "annotate", "render", "otb", "vot", "notebooks"} <= listed
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "numba", "scipy", "matplotlib", "h5py", "vot"}


def test_demo_draws_the_tree_of_custom_components(guide_module, command, read_rows):
    command("demo", "--tracker", "mine:mosse_tree", "--set", "max_nodes=3")
    rows = read_rows("demo-mosse_tree.csv")
    assert rows[0]["tracker"] == "mosse_tree max_nodes=3"
    assert float(rows[15]["x"]) > DEMO_BOX.x + 50
    assert next(iter(open_source("demo-mosse_tree.webm"))).shape == (540, 1152, 3)


def test_any_class_can_track_and_its_settings_stay_text(
    guide_module, command, clip_directory, read_rows
):
    Path("mine.py").write_text(
        "class Once:\n"
        "    def __init__(self, box): self.answers = [box]\n"
        "    def init(self, frame, box): pass\n"
        "    def update(self, frame): return self.answers.pop() if self.answers else None\n"
    )
    options = ["--tracker=mine:Once", "--set=box=1,2,3,4", "--video=v.webm"]
    command("track", clip_directory, "--box=5,5,9,9", *options)
    rows = read_rows("walk-Once.csv")
    assert [(row["x"], row["lost"]) for row in rows[1:3]] == [("1.00", "0"), ("1.00", "1")]
    assert rows[0]["tracker"] == "Once box=(1, 2, 3, 4)"
    assert len(list(open_source("v.webm"))) == 30


def test_plain_video_keeps_the_sample_aspect_ratio(run_cli, run_ffmpeg):
    run_ffmpeg(
        "-f lavfi -i testsrc=size=160x120:duration=0.2 -vf setsar=4/3 -pix_fmt yuv420p wide.mp4"
    )
    assert run_cli("track", "wide.mp4", "--box=20,20,40,40", "--plain", "--video=out.mp4").code == 0
    with av.open("out.mp4") as video:
        assert video.streams.video[0].display_aspect_ratio == Fraction(16, 9)


def test_track_does_not_import_the_evaluation_package(clip, clip_directory):
    command = [sys.executable, "-X", "importtime", "-m", "tgmcf", "track", clip_directory]
    result = subprocess.run([*command, clip.box], capture_output=True, text=True, check=True)
    assert "tgmcf.annotation.sweep" in result.stderr and "tgmcf.evaluation" not in result.stderr
