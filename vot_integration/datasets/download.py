"""Download a dataset with the toolkit, and add only complete sequences to the workspace."""

import shutil
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

from vot import ToolkitException
from vot.dataset import download_dataset

from tgmcf.errors import InputError
from tgmcf.evaluation.layouts import LIST_FILE, find_sequence_directories
from vot_integration.datasets.copying import (
    DOWNLOAD_PROPERTY,
    Log,
    append_to_list,
    copy_sequences,
    is_sequence_copied,
    read_source,
)
from vot_integration.datasets.layout import PROPERTIES_FILE, is_sequence_directory
from vot_integration.datasets.sequences import read_sequence, read_sequence_names

_STAGING_DIRECTORY = ".download"
_OTB_DATASETS = ("otb50", "otb100")


def populate_dataset(dataset: Path, url: str | None, log: Log) -> None:
    """List the sequences that are already in `dataset` or, if there are none, download `url`."""
    directories = find_sequence_directories(dataset, is_sequence_directory)
    if url and (not directories or (dataset / _STAGING_DIRECTORY).is_dir()):
        _download_sequences(url, dataset, log)
    elif any(DOWNLOAD_PROPERTY in read_sequence(each).properties for each in directories):
        raise InputError(
            f"{dataset} has no {LIST_FILE}, which indicates an incomplete download. Remove it to "
            "download again, or pass it as --sequences to use its contents."
        )
    else:
        copy_sequences(read_source(dataset, (), log), dataset, log)


def _download_sequences(url: str, dataset: Path, log: Log) -> None:
    """Download into a hidden staging directory, from which a later call resumes."""
    if url in _OTB_DATASETS:
        raise InputError(
            f"The toolkit cannot download {url}. Pass sequences in VOT's layout with --sequences, "
            "or use `tgmcf otb`."
        )
    staging = dataset / _STAGING_DIRECTORY
    staging.mkdir(parents=True, exist_ok=True)
    (staging / LIST_FILE).unlink(missing_ok=True)
    # A description lists one archive per sequence and channel; any other URL is a single archive.
    is_description = urlsplit(url).path.endswith(".json")
    _unmark_incomplete_sequences(staging)
    log(f"Downloading {url} to {dataset}.")
    try:
        download_dataset(url, str(staging))
        errors = _unmark_incomplete_sequences(staging)
        if errors or (is_description and not read_sequence_names(staging)):
            raise InputError("; ".join(errors) or "an archive was not received")
        sequences = read_source(staging, read_sequence_names(staging), log)
    except (ToolkitException, zipfile.BadZipFile, ValueError, KeyError, OSError) as error:
        raise InputError(
            f"The download of {url} is incomplete: {str(error).rstrip('. ')}. "
            "Run this command again to resume, or pass a local copy with --sequences."
        ) from error
    if is_description:  # The toolkit wrote its own layout, so no copy is needed.
        names = read_sequence_names(staging)
        for sequence in sequences:
            if not is_sequence_copied(sequence, dataset):
                sequence.directory.rename(dataset / sequence.name)
        append_to_list(dataset, names)
    else:
        copy_sequences(sequences, dataset, log)
    shutil.rmtree(staging)


def _unmark_incomplete_sequences(staging: Path) -> list[str]:
    """Return the errors. The toolkit marks a sequence as downloaded even if its images failed."""
    errors = []
    for marker in sorted(staging.glob(f"*/{PROPERTIES_FILE}")):
        try:
            message = read_sequence(marker.parent).find_image_error()
        except InputError as error:
            message = str(error)
        if message:
            marker.unlink()
            errors.append(message)
    return errors
