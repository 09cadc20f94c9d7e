"""Multi-page TIFF files, as microscopes write them, through tifffile."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tgmcf.errors import InputError
from tgmcf.types import Frame

_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_MIN_IS_WHITE, _RGB, _PALETTE, _YCBCR = 0, 2, 3, 6


def is_tiff(path: Path) -> bool:
    if path.suffix.lower() not in (".tif", ".tiff") or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in _SIGNATURES


def count_image_frames(path: Path, is_one_of_several: bool = False) -> int:
    """Return the number of frames in an image file, which is 1 unless it is a TIFF stack.

    Args:
        is_one_of_several: Whether the file is one of a sequence of files.

    Raises:
        InputError: The stack is truncated, or its pages are not consecutive frames.
    """
    if not is_tiff(path):
        return 1
    stack = TiffStack(path)
    stack.close()
    if is_one_of_several and "Z" in stack.axis_sizes and stack.frame_count > 1:
        raise InputError(
            f"The {stack.frame_count} pages of {path} are depth slices, not frames. Save one "
            "slice or one projection per time point."
        )
    return stack.frame_count


class TiffStack:
    """An open TIFF file whose pages are frames. Previews are skipped.

    Attributes:
        axis_sizes: The size of each declared axis other than rows, columns and color samples.
    """

    def __init__(self, path: Path) -> None:
        import tifffile  # Late, since most sources do not need it.

        self._path = path
        with self._translate_errors():
            self._file = tifffile.TiffFile(path)
        try:
            with self._translate_errors():
                self._scan_pages()
        except InputError:
            self.close()
            raise

    def read_frame(self, index: int) -> Frame:
        """Return a frame at its own bit depth: gray, or else BGR."""
        with self._translate_errors():
            page: Any = self._file.pages[self._page_indices[0 if self._is_contiguous else index]]
            if self._is_contiguous:
                pixels = self._file.filehandle.read_array(
                    self._file.byteorder + page.dtype.char,
                    page.size,
                    page.dataoffsets[0] + index * page.nbytes,
                ).reshape(page.shape)
            else:
                pixels = page.asarray(maxworkers=1)
        return _convert_page(pixels, page.keyframe)

    def close(self) -> None:
        self._file.close()

    def _scan_pages(self) -> None:
        file, file_size = self._file, self._file.filehandle.size
        self._page_indices = []
        page: Any
        for index, page in enumerate(file.pages):
            segments = zip(page.dataoffsets, page.databytecounts, strict=True)
            if any(offset + size > file_size for offset, size in segments):
                raise ValueError(f"page {index} extends beyond the end of the file")
            if not (page.keyframe.is_reduced or page.keyframe.is_mask):
                self._page_indices.append(index)
        first_page: Any = file.pages[self._page_indices[0]]
        page_count = len(self._page_indices)
        self._validate_axes(first_page)
        # An OME series may continue in other files.
        declared_count = 1 if file.is_ome else math.prod(self.axis_sizes.values())
        declared_count = (file.imagej_metadata or {}).get("images", declared_count)
        self.frame_count = max(page_count, declared_count)
        # Over 4 GB, ImageJ writes one page header followed by the pixels of all pages.
        self._is_contiguous = page_count < declared_count
        if self._is_contiguous and not (
            page_count == 1
            and first_page.is_contiguous
            and first_page.dataoffsets[0] + declared_count * first_page.nbytes <= file_size
        ):
            raise ValueError(f"it contains only {page_count} of its {declared_count} pages")

    def _validate_axes(self, first_page: Any) -> None:
        series = self._file.series[0]
        axes = [
            (axis, size)
            for axis, size in zip(series.axes, series.shape, strict=True)
            if axis not in "YXS" and size > 1
        ]
        self.axis_sizes = dict(axes)
        is_single_image = series.size == first_page.size
        if not is_single_image and (len(axes) > 1 or "C" in self.axis_sizes):
            raise InputError(
                f"The pages of {self._path} are not consecutive frames: its axes are "
                f"{series.axes} with shape {series.shape}. Save one channel and one slice over "
                "time."
            )
        if is_single_image:
            self.axis_sizes = {}
        if self._file.is_ome and len(self._file.series) > 1 and axes:
            raise InputError(
                f"{self._path} contains {len(self._file.series)} series. Save one of them."
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Raise `InputError` for tifffile's exceptions, and for the errors that it only logs."""
        logger, thread_id = logging.getLogger("tifffile"), threading.get_ident()
        messages = []

        def capture_record(record: logging.LogRecord) -> bool:
            if record.thread == thread_id and record.levelno >= logging.ERROR:
                messages.append(record.getMessage())
            return record.thread != thread_id

        logger.addFilter(capture_record)
        try:
            yield
            if messages:
                raise ValueError(messages[0])
        except InputError, PermissionError:
            raise
        except Exception as error:  # Parsers and codecs raise many types on a corrupt file.
            raise InputError(
                f"Cannot decode {self._path}: it is corrupt or truncated ({error})."
            ) from error
        finally:
            logger.removeFilter(capture_record)


def _convert_page(pixels: Frame, page: Any) -> Frame:
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == _PALETTE:
        return np.ascontiguousarray((page.colormap.T[:, ::-1] >> 8).astype(np.uint8)[pixels])
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * 255
    if page.photometric == _MIN_IS_WHITE and pixels.dtype == np.uint8:
        pixels = 255 - pixels
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32)
    if pixels.ndim == 2:
        return pixels
    if page.photometric in (_RGB, _YCBCR) or pixels.shape[2] == 3:
        return cv2.cvtColor(np.ascontiguousarray(pixels[..., :3]), cv2.COLOR_RGB2BGR)
    return np.ascontiguousarray(pixels[..., 0])  # Gray with alpha.
