"""Reads any frame of a video file, an image directory or a TIFF stack, in bounded memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from tgmcf.errors import InputError
from tgmcf.io.images import decode_image
from tgmcf.io.numbering import find_first_gap
from tgmcf.io.seeking import VideoDecoder, VideoIndex
from tgmcf.io.sources import create_gap_error, find_image_paths, is_camera
from tgmcf.io.tiff import TiffStack, count_image_frames
from tgmcf.types import Frame

DEFAULT_CACHE_BYTES = 320 * 2**20


class Decoder(Protocol):
    """Decodes frames by index, in the compact form in which they are cached."""

    has_seek_cost: bool
    frame_bytes: int
    sample_aspect_ratio: Fraction | None

    def decode_frame(self, frame_index: int) -> Any: ...
    def convert_frame(self, frame: Any) -> Frame: ...
    def close(self) -> None: ...


class FrameReader:
    """Random access to frames through an LRU cache. Callers must not modify the frames.

    One thread may read while another preloads.

    Attributes:
        timestamps: Each frame's time in seconds, or None for images.
        capacity: The number of frames that the cache holds.
    """

    def __init__(
        self,
        create_decoder: Callable[[], Decoder],
        frame_count: int,
        timestamps: Sequence[float] | None = None,
        cache_bytes: int = DEFAULT_CACHE_BYTES,
    ) -> None:
        self.frame_count, self.timestamps = frame_count, timestamps
        self._create_decoder, self._decoder = create_decoder, create_decoder()
        self.sample_aspect_ratio = self._decoder.sample_aspect_ratio
        self.capacity = max(cache_bytes // self._decoder.frame_bytes, 2)
        self._cache: OrderedDict[int, Any] = OrderedDict()
        self._cache_lock, self._decoder_lock = threading.Lock(), threading.Lock()

    def clone(self, cache_bytes: int) -> FrameReader:
        """Return a reader of the same frames with its own decoder and cache."""
        return FrameReader(self._create_decoder, self.frame_count, self.timestamps, cache_bytes)

    def read_frame(self, index: int, lookbehind: int = 0) -> Frame:
        """Return a frame.

        Args:
            lookbehind: How many preceding frames will be read next. If the frame is not cached,
                as many of them as fit are decoded with it, so that they need no further seek.
        """
        if (frame := self._get_cached(index)) is None:
            if self._decoder.has_seek_cost:
                self.preload_frames(range(index - min(lookbehind, self.capacity - 1), index))
            frame = self._load_frame(index)
        return self._decoder.convert_frame(frame)

    def is_cached(self, index: int) -> bool:
        return index in self._cache

    def preload_frames(
        self, indices: range, is_cancelled: Callable[[], bool] = lambda: False
    ) -> None:
        """Decode frames into the cache. Indices outside the source are ignored."""
        for index in indices:
            if is_cancelled():
                return
            if 0 <= index < self.frame_count:
                self._load_frame(index)

    def close(self) -> None:
        with self._decoder_lock, self._cache_lock:
            self._decoder.close()
            self._cache.clear()

    def _get_cached(self, index: int) -> Any:
        with self._cache_lock:
            if index in self._cache:
                self._cache.move_to_end(index)
            return self._cache.get(index)

    def _load_frame(self, index: int) -> Any:
        with self._decoder_lock:
            if (frame := self._get_cached(index)) is None:
                frame = self._decoder.decode_frame(index)
                with self._cache_lock:
                    self._cache[index] = frame
                    if len(self._cache) > self.capacity:
                        self._cache.popitem(last=False)
            return frame


class _ArrayDecoder:
    """Serves frames that are already arrays."""

    has_seek_cost = False
    sample_aspect_ratio: Fraction | None = None

    def __init__(self, frames: Sequence[Any]) -> None:
        self._frames = frames
        self.frame_bytes = max(getattr(self.decode_frame(0), "nbytes", 0), 1)

    def decode_frame(self, frame_index: int) -> Frame:
        return self._frames[frame_index]

    def convert_frame(self, frame: Frame) -> Frame:
        return frame

    def close(self) -> None:
        pass


class _ImageDecoder(_ArrayDecoder):
    """Decodes `(path, page_index)` pairs. `page_index` is None for a single image."""

    def __init__(self, pages: Sequence[tuple[Path, int | None]]) -> None:
        self._stacks: dict[Path, TiffStack] = {}
        super().__init__(pages)

    def decode_frame(self, frame_index: int) -> Frame:
        path, page_index = self._frames[frame_index]
        if page_index is None:
            return decode_image(path)
        if path not in self._stacks:
            self.close()
            self._stacks[path] = TiffStack(path)
        return self._stacks[path].read_frame(page_index)

    def close(self) -> None:
        while self._stacks:
            self._stacks.popitem()[1].close()


def open_frame_reader(
    source: Path | str | Sequence[Frame],
    allow_gaps: bool = False,
    frame_limit: int | None = None,
    cache_bytes: int = DEFAULT_CACHE_BYTES,
) -> FrameReader:
    """Open a video file, a TIFF stack, an image directory or a sequence of arrays.

    Frame indices and pixels are those of `open_source`.

    Args:
        allow_gaps: Accept a directory whose frame numbers have gaps.
        frame_limit: Ignore the frames from this index on, and any corruption among them.
    """
    if not isinstance(source, Path | str):
        if not len(source):
            raise InputError("source contains no frames.")
        return FrameReader(partial(_ArrayDecoder, source), len(source), None, cache_bytes)
    if is_camera(source):
        raise InputError(f"Camera {source} cannot be read backward. Record a video file first.")
    path = Path(source).expanduser().absolute()
    if (paths := find_image_paths(path)) is None:
        index = VideoIndex(path, frame_limit)
        timestamps = index.timestamps
        return FrameReader(partial(VideoDecoder, index), len(timestamps), timestamps, cache_bytes)
    gap_index = None if allow_gaps else find_first_gap(paths)
    pages: list[tuple[Path, int | None]] = []
    for file_index, image_path in enumerate(paths):
        if frame_limit is not None and len(pages) >= frame_limit:
            break
        if file_index == gap_index:
            raise create_gap_error(paths, file_index)
        page_count = count_image_frames(image_path, len(paths) > 1)
        pages += [(image_path, page if page_count > 1 else None) for page in range(page_count)]
    pages = pages[:frame_limit]
    return FrameReader(partial(_ImageDecoder, pages), len(pages), None, cache_bytes)
