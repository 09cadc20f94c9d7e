"""Give a custom tracker the methods and the validated output of `tgmcf.Tracker`."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tgmcf.adapters.interfaces import create_interface
from tgmcf.errors import InputError
from tgmcf.types import Box, Estimate, FloatArray, Frame, Image

# Removes the rounding error of an origin conversion, which restores the annotation's values.
_ANNOTATION_DECIMALS = 10
CUSTOM_CODE_LOCK = threading.RLock()
"""Held while custom code runs, since its instances may share a model."""


@contextmanager
def isolate_custom_code(tracker_name: str) -> Iterator[None]:
    """Redirect standard output to standard error, and turn `sys.exit` into an `InputError`."""
    with CUSTOM_CODE_LOCK, redirect_stdout(sys.stderr):
        stdout_descriptor = os.dup(1)
        os.dup2(2, 1)  # Native libraries and subprocesses bypass `sys.stdout`.
        try:
            yield
        except SystemExit as error:
            raise InputError(
                f"The tracker {tracker_name} called sys.exit({error.code!r})."
            ) from error
        finally:
            os.dup2(stdout_descriptor, 1)
            os.close(stdout_descriptor)


class CustomTrackerAdapter:
    """Calls a custom tracker through one of the `INTERFACES`. All boxes here are 0-based.

    Attributes:
        origin: The coordinate of the top-left pixel in the annotation files. Trackers of other
            libraries receive and return boxes in those coordinates.
        mask: The latest segmentation as 0 or 1, with the frame's shape; None if there is none.
        keeps_invalid_boxes: Return an empty or NaN box as it is, for a benchmark to score.
    """

    def __init__(self, tracker: Any, name: str, api: str = "tgmcf") -> None:
        self.interface = create_interface(tracker, api, name)
        self.origin, self.keeps_invalid_boxes = 0, False
        self.mask: Image | None = None
        self._name = name
        self._box = Box(0.0, 0.0, 1.0, 1.0)

    def init(self, frame: Frame, box: Iterable[float], mask: Image | None = None) -> Estimate:
        """Start on `box`. A tracker that accepts an initial segmentation also gets `mask`."""
        with isolate_custom_code(self._name):
            self.interface.init(frame, self._set_box(box), mask)
        return Estimate(self._box, 1.0, False)

    def correct(self, frame: Frame, box: Iterable[float]) -> Estimate:
        """Call the tracker's `correct` if it has one, and otherwise initialize it again."""
        with isolate_custom_code(self._name):
            self.interface.correct(frame, self._set_box(box))
        return Estimate(self._box, 1.0, False)

    def update(self, frame: Frame) -> Estimate:
        """Track one frame. An invalid box or an empty mask gives the last box, marked as lost."""
        with isolate_custom_code(self._name):
            box, confidence, lost, mask = self.interface.update(frame)
        self.mask = None if mask is None else _validate_mask(mask, frame)
        if box is None and self.mask is not None:
            values = np.array(cv2.boundingRect(self.mask), dtype=np.float64)
        else:
            values = self._convert_boxes([np.nan] * 4 if box is None else box, 1)[0]
        if not (np.isfinite(values).all() and values[2:].min() > 0):
            return Estimate(Box(*values) if self.keeps_invalid_boxes else self._box, 0.0, True)
        self._box = Box(*values.tolist())
        is_mask_empty = self.mask is not None and not self.mask.any()
        return Estimate(self._box, float(confidence), bool(lost) or is_mask_empty)

    @property
    def reads_files(self) -> bool:
        """Whether it overrides got10k's `track`, and so may pass `init` any type of image."""
        method = self.interface.name == "got10k" and getattr(self.interface.tracker, "track", None)
        return bool(method and method.__module__ != "got10k.trackers")

    def track_files(self, paths: Sequence[Path], box: Box) -> tuple[FloatArray, float]:
        """Return each image's box and the total seconds. Requires `reads_files`."""
        initial_box = np.array(self._set_box(box))
        with isolate_custom_code(self._name):
            boxes, durations = self.interface.tracker.track(list(map(str, paths)), initial_box)
        return self._convert_boxes(boxes, len(paths)), float(np.sum(durations))

    @property
    def _offset(self) -> FloatArray:
        return np.array([1.0, 1, 0, 0]) * self.origin * self.interface.uses_annotation_origin

    def _set_box(self, box: Iterable[float]) -> Box:
        """Store a 0-based box, and return it in the tracker's coordinates."""
        self._box = Box(*box)
        self.mask = None
        if not self.interface.uses_annotation_origin:
            return self._box
        values = (self._box + self._offset).tolist()
        return Box(*(round(value, _ANNOTATION_DECIMALS) for value in values))

    def _convert_boxes(self, boxes: Any, count: int) -> FloatArray:
        try:
            return np.array(boxes, dtype=np.float64).reshape(count, 4) - self._offset
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self.interface.methods[1]} returned {boxes!r:.80}, not (x, y, width, height)."
            ) from error


def _validate_mask(mask: Any, frame: Frame) -> Image:
    if np.shape(mask) != frame.shape[:2]:
        raise InputError(
            f"The tracker's mask has shape {np.shape(mask)}; expected {frame.shape[:2]}."
        )
    return (np.asarray(mask) > 0.5).astype(np.uint8)
