"""Time the `tgmcf otb` commands, start-up included, against the work that they cannot avoid.

That floor is one decoding of each frame, plus `init` and `update` on the decoded frames, one run
after the other in a warm process.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import Record, build_record
from benchmarks.timing import time_command
from otb_wrapper.benchmark import build_target
from otb_wrapper.boxes import from_otb
from otb_wrapper.catalogue import CATALOGUE
from otb_wrapper.dataset import Target, load_targets
from otb_wrapper.matfiles import encode_result
from otb_wrapper.protocols import plan_runs
from tgmcf.adapters.specification import TrackerSpec, parse_tracker
from tgmcf.evaluation.runs import Track
from tgmcf.evaluation.sweep import PAPER_VARIATIONS, parse_points

# SRE and TRE run on as many targets as give this many frames.
ROBUSTNESS_FRAMES = 4000


def measure(data: Path) -> Iterator[Record]:
    directory = data / "otb"
    targets = load_targets(directory)
    frames_before = np.cumsum([0] + [len(target.truth) for target in targets[:-1]])
    subset = targets[: np.searchsorted(frames_before, ROBUSTNESS_FRAMES)]
    for protocol, selected in ("ope", targets), ("sre", subset), ("tre", subset):
        command = (
            "otb",
            "run",
            directory,
            "--protocol",
            protocol,
            "--sequences",
            _join_names(selected),
        )
        floor_seconds = measure_floor_seconds(selected, [parse_tracker("tgmcf")], protocol)
        seconds = time_command(*command, "--out=results")
        description = f"`otb run` under {protocol.upper()} against decoding plus tracking"
        yield build_record(description, seconds / floor_seconds, "times", most=1.2)
    yield from time_jobs(directory)
    yield time_sweep(directory)
    yield from time_stored_results(directory)
    yield time_report()


def time_jobs(directory: Path) -> Iterator[Record]:
    """The best of three runs of each, alternating."""
    run = "otb", "run", directory, "--out=results"
    samples = [[time_command(*run, f"--jobs={jobs}") for jobs in (1, 2)] for _ in range(3)]
    one, two = np.min(samples, axis=0)
    yield build_record(f"`otb run` of `tgmcf` on {len(load_targets(directory))} targets", one, "s")
    yield build_record("`otb run` with two jobs against one", one / two, "times", least=1.7)


def time_sweep(directory: Path) -> Record:
    """Time the paper's sweep against its floor, in which each distinct tracker runs once."""
    specs = {repr(p.tracker): p.tracker for p in parse_points("tgmcf", (), PAPER_VARIATIONS)}
    floor_seconds = measure_floor_seconds(load_targets(directory, ["Tiger2"]), list(specs.values()))
    seconds = time_command("otb", "sweep", directory, "--out=sweep")
    return build_record(
        "`otb sweep` against decoding plus tracking", seconds / floor_seconds, "times", most=1.2
    )


def time_stored_results(directory: Path) -> Iterator[Record]:
    """Time the commands that find results, and check their fingerprints against the images."""
    with tempfile.TemporaryDirectory() as results:
        run = "otb", "run", directory, "--out", results, "--jobs=2"
        time_command(*run)
        yield build_record("`otb run` with nothing left to do", time_command(*run), "s")
        report = time_command("otb", "report", directory, results, "--out=report")
        yield build_record("`otb report` on that run, with key frames and failures", report, "s")
        [target] = load_targets(directory, ["Lemming"])
        render = time_command("otb", "render", directory, target.name, results, "--out=a.mp4")
        yield build_record(
            "`otb render`, a frame of 640×480", 1000 * render / len(target.truth), "ms"
        )


def time_report() -> Record:
    """Time a report on random boxes that have the names and lengths of OTB-100."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as temporary:
        annotations, results = Path(temporary, "anno"), Path(temporary, "results")
        annotations.mkdir()
        results.mkdir()
        for name, entry in CATALOGUE.items():
            target = build_target(name, rng.uniform(40, 200, (entry.frame_count, 4)).round())
            np.savetxt(annotations / f"{name}.txt", target.truth, "%d", ",")
            [run] = plan_runs(target)
            for tracker in range(7):
                boxes = rng.normal(target.truth[run.start :], 2 + tracker)
                content = encode_result(target, [run], [Track(boxes, 100.0)])
                (results / f"{name}_T{tracker}.mat").write_bytes(content)
        seconds = time_command("otb", "report", annotations, results, "--out=report")
    return build_record("`otb report`, 100 targets and 7 trackers", seconds, "s", most=6)


def measure_floor_seconds(
    targets: Sequence[Target], specs: Sequence[TrackerSpec], protocol: str = "ope"
) -> float:
    """Return the time of one decoding and of all tracking."""
    seconds = 0.0
    for target in targets:
        runs = plan_runs(target, protocol)
        pairs = [(run, spec.create()) for spec in specs for run in runs]
        first = runs[0].start
        # Several runs get frames decoded beforehand; the one decoding is then timed on its own.
        decoded = list(target.frames(first)) if len(pairs) > 1 else None
        start_time = time.perf_counter()
        for _ in target.frames(first) if decoded else ():
            pass
        for run, tracker in pairs:
            frames = iter(decoded[run.start - first :]) if decoded else target.frames(first)
            tracker.init(next(frames), tuple(from_otb(run.box)))
            for frame in frames:
                tracker.update(frame)
        seconds += time.perf_counter() - start_time
    return seconds


def _join_names(targets: Sequence[Target]) -> str:
    return ",".join(target.name for target in targets)
