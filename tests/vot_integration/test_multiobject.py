"""VOTS sequences through the real toolkit and server: several objects, absence and masks."""

import cv2
import numpy as np
import pytest
from vot.region import Mask

import tgmcf
from tgmcf.io.images import list_images, read_image
from tgmcf.synthetic import generate_frames
from vot_integration.scoring import score_workspace
from vot_integration.trajectories import get_code, read_regions

FRAME_COUNT, HIDDEN = 20, range(12, 20)
BOXES = {"1": (20, 20, 30, 30), "2": (110, 80, 30, 30), "late": (20, 80, 30, 24)}
# Like many deep trackers, it stores the template on a model that all instances share.
SEGMENTER = """
import os
import numpy as np

MODEL = {}

class Segmenter:
    def init(self, frame, box, mask):
        MODEL["template"], self.frame_index = mask, 0
        with open(__file__ + ".pids", "a") as file:
            print(os.getpid(), file=file)

    def update(self, frame):
        self.frame_index += 1
        return np.roll(MODEL["template"], self.frame_index, axis=1) * (self.frame_index != 3)
"""
GOT10K_TRACKER = """
class Mirror:
    def init(self, image, box):
        self.box = box

    def update(self, image):
        return [image.width - self.box[0], *self.box[1:]]
"""


def create_mask(object_id):
    x, y, width, height = BOXES[object_id]
    return Mask(np.tri(height, width, width - height, dtype=np.uint8), (x, y))


@pytest.fixture
def vots_workspace(tmp_path, write_lines, run_tgmcf_vot, monkeypatch):
    """Object 1 moves and is then hidden, object 2 is static, and a third starts in frame 5."""
    directory = tmp_path / "data/s"
    directory.mkdir(parents=True)
    boxes = [(20 + i, 20, 30, 30) for i in range(FRAME_COUNT)]
    for number, frame in enumerate(generate_frames(boxes, (160, 120), HIDDEN), 1):
        cv2.imwrite(directory / f"{number:08}.png", frame)
    for object_id in BOXES:
        rows = [0] * 4 * (object_id == "late") + [create_mask(object_id)]
        write_lines(directory / f"groundtruth_{object_id}.txt", rows)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert run_tgmcf_vot("init", "w", "--sequences", directory, "--stack=vots2023").exit_code == 0
    return tmp_path / "w"


def read_run(root, tracker, object_id):
    return read_regions(root / f"results/{tracker}/baseline/s/s_{object_id}_001.bin")


def test_objects_are_tracked_together_and_lost_object_is_empty(vots_workspace, run_toolkit):
    run_toolkit("evaluate", "--workspace", vots_workspace, "tgmcf-plus")

    frames = list(map(read_image, list_images(vots_workspace / "sequences/s/color")))
    for object_id, box in BOXES.items():
        start_index, tracker = 4 * (object_id == "late"), tgmcf.create("tgmcf-plus")
        tracker.init(frames[start_index], box)
        estimates = list(map(tracker.update, frames[start_index + 1 :]))
        expected = [(0, 0, 0, 0) if each.lost else each.box for each in estimates]
        regions = read_run(vots_workspace, "tgmcf-plus", object_id)[start_index + 1 :]
        actual = [(each.x, each.y, each.width, each.height) for each in regions]
        np.testing.assert_allclose(actual, expected, atol=1e-3)
        assert estimates[-1].lost == (object_id == "1")
    # Only a multi-object server has a reply to record in a late object's first frame.
    assert get_code(read_run(vots_workspace, "tgmcf-plus", "late")[4]) is None

    assert list(score_workspace(vots_workspace).scores) == ["tgmcf-plus"]
    (vots_workspace / "sequences/s/groundtruth_2.txt").write_text("1,2,30,30\n")
    assert "ground-truth digest" in score_workspace(vots_workspace).problems["tgmcf-plus"][0]


def test_custom_masks_pass_through_despite_shared_model(
    vots_workspace, tmp_path, run_tgmcf_vot, run_toolkit
):
    (tmp_path / "segmenter.py").write_text(SEGMENTER)
    assert run_tgmcf_vot("init", "w", "--tracker", "segmenter:Segmenter").exit_code == 0
    run_toolkit("evaluate", "--workspace", vots_workspace, "Segmenter")

    for object_id in BOXES:
        regions = read_run(vots_workspace, "Segmenter", object_id)[4 * (object_id == "late") :]
        assert [str(regions[i]) for i in (1, 5)] == [
            str(create_mask(object_id).move(i, 0)) for i in (1, 5)
        ]
        assert regions[3].is_empty()
    process_ids = (tmp_path / "segmenter.py.pids").read_text().split()
    assert len(process_ids) == 3 and len(set(process_ids)) == 1
    assert run_tgmcf_vot("render", "w", "s", "--out", "a.mp4").exit_code == 0


def test_api_option_reaches_server(vots_workspace, tmp_path, run_tgmcf_vot, run_toolkit):
    (tmp_path / "mirror.py").write_text(GOT10K_TRACKER)
    options = ["--tracker", "mirror:Mirror", "--api", "got10k"]
    assert run_tgmcf_vot("init", "w", *options).exit_code == 0
    run_toolkit("evaluate", "--workspace", vots_workspace, "Mirror")
    assert read_run(vots_workspace, "Mirror", "1")[1].x == 160 - 20  # `width` needs a PIL image.
