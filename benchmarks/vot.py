"""VOT's supervised measures for other benchmarks, the TraX server's latency, and `vot report`."""

import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np
from vot.dataset import Frame, Sequence, load_sequence
from vot.region import Rectangle, Region, Special, calculate_overlap
from vot.tracker import ObjectStatus, Tracker

import tgmcf
from benchmarks import Record, build_record
from benchmarks.timing import time_command
from tgmcf.adapters.custom import CustomTrackerAdapter
from tgmcf.io.images import read_image
from tgmcf.types import Box
from vot_integration.datasets.sequences import read_dataset, read_sequence
from vot_integration.measures import supervised
from vot_integration.measures.runs import find_runs
from vot_integration.regions import get_polygon_box
from vot_integration.toolkit.runtimes import SingleObjectRuntime
from vot_integration.trajectories import FAILED, INITIALIZED, UNKNOWN

START_COUNT = 5
SERVER_COMMAND = [sys.executable, "-m", "vot_integration.server", "--tracker"]
SKIP_INITIALIZE, EAO_RANGE = 5, (108, 371)  # From the stack vot2015/rgb.


def list_sequence_directories(data: Path) -> list[Path]:
    return [sequence.directory for sequence in read_dataset(data / "vot2015")]


def run_supervised(
    directory: Path,
    factories: Mapping[str, Callable[[], Any]],
    get_start_indices: Callable[[str], Iterable[int]],
    perturb_box: Callable[[Box, int], Box],
) -> dict[str, supervised.SequenceResult]:
    """Run the supervised experiment in this process, with one repetition per start index."""
    cv2.setNumThreads(1)
    sequence = read_sequence(directory)
    frames = [read_image(path) for path in sequence.images]

    def iter_regions(name: str, start_index: int) -> Iterator[Region]:
        tracker, restart_index = CustomTrackerAdapter(factories[name](), name), 0
        for index, (frame, ground_truth) in enumerate(
            zip(frames, sequence.ground_truth, strict=True)
        ):
            if index < restart_index:
                yield Special(UNKNOWN)
            elif index == restart_index:
                box = get_polygon_box(ground_truth.points())
                tracker.init(frame, perturb_box(box, start_index))
                yield Special(INITIALIZED)
            else:
                region = Rectangle(*tracker.update(frame).box)
                if calculate_overlap(region, ground_truth, frame.shape[1::-1]) > 0:
                    yield region
                else:
                    restart_index = index + SKIP_INITIALIZE
                    yield Special(FAILED)

    runs = {
        name: [list(iter_regions(name, index)) for index in get_start_indices(name)]
        for name in factories
    }
    return {name: supervised.evaluate_runs(sequence, regions, []) for name, regions in runs.items()}


def summarize_supervised(results: list[supervised.SequenceResult]) -> Record:
    scores = supervised.aggregate_results(results, EAO_RANGE)
    return {key: round(getattr(scores, key), 4) for key in ("failures", "accuracy", "eao")}


def score_published(data: Path, label: str) -> Record:
    """Return the supervised measures of a published tracker; empty if it has no VOT results."""
    if not (directory := data / "published/vot2015" / label / "baseline").is_dir():
        return {}
    results = []
    for sequence in read_dataset(data / "vot2015"):
        runs = find_runs(directory / sequence.name, sequence, {"type": "supervised"})
        results.append(supervised.evaluate_runs(sequence, [run.read_regions() for run in runs], []))
    return summarize_supervised(results)


