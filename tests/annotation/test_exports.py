"""Exported datasets, loaded with an independent library or with the commands that read them."""

from pathlib import Path

import cv2
import numpy as np
import pytest

KEYFRAMES = """frame,target,x,y,width,height,label
0,0,60,80,40,40,"player: #1"
20,0,,,,,
0,3,,,,,
5,3,290,30,50,60,
"""


@pytest.fixture
def export_dataset(run_cli, clip_directory):
    def export_dataset(output_format, *options):
        Path("k.csv").write_text(KEYFRAMES)
        options = "--boxes=k.csv", "--label=3=Bäume", f"--format={output_format}", *options
        return run_cli("track", clip_directory, "--out=set/walk", *options)

    return export_dataset


@pytest.mark.parametrize("output_format", ["yolo", "coco"])
def test_supervision_loads_images_boxes_and_classes(export_dataset, clip, output_format):
    datasets = pytest.importorskip("supervision").DetectionDataset
    assert export_dataset(output_format).code == 0
    if output_format == "yolo":
        dataset = datasets.from_yolo("set/walk/images", "set/walk/labels", "set/walk/data.yaml")
    else:
        dataset = datasets.from_coco("set/walk/images", "set/walk/annotations.json")
    assert len(dataset) == 30
    for index, (_, image, detections) in enumerate(sorted(dataset, key=lambda item: item[0])):
        assert cv2.absdiff(image, clip.frames[index]).mean() < 2
        x, y, width, height = clip.boxes[index]
        expected = {"player: #1": (x, y, x + width, y + height)} if index < 20 else {}
        expected |= {"Bäume": (290, 30, 320, 90)} if index >= 5 else {}
        assert [dataset.classes[class_id] for class_id in detections.class_id] == [*expected]
        np.testing.assert_allclose(detections.xyxy, [*expected.values()], atol=2.5)


def test_otb_sequence_has_one_based_rows_and_is_evaluated(export_dataset, run_cli):
    assert export_dataset("otb").code == 0
    first, second = (
        np.loadtxt(f"set/walk/groundtruth_rect.{n}.txt", delimiter=",") for n in (1, 4)
    )
    assert list(first[0]) == [61, 81, 40, 40] and not first[20:].any() and len(first) == 30
    assert list(second[5]) == [291, 31, 50, 60] and not second[:5].any()
    assert "groundtruth_rect.4.txt,Bäume" in Path("set/walk/labels.csv").read_text("utf-8")
    assert run_cli("otb", "run", "set", "--out=results").code == 0
    assert len([*Path("results").glob("walk*.mat")]) == 2


def test_otb_sequence_opens_in_vot_init(export_dataset, run_cli):
    pytest.importorskip("vot")
    export_dataset("otb")
    result = run_cli("vot", "init", "workspace", "--sequences=set")
    assert result.code == 0, result.stderr
    assert Path("workspace/sequences/list.txt").read_text().split() == ["walk-1", "walk-4"]
    late = Path("set/walk/vot/walk-4")
    rows = np.loadtxt(late / "groundtruth.txt", delimiter=",")
    assert list(rows[0]) == [290, 30, 50, 60] and len(rows) == len([*late.glob("color/*")]) == 25
    assert (late / "color/00000001.jpg").read_bytes() == Path("set/walk/img/0006.jpg").read_bytes()


def test_otb_sequence_opens_in_the_lessons(export_dataset, clip):
    pytest.importorskip("anywidget")
    from tgmcf.teaching.clips import load_clip

    export_dataset("otb")
    assert load_clip("walk", None, "set").box == clip.boxes[0]


def test_force_replaces_only_a_dataset(export_dataset):
    export_dataset("yolo")
    assert "--force" in export_dataset("coco").stderr
    assert export_dataset("coco", "--force", "--frames=3").code == 0
    assert len([path for path in Path("set").rglob("*") if path.is_file()]) == 4
    Path("set/walk/thesis.tex").touch()
    assert "other files" in export_dataset("coco", "--force").stderr
    assert Path("set/walk/thesis.tex").exists()
