"""The metadata that is stored with every result: its tracker, settings, code and input data."""

import hashlib
import json
import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tgmcf.adapters.construction import get_parameters
from tgmcf.adapters.file_tracing import IGNORED_SUFFIXES
from tgmcf.evaluation.fingerprints import ImageFingerprint, compute_code_digest, compute_digest
from tgmcf.evaluation.migration import FORMAT_VERSION, migrate_record
from tgmcf.models import CHECKSUMS
from tgmcf.version import __version__

if TYPE_CHECKING:  # It loads the tracking code, which a report does not need.
    from tgmcf.adapters.specification import TrackerSpec

type RunMetadata = dict[str, Any]
CODE_KEYS = ("version", "source", "code", "model", "api", "files")
"""The keys that identify a tracker's code and weights. A result need not have all of them."""
PER_RESULT_KEYS = ("input", "images", "stamps", "start_rule", "machine")
_UNSET = "unset"
# A tracker writes to these, so their contents must not make its own results stale.
_OUTPUT_SETTING = re.compile(
    r"(^|_)(log|out|output|result|debug|cache|te?mp)s?(_|$|dir|file)", re.I
)
_MAX_DIRECTORY_FILES = 1000  # A larger directory is a dataset, not a checkpoint.


def compute_tracker_digest(spec: TrackerSpec) -> str:
    """Return a digest of a tracker's source code."""
    module = "tgmcf" if spec.is_preset else spec.name.rpartition(":")[0].removesuffix(".py")
    return compute_code_digest(module, spec.directory)


def find_named_files(spec: TrackerSpec) -> set[Path]:
    """Return the files that a tracker's arguments name, including defaults and directories."""
    if spec.is_preset:
        return set()
    parameters = {} if spec.is_opencv else get_parameters(spec.load_factory())
    arguments = {name: parameter.default for name, parameter in parameters.items()}
    arguments |= spec.settings
    pending = [value for key, value in arguments.items() if not _OUTPUT_SETTING.search(key)]
    directory, files = Path(spec.directory).resolve(), set[Path]()
    for value in pending:
        if isinstance(value, list | tuple | dict):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str | Path):
            with suppress(OSError, ValueError, RuntimeError):  # Most strings are not paths.
                path = (directory / Path(value).expanduser()).resolve(strict=True)
                files |= _list_files(path, directory)
    return files


def _list_files(path: Path, working_directory: Path) -> set[Path]:
    if path.is_file():
        return {path}
    if working_directory.is_relative_to(path):  # Such as "" or ".", which contain the results.
        return set()
    entries = list(islice(path.rglob("[!.]*"), _MAX_DIRECTORY_FILES + 1))
    files = {entry for entry in entries if entry.is_file() and entry.suffix not in IGNORED_SUFFIXES}
    return files if len(entries) <= _MAX_DIRECTORY_FILES else set()


def compute_file_digests(paths: Iterable[Path], directory: str) -> dict[str, str]:
    """Return each file's digest by its path below `directory`, or else by its name."""
    root, digests = Path(directory).resolve(), dict[str, str]()
    for path in sorted(filter(Path.is_file, paths)):
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha1").hexdigest()[:16]
        digests[name] = digests.get(name, "") + digest
    return digests


def build_metadata(spec: TrackerSpec, load: bool = True) -> RunMetadata:
    """Return everything that determines a tracker's boxes, as it reads back from JSON.

    Args:
        load: Construct a custom tracker unless this process already has, to record its interface
            and the files that it loads.
    """
    from tgmcf.adapters.reuse import load_tracker

    record = {"format": FORMAT_VERSION, "version": __version__, "tracker": spec.name}
    if spec.settings.get("matcher") and spec.is_preset:
        record["model"] = CHECKSUMS
    if not spec.is_preset:
        paths = find_named_files(spec)  # It imports the module, which may extend `sys.path`.
        if load and not spec.is_opencv:
            if spec.get_loaded_files() is None:
                load_tracker(spec, for_run=False)
            paths |= spec.get_loaded_files() or set()
            record["api"] = spec.get_resolved_api()
        record["files"] = compute_file_digests(paths, spec.directory)
    record["code"] = compute_tracker_digest(spec)
    return json.loads(json.dumps(record | {"settings": spec.settings}, default=repr))


def get_machine_id() -> str:
    """Return an anonymous identifier of this machine, since speeds depend on it."""
    return compute_digest((platform.node(), platform.machine(), os.cpu_count()))


def decode_record(text: str) -> RunMetadata:
    """Parse metadata of any format. Raises `ValueError`, `KeyError` or `TypeError` if corrupt."""
    return migrate_record(dict(json.loads(text)))


def get_origin_sort_key(record: RunMetadata | None) -> tuple[bool, bool]:
    """Sort custom trackers first, then presets, then results that other programs wrote."""
    return not record, ":" not in (record or {}).get("tracker", "")


def find_data_difference(
    record: RunMetadata, input_digest: str, images: ImageFingerprint | None
) -> str:
    """Describe how a sequence differs from the one that a result recorded; "" if it does not."""
    if (recorded := record.get("input", input_digest)) != input_digest:
        return f"the ground-truth digest is {input_digest}, but the result recorded {recorded}"
    if images and not images.matches(record):
        digest = images.to_record()["images"]
        return f"the image digest is {digest}, but the result recorded {record['images']}"
    return ""


def find_difference(
    record: RunMetadata, other: RunMetadata, keys: tuple[str, ...] = CODE_KEYS
) -> str:
    """Describe the first difference in tracker name, settings or `keys`; "" if there is none.

    >>> find_difference({"settings": {"siamese.size_rate": 0.6}}, {"settings": {}})
    'siamese.size_rate 0.6, not unset'
    """
    settings, other_settings = record["settings"], other["settings"]
    pairs = [
        (key, record[key], other[key])
        for key in ("tracker", *keys)
        if key in record and key in other and key != "files"
    ]
    # Settings come before digests, which a changed setting may also alter.
    pairs[1:1] = [
        (key, settings.get(key, _UNSET), other_settings.get(key, _UNSET))
        for key in settings | other_settings
    ]
    if "files" in keys and "files" in record and "files" in other:
        files, other_files = record["files"], other["files"]
        pairs += [
            (f"{name} at digest", files.get(name, _UNSET), other_files.get(name, _UNSET))
            for name in files | other_files
        ]
    return next((f"{key} {one}, not {two}" for key, one, two in pairs if one != two), "")
