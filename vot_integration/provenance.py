"""The metadata of a tracker's runs: its settings, its code and its input data.

The server sends the metadata as a TraX property, which the toolkit stores as `<run>_tgmcf.value`.
"""

import functools
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tgmcf.errors import InputError
from tgmcf.evaluation.fingerprints import ImageFingerprint
from tgmcf.evaluation.layouts import LIST_FILE
from tgmcf.evaluation.provenance import (
    CODE_KEYS,
    RunMetadata,
    decode_record,
    find_data_difference,
    find_difference,
)
from tgmcf.io.images import list_images
from vot_integration.datasets.layout import compute_ground_truth_digest, is_sequence_directory

if TYPE_CHECKING:  # The server must not load the toolkit.
    from vot_integration.datasets.sequences import Sequence

METADATA_PROPERTY = "tgmcf"


@functools.cache
def compute_data_digests(image_directory: Path) -> RunMetadata:
    """Return the digests of the listed sequence that has these images; empty if there is none."""
    for directory in filter(is_sequence_directory, (image_directory, image_directory.parent)):
        if (directory.parent / LIST_FILE).is_file():  # Excludes sequences in the toolkit's cache.
            with suppress(InputError, OSError):
                digests = ImageFingerprint(list_images(image_directory)).to_record()
                return digests | {"input": compute_ground_truth_digest(directory)}
    return {}


def read_records(directory: Path) -> dict[Path, RunMetadata]:
    """Return the metadata of all runs below `directory`, by metadata file."""
    records = {}
    for path in sorted(directory.rglob(f"[!.]*[0-9][0-9][0-9]_{METADATA_PROPERTY}.value")):
        try:
            records[path] = decode_record(path.read_text("utf-8-sig").strip().splitlines()[0])
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path} is corrupt: expected the run's metadata as JSON.") from error
    return records


def find_conflict(directory: Path, record: RunMetadata, compare_code: bool) -> str:
    """Describe how the results below `directory` differ from `record`; "" if they do not."""
    keys = tuple(key for key in CODE_KEYS if compare_code and key != "version")
    stored_records = read_records(directory).values()
    return next(filter(None, (find_difference(each, record, keys) for each in stored_records)), "")


def validate_data(records: dict[Path, RunMetadata], sequences: Iterable[Sequence]) -> None:
    """Raise `InputError` if the images or annotations of a sequence changed after a run on it."""
    sequences_by_name = {sequence.name: sequence for sequence in sequences}
    for path, record in records.items():
        if "input" in record and (sequence := sequences_by_name.get(path.parent.name)):
            images = sequence.image_fingerprint if sequence.images else None
            if difference := find_data_difference(record, sequence.ground_truth_digest, images):
                raise InputError(
                    f"Stale result for sequence {sequence.name!r}: {difference}. Delete "
                    f"{path.parent}, and evaluate again."
                )


def validate_consistency(records: dict[Path, RunMetadata], mixed_code: bool = False) -> None:
    """Raise `InputError` if the runs differ in settings or, unless `mixed_code`, in code."""
    first_path = next(iter(records), None)
    for path, record in records.items():
        first_record = records[first_path or path]
        settings_difference = find_difference(first_record, record, keys=())
        code_difference = "" if mixed_code else find_difference(first_record, record)
        if difference := settings_difference or code_difference:
            raise InputError(
                f"Its runs have different {'settings' if settings_difference else 'code'}: "
                f"{difference}, in {first_path} and {path}. Delete one set of runs and evaluate "
                f"again{'' if settings_difference else ', or pass --mixed-code'}."
            )


def has_mixed_code(records: dict[Path, RunMetadata]) -> bool:
    return any(find_difference(next(iter(records.values())), each) for each in records.values())
