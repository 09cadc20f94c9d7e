"""Run the trackers that specifications name, isolating each run of a custom tracker."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil

from tgmcf.adapters.custom import CUSTOM_CODE_LOCK, CustomTrackerAdapter
from tgmcf.adapters.reuse import load_tracker, seed_global_generators
from tgmcf.adapters.specification import TrackerSpec
from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.evaluation.boxes import to_one_based
from tgmcf.evaluation.metrics import Score
from tgmcf.evaluation.parallel import TaskError, run_tasks
from tgmcf.evaluation.provenance import RunMetadata, build_metadata
from tgmcf.evaluation.runs import (
    EvaluationProtocol,
    Run,
    Track,
    TrackerRun,
    cache_frames,
    interleave_runs,
    track_runs,
)
from tgmcf.evaluation.scoring import score_runs

# Interleaved trackers are in memory together. At 240 runs, decoding is under 1% of the work.
_MAX_INTERLEAVED_RUNS = 240

type Batch = tuple[Target, Sequence[TrackerSpec]]


def inspect_tracker(spec: TrackerSpec, jobs: int, scheduler: str | None) -> tuple[RunMetadata, str]:
    """Construct a tracker, and return its metadata and the message of `describe_api`.

    With a `scheduler`, a worker constructs a custom tracker, since this machine may have no GPU.
    """
    if spec.is_preset:
        spec.create(warm=False)  # Downloads a network once, instead of once in each worker.
        return build_metadata(spec), ""
    task = partial(_inspect_custom_tracker, spec, keep_loaded=jobs == 1)
    [(_, outcome)] = run_tasks([task], scheduler=scheduler)
    if isinstance(outcome, TaskError):
        raise InputError(outcome.message)
    return outcome


def _inspect_custom_tracker(spec: TrackerSpec, keep_loaded: bool) -> tuple[RunMetadata, str]:
    tracker = load_tracker(spec, for_run=False) if keep_loaded else spec.create(warm=False)
    return build_metadata(spec), spec.describe_api(tracker)


def track_specs(
    target: Target, specs: Sequence[TrackerSpec], runs: Sequence[Run], repetition: int = 0
) -> list[list[Track]]:
    """Return each tracker's track of each run.

    Args:
        repetition: From 1 on, it seeds the global random generators of a custom tracker.
    """
    if all(spec.is_preset for spec in specs):
        return track_runs(target.frames, [spec.create for spec in specs], runs)
    read_frames = cache_frames(target.frames, runs) if len(runs) > 1 else target.frames

    def track_run(spec: TrackerSpec, index: int) -> Track:
        tracker = load_tracker(spec, seed=repetition or None)
        tracker_run = TrackerRun.from_run(tracker, runs[index])
        if repetition:
            seed_global_generators(zlib.crc32(f"{repetition} {index} {target.name}".encode()))
        if isinstance(tracker, CustomTrackerAdapter):
            tracker.origin = target.origin
            tracker.keeps_invalid_boxes = tracker.interface.uses_annotation_origin
            if tracker.reads_files:
                paths = target.images[tracker_run.start :]
                boxes, seconds = tracker.track_files(paths, tracker_run.box)
                return Track(to_one_based(boxes), len(boxes) / seconds if seconds else None)
        interleave_runs(read_frames, [tracker_run])
        return tracker_run.to_track()

    with CUSTOM_CODE_LOCK:  # The threads of a Dask worker share the process's tracker.
        return [[track_run(spec, index) for index in range(len(runs))] for spec in specs]


def split_into_batches(
    requests: Sequence[Batch], protocol: EvaluationProtocol, jobs: int
) -> list[Batch]:
    """Split each target's trackers into tasks, in the order in which they should run."""
    if not all(spec.is_preset for _, specs in requests for spec in specs):
        # Consecutive tasks have the same tracker, so a worker loads each model once.
        batches: list[Batch] = [(target, [spec]) for target, specs in requests for spec in specs]
        return sorted(batches, key=lambda batch: (repr(batch[1]), -len(batch[0].truth)))
    batches = []
    for target, specs in requests:
        run_count = len(specs) * len(target.get_start_rows(protocol))
        count = max(ceil(run_count / _MAX_INTERLEAVED_RUNS), ceil(jobs / len(requests)))
        batches += [(target, specs[k::count]) for k in range(min(count, len(specs)))]
    return sorted(batches, key=lambda batch: -len(batch[0].truth))


def score_batches(
    batches: Sequence[Batch], protocol: EvaluationProtocol, jobs: int, scheduler: str | None
) -> Iterator[tuple[Batch, list[Score] | TaskError]]:
    """Yield each batch with its trackers' scores or its error, as it finishes."""
    tasks = [partial(_score_batch, *batch, protocol) for batch in batches]
    return ((batches[index], scores) for index, scores in run_tasks(tasks, jobs, scheduler))


def _score_batch(
    target: Target, specs: Sequence[TrackerSpec], protocol: EvaluationProtocol
) -> list[Score]:
    grid = track_specs(target, specs, target.benchmark.plan_runs(target, protocol))
    return [score_runs(target, [track.boxes for track in tracks], protocol) for tracks in grid]
