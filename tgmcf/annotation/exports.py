"""Writes tracks as rows (CSV, MOT) or as datasets with images (YOLO, COCO, OTB).

After any interruption or failed write, every writer leaves readable output that ends at a whole
frame.
"""

import csv
import io
import json
import sys
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from tgmcf.annotation.keyframes import DEFAULT_LABEL
from tgmcf.io.files import atomic_path
from tgmcf.types import Box, Estimate, Frame
from tgmcf.visualization.canvas import convert_to_displayable

_CSV_HEADER = "frame,target,x,y,width,height,confidence,lost,tracker,time\n"
_JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 95)
# Checkpoints at geometrically growing frame counts cost a constant factor in total.
_CHECKPOINT_GROWTH = 1.25
_MIN_VISIBLE_SIDE = 1.0

type Estimates = Mapping[int, Estimate]


@dataclass(frozen=True)
class ExportMetadata:
    """What the formats record besides the boxes.

    Attributes:
        targets: The ids of the targets that are known at the start.
        labels: The class name of each target that has one.
    """

    source_name: str
    tracker_title: str
    targets: tuple[int, ...]
    labels: Mapping[int, str]
    has_unlabeled_targets: bool

    @property
    def class_names(self) -> list[str]:
        """The class names in alphabetical order, so that equal label sets give equal indices."""
        return sorted({*self.labels.values(), *[DEFAULT_LABEL] * self.has_unlabeled_targets})

    def get_class_index(self, target: int) -> int:
        return self.class_names.index(self.labels.get(target, DEFAULT_LABEL))


class ResultWriter:
    """The base of all formats. `path` is None for standard output."""

    def __init__(self, path: Any, metadata: ExportMetadata) -> None:
        self._path, self._metadata = path, metadata

    def write_frame(
        self, index: int, seconds: float | None, estimates: Estimates, frame: Any
    ) -> None:
        """Append one frame. `seconds` is None without timestamps. Only datasets use `frame`."""
        raise NotImplementedError

    def close(self) -> None:
        """Complete the output."""


class _CsvWriter(ResultWriter):
    header = _CSV_HEADER

    def __init__(self, path: Path | None, metadata: ExportMetadata) -> None:
        super().__init__(path, metadata)
        self._file, self._size = path.open("wb", buffering=0) if path else None, 0
        self._append_text(self.header)

    def write_frame(
        self, index: int, seconds: float | None, estimates: Estimates, frame: Any
    ) -> None:
        time, title = "" if seconds is None else f"{seconds:.6f}", self._metadata.tracker_title
        rows = (
            (index, target, *_format_box(box), f"{confidence:.4f}", int(lost), title, time)
            for target, (box, confidence, lost) in estimates.items()
        )
        self._append_text(_format_rows(rows))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _append_text(self, text: str) -> None:
        if self._file is None:
            sys.stdout.write(text)
            sys.stdout.flush()
            return
        try:
            remaining = text.encode()
            while remaining:
                remaining = remaining[self._file.write(remaining) :]
        except OSError:
            self._file.truncate(self._size)  # Remove the incomplete frame.
            raise
        self._size = self._file.tell()


class _MotWriter(_CsvWriter):
    header = ""

    def write_frame(
        self, index: int, seconds: float | None, estimates: Estimates, frame: Any
    ) -> None:
        self._append_text(_format_mot_rows(index, estimates, self._metadata, pixel_origin=1))


class _CheckpointWriter(ResultWriter):
    """For formats that cannot be appended to: rewrites them atomically at growing intervals."""

    def __init__(self, path: Path, metadata: ExportMetadata) -> None:
        super().__init__(path, metadata)
        self._frame_count = self._saved_frame_count = 0

    def write_frame(
        self, index: int, seconds: float | None, estimates: Estimates, frame: Any
    ) -> None:
        self._add_frame(index, estimates, frame)
        self._frame_count += 1
        if self._frame_count >= _CHECKPOINT_GROWTH * self._saved_frame_count:
            self.close()

    def close(self) -> None:
        if self._saved_frame_count < self._frame_count:
            self._saved_frame_count = self._frame_count
            self._save_checkpoint()

    def _add_frame(self, index: int, estimates: Estimates, frame: Frame) -> None:
        raise NotImplementedError

    def _save_checkpoint(self) -> None:
        raise NotImplementedError


