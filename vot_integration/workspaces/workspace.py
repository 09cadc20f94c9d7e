"""The paths and configuration of a toolkit workspace.

The toolkit's `Workspace.load` starts a download if sequences are missing, and requires images.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vot.stack import resolve_stack

from tgmcf.errors import InputError
from tgmcf.io.images import is_hidden_file
from vot_integration.stacks import DEFAULT_STACK, Stack, read_yaml

CONFIG_FILE = "config.yaml"
STACK_FILE = "stack.yaml"
TRACKERS_FILE = "trackers.ini"


@dataclass(frozen=True)
class Workspace:
    """A workspace directory and its configuration, which is empty before initialization."""

    root: Path
    config: dict[str, Any]

    @classmethod
    def open(cls, root: Path) -> Workspace:
        """Read the configuration in `root`, if it exists."""
        path = root / CONFIG_FILE
        return cls(root, read_yaml(path) if path.is_file() else {})

    @property
    def dataset(self) -> Path:
        return self.root / str(self.config.get("sequences", "sequences"))

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def registry_paths(self) -> list[str]:
        """The files and directories in which the toolkit searches for trackers."""
        entries = self.config.get("registry") or []
        return list(map(str, entries if isinstance(entries, list) else entries.split(",")))

    def load_stack(self) -> Stack:
        """Return the configured stack, or VOT2015's if none is configured."""
        entry = self.config.get("stack", DEFAULT_STACK)
        if isinstance(entry, dict):
            return entry
        path = resolve_stack(str(entry), str(self.root))
        if path is None:
            raise InputError(
                f"{self.root / CONFIG_FILE} names the stack {entry}, which does not exist."
            )
        return read_yaml(Path(path))

    def list_result_directories(self) -> dict[str, Path]:
        """Return each tracker's directory under `results/`, by name."""
        paths = sorted(self.results.glob("*"))
        return {path.name: path for path in paths if path.is_dir() and not is_hidden_file(path)}
