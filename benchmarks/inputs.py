"""What unusual inputs cost, through the API, on generated clips that nothing was tuned on."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import tgmcf
from benchmarks import Record, build_record
from benchmarks.timing import TimedTracker, time_updates
from tgmcf.evaluation.metrics import overlap
from tgmcf.synthetic import generate_frames
from tgmcf.types import Frame

PRESETS = ("tgmcf", "tgmcf-plus", "tgmcf-net")
Clip = tuple[Sequence[Frame], Sequence[float]]
FORMATS: dict[str, Callable[[Frame], Frame]] = {
    "Grey": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
    "BGRA": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
    "16-bit": lambda frame: frame * np.uint16(257),
    "float32": lambda frame: frame / np.float32(255),
    "float64": lambda frame: frame / 255,
    "Non-contiguous (RGB reversed)": lambda frame: frame[..., ::-1].copy()[..., ::-1],
}


def measure(data: Path) -> Iterator[Record]:
    """The benchmark data is not needed."""
    cv2.setNumThreads(-1)  # The default.
    for measure_part in (
        measure_sizes_and_formats,
        measure_occlusion,
        measure_redetection,
        measure_library_threads,
        measure_thread_scaling,
        measure_memory,
    ):
        yield from measure_part()


def generate_clip(width: float, height: float, size: tuple[int, int] = (640, 480)) -> Clip:
    """A target that circles slowly in the middle of the frame, and the circle repeated."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    x, y = (size[0] - width) / 2, (size[1] - height) / 2
    boxes = [(x + 5 * np.cos(angle), y + 5 * np.sin(angle), width, height) for angle in angles]
    return generate_frames(boxes, size) * 4, boxes[0]


def measure_sizes_and_formats() -> Iterator[Record]:
    baseline, small, small_in_4k = (
        generate_clip(60, 60),
        generate_clip(100, 100),
        generate_clip(100, 100, (3840, 2160)),
    )
    yield from _compare_costs("The same target in 4K against 640×480", small_in_4k, small, 1.2)
    large = generate_clip(1000, 1000, (3840, 2160))
    yield from _compare_costs("A 1000 px target against a 100 px one", large, small_in_4k, 2.5)
    yield from _compare_costs("A 400×9 target against 60×60", generate_clip(400, 9), baseline, 1.5)
    yield from _compare_costs("A 9×400 target against 60×60", generate_clip(9, 400), baseline, 1.5)
    yield from _compare_costs("A 61×59 target against 60×60", generate_clip(61, 59), baseline, 1.5)
    frames, box = baseline
    for name, convert in FORMATS.items():
        converted = [convert(frame) for frame in frames[:16]] * 4
        yield from _compare_costs(
            f"{name} frames against 8-bit BGR", (converted, box), baseline, 1.5
        )


def _compare_costs(description: str, case: Clip, baseline: Clip, limit: float) -> Iterator[Record]:
    for name in PRESETS:
        tracker = tgmcf.create(name)
        samples = [
            [sum(time_updates(tracker, *each)) for each in (case, baseline)] for _ in range(7)
        ]
        cost, baseline_cost = np.min(samples, axis=0)
        yield build_record(f"{description}, {name}", cost / baseline_cost, "times", most=limit)


def measure_occlusion() -> Iterator[Record]:
    boxes = [(100 + frame / 2, 200, 60, 60) for frame in range(400)]
    frames = generate_frames(boxes, (640, 480), hidden=[*range(100, 130), *range(250, 280)])
    description = "99th-percentile frame against the median, hidden for 15% of frames"
    for name in PRESETS[:2]:  # The network's frames cost more by design.
        tracker = tgmcf.create(name)
        seconds = np.min([time_updates(tracker, frames, boxes[0]) for _ in range(3)], axis=0)
        percentile = np.percentile(seconds, 99) / np.median(seconds)
        yield build_record(f"{description}, {name}", percentile, "times", most=4)


def measure_redetection() -> Iterator[Record]:
    """The target jumps across a 4K frame. The search is timed until it is found."""
    before, after = (600, 400, 150, 150), (3000, 1600, 150, 150)
    *initial_frames, moved = generate_frames(
        [*(np.add(before, (k, 0, 0, 0)) for k in range(10)), after], (3840, 2160)
    )
    for name in PRESETS[1:]:
        timed = TimedTracker(tgmcf.create(name))
        timed.init(initial_frames[0], before)
        for frame in initial_frames[1:]:
            timed.update(frame)
        # Sensor noise prevents the static-target shortcut.
        noise = np.random.default_rng(0).integers(0, 30, (2, *moved.shape), np.uint8)
        timed.seconds, frames = [], cycle([cv2.add(moved, each) for each in noise])
        while len(timed.seconds) < 1000 and overlap(timed.update(next(frames)).box, after) < 0.5:
            pass
        yield build_record(
            f"Finding a target again across a 4K frame, {name}", len(timed.seconds), "frames"
        )
        yield build_record(f"A frame of that search, {name}", 1e3 * np.mean(timed.seconds), "ms")


def measure_library_threads() -> Iterator[Record]:
    """A library that starts its own threads costs a second core, and gains nothing."""
    frames, box = generate_clip(60, 60)
    for name in PRESETS:
        tracker = tgmcf.create(name)
        start_times = time.process_time(), time.thread_time()
        time_updates(tracker, frames * 8, box)
        ratio = (time.process_time() - start_times[0]) / (time.thread_time() - start_times[1])
        yield build_record(
            f"Processor time of all threads against the caller's, {name}", ratio, "times", most=1.1
        )


def measure_thread_scaling() -> Iterator[Record]:
    frames, box = generate_clip(60, 60)

    def time_threads(name: str, workers: int) -> float:
        def track(_: int) -> None:
            tracker = tgmcf.create(name)
            tracker.init(frames[0], box)
            for frame in frames * 2:
                tracker.update(frame)

        start = time.perf_counter()
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(track, range(20)))
        return time.perf_counter() - start

    for name in PRESETS:
        one, two = np.min(
            [[time_threads(name, 1), time_threads(name, 2)] for _ in range(3)], axis=0
        )
        yield build_record(
            f"20 trackers in two threads against one, {name}", one / two, "times", least=1.6
        )


def measure_memory() -> Iterator[Record]:
    if sys.platform == "linux":
        # A new process has no freed memory that could mask growth.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            growth = pool.map(_measure_growth_mb, PRESETS, chunksize=1)
        for name, megabytes in zip(PRESETS, growth, strict=True):
            yield build_record(
                f"Memory growth over frames 500 to 20,000, {name}", megabytes, "MB", most=5
            )


def _measure_growth_mb(name: str) -> float:
    frames, box = generate_clip(60, 60)
    tracker = tgmcf.create(name)
    tracker.init(frames[0], box)
    pages = []
    for index, frame in enumerate(islice(cycle(frames), 20_000), 1):
        tracker.update(frame)
        if index % 500 == 0:
            pages.append(int(Path("/proc/self/statm").read_text().split()[1]))
    return (max(pages) - pages[0]) * os.sysconf("SC_PAGE_SIZE") / 1e6
