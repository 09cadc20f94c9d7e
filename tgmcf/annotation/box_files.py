"""Reads keyframes and tracks from CSV, MOT and CVAT files, and writes the keyframe CSV."""

import csv
import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from tgmcf.annotation.keyframes import Keyframe, TargetKeyframes, validate_label
from tgmcf.errors import InputError
from tgmcf.io.headers import BOX_COLUMNS
from tgmcf.io.tables import TextTable, parse_table
from tgmcf.io.textfiles import MAX_TEXT_BYTES, read_text
from tgmcf.types import Box

KEYFRAME_COLUMNS = ("frame", "target", *BOX_COLUMNS, "label")
_FRAME_COLUMN = re.compile(r"frame(id|index|idx|number|num|no|nr)?")
_ID_SUFFIX = "(id|index|idx|number|num|no|nr)"
# In order of precedence: beside `track_id`, a plain `id` numbers the rows.
_ID_COLUMNS = (
    re.compile(rf"target{_ID_SUFFIX}?"),
    re.compile(rf"(track|tracklet){_ID_SUFFIX}?|trackerid"),
    re.compile(rf"(object|obj|instance|person|particle){_ID_SUFFIX}?|identity"),
    re.compile("id"),
)
_NON_ID_COLUMN = re.compile(r"conf(idence)?|score|lost|tracker|time|notes?|comments?|")
_FLAGS = {"": False, "0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_OUTPUT_COORDINATE = re.compile(r"-?\d+[.,]\d\d")
_MOT_COLUMN_COUNTS = (6, 7, 9, 10)


@dataclass
class BoxFile:
    """The rows of a box file as keyframes, and the class name of each target that has one."""

    keyframes: list[Keyframe] = field(default_factory=list)
    labels: dict[int, str] = field(default_factory=dict)

    def add_label(self, target: int, label: str, source_location: str) -> None:
        if not label.strip():
            return
        try:
            label = validate_label(label)
        except InputError as error:
            raise InputError(f"{source_location}: {error}") from error
        if (earlier := self.labels.setdefault(target, label)) != label:
            raise InputError(
                f"{source_location}: target {target} is labeled both {earlier!r} and {label!r}. "
                "Give each object its own id in a column named 'target'."
            )


def read_box_file(path: Path, keyframes_only: bool = True) -> BoxFile:
    """Read a CSV file with a header, MOT rows, CVAT's XML, or a ZIP archive of either.

    Args:
        keyframes_only: Skip the boxes that CVAT interpolated between its keyframes.
    """
    if path.is_file() and zipfile.is_zipfile(path):
        return _read_archive(path, keyframes_only)
    if path.suffix.lower() == ".zip" and path.is_file():
        raise InputError(f"{path} is not a ZIP archive, or it is truncated.")
    text = read_text(path)
    if text.lstrip().startswith("<"):
        return _parse_cvat(text, str(path), keyframes_only)
    table = parse_table(text, str(path))
    return _parse_csv(table) if table.columns else _parse_mot(table, pixel_origin=1)


def format_keyframe_file(
    keyframes: Mapping[int, TargetKeyframes], labels: Mapping[int, str]
) -> str:
    """Return the CSV text that `read_box_file` reads back."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(KEYFRAME_COLUMNS)
    for target in sorted(keyframes):
        for frame_index, box in sorted(keyframes[target].items()):
            cells = [""] * 4 if box is None else map(_format_coordinate, box)
            writer.writerow([frame_index, target, *cells, labels.get(target, "")])
    return buffer.getvalue()


def _format_coordinate(value: float) -> str:
    """Avoid exactly three decimals, which could be read as a thousands separator."""
    return re.sub(r"\.\d{3}$", r"\g<0>0", f"{value:.10g}")


def _parse_csv(table: TextTable) -> BoxFile:
    frame_column, id_column = _find_frame_column(table), _find_id_column(table)
    box_file, lost_rows = BoxFile(), []
    for cells, location in table.rows:
        row = dict(zip(table.columns, cells, strict=True))
        frame_index = _parse_index(table, row[frame_column], f"{location}: frame")
        target = _parse_index(table, row[id_column], f"{location}: target") if id_column else 0
        box = _parse_box(table, [row[column] for column in BOX_COLUMNS], location)
        if (is_lost := _FLAGS.get(row.get("lost", "").casefold())) is None:
            raise InputError(f"{location}: lost must be 0 or 1, not {row['lost'][:40]!r}.")
        if is_lost:
            is_retyped = not all(_OUTPUT_COORDINATE.fullmatch(row[name]) for name in BOX_COLUMNS)
            lost_rows.append((len(box_file.keyframes), is_retyped))
        box_file.keyframes.append(Keyframe(frame_index, target, box, location))
        box_file.add_label(target, row.get("label", ""), location)
    # A lost row is no evidence of a position, unless the user picked it out and corrected its box.
    rows = {(keyframe.target, keyframe.frame_index) for keyframe in box_file.keyframes}
    for row_index, is_retyped in lost_rows:
        keyframe = box_file.keyframes[row_index]
        has_neighbor = any((keyframe.target, keyframe.frame_index + d) in rows for d in (-1, 1))
        if has_neighbor or not is_retyped:
            box_file.keyframes[row_index] = keyframe._replace(box=None)
    return box_file


def _find_frame_column(table: TextTable) -> str:
    names = [name for name in table.columns if _FRAME_COLUMN.fullmatch(name)]
    if len(names) != 1 or not set(BOX_COLUMNS) <= set(table.columns):
        raise InputError(
            f"{table.header_location}: the header must name each of frame, x, y, width and height "
            "once."
        )
    return names[0]


def _find_id_column(table: TextTable) -> str | None:
    """Return the column of target ids, or None if all rows certainly belong to one target."""
    for pattern in _ID_COLUMNS:
        if names := [name for name in table.columns if pattern.fullmatch(name)]:
            if len(names) > 1:
                raise InputError(f"{table.header_location}: {names} are all id columns. Keep one.")
            return names[0]
    for index, name in enumerate(table.columns):
        is_known = name in KEYFRAME_COLUMNS or _FRAME_COLUMN.fullmatch(name)
        if is_known or _NON_ID_COLUMN.fullmatch(name):
            continue
        if len({row.cells[index] for row in table.rows} - {""}) > 1:
            raise InputError(
                f"{table.header_location}: there is no 'target' column, and the column {name!r} "
                "may distinguish several objects. Rename it to 'target', or add such a column."
            )
    return None


def _parse_index(table: TextTable, cell: str, location: str, minimum: int = 0) -> int:
    if (value := table.parse_integer(cell, location)) < minimum:
        raise InputError(f"{location}: expected an integer of at least {minimum}, found {cell!r}.")
    return value


def _parse_box(table: TextTable, cells: list[str], location: str) -> Box | None:
    if not any(cells):
        return None
    values = [
        table.parse_number(cell, f"{location}: {column}")
        for column, cell in zip(BOX_COLUMNS, cells, strict=True)
    ]
    if all(map(math.isnan, values)):
        return None
    if not all(map(math.isfinite, values)):
        raise InputError(f"{location}: the box {','.join(cells)} is only partly numeric.")
    return Box(*values)


def _parse_mot(
    table: TextTable, pixel_origin: int, class_names: list[str] | None = None
) -> BoxFile:
    """Parse `frame,id,left,top,width,height,...`, where frames and ids count from 1."""
    box_file = BoxFile()
    for cells, location in table.rows:
        if len(cells) not in _MOT_COLUMN_COUNTS:
            raise InputError(
                f"{location}: expected a header such as frame,target,x,y,width,height, or MOT rows "
                f"(frame,id,left,top,width,height,...), found {len(cells)} numbers."
            )
        frame_number, target_number = (
            _parse_index(table, cell, f"{location}: without a header this is a MOT {name}", 1)
            for cell, name in zip(cells[:2], ("frame", "id"), strict=True)
        )
        if len(cells) == 9 and table.parse_number(cells[6], location) == 0:
            continue  # Ground truth that MOT flags as ignored.
        if box := _parse_box(table, cells[2:6], location):
            box = box._replace(x=box.x - pixel_origin, y=box.y - pixel_origin)
        box_file.keyframes.append(Keyframe(frame_number - 1, target_number - 1, box, location))
        if class_names and len(cells) == 9:
            class_number = table.parse_integer(cells[7], location)
            if 1 <= class_number <= len(class_names):
                box_file.add_label(target_number - 1, class_names[class_number - 1], location)
    box_file.keyframes += _infer_mot_absences(box_file.keyframes)
    return box_file


def _infer_mot_absences(keyframes: list[Keyframe]) -> Iterator[Keyframe]:
    """In a file with rows for consecutive frames, a frame without a row means absent."""
    rows = {(keyframe.target, keyframe.frame_index) for keyframe in keyframes}
    is_dense = any((target, frame_index + 1) in rows for target, frame_index in rows)
    if is_dense:
        candidates = {(target, index) for target, last in rows for index in (0, last + 1)}
        for target, frame_index in sorted(candidates - rows):
            yield Keyframe(frame_index, target, None, "a frame without a MOT row")


def _parse_cvat(text: str, source_name: str, keyframes_only: bool) -> BoxFile:
    """Parse the tracks of "CVAT for video 1.1"."""
    box_file = BoxFile()
    try:
        for track in ElementTree.fromstring(text.lstrip()).iter("track"):
            target, frame_indices = int(track.attrib["id"]), set()
            for element in track.iter("box"):
                frame_index = int(element.attrib["frame"])
                location = f"{source_name}, track {target}, frame {frame_index}"
                left, top, right, bottom = (
                    float(element.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr")
                )
                if min(target, frame_index) < 0 or float(element.get("rotation", 0)) % 180:
                    raise InputError(f"{location}: the box is rotated, or an index is negative.")
                is_outside = element.get("outside") == "1"
                if is_outside or not keyframes_only or element.get("keyframe", "1") == "1":
                    box = None if is_outside else Box(left, top, right - left, bottom - top)
                    box_file.keyframes.append(Keyframe(frame_index, target, box, location))
                    box_file.add_label(target, track.get("label", ""), location)
                    frame_indices.add(frame_index)
            if frame_indices and 0 not in frame_indices:  # A track starts at its first box.
                box_file.keyframes.append(Keyframe(0, target, None, source_name))
    except InputError:
        raise
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"{source_name} is not valid CVAT XML: {error!r}.") from error
    if not box_file.keyframes:
        raise InputError(f"{source_name} has no box tracks. Export as 'CVAT for video 1.1'.")
    return box_file


def _read_archive(path: Path, keyframes_only: bool) -> BoxFile:
    try:
        with zipfile.ZipFile(path) as archive:
            if xml := _read_member(archive, "annotations.xml"):
                return _parse_cvat(xml, f"{path}/annotations.xml", keyframes_only)
            rows, labels = (_read_member(archive, name) for name in ("gt.txt", "labels.txt"))
    except (zipfile.BadZipFile, zlib.error, UnicodeDecodeError, RuntimeError) as error:
        raise InputError(f"Cannot read the archive {path}: {error}.") from error
    if rows is None:
        raise InputError(
            f"The archive {path} contains neither gt/gt.txt (MOT 1.1) nor annotations.xml (CVAT)."
        )
    # CVAT writes and reads MOT's pixel coordinates from 0.
    table = parse_table(rows, f"{path}/gt/gt.txt")
    return _parse_mot(table, pixel_origin=0, class_names=(labels or "").splitlines())


def _read_member(archive: zipfile.ZipFile, name: str) -> str | None:
    members = [info for info in archive.infolist() if PurePosixPath(info.filename).name == name]
    if len(members) > 1:
        raise InputError(f"{archive.filename} contains {len(members)} files named {name}.")
    if members and members[0].file_size > MAX_TEXT_BYTES:
        raise InputError(f"{name} in {archive.filename} exceeds {MAX_TEXT_BYTES >> 20} MB.")
    return archive.read(members[0]).decode("utf-8-sig") if members else None
