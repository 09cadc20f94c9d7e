"""Atomic writes: an error or an interruption never damages an existing file."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tgmcf.errors import InputError


@contextmanager
def atomic_path(path: Path, exist_ok: bool = True) -> Iterator[Path]:
    """Yield a temporary sibling of `path` to write, and rename it to `path` on success.

    The sibling keeps the suffix, from which many writers infer the format. Its name starts with a
    dot, and directory readers must skip such names, since a killed process leaves the file behind.
    Missing parent directories are created. Without `exist_ok`, only one of two concurrent writers
    succeeds, and the other gets `FileExistsError`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield temporary
        if not exist_ok:
            path.touch(exist_ok=False)
        temporary.replace(path)
    except OSError as error:
        # Report the final name, which the user chose.
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def validate_output_path(path: Path, force: bool) -> None:
    """Raise `InputError` if `path` exists and `force` is false."""
    if not force and (path.exists() or path.is_symlink()):
        raise InputError(f"{path} already exists. Choose another name, or replace it with --force.")
