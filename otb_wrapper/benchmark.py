"""OTB's layout and rule. Other sequences in this layout are scored as a user's own."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from otb_wrapper import catalogue
from tgmcf.errors import InputError
from tgmcf.evaluation import layouts
from tgmcf.evaluation.benchmarks.base import Benchmark, MatlabBenchmark, Source, Target
from tgmcf.evaluation.boxes import fill_gaps, to_one_based
from tgmcf.io.textfiles import read_boxes, read_flags, read_rows
from tgmcf.types import FloatArray

# Their last annotation is all zeros, and files that omit it are common.
_OPTIONAL_LAST_ROW = ("Board", "Twinnings")
_TIGER1_EXCLUDED_ROWS = 5
CUSTOM = Benchmark()


class Otb(MatlabBenchmark):
    title = "OTB"
    scoring_note = "Targets have equal weight."
    attribute_note = (
        "The attributes are OTB-100's. On OTB-2013, the stock toolkit's low-resolution set differs."
    )
    sets = catalogue.SETS
    key_frame_targets = ("Coke", "Basketball", "Singer2", "Soccer", "Skating1", "Football1")

    def find_sequences(self, directory: Path) -> Iterator[Source]:
        """Yield the sequences below a dataset's root, or else its `<Name>.txt` annotations."""
        directories = layouts.find_sequence_directories(directory, _is_sequence)
        for sequence in directories:
            for name, path in _find_ground_truth_files(sequence).items():
                yield _build_source(name, path, sequence)
        if not directories:
            annotations = directory / "anno" if (directory / "anno").is_dir() else directory
            for path in layouts.list_text_files(annotations):
                yield _build_source(path.stem.removesuffix("_gt"), path, None)

    def read_target(self, source: Source) -> Target:
        if source.directory and source.ground_truth_path.name == layouts.VOT_GROUND_TRUTH_FILE:
            return _read_got10k_style_target(source)
        target = build_target(source.name, read_boxes(source.ground_truth_path), source.directory)
        # Users call their own clips Dog or Car1 too. One image per row rules out a truncated file.
        if target.warning and source.directory and target.image_count != len(target.truth):
            raise InputError(
                f"{source.ground_truth_path} has {len(target.truth)} rows, but OTB's {source.name} "
                f"has {catalogue.CATALOGUE[source.name].frame_count}. A custom sequence needs one "
                "image for each row, or another name."
            )
        return target

    def get_name_key(self, name: str) -> str:
        return catalogue.get_name_key(name.removesuffix("_gt"))

    def get_canonical_name(self, name: str) -> str | None:
        return catalogue.get_canonical_name(name)

    def get_set_members(self, set_name: str) -> Sequence[str]:
        return catalogue.get_set_members(set_name)

    def repair_boxes(self, boxes: FloatArray, target: Target, start: int) -> FloatArray:
        if target.name in _OPTIONAL_LAST_ROW and len(boxes) == len(target.truth) - start - 1:
            boxes = np.vstack([boxes, boxes[-1:]])  # Any box scores the same, but MATLAB counts it.
        return fill_gaps(boxes)

    def get_toolkit_title(self, toolkit: str) -> str:
        return CUSTOM.get_toolkit_title(toolkit)

    def get_toolkit_name(self, toolkit: str, name: str) -> str:
        if toolkit == "got10k":
            return "Human4" if name == "Human4-2" else name.replace("-", ".")
        return name.replace("-", "_") if toolkit == "pytracking" else name


OTB = Otb()


def build_target(name: str, ground_truth: FloatArray, directory: Path | None = None) -> Target:
    """Return an OTB target if the name and length are in the catalogue, else a custom one."""
    target, entry = Target(name, ground_truth, CUSTOM, directory), catalogue.CATALOGUE.get(name)
    if entry is None:
        return target
    if not _has_otb_length(name, len(ground_truth)):
        warning = f"{name} differs in length from OTB's {name}, and is scored as a custom sequence."
        return replace(target, warning=warning)
    if name in _OPTIONAL_LAST_ROW and len(ground_truth) < entry.frame_count:
        ground_truth = np.vstack([ground_truth, np.zeros(4)])
    return Target(
        *(name, ground_truth, OTB, directory, entry.last_frame - len(ground_truth) + 1),
        attributes=entry.attributes,
        excluded_start_frames=entry.excluded_start_frames,
        requires_positive_start=True,
    )


def _is_sequence(directory: Path) -> bool:
    return (
        layouts.is_otb_sequence(directory)
        or (directory / "img").is_dir()
        or _has_got10k_layout(directory)
    )


def _has_got10k_layout(directory: Path) -> bool:
    """Return whether `groundtruth.txt` has boxes. VOT's polygons and masks are not boxes."""
    path = directory / layouts.VOT_GROUND_TRUTH_FILE
    with suppress(InputError):  # It is reported when the target is read.
        return path.is_file() and all(len(row.fields) <= 4 for row in read_rows(path, True)[:1])
    return True


def _read_got10k_style_target(source: Source) -> Target:
    """Read a custom sequence with GOT-10k's conventions: 0-based boxes and `absence.label`."""
    ground_truth = to_one_based(read_boxes(source.ground_truth_path))
    path = source.ground_truth_path.with_name("absence.label")
    flags = path.is_file() and read_flags(path, len(ground_truth), allow_short=False)
    return Target(
        source.name, ground_truth, CUSTOM, source.directory, absence_flags=flags, origin=0
    )


def _has_otb_length(name: str, row_count: int) -> bool:
    optional_rows = _TIGER1_EXCLUDED_ROWS if name == "Tiger1" else int(name in _OPTIONAL_LAST_ROW)
    return catalogue.CATALOGUE[name].frame_count - row_count in (0, optional_rows)


def _build_source(alias: str, path: Path, directory: Path | None) -> Source:
    """Use OTB's spelling only for a target of OTB's length: LaSOT's bird-2 is not Bird2."""
    name = catalogue.get_canonical_name(alias) or alias
    with suppress(InputError, OSError):  # These are reported when the target is read.
        if name != alias and not _has_otb_length(name, len(read_boxes(path))):
            name = alias
    return Source(name, path, directory)


def _find_ground_truth_files(directory: Path) -> dict[str, Path]:
    """Return the ground-truth file of each target in a sequence directory, by target name."""
    paths: dict[str | None, Path] = {
        match[1]: path
        for path in layouts.list_entries(directory)
        if (match := layouts.OTB_GROUND_TRUTH_PATTERN.fullmatch(path.name))
    }
    if not paths and layouts.is_vot_sequence(directory):
        return {directory.name: directory / layouts.VOT_GROUND_TRUTH_FILE}
    # Human4's first file is empty.
    numbered = {
        number: path for number, path in paths.items() if number and path.stat().st_size > 2
    }
    number = (catalogue.get_canonical_name(directory.name) or "").partition("-")[2]
    if number in numbered:
        return {directory.name: numbered[number]}
    targets = {f"{directory.name}-{number}": path for number, path in numbered.items()}
    if not targets or (None in paths and not any(map(catalogue.get_canonical_name, targets))):
        targets[directory.name] = paths.get(None, directory / layouts.OTB_GROUND_TRUTH_FILE)
    return targets
