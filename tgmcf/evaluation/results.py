"""Read, validate and score a tracker's result files."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.evaluation.boxes import to_one_based
from tgmcf.evaluation.fingerprints import compute_digest
from tgmcf.evaluation.metrics import Score, mean_score
from tgmcf.evaluation.provenance import RunMetadata, find_data_difference, find_difference
from tgmcf.evaluation.result_files import TrackerFiles
from tgmcf.evaluation.runs import ONE_PASS, EvaluationProtocol, Run, Track
from tgmcf.evaluation.scoring import align_boxes, score_runs
from tgmcf.io.textfiles import read_boxes


class ResultFile(NamedTuple):
    """A file's runs, the protocol that they appear to follow, and tgmcf's metadata if any."""

    tracks: list[Track]
    protocol: EvaluationProtocol = ONE_PASS
    record: RunMetadata | None = None


class ResultFormat(Protocol):
    """The `.mat` format, which `otb_wrapper.matfiles` implements."""

    def read_result(self, path: Path, target: Target | None = None) -> ResultFile:
        """Read a file. `target` helps to infer the protocol of another program's file."""

    def encode_result(
        self, target: Target, runs: Sequence[Run], tracks: Sequence[Track], record: Mapping | None
    ) -> bytes:
        """Return a file's content."""

    def get_archive_directory(self, protocol: EvaluationProtocol) -> str:
        """Return the directory in which the toolkit's scorer expects the files."""


@dataclass(frozen=True)
class Result:
    """One tracker's runs on one target.

    Attributes:
        repetitions: The tracks of each repetition of the protocol, by its number.
        scores: The score of each repetition; empty if the ground truth is withheld.
        machines: The identifiers of the machines that measured `fps`, with "" for an unknown one.
        start: The ground-truth row at which the first track starts.
        untrimmed_track: A run that began in an excluded start frame, as got10k's Tiger1 does.
    """

    repetitions: dict[int, list[Track]]
    scores: dict[int, Score]
    start: int
    untrimmed_track: Track | None = None
    machines: frozenset[str] = frozenset()

    @property
    def tracks(self) -> list[Track]:
        """The tracks of the first repetition."""
        return next(iter(self.repetitions.values()))

    @cached_property
    def score(self) -> Score:
        """The mean over repetitions, with the weight of one."""
        if not self.scores:
            raise InputError(
                "The ground truth of GOT-10k's test set is withheld, so only its server can score "
                "it. `tgmcf otb export` writes the zip to submit."
            )
        first, *others = scores = list(self.scores.values())
        return replace(mean_score(scores), weight=first.weight) if others else first

    @property
    def fps(self) -> float | None:
        """Total frames divided by total seconds; None if the files store no speed."""
        tracks = (track for tracks in self.repetitions.values() for track in tracks)
        timed = [(len(track.boxes), track.fps) for track in tracks if track.fps]
        seconds = sum(frame_count / fps for frame_count, fps in timed)
        return sum(frame_count for frame_count, _ in timed) / seconds if timed else None


@dataclass
class TrackerResults:
    """A tracker's files, and the results read from them, by target name."""

    files: TrackerFiles
    results: dict[str, Result] = field(default_factory=dict)
    record: RunMetadata | None = None
    has_mixed_code: bool = False

    @property
    def label(self) -> str:
        return self.files.label

    def read_result(
        self, target: Target, protocol: EvaluationProtocol, mat: ResultFormat, mixed_code: bool
    ) -> None:
        """Read and score a target's files. With `mixed_code`, only their settings must agree."""
        paths, machines = self.files.paths[target.name], set[str]()
        results: dict[int, Result] = {}
        for path, number in sorted(paths.items(), key=lambda item: item[1]):
            if number in results:
                other = next(other for other in paths if paths[other] == number)
                raise InputError(f"{other} and {path.name} are the same result. Remove one.")
            if path.suffix.lower() == ".mat":
                content = mat.read_result(path, target)
            else:
                content = ResultFile([Track(to_one_based(read_boxes(path), target.origin))])
            try:
                results[number] = _build_result(content, target, protocol)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            if content.record:
                self._add_record(path, content.record, mixed_code)
            if any(track.fps for track in content.tracks):
                machines.add((content.record or {}).get("machine", ""))
        self.results[target.name] = replace(
            results[min(results)],
            repetitions={number: result.tracks for number, result in results.items()},
            scores={number: result.score for number, result in results.items() if result.scores},
            machines=frozenset(machines),
        )

    def score_repetitions(self, names: Sequence[str]) -> list[Score]:
        """Return the mean over the named targets of each repetition that all of them have."""
        scores = [self.results[name].scores for name in names]
        numbers = sorted(set.intersection(*map(set, scores)))
        return [mean_score(by_number[number] for by_number in scores) for number in numbers]

    def _add_record(self, path: Path, record: RunMetadata, mixed_code: bool) -> None:
        self.record = self.record or record
        if difference := find_difference(record, self.record, keys=()):
            raise InputError(f"{path} was made with {difference} like the preceding files.")
        if (difference := find_difference(record, self.record)) and not mixed_code:
            raise InputError(
                f"{path} was made with {difference} like the preceding files. "
                "To score them as one tracker, pass --mixed-code."
            )
        self.has_mixed_code |= bool(difference)


def compute_input_digest(target: Target, protocol: EvaluationProtocol) -> str:
    """Return a digest of the ground truth that a tracker receives."""
    rows = target.get_start_rows(protocol)
    return compute_digest([(len(target.truth) - row, target.truth[row].tolist()) for row in rows])


def validate_result_data(content: ResultFile, target: Target) -> None:
    """Raise `InputError` if the target's data has changed since the result was made."""
    if not content.record:
        return
    fingerprint, digest = None, compute_input_digest(target, content.protocol)
    with suppress(InputError):  # Scoring needs no images.
        fingerprint = target.image_fingerprint
    if difference := find_data_difference(content.record, digest, fingerprint):
        raise InputError(
            f"Stale result for sequence {target.name!r}: {difference}. "
            f"Rerun with --force --sequences {target.name}."
        )


def _build_result(content: ResultFile, target: Target, protocol: EvaluationProtocol) -> Result:
    if content.record and content.record.get("start_rule") == "otb":
        target = replace(target, requires_positive_start=True)
    validate_result_data(content, target)
    tracks, start, untrimmed = content.tracks, target.get_start_rows(protocol)[0], None
    if target.is_withheld:
        align_boxes(target, 0, tracks[0].boxes)
        return Result({0: tracks}, {}, 0)
    if content.protocol.perturbs_boxes and not protocol.perturbs_boxes:
        name = content.protocol.name
        raise InputError(f"These are {name.upper()} runs. Pass --protocol {name}.")
    if protocol.name == ONE_PASS.name:
        tracks = tracks[:1]  # The first run of TRE is the one-pass run.
        if start and target.excluded_start_frames and len(tracks[0].boxes) == len(target.truth):
            untrimmed, tracks = tracks[0], [Track(tracks[0].boxes[start:], tracks[0].fps)]
    score = score_runs(target, [track.boxes for track in tracks], protocol)
    return Result({0: tracks}, {0: score}, start, untrimmed)
