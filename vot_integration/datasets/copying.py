"""Copy sequences into a workspace, in the one layout and syntax that the toolkit always reads."""

import shutil
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from vot import ToolkitException
from vot.dataset import davis
from vot.region import Mask, Region

from tgmcf.errors import InputError
from tgmcf.evaluation.fingerprints import compute_files_digest
from tgmcf.evaluation.layouts import LIST_FILE, VOT_GROUND_TRUTH_FILE, find_sequence_directories
from tgmcf.io.files import atomic_path
from tgmcf.io.textfiles import read_rows
from vot_integration.datasets.layout import (
    DEFAULT_OBJECT_ID,
    PROPERTIES_FILE,
    find_ground_truth_files,
)
from vot_integration.datasets.sequences import (
    Sequence,
    convert_toolkit_sequence,
    find_sequences,
    read_sequence,
    read_sequence_names,
    select_directories,
    validate_images,
)

type Log = Callable[[str], None]
DOWNLOAD_PROPERTY = "uid"
"""The property with which the toolkit marks a sequence as downloaded."""


def read_source(source: Path, names: Collection[str], log: Log) -> list[Sequence]:
    """Read and validate the sequences to copy, from VOT's layout or from that of DAVIS."""
    if davis_roots := find_sequence_directories(source, _is_davis_root, 1):
        directories = list(map(Path, davis.list_sequences(str(davis_roots[0]))))
        sequences = list(map(_read_davis_sequence, select_directories(directories, names)))
    else:
        directories = find_sequences(source)
        found = {directory.name for directory in directories}
        missing = [name for name in read_sequence_names(directories[0].parent) if name not in found]
        if missing and not names and source.resolve() != directories[0]:
            log(f"Listed in {source}, but not found: {', '.join(missing)}.")
        sequences = list(map(read_sequence, select_directories(directories, names)))
    validate_images(sequences)
    return sequences


def copy_sequences(sequences: list[Sequence], dataset: Path, log: Log) -> None:
    """Add sequences to `dataset` and to its list. Existing copies are not modified."""
    new_sequences = [each for each in sequences if not is_sequence_copied(each, dataset)]
    if new_sequences:
        log(f"Copying {len(new_sequences)} sequence(s) to {dataset}.")
    for sequence in new_sequences:
        dataset.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=dataset, prefix=".partial-") as staging:
            _write_sequence(sequence, Path(staging) / "sequence")
            (Path(staging) / "sequence").rename(dataset / sequence.name)
    append_to_list(dataset, [sequence.name for sequence in sequences])


def is_sequence_copied(sequence: Sequence, dataset: Path) -> bool:
    """Return whether `dataset` has the sequence. Raise `InputError` if its copy differs."""
    destination = dataset / sequence.name
    if not destination.exists():
        return False
    if difference := _find_difference(read_sequence(destination), sequence):
        raise InputError(
            f"{destination} exists, and its {difference} differ from those in "
            f"{sequence.directory}. Remove it and its results, or use another workspace."
        )
    return True


def append_to_list(dataset: Path, names: list[str]) -> None:
    listed = read_sequence_names(dataset)
    if added := [name for name in names if name not in listed]:
        with atomic_path(dataset / LIST_FILE) as path:
            # The toolkit reads this file in the locale's encoding.
            path.write_text("".join(f"{name}\n" for name in listed + added))


def _is_davis_root(directory: Path) -> bool:
    return bool(davis.list_sequences(str(directory)))


def _read_davis_sequence(directory: Path) -> Sequence:
    try:
        if (loaded := davis.read_sequence(str(directory))) is None:
            raise InputError("its annotation or image directory does not exist")
        return convert_toolkit_sequence(loaded, directory)
    except (ToolkitException, InputError, OSError) as error:
        raise InputError(f"Cannot read the DAVIS sequence {directory}: {error}") from error


def _find_difference(copy: Sequence, source: Sequence) -> str:
    """Name the data of `source` that `copy` lacks or has changed; "" if there is none."""
    if _format_objects(copy) != _format_objects(source):
        return "annotations"
    if any(
        tag not in copy.tags or (copy.tags[tag] != flags).any()
        for tag, flags in source.tags.items()
    ):
        return "tags"
    if any(copy.values.get(name) != values for name, values in source.values.items()):
        return "values"
    # Earlier releases copied one channel, so the others are compared only if the copy has them.
    pairs = [(source.images, copy.images)] + [
        (source.channels[name], copy.channels[name])
        for name in source.channels.keys() & copy.channels.keys() - {source.primary_channel}
    ]
    for source_images, copied_images in pairs:
        if source_images not in ([], copied_images) and (
            compute_files_digest(source_images) != compute_files_digest(copied_images)
        ):
            return "images"
    return ""


def _format_objects(sequence: Sequence) -> dict[str, list[str]]:
    return {key: list(map(_format_region, regions)) for key, regions in sequence.objects.items()}


def _format_region(region: Region) -> str:
    is_empty_mask = isinstance(region, Mask) and not region.mask.any()
    return "m0,0,0,0,0" if is_empty_mask else str(region)


def _write_sequence(sequence: Sequence, directory: Path) -> None:
    directory.mkdir()
    properties = {
        key: value
        for key, value in sequence.properties.items()
        if not key.startswith("channel") and key not in (DOWNLOAD_PROPERTY, "groundtruth")
    }
    properties["length"] = str(sequence.frame_count)
    if size := sequence.size:
        properties["width"], properties["height"] = map(str, size)
    for channel, images in sequence.channels.items():
        if images:
            # The toolkit accepts only these two suffixes; decoders detect the format by content.
            suffix = "jpg" if images[0].suffix.lower() in (".jpg", ".jpeg") else "png"
            pattern = properties[f"channels.{channel}"] = f"{channel}/%08d.{suffix}"
            (directory / channel).mkdir()
            for number, image in enumerate(images, start=1):
                shutil.copyfile(image, directory / (pattern % number))

    # Text annotations keep their digits, which the toolkit's regions would round to float32.
    annotations = {
        object_id: [row.text for row in read_rows(path)]
        for object_id, path in find_ground_truth_files(sequence.directory).items()
    } or _format_objects(sequence)
    files = {PROPERTIES_FILE: [f"{key}={value}" for key, value in properties.items()]}
    for object_id, rows in annotations.items():
        is_default = list(annotations) == [DEFAULT_OBJECT_ID]
        files[VOT_GROUND_TRUTH_FILE if is_default else f"groundtruth_{object_id}.txt"] = rows
    for tag, flags in sequence.tags.items():
        files[f"{tag}.tag"] = flags.astype(int).astype(str).tolist()
    for name, values in sequence.values.items():
        files[f"{name}.value"] = [str(value).removesuffix(".0") for value in values]
    for name, lines in files.items():
        (directory / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
