"""Writes video that browsers play: H.264 in MP4, or VP8 in WebM."""

import errno
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from tgmcf.errors import InputError
from tgmcf.io.ffmpeg import ColorRange, Colorspace, VideoReformatter, av
from tgmcf.io.files import atomic_path, validate_output_path
from tgmcf.types import Image


class VideoFormat(NamedTuple):
    codec: str
    codec_options: dict[str, str]
    muxer_options: dict[str, str]
    ticks_per_second: int


# Both muxers flush a self-contained fragment for each second of video, so that the file is
# playable after a failed write or a kill. On closing, the MP4 becomes an unfragmented one.
VIDEO_FORMATS = {
    ".mp4": VideoFormat(
        "libx264",
        {"preset": "veryfast", "crf": "20"},
        {"movflags": "+hybrid_fragmented+delay_moov", "frag_duration": "1000000"},
        90_000,
    ),
    ".webm": VideoFormat(
        "libvpx",
        {"deadline": "realtime", "cpu-used": "8", "crf": "10", "b": "20M"},
        {"cluster_time_limit": "1000"},
        1000,
    ),
}
_MAX_QUEUED_IMAGES = 3
_BT601 = 6  # FFmpeg's number for the color matrix that players assume for VP8.


class VideoWriter:
    """Encodes BGR images of one size in another thread. An error is raised by a later call."""

    def __init__(self, path: Path, fps: float, sample_aspect_ratio: Fraction | None = None) -> None:
        self._path, self._is_mp4 = path, path.suffix.lower() == ".mp4"
        codec, options, muxer_options, self._tick_rate = VIDEO_FORMATS[path.suffix.lower()]
        self._container = av.open(
            f"file:{path}", "w", options=muxer_options | {"flush_packets": "1"}
        )
        stream = self._container.add_stream(codec, Fraction(fps).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        self._stream, self._codec = stream, stream.codec_context
        stream.time_base = self._codec.time_base = Fraction(1, self._tick_rate)
        self._codec.colorspace, self._codec.color_range = _BT601, ColorRange.MPEG
        self._codec.thread_type = "AUTO"
        if sample_aspect_ratio:
            self._codec.sample_aspect_ratio = sample_aspect_ratio
        self._reformatter = VideoReformatter()
        self._ticks_per_frame = max(round(self._tick_rate / fps), 1)
        self._executor, self._pending = ThreadPoolExecutor(1, "encode"), deque[Future[None]]()
        self._last_pts = -1

    def write(self, image: Image, seconds: float) -> None:
        """Append an image, which must not be modified afterwards. The first sets the size."""
        self._pending.append(self._executor.submit(self._encode_image, image, seconds))
        if len(self._pending) > _MAX_QUEUED_IMAGES:
            with self._translate_errors():
                self._pending.popleft().result()

    def close(self) -> None:
        """Finish the file."""
        self._executor.shutdown()
        with self._translate_errors(), closing(self._container):
            for future in self._pending:
                future.result()
            if self._last_pts >= 0:
                self._mux_packets(self._stream.encode(None))

    def _encode_image(self, image: Image, seconds: float) -> None:
        if self._last_pts < 0:
            height, width = self._codec.height, self._codec.width = image.shape[:2]
            is_odd = width % 2 or height % 2  # H.264 subsamples chroma only at an even size.
            self._codec.pix_fmt = "yuv444p" if is_odd and self._is_mp4 else "yuv420p"
        frame = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(image, format="bgr24"),
            self._codec.width,
            self._codec.height,
            self._codec.pix_fmt,
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.MPEG,
        )
        frame.pts = self._last_pts = max(round(seconds * self._tick_rate), self._last_pts + 1)
        frame.time_base = Fraction(1, self._tick_rate)
        self._mux_packets(self._stream.encode(frame))

    def _mux_packets(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._ticks_per_frame  # Only the last frame's duration is used.
            self._container.mux(packet)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OSError(errno.EIO, error.strerror, str(self._path)) from error


def write_video(path: Path, images: Iterable[Image], fps: float = 25, force: bool = False) -> None:
    """Write all the images, or leave no file."""
    if path.suffix.lower() not in VIDEO_FORMATS:
        raise InputError(f"{path} must end in {' or '.join(VIDEO_FORMATS)}.")
    validate_output_path(path, force)
    with atomic_path(path) as temporary_path, closing(VideoWriter(temporary_path, fps)) as writer:
        for index, image in enumerate(images):
            writer.write(image, index / fps)
