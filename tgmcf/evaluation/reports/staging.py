"""Fill an output directory without modifying files that a user added or edited."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tgmcf.errors import InputError

_MANIFEST = ".tgmcf-report.json"


@contextmanager
def stage_report_directory(
    output_directory: Path, force: bool = False, kind: str = ""
) -> Iterator[Path]:
    """Yield an empty directory whose files move to `output_directory` if the block succeeds.

    They replace the files of a previous report of the same `kind`. Any other existing file, or one
    that was edited since, is replaced only with `force`.
    """
    # Every report has a page, so most conflicts are detected before the work is done.
    previous_names = _list_unmodified_files(output_directory, kind)
    _validate_replaceable(output_directory, ["index.html"], previous_names, force)
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output_directory, prefix=".partial-") as temporary:
        staging = Path(temporary)
        yield staging

        files = sorted(path for path in staging.rglob("*") if path.is_file())
        new_digests = {f.relative_to(staging).as_posix(): _compute_digest(f) for f in files}
        previous_names = _list_unmodified_files(output_directory, kind)
        _validate_replaceable(output_directory, new_digests, previous_names, force)
        for name in previous_names - new_digests.keys():
            (output_directory / name).unlink()
        manifest = {"format": 1, "kind": kind, "files": new_digests}
        (staging / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
        for name in [*new_digests, _MANIFEST]:
            (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(output_directory / name)


def _validate_replaceable(
    output_directory: Path, names: Iterable[str], replaceable: set[str], force: bool
) -> None:
    for name in names:
        if not force and name not in replaceable and (output_directory / name).exists():
            raise InputError(
                f"{output_directory / name} exists, and is not an unmodified file of this report. "
                "Choose another directory, or replace it with --force."
            )


def _compute_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _list_unmodified_files(output_directory: Path, kind: str) -> set[str]:
    """Return the files of a previous report whose digests are unchanged."""
    try:
        manifest = json.loads((output_directory / _MANIFEST).read_text(encoding="utf-8"))
        digests = manifest["files"] if manifest["kind"] == kind else {}
    except OSError, ValueError, KeyError:
        return set()
    return {
        name
        for name, digest in digests.items()
        if (output_directory / name).resolve().is_relative_to(output_directory.resolve())
        and (output_directory / name).is_file()
        and _compute_digest(output_directory / name) == digest
    }
