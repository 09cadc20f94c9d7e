"""The calling conventions of custom trackers: tgmcf's, got10k's, pytracking's and pysot's.

Each class passes a tracker the image type and box convention that its library's own benchmark
runner passes, and converts the output back. None of them imports that library.
"""

import inspect
from collections import OrderedDict
from typing import Any, NamedTuple

import cv2
import numpy as np

from tgmcf.errors import InputError
from tgmcf.types import Box, Frame, Image

_PYSOT_MASK_THRESHOLD = 0.3  # The default in pysot's configuration.


class TrackerOutput(NamedTuple):
    """The unvalidated output for one frame. `box` and `mask` may be None."""

    box: Any
    confidence: Any = 1.0
    lost: Any = False
    mask: Any = None


class Interface:
    """tgmcf's interface: BGR arrays, 0-based boxes, `init` and `update`.

    Attributes:
        uses_annotation_origin: Boxes have the coordinates of the annotation files.
        reuses_instance: The library's runner calls `init` on one instance for every sequence.
    """

    name = "tgmcf"
    methods = ("init", "update")
    uses_annotation_origin = False
    reuses_instance = False

    def __init__(self, tracker: Any) -> None:
        self.tracker = tracker

    def init(self, frame: Frame, box: Box, mask: Image | None) -> None:
        takes_mask = mask is not None and "mask" in inspect.signature(self.tracker.init).parameters
        self.tracker.init(_copy_as_bgr(frame), box, **({"mask": mask} if takes_mask else {}))

    def correct(self, frame: Frame, box: Box) -> None:
        if self.name == "tgmcf" and hasattr(self.tracker, "correct"):
            self.tracker.correct(_copy_as_bgr(frame), box)
        else:
            self.init(frame, box, None)

    def update(self, frame: Frame) -> TrackerOutput:
        output = self.tracker.update(_copy_as_bgr(frame))
        if isinstance(output, np.ndarray) and output.shape == frame.shape[:2]:
            return TrackerOutput(None, mask=output)
        mask = getattr(output, "mask", None) if not isinstance(output, np.ndarray) else None
        box = getattr(output, "box", output if mask is None else None)
        if isinstance(box, tuple) and len(box) == 2 and isinstance(box[0], bool | np.bool_):
            box = box[1] if box[0] else None  # OpenCV's (ok, box).
        confidence, lost = getattr(output, "confidence", 1.0), getattr(output, "lost", False)
        return TrackerOutput(box, confidence, lost, mask)


class Got10kInterface(Interface):
    """RGB PIL images and boxes as NumPy arrays, as in `got10k.trackers.Tracker.track`."""

    name = "got10k"
    uses_annotation_origin = reuses_instance = True

    def init(self, frame: Frame, box: Box, mask: Image | None) -> None:
        self.tracker.init(_convert_to_pil(frame), np.array(box))

    def update(self, frame: Frame) -> TrackerOutput:
        return TrackerOutput(self.tracker.update(_convert_to_pil(frame)))


class PytrackingInterface(Interface):
    """RGB arrays and dictionaries, as in `pytracking.evaluation.Tracker.run_sequence`."""

    name = "pytracking"
    methods = ("initialize", "track")
    uses_annotation_origin = True

    def init(self, frame: Frame, box: Box, mask: Image | None) -> None:
        info = {"init_bbox": list(box)} | ({} if mask is None else {"init_mask": mask})
        self._previous_output = self.tracker.initialize(_convert_to_rgb(frame), info) or {}
        self._takes_info = len(inspect.signature(self.tracker.track).parameters) > 1

    def update(self, frame: Frame) -> TrackerOutput:
        info = [{"previous_output": OrderedDict(self._previous_output)}] * self._takes_info
        output = self._previous_output = self.tracker.track(_convert_to_rgb(frame), *info)
        mask = output.get("segmentation")
        box = output["target_bbox"] if mask is None else output.get("target_bbox")
        return TrackerOutput(box, output.get("object_presence_score", 1.0), mask=mask)


class PysotInterface(Interface):
    """BGR arrays and `track`, as in pysot's `tools/test.py`."""

    name = "pysot"
    methods = ("init", "track")
    uses_annotation_origin = reuses_instance = True

    def init(self, frame: Frame, box: Box, mask: Image | None) -> None:
        # pysot's trackers center on x + (width - 1) / 2, and its runner compensates for that.
        x, y, width, height = box
        left, top = x + width / 2 - (width - 1) / 2, y + height / 2 - (height - 1) / 2
        self.tracker.init(_convert_to_uint8(_copy_as_bgr(frame)), [left, top, width, height])

    def update(self, frame: Frame) -> TrackerOutput:
        output = self.tracker.track(_convert_to_uint8(_copy_as_bgr(frame)))
        mask = output["mask"] > _PYSOT_MASK_THRESHOLD if "mask" in output else None
        return TrackerOutput(output["bbox"], output.get("best_score", 1.0), mask=mask)


INTERFACES = {
    interface.name: interface
    for interface in (Interface, Got10kInterface, PytrackingInterface, PysotInterface)
}


def detect_api(tracker: Any) -> tuple[str, str]:
    """Return the interface of a tracker or its class, and the evidence. Both are "" if unknown."""
    for base in (tracker if isinstance(tracker, type) else type(tracker)).__mro__:
        if (package := base.__module__.partition(".")[0]) in INTERFACES.keys() - {"tgmcf"}:
            return package, f"it derives from {base.__module__}.{base.__name__}"
    if hasattr(tracker, "is_deterministic") and hasattr(tracker, "update"):
        return "got10k", "it has update and is_deterministic"
    for name, interface in INTERFACES.items():
        if all(hasattr(tracker, method) for method in interface.methods):
            return name, f"it has {' and '.join(interface.methods)}"
    return "", ""


def create_interface(tracker: Any, api: str, tracker_name: str) -> Interface:
    """Wrap a tracker in the interface `api`, which may be "auto"."""
    interface = INTERFACES[(detect_api(tracker)[0] or "tgmcf") if api == "auto" else api]
    if missing := [method for method in interface.methods if not hasattr(tracker, method)]:
        raise InputError(
            f"The tracker {tracker_name} has no method {missing[0]}, which --api {interface.name} "
            "requires. For a filter or features, name a function that returns tgmcf.create(...)."
        )
    return interface(tracker)


def _copy_as_bgr(frame: Frame) -> Frame:
    """Copy a frame, which other runs may share, with the three channels of `cv2.imread`."""
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame.copy()


def _convert_to_uint8(frame: Frame) -> Frame:
    """Reduce the bit depth as `cv2.imread` does, since these libraries assume 8 bits."""
    if frame.dtype == np.uint16:
        return (frame >> 8).astype(np.uint8)
    return frame if frame.dtype == np.uint8 else cv2.convertScaleAbs(frame, alpha=255)


def _convert_to_rgb(frame: Frame) -> Frame:
    code = cv2.COLOR_GRAY2RGB if frame.ndim == 2 else cv2.COLOR_BGR2RGB
    return cv2.cvtColor(_convert_to_uint8(frame), code)


def _convert_to_pil(frame: Frame) -> Any:
    from PIL.Image import fromarray

    return fromarray(_convert_to_rgb(frame))