def measure(data: Path) -> Iterator[Record]:
    """The server's figures are medians on the sequence `bag`."""
    sequence = load_sequence(str(data / "vot2015" / "bag"))
    for name in tgmcf.PRESETS:
        tgmcf.create(name).warm_up()  # Populates numba's cache.
        sessions = [_time_pipe_session(name, sequence) for _ in range(START_COUNT)]
        latency, overhead = map(statistics.median, zip(*sessions, strict=True))
        yield build_record(f"TraX, a later start to the first answer, {name}", latency, "s", most=1)
        yield build_record(
            f"TraX, what the server adds to a frame, {name}", overhead * 1e3, "ms", most=0.3
        )
        overhead = _time_toolkit_session(name, sequence)
        yield build_record(
            f"TraX, the same with the toolkit's client, {name}", overhead * 1e3, "ms"
        )
    with tempfile.TemporaryDirectory() as workspace:
        write_workspace(Path(workspace))
        seconds = time_command("vot", "report", workspace)
        yield build_record("`vot report`, 60 sequences and 70 trackers", seconds, "s")
        Path(workspace, "config.yaml").write_text("stack: vots2023\n")
        seconds = time_command("vot", "report", workspace, "T0", "T1")
        yield build_record(
            "`vot report` in VOTS measures, 60 sequences and 2 trackers", seconds, "s"
        )


def write_workspace(root: Path, sequence_count: int = 60, tracker_count: int = 70) -> None:
    """Write random polygons and runs, as text and of VOT2015's size: 21,000 frames per tracker."""
    rng = np.random.default_rng(0)
    for name, frame_count in enumerate(rng.integers(40, 660, sequence_count)):
        (directory := root / "sequences" / f"s{name}").mkdir(parents=True)
        (directory / "sequence").write_text("width=640\nheight=480\n")
        corner, size = rng.uniform(50, 300, (frame_count, 2)), rng.uniform(30, 130, 2)
        square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        polygons = rng.normal(corner[:, np.newaxis] + square * size, 3).reshape(frame_count, 8)
        np.savetxt(directory / "groundtruth.txt", polygons, "%.2f", ",")
        for tag in ("camera_motion", "illum_change", "motion_change", "occlusion", "size_change"):
            np.savetxt(directory / f"{tag}.label", rng.random(frame_count) < 0.3, "%d")
        for tracker in range(tracker_count):
            boxes = rng.normal(np.hstack([corner, np.tile(size, (frame_count, 1))]), 4).round(2)
            lines, failure = [",".join(map(str, box)) for box in boxes.tolist()], frame_count // 2
            lines[0], lines[failure : failure + 6] = "1", "200001"
            (run := root / f"results/T{tracker}/baseline/s{name}").mkdir(parents=True)
            (run / f"s{name}_001.txt").write_text("\n".join(lines))
            (run / f"s{name}_time.txt").write_text("0.0123\n" * frame_count)


def _time_pipe_session(name: str, sequence: Sequence) -> tuple[float, float]:
    """Use TraX over plain pipes. Return the first reply's latency and the overhead per frame."""
    start_time = perf_counter()
    with subprocess.Popen(
        [*SERVER_COMMAND, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as server:
        requests, replies = server.stdin, server.stdout
        assert requests and replies

        def send_frame(frame: Frame) -> None:
            requests.write(f'@@TRAX:frame "file://{frame.filename()}"\n')
            next(line for line in replies if line.startswith("@@TRAX:state"))

        requests.write(f'@@TRAX:initialize "{sequence.groundtruth(0)}"\n')
        send_frame(sequence.frame(0))
        return perf_counter() - start_time, _measure_overhead(send_frame, name, sequence)


def _time_toolkit_session(name: str, sequence: Sequence) -> float:
    entry = Tracker(name, ".", shlex.join([*SERVER_COMMAND, name]), "trax")
    with SingleObjectRuntime(entry.runtime()) as runtime:
        runtime.initialize(sequence.frame(0), ObjectStatus(sequence.groundtruth(0), {}))
        return _measure_overhead(runtime.update, name, sequence)


def _measure_overhead(
    send_frame: Callable[[Frame], object], name: str, sequence: Sequence
) -> float:
    """Compare each round trip with decoding and tracking the same frame in this process."""
    first_frame, *other_frames = sequence
    tracker = tgmcf.create(name)
    tracker.init(
        read_image(first_frame.filename()), get_polygon_box(first_frame.groundtruth().points())
    )
    overheads = []
    for frame in other_frames:
        path = frame.filename()
        start_time = perf_counter()
        send_frame(frame)
        reply_time = perf_counter()
        tracker.update(read_image(path))
        overheads.append((reply_time - start_time) - (perf_counter() - reply_time))
    return statistics.median(overheads)
