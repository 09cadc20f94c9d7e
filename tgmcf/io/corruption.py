"""Detects a corrupt or truncated video before any frame gets a wrong index.

Frame counts and timestamps alone are not evidence: a trimmed video counts its discarded frames,
audio may outlast the video, and a screen recording may pause. FFmpeg skips corrupt data where it
can, and usually logs an error.
"""

import math
import struct
import uuid
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from tgmcf.io.ffmpeg import InputContainer, av, capture_ffmpeg_errors

_ASF_FILE_PROPERTIES_GUID = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_ASF_FILE_PROPERTIES = struct.Struct("<24xQ40xII")
_UNKNOWN_RIFF_SIZE = 2**32 - 1
_FORMATS_WITHOUT_DURATION = ("mpeg", "mpegts")
_FORMATS_WITH_DURATION = ("flv", "mxf")
_DURATION_TOLERANCE_SECONDS = 1.0


class CorruptVideoError(Exception):
    """The file is corrupt or truncated."""


class TimestampGapDetector:
    """Detects a timestamp step of more than 1.5 times the previous step."""

    def __init__(self) -> None:
        self.last_timestamp: int | None = None
        self._step = 0

    def detect_gap(self, timestamp: int | None) -> bool:
        previous_step, previous = self._step, self.last_timestamp
        self._step = 0 if timestamp is None or previous is None else timestamp - previous
        self.last_timestamp = timestamp
        return 0 < 1.5 * previous_step < self._step


def iter_valid_packets(
    container: InputContainer, stream: av.VideoStream, path: Path, has_probe_error: bool
) -> Iterator[av.Packet]:
    """Yield a stream's packets, and raise `CorruptVideoError` at the first that may follow a loss.

    Args:
        has_probe_error: Whether the demuxer logged an error while the file was opened. Probing
            reads ahead and many such errors are harmless, so a timestamp gap is also required.
    """
    format_name, gap_detector = container.format.name, TimestampGapDetector()
    position, end_seconds, skipped_bytes = 0, 0.0, 0
    # MP4 has a sample index, so nothing is skipped. MXF has a constant frame rate.
    is_gap_an_error = format_name == "mxf" or (has_probe_error and "mp4" not in format_name)
    with path.open("rb") as file:
        declared_size, max_skipped_bytes = _read_header_limits(file, format_name)
        for packet in _demux_packets(container):
            if packet.pos is not None and packet.pos + packet.size > position:
                is_inside_avi = format_name == "avi" and position > 0
                if is_inside_avi and not _contains_whole_chunks(file, position, packet.pos - 8):
                    raise CorruptVideoError
                skipped_bytes = max(skipped_bytes, packet.pos - position)
                position = packet.pos + packet.size
            if packet.pts is not None and packet.time_base:
                packet_end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                end_seconds = max(end_seconds, packet_end)
            if packet.stream_index == stream.index:
                has_gap = gap_detector.detect_gap(packet.dts)
                has_loss = has_gap and (is_gap_an_error or skipped_bytes > max_skipped_bytes)
                if packet.is_corrupt or has_loss:
                    raise CorruptVideoError
                skipped_bytes = 0
                yield packet
    declared_seconds = (container.duration or 0) / av.time_base
    ends_early = end_seconds + _DURATION_TOLERANCE_SECONDS < declared_seconds
    if (ends_early and format_name in _FORMATS_WITH_DURATION) or (
        path.stat().st_size < declared_size
    ):
        raise CorruptVideoError


def iter_valid_frames(
    container: InputContainer, stream: av.VideoStream, packets: Iterator[av.Packet]
) -> Iterator[av.VideoFrame]:
    """Decode packets, and raise `CorruptVideoError` at a corrupt frame or after a dropped one."""
    format_name, decoder = container.format.name, stream.codec_context
    # These decoders drop a corrupt frame without an error, and otherwise emit one per packet.
    tracks_drops = decoder.codec.canonical_name in ("av1", "hevc") and format_name != "avi"
    pending_pts: set[int] = set()
    gap_detector, has_keyframe = TimestampGapDetector(), False
    for packet in chain(packets, [None]):
        has_keyframe = has_keyframe or packet is None or packet.is_keyframe
        if tracks_drops and packet and packet.pts is not None and not packet.is_discard:
            pending_pts.add(packet.pts)
        try:
            frames = decoder.decode(packet)
        except av.InvalidDataError:
            if has_keyframe:
                raise
            continue  # A broadcast recording may start between keyframes.
        for frame in frames:
            due_pts = {pts for pts in pending_pts if frame.pts is None or pts <= frame.pts}
            pending_pts -= due_pts
            last_pts = gap_detector.last_timestamp
            has_drop = last_pts is not None and any(last_pts < pts for pts in due_pts - {frame.pts})
            # A truncated broadcast lacks the B-frames that precede its last frame.
            has_final_gap = gap_detector.detect_gap(frame.pts) and packet is None
            is_truncated = has_final_gap and format_name in _FORMATS_WITHOUT_DURATION
            if frame.is_corrupt or has_drop or is_truncated:
                raise CorruptVideoError
            yield frame


def _demux_packets(container: InputContainer) -> Iterator[av.Packet]:
    packets = container.demux()
    while True:
        with capture_ffmpeg_errors() as components:
            packet = next(packets, None)
        if container.format.name in components:
            raise CorruptVideoError
        if packet is None:
            return
        if packet.size:
            yield packet


def _contains_whole_chunks(file: BinaryIO, start: int, stop: int) -> bool:
    """Return whether an AVI byte range is whole chunks. FFmpeg skips other data without logging."""
    start += start % 2
    while start < stop:
        file.seek(start)
        chunk_id, size = struct.unpack("<4sI", file.read(8))
        if not chunk_id.replace(b" ", b"").isalnum():
            return False
        start += 12 if chunk_id in (b"RIFF", b"LIST") else 8 + size + size % 2
    return start == stop


def _read_header_limits(file: BinaryIO, format_name: str) -> tuple[int, float]:
    """Return the file size that an AVI or ASF header declares, and the maximum packet spacing."""
    header = file.read(2**16)
    if format_name == "avi":
        size = int.from_bytes(header[4:8], "little")
        return 0 if size == _UNKNOWN_RIFF_SIZE else size, math.inf
    properties = header.partition(_ASF_FILE_PROPERTIES_GUID)[2]
    if format_name != "asf" or len(properties) < _ASF_FILE_PROPERTIES.size:
        return 0, math.inf
    size, flags, packet_size = _ASF_FILE_PROPERTIES.unpack_from(properties)
    is_streamed = flags & 1
    return 0 if is_streamed else size, 2 * packet_size
