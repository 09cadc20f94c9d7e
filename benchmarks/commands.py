"""Start-up time, throughput and memory of the `tgmcf` command, each in a fresh process.

The videos are made from the bundled clip, played forwards and backwards. They are H.264.
Memory is read from /proc, so only on Linux.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from unittest import mock

import av
import cv2
from av.video.reformatter import VideoReformatter

import tgmcf
from benchmarks import Record, build_record
from benchmarks.timing import time_command
from tgmcf.cli.track import DEFAULT_TRACKER
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.io.sources import open_source
from tgmcf.io.writer import VIDEO_FORMATS, write_video

TGMCF = [sys.executable, "-m", "tgmcf"]
HD_SCALE, HD_FRAMES = 2.5, 300
LONG_SCALE, LONG_FRAMES, SAMPLE_INTERVAL = 0.5, 20_000, 500


def measure(data: Path) -> list[Record]:
    """The benchmark data is not needed."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        # pip compiles bytecode when it installs; other installers may not have.
        bytecode = {
            "PYTHONPYCACHEPREFIX": str(directory / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        with mock.patch.dict(os.environ, bytecode):
            measurements = measure_first_starts, measure_full_hd, measure_memory
            return [
                *measure_warm_starts(),
                *measure_many_targets(),
                *(each for measurement in measurements for each in measurement(directory)),
            ]


def measure_warm_starts() -> Iterator[Record]:
    """Medians of five runs after a first. The first box is frame 1's, since frame 0's is given."""
    help_times = [time_command("--help") for _ in range(6)][1:]
    yield build_record("`tgmcf --help`", statistics.median(help_times), "s", most=0.3)
    starts = [_time_first_box() for _ in range(6)][1:]
    yield build_record("A later start, to the first box", statistics.median(starts), "s", most=1)


def measure_first_starts(directory: Path) -> Iterator[Record]:
    """One run each, with an empty cache of compiled code."""
    start = _time_first_box(NUMBA_CACHE_DIR=str(directory / "first-cache"))
    yield build_record("The first start after installing, to the first box", start, "s", most=8)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "demo-cache")}
    demo = _time_call(
        lambda: subprocess.run(
            [*TGMCF, "demo"], cwd=directory, env=environment, capture_output=True, check=True
        )
    )
    yield build_record("The first `tgmcf demo`, to the end", demo, "s", most=20)


def measure_full_hd(directory: Path) -> Iterator[Record]:
    """Wall time from frame 1 to the last, so without start-up; the best of three runs of each.

    Decoding is PyAV's own loop to BGR arrays. Encoding is its loop over the decoded frames, with
    our settings and no color conversion.
    """
    video = _write_video(directory / "hd.mp4", HD_SCALE, HD_FRAMES)
    plain = "--plain", f"--video={directory / 'plain.mp4'}", "--force"
    runs = [
        (
            _time_decoding(video),
            _time_encoding(video),
            _time_track_command(video),
            _time_track_command(video, *plain),
        )
        for _ in range(3)
    ]
    times = [*map(min, zip(*runs, strict=True)), _time_tracking(video)]
    decoding, encoding, track, track_plain, tracking = (1000 * each / HD_FRAMES for each in times)
    yield build_record("`track` on 1080p H.264, a frame", track, "ms")
    ratio = track / max(decoding, tracking)
    yield build_record("That against the larger of decoding and tracking", ratio, "times", most=1.2)
    yield build_record("The same with `--plain --video`", track_plain, "ms")
    ratio = track_plain / (decoding + encoding)
    yield build_record("That against decoding plus encoding", ratio, "times", most=1.3)
    panel = _time_track_command(video, f"--video={directory / 'panel.mp4'}")
    yield build_record("The same with `--video` and its panel", 1000 * panel / HD_FRAMES, "ms")


def measure_many_targets() -> Iterator[Record]:
    """A hundred targets in the bundled clip, most of them on background."""
    boxes = [f"--box={20 + 72 * (k % 10)},{10 + 38 * (k // 10)},40,50" for k in range(99)]
    arrival_times = [time.perf_counter() for _ in _iter_tracked_frames(DEMO_CLIP, 1, *boxes)][
        99::100
    ]
    seconds_per_frame = (arrival_times[-1] - arrival_times[1]) / (len(arrival_times) - 2)
    yield build_record("`track` with 100 targets, a frame", 1000 * seconds_per_frame, "ms")


