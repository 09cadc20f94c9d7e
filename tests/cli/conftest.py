"""Fixtures of the command, video and annotation tests."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from tgmcf.cli.main import main
from tgmcf.synthetic import generate_frames


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def clip():
    """A target that moves by (2, 1) pixels in each of 30 frames."""
    boxes = [(60 + 2 * step, 80 + step, 40, 40) for step in range(30)]
    return SimpleNamespace(boxes=boxes, frames=generate_frames(boxes), box="--box=60,80,40,40")


@pytest.fixture
def save_frames():
    def save_frames(directory, frames, name="{:04d}.png"):
        Path(directory).mkdir(parents=True, exist_ok=True)
        for number, frame in enumerate(frames, 1):
            path = Path(directory, name.format(number))
            path.write_bytes(cv2.imencode(path.suffix, frame)[1].tobytes())
        return Path(directory)

    return save_frames


@pytest.fixture
def clip_directory(clip, save_frames):
    return save_frames("walk", clip.frames)


@pytest.fixture
def run_ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    return lambda arguments: subprocess.run(
        ["ffmpeg", "-v", "error", "-nostdin", *arguments.split()], check=True
    )


@pytest.fixture
def run_cli(capfd):
    """Run the command line in this process."""

    def run_cli(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        stdout, stderr = capfd.readouterr()
        return SimpleNamespace(code=exit_info.value.code, stdout=stdout, stderr=stderr)

    return run_cli


@pytest.fixture
def read_rows():
    return lambda path: list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.fixture
def shared_state_tracker(monkeypatch):
    """A template matcher that keeps its template on a module-level model, as pysot does."""
    Path("shared_model.py").write_text(
        "import cv2\n"
        "MODEL = {}\n"
        "class Matcher:\n"
        "    def init(self, frame, box):\n"
        "        x, y, w, h = map(int, box)\n"
        "        MODEL['template'] = frame[y : y + h, x : x + w]\n"
        "    def update(self, frame):\n"
        "        template = MODEL['template']\n"
        "        scores = cv2.matchTemplate(frame, template, cv2.TM_SQDIFF)\n"
        "        return *cv2.minMaxLoc(scores)[2], template.shape[1], template.shape[0]\n"
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield "shared_model:Matcher"
    sys.modules.pop("shared_model", None)
