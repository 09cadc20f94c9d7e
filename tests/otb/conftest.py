import shutil
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tgmcf.cli.main import main

# Trackers with known outputs, as a user would write them.
CUSTOM_TRACKERS = '''
import os
import signal


class Still:
    def __init__(self, step=0):
        self.step = step

    def init(self, frame, box):
        self.box = list(box)

    def update(self, frame):
        self.box[0] += self.step
        return self.box


class Bright(Still):
    """Finds the white square, then overwrites the frame."""

    def update(self, frame):
        rows, columns = (frame[:, :, 2] == 255).nonzero()
        frame[:] = 0
        return columns.min(), rows.min(), len(set(columns)), len(set(rows))


class Constant(Still):
    def __init__(self, answer):
        self.answer = answer

    def update(self, frame):
        return self.answer


class Failing(Bright):
    """Fails as the variable FAILURE specifies on the target that starts in row 20."""

    def init(self, frame, box):
        failure = os.environ.get("FAILURE") if box[1] == 20 else None
        if failure == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if failure == "interrupt":
            os.killpg(0, signal.SIGINT)
            signal.pause()
        if failure == "raise":
            raise ZeroDivisionError("injected")
'''


@pytest.fixture
def otb(capsys):
    """Run `tgmcf otb ...` in this process, and return its exit code and all that it printed."""

    def invoke(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["otb", *map(str, arguments)])
        output = capsys.readouterr()
        return SimpleNamespace(code=exit_info.value.code or 0, text=output.out + output.err)

    return invoke


@pytest.fixture
def otb_process():
    """Run `tgmcf otb ...` as a process group of its own."""

    def invoke(*arguments):
        command = [sys.executable, "-m", "tgmcf", "otb", *map(str, arguments)]
        result = subprocess.run(
            command, capture_output=True, text=True, start_new_session=True, timeout=300
        )
        return SimpleNamespace(code=result.returncode, text=result.stdout + result.stderr)

    return invoke


@pytest.fixture
def custom_trackers(tmp_path, monkeypatch):
    """Work in a directory that holds the module `lab`."""
    (tmp_path / "lab.py").write_text(CUSTOM_TRACKERS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path / "lab.py"
    sys.modules.pop("lab", None)


@pytest.fixture
def make_sequence():
    """Write a sequence in which a white square oscillates, and return its ground truth.

    The square's position follows from the image's number, so a misaligned frame shows.
    """

    def write(directory, frames=range(1, 25), annotated=None, top=30, truth="groundtruth_rect.txt"):
        (directory / "img").mkdir(parents=True, exist_ok=True)
        boxes = {}
        for number in frames:
            left = 20 + abs(number % 40 - 20)
            image = np.full((80, 100), 60, np.uint8)
            image[top : top + 16, left : left + 20] = 255
            (directory / "img" / f"{number:04}.png").write_bytes(cv2.imencode(".png", image)[1])
            boxes[number] = (left + 1, top + 1, 20, 16)
        rows = np.array([boxes[number] for number in annotated or frames], dtype=float)
        np.savetxt(directory / truth, rows, "%d", ",")
        return rows

    return write


@pytest.fixture
def dataset(tmp_path, make_sequence):
    """A directory with the sequences One, Two and Three. Two starts in row 20."""
    for name, top, length in (("One", 30, 45), ("Two", 20, 30), ("Three", 40, 24)):
        make_sequence(tmp_path / "data" / name, range(1, length + 1), top=top)
    return tmp_path / "data"


@pytest.fixture
def octave():
    """Run code in GNU Octave, and return what it printed."""
    if not shutil.which("octave"):
        pytest.skip("needs GNU Octave")

    def evaluate(code, directory):
        command = ["octave", "--no-gui", "--norc", "--quiet", "--eval", code]
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return evaluate
