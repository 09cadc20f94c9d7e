"""Write one-pass results in the Python toolkits' layouts, and any results as a zip to submit."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tgmcf.adapters.specification import INVALID_LABEL_CHARACTERS, TrackerSpec
from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks.base import Files, Target
from tgmcf.evaluation.comparison import Comparison
from tgmcf.evaluation.provenance import compute_tracker_digest
from tgmcf.evaluation.results import Result, ResultFormat, TrackerResults
from tgmcf.evaluation.runs import ONE_PASS, Run, Track, track_runs
from tgmcf.io.files import atomic_path, validate_output_path

_TOOLKIT_DIRECTORIES = {
    "got10k": "got10k/{title}/{label}",
    "pysot": "pysot/{title}/{label}",
    "pytracking": "pytracking/{label}/default",
}


def export_results(
    comparison: Comparison,
    output_directory: Path,
    mat: ResultFormat,
    formats: Sequence[str] | None,
    pad: bool = False,
    force: bool = False,
) -> list[Path]:
    """Export every tracker, and return the directories and archives written.

    A result that cannot be exported is added to `comparison.errors`. With `pad`, Tiger1's first
    five rows for got10k repeat the initial box; otherwise Tiger1 is tracked again from frame 1.
    """
    protocol, benchmark = comparison.protocol.name, comparison.benchmark
    all_formats = [*_TOOLKIT_DIRECTORIES, "zip"]
    formats = formats or (all_formats if protocol == ONE_PASS.name else ["zip"])
    if unknown := set(formats) - set(all_formats):
        raise InputError(f"Unknown format {min(unknown)}. Choose {', '.join(all_formats)}.")
    if protocol != ONE_PASS.name and (toolkits := set(formats) - {"zip"}):
        raise InputError(f"{min(toolkits)} supports only OPE. Use --format zip for SRE and TRE.")
    files, outputs = dict[Path, bytes](), []
    for tracker in comparison.trackers:
        label = "".join("_" if c in INVALID_LABEL_CHARACTERS else c for c in tracker.label)
        label = label.strip(". ") or "tracker"
        for name in formats:
            if name == "zip":
                if error := _find_submission_error(comparison, tracker):
                    comparison.errors.append(error)
                    continue
                suffix = f"{benchmark.title or 'OTB'}_{protocol.upper()}".removeprefix("OTB_")
                outputs.append(output_directory / f"{label}_{suffix}.zip")
                files[outputs[-1]] = _build_zip(_iter_submission(comparison, tracker, label, mat))
                continue
            pattern = _TOOLKIT_DIRECTORIES[name]
            directory = pattern.format(title=benchmark.get_toolkit_title(name), label=label)
            for suffix, repetition in _split_repetitions(tracker, name):
                outputs.append(output_directory / f"{directory}{suffix}")
                texts = _iter_toolkit_files(comparison, repetition, name, pad)
                files |= {outputs[-1] / path: text for path, text in texts}

    changed = {p: data for p, data in files.items() if not p.is_file() or p.read_bytes() != data}
    for path in changed:
        validate_output_path(path, force)
    for path, data in changed.items():
        with atomic_path(path) as temporary:
            temporary.write_bytes(data)
    return outputs


def _find_submission_error(comparison: Comparison, tracker: TrackerResults) -> str:
    """Explain why a zip would be incomplete; "" if it may be written."""
    missing = comparison.unreadable_names
    if any(target.is_withheld for target in comparison.targets.values()):  # The server needs all.
        missing = missing + [name for name in comparison.targets if name not in tracker.results]
    return f"No zip is written: {tracker.label} lacks {', '.join(missing)}." if missing else ""


def _split_repetitions(tracker: TrackerResults, toolkit: str) -> list[tuple[str, TrackerResults]]:
    """Return a directory suffix and the results for each of pytracking's run ids."""
    numbers = {number for result in tracker.results.values() for number in result.repetitions}
    if toolkit != "pytracking" or len(numbers) == 1:
        return [("", tracker)]
    parts = []
    for number in sorted(numbers):
        results = {
            name: replace(result, repetitions={number: result.repetitions[number]})
            for name, result in tracker.results.items()
            if number in result.repetitions
        }
        parts.append((f"_{number:03}", replace(tracker, results=results)))
    return parts


def _get_one_pass_tracks(target: Target, result: Result) -> list[Track]:
    repair_boxes = target.benchmark.repair_boxes
    return [
        Track(repair_boxes(track.boxes, target, result.start), track.fps)
        for track, *_ in result.repetitions.values()
    ]


def _iter_toolkit_files(
    comparison: Comparison, tracker: TrackerResults, toolkit: str, pad: bool
) -> Files:
    for name, result in tracker.results.items():
        target = comparison.targets[name]
        tracks = _get_one_pass_tracks(target, result)
        if toolkit == "got10k" and 1 in target.excluded_start_frames:
            try:
                tracks = [_track_from_frame_1(target, tracker, result, pad)]
            except InputError as error:
                comparison.errors.append(
                    f"{tracker.label} has no {name} for got10k, which needs a run from frame 1. "
                    f"{error} With --pad, the initial box fills the first rows instead."
                )
                continue
        yield from target.benchmark.build_toolkit_files(toolkit, target, tracks)


def _track_from_frame_1(
    target: Target, tracker: TrackerResults, result: Result, pad: bool
) -> Track:
    track = result.untrimmed_track or result.tracks[0]
    if pad or result.untrimmed_track:
        missing_count = target.first_frame - 1 + len(target.truth) - len(track.boxes)
        return Track(np.vstack([track.boxes[[0] * missing_count], track.boxes]), track.fps)
    if target.first_frame > 1:
        raise InputError(f"This copy of its ground truth starts at frame {target.first_frame}.")
    record = tracker.record or {}
    spec = TrackerSpec(record.get("tracker", ":"), tracker.label, record.get("settings", {}))
    if not spec.is_preset:  # A result file is untrusted data, and must not name a module to import.
        raise InputError("Only tgmcf's presets can be run again.")
    if record.get("code", compute_tracker_digest(spec)) != compute_tracker_digest(spec):
        raise InputError("Its other results come from a different version of the code.")
    [[rerun]] = track_runs(target.frames, [spec.create], [Run(0, target.truth[0])])
    return Track(rerun.boxes, track.fps)


def _iter_submission(
    comparison: Comparison, tracker: TrackerResults, label: str, mat: ResultFormat
) -> Files:
    """Yield a tracker's files at the paths where the benchmark's scorer expects them."""
    directory = mat.get_archive_directory(comparison.protocol)
    for name, result in tracker.results.items():
        paths, target = tracker.files.paths[name], comparison.targets[name]
        path = min(paths, key=paths.__getitem__)  # The first repetition.
        tracks = _get_one_pass_tracks(target, result)
        files = list(target.benchmark.build_submission(label, target, tracks))
        if files and comparison.protocol.name == ONE_PASS.name:
            yield from files
        elif path.suffix.lower() == ".mat" and not result.untrimmed_track:
            yield f"{directory}/{path.name}", path.read_bytes()
        else:
            runs = target.benchmark.plan_runs(target)
            content = mat.encode_result(target, runs, result.tracks, None)
            yield f"{directory}/{name}_{label}.mat", content


def _build_zip(files: Files) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files:
            entry = zipfile.ZipInfo(name)  # Its date is fixed, so the archive is reproducible.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
