"""The annotator's keyframes and labels, with undo, saved to the keyframe file on every edit."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tgmcf.annotation.box_files import KEYFRAME_COLUMNS, format_keyframe_file, read_box_file
from tgmcf.annotation.keyframes import TargetKeyframes, group_by_target, validate_keyframes
from tgmcf.errors import InputError
from tgmcf.io.files import atomic_path
from tgmcf.io.sources import get_source_name
from tgmcf.types import Frame

_FILE_SUFFIX = "-keyframes.csv"


class TargetAnnotation(NamedTuple):
    """One target's keyframes and class name. Edits replace it, and never modify it."""

    keyframes: TargetKeyframes
    label: str = ""


class Edit(NamedTuple):
    """A change of one target. None means that the target does not exist."""

    target: int
    frame_index: int
    before: TargetAnnotation | None
    after: TargetAnnotation | None


def resolve_keyframe_paths(source_path: Path, boxes_path: Path | None) -> tuple[Path, Path]:
    """Return the file to load and the file to save.

    They differ if saving would destroy something: a MOT or CVAT file, or other columns.
    """
    if boxes_path is None:
        source_path = source_path.expanduser().resolve()
        boxes_path = source_path.parent / f"{get_source_name(source_path)}{_FILE_SUFFIX}"
    boxes_path = boxes_path.expanduser().resolve()
    if not boxes_path.exists():
        if boxes_path.suffix.lower() != ".csv":
            raise InputError(f"There is no file {boxes_path}. A new keyframe file must be a .csv.")
        return boxes_path, boxes_path
    if _has_only_keyframe_columns(boxes_path):
        return boxes_path, boxes_path
    load_path, save_path = resolve_keyframe_paths(
        source_path, boxes_path.with_name(boxes_path.stem + _FILE_SUFFIX)
    )
    return load_path if load_path.exists() else boxes_path, save_path


class KeyframeDocument:
    """All targets' annotations. An edit that cannot be saved raises, and changes nothing."""

    def __init__(self, load_path: Path, save_path: Path, frame: Frame, frame_count: int) -> None:
        self.path, self._frame, self._frame_count = save_path, frame, frame_count
        self.targets: Mapping[int, TargetAnnotation] = {}
        self.undo_stack: list[Edit] = []
        self.redo_stack: list[Edit] = []
        self._load_file(load_path)
        directory = next(parent for parent in save_path.parents if parent.exists())
        if not os.access(directory, os.W_OK):
            raise InputError(
                f"Cannot save keyframes in {directory}: it is not writable. Name another file "
                "with --boxes, or boxes= in Python."
            )

    def apply_edit(self, target: int, frame_index: int, after: TargetAnnotation | None) -> None:
        after = after if after and after.keyframes else None
        if after != (before := self.targets.get(target)):
            self._save_target(target, after)
            self.undo_stack.append(Edit(target, frame_index, before, after))
            self.redo_stack.clear()

    def undo_edit(self) -> Edit | None:
        if not self.undo_stack:
            return None
        edit = self.undo_stack[-1]
        self._save_target(edit.target, edit.before)
        self.redo_stack.append(self.undo_stack.pop())
        return edit

    def redo_edit(self) -> Edit | None:
        if not self.redo_stack:
            return None
        edit = self.redo_stack[-1]
        self._save_target(edit.target, edit.after)
        self.undo_stack.append(self.redo_stack.pop())
        return edit

    def _load_file(self, path: Path) -> None:
        if path.exists():
            box_file = read_box_file(path)
            # A MOT track that reaches the last frame is absent from the next one on.
            keyframes = [
                k for k in box_file.keyframes if k.box or k.frame_index < self._frame_count
            ]
            validate_keyframes(keyframes, self._frame, self._frame_count)
            self.targets = {
                target: TargetAnnotation(boxes, box_file.labels.get(target, ""))
                for target, boxes in group_by_target(keyframes).items()
            }
        self._saved_content = self._read_content()

    def _read_content(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def _save_target(self, target: int, annotation: TargetAnnotation | None) -> None:
        if self._read_content() not in (self._saved_content, None):
            self._load_file(self.path)
            self.undo_stack.clear()
            self.redo_stack.clear()
            raise InputError(
                f"Another program changed {self.path.name}, so it was reloaded. Repeat the edit."
            )
        candidates = {**self.targets, target: annotation}
        targets = {key: each for key in sorted(candidates) if (each := candidates[key])}
        content = format_keyframe_file(
            {key: each.keyframes for key, each in targets.items()},
            {key: each.label for key, each in targets.items()},
        ).encode()
        with atomic_path(self.path) as path, path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        self.targets, self._saved_content = targets, content


def _has_only_keyframe_columns(path: Path) -> bool:
    header, *rows = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines() or [b""]
    has_comments = any(row.lstrip().startswith(b"#") for row in rows)
    return not has_comments and set(header.decode("latin-1").split(",")) <= set(KEYFRAME_COLUMNS)
