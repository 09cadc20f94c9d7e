"""The accuracy of keyframe tracking, and the annotator's latency and memory.

The annotator's rows need Linux, ffmpeg, Chromium and Playwright. Its video is the bundled clip at
1080p, played forward and backward, encoded once with x264 and looped to 10 minutes by stream copy.
"""

import importlib.util
import re
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from benchmarks import ROOT, Record, build_record
from otb_wrapper.boxes import from_otb
from otb_wrapper.dataset import Target, load_targets
from tgmcf.annotation.api import track_keyframes
from tgmcf.annotation.box_files import format_keyframe_file
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.evaluation.metrics import overlap
from tgmcf.types import Box, FloatArray

DATASETS = ("otb", "wide", "crowd")
KEYFRAME_INTERVAL = 50
HD_SCALE, FPS, FRAME_COUNT, LOOP_LENGTH = 2.5, 30, 18_000, 160
# A phone's two seconds, and the whole loop, which is near x264's default of 250.
GOP_LENGTHS = (60, LOOP_LENGTH)
EDIT_INTERVAL = 100
# Resolves with the milliseconds from a key press until the new frame is drawn.
_MEASURE_KEY = """async (root, [key, frameIndex]) => {
    const canvas = root.querySelector("canvas"), before = canvas.dataset.frame;
    const start = performance.now();
    if (key) root.dispatchEvent(new KeyboardEvent("keydown", { key }));
    else Object.assign(root.querySelector("input"), { value: frameIndex }).onchange();
    while (canvas.dataset.frame === before) await new Promise((done) => setTimeout(done, 1));
    return performance.now() - start;
}"""


def measure(data: Path) -> Iterator[Record]:
    yield from measure_accuracy(data)
    has_tools = shutil.which("ffmpeg") and importlib.util.find_spec("playwright")
    if sys.platform != "linux" or not has_tools:
        print("The annotator is not measured: that needs Linux, ffmpeg and Playwright.")
        return
    for gop_length in GOP_LENGTHS:
        with tempfile.TemporaryDirectory() as directory:
            video = write_long_video(Path(directory), gop_length)
            yield from measure_annotator(video, f"GOP of {gop_length}")


def measure_accuracy(data: Path) -> Iterator[Record]:
    """Score the frames between true keyframes, with `tgmcf-net`. Keyframes are not scored."""
    targets = [target for name in DATASETS for target in load_targets(data / name)]
    results = Parallel(n_jobs=-1)(delayed(score_target)(target) for target in targets)
    forward, joined = zip(*results, strict=True)
    for name, ious, goal in (("forward only", forward, {}), ("joined", joined, {"least": 0.8})):
        prefix = f"Keyframes every {KEYFRAME_INTERVAL} frames, {name}"
        yield build_record(f"{prefix}: mean IoU of frames", np.concatenate(ious).mean(), "", **goal)
        yield build_record(
            f"{prefix}: mean IoU of targets", np.mean([*map(np.mean, ious)]), "", **goal
        )
    forward_count, joined_count = ((np.concatenate(each) < 0.5).sum() for each in (forward, joined))
    name = "Frames under 0.5 IoU, joined against forward only"
    yield build_record(name, joined_count / forward_count, "times", most=0.5)


def score_target(target: Target) -> tuple[FloatArray, FloatArray]:
    """Return the IoUs of forward and of joined tracking, with the last frame as a keyframe too."""
    ground_truth, last_index = from_otb(target.truth), len(target.truth) - 1
    indices = sorted({*range(0, last_index, KEYFRAME_INTERVAL), last_index})
    keyframes = {n: None if target.is_absent[n] else Box(*ground_truth[n]) for n in indices}
    forward, joined = np.full((2, *ground_truth.shape), np.nan)
    for start, stop in pairwise(indices):
        if keyframes[start]:  # Segments are independent, so each is decoded once for both runs.
            frames = [*islice(target.frames(start), stop - start + 1)]
            for boxes, ends in ((forward, {}), (joined, {stop - start: keyframes[stop]})):
                estimates = track_keyframes(frames, {0: keyframes[start], **ends}, "tgmcf-net")
                boxes[start : stop + 1] = [estimate.box for estimate in estimates]
    is_scored = ~target.is_absent
    is_scored[indices] = False
    return overlap(forward, ground_truth)[is_scored], overlap(joined, ground_truth)[is_scored]


