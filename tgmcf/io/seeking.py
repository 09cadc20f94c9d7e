"""Frame-exact random access to a video file.

Timestamps cannot identify frames: they may be missing, repeated or restarted. So each packet is
identified by its position in decode order, which the decoder copies to the frame it produces.
"""

from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from tgmcf.errors import InputError
from tgmcf.io.conversion import FrameConverter
from tgmcf.io.corruption import CorruptVideoError
from tgmcf.io.ffmpeg import av
from tgmcf.io.video import TimestampNormalizer, VideoFile
from tgmcf.types import Frame

# In these containers and codecs each packet is one frame, with its presentation timestamp.
_INDEXED_FORMATS = ("mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm")
_ONE_FRAME_PER_PACKET_CODECS = ("h264", "hevc", "vp9", "av1", "mjpeg", "prores", "ffv1")
_MAX_REORDER_DISTANCE = 32
_INTRA = av.video.frame.PictureType.I
# A seek restarts the decoder's threads, which costs about as much as decoding this many frames.
_SEEK_COST_IN_FRAMES = 8


class _PacketInfo(NamedTuple):
    pts: int | None
    dts: int | None
    position: int | None
    size: int
    is_keyframe: bool
    is_discarded: bool

    @classmethod
    def from_packet(cls, packet: av.Packet) -> _PacketInfo:
        return cls(
            packet.pts, packet.dts, packet.pos, packet.size, packet.is_keyframe, packet.is_discard
        )


class VideoIndex:
    """Maps packets to frames. Read-only after construction, so decoders can share it.

    Attributes:
        timestamps: Each frame's time in seconds, as sequential decoding reports it.
        frame_indices: The frame index for each packet index that produces a frame.
        keyframes: `(frame_index, packet_index)` of each codec keyframe, in ascending order.
    """

    def __init__(self, path: Path, frame_limit: int | None = None) -> None:
        self.path = path
        self.packets: list[_PacketInfo] = []
        self.timestamps: list[float] = []
        packet_order = self._scan_packets() or self._scan_frames(frame_limit)
        self.timestamps = self.timestamps[:frame_limit]
        is_one_to_one = len(set(packet_order) - {None}) == len(packet_order)
        self.frame_indices = {
            packet: frame for frame, packet in enumerate(packet_order) if is_one_to_one
        }
        self.keyframes = [
            (frame, packet)
            for packet, frame in self.frame_indices.items()
            if packet is not None and self.packets[packet].is_keyframe
        ]

    def _scan_packets(self) -> list[int | None]:
        """Return the packet indices in display order without decoding, or [] if that is unsafe."""
        with closing(VideoFile(self.path)) as video:
            codec, time_base = video.stream.codec_context, float(video.stream.time_base or 0)
            if (
                video.container.format.name not in _INDEXED_FORMATS
                or codec.codec.canonical_name not in _ONE_FRAME_PER_PACKET_CODECS
            ):
                return []
            has_reordering = codec.has_b_frames
            try:
                packets = [_PacketInfo.from_packet(packet) for packet in video.iter_packets()]
            except CorruptVideoError, av.FFmpegError:
                return []
        pts = [packet.pts for packet in packets if packet.pts is not None]
        if not packets or len(set(pts)) < len(packets) or not packets[0].is_keyframe:
            return []
        order = sorted(range(len(pts)), key=pts.__getitem__)
        is_monotonic = all(first < second for first, second in pairwise(pts))
        if (
            order[0] != 0  # Leading frames refer to a frame that is not in the file.
            or (has_reordering and is_monotonic)  # The PTS may be copies of the DTS.
            or any(abs(rank - index) > _MAX_REORDER_DISTANCE for rank, index in enumerate(order))
        ):
            return []
        order = [index for index in order if not packets[index].is_discarded]
        normalizer = TimestampNormalizer(video.fps)
        self.packets = packets
        self.timestamps = [normalizer.normalize_timestamp(pts[i] * time_base) for i in order]
        return list(order)

    def _scan_frames(self, frame_limit: int | None) -> list[int | None]:
        """Return the packet indices in display order, by decoding every frame."""
        video = VideoFile(self.path)
        video.stream.codec_context.copy_opaque = True

        def tag_packet(packet: av.Packet) -> av.Packet:
            packet.opaque = _PacketTag(len(self.packets))
            self.packets.append(_PacketInfo.from_packet(packet))
            return packet

        order = []
        with closing(video.decode_packets(map(tag_packet, video.iter_packets()))) as frames:
            for frame, seconds in islice(frames, frame_limit):
                order.append(getattr(frame.opaque, "packet_index", None))
                self.timestamps.append(seconds)
        return order


class _PacketTag(NamedTuple):
    packet_index: int


