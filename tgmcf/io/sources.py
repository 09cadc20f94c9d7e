"""Streams frames from a video file, a multi-page TIFF, an image directory or a camera."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import cv2

from tgmcf.errors import InputError
from tgmcf.io.conversion import FrameConverter
from tgmcf.io.images import IMAGE_SUFFIXES, decode_image, list_images
from tgmcf.io.numbering import find_first_gap, validate_single_series
from tgmcf.io.tiff import TiffStack, count_image_frames
from tgmcf.io.video import DEFAULT_FPS, TimestampedFrame, VideoFile
from tgmcf.types import Frame

type FrameStream = Generator[TimestampedFrame]
_PREFETCH_FRAME_COUNT = 6


@dataclass(frozen=True)
class Source:
    """An open source. Iterating over it streams its frames, once.

    A corrupt or missing frame raises `InputError` when it is reached.

    Attributes:
        name: A short name that is valid in a file name.
        stream: The frames that have not been read yet, with their times.
        fps: The nominal frame rate, or `DEFAULT_FPS` if the source declares none.
        frame_count: The declared frame count, if any. It may be an estimate.
        is_live: True for a camera, which has no end.
        has_timestamps: False if the times are derived from `DEFAULT_FPS`.
        sample_aspect_ratio: A pixel's width over its height, if the source declares it.
    """

    name: str
    stream: FrameStream
    fps: float = DEFAULT_FPS
    frame_count: int | None = None
    is_live: bool = False
    has_timestamps: bool = True
    sample_aspect_ratio: Fraction | None = None

    def __iter__(self) -> Iterator[Frame]:
        return (item.frame for item in self.stream)

    def close(self) -> None:
        """Stop reading, and release the file or camera."""
        self.stream.close()


def open_source(source: Path | str, allow_gaps: bool = False) -> Source:
    """Open a video file, a TIFF stack, an image directory, or a camera by its index, such as "0".

    Args:
        source: A file or directory whose name is a number takes precedence over the camera.
        allow_gaps: Accept a directory whose frame numbers have gaps.
    """
    path = Path(source).expanduser()
    if is_camera(source):
        return _open_camera(int(str(source)))
    if (paths := find_image_paths(path)) is None:
        return _open_video(path)
    stream = _prefetch_frames(_iter_images(paths, None if allow_gaps else find_first_gap(paths)))
    frames_per_file = count_image_frames(paths[0])
    frame_count = frames_per_file * len(paths)
    return Source(get_source_name(path), stream, frame_count=frame_count, has_timestamps=False)


def is_camera(source: Path | str) -> bool:
    text = str(source)
    return text.isdecimal() and int(text) < 100 and not Path(text).exists()


def get_source_name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def find_image_paths(path: Path) -> list[Path] | None:
    """Return the files of an image directory or a TIFF stack, or None for a video file."""
    if path.is_dir():
        paths = list_images(path)
        validate_single_series(paths)
        return paths
    if not path.exists():
        raise InputError(f"There is no video file or image directory {path}.")
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        return None
    if count_image_frames(path) == 1:
        raise InputError(f"{path} is a single image. Name the directory that contains the frames.")
    return [path]


def create_gap_error(paths: list[Path], gap_index: int) -> InputError:
    return InputError(
        f"A frame is missing between {paths[gap_index - 1]} and {paths[gap_index].name}. "
        "If that is intended, pass --allow-gaps."
    )


def _open_video(path: Path) -> Source:
    video = VideoFile(path)
    frames = video.decode_packets(video.iter_packets())
    first_items = [next(frames)]
    converter = FrameConverter(first_items[0][0])

    def convert_frames() -> FrameStream:
        with closing(frames):
            while item := first_items.pop() if first_items else next(frames, None):
                yield TimestampedFrame(converter.convert_frame(item[0]), item[1])

    return Source(
        path.stem,
        _prefetch_frames(convert_frames()),
        video.fps,
        video.frame_count,
        sample_aspect_ratio=video.get_sample_aspect_ratio(converter),
    )


def _iter_images(paths: list[Path], gap_index: int | None) -> FrameStream:
    frames = (frame for path in paths[:gap_index] for frame in _iter_pages(path, len(paths) > 1))
    for index, frame in enumerate(frames):
        yield TimestampedFrame(frame, index / DEFAULT_FPS)
    if gap_index is not None:
        raise create_gap_error(paths, gap_index)


def _iter_pages(path: Path, is_one_of_several: bool) -> Iterator[Frame]:
    if count_image_frames(path, is_one_of_several) == 1:
        yield decode_image(path)
        return
    with closing(TiffStack(path)) as stack:
        yield from map(stack.read_frame, range(stack.frame_count))


def _open_camera(camera_index: int) -> Source:
    capture = cv2.VideoCapture(camera_index)
    if not capture.isOpened():
        raise InputError(
            f"Cannot open camera {camera_index}: it is absent, in use or not permitted."
        )
    fps = capture.get(cv2.CAP_PROP_FPS)
    fps = fps if 0 < fps < 1000 else DEFAULT_FPS
    stream = _iter_camera_frames(capture, camera_index)
    return Source(f"camera{camera_index}", stream, fps, is_live=True)


def _iter_camera_frames(capture: cv2.VideoCapture, camera_index: int) -> FrameStream:
    start_time = None
    try:
        while (frame := capture.read()[1]) is not None:
            now = time.perf_counter()
            start_time = start_time or now
            yield TimestampedFrame(frame, now - start_time)
    finally:
        capture.release()
    raise InputError(f"Camera {camera_index} stopped sending frames.")


def _prefetch_frames(stream: FrameStream) -> FrameStream:
    """Decode ahead in another thread. An error is raised at its position in the stream."""
    with closing(stream), ThreadPoolExecutor(1, "decode") as executor:
        pending = deque(executor.submit(next, stream, None) for _ in range(_PREFETCH_FRAME_COUNT))
        while (item := pending.popleft().result()) is not None:
            pending.append(executor.submit(next, stream, None))
            yield item
