"""Read a directory of VOT sequences, with or without their images."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vot.region import Region, Special

from tgmcf.errors import InputError
from tgmcf.evaluation.fingerprints import ImageFingerprint
from tgmcf.evaluation.layouts import LIST_FILE, VOT_GROUND_TRUTH_FILE, find_sequence_directories
from tgmcf.io.images import is_hidden_file, list_images, read_image
from tgmcf.io.numbering import validate_no_gap, validate_single_series
from tgmcf.io.textfiles import read_flags, read_rows, read_text
from vot_integration.datasets.layout import (
    CHANNELS,
    PROPERTIES_FILE,
    compute_ground_truth_digest,
    find_ground_truth_files,
    is_sequence_directory,
)
from vot_integration.trajectories import UNKNOWN, get_code, read_regions


@dataclass(frozen=True)
class Sequence:
    """One annotated video.

    Attributes:
        name: The name of its directory in the dataset.
        directory: The location of its annotation files.
        objects: One region per frame, by object id. Ids that start with `_` are not targets.
        tags: One flag per frame, by tag name.
        channels: The image files by channel name; empty lists if there are only annotations.
        properties: The entries of its `sequence` file.
    """

    name: str
    directory: Path
    objects: dict[str, list[Region]]
    tags: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    channels: dict[str, list[Path]] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)

    @property
    def frame_count(self) -> int:
        return len(next(iter(self.objects.values())))

    @property
    def target_ids(self) -> list[str]:
        return [object_id for object_id in self.objects if not object_id.startswith("_")]

    @property
    def ground_truth(self) -> list[Region]:
        """The regions of the first target, which is the only one in a single-object sequence."""
        return self.objects[self.target_ids[0]]

    @property
    def primary_channel(self) -> str:
        """The channel that a single-channel tracker receives."""
        return next((name for name in CHANNELS if name in self.channels), CHANNELS[0])

    @property
    def images(self) -> list[Path]:
        return self.channels.get(self.primary_channel, [])

    @cached_property
    def is_ground_truth_withheld(self) -> bool:
        """True if only the initial regions are annotated, as in a challenge's test set."""
        return self.frame_count > 1 and all(
            _count_annotated_frames(self.objects[object_id]) <= 1 for object_id in self.target_ids
        )

    @cached_property
    def size(self) -> tuple[int, int] | None:
        """The frames' width and height; None without images or the corresponding properties."""
        width, height = (self.properties.get(key, "") for key in ("width", "height"))
        if width.isdecimal() and height.isdecimal():
            return int(width), int(height)
        if not self.images:
            return None
        rows, columns = read_image(self.images[0]).shape[:2]
        return columns, rows

    @cached_property
    def values(self) -> dict[str, list[float]]:
        """One number per frame from each `.value` file, such as the multistart anchors."""
        paths = sorted(self.directory.glob("[!.]*.value"))
        return {path.stem: _read_values(path, self.frame_count) for path in paths}

    @cached_property
    def image_fingerprint(self) -> ImageFingerprint:
        return ImageFingerprint(self.images)

    @cached_property
    def ground_truth_digest(self) -> str:
        return compute_ground_truth_digest(self.directory)

    def find_image_error(self) -> str:
        """Describe the first mismatch between images and annotations; "" if there is none."""
        for channel, images in self.channels.items():
            if len(images) != self.frame_count:
                kind = "images" if channel == CHANNELS[0] else f"{channel} images"
                return (
                    f"{self.name} has {len(images)} {kind} for {self.frame_count} annotated frames"
                )
            try:
                validate_single_series(images)
                validate_no_gap(images)
            except InputError as error:
                return str(error).rstrip(".")
        return ""


def read_sequence_names(dataset: Path) -> list[str]:
    """Return the names in a dataset's `list.txt`; empty if the file does not exist."""
    path = dataset / LIST_FILE
    lines = read_text(path).splitlines() if path.is_file() else []
    return list(dict.fromkeys(filter(None, map(str.strip, lines))))


def find_sequences(source: Path) -> list[Path]:
    """Return the sequence directories of a dataset, a workspace or a single sequence."""
    if not source.is_dir():
        raise InputError(f"The directory {source} does not exist.")
    root = source / "sequences" if (source / "sequences").is_dir() else source
    directories = find_sequence_directories(root.resolve(), is_sequence_directory)
    if not directories:
        raise InputError(
            f"{source} contains no sequence in VOT's layout: no directory in it has a "
            f"{VOT_GROUND_TRUTH_FILE} or a groundtruth_ID.txt."
        )
    if len({directory.name for directory in directories}) < len(directories):
        raise InputError(
            f"{source} contains several sequences with the same name. Pass a single dataset."
        )
    return directories


def select_directories(directories: list[Path], names: Collection[str]) -> list[Path]:
    """Return the directories with the given names, or all if `names` is empty."""
    available = [directory.name for directory in directories]
    if unknown := [name for name in names if name not in available]:
        raise InputError(f"Unknown sequence {', '.join(unknown)}. Found: {', '.join(available)}.")
    return [directory for directory in directories if not names or directory.name in names]


