"""Record which data files a custom tracker loads, such as its weights."""

import functools
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_LIBRARY_DIRECTORIES = {"site-packages", "dist-packages"}
IGNORED_SUFFIXES = {".py", ".pyc", ".nbi", ".nbc", ".log", ".lock"}
_IGNORED_ROOTS = ("/dev/", "/etc/", "/proc/", "/sys/", sysconfig.get_path("stdlib"))
_MAX_PATH_LENGTH = 4096
_TOOL_ID = 4  # Python reserves 0, 1, 2 and 5 for debuggers, coverage tools and profilers.
_open_callbacks: list[Callable[[Any, int], None]] = []


def is_installed(path: Path) -> bool:
    """Return whether `path` belongs to an installed library."""
    return not _LIBRARY_DIRECTORIES.isdisjoint(path.parts)


@contextmanager
def record_loaded_files(package: str, paths: set[Path]) -> Iterator[None]:
    """Add to `paths` the data files that the block reads and does not write.

    An audit hook reports the files that Python opens. Native loaders such as `cv2.dnn.readNet`
    bypass it, so a path also counts if custom code passes it as the first argument of a call.

    Args:
        package: The tracker's top-level package, which is custom code even if it is installed.
    """
    read_paths, written_paths = set[str](), set[str]()
    caller = sys._getframe(2)  # Beyond the frame of `contextmanager`.

    def is_library(filename: str, module_name: str) -> bool:
        is_foreign = is_installed(Path(filename)) or filename.startswith(("<", *_IGNORED_ROOTS))
        top_level = module_name.partition(".")[0]
        return top_level != package and (is_foreign or top_level == "tgmcf")

    def on_open(path: Any, flags: int) -> None:
        frame: Any = sys._getframe()
        while frame is not caller:
            if frame is None:
                return  # Another thread.
            code, module_name = frame.f_code, frame.f_globals.get("__name__", "")
            if code.co_name == "<module>" and is_library(code.co_filename, module_name):
                return  # A library reads its own caches and configuration on import.
            frame = frame.f_back
        is_written = flags & (os.O_WRONLY | os.O_RDWR)
        (written_paths if is_written else read_paths).add(os.fsdecode(path))

    def on_call(code: Any, offset: int, function: Any, argument: Any) -> Any:
        if is_library(code.co_filename, sys._getframe(1).f_globals.get("__name__", "")):
            return sys.monitoring.DISABLE
        if issubclass(type(argument), str | Path) and len(str(argument)) < _MAX_PATH_LENGTH:
            read_paths.add(str(argument))
        return None

    _install_audit_hook()
    monitoring = sys.monitoring
    monitoring.use_tool_id(_TOOL_ID, "tgmcf")
    monitoring.register_callback(_TOOL_ID, monitoring.events.CALL, on_call)
    monitoring.set_events(_TOOL_ID, monitoring.events.CALL)
    _open_callbacks.append(on_open)
    try:
        yield
    finally:
        _open_callbacks.pop()
        monitoring.free_tool_id(_TOOL_ID)
    outputs = {Path(text).resolve() for text in written_paths}
    for path in {Path(text).resolve() for text in filter(os.path.isfile, read_paths)} - outputs:
        is_library_file = is_installed(path) and package not in path.parts
        is_ignored = path.suffix in IGNORED_SUFFIXES or str(path).startswith(_IGNORED_ROOTS)
        if not (is_library_file or is_ignored):
            paths.add(path)


@functools.cache
def _install_audit_hook() -> None:
    """Install the hook once, since Python cannot remove one."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _open_callbacks and not isinstance(arguments[0], int):
            _open_callbacks[-1](arguments[0], arguments[2])

    sys.addaudithook(on_event)
