"""Find result files, whichever program wrote them, and group them by tracker."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tgmcf.errors import InputError
from tgmcf.evaluation.datasets import Dataset
from tgmcf.evaluation.layouts import list_entries

_SUFFIXES = (".mat", ".txt", ".csv", ".tsv")
_MAX_DEPTH = 5


@dataclass
class TrackerFiles:
    """One tracker's result files.

    Attributes:
        argument_index: The index of the location in which they were found.
        paths: For each target name, each file with the number of its repetition.
    """

    label: str
    directory: Path
    argument_index: int
    paths: dict[str, dict[Path, int]] = field(default_factory=dict)


class _ResultPath(NamedTuple):
    """A file, and the directory and label that identify its tracker."""

    path: Path
    target_name: str
    directory: Path
    label: str
    repetition: int
    argument_index: int = 0
    custom_label: str = ""


def get_repetition_directory(directory: Path, repetition: int) -> Path:
    """Return where `otb run` writes a repetition. The first is `directory` itself."""
    return directory / f"repetition_{repetition:03}" if repetition else directory


def find_result_files(dataset: Dataset, locations: Sequence[str | Path]) -> list[TrackerFiles]:
    """Group the result files in these directories or files by tracker, without reading them.

    `<Sequence>_<Label>.mat` names its tracker, and `<Sequence>.txt` takes its directory's name.
    A location written as `Label=path` names the one tracker in it.
    """
    files: list[_ResultPath] = []
    for index, location in enumerate(locations):
        custom_label, root = _split_label(location)
        if not (found := list(_iter_result_files(dataset, root))):
            raise InputError(
                f"{root} contains no results for the sequences in {dataset.root}. "
                "Expected files named <Sequence>_<Tracker>.mat or <Sequence>.txt."
            )
        files += [file._replace(argument_index=index, custom_label=custom_label) for file in found]
    trackers: dict[tuple[Path, str], TrackerFiles] = {}
    identities: dict[int, tuple[Path, str]] = {}
    for file in _merge_run_directories(files):
        identity = file.directory, file.label
        if file.custom_label and identities.setdefault(file.argument_index, identity) != identity:
            raise InputError(
                f"{locations[file.argument_index]} gives one label to several trackers."
            )
        label = (
            file.custom_label or file.label or file.directory.name.removesuffix("_tracking_result")
        )
        tracker = TrackerFiles(label, file.directory, file.argument_index)
        paths = trackers.setdefault((file.directory, label), tracker).paths
        paths.setdefault(file.target_name, {})[file.path] = file.repetition
    _disambiguate_labels(list(trackers.values()))
    return list(trackers.values())


def _merge_run_directories(files: list[_ResultPath]) -> Iterator[_ResultPath]:
    """Treat pytracking's directories `name_000`, `name_001`... as one tracker's repetitions."""

    def parse_run(file: _ResultPath) -> tuple[tuple[Path, str, str], int] | None:
        match = None if file.label else re.fullmatch(r"(.+)_(\d{3})", file.directory.name)
        return match and ((file.directory.parent, match[1], file.custom_label), int(match[2]))

    runs, numbers = list(map(parse_run, files)), defaultdict[object, set[int]](set)
    for key, number in filter(None, runs):
        numbers[key].add(number)
    for file, run in zip(files, runs, strict=True):
        # Run ids count from 0 or 1, unlike the epochs or input sizes in ep_300 or vit_256.
        group = numbers[run[0]] if run else set()
        if run and len(group) > 1 and min(group) <= 1 and max(group) < 2 * len(group):
            (parent, name, _), number = run
            file = file._replace(
                directory=parent / f"{name}_{min(group):03}", label=name, repetition=number
            )
        yield file


def _parse_path(dataset: Dataset, path: Path) -> _ResultPath | None:
    directory, stem, repetition = path.parent, path.stem, 0
    if match := re.fullmatch(rf"{re.escape(directory.name)}_(\d{{3}})\.txt", path.name):
        directory, stem, repetition = directory.parent, directory.name, int(match[1])  # GOT-10k's.
    elif match := re.fullmatch(r"repetition_(\d{3,})", directory.name):
        directory, repetition = directory.parent, int(match[1])
    if not (parts := _split_stem(dataset, stem)):
        return None
    return _ResultPath(path, parts[0], directory, parts[1], repetition)


def _split_label(location: str | Path) -> tuple[str, Path]:
    label, _, path = str(location).partition("=")
    if Path(location).exists():
        return "", Path(location)
    if path and Path(path).expanduser().exists():
        return label, Path(path).expanduser()
    raise InputError(f"There are no results at {location}.")


def _iter_result_files(dataset: Dataset, root: Path) -> Iterator[_ResultPath]:
    root = root.resolve() if root.is_dir() else root.parent.resolve() / root.name
    paths = _iter_files(root, _MAX_DEPTH) if root.is_dir() else [root]
    files = [f for p in paths if p.suffix.lower() in _SUFFIXES and (f := _parse_path(dataset, p))]
    unlabeled = {(file.path.parent, file.target_name) for file in files if not file.label}
    names = set(dataset.names)
    for file in files:
        # The Python toolkits write timings and confidences beside the boxes.
        has_boxes = (file.path.parent, file.target_name) in unlabeled
        is_sidecar = file.label == "time" or (file.label and has_boxes)
        if file.target_name in names and not (is_sidecar and file.path.suffix.lower() != ".mat"):
            yield file


def _iter_files(directory: Path, depth: int) -> Iterator[Path]:
    for path in list_entries(directory):
        if not path.is_dir():
            yield path
        elif depth:
            yield from _iter_files(path, depth - 1)


def _split_stem(dataset: Dataset, stem: str) -> tuple[str, str] | None:
    """Split `Jogging_1_LADCF_HC` into target and label, trying the longest target name first."""
    words, benchmark = stem.split("_"), dataset.benchmark
    prefix = benchmark.get_toolkit_name("pytracking", "")
    for count in range(len(words), 0, -1):
        alias = "_".join(words[:count])
        name = dataset.find_name(alias) or dataset.find_name(alias.removeprefix(prefix))
        if name := name or benchmark.get_canonical_name(alias):
            return name, "_".join(words[count:])
    return None


def _disambiguate_labels(trackers: list[TrackerFiles]) -> None:
    """Append directory names to labels that occur more than once."""
    labels, depth = [tracker.label for tracker in trackers], 0
    while len(counts := Counter(tracker.label for tracker in trackers)) < len(trackers):
        depth += 1
        for tracker, label in zip(trackers, labels, strict=True):
            if counts[tracker.label] > 1:
                tracker.label = f"{label} ({Path(*tracker.directory.parts[-depth:]).as_posix()})"
