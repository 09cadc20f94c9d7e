"""OpenCV's trackers, which need integer boxes, a `Params` object and an instance per run."""

import fnmatch
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

import cv2

from tgmcf.adapters.interfaces import TrackerOutput
from tgmcf.errors import InputError
from tgmcf.types import Box, Frame


def round_and_clip_box(box: Box, frame: Frame) -> tuple[int, int, int, int]:
    """Round a box to integers, and clip it to the frame.

    >>> import numpy
    >>> round_and_clip_box(Box(-2.0, 3.6, 10.2, 99.0), numpy.zeros((50, 50)))
    (0, 4, 8, 46)
    """
    rows, columns = frame.shape[:2]
    x, y, width, height = map(round, box)
    left, top = min(max(x, 0), columns - 1), min(max(y, 0), rows - 1)
    return left, top, max(min(x + width, columns) - left, 1), max(min(y + height, rows) - top, 1)


class OpenCvTracker:
    """A tracker such as `cv2:TrackerCSRT_create`. Its settings are the fields of its `Params`."""

    def __init__(self, name: str, settings: Mapping[str, Any], directory: str) -> None:
        class_name = name.replace(":", ".").removeprefix("cv2.").removesuffix("create").rstrip("._")
        try:
            self._create = attrgetter(class_name)(cv2).create
        except AttributeError:
            available = fnmatch.filter(dir(cv2), "Tracker*_create")
            raise InputError(
                f"This OpenCV has no {class_name}, only {', '.join(available)}. "
                "CSRT, KCF and the legacy trackers are in opencv-contrib-python."
            ) from None
        self._arguments = [_build_parameters(class_name, settings, directory)] if settings else []
        self._tracker = self._create_instance()

    def init(self, frame: Frame, box: Box) -> None:
        self._tracker = self._create_instance()
        self._tracker.init(frame, round_and_clip_box(box, frame))

    def update(self, frame: Frame) -> TrackerOutput:
        output = self._tracker.update(frame)
        # Trackers without a score lack the method, or return -1.
        score = getattr(self._tracker, "getTrackingScore", lambda: -1)()
        return TrackerOutput(output, 1.0 if score == -1 else min(max(score, 0.0), 1.0))

    def _create_instance(self) -> Any:
        try:
            return self._create(*self._arguments)
        except cv2.error as error:
            raise InputError(
                f"OpenCV cannot create this tracker: {error.err.strip()}. If it needs model files, "
                "give their paths as settings, such as backbone= and neckhead= for Nano."
            ) from error


def _build_parameters(class_name: str, settings: Mapping[str, Any], directory: str) -> Any:
    if not hasattr(cv2, f"{class_name}_Params"):
        raise InputError(f"OpenCV's {class_name} has no settings.")
    parameters = getattr(cv2, f"{class_name}_Params")()
    for key, value in settings.items():
        # String settings are model paths, and VOT runs a tracker in another directory.
        resolved = str(Path(directory, value)) if isinstance(value, str) else value
        try:
            setattr(parameters, key, resolved)
        except (AttributeError, TypeError) as error:
            known = ", ".join(each for each in dir(parameters) if not each.startswith("_"))
            raise InputError(
                f"{class_name} cannot take {key}={value!r}. It has {known}."
            ) from error
    return parameters
