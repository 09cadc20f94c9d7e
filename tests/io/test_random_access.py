"""Seeking returns exactly the frames of sequential reading, in bounded memory."""

import random
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tgmcf.errors import InputError
from tgmcf.io.random_access import open_frame_reader
from tgmcf.io.seeking import VideoDecoder
from tgmcf.io.sources import open_source

PATTERN = "-f lavfi -i testsrc2=s=96x64:r=25:d=3 -pix_fmt yuv420p"
FRAME_BYTES = 96 * 64 * 3


def assert_seeking_is_exact(path):
    frames, seconds = zip(*open_source(path).stream, strict=True)
    with closing(open_frame_reader(path, cache_bytes=3 * FRAME_BYTES)) as reader:
        assert reader.timestamps == list(seconds)
        indices = random.Random(0).sample(range(len(frames)), 20)
        for index in [len(frames) - 1, 0, *indices]:
            np.testing.assert_array_equal(reader.read_frame(index), frames[index], str(index))
        for index in reversed(range(len(frames))):
            np.testing.assert_array_equal(reader.read_frame(index, index), frames[index])


@pytest.mark.parametrize(
    "arguments",
    [
        *[f"-c copy v.{suffix}" for suffix in ("mp4", "mkv", "ts", "avi", "flv", "h264")],
        "-x264-params keyint=12:open-gop=1:b-adapt=0 v.mp4",
        "-g 12 -vf setpts=(N/25+9*gte(N\\,30))/TB -fps_mode vfr v.mp4",
        "-c:v libx265 -x265-params log-level=none:keyint=12 v.mp4",
        "-c:v libvpx -g 12 -auto-alt-ref 1 -lag-in-frames 8 v.webm",
        "-c:v libvpx-vp9 -deadline realtime -g 12 v.webm",
        "-c:v libaom-av1 -cpu-used 8 -usage realtime -g 12 v.mp4",
        "-c:v mpeg2video -g 12 -bf 2 v.mpg",
        "-c:v mpeg4 -g 12 -bf 2 v.avi",
        "-c:v wmv2 -g 12 v.wmv",
    ],
)
def test_seeking_is_exact_and_starts_at_a_keyframe(run_ffmpeg, monkeypatch, arguments):
    run_ffmpeg(f"{PATTERN} -g 12 whole.mp4")
    run_ffmpeg(f"-i whole.mp4 {arguments}")
    monkeypatch.delattr(VideoDecoder, "_decode_from_start")
    assert_seeking_is_exact(arguments.split()[-1])


@pytest.mark.parametrize(
    "arguments",
    [
        "-ss 0.2 -i whole.mp4 -c copy trimmed.mp4",
        "-i whole.mp4 -x264-params keyint=12:intra-refresh=1 refresh.mp4",
        "-i whole.mp4 -c copy -bsf:v setts=pts=DTS copied-dts.mkv",
        "-i whole.mp4 -g 12 -bf 0 -bsf:v setts=ts=TS-mod(N\\,2)*DURATION repeated.mkv",
        "-i whole.mp4 -c:v gif v.gif",
    ],
)
def test_seeking_is_exact_with_irregular_streams(run_ffmpeg, arguments):
    run_ffmpeg(f"{PATTERN} -g 12 whole.mp4")
    run_ffmpeg(arguments)
    assert_seeking_is_exact(arguments.split()[-1])


def test_seeking_is_exact_after_a_clock_restart(run_ffmpeg):
    run_ffmpeg(f"{PATTERN} -g 12 first.ts")
    run_ffmpeg(f"{PATTERN} -g 12 -vf negate -mpegts_flags initial_discontinuity second.ts")
    Path("v.ts").write_bytes(Path("first.ts").read_bytes() + Path("second.ts").read_bytes())
    assert_seeking_is_exact("v.ts")


def test_backward_reading_decodes_each_frame_once_within_the_cache_size(run_ffmpeg, monkeypatch):
    run_ffmpeg(f"{PATTERN} v.mp4")
    decoded, decode_frame = [], VideoDecoder.decode_frame
    monkeypatch.setattr(
        VideoDecoder, "decode_frame", lambda self, n: decoded.append(n) or decode_frame(self, n)
    )
    with closing(open_frame_reader("v.mp4", cache_bytes=10 * FRAME_BYTES)) as reader:
        for index in reversed(range(75)):
            reader.read_frame(index, lookbehind=index)
            assert sum(map(reader.is_cached, range(75))) <= reader.capacity <= 20
    assert sorted(decoded) == list(range(75))
    assert (np.diff(decoded) != 1).sum() == 74 // reader.capacity


def test_truncated_video_raises_unless_the_frame_limit_excludes_the_end(run_ffmpeg):
    run_ffmpeg(f"{PATTERN} -g 12 -movflags +faststart v.mp4")
    content = Path("v.mp4").read_bytes()
    Path("v.mp4").write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(InputError, match="corrupt or truncated"):
        open_frame_reader("v.mp4")
    assert open_frame_reader("v.mp4", frame_limit=20).frame_count == 20


def test_image_directory_is_validated_as_in_streaming(clip, clip_directory):
    (clip_directory / "0012.png").unlink()
    with pytest.raises(InputError, match="--allow-gaps"):
        open_frame_reader(clip_directory)
    assert open_frame_reader(clip_directory, frame_limit=11).frame_count == 11
    reader = open_frame_reader(clip_directory, allow_gaps=True)
    np.testing.assert_array_equal(reader.read_frame(11), clip.frames[12])
