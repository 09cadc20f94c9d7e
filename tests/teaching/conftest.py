import runpy
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from tgmcf.synthetic import generate_frames


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def build():
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "notebooks" / "build.py"))


@pytest.fixture
def save_sequence():
    """Write a target that starts at (60, 80, 40, 40) and moves right, with optional annotations."""

    def write_sequence(directory, image_directory="", annotations=None, frame_count=24, scale=1):
        (Path(directory) / image_directory).mkdir(parents=True)
        frames = generate_frames([(60 + step, 80, 40, 40) for step in range(frame_count)])
        for number, frame in enumerate(frames, 1):
            jpeg = cv2.imencode(".jpg", cv2.resize(frame, None, fx=scale, fy=scale))[1]
            Path(directory, image_directory, f"{number:04}.jpg").write_bytes(jpeg.tobytes())
        for name, row in (annotations or {}).items():
            Path(directory, name).write_text(f"{row}\n" * frame_count)
        return Path(directory)

    return write_sequence
