"""Sequential decoding of a video file through PyAV."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tgmcf.errors import InputError
from tgmcf.io.conversion import FrameConverter
from tgmcf.io.corruption import (
    CorruptVideoError,
    iter_valid_frames,
    iter_valid_packets,
)
from tgmcf.io.ffmpeg import av, capture_ffmpeg_errors
from tgmcf.types import Frame

DEFAULT_FPS = 25.0
_TEXT_FORMATS = ("tty", "bin", "xbin", "idf", "adf")
_MAX_JITTER_SECONDS = 1.0


class TimestampedFrame(NamedTuple):
    """A frame, and its time in seconds since the first frame."""

    frame: Frame
    seconds: float


class TimestampNormalizer:
    """Turns a file's timestamps into seconds since the first frame, which never decrease."""

    def __init__(self, fps: float) -> None:
        self._frame_period = 1 / fps
        self._seconds = -self._frame_period
        self._offset: float | None = None
        self._start_timestamp = 0.0

    def normalize_timestamp(self, timestamp: float | None) -> float:
        if timestamp is None:
            self._seconds += self._frame_period
            return self._seconds
        if self._offset is not None:
            backward_step = self._seconds - (timestamp - self._offset)
            is_restart = backward_step > _MAX_JITTER_SECONDS or (
                backward_step > 1e-6 and timestamp <= self._start_timestamp
            )
            if not is_restart:  # A repeated or early timestamp must not shift later frames.
                self._seconds = max(self._seconds, timestamp - self._offset)
                return self._seconds
        self._seconds += self._frame_period
        self._offset, self._start_timestamp = timestamp - self._seconds, timestamp
        return self._seconds


class VideoFile:
    """An open video file, which is read once.

    Attributes:
        fps: The nominal frame rate, or `DEFAULT_FPS` if the file declares none.
        frame_count: The declared frame count, if any. It may be an estimate.
    """

    def __init__(self, path: Path) -> None:
        path.open("rb").close()  # Raises a plain PermissionError.
        message = f"Cannot read {path}: it is not a video, or it is corrupt or truncated."
        try:
            with capture_ffmpeg_errors() as components:
                # Without "file:", FFmpeg parses the 12 of 12:30.mp4 as a protocol.
                self.container = av.open(f"file:{path}")
        except av.FFmpegError as error:
            raise InputError(message) from error
        cover_art = av.stream.Disposition.attached_pic
        streams = [s for s in self.container.streams.video if cover_art not in s.disposition]
        if not streams or self.container.format.name in _TEXT_FORMATS:
            raise InputError(message)
        self.path, self.stream = path, streams[0]
        self._has_probe_error = self.container.format.name in components
        if self.stream.codec_context is None:
            raise InputError(f"Cannot read {path}: FFmpeg has no decoder for its video stream.")
        self.stream.codec_context.thread_type = "AUTO"
        frame_rate = float(self.stream.guessed_rate or 0)
        self.fps = frame_rate if 0 < frame_rate < 1000 else DEFAULT_FPS
        duration = (self.container.duration or 0) / av.time_base
        self.frame_count = round(min(self.stream.frames or np.inf, duration * self.fps)) or None
        self._is_closed = False

    def get_sample_aspect_ratio(self, converter: FrameConverter) -> Fraction | None:
        """Return the width over the height of a converted pixel, if the file declares it."""
        if not (ratio := self.stream.sample_aspect_ratio):
            return None
        fraction = Fraction(ratio.numerator, ratio.denominator)
        return 1 / fraction if converter.is_transposed else fraction

    def iter_packets(self) -> Iterator[av.Packet]:
        """Yield the video packets in decode order, and raise `CorruptVideoError` at a loss."""
        return iter_valid_packets(self.container, self.stream, self.path, self._has_probe_error)

    def decode_packets(
        self, packets: Iterable[av.Packet]
    ) -> Generator[tuple[av.VideoFrame, float]]:
        """Yield each frame with its time in seconds, and close the file at the end.

        Raises:
            InputError: The next frame is corrupt or missing.
        """
        # AVI has no presentation timestamps; use each packet's DTS, in decode order.
        is_avi, dts_queue = self.container.format.name == "avi", deque[int | None](maxlen=64)
        normalizer, frame_count = TimestampNormalizer(self.fps), 0
        time_base = float(self.stream.time_base or 0)

        def record_dts(packet: av.Packet) -> av.Packet:
            dts_queue.append(packet.dts)
            return packet

        try:
            for frame in iter_valid_frames(self.container, self.stream, map(record_dts, packets)):
                ticks = dts_queue.popleft() if is_avi and dts_queue else frame.pts
                timestamp = None if ticks is None else ticks * time_base
                yield frame, normalizer.normalize_timestamp(timestamp)
                frame_count += 1
            if not frame_count:
                raise CorruptVideoError
        except (CorruptVideoError, av.FFmpegError) as error:
            raise InputError(
                f"{self.path} is corrupt or truncated: only its first {frame_count} frames can "
                "be read."
            ) from error
        finally:
            self.close()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            # Closing joins the decoder's threads, which may be waiting for the GIL to log.
            self.stream.codec_context.flush_buffers()
            self.container.close()
