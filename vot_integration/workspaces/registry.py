"""Read all entries of `trackers.ini`, and append ours without modifying the others."""

import configparser
import hashlib
import re
import shlex
import subprocess
import sys
from argparse import ArgumentError
from pathlib import Path

import yaml
from vot import ToolkitException
from vot.tracker import Registry, Tracker

from tgmcf.adapters.specification import TrackerSpec, get_class_label
from tgmcf.errors import InputError
from tgmcf.evaluation.migration import FORMAT_VERSION
from tgmcf.evaluation.provenance import build_metadata
from tgmcf.io.files import atomic_path
from vot_integration import provenance
from vot_integration.server import build_tracker_spec, create_option_parser
from vot_integration.workspaces.workspace import TRACKERS_FILE, Workspace

_SERVER_MODULE = "vot_integration.server"
_REPLY_TIMEOUT_SECONDS = 120
_MAX_ID_LENGTH, _HASH_LENGTH = 80, 6
_VALID_ID = re.compile(rf"[A-Za-z0-9_][A-Za-z0-9_-]{{0,{_MAX_ID_LENGTH - 1}}}")


def load_trackers(workspace: Workspace) -> dict[str, Tracker]:
    """Return the workspace's trackers by id, as the toolkit reads them."""
    paths = [*workspace.registry_paths, TRACKERS_FILE]
    try:
        registry = Registry(paths, root=str(workspace.root.absolute()))
    except (
        *(configparser.Error, yaml.YAMLError, ToolkitException),
        *(UnicodeDecodeError, TypeError, AttributeError),
    ) as error:
        raise InputError(
            f"The toolkit cannot read the trackers of {workspace.root} "
            f"({', '.join(dict.fromkeys(Path(path).name or path for path in paths))}): {error}"
        ) from error
    return {tracker.identifier: tracker for tracker in registry}


def parse_server_command(tracker: Tracker) -> TrackerSpec | None:
    """Return the tracker that an entry runs in our server; None if it runs another program."""
    try:
        arguments = split_command(tracker.describe()["command"])
        server_arguments = arguments[arguments.index(_SERVER_MODULE) + 1 :]
        return build_tracker_spec(create_option_parser().parse_known_args(server_arguments)[0])
    except ValueError, ArgumentError:
        return None


def get_default_id(spec: TrackerSpec) -> str:
    """Return an id that consists of the tracker's name and its changed settings."""
    text = "-".join([get_class_label(spec.name), *spec.list_overrides()]).replace("=", "-")
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)[: _MAX_ID_LENGTH - _HASH_LENGTH - 1]


def select_id(workspace: Workspace, spec: TrackerSpec, requested_id: str | None) -> str:
    """Return the id under which the tracker is registered, or one that is available for it."""
    # Ids that differ only in case share a result directory on Windows and macOS.
    trackers = {name.casefold(): tracker for name, tracker in load_trackers(workspace).items()}
    for candidate in _list_candidate_ids(spec, requested_id, list(trackers.values())):
        directory = workspace.results / candidate
        has_records = bool(provenance.read_records(directory))
        if has_records and provenance.find_conflict(
            directory, build_metadata(spec), compare_code=not spec.is_preset
        ):
            continue
        if tracker := trackers.get(candidate.casefold()):
            if tracker.identifier == candidate and parse_server_command(tracker) == spec:
                return candidate
        elif has_records or not any(map(Path.is_file, directory.rglob("*"))):
            return candidate
    raise InputError(
        f"The id {candidate} belongs to another tracker or to results with other settings or code "
        f"in {workspace.root}. Choose another with --id."
    )


def register_tracker(workspace: Workspace, spec: TrackerSpec, identifier: str) -> None:
    """Append the tracker's entry. In an existing entry, replace an interpreter that is missing."""
    path = (workspace.root / TRACKERS_FILE).resolve()
    # The toolkit reads this file in the locale's encoding.
    old_text = path.read_text(newline="") if path.exists() else ""
    options = ["--format", str(FORMAT_VERSION), "--tracker", spec.name]
    options += ["--folder", spec.directory] if spec.directory else []
    options += ["--api", spec.api] if spec.api != "auto" else []
    options += [argument for change in spec.list_overrides() for argument in ("--set", change)]
    command = _escape_percent(_join_command([sys.executable, "-m", _SERVER_MODULE, *options]))

    if existing := load_trackers(workspace).get(identifier):
        old_command = existing.describe()["command"]
        interpreter = Path(split_command(old_command)[0])
        if not interpreter.is_absolute() or interpreter.exists():
            return
        pattern = rf"{re.escape(_escape_percent(old_command))}(?=\s*$)"
        text = re.sub(pattern, lambda _: command, old_text, flags=re.MULTILINE)
    else:
        is_stock = identifier == spec.name and not spec.list_overrides()
        entry = [
            f"[{identifier}]",
            f"label = {spec.label if is_stock else identifier}",
            "protocol = trax",
            f"command = {command}",
            f"timeout = {_REPLY_TIMEOUT_SECONDS}",
        ]
        text = old_text + ("\n" if old_text else "") + "\n".join(entry) + "\n"
    with atomic_path(path) as temporary:
        temporary.write_text(text, newline="")


def split_command(command: str) -> list[str]:
    """Return the arguments of an entry's command."""
    return shlex.split(command.replace("\\", "/") if sys.platform == "win32" else command)


def _list_candidate_ids(
    spec: TrackerSpec, requested_id: str | None, trackers: list[Tracker]
) -> list[str]:
    if requested_id is None:
        default_id = get_default_id(spec)
        # The hash depends on the release, so existing entries with any hash are candidates too.
        pattern = re.compile(rf"{default_id}-[0-9a-f]{{{_HASH_LENGTH}}}")
        existing_ids = [each.identifier for each in trackers if pattern.fullmatch(each.identifier)]
        digest = hashlib.sha256(repr(spec).encode()).hexdigest()[:_HASH_LENGTH]
        return [default_id, *existing_ids, f"{default_id}-{digest}"]
    if not _VALID_ID.fullmatch(requested_id) or requested_id == "DEFAULT":
        raise InputError(
            f"{requested_id!r} is not a valid tracker id. Use up to {_MAX_ID_LENGTH} ASCII "
            "letters, digits, '-' and '_', and not the word DEFAULT."
        )
    return [requested_id]


def _escape_percent(value: str) -> str:
    return value.replace("%", "%%")


def _join_command(arguments: list[str]) -> str:
    return subprocess.list2cmdline(arguments) if sys.platform == "win32" else shlex.join(arguments)
