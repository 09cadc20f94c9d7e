"""Create a workspace that the toolkit can run, or add to an existing one."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from vot.stack import resolve_stack

from tgmcf.adapters.specification import TrackerSpec
from tgmcf.errors import InputError
from tgmcf.io.files import atomic_path
from tgmcf.io.textfiles import read_text
from vot_integration import stacks
from vot_integration.datasets.copying import Log, copy_sequences, read_source
from vot_integration.datasets.download import populate_dataset
from vot_integration.datasets.sequences import read_dataset, read_sequence_names, validate_images
from vot_integration.workspaces import registry
from vot_integration.workspaces.requirements import describe_channels, validate_sequences
from vot_integration.workspaces.workspace import CONFIG_FILE, STACK_FILE, TRACKERS_FILE, Workspace

_GENERATED_STACK_FILES = STACK_FILE, f"tgmcf-{STACK_FILE}"


def initialize_workspace(
    root: Path,
    trackers: list[tuple[TrackerSpec, str | None]],
    *,
    source: Path | None = None,
    only: Collection[str] = (),
    stack_name: str | None = None,
    url: str | None = None,
    log: Log = print,
) -> list[str]:
    """Set up the workspace in `root`, and return the trackers' ids.

    Args:
        root: The workspace directory, which need not exist.
        trackers: The trackers to register, each with its requested id or None.
        source: A directory of sequences to copy. Without it, an empty workspace downloads them.
        only: The names of the sequences to copy; all by default.
        stack_name: One of the toolkit's stacks; VOT2015 by default.
        url: A dataset to download instead of the stack's.
        log: Receives progress messages.

    Raises:
        InputError: An argument is invalid, or the stack is unsupported or cannot run the sequences.
    """
    if "%" in str(root.absolute()):
        raise InputError(
            f"The toolkit cannot find images in a path that contains '%': {root.absolute()}"
        )
    if (only and not source) or (url and source):
        raise InputError("--only needs --sequences, and --url cannot be combined with it.")
    workspace = Workspace.open(root)
    stack = _select_stack(workspace, stack_name)
    stacks.validate_stack(stack, stack_name or f"of {root}")
    stack_file = _select_stack_file(workspace, stack)
    identifiers = [registry.select_id(workspace, *tracker) for tracker in trackers]

    if source:
        source_sequences = read_source(source, only, log)
        validate_sequences(source_sequences, stack)
        copy_sequences(source_sequences, workspace.dataset, log)
    elif not read_sequence_names(workspace.dataset):
        populate_dataset(workspace.dataset, url or stack.get("dataset"), log)
    sequences = read_dataset(workspace.dataset)
    validate_sequences(sequences, stack)
    log(f"{stack.get('title', 'The workspace')}: {len(sequences)} sequence(s).")
    if not validate_images(sequences):
        log("They have no images, so results can be reported here but trackers cannot run.")
    for message in describe_channels(sequences):
        log(message)

    for (spec, requested_id), identifier in zip(trackers, identifiers, strict=True):
        registry.register_tracker(workspace, spec, identifier)
        if identifier != (preferred_id := requested_id or registry.get_default_id(spec)):
            log(f"The id {preferred_id} is in use, so ours is {identifier}.")
    workspace.results.mkdir(exist_ok=True)
    if stack_file:
        _update_yaml(root / stack_file, stacks.adapt_stack(stack))
    # Written last, so that the toolkit does not treat a failed attempt as a workspace.
    _update_config(workspace, stack_file, log)
    for message in stacks.find_unadapted_experiments(Workspace.open(root).load_stack()):
        log(message)
    return identifiers


def _select_stack(workspace: Workspace, name: str | None) -> stacks.Stack:
    if "stack" not in workspace.config:
        return stacks.load_stock_stack(name or stacks.DEFAULT_STACK)
    stack = workspace.load_stack()
    if name and stacks.load_stock_stack(name).get("title") != stack.get("title"):
        raise InputError(
            f"{workspace.root} already has another stack ({stack.get('title', 'untitled')}). "
            f"Use a new workspace for {name}, so that results do not mix."
        )
    return stack


def _select_stack_file(workspace: Workspace, stack: stacks.Stack) -> str | None:
    """Return the file name for the adapted stack, or None if no file is to be written."""
    if entry := workspace.config.get("stack"):
        is_stock = isinstance(entry, str) and not Path(entry).suffix and resolve_stack(entry)
        if stacks.adapt_stack(stack) == stack:
            return None
        if entry in _GENERATED_STACK_FILES and stacks.find_stock_name(stack):
            return entry  # Written by an earlier release, which adapted fewer experiment types.
        if not is_stock:
            return None
    for name in _GENERATED_STACK_FILES:
        path = workspace.root / name
        if not path.exists() or stacks.read_yaml(path) == stacks.adapt_stack(stack):
            return name
    raise InputError(f"{path} exists and contains another stack. Rename or remove it first.")


def _update_config(workspace: Workspace, stack_file: str | None, log: Log) -> None:
    path = workspace.root / CONFIG_FILE
    changes: dict[str, Any] = {}
    if stack_file not in (None, workspace.config.get("stack")):
        changes["stack"] = stack_file
    search_paths = {(workspace.root / entry).resolve() for entry in workspace.registry_paths}
    if not search_paths & {workspace.root.resolve(), (workspace.root / TRACKERS_FILE).resolve()}:
        changes["registry"] = [*workspace.registry_paths, f"./{TRACKERS_FILE}"]
    if changes:
        _update_yaml(path, changes)
    for key, value in changes.items() if workspace.config else ():
        log(f"In {path}, {key} is now {value}; it was {workspace.config.get(key, 'not set')}.")


def _update_yaml(path: Path, changes: dict[str, Any]) -> None:
    """Set entries of a YAML mapping, preserving its other entries and comments."""
    yaml = YAML()
    yaml.preserve_quotes = True
    content = yaml.load(read_text(path)) if path.exists() else {}
    for key, value in changes.items():
        if isinstance(content.get(key), list):  # Replacing the list would discard its comments.
            content[key].extend(value[len(content[key]) :])
        else:
            content[key] = value
    with atomic_path(path.resolve()) as temporary:
        yaml.dump(content, temporary)
