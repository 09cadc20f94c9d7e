"""Validates output paths, and gives outputs a `.partial` name until they are complete."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from tgmcf.cli.common import error_console
from tgmcf.errors import InputError
from tgmcf.io.files import validate_output_path

# Every dataset that `track` writes has one of these files, and only such top-level entries.
_DATASET_MARKERS = {"data.yaml", "annotations.json", "labels.csv"}
_DATASET_ENTRY = re.compile(r"img|vot|images|labels|groundtruth_rect(\.\d+)?\.txt|labels\.cache")


def validate_output_file(
    path: Path, suffixes: Sequence[str], inputs: Iterable[Path], force: bool
) -> None:
    """Raise `InputError`, before any work, for a file that cannot or must not be written."""
    if path.is_dir():
        example = path / f"out{suffixes[0]}"
        raise InputError(f"{path} is a directory. Name a file, such as {example}.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is the input. Choose another name for the output.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: the name must end in {' or '.join(suffixes)}.")
    validate_output_path(path, force)


def validate_output_directory(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Raise `InputError` unless `path` is new, empty, or a dataset that may be replaced."""
    if any(each.resolve().is_relative_to(path.resolve()) for each in [*inputs, Path.cwd()]):
        raise InputError(
            f"{path} is or contains an input, the video or the working directory. Name a new "
            "directory for the dataset."
        )
    if path.is_symlink() or path.is_file():
        raise InputError(f"{path} is a file or a link. Name a new directory for the dataset.")
    names = {entry.name for entry in path.iterdir()} - {".DS_Store"} if path.exists() else set()
    if not names:
        return
    if names.isdisjoint(_DATASET_MARKERS) or not all(
        map(_DATASET_ENTRY.fullmatch, names - _DATASET_MARKERS)
    ):
        raise InputError(f"{path} contains other files than a dataset. Name a new directory.")
    validate_output_path(path, force)


def find_unused_path(path: Path) -> Path:
    """Return `path`, or if that exists the first unused one of `name-2.ext`, `name-3.ext`..."""
    candidates = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


@contextmanager
def create_partial_output(path: Path, force: bool, is_directory: bool = False) -> Iterator[Path]:
    """Yield `name.partial.ext` to write, and rename it to `path` on success.

    Unlike `atomic_path`, this keeps the output after an error: the earlier frames are valid.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_directory:
        partial_path = find_unused_path(path.with_name(f"{path.name}-partial"))
        partial_path.mkdir()
    else:
        partial_path = find_unused_path(path.with_stem(f"{path.stem}.partial"))
        partial_path.touch(exist_ok=False)
    try:
        yield partial_path
        # The path may have been created during a long run.
        if is_directory:
            validate_output_directory(path, (), force)
            _replace_directory(partial_path, path)
        else:
            validate_output_path(path, force)
            partial_path.replace(path)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno and error.filename is None:
            error.filename = str(partial_path)
        if is_directory and partial_path.is_dir() and not any(partial_path.iterdir()):
            partial_path.rmdir()
        elif partial_path.is_file() and not _is_readable(partial_path):
            partial_path.unlink()
        elif partial_path.exists():
            error_console.print(f"Stopped early. The frames so far are in {partial_path}")
        raise


def _replace_directory(source: Path, destination: Path) -> None:
    if not destination.exists():
        source.rename(destination)
        return
    previous = find_unused_path(destination.with_name(f"{destination.name}-replaced"))
    destination.rename(previous)
    source.rename(destination)
    shutil.rmtree(previous)


def _is_readable(path: Path) -> bool:
    """Return whether a partial file has any content: for a video, at least one whole frame."""
    from tgmcf.io.sources import open_source
    from tgmcf.io.writer import VIDEO_FORMATS

    if path.suffix.lower() in VIDEO_FORMATS:
        try:
            open_source(path).close()
        except InputError:
            return False
    return path.stat().st_size > 0