class VideoDecoder:
    """Decodes any frame of an indexed video. It is fastest for ascending indices."""

    has_seek_cost = True

    def __init__(self, index: VideoIndex) -> None:
        self._index, self._requested_index = index, 0
        self._next_index = 0
        self._frames: Generator[tuple[int, av.VideoFrame]] | None = None
        self._video: VideoFile | None = None
        video = VideoFile(index.path)
        with closing(video.decode_packets(video.iter_packets())) as frames:
            first_frame = next(frames)[0]
            self._converter = FrameConverter(first_frame)
            self.sample_aspect_ratio = video.get_sample_aspect_ratio(self._converter)
        self.frame_bytes = sum(plane.buffer_size for plane in first_frame.planes)

    def convert_frame(self, frame: av.VideoFrame) -> Frame:
        return self._converter.convert_frame(frame)

    def decode_frame(self, frame_index: int) -> av.VideoFrame:
        """Return the frame that sequential decoding yields at `frame_index`."""
        self._requested_index = frame_index
        keyframes = self._index.keyframes
        position = bisect_right(keyframes, frame_index, key=lambda pair: pair[0])
        keyframe_index = keyframes[position - 1][0] if position else 0
        can_continue = keyframe_index - _SEEK_COST_IN_FRAMES <= self._next_index <= frame_index
        if can_continue and (frame := self._advance(frame_index)):
            return frame
        if position:
            self._frames = self._decode_from_keyframe(*keyframes[position - 1])
            if frame := self._advance(frame_index):
                return frame
        self.close()
        self._frames = self._decode_from_start()
        if frame := self._advance(frame_index):
            return frame
        raise InputError(f"{self._index.path} is corrupt or truncated at frame {frame_index}.")

    def close(self) -> None:
        if self._frames is not None:
            self._frames.close()
        if self._video is not None:
            self._video.close()
        self._frames = self._video = None

    def _advance(self, frame_index: int) -> av.VideoFrame | None:
        for index, frame in self._frames or ():
            self._next_index = index + 1
            if index >= frame_index:
                return frame if index == frame_index else None
        return None

    def _decode_from_start(self) -> Generator[tuple[int, av.VideoFrame]]:
        video = VideoFile(self._index.path)
        with closing(video.decode_packets(video.iter_packets())) as frames:
            for index, (frame, _) in enumerate(frames):
                yield index, frame

    def _decode_from_keyframe(
        self, keyframe_index: int, first_packet_index: int
    ) -> Generator[tuple[int, av.VideoFrame]]:
        """Yield frames with their indices, and stop at any that contradicts the index."""
        frame_indices, last_index = self._index.frame_indices, keyframe_index - 1
        try:
            video, packets = self._seek_packet(first_packet_index)
        except av.FFmpegError:
            return
        codec = video.stream.codec_context
        # Only in H.264 is a non-reference frame certain to be unused by all other frames.
        can_skip = codec.codec.canonical_name == "h264"
        try:
            for packet_index, packet in enumerate(chain(packets, [None]), first_packet_index):
                if packet is not None:
                    packet.pts = packet_index
                    is_needed = frame_indices.get(packet_index, -1) >= self._requested_index
                    codec.skip_frame = "NONREF" if can_skip and not is_needed else "DEFAULT"
                for frame in codec.decode(packet):
                    index = frame_indices.get(frame.pts, -1)
                    if index < keyframe_index:  # A leading frame of an open GOP.
                        continue
                    # With intra refresh, a keyframe is a P-frame that is not complete by itself.
                    is_intra_start = index == keyframe_index and frame.pict_type == _INTRA
                    has_valid_start = last_index >= keyframe_index or is_intra_start
                    if index <= last_index or frame.is_corrupt or not has_valid_start:
                        return
                    last_index = index
                    yield index, frame
        except av.FFmpegError:
            return

    def _seek_packet(self, packet_index: int) -> tuple[VideoFile, Iterator[av.Packet]]:
        """Return the file, and its video packets from `packet_index` on."""
        # Reusing the decoder also reuses its buffer pool, which bounds heap fragmentation.
        video = self._video = self._video or VideoFile(self._index.path)
        video.stream.codec_context.flush_buffers()
        expected = self._index.packets[packet_index]
        if expected.pts is not None and expected.position is not None:
            with suppress(av.FFmpegError):
                video.container.seek(expected.pts, stream=video.stream)
                packets = _demux_video(video)
                for packet in packets:
                    if (packet.pos, packet.size) == (expected.position, expected.size):
                        return video, chain([packet], packets)
                    if packet.pos is None or packet.pos > expected.position:
                        break
        # The container cannot seek to the packet. Demuxing up to it is far faster than decoding.
        video.close()
        video = self._video = VideoFile(self._index.path)
        return video, islice(_demux_video(video), packet_index, None)


def _demux_video(video: VideoFile) -> Iterator[av.Packet]:
    return (packet for packet in video.container.demux(video.stream) if packet.size)
