"""A target, and the base class that defines how a benchmark reads and scores one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tgmcf.errors import InputError
from tgmcf.evaluation import metrics
from tgmcf.evaluation.boxes import fill_gaps, format_rows, from_one_based, has_area, is_positive
from tgmcf.evaluation.fingerprints import ImageFingerprint
from tgmcf.evaluation.layouts import VOT_GROUND_TRUTH_FILE, select_images
from tgmcf.evaluation.runs import ONE_PASS, EvaluationProtocol, Run, Track
from tgmcf.io.images import list_images, read_image
from tgmcf.io.textfiles import read_boxes
from tgmcf.types import FloatArray, Frame

_MIN_RUN_LENGTH = 20
type Files = Iterator[tuple[str, bytes]]
"""Relative paths, each with its content."""


class Source(NamedTuple):
    """A target before its files are read. `directory` is None if there are annotations only."""

    name: str
    ground_truth_path: Path
    directory: Path | None


@dataclass(frozen=True, eq=False)
class Target:
    """One annotated object in one sequence.

    Attributes:
        name: As the dataset spells it, such as `Jogging-1`.
        truth: The 1-based boxes, shape `(rows, 4)`. These rows index runs and frames.
        directory: Contains the images, directly or in `img/`.
        image_paths: The images, if another program has already listed them.
        first_image_number: That of the first row, if there may be more images than rows.
        attributes: The challenges in the sequence, such as `OCC`.
        absence_flags: The rows in which the benchmark flags the target as not visible.
        image_size: Width and height, if the score depends on them.
        excluded_start_frames: The image numbers at which no run may start.
        origin: The coordinate of the top-left pixel in its annotations and text results.
        is_withheld: Whether the benchmark publishes only the first box.
        requires_positive_start: Whether all four values of an initial box must be positive.
        warning: A note about this target that reports must show.
    """

    name: str
    truth: FloatArray
    benchmark: Benchmark
    directory: Path | None = None
    first_image_number: int | None = None
    attributes: tuple[str, ...] = ()
    absence_flags: NDArray[np.bool_] | bool = False
    image_size: tuple[int, int] | None = None
    excluded_start_frames: frozenset[int] = frozenset()
    origin: int = 1
    is_withheld: bool = False
    requires_positive_start: bool = False
    warning: str = ""
    image_paths: list[Path] | None = None

    @cached_property
    def is_absent(self) -> NDArray[np.bool_]:
        return ~has_area(self.truth) | self.absence_flags

    @property
    def first_frame(self) -> int:
        return 1 if self.first_image_number is None else self.first_image_number

    @property
    def image_count(self) -> int:
        """The number of images in `directory`. Scoring needs none."""
        try:
            return len(self._directory_images)
        except InputError:
            return 0

    @cached_property
    def images(self) -> list[Path]:
        """The image of each row of `truth`."""
        return self.image_paths or select_images(
            self._directory_images, len(self.truth), self.first_image_number
        )

    @cached_property
    def image_fingerprint(self) -> ImageFingerprint:
        return ImageFingerprint(self.images)

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """Decode the images lazily, from the row `start`."""
        return map(read_image, self.images[start:])

    def get_start_rows(self, protocol: EvaluationProtocol = ONE_PASS) -> list[int]:
        """Return the row of `truth` at which each run of a protocol starts."""
        is_valid = (is_positive if self.requires_positive_start else has_area)(self.truth)
        excluded_rows = {frame - self.first_frame for frame in self.excluded_start_frames}
        rows = [row for row in np.flatnonzero(is_valid).tolist() if row not in excluded_rows]
        if not rows:
            raise InputError(f"{self.name} has no valid box to start from.")
        # A sequence that is too short for the MATLAB toolkit still gets its first run.
        last_row = max(len(self.truth) - _MIN_RUN_LENGTH, rows[0])
        return protocol.select_start_rows([row for row in rows if row <= last_row])

    @cached_property
    def _directory_images(self) -> list[Path]:
        if self.directory is None:
            raise InputError(f"The dataset has annotations for {self.name}, but no images.")
        subdirectory = self.directory / "img"
        return list_images(subdirectory if subdirectory.is_dir() else self.directory)


class Benchmark:
    """The conventions for a user's own sequences, which each benchmark overrides in part.

    Attributes:
        ground_truth_name: The file in a sequence's directory, with `{}` for the sequence's name.
        ranking_metrics: The columns of the ranking, which is sorted by the first.
        pools_frames: Whether frames have equal weight in a mean, rather than targets.
        superseded_by: The title of a benchmark whose download includes this one.
        sets: Named subsets of the targets.
        key_frame_targets: The targets whose key frames a report prefers.
    """

    title = ""
    ground_truth_name = VOT_GROUND_TRUTH_FILE
    scoring_note = "Frames without a target are excluded. Targets have equal weight."
    ranking_metrics: tuple[metrics.Metric, ...] = metrics.OTB_METRICS
    pools_frames = False
    superseded_by = attribute_note = ""
    sets: Mapping[str, Sequence[str]] = {}
    key_frame_targets: tuple[str, ...] = ()

    def identify_split(self, directory: Path) -> Path | None:
        """Return the subset's directory if `directory` has this benchmark's layout, else None."""
        return None

    def find_sequences(self, directory: Path) -> Iterator[Source]:
        """Yield the targets in a sequence directory or an annotation directory."""
        path = directory / self.ground_truth_name.format(directory.name)
        yield Source(directory.name, path, directory)

    def read_target(self, source: Source) -> Target:
        return Target(source.name, read_boxes(source.ground_truth_path), self, source.directory)

    def get_name_key(self, name: str) -> str:
        """Return the key that all accepted spellings of a target's name have in common."""
        return name.casefold()

    def get_canonical_name(self, name: str) -> str | None:
        """Return the benchmark's spelling of a target, if it has a catalogue that lists it."""
        return None

    def get_set_members(self, set_name: str) -> Sequence[str]:
        return ()

    def plan_runs(self, target: Target, protocol: EvaluationProtocol = ONE_PASS) -> list[Run]:
        runs = [Run(row, target.truth[row]) for row in target.get_start_rows(protocol)]
        return protocol.build_runs(runs, target.frames)

    def validate_protocol(self, protocol: EvaluationProtocol) -> None:
        """Raise `InputError` if the benchmark does not support `protocol`."""

    def repair_boxes(self, boxes: FloatArray, target: Target, start: int) -> FloatArray:
        """Return a run's boxes after the corrections that the benchmark's toolkit applies."""
        return fill_gaps(boxes)

    def score_frames(self, boxes: FloatArray, target: Target, start: int) -> FloatArray:
        """Return the IoU, center error and normalized error of the scored frames, as three rows.

        An IoU of -1 fails every threshold, and excludes the frame from ACLE and AOR.
        """
        return metrics.compare_boxes(boxes, target.truth[start:])[:, ~target.is_absent[start:]]

    def get_toolkit_title(self, toolkit: str) -> str:
        """Return the benchmark's directory name in got10k or pysot."""
        return self.title or {"got10k": "OTB2015"}.get(toolkit, "OTB100")

    def get_toolkit_name(self, toolkit: str, name: str) -> str:
        """Return a target's name in got10k, pysot or pytracking."""
        return name

    def build_toolkit_files(self, toolkit: str, target: Target, tracks: Sequence[Track]) -> Files:
        """Yield a target's one-pass result in a toolkit's format, given each repetition's track."""
        name, track = self.get_toolkit_name(toolkit, target.name), tracks[0]
        yield f"{name}.txt", format_boxes(target, track, "\t" if toolkit == "pytracking" else ",")
        if toolkit == "got10k" and track.fps:
            yield f"times/{name}_time.txt", format_durations([track])

    def build_submission(self, label: str, target: Target, tracks: Sequence[Track]) -> Files:
        """Yield a target's one-pass submission files; none if the benchmark takes MAT files."""
        yield from ()


class MatlabBenchmark(Benchmark):
    """A benchmark that OTB's MATLAB toolkit or a fork of it scores."""

    scoring_note = (
        "As in the MATLAB toolkit, a frame without a valid annotation fails success and passes "
        "precision. Targets have equal weight."
    )

    def score_frames(self, boxes: FloatArray, target: Target, start: int) -> FloatArray:
        ground_truth = target.truth[start:]
        return np.where(is_positive(ground_truth), metrics.compare_boxes(boxes, ground_truth), -1)


def format_boxes(target: Target, track: Track, delimiter: str = ",") -> bytes:
    """Return a text result. Its gaps are filled, since the Python toolkits do not fill them."""
    return format_rows(from_one_based(fill_gaps(track.boxes), target.origin), delimiter=delimiter)


def format_durations(tracks: Sequence[Track]) -> bytes:
    """Return a column for each track with its mean seconds per frame. got10k ignores a 0."""
    seconds = [1 / track.fps if track.fps else 0 for track in tracks]
    return format_rows(np.tile(seconds, (len(tracks[0].boxes), 1)), "%.8f")
