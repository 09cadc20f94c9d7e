"""Errors that are caused by the input or the installation."""

import importlib.util
import re
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A frame, box, setting or file cannot be used. The message names the value and the cause."""


class MissingLibraryError(ImportError):
    """The system lacks a library that OpenCV needs. The message says how to get it."""


@contextmanager
def explain_missing_libraries() -> Iterator[None]:
    """Replace OpenCV's ImportError on a headless system by one that names the packages."""
    try:
        yield
    except ImportError as error:
        if not (library := re.match(r"(lib(GL|g[a-z]+-2|xcb|X)\S*): cannot open", str(error))):
            raise
        raise MissingLibraryError(
            f"OpenCV needs {library[1]}. On Debian or Ubuntu: apt-get install libgl1 libglib2.0-0"
        ) from None


def require_extra(extra: str, module: str) -> None:
    """Raise `InputError` with the install command of `extra` if `module` is not installed."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"This needs the '{extra}' extra ({module} is not installed). "
            f'In the tgmcf checkout, run: pip install ".[{extra}]"'
        )
