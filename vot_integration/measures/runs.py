"""Find, read and validate a tracker's result files for one sequence."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from vot.region import Region, Special

from tgmcf.errors import InputError
from tgmcf.io.textfiles import read_rows, read_text
from tgmcf.types import FloatArray
from vot_integration.datasets.sequences import Sequence
from vot_integration.stacks import ExperimentConfig, Protocol, get_anchor_name, get_protocol
from vot_integration.trajectories import FAILED, INITIALIZED, UNKNOWN, get_code, read_regions

# The codes that may follow each code in a supervised run. None is a tracked region.
_TRANSITIONS: dict[int | None, set[int | None]] = {
    INITIALIZED: {None, FAILED},
    None: {None, FAILED},
    FAILED: {UNKNOWN, INITIALIZED},
    UNKNOWN: {UNKNOWN, INITIALIZED},
}


class Run(NamedTuple):
    """The result file of one pass over a sequence.

    Attributes:
        path: The trajectory, as text or binary.
        object_id: The tracked object.
        frame_indices: The sequence's frame for each row; descending in a backward run.
        protocol: That of the experiment, which determines the valid codes.
    """

    path: Path
    object_id: str
    frame_indices: range
    protocol: Protocol | None

    def read_regions(self) -> list[Region]:
        """Return one region or code per row. Raise `InputError` if the run is invalid."""
        regions = read_regions(self.path)
        if len(regions) != len(self.frame_indices):
            raise InputError(
                f"{self.path}: expected {len(self.frame_indices)} frames, found {len(regions)}."
            )
        if self.protocol is Protocol.SUPERVISED:
            _validate_transitions(self.path, regions)
        elif self.protocol is Protocol.LONG_TERM:
            self.read_property("confidence")
        return regions

    def read_property(self, name: str) -> FloatArray | None:
        """Return one value per row, with NaN for an empty line; None if there is no such file."""
        path = self.path.with_name(f"{self.path.stem}_{name}.value")
        if not path.is_file():
            return None
        lines = [line.strip() for line in read_text(path).splitlines()]
        row_count = len(self.frame_indices)
        if len(lines) < row_count or any(lines[row_count:]):
            raise InputError(f"{path}: expected {row_count} lines, found {len(lines)}.")
        values = np.full(row_count, np.nan)
        for index, line in enumerate(lines[:row_count]):
            try:
                values[index] = float(line or "nan")
            except ValueError as error:
                raise InputError(
                    f"{path}, line {index + 1}: expected a number, found {line[:80]!r}."
                ) from error
        return values


class RunTrace(NamedTuple):
    """The run that a timeline or video shows. Indices refer to the sequence's frames.

    Attributes:
        run: Its file.
        overlaps: The IoU in each frame; NaN in frames that are not scored.
        failure_indices: The frames in which it lost the target.
    """

    run: Run
    overlaps: FloatArray
    failure_indices: list[int]

    def read_regions(self) -> list[Region]:
        """Return one region per frame of the sequence."""
        regions = dict(zip(self.run.frame_indices, self.run.read_regions(), strict=True))
        return [regions.get(index, Special(UNKNOWN)) for index in range(len(self.overlaps))]

    def read_property(self, name: str) -> FloatArray | None:
        """Return one value per frame of the sequence; None if the file is missing or invalid."""
        with suppress(InputError, OSError):
            if (values := self.run.read_property(name)) is not None:
                aligned = np.full(len(self.overlaps), np.nan)
                aligned[self.run.frame_indices] = values
                return aligned
        return None


def list_anchor_ranges(sequence: Sequence, config: ExperimentConfig) -> list[range]:
    """Return the frame indices of each multistart run. Raise `InputError` if there is none."""
    name = get_anchor_name(config)
    ranges = [
        range(index, sequence.frame_count) if direction > 0 else range(index, -1, -1)
        for index, direction in enumerate(sequence.values.get(name, []))
        if abs(direction) > 0
    ]
    if not ranges:
        raise InputError(
            f"The sequence {sequence.name} has no anchors, which a multistart experiment needs. "
            f"Write {name}.value with one line per frame: 1 starts a forward run, -1 a backward "
            "run, and 0 none."
        )
    return ranges


def find_runs(directory: Path, sequence: Sequence, config: ExperimentConfig) -> list[Run]:
    """Return the runs in a sequence's result directory; empty if an object or anchor has none."""
    protocol, object_ids = get_protocol(config), sequence.target_ids
    all_frames, name = range(sequence.frame_count), re.escape(sequence.name)
    if protocol is Protocol.MULTISTART:
        expected = [
            (f"{name}_{frame_indices[0]:08d}", object_ids[0], frame_indices)
            for frame_indices in list_anchor_ranges(sequence, config)
        ]
    elif len(object_ids) == 1:
        expected = [(rf"{name}_\d{{3}}", object_ids[0], all_frames)]
    else:
        expected = [(rf"{name}_{re.escape(key)}_\d{{3}}", key, all_frames) for key in object_ids]

    # As in the toolkit's analyses, a text file takes priority over a binary one.
    paths = {path.stem: path for suffix in ("bin", "txt") for path in directory.glob(f"*.{suffix}")}
    groups = [
        [
            Run(paths[stem], object_id, frame_indices, protocol)
            for stem in sorted(paths)
            if re.fullmatch(pattern, stem)
        ]
        for pattern, object_id, frame_indices in expected
    ]
    return [run for group in groups for run in group] if all(groups) else []


def read_frame_times(runs: list[Run]) -> list[float]:
    """Return the seconds of every timed frame, from the Python or the MATLAB toolkit's files."""
    directory = runs[0].path.parent
    paths = [directory / f"{run.path.stem}_time.value" for run in runs]
    seconds: list[float] = []
    for path in filter(Path.is_file, [*paths, directory / f"{directory.name}_time.txt"]):
        for row in read_rows(path):
            try:
                seconds += map(float, row.fields)
            except ValueError as error:
                raise InputError(f"{row.location}: expected a time in seconds.") from error
    return [value for value in seconds if 0 < value < math.inf]


def _validate_transitions(path: Path, regions: list[Region]) -> None:
    allowed_codes: set[int | None] = {INITIALIZED}
    for index, code in enumerate(map(get_code, regions)):
        if code not in allowed_codes:
            is_binary = path.suffix == ".bin"
            location = (
                f"{path}, frame {index + 1}" if is_binary else read_rows(path)[index].location
            )
            raise InputError(
                f"{location}: unexpected {'region' if code is None else f'code {code} or NaN'}. "
                "A run starts with 1; regions follow up to a failure, 2; then 0s up to the next 1."
            )
        allowed_codes = _TRANSITIONS[code]