class _CvatArchiveWriter(_CheckpointWriter):
    def __init__(self, path: Path, metadata: ExportMetadata) -> None:
        super().__init__(path, metadata)
        self._rows = io.StringIO()

    def _add_frame(self, index: int, estimates: Estimates, frame: Frame) -> None:
        # CVAT reads MOT's pixel coordinates from 0.
        self._rows.write(_format_mot_rows(index, estimates, self._metadata, pixel_origin=0))

    def _save_checkpoint(self) -> None:
        with (
            atomic_path(self._path) as path,
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            archive.writestr("gt/labels.txt", "\n".join([*self._metadata.class_names, ""]))
            archive.writestr("gt/gt.txt", self._rows.getvalue())


class _YoloWriter(ResultWriter):
    def __init__(self, path: Path, metadata: ExportMetadata) -> None:
        super().__init__(path, metadata)
        names = json.dumps(metadata.class_names, ensure_ascii=False)  # JSON is valid YAML.
        settings = f"train: images\nval: images\nnc: {len(metadata.class_names)}\nnames: {names}\n"
        _write_file(path / "data.yaml", settings.encode())

    def write_frame(
        self, index: int, seconds: float | None, estimates: Estimates, frame: Any
    ) -> None:
        frame_height, frame_width = frame.shape[:2]
        lines = []
        for target, (x, y, width, height) in _clip_visible_boxes(estimates, frame).items():
            center = (x + width / 2) / frame_width, (y + height / 2) / frame_height
            values = *center, width / frame_width, height / frame_height
            class_index = self._metadata.get_class_index(target)
            lines.append(f"{class_index} {' '.join(f'{value:.6f}' for value in values)}\n")
        # An image without a label file would count as background, so the labels come first.
        name = _get_image_name(self._metadata, index)
        _write_file((self._path / "labels" / name).with_suffix(".txt"), "".join(lines).encode())
        _write_image(self._path / "images" / name, frame)


class _CocoWriter(_CheckpointWriter):
    def __init__(self, path: Path, metadata: ExportMetadata) -> None:
        super().__init__(path, metadata)
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def _add_frame(self, index: int, estimates: Estimates, frame: Frame) -> None:
        name, (height, width) = _get_image_name(self._metadata, index), frame.shape[:2]
        _write_image(self._path / "images" / name, frame)
        image = {"id": index + 1, "file_name": name, "width": width, "height": height}
        self._images.append(image | {"frame_id": index})
        for target, box in _clip_visible_boxes(estimates, frame).items():
            self._annotations.append(
                {
                    "id": len(self._annotations) + 1,
                    "image_id": index + 1,
                    "category_id": self._metadata.get_class_index(target) + 1,
                    "bbox": [round(value, 2) for value in box],
                    "area": round(box.width * box.height, 2),
                    "iscrowd": 0,
                    "track_id": target,
                }
            )

    def _save_checkpoint(self) -> None:
        names = enumerate(self._metadata.class_names, 1)
        dataset = {
            "info": {"description": f"Tracked with {self._metadata.tracker_title}"},
            "licenses": [],
            "categories": [{"id": n, "name": name, "supercategory": ""} for n, name in names],
            "images": self._images,
            "annotations": self._annotations,
        }
        _write_file(self._path / "annotations.json", json.dumps(dataset).encode())


class _OtbWriter(_CheckpointWriter):
    """Writes an OTB sequence and, under `vot/`, each target as a sequence in VOT's layout."""

    def __init__(self, path: Path, metadata: ExportMetadata) -> None:
        super().__init__(path, metadata)
        self._boxes: dict[int, dict[int, Box]] = {}
        self._listed_frame_count = 0

    def close(self) -> None:
        try:
            super().close()
        finally:  # Each image needs a row, also after a failed checkpoint.
            for index in range(self._listed_frame_count, self._frame_count):
                self._get_image_path(index).unlink(missing_ok=True)

    def _add_frame(self, index: int, estimates: Estimates, frame: Frame) -> None:
        _write_image(self._get_image_path(index), frame)
        for target in _clip_visible_boxes(estimates, frame):
            self._boxes.setdefault(target, {})[index] = estimates[target].box

    def _save_checkpoint(self) -> None:
        is_numbered = len({*self._metadata.targets, *self._boxes}) > 1
        labels = [("file", "label")]
        for target in sorted(self._boxes):
            name = f"groundtruth_rect.{target + 1}.txt" if is_numbered else "groundtruth_rect.txt"
            _write_file(self._path / name, self._format_boxes(target, 0, 1, "0"))
            labels.append((name, self._metadata.labels.get(target, DEFAULT_LABEL)))
        self._listed_frame_count = self._frame_count
        if is_numbered:  # A target may have been added in the window since the last checkpoint.
            (self._path / "groundtruth_rect.txt").unlink(missing_ok=True)
        _write_file(self._path / "labels.csv", _format_rows(labels).encode())
        for target in self._boxes:
            self._save_vot_sequence(target)

    def _save_vot_sequence(self, target: int) -> None:
        """VOT initializes a tracker in a sequence's first frame, so it starts at the first box."""
        directory = self._path / "vot" / f"{self._metadata.source_name.lstrip('.')}-{target + 1}"
        (directory / "color").mkdir(parents=True, exist_ok=True)
        start = min(self._boxes[target])
        for index in reversed(range(start, self._frame_count)):
            link = directory / "color" / f"{index - start + 1:08d}.jpg"
            if link.exists():
                break
            try:
                link.hardlink_to(self._get_image_path(index))
            except OSError:  # The file system has no hard links.
                _write_file(link, self._get_image_path(index).read_bytes())
        _write_file(directory / "groundtruth.txt", self._format_boxes(target, start, 0, "nan"))

    def _format_boxes(self, target: int, start: int, pixel_origin: int, absent_value: str) -> bytes:
        boxes = map(self._boxes[target].get, range(start, self._frame_count))
        rows = (_format_box(box, pixel_origin) if box else [absent_value] * 4 for box in boxes)
        return _format_rows(rows).encode()

    def _get_image_path(self, index: int) -> Path:
        return self._path / "img" / f"{index + 1:04d}.jpg"


_WRITERS: dict[str, type[ResultWriter]] = {
    "csv": _CsvWriter,
    "mot": _MotWriter,
    "yolo": _YoloWriter,
    "coco": _CocoWriter,
    "otb": _OtbWriter,
}


def create_result_writer(
    output_format: str, path: Path | None, metadata: ExportMetadata
) -> ResultWriter:
    """Return the writer of a format. For a dataset, `path` is an empty directory."""
    if output_format == "mot" and path and path.suffix.lower() == ".zip":
        return _CvatArchiveWriter(path, metadata)
    return _WRITERS[output_format](path, metadata)


def _format_box(box: Box, pixel_origin: int = 0) -> list[str]:
    values = box.x + pixel_origin, box.y + pixel_origin, box.width, box.height
    return [f"{value:.2f}" for value in values]


def _format_rows(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def _format_mot_rows(
    index: int, estimates: Estimates, metadata: ExportMetadata, pixel_origin: int
) -> str:
    """The last three columns are "not ignored", the class, and the visible fraction."""
    rows = []
    for target, (box, _, lost) in estimates.items():
        if not lost:
            class_number = metadata.get_class_index(target) + 1
            rows.append(
                (index + 1, target + 1, *_format_box(box, pixel_origin), 1, class_number, 1)
            )
    return _format_rows(rows)


def _clip_visible_boxes(estimates: Estimates, frame: Frame) -> dict[int, Box]:
    """Return the part inside the frame of each box that is not lost and not outside it."""
    frame_height, frame_width = frame.shape[:2]
    boxes = {}
    for target, ((x, y, width, height), _, lost) in estimates.items():
        left, top = max(x, 0), max(y, 0)
        right, bottom = min(x + width, frame_width), min(y + height, frame_height)
        if not lost and min(right - left, bottom - top) >= _MIN_VISIBLE_SIDE:
            boxes[target] = Box(left, top, right - left, bottom - top)
    return boxes


def _get_image_name(metadata: ExportMetadata, index: int) -> str:
    """The source's name keeps the images of several videos distinct in a merged dataset."""
    return f"{metadata.source_name.lstrip('.')}_{index:06d}.jpg"


def _write_image(path: Path, frame: Frame) -> None:
    _write_file(
        path, cv2.imencode(".jpg", convert_to_displayable(frame), _JPEG_OPTIONS)[1].tobytes()
    )


def _write_file(path: Path, content: bytes) -> None:
    with atomic_path(path) as temporary_path:
        temporary_path.write_bytes(content)
