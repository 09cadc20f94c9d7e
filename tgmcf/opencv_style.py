"""A tracker with the interface of OpenCV's."""

from collections.abc import Iterable
from typing import Any

from tgmcf.tracker import Tracker, create
from tgmcf.types import Frame


class OpenCvStyleTracker:
    """A replacement for `cv2.TrackerCSRT_create()`. `tracker` is the wrapped `tgmcf.Tracker`."""

    def __init__(self, tracker: Tracker) -> None:
        """Wrap a tracker."""
        self.tracker = tracker

    def init(self, image: Frame, boundingBox: Iterable[float]) -> bool:
        """Call `Tracker.init`, and return True, as OpenCV's legacy trackers do."""
        self.tracker.init(image, boundingBox)
        return True

    def update(self, image: Frame) -> tuple[bool, tuple[int, int, int, int]]:
        """Call `Tracker.update`, and return `not lost` and the box in integer pixels."""
        (x, y, width, height), _, lost = self.tracker.update(image)
        return not lost, (round(x), round(y), max(round(width), 1), max(round(height), 1))


def create_opencv(name: str = "tgmcf-plus", /, **overrides: Any) -> OpenCvStyleTracker:
    """Construct a tracker with OpenCV's interface.

    Args:
        name: A preset, as in `create`.
        **overrides: Settings, as in `create`.

    Returns:
        A tracker whose `update` returns `(ok, (x, y, width, height))`.

    Raises:
        InputError: As in `create`.
    """
    return OpenCvStyleTracker(create(name, **overrides))
