"""The annotator's back end. The Jupyter widget and the HTTP server pass it the same requests."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import combinations
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tgmcf.adapters.specification import TrackerSpec
from tgmcf.annotation.document import (
    Edit,
    KeyframeDocument,
    TargetAnnotation,
    resolve_keyframe_paths,
)
from tgmcf.annotation.joining import CONFIDENCE
from tgmcf.annotation.keyframes import validate_label
from tgmcf.annotation.review import ReviewIntervals
from tgmcf.annotation.scheduler import FrameState, TargetTrack, TrackingScheduler
from tgmcf.annotation.segments import TrackerFactory
from tgmcf.errors import InputError
from tgmcf.io.random_access import open_frame_reader
from tgmcf.types import Box
from tgmcf.validation import validate_box
from tgmcf.visualization.canvas import convert_to_displayable, get_target_color

_DISPLAY_CACHE_BYTES, _TRACKING_CACHE_BYTES = 112 * 2**20, 192 * 2**20
_JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 88)
# A jump also decodes this many preceding frames, so that the first steps back need no seek.
_JUMP_LOOKBEHIND = 10
_MAX_STEP = 10
_MAX_REVIEW_INTERVALS = 500

type Message = dict[str, Any]


class AnnotationSession:
    """One source with its keyframes and tracks. Requests may come from any thread."""

    def __init__(
        self,
        source_path: Path,
        boxes_path: Path | None,
        spec: TrackerSpec,
        allow_gaps: bool = False,
    ) -> None:
        factory = TrackerFactory(spec)
        self._tracking_reader = open_frame_reader(
            source_path, allow_gaps, cache_bytes=_TRACKING_CACHE_BYTES
        )
        self._reader = self._tracking_reader.clone(_DISPLAY_CACHE_BYTES)
        self._first_frame = self._reader.read_frame(0)
        load_path, save_path = resolve_keyframe_paths(source_path, boxes_path)
        self.document = KeyframeDocument(
            load_path, save_path, self._first_frame, self._reader.frame_count
        )
        self.scheduler = TrackingScheduler(self._tracking_reader, factory)
        self._edit_lock = threading.Lock()
        self._prefetcher = ThreadPoolExecutor(1, "prefetch")
        self._prefetches: list[Future[None]] = []
        self._jump_count, self._last_index = 0, 0
        self._update_tracks()

    def handle_request(self, request: Message) -> tuple[Message, bytes]:
        """Return a response, and a JPEG image if `request["needsImage"]`.

        Args:
            request: `index` is the viewed frame, and `version` the timeline version that the
                client has. `edit`, if present, is applied first.
        """
        response: Message = {}
        try:
            index = _parse_integer(request.get("index"), self._reader.frame_count)
            self.scheduler.viewed_index = index
            if request.get("edit"):
                try:
                    response |= self._apply_edit(request["edit"])
                except (InputError, OSError) as error:
                    response["error"] = f"The edit was not saved. {error}"
            image = self._encode_frame(index) if request.get("needsImage") else b""
        except (InputError, OSError) as error:
            return {"error": str(error)}, b""
        return response | self._describe_frame(index, request.get("version")), image

    def close(self) -> None:
        """Stop tracking and release the source. All edits are already saved."""
        self._jump_count += 1
        self._prefetcher.shutdown(cancel_futures=True)
        self.scheduler.close()
        self._reader.close()
        self._tracking_reader.close()

    def _apply_edit(self, edit: Message) -> Message:
        with self._edit_lock:
            try:
                match edit.get("action"):
                    case "undo":
                        return _describe_edit(self.document.undo_edit())
                    case "redo":
                        return _describe_edit(self.document.redo_edit())
                return self._edit_target(edit)
            finally:
                self._update_tracks()

    def _edit_target(self, edit: Message) -> Message:
        targets, index = self.document.targets, edit.get("index")
        index = _parse_integer(index, self._reader.frame_count)
        if (target := edit.get("target")) is None and edit.get("action") == "setBox":
            target, annotation = max(targets, default=-1) + 1, TargetAnnotation({})
        elif isinstance(target, int) and target in targets:
            annotation = targets[target]
        else:
            raise InputError("Draw or select a target first.")
        keyframes = annotation.keyframes
        match edit.get("action"):
            case "setBox":
                box = self._parse_box(edit.get("box", ()))
                annotation = annotation._replace(keyframes={**keyframes, index: box})
            case "confirmBox":
                box = self._get_box(target, index)
                annotation = annotation._replace(keyframes={**keyframes, index: box})
            case "setAbsent":
                annotation = annotation._replace(keyframes={**keyframes, index: None})
            case "setAbsentBefore":
                if any(key < index and box for key, box in keyframes.items()):
                    raise InputError(
                        "The target has an earlier box. Mark the frame where it leaves."
                    )
                changes = {0: None, index: self._get_box(target, index)}
                annotation = annotation._replace(keyframes={**keyframes, **changes})
            case "deleteKeyframe":
                remaining = {key: box for key, box in keyframes.items() if key != index}
                annotation = annotation._replace(keyframes=remaining)
            case "deleteTarget":
                annotation = TargetAnnotation({})
            case "setLabel":
                label = str(edit.get("label", "")).strip()
                annotation = annotation._replace(label=label and validate_label(label))
            case action:
                raise InputError(f"Unknown action {action!r}.")
        if annotation.keyframes and not any(annotation.keyframes.values()):
            if edit["action"] != "deleteKeyframe":
                raise InputError("This is the target's only box. Draw it in another frame first.")
            annotation = TargetAnnotation({})
        self.document.apply_edit(target, index, annotation)
        return {"selected": target}

    def _get_box(self, target: int, index: int) -> Box:
        with self.scheduler.condition:
            box = _get_visible_box(self.scheduler.tracks[target], index)
        if box is None:
            raise InputError("The target has no box in this frame. Draw one first.")
        return self._parse_box(box)

    def _parse_box(self, values: Any) -> Box:
        """Round a box as the keyframe file does, so that reopening gives the same track."""
        rounded = [round(value, 2) for value in validate_box(values, self._first_frame)]
        return validate_box(rounded, self._first_frame)

    def _update_tracks(self) -> None:
        targets = self.document.targets
        self.scheduler.update_keyframes({key: each.keyframes for key, each in targets.items()})

    def _encode_frame(self, index: int) -> bytes:
        reader, step = self._reader, index - self._last_index
        self._last_index = index
        is_step_back = -_MAX_STEP <= step < 0
        if not reader.is_cached(index):
            self._jump_count += not is_step_back  # Cancels a prefetch.
            # Alternating with a prefetch would make the decoder seek for every frame.
            wait(self._prefetches)
        frame = reader.read_frame(index, 0 if step == 1 else _JUMP_LOOKBEHIND)
        # Decode the preceding frames before the user steps back to them.
        lookbehind = reader.capacity * 3 // 4
        is_idle = all(future.done() for future in self._prefetches)
        if is_step_back and is_idle and not reader.is_cached(max(index - lookbehind // 2, 0)):
            frames, jump_count = range(index - lookbehind, index), self._jump_count
            future = self._prefetcher.submit(
                reader.preload_frames, frames, lambda: self._jump_count != jump_count
            )
            self._prefetches = [future]
        return cv2.imencode(".jpg", convert_to_displayable(frame), _JPEG_OPTIONS)[1].tobytes()

    def _describe_frame(self, index: int, client_version: object) -> Message:
        scheduler, timestamps = self.scheduler, self._reader.timestamps
        height, width = self._first_frame.shape[:2]
        with self._edit_lock, scheduler.condition:
            response: Message = {
                "index": index,
                "seconds": timestamps[index] if timestamps else None,
                "frameCount": self._reader.frame_count,
                "size": (width, height),
                "sampleAspectRatio": float(self._reader.sample_aspect_ratio or 1),
                "path": str(self.document.path),
                "canUndo": bool(self.document.undo_stack),
                "canRedo": bool(self.document.redo_stack),
                "completedCount": scheduler.completed_count,
                "remainingCount": scheduler.remaining_count,
                "trackingError": scheduler.error,
                "version": scheduler.version,
                "targets": [
                    self._describe_target(target, track, index)
                    for target, track in scheduler.tracks.items()
                ],
            }
            if client_version != scheduler.version:
                response["timeline"] = _describe_timeline(
                    scheduler.tracks, not response["remainingCount"]
                )
        return response

    def _describe_target(self, target: int, track: TargetTrack, index: int) -> Message:
        blue, green, red = get_target_color(target)
        box = _get_visible_box(track, index)
        return {
            "id": target,
            "label": self.document.targets[target].label,
            "color": f"#{red:02x}{green:02x}{blue:02x}",
            "box": box,
            "confidence": float(np.nan_to_num(track.rows[index, CONFIDENCE])),
            "state": int(track.states[index]),
            "isKeyframe": index in track.keyframes,
        }


def _get_visible_box(track: TargetTrack, index: int) -> list[float] | None:
    box = track.rows[index, :4]
    return None if track.states[index] == FrameState.ABSENT or np.isnan(box[0]) else box.tolist()


def _describe_timeline(tracks: Mapping[int, TargetTrack], is_idle: bool) -> Message:
    lanes, review = [], ReviewIntervals()
    for target, track in tracks.items():
        starts = np.flatnonzero(np.diff(track.states, prepend=-1))
        runs = np.c_[starts, track.states[starts]].tolist()
        lanes.append({"id": target, "runs": runs, "keyframes": sorted(track.keyframes)})
        is_final = np.isin(track.states, (FrameState.TRACKED, FrameState.LOST))
        review.add_track(target, track.rows, is_final)
    if is_idle:  # Comparing all pairs is too slow for every progress update.
        is_tracked = {key: track.states == FrameState.TRACKED for key, track in tracks.items()}
        for first, second in combinations(tracks, 2):
            if len(indices := np.flatnonzero(is_tracked[first] & is_tracked[second])):
                rows = tracks[first].rows, tracks[second].rows
                review.add_track_pair((first, second), *rows, indices)
    intervals = [
        {
            "target": interval.targets[0],
            "first": interval.first,
            "last": interval.last,
            "description": interval.format_description(),
        }
        for interval in review.get_ranked()[:_MAX_REVIEW_INTERVALS]
    ]
    return {"lanes": lanes, "review": intervals}


def _describe_edit(edit: Edit | None) -> Message:
    return {"selected": edit.target, "editedIndex": edit.frame_index} if edit else {}


def _parse_integer(value: object, stop: int) -> int:
    if not isinstance(value, int) or not 0 <= value < stop:
        raise InputError(f"The frame index must be from 0 to {stop - 1}, not {value!r}.")
    return value
