"""Corrupt frames, signals and failed writes leave readable partial output and no final file."""

import errno
import json
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest

from tgmcf.errors import InputError
from tgmcf.io.files import atomic_path
from tgmcf.io.sources import open_source

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
OUTPUTS = "--out=b.csv", "--video=v.webm"


@pytest.fixture
def camera(clip, monkeypatch):
    """A mock of camera 0. It sends 12 frames, and then calls the `read_last` of the test."""
    real_capture = cv2.VideoCapture

    class Camera:
        frames = iter(clip.frames[:12])
        released = False

        def isOpened(self):
            return True

        def get(self, name):
            return 0

        def read(self):
            frame = next(self.frames, None)
            return self.read_last() if frame is None else (True, frame)

        def release(self):
            self.released = True

    fake = Camera()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *a: fake if a == (0,) else real_capture(*a))
    return fake


@pytest.mark.parametrize("error", ["corrupt", "missing", "resized"])
def test_frames_before_a_read_error_go_to_partial_files(
    run_cli, clip, clip_directory, read_rows, error
):
    run_cli("track", clip_directory, clip.box, "--out=b.csv")
    complete = read_rows("b.csv")
    Path("b.partial.csv").write_text("from an earlier error")
    bad = clip_directory / "0009.png"
    if error == "missing":
        bad.unlink()
    elif error == "corrupt":
        bad.write_bytes(bad.read_bytes()[:500])
    else:
        cv2.imwrite(str(bad), clip.frames[8][:200])

    result = run_cli("track", clip_directory, clip.box, *OUTPUTS, "--force")

    assert result.code == 1 and "b.partial-2.csv" in result.stderr
    assert read_rows("b.partial-2.csv") == complete[:8]
    assert len(list(open_source("v.partial.webm"))) == 8
    assert read_rows("b.csv") == complete and not Path("v.webm").exists()
    assert Path("b.partial.csv").read_text() == "from an earlier error"


def test_ctrl_c_completes_a_camera_run(run_cli, clip, camera, read_rows):
    camera.read_last = lambda: (signal.raise_signal(signal.SIGINT), clip.frames[12])
    assert run_cli("track", "0", clip.box, *OUTPUTS).code == 0
    assert len(read_rows("b.csv")) == len(list(open_source("v.webm"))) == 13
    assert camera.released


def test_disconnected_camera_is_an_error(run_cli, clip, camera, read_rows):
    camera.read_last = lambda: (False, None)
    result = run_cli("track", "0", clip.box, "--out=b.csv")
    assert result.code == 1 and "Camera 0 stopped" in result.stderr
    assert len(read_rows("b.partial.csv")) == 12


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_signal_leaves_only_readable_partial_files(clip, clip_directory, read_rows, name):
    for number in range(31, 3000):
        (clip_directory / f"{number:04d}.png").hardlink_to(clip_directory / "0030.png")
    command = [sys.executable, "-m", "tgmcf", "track", clip_directory, clip.box, *OUTPUTS]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not Path("b.partial.csv").exists() or len(read_rows("b.partial.csv")) < 5:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.send_signal(getattr(signal, name))
        message = process.communicate()[1]
    assert sorted(path.name for path in Path().glob("*.*")) == ["b.partial.csv", "v.partial.webm"]
    rows = read_rows("b.partial.csv")
    assert len(rows) >= 5 and rows[-1]["tracker"] == "tgmcf-plus"
    if name != "SIGKILL":
        assert process.returncode == 128 + getattr(signal, name)
        assert "b.partial.csv" in message and "Traceback" not in message
        assert len(list(open_source("v.partial.webm"))) == len(rows)


@pytest.fixture
def run_with_size_limit(run_cli, clip):
    """Run `track` so that a write beyond a file size fails, as on a full disk."""
    resource = pytest.importorskip("resource")

    def run_with_size_limit(limit, *options):
        previous = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, previous[1]))
        try:
            return run_cli("track", "walk", clip.box, *options)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, previous)

    return run_with_size_limit


def test_failed_write_keeps_whole_rows_and_the_earlier_result(
    run_cli, run_with_size_limit, clip, clip_directory, read_rows
):
    run_cli("track", clip_directory, clip.box, "--out=b.csv")
    earlier = read_rows("b.csv")
    result = run_with_size_limit(1000, "--out=b.csv", "--force")
    assert result.code == 1 and "b.partial.csv" in result.stderr.splitlines()[-1]
    partial = read_rows("b.partial.csv")
    assert read_rows("b.csv") == earlier and 10 < len(partial) < 30
    assert partial == earlier[: len(partial)]


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_failed_write_leaves_a_playable_video(
    run_cli, run_with_size_limit, clip, save_frames, suffix
):
    save_frames("walk", (clip.frames + clip.frames[::-1]) * 2, "{}.bmp")
    run_cli("track", "walk", clip.box, "--out=-", "--plain", f"--video=whole{suffix}")
    limit = Path(f"whole{suffix}").stat().st_size * 3 // 4
    result = run_with_size_limit(limit, "--out=b.csv", "--plain", f"--video=v{suffix}")
    assert result.code == 1 and f"v.partial{suffix}" in result.stderr.splitlines()[-1]
    frames = []
    with suppress(InputError):  # The last fragment is incomplete.
        frames.extend(open_source(f"v.partial{suffix}"))
    assert 50 <= len(frames) < 120 and not Path(f"v{suffix}").exists()


def test_failed_write_leaves_a_readable_archive(run_with_size_limit, clip, save_frames):
    save_frames("walk", (clip.frames + clip.frames[::-1]) * 3, "{}.bmp")
    assert run_with_size_limit(1200, "--format=mot", "--out=m.zip").code == 1
    rows = np.loadtxt(zipfile.Path("m.partial.zip", "gt/gt.txt").open(), delimiter=",")
    assert 20 < len(rows) < 180 and list(rows[:, 0]) == list(range(1, len(rows) + 1))


def test_read_error_leaves_consistent_partial_datasets(run_cli, clip, clip_directory):
    (clip_directory / "0012.png").write_bytes(b"corrupt")
    for name in ("otb", "coco", "yolo"):
        assert run_cli("track", "walk", clip.box, f"--format={name}", f"--out={name}").code == 1
        assert len([*Path(f"{name}-partial").glob("im*/*.jpg")]) == 11 and not Path(name).exists()
    assert len(np.loadtxt("otb-partial/groundtruth_rect.txt", delimiter=",")) == 11
    assert len(json.loads(Path("coco-partial/annotations.json").read_text())["annotations"]) == 11


def test_camera_rejects_several_targets_of_a_shared_model(
    run_cli, clip, camera, shared_state_tracker
):
    options = "--box=200,30,50,60", f"--tracker={shared_state_tracker}", "--frames=5"
    result = run_cli("track", "0", clip.box, *options)
    assert result.code == 1 and "share state" in result.stderr


def test_atomic_path_replaces_only_on_success():
    path = Path("result.txt")
    path.write_text("old")
    with pytest.raises(OSError) as error, atomic_path(path) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert error.value.filename == "result.txt"
    assert path.read_text() == "old" and list(Path().iterdir()) == [path]
    with atomic_path(path) as temporary:
        temporary.write_text("new")
    assert path.read_text() == "new" and list(Path().iterdir()) == [path]