def read_dataset(dataset: Path, names: Collection[str] = ()) -> list[Sequence]:
    """Read the sequences in `list.txt` or, without that file, all that are found."""
    listed = [dataset / name for name in read_sequence_names(dataset)]
    return list(map(read_sequence, select_directories(listed or find_sequences(dataset), names)))


def read_sequence(path: Path) -> Sequence:
    """Read the annotations of the sequence in `path`, and list its images."""
    directory = next(iter(find_sequence_directories(path, is_sequence_directory, 1)), None)
    if directory is None:
        raise InputError(
            f"The sequence {path.name} is missing: {path / VOT_GROUND_TRUTH_FILE} does not exist."
        )
    properties = _read_properties(directory / PROPERTIES_FILE)
    channels = _find_channels(directory, properties)
    length = properties.get("length", "")
    image_count = int(length) if length.isdecimal() else max(map(len, channels.values()))
    objects = _read_objects(directory, image_count)
    tags = {
        file.stem: read_flags(file, len(next(iter(objects.values()))))
        for file in sorted(directory.iterdir())
        if file.suffix in (".tag", ".label") and not is_hidden_file(file)
    }
    sequence = Sequence(path.name, directory, objects, tags, channels, properties)
    if not sequence.target_ids:
        raise InputError(f"{directory} has no target: every object id starts with '_'.")
    return sequence


def convert_toolkit_sequence(source: Any, directory: Path) -> Sequence:
    """Return a sequence that the toolkit loaded or generated from `directory`."""
    indices = range(len(source))
    return Sequence(
        source.name,
        directory,
        {object_id: source.object(object_id) for object_id in source.objects()},
        {tag: np.array([tag in source.tags(i) for i in indices]) for tag in source.tags()},
        {
            name: [Path(source.channel(name).filename(i)) for i in indices]
            for name in source.channels()
        },
        {"fps": str(source.metadata("fps"))},
    )


def validate_images(sequences: list[Sequence]) -> bool:
    """Return True if all images are present, and False if there are only annotations.

    Raises:
        InputError: Some images are present, but not all.
    """
    if not any(
        images or (sequence.directory / channel).is_dir()
        for sequence in sequences
        for channel, images in sequence.channels.items()
    ):
        return False
    if errors := [error for sequence in sequences if (error := sequence.find_image_error())]:
        raise InputError(
            f"Incomplete sequences in {sequences[0].directory.parent}: {'; '.join(errors)}."
        )
    return True


def _read_objects(directory: Path, image_count: int) -> dict[str, list[Region]]:
    """Read all annotation files, and pad those that end after the initial region."""
    paths = find_ground_truth_files(directory)
    objects = {object_id: read_regions(path) for object_id, path in paths.items()}
    is_complete = {key: _count_annotated_frames(regions) > 1 for key, regions in objects.items()}
    frame_count = max(map(len, objects.values()))
    if not any(is_complete.values()):
        frame_count = max(frame_count, image_count)
    for object_id, regions in objects.items():
        if not regions:
            raise InputError(f"{paths[object_id]} contains no regions.")
        if is_complete[object_id] and len(regions) < frame_count:
            raise InputError(
                f"{paths[object_id]}: expected {frame_count} rows as for the other objects, "
                f"found {len(regions)}."
            )
        regions += [Special(UNKNOWN)] * (frame_count - len(regions))
    return objects


def _count_annotated_frames(regions: list[Region]) -> int:
    return sum(get_code(region) != UNKNOWN for region in regions)


def _find_channels(directory: Path, properties: dict[str, str]) -> dict[str, list[Path]]:
    """Use the declared channels, else those with a subdirectory, else color in `directory`."""
    patterns = (
        {name: properties[key] for name in CHANNELS if (key := f"channels.{name}") in properties}
        or {name: name for name in CHANNELS if (directory / name).is_dir()}
        or {CHANNELS[0]: ""}
    )
    channels = {}
    for name, text in patterns.items():
        pattern = Path(text.replace("\\", "/"))
        try:
            channels[name] = list_images(
                directory / (pattern.parent if pattern.suffix else pattern)
            )
        except InputError:
            channels[name] = []
    return channels


def _read_properties(path: Path) -> dict[str, str]:
    lines = read_text(path).splitlines() if path.is_file() else []
    pairs = (line.split("=", 1) for line in lines if "=" in line)
    return {key.strip(): value.strip() for key, value in pairs}


def _read_values(path: Path, frame_count: int) -> list[float]:
    """As in the toolkit, trailing zeros may be omitted."""
    rows = read_rows(path)
    for row in rows:
        if len(row.fields) != 1 or row.text[0] in "mM":
            raise InputError(f"{row.location}: expected one number, found {row.text[:80]!r}.")
    # In a short file, a line without a number may or may not represent a frame.
    is_ambiguous = len(rows) < min(frame_count, len(read_text(path).rstrip().splitlines()))
    if is_ambiguous or len(rows) > frame_count:
        raise InputError(
            f"{path}: expected one number for each of {frame_count} frames, found {len(rows)}."
        )
    return [float(row.text) for row in rows] + [0.0] * (frame_count - len(rows))