def write_long_video(directory: Path, gop_length: int) -> Path:
    loop, video = directory / "loop.mp4", directory / "long.mp4"
    filters = f"split[a][b];[b]reverse[r];[a][r]concat,scale=1920:1080,setpts=N/{FPS}/TB"
    encoding = "-preset", "veryfast", "-g", gop_length, "-sc_threshold", 0, "-r", FPS
    for arguments in (
        ("-i", DEMO_CLIP, "-filter_complex", filters, *encoding, "-frames:v", LOOP_LENGTH, loop),
        ("-stream_loop", -1, "-i", loop, "-c", "copy", "-frames:v", FRAME_COUNT, video),
    ):
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)
    return video


def measure_annotator(video: Path, condition: str) -> Iterator[Record]:
    """Time `tgmcf annotate` in Chromium, on the same machine, with the default tracker."""
    from playwright.sync_api import sync_playwright

    module = runpy.run_path(str(ROOT / "tests" / "annotation" / "annotator_driver.py"))
    box = Box(*(value * HD_SCALE for value in DEMO_BOX))
    starts = range(50 * LOOP_LENGTH, FRAME_COUNT, 20 * LOOP_LENGTH)
    keyframes: dict[int, Box | None] = {0: None}
    for start in starts:
        keyframes |= {start: box, start + EDIT_INTERVAL: box, start + EDIT_INTERVAL + 1: None}
    video.with_name("long-keyframes.csv").write_text(format_keyframe_file({0: keyframes}, {}))
    start_time = time.perf_counter()
    with module["start_annotate_command"](video) as (process, url), sync_playwright() as playwright:
        yield build_record(f"Annotator, {condition}: start", time.perf_counter() - start_time, "s")
        page = playwright.chromium.launch(executable_path=module["CHROMIUM"]).new_page()
        page.goto(url)
        driver = module["AnnotatorDriver"](page, 1920)
        indices = np.random.default_rng(0).integers(100, FRAME_COUNT - 100, 20).tolist()
        latencies = {
            "jump": [driver.root.evaluate(_MEASURE_KEY, [None, index]) for index in indices],
            "step forward": _measure_steps(driver, "ArrowRight"),
            "step back": _measure_steps(driver, "ArrowLeft"),
            "edit": [_measure_edit(driver, start + EDIT_INTERVAL // 2, box) for start in starts],
        }
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    for name, limit in (("jump", 500), ("step forward", 100), ("step back", 100), ("edit", 2000)):
        median, worst = statistics.median(latencies[name]), max(latencies[name])
        yield build_record(f"Annotator, {condition}: {name}, median", median, "ms", most=limit)
        yield build_record(f"Annotator, {condition}: {name}, slowest", worst, "ms")
    assert peak
    yield build_record(
        f"Annotator, {condition}: peak memory", int(peak[1]) * 1024 / 1e6, "MB", most=1000
    )


def _measure_steps(driver: Any, key: str) -> list[float]:
    """Press a key 70 times, with a pause of 50 ms after each frame."""
    latencies = []
    for _ in range(70):
        latencies.append(driver.root.evaluate(_MEASURE_KEY, [key, None]))
        time.sleep(0.05)
    return latencies


def _measure_edit(driver: Any, index: int, box: Box) -> float:
    """Return the milliseconds from releasing the pointer until both segments are joined."""
    driver.fill_field("frame", index)
    driver.draw_box(box._replace(x=box.x + 600), wait=False)
    start_time = time.perf_counter()
    driver.page.wait_for_function("() => document.querySelector('[aria-busy=false]')", polling=10)
    return 1000 * (time.perf_counter() - start_time)
