"""Loads PyAV. Other modules import it from here, so that OpenCV is always loaded first.

Both wheels bundle libxcb helpers with the same soname, and `cv2.imshow` hangs with PyAV's.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import cv2  # noqa: F401

# isort: split
import av
import av.logging
from av.container import InputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

__all__ = [
    "ColorRange",
    "Colorspace",
    "InputContainer",
    "VideoReformatter",
    "av",
    "capture_ffmpeg_errors",
]

# FFmpeg's messages reach Python only once a log level is set, and would then be printed.
av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())
logging.getLogger("libav").propagate = False


@contextmanager
def capture_ffmpeg_errors() -> Iterator[set[str]]:
    """Yield a set that, on exit, names the FFmpeg components that logged errors in this thread."""
    components: set[str] = set()
    with av.logging.Capture() as logs:
        yield components
    # The ASF demuxer logs a dropped frame below the error level.
    components.update(name for level, name, _ in logs if level <= av.logging.ERROR or name == "asf")