def measure_memory(directory: Path) -> Iterator[Record]:
    """The most that resident memory rises after frame 500, sampled every 500 frames."""
    if sys.platform != "linux":
        return
    video = _write_video(directory / "long.mp4", LONG_SCALE, LONG_FRAMES)
    sizes = []
    for frame, process_id in _iter_tracked_frames(video, LONG_SCALE):
        if frame and frame % SAMPLE_INTERVAL == 0:
            pages = int(Path(f"/proc/{process_id}/statm").read_text().split()[1])
            sizes.append(pages * os.sysconf("SC_PAGE_SIZE"))
    growth = (max(sizes) - sizes[0]) / 1e6
    yield build_record(
        f"Memory growth of `track` over {LONG_FRAMES:,} frames", growth, "MB", most=5
    )


def _iter_tracked_frames(
    video: Path, scale: float, *options: str, **environment: str
) -> Iterator[tuple[int, int]]:
    """Run `track`, and yield each frame's number as its row arrives, with the process id."""
    box = ",".join(str(value * scale) for value in DEMO_BOX)
    command = [*TGMCF, "track", str(video), f"--box={box}", "--out=-", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=os.environ | environment
    ) as process:
        assert process.stdout and process.stderr
        for line in islice(process.stdout, 1, None):
            yield int(line.split(b",")[0]), process.pid
        if process.wait():
            raise RuntimeError(process.stderr.read().decode())


def _time_first_box(**environment: str) -> float:
    start = time.perf_counter()
    rows = _iter_tracked_frames(DEMO_CLIP, 1, "--frames=2", **environment)
    return [time.perf_counter() for _ in rows][1] - start


def _time_track_command(video: Path, *options: str) -> float:
    """With options, the time runs to the command's end, since a video is finished only then."""
    arrival_times = [time.perf_counter() for _ in _iter_tracked_frames(video, HD_SCALE, *options)]
    return (time.perf_counter() if options else arrival_times[-1]) - arrival_times[1]


def _iter_decoded_frames(video: Path) -> Iterator[av.VideoFrame]:
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        yield from container.decode(video=0)


def _time_decoding(video: Path) -> float:
    converter = VideoReformatter()
    frames = (
        converter.reformat(each, format="bgr24").to_ndarray()
        for each in _iter_decoded_frames(video)
    )
    arrival_times = [time.perf_counter() for _ in frames]
    return arrival_times[-1] - arrival_times[1]


def _time_encoding(video: Path) -> float:
    images, (name, options, *_) = list(_iter_decoded_frames(video)), VIDEO_FORMATS[".mp4"]
    codec = av.VideoCodecContext.create(name, "w")
    codec.width, codec.height, codec.pix_fmt = images[0].width, images[0].height, "yuv420p"
    codec.options, codec.thread_type, codec.time_base = options, "AUTO", images[0].time_base
    codec.framerate = Fraction(30)
    for image in images:
        image.pict_type = 0  # Or the encoder would repeat the source's choice of key frames.
    return _time_call(lambda: [codec.encode(image) for image in [*images, None]])


def _time_tracking(video: Path) -> float:
    frames, tracker = iter(open_source(video)), tgmcf.create(DEFAULT_TRACKER)
    tracker.warm_up()
    tracker.init(next(frames), [value * HD_SCALE for value in DEMO_BOX])
    seconds = 0.0
    for frame in frames:
        start = time.thread_time()  # The decoder's threads are still at work meanwhile.
        tracker.update(frame)
        seconds += time.thread_time() - start
    return seconds


def _write_video(path: Path, scale: float, length: int) -> Path:
    frames = [cv2.resize(frame, None, fx=scale, fy=scale) for frame in open_source(DEMO_CLIP)]
    write_video(path, islice(cycle(frames + frames[::-1]), length), fps=30)
    return path


def _time_call(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
