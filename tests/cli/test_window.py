"""Drawing boxes with a real mouse pointer, on a virtual screen."""

import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

import tgmcf
from tgmcf.io.sources import open_source

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs X11")


@pytest.fixture
def x_display(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1600x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.delenv("QT_QPA_PLATFORM", raising=False)
        yield
        server.terminate()


@contextmanager
def open_window(*arguments, title="Drag a box"):
    """Start `track`, and yield it with a function that works its window."""
    command = [sys.executable, "-m", "tgmcf", "track", *arguments, "--out=b.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            search = ["xdotool", "search", "--sync", "--onlyvisible", "--name", title]
            window = subprocess.check_output(search, text=True, timeout=60).split()[0]
            time.sleep(0.5)

            def xdotool(actions):
                actions = actions.replace("to ", f"mousemove --window {window} ")
                subprocess.run(["xdotool", *actions.split(), "sleep", "0.1"], check=True)

            xdotool(f"windowfocus --sync {window}")
            yield process, xdotool
        finally:
            process.kill()


def test_drawn_boxes_are_scaled_to_frame_coordinates(x_display, clip, save_frames, read_rows):
    save_frames("large", [cv2.resize(frame, (2560, 1440)) for frame in clip.frames[:2]], "{}.jpg")
    with open_window("large") as (process, xdotool):
        xdotool("key Return")  # Without a box, nothing starts.
        xdotool("to 100 50 click 1")
        xdotool("to 100 50 mousedown 1 to 160 130 mouseup 1")
        xdotool("to 500 500 mousedown 1 to 600 600 mouseup 1")
        xdotool("key BackSpace")
        xdotool("to 400 300 mousedown 1 to 350 200 mouseup 1")
        xdotool("key Return")
        assert process.wait(timeout=120) == 0, process.stderr.read()
    starts = [row for row in read_rows("b.csv") if row["frame"] == "0"]
    drawn = [[float(row[key]) for key in ("x", "y", "width", "height")] for row in starts]
    assert drawn == [[200, 100, 120, 160], [700, 400, 100, 200]]


def test_escape_cancels(x_display, clip_directory):
    with open_window(clip_directory) as (process, xdotool):
        xdotool("to 60 80 mousedown 1 to 100 120 mouseup 1 key Escape")
        assert process.wait(timeout=60) == 1
        assert "Cancelled" in process.stderr.read()
    assert not list(Path().glob("*.csv"))


def test_show_does_not_change_the_video(x_display, run_cli, clip, clip_directory, read_rows):
    command = [
        sys.executable,
        "-m",
        "tgmcf",
        "track",
        clip_directory,
        clip.box,
        "--show",
        "--out=b.csv",
    ]
    subprocess.run([*command, "--video=seen.mp4"], check=True, timeout=120)
    assert len(read_rows("b.csv")) == 30
    assert run_cli("track", clip_directory, clip.box, "--out=c.csv", "--video=unseen.mp4").code == 0
    np.testing.assert_array_equal(list(open_source("seen.mp4")), list(open_source("unseen.mp4")))


def test_paused_run_accepts_a_new_target_and_a_correction(x_display, clip, save_frames, read_rows):
    save_frames("long", clip.frames[:1] * 100)
    with open_window(
        "long", clip.box, "--show", "--plain", "--video=v.mp4", title="Space pauses"
    ) as (
        process,
        xdotool,
    ):
        xdotool("key space sleep 0.5")
        xdotool("to 200 20 mousedown 1 to 240 70 mouseup 1")
        xdotool("key 0")
        xdotool("to 150 130 mousedown 1 to 190 180 mouseup 1")
        xdotool("key space")
        assert process.wait(timeout=120) == 0, process.stderr.read()
        printed = re.findall(r"--boxes, (.*)", process.stderr.read())
    rows, paused = read_rows("b.csv"), printed[0].partition(",")[0]
    assert printed == [f"{paused},1,200,20,40,50", f"{paused},0,150,130,40,50"]
    assert [row["x"] for row in rows if row["frame"] == paused] == ["150.00", "200.00"]
    assert [float(row["x"]) for row in rows[-2:]] == pytest.approx([150, 200], abs=2)
    [image] = islice(open_source("v.mp4"), int(paused), int(paused) + 1)
    assert cv2.absdiff(image, clip.frames[0])[18:23, 205:235].max(axis=(0, 2)).min() > 60

    Path("drawn.csv").write_text("\n".join(["frame,target,x,y,width,height", *printed]))
    again = ["track", "long", clip.box, "--boxes=drawn.csv", "--no-backward", "--out=again.csv"]
    subprocess.run([sys.executable, "-m", "tgmcf", *again], check=True)
    assert read_rows("again.csv") == rows


def test_closed_window_means_quit(x_display):
    script = """if True:
        import cv2, numpy
        from tgmcf.cli.window import Window
        window, image, wait = Window(), numpy.zeros((99, 99, 3), "uint8"), cv2.waitKey
        print(window.show_image(image))
        cv2.waitKey = lambda delay: cv2.destroyAllWindows() or wait(100)
        print(window.show_image(image))
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60)
    assert printed.split() == ["-1", "None"]


def test_headless_opencv_gives_a_one_line_error(run_cli, clip, clip_directory, monkeypatch):
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "  GUI:          NONE\n")
    result = run_cli("track", clip_directory, clip.box, "--show")
    [line] = result.stderr.splitlines()
    assert result.code == 1 and "headless" in line and "--video" in line


def test_without_a_screen_the_box_option_is_named(run_cli, clip_directory, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    result = run_cli("track", clip_directory)
    assert result.code == 1 and "--box X,Y,W,H" in result.stderr


def test_imshow_works_after_importing_only_the_writer(x_display):
    script = (
        "import tgmcf.io.writer, cv2, numpy; cv2.imshow('a', numpy.ones((9, 9)));cv2.waitKey(1)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_pyav_is_imported_by_one_module_only():
    paths = Path(tgmcf.__file__).parent.rglob("*.py")
    pattern = re.compile(r"^\s*(import|from) av\b", re.MULTILINE)
    assert [path.name for path in paths if pattern.search(path.read_text("utf-8"))] == ["ffmpeg.py"]
