"""Download OTB sequences, so that a directory is either complete or visibly incomplete."""

import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path, PureWindowsPath

import requests

from otb_wrapper.catalogue import CATALOGUE, get_canonical_name, get_set_members
from otb_wrapper.dataset import Dataset, load_targets
from tgmcf.errors import InputError
from tgmcf.evaluation.layouts import list_entries

MAX_ARCHIVE_BYTES = 2 * 2**30
MAX_ARCHIVE_FILES = 100_000
_TIMEOUT_SECONDS = 60


def select_archives(requested: Iterable[str] = ()) -> list[str]:
    """Return the archive names for these targets, directories or sets; by default all 98."""
    entries = []
    for alias in list(requested) or ["OTB-100"]:
        name = get_canonical_name(alias) or get_canonical_name(f"{alias}-1")
        members = [name] if name else get_set_members(alias)
        if not members:
            raise InputError(f"OTB has no sequence or set called {alias!r}.")
        entries += [CATALOGUE[member] for member in members]
    return list(dict.fromkeys(entry.directory_name for entry in entries))


def find_defect(directory: Path) -> str | None:
    """Describe what a sequence directory lacks; None if it has all its frames and ground truth."""
    try:
        dataset = Dataset(directory)
        for entry in CATALOGUE.values():
            if entry.directory_name == directory.name:
                target = dataset[entry.name]
                if target.warning:
                    return f"{directory} has {len(target.truth)} frames, unlike OTB's {entry.name}."
                if empty := next((path for path in target.images if not path.stat().st_size), None):
                    return f"{empty} is empty."
    except InputError as error:
        return str(error)
    return None


def download_sequence(
    root: Path,
    name: str,
    base_url: str,
    force: bool = False,
    on_bytes: Callable[[int, int | None], object] = lambda received, total: None,
) -> None:
    """Fetch `<base_url>/<name>.zip`, validate it, and move it to `root/name`.

    An existing directory gets the files that it lacks; with `force`, its other files are replaced.
    """
    if not force and _has_otb_name_collision(root / name):
        raise InputError(f"{root / name} contains a different sequence of that name. Move it.")
    root.mkdir(parents=True, exist_ok=True)
    url = f"{base_url.rstrip('/')}/{name}.zip"
    with tempfile.TemporaryDirectory(dir=root, prefix=".partial-") as temporary:
        archive, unpacked = Path(temporary, "archive.zip"), Path(temporary, name)
        try:
            _download_file(url, archive, on_bytes)
            _extract_archive(archive, unpacked)
        except (OSError, ValueError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise InputError(f"Cannot fetch {url}: {error}") from error
        if defect := find_defect(unpacked):
            raise InputError(f"{url} is incomplete: {defect.replace(temporary, '')}")
        dataset = Dataset(unpacked)
        first = next(entry.name for entry in CATALOGUE.values() if entry.directory_name == name)
        _move_files(dataset[first].directory or unpacked, root / name, force)
    if defect := find_defect(root / name):
        raise InputError(f"{defect} Files that were there are kept; --force replaces them.")


def _has_otb_name_collision(directory: Path) -> bool:
    try:
        return any(target.warning for target in load_targets(directory))
    except InputError:
        return False


def _download_file(url: str, path: Path, on_bytes: Callable[[int, int | None], object]) -> None:
    with (
        requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response,
        path.open("wb") as file,
    ):
        response.raise_for_status()
        total = int(response.headers.get("content-length", 0))
        for chunk in response.iter_content(2**16):
            _validate_size(max(file.tell() + len(chunk), total))
            file.write(chunk)
            on_bytes(file.tell(), total or None)


def _validate_size(size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_ARCHIVE_BYTES >> 30} GB.")


def _extract_archive(archive: Path, directory: Path) -> None:
    """Extract an archive. `zipfile` makes no links and writes no more than each entry declares."""
    with zipfile.ZipFile(archive) as zip_file:
        members = zip_file.infolist()
        if len(members) > MAX_ARCHIVE_FILES:
            raise InputError(f"it has more than the limit of {MAX_ARCHIVE_FILES} files.")
        _validate_size(sum(member.file_size for member in members))
        for member in members:
            path = PureWindowsPath(member.filename)  # Parses both slashes, and drives.
            if path.anchor or ".." in path.parts:
                raise InputError(f"its entry {member.filename!r} points outside its directory.")
        zip_file.extractall(directory)


def _move_files(source: Path, destination: Path, force: bool) -> None:
    if source.is_dir() and destination.is_dir():
        for entry in list_entries(source):
            _move_files(entry, destination / entry.name, force)
    elif force or not destination.exists() or not destination.stat().st_size:
        source.replace(destination)
